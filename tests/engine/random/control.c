// SPDX-License-Identifier: MIT
/*
 * Random control flow. It always ends: loops are counted, and a function calls only earlier ones.
 * Transfers leave the flags alone wherever they can, so that flags are live across them.
 */
#include "generator.h"

#define OPERATION_COST 3
#define USER_CODE      0x33 /* Linux's selectors */
#define USER_DATA      0x2b

typedef unsigned int statement(struct generator *g, unsigned int budget);

static struct label jump_forward(struct generator *g)
{
	EMIT(g, "\xe9");
	return emit_forward(g, 4);
}

static struct label call_forward(struct generator *g)
{
	EMIT(g, "\xe8");
	return emit_forward(g, 4);
}

static struct label address_forward(struct generator *g, unsigned int reg)
{
	emit_wide(g, 0x8d, reg, at_address(here(g)));
	return (struct label){ here(g), 4 };
}

static void drop_from_stack(struct generator *g, int words)
{
	emit_wide(g, 0x8d, RSP, on_stack(8 * words));
}

static void maybe_prefix(struct generator *g)
{
	if (!below(g, 8))
		emit_bytes(g, &"\x2e\x3e\xf2"[below(g, 3)], 1); /* hints, notrack, bnd */
}

static void emit_return(struct generator *g)
{
	emit_bytes(g, "\xf3", below(g, 4) ? 0 : 1);
	EMIT(g, "\xc3");
}

/* Return: a condition that is random, or rare, or that turns round in mid-run. */
static unsigned int emit_condition(struct generator *g)
{
	switch (below(g, 4)) {
	case 0:
		emit_wide(g, 0x81, 7, at_fs(ROUND_OFFSET)); /* cmp */
		emit_number(g, below(g, g->rounds), 4);
		return 2 + below(g, 2);
	case 1:
		emit_wide(g, 0xf7, 0, in_register(any_register(g))); /* test */
		emit_number(g, (2U << below(g, 10)) - 1, 4);
		return 4 + below(g, 2);
	default:
		return below(g, 16);
	}
}

static struct label branch_forward(struct generator *g, unsigned int condition, size_t size)
{
	maybe_prefix(g);
	emit_number(g, size == 1 ? 0x70 | condition : 0x800f | condition << 8, size == 1 ? 1 : 2);
	return emit_forward(g, size);
}

static unsigned int operation(struct generator *g, unsigned int budget)
{
	(void)budget;
	emit_operation(g);
	return OPERATION_COST;
}

static unsigned int if_else(struct generator *g, unsigned int budget)
{
	struct label otherwise = branch_forward(g, emit_condition(g), 4), end;
	unsigned int cost = emit_block(g, budget / 2);

	end = jump_forward(g);
	bind(g, otherwise);
	cost += emit_block(g, budget / 2);
	bind(g, end);
	return cost / 2 + 3;
}

static unsigned int short_skip(struct generator *g, unsigned int budget)
{
	struct label end;

	if (below(g, 6)) {
		end = branch_forward(g, emit_condition(g), 1);
	} else {
		EMIT(g, "\xeb");
		end = emit_forward(g, 1);
	}
	if (below(g, 6)) /* or else both ways lead to the next instruction */
		operation(g, budget);
	bind(g, end);
	return OPERATION_COST;
}

static unsigned int skip_if_count_is_zero(struct generator *g, unsigned int budget)
{
	bool only_ecx = below(g, 2);
	struct label end;

	emit_push(g, RCX);
	emit_constant(g, RCX, (uint64_t)below(g, 2) << 32);
	emit_number(g, 0xc1900f | below(g, 16) << 8, 3); /* setcc %cl */
	emit_bytes(g, "\x67", only_ecx);
	EMIT(g, "\xe3");
	end = emit_forward(g, 1);
	operation(g, budget);
	bind(g, end);
	emit_pop(g, RCX);
	return 7;
}

static unsigned int counted_loop(struct generator *g, unsigned int budget)
{
	unsigned int times = 1 + below(g, budget < 40 ? 3 : 9), cost;
	uint64_t top;

	emit_number(g, 0x6a | times << 8, 2); /* push */
	top = here(g);
	cost = emit_block(g, budget / times);
	EMIT(g, "\x48\xff\x0c\x24\x0f\x85"); /* decq (%rsp); jnz */
	emit_displacement(g, top, 4);
	drop_from_stack(g, 1);
	return times * (cost + 2) + 2;
}

static unsigned int loop_instruction(struct generator *g, unsigned int budget)
{
	unsigned int times = 1 + below(g, 4);
	bool only_ecx = !below(g, 4);
	uint64_t top;

	emit_push(g, RCX);
	emit_constant(g, RCX, only_ecx ? 7ULL << 32 | times : times);
	top = here(g);
	emit_push(g, RCX);
	operation(g, budget);
	emit_pop(g, RCX);
	emit_bytes(g, "\x67", only_ecx);
	emit_number(g, 0xe0 + below(g, 3), 1); /* loopne, loope, loop */
	emit_displacement(g, top, 1);
	emit_mix(g, RCX);
	emit_pop(g, RCX);
	return 5 * times + 4;
}

/* Calls (@digit 2) or jumps (4) to the address in @reg, by way of any kind of operand. */
static void transfer_through(struct generator *g, unsigned int digit, unsigned int reg)
{
	struct operand places[] = {
		in_register(reg),
		at_address(any_data(g, 8)),
		on_stack(-8), /* where a call puts its return address */
		{ .kind = g->uses_gs ? GS_RELATIVE : FS_RELATIVE, .place = POINTER_OFFSET },
	};
	struct operand place = places[below(g, ARRAY_SIZE(places))];

	if (place.kind != IN_REGISTER)
		emit_wide(g, 0x89, reg, place);
	if (place.kind == IN_REGISTER || place.kind == RIP_RELATIVE)
		maybe_prefix(g);
	emit(g, &(struct instruction){ .opcode = 0xff, .reg = digit, .operand = place });
}

static const struct function *affordable_function(struct generator *g, unsigned int budget)
{
	for (int tries = 0; g->nr_functions && tries < 8; tries++) {
		const struct function *function = &g->functions[below(g, g->nr_functions)];

		if (function->cost <= budget)
			return function;
	}
	return NULL;
}

static bool within_reach(const struct generator *g, uint64_t address)
{
	return address - here(g) + (1U << 30) < 1U << 31;
}

static unsigned int call(struct generator *g, unsigned int budget)
{
	const struct function *one = affordable_function(g, budget);
	const struct function *other = affordable_function(g, budget);
	unsigned int reg = any_register(g);
	struct label chosen;

	if (!one || !other)
		return operation(g, budget);
	if (within_reach(g, one->address) && below(g, 3)) {
		EMIT(g, "\xe8");
		emit_displacement(g, one->address, 4);
		return one->cost + 1;
	}
	emit_push(g, reg);
	emit_constant(g, reg, one->address);
	chosen = branch_forward(g, emit_condition(g), 1);
	emit_constant(g, reg, other->address);
	bind(g, chosen);
	transfer_through(g, 2, reg);
	emit_pop(g, reg);
	return (one->cost + other->cost) / 2 + 7;
}

static unsigned int jump_table(struct generator *g, unsigned int budget)
{
	unsigned int index = any_register(g), base = register_besides(g, index);
	unsigned int cases = below(g, 2) ? 8 : 2, cost = 0;
	struct label table, ends[8];
	uint64_t entries;

	emit_push(g, index);
	emit_push(g, base);
	emit_wide(g, 0x83, 4, in_register(index)); /* and */
	emit_number(g, cases - 1, 1);
	table = address_forward(g, base);
	maybe_prefix(g);
	emit(g, &(struct instruction){
			.opcode = 0xff, .reg = 4, .operand = { INDEXED, base, index, 0 } });
	bind(g, table);
	entries = here(g);
	for (unsigned int i = 0; i < cases; i++)
		emit_number(g, 0, 8);
	for (unsigned int i = 0; i < cases; i++) {
		patch_number(g, entries + 8 * i, here(g), 8);
		emit_pop(g, base);
		emit_pop(g, index);
		cost += emit_block(g, budget / cases);
		ends[i] = jump_forward(g);
	}
	for (unsigned int i = 0; i < cases; i++)
		bind(g, ends[i]);
	return cost / cases + 8;
}

/* What lies below the stack pointer must survive any jump. */
static unsigned int jump_over_red_zone(struct generator *g, unsigned int budget)
{
	struct operand slot = on_stack(-16 - 8 * (int)below(g, 15));
	unsigned int reg = any_register(g);
	struct label target;

	(void)budget;
	emit_push(g, reg);
	emit_wide(g, 0x89, any_register(g), slot);
	target = address_forward(g, reg);
	transfer_through(g, 4, reg);
	emit_number(g, random_bits(g), below(g, 8)); /* never decoded by the CPU */
	bind(g, target);
	emit_wide(g, 0x13, register_besides(g, reg), slot); /* adc */
	emit_pop(g, reg);
	return 7;
}

static unsigned int overlapping_instructions(struct generator *g, unsigned int budget)
{
	struct label inside = branch_forward(g, below(g, 16), 1);

	(void)budget;
	EMIT(g, "\x3d"); /* cmp $imm32, %eax */
	bind(g, inside);
	EMIT(g, "\xf5\x48\x93\x90"); /* cmc; xchg %rbx, %rax; nop */
	return 3;
}

static unsigned int unpaired_call_or_return(struct generator *g, unsigned int budget)
{
	unsigned int reg = any_register(g);
	struct label target;

	(void)budget;
	emit_push(g, reg);
	if (below(g, 2)) {
		bind(g, call_forward(g));
		emit_pop(g, reg);
	} else {
		target = address_forward(g, reg);
		emit_push(g, reg);
		emit_return(g);
		bind(g, target);
	}
	emit_mix(g, reg);
	emit_pop(g, reg);
	return 6;
}

static unsigned int return_and_pop(struct generator *g, unsigned int budget)
{
	struct label callee, end;
	unsigned int cost;

	emit_push(g, any_register(g));
	callee = call_forward(g);
	end = jump_forward(g);
	bind(g, callee);
	cost = emit_block(g, budget / 2);
	emit_wide(g, 0x13, any_register(g), on_stack(0)); /* adc the return address */
	EMIT(g, "\xc2\x08\x00");
	bind(g, end);
	return cost + 5;
}

static unsigned int return_elsewhere(struct generator *g, unsigned int budget)
{
	struct label callee = call_forward(g), usual_end = jump_forward(g), end, unchanged;

	operation(g, budget);
	end = jump_forward(g);
	bind(g, callee);
	unchanged = branch_forward(g, emit_condition(g), 1);
	EMIT(g, "\x48\x83\x04\x24\x05"); /* addq $5, (%rsp): past the first jump */
	bind(g, unchanged);
	emit_return(g);
	bind(g, usual_end);
	bind(g, end);
	return 8;
}

static unsigned int return_past_a_frame(struct generator *g, unsigned int budget)
{
	struct label outer = call_forward(g), end = jump_forward(g), inner, stay;

	bind(g, outer);
	inner = call_forward(g);
	operation(g, budget);
	emit_return(g);
	bind(g, inner);
	stay = branch_forward(g, emit_condition(g), 1);
	drop_from_stack(g, 1);
	bind(g, stay);
	emit_return(g);
	bind(g, end);
	return 9;
}

static unsigned int recursion(struct generator *g, unsigned int budget)
{
	unsigned int depth = below(g, budget / 8 < 40 ? budget / 8 + 1 : 40);
	struct label callee, end, bottom;
	uint64_t entry;

	emit_push(g, RCX);
	emit_constant(g, RCX, depth);
	callee = call_forward(g);
	end = jump_forward(g);
	bind(g, callee);
	entry = here(g);
	EMIT(g, "\xe3"); /* jrcxz */
	bottom = emit_forward(g, 1);
	EMIT(g, "\x48\x8d\x49\xff\xe8"); /* lea -1(%rcx), %rcx; call */
	emit_displacement(g, entry, 4);
	operation(g, budget);
	bind(g, bottom);
	emit_return(g);
	bind(g, end);
	emit_pop(g, RCX);
	return 7 * depth + 7;
}

static unsigned int system_call(struct generator *g)
{
	EMIT(g, "\x50\x57");	  /* push %rax, %rdi */
	emit_constant(g, RAX, 3); /* close(-1) */
	emit_constant(g, RDI, UINT32_MAX);
	EMIT(g, "\x0f\x05");
	emit_wide(g, 0x11, RAX, at_fs(24));	 /* adc */
	EMIT(g, "\x49\x81\xe3\xd5\x0c\x00\x00"); /* and $0xcd5, %r11: no trap flag */
	emit_mix(g, RCX);
	EMIT(g, "\x5f\x58");
	return 10;
}

static unsigned int far_transfer(struct generator *g)
{
	unsigned int reg = any_register(g), kind = below(g, here(g) < 1U << 30 ? 4 : 2);
	struct label target, end;

	emit_push(g, reg);
	if (kind == 0) {
		emit_wide(g, 0x89, RSP, in_register(reg));
		emit_number(g, 0x6a | USER_DATA << 8, 2);
		emit_push(g, reg);
		emit_clean_flags(g);
	}
	target = address_forward(g, reg);
	if (kind < 2) {
		emit_number(g, 0x6a | USER_CODE << 8, 2);
		emit_push(g, reg);
		emit_bytes(g, kind ? "\x48\xcb" : "\x48\xcf", 2); /* lretq, iretq */
		bind(g, target);
	} else {
		/* Only the pointer with a 32-bit offset means the same to Intel and AMD. */
		emit_wide(g, 0x89, reg, on_stack(-16));
		emit_number(g, 0xf42444c6 | (uint64_t)USER_CODE << 32, 5); /* movb to -12(%rsp) */
		emit(g, &(struct instruction){ .opcode = 0xff,
					       .reg = kind == 2 ? 3 : 5, /* lcall, ljmp */
					       .operand = on_stack(-16) });
		end = jump_forward(g);
		bind(g, target);
		emit_bytes(g, "\xcb", kind == 2); /* lret */
		bind(g, end);
	}
	emit_pop(g, reg);
	return 9;
}

/* Now and then, rewrites the operand of an instruction just ahead. */
static unsigned int self_modification(struct generator *g)
{
	struct label unchanged, field;

	emit_wide(g, 0xf7, 0, at_fs(ROUND_OFFSET)); /* test */
	emit_number(g, g->rounds > 100 ? 0x3ff : 1, 4);
	unchanged = branch_forward(g, 5, 1);
	emit(g, &(struct instruction){ .opcode = 0x89, .operand = at_address(here(g)) });
	field = (struct label){ here(g), 4 };
	bind(g, unchanged);
	EMIT(g, "\x48\x81\xd3"); /* adc $imm32, %rbx */
	bind(g, field);
	emit_number(g, 0, 4);
	return 4;
}

static unsigned int rarity(struct generator *g, unsigned int budget)
{
	if (g->writable_code && below(g, 2))
		return self_modification(g);
	if (g->far_transfers && below(g, 2))
		return far_transfer(g);
	return below(g, 4) ? operation(g, budget) : system_call(g);
}

unsigned int emit_block(struct generator *g, unsigned int budget)
{
	static statement *const kinds[] = {
		if_else,
		if_else,
		short_skip,
		short_skip,
		short_skip,
		skip_if_count_is_zero,
		counted_loop,
		loop_instruction,
		call,
		call,
		call,
		jump_table,
		jump_over_red_zone,
		overlapping_instructions,
		unpaired_call_or_return,
		return_and_pop,
		return_elsewhere,
		return_past_a_frame,
		recursion,
		rarity,
	};
	unsigned int cost = 0;

	while (cost < budget) {
		unsigned int share = 1 + below(g, budget - cost < 150 ? budget - cost : 150);

		if (budget < 2 * OPERATION_COST || below(g, 2))
			cost += operation(g, share);
		else
			cost += kinds[below(g, ARRAY_SIZE(kinds))](g, share);
	}
	return cost;
}

void emit_function(struct generator *g, unsigned int budget)
{
	struct function function = { .address = here(g) };
	const struct function *tail = affordable_function(g, budget / 2);
	bool frame = !below(g, 3);

	if (!below(g, 4))
		EMIT(g, "\xf3\x0f\x1e\xfa"); /* endbr64 */
	if (frame)
		EMIT(g, "\x55\x54"); /* push %rbp, %rsp */
	function.cost = emit_block(g, budget) + 2;
	if (frame)
		EMIT(g, "\x5d\xc9"); /* pop %rbp; leave */
	if (tail && within_reach(g, tail->address) && !below(g, 3)) {
		EMIT(g, "\xe9");
		emit_displacement(g, tail->address, 4);
		function.cost += tail->cost;
	} else {
		emit_return(g);
	}
	g->functions[g->nr_functions++] = function;
}
