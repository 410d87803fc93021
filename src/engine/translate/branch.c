/* SPDX-License-Identifier: MIT */
/*
 * Translates control transfers. Return addresses on the stack are the program's own. An indirect
 * branch borrows RCX and R11, puts its target in R11, and jumps through the lookup table to a
 * fragment's indirect entry, which compares the target and restores both. The flags are untouched.
 */
#include "engine/translate/builder.h"
#include "engine/translate/lookup.h"
#include "engine/translate/operand.h"

#define BRANCH_SCRATCH (1U << RCX | 1U << R11)
#define SPILL_BYTES    9

uint32_t add_literal(uint64_t value)
{
	struct area *literals = &cache.areas[AREA_LITERALS];

	emit_64(cache.base + literals->cursor, value);
	literals->cursor += sizeof(value);
	return literals->cursor - (uint32_t)sizeof(value);
}

/* Whether a trace would only reload RCX at its indirect entry to spill it again at a branch. */
static bool passes_rcx_on(const struct builder *builder)
{
	const struct path *path = builder->path;

	if (path->kind != FRAGMENT_TRACE || builder->instrumentation->hooks->restore_point)
		return false;
	for (const struct step *step = path->steps; step < path->steps + path->length; step++) {
		if (shape_is_indirect(step->shape))
			return true;
		if (step_written_registers(step) & 1U << RCX)
			break;
	}
	return false;
}

void emit_indirect_entry(struct builder *builder)
{
	const struct step *first = builder->path->steps;
	struct fragment *fragment = builder->fragment;

	if (builder->path->loops ||
	    (!passes_rcx_on(builder) && reload_is_needed(builder, first, RCX))) {
		builder->code = lookup_emit_entry(builder->code, fragment, 0);
		builder->code =
			emit_reloads(builder, emit_unspill(builder->code, RCX), first, 1U << R11);
		fragment->entry = cache_offset(builder->code);
		return;
	}
	/* The direct entry spills RCX, so that both find it in its slot. */
	builder->code = lookup_emit_entry(builder->code, fragment, SPILL_BYTES);
	fragment->entry = cache_offset(builder->code);
	start_restore_point(builder, shapes, 0);
	builder->code = emit_spill_before(builder, builder->code, RCX, first);
	builder->code = emit_reloads(builder, builder->code, first, BRANCH_SCRATCH);
}

static uint8_t *emit_leaving(const struct builder *builder, uint8_t *code)
{
	for_each_hook(each, builder->instrumentation, leave)
		code = each->leave(builder, code);
	return code;
}

static uint8_t *emit_lookup(const struct builder *builder, uint8_t *code)
{
	code = emit_leaving(builder, code);
	if (builder->path->kind == FRAGMENT_STEP)
		return emit_jump(code, CONDITION_ALWAYS, cache.lookup_miss);
	return lookup_emit_jump(code, builder->fragment);
}

/* Writes a jump that can be linked at @cursor, which may be the cold one, and its stub. */
static inline __attribute__((always_inline)) void
emit_linkable(struct builder *builder, uint8_t **cursor, unsigned int condition, uint64_t target)
{
	const uint32_t index = cache.nr_exits++,
		       opcode_bytes = condition == CONDITION_ALWAYS ? 1 : 2;
	uint8_t *jump = emit_patch_padding(*cursor, opcode_bytes), *stub;
	struct exit *exit = &cache.exits[index];

	*cursor = jump + opcode_bytes + sizeof(uint32_t);
	stub = builder->cold;
	exit->target = target;
	exit->site = builder->path->kind == FRAGMENT_STEP ? 0 : cache_offset(jump) + opcode_bytes;
	exit->stub = cache_offset(stub);
	exit->set = builder->fragment->set;
	exit->form = condition == CONDITION_ALWAYS ? EXIT_BY_JUMP : EXIT_BY_BRANCH;
	exit->linked = false;
	emit_jump(jump, condition, exit->stub);
	cache_prefetch_fragment(target);
	builder->cold =
		builder->keeps_r11 || (builder->instrumentation->taken_registers & 1U << R11)
			? emit_short_leave(stub, exit_code(EXIT_LINK, index), false)
			: emit_leave(stub, exit_code(EXIT_LINK, index));
}

/* The next fragment expects R11 in its slot, unless an instrument keeps it elsewhere. */
static uint8_t *emit_spill_for_exit(struct builder *builder, uint8_t *code, const struct step *step)
{
	return builder->instrumentation->taken_registers & 1U << R11
		       ? code
		       : emit_spill_before(builder, code, R11, step);
}

void emit_exit(struct builder *builder, uint64_t target)
{
	const struct step *end = builder->path->steps + builder->path->length;

	builder->code = emit_leaving(builder, emit_spill_for_exit(builder, builder->code, end));
	emit_linkable(builder, &builder->code, CONDITION_ALWAYS, target);
}

/* Return: the condition on which a jump that comes next must leave the path. */
static unsigned int emit_condition(struct builder *builder, const struct step *step)
{
	const struct shape *shape = step->shape;
	uint8_t opcode = step->bytes[shape->key_length - 1];
	uint8_t *code;

	if (shape->operation == OP_COND)
		return (opcode & 0xfU) ^ step->taken;
	/* Padding must not come between the short jumps and the long one that they skip. */
	code = emit_patch_padding(builder->code, shape->key_length + (step->taken ? 2U : 4U));
	code = emit_bytes(code, step->bytes, shape->key_length);
	builder->code = step->taken ? EMIT(code, JUMP_BYTES) : EMIT(code, 2, 0xeb, JUMP_BYTES);
	return CONDITION_ALWAYS;
}

uint8_t *emit_bare_conditional(struct builder *builder, uint8_t *code, const struct step *step)
{
	emit_linkable(builder, &code, step->bytes[step->shape->key_length - 1] & 0xf, step->target);
	return code;
}

uint8_t *emit_bare_jump(struct builder *builder, uint8_t *code, uint64_t target)
{
	emit_linkable(builder, &code, CONDITION_ALWAYS, target);
	return code;
}

void emit_bare_loop(struct builder *builder, const struct step *step)
{
	emit_condition(builder, step);
	builder->code = emit_bare_jump(builder, builder->code, step->target);
}

void emit_conditional(struct builder *builder, const struct step *step)
{
	uint64_t elsewhere = step->taken ? step_end(step) : step->target;
	uint32_t cold = cache_offset(builder->cold);
	unsigned int condition;
	struct spills on_path;

	if (!step->rare_exit)
		builder->code = emit_spill_for_exit(builder, builder->code, step);
	on_path = builder->spills;
	builder->cold = emit_spill_for_exit(builder, builder->cold, step);
	condition = emit_condition(builder, step);
	CALL_HOOKS(builder->instrumentation, side_exit, builder, step);
	builder->cold = emit_exit_reloads(builder, emit_leaving(builder, builder->cold), step);
	builder->spills = on_path;
	/* If no instrument has code for this exit, the branch itself is linked. */
	if (cache_offset(builder->cold) == cold) {
		emit_linkable(builder, &builder->code, condition, elsewhere);
		return;
	}
	builder->code = emit_jump(builder->code, condition, cold);
	emit_linkable(builder, &builder->cold, CONDITION_ALWAYS, elsewhere);
}

/* One store: two halves would stall the load that returns through it. */
static void emit_push_address(struct builder *builder, uint64_t address)
{
	/* In code that is not hot, the return would wait for its slot, and then be mispredicted. */
	if (builder->path->kind == FRAGMENT_BLOCK)
		builder->code =
			lookup_emit_prefetch(builder->code, builder->fragment->set, address);
	if (fits_32(address))
		builder->code = emit_32(EMIT(builder->code, 0x68), (uint32_t)address);
	else
		builder->code =
			emit_displacement(EMIT(builder->code, 0xff, 0x35), add_literal(address));
}

void emit_call(struct builder *builder, const struct step *step)
{
	emit_push_address(builder, step_end(step));
	CALL_HOOKS(builder->instrumentation, after_branch, builder, step);
}

uint8_t *emit_pop_target(uint8_t *code, const struct step *step)
{
	const struct shape *shape = step->shape;
	uint16_t arguments;

	code = EMIT(code, 0x41, 0x5b); /* pop %r11 */
	if (shape->length == shape->key_length)
		return code;
	memcpy(&arguments, step->bytes + shape->key_length, sizeof(arguments));
	return emit_32(EMIT(code, 0x48, 0x8d, 0xa4, 0x24), arguments); /* lea n(%rsp), %rsp */
}

void emit_indirect(struct builder *builder, const struct step *step)
{
	enum operation operation = step->shape->operation;

	if (operation == OP_RETURN && step->taken && !builder->point->spilled &&
	    !builder->instrumentation->hooks->after_branch &&
	    return_is_certain(builder->path, step)) {
		builder->code =
			EMIT(builder->code, REX_W, 0x8d, 0x64, 0x24, 8); /* lea 8(%rsp), %rsp */
		builder->code =
			emit_reloads(builder, builder->code, step + 1, unloaded_at(builder, step));
		return;
	}
	builder->code = emit_spill_before(builder, builder->code, RCX, step);
	if (!(builder->instrumentation->taken_registers &
	      ~((unsigned int)builder->point->lent << R8) & 1U << R11))
		builder->code = emit_spill_before(builder, builder->code, R11, step);
	builder->point->spilled |= BRANCH_SCRATCH;
	if (operation == OP_RETURN)
		builder->code = emit_pop_target(builder->code, step);
	else
		builder->code = emit_load_target(builder->code, step, &builder->point->spilled);
	if (operation == OP_INDIRECT_CALL)
		emit_push_address(builder, step_end(step));
	CALL_HOOKS(builder->instrumentation, after_branch, builder, step);
	if (!step->taken) {
		builder->code = emit_lookup(builder, builder->code);
		return;
	}
	builder->code =
		lookup_emit_compare(builder->code, step->target, cache_offset(builder->cold));
	builder->code = emit_reloads(builder, builder->code, step + 1, BRANCH_SCRATCH);
	CALL_HOOKS(builder->instrumentation, side_exit, builder, step);
	builder->cold = emit_lookup(builder, builder->cold);
}

void emit_syscall(struct builder *builder, const struct step *step)
{
	cache.exits[cache.nr_exits] = (struct exit){
		.target = step_end(step),
		.stub = (uint32_t)(step->shape - shapes),
	};
	builder->code = emit_leaving(builder, builder->code);
	builder->code = emit_leave(builder->code, exit_code(EXIT_SYSCALL, cache.nr_exits++));
}
