/* SPDX-License-Identifier: MIT */
/*
 * Finds a fused branch in the sampled code. Zen fuses a conditional branch with a CMP, TEST, ADD,
 * SUB, INC, DEC, AND, OR or XOR before it, and its LBR then gives that instruction as the source.
 */
#include "amd.h"

#define MAX_INSTRUCTION 15

#define PREFIX_OPERAND_SIZE 0x66
#define REX_WIDE	    0x08

/* Room for both instructions. What could not be read is zero, which is no branch. */
struct code {
	uint8_t bytes[2 * MAX_INSTRUCTION];
	unsigned int at;
};

static uint8_t next_byte(struct code *code)
{
	return code->at < sizeof(code->bytes) ? code->bytes[code->at++] : 0;
}

/* Segments, sizes and REPNE, which also marks a branch as bounded. */
static bool is_prefix(uint8_t byte)
{
	return (byte & 0xE7) == 0x26 || (byte & 0xFC) == 0x64 || byte == 0xF2;
}

/* Steps over ModR/M, SIB and the displacement. Returns ModR/M's extension of the opcode. */
static unsigned int skip_operand(struct code *code)
{
	uint8_t modrm = next_byte(code);
	uint32_t mode = field(modrm, 7, 6), base = field(modrm, 2, 0);

	if (mode != 3 && base == 4)
		base = field(next_byte(code), 2, 0);
	if (mode == 1)
		code->at += 1;
	else if (mode == 2 || (mode == 0 && base == 5))
		code->at += 4;
	return field(modrm, 5, 3);
}

/* Steps over the first instruction. Returns false if it is of no kind that fuses. */
static bool skip_fusible(struct code *code, bool long_mode)
{
	uint8_t opcode = next_byte(code);
	unsigned int immediate = 4;

	for (; is_prefix(opcode); opcode = next_byte(code))
		if (opcode == PREFIX_OPERAND_SIZE)
			immediate = 2;
	if ((opcode & 0xF0) == 0x40) {
		if (!long_mode) /* INC or DEC, where 64-bit code has REX */
			return true;
		if (opcode & REX_WIDE)
			immediate = 4;
		opcode = next_byte(code);
	}
	/* An even opcode works on bytes, and 0x83 extends one. */
	if (!(opcode & 1) || opcode == 0x83)
		immediate = 1;
	if ((opcode < 0x40 && !(opcode & 4)) || (opcode & 0xFE) == 0x84) {
		skip_operand(code);
		return true;
	}
	if ((opcode & 0xFE) == 0xFE)
		return skip_operand(code) <= 1;
	if ((opcode & 0xFE) == 0xF6) {
		if (skip_operand(code))
			return false;
	} else if ((opcode & 0xFC) == 0x80) {
		skip_operand(code);
	} else if ((opcode & 0xC6) != 0x04 && (opcode & 0xFE) != 0xA8) { /* on the accumulator */
		return false;
	}
	code->at += immediate;
	return true;
}

/* Whether the next instruction is a conditional branch that leads to @branch's target. */
static bool branch_follows(struct code *code, const struct pmukit_branch *branch)
{
	uint8_t opcode = next_byte(code);
	uint64_t displacement = 0;
	unsigned int bits = 8;

	while (is_prefix(opcode))
		opcode = next_byte(code);
	if (opcode == 0x0F && (next_byte(code) & 0xF0) == 0x80)
		bits = 32;
	else if ((opcode & 0xF0) != 0x70)
		return false;
	for (unsigned int shift = 0; shift < bits; shift += 8)
		displacement |= (uint64_t)next_byte(code) << shift;
	return branch->from + code->at + (uint64_t)sign_extend(displacement, bits) == branch->to;
}

/* The LBR does not say whether the code was 64-bit, but only the right guess meets the target. */
unsigned int pk_amd_fused_length(const struct cpu *cpu, const struct pmukit_branch *branch)
{
	struct code code = { 0 };

	if (!cpu->host.read_code(cpu->host_context, branch->from, code.bytes, sizeof(code.bytes)))
		return 0;
	for (int long_mode = 1; long_mode >= 0; long_mode--) {
		unsigned int length;

		code.at = 0;
		if (!skip_fusible(&code, long_mode))
			continue;
		length = code.at;
		if (branch_follows(&code, branch))
			return length;
	}
	return 0;
}
