/* SPDX-License-Identifier: MIT */
/* Branch filters and entries, as far as all kinds of branch record agree on them. */
#ifndef DRIVER_CORE_BRANCH_H
#define DRIVER_CORE_BRANCH_H

#include "core.h"

/* In the bit order of Intel's legacy filter register, which AMD's LbrExtV2 shares. */
enum branch_class {
	ENDS_IN_KERNEL = 1 << 0,
	ENDS_IN_USER = 1 << 1,
	CONDITIONAL = 1 << 2,
	RELATIVE_CALL = 1 << 3,
	INDIRECT_CALL = 1 << 4,
	NEAR_RETURN = 1 << 5,
	INDIRECT_JUMP = 1 << 6,
	RELATIVE_JUMP = 1 << 7,
	FAR_BRANCH = 1 << 8,
	ALL_BRANCH_CLASSES = (1 << 9) - 1,
};

#define BRANCH_LEVELS (PMUKIT_BRANCHES_USER | PMUKIT_BRANCHES_KERNEL)

/* The classes that @filter includes, or 0 if it names no type, or one that is unknown. */
uint32_t pk_branch_classes(uint32_t filter);

/* Hardware filters go by the target alone, which would let a kernel's addresses out. */
static inline bool branch_is_visible(uint32_t filter, const struct pmukit_branch *branch)
{
	return (filter & PMUKIT_BRANCHES_KERNEL) || !((branch->from | branch->to) & BIT(63));
}

/* Any running event that records branches. They all have the same filter. */
const struct event *pk_branch_user(const struct cpu *cpu);

#endif
