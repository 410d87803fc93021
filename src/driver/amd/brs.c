/* SPDX-License-Identifier: MIT */
/*
 * Branch sampling on Zen 3. When counter 0 overflows, the CPU holds the NMI, records 16 taken
 * branches and then delivers it. That is state of the whole PMU, so no event arms it.
 */
#include "../core/branch.h"
#include "amd.h"
#include "registers.h"

#define BRS_COUNTER 0

/* A target that no branch has, and that ends the drain. */
#define POISON UINT64_C(0xFFFFFFFFFFFFFFFE)

int pk_amd_brs_prepare(struct event *event)
{
	if ((event->branches & ~(uint32_t)BRANCH_LEVELS) != PMUKIT_BRANCHES_ANY)
		return -PMUKIT_EBRANCHTYPE;
	/* The held NMI would feed back into the frequency. */
	if (event->frequency || event->period <= BRS_DEPTH)
		return -PMUKIT_EPERIOD;
	event->traits |= TRAIT_BRS;
	event->counters &= BIT(BRS_COUNTER);
	return 0;
}

/* Only for taken branches is it known how far the counter runs on while the NMI is held. */
uint64_t pk_amd_brs_distance(const struct event *event, uint64_t distance)
{
	if ((event->traits & TRAIT_BRS) && event->config == EVENT_TAKEN_BRANCHES &&
	    distance > BRS_DEPTH)
		return distance - BRS_DEPTH;
	return distance;
}

static const struct event *brs_event(const struct cpu *cpu)
{
	const struct event *event = cpu->on[BRS_COUNTER];

	return event && (event->traits & TRAIT_BRS) ? event : NULL;
}

static void write_control(const struct cpu *cpu, uint64_t control)
{
	write_msr(cpu, MSR_BRANCH_CONTROL, control | BRS_MUST_BE_SET);
}

static uint32_t newest_entry(uint64_t control)
{
	return (field(control, 19, 16) - 1) % BRS_DEPTH;
}

static bool must_rest(const struct cpu *cpu)
{
	return cpu->idle && fixes(cpu, PMUKIT_FIX_BRS_IDLE);
}

void pk_amd_brs_reset(struct cpu *cpu)
{
	if (!has(cpu, PMUKIT_HAS_BRS))
		return;
	write_control(cpu, 0);
	write_msr(cpu, MSR_BRANCH_TO(0), POISON);
}

/* Arming empties the entries, so it waits for an NMI that is on its way to read them. */
void pk_amd_brs_arm(struct cpu *cpu)
{
	if (!brs_event(cpu) || amd(cpu)->brs_holds_capture)
		return;
	write_control(cpu, must_rest(cpu) ? 0 : BRS_ENABLE);
	amd(cpu)->brs_armed = true;
}

/* This releases a held NMI, and keeps what has been recorded. */
void pk_amd_brs_disarm(struct cpu *cpu)
{
	uint64_t control;

	if (!amd(cpu)->brs_armed)
		return;
	control = read_msr(cpu, MSR_BRANCH_CONTROL);
	if (control & BRS_ENABLE)
		write_control(cpu, control & ~BRS_ENABLE);
	amd(cpu)->brs_armed = false;
	amd(cpu)->brs_holds_capture = control & BRS_VALID;
}

bool pk_amd_brs_is_capturing(const struct cpu *cpu)
{
	return const_amd(cpu)->brs_armed && (read_msr(cpu, MSR_BRANCH_CONTROL) & BRS_ENABLE) &&
	       sign_extend(read_msr(cpu, counter_msr(cpu, BRS_COUNTER)), cpu->info.counter_width) >=
		       0;
}

/* The hardware records at every privilege level. */
static bool is_wanted(uint32_t filter, const struct pmukit_branch *branch)
{
	return branch_is_visible(filter, branch) &&
	       ((filter & PMUKIT_BRANCHES_USER) || (branch->to & BIT(63)));
}

void pk_amd_brs_drain(struct cpu *cpu)
{
	uint64_t control = read_msr(cpu, MSR_BRANCH_CONTROL);

	cpu->nr_branches = 0;
	if (!(control & BRS_VALID))
		return;
	for (uint32_t i = newest_entry(control) + 1; i--;) {
		uint64_t to = read_msr(cpu, MSR_BRANCH_TO(i));
		struct pmukit_branch branch = { .to = branch_address(cpu, to) };

		if (to == POISON)
			break;
		branch.from = branch_address(cpu, read_msr(cpu, MSR_BRANCH_FROM(i)));
		if (is_wanted(brs_event(cpu)->branches, &branch))
			cpu->branches[cpu->nr_branches++] = branch;
	}
}

/* Entries carry no task tag, so the last one of the task that left becomes the end. */
void pk_amd_brs_task_in(struct cpu *cpu)
{
	if (brs_event(cpu) && fixes(cpu, PMUKIT_FIX_BRS_POISON))
		write_msr(cpu, MSR_BRANCH_TO(newest_entry(read_msr(cpu, MSR_BRANCH_CONTROL))),
			  POISON);
}

/* A CPU that sleeps retires no branches, and would hold the NMI until it woke. */
void pk_amd_brs_follow_idle(struct cpu *cpu)
{
	uint64_t control;

	if (!amd(cpu)->brs_armed || !fixes(cpu, PMUKIT_FIX_BRS_IDLE))
		return;
	control = read_msr(cpu, MSR_BRANCH_CONTROL);
	write_control(cpu, cpu->idle ? control & ~BRS_ENABLE : control | BRS_ENABLE);
}
