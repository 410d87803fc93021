/* SPDX-License-Identifier: MIT */
/* A made-up run of a program, as a source of work for a feed. */
#ifndef TESTS_VPMU_SCRIPT_H
#define TESTS_VPMU_SCRIPT_H

#include "base/interval.h"

#define SCRIPT_BLOCKS	    1500
#define SCRIPT_BLOCK_LENGTH 12

struct script_block {
	struct retired instructions[SCRIPT_BLOCK_LENGTH];
	size_t length;
	uint64_t records[STREAMS][2 * SCRIPT_BLOCK_LENGTH];
	size_t nr_records[STREAMS];
};

/* Draws a run in which no instruction takes more than a cycle. A branch may end each block. */
void script_draw(struct script_block blocks[SCRIPT_BLOCKS], uint64_t *seed);

/* Adds the exact kinds of one instruction to @work. */
void script_add_work(const struct retired *retired, uint64_t *work);

#endif
