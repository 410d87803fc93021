/* SPDX-License-Identifier: MIT */
/* Picks the names that a misspelt word was probably meant to be. */
#ifndef UTIL_NEAREST_H
#define UTIL_NEAREST_H

#include <stddef.h>

#define NEAREST_NAMES	  3
#define NEAREST_NAME_SIZE 64

/* Start with only the word set, and offer every name that would have been right. */
struct nearest {
	const char *word;
	size_t count;
	struct {
		char name[NEAREST_NAME_SIZE];
		size_t distance;
	} best[NEAREST_NAMES];
	char suggestion[NEAREST_NAMES * (NEAREST_NAME_SIZE + 4) + 24];
};

void nearest_offer(struct nearest *nearest, const char *name);

/* Return: "; did you mean a, b or c?", kept in @nearest; or if no name was near, @otherwise. */
const char *nearest_suggestion(struct nearest *nearest, const char *otherwise);

#endif
