/* SPDX-License-Identifier: MIT */
/* Allocation that cannot fail. */
#include "util/memory.h"

#include <jansson.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int failure_status = 125;

void memory_fail_with(int status)
{
	failure_status = status;
}

void *memory_checked(void *memory)
{
	if (memory)
		return memory;
	fputs("pmukit: out of memory\n", stderr);
	exit(failure_status);
}

static void *allocate(size_t size)
{
	return memory_checked(malloc(size));
}

static __attribute__((constructor)) void lend_to_jansson(void)
{
	json_set_alloc_funcs(allocate, free);
}

void *memory_zeroed(size_t count, size_t size)
{
	return memory_checked(calloc(count ? count : 1, size ? size : 1));
}

char *memory_copy(const char *text, size_t length)
{
	return memory_checked(strndup(text, length));
}

char *memory_vformat(const char *format, va_list arguments)
{
	char *text;

	return memory_checked(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *memory_format(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	text = memory_vformat(format, arguments);
	va_end(arguments);
	return text;
}

/* The capacity is the count, rounded up to a power of two. */
void *memory_extend(void *array, size_t count, size_t size)
{
	if (!(count & (count - 1)))
		array = memory_checked(reallocarray(array, count ? 2 * count : 1, size));
	memset((char *)array + count * size, 0, size);
	return array;
}

void memory_sort(void *array, size_t count, size_t size, int (*order)(const void *, const void *))
{
	if (count > 1)
		qsort(array, count, size, order);
}

int order_by_text(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}
