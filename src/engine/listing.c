/* SPDX-License-Identifier: MIT */
/*
 * Turns counters into counts by instruction. A segment's counter says how many runs reached it, and
 * a rare exit's how many left there. That is a flow along the path, and the flow through an
 * instruction is how often it ran. The supervisor uses this too.
 */
#include "engine/listing.h"

#define ADDRESS_WORDS 2

struct cursor {
	const union listing_word *word, *end;
	uint64_t pc;
};

static uint64_t address_at(const union listing_word *word)
{
	return (uint64_t)word[1].half << 32 | word[0].half;
}

static struct cursor cursor_of(const struct listing *listing)
{
	return (struct cursor){ listing->words + ADDRESS_WORDS, listing->words + listing->nr_words,
				address_at(listing->words) };
}

/* Return: the instruction that it has passed. */
static struct listed_instruction advance(struct cursor *at)
{
	struct listed_instruction instruction = at->word++->instruction;

	at->pc += instruction.length;
	if (instruction.taken) {
		at->pc = address_at(at->word);
		at->word += ADDRESS_WORDS;
	}
	return instruction;
}

void batch_flush(struct execution_batch *batch)
{
	batch->deliver(batch->context, batch->executions, batch->count);
	batch->count = 0;
}

static void add(struct execution_batch *batch, uint64_t pc, uint64_t starts, int64_t times,
		unsigned int kinds, unsigned int rare_kind)
{
	if (!times || !starts)
		return;
	batch->executions[batch->count++] =
		(struct execution){ pc,		  starts,	   times,
				    batch->epoch, (uint16_t)kinds, (uint8_t)rare_kind };
	if (batch->count == EXECUTION_BATCH)
		batch_flush(batch);
}

void batch_add_instruction(struct execution_batch *batch, uint64_t pc,
			   struct listed_instruction instruction, bool taken, int64_t times)
{
	unsigned int branch = !instruction.conditional ? instruction.branch
			      : taken		       ? PMUKIT_WORK_COND_TAKEN
						       : PMUKIT_WORK_COND_NOT_TAKEN;
	unsigned int kinds = 1U << PMUKIT_WORK_INSTRUCTIONS | (branch ? 1U << branch : 0) |
			     (unsigned int)instruction.loads << PMUKIT_WORK_LOADS |
			     (unsigned int)instruction.stores << PMUKIT_WORK_STORES;
	int reads = instruction.repeats ? 0 : instruction.reads;
	int writes = instruction.repeats ? 0 : instruction.writes;

	if (!instruction.length || !times)
		return;
	add(batch, pc, 1, times, kinds, instruction.fp_kind);
	if (!batch->rounds)
		return;
	add(batch, pc, 1, times * (reads - instruction.loads), 0, EXECUTION_READS);
	add(batch, pc, 1, times * (writes - instruction.stores), 0, EXECUTION_WRITES);
}

void batch_add_rounds(struct execution_batch *batch, uint64_t pc,
		      struct listed_instruction instruction, int64_t rounds, int64_t stops)
{
	add(batch, pc, 1, rounds - stops, 0, EXECUTION_ROUNDS);
	add(batch, pc, 1, rounds * instruction.reads, 0, EXECUTION_READS);
	add(batch, pc, 1, rounds * instruction.writes, 0, EXECUTION_WRITES);
}

/* The runs that reach the segment that starts @at: its count, and the exits before that. */
static int64_t inflow(struct cursor at, const int64_t *counts)
{
	int64_t runs = 0;

	while (at.word < at.end) {
		struct listed_instruction instruction = advance(&at);

		if (instruction.counts || instruction.refunds)
			runs += *counts++;
		if (instruction.counts)
			break;
	}
	return runs;
}

/* By runs, one report covers each stretch of instructions that ran equally often. */
static void add_flow(struct execution_batch *batch, const struct listing *listing,
		     const int64_t *counts)
{
	struct cursor at = cursor_of(listing);
	int64_t runs = inflow(at, counts);
	uint64_t first = at.pc, starts = 0;

	while (at.word < at.end) {
		uint64_t pc = at.pc;
		struct listed_instruction instruction = advance(&at);
		int64_t stayed = runs;

		counts += instruction.counts;
		if (instruction.refunds)
			stayed -= *counts++;
		else if (instruction.conditional)
			stayed = inflow(at, counts);
		if (!batch->by_runs) {
			batch_add_instruction(batch, pc, instruction, instruction.taken, stayed);
			batch_add_instruction(batch, pc, instruction, !instruction.taken,
					      runs - stayed);
		} else {
			starts |= (uint64_t)(instruction.length != 0) << (pc - first);
			if (at.pc - first < 64 && stayed == runs && !instruction.taken)
				continue;
			add(batch, first, starts, runs, 1U << PMUKIT_WORK_INSTRUCTIONS, 0);
			first = at.pc;
			starts = 0;
		}
		runs = stayed;
	}
	add(batch, first, starts, runs, 1U << PMUKIT_WORK_INSTRUCTIONS, 0);
}

void batch_add_correction(struct execution_batch *batch, const struct listing *listing,
			  unsigned int done, bool within)
{
	int64_t counts[LISTING_MAX_COUNTERS] = { 0 }, *count = counts;
	struct cursor at = cursor_of(listing);

	batch->epoch = listing->epoch;
	for (; done; done--) {
		uint64_t pc = at.pc;
		struct listed_instruction instruction = advance(&at);

		if (instruction.counts)
			*count++ = -1;
		count += instruction.refunds;
		batch_add_instruction(batch, pc, instruction, instruction.taken, 1);
	}
	if (within && at.word->instruction.counts)
		*count = -1;
	add_flow(batch, listing, counts);
}

void batch_add_counters(struct execution_batch *batch, const struct counter_table *table,
			const struct thread_counters *counters, const uint32_t *listings,
			const uint32_t *listing_of)
{
	int64_t counts[LISTING_MAX_COUNTERS] = { 0 };
	uint32_t counter = 0;

	/* A short thread of a large program has run in few of the fragments. */
	while ((counter = counters_next_used(table, counters, counter)) < MAX_SITE_COUNTERS) {
		const struct listing *listing =
			(const struct listing *)&listings[listing_of[counter]];
		int64_t any = 0;

		if (counter++ - listing->first_counter >= listing->nr_counters)
			continue;
		counter = listing->first_counter + listing->nr_counters;
		for (uint32_t i = 0; i < listing->nr_counters; i++) {
			counts[i] = (int64_t)counters_count(table, counters,
							    listing->first_counter + i);
			any |= counts[i];
		}
		batch->epoch = listing->epoch;
		if (listing->kind == LISTING_REPEAT)
			batch_add_rounds(batch, address_at(listing->words),
					 listing->words[ADDRESS_WORDS].instruction,
					 counts[REPEAT_ROUNDS], counts[REPEAT_STOPS]);
		else if (any)
			add_flow(batch, listing, counts);
	}
}

static bool is_well_formed(const struct listing *listing)
{
	unsigned int word = ADDRESS_WORDS, counters = 0;

	while (word < listing->nr_words) {
		struct listed_instruction instruction = listing->words[word].instruction;

		word += instruction.taken ? 1 + ADDRESS_WORDS : 1;
		counters += (unsigned int)(instruction.counts + instruction.refunds);
	}
	return word > ADDRESS_WORDS && word == listing->nr_words &&
	       counters <= listing->nr_counters &&
	       listing->first_counter <= MAX_SITE_COUNTERS - listing->nr_counters;
}

bool listings_index(const uint32_t *listings, uint32_t size, uint32_t *listing_of)
{
	for (uint32_t at = 0; at < size;) {
		const struct listing *listing = (const struct listing *)&listings[at];

		if ((size - at) * sizeof(*listings) < sizeof(*listing) ||
		    listing_size(listing) > size - at || !is_well_formed(listing))
			return false;
		for (uint32_t i = 0; i < listing->nr_counters; i++)
			listing_of[listing->first_counter + i] = at;
		at += listing_size(listing);
	}
	return size;
}
