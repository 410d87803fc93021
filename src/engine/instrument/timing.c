/* SPDX-License-Identifier: MIT */
/* The run-time side of timing: it takes misses and stops to the model, and interprets blocks. */
#include "engine/instrument/miss_path.h"
#include "engine/instrument/plain_miss.h"
#include "engine/instrument/recent_pages.h"
#include "engine/instrument/timing_watch.h"
#include "engine/thread.h"
#include "model/timing/misses.h"

_Static_assert(sizeof(struct timing_area) <= TIMING_AREA_SIZE, "see timing.h");
_Static_assert(offsetof(struct timing_area, timing.usage) >= 256 &&
		       offsetof(struct timing_area, timing.places) <= 2048,
	       "see timing.h");
_Static_assert(SIMULATED_STEPS <= TIMING_OPS, "each step has an op");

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

void timing_forget_flags(struct thread *thread)
{
	if (thread->simulation.started)
		area_of(thread->simulation.simulator)->ready[TIMING_FLAGS] = 0;
}

void timing_resume(struct thread *thread)
{
	struct timing_area *area = timing_area_of(thread->simulation.simulator);

	timing_forget_flags(thread);
	if (!area->recent_pages)
		area->recent_pages = thread->simulation.recent_pages =
			recent_pages_start(thread->simulation.recent_pages);
	recent_pages_note_gap(area->recent_pages);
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

static inline void publish_if_due(struct timing_area *area)
{
	if (area->timing.dispatched >= area->publish_at)
		timing_publish_unwatched(area);
}

static inline void after_stop(struct timing_area *area)
{
	if (area->may_watch)
		timing_look_at_deadline(area, true);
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
		timing_charge_until(area, point);
	pmodel_timing_end_run(&area->timing, &ops_of(running_schedule(area))->ops[point.end - 1]);
	after_stop(area);
}

/* Follows and dispatches the ops before @point, as a trace does in line. */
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
		timing_charge_until(area, point);
	return waiting;
}

/* Return: as catch_up(). */
static struct timing_usage leave_fragment(struct timing_area *area, struct timing_point point)
{
	const struct timing_usage waiting = catch_up(area, point);

	area->followed = 0;
	if (area->may_watch)
		timing_watch_leaving(area, point);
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
		timing_look_at_deadline(area, false);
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
		timing_attribute(area, &pc, 0, cycles);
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
