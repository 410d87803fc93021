/* SPDX-License-Identifier: MIT */
/* The tick. Flexible groups queue by how long they have run since their set last changed. */
#include "core.h"

/* Tells the queue how long each group has run since it was last told, and which run now. */
static void charge(struct context *context)
{
	for_each_group(leader, context->flexible) {
		struct group *group = &leader->group;

		group->turn.service += running_time(leader) - group->charged;
		group->turn.running = leader->running;
		group->charged = running_time(leader);
	}
}

void pk_forget_service(struct context *context)
{
	charge(context);
	pk_queue_forget(context->flexible);
}

static void sort_by_service(struct context *context)
{
	charge(context);
	pk_queue_sort(&context->flexible);
}

static void forgive_blocked_groups(struct context *context)
{
	charge(context);
	pk_queue_forgive(context->flexible);
}

static bool needs_rotation(const struct cpu *cpu)
{
	struct limits limits = { .max_general = NR_COUNTERS };

	if (cpu->groups_wait)
		return !cpu->guest;
	if (cpu->vendor->limit)
		cpu->vendor->limit(cpu, &limits);
	return count_bits(cpu->active & GENERAL_COUNTERS) > limits.max_general;
}

static void rotate(struct cpu *cpu)
{
	struct context *task = cpu->task ? &cpu->task->context : NULL;

	sort_by_service(&cpu->context);
	if (task) {
		sort_by_service(task);
		/* The two lists have different clocks, so they alternate instead of merging. */
		cpu->task_goes_first = !cpu->task_goes_first;
	}
	pk_schedule(cpu, NULL);
	forgive_blocked_groups(&cpu->context);
	if (task)
		forgive_blocked_groups(task);
}

bool pmukit_cpu_needs_tick(const struct pmukit_cpu *cpu_storage)
{
	const struct cpu *cpu = (const struct cpu *)cpu_storage;

	for_each_bit(counter, cpu->active)
		if (cpu->on[counter]->throttled || cpu->on[counter]->frequency)
			return true;
	return needs_rotation(cpu);
}

int pmukit_cpu_tick(struct pmukit_cpu *cpu_storage)
{
	struct cpu *cpu = (struct cpu *)cpu_storage;

	if (!pk_enter(cpu))
		return -PMUKIT_ESTATE;
	pk_tick_periods(cpu);
	if (needs_rotation(cpu))
		rotate(cpu);
	pk_leave(cpu);
	return 0;
}
