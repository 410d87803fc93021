/* SPDX-License-Identifier: MIT */
/* Owner CPUs: the work that is sent to them, their timers, and who takes over at unplug. */
#include "state.h"

/* The package or L3 of @cpu, if it owns that; or else a domain with no boxes. */
static const struct domain *owned(const struct pmukit_uncore *uncore, int32_t cpu, int which)
{
	static const struct domain nothing;
	const struct domain *domain = uncore->cpus[cpu].domains[which];

	return domain->owner == cpu ? domain : &nothing;
}

static void update_timer(struct pmukit_uncore *uncore, int32_t cpu)
{
	uint64_t deadline = PMUKIT_UNCORE_NEVER;

	for (int which = 0; which < NR_DOMAINS; which++)
		for_each_box(box, owned(uncore, cpu, which))
			deadline = min_u64(deadline, min_u64(box->poll_at, box->rotate_at));
	if (deadline == uncore->cpus[cpu].deadline)
		return;
	uncore->cpus[cpu].deadline = deadline;
	uncore->host.set_timer(uncore->context, (uint32_t)cpu, deadline);
}

int pmukit_uncore_timer(struct pmukit_uncore *uncore, uint32_t cpu)
{
	uint64_t now;

	if (cpu >= uncore->nr_cpus)
		return -PMUKIT_EINVAL;
	now = now_ns(uncore);
	for (int which = 0; which < NR_DOMAINS; which++)
		for_each_box(box, owned(uncore, (int32_t)cpu, which))
			pk_box_serve_timer(box, now);
	/* The host's timer has fired, so even the same deadline must be set again. */
	uncore->cpus[cpu].deadline = PMUKIT_UNCORE_NEVER;
	update_timer(uncore, (int32_t)cpu);
	return 0;
}

static void arrive(struct pmukit_uncore *uncore, int32_t cpu)
{
	pk_uncore_survey(uncore, (uint32_t)cpu);
	for (int which = 0; which < NR_DOMAINS; which++) {
		struct domain *domain = uncore->cpus[cpu].domains[which];

		if (domain->owner != NO_CPU)
			continue;
		domain->owner = cpu;
		for_each_box(box, domain)
			if (first_group(box))
				pk_box_resume(box, now_ns(uncore));
	}
}

static void suspend(struct domain *domain)
{
	for_each_box(box, domain)
		if (box->type)
			pk_box_suspend(box, now_ns(domain->uncore));
	pk_domain_enable(domain, false);
}

static int32_t find_heir(const struct domain *domain, int which)
{
	const struct pmukit_uncore *uncore = domain->uncore;

	for (uint32_t cpu = 0; cpu < uncore->nr_cpus; cpu++)
		if (uncore->cpus[cpu].online && uncore->cpus[cpu].domains[which] == domain)
			return (int32_t)cpu;
	return NO_CPU;
}

/* The counters belong to the package, not to the CPU, so with an heir they need not stop. */
static void leave(struct pmukit_uncore *uncore, int32_t cpu)
{
	for (int which = 0; which < NR_DOMAINS; which++) {
		struct domain *domain = uncore->cpus[cpu].domains[which];
		int32_t heir;

		if (domain->owner != cpu)
			continue;
		heir = find_heir(domain, which);
		if (heir == NO_CPU)
			suspend(domain);
		domain->owner = heir;
	}
}

static void release(struct domain *domain)
{
	suspend(domain);
	for_each_box(box, domain)
		while (first_group(box))
			pk_box_remove(first_group(box));
}

static void read_event(struct event *event, struct pmukit_uncore_reading *reading)
{
	uint64_t now = now_ns(event->box->domain->uncore);

	if (event->running)
		pk_event_fold(event, now);
	*reading = (struct pmukit_uncore_reading){
		.counter = event->running && event->counters ? event->counter : PMUKIT_COUNTER_NONE,
		.count = event->count,
		.enabled_ns = event->enabled_ns + (event->leader->added ? now : 0),
		.running_ns = event->running_ns,
		.counters = event->counters,
		.cpu = event->box->domain->owner,
		.flags = event->may_be_short ? PMUKIT_UNCORE_MAY_BE_SHORT : 0,
	};
}

static void perform(void *argument)
{
	struct cross_call *call = argument;
	struct event *event = call->event;

	switch (call->kind) {
	case CROSS_CALL_READ:
		read_event(event, &call->reading);
		return;
	case CROSS_CALL_WHY:
		call->obstacle = event->leader->obstacle;
		return;
	case CROSS_CALL_ADD:
		pk_box_add(event, &call->obstacle);
		break;
	case CROSS_CALL_REMOVE:
		if (event->added)
			pk_box_remove(event);
		else
			call->obstacle.error = PMUKIT_ESTATE;
		break;
	case CROSS_CALL_ARRIVE:
		arrive(call->uncore, call->cpu);
		break;
	case CROSS_CALL_LEAVE:
		leave(call->uncore, call->cpu);
		break;
	case CROSS_CALL_RELEASE:
		release(call->domain);
		break;
	case CROSS_CALL_SET_TIMER:
		break;
	}
	if (call->cpu != NO_CPU)
		update_timer(call->uncore, call->cpu);
}

void pk_run_cross_call(struct cross_call *call)
{
	const struct pmukit_uncore *uncore = call->uncore;

	if (uncore->host.run_on && call->cpu != NO_CPU)
		uncore->host.run_on(uncore->context, (uint32_t)call->cpu, perform, call);
	else
		perform(call);
}

static int set_online(struct pmukit_uncore *uncore, uint32_t cpu, bool online)
{
	struct cross_call call = {
		.kind = online ? CROSS_CALL_ARRIVE : CROSS_CALL_LEAVE,
		.cpu = (int32_t)cpu,
		.uncore = uncore,
	};

	if (cpu >= uncore->nr_cpus)
		return -PMUKIT_EINVAL;
	if (uncore->cpus[cpu].online == online)
		return -PMUKIT_ESTATE;
	uncore->cpus[cpu].online = online;
	pk_run_cross_call(&call);
	return 0;
}

int pmukit_uncore_cpu_online(struct pmukit_uncore *uncore, uint32_t cpu)
{
	return set_online(uncore, cpu, true);
}

int pmukit_uncore_cpu_offline(struct pmukit_uncore *uncore, uint32_t cpu)
{
	int error = set_online(uncore, cpu, false);

	for (int which = 0; !error && which < NR_DOMAINS; which++) {
		struct cross_call call = {
			.kind = CROSS_CALL_SET_TIMER,
			.cpu = uncore->cpus[cpu].domains[which]->owner,
			.uncore = uncore,
		};

		pk_run_cross_call(&call);
	}
	return error;
}

int pmukit_uncore_release(struct pmukit_uncore *uncore)
{
	for (uint32_t i = 0; i < uncore->nr_domains; i++) {
		struct cross_call call = {
			.kind = CROSS_CALL_RELEASE,
			.cpu = uncore->domains[i].owner,
			.uncore = uncore,
			.domain = &uncore->domains[i],
		};

		pk_run_cross_call(&call);
	}
	return 0;
}
