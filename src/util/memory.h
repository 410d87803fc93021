/* SPDX-License-Identifier: MIT */
/* Allocation that cannot fail: without memory there is no result worth saving, so it exits. */
#ifndef UTIL_MEMORY_H
#define UTIL_MEMORY_H

#include <stdarg.h>
#include <stddef.h>

/* Sets the exit status for that case, for a command whose own failures are not 125. */
void memory_fail_with(int status);

/* For what another allocator returned. Return: @memory. */
void *memory_checked(void *memory) __attribute__((returns_nonnull));

void *memory_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
char *memory_copy(const char *text, size_t length) __attribute__((returns_nonnull));
char *memory_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
char *memory_vformat(const char *format, va_list arguments) __attribute__((format(printf, 1, 0)));

/*
 * @array has @count items, and has only ever been allocated by this function.
 * Return: the array, with one more item at its end, which is all zero.
 */
void *memory_extend(void *array, size_t count, size_t size) __attribute__((returns_nonnull));

/* The growing array: gives a pointer to a new last item. Earlier items may move. */
#define APPEND(array, count) \
	((array) = memory_extend(array, count, sizeof(*(array))), &(array)[(count)++])

/* qsort(), for an array that may be NULL. */
void memory_sort(void *array, size_t count, size_t size, int (*order)(const void *, const void *));

/* An order for memory_sort(): by strcmp(), of items that start with a pointer to their text. */
int order_by_text(const void *a, const void *b);

#define ORDER_OF(a, b) (((a) > (b)) - ((a) < (b)))

#endif
