/* SPDX-License-Identifier: MIT */
/* Writes beside the destination, and renames at the end. */
#include "util/output_file.h"

#include "cli/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool complain(const char *path)
{
	return cli_error("cannot write to %s: %s", path,
			 errno == ESPIPE ? "perf.data needs a file that can seek"
					 : strerror(errno));
}

static bool add_suffix(char result[PATH_MAX], const char *path, const char *suffix)
{
	errno = ENAMETOOLONG;
	return snprintf(result, PATH_MAX, "%s%s", path, suffix) < PATH_MAX;
}

static int open_directly(const char *path)
{
	struct stat found;
	int fd;

	if (!stat(path, &found) && S_ISFIFO(found.st_mode)) {
		errno = ESPIPE;
		return -1;
	}
	fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY, 0600);
	if (fd < 0 || lseek(fd, 0, SEEK_SET) == 0)
		return fd;
	close(fd);
	errno = ESPIPE;
	return -1;
}

static int open_draft(struct output_file *file)
{
	errno = ENOENT;
	if (!file->path[0] || !add_suffix(file->draft, file->path, ".part-XXXXXX"))
		return -1;
	return mkostemp(file->draft, O_CLOEXEC);
}

bool output_file_open(struct output_file *file, const char *path)
{
	struct stat found;
	/* What a link names is replaced, and not the link, which may be /dev/stdout. */
	bool is_link = !lstat(path, &found) && S_ISLNK(found.st_mode);
	int fd;

	file->path = is_link && realpath(path, file->target) ? file->target : path;
	file->draft[0] = '\0';
	fd = !lstat(file->path, &found) && !S_ISREG(found.st_mode) ? open_directly(path)
								   : open_draft(file);
	if (fd < 0)
		return complain(path);
	file->stream = fdopen(fd, "w");
	if (!file->stream) {
		complain(path);
		close(fd);
		unlink(file->draft);
		return false;
	}
	setvbuf(file->stream, file->buffer, _IOFBF, sizeof(file->buffer));
	return true;
}

static bool set_older_aside(const char *path)
{
	char older[PATH_MAX];
	struct stat found;

	if (stat(path, &found) || !found.st_size)
		return true;
	return add_suffix(older, path, ".old") && !rename(path, older);
}

bool output_file_keep(struct output_file *file)
{
	if (fclose(file->stream)) {
		complain(file->path);
		unlink(file->draft);
		return false;
	}
	if (!file->draft[0])
		return true;
	if (access(file->draft, F_OK))
		return cli_error("%s was removed while it was being written", file->draft);
	if (!set_older_aside(file->path))
		return cli_error("cannot rename %s to %s.old: %s; the samples are in %s",
				 file->path, file->path, strerror(errno), file->draft);
	return !rename(file->draft, file->path) ||
	       cli_error("cannot write to %s: %s; the samples are in %s", file->path,
			 strerror(errno), file->draft);
}

void output_file_discard(struct output_file *file)
{
	fclose(file->stream);
	if (file->draft[0])
		unlink(file->draft);
}
