/* SPDX-License-Identifier: MIT */
/*
 * Makes translated code write a record of all that it fetches, loads and stores. A fragment
 * holds two registers that it does not need just then: the buffer's cursor, and a temporary.
 * Records go to fixed offsets from the cursor, which moves only when the fragment is left. If
 * both streams are recorded, the branches' cursor passes through the temporary.
 */

#include "engine/thread.h"
#include "engine/translate/builder.h"
#include "engine/translate/operand.h"

#define RECORD_BYTES 8
#define TAG_AT	     (PMUKIT_TOUCH_ADDRESS_BITS / 8)
#define LINE_SHIFT   6

/* Branches use two registers of their own, and the stack pointer is nobody's to take. */
#define NEVER_HELD (1U << RSP | 1U << RCX | 1U << R11)

/* An instruction with a register, or an opcode's extension, and any memory operand. */
static uint8_t *emit_on_memory(uint8_t *code, unsigned int rex, uint8_t opcode, unsigned int reg,
			       struct address address)
{
	bool based = address.base != NO_REGISTER,
	     is_short = (int8_t)address.displacement == address.displacement;
	unsigned int mod = !based ? 0 : is_short ? 1 : 2;

	rex |= (reg > 7 ? REX_R : 0U) | (address.index > 7 ? REX_X : 0U) |
	       (based && address.base > 7 ? REX_B : 0U);
	if (rex)
		*code++ = (uint8_t)(REX | rex);
	if (based && address.index == NO_INDEX && (address.base & 7) != RSP)
		code = EMIT(code, opcode, modrm(mod, reg, address.base));
	else
		code = EMIT(code, opcode, modrm(mod, reg, RSP),
			    modrm(address.scale, address.index, based ? address.base : RBP));
	return mod == 1 ? EMIT(code, (uint8_t)address.displacement)
			: emit_32(code, (uint32_t)address.displacement);
}

static struct address record_at(const struct builder *builder, unsigned int record,
				unsigned int byte)
{
	return (struct address){ builder->holds.cursor, NO_INDEX, 0,
				 (int32_t)(record * RECORD_BYTES + byte) };
}

/* Return: of the registers not in @taken, the one that the path leaves alone for longest. */
static unsigned int idlest_register(const struct path *path, unsigned int from, unsigned int taken)
{
	unsigned int idle = ~(taken | NEVER_HELD) & 0xffff;

	for (unsigned int i = from; i < path->length && (idle & ~path->steps[i].shape->registers);
	     i++)
		idle &= ~(unsigned int)path->steps[i].shape->registers;
	return 31 - (unsigned int)__builtin_clz(idle);
}

bool touch_needs_registers(const struct builder *builder, const struct step *step)
{
	return !holds_any(builder->holds) ||
	       (step->shape->registers &
		(1U << builder->holds.cursor | 1U << builder->holds.temporary));
}

/* Return: the register that is held in @slot from now on. */
static unsigned int replace_hold(struct builder *builder, unsigned int old, unsigned int other,
				 uint32_t slot)
{
	unsigned int at = builder->done.steps, reg;

	if (old != RSP && !(builder->path->steps[at].shape->registers & 1U << old))
		return old;
	reg = idlest_register(builder->path, at, 1U << other);
	if (old != RSP)
		builder->code = emit_load(builder->code, old, slot);
	builder->code = emit_store(builder->code, slot, reg);
	if (slot == SLOT_HELD_CURSOR)
		builder->code = emit_load(builder->code, reg, SLOT_CURSOR);
	return reg;
}

void touch_take_registers(struct builder *builder)
{
	struct holds *holds = &builder->holds;

	holds->cursor =
		replace_hold(builder, holds->cursor, holds->temporary, SLOT_HELD_CURSOR) % GPRS;
	holds->temporary =
		replace_hold(builder, holds->temporary, holds->cursor, SLOT_HELD_TEMPORARY) % GPRS;
}

static struct address new_record(struct builder *builder)
{
	return record_at(builder, builder->records++, 0);
}

static void emit_constant_record(struct builder *builder, uint64_t address, uint64_t tag)
{
	unsigned int temporary = builder->holds.temporary;

	builder->code = emit_constant(builder->code, temporary, touch_record(address, tag));
	builder->code = emit_on_memory(builder->code, REX_W, 0x89, temporary, new_record(builder));
}

static void emit_tagged(struct builder *builder, struct address at, unsigned int from, uint64_t tag)
{
	uint16_t top = (uint16_t)(tag >> PMUKIT_TOUCH_ADDRESS_BITS);

	builder->code = emit_on_memory(builder->code, REX_W, 0x89, from, at);
	at.displacement += TAG_AT;
	builder->code = emit_on_memory(EMIT(builder->code, 0x66), 0, 0xc7, 0, at);
	builder->code = emit_bytes(builder->code, &top, sizeof(top));
}

static struct address address_of(const struct step *step, const struct access *access)
{
	return access->base == ACCESS_EXPLICIT
		       ? operand_parts(step)
		       : (struct address){ access->base, NO_INDEX, 0, access->offset };
}

static bool is_narrow(const struct step *step, const struct access *access)
{
	return (step->shape->flags & SHAPE_ADDRESS_32) && access->base != RSP;
}

static bool is_constant(const struct step *step, const struct access *access)
{
	return access->base == ACCESS_ABSOLUTE ||
	       (access->base == ACCESS_EXPLICIT && (step->shape->flags & SHAPE_RIP_RELATIVE));
}

static uint64_t constant_address(const struct step *step, const struct access *access)
{
	uint64_t absolute = 0;

	if (access->base != ACCESS_ABSOLUTE)
		return operand_address(step);
	memcpy(&absolute, step->bytes + step->shape->key_length, is_narrow(step, access) ? 4 : 8);
	return absolute;
}

static void emit_add_to_temporary(struct builder *builder, unsigned int reg, unsigned int scale)
{
	unsigned int temporary = builder->holds.temporary;
	struct address sum = scale ? (struct address){ temporary, reg, scale, 0 }
				   : (struct address){ reg, temporary, 0, 0 };

	builder->code = emit_on_memory(builder->code, REX_W, 0x8d, temporary, sum);
}

/* An address that did not fault has no high bits, so its tag can be added: that saves a store. */
static void emit_sum(struct builder *builder, struct address at, struct address address,
		     uint64_t tag)
{
	unsigned int temporary = builder->holds.temporary;

	builder->code =
		emit_constant(builder->code, temporary, tag + (uint64_t)address.displacement);
	if (address.base != NO_REGISTER)
		emit_add_to_temporary(builder, address.base, 0);
	if (address.index != NO_INDEX)
		emit_add_to_temporary(builder, address.index, address.scale);
	builder->code = emit_on_memory(builder->code, REX_W, 0x89, temporary, at);
}

/* For addresses that are 32 bits wide, or in a segment. */
static void emit_unusual_access(struct builder *builder, const struct step *step,
				const struct access *access, uint64_t tag)
{
	unsigned int cursor = builder->holds.cursor, temporary = builder->holds.temporary;

	if (is_constant(step, access))
		builder->code =
			emit_constant(builder->code, temporary, constant_address(step, access));
	else
		builder->code = emit_on_memory(builder->code, is_narrow(step, access) ? 0 : REX_W,
					       0x8d, temporary, address_of(step, access));
	if (access->segmented) {
		builder->code = emit_load(builder->code, cursor,
					  step->shape->flags & SHAPE_USES_FS ? SLOT_GUEST_FS
									     : SLOT_GUEST_GS);
		emit_add_to_temporary(builder, cursor, 0);
		builder->code = emit_load(builder->code, cursor, SLOT_CURSOR);
	}
	emit_tagged(builder, new_record(builder), temporary, tag);
}

static void emit_access(struct builder *builder, const struct step *step,
			const struct access *access, uint64_t tag)
{
	tag |= PMUKIT_TOUCH_SIZE(access->size) | (access->loads ? PMUKIT_TOUCH_LOAD : 0) |
	       (access->stores ? PMUKIT_TOUCH_STORE : 0);
	if (access->segmented || is_narrow(step, access))
		emit_unusual_access(builder, step, access, tag);
	else if (is_constant(step, access))
		emit_constant_record(builder, constant_address(step, access), tag);
	else
		emit_sum(builder, new_record(builder), address_of(step, access), tag);
}

/* Return: the kind of branch that the predictor has to hear of, or 0. */
static unsigned int predicted_kind(const struct step *step)
{
	unsigned int kind = shape_branch_kind(step->shape, step->taken);

	return kind == PMUKIT_WORK_JUMP || kind == PMUKIT_WORK_FAR_BRANCH ? 0 : kind;
}

/* A fetch that changes nothing can still say whose accesses follow, where REFERENCE_OWNER() cannot.
 */
static bool needs_naming(const struct builder *builder, const struct step *step)
{
	uint64_t last = step_end(step) - 1;

	return engine.options.attributes && step->shape->accesses[0].size &&
	       (step->pc >> LINE_SHIFT != builder->line || last >> LINE_SHIFT != builder->line ||
		(step->shape->flags & SHAPE_REPEATS) || !REFERENCE_OWNER(last));
}

/* One record for each line, which is quickest to simulate. */
static void emit_fetch(struct builder *builder, const struct step *step)
{
	bool named = needs_naming(builder, step);

	for (uint64_t line = step->pc >> LINE_SHIFT; line << LINE_SHIFT < step_end(step); line++) {
		uint64_t address = line << LINE_SHIFT, bit = 1UL << line % 64;

		if (!named && builder->page == page_down(address) && (builder->lines & bit))
			continue;
		if (builder->page != page_down(address) || !engine.options.fetch_once_a_page)
			builder->lines = 0;
		builder->page = page_down(address);
		builder->lines |= bit;
		builder->line = line;
		emit_constant_record(builder, MAX(address, step->pc),
				     PMUKIT_TOUCH_FETCH | PMUKIT_TOUCH_SIZE(1));
	}
}

static bool has_second_stream(void)
{
	return references_streams(&engine.mode) == STREAMS;
}

/* Return: where byte @byte of the newest branch record is, once @code has run. */
static struct address reach_branch_record(const struct builder *builder, uint8_t **code,
					  unsigned int byte)
{
	struct holds holds = builder->holds;

	if (!has_second_stream())
		return record_at(builder, builder->records - 1, byte);
	*code = emit_load(*code, holds.temporary, SLOT_SECOND_CURSOR);
	return (struct address){ holds.temporary, NO_INDEX, 0,
				 (holds.second_records - 1) * RECORD_BYTES + (int)byte };
}

static struct address new_branch_record(struct builder *builder)
{
	if (has_second_stream())
		builder->holds.second_records++;
	else
		builder->records++;
	return reach_branch_record(builder, &builder->code, 0);
}

static void emit_branch_record(struct builder *builder, const struct step *step, unsigned int kind)
{
	uint64_t record =
		touch_record(step->pc, PMUKIT_TOUCH_SIZE(step->shape->length) | PMUKIT_TOUCH_FETCH |
					       PMUKIT_TOUCH_BRANCH(kind));
	struct address at;

	if (!has_second_stream()) {
		emit_constant_record(builder, record, record & ~touch_record(-1UL, 0));
		return;
	}
	at = new_branch_record(builder);

	builder->code = emit_32(emit_on_memory(builder->code, 0, 0xc7, 0, at), (uint32_t)record);
	at.displacement += 4;
	builder->code =
		emit_32(emit_on_memory(builder->code, 0, 0xc7, 0, at), (uint32_t)(record >> 32));
}

void touch_emit_step(struct builder *builder, const struct step *step)
{
	const struct shape *shape = step->shape;
	unsigned int kind = predicted_kind(step);
	uint64_t owner = engine.options.attributes ? REFERENCE_OWNER(step_end(step) - 1) : 0;

	if (kind && engine.mode.streams[STREAM_BRANCHES])
		emit_branch_record(builder, step, kind);
	if (!engine.mode.streams[STREAM_MEMORY])
		return;
	emit_fetch(builder, step);
	if (shape->flags & SHAPE_REPEATS) {
		/* The runtime makes the records, from where the pointers were and where they end.
		 */
		builder->code = emit_store(emit_store(builder->code, SLOT_REPEAT_RSI, RSI),
					   SLOT_REPEAT_RDI, RDI);
		builder->code = emit_32(emit_on_slot(builder->code, 0, 0xc7, 0, SLOT_REPEAT_SHAPE),
					(uint32_t)(shape - shapes));
		return;
	}
	for (unsigned int i = 0; i < SHAPE_ACCESSES && shape->accesses[i].size; i++)
		emit_access(builder, step, &shape->accesses[i],
			    owner | (!i && shape->accesses[i].loads ? PMUKIT_TOUCH_FIRST_LOAD : 0));
}

void touch_emit_target(struct builder *builder)
{
	if (engine.mode.streams[STREAM_BRANCHES])
		emit_tagged(builder, new_branch_record(builder), R11,
			    PMUKIT_TOUCH_FETCH | PMUKIT_TOUCH_SIZE(1) |
				    PMUKIT_TOUCH_BRANCH(PMUKIT_TOUCH_TARGET));
}

uint8_t *touch_emit_other_direction(const struct builder *builder, uint8_t *code,
				    const struct step *step)
{
	uint64_t tag = PMUKIT_TOUCH_BRANCH(step->taken ? PMUKIT_WORK_COND_NOT_TAKEN
						       : PMUKIT_WORK_COND_TAKEN);
	struct address at;

	if (!engine.mode.streams[STREAM_BRANCHES])
		return code;
	at = reach_branch_record(builder, &code, RECORD_BYTES - 1);
	return EMIT(emit_on_memory(code, 0, 0xc6, 0, at), (uint8_t)(tag >> 56));
}

uint8_t *touch_emit_leaving(const struct builder *builder, uint8_t *code)
{
	struct holds holds = builder->holds;

	if (!holds_any(holds))
		return code;
	code = emit_on_memory(code, REX_W, 0x8d, holds.cursor,
			      record_at(builder, builder->records, 0));
	code = emit_store(code, SLOT_CURSOR, holds.cursor);
	if (holds.second_records) {
		struct address end = reach_branch_record(builder, &code, RECORD_BYTES);

		code = emit_on_memory(code, REX_W, 0x8d, holds.temporary, end);
		code = emit_store(code, SLOT_SECOND_CURSOR, holds.temporary);
	}
	return emit_load(emit_load(code, holds.cursor, SLOT_HELD_CURSOR), holds.temporary,
			 SLOT_HELD_TEMPORARY);
}
