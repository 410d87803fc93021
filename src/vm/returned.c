/* SPDX-License-Identifier: MIT */
/* Writes the guest's files, each whole or not at all, and none outside the working directory. */
#include "vm/returned.h"

#include "base/text.h"
#include "util/memory.h"
#include "util/sink.h"
#include "vm/libarchive.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define PERMISSIONS 0777

/* No directory on its way, or that it names, may be a link, which could lead anywhere. */
static bool stays_inside(const char *name, bool is_directory)
{
	char *path = memory_format("%s", name);
	bool inside = true;

	for (char *step = path, *slash = path; inside && slash; step = slash ? slash + 1 : NULL) {
		struct stat file;

		slash = strchr(step, '/');
		if (slash)
			*slash = '\0';
		inside = *step && strcmp(step, "..") != 0 &&
			 (!(slash || is_directory) || lstat(path, &file) || !S_ISLNK(file.st_mode));
		if (slash)
			*slash = '/';
	}
	free(path);
	return inside;
}

static bool was_given(const struct initramfs *given, const char *name, const struct stat *file)
{
	char *path = realpath(name, NULL);
	bool found = path && initramfs_has_latest(given, path, file);

	free(path);
	return found;
}

static bool set_aside(const char *name, struct error *error)
{
	char *aside = memory_format("%s.old", name);
	struct stat file;
	bool done;

	for (unsigned int number = 2; !lstat(aside, &file); number++) {
		free(aside);
		aside = memory_format("%s.old.%u", name, number);
	}
	done = !rename(name, aside) ||
	       error_set(error, "cannot rename '%s' to '%s': %s", name, aside, strerror(errno));
	free(aside);
	return done;
}

static mode_t current_umask(void)
{
	const mode_t mask = umask(0);

	umask(mask);
	return mask;
}

static bool unpack_file(struct archive *reader, const char *name, mode_t mode,
			const struct initramfs *given, struct error *error)
{
	struct stat older;
	const bool exists = !lstat(name, &older), regular = exists && S_ISREG(older.st_mode);
	const bool updates = regular && was_given(given, name, &older);
	struct sink *sink;

	/* Writing to a link, a device or a pipe would send the bytes somewhere else. */
	if (exists && !regular && !S_ISDIR(older.st_mode) && !set_aside(name, error))
		return false;
	sink = sink_open_draft(name);
	if (!sink)
		return error_set(error, "cannot write '%s': %s", name, strerror(errno));
	if (!libarchive_copy_data(reader, sink_stream(sink))) {
		sink_close(sink, false);
		return error_set(error, "the guest sent only part of '%s'", name);
	}
	fflush(sink_stream(sink));
	if (regular && older.st_size && !updates && !sink_failed(sink) && !set_aside(name, error)) {
		sink_close(sink, false);
		return false;
	}
	return sink_commit(sink, false, error) &&
	       (!chmod(name, updates ? mode : mode & ~current_umask()) ||
		error_set(error, "cannot set the mode of '%s': %s", name, strerror(errno)));
}

static bool unpack_entry(struct archive *reader, struct archive_entry *entry,
			 const struct initramfs *given, struct error *error)
{
	const char *name = libarchive.entry_pathname(entry);
	const mode_t mode = libarchive.entry_mode(entry);

	if (name && text_after(name, "./"))
		name += strlen("./");
	if (!name || !stays_inside(name, S_ISDIR(mode)))
		return error_set(error,
				 "the guest's '%s' is not written, since here that name leads "
				 "through a link or out of the directory",
				 name ? name : "");
	if (!S_ISDIR(mode))
		return unpack_file(reader, name, mode & PERMISSIONS, given, error);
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
