/* SPDX-License-Identifier: MIT */
/* Turns perf's branch filters into classes of branch. */
#include "branch.h"

uint32_t pk_branch_classes(uint32_t filter)
{
	static const struct {
		uint16_t filter;
		uint16_t classes;
	} types[] = {
		{ PMUKIT_BRANCHES_USER, ENDS_IN_USER },
		{ PMUKIT_BRANCHES_KERNEL, ENDS_IN_KERNEL },
		{ PMUKIT_BRANCHES_ANY, ALL_BRANCH_CLASSES & ~(ENDS_IN_USER | ENDS_IN_KERNEL) },
		{ PMUKIT_BRANCHES_ANY_CALL, RELATIVE_CALL | INDIRECT_CALL | FAR_BRANCH },
		{ PMUKIT_BRANCHES_ANY_RETURN, NEAR_RETURN | FAR_BRANCH },
		{ PMUKIT_BRANCHES_INDIRECT_CALL, INDIRECT_CALL },
		{ PMUKIT_BRANCHES_CONDITIONAL, CONDITIONAL },
		{ PMUKIT_BRANCHES_CALL_STACK, RELATIVE_CALL | INDIRECT_CALL | NEAR_RETURN },
		{ PMUKIT_BRANCHES_INDIRECT_JUMP, INDIRECT_JUMP },
		{ PMUKIT_BRANCHES_CALL, RELATIVE_CALL },
	};
	uint32_t classes = 0, unknown = filter;

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		if (filter & types[i].filter)
			classes |= types[i].classes;
		unknown &= ~(uint32_t)types[i].filter;
	}
	return unknown || !(filter & ~(uint32_t)BRANCH_LEVELS) ? 0 : classes;
}

const struct event *pk_branch_user(const struct cpu *cpu)
{
	for_each_bit(counter, cpu->active)
		if (cpu->on[counter]->branches)
			return cpu->on[counter];
	return NULL;
}
