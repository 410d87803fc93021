/* SPDX-License-Identifier: MIT */
/* Offers the counters to every group in order, and brings the hardware in line with the result. */
#include "core.h"

static void take_off(struct cpu *cpu, struct event *event)
{
	cpu->vendor->stop(cpu, event);
	event->running_ns = running_time(event);
	event->running = false;
	cpu->on[event->counter] = NULL;
	cpu->active &= ~BIT(event->counter);
	cpu->stale &= ~BIT(event->counter);
}

static void put_on(struct cpu *cpu, struct event *event, uint8_t counter)
{
	event->running_ns -= event->leader->group.context->clock;
	event->running = true;
	event->counter = counter;
	cpu->on[counter] = event;
	cpu->active |= BIT(counter);
	cpu->vendor->start(cpu, event);
}

/* An event that keeps its counter is not touched, and if all do, no register is. */
static void commit(struct cpu *cpu, const struct plan *plan)
{
	uint64_t kept = 0, wanted = 0;

	for (unsigned int i = 0; i < plan->count; i++) {
		const struct request *request = &plan->requests[i];

		wanted |= BIT(request->counter);
		if (request->running && request->counter == request->previous)
			kept |= BIT(request->counter);
	}
	if (kept == cpu->active && kept == wanted)
		return;

	if (!cpu->taken) {
		cpu->vendor->take(cpu);
		route_nmi(cpu, APIC_PERFORMANCE_ENTRY);
		cpu->taken = true;
	}
	pk_halt(cpu);
	pk_flush(cpu);
	for_each_bit(counter, cpu->active & ~kept)
		take_off(cpu, cpu->on[counter]);
	for (unsigned int i = 0; i < plan->count; i++) {
		const struct request *request = &plan->requests[i];

		if (kept & BIT(request->counter))
			continue;
		if (request->running)
			cpu->info.moves++;
		else
			pk_unthrottle(plan->events[i]);
		put_on(cpu, plan->events[i], request->counter);
	}
}

/* Whether a later pass could do better without any call having been made on this CPU. */
static bool has_hope(const struct event *leader)
{
	uint32_t error = leader->group.obstacle.error;

	if (leader->flags & PMUKIT_PINNED)
		return error == PMUKIT_ESIBLING;
	return error >= PMUKIT_ECOUNTERS;
}

static void offer(struct cpu *cpu, struct plan *plan, struct turn *queue,
		  const struct event *newcomer)
{
	for_each_group(leader, queue) {
		if (!newcomer || leader == newcomer || leader->running)
			pk_plan_add(plan, leader, &leader->group.obstacle);
		cpu->groups_wait |= has_hope(leader);
	}
}

void pk_schedule(struct cpu *cpu, const struct event *newcomer)
{
	static const struct context no_task;
	const struct context *task = cpu->task ? &cpu->task->context : &no_task;
	const struct context *first = cpu->task_goes_first ? task : &cpu->context;
	const struct context *second = cpu->task_goes_first ? &cpu->context : task;
	struct plan plan;

	pk_plan_begin(&plan, cpu, cpu->reserved);
	cpu->groups_wait = false;
	offer(cpu, &plan, cpu->context.pinned, newcomer);
	offer(cpu, &plan, task->pinned, newcomer);
	offer(cpu, &plan, first->flexible, newcomer);
	offer(cpu, &plan, second->flexible, newcomer);
	commit(cpu, &plan);
	if (cpu->vendor->scheduled)
		cpu->vendor->scheduled(cpu);
}

void pk_vacate(struct cpu *cpu)
{
	static const struct plan nothing;

	if (!cpu->taken)
		return;
	commit(cpu, &nothing);
	if (cpu->vendor->scheduled)
		cpu->vendor->scheduled(cpu);
	cpu->vendor->give_back(cpu);
	cpu->taken = false;
}

static bool running_groups_fit(struct plan *plan, struct turn *queue, struct obstacle *obstacle)
{
	for_each_group(leader, queue)
		if (leader->running && !pk_plan_add(plan, leader, obstacle))
			return false;
	return true;
}

bool pk_pinned_fit(struct cpu *cpu, uint64_t reserved, struct event *newcomer,
		   struct obstacle *obstacle)
{
	struct plan plan;

	pk_plan_begin(&plan, cpu, reserved);
	return running_groups_fit(&plan, cpu->context.pinned, obstacle) &&
	       (!cpu->task || running_groups_fit(&plan, cpu->task->context.pinned, obstacle)) &&
	       (!newcomer || pk_plan_add(&plan, newcomer, obstacle));
}
