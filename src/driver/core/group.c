/* SPDX-License-Identifier: MIT */
/* Adds groups to a CPU or a task, removes them, and switches tasks. */
#include "core.h"

/* The link that points at @leader, or the one at the end of the list that it belongs in. */
static struct turn **link_to(struct context *context, const struct event *leader)
{
	return pk_queue_link(leader->flags & PMUKIT_PINNED ? &context->pinned : &context->flexible,
			     &leader->group.turn);
}

static void forget_service(struct context *context)
{
	struct cpu *cpu = context->cpu;

	pk_forget_service(cpu ? &cpu->context : context);
	if (cpu && cpu->task)
		pk_forget_service(&cpu->task->context);
}

static void add(struct cpu *cpu, struct context *context, struct event *leader,
		struct obstacle *obstacle)
{
	struct turn **link = link_to(context, leader);
	bool pinned = leader->flags & PMUKIT_PINNED;
	bool due_now = context->cpu && leader->cpu_type == cpu->type;

	/* It is linked first, because its mere presence can halve an SMT thread's counters. */
	*link = &leader->group.turn;
	if (pinned && due_now && !pk_pinned_fit(cpu, cpu->reserved, leader, obstacle)) {
		*link = NULL;
		return;
	}
	leader->group.context = context;
	for_each_member(member, leader)
		member->enabled_ns -= context->clock;
	forget_service(context);
	if (context->cpu)
		pk_schedule(cpu, pinned ? NULL : leader);
}

int pmukit_group_add(struct pmukit_cpu *cpu_storage, struct pmukit_task *task,
		     struct pmukit_event *leader_storage, struct pmukit_refusal *why)
{
	struct cpu *cpu = (struct cpu *)cpu_storage;
	struct event *leader = (struct event *)leader_storage;
	struct context *context = task ? &((struct task *)task)->context : &cpu->context;
	struct obstacle obstacle = { .event = leader, .error = PMUKIT_ESTATE };

	if (why && pk_check_size(why))
		return -PMUKIT_ESIZE;
	if (leader->leader != leader || leader->group.context ||
	    (context->cpu && context->cpu != cpu))
		return pk_report(why, &obstacle);
	if (!task && leader->cpu_type != cpu->type) {
		obstacle.error = PMUKIT_ECORETYPE;
	} else if (pk_enter(cpu)) {
		obstacle = (struct obstacle){ 0 };
		add(cpu, context, leader, &obstacle);
		pk_leave(cpu);
	}
	return pk_report(why, &obstacle);
}

/* For a group that is in no list and on no counter any more. */
void pk_disable_group(struct event *leader)
{
	for_each_member(member, leader)
		member->enabled_ns += leader->group.context->clock;
	leader->group = (struct group){ 0 };
}

int pmukit_group_remove(struct pmukit_cpu *cpu_storage, struct pmukit_event *leader_storage)
{
	struct cpu *cpu = (struct cpu *)cpu_storage;
	struct event *leader = (struct event *)leader_storage;
	struct context *context = leader->group.context;

	if (!context || (context->cpu && context->cpu != cpu) || !pk_enter(cpu))
		return -PMUKIT_ESTATE;
	*link_to(context, leader) = leader->group.turn.next;
	forget_service(context);
	if (context->cpu)
		pk_schedule(cpu, NULL);
	pk_disable_group(leader);
	pk_leave(cpu);
	return 0;
}

int pmukit_group_why(const struct pmukit_event *leader, struct pmukit_refusal *why)
{
	if (why && pk_check_size(why))
		return -PMUKIT_ESIZE;
	pk_report(why, &((const struct event *)leader)->group.obstacle);
	return 0;
}

static void switch_task(struct cpu *cpu, struct task *next)
{
	struct task *previous = cpu->task;

	pk_flush(cpu);
	if (cpu->vendor->task_out)
		cpu->vendor->task_out(cpu);
	cpu->task = next;
	if (previous != next)
		pk_schedule(cpu, NULL);
	if (previous)
		previous->context.cpu = NULL;
	if (next)
		next->context.cpu = cpu;
	cpu->vendor->task_in(cpu);
}

int pmukit_task_switch(struct pmukit_cpu *cpu_storage, struct pmukit_task *next_storage)
{
	struct cpu *cpu = (struct cpu *)cpu_storage;
	struct task *next = (struct task *)next_storage;

	if ((next && next->context.cpu && next->context.cpu != cpu) || !pk_enter(cpu))
		return -PMUKIT_ESTATE;
	switch_task(cpu, next);
	pk_leave(cpu);
	return 0;
}
