/* SPDX-License-Identifier: MIT */
/* Turns counters into work. */
#include "engine/tally.h"

#include <string.h>

/* A sheet's state counts its commits. */
#define STATE_CLEARING 1 /* the total already includes every counter */
#define STATE_COMMIT   2

static unsigned int current_total(uint64_t state)
{
	return state / STATE_COMMIT % 2;
}

void tally_multiply(const struct tally_table *table, uint32_t counter, uint64_t times,
		    uint64_t *work)
{
	const struct tally_vector *vector = &table->vectors[counter];

	work[PMUKIT_WORK_COST] += times * (uint64_t)vector->cost;
	for (int kind = PMUKIT_WORK_INSTRUCTIONS; kind < PMUKIT_WORK_FP_FIRST; kind++)
		work[kind] += times * (uint64_t)vector->kinds[kind];
	if (!vector->fp)
		return;
	for (int kind = 0; kind < TALLY_FP_KINDS; kind++)
		work[PMUKIT_WORK_FP_FIRST + kind] +=
			times * (uint64_t)table->fp[vector->fp % TALLY_FP_VECTORS][kind];
}

/* The table is in memory that the program can scribble on, so its sizes are not trusted. */
static uint32_t range_end(const struct tally_table *table, enum tally_range range)
{
	uint32_t start = tally_range_start(range), used = table->used[range];

	return used < TALLY_COUNTERS - start ? start + used : TALLY_COUNTERS;
}

/* Return: the start of the first chunk from @counter that may be in use; or at least @end. */
static uint32_t next_chunk(const struct tally_sheet *sheet, uint32_t counter, uint32_t end)
{
	while (counter >= TALLY_FIRST_BLOCK && counter < end) {
		uint32_t chunk = counter / TALLY_CHUNK;
		uint64_t bits = sheet->active[chunk / 64] >> chunk % 64;

		if (bits)
			return counter + (uint32_t)__builtin_ctzl(bits) * TALLY_CHUNK;
		counter += (64 - chunk % 64) * TALLY_CHUNK;
	}
	return counter;
}

static bool chunk_is_zero(const uint64_t *counters)
{
	uint64_t any = 0;

#pragma GCC unroll 16
	for (int i = 0; i < TALLY_CHUNK; i++)
		any |= counters[i];
	return !any;
}

uint32_t tally_next_used(const struct tally_table *table, const struct tally_sheet *sheet,
			 uint32_t from)
{
	for (enum tally_range range = 0; range < TALLY_RANGES; range++) {
		uint32_t start = tally_range_start(range), end = range_end(table, range);

		for (uint32_t counter = from > start ? from : start; counter < end; counter++) {
			if (counter % TALLY_CHUNK == 0)
				counter = next_chunk(sheet, counter, end);
			if (counter < end && sheet->counters[counter])
				return counter;
		}
	}
	return TALLY_COUNTERS;
}

static void add_chunk(const struct tally_table *table, const struct tally_sheet *sheet,
		      uint32_t first, uint64_t *work, uint32_t *heat)
{
	for (uint32_t counter = first; counter < first + TALLY_CHUNK; counter++) {
		uint64_t count;

		if (!sheet->counters[counter])
			continue;
		count = tally_count(table, sheet, counter);
		tally_multiply(table, counter, count, work);
		if (heat)
			heat[counter] += (uint32_t)count;
	}
}

static void add_counters(const struct tally_table *table, const struct tally_sheet *sheet,
			 uint64_t *work, uint32_t *heat)
{
	for (enum tally_range range = 0; range < TALLY_RANGES; range++) {
		uint32_t end = range_end(table, range);

		for (uint32_t first = next_chunk(sheet, tally_range_start(range), end); first < end;
		     first = next_chunk(sheet, first + TALLY_CHUNK, end))
			if (!chunk_is_zero(&sheet->counters[first]))
				add_chunk(table, sheet, first, work,
					  range == TALLY_BLOCKS ? heat : NULL);
	}
}

static void clear_chunk(volatile uint64_t *counters)
{
#pragma GCC unroll 16
	for (int i = 0; i < TALLY_CHUNK; i++)
		counters[i] = 0;
	atomic_signal_fence(memory_order_seq_cst);
}

static void clear_counters(const struct tally_table *table, struct tally_sheet *sheet)
{
	for (enum tally_range range = 0; range < TALLY_RANGES; range++) {
		uint32_t end = range_end(table, range);

		for (uint32_t first = next_chunk(sheet, tally_range_start(range), end); first < end;
		     first = next_chunk(sheet, first + TALLY_CHUNK, end)) {
			uint32_t chunk = first / TALLY_CHUNK;

			if (!chunk_is_zero(&sheet->counters[first]))
				clear_chunk(&sheet->counters[first]);
			if (range == TALLY_BLOCKS)
				sheet->active[chunk / 64] &= ~(1UL << chunk % 64);
		}
	}
}

const uint64_t *tally_total(const struct tally_sheet *sheet)
{
	return sheet->totals[current_total(sheet->state)];
}

/* Return: the other total, as a copy to add to. A commit makes it the current one. */
static uint64_t *next_total(struct tally_sheet *sheet)
{
	return memcpy(sheet->totals[!current_total(sheet->state)], tally_total(sheet),
		      sizeof(sheet->totals[0]));
}

void tally_fold_all(const struct tally_table *table, struct tally_sheet *sheet, uint32_t *heat)
{
	add_counters(table, sheet, next_total(sheet), heat);
	sheet->state += STATE_COMMIT + STATE_CLEARING;
	clear_counters(table, sheet);
	sheet->state -= STATE_CLEARING;
}

void tally_adjust(struct tally_sheet *sheet, const uint64_t *work)
{
	uint64_t *total = next_total(sheet);

	for (int kind = 0; kind < PMUKIT_WORK_KINDS; kind++)
		total[kind] += work[kind];
	sheet->state += STATE_COMMIT;
}

void tally_read(const struct tally_table *table, const struct tally_sheet *sheet, uint64_t *work)
{
	const int attempts = 4;

	/* A thread that folds faster than we can scan has a recent total, which will do. */
	for (int attempt = 0;; attempt++) {
		uint64_t state = sheet->state;

		memcpy(work, sheet->totals[current_total(state)], sizeof(sheet->totals[0]));
		if (!(state & STATE_CLEARING) && attempt < attempts)
			add_counters(table, sheet, work, NULL);
		if (sheet->state == state)
			return;
	}
}

void tally_wipe(const struct tally_table *table, struct tally_sheet *sheet)
{
	memset(sheet->slots, 0, sizeof(sheet->slots));
	memset(sheet->totals, 0, sizeof(sheet->totals));
	clear_counters(table, sheet);
	sheet->state = 0;
}

void tally_table_reset(struct tally_table *table)
{
	table->used[TALLY_TRACES] = 0;
	table->used[TALLY_BLOCKS] = 0;
	table->nr_fp = 1;
}

void tally_table_copy(struct tally_table *to, const struct tally_table *from)
{
	for (enum tally_range range = 0; range < TALLY_RANGES; range++) {
		uint32_t start = tally_range_start(range);

		memcpy(&to->vectors[start], &from->vectors[start],
		       from->used[range] * sizeof(to->vectors[0]));
		to->used[range] = from->used[range];
	}
	memcpy(to->fp, from->fp, from->nr_fp * sizeof(to->fp[0]));
	to->nr_fp = from->nr_fp;
}
