/* SPDX-License-Identifier: MIT */
/* The tick. Flexible groups queue by how long they have run since their set last changed. */
#include "core.h"

static uint64_t service(const struct event *leader)
{
	return running_time(leader) - leader->group.service_origin;
}

static void set_service(struct event *leader, uint64_t value)
{
	leader->group.service_origin = running_time(leader) - value;
}

/*
 * Otherwise a newcomer would keep the counters until it had caught up with the others. The order
 * stays, so a set that changes between all ticks still takes turns.
 */
void pk_forget_service(struct context *context)
{
	for (struct event *leader = context->flexible; leader; leader = leader->group.next)
		set_service(leader, 0);
}

/* A stable insertion sort that starts each search where the last ended, if it can. */
static void sort_by_service(struct context *context)
{
	struct event *rest = context->flexible, *last = NULL;

	context->flexible = NULL;
	while (rest) {
		struct event *leader = rest, **link = &context->flexible;
		uint64_t key;

		rest = leader->group.next;
		/* A turn costs something even if the clock has not moved. */
		leader->group.service_origin -= leader->running;
		key = service(leader);
		if (last && service(last) <= key)
			link = &last->group.next;
		while (*link && service(*link) <= key)
			link = &(*link)->group.next;
		leader->group.next = *link;
		*link = leader;
		last = leader;
	}
}

/* A group that was asked first and still did not fit must not save up a claim to later turns. */
static void forgive_blocked_groups(struct context *context)
{
	struct event *first_running = context->flexible;

	while (first_running && !first_running->running)
		first_running = first_running->group.next;
	if (!first_running)
		return;
	for (struct event *leader = context->flexible; leader != first_running;
	     leader = leader->group.next)
		set_service(leader, service(first_running));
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

unsigned int pmukit_cpu_needs_tick(const struct pmukit_cpu *cpu_storage)
{
	const struct cpu *cpu = (const struct cpu *)cpu_storage;
	unsigned int needs = needs_rotation(cpu) ? PMUKIT_TICK_ROTATION : 0;

	for_each_bit(counter, cpu->active)
		if (cpu->on[counter]->throttled || cpu->on[counter]->frequency)
			needs |= PMUKIT_TICK_PERIODS;
	return needs;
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
