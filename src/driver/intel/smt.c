/* SPDX-License-Identifier: MIT */
/*
 * Errata BJ122, BV98 and HSD29: with SMT on, some memory events lose counts to the sibling's
 * counter of the same number, which must therefore be idle.
 */
#include "intel.h"

struct smt_thread {
	uint64_t used;
	uint64_t corrupting;
	bool wants_corrupting;
};

struct core {
	struct smt_thread threads[2];
};

_Static_assert(sizeof(struct core) <= sizeof(struct pmukit_core), "the public size is fixed");

static struct core *core_of(const struct cpu *cpu)
{
	return fixes(cpu, PMUKIT_FIX_SMT_CORRUPTION) ? (struct core *)cpu->config.core : NULL;
}

static bool queue_corrupts(struct turn *queue)
{
	for_each_group(leader, queue)
		for_each_member(member, leader)
			if (member->traits & TRAIT_CORRUPTS_SIBLING)
				return true;
	return false;
}

static bool context_corrupts(const struct context *context)
{
	return queue_corrupts(context->pinned) || queue_corrupts(context->flexible);
}

static bool wants_corrupting(const struct cpu *cpu)
{
	return context_corrupts(&cpu->context) ||
	       (cpu->task && context_corrupts(&cpu->task->context));
}

void pk_intel_smt_limit(const struct cpu *cpu, struct limits *limits)
{
	const struct core *core = core_of(cpu);
	const struct smt_thread *sibling;

	if (!core)
		return;
	sibling = &core->threads[!cpu->config.thread];
	limits->for_any = ~sibling->corrupting;
	limits->for_corrupting = ~sibling->used;
	/* Otherwise one thread could keep every counter from the other. */
	if (sibling->wants_corrupting || wants_corrupting(cpu))
		limits->max_general = count_bits(cpu->info.counters & GENERAL_COUNTERS) / 2;
}

void pk_intel_smt_publish(const struct cpu *cpu)
{
	struct core *core = core_of(cpu);
	struct smt_thread thread = { .used = cpu->active & GENERAL_COUNTERS };

	if (!core)
		return;
	for_each_bit(counter, thread.used)
		if (cpu->on[counter]->traits & TRAIT_CORRUPTS_SIBLING)
			thread.corrupting |= BIT(counter);
	thread.wants_corrupting = wants_corrupting(cpu);
	/* Someone else's counters would be spoiled just the same. */
	thread.used |= (cpu->guest ? cpu->info.counters : cpu->reserved) & GENERAL_COUNTERS;
	core->threads[cpu->config.thread] = thread;
}
