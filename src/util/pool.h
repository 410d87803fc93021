/* SPDX-License-Identifier: MIT */
/* Memory that is freed all at once. As with util/memory.h, a lack of it ends the process. */
#ifndef UTIL_POOL_H
#define UTIL_POOL_H

#include "base/allocator.h"

#include <stddef.h>
#include <stdio.h>

/* It starts all zero. */
struct pool {
	struct pool_block *newest;
};

/* Return: zeroed memory, never NULL. */
void *pool_array(struct pool *pool, size_t count, size_t size);
void *pool_copy(struct pool *pool, const void *array, size_t count, size_t size);
/* Return: @array, or a larger copy of its @count items, so that there is room for one more. */
void *pool_grow(struct pool *pool, void *array, size_t count, size_t *capacity, size_t size);
char *pool_printf(struct pool *pool, const char *format, ...) __attribute__((format(printf, 2, 3)));
void pool_free(struct pool *pool);

/* Lends @pool to freestanding code. */
struct allocator pool_allocator(struct pool *pool);

/* A string that is printed piece by piece. It must not move before it ends. */
struct text {
	FILE *file;
	char *buffer;
	size_t length;
};

FILE *text_begin(struct text *text);
char *text_end(struct text *text, struct pool *pool);

#endif
