/* SPDX-License-Identifier: MIT */
/* Reads from an instruction's bytes what its shape leaves out: the registers that it names. */
#ifndef ENGINE_TRANSLATE_FIELDS_H
#define ENGINE_TRANSLATE_FIELDS_H

#include "engine/translate/path.h"

#define NO_INDEX   RSP
#define RM_SIB	   4
#define RM_NO_BASE 5

struct address {
	unsigned int base; /* or NO_REGISTER */
	unsigned int index;
	unsigned int scale; /* its logarithm */
	int32_t displacement;
};

static inline unsigned int all_if(bool condition)
{
	return -(unsigned int)condition;
}

/* Return: the instruction's REX.R, X and B, or their equals in a longer prefix. */
unsigned int operand_extensions(const struct step *step);

/* The operand that the ModRM byte describes. */
struct address operand_parts(const struct step *step);

/* Return: a bit for the register in REG, and for that in RM, if they are among @fields. */
static inline unsigned int registers_in_fields(const struct step *step, unsigned int fields)
{
	const struct shape *shape = step->shape;
	unsigned int rex = step->bytes[(shape->extension_at - 1U) % STEP_BYTES];
	unsigned int byte = step->bytes[shape->rm_at];
	unsigned int reg = (rex & 4) << 1 | (byte >> 3 & 7), rm = rex << 3 | (byte & 7);

	return (fields / FIELD_REG_IS_GPR & 1) << (reg & shape->reg_bits) |
	       (fields / FIELD_RM_IS_GPR & 1) << (rm & shape->rm_bits);
}

/* Return: a bit for each general register that it names or implies. */
unsigned int step_registers(const struct step *step);

/* Whether that may have any of R8 to R11. It is seldom wrong, and has no branches. */
static inline bool step_may_use_r8_to_r11(const struct step *step)
{
	const struct shape *shape = step->shape;
	const unsigned int rex = step->bytes[(shape->extension_at - 1U) % STEP_BYTES];
	const unsigned int byte = step->bytes[shape->rm_at];
	const bool has_sib = ((byte & 7) == RM_SIB) & (byte < 0xc0) & (shape->modrm_at != 0);
	const unsigned int last = step->bytes[shape->rm_at + has_sib];
	const unsigned int past_r11 = (byte >> 3 & 4) | (last >> 4 & 2) | (last >> 2 & 1);

	return (rex & ~past_r11 & 7 & all_if(shape->extension_at)) |
	       (shape->flags & SHAPE_INVERTED_EXTENSION) | shape->fixed_registers >> R8;
}

/* Return: those of them that it may write, and perhaps some that it only reads. */
static inline unsigned int step_written_registers(const struct step *step)
{
	return step->shape->fixed_written | registers_in_fields(step, step->shape->written_fields);
}

/* Return: a register that it overwrites without reading it, or NO_REGISTER. */
unsigned int step_overwritten_register(const struct step *step);

/* The same, unless it can fault. */
unsigned int step_dead_register(const struct step *step);

bool step_stores_to_stack(const struct step *step);

/* Return: how far a plain push, pop, call or return moves the stack pointer; for any other, 0. */
int step_stack_movement(const struct step *step);

/* Makes a @copy of its bytes name @to in place of @from, unless that is fixed. Both are R8 to R11.
 */
void rename_register(const struct step *step, uint8_t *copy, enum gpr from, enum gpr to);

#endif
