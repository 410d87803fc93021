/* SPDX-License-Identifier: MIT */
/* Writes the guest's files, each whole or not at all, and none outside the working directory. */
#include "vm/returned.h"

#include "util/memory.h"
#include "util/sink.h"
#include "vm/libarchive.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define PERMISSIONS 0777

/* Every step to it must be a directory of the host's, and no link, which could lead anywhere. */
static bool stays_inside(const char *name)
{
	char *path = memory_format("%s", name);
	bool inside = true;

	for (char *step = path, *slash = path; inside && slash; step = slash ? slash + 1 : NULL) {
		struct stat file;

		slash = strchr(step, '/');
		if (slash)
			*slash = '\0';
		inside = *step && strcmp(step, "..") != 0 &&
			 (lstat(path, &file) || !S_ISLNK(file.st_mode));
		if (slash)
			*slash = '/';
	}
	free(path);
	return inside;
}

static bool was_given(const struct initramfs *given, const char *name)
{
	char *path = realpath(name, NULL);
	bool found = path && initramfs_has(given, path);

	free(path);
	return found;
}

static bool unpack_file(struct archive *reader, const char *name, mode_t mode, bool keep_older,
			struct error *error)
{
	struct sink *sink = sink_open_draft(name);

	if (!sink)
		return error_set(error, "cannot write '%s': %s", name, strerror(errno));
	if (!libarchive_copy_data(reader, sink_stream(sink))) {
		sink_close(sink, false);
		return error_set(error, "the guest sent only part of '%s'", name);
	}
	return sink_commit(sink, keep_older, error) &&
	       (!chmod(name, mode) ||
		error_set(error, "cannot set the mode of '%s': %s", name, strerror(errno)));
}

static bool unpack_entry(struct archive *reader, struct archive_entry *entry,
			 const struct initramfs *given, struct error *error)
{
	const char *name = libarchive.entry_pathname(entry);
	const mode_t mode = libarchive.entry_mode(entry), mask = umask(0);

	umask(mask);
	if (!name || !stays_inside(name))
		return error_set(error,
				 "the guest's '%s' is not written, since here that name leads "
				 "through a link or out of the directory",
				 name ? name : "");
	if (!S_ISDIR(mode))
		return unpack_file(reader, name, mode & PERMISSIONS & ~mask,
				   !was_given(given, name), error);
	return !mkdir(name, (mode | S_IRWXU) & PERMISSIONS) || errno == EEXIST ||
	       error_set(error, "cannot make '%s': %s", name, strerror(errno));
}

bool returned_unpack(int archive, const struct initramfs *given, struct error *error)
{
	struct archive *reader = memory_checked(libarchive.read_new());
	struct archive_entry *entry;
	struct error failure;
	int result;

	libarchive.read_support_format_cpio(reader);
	result = libarchive.read_open_fd(reader, archive, 1 << 16);
	while (result == ARCHIVE_OK || result == ARCHIVE_WARN) {
		result = libarchive.read_next_header(reader, &entry);
		if ((result == ARCHIVE_OK || result == ARCHIVE_WARN) &&
		    !unpack_entry(reader, entry, given, &failure))
			error_set_first(error, "%s", failure.message);
	}
	if (result != ARCHIVE_EOF)
		error_set_first(error, "the files that the guest sent back are damaged");
	libarchive.read_free(reader);
	return !error_is_set(error);
}
