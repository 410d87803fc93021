/* SPDX-License-Identifier: MIT */
/* The state of the program generator, and its small assembler. */
#ifndef TESTS_ENGINE_GENERATOR_H
#define TESTS_ENGINE_GENERATOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

#define REGIONS	      3
#define REGION_SIZE   (3U << 20)
#define ISLANDS	      3
#define ISLAND_SIZE   512U
#define MAX_FUNCTIONS 256

/* Offsets from the FS base. Its first ISLAND_SIZE bytes are one more island. */
#define ROUND_OFFSET   ISLAND_SIZE
#define POINTER_OFFSET (ROUND_OFFSET + 8)

enum {
	RAX,
	RCX,
	RDX,
	RBX,
	RSP,
	RBP,
	RSI,
	RDI
};

/* Code, and the data that it reaches relative to RIP: close by, and almost 2 GB to either side. */
struct region {
	uint64_t base;
	uint64_t islands[ISLANDS];
	uint8_t *code;
	size_t size;
};

struct function {
	uint64_t address;
	unsigned int cost;
};

struct generator {
	uint64_t random;
	unsigned int rounds;
	bool writable_code;
	bool far_transfers;
	bool uses_gs; /* with the same base as FS */
	struct region regions[REGIONS];
	struct region *region;
	struct function functions[MAX_FUNCTIONS];
	unsigned int nr_functions;
};

enum operand_kind {
	IN_REGISTER,
	RIP_RELATIVE,
	FS_RELATIVE,
	GS_RELATIVE,
	BASED,
	INDEXED, /* base + index * 8 */
};

struct operand {
	enum operand_kind kind;
	unsigned int base;
	unsigned int index;
	uint64_t place; /* the address if RIP_RELATIVE, else the displacement */
};

enum encoding {
	LEGACY,
	LEGACY_NO_REX,
	VEX,
	EVEX,
};

struct instruction {
	enum encoding encoding;
	uint8_t prefix;
	uint8_t map; /* 1 for 0F, 2 for 0F 38, 3 for 0F 3A */
	uint8_t opcode;
	bool wide;
	bool broadcast;
	unsigned int length; /* 0, 1 or 2 for 128, 256 or 512 bits */
	unsigned int mask;
	unsigned int reg;
	unsigned int second; /* the vvvv field */
	struct operand operand;
	unsigned int immediate_size;
	uint64_t immediate;
};

/* assembler.c */
uint64_t random_bits(struct generator *g);
unsigned int below(struct generator *g, size_t limit);
unsigned int any_register(struct generator *g);				/* never RSP */
unsigned int register_besides(struct generator *g, unsigned int other); /* never RSP */

#define EMIT(g, bytes) emit_bytes(g, bytes, sizeof(bytes) - 1)

uint64_t here(const struct generator *g);
void emit_bytes(struct generator *g, const void *bytes, size_t size);
void emit_number(struct generator *g, uint64_t value, size_t size);
void patch_number(struct generator *g, uint64_t address, uint64_t value, size_t size);
void emit(struct generator *g, const struct instruction *instruction);
void emit_wide(struct generator *g, uint8_t opcode, unsigned int reg, struct operand operand);
void emit_push(struct generator *g, unsigned int reg);
void emit_pop(struct generator *g, unsigned int reg);
void emit_constant(struct generator *g, unsigned int reg, uint64_t value);
void emit_mix(struct generator *g, unsigned int reg); /* into another register; keeps the flags */

struct label {
	uint64_t end; /* of the field that will hold it */
	size_t size;
};

struct label emit_forward(struct generator *g, size_t size); /* a displacement, bound later */
void bind(struct generator *g, struct label label);
void emit_displacement(struct generator *g, uint64_t target, size_t size);

static inline struct operand in_register(unsigned int reg)
{
	return (struct operand){ .kind = IN_REGISTER, .base = reg };
}

static inline struct operand at_address(uint64_t address)
{
	return (struct operand){ .kind = RIP_RELATIVE, .place = address };
}

static inline struct operand at_fs(uint64_t offset)
{
	return (struct operand){ .kind = FS_RELATIVE, .place = offset };
}

static inline struct operand on_stack(int offset)
{
	return (struct operand){ .kind = BASED, .base = RSP, .place = (uint64_t)offset };
}

/* operations.c: straight-line code of under 100 bytes, which leaves every flag defined. */
void emit_operation(struct generator *g);
void emit_clean_flags(struct generator *g); /* pushes them, less the trap flag */
uint64_t any_data(struct generator *g, unsigned int alignment);

/* control.c: budgets and costs are a rough number of instructions executed. */
unsigned int emit_block(struct generator *g, unsigned int budget);
void emit_function(struct generator *g, unsigned int budget);

#endif
