/* SPDX-License-Identifier: MIT */
/* Reads the fields of an instruction's prefix, ModRM byte and SIB byte. */
#include "engine/translate/fields.h"

#include "engine/translate/emit.h"

unsigned int operand_extensions(const struct step *step)
{
	const struct shape *shape = step->shape;
	const unsigned int byte = step->bytes[(shape->extension_at - 1U) % STEP_BYTES];

	return (shape->flags & SHAPE_INVERTED_EXTENSION ? ~byte >> 5 : byte) & 7 &
	       all_if(shape->extension_at);
}

/* Forms come in no order, so this has no branches. */
struct address operand_parts(const struct step *step)
{
	const struct shape *shape = step->shape;
	const uint8_t *field = step->bytes + shape->modrm_at;
	const unsigned int extensions = operand_extensions(step), mod = field[0] >> 6;
	const bool has_sib = (field[0] & 7) == RM_SIB;
	const unsigned int last = field[has_sib], sib = all_if(has_sib);
	const unsigned int no_base = all_if(!mod & ((last & 7) == RM_NO_BASE));
	uint32_t bytes;

	memcpy(&bytes, (const uint8_t *)step + offsetof(struct step, bytes) + shape->key_length,
	       sizeof(bytes));
	return (struct address){
		.base = (last & 7) | (extensions & REX_B) << 3 | (NO_REGISTER & no_base),
		.index = (((last >> 3 & 7) | (extensions & REX_X) << 2) & sib) | (NO_INDEX & ~sib),
		.scale = last >> 6 & sib,
		.displacement = (int32_t)(((uint32_t)((int8_t)bytes * shape->displacement_scale) &
					   all_if(mod == 1)) |
					  (bytes & (all_if(mod > 1) | no_base))),
	};
}

static unsigned int named_by_reg(const struct step *step)
{
	return registers_in_fields(step, step->shape->fields & FIELD_REG_IS_GPR);
}

static unsigned int named_by_rm(const struct step *step)
{
	struct address address;

	if (!(step->shape->fields & FIELD_RM_IS_ADDRESS))
		return registers_in_fields(step, step->shape->fields & FIELD_RM_IS_GPR);
	address = operand_parts(step);
	return (address.base == NO_REGISTER ? 0 : 1U << address.base) |
	       (address.index == NO_INDEX ? 0 : 1U << address.index);
}

unsigned int step_registers(const struct step *step)
{
	return step->shape->fixed_registers | named_by_reg(step) | named_by_rm(step);
}

static unsigned int named_first(const struct step *step)
{
	return step->shape->fields & FIELD_RM_IS_FIRST ? named_by_rm(step) : named_by_reg(step);
}

unsigned int step_overwritten_register(const struct step *step)
{
	unsigned int dead;

	if (!(step->shape->flags & SHAPE_OVERWRITES))
		return NO_REGISTER;
	dead = named_first(step) & ~(named_by_reg(step) & named_by_rm(step)) & ~(1U << RSP);
	return dead ? (unsigned int)__builtin_ctz(dead) : NO_REGISTER;
}

unsigned int step_dead_register(const struct step *step)
{
	return step->shape->work.kinds[PMUKIT_WORK_LOADS] ? NO_REGISTER
							  : step_overwritten_register(step);
}

bool step_stores_to_stack(const struct step *step)
{
	const struct shape *shape = step->shape;

	for (unsigned int i = 0; i < SHAPE_ACCESSES; i++) {
		const struct memory_access *access = &shape->accesses[i];

		if (!access->stores)
			continue;
		if (access->base != ACCESS_EXPLICIT)
			return access->base == RSP;
		return !(shape->flags & SHAPE_ADDRESS_32) && operand_parts(step).base == RSP &&
		       operand_parts(step).index == NO_INDEX;
	}
	return false;
}

int step_stack_movement(const struct step *step)
{
	const struct shape *shape = step->shape;
	const struct memory_access *access = &shape->accesses[0];
	const uint8_t opcode = step->bytes[shape->key_length - 1];
	const uint8_t push = 0x50, pop_rsp = 0x5c, near_return = 0xc3;

	if (shape->operation == OP_INDIRECT_CALL)
		return -(int)sizeof(uint64_t);
	if (access->base != RSP || shape->modrm_at ||
	    !(shape->operation == OP_CALL || opcode == near_return ||
	      (opcode / 16 == push / 16 && (opcode != pop_rsp || operand_extensions(step)))))
		return 0;
	return access->stores ? -access->size : access->size;
}

/* Changes the register in the three bits of *@byte from @shift on, which is R8 or above if @high.
 */
static void rename_field(uint8_t *byte, unsigned int shift, bool high, enum gpr from, enum gpr to)
{
	if (high && (*byte >> shift & 7) == (from & 7))
		*byte ^= (uint8_t)((from ^ to) << shift);
}

void rename_register(const struct step *step, uint8_t *copy, enum gpr from, enum gpr to)
{
	const struct shape *shape = step->shape;
	const unsigned int extensions = operand_extensions(step);
	uint8_t *field = copy + shape->rm_at;

	if (shape->fields & FIELD_REG_IS_GPR)
		rename_field(field, 3, extensions & REX_R, from, to);
	if ((shape->fields & FIELD_RM_IS_ADDRESS) && (*field & 7) == RM_SIB)
		rename_field(++field, 3, extensions & REX_X, from, to);
	if (shape->fields & (FIELD_RM_IS_ADDRESS | FIELD_RM_IS_GPR))
		rename_field(field, 0, extensions & REX_B, from, to);
}
