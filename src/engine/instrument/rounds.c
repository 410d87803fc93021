/* SPDX-License-Identifier: MIT */
/*
 * Rounds: how often each repeated string instruction has gone round, which is how far RCX fell.
 * Each has counters of its own that stand for no work, and so only attribution sees them.
 */
#include "engine/instrument/attribution.h"
#include "engine/instrument/running_totals.h"
#include "engine/thread.h"
#include "engine/translate/builder.h"
#include "engine/translate/emit_address.h"

#define FLAG_ZERO    0x40
#define PREFIX_REPNE 0xf2
#define PREFIX_REPE  0xf3
#define JZ	     0x74
#define JNZ	     0x75

/* Of the fragment that is being translated: its next repeated instruction's first counter. */
static uint32_t next_counter;

/* They are among the traces', which have all 64 bits and need no arming. */
static void begin_fragment(struct builder *builder)
{
	const struct path *path = builder->path;
	uint32_t *used = &engine.table->used[COUNTERS_TRACES];

	next_counter = *used;
	for (const struct step *step = path->steps; step < path->steps + path->length; step++) {
		if (!(step->shape->flags & SHAPE_REPEATS))
			continue;
		memset(&engine.table->descriptions[*used], 0,
		       REPEAT_COUNTERS * sizeof(*engine.table->descriptions));
		attribution_list_repeat(step, *used);
		*used += REPEAT_COUNTERS;
	}
}

static void before_repeat(struct builder *builder)
{
	builder->code = emit_store(builder->code, SLOT_REPEAT_RCX, RCX);
}

/* Return: for cmps and scas, the jump that is taken while they would go on; otherwise 0. */
static uint8_t continuing_jump(const uint8_t *bytes, const struct shape *shape)
{
	uint8_t opcode = bytes[shape->length - 1] & ~1U & 0xff, jump = 0;

	for (unsigned int i = 0; (opcode == 0xa6 || opcode == 0xae) && i < shape->prefixes; i++)
		if (bytes[i] == PREFIX_REPE || bytes[i] == PREFIX_REPNE)
			jump = bytes[i] == PREFIX_REPE ? JZ : JNZ;
	return jump;
}

/* The flags are live, so it subtracts by way of complements. */
static void after_repeat(struct builder *builder, const struct step *step)
{
	const uint32_t rounds = counters_slot_of(next_counter + REPEAT_ROUNDS);
	const uint8_t width = step->shape->flags & SHAPE_ADDRESS_32 ? REX : REX_W;
	uint8_t *code, *no_rounds, jump;

	start_restore_point(builder, shapes, 0);
	code = emit_load(emit_spill(emit_spill(builder->code, R11), RCX), R11, SLOT_REPEAT_RCX);
	no_rounds = EMIT(code, 0x49, 0xf7, 0xd3, /* not %r11 */
			 0x49, 0x8d, 0x0c, 0x0b, /* lea (%r11,%rcx), %rcx */
			 width, 0xf7, 0xd1,	 /* not %rcx, or %ecx */
			 JRCXZ, 0);
	code = EMIT(emit_load(no_rounds, R11, rounds), 0x4d, 0x8d, 0x1c, 0x0b); /* add, by lea */
	code = emit_count_rounds(emit_store(code, rounds, R11), step->shape);
	jump = continuing_jump(step->bytes, step->shape);
	if (jump) {
		uint8_t *goes_on = EMIT(code, jump, 0);

		code = emit_add_through(emit_count_stop(goes_on),
					counters_slot_of(next_counter + REPEAT_STOPS), 1, R11);
		land_short_jump(goes_on, code);
	}
	land_short_jump(no_rounds, code);
	builder->code = emit_unspill(emit_unspill(code, RCX), R11);
	next_counter += REPEAT_COUNTERS;
}

/* A signal or a fault can come between two rounds, or after the last and before it is counted. */
static void abandon(struct thread *thread, const struct code_position *position,
		    const uint64_t *correction)
{
	const struct fragment *fragment = position->fragment;
	const struct restore_point *point = position->point;
	const bool has_ended = position->at_start && point > &cache.points[fragment->first_point];
	const struct shape *shape = &shapes[point[-has_ended].shape];
	uint64_t rounds = *thread_slot(thread, SLOT_REPEAT_RCX) - thread->registers.gpr[RCX];
	uint8_t jump = 0;

	(void)correction;
	if (shape->flags & SHAPE_ADDRESS_32)
		rounds = (uint32_t)rounds;
	if (!(shape->flags & SHAPE_REPEATS) || !rounds || !thread_is_counting(thread))
		return;
	if (has_ended)
		jump = continuing_jump(cache.base + fragment->entry + point->offset - shape->length,
				       shape);
	else if (position->offset + shape->length != point[1].offset)
		return;
	attribute_rounds(thread, fragment, position->pc - (has_ended ? shape->length : 0), shape,
			 (int64_t)rounds, jump == (thread->registers.flags & FLAG_ZERO ? JNZ : JZ));
}

static bool join(struct instrumentation *instrumentation)
{
	(void)instrumentation;
	return engine.options.attributes_rounds;
}

const struct instrument rounds_instrument = {
	.join = join,
	.begin_fragment = begin_fragment,
	.before_repeat = before_repeat,
	.after_repeat = after_repeat,
	.abandon = abandon,
};
