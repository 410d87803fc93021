/* SPDX-License-Identifier: MIT */
/* Where this program's own file is, so that it can find the files that were installed with it. */
#ifndef UTIL_OWN_PATH_H
#define UTIL_OWN_PATH_H

#include <linux/limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/auxv.h>

/*
 * Without /proc, or once the file has been replaced, this takes the path that the kernel executed.
 * Unlike argv[0], that is not the caller's word. It may be relative, and we never change directory.
 */
static inline bool own_path(char path[PATH_MAX])
{
	const char *executed = (const char *)getauxval(AT_EXECFN);

	return realpath("/proc/self/exe", path) || (executed && realpath(executed, path));
}

#endif
