/* SPDX-License-Identifier: MIT */
/* The registers that make up a guest's Intel PMU. */
#include "addresses.h"

static void swap_counters(struct cpu *cpu, struct swap *swap)
{
	/* It must be set before counter 3 is touched. */
	if (intel(cpu)->has_force_abort)
		pk_swap(swap, &(struct swapped_register){
				      .msr = MSR_TSX_FORCE_ABORT, .keep = ~BIT(0), .clear = true });
	for_each_bit(i, cpu->info.counters & ~METRICS)
		pk_swap(swap,
			&(struct swapped_register){
				.msr = count_msr(cpu, i, has_blocks(cpu)),
				.load_msr = count_msr(cpu, i, intel(cpu)->has_wide_counters) });
	if (has(cpu, PMUKIT_HAS_TOPDOWN))
		pk_swap_data(swap, MSR_METRICS);
	pk_swap_status(swap, MSR_GLOBAL_STATUS, MSR_STATUS_RESET,
		       intel(cpu)->version >= 4 ? MSR_STATUS_SET : 0,
		       (cpu->info.counters & ~METRICS) | GLOBAL_METRICS | STATUS_LBR_FROZEN |
			       intel(cpu)->pebs.status_bit);
}

static void swap_facilities(struct cpu *cpu, struct swap *swap)
{
	const struct intel_cpu *state = intel(cpu);

	for_each_bit(i, state->reloadable)
		pk_swap_control(swap, block_msr(i, BLOCK_RELOAD_CAUSES));
	for_each_bit(i, state->reloadable | (state->pebs.architectural ? state->pebs.counters : 0))
		pk_swap_control(swap, block_msr(i, BLOCK_PEBS));
	if (state->pebs.architectural) {
		pk_swap_data(swap, MSR_PEBS_BASE);
		pk_swap_data(swap, MSR_PEBS_INDEX);
	} else if (has(cpu, PMUKIT_HAS_PEBS)) {
		pk_swap_data(swap, MSR_DS_AREA);
		if (state->pebs.adaptive)
			pk_swap_data(swap, MSR_PEBS_GROUPS);
		pk_swap_control(swap, MSR_PEBS_ENABLE);
	}
	for (enum shared_kind kind = SHARED_OFFCORE; kind < SHARED_BRANCH_FILTER; kind++)
		for (uint32_t i = 0; i < cpu->shared[kind].count; i++)
			pk_swap_data(swap, cpu->shared[kind].msr + i);
}

void pk_intel_swap(struct cpu *cpu, struct swap *swap, enum swap_phase phase)
{
	if (phase == SWAP_ENABLES) {
		pk_swap_control(swap, MSR_GLOBAL_CONTROL);
	} else if (phase == SWAP_CONTROLS) {
		for_each_bit(i, cpu->info.counters & GENERAL_COUNTERS)
			pk_swap_control(swap, select_msr(cpu, i));
		if (cpu->info.counters & FIXED_COUNTERS)
			pk_swap_control(swap, MSR_FIXED_CONTROL);
	} else {
		swap_counters(cpu, swap);
		swap_facilities(cpu, swap);
	}
	pk_intel_lbr_swap(cpu, swap, phase);
}
