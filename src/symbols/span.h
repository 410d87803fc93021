/* SPDX-License-Identifier: MIT */
/* A range of addresses. A look-up gives the one that shares its answer, to save the next. */
#ifndef SYMBOLS_SPAN_H
#define SYMBOLS_SPAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct code_span {
	uint64_t start, end;
};

#define ALL_CODE ((struct code_span){ 0, UINT64_MAX })

static inline bool span_holds(struct code_span span, uint64_t address)
{
	return address >= span.start && address < span.end;
}

static inline void span_narrow(struct code_span *span, uint64_t start, uint64_t end)
{
	span->start = start > span->start ? start : span->start;
	span->end = end < span->end ? end : span->end;
}

/* Of ascending items that each begin with an address. Return: how many are at most @address. */
static inline size_t count_up_to(const void *items, size_t count, size_t size, uint64_t address)
{
	size_t low = 0;

	while (count) {
		size_t half = count / 2;
		uint64_t start;

		memcpy(&start, (const char *)items + (low + half) * size, sizeof(start));
		low += start <= address ? count - half : 0;
		count = half;
	}
	return low;
}

#endif
