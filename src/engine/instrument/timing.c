/* SPDX-License-Identifier: MIT */
/* The run-time side of timing: it takes misses and stops to the model, and hands on the cost. */
#include "engine/instrument/timing.h"

#include "engine/instrument/miss_path.h"
#include "engine/instrument/plain_miss.h"
#include "engine/instrument/recent_pages.h"
#include "engine/instrument/running_totals.h"
#include "engine/thread.h"
#include "model/timing/charge.h"
#include "model/timing/misses.h"

/* Cycles are published about this often, for those who read a running thread's counters. */
#define MAX_UNPUBLISHED (1 << 14)

/* In cycles: more than an op takes, unless it misses or is a hazard. */
#define LONGEST_OP 64

/* A run that is not watched may go this far past its limit, or a chain unseen be so far ahead. */
#define WATCH_AHEAD (RUN_BOUNDARY * LONGEST_OP)

_Static_assert(sizeof(struct timing_area) <= TIMING_AREA_SIZE, "see timing.h");
_Static_assert(offsetof(struct timing_area, timing.usage) >= 256 &&
		       offsetof(struct timing_area, timing.places) <= 2048,
	       "see timing.h");
_Static_assert(SIMULATED_STEPS <= TIMING_OPS, "each step has an op");

static struct simulation_area *simulation_area_of(const struct timing_area *area)
{
	return (struct simulation_area *)((uintptr_t)area + TIMING_AREA_SIZE);
}

static struct timing_area *timing_area_of(const struct pmukit_simulator *simulator)
{
	return (struct timing_area *)((uintptr_t)simulator + (uintptr_t)TIMING_AREA_OFFSET);
}

bool timing_may_watch(const struct instrument_set *set)
{
	return set->traceable || engine.options.attributes || engine.options.call_events;
}

void timing_start(struct thread *thread)
{
	struct timing_area *area = timing_area_of(thread->simulation.simulator);
	struct simulation_area *simulation = simulation_area_of(area);

	memset(area, 0, sizeof(*area));
	area->place_mask = PLACE_MASK;
	memset(simulation->ready, 0, sizeof(simulation->ready));
	pmodel_timing_start(&area->timing, &engine.options.timing, simulation->ready);
	simulation->calls[CALL_TIME] = simulation_call_time;
	simulation->calls[CALL_END_EPOCH] = simulation_call_end_epoch;
	simulation->calls[CALL_RECOVER] = simulation_call_recover;
}

void timing_resume(struct thread *thread)
{
	struct timing_area *area = timing_area_of(thread->simulation.simulator);

	if (!area->recent_pages)
		area->recent_pages = thread->simulation.recent_pages =
			recent_pages_start(thread->simulation.recent_pages);
	recent_pages_note_gap(area->recent_pages);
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

/* Only where a call may change the shadow stack must a fragment be seen before it ends. */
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

/* A new deadline may follow, so the next fragment must look. */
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

void timing_take_long_repeats(const struct thread *thread, struct long_repeats *repeats)
{
	struct timing *timing;

	if (!thread->simulation.started || !thread->simulation.timing_started)
		return;
	timing = &timing_area_of(thread->simulation.simulator)->timing;
	repeats->timed_bytes = timing->long_repeat_bytes;
	repeats->cost = timing->long_repeat_ticks / TICKS_PER_CYCLE * PMUKIT_COST_PER_CYCLE;
	timing->long_repeat_bytes = timing->long_repeat_ticks = 0;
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

static inline const struct schedule *running_schedule(const struct timing_area *area)
{
	return (const struct schedule *)(cache.base + (simulation_area_of(area)->schedule &
						       ~(uint32_t)SCHEDULE_IS_INTERPRETED));
}

static const void *part_of(const struct schedule *schedule, uint16_t offset)
{
	return (const char *)schedule + offset;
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

static void attribute(struct timing_area *area, const uint64_t *pcs, unsigned int step,
		      uint32_t cycles)
{
	struct listing_cursor cursor = begin_listing(area, pcs);

	list_cycles(&cursor, step, cycles);
	end_listing(area, cursor);
}

/* A timing_charger too. */
static inline void keep_cycles(void *cycles, unsigned int step, uint32_t own)
{
	((uint32_t *)cycles)[step] = own;
}

/* All the ops before @point have been followed and dispatched. */
static void charge_until(struct timing_area *area, struct timing_point point)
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
			attribute(area, part_of(schedule, schedule->pcs), step, area->cycles[step]);
	}
}

static void charge_stop(struct timing_area *area)
{
	const struct schedule *schedule = running_schedule(area);
	const uint32_t cycles = pmodel_timing_charge_stop(&area->timing);
	uint32_t *own = &area->cycles[area->charged - 1];

	*own = pmodel_cycles_of_op((uint64_t)*own + cycles);
	if (engine.options.attributes)
		attribute(area, part_of(schedule, schedule->pcs), area->charged - 1U, cycles);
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

/*
 * A miss or a stop may have moved the time, which is the last op's if it @has_stopped. One can
 * take any time, so the fragment that passes a deadline is traced in retrospect.
 */
static void look_at_deadline(struct timing_area *area, bool has_stopped)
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

static __attribute__((noinline)) void publish_unwatched(struct timing_area *area)
{
	struct timing *timing = &area->timing;

	pmodel_timing_advance(timing);
	publish(area);
	area->publish_at =
		MIN(deadline_of(area), (int64_t)timing->clock + MAX_UNPUBLISHED) * TICKS_PER_CYCLE;
}

static inline void publish_if_due(struct timing_area *area)
{
	if (area->timing.dispatched >= area->publish_at)
		publish_unwatched(area);
}

static inline void after_stop(struct timing_area *area)
{
	if (area->may_watch)
		look_at_deadline(area, true);
	else
		publish_if_due(area);
}

void timing_end_epoch(struct pmukit_simulator *simulator)
{
	pmodel_timing_end_run(&timing_area_of(simulator)->timing, NULL);
	publish_if_due(timing_area_of(simulator));
}

void timing_recover(struct pmukit_simulator *simulator, uint32_t outcome)
{
	pmodel_timing_mispredict(&timing_area_of(simulator)->timing, outcome);
	publish_if_due(timing_area_of(simulator));
}

static void end_run(struct timing_area *area, struct timing_point point)
{
	if (area->may_watch)
		charge_until(area, point);
	pmodel_timing_end_run(&area->timing, &ops_of(running_schedule(area))->ops[point.end - 1]);
	after_stop(area);
}

/* Does what a trace does in line. */
static void interpret_until(struct timing_area *area, struct timing_point point)
{
	const struct timing_schedule *ops = ops_of(running_schedule(area));
	struct timing *timing = &area->timing;

	while (area->followed < point.end) {
		const unsigned int first = area->followed;
		const unsigned int last =
			first + (unsigned int)__builtin_ctzl(
					(pmodel_run_ends(ops) | 1UL << (point.end - 1)) >> first);
		const bool strays = point.strays && last + 1 == point.end;

		area->followed = (uint8_t)(last + 1);
		pmodel_timing_follow(timing, ops, simulation_area_of(area)->accesses, first,
				     last + 1);
		if (!pmodel_ends_run(ops, last, strays))
			return;
		pmodel_timing_dispatch(timing, pmodel_usage_until(ops, last, strays));
		if (pmodel_timing_is_at_limit(timing) || ops->ops[last].hazard)
			end_run(area,
				(struct timing_point){ .end = area->followed, .strays = strays });
	}
}

/* Brings the model up to @point. Return: the usage that was dispatched ahead of its run's end. */
static inline __attribute__((always_inline)) struct timing_usage catch_up(struct timing_area *area,
									  struct timing_point point)
{
	const struct timing_usage waiting =
		pmodel_usage_waiting(ops_of(running_schedule(area)), point.end, point.strays);

	if (simulation_area_of(area)->schedule & SCHEDULE_IS_INTERPRETED)
		interpret_until(area, point);
	pmodel_timing_dispatch(&area->timing, waiting);
	if (area->may_watch)
		charge_until(area, point);
	return waiting;
}

/* Return: as catch_up(). */
static struct timing_usage leave_fragment(struct timing_area *area, struct timing_point point)
{
	const struct timing_usage waiting = catch_up(area, point);

	area->followed = 0;
	if (!area->may_watch)
		return waiting;
	if (area->has_deadlines || has_much_unpublished(&area->timing))
		look_at_deadline(area, false);
	area->last_end = point.end;
	area->charged = 0;
	if (area->watches && !engine.options.attributes && !engine.options.call_events)
		area->watches = !go_unwatched(area);
	return waiting;
}

void timing_reach(struct pmukit_simulator *simulator, struct timing_point point)
{
	struct timing_area *area = timing_area_of(simulator);

	if (point.leaves)
		pmodel_timing_take_back(&area->timing, leave_fragment(area, point));
	else
		end_run(area, point);
}

void timing_interpret(struct pmukit_simulator *simulator, struct timing_point point)
{
	if (point.leaves)
		leave_fragment(timing_area_of(simulator), point);
	else
		interpret_until(timing_area_of(simulator), point);
}

static bool is_last_level_miss(uint32_t kind)
{
	return kind == PMUKIT_WORK_LLC_FETCH_MISSES || kind == PMUKIT_WORK_LLC_LOAD_MISSES ||
	       kind == PMUKIT_WORK_LLC_STORE_MISSES;
}

/* Leaves out of the simulator's causes the misses that only a gap has caused. */
static void forgive_gaps(struct pmukit_simulator *simulator, uint64_t record)
{
	uint32_t kept = 0;

	for (uint32_t i = 0; i < MIN(simulator->nr_causes, MAX_CAUSES); i++)
		if (!is_last_level_miss(simulator->causes[i]) ||
		    !recent_pages_would_hit(timing_area_of(simulator)->recent_pages,
					    record & RECORD_MASK))
			simulator->causes[kept++] = simulator->causes[i];
	simulator->nr_causes = kept;
}

static void note_branch(struct pmukit_simulator *simulator, const struct reference *branch,
			unsigned int kind, uint64_t target)
{
	struct timing_area *area = timing_area_of(simulator);
	const bool is_conditional = branch->kind == REFERENCE_DIRECTION;
	const struct timing_usage waiting = catch_up(
		area, (struct timing_point){
			      .end = (uint8_t)(branch->step + 1),
			      .strays = is_conditional &&
					kind != pmodel_branch_miss(reference_branch(branch)) });

	pmodel_timing_mispredict(&area->timing,
				 pmodel_outcome_of(branch->record, is_conditional ? kind : target));
	after_stop(area);
	pmodel_timing_take_back(&area->timing, waiting);
}

/* Without @levels, the simulator's causes say what @record has missed. */
static inline __attribute__((always_inline)) void note_miss(struct pmukit_simulator *simulator,
							    const struct reference *reference,
							    uint64_t record, unsigned int levels)
{
	struct timing_area *area = timing_area_of(simulator);
	const struct timing_op *op = &ops_of(running_schedule(area))->ops[reference->step];
	const struct timing_usage waiting =
		catch_up(area, (struct timing_point){ .end = reference->step });
	struct timing *timing = &area->timing;

	if (!levels)
		pmodel_timing_miss(timing, op, reference_pc(reference), record, simulator->causes,
				   simulator->nr_causes);
	else if (!(record & PMUKIT_TOUCH_FETCH))
		pmodel_timing_miss_line(timing, op, reference_pc(reference), record, levels, false);
	else
		pmodel_timing_hide_line(timing, record, levels);
	if (area->may_watch)
		look_at_deadline(area, false);
	pmodel_timing_take_back(timing, waiting);
}

void timing_note(struct pmukit_simulator *simulator, const struct reference *reference,
		 uint64_t detail)
{
	struct timing_area *area = timing_area_of(simulator);

	if (reference->kind == REFERENCE_DIRECTION || reference->kind == REFERENCE_TARGET) {
		note_branch(simulator, reference, simulator->causes[0], detail);
		return;
	}
	if (area->recent_pages)
		forgive_gaps(simulator, detail);
	if (simulator->causes[0] == PMUKIT_WORK_LOADS_FROM_L1 || reference->kind == REFERENCE_FLUSH)
		simulator->nr_causes = 0;
	/* An instruction that the runtime emulates has no schedule, and only a fetch. */
	if (simulation_area_of(area)->schedule)
		note_miss(simulator, reference, detail, 0);
	else
		pmodel_timing_miss(&area->timing, NULL, 0, detail, simulator->causes,
				   simulator->nr_causes);
}

static __attribute__((noinline)) void note_line(struct pmukit_simulator *simulator,
						uint64_t plain_request, uint64_t record,
						unsigned int levels)
{
	note_miss(simulator, first_in(request_in(plain_request)), record, levels);
}

void timing_note_plain(struct pmukit_simulator *simulator, uint64_t plain_request, uint64_t address,
		       unsigned int levels)
{
	struct timing_area *area = timing_area_of(simulator);
	const uint64_t record = record_in(plain_request, address);

	if ((record & PMUKIT_TOUCH_FETCH) ||
	    !pmodel_timing_hide_line(&area->timing, record, levels))
		note_line(simulator, plain_request, record, levels);
}

static __attribute__((noinline)) void miss_far(struct timing_area *area, uint64_t plain_request,
					       uint64_t address, unsigned int levels)
{
	const struct reference *reference = first_in(request_in(plain_request));
	const struct timing_schedule *ops = ops_of(running_schedule(area));
	const struct timing_usage waiting = pmodel_usage_waiting(ops, reference->step, false);

	pmodel_timing_dispatch(&area->timing, waiting);
	pmodel_timing_miss_line(&area->timing, &ops->ops[reference->step], reference_pc(reference),
				record_in(plain_request, address), levels,
				plain_request >> MISSED_TLB_BIT);
	pmodel_timing_take_back(&area->timing, waiting);
}

void timing_miss_line(struct pmukit_simulator *simulator, uint64_t plain_request, uint64_t address,
		      unsigned int levels)
{
	struct timing_area *area = timing_area_of(simulator);

	if (record_in(plain_request, 0) & PMUKIT_TOUCH_FETCH)
		pmodel_timing_stall_fetch(&area->timing, pmodel_line_number(address),
					  pmodel_latency_of_line(&area->timing.core, levels,
								 plain_request >> MISSED_TLB_BIT));
	else if (levels > 1)
		miss_far(area, plain_request, address, levels);
	else
		pmodel_timing_miss_near(&area->timing,
					&ops_of(running_schedule(area))
						 ->ops[first_in(request_in(plain_request))->step],
					record_in(plain_request, address), levels,
					plain_request >> MISSED_TLB_BIT);
}

void timing_note_repeat(struct pmukit_simulator *simulator, uint64_t bytes)
{
	timing_area_of(simulator)->timing.repeated_bytes += bytes;
}

void timing_begin_abandon(struct thread *thread, uint32_t offset,
			  const struct code_position *position)
{
	struct timing_area *area = timing_area_of(thread->simulation.simulator);
	const struct schedule *schedule;
	const uint16_t *done_at;

	simulation_area_of(area)->schedule = offset + SCHEDULE_IS_INTERPRETED;
	schedule = running_schedule(area);
	done_at = part_of(schedule, schedule->done_at);
	while (schedule->done_at && area->followed < position->fragment->instructions &&
	       done_at[area->followed] <= position->offset)
		area->followed++;
}

void timing_abandon(struct thread *thread, unsigned int steps)
{
	struct timing_area *area = timing_area_of(thread->simulation.simulator);

	if (steps)
		leave_fragment(area, (struct timing_point){ .end = (uint8_t)steps });
	timing_publish(thread);
}

void timing_add_emulated(struct thread *thread, uint64_t pc, const struct shape *shape)
{
	struct timing_area *area = timing_area_of(thread->simulation.simulator);
	const struct timing_instruction instruction = {
		.class = shape->operation == OP_PAUSE	  ? CLASS_PAUSE
			 : shape->operation == OP_REQUEST ? CLASS_FENCE
							  : CLASS_SLOW_FENCE,
	};
	union timing_single single;
	uint32_t cycles;

	pmodel_timing_schedule_one(&area->timing.core, &single, &instruction);
	cycles = pmodel_timing_run_one(&area->timing, &single.schedule, 0);
	if (engine.options.attributes)
		attribute(area, &pc, 0, cycles);
	timing_publish(thread);
}

static bool join(struct instrumentation *instrumentation)
{
	return instrumentation->set.timed;
}

/* The client may be about to ask for a total. */
static void entry_check_failed(struct thread *thread, const struct fragment *fragment)
{
	(void)fragment;
	timing_publish(thread);
}

const struct instrument timing_instrument = {
	.join = join,
	.entry_check_failed = entry_check_failed,
};
