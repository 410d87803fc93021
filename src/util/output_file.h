/* SPDX-License-Identifier: MIT */
/* A file that takes the place of an older one only once it is complete. */
#ifndef UTIL_OUTPUT_FILE_H
#define UTIL_OUTPUT_FILE_H

#include <linux/limits.h>
#include <stdbool.h>
#include <stdio.h>

struct output_file {
	const char *path;
	char target[PATH_MAX];
	char draft[PATH_MAX]; /* empty for a device, which is written directly */
	FILE *stream;
	char buffer[256 << 10];
};

/* These complain by themselves. */
bool output_file_open(struct output_file *file, const char *path);
bool output_file_keep(struct output_file *file);

void output_file_discard(struct output_file *file);

#endif
