/* SPDX-License-Identifier: MIT */
/* Code that watches frames come and go, for call chains and for toggle functions. */
#include "engine/thread.h"
#include "engine/translate/builder.h"

#define FRAME_BYTES ((uint8_t)sizeof(struct call_frame))

void emit_toggle_check(struct builder *builder)
{
	uint32_t enter = cache_offset(builder->cold);
	uint8_t *code = emit_load(emit_spill(builder->code, RCX), RCX, SLOT_OUTSIDE);

	builder->cold = emit_leave(emit_unspill(builder->cold, RCX),
				   exit_code(EXIT_TOGGLE, cache_offset(builder->code)));
	code = emit_jump(EMIT(code, 0xe3, JUMP_BYTES), CONDITION_ALWAYS, enter); /* jrcxz */
	builder->code = emit_unspill(code, RCX);
}

void emit_push_frame(struct builder *builder, uint64_t return_address)
{
	uint8_t *code = emit_load(builder->code, RCX, SLOT_CALLS);

	code = EMIT(code, REX_W, 0x8d, 0x49, FRAME_BYTES, /* lea 16(%rcx), %rcx */
		    REX_W, 0x89, 0x21);			  /* mov %rsp, (%rcx) */
	code = emit_32(EMIT(code, 0xc7, 0x41, 8), (uint32_t)return_address);
	code = emit_32(EMIT(code, 0xc7, 0x41, 12), (uint32_t)(return_address >> 32));
	builder->code = emit_store(code, SLOT_CALLS, RCX);
}

static uint8_t *emit_pop_frame(uint8_t *code, uint32_t dispatcher)
{
	code = EMIT(emit_load(code, RCX, SLOT_CALLS), REX_W, 0x8b, 0x09, /* mov (%rcx), %rcx */
		    REX_W, 0xf7, 0xd1,					 /* not %rcx */
		    REX_W, 0x8d, 0x4c, 0x0c, 0xf9, /* lea -7(%rsp,%rcx), %rcx */
		    0xe3, JUMP_BYTES);		   /* jrcxz */
	code = emit_load(emit_jump(code, CONDITION_ALWAYS, dispatcher), RCX, SLOT_CALLS);
	code = EMIT(code, REX_W, 0x8d, 0x49, (uint8_t)-FRAME_BYTES); /* lea -16(%rcx), %rcx */
	return emit_store(code, SLOT_CALLS, RCX);
}

/* The sign of a difference, without the flags. */
static uint8_t *emit_region_check(uint8_t *code, uint32_t dispatcher)
{
	code = EMIT(emit_load(code, RCX, SLOT_REGION_END), REX_W, 0x8d, 0x0c, 0x0c, /* + %rsp */
		    REX_W, 0xf7, 0xd1,						    /* not %rcx */
		    REX_W, 0x0f, 0xc9,						    /* bswap %rcx */
		    0x0f, 0xb6, 0xc9,  /* movzbl %cl, %ecx */
		    0xe3, JUMP_BYTES); /* jrcxz */
	return emit_jump(code, CONDITION_ALWAYS, dispatcher);
}

static bool has_loaded_stack_pointer(const struct builder *builder)
{
	for (unsigned int i = 0; i < builder->done.steps; i++)
		if (builder->path->steps[i].shape->flags & SHAPE_LOADS_STACK_POINTER)
			return true;
	return false;
}

void emit_frame_checks(struct builder *builder, const struct step *step)
{
	enum operation operation = step->shape->operation;
	uint32_t dispatcher = cache_offset(builder->cold);

	if (operation == OP_INDIRECT_CALL ||
	    (!engine.options.call_chains && !engine.options.toggles))
		return;
	builder->cold = emit_jump(touch_emit_leaving(builder, builder->cold), CONDITION_ALWAYS,
				  cache.lookup_miss);
	if (engine.options.toggles)
		builder->code = emit_region_check(builder->code, dispatcher);
	if (engine.options.call_chains && operation == OP_RETURN)
		builder->code = emit_pop_frame(builder->code, dispatcher);
	else if (engine.options.call_chains && has_loaded_stack_pointer(builder))
		builder->code = emit_jump(builder->code, CONDITION_ALWAYS, dispatcher);
}
