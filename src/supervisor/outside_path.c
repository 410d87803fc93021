/* SPDX-License-Identifier: MIT */
/* Follows a path out of a chroot, or back through a bind mount. */
#include "supervisor/outside_path.h"

#include "util/memory.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A line of /proc/PID/mountinfo: the directory @root of a file system is seen at @point. */
struct mount {
	char device[24];
	char root[PATH_MAX], point[PATH_MAX];
};

/* Overlays give stat() other high bits of the inode. */
static bool leads_to(const char *path, const struct mapping *mapping)
{
	struct stat status;

	return !stat(path, &status) && (uint32_t)status.st_ino == (uint32_t)mapping->inode;
}

/* Blanks and backslashes are written as \ooo. */
static void unescape(char *to)
{
	for (const char *from = to; (*to = *from); to++, from++) {
		if (*from != '\\' || strspn(from + 1, "01234567") < 3)
			continue;
		*to = (char)((from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0'));
		from += 3;
	}
}

static bool next_mount(FILE *list, struct mount *mount)
{
	if (fscanf(list, "%*s %*s %23s %4095s %4095s%*[^\n]", mount->device, mount->root,
		   mount->point) != 3)
		return false;
	unescape(mount->root);
	unescape(mount->point);
	return true;
}

/* Return: @path with the directory @old replaced by @new; or NULL if it lies elsewhere. */
static char *rebase(const char *path, const char *old, const char *new)
{
	size_t length = strcmp(old, "/") ? strlen(old) : 0;

	if (strncmp(path, old, length) != 0 || (path[length] && path[length] != '/'))
		return NULL;
	return memory_format("%s%s", strcmp(new, "/") ? new : "", path + length);
}

static char *if_it_leads_to(char *path, const struct mapping *mapping)
{
	if (path && leads_to(path, mapping))
		return path;
	free(path);
	return NULL;
}

static char *through_our_mounts(const struct mount *theirs, const struct mapping *mapping)
{
	char *within = rebase(mapping->path, theirs->point, theirs->root), *found = NULL;
	FILE *list = within ? fopen("/proc/self/mountinfo", "re") : NULL;
	struct mount ours;

	while (list && !found && next_mount(list, &ours))
		if (!strcmp(ours.device, theirs->device))
			found = if_it_leads_to(rebase(within, ours.root, ours.point), mapping);
	if (list)
		fclose(list);
	free(within);
	return found;
}

char *outside_path(int pid, const struct mapping *mapping)
{
	char name[48], root[PATH_MAX] = "", *found = NULL;
	struct mount theirs;
	FILE *list;

	if (*mapping->path != '/' || leads_to(mapping->path, mapping))
		return NULL;
	snprintf(name, sizeof(name), "/proc/%d/root", pid);
	if (readlink(name, root, sizeof(root) - 1) > 0)
		found = if_it_leads_to(rebase(mapping->path, "/", root), mapping);
	snprintf(name, sizeof(name), "/proc/%d/mountinfo", pid);
	list = found ? NULL : fopen(name, "re");
	while (list && !found && next_mount(list, &theirs))
		found = through_our_mounts(&theirs, mapping);
	if (list)
		fclose(list);
	return found;
}
