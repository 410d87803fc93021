/* SPDX-License-Identifier: MIT */
/*
 * Hands on what the timing model has found. It publishes cycles to the thread's counters; and while
 * the thread is watched it charges each op with its own, for a profile or a sample.
 */
#include "engine/instrument/timing_watch.h"

#include "engine/instrument/running_totals.h"
#include "engine/thread.h"
#include "model/timing/charge.h"

/* Cycles are published about this often, for those who read a running thread's counters. */
#define MAX_UNPUBLISHED (1 << 14)

/* In cycles: more than an op takes, unless it misses or is a hazard. */
#define LONGEST_OP 64

/*
 * A sampler watches from so many cycles before its deadline. That is the most that one run can take
 * after its limit, and the furthest that a chain can be ahead of what the clock has seen.
 */
#define WATCH_AHEAD (RUN_BOUNDARY * LONGEST_OP)

bool timing_may_watch(const struct instrument_set *set)
{
	return set->traceable || engine.options.attributes || engine.options.call_events;
}

static void hand_on_attributed(struct timing_area *area)
{
	struct thread *thread = simulation_area_of(area)->thread;

	if (area->nr_unattributed && thread_is_counting(thread))
		engine.client->timed(thread->client_state, area->unattributed,
				     area->nr_unattributed, area->epoch);
	area->nr_unattributed = 0;
	area->epoch = engine.epoch;
}

static void publish(struct timing_area *area)
{
	struct thread *thread = simulation_area_of(area)->thread;
	const uint64_t cycles = pmodel_timing_report(&area->timing, thread->counters->simulated);

	if (!cycles)
		return;
	hand_on_attributed(area);
	if (engine.options.call_events)
		running_totals_add_cycles(thread, cycles);
	countdowns_add_cost(thread, cycles * PMUKIT_COST_PER_CYCLE);
}

/* With a shadow stack each run calls the runtime, to be charged before a call changes that. */
static inline void limit_watched_runs(struct timing_area *area)
{
	pmodel_timing_set_limit(&area->timing,
				engine.options.call_chains || engine.options.call_events
					? 0
					: area->timing.epoch_length);
}

/* The ops before those that are still to be charged have no cycles of their own. */
static void begin_watch(struct timing_area *area)
{
	area->watches = true;
	memset(area->cycles, 0, area->charged * sizeof(area->cycles[0]));
	pmodel_timing_begin_charging(&area->timing);
	limit_watched_runs(area);
}

/* A new deadline may have been set, so the next fragment must compare the time with it. */
static void look_again(struct timing_area *area)
{
	area->publish_at = 0;
	if (area->watches) {
		limit_watched_runs(area);
		return;
	}
	area->charged = 0;
	if (area->may_watch)
		begin_watch(area);
}

void timing_switch_set(struct thread *thread)
{
	struct timing_area *area = timing_area_of(thread->simulation.simulator);
	const struct instrument_set *set = thread_set(thread);

	area->may_watch = timing_may_watch(set);
	area->only_lists = engine.options.attributes && !set->traceable;
	area->has_deadlines = set->nr_countdowns || engine.options.call_events;
	area->watches = false;
	pmodel_timing_set_limit(&area->timing, area->timing.epoch_length);
	look_again(area);
}

void timing_publish(struct thread *thread)
{
	struct timing_area *area = timing_area_of(thread->simulation.simulator);

	if (!area->watches)
		pmodel_timing_advance(&area->timing);
	publish(area);
	look_again(area);
}

void timing_drain(struct thread *thread)
{
	struct timing_area *area = timing_area_of(thread->simulation.simulator);

	if (!engine.options.attributes)
		pmodel_timing_drain(&area->timing);
	timing_publish(thread);
}

void timing_trace_fragment(struct thread *thread)
{
	struct timing_area *area = timing_area_of(thread->simulation.simulator);

	if (!area->watches)
		begin_watch(area);
}

uint16_t timing_cost_of_call(const struct thread *thread)
{
	const struct timing_area *area = timing_area_of(thread->simulation.simulator);

	if (!thread->countdowns.tracing || !thread_is_counting(thread))
		return 0;
	return (uint16_t)MIN(area->cycles[area->last_end - 1] * PMUKIT_COST_PER_CYCLE,
			     UINT16_MAX - 3U);
}

const uint32_t *timing_cycles(const struct thread *thread)
{
	return timing_area_of(thread->simulation.simulator)->cycles;
}

/* Where the cycles of instructions are listed for the client. */
struct listing_cursor {
	struct timed_instruction *next;
	const uint64_t *pcs;
};

static inline struct listing_cursor begin_listing(struct timing_area *area, const uint64_t *pcs)
{
	if (area->nr_unattributed >= MAX_UNATTRIBUTED - TIMING_CHARGES ||
	    area->epoch != engine.epoch)
		hand_on_attributed(area);
	return (struct listing_cursor){ &area->unattributed[area->nr_unattributed], pcs };
}

/* A timing_charger. Most steps take no cycle, and the host cannot predict which. */
static inline void list_cycles(void *context, unsigned int step, uint32_t cycles)
{
	struct listing_cursor *cursor = context;

	*cursor->next = (struct timed_instruction){ cursor->pcs[step], cycles };
	cursor->next += cycles != 0;
}

static inline void end_listing(struct timing_area *area, struct listing_cursor cursor)
{
	area->nr_unattributed = (uint32_t)(cursor.next - area->unattributed);
}

void timing_attribute(struct timing_area *area, const uint64_t *pcs, unsigned int step,
		      uint32_t cycles)
{
	struct listing_cursor cursor = begin_listing(area, pcs);

	list_cycles(&cursor, step, cycles);
	end_listing(area, cursor);
}

/* A timing_charger that keeps them for timing_cycles(). */
static inline void keep_cycles(void *cycles, unsigned int step, uint32_t own)
{
	((uint32_t *)cycles)[step] = own;
}

void timing_charge_until(struct timing_area *area, struct timing_point point)
{
	const struct schedule *schedule = running_schedule(area);
	const unsigned int first = area->charged;
	struct timing *timing = &area->timing;

	area->charged = point.end;
	if (!area->watches) {
		pmodel_timing_advance(timing);
	} else if (first >= point.end) {
		return;
	} else if (area->only_lists) {
		struct listing_cursor cursor =
			begin_listing(area, part_of(schedule, schedule->pcs));

		pmodel_timing_charge(timing, ops_of(schedule), first, point.end, point.strays,
				     list_cycles, &cursor);
		end_listing(area, cursor);
	} else {
		pmodel_timing_charge(timing, ops_of(schedule), first, point.end, point.strays,
				     keep_cycles, area->cycles);
		for (unsigned int step = first; engine.options.attributes && step < point.end;
		     step++)
			timing_attribute(area, part_of(schedule, schedule->pcs), step,
					 area->cycles[step]);
	}
}

static void charge_stop(struct timing_area *area)
{
	const struct schedule *schedule = running_schedule(area);
	const uint32_t cycles = pmodel_timing_charge_stop(&area->timing);
	uint32_t *own = &area->cycles[area->charged - 1];

	*own = pmodel_cycles_of_op((uint64_t)*own + cycles);
	if (engine.options.attributes)
		timing_attribute(area, part_of(schedule, schedule->pcs), area->charged - 1U,
				 cycles);
}

/* Return: the cycle from which the thread's deadline has passed. */
static inline int64_t deadline_of(const struct timing_area *area)
{
	const struct thread *thread = simulation_area_of(area)->thread;
	const int64_t left = MIN(thread->countdowns.left[0], INT32_MAX);

	if (!thread_set(thread)->nr_countdowns || !thread_is_counting(thread))
		return INT64_MAX;
	if (left < 0 || thread->countdowns.tracing)
		return 0;
	return (int64_t)area->timing.reported_cycles + left / PMUKIT_COST_PER_CYCLE + 1;
}

static inline bool has_much_unpublished(const struct timing *timing)
{
	return timing->clock - timing->reported_cycles > MAX_UNPUBLISHED;
}

/* Return: false if the deadline is near. Otherwise a run will end in a call before it is. */
static bool go_unwatched(struct timing_area *area)
{
	struct timing *timing = &area->timing;
	const int64_t now =
		pmodel_later((int64_t)pmodel_timing_now(timing), (int64_t)timing->clock);
	const int64_t room = deadline_of(area) - WATCH_AHEAD - now;

	if (room <= 0)
		return false;
	pmodel_timing_set_limit(
		timing, (int32_t)MIN(timing->epoch_length,
				     pmodel_instructions_in_epoch(timing) + room / LONGEST_OP));
	return true;
}

void timing_look_at_deadline(struct timing_area *area, bool has_stopped)
{
	struct thread *thread = simulation_area_of(area)->thread;
	struct timing *timing = &area->timing;
	bool is_due = false;

	if (!area->watches && !go_unwatched(area))
		begin_watch(area);
	if (area->watches) {
		if (has_stopped)
			charge_stop(area);
		limit_watched_runs(area);
		is_due = (int64_t)timing->clock >= deadline_of(area);
	}
	if (is_due && thread_set(thread)->traceable && !thread->countdowns.tracing)
		countdowns_trace_fragment(thread,
					  &cache.fragments[running_schedule(area)->fragment]);
	if (is_due || engine.options.call_events || has_much_unpublished(timing))
		publish(area);
}

__attribute__((noinline)) void timing_publish_unwatched(struct timing_area *area)
{
	struct timing *timing = &area->timing;

	pmodel_timing_advance(timing);
	publish(area);
	area->publish_at =
		MIN(deadline_of(area), (int64_t)timing->clock + MAX_UNPUBLISHED) * TICKS_PER_CYCLE;
}

void timing_watch_leaving(struct timing_area *area, struct timing_point point)
{
	if (area->has_deadlines || has_much_unpublished(&area->timing))
		timing_look_at_deadline(area, false);
	area->last_end = point.end;
	area->charged = 0;
	if (area->watches && !engine.options.attributes && !engine.options.call_events)
		area->watches = !go_unwatched(area);
}
