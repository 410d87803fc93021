/* SPDX-License-Identifier: MIT */
/*
 * Places a fragment's counters. The path is cut into segments at its frequent exits, and each
 * segment has one counter that charges all of it. A rare exit has a counter out of line that
 * makes up the difference, so a likely path through many branches costs one increment.
 */
#include "engine/thread.h"
#include "engine/translate/builder.h"
#include "engine/translate/operand.h"

#define RECENT_FP_VECTORS 256

void work_add_step(struct path_work *work, const struct step *step, bool taken)
{
	const struct shape *shape = step->shape;

	work->bytes.words[0] += shape->work.words[0];
	work->bytes.words[1] += shape->work.words[1];
	work->cost += shape->cost;
	work->steps++;
	if (shape_is_conditional(shape))
		work->bytes.kinds[taken ? PMUKIT_WORK_COND_TAKEN : PMUKIT_WORK_COND_NOT_TAKEN]++;
}

/* Few vectors differ, so a small table of guesses finds nearly every repeat. */
static uint16_t intern_fp(const int8_t *kinds)
{
	static uint16_t guesses[RECENT_FP_VECTORS];
	struct counter_table *table = engine.table;
	uint32_t hash = 0, any = 0;
	uint16_t *guess;

	for (int kind = 0; kind < COUNTERS_FP_KINDS; kind++) {
		hash = hash * 31 + (uint8_t)kinds[kind];
		any |= (uint8_t)kinds[kind];
	}
	if (!any)
		return 0;
	guess = &guesses[hash % RECENT_FP_VECTORS];
	if (!*guess || *guess >= table->nr_fp ||
	    memcmp(table->fp[*guess], kinds, COUNTERS_FP_KINDS) != 0) {
		*guess = (uint16_t)table->nr_fp++;
		memcpy(table->fp[*guess], kinds, COUNTERS_FP_KINDS);
	}
	return *guess;
}

static uint16_t fp_between(const struct path *path, unsigned int from, unsigned int to)
{
	int8_t kinds[COUNTERS_FP_KINDS] = { 0 };

	for (unsigned int i = MIN(from, to); i < MAX(from, to); i++) {
		unsigned int kind = path->steps[i].shape->fp_kind;

		if (kind) {
			int8_t *entry = &kinds[kind - PMUKIT_WORK_FP_FIRST];

			*entry = (int8_t)(*entry + (from < to ? 1 : -1));
		}
	}
	return intern_fp(kinds);
}

/* A new counter that takes the charge up, or down, to @work. */
static struct tick new_counter(struct builder *builder, const struct path_work *work, bool quota)
{
	enum counter_range range =
		builder->path->kind == FRAGMENT_TRACE ? COUNTERS_TRACES : COUNTERS_BLOCKS;
	uint32_t counter = counter_range_start(range) + engine.table->used[range];
	struct counter_vector *vector = &engine.table->vectors[counter];
	const struct path_work *charged = &builder->charged;
	struct tick tick = { .slot = (uint32_t)(offsetof(struct thread_counters, counters) +
						counter * sizeof(uint64_t)) };

	for (int kind = PMUKIT_WORK_INSTRUCTIONS; kind < PMUKIT_WORK_FP_FIRST; kind++)
		vector->kinds[kind] =
			(int8_t)(work->bytes.kinds[kind] - charged->bytes.kinds[kind]);
	vector->kinds[COUNTERS_HAS_QUOTA] = (int8_t)quota;
	vector->cost = (int16_t)(work->cost - charged->cost);
	vector->fp = builder->has_fp ? fp_between(builder->path, charged->steps, work->steps) : 0;
	engine.table->used[range]++;
	if (!builder->fragment->nr_counters++)
		builder->fragment->first_counter = counter;
	if (cache.owners)
		cache.owners[counter] = (uint32_t)(builder->fragment - cache.fragments);
	if (engine.mode.countdowns_only && range == COUNTERS_TRACES)
		tick.slot = 0;
	if (engine.mode.nr_countdowns) {
		uint64_t once[EXACT_KINDS] = { 0 };

		counters_multiply(engine.table, counter, 1, once);
		countdowns_weigh(once, tick.weights);
	}
	return tick;
}

/* Return: the compare whose flags a branch has just used, if running it again restores them. */
static const struct step *compare_before(const struct path *path, unsigned int branch)
{
	/* A recording fragment may have taken one of its registers since. */
	if (engine_records() || !branch || branch >= path->length ||
	    path->steps[branch].shape->operation != OP_COND ||
	    !(path->steps[branch - 1].shape->flags & SHAPE_COMPARES_REGISTERS))
		return NULL;
	return &path->steps[branch - 1];
}

/* For where everything is live. @compare may be NULL. */
static uint8_t *emit_careful_tick(uint8_t *code, const struct tick *tick,
				  const struct step *compare)
{
	if (compare)
		return emit_bytes(emit_tick(code, tick), compare->bytes, compare->shape->length);
	return emit_unspill(emit_tick_through(emit_spill(code, R11), tick, R11), R11);
}

void emit_exit_counter(struct builder *builder, const struct step *step)
{
	struct path_work work = builder->done;
	struct tick tick;

	work_add_step(&work, step, !step->taken);
	tick = new_counter(builder, &work, false);
	builder->mark->flags |= MARK_REFUNDS;
	if (shape_is_conditional(step->shape))
		builder->cold = emit_careful_tick(
			builder->cold, &tick, compare_before(builder->path, builder->done.steps));
	else
		builder->cold = emit_tick_through(builder->cold, &tick, RCX);
}

/* A fragment's first counter finds hot blocks, and looks at the countdowns and the records' room.
 */
static bool needs_checks(const struct builder *builder)
{
	return !builder->fragment->nr_counters && (engine.mode.nr_countdowns || engine_records() ||
						   builder->path->kind != FRAGMENT_TRACE);
}

/* The ways to count before an instruction, dearest first. */
enum slot_quality {
	SLOT_ANY,
	SLOT_BRANCH_SCRATCH,
	SLOT_DEAD_REGISTER,
	SLOT_AFTER_COMPARE,
	SLOT_REPEATED_COMPARE,
	SLOT_DEAD_FLAGS,
};

static enum slot_quality slot_quality(const struct path *path, unsigned int at, bool checks)
{
	bool clobbers_carry = engine.mode.nr_countdowns || (checks && engine_records());
	const struct step *step = &path->steps[at];

	/* Unlike inc and dec, lowering a countdown and testing a cursor clobber the carry. */
	if (at < path->length && (step->shape->flags & SHAPE_SETS_FLAGS) &&
	    !(clobbers_carry && (step->shape->flags & SHAPE_NEEDS_CARRY)))
		return SLOT_DEAD_FLAGS;
	if (at < path->length && (step->shape->flags & SHAPE_COMPARES_MEMORY) &&
	    copies_simply(step))
		return SLOT_REPEATED_COMPARE;
	if (checks)
		return SLOT_ANY;
	if (compare_before(path, at - 1))
		return SLOT_AFTER_COMPARE;
	if (at == path->length)
		return SLOT_ANY;
	if (step->shape->dead_register != NO_REGISTER)
		return SLOT_DEAD_REGISTER;
	return shape_is_indirect(step->shape) && !(step->shape->registers & 1U << RCX)
		       ? SLOT_BRANCH_SCRATCH
		       : SLOT_ANY;
}

static bool may_leave_path(const struct step *step)
{
	return shape_is_conditional(step->shape) || step->shape->operation >= OP_INDIRECT_JUMP;
}

struct segment segment_plan(const struct builder *builder, unsigned int first)
{
	const struct path *path = builder->path;
	struct segment segment = { .slot = first, .end = first, .work = builder->done };
	bool checks = needs_checks(builder), searching = true;
	enum slot_quality best = SLOT_ANY;

	while (segment.end < path->length) {
		const struct step *step = &path->steps[segment.end];
		bool closes = shape_is_conditional(step->shape) && !step->rare_exit;
		enum slot_quality quality =
			searching ? slot_quality(path, segment.end, checks) : SLOT_ANY;

		if (quality > best) {
			best = quality;
			segment.slot = segment.end;
		}
		/* No way through a fragment may avoid its checks. */
		if (best == SLOT_DEAD_FLAGS || (checks && may_leave_path(step)))
			searching = false;
		work_add_step(&segment.work, step, step->taken != closes);
		segment.end++;
		if (closes)
			break;
	}
	return segment;
}

void segment_emit_counter(struct builder *builder, const struct segment *segment)
{
	const struct path *path = builder->path;
	const struct step *step = &path->steps[segment->slot];
	bool checks = needs_checks(builder);
	enum slot_quality quality = slot_quality(path, segment->slot, checks);
	struct tick tick =
		new_counter(builder, &segment->work, checks && path->kind != FRAGMENT_TRACE);

	builder->charged = segment->work;
	builder->mark->flags |= MARK_COUNTS;
	/* If the compare is going to fault, this copy does so while the flags are still right. */
	if (quality == SLOT_REPEATED_COMPARE)
		builder->code = emit_instruction(builder->code, step, &builder->mark->spilled);
	if (checks) {
		emit_checked_tick(builder, &tick, quality != SLOT_ANY);
	} else if (quality >= SLOT_REPEATED_COMPARE) {
		builder->code = emit_tick(builder->code, &tick);
	} else if (quality == SLOT_DEAD_REGISTER) {
		builder->code = emit_tick_through(builder->code, &tick, step->shape->dead_register);
	} else if (quality == SLOT_BRANCH_SCRATCH) {
		builder->mark->spilled |= 1U << RCX;
		builder->code = emit_tick_through(emit_spill(builder->code, RCX), &tick, RCX);
	} else {
		builder->code = emit_careful_tick(builder->code, &tick,
						  compare_before(path, segment->slot - 1));
	}
}
