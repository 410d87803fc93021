/* SPDX-License-Identifier: MIT */
/* A pool, kept as a list of its allocations; and strings that are printed into one. */
#include "util/pool.h"

#include "util/memory.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

struct pool_block {
	struct pool_block *older;
	max_align_t data[];
};

void *pool_array(struct pool *pool, size_t count, size_t size)
{
	struct pool_block *block = NULL;
	size_t bytes;

	if (!__builtin_mul_overflow(count, size, &bytes) &&
	    !__builtin_add_overflow(bytes, sizeof(*block), &bytes))
		block = calloc(1, bytes);
	block = memory_checked(block);
	block->older = pool->newest;
	pool->newest = block;
	return block->data;
}

void *pool_copy(struct pool *pool, const void *array, size_t count, size_t size)
{
	void *copy = pool_array(pool, count, size);

	return count ? memcpy(copy, array, count * size) : copy;
}

void *pool_grow(struct pool *pool, void *array, size_t count, size_t *capacity, size_t size)
{
	if (count < *capacity)
		return array;
	*capacity = 2 * count + 2;
	return memcpy(pool_array(pool, *capacity, size), count ? array : "", count * size);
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

static void *allocate(void *pool, size_t size)
{
	return pool_array(pool, 1, size);
}

struct allocator pool_allocator(struct pool *pool)
{
	return (struct allocator){ allocate, pool };
}

FILE *text_begin(struct text *text)
{
	text->file = memory_checked(open_memstream(&text->buffer, &text->length));
	return text->file;
}

char *text_end(struct text *text, struct pool *pool)
{
	const char *whole = memory_checked(fclose(text->file) ? NULL : text->buffer);
	char *copy = pool_copy(pool, whole, text->length + 1, 1);

	free(text->buffer);
	return copy;
}
