/* SPDX-License-Identifier: MIT */
/* The source line of an address, from DWARF 2 to 5. */
#ifndef SYMBOLS_LINES_H
#define SYMBOLS_LINES_H

#include "symbols/location.h"
#include "symbols/span.h"
#include "util/names.h"

#include <gelf.h>

struct lines;

/* Reads at once all that it needs of @elf, which must outlive it. Return: NULL without lines. */
struct lines *lines_read(Elf *elf, struct names *names);
void lines_free(struct lines *lines);

/*
 * Sets the file and line of @location if @address has any, and narrows @span. A line that begins
 * before @function_start is another function's.
 */
void lines_find(struct lines *lines, uint64_t address, uint64_t function_start,
		struct location *location, struct code_span *span);

#endif
