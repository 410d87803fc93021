/* SPDX-License-Identifier: MIT */
/*
 * Shares the cycles out among ops, for those who must know where they went. An op is charged with
 * how far its dispatch or its completion moves the clock. That changes nothing else in the model.
 */
#ifndef MODEL_TIMING_CHARGE_H
#define MODEL_TIMING_CHARGE_H

#include "timing.h"

#pragma GCC visibility push(hidden)

/* pmodel_timing_charge() calls a charger no more often. */
#define TIMING_CHARGES (2 * TIMING_OPS)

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

/* Ops have been followed that will never be charged. */
static inline void pmodel_timing_begin_charging(struct timing *timing)
{
	__builtin_memset(timing->completions, 0, sizeof(timing->completions));
}

static inline int64_t pmodel_latest_among(const struct timing *timing, size_t first, size_t end)
{
	int64_t latest = 0;

	for (size_t i = first; i < end; i++)
		latest = pmodel_later(latest, timing->completions[i]);
	return latest;
}

/*
 * Charges the ops from @first to @end, which are the last to have been followed and dispatched,
 * with no miss or stop among them. The last @strays if it has gone the other way. Misses that came
 * just before the first are charged to it. An op that is not followed has an old completion, which
 * is past.
 */
static inline __attribute__((always_inline)) void
pmodel_timing_charge(struct timing *timing, const struct timing_schedule *schedule,
		     unsigned int first, unsigned int end, bool strays, timing_charger *charge,
		     void *context)
{
	const struct timing_op *ops = schedule->ops;
	/* Times are from the origin. That is when the schedule would have begun, but for stops. */
	const uint64_t dispatched =
		(uint64_t)(pmodel_time_of_dispatch(timing) - timing->origin * TICKS_PER_CYCLE);
	const int64_t bubble = timing->core.bubble_ticks * (int64_t)strays *
			       (1 - 2 * (int64_t)(schedule->taken >> (end - 1) & 1));
	const uint64_t began = dispatched - (uint64_t)bubble - ops[end - 1].ticks;
	int64_t time = (int64_t)timing->clock - timing->origin;
	int64_t after = pmodel_later(time, (int64_t)((uint64_t)timing->loaded / TICKS_PER_CYCLE) -
						   timing->origin);
	size_t i = first;

	/* Often dispatch alone moves the clock, and then only one op in several does. */
	if (schedule->grain && first + 2 < end && after == time &&
	    (int64_t)(began + ops[first].ticks) < (time + 1) * TICKS_PER_CYCLE &&
	    pmodel_latest_among(timing, first, end - 1) <= time) {
		const uint8_t *owners = (const uint8_t *)schedule + schedule->owners;

		after = pmodel_later(time,
				     (int64_t)((began + ops[end - 2].ticks) / TICKS_PER_CYCLE));
		for (size_t at = (uint32_t)((uint64_t)(time + 1) * TICKS_PER_CYCLE - 1 - began) /
				 schedule->grain;
		     time < after; time++, at += schedule->grains_per_cycle)
			charge(context, owners[at], 1);
		i = end - 1;
	}
	for (; i + 1 < end; i++, time = after) {
		after = pmodel_later(
			after, pmodel_later((int64_t)((began + ops[i].ticks) / TICKS_PER_CYCLE),
					    timing->completions[i]));
		charge(context, (unsigned int)i, (uint32_t)(after - time));
	}
	after = pmodel_later(after, pmodel_later((int64_t)(dispatched / TICKS_PER_CYCLE),
						 timing->completions[end - 1]));
	charge(context, end - 1, (uint32_t)(after - time));
	timing->clock = (uint64_t)(after + timing->origin);
}

#pragma GCC visibility pop

#endif
