/* SPDX-License-Identifier: MIT */
/* Globs of functions, and whether each has matched one yet. */
#ifndef SYMBOLS_GLOBS_H
#define SYMBOLS_GLOBS_H

#include <stdbool.h>
#include <stddef.h>

struct globs {
	const char *const *list;
	bool *matched;
	size_t count;
};

#endif
