/* SPDX-License-Identifier: MIT */
/* Lists of words, and the words of a command line that was pasted as one piece of text. */
#ifndef PLAN_WORDS_H
#define PLAN_WORDS_H

#include "util/pool.h"

struct words {
	const char **list;
	size_t count, nr_allocated;
};

void words_add(struct words *words, const char *word, struct pool *pool);

/* Adds @word unless the list has it. Return: its index. */
size_t words_add_once(struct words *words, const char *word, struct pool *pool);

/*
 * Reads one command of a pipeline or list as a shell would, but expands nothing, and leaves out
 * its redirections. Return: where the next command starts; or NULL if a quote is not closed.
 */
const char *words_of_command(struct words *words, const char *text, struct pool *pool);

#endif
