/* SPDX-License-Identifier: MIT */
/*
 * Attribution: counts by instruction, for a client that wants those. It adds no code. A segment's
 * counter says how many runs reached it, and a rare exit's how many left there. That is a flow
 * along the path, and the flow through an instruction is how often it ran.
 */
#include "engine/instrument/counters.h"

#include "engine/thread.h"
#include "engine/translate/builder.h"

#define BATCH 256

/* Shapes lie in no order, and by the end of a large program few are in the CPU's caches. */
#define POINTS_AHEAD 24

struct execution_batch {
	struct thread *owner;
	uint32_t epoch;
	size_t count;
	struct execution executions[BATCH];
};

static uint32_t *fragment_of; /* by counter */

static void start_batch(struct execution_batch *batch, struct thread *owner, uint32_t epoch)
{
	batch->owner = owner;
	batch->epoch = epoch;
	batch->count = 0;
}

static void deliver(struct execution_batch *batch)
{
	engine.client->executed(thread_current()->client_state, batch->owner->client_state,
				batch->executions, batch->count);
	batch->count = 0;
}

static void add_execution(struct execution_batch *batch, struct execution execution)
{
	execution.epoch = batch->epoch;
	batch->executions[batch->count++] = execution;
	if (batch->count == BATCH)
		deliver(batch);
}

static void add(struct execution_batch *batch, uint64_t pc, const struct shape *shape, bool taken,
		int64_t times)
{
	const int8_t *work = shape->work.kinds;
	unsigned int branch = shape_branch_kind(shape, taken);
	unsigned int kinds = 1U << PMUKIT_WORK_INSTRUCTIONS | (branch ? 1U << branch : 0) |
			     (unsigned int)work[PMUKIT_WORK_LOADS] << PMUKIT_WORK_LOADS |
			     (unsigned int)work[PMUKIT_WORK_STORES] << PMUKIT_WORK_STORES;

	if (times && shape->length)
		add_execution(batch, (struct execution){ pc, 1, times, .kinds = (uint16_t)kinds,
							 .fp_kind = shape->fp_kind });
}

/* Of the runs through this instruction, @stayed kept to the path and @left did not. */
static void pass(struct execution_batch *batch, struct path_cursor *walk, int64_t stayed,
		 int64_t left)
{
	const struct shape *shape = &shapes[walk->point->shape];
	bool taken = walk->point->flags & POINT_TAKEN;

	add(batch, walk->pc, shape, taken, stayed);
	add(batch, walk->pc, shape, !taken, left);
	path_cursor_advance(walk);
}

/* The runs that reach the segment that starts at @point: its count, and the exits before that. */
static int64_t inflow(const struct restore_point *point, const struct restore_point *end,
		      const int64_t *counts)
{
	int64_t runs = 0;

	for (; point < end; point++) {
		if (point->flags & (POINT_COUNTS | POINT_REFUNDS))
			runs += *counts++;
		if (point->flags & POINT_COUNTS)
			break;
	}
	return runs;
}

static void add_run(struct execution_batch *batch, uint64_t pc, uint64_t starts, int64_t times)
{
	if (times && starts)
		add_execution(batch, (struct execution){ pc, starts, times,
							 .kinds = 1U << PMUKIT_WORK_INSTRUCTIONS });
}

/* With attributes_runs, one report covers each stretch of instructions that ran equally often. */
static void add_flow(struct execution_batch *batch, const struct fragment *fragment,
		     const int64_t *counts)
{
	struct path_cursor walk = path_cursor_of(fragment);
	const struct restore_point *end = walk.point + fragment->nr_points;
	const struct restore_point *last = cache.points + cache.nr_points - 1;
	int64_t runs = inflow(walk.point, end, counts);
	bool by_runs = engine.options.attributes_runs;
	uint64_t first = walk.pc, starts = 0;

	batch->epoch = fragment->epoch;
	while (walk.point < end) {
		const struct shape *shape = &shapes[walk.point->shape];
		unsigned int flags = walk.point->flags;
		int64_t stayed = runs;

		if (last - walk.point >= POINTS_AHEAD)
			__builtin_prefetch(&shapes[walk.point[POINTS_AHEAD].shape].length);
		counts += !!(flags & POINT_COUNTS);
		if (flags & POINT_REFUNDS)
			stayed -= *counts++;
		else if (shape_is_conditional(shape))
			stayed = inflow(walk.point + 1, end, counts);
		if (!by_runs) {
			pass(batch, &walk, stayed, runs - stayed);
		} else {
			starts |= (uint64_t)(shape->length != 0) << (walk.pc - first);
			path_cursor_advance(&walk);
			if (walk.pc - first < 64 && stayed == runs && !(flags & POINT_TAKEN))
				continue;
			add_run(batch, first, starts, runs);
			first = walk.pc;
			starts = 0;
		}
		runs = stayed;
	}
	add_run(batch, first, starts, runs);
}

void attribute_counters(struct thread *owner)
{
	int64_t counts[FRAGMENT_MAX_COUNTERS] = { 0 };
	uint32_t counter = 0;
	struct execution_batch batch;

	start_batch(&batch, owner, 0);
	/* A short thread of a large program has run in few of the fragments. */
	while ((counter = counters_next_used(engine.table, owner->counted, counter)) <
	       MAX_SITE_COUNTERS) {
		const struct fragment *fragment = &cache.fragments[fragment_of[counter]];
		int64_t any = 0;

		counter = MAX(counter + 1, fragment->first_counter + fragment->nr_counters);

		for (uint32_t i = 0; i < fragment->nr_counters; i++) {
			counts[i] = (int64_t)counters_count(engine.table, owner->counted,
							    fragment->first_counter + i);
			any |= counts[i];
		}
		if (any)
			add_flow(&batch, fragment, counts);
	}
	deliver(&batch);
}

/* Reports what counters_correct() has added. */
static void abandon(struct thread *thread, const struct code_position *position,
		    const uint64_t *correction)
{
	int64_t counts[FRAGMENT_MAX_COUNTERS] = { 0 }, *count = counts;
	struct path_cursor walk = path_cursor_of(position->fragment);
	struct execution_batch batch;

	(void)correction;
	if (!thread_is_counting(thread))
		return;
	start_batch(&batch, thread, position->fragment->epoch);
	while (walk.point < position->point) {
		if (walk.point->flags & POINT_COUNTS)
			*count++ = -1;
		count += !!(walk.point->flags & POINT_REFUNDS);
		pass(&batch, &walk, 1, 0);
	}
	if ((walk.point->flags & POINT_COUNTS) && !position->at_start)
		*count = -1;
	add_flow(&batch, position->fragment, counts);
	deliver(&batch);
}

void attribute_one(struct thread *thread, uint64_t pc, const struct shape *shape, int64_t times)
{
	struct execution_batch batch;

	start_batch(&batch, thread, engine.epoch);
	add(&batch, pc, shape, false, times);
	deliver(&batch);
}

static void end_fragment(struct builder *builder)
{
	for (uint32_t i = 0; i < builder->fragment->nr_counters; i++)
		fragment_of[builder->fragment->first_counter + i] = cache.nr_fragments - 1;
}

static bool join(struct instrumentation *instrumentation)
{
	(void)instrumentation;
	if (engine.options.attributes && !fragment_of)
		fragment_of = engine_reserve(MAX_SITE_COUNTERS * sizeof(*fragment_of));
	return engine.options.attributes;
}

const struct instrument attribution_instrument = {
	.join = join,
	.end_fragment = end_fragment,
	.abandon = abandon,
};
