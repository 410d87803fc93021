/* SPDX-License-Identifier: MIT */
/* Sets of the simulated kinds of work, from which both vendors' tables of events are made. */
#ifndef MODEL_MISSES_H
#define MODEL_MISSES_H

#include "state.h"

#pragma GCC visibility push(hidden)

#define SIM(name) (UINT64_C(1) << (PMUKIT_WORK_##name - FIRST_SIMULATED))
/* What reached a level, less what missed it. The high half of a set is subtracted. */
#define HITS(reached, missed) ((reached) | (missed) << 32)

#define DATA_MISSES(level) (SIM(level##_LOAD_MISSES) | SIM(level##_STORE_MISSES))
#define ALL_MISSES(level)  (SIM(level##_FETCH_MISSES) | DATA_MISSES(level))
#define L2_HITS(asker)	   HITS(SIM(L1_##asker##_MISSES), SIM(L2_##asker##_MISSES))
#define STLB_HITS(asker)   HITS(SIM(TLB_##asker##_MISSES), SIM(asker##_WALKS))
#define DATA_WALKS	   (SIM(LOAD_WALKS) | SIM(STORE_WALKS))

#define CONDITIONAL_MISSES (SIM(COND_TAKEN_MISSES) | SIM(COND_NOT_TAKEN_MISSES))
#define INDIRECT_MISSES	   (SIM(INDIRECT_JUMP_MISSES) | SIM(INDIRECT_CALL_MISSES))
#define TAKEN_MISSES	   (SIM(COND_TAKEN_MISSES) | INDIRECT_MISSES | SIM(RETURN_MISSES))
#define BRANCH_MISSES	   (TAKEN_MISSES | SIM(COND_NOT_TAKEN_MISSES))

struct miss_row {
	uint32_t event;
	uint32_t cores;
	uint64_t kinds;
};

static inline struct meter meter_of_misses(uint64_t kinds)
{
	return (struct meter){ .simulated = (uint32_t)kinds,
			       .subtracted = (uint32_t)(kinds >> 32),
			       .grade = kinds ? PMUKIT_GRADE_SIMULATED : 0 };
}

struct meter pmodel_loads_slower_than(uint64_t cycles);
struct meter pmodel_intel_misses(const struct part *part, uint64_t event, uint64_t extra);
struct meter pmodel_amd_misses(const struct part *part, unsigned int code, unsigned int umask);

/* Return: the kind that counts mispredictions of @branch, or 0 if it has a fixed target. */
unsigned int pmodel_miss_of_branch(unsigned int branch);

/* Adds to @work what the flags and the source of a stepped instruction say. */
void pmodel_add_misses(uint64_t *work, const struct pmukit_model_instruction *instruction);

#pragma GCC visibility pop

#endif
