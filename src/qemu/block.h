/* SPDX-License-Identifier: MIT */
/* What the plugin knows of one of QEMU's translated blocks: its instructions, and their work. */
#ifndef QEMU_BLOCK_H
#define QEMU_BLOCK_H

#include "qemu/internals.h"

#include <Zydis/Zydis.h>
#include <pmukit/work.h>

#define BLOCK_MAX_LENGTH 512 /* QEMU's limit */

/*
 * The kinds of work up to stores, side by side so that a block is counted with a few vector
 * instructions. Two more lanes let a budget of zero admit no block, or none with floating point.
 */
#define LANE_BLOCKS PMUKIT_WORK_FP_FIRST
#define LANE_FP	    (LANE_BLOCKS + 1)
#define LANE_MAX    INT16_MAX

typedef int16_t half_of_lanes __attribute__((vector_size(16)));

union lanes {
	half_of_lanes halves[2];
	int16_t of[16];
};

struct instruction {
	uint16_t offset; /* in its block */
	uint16_t cost;
	uint8_t size;
	uint8_t branch; /* its kind of work, or 0; a conditional one is given as taken */
	uint8_t fp_kind;
	bool loads : 1;
	bool stores : 1;
	bool repeats : 1;    /* QEMU jumps back to it for each iteration */
	bool interrupts : 1; /* INT n, which retires although QEMU handles it as an exception */
	bool trapped : 1;    /* trap.c may run it in QEMU's place */
};

/* QEMU reuses a block wherever its page is mapped, so a block does not know its address. */
struct block {
	/* Of a run that jumped or repeats, and of one that fell through its end. */
	union lanes work[2];
	uint32_t mode; /* enum pmukit_model_mode */
	uint16_t size; /* in bytes */
	uint16_t length;
	struct instruction instructions[];
};

struct decoded_instruction {
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

/* @hflags are those of the CPU that translates. Return: false if the bytes are no instruction. */
bool block_decode(const struct qemu_plugin_insn *insn, uint32_t hflags,
		  struct decoded_instruction *decoded);

/* A block with room for @length instructions, and none yet. */
struct block *block_new(size_t length, uint32_t hflags);

/* @decoded is NULL for bytes that are no instruction, which have no work but their place. */
struct instruction *block_append(struct block *block, const struct decoded_instruction *decoded,
				 size_t size);

/* Memory that lasts until QEMU drops its translations, when block_free_all() is due. */
void *block_allocate(size_t size);
void block_free_all(void);

#endif
