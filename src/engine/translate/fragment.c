/* SPDX-License-Identifier: MIT */
/* Turns a path into a fragment, one instruction at a time. */
#include "base/array.h"
#include "engine/overhead.h"
#include "engine/translate/builder.h"
#include "engine/translate/lookup.h"
#include "engine/translate/operand.h"
#include "engine/translate/simple_steps.h"
#include "engine/translate/tally.h"

#define TRACE_ALIGNMENT 16

inline void start_restore_point(struct builder *builder, const struct shape *shape,
				unsigned int flags)
{
	builder->point = &cache.points[cache.nr_points++];
	set_point(builder->point, shape - shapes, flags,
		  cache_offset(builder->code) - builder->fragment->entry);
	CALL_HOOKS(builder->instrumentation, restore_point, builder);
}

/* The program sized its buffer for the CPU that it was shown, but may ask to save everything. */
static void emit_masked_xsave(struct builder *builder, const struct step *step)
{
	uint8_t *code = emit_save_flags(emit_spill(builder->code, RDX));

	code = emit_32(EMIT(emit_load(code, RDX, 8 * RAX), 0x81, 0xe2), /* and $n, %edx */
		       (uint32_t)isa_save_features(engine.options.isa));
	code = EMIT(code, 0x04, 0x7f, 0x9e, /* add $0x7f, %al; sahf */
		    0x89, 0xd0,		    /* mov %edx, %eax */
		    0xba, 0, 0, 0, 0);	    /* mov $0, %edx */
	builder->point->spilled |= 1U << RAX | 1U << RDX;
	code = emit_instruction(code, step, &builder->point->spilled);
	builder->code = emit_unspill(emit_unspill(code, RAX), RDX);
}

static void emit_gs_base_move(struct builder *builder, const struct step *step)
{
	enum gpr reg = (enum gpr)__builtin_ctz(step_registers(step));
	unsigned int rex = step->shape->operand_bytes == 8 ? REX_W : 0;

	if (step->shape->operation == OP_READ_GS) {
		builder->code = emit_on_slot(builder->code, rex, 0x8b, reg, SLOT_GUEST_GS);
		return;
	}
	if (!rex)
		builder->code =
			emit_32(emit_on_slot(builder->code, REX_W, 0xc7, 0, SLOT_GUEST_GS), 0);
	builder->code = emit_on_slot(builder->code, rex, 0x89, reg, SLOT_GUEST_GS);
}

/* Leaves before a wrpkru that restricts key 0. The flags are the program's, and stay so. */
static void emit_keys_guard(struct builder *builder)
{
	uint32_t leave = cache_offset(builder->cold);
	uint8_t *code;

	start_restore_point(builder, shapes, 0);
	builder->cold = emit_leave(emit_unspill(builder->cold, RCX),
				   exit_code(EXIT_KEYS, cache_offset(builder->code)));
	code = EMIT(emit_spill(builder->code, RCX), 0x8d, 0x0c, 0xc5, 0, 0, 0,
		    0,				  /* lea (,%rax,8), %ecx */
		    0x8d, 0x0c, 0xcd, 0, 0, 0, 0, /* lea (,%rcx,8), %ecx */
		    0x0f, 0xb6, 0xc9,		  /* movzbl %cl, %ecx */
		    0xe3, JUMP_BYTES);		  /* jrcxz */
	builder->code = emit_unspill(emit_jump(code, CONDITION_ALWAYS, leave), RCX);
}

void emit_copy(struct builder *builder, const struct step *step)
{
	builder->code =
		builder->substitute
			? emit_bytes(builder->code, builder->substitute, builder->substitute_length)
			: emit_instruction(builder->code, step, &builder->point->spilled);
}

static void emit_step(struct builder *builder, const struct step *step)
{
	switch (step->shape->operation) {
	case OP_PLAIN:
	case OP_STOP:
	case OP_PUSHF:
	case OP_READ_KEYS:
	case OP_WRITE_KEYS:
		emit_copy(builder, step);
		break;
	case OP_NOP:
		break;
	case OP_JUMP:
		CALL_HOOKS(builder->instrumentation, after_jump, builder, step);
		break;
	case OP_POPF:
		/* If it sets the trap flag, the trap comes after this no-op, at a restore point. */
		emit_copy(builder, step);
		builder->code = EMIT(builder->code, 0x90);
		break;
	case OP_XSAVE:
		if (engine.options.isa == ISA_HOST)
			emit_copy(builder, step);
		else
			emit_masked_xsave(builder, step);
		break;
	case OP_READ_GS:
	case OP_WRITE_GS:
		if (engine.has_fsgsbase)
			emit_gs_base_move(builder, step);
		else
			emit_copy(builder, step);
		break;
	case OP_XBEGIN:
		/* An abort would undo our counters. So every transaction aborts, as any may. */
		builder->code = EMIT(builder->code, 0xb8, 0, 0, 0, 0); /* mov $0, %eax */
		break;
	case OP_COND:
	case OP_COND_RCX:
		emit_conditional(builder, step);
		if (step->taken)
			CALL_HOOKS(builder->instrumentation, after_jump, builder, step);
		break;
	case OP_CALL:
		emit_call(builder, step);
		break;
	case OP_INDIRECT_JUMP:
	case OP_INDIRECT_CALL:
	case OP_RETURN:
		emit_indirect(builder, step);
		break;
	case OP_SYSCALL:
		emit_syscall(builder, step);
		break;
	default:
		builder->code = emit_leave(builder->code,
					   exit_code(EXIT_EMULATE, cache_offset(builder->code)));
	}
}

/* To the newest fragment. Its second word is written whole, as in set_point(). */
static void add_span(uint64_t start, uint64_t end)
{
	const uint64_t length = (end - start) % PAGE_BYTES, fragment = cache.nr_fragments - 1;
	const uint64_t words[] = { start, (length | fragment << (32 - FRAGMENT_INDEX_BITS)) << 32 };

	_Static_assert(sizeof(words) == sizeof(*cache.spans), "length and fragment come last");
	memcpy(&cache.spans[cache.nr_spans++], words, sizeof(words));
}

/* A taken branch starts a span even at the path's end, so that its target is on record. */
static void record_spans(const struct path *path)
{
	const struct step *last = &path->steps[path->length - 1];
	uint64_t start = path->steps[0].pc;

	for (const struct step *step = path->kind == FRAGMENT_TRACE ? path->steps : last;
	     step <= last; step++) {
		if (step->taken) {
			add_span(start, step_end(step));
			start = step->target;
		}
	}
	add_span(start, step_next(last));
}

void emit_with_hooks(struct builder *builder, const struct step *step)
{
	const struct instrumentation *instrumentation = builder->instrumentation;
	const bool repeats = step->shape->flags & SHAPE_REPEATS;

	CALL_HOOKS(instrumentation, prepare_instruction, builder, step);
	if (step->shape->operation == OP_WRITE_KEYS)
		emit_keys_guard(builder);
	start_restore_point(builder, step->shape, step->taken ? POINT_TAKEN : 0);
	if (step == builder->counted_step)
		CALL_HOOKS(instrumentation, count, builder, step);
	CALL_HOOKS(instrumentation, before_instruction, builder, step);
	if (repeats)
		CALL_HOOKS(instrumentation, before_repeat, builder);
	if (builder->substitute)
		emit_copy(builder, step);
	else if (step->shape->flags & SHAPE_VERBATIM)
		builder->code = emit_verbatim(builder->code, step);
	else
		emit_step(builder, step);
	if (repeats)
		CALL_HOOKS(instrumentation, after_repeat, builder, step);
}

static void emit_path(struct builder *builder)
{
	const struct path *path = builder->path;
	const struct step *last = &path->steps[path->length - 1];
	const struct instrumentation *instrumentation = builder->instrumentation;
	const struct instrument *hooks = instrumentation->hooks;
	const bool sees_every_step =
		hooks->prepare_instruction || hooks->restore_point || hooks->before_instruction;
	const struct step *unchecked = path->has_volatile ? path->steps : last + 1;

	builder->has_bare_exits = path->kind == FRAGMENT_BLOCK && !path->writes_r11 &&
				  !instrumentation->adds_to_block_exits;
	builder->keeps_r11 =
		builder->has_bare_exits && !sees_every_step && !instrumentation->taken_registers;
	CALL_HOOKS(instrumentation, begin_fragment, builder);
	for (const struct step *step = path->steps; step <= last; step++) {
		if (!sees_every_step)
			step = emit_simple_steps(builder, step, MIN(unchecked, last),
						 builder->has_bare_exits, NULL);
		else if (hooks->simple_steps)
			step = hooks->simple_steps(builder, step, MIN(unchecked, last));
		if (step >= unchecked && step->is_volatile) {
			start_restore_point(builder, shapes, POINT_CHECK);
			unchecked = &path->steps[emit_check(builder,
							    (unsigned int)(step - path->steps))];
		}
		emit_with_hooks(builder, step);
	}
	if (step_ends_path(last) && last->shape->operation >= OP_INDIRECT_JUMP)
		return;
	start_restore_point(builder, shapes, 0);
	CALL_HOOKS(instrumentation, end_path, builder);
	emit_exit(builder, step_next(last));
}

static void link_known_targets(uint32_t first_exit)
{
	for (uint32_t exit = first_exit; exit < cache.nr_exits; exit++) {
		struct fragment *target =
			cache_find(cache.exits[exit].target, cache.exits[exit].set, false);

		if (target)
			cache_link(exit, target);
	}
}

struct fragment *path_translate(const struct path *path, unsigned int entrances, uint32_t profile)
{
	struct area *area = &cache.areas[path->kind == FRAGMENT_TRACE ? AREA_TRACES : AREA_BLOCKS];
	struct area *cold = &cache.areas[AREA_COLD];
	struct fragment *fragment = &cache.fragments[cache.nr_fragments];
	uint32_t first_exit = cache.nr_exits;
	struct builder builder;

	lookup_make_room(path->kind, path->instrumentation->index);
	if (path->kind == FRAGMENT_TRACE)
		area->cursor = (area->cursor + TRACE_ALIGNMENT - 1) & -(uint32_t)TRACE_ALIGNMENT;
	clear_words(fragment, sizeof(*fragment));
	fragment->pc = path->steps[0].pc;
	fragment->start = area->cursor;
	fragment->profile = profile ? profile : cache.nr_fragments;
	fragment->first_point = cache.nr_points;
	fragment->first_span = cache.nr_spans;
	fragment->epoch = engine.epoch;
	fragment->instructions = (uint8_t)path->length;
	fragment->kind = path->kind & 3;
	fragment->loops = path->loops;
	fragment->has_runs = path->kind == FRAGMENT_BLOCK && !path->has_volatile &&
			     !path->instrumentation->reads_points;
	fragment->tallies = path_tallies(path);
	fragment->set = path->instrumentation->index;
	cache.nr_fragments++;

	clear_words(&builder, sizeof(builder));
	builder.path = path;
	builder.instrumentation = path->instrumentation;
	builder.fragment = fragment;
	builder.code = cache.base + area->cursor;
	builder.cold = cache.base + cold->cursor;
	spill_start(&builder);
	fragment->entry = fragment->start;
	if (fragment->tallies) {
		tally_emit_block(&builder, entrances);
	} else {
		if (entrances & ENTERED_INDIRECTLY)
			emit_indirect_entry(&builder);
		emit_path(&builder);
	}
	fragment->nr_points = (uint16_t)(cache.nr_points - fragment->first_point);
	note_unloaded(&builder);
	CALL_HOOKS(path->instrumentation, end_fragment, &builder);
	area->cursor = cache_offset(builder.code);
	cold->cursor = cache_offset(builder.cold);
	overhead_touch_counter(fragment->first_counter + fragment->nr_counters - 1);
	record_spans(path);
	if (!fragment->tallies || !engine.published.used[COUNTERS_TRACES])
		engine_publish_table();
	cache_publish(fragment);
	link_known_targets(first_exit);
	return fragment;
}
