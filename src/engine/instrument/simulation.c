/* SPDX-License-Identifier: MIT */
/*
 * The instrument that simulates caches, TLBs and the predictor. A trace does that in line, in
 * batches. A block adds to the backlog; or, if that cannot be, has the runtime replay its list.
 */
#include "engine/instrument/batch.h"
#include "engine/instrument/lending.h"
#include "engine/instrument/misses.h"
#include "engine/instrument/timing.h"
#include "engine/thread.h"
#include "engine/translate/operand.h"

#define CPUID_BMI2 (1U << 8)

#define TIMED_UNROLL_STEPS 16

static struct reference_list list;

/* At the place on the path that translation has reached. */
static struct {
	struct batch_progress progress;
	const struct step *step;
	unsigned int end;    /* of the references of the instructions that have begun */
	unsigned int wanted; /* the registers that the step in hand must be lent */
	bool has_target;     /* R11 has an indirect branch's */
	bool leaves_path;
	bool in_line;
	bool backlogs;	     /* it is a block that has no list, */
	bool has_entries;    /* and the step in hand has yet to write those of its references */
	bool exit_has_batch; /* the side exit in hand has had it already */
} at;

static const struct listed_step *listed(const struct builder *builder, const struct step *step)
{
	return &list.steps[step - builder->path->steps];
}

/* Return: the registers that are wanted from @step on, before the next batch. */
static unsigned int wanted_soon(const struct builder *builder, const struct step *step)
{
	const struct step *end = builder->path->steps + builder->path->length;
	unsigned int wanted = wanted_by(builder, step);

	while (++step < end && !listed(builder, step)->has_batch && !shape_is_indirect(step->shape))
		wanted |= wanted_by(builder, step);
	return wanted;
}

static bool may_have_aliases(const struct builder *builder, const struct step *step)
{
	return at.in_line && !builder->path->has_volatile &&
	       (step->shape->flags & SHAPE_VERBATIM) && step->shape->memory_use != MEMORY_VECTOR;
}

/* After the last instruction that has begun. */
static struct stack_relation stack_now(const struct builder *builder)
{
	return at.step ? listed(builder, at.step)->stack
		       : (struct stack_relation){ SOURCE_NONE, 0 };
}

static struct redo redo_now(const struct builder *builder, unsigned int lost)
{
	return at.in_line ? redo_flags(builder->path, at.step, at.leaves_path, lost)
			  : (struct redo){ 0 };
}

static unsigned int steps_before(const struct builder *builder, const struct step *step)
{
	return (unsigned int)(step - builder->path->steps);
}

/* Return: a batch of all that the instructions that have begun have left waiting. */
static struct batch batch_so_far(const struct builder *builder)
{
	return (struct batch){ at.end, at.step ? steps_before(builder, at.step + 1) : 0,
			       .has_target = at.has_target };
}

static void note_timed(const struct builder *builder, unsigned int first, uint16_t done_at)
{
	struct schedule *schedule =
		(struct schedule *)(cache.base + list.references[list.count].schedule);

	for (unsigned int i = first; builder->instrumentation->set.timed && i < at.progress.next_op;
	     i++)
		((uint16_t *)((char *)schedule + schedule->done_at))[i] = done_at;
}

static void emit_batch_on_path(struct builder *builder, struct batch batch)
{
	const struct batch_progress before = at.progress;
	uint16_t done_at;

	batch.stack = stack_now(builder);
	take_back(builder, lending.lent);
	forget_aliases(TEMPORARIES);
	builder->code = emit_batch(builder->code, &at.progress, &batch);
	done_at = (uint16_t)(cache_offset(builder->code) - builder->fragment->entry);
	note_timed(builder, before.next_op, done_at);
	for (unsigned int i = MIN(before.next, before.next_direction); i < batch.end; i++)
		if (list.references[i].kind == REFERENCE_DIRECTION
			    ? i >= before.next_direction && i < at.progress.next_direction
			    : i >= before.next)
			list.references[i].done_at = done_at;
}

static bool has_batch(const struct builder *builder, const struct step *step)
{
	return listed(builder, step)->has_batch &&
	       batch_is_due(&at.progress, listed(builder, step)->end,
			    steps_before(builder, step + 1));
}

/* An indirect branch can fault, so a batch before it must not change what is lent. */
static bool has_many_waiting(const struct builder *builder, const struct step *step)
{
	return at.in_line &&
	       (shape_is_conditional(step->shape) ||
		(shape_is_indirect(step->shape) && step->taken)) &&
	       batch_is_overdue(&at.progress, at.end, steps_before(builder, step));
}

/* Entries need all of our registers, so a step that is lent any writes them first. */
static void prepare_for_backlog(struct builder *builder, const struct step *step)
{
	const unsigned int wanted = without_overwritten(step, wanted_by(builder, step));
	unsigned int idle;

	at.has_entries = backlog_has_references(step);
	if (!(lending.lent | wanted))
		return;
	idle = at.has_entries || step->shape->operation >= OP_COND ? lending.lent : 0;
	if (!(idle | (wanted & ~lending.lent)) && !at.has_entries)
		return;
	start_restore_point(builder, shapes, 0);
	take_back(builder, idle);
	if (at.has_entries && wanted) {
		builder->code = emit_backlog_references(builder->code, step);
		at.has_entries = false;
	}
	lend(builder, step, wanted);
}

/* A fault must find the registers as its restore point says, so those change before that. */
static void prepare_for_batches(struct builder *builder, const struct step *step)
{
	const bool batches = has_batch(builder, step);
	const unsigned int wanted = wanted_by(builder, step);
	const unsigned int idle =
		batches || has_many_waiting(builder, step) ? lending.lent & ~wanted : 0;
	const bool waits = batches && (step->shape->flags & SHAPE_SETS_FLAGS);

	at.has_target = false;
	at.wanted = choose_aliases(builder, step, wanted, waits ? 0 : lending.lent & ~idle,
				   wanted & ~TEMPORARIES && may_have_aliases(builder, step)
					   ? ~wanted_soon(builder, step)
					   : 0);
	at.wanted = without_overwritten(step, at.wanted);
	if (!(step->shape->flags & SHAPE_VERBATIM))
		forget_aliases(TEMPORARIES);
	if (waits || !((at.wanted & ~lending.lent) | idle || builder->substitute))
		return;
	start_restore_point(builder, shapes, 0);
	take_back(builder, idle);
	lend(builder, step, at.wanted);
}

static void prepare_instruction(struct builder *builder, const struct step *step)
{
	if (at.backlogs)
		prepare_for_backlog(builder, step);
	else
		prepare_for_batches(builder, step);
}

static void restore_point(struct builder *builder)
{
	builder->point->lent = lending.lent >> R8 & 0xf;
}

/* Stores a vector register of @length, which is as a prefix encodes it. */
static uint8_t *emit_save_vector(uint8_t *code, unsigned int reg, unsigned int length, bool is_evex,
				 uint32_t slot)
{
	const unsigned int high = (reg & 8 ? 0 : 0x80U) | (reg & 16 ? 0 : 0x10U);

	if (is_evex) /* vmovdqu64 */
		code = EMIT(code, 0x65, 0x62, (uint8_t)(high | 0x61), 0xfe,
			    (uint8_t)(length << 5 | 8));
	else /* vmovdqu */
		code = EMIT(code, 0x65, 0xc5, (uint8_t)(high | 0x7a | length << 2));
	return emit_32(EMIT(code, 0x7f, modrm(0, reg, RM_SIB), 0x25), slot);
}

static uint8_t *emit_save_vectors(uint8_t *code, const struct step *step)
{
	const struct vector_operands operands = vector_operands_of(step);
	const uint32_t mask = offsetof(struct thread_counters, saved.mask);

	code = emit_save_vector(code, operands.index, operands.length, operands.has_mask_register,
				offsetof(struct thread_counters, saved.indices));
	if (!operands.has_mask_register)
		return emit_save_vector(code, operands.mask, operands.length, false, mask);
	/* kmovw */
	return emit_32(EMIT(code, 0x65, 0xc5, 0xf8, 0x91, modrm(0, operands.mask, RM_SIB), 0x25),
		       mask);
}

static void emit_saves(struct builder *builder, const struct step *step)
{
	unsigned int number = listed(builder, step)->first_save;

	for (unsigned int left = listed(builder, step)->saves; left; left &= left - 1)
		builder->code =
			emit_store(builder->code, saved_slot(number++), place_of(lowest_of(left)));
	if (step->shape->memory_use == MEMORY_VECTOR &&
	    builder->instrumentation->set.streams[STREAM_MEMORY])
		builder->code = emit_save_vectors(builder->code, step);
}

static void emit_batch_and_saves(struct builder *builder, const struct step *step)
{
	const struct listed_step *own = listed(builder, step);

	if (has_batch(builder, step)) {
		/* If the compare is going to fault, a copy does so while the flags are still right.
		 */
		if ((step->shape->flags & SHAPE_COMPARES_MEMORY) &&
		    !(builder->point->flags & POINT_COUNTS))
			emit_copy(builder, step);
		emit_batch_on_path(builder,
				   (struct batch){ own->end, steps_before(builder, step + 1),
						   .directions_may_wait = true,
						   .flags_are_free = true });
		lend(builder, step, at.wanted);
	} else if (has_many_waiting(builder, step)) {
		const unsigned int lost = shape_is_indirect(step->shape) ? 1U << RCX : 0;

		emit_batch_on_path(builder, (struct batch){ at.end, steps_before(builder, step),
							    .directions_may_wait = true,
							    .redo = redo_now(builder, lost) });
		lend(builder, step, at.wanted);
	}
	emit_saves(builder, step);
	/* A counter may have spilled R11 since it was made an alias. */
	if (builder->substitute)
		builder->spills.stale |= 1U << R11;
	at.end = own->end;
}

static void before_instruction(struct builder *builder, const struct step *step)
{
	if (!at.backlogs)
		emit_batch_and_saves(builder, step);
	if (at.has_entries)
		builder->code = emit_backlog_references(builder->code, step);
	if (at.backlogs && step->shape->operation == OP_COND)
		builder->code = emit_backlog_direction(builder->code, step);
	if (lending.overwritten)
		lend_overwritten(builder);
	if (may_set_odd_flags(step))
		builder->code = emit_store_byte(builder->code, SLOT_ODD_FLAGS, true);
	if (shape_is_indirect(step->shape)) {
		builder->code = emit_take_back(builder->code, lending.lent & 1U << R11);
		lending.dirty &= ~(1U << R11);
	} else if (lending.lent) {
		lending.dirty |= step_written_registers(step) & lending.lent;
	}
	at.step = step;
}

static const struct step *simple_steps(struct builder *builder, const struct step *step,
				       const struct step *end)
{
	return at.backlogs && !lending.lent ? emit_backlog_steps(builder, step, end) : step;
}

static void block_check(struct builder *builder)
{
	uint8_t *code = builder->code;

	if (!at.backlogs)
		return;
	if (lending.lent & 1U << R9)
		code = emit_unspill(
			emit_backlog_charge(emit_load(emit_spill(code, R9), R9, SLOT_SIMULATOR)),
			R9);
	else
		code = emit_backlog_charge(code);
	builder->code = emit_jump(code, CONDITION_SIGN, cache_offset(builder->cold));
}

static void before_repeat(struct builder *builder)
{
	struct reference *last = &list.references[at.end - 1];

	if (at.end && last->kind == REFERENCE_REPEAT &&
	    last->step == at.step - builder->path->steps)
		last->repeat.starts_at = cache_offset(builder->code) - builder->fragment->entry;
}

static void after_branch(struct builder *builder, const struct step *step)
{
	if (shape_is_indirect(step->shape)) {
		at.has_target = true;
		lending.lent &= ~(1U << R11);
	}
	if (at.backlogs) {
		take_back(builder, lending.lent);
		emit_backlog_transfer(builder, step);
	}
	/*
	 * The shadow stack must not change before the misses so far are counted, and the predictor
	 * must not see DIVERTED_TARGET.
	 */
	if (engine.options.call_chains || engine.options.call_events ||
	    (engine.options.toggles && at.has_target && !at.backlogs))
		emit_batch_on_path(builder, batch_so_far(builder));
}

/* With a call graph, a jump can be a call too. */
static bool is_tail_call(const struct step *step)
{
	return engine.options.call_events && !shape_is_indirect(step->shape) &&
	       shadow_stack_is_tail_call(step->pc, step->target);
}

static void after_jump(struct builder *builder, const struct step *step)
{
	if (is_tail_call(step))
		emit_batch_on_path(builder, batch_so_far(builder));
}

static uint8_t *emit_last_batch(const struct builder *builder, uint8_t *code)
{
	struct batch batch = batch_so_far(builder);
	struct batch_progress progress = at.progress;

	batch.leaves = true;
	batch.leaves_path = at.leaves_path;
	batch.redo = redo_now(builder, 0);
	batch.stack = stack_now(builder);
	return emit_batch(emit_take_back(code, lending.lent), &progress, &batch);
}

static void side_exit(struct builder *builder, const struct step *step)
{
	at.leaves_path = shape_is_conditional(step->shape);
	at.exit_has_batch = !step->taken && is_tail_call(step);
	if (at.exit_has_batch)
		builder->cold = emit_last_batch(builder, builder->cold);
}

static void end_path(struct builder *builder)
{
	(void)builder;
	at.has_target = false;
}

static uint8_t *leave(const struct builder *builder, uint8_t *code)
{
	if (at.backlogs)
		return emit_backlog_commit(emit_take_back(code, lending.lent));
	if (!at.exit_has_batch)
		code = emit_last_batch(builder, code);
	at.leaves_path = at.exit_has_batch = false;
	if ((at.step->shape->flags & SHAPE_SETS_FS) && engine.has_fsgsbase) /* rdfsbase %r8 */
		code = emit_store(EMIT(code, 0xf3, 0x49, 0x0f, 0xae, 0xc0), SLOT_GUEST_FS, R8);
	return code;
}

static void begin_fragment(struct builder *builder)
{
	memset(&at, 0, sizeof(at));
	memset(&lending, 0, sizeof(lending));
	at.backlogs = backlog_begin_fragment(builder);
	if (at.backlogs)
		return;
	at.in_line = builder->path->kind == FRAGMENT_TRACE;
	references_list(&list, builder->path, at.in_line);
	list.references[list.count].fragment = (uint32_t)(builder->fragment - cache.fragments);
	if (builder->instrumentation->set.timed)
		list.references[list.count].schedule = schedule_path(builder);
	batch_begin_fragment(builder, &list, at.in_line, &at.progress);
}

static void end_fragment(struct builder *builder)
{
	if (!at.backlogs)
		builder->fragment->references = batch_end_fragment(builder);
}

/* The references of an awkward instruction cannot wait. */
static bool must_come_first(const struct path *path, const struct step *step)
{
	return path->instrumentation->set.streams[STREAM_MEMORY] &&
	       shape_is_awkward(step[-1].shape);
}

/* AMD's and Hygon's families 15h to 18h do. Intel has none of those. */
static bool has_pext_in_microcode(void)
{
	const uint32_t signature = host_cpuid(1, 0).eax;
	const uint32_t family = (signature >> 8 & 0xf) + (signature >> 20 & 0xff);

	return family >= 0x15 && family <= 0x18;
}

static bool join(struct instrumentation *instrumentation)
{
	const bool *streams = instrumentation->set.streams;

	if (!set_simulates(&instrumentation->set))
		return false;
	instrumentation->max_steps = instrumentation->unroll_steps = SIMULATED_STEPS;
	instrumentation->vets_ordinary_steps |= instrumentation->set.timed; /* they have twins */
	engine.has_bmi2 = !engine.options.no_bmi2 && host_cpuid(0, 0).eax >= 7 &&
			  (host_cpuid(7, 0).ebx & CPUID_BMI2);
	engine.has_quick_pext =
		engine.has_bmi2 && !engine.options.no_pext && !has_pext_in_microcode();
	instrumentation->has_long_exits = true;
	instrumentation->has_bulky_traces = streams[STREAM_MEMORY];
	/* Only a loop that is not timed gains by taking its branches together. */
	if (instrumentation->set.timed)
		instrumentation->unroll_steps = TIMED_UNROLL_STEPS;
	instrumentation->taken_registers =
		1U << R8 | 1U << R9 | 1U << R11 | (streams[STREAM_MEMORY] ? 1U << R10 : 0);
	return true;
}

const struct instrument simulation_instrument = {
	.join = join,
	.must_come_first = must_come_first,
	.begin_fragment = begin_fragment,
	.prepare_instruction = prepare_instruction,
	.restore_point = restore_point,
	.before_instruction = before_instruction,
	.simple_steps = simple_steps,
	.before_repeat = before_repeat,
	.after_branch = after_branch,
	.after_jump = after_jump,
	.side_exit = side_exit,
	.end_path = end_path,
	.leave = leave,
	.end_fragment = end_fragment,
	.block_check = block_check,
	.entry_check_failed = simulation_entry_check_failed,
	.abandon = simulation_abandon,
};
