// SPDX-License-Identifier: MIT
/*
 * Random straight-line code. Most of it is reversible, so that one wrong bit anywhere is still
 * there at the end.
 */
#include "generator.h"

enum trait {
	WIDE = 1 << 0,
	ANY_WIDTH = 1 << 1,
	MEMORY_ONLY = 1 << 2,
	OVERWRITES = 1 << 3, /* its register */
	ONLY_CARRY = 1 << 4, /* leaves other flags undefined */
	CONDITION = 1 << 5,  /* in the opcode's low digit */
	SECOND = 1 << 6,     /* has a vvvv operand */
	VECTOR = 1 << 7,
	ANY_LENGTH = 1 << 8,
	BROADCAST = 1 << 9,
	MASK_REGISTER = 1 << 10,
	NEEDS_V3 = 1 << 11,
	NEEDS_V4 = 1 << 12,
};

#define REG  (-1) /* the ModRM digit names a register */
#define AVX  (VECTOR | NEEDS_V3)
#define AVX3 (VECTOR | NEEDS_V4 | ANY_LENGTH)

struct form {
	enum encoding encoding;
	uint8_t prefix, map, opcode, immediate_size;
	int digit;
	unsigned int traits;
};

static const struct form integer_forms[] = {
	{ LEGACY, 0, 0, 0x01, 0, REG, WIDE },				      /* add */
	{ LEGACY, 0, 0, 0x03, 0, REG, WIDE },				      /* add */
	{ LEGACY, 0, 0, 0x11, 0, REG, WIDE },				      /* adc */
	{ LEGACY, 0, 0, 0x13, 0, REG, WIDE },				      /* adc */
	{ LEGACY, 0, 0, 0x1b, 0, REG, WIDE },				      /* sbb */
	{ LEGACY, 0, 0, 0x2b, 0, REG, WIDE },				      /* sub */
	{ LEGACY, 0, 0, 0x33, 0, REG, WIDE },				      /* xor */
	{ LEGACY, 0, 0, 0x39, 0, REG, ANY_WIDTH },			      /* cmp */
	{ LEGACY, 0, 0, 0x85, 0, REG, ANY_WIDTH },			      /* test */
	{ LEGACY, 0, 0, 0x87, 0, REG, WIDE },				      /* xchg */
	{ LEGACY_NO_REX, 0, 0, 0x02, 0, REG, MEMORY_ONLY },		      /* add to AL ... BH */
	{ LEGACY_NO_REX, 0, 0, 0x30, 0, REG, MEMORY_ONLY },		      /* xor from them */
	{ LEGACY, 0x66, 0, 0x03, 0, REG, 0 },				      /* add 16 bits */
	{ LEGACY, 0x66, 0, 0x81, 2, 2, 0 },				      /* adc imm16 */
	{ LEGACY, 0, 0, 0x81, 4, 0, WIDE },				      /* add imm32 */
	{ LEGACY, 0, 0, 0x83, 1, 3, WIDE },				      /* sbb imm8 */
	{ LEGACY, 0, 0, 0x80, 1, 7, 0 },				      /* cmp imm8 */
	{ LEGACY, 0, 0, 0xf7, 4, 0, ANY_WIDTH },			      /* test imm32 */
	{ LEGACY, 0, 0, 0xc6, 1, 0, MEMORY_ONLY },			      /* mov imm8 */
	{ LEGACY, 0, 0, 0xff, 0, 0, WIDE },				      /* inc */
	{ LEGACY, 0, 0, 0xff, 0, 1, WIDE },				      /* dec */
	{ LEGACY, 0, 0, 0xf7, 0, 2, WIDE },				      /* not */
	{ LEGACY, 0, 0, 0xf7, 0, 3, WIDE },				      /* neg */
	{ LEGACY, 0, 0, 0xd1, 0, 0, WIDE },				      /* rol */
	{ LEGACY, 0, 0, 0xd1, 0, 3, WIDE },				      /* rcr */
	{ LEGACY, 0, 0, 0xc1, 1, 1, WIDE | ONLY_CARRY },		      /* ror imm8 */
	{ LEGACY, 0, 0, 0x8b, 0, REG, ANY_WIDTH | OVERWRITES },		      /* mov */
	{ LEGACY, 0, 0, 0x63, 0, REG, WIDE | OVERWRITES },		      /* movsxd */
	{ LEGACY, 0, 0, 0x8d, 0, REG, ANY_WIDTH | OVERWRITES | MEMORY_ONLY }, /* lea */
	{ LEGACY, 0x67, 0, 0x8d, 0, REG, WIDE | OVERWRITES | MEMORY_ONLY },   /* lea from EIP */
	{ LEGACY, 0, 0, 0x69, 4, REG, WIDE | OVERWRITES | ONLY_CARRY },	      /* imul imm32 */
	{ LEGACY, 0, 1, 0xb6, 0, REG, WIDE | OVERWRITES },		      /* movzx */
	{ LEGACY, 0, 1, 0x40, 0, REG, ANY_WIDTH | OVERWRITES | CONDITION },   /* cmovcc */
	{ LEGACY, 0, 1, 0x90, 0, 0, CONDITION | MEMORY_ONLY },		      /* setcc */
	{ LEGACY, 0, 1, 0xba, 1, 7, WIDE | ONLY_CARRY },		      /* btc imm8 */
	{ LEGACY, 0, 1, 0x1f, 0, 0, ANY_WIDTH },			      /* nop */
	{ LEGACY, 0xf0, 1, 0xc1, 0, REG, WIDE | MEMORY_ONLY },		      /* lock xadd */
	{ LEGACY, 0xf0, 1, 0xb1, 0, REG, WIDE | MEMORY_ONLY },		      /* lock cmpxchg */
	{ LEGACY, 0xf0, 1, 0xc7, 0, 1, ANY_WIDTH | MEMORY_ONLY },	      /* cmpxchg8b, 16b */
	{ LEGACY, 0xf2, 2, 0xf1, 0, REG, WIDE | OVERWRITES | NEEDS_V3 },      /* crc32 */
	{ LEGACY, 0xf3, 1, 0xb8, 0, REG, WIDE | OVERWRITES | NEEDS_V3 },      /* popcnt */
	{ VEX, 0xf2, 3, 0xf0, 1, REG, WIDE | OVERWRITES | NEEDS_V3 },	      /* rorx */
	{ VEX, 0x66, 2, 0xf7, 0, REG, WIDE | OVERWRITES | SECOND | NEEDS_V3 },		 /* shlx */
	{ VEX, 0xf2, 2, 0xf6, 0, REG, WIDE | OVERWRITES | SECOND | NEEDS_V3 },		 /* mulx */
	{ VEX, 0, 2, 0xf2, 0, REG, WIDE | OVERWRITES | SECOND | ONLY_CARRY | NEEDS_V3 }, /* andn */
};

static const struct form vector_forms[] = {
	{ LEGACY, 0x66, 1, 0xd4, 0, REG, VECTOR },				/* paddq */
	{ LEGACY, 0, 1, 0x57, 0, REG, VECTOR },					/* xorps */
	{ LEGACY, 0x66, 1, 0x70, 1, REG, VECTOR },				/* pshufd */
	{ LEGACY, 0x66, 1, 0xd6, 0, REG, VECTOR | MEMORY_ONLY },		/* movq store */
	{ LEGACY, 0x66, 1, 0x2e, 0, REG, VECTOR },				/* ucomisd */
	{ LEGACY, 0x66, 3, 0x0f, 1, REG, AVX },					/* palignr */
	{ LEGACY, 0x66, 3, 0x16, 1, REG, AVX | MEMORY_ONLY },			/* pextrd */
	{ VEX, 0x66, 1, 0xfe, 0, REG, AVX | SECOND | ANY_LENGTH },		/* vpaddd */
	{ VEX, 0xf3, 1, 0x7f, 0, REG, AVX | ANY_LENGTH },			/* vmovdqu store */
	{ VEX, 0x66, 2, 0x17, 0, REG, AVX | ANY_LENGTH },			/* vptest */
	{ VEX, 0x66, 3, 0x02, 1, REG, AVX | SECOND | ANY_LENGTH },		/* vpblendd */
	{ VEX, 0x66, 3, 0x4c, 1, REG, AVX | SECOND | ANY_LENGTH },		/* vpblendvb */
	{ VEX, 0, 1, 0x90, 0, REG, MASK_REGISTER | MEMORY_ONLY | NEEDS_V4 },	/* kmovw load */
	{ VEX, 0, 1, 0x91, 0, REG, MASK_REGISTER | MEMORY_ONLY | NEEDS_V4 },	/* kmovw store */
	{ EVEX, 0x66, 1, 0xd4, 0, REG, AVX3 | WIDE | SECOND | BROADCAST },	/* vpaddq */
	{ EVEX, 0xf3, 1, 0x7f, 0, REG, AVX3 | ANY_WIDTH },			/* vmovdqu32, 64 */
	{ EVEX, 0x66, 2, 0x76, 0, REG, AVX3 | ANY_WIDTH | SECOND },		/* vpermi2d, q */
	{ EVEX, 0x66, 3, 0x03, 1, REG, AVX3 | ANY_WIDTH | SECOND | BROADCAST }, /* valignd, q */
};

uint64_t any_data(struct generator *g, unsigned int alignment)
{
	uint64_t island = g->region->islands[below(g, ISLANDS)];

	return island + below(g, (ISLAND_SIZE - 64) / alignment) * alignment;
}

static struct operand any_memory(struct generator *g)
{
	switch (below(g, 8)) {
	case 0:
		return at_fs(16 * below(g, (ISLAND_SIZE - 64) / 16));
	case 1:
		return (struct operand){ .kind = g->uses_gs ? GS_RELATIVE : FS_RELATIVE };
	default:
		return at_address(any_data(g, 16));
	}
}

static bool host_runs(const struct form *form)
{
	if (form->traits & NEEDS_V4)
		return __builtin_cpu_supports("avx512vl");
	return !(form->traits & NEEDS_V3) ||
	       (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"));
}

static unsigned int register_for(struct generator *g, const struct form *form)
{
	if (form->traits & MASK_REGISTER || form->encoding == LEGACY_NO_REX)
		return below(g, 8);
	if (form->traits & VECTOR)
		return below(g, form->encoding == EVEX ? 32 : 16);
	return any_register(g);
}

static struct instruction fill_in(struct generator *g, const struct form *form)
{
	unsigned int traits = form->traits;
	struct instruction in = {
		.encoding = form->encoding,
		.prefix = form->prefix,
		.map = form->map,
		.opcode = form->opcode,
		.immediate_size = form->immediate_size,
		.immediate = random_bits(g),
	};

	in.opcode |= (uint8_t)(traits & CONDITION ? below(g, 16) : 0);
	in.wide = traits & WIDE || (traits & ANY_WIDTH && below(g, 2));
	in.length = traits & ANY_LENGTH ? below(g, form->encoding == EVEX ? 3 : 2) : 0;
	in.mask = form->encoding == EVEX ? below(g, 8) : 0;
	in.reg = form->digit == REG ? register_for(g, form) : (unsigned int)form->digit;
	in.second = traits & SECOND ? register_for(g, form) : 0;
	in.operand = in_register(register_for(g, form));
	if (traits & MEMORY_ONLY || in.operand.base == in.reg || below(g, 2)) {
		in.operand = any_memory(g);
		in.broadcast = traits & BROADCAST && below(g, 2);
	}
	return in;
}

static void emit_form(struct generator *g, const struct form *forms, size_t nr_forms)
{
	const struct form *form;
	struct instruction in;

	do
		form = &forms[below(g, nr_forms)];
	while (!host_runs(form));
	in = fill_in(g, form);

	if (form->traits & OVERWRITES)
		emit_push(g, in.reg);
	emit(g, &in);
	if (form->traits & OVERWRITES) {
		emit_mix(g, in.reg);
		emit_pop(g, in.reg);
	}
	if (form->traits & ONLY_CARRY)
		emit_wide(g, 0x11, any_register(g), at_fs(8)); /* adc */
}

static void integer_operation(struct generator *g)
{
	emit_form(g, integer_forms, ARRAY_SIZE(integer_forms));
}

static void vector_operation(struct generator *g)
{
	emit_form(g, vector_forms, ARRAY_SIZE(vector_forms));
}

static void mix_registers(struct generator *g)
{
	emit_mix(g, any_register(g));
}

void emit_clean_flags(struct generator *g)
{
	EMIT(g, "\x9c\x48\x81\x24\x24\xd5\x0c\x00\x00"); /* pushf; and $0xcd5, (%rsp) */
}

static void read_every_flag(struct generator *g)
{
	if (below(g, 2)) {
		EMIT(g, "\x50\x9f\x0f\x90\xc0"); /* push %rax; lahf; seto %al */
		emit_mix(g, RAX);
		emit_pop(g, RAX);
	} else {
		emit_clean_flags(g);
		emit_wide(g, 0x03, any_register(g), on_stack(0)); /* add */
		EMIT(g, "\x9d");				  /* popf */
	}
}

static void set_some_flags(struct generator *g)
{
	emit_bytes(g, &"\xf5\xf8\xf9\x9e"[below(g, 4)], 1); /* cmc, clc, stc, sahf */
}

/* These look as if they set the flags, and with a count of 0 they do not. */
static void maybe_set_flags(struct generator *g)
{
	emit_push(g, RCX);
	emit_constant(g, RCX, below(g, 2));
	switch (below(g, 3)) {
	case 0:
		emit_wide(g, 0xd3, 4, at_address(any_data(g, 8))); /* shl %cl */
		break;
	case 1:
		emit_wide(g, 0xc1, 5, in_register(any_register(g))); /* shr $0, or $64 */
		emit_number(g, 64 * below(g, 2), 1);
		break;
	default:
		emit_push(g, RDI);
		emit_wide(g, 0x8d, RDI, at_address(any_data(g, 1)));
		EMIT(g, "\xf2\xae\x5f"); /* repne scasb; pop %rdi */
		break;
	}
	emit_pop(g, RCX);
}

static void string_operation(struct generator *g)
{
	EMIT(g, "\x51\x56\x57"); /* push %rcx, %rsi, %rdi */
	emit_constant(g, RCX, below(g, 6));
	emit_wide(g, 0x8d, RSI, at_address(any_data(g, 1)));
	emit_wide(g, 0x8d, RDI, at_address(any_data(g, 1)));
	emit_bytes(g, "\xf3", below(g, 4) ? 1 : 0);
	emit_bytes(g, &"\xa4\xa5\xa6\xaa"[below(g, 4)], 1); /* movsb, movsl, cmpsb, stosb */
	emit_mix(g, RDI);
	EMIT(g, "\x5f\x5e\x59");
}

static void implicit_operands(struct generator *g)
{
	switch (below(g, 5)) {
	case 0:
		emit_wide(g, 0xff, 6, any_memory(g)); /* push */
		emit_wide(g, 0x8f, 0, any_memory(g)); /* pop */
		break;
	case 1:
		EMIT(g, "\x50\x52");		      /* push %rax, %rdx */
		emit_wide(g, 0xf7, 4, any_memory(g)); /* mul */
		emit_wide(g, 0x11, RDX, at_fs(16));   /* adc */
		EMIT(g, "\x5a\x58");
		break;
	case 2:
		EMIT(g, "\xa2"); /* mov %al to a 64-bit address */
		emit_number(g, any_data(g, 1), 8);
		break;
	case 3:
		emit_wide(g, 0xdf, 5, any_memory(g)); /* fildll */
		emit_wide(g, 0xdf, 7, any_memory(g)); /* fistpll */
		break;
	default:
		emit_push(g, RBX);
		emit_wide(g, 0x8d, RBX, at_address(g->region->islands[0]));
		EMIT(g, "\xd7\x5b"); /* xlat; pop %rbx */
		break;
	}
}

void emit_operation(struct generator *g)
{
	static void (*const kinds[])(struct generator *) = {
		integer_operation, integer_operation, integer_operation, integer_operation,
		integer_operation, integer_operation, integer_operation, vector_operation,
		vector_operation,  vector_operation,  mix_registers,	 read_every_flag,
		set_some_flags,	   maybe_set_flags,   string_operation,	 implicit_operands,
	};

	kinds[below(g, ARRAY_SIZE(kinds))](g);
}
