/* SPDX-License-Identifier: MIT */
/* Finds where we see a file that a process with another root or other mounts has mapped. */
#ifndef SUPERVISOR_OUTSIDE_PATH_H
#define SUPERVISOR_OUTSIDE_PATH_H

#include "base/mapping.h"

/* Return: a path to free(); or NULL if the mapping's own is right, or the file has none here. */
char *outside_path(int pid, const struct mapping *mapping);

#endif
