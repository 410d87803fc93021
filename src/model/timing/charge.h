/* SPDX-License-Identifier: MIT */
/*
 * Shares the cycles out among ops, for those who must know where they went. An op is charged with
 * how far its dispatch or its completion moves the clock. That changes nothing else in the model.
 */
#ifndef MODEL_TIMING_CHARGE_H
#define MODEL_TIMING_CHARGE_H

#include "timing.h"

#pragma GCC visibility push(hidden)

/* The op at @index has moved the clock by so many more @cycles, which may be none. */
typedef void timing_charger(void *context, unsigned int index, uint32_t cycles);

static inline uint32_t pmodel_cycles_of_op(uint64_t cycles)
{
	return cycles < MAX_CYCLES_OF_OP ? (uint32_t)cycles : MAX_CYCLES_OF_OP;
}

/* Return: what the last op to be charged must be charged further, after a stop. */
static inline uint32_t pmodel_timing_charge_stop(struct timing *timing)
{
	return pmodel_cycles_of_op(pmodel_timing_advance(timing));
}

/*
 * Charges the ops from @first to @end, which are of one run, and the last to have been followed
 * and dispatched. The last of them @strays if it has gone the other way. Misses that came just
 * before the first are charged to it.
 */
static inline __attribute__((always_inline)) void
pmodel_timing_charge(struct timing *timing, const struct timing_schedule *schedule,
		     unsigned int first, unsigned int end, bool strays, timing_charger *charge,
		     void *context)
{
	const struct timing_op *ops = schedule->ops;
	const int64_t bubble =
		strays ? timing->core.bubble_ticks *
				 (1 - 2 * (int64_t)(schedule->taken >> (end - 1) & 1))
		       : 0;
	const uint64_t began =
		(uint64_t)(pmodel_time_of_dispatch(timing) - bubble - ops[end - 1].ticks);
	const int64_t base = (int64_t)(began / TICKS_PER_CYCLE) - timing->origin;
	const uint32_t ticks = (uint32_t)(began % TICKS_PER_CYCLE);
	int64_t time = (int64_t)timing->clock - timing->origin;
	int64_t least = (int64_t)((uint64_t)timing->loaded / TICKS_PER_CYCLE) - timing->origin;

	for (size_t i = first; i < end; i++) {
		const uint32_t own = ticks + ops[i].ticks + (uint32_t)(i + 1 == end ? bubble : 0);
		const int32_t completion =
			timing->completions[i] & -(int32_t)(schedule->followed >> i & 1);
		const int64_t after =
			pmodel_later(pmodel_later(time, least),
				     pmodel_later(base + own / TICKS_PER_CYCLE, completion));

		charge(context, (unsigned int)i, (uint32_t)(after - time));
		time = after;
	}
	timing->clock = (uint64_t)(time + timing->origin);
}

#pragma GCC visibility pop

#endif
