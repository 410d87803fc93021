/* SPDX-License-Identifier: MIT */
/*
 * A draft is a file without a name, on the file system of the one that it is to replace. If this
 * process dies, the kernel removes it, and the earlier file is as it was.
 */
#ifndef UTIL_DRAFT_H
#define UTIL_DRAFT_H

#include <stdbool.h>
#include <sys/types.h>

/*
 * Return: the absolute path, without links, of the file that opening @path would write, which need
 * not exist yet; or NULL with errno set. Free it.
 */
char *draft_target(const char *path);

/* Return: a descriptor that can be read and written, or -1 with errno set. */
int draft_open(const char *target, mode_t mode);

/* Return: its new name, as in TARGET.part-1a2b3c, to be freed; or NULL with errno set. */
char *draft_name(int draft, const char *target);

/*
 * Makes @draft the contents of @path, which leads to @target, and keeps the earlier file's owner
 * and mode. Return: 0, or an errno with the earlier file as it was.
 */
int draft_replace(int draft, const char *path, const char *target);

/*
 * Copies @target, unless it is missing or empty or its directory is closed to us.
 * Return: 0 or an errno. *@copy is NULL, or a name to be freed, as in TARGET.old-1a2b3c.
 */
int draft_copy_earlier(const char *target, char **copy);

#endif
