/* SPDX-License-Identifier: MIT */
/*
 * The program's own file, as /proc/self/exe gives it. The kernel's link is the runtime's, and the
 * engine keeps no descriptor. So once no path leads to the file, it is reached through its mapping.
 */
#ifndef ENGINE_LINUX_EXECUTABLE_H
#define ENGINE_LINUX_EXECUTABLE_H

#include <linux/limits.h>
#include <stdbool.h>

struct executable {
	char path[PATH_MAX];
	long fd; /* which the path names; negative if it needs none */
};

/* Sets the path to what the link reads as. Return: whether that leads to the file. */
bool executable_name(struct executable *file);

/* Sets the path to one that opens the file, or failing that a copy of it. */
void executable_open(struct executable *file);
void executable_close(struct executable *file);

#endif
