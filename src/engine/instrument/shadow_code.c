/* SPDX-License-Identifier: MIT */
/*
 * The code that keeps the shadow stack. A call pushes a frame, and a return pops it if its
 * target agrees. With a call graph, a call also looks up its edge, and a jump
 * to another function is a call too. Whatever else happens leaves by EXIT_FRAMES for
 * shadow_branch.c, and comes back. None of it changes the flags.
 */
#include "engine/instrument/running_totals.h"
#include "engine/thread.h"
#include "engine/translate/builder.h"
#include "engine/translate/emit_address.h"
#include "engine/translate/fields.h"

#define SHORT_JUMP 0xeb

#define FRAME(member) ((uint32_t)offsetof(struct call_frame, member))
#define EDGE(member)  ((uint32_t)offsetof(struct call_edge, member))
#define TOP_BYTE      7

/* One branch's code. The stub, its description, and the way back lie in that order in cold code. */
struct branch_code {
	struct builder *builder;
	struct frame_branch branch;
	int16_t ahead[MAX_CALL_EVENTS];
	uint32_t stub;
	uint32_t way_back; /* its jump's displacement */
};

static size_t ahead_bytes(void)
{
	return engine.options.call_events * sizeof(int16_t);
}

static bool is_indirect(const struct frame_branch *branch)
{
	return branch->operation >= OP_INDIRECT_JUMP;
}

uint32_t shadow_stack_serve(struct thread *thread, uint32_t offset)
{
	struct shadow_stack *stack = &thread->shadow_stack;
	const bool was_in_region = shadow_stack_in_region(stack);
	uint64_t *r11 = &thread->registers.gpr[R11];
	int16_t ahead[MAX_CALL_EVENTS];
	struct frame_branch branch;

	memcpy(&branch, cache.base + offset, sizeof(branch));
	for (unsigned int i = 0; i < engine.options.call_events; i++)
		memcpy(&ahead[i], cache.base + offset + sizeof(branch) + i * sizeof(*ahead),
		       sizeof(*ahead));
	if (is_indirect(&branch))
		branch.target = *r11;
	running_totals_take_back(thread, 1, ahead);
	shadow_stack_branch(thread, &branch);
	running_totals_take_back(thread, -1, ahead);
	if (was_in_region != shadow_stack_in_region(stack) && is_indirect(&branch)) {
		stack->diverted_pc = *r11;
		*r11 = DIVERTED_TARGET;
	}
	return offset + (uint32_t)(sizeof(branch) + ahead_bytes());
}

uint64_t shadow_stack_true_target(struct thread *thread)
{
	const uint64_t target = thread->shadow_stack.diverted_pc;

	thread->shadow_stack.diverted_pc = 0;
	return target ? target : DIVERTED_TARGET;
}

static void emit_stub(struct branch_code *at)
{
	uint8_t *code = at->builder->cold, *description = emit_leave(code, 0);

	at->stub = cache_offset(code);
	code = emit_leave(code, exit_code(EXIT_FRAMES, cache_offset(description)));
	code = emit_bytes(code, &at->branch, sizeof(at->branch));
	for (unsigned int i = 0; i < engine.options.call_events; i++)
		code = emit_bytes(code, &at->ahead[i], sizeof(*at->ahead));
	at->builder->cold = emit_jump(code, CONDITION_ALWAYS, 0);
	at->way_back = cache_offset(at->builder->cold) - 4;
}

static uint8_t *come_back_to(const struct branch_code *at, uint8_t *code)
{
	patch_jump(at->way_back, cache_offset(code));
	return code;
}

/* Jumps to @target unless RCX is 0. */
static uint8_t *emit_unless_zero(uint8_t *code, uint32_t target)
{
	return emit_jump(EMIT(code, JRCXZ, JUMP_BYTES), CONDITION_ALWAYS, target);
}

/* Jumps to @target if RCX is 0. The jump is the end of a long no-op, so going on takes no branch.
 */
static uint8_t *emit_if_zero(uint8_t *code, uint32_t target)
{
	return emit_jump(EMIT(code, JRCXZ, 3, 0x0f, 0x1f, 0x84), CONDITION_ALWAYS, target);
}

static bool has_costs(const struct branch_code *at)
{
	return !at->builder->instrumentation->set.is_stopped;
}

static void note_ahead(struct branch_code *at, const struct step *step)
{
	if (has_costs(at))
		running_totals_ahead(step, at->ahead);
	else
		memset(at->ahead, 0, sizeof(at->ahead));
}

/* Of the edge in RDX. */
static uint8_t *emit_costs(const struct branch_code *at, uint8_t *code, int sign)
{
	return has_costs(at) ? emit_add_totals(code, sign, EDGE(costs), at->ahead) : code;
}

/* With a call graph, RAX and RDX are borrowed beside RCX. */
static uint8_t *emit_borrow(uint8_t *code)
{
	return emit_spill(emit_spill(code, RAX), RDX);
}

static uint8_t *emit_give_back(uint8_t *code)
{
	return emit_unspill(emit_unspill(code, RAX), RDX);
}

/* RCX gets RSP plus @more, less the stack pointer of the frame at @frame. */
static uint8_t *emit_sp_difference(uint8_t *code, unsigned int rex, enum gpr frame, int32_t more)
{
	code = emit_not(emit_load_from(code, REX_W, RCX, frame, FRAME(sp)), RCX);
	return emit_lea(code, rex, RCX, RSP, RCX, 0, more + 1);
}

static uint8_t *emit_set_top(uint8_t *code, enum gpr top)
{
	code = emit_store(code, SLOT_SHADOW_STACK, top);
	return engine.options.call_events
		       ? emit_store(code, offsetof(struct thread_counters, top_frame), top)
		       : code;
}

/* Without a call graph. It clobbers RCX. The key is one store, or a return's load would stall. */
static uint8_t *emit_plain_push(const struct branch_code *at, uint8_t *code)
{
	const uint64_t key = frame_key(at->branch.site + at->branch.bytes, FRAME_PLAIN);
	const enum gpr scratch = is_indirect(&at->branch) ? RAX : R11;

	code = emit_load_from(emit_load(code, RCX, SLOT_SHADOW_STACK), REX_W, RCX, RCX,
			      FRAME(next));
	code = emit_store_to(emit_if_zero(code, at->stub), RCX, FRAME(sp), RSP);
	if (fits_32(key)) {
		code = emit_32(EMIT(code, REX_W, 0xc7, 0x41, FRAME(key)), (uint32_t)key);
	} else {
		code = emit_constant(scratch == RAX ? emit_spill(code, RAX) : code, scratch, key);
		code = emit_unspill(emit_store_to(code, RCX, FRAME(key), scratch), scratch);
	}
	return come_back_to(at, emit_set_top(code, RCX));
}

/* A stub's jump stands for the call that led to it, whose return address is on the stack. */
static uint8_t *emit_bucket(const struct branch_code *at, uint8_t *code, uint64_t site)
{
	const struct frame_branch *branch = &at->branch;
	const uint64_t known = is_indirect(branch) ? 0 : branch->target;
	const int32_t bucket = (int32_t)(call_bucket(site, known) * sizeof(void *));

	if (site == SITE_BY_STUB) {
		code = EMIT(emit_load_from(code, REX_W, RAX, RSP, 0), 0x0f, 0xb6,
			    0xc8,		/* movzbl %al, %ecx */
			    REX_W, 0x0f, 0xc8); /* bswap %rax */
		code = emit_lea(code, 0, RCX, RCX, RCX, 1, 0);
	} else {
		code = emit_constant(code, RAX, call_site_hash(site) + known);
		if (!is_indirect(branch))
			return emit_load_from(code, REX_W, RCX, RDX, (uint32_t)bucket);
		code = EMIT(code, 0x44, 0x89, 0xd9, /* mov %r11d, %ecx */
			    0x0f, 0xb6, 0xcd);	    /* movzbl %ch, %ecx */
	}
	code = emit_addressed(code, REX_W, 0x8b, RCX, RDX, RCX, 3, bucket);
	return emit_lea(code, REX_W, RAX, RAX, R11, 0, 0);
}

/* From the top frame in RDX to the branch's edge there. *@no_edge gets a jump to the stub. */
static uint8_t *emit_find_edge(const struct branch_code *at, uint8_t *code, uint64_t site,
			       uint8_t **no_edge)
{
	uint8_t *next, *differs;

	code = emit_load_from(code, REX_W, RDX, RDX, FRAME(edge));
	code = emit_bucket(at, emit_load_from(code, REX_W, RDX, RDX, EDGE(row)), site);
	next = EMIT(code, JRCXZ, 0);
	code = emit_load_from(EMIT(next, REX_W, 0x89, 0xca), REX_W, RCX, RCX,
			      EDGE(key)); /* to RDX */
	differs = EMIT(emit_lea(code, REX_W, RCX, RCX, RAX, 0, 0), JRCXZ, 0);
	*no_edge = EMIT(emit_load_from(differs, REX_W, RCX, RDX, EDGE(next)), SHORT_JUMP, 0);
	land_short_jump(*no_edge, next - 2);
	land_short_jump(next, *no_edge);
	code = emit_jump(*no_edge, CONDITION_ALWAYS, at->stub);
	land_short_jump(differs, code);
	return code;
}

/* Into the frame at RAX. */
static uint8_t *emit_key(const struct branch_code *at, uint8_t *code, uint64_t site)
{
	if (site == SITE_BY_STUB)
		code = emit_not(emit_load_from(code, REX_W, RCX, RSP, 0), RCX);
	else
		code = emit_constant(code, RCX,
				     site & SITE_JUMPS
					     ? frame_key(0, FRAME_JUMP)
					     : frame_key(site + at->branch.bytes, FRAME_PLAIN));
	return emit_store_to(code, RAX, FRAME(key), RCX);
}

/* RDX has the top frame, and RAX and RCX are free. A jump that is no call goes on at @done. */
static uint8_t *emit_push(const struct branch_code *at, uint8_t *code, uint64_t site, uint32_t done)
{
	uint8_t *no_room;

	code = emit_find_edge(at, code, site, &no_room);
	if (at->branch.operation == OP_INDIRECT_JUMP && site != SITE_BY_STUB)
		code = emit_if_zero(emit_load_from(code, REX_W, RCX, RDX, EDGE(row)), done);
	code = emit_load_from(emit_load(code, RAX, SLOT_SHADOW_STACK), REX_W, RCX, RAX,
			      FRAME(next));
	code = EMIT(code, JRCXZ, 0);
	land_short_jump(code, no_room);
	code = emit_load_from(code, REX_W, RCX, RDX, EDGE(calls));
	code = emit_store_to(emit_lea(code, REX_W, RCX, RCX, NO_INDEX, 0, 1), RDX, EDGE(calls),
			     RCX);
	/* The top moves last, for those that read the frames: other threads, and salvage.c. */
	code = emit_load(emit_costs(at, code, -1), RAX, SLOT_SHADOW_STACK);
	code = emit_lea(code, REX_W, RAX, RAX, NO_INDEX, 0, sizeof(struct call_frame));
	code = emit_store_to(emit_key(at, code, site), RAX, FRAME(sp), RSP);
	return emit_set_top(emit_store_to(code, RAX, FRAME(edge), RDX), RAX);
}

static uint8_t *emit_call_frame(const struct branch_code *at, uint8_t *code)
{
	if (!engine.options.call_events)
		return emit_plain_push(at, code);
	code = emit_load(emit_borrow(code), RDX, SLOT_SHADOW_STACK);
	return emit_give_back(come_back_to(at, emit_push(at, code, at->branch.site, 0)));
}

static uint8_t *emit_lower_top(uint8_t *code, enum gpr top)
{
	code = emit_lea(code, REX_W, RCX, top, NO_INDEX, 0, -(int32_t)sizeof(struct call_frame));
	return emit_set_top(code, RCX);
}

/* With a call graph. RDX has the top frame. */
static uint8_t *emit_pop(const struct branch_code *at, uint8_t *code)
{
	code = emit_load_from(emit_lower_top(code, RDX), REX_W, RDX, RDX, FRAME(edge));
	return emit_costs(at, code, 1);
}

static uint8_t *emit_unless_returning(uint8_t *code, enum gpr top, uint32_t elsewhere)
{
	code = emit_load_from(emit_load(code, top, SLOT_SHADOW_STACK), REX_W, RCX, top, FRAME(key));
	return emit_unless_zero(emit_lea(code, REX_W, RCX, RCX, R11, 0, 1), elsewhere);
}

/* The frames of jumps come off in cold code, one at a time. */
static void emit_return(const struct branch_code *at)
{
	const int32_t popped = (int32_t)(sizeof(uint64_t) + at->branch.bytes);
	struct builder *builder = at->builder;
	uint8_t *again, *code;

	if (!engine.options.call_events) {
		code = emit_unless_returning(builder->code, RCX, at->stub);
		code = emit_lower_top(emit_load(code, RCX, SLOT_SHADOW_STACK), RCX);
		builder->code = come_back_to(at, code);
		return;
	}
	again = emit_borrow(builder->code);
	code = emit_unless_returning(again, RDX, cache_offset(builder->cold));
	builder->code = emit_give_back(come_back_to(at, emit_pop(at, code)));

	/* Two differences in different halves of a word cannot cancel. */
	code = emit_sp_difference(builder->cold, REX_W, RDX, -popped);
	code = EMIT(code, 0x0f, 0xb6, 0x42, FRAME(key) + TOP_BYTE); /* movzbl n(%rdx), %eax */
	code = emit_lea(code, 0, RAX, RAX, NO_INDEX, 0, -(uint8_t)~FRAME_JUMP);
	code = emit_lea(EMIT(code, REX_W, 0x0f, 0xc8), REX_W, RCX, RCX, RAX, 0, 0); /* bswap %rax */
	code = emit_pop(at, emit_unless_zero(code, at->stub));
	builder->cold = emit_jump(code, CONDITION_ALWAYS, cache_offset(again));
}

/* An indirect jump at the top frame, which RDX has. It may be a tail call. */
static uint8_t *emit_jump_frame(const struct branch_code *at, uint8_t *code)
{
	const uint64_t site = at->branch.site | SITE_JUMPS;

	/* Its length does not depend on where it jumps. */
	return emit_push(at, code, site, cache_offset(emit_push(at, code, site, 0)));
}

static uint8_t *emit_distance(uint8_t *code)
{
	return emit_sp_difference(emit_load(emit_borrow(code), RDX, SLOT_SHADOW_STACK), REX_W, RDX,
				  0);
}

/* A stub has no frame yet if it was called directly, and has one if it was jumped to. */
static void emit_stub_jump(const struct branch_code *at)
{
	struct builder *builder = at->builder;
	uint8_t *code = emit_if_zero(emit_distance(builder->code), cache_offset(builder->cold));

	code = come_back_to(at, emit_push(at, code, SITE_BY_STUB, 0));
	builder->cold =
		emit_jump(emit_jump_frame(at, builder->cold), CONDITION_ALWAYS, cache_offset(code));
	builder->code = emit_give_back(code);
}

static bool is_stub(uint64_t pc)
{
	return engine.options.call_events && engine.client->extent_at(pc).kind == BOUNDARY_STUBS;
}

/* RCX has RSP less the top frame's, and gets 0 if that is negative and the frame has not moved. */
static uint8_t *emit_is_below(uint8_t *code)
{
	return EMIT(emit_not(code, RCX), REX_W, 0x0f, 0xc9, /* bswap %rcx */
		    0x0f, 0xb6, 0xc9);			    /* movzbl %cl, %ecx */
}

/* Nearly always, the stack pointer is below the top frame and has not been loaded. */
static void emit_indirect_jump(const struct branch_code *at)
{
	const bool has_graph = engine.options.call_events;
	struct builder *builder = at->builder;
	uint8_t *code = emit_load(builder->code, RCX, SLOT_SHADOW_STACK);

	code = emit_is_below(emit_sp_difference(code, REX_W, RCX, has_graph ? 0 : -1));
	builder->code = emit_unless_zero(code, has_graph ? cache_offset(builder->cold) : at->stub);
	if (!has_graph) {
		come_back_to(at, builder->code);
		return;
	}
	code = emit_unless_zero(emit_distance(builder->cold), at->stub);
	code = come_back_to(at, emit_jump_frame(at, code));
	builder->cold =
		emit_jump(emit_give_back(code), CONDITION_ALWAYS, cache_offset(builder->code));
}

/* The same with a call graph, for a jump that is probably a tail call. */
static void emit_likely_tail_call(const struct branch_code *at)
{
	struct builder *builder = at->builder;
	uint8_t *code = emit_unless_zero(emit_distance(builder->code), cache_offset(builder->cold));

	code = come_back_to(at, emit_jump_frame(at, code));
	builder->cold = emit_jump(emit_unless_zero(emit_is_below(builder->cold), at->stub),
				  CONDITION_ALWAYS, cache_offset(code));
	builder->code = emit_give_back(code);
}

/* How the stack pointer stands to the top frame at an indirect jump. */
enum jump_depth {
	DEPTH_UNKNOWN,
	DEPTH_AT_FRAME, /* as for a tail call */
	DEPTH_BELOW,
};

/*
 * Whether a function has anything on the stack at one of its instructions is the same every time.
 * A trace is made while a thread is at its start, so that thread tells, unless the path moves RSP.
 */
static enum jump_depth depth_at(const struct path *path, const struct step *jump)
{
	const struct thread *thread = thread_current();
	const struct call_frame *top = thread->shadow_stack.frames + shadow_stack_depth(thread) - 1;
	int calls = 0;

	if (path->kind != FRAGMENT_TRACE || frame_move(top) || path->stack > top->sp)
		return DEPTH_UNKNOWN;
	for (const struct step *step = path->steps; step < jump && calls >= 0; step++) {
		const enum operation operation = step->shape->operation;

		if (operation == OP_CALL || operation == OP_INDIRECT_CALL)
			calls++;
		else if (operation == OP_RETURN)
			calls--;
		else if (!calls && (step_written_registers(step) & 1U << RSP))
			return DEPTH_UNKNOWN;
	}
	return calls ? DEPTH_UNKNOWN : path->stack == top->sp ? DEPTH_AT_FRAME : DEPTH_BELOW;
}

static void describe(struct branch_code *at, struct builder *builder, const struct step *step)
{
	const struct shape *shape = step->shape;
	uint16_t bytes = shape->operation == OP_RETURN ? 0 : shape->length;

	if (shape->operation == OP_RETURN && shape->length > shape->key_length)
		memcpy(&bytes, step->bytes + shape->key_length, sizeof(bytes));
	at->builder = builder;
	at->branch = (struct frame_branch){ step->pc, step->target, shape->operation, bytes };
}

/* If the path has the call of the stub too, the stub's jump need not look for its caller. */
static void stand_for_call(struct branch_code *at, const struct step *jump)
{
	const struct step *call = jump - 1, *first = at->builder->path->steps;

	/* A stub may begin with endbr64. */
	call -= call > first && !call->taken;
	if (call >= first && call->shape->operation == OP_CALL && is_stub(call->target))
		at->branch =
			(struct frame_branch){ call->pc, 0, OP_INDIRECT_CALL, call->shape->length };
}

static bool follows_epilogue(const struct path *path, const struct step *jump)
{
	return jump > path->steps && !jump[-1].taken &&
	       (step_written_registers(jump - 1) & 1U << RSP);
}

static void after_branch(struct builder *builder, const struct step *step)
{
	const enum operation operation = step->shape->operation;
	const enum jump_depth depth = operation == OP_INDIRECT_JUMP && !is_stub(step->pc)
					      ? depth_at(builder->path, step)
					      : DEPTH_UNKNOWN;
	struct branch_code at;

	if (depth == DEPTH_BELOW || (depth == DEPTH_AT_FRAME && !engine.options.call_events))
		return;
	/* A call to the next instruction only fetches its own address. */
	if (operation == OP_CALL && (step->target == step_end(step) || is_stub(step->target)))
		return;
	describe(&at, builder, step);
	if (operation == OP_INDIRECT_JUMP && is_stub(step->pc))
		stand_for_call(&at, step);
	note_ahead(&at, step);
	emit_stub(&at);
	if (operation == OP_CALL && !engine.options.call_events)
		builder->code = emit_spill_before(builder, builder->code, R11, step);
	if (operation == OP_CALL)
		builder->code = emit_unspill(
			emit_call_frame(&at, emit_spill_before(builder, builder->code, RCX, step)),
			RCX);
	else if (at.branch.operation == OP_INDIRECT_CALL)
		builder->code = emit_call_frame(&at, builder->code);
	else if (operation == OP_RETURN)
		emit_return(&at);
	else if (operation == OP_INDIRECT_JUMP && is_stub(step->pc))
		emit_stub_jump(&at);
	else if (engine.options.call_events &&
		 (depth == DEPTH_AT_FRAME || follows_epilogue(builder->path, step)))
		emit_likely_tail_call(&at);
	else
		emit_indirect_jump(&at);
}

static bool may_call(const struct step *step)
{
	return engine.options.call_events &&
	       (step->shape->operation == OP_JUMP || step->shape->operation == OP_COND) &&
	       shadow_stack_is_tail_call(step->pc, step->target);
}

/* Only the low halves are compared, since the frame may say that it has loaded RSP. */
static uint8_t *emit_tail_call(const struct branch_code *at, uint8_t *code)
{
	uint8_t *push;

	code = emit_load(emit_borrow(emit_spill(code, RCX)), RDX, SLOT_SHADOW_STACK);
	push = emit_unless_zero(emit_sp_difference(code, 0, RDX, 0), 0);
	code = come_back_to(at, emit_push(at, push, at->branch.site | SITE_JUMPS, 0));
	patch_jump(cache_offset(push) - 4, cache_offset(code));
	return emit_unspill(emit_give_back(code), RCX);
}

static void after_jump(struct builder *builder, const struct step *step)
{
	struct branch_code at;

	if (!may_call(step))
		return;
	describe(&at, builder, step);
	note_ahead(&at, step);
	emit_stub(&at);
	builder->code = emit_tail_call(&at, builder->code);
}

/* Off the path, all has been counted. */
static void side_exit(struct builder *builder, const struct step *step)
{
	struct branch_code at;
	uint8_t *past_stub;

	if (step->taken || !may_call(step))
		return;
	describe(&at, builder, step);
	memset(at.ahead, 0, sizeof(at.ahead));
	builder->cold = past_stub = emit_jump(builder->cold, CONDITION_ALWAYS, 0);
	emit_stub(&at);
	patch_jump(cache_offset(past_stub) - 4, cache_offset(builder->cold));
	builder->cold = emit_tail_call(&at, builder->cold);
}

/* Return: the enum frame_move of an instruction that may switch stacks, or 0. Epilogues use RBP. */
static unsigned int move_of(const struct step *step)
{
	const struct shape *shape = step->shape;
	const uint8_t opcode = step->bytes[shape->prefixes], byte = step->bytes[shape->modrm_at];
	unsigned int extensions, reg, rm;

	if (opcode == 0x5c || opcode == 0x94) /* pop %rsp; xchg %rax, %rsp */
		return operand_extensions(step) & REX_B ? 0 : MOVED_FROM_MEMORY;
	if ((opcode != 0x01 && (opcode < 0x87 || opcode > 0x8d || opcode % 2 == 0)) ||
	    ((byte >> 3 & 7) != RSP && (byte & 0xc7) != 0xc4))
		return 0;
	extensions = operand_extensions(step);
	reg = (byte >> 3 & 7) | (extensions & REX_R ? 8 : 0);
	rm = byte >= 0xc0 ? (byte & 7) | (extensions & REX_B ? 8 : 0) : NO_REGISTER;
	switch (opcode) {
	case 0x87: /* xchg */
		return reg == RSP || rm == RSP ? MOVED_FROM_MEMORY : 0;
	case 0x01: /* add, as in greenlet */
	case 0x89: /* mov */
		return rm == RSP && reg != RBP ? MOVED_FROM_REGISTER : 0;
	case 0x8b:
		return reg != RSP || rm == RBP ? 0
		       : rm == NO_REGISTER     ? MOVED_FROM_MEMORY
					       : MOVED_FROM_REGISTER;
	default: /* lea */
		rm = rm == NO_REGISTER ? operand_parts(step).base : RSP;
		return reg == RSP && rm != RSP && rm != RBP ? MOVED_FROM_REGISTER : 0;
	}
}

/* The mark makes the frame's next return or indirect jump fail its test. */
static void before_instruction(struct builder *builder, const struct step *step)
{
	const unsigned int move = move_of(step);
	uint8_t *code;

	if (!move)
		return;
	code = emit_spill(emit_store(builder->code, SLOT_SP_BEFORE_LOAD, RSP), RCX);
	code = EMIT(emit_load(code, RCX, SLOT_SHADOW_STACK), 0xc6, 0x41, FRAME(sp) + TOP_BYTE,
		    (uint8_t)move); /* movb $n, n(%rcx) */
	code = EMIT(code, 0xc6, 0x41, FRAME(key) + FRAME_KEY_MOVED_BYTE, 0);
	builder->code = emit_unspill(code, RCX);
}

static void before_dispatch(struct thread *thread)
{
	thread->shadow_stack.enters_region = false;
}

static bool join(struct instrumentation *instrumentation)
{
	/* A call chain must hold throughout a fragment. */
	instrumentation->inlines_calls &= !engine.options.call_chains;
	return engine_has_shadow_stacks();
}

const struct instrument shadow_stack_instrument = {
	.join = join,
	.before_instruction = before_instruction,
	.after_branch = after_branch,
	.after_jump = after_jump,
	.side_exit = side_exit,
	.before_dispatch = before_dispatch,
};
