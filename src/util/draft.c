/* SPDX-License-Identifier: MIT */
/* Makes files without a name, and puts them in the place of others. */
#include "util/draft.h"

#include "util/clock.h"
#include "util/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define MAX_LINKS   40
#define PERMISSIONS 0777
#define NAME_ROOM   (NAME_MAX - (int)sizeof(".part-XXXXXXXX"))

/* With its last slash. */
static int directory_length(const char *path)
{
	return (int)(basename(path) - path);
}

static char *follow_links(const char *path)
{
	char *name = memory_format("%s", path), link[PATH_MAX];
	ssize_t size;

	for (int i = 0; i < MAX_LINKS && (size = readlink(name, link, sizeof(link))) > 0; i++) {
		char *next = memory_format("%.*s%.*s", *link == '/' ? 0 : directory_length(name),
					   name, (int)size, link);

		free(name);
		name = next;
	}
	return name;
}

char *draft_target(const char *path)
{
	char *name = follow_links(path), *target = NULL;
	char *directory = memory_format("%.*s.", directory_length(name), name);
	char resolved[PATH_MAX];

	if (!*basename(name))
		errno = *name ? EISDIR : ENOENT;
	else if (realpath(directory, resolved))
		target = memory_format("%s/%s", resolved[1] ? resolved : "", basename(name));
	free(directory);
	free(name);
	return target;
}

static char *name_beside(const char *target, const char *kind)
{
	return memory_format("%.*s%.*s.%s-%08x", directory_length(target), target, NAME_ROOM,
			     basename(target), kind,
			     (uint32_t)clock_now_ns() ^ (uint32_t)getpid() << 10);
}

static int create(const char *name, mode_t mode)
{
	return open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

int draft_open(const char *target, mode_t mode)
{
	char *name = memory_format("%.*s", directory_length(target), target);
	int draft = open(name, O_RDWR | O_TMPFILE | O_CLOEXEC, mode);

	free(name);
	if (draft >= 0 || (errno != EOPNOTSUPP && errno != EISDIR))
		return draft;
	/* NFS, FAT and most of FUSE have no O_TMPFILE. */
	name = name_beside(target, "part");
	draft = create(name, mode);
	if (draft >= 0)
		unlink(name);
	free(name);
	return draft;
}

/* Writes all of @from over the start of @to, and closes @to. Return: 0 or an errno. */
static int copy_and_close(int from, int to)
{
	off_t size = 0;
	ssize_t sent;
	int error;

	while ((sent = sendfile(to, from, &size, INT_MAX / 2)) > 0)
		;
	error = sent || ftruncate(to, size) ? errno : 0;
	return close(to) && !error ? errno : error;
}

/* Return: 0, or an errno with no file at @name. */
static int copy_to_new(int from, const char *name)
{
	struct stat file;
	int to = fstat(from, &file) ? -1 : create(name, 0600), error;

	if (to < 0)
		return errno;
	/* Not every file system has owners and modes. */
	(void)!fchown(to, file.st_uid, file.st_gid);
	fchmod(to, file.st_mode & PERMISSIONS);
	error = copy_and_close(from, to);
	if (error)
		unlink(name);
	return error;
}

/* Before Linux 6.10, only root can do this without /proc. */
static bool link_as(int draft, const char *name)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", draft);
	return !linkat(draft, "", AT_FDCWD, name, AT_EMPTY_PATH) ||
	       !linkat(AT_FDCWD, path, AT_FDCWD, name, AT_SYMLINK_FOLLOW);
}

char *draft_name(int draft, const char *target)
{
	char *name = name_beside(target, "part");
	int error = link_as(draft, name) ? 0 : copy_to_new(draft, name);

	if (!error)
		return name;
	free(name);
	errno = error;
	return NULL;
}

static int rename_over(int draft, const char *target)
{
	char *name = draft_name(draft, target);
	int error = !name || rename(name, target) ? errno : 0;

	if (name && error)
		unlink(name);
	free(name);
	return error;
}

/* The kernel grants a write lease only to a file's sole user. SIGURG, unlike SIGIO, is ignored. */
static bool is_open_elsewhere(int earlier, const struct stat *file)
{
	fcntl(earlier, F_SETSIG, SIGURG);
	if (fcntl(earlier, F_SETLEASE, F_WRLCK))
		return errno == EAGAIN || !file->st_size;
	fcntl(earlier, F_SETLEASE, F_UNLCK);
	return false;
}

/*
 * A new file would not have the earlier one's other names or its ACL, and would not reach whoever
 * holds it open, as tail -f does, or a script that passes the name of its temporary file.
 */
static bool can_stand_in(int draft, int earlier)
{
	struct stat file;

	return !fstat(earlier, &file) && file.st_nlink == 1 &&
	       fgetxattr(earlier, "system.posix_acl_access", NULL, 0) <= 0 &&
	       !is_open_elsewhere(earlier, &file) && !fchown(draft, file.st_uid, file.st_gid) &&
	       !fchmod(draft, file.st_mode & PERMISSIONS);
}

/* The room is taken first, so that a full disk shows before anything is changed. */
static int write_over(int draft, int earlier)
{
	off_t size = lseek(draft, 0, SEEK_END);
	int error = fallocate(earlier, FALLOC_FL_KEEP_SIZE, 0, size) ? errno : 0;

	if (error != ENOSPC && error != EDQUOT)
		return copy_and_close(draft, earlier);
	close(earlier);
	return error;
}

int draft_replace(int draft, const char *path, const char *target)
{
	int earlier = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);

	if (earlier < 0 && errno != ENOENT)
		return errno;
	if (earlier < 0)
		return link_as(draft, target) ? 0 : rename_over(draft, target);
	/* Renaming fails in a directory that is not ours, and over a file that is mounted. */
	if (!can_stand_in(draft, earlier) || rename_over(draft, target))
		return write_over(draft, earlier);
	close(earlier);
	return 0;
}

int draft_copy_earlier(const char *target, char **copy)
{
	int earlier = open(target, O_RDONLY | O_CLOEXEC | O_NONBLOCK), error = ENOENT;

	*copy = name_beside(target, "old");
	if (earlier >= 0 && lseek(earlier, 0, SEEK_END) > 0)
		error = copy_to_new(earlier, *copy);
	if (earlier >= 0)
		close(earlier);
	if (error) {
		free(*copy);
		*copy = NULL;
	}
	return error == ENOENT || error == EACCES || error == EPERM || error == EROFS ? 0 : error;
}
