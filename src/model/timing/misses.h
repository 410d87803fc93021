/* SPDX-License-Identifier: MIT */
/*
 * Tells the timing model of the simulator's misses. All the ops before one must have been followed
 * and dispatched. For a fetch or an access, that is without its own op; for a branch, with it.
 */
#ifndef MODEL_TIMING_MISSES_H
#define MODEL_TIMING_MISSES_H

#include "stops.h"

#pragma GCC visibility push(hidden)

/* The front end runs ahead, and hides all but these parts of a fetch's latency. */
#define FETCH_ONE_IN	  2
#define NEXT_FETCH_ONE_IN 8

#define STREAM_FACTOR 0x61c88647U

/* A record has caused the @count @kinds of work. A fetch needs no @op. */
void pmodel_timing_miss(struct timing *timing, const struct timing_op *op, uint64_t pc,
			uint64_t record, const uint32_t *kinds, unsigned int count);

/* The same for one line that has missed in so many @levels of cache, unless it is hidden.
 * If it @missed_tlb, the second-level one has its page. */
void pmodel_timing_miss_line(struct timing *timing, const struct timing_op *op, uint64_t pc,
			     uint64_t record, unsigned int levels, bool missed_tlb);

#define OUTCOME_FACTOR UINT32_C(0x9e3779b1)

/* Return: what stands for the branch at @pc going that @way, which is a direction or a target. */
static inline uint32_t pmodel_outcome_of(uint64_t pc, uint64_t way)
{
	return (uint32_t)pc + (uint32_t)way * OUTCOME_FACTOR;
}

void pmodel_timing_mispredict(struct timing *timing, uint32_t outcome);

static inline uint64_t pmodel_line_number(uint64_t record)
{
	return record % (UINT64_C(1) << PMUKIT_TOUCH_ADDRESS_BITS) / PMUKIT_SIMULATOR_LINE;
}

static inline unsigned int pmodel_hashed(uint64_t value, unsigned int bits)
{
	return (unsigned int)(value * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits));
}

static inline bool pmodel_is_within(uint64_t difference, uint64_t limit)
{
	return difference + limit <= 2 * limit;
}

static inline uint32_t pmodel_beyond_l1(const struct timing_core *core, unsigned int levels)
{
	return levels ? (uint32_t)(core->latency[levels - 1] - core->l1) : 0;
}

/* Return: what a miss in so many @levels, and perhaps in the first TLB, takes more than a hit. */
static inline uint32_t pmodel_latency_of_line(const struct timing_core *core, unsigned int levels,
					      bool missed_tlb)
{
	return pmodel_beyond_l1(core, levels) + (missed_tlb ? core->stlb : 0U);
}

/* Return: the ticks for which a fetch that takes @latency more than a hit holds dispatch. */
static inline uint32_t pmodel_fetch_stall(uint32_t latency, bool is_next)
{
	return latency *
	       (is_next ? TICKS_PER_CYCLE / NEXT_FETCH_ONE_IN : TICKS_PER_CYCLE / FETCH_ONE_IN);
}

static inline void pmodel_timing_stall_fetch(struct timing *timing, uint64_t line, uint32_t latency)
{
	const uint32_t stall = pmodel_fetch_stall(latency, line == timing->last_fetched + 1);

	timing->dispatched += stall;
	timing->lost[USE_FETCH_LATENCY] += stall;
	timing->last_fetched = line;
}

/* pmodel_timing_miss_line() for one level at most, which needs no time of dispatch. */
static inline void pmodel_timing_miss_near(struct timing *timing, const struct timing_op *op,
					   uint64_t record, unsigned int levels, bool missed_tlb)
{
	const struct timing_core *core = &timing->core;

	timing->bus_owed += levels ? core->line_ticks[LEVEL_L2] : 0U;
	if (record & PMUKIT_TOUCH_FIRST_LOAD)
		await_line(timing, op, record, timing->ready[TIMING_FLOOR],
			   (int32_t)pmodel_latency_of_line(core, levels, missed_tlb), levels);
}

/* Notes a miss of @line. Return: whether it continues a stream in its page. */
static inline bool pmodel_timing_follow_stream(struct timing *timing, uint64_t line)
{
	const uint64_t page = line / (PMUKIT_SIMULATOR_PAGE / PMUKIT_SIMULATOR_LINE);
	uint64_t *last =
		&timing->last_in_page[(uint32_t)page * STREAM_FACTOR >> (32 - STREAM_BITS)];
	const bool continues = pmodel_is_within(line - *last, MAX_STREAM_STEP);

	*last = line;
	return continues;
}

/*
 * Takes a line that has missed in so many @levels, if that needs no op and no time of dispatch: a
 * fetch's, or a stream's. Return: false if it is left for pmodel_timing_miss_line().
 */
static inline bool pmodel_timing_hide_line(struct timing *timing, uint64_t record,
					   unsigned int levels)
{
	const uint64_t line = pmodel_line_number(record);

	if (record & PMUKIT_TOUCH_FETCH)
		pmodel_timing_stall_fetch(timing, line, pmodel_beyond_l1(&timing->core, levels));
	else if (pmodel_timing_follow_stream(timing, line))
		timing->bus_owed += timing->core.line_ticks[levels - 1];
	else
		return false;
	return true;
}

#pragma GCC visibility pop

#endif
