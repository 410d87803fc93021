/* SPDX-License-Identifier: MIT */
/* LbrExtV2, the branch stack of Zen 4 and later. Entry 0 is the newest. */
#include "../core/branch.h"
#include "amd.h"
#include "registers.h"

#define FROM_MISPREDICTED BIT(63)
#define TO_RESERVED	  BIT(61)
#define TO_SPECULATIVE	  BIT(62)
#define TO_VALID	  BIT(63)

static uint64_t suppressed_classes(uint32_t filter)
{
	return ALL_BRANCH_CLASSES & ~pk_branch_classes(filter);
}

int pk_amd_lbr_prepare(struct event *event)
{
	if (!pk_branch_classes(event->branches) || (event->branches & PMUKIT_BRANCHES_CALL_STACK))
		return -PMUKIT_EBRANCHTYPE;
	event->claims[CLAIM_BRANCHES] =
		(struct claim){ .value = suppressed_classes(event->branches),
				.kind = SHARED_BRANCH_FILTER };
	return 0;
}

static void clear(const struct cpu *cpu)
{
	for (uint32_t i = 0; i < cpu->info.branch_depth; i++) {
		write_msr(cpu, MSR_BRANCH_FROM(i), 0);
		write_msr(cpu, MSR_BRANCH_TO(i), 0);
	}
}

static void enable(const struct cpu *cpu, bool on)
{
	if (const_amd(cpu)->lbr_freezes)
		write_msr_keeping(cpu, MSR_DEBUG_CONTROL, on ? DEBUG_FREEZE_LBR : 0,
				  ~DEBUG_FREEZE_LBR);
	write_msr_keeping(cpu, MSR_BRANCH_CONTROL, on ? LBR_ENABLE : 0, ~LBR_ENABLE);
}

void pk_amd_lbr_scheduled(struct cpu *cpu)
{
	const struct event *user = has(cpu, PMUKIT_HAS_LBR_V2) ? pk_branch_user(cpu) : NULL;
	uint32_t before = amd(cpu)->lbr_filter, filter = user ? user->branches : 0;

	amd(cpu)->lbr_filter = filter;
	if (suppressed_classes(filter) == suppressed_classes(before))
		return;
	if (filter) {
		write_msr(cpu, MSR_BRANCH_SELECT, suppressed_classes(filter));
		clear(cpu);
	}
	if (!filter || !before)
		enable(cpu, filter);
}

static uint32_t entry_flags(uint64_t from, uint64_t to)
{
	uint32_t flags =
		from & FROM_MISPREDICTED ? PMUKIT_BRANCH_MISPREDICTED : PMUKIT_BRANCH_PREDICTED;

	if (to & TO_SPECULATIVE)
		flags |= PMUKIT_BRANCH_SPECULATIVE;
	return to & TO_VALID ? flags : flags | PMUKIT_BRANCH_WRONG_PATH;
}

void pk_amd_lbr_read(struct cpu *cpu)
{
	uint64_t junk = fixes(cpu, PMUKIT_FIX_LBR_RESERVED) ? TO_RESERVED : 0;

	cpu->nr_branches = 0;
	for (uint32_t i = 0; i < cpu->info.branch_depth; i++) {
		uint64_t to = read_msr(cpu, MSR_BRANCH_TO(i)), from;
		struct pmukit_branch branch;

		if (!(to & (TO_VALID | TO_SPECULATIVE)) || (to & junk))
			continue;
		from = read_msr(cpu, MSR_BRANCH_FROM(i));
		branch = (struct pmukit_branch){ .from = branch_address(cpu, from),
						 .to = branch_address(cpu, to),
						 .flags = entry_flags(from, to) };
		if (!branch_is_visible(amd(cpu)->lbr_filter, &branch))
			continue;
		if (fixes(cpu, PMUKIT_FIX_LBR_FUSION))
			branch.from += pk_amd_fused_length(cpu, &branch);
		cpu->branches[cpu->nr_branches++] = branch;
	}
}

void pk_amd_lbr_task_in(struct cpu *cpu)
{
	if (amd(cpu)->lbr_filter)
		clear(cpu);
}
