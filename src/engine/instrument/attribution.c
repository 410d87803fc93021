/* SPDX-License-Identifier: MIT */
/*
 * A segment's counter says how many runs reached it, and a rare exit's how many left there. That
 * is a flow along the path, and the flow through an instruction is how often it ran.
 */
#include "engine/instrument/attribution.h"

#include "engine/thread.h"
#include "engine/translate/path.h"

#define BATCH 256

/* Shapes lie in no order, and by the end of a large program few are in the CPU's caches. */
#define MARKS_AHEAD 24

struct batch {
	struct thread *owner;
	uint32_t epoch;
	size_t count;
	struct execution executions[BATCH];
};

/* A place on a fragment's path. */
struct walk {
	const struct mark *mark;
	const struct span *span;
	uint64_t pc;
};

static void start_batch(struct batch *batch, struct thread *owner, uint32_t epoch)
{
	batch->owner = owner;
	batch->epoch = epoch;
	batch->count = 0;
}

static void deliver(struct batch *batch)
{
	engine.client->executed(thread_current()->client_state, batch->owner->client_state,
				batch->executions, batch->count);
	batch->count = 0;
}

static void add(struct batch *batch, uint64_t pc, const struct shape *shape, bool taken,
		int64_t times)
{
	const int8_t *work = shape->work.kinds;
	unsigned int branch = shape_branch_kind(shape, taken);

	if (!times || !shape->length)
		return;
	batch->executions[batch->count++] = (struct execution){
		.pc = pc,
		.starts = 1,
		.times = times,
		.epoch = batch->epoch,
		.kinds = (uint16_t)(1U << PMUKIT_WORK_INSTRUCTIONS | (branch ? 1U << branch : 0) |
				    (unsigned int)work[PMUKIT_WORK_LOADS] << PMUKIT_WORK_LOADS |
				    (unsigned int)work[PMUKIT_WORK_STORES] << PMUKIT_WORK_STORES),
		.fp_kind = shape->fp_kind,
	};
	if (batch->count == BATCH)
		deliver(batch);
}

static struct walk start_of(const struct fragment *fragment)
{
	const struct span *span = &cache.spans[fragment->first_span];

	return (struct walk){ &cache.marks[fragment->first_mark], span, span->start };
}

/* Of the runs through this instruction, @stayed kept to the path and @left did not. */
static void pass(struct batch *batch, struct walk *walk, int64_t stayed, int64_t left)
{
	const struct shape *shape = &shapes[walk->mark->shape];
	bool taken = walk->mark->flags & MARK_TAKEN;

	add(batch, walk->pc, shape, taken, stayed);
	add(batch, walk->pc, shape, !taken, left);
	walk->pc = taken ? (++walk->span)->start : walk->pc + shape->length;
	walk->mark++;
}

/* The runs that reach the segment that starts at @mark: its count, and the exits before that. */
static int64_t inflow(const struct mark *mark, const struct mark *end, const int64_t *counts)
{
	int64_t runs = 0;

	for (; mark < end; mark++) {
		if (mark->flags & (MARK_COUNTS | MARK_REFUNDS))
			runs += *counts++;
		if (mark->flags & MARK_COUNTS)
			break;
	}
	return runs;
}

static void add_flow(struct batch *batch, const struct fragment *fragment, const int64_t *counts)
{
	struct walk walk = start_of(fragment);
	const struct mark *end = walk.mark + fragment->nr_marks;
	int64_t runs = inflow(walk.mark, end, counts);

	batch->epoch = fragment->epoch;
	while (walk.mark < end) {
		int64_t stayed = runs;

		counts += !!(walk.mark->flags & MARK_COUNTS);
		if (walk.mark->flags & MARK_REFUNDS)
			stayed -= *counts++;
		else if (shape_is_conditional(&shapes[walk.mark->shape]))
			stayed = inflow(walk.mark + 1, end, counts);
		pass(batch, &walk, stayed, runs - stayed);
		runs = stayed;
	}
}

static void add_run(struct batch *batch, uint64_t pc, uint64_t starts, int64_t times)
{
	if (!times || !starts)
		return;
	batch->executions[batch->count++] = (struct execution){
		pc, starts, times, batch->epoch, 1U << PMUKIT_WORK_INSTRUCTIONS, 0,
	};
	if (batch->count == BATCH)
		deliver(batch);
}

/* The same flow, in one report for each stretch of instructions that no branch divides. */
static void add_runs(struct batch *batch, const struct fragment *fragment, const int64_t *counts)
{
	struct walk walk = start_of(fragment);
	const struct mark *end = walk.mark + fragment->nr_marks;
	const struct mark *last = cache.marks + cache.nr_marks - 1;
	int64_t runs = inflow(walk.mark, end, counts);
	uint64_t starts = 0;
	unsigned int offset = 0;

	batch->epoch = fragment->epoch;
	for (; walk.mark < end; walk.mark++) {
		const struct shape *shape = &shapes[walk.mark->shape];
		unsigned int flags = walk.mark->flags;

		if (last - walk.mark >= MARKS_AHEAD)
			__builtin_prefetch(&shapes[walk.mark[MARKS_AHEAD].shape].length);
		starts |= (uint64_t)(shape->length != 0) << offset;
		offset += shape->length;
		counts += !!(flags & MARK_COUNTS);
		if (offset < 64 && !(flags & (MARK_REFUNDS | MARK_TAKEN)) &&
		    !shape_is_conditional(shape))
			continue;
		add_run(batch, walk.pc, starts, runs);
		walk.pc = flags & MARK_TAKEN ? (++walk.span)->start : walk.pc + offset;
		starts = offset = 0;
		if (flags & MARK_REFUNDS)
			runs -= *counts++;
		else if (shape_is_conditional(shape))
			runs = inflow(walk.mark + 1, end, counts);
	}
	add_run(batch, walk.pc, starts, runs);
}

void attribute_counters(struct thread *owner)
{
	int64_t counts[FRAGMENT_MAX_COUNTERS] = { 0 };
	uint32_t counter = 0;
	struct batch batch;

	start_batch(&batch, owner, 0);
	/* A short thread of a large program has run in few of the fragments. */
	while ((counter = counters_next_used(engine.table, owner->counted, counter)) <
	       MAX_BLOCK_COUNTERS) {
		const struct fragment *fragment = &cache.fragments[cache.owners[counter]];
		int64_t any = 0;

		counter = MAX(counter + 1, fragment->first_counter + fragment->nr_counters);

		for (uint32_t i = 0; i < fragment->nr_counters; i++) {
			counts[i] = (int64_t)counters_count(engine.table, owner->counted,
							    fragment->first_counter + i);
			any |= counts[i];
		}
		if (any && engine.options.attributes_runs)
			add_runs(&batch, fragment, counts);
		else if (any)
			add_flow(&batch, fragment, counts);
	}
	deliver(&batch);
}

void attribute_correction(struct thread *thread, const struct place *place)
{
	int64_t counts[FRAGMENT_MAX_COUNTERS] = { 0 }, *count = counts;
	struct walk walk = start_of(place->fragment);
	struct batch batch;

	start_batch(&batch, thread, place->fragment->epoch);
	while (walk.mark < place->mark) {
		if (walk.mark->flags & MARK_COUNTS)
			*count++ = -1;
		count += !!(walk.mark->flags & MARK_REFUNDS);
		pass(&batch, &walk, 1, 0);
	}
	if ((walk.mark->flags & MARK_COUNTS) && !place->at_start)
		*count = -1;
	add_flow(&batch, place->fragment, counts);
	deliver(&batch);
}

void attribute_one(struct thread *thread, uint64_t pc, const struct shape *shape, int64_t times)
{
	struct batch batch;

	start_batch(&batch, thread, engine.epoch);
	add(&batch, pc, shape, false, times);
	deliver(&batch);
}
