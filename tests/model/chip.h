/* SPDX-License-Identifier: MIT */
/* A model with no driver, and a little memory for PEBS. A test programs its registers itself. */
#ifndef TESTS_MODEL_CHIP_H
#define TESTS_MODEL_CHIP_H

#include "support/testing.h"

#include <pmukit/model.h>

#define BIT(n)	     (UINT64_C(1) << (n))
#define COUNTER_MASK (BIT(48) - 1)
#define MINUS(n)     (BIT(48) - (n))
#define KINDS	     PMUKIT_WORK_KINDS

/* Event select bits. */
#define USER	  0x410000
#define KERNEL	  0x420000
#define INTERRUPT 0x100000

/* Intel's registers. */
#define PMC(n)	      (0xc1 + (n))
#define SELECT(n)     (0x186 + (n))
#define WIDE_PMC(n)   (0x4c1 + (n))
#define FIXED(n)      (0x309 + (n))
#define DEBUGCTL      0x1d9
#define FIXED_CTRL    0x38d
#define STATUS	      0x38e
#define GLOBAL_CTRL   0x38f
#define STATUS_RESET  0x390
#define PEBS_ENABLE   0x3f1
#define PEBS_DATA_CFG 0x3f2

/* AMD's. */
#define CTL(n)	       (0xc0010200 + 2 * (n))
#define CTR(n)	       (0xc0010201 + 2 * (n))
#define DEBUG_EXTN     0xc000010f
#define V2_STATUS      0xc0000300
#define V2_CONTROL     0xc0000301
#define V2_CLEAR       0xc0000302
#define BRANCH_FROM(n) (0xc0010300 + 2 * (n))
#define BRANCH_TO(n)   (0xc0010301 + 2 * (n))
#define FETCH_CTL      0xc0011030
#define OP_CTL	       0xc0011033

/* The DS area is at the start of memory, and these are words in it. */
#define MEMORY_ADDRESS 0x10000
#define MEMORY_WORDS   1024
#define DS_INDEX       5
#define DS_MAXIMUM     6
#define DS_THRESHOLD   7
#define DS_RESET(n)    (8 + (n))
#define BUFFER_WORD    64
#define BUFFER_ADDRESS (MEMORY_ADDRESS + 8 * BUFFER_WORD)

struct chip {
	uint64_t storage[PMUKIT_MODEL_MAX_SIZE / 8];
	uint64_t memory[MEMORY_WORDS];
	struct pmukit_model *model;
};

#define OPTIONS(...)	 ((struct pmukit_model_options){ __VA_ARGS__ })
#define INSTRUCTION(...) ((struct pmukit_model_instruction){ __VA_ARGS__ })

/* Resets the chip, and routes its interrupts as NMIs. */
void power_on(struct chip *chip, const char *part);
void power_on_with(struct chip *chip, const char *part, struct pmukit_model_options options);

/* Sets the DS area up, with the threshold at the end of a buffer of @bytes. */
void give_buffer(struct chip *chip, uint64_t bytes);

uint64_t rdmsr(struct chip *chip, uint32_t msr);
void wrmsr(struct chip *chip, uint32_t msr, uint64_t value);
bool read_faults(struct chip *chip, uint32_t msr);
bool write_faults(struct chip *chip, uint32_t msr, uint64_t value);

/* @count instructions of one cycle each, all of them also of @kind. Interrupts wait. */
void run(struct chip *chip, unsigned int kind, uint64_t count);
void run_instructions(struct chip *chip, uint64_t count);
void step(struct chip *chip, struct pmukit_model_instruction instruction);
void branch(struct chip *chip, unsigned int kind, uint64_t from, uint64_t to);

/* Takes the NMI if one waits, and unmasks its entry again. */
bool took_nmi(struct chip *chip);
/* Gives the diagnostic's problem or 0, and clears it. */
unsigned int problem(struct chip *chip);

#endif
