/* SPDX-License-Identifier: MIT */
/* A pool is a list of its allocations. */
#include "util/pool.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define STATUS_OUT_OF_MEMORY 125

struct pool_block {
	struct pool_block *older;
	max_align_t data[];
};

static _Noreturn void out_of_memory(void)
{
	fputs("pmukit: out of memory\n", stderr);
	exit(STATUS_OUT_OF_MEMORY);
}

void *pool_array(struct pool *pool, size_t count, size_t size)
{
	struct pool_block *block = NULL;
	size_t bytes;

	if (!__builtin_mul_overflow(count, size, &bytes) &&
	    !__builtin_add_overflow(bytes, sizeof(*block), &bytes))
		block = calloc(1, bytes);
	if (!block)
		out_of_memory();
	block->older = pool->newest;
	pool->newest = block;
	return block->data;
}

void *pool_copy(struct pool *pool, const void *array, size_t count, size_t size)
{
	void *copy = pool_array(pool, count, size);

	return count ? memcpy(copy, array, count * size) : copy;
}

char *pool_printf(struct pool *pool, const char *format, ...)
{
	va_list arguments;
	struct text text;

	va_start(arguments, format);
	vfprintf(text_begin(&text), format, arguments);
	va_end(arguments);
	return text_end(&text, pool);
}

void pool_free(struct pool *pool)
{
	while (pool->newest) {
		struct pool_block *block = pool->newest;

		pool->newest = block->older;
		free(block);
	}
}

FILE *text_begin(struct text *text)
{
	text->file = open_memstream(&text->buffer, &text->length);
	if (!text->file)
		out_of_memory();
	return text->file;
}

char *text_end(struct text *text, struct pool *pool)
{
	char *copy;

	if (fclose(text->file))
		out_of_memory();
	copy = pool_copy(pool, text->buffer, text->length + 1, 1);
	free(text->buffer);
	return copy;
}
