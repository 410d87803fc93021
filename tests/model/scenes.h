/* SPDX-License-Identifier: MIT */
/* Chips caught in the middle of their work. snapshots/ holds what each format saved of them. */
#ifndef TESTS_MODEL_SCENES_H
#define TESTS_MODEL_SCENES_H

#include "chip.h"

static inline void take_jumps(struct chip *chip, unsigned int count)
{
	for (uint64_t i = 0; i < count; i++)
		branch(chip, PMUKIT_WORK_JUMP, 0x1000 + i, 0x2000 + i);
}

/* General and fixed counters, legacy LBR, and PEBS armed on counter 1. */
static inline void play_skylake(struct chip *chip)
{
	give_buffer(chip, 1000);
	wrmsr(chip, DEBUGCTL, 1);
	wrmsr(chip, 0x1a6, 0x10001);
	wrmsr(chip, PMC(0), 1000);
	wrmsr(chip, SELECT(0), USER | 0xc0);
	wrmsr(chip, WIDE_PMC(1), MINUS(5));
	wrmsr(chip, SELECT(1), USER | 0xc4);
	wrmsr(chip, PEBS_ENABLE, BIT(1));
	wrmsr(chip, FIXED(0), 2000);
	wrmsr(chip, FIXED(2), 3000);
	wrmsr(chip, FIXED_CTRL, 0x202);
	wrmsr(chip, GLOBAL_CTRL, BIT(34) | BIT(32) | 3);
	take_jumps(chip, 5);
	pmukit_model_idle(chip->model, 1000);
}

/* The last general and fixed counters, a shortened architectural LBR, and an NMI that waits. */
static inline void play_sapphirerapids(struct chip *chip)
{
	wrmsr(chip, 0x14cf, 16);
	wrmsr(chip, 0x14ce, 0x7f0007);
	wrmsr(chip, PEBS_DATA_CFG, 3);
	wrmsr(chip, WIDE_PMC(7), MINUS(20));
	wrmsr(chip, SELECT(7), USER | INTERRUPT | 0xc0);
	wrmsr(chip, FIXED_CTRL, 0x2000);
	wrmsr(chip, GLOBAL_CTRL, BIT(35) | BIT(7));
	take_jumps(chip, 23);
}

/* A BRS capture with 11 branches to go. */
static inline void play_zen3(struct chip *chip)
{
	wrmsr(chip, CTR(0), MINUS(10));
	wrmsr(chip, CTL(0), USER | INTERRUPT | 0xc4);
	wrmsr(chip, DEBUG_EXTN, 0x1c);
	take_jumps(chip, 15);
}

/* LbrExtV2, an IBS op sample that is held, and a fetch count of 40 out of 64. */
static inline void play_zen4(struct chip *chip)
{
	wrmsr(chip, DEBUG_EXTN, BIT(6));
	wrmsr(chip, CTL(5), USER | 0xc2);
	wrmsr(chip, OP_CTL, BIT(19) | BIT(17) | 2);
	wrmsr(chip, FETCH_CTL, BIT(48) | 4);
	take_jumps(chip, 40);
}

#endif
