// SPDX-License-Identifier: MIT
/* Random choices, and the encoding of instructions. */
#include "generator.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

uint64_t random_bits(struct generator *g)
{
	uint64_t bits = g->random += 0x9e3779b97f4a7c15;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return bits ^ bits >> 31;
}

unsigned int below(struct generator *g, size_t limit)
{
	return limit ? (unsigned int)(random_bits(g) % limit) : 0;
}

unsigned int register_besides(struct generator *g, unsigned int other)
{
	unsigned int reg;

	do
		reg = below(g, 16);
	while (reg == RSP || reg == other);
	return reg;
}

unsigned int any_register(struct generator *g)
{
	return register_besides(g, RSP);
}

static void require(bool holds, const char *otherwise)
{
	if (holds)
		return;
	fprintf(stderr, "random program: %s\n", otherwise);
	abort();
}

uint64_t here(const struct generator *g)
{
	return g->region->base + g->region->size;
}

void emit_bytes(struct generator *g, const void *bytes, size_t size)
{
	require(g->region->size + size <= REGION_SIZE, "too much code");
	memcpy(g->region->code + g->region->size, bytes, size);
	g->region->size += size;
}

void emit_number(struct generator *g, uint64_t value, size_t size)
{
	emit_bytes(g, &value, size);
}

void patch_number(struct generator *g, uint64_t address, uint64_t value, size_t size)
{
	memcpy(g->region->code + (address - g->region->base), &value, size);
}

static uint64_t displacement(uint64_t from, uint64_t to, size_t size)
{
	uint64_t half = 1ULL << (8 * size - 1);

	require(to - from + half < 2 * half, "target out of reach");
	return to - from;
}

void emit_displacement(struct generator *g, uint64_t target, size_t size)
{
	emit_number(g, displacement(here(g) + size, target, size), size);
}

struct label emit_forward(struct generator *g, size_t size)
{
	emit_number(g, 0, size);
	return (struct label){ here(g), size };
}

void bind(struct generator *g, struct label label)
{
	patch_number(g, label.end - label.size, displacement(label.end, here(g), label.size),
		     label.size);
}

/* Return: the R, X and B bits. The CPU ignores those that the operand has no use for. */
static unsigned int extension_bits(struct generator *g, const struct instruction *in)
{
	const struct operand *operand = &in->operand;
	unsigned int r = (in->reg >> 3 & 1) << 2;

	switch (operand->kind) {
	case IN_REGISTER:
		return r | operand->base >> 3;
	case RIP_RELATIVE:
		return r | (below(g, 4) ? 0 : below(g, 4));
	case BASED:
		return r | operand->base >> 3;
	case INDEXED:
		return r | (operand->index >> 3) << 1 | operand->base >> 3;
	default:
		return r;
	}
}

static void emit_escape(struct generator *g, const struct instruction *in)
{
	unsigned int rxb = extension_bits(g, in), wide = in->wide;
	unsigned int selector = in->prefix == 0x66   ? 1
				: in->prefix == 0xf3 ? 2
				: in->prefix	     ? 3
						     : 0;
	unsigned int tail = wide << 7 | (~in->second & 15) << 3 | selector;

	if (in->encoding == EVEX) {
		EMIT(g, "\x62");
		emit_number(g, (~rxb & 7) << 5 | (~in->reg & 16) | in->map, 1);
		emit_number(g, tail | 4, 1);
		emit_number(g,
			    in->length << 5 | (in->broadcast ? 16 : 0) | (~in->second & 16) >> 1 |
				    in->mask,
			    1);
	} else if (in->encoding == VEX && !(rxb & 3) && !wide && in->map == 1) {
		EMIT(g, "\xc5");
		emit_number(g, (~rxb & 4) << 5 | tail | in->length << 2, 1);
	} else if (in->encoding == VEX) {
		EMIT(g, "\xc4");
		emit_number(g, (~rxb & 7) << 5 | in->map, 1);
		emit_number(g, tail | in->length << 2, 1);
	} else {
		emit_number(g, in->prefix, in->prefix ? 1 : 0);
		if (in->encoding == LEGACY && (rxb || wide))
			emit_number(g, 0x40 | wide << 3 | rxb, 1);
		emit_bytes(g, in->map == 3 ? "\x0f\x3a" : "\x0f\x38", in->map < 2 ? in->map : 2);
	}
}

static void emit_operand(struct generator *g, const struct instruction *in)
{
	const struct operand *operand = &in->operand;
	unsigned int reg = (in->reg & 7) << 3, base = operand->base & 7;

	switch (operand->kind) {
	case IN_REGISTER:
		emit_number(g, 0xc0 | reg | base, 1);
		return;
	case RIP_RELATIVE:
		emit_number(g, 0x05 | reg, 1);
		emit_displacement(g, operand->place - in->immediate_size, 4);
		return;
	case BASED:
		emit_number(g, 0x84 | reg | (0x20 | base) << 8, 2);
		break;
	case INDEXED:
		emit_number(g, 0x84 | reg | (0xc0 | (operand->index & 7) << 3 | base) << 8, 2);
		break;
	default:
		emit_number(g, 0x2504 | reg, 2);
		break;
	}
	emit_number(g, operand->place, 4);
}

void emit(struct generator *g, const struct instruction *instruction)
{
	if (instruction->operand.kind == FS_RELATIVE)
		EMIT(g, "\x64");
	if (instruction->operand.kind == GS_RELATIVE)
		EMIT(g, "\x65");
	emit_escape(g, instruction);
	emit_number(g, instruction->opcode, 1);
	emit_operand(g, instruction);
	emit_number(g, instruction->immediate, instruction->immediate_size);
}

void emit_wide(struct generator *g, uint8_t opcode, unsigned int reg, struct operand operand)
{
	emit(g, &(struct instruction){
			.opcode = opcode, .wide = true, .reg = reg, .operand = operand });
}

static void emit_with_register(struct generator *g, unsigned int opcode, unsigned int reg)
{
	if (reg >= 8)
		EMIT(g, "\x41");
	emit_number(g, opcode | (reg & 7), 1);
}

void emit_push(struct generator *g, unsigned int reg)
{
	emit_with_register(g, 0x50, reg);
}

void emit_pop(struct generator *g, unsigned int reg)
{
	emit_with_register(g, 0x58, reg);
}

void emit_constant(struct generator *g, unsigned int reg, uint64_t value)
{
	if (value >> 32) {
		emit_number(g, 0x48 | reg >> 3 | (0xb8 | (reg & 7)) << 8, 2);
		emit_number(g, value, 8);
	} else {
		emit_with_register(g, 0xb8, reg);
		emit_number(g, value, 4);
	}
}

void emit_mix(struct generator *g, unsigned int reg)
{
	unsigned int other = register_besides(g, reg);

	emit_wide(g, 0x8d, other, (struct operand){ INDEXED, other, reg, 1 }); /* lea */
}
