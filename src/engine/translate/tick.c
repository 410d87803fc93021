/* SPDX-License-Identifier: MIT */
/* The code of one counting site. */
#include "engine/thread.h"
#include "engine/translate/builder.h"

static uint32_t countdown_slot(unsigned int countdown)
{
	return SLOT_COUNTDOWNS + countdown * (uint32_t)sizeof(uint64_t);
}

static uint8_t *emit_add_through(uint8_t *code, uint32_t slot, int64_t amount, enum gpr scratch)
{
	uint8_t rex = scratch > 7 ? REX_W | REX_R | REX_B : REX_W;
	bool is_short = (int8_t)amount == amount;

	code = EMIT(emit_load(code, scratch, slot), rex, 0x8d, modrm(is_short ? 1 : 2, scratch, 4),
		    modrm(0, 4, scratch));
	code = is_short ? EMIT(code, (uint8_t)amount) : emit_32(code, (uint32_t)amount);
	return emit_store(code, slot, scratch);
}

uint8_t *emit_tick_through(uint8_t *code, const struct tick *tick, enum gpr scratch)
{
	for (unsigned int i = 0; i < engine.mode.nr_countdowns; i++)
		if (tick->weights[i])
			code = emit_add_through(code, countdown_slot(i), -tick->weights[i],
						scratch);
	return tick->slot ? emit_add_through(code, tick->slot, 1, scratch) : code;
}

static uint8_t *emit_lower_countdown(uint8_t *code, unsigned int countdown, int64_t weight)
{
	if ((int8_t)weight == weight)
		return EMIT(emit_on_slot(code, REX_W, 0x83, 5, countdown_slot(countdown)),
			    (uint8_t)weight);
	return emit_32(emit_on_slot(code, REX_W, 0x81, 5, countdown_slot(countdown)),
		       (uint32_t)weight);
}

static uint8_t *emit_increment(uint8_t *code, uint32_t slot)
{
	return slot ? emit_on_slot(code, REX_W, 0xff, 0, slot) : code;
}

uint8_t *emit_tick(uint8_t *code, const struct tick *tick)
{
	for (unsigned int i = 0; i < engine.mode.nr_countdowns; i++)
		if (tick->weights[i])
			code = emit_lower_countdown(code, i, tick->weights[i]);
	return emit_increment(code, tick->slot);
}

/* Return: a bit for each countdown that any way through the path can lower. */
static unsigned int countdowns_in_reach(const struct path *path)
{
	uint64_t work[EXACT_KINDS] = { 0 };
	int64_t weights[COUNTDOWNS] = { 0 };
	unsigned int countdowns = 1;

	if (engine.mode.nr_countdowns < 2)
		return engine.mode.nr_countdowns;
	for (const struct step *step = path->steps; step < path->steps + path->length; step++) {
		shape_add_work(step->shape, 1, work);
		work[PMUKIT_WORK_COND_TAKEN] += shape_is_conditional(step->shape);
		work[PMUKIT_WORK_COND_NOT_TAKEN] += shape_is_conditional(step->shape);
	}
	countdowns_weigh(work, weights);
	for (unsigned int i = 1; i < COUNTDOWNS; i++)
		countdowns |= weights[i] ? 1U << i : 0;
	return countdowns;
}

/* Whichever check fails, the cold code finishes the tick before it calls the runtime. */
void emit_checked_tick(struct builder *builder, const struct tick *tick, bool flags_dead)
{
	struct fragment *fragment = builder->fragment;
	uint8_t *code = flags_dead ? builder->code : emit_save_flags(builder->code);

	if (fragment->kind == FRAGMENT_TRACE)
		code = emit_increment(code, tick->slot);
	else
		code = emit_jump(emit_on_slot(code, 0, 0xff, 1, tick->slot), /* decl */
				 CONDITION_SIGN, cache_offset(builder->cold));
	for (unsigned int left = countdowns_in_reach(builder->path); left; left &= left - 1) {
		unsigned int countdown = (unsigned int)__builtin_ctz(left);

		builder->cold =
			emit_lower_countdown(builder->cold, countdown, tick->weights[countdown]);
		code = emit_jump(emit_lower_countdown(code, countdown, tick->weights[countdown]),
				 CONDITION_SIGN, cache_offset(builder->cold));
	}
	for (unsigned int i = 0; i < references_streams(&engine.mode); i++) {
		code = emit_32(emit_on_slot(code, 0, 0xf7, 0, i ? SLOT_SECOND_CURSOR : SLOT_CURSOR),
			       TOUCHES_FULL); /* testl */
		code = emit_jump(code, CONDITION_NOT_EQUAL, cache_offset(builder->cold));
	}
	if (engine.mode.polls_safepoints) {
		code = EMIT(emit_on_slot(code, 0, 0xf6, 0, SLOT_SAFEPOINT), 1); /* testb */
		code = emit_jump(code, CONDITION_NOT_EQUAL, cache_offset(builder->cold));
	}
	if (!flags_dead) {
		code = emit_restore_flags(code);
		builder->cold = emit_restore_flags(builder->cold);
	}
	builder->cold = emit_leave(builder->cold, exit_code(EXIT_QUOTA, cache.nr_fragments - 1));
	builder->code = code;
	fragment->after_quota = (uint16_t)(cache_offset(code) - fragment->entry);
	fragment->first_counting_mark = (uint16_t)(fragment->nr_marks - 1);
	for (unsigned int i = 0; i < engine.mode.nr_countdowns; i++)
		cache.charges[fragment - cache.fragments][i] = (int16_t)tick->weights[i];
}
