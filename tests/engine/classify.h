/* SPDX-License-Identifier: MIT */
/* What one instruction is, read straight from the opcode maps, for the single-stepper. */
#ifndef TESTS_ENGINE_CLASSIFY_H
#define TESTS_ENGINE_CLASSIFY_H

#include <pmukit/work.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/user.h>

#define CLASSIFY_BYTES 24
#define NOT_A_BRANCH   PMUKIT_WORK_KINDS

enum memory_use {
	MEMORY_NONE = 0,
	MEMORY_LOAD = 1,
	MEMORY_STORE = 2,
	MEMORY_BOTH = MEMORY_LOAD | MEMORY_STORE,
	MEMORY_UNCLEAR = 4,
};

struct instruction_class {
	enum pmukit_work_kind branch;
	enum memory_use memory; /* by the instruction's form, even if it repeats zero times */
	bool repeated;
	bool system_call;
};

/* @before decides which way a conditional branch goes, even one whose two ways meet. */
struct instruction_class classify(const uint8_t code[CLASSIFY_BYTES],
				  const struct user_regs_struct *before);

#endif
