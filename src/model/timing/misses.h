/* SPDX-License-Identifier: MIT */
/*
 * Tells the timing model of the simulator's misses. All the ops before one must have been followed
 * and dispatched. For a fetch or an access, that is without its own op; for a branch, with it.
 */
#ifndef MODEL_TIMING_MISSES_H
#define MODEL_TIMING_MISSES_H

#include "timing.h"

#include <pmukit/simulator.h>

#pragma GCC visibility push(hidden)

/* The front end runs ahead, and hides all but these parts of a fetch's latency. */
#define FETCH_ONE_IN	  2
#define NEXT_FETCH_ONE_IN 8

/* A record has caused the @count @kinds of work. A fetch needs no @op. */
void pmodel_timing_miss(struct timing *timing, const struct timing_op *op, uint64_t pc,
			uint64_t record, const uint32_t *kinds, unsigned int count);

/* The same for one line that has missed in so many @levels of cache, unless it is hidden. */
void pmodel_timing_miss_line(struct timing *timing, const struct timing_op *op, uint64_t pc,
			     uint64_t record, unsigned int levels);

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
	return (uint32_t)(core->latency[levels - 1] - core->l1);
}

/* The fetch of @line takes @latency more than a hit. */
static inline void pmodel_timing_stall_fetch(struct timing *timing, uint64_t line, uint32_t latency)
{
	const uint32_t stall =
		latency * (line == timing->last_fetched + 1 ? TICKS_PER_CYCLE / NEXT_FETCH_ONE_IN
							    : TICKS_PER_CYCLE / FETCH_ONE_IN);

	timing->dispatched += stall;
	timing->lost[USE_FETCH_LATENCY] += stall;
	timing->last_fetched = line;
}

/* Notes a miss of @line. Return: whether it continues a stream in its page. */
static inline bool pmodel_timing_follow_stream(struct timing *timing, uint64_t line)
{
	const uint64_t page = line / (PMUKIT_SIMULATOR_PAGE / PMUKIT_SIMULATOR_LINE);
	uint64_t *last = &timing->last_in_page[pmodel_hashed(page, STREAM_BITS)];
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
