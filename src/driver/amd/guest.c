/* SPDX-License-Identifier: MIT */
/* The registers that make up a guest's AMD PMU. */
#include "amd.h"
#include "registers.h"

static void swap_enables(struct cpu *cpu, struct swap *swap)
{
	struct swapped_register branch_control = {
		.msr = MSR_BRANCH_CONTROL,
		.idle = has(cpu, PMUKIT_HAS_BRS) ? BRS_MUST_BE_SET : 0,
		.clear = true,
	};

	if (has(cpu, PMUKIT_HAS_GLOBAL_CONTROL))
		pk_swap_control(swap, MSR_GLOBAL_CONTROL);
	if (cpu->info.branch_depth)
		pk_swap(swap, &branch_control);
	if (amd(cpu)->lbr_freezes)
		pk_swap(swap, &(struct swapped_register){ .msr = MSR_DEBUG_CONTROL,
							  .keep = ~DEBUG_FREEZE_LBR,
							  .clear = true });
	for (enum ibs_kind kind = 0; kind < IBS_UNITS; kind++)
		if (cpu->info.counters & BIT(PMUKIT_COUNTER_IBS_FETCH + kind))
			pk_swap_control(swap, amd(cpu)->ibs[kind].msr);
}

static void swap_data(struct cpu *cpu, struct swap *swap)
{
	uint64_t counters = cpu->info.counters & GENERAL_COUNTERS;

	for_each_bit(counter, counters)
		pk_swap_data(swap, counter_msr(cpu, counter));
	if (has(cpu, PMUKIT_HAS_GLOBAL_CONTROL))
		pk_swap_status(swap, MSR_GLOBAL_STATUS, MSR_STATUS_CLEAR, MSR_STATUS_SET,
			       counters | STATUS_LBR_FROZEN);
	for (enum ibs_kind kind = 0; kind < IBS_UNITS; kind++)
		if (amd(cpu)->ibs[kind].second_msr)
			pk_swap_control(swap, amd(cpu)->ibs[kind].second_msr);
	if (has(cpu, PMUKIT_HAS_LBR_V2))
		pk_swap_data(swap, MSR_BRANCH_SELECT);
	for (uint32_t i = 0; i < cpu->info.branch_depth; i++) {
		pk_swap_data(swap, MSR_BRANCH_FROM(i));
		pk_swap_data(swap, MSR_BRANCH_TO(i));
	}
}

/* The even counters are the first to stop and the last to start, for the sake of pairs. */
void pk_amd_swap(struct cpu *cpu, struct swap *swap, enum swap_phase phase)
{
	uint64_t counters = cpu->info.counters & GENERAL_COUNTERS;

	if (phase == SWAP_DATA) {
		swap_data(cpu, swap);
		return;
	}
	if (phase == SWAP_ENABLES)
		swap_enables(cpu, swap);
	for_each_bit(counter,
		     phase == SWAP_ENABLES ? counters & EVEN_COUNTERS : counters & ~EVEN_COUNTERS)
		pk_swap_control(swap, control_msr(cpu, counter));
}
