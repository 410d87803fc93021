/* SPDX-License-Identifier: MIT */
/*
 * A listing says which instructions a fragment's counters stand for. Listings lie one after another
 * at the end of the counter table. They hold no pointer, so counts by instruction can be worked out
 * in any process, and also after their thread was killed.
 */
#ifndef ENGINE_LISTING_H
#define ENGINE_LISTING_H

#include "engine/counters.h"
#include "engine/services.h"

#define LISTING_MAX_COUNTERS 255
#define EXECUTION_BATCH	     256

/* One of a fragment's restore points. Without a length, it is none of the program's. */
struct listed_instruction {
	uint32_t length : 4;
	uint32_t taken : 1;   /* the path goes on at the address in the next two words */
	uint32_t counts : 1;  /* as POINT_COUNTS */
	uint32_t refunds : 1; /* as POINT_REFUNDS */
	uint32_t conditional : 1;
	uint32_t branch : 4; /* its kind of work, unless it is conditional */
	uint32_t loads : 1;
	uint32_t stores : 1;
	uint32_t repeats : 1;
	uint32_t reads : 2; /* operands, as for EXECUTION_READS and EXECUTION_WRITES */
	uint32_t writes : 1;
	uint32_t fp_kind : 8;
};

union listing_word {
	struct listed_instruction instruction;
	uint32_t half; /* of an address, the low one first */
};

enum listing_kind {
	LISTING_PATH,
	LISTING_REPEAT /* one string instruction, with the counters below */
};

enum repeat_counter {
	REPEAT_ROUNDS,
	REPEAT_STOPS, /* by its condition, and so without a last look at RCX */
	REPEAT_COUNTERS
};

struct listing {
	uint32_t epoch;
	uint32_t first_counter;
	uint8_t nr_counters;
	uint8_t kind;
	uint16_t nr_words;
	union listing_word words[]; /* the first two are the address where it starts */
};

static inline uint32_t listing_size(const struct listing *listing)
{
	return (uint32_t)(sizeof(*listing) / sizeof(uint32_t)) + listing->nr_words;
}

/* Collects executions, and hands them on when it is full or flushed. */
struct execution_batch {
	void (*deliver)(void *context, const struct execution *executions, size_t count);
	void *context;
	bool by_runs; /* as the options attributes_runs and attributes_rounds */
	bool rounds;
	uint32_t epoch;
	size_t count;
	struct execution executions[EXECUTION_BATCH];
};

void batch_flush(struct execution_batch *batch);

/* These two use the batch's epoch. */
void batch_add_instruction(struct execution_batch *batch, uint64_t pc,
			   struct listed_instruction instruction, bool taken, int64_t times);
void batch_add_rounds(struct execution_batch *batch, uint64_t pc,
		      struct listed_instruction instruction, int64_t rounds, int64_t stops);

/* What counters_correct() adds for a thread that leaves after @done points, or @within the next. */
void batch_add_correction(struct execution_batch *batch, const struct listing *listing,
			  unsigned int done, bool within);

/* All that @counters hold. @listing_of has each counter's offset in @listings. */
void batch_add_counters(struct execution_batch *batch, const struct counter_table *table,
			const struct thread_counters *counters, const uint32_t *listings,
			const uint32_t *listing_of);

/*
 * Fills @listing_of from @size words of listings that the program may have overwritten.
 * Return: whether they are well formed, and there is one at least.
 */
bool listings_index(const uint32_t *listings, uint32_t size, uint32_t *listing_of);

#endif
