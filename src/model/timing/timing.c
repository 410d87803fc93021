/* SPDX-License-Identifier: MIT */
/* Follows ops, times stops, and puts each tick without dispatch down to its cause. */
#include "../common.h"
#include "charge.h"
#include "stops.h"

#include <pmukit/simulator.h>

/* Of a misprediction's penalty, the part in which the front end has yet to deliver. */
#define REFILL_ONE_IN 3

/* While the back end holds nothing up, an epoch is so many times as long. */
#define LONG_EPOCH 3
#define MAX_EPOCH  (1023 - RUN_BOUNDARY) /* more would overflow a usage */

/* The origin moves up to the floor once that is so far from it: soon, so that short runs test it.
 */
#define MAX_FLOOR (1 << 24)

static inline void set_epoch_length(struct timing *timing, uint32_t length)
{
	timing->epoch_length = (int32_t)length;
	pmodel_timing_set_limit(timing, (int32_t)length);
}

void pmodel_timing_start(struct timing *timing, const struct timing_core *core, int32_t *ready)
{
	timing->core = *core;
	timing->ready = ready;
	/* An epoch waits for the whole of the one before, so an op has one and a half after it. */
	timing->derived.short_epoch = 2U * core->window / 3;
	timing->derived.long_epoch =
		(uint32_t)at_most(LONG_EPOCH * timing->derived.short_epoch, MAX_EPOCH);
	set_epoch_length(timing, timing->derived.short_epoch);
	timing->derived.slot = TICKS_PER_CYCLE / core->width;
	timing->derived.load = TICKS_PER_CYCLE / core->loads;
	timing->derived.store = TICKS_PER_CYCLE / core->stores;
	timing->derived.vector = TICKS_PER_CYCLE / core->vectors;
	timing->derived.multiply = TICKS_PER_CYCLE / core->multiplies;
	pmodel_timing_start_misses(timing);
}

static inline int64_t in_cycles(const struct timing *timing, int64_t ticks)
{
	return (int64_t)((uint64_t)ticks / TICKS_PER_CYCLE) - timing->origin;
}

/* engine/instrument/timing_code.c does the same in machine code. */
void pmodel_timing_follow(struct timing *timing, const struct timing_schedule *schedule,
			  const uint64_t *addresses, unsigned int first, unsigned int end)
{
	int32_t *ready = timing->ready;
	int32_t completed = ready[TIMING_COMPLETED];

	_Static_assert(OP_READS_PLACE == 1, "its negative is a mask");
	for (uint64_t left = schedule->followed & pmodel_bits_between(first, end); left;
	     left &= left - 1) {
		const size_t i = (size_t)__builtin_ctzll(left);
		const struct timing_op *op = &schedule->ops[i];
		const uint8_t *sources = op->operands.sources, *results = op->operands.results;
		const int flags = op->flags;
		int32_t *place = pmodel_place_for(timing, op, addresses[i]);
		/* A renamed store leaves a time just before its own, which may be before the
		 * origin. */
		int32_t time = later(address_time(timing, op) - (flags & OP_ONLY_READS_PLACE),
				     *place & -(flags & OP_READS_PLACE));

		time = later(time + op->load_latency, later(ready[sources[0]], ready[sources[1]]));
		if (__builtin_expect(flags & OP_IS_INVOLVED, 0)) {
			time = later(time, later(ready[sources[2]], ready[sources[3]]));
			if (flags & OP_DIVIDES) {
				time = later(time, ready[TIMING_DIVIDER]);
				ready[TIMING_DIVIDER] = time + op->held;
			}
			ready[results[2]] = time + op->latency;
		}
		time += op->latency;
		timing->completions[i] = ready[results[0]] = ready[results[1]] = time;
		*(flags & OP_WRITES_PLACE ? place : &ready[TIMING_SINK]) = time + op->forward;
		completed = later(completed,
				  (time + pmodel_awaited_early(op)) & -(flags / OP_IS_AWAITED % 2));
	}
	ready[TIMING_COMPLETED] = completed;
}

/*
 * At a stop, @timing->dispatched has the usage too. Return: how much that adds, to be taken off
 * again unless the epoch ends.
 */
static inline int64_t begin_stop(struct timing *timing)
{
	const int64_t ticks = pmodel_time_of_dispatch(timing) - timing->dispatched;

	timing->dispatched += ticks;
	return ticks;
}

static inline void stall_until(struct timing *timing, int64_t time, enum slot_use cause)
{
	const int64_t until = pmodel_later(timing->dispatched, time);

	timing->lost[cause] += until - timing->dispatched;
	timing->dispatched = until;
}

/* It is memory that holds the core up for as long as a miss is outstanding. */
static inline void stall_in_back_end(struct timing *timing, int64_t time, int64_t loaded)
{
	stall_until(timing, loaded < time ? loaded : time, USE_MEMORY);
	stall_until(timing, time, USE_CORE);
}

/* No time before the floor matters, so none is lost. */
static NEVER_INLINE void move_origin(struct timing *timing, int64_t floor)
{
	timing->origin += floor;
	__builtin_memset(timing->completions, 0, sizeof(timing->completions));
	for (size_t i = 0; i < TIMING_REGISTERS; i++)
		timing->ready[i] = (int32_t)pmodel_later(timing->ready[i] - floor, 0);
	for (size_t i = 0; i < PLACES; i++)
		timing->places[i] = (int32_t)pmodel_later(timing->places[i] - floor, 0);
}

static inline void raise_floor(struct timing *timing)
{
	const int64_t floor = in_cycles(timing, timing->dispatched);
	int32_t *ready = timing->ready;

	if (floor > MAX_FLOOR) {
		move_origin(timing, floor);
		return;
	}
#pragma GCC unroll 18
	for (size_t i = TIMING_GPRS; i < TIMING_FLAGS; i++)
		ready[i] = later(ready[i], (int32_t)floor);
}

/* A chain that only goes round a slot of the stack meets the floor nowhere else. */
static inline void raise_next_in_frame(struct timing *timing)
{
	int32_t *place = &timing->places[FRAME_PLACES + timing->next_in_frame++];

	_Static_assert(PUSHED_PLACES - FRAME_PLACES == UINT8_MAX + 1, "the index wraps");
	*place = later(*place, timing->ready[TIMING_FLOOR]);
}

static inline int32_t latest_register(const struct timing *timing)
{
	const int32_t *ready = timing->ready;
	int32_t even = ready[TIMING_COMPLETED], odd = 0;

#pragma GCC unroll 8
	for (size_t i = TIMING_GPRS; i < TIMING_FLAGS; i += 2) {
		even = later(even, ready[i]);
		odd = later(odd, ready[i + 1]);
	}
	return later(even, odd);
}

void pmodel_timing_drain(struct timing *timing)
{
	pmodel_timing_advance(timing);
	timing->clock = (uint64_t)pmodel_later((int64_t)timing->clock,
					       timing->origin + latest_register(timing));
}

/* Lets the lines that have been asked for come, from the time @asked on. */
static inline void use_bus(struct timing *timing, int64_t asked)
{
	const uint64_t owed = timing->bus_owed;

	timing->bus_owed = 0;
	timing->bus = pmodel_later(timing->bus, asked) + (int64_t)owed;
	timing->loaded = pmodel_later(timing->loaded, timing->bus & -(int64_t) !!owed);
}

static inline bool outlasts_short_epoch(const struct timing *timing, int64_t time)
{
	return (time - timing->dispatched) * timing->core.width >
	       (int64_t)timing->derived.short_epoch * TICKS_PER_CYCLE;
}

/* Return: how long the epoch needs of its busiest kind of unit. */
static inline int64_t time_in_units(const struct timing *timing)
{
	const uint64_t units = timing->usage.units, flow = timing->usage.flow;
	const uint64_t loads =
		USED(flow, FLOW_LOADS, FLOW_STORES) + USED(units, UNITS_LOADS, UNITS_STORES);
	const uint64_t stores = USED(flow, FLOW_STORES, FLOW_INSTRUCTIONS) +
				USED(units, UNITS_STORES, UNITS_VECTORS);
	const int64_t arithmetic = pmodel_later(
		(int64_t)USED(units, UNITS_VECTORS, UNITS_MULTIPLIES) * timing->derived.vector,
		(int64_t)USED(units, UNITS_MULTIPLIES, UNITS_END) * timing->derived.multiply);

	return pmodel_later(arithmetic, pmodel_later((int64_t)loads * timing->derived.load,
						     (int64_t)stores * timing->derived.store));
}

static void end_epoch(struct timing *timing)
{
	const uint64_t flow = timing->usage.flow, taken = USED(flow, FLOW_TAKEN, FLOW_DETOURS);
	const struct epoch last = timing->last_epoch;
	const int64_t back_end =
		pmodel_later(last.completed, timing->epoch_began + time_in_units(timing));
	const int64_t front_end =
		timing->epoch_began +
		(int64_t)(taken + USED(flow, FLOW_DETOURS, FLOW_LOADS)) * timing->core.taken_ticks;
	const bool is_back_end = back_end > pmodel_later(timing->dispatched, front_end);
	const unsigned int in_back_end = USE_CORE - (last.loaded > timing->dispatched);
	bool is_short;

	use_bus(timing, timing->epoch_began);
	/*
	 * While the back end is the slower, the front end makes up for its bubbles. The host could
	 * not predict a branch on which it is.
	 */
	_Static_assert(USE_MEMORY == USE_CORE - 1, "see above");
	timing->lost[USE_FETCH_BANDWIDTH + is_back_end * (in_back_end - USE_FETCH_BANDWIDTH)] +=
		(int64_t)taken * timing->core.bubble_ticks;
	stall_in_back_end(timing, back_end & -(int64_t)is_back_end, last.loaded);
	stall_until(timing, front_end, USE_FETCH_BANDWIDTH);
	timing->ready[TIMING_COMPLETED] = latest_register(timing);
	timing->last_epoch = (struct epoch){ pmodel_last_completion(timing), timing->loaded };
	timing->epoch_began = timing->dispatched;
	timing->instructions += (uint64_t)pmodel_instructions_in_epoch(timing);
	timing->usage = (struct timing_usage){ 0 };
	timing->limit = 0;
	is_short = is_back_end | outlasts_short_epoch(timing, timing->last_epoch.completed);
	set_epoch_length(timing,
			 is_short ? timing->derived.short_epoch : timing->derived.long_epoch);
	raise_next_in_frame(timing);
	raise_floor(timing);
}

/* The wrong path takes slots until the branch resolves, or it has filled the window. */
void pmodel_timing_recover(struct timing *timing)
{
	const struct timing_core *core = &timing->core;
	const int64_t penalty = (int64_t)core->mispredict * TICKS_PER_CYCLE;
	const int64_t refill = penalty / REFILL_ONE_IN, usage = begin_stop(timing);
	/* The floor may be long past, but most branches need a load that has only just come. */
	const int64_t time = pmodel_later(pmodel_in_ticks(timing, timing->ready[TIMING_FLAGS]),
					  timing->dispatched + (int64_t)core->l1 * TICKS_PER_CYCLE);
	const int64_t filled = time - (int64_t)core->window * timing->derived.slot;

	if (filled > timing->dispatched)
		stall_in_back_end(timing, filled, timing->loaded);
	timing->lost[USE_BAD_SPECULATION] += time + penalty - refill - timing->dispatched;
	timing->lost[USE_FETCH_LATENCY] += refill;
	timing->dispatched = time + penalty;
	/* This is a stop in any case. */
	if (pmodel_instructions_in_epoch(timing) >= (int32_t)timing->derived.short_epoch) {
		end_epoch(timing);
		return;
	}
	raise_floor(timing);
	timing->dispatched -= usage;
}

void pmodel_timing_await_far(struct timing *timing, const struct timing_op *op, uint64_t address,
			     int32_t latency, bool fills)
{
	int64_t *buffer = &timing->buffers[timing->next_buffer];
	const int64_t usage = begin_stop(timing);
	const int64_t earliest = pmodel_later(timing->dispatched, fills ? *buffer : 0);
	const int32_t time = await_line(timing, op, address, (int32_t)in_cycles(timing, earliest),
					latency, fills);

	if (fills) {
		*buffer = pmodel_in_ticks(timing, time);
		if (++timing->next_buffer == timing->core.fill_buffers)
			timing->next_buffer = 0;
	}
	/* The window will fill. In a long epoch, the load becomes the middle of a short one. */
	if (timing->epoch_length == (int32_t)timing->derived.long_epoch &&
	    outlasts_short_epoch(timing, timing->loaded))
		set_epoch_length(timing,
				 (uint32_t)at_most((uint32_t)timing->epoch_length,
						   (uint32_t)pmodel_instructions_in_epoch(timing) +
							   timing->derived.short_epoch / 2));
	timing->dispatched -= usage;
}

/* The op has been followed, as if it had only to start. Dispatch waits for the whole of it. */
static void pass_repeat(struct timing *timing, const struct timing_op *op)
{
	const uint64_t bytes = timing->repeated_bytes;
	const int64_t before = pmodel_later(timing->dispatched, pmodel_last_completion(timing));
	const uint8_t *results = op->operands.results;
	int64_t time = timing->dispatched + (int64_t)op->latency * TICKS_PER_CYCLE +
		       (int64_t)(bytes * op->held * TICKS_PER_CYCLE / 64);

	timing->repeated_bytes = 0;
	use_bus(timing, timing->dispatched);
	for (size_t i = 0; i < TIMING_RESULTS && results[i] != TIMING_SINK; i++)
		time = pmodel_later(time, pmodel_in_ticks(timing, timing->ready[results[i]]));
	stall_in_back_end(timing, pmodel_later(time, timing->bus), timing->loaded);
	if (bytes < LONG_REPEAT || op->hazard == HAZARD_REPEAT_COMPARE)
		return;
	timing->long_repeat_bytes += bytes - bytes % LONG_REPEAT;
	timing->long_repeat_ticks += (uint64_t)(pmodel_later(timing->dispatched, before) - before);
}

static NEVER_INLINE void pass_hazard(struct timing *timing, const struct timing_op *op)
{
	if (op->hazard >= HAZARD_REPEAT) {
		pass_repeat(timing, op);
		return;
	}
	if (op->hazard == HAZARD_FENCE) {
		use_bus(timing, timing->epoch_began);
		timing->ready[TIMING_COMPLETED] = latest_register(timing);
		stall_in_back_end(timing, pmodel_last_completion(timing), timing->loaded);
	}
	stall_until(timing, timing->dispatched + (int64_t)op->held * TICKS_PER_CYCLE, USE_CORE);
}

void pmodel_timing_end_run(struct timing *timing, const struct timing_op *op)
{
	const bool ends_epoch = pmodel_instructions_in_epoch(timing) >= timing->epoch_length;
	const bool is_hazard = op && op->hazard;
	int64_t usage;

	if (!ends_epoch && !is_hazard)
		return;
	usage = begin_stop(timing);
	if (is_hazard)
		pass_hazard(timing, op);
	if (ends_epoch) {
		end_epoch(timing);
		return;
	}
	if (op->hazard != HAZARD_HOLD)
		raise_floor(timing);
	timing->dispatched -= usage;
}

static inline void add_cycles(void *cycles, unsigned int index, uint32_t own)
{
	(void)index;
	*(uint32_t *)cycles += own;
}

uint32_t pmodel_timing_run_one(struct timing *timing, const struct timing_schedule *schedule,
			       uint64_t address)
{
	uint32_t cycles = 0;

	pmodel_timing_follow(timing, schedule, &address, 0, 1);
	pmodel_timing_dispatch(timing, schedule->ops[0].usage);
	pmodel_timing_charge(timing, schedule, 0, 1, false, add_cycles, &cycles);
	if (pmodel_run_ends(schedule))
		pmodel_timing_end_run(timing, schedule->ops);
	return cycles + pmodel_timing_charge_stop(timing);
}

/* The bubbles of an epoch that has not ended have no cause yet, and are left for later. */
uint64_t pmodel_timing_report(struct timing *timing, uint64_t *work)
{
	const uint64_t cycles = timing->clock - timing->reported_cycles;
	int64_t *ticks = timing->lost;

	ticks[USE_RETIRING] =
		timing->dispatched + pmodel_ticks_of(timing->usage, timing->derived.slot, 0);
	for (unsigned int use = SLOT_USES; use--;) {
		const uint64_t slots = (uint64_t)ticks[use] * timing->core.width / TICKS_PER_CYCLE;

		work[PMUKIT_WORK_SLOTS_RETIRING + use] += slots - timing->reported_slots[use];
		timing->reported_slots[use] = slots;
		ticks[USE_RETIRING] -= use ? ticks[use] : 0;
	}
	timing->reported_cycles += cycles;
	work[PMUKIT_WORK_COST] += cycles * PMUKIT_COST_PER_CYCLE;
	return cycles;
}
