/* SPDX-License-Identifier: MIT */
/* Turns counters into work. */
#include "engine/counters.h"

#include <string.h>

/* A sheet's state counts its commits. */
#define STATE_CLEARING 1 /* the total already includes every counter */
#define STATE_COMMIT   2

#define BATCH 16 /* chunks */

static unsigned int current_total(uint64_t state)
{
	return state / STATE_COMMIT % 2;
}

void counters_multiply(const struct counter_table *table, uint32_t counter, uint64_t times,
		       uint64_t *work)
{
	const struct counter_vector *vector = &table->vectors[counter];

	work[PMUKIT_WORK_COST] += times * (uint64_t)vector->cost;
	for (int kind = PMUKIT_WORK_INSTRUCTIONS; kind < PMUKIT_WORK_FP_FIRST; kind++)
		work[kind] += times * (uint64_t)vector->kinds[kind];
	if (!vector->fp)
		return;
	for (int kind = 0; kind < COUNTERS_FP_KINDS; kind++)
		work[PMUKIT_WORK_FP_FIRST + kind] +=
			times * (uint64_t)table->fp[vector->fp % COUNTERS_FP_VECTORS][kind];
}

/* The table is in memory that the program can scribble on, so its sizes are not trusted. */
static uint32_t range_end(const struct counter_table *table, enum counter_range range)
{
	uint32_t start = counter_range_start(range), used = table->used[range];

	return used < MAX_BLOCK_COUNTERS - start ? start + used : MAX_BLOCK_COUNTERS;
}

/* Return: the start of the first chunk from @counter that may be in use; or at least @end. */
static uint32_t next_chunk(const struct thread_counters *sheet, uint32_t counter, uint32_t end)
{
	while (counter >= COUNTERS_FIRST_BLOCK && counter < end) {
		uint32_t chunk = counter / COUNTERS_CHUNK;
		uint64_t bits = sheet->active[chunk / 64] >> chunk % 64;

		if (bits)
			return counter + (uint32_t)__builtin_ctzl(bits) * COUNTERS_CHUNK;
		counter += (64 - chunk % 64) * COUNTERS_CHUNK;
	}
	return counter;
}

static bool chunk_is_zero(const uint64_t *counters)
{
	uint64_t any = 0;

#pragma GCC unroll 16
	for (int i = 0; i < COUNTERS_CHUNK; i++)
		any |= counters[i];
	return !any;
}

uint32_t counters_next_used(const struct counter_table *table, const struct thread_counters *sheet,
			    uint32_t from)
{
	for (enum counter_range range = 0; range < COUNTERS_RANGES; range++) {
		uint32_t start = counter_range_start(range), end = range_end(table, range);

		for (uint32_t counter = from > start ? from : start; counter < end; counter++) {
			if (counter % COUNTERS_CHUNK == 0)
				counter = next_chunk(sheet, counter, end);
			if (counter < end && sheet->counters[counter])
				return counter;
		}
	}
	return MAX_BLOCK_COUNTERS;
}

/* A block's plain counters stay below 2^32, so its halves are equal just if it has not run. */
static inline uint32_t block_ran(uint64_t value)
{
	return (uint32_t)(value >> 32) ^ (uint32_t)value;
}

static bool blocks_are_idle(const uint64_t *counters)
{
	uint32_t any = 0;

#pragma GCC unroll 16
	for (int i = 0; i < COUNTERS_CHUNK; i++)
		any |= block_ran(counters[i]);
	return !any;
}

/*
 * Chunks are scanned in batches. Between two folds the program has pushed most counters and vectors
 * out of the host's cache, so a batch asks for all of its own before it reads any.
 */
struct scan {
	const struct counter_table *table;
	const struct thread_counters *sheet;
	uint64_t *work;
	uint32_t *heat;	 /* or NULL */
	uint64_t *moved; /* likewise */
	uint32_t nr_chunks;
	uint32_t chunks[BATCH]; /* by their first counters */
};

/* Return: a bit for each counter of the chunk that has moved. */
static inline uint32_t moved_in(const uint64_t *counters, bool blocks)
{
	uint32_t bits = 0;

	if (blocks ? blocks_are_idle(counters) : chunk_is_zero(counters))
		return 0;
#pragma GCC unroll 16
	for (int i = COUNTERS_CHUNK - 1; i >= 0; i--)
		bits = 2 * bits + ((blocks ? block_ran(counters[i]) : counters[i]) != 0);
	return bits;
}

static void add_chunk(const struct scan *scan, uint32_t first, uint32_t moved)
{
	uint32_t chunk = first / COUNTERS_CHUNK;

	if (scan->moved)
		scan->moved[chunk / 64] |= 1UL << chunk % 64;
	for (; moved; moved &= moved - 1) {
		uint32_t counter = first + (uint32_t)__builtin_ctz(moved);
		uint64_t count = counters_count(scan->table, scan->sheet, counter);

		counters_multiply(scan->table, counter, count, scan->work);
		if (scan->heat && counter >= COUNTERS_FIRST_BLOCK)
			scan->heat[counter] += (uint32_t)count;
	}
}

static void add_batch(struct scan *scan)
{
	uint32_t moved[BATCH] = { 0 };

	for (uint32_t i = 0; i < scan->nr_chunks; i++) {
		const uint64_t *counters = &scan->sheet->counters[scan->chunks[i]];
		const struct counter_vector *vectors = &scan->table->vectors[scan->chunks[i]];

		moved[i] = scan->chunks[i] >= COUNTERS_FIRST_BLOCK ? moved_in(counters, true)
								   : moved_in(counters, false);
		for (uint32_t bits = moved[i]; bits; bits &= bits - 1)
			__builtin_prefetch(&vectors[__builtin_ctz(bits)]);
	}
	for (uint32_t i = 0; i < scan->nr_chunks; i++)
		if (moved[i])
			add_chunk(scan, scan->chunks[i], moved[i]);
	scan->nr_chunks = 0;
}

static void add_counters(struct scan scan)
{
	for (enum counter_range range = 0; range < COUNTERS_RANGES; range++) {
		uint32_t end = range_end(scan.table, range);

		for (uint32_t first = next_chunk(scan.sheet, counter_range_start(range), end);
		     first < end; first = next_chunk(scan.sheet, first + COUNTERS_CHUNK, end)) {
			__builtin_prefetch(&scan.sheet->counters[first]);
			__builtin_prefetch(&scan.sheet->counters[first + COUNTERS_CHUNK / 2]);
			scan.chunks[scan.nr_chunks++] = first;
			if (scan.nr_chunks == BATCH)
				add_batch(&scan);
		}
	}
	add_batch(&scan);
}

static void clear_chunk(volatile uint64_t *counters)
{
#pragma GCC unroll 16
	for (int i = 0; i < COUNTERS_CHUNK; i++)
		counters[i] = 0;
	atomic_signal_fence(memory_order_seq_cst);
}

/* What is left of each quota becomes its whole grant. A plain counter has none. */
static void regrant_chunk(volatile uint64_t *counters)
{
#pragma GCC unroll 16
	for (int i = 0; i < COUNTERS_CHUNK; i++) {
		uint64_t value = counters[i], left = (uint32_t)value;

		counters[i] = (left <= value >> 32) * (left << 32 | left);
	}
	atomic_signal_fence(memory_order_seq_cst);
}

static void restart_moved(const struct counter_table *table, struct thread_counters *sheet)
{
	for (enum counter_range range = 0; range < COUNTERS_RANGES; range++) {
		void (*restart)(volatile uint64_t *) =
			range == COUNTERS_BLOCKS ? regrant_chunk : clear_chunk;
		uint32_t end = range_end(table, range);

		for (uint32_t first = counter_range_start(range); first < end;
		     first += 64 * COUNTERS_CHUNK) {
			uint64_t *bits = &sheet->moved[first / COUNTERS_CHUNK / 64];

			for (; *bits; *bits &= *bits - 1)
				restart(&sheet->counters[first] +
					(size_t)__builtin_ctzl(*bits) * COUNTERS_CHUNK);
		}
	}
}

static void clear_counters(const struct counter_table *table, struct thread_counters *sheet)
{
	for (enum counter_range range = 0; range < COUNTERS_RANGES; range++) {
		uint32_t end = range_end(table, range);

		for (uint32_t first = next_chunk(sheet, counter_range_start(range), end);
		     first < end; first = next_chunk(sheet, first + COUNTERS_CHUNK, end)) {
			uint32_t chunk = first / COUNTERS_CHUNK;

			if (!chunk_is_zero(&sheet->counters[first]))
				clear_chunk(&sheet->counters[first]);
			if (range == COUNTERS_BLOCKS)
				sheet->active[chunk / 64] &= ~(1UL << chunk % 64);
		}
	}
}

const uint64_t *counters_total(const struct thread_counters *sheet)
{
	return sheet->totals[current_total(sheet->state)];
}

/* Return: the other total, as a copy to add to. A commit makes it the current one. */
static uint64_t *next_total(struct thread_counters *sheet)
{
	return memcpy(sheet->totals[!current_total(sheet->state)], counters_total(sheet),
		      sizeof(sheet->totals[0]));
}

void counters_accumulate(const struct counter_table *table, struct thread_counters *sheet,
			 uint32_t *heat, bool keep_grants)
{
	add_counters((struct scan){ .table = table,
				    .sheet = sheet,
				    .work = next_total(sheet),
				    .heat = heat,
				    .moved = keep_grants ? sheet->moved : NULL });
	sheet->state += STATE_COMMIT + STATE_CLEARING;
	if (keep_grants)
		restart_moved(table, sheet);
	else
		clear_counters(table, sheet);
	sheet->state -= STATE_CLEARING;
}

void counters_adjust(struct thread_counters *sheet, const uint64_t *work)
{
	uint64_t *total = next_total(sheet);

	for (int kind = 0; kind < PMUKIT_WORK_KINDS; kind++)
		total[kind] += work[kind];
	sheet->state += STATE_COMMIT;
}

void counters_read(const struct counter_table *table, const struct thread_counters *sheet,
		   uint64_t *work)
{
	const int attempts = 4;

	/* A thread that folds faster than we can scan has a recent total, which will do. */
	for (int attempt = 0;; attempt++) {
		uint64_t state = sheet->state;

		memcpy(work, sheet->totals[current_total(state)], sizeof(sheet->totals[0]));
		if (!(state & STATE_CLEARING) && attempt < attempts)
			add_counters((struct scan){ .table = table, .sheet = sheet, .work = work });
		if (sheet->state == state)
			return;
	}
}

void counters_wipe(const struct counter_table *table, struct thread_counters *sheet)
{
	memset(sheet->slots, 0, sizeof(sheet->slots));
	memset(sheet->totals, 0, sizeof(sheet->totals));
	clear_counters(table, sheet);
	sheet->state = 0;
}

void counter_table_reset(struct counter_table *table)
{
	table->used[COUNTERS_TRACES] = 0;
	table->used[COUNTERS_BLOCKS] = 0;
	table->nr_fp = 1;
}

void counter_table_copy(struct counter_table *to, const struct counter_table *from)
{
	for (enum counter_range range = 0; range < COUNTERS_RANGES; range++) {
		uint32_t start = counter_range_start(range);

		memcpy(&to->vectors[start], &from->vectors[start],
		       from->used[range] * sizeof(to->vectors[0]));
		to->used[range] = from->used[range];
	}
	memcpy(to->fp, from->fp, from->nr_fp * sizeof(to->fp[0]));
	to->nr_fp = from->nr_fp;
}
