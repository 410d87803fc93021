/* SPDX-License-Identifier: MIT */
/* Decides which groups can run together, and names the obstacle when they cannot. */
#include "core.h"

static const struct limits no_limits = { UINT64_MAX, UINT64_MAX, NR_COUNTERS };

void pk_plan_begin_ideal(struct plan *plan, const struct cpu *cpu)
{
	plan->cpu = cpu;
	plan->usable = cpu->info.counters & ~cpu->unusable;
	plan->reserved_kinds = 0;
	plan->reserved_may_sample = false;
	plan->limits = no_limits;
	plan->exclusive = NULL;
	plan->flexible = NULL;
	plan->count = 0;
}

void pk_plan_begin(struct plan *plan, const struct cpu *cpu, uint64_t reserved)
{
	pk_plan_begin_ideal(plan, cpu);
	plan->usable &= cpu->guest ? 0 : ~reserved;
	plan->reserved_kinds = reserved ? cpu->reserved_kinds : 0;
	plan->reserved_may_sample = reserved & GENERAL_COUNTERS & ~cpu->reserved_quiet;
	if (cpu->vendor->limit)
		cpu->vendor->limit(cpu, &plan->limits);
}

static uint64_t within(const struct event *event, uint64_t usable)
{
	return event->counters & (event->traits & TRAIT_PAIR ? usable & usable >> 1 : usable);
}

static uint64_t allowed(const struct event *event, uint64_t usable, const struct limits *limits)
{
	bool corrupts = event->traits & TRAIT_CORRUPTS_SIBLING;

	return within(event, usable) & (corrupts ? limits->for_corrupting : limits->for_any);
}

static bool refuse(struct obstacle *obstacle, enum pmukit_error error, const struct event *event,
		   const struct event *rival)
{
	*obstacle = (struct obstacle){
		.event = event, .rival = rival, .counters = event->counters, .error = error
	};
	return false;
}

/* IBS latches its own sample, so that a late interrupt does it no harm. */
static bool minds_delay(const struct event *event)
{
	return event->period && !(event->traits & TRAIT_IBS) &&
	       !(event->flags & PMUKIT_TOLERATES_DELAY);
}

static const struct event *brs_rival(const struct plan *plan, const struct event *event)
{
	for (unsigned int i = 0; i < plan->count; i++) {
		const struct event *other = plan->events[i];

		if (((event->traits & TRAIT_BRS) && minds_delay(other)) ||
		    ((other->traits & TRAIT_BRS) && minds_delay(event)))
			return other;
	}
	return NULL;
}

/* An event that holds a register of the claim's kind, if none is left for the claim's value. */
static const struct event *register_rival(const struct plan *plan, const struct event *event,
					  enum claim_slot slot)
{
	const struct claim *claim = &event->claims[slot];
	const struct event *first = NULL;
	unsigned int values = 0;

	if (claim->kind == SHARED_NONE)
		return NULL;
	/* No kind has more than two registers, so a value unlike the first is the second. */
	for (unsigned int i = 0; i < plan->count; i++) {
		const struct claim *held = &plan->events[i]->claims[slot];

		if (held->kind != claim->kind)
			continue;
		if (held->value == claim->value)
			return NULL;
		if (held->needs_first && claim->needs_first)
			return plan->events[i];
		if (!first) {
			first = plan->events[i];
			values = 1;
		} else if (held->value != first->claims[slot].value) {
			values = 2;
		}
	}
	return values >= plan->cpu->shared[claim->kind].count ? first : NULL;
}

/* Works out whether the counters are too few, or only too few of them are left to this CPU. */
static enum pmukit_error shortage(struct plan *plan)
{
	const struct cpu *cpu = plan->cpu;
	uint64_t present = cpu->info.counters & ~cpu->unusable;
	enum pmukit_error error = PMUKIT_ECOUNTERS;
	uint8_t answers[MAX_REQUESTS] = { 0 };

	if (plan->usable == present && plan->limits.max_general == no_limits.max_general)
		return error;

	for (unsigned int i = 0; i < plan->count; i++) {
		answers[i] = plan->requests[i].counter;
		plan->requests[i].allowed = within(plan->events[i], plan->usable);
	}
	if (pk_assign(plan->requests, plan->count, NR_COUNTERS)) {
		error = PMUKIT_ESIBLING;
	} else {
		for (unsigned int i = 0; i < plan->count; i++)
			plan->requests[i].allowed = within(plan->events[i], present);
		if (pk_assign(plan->requests, plan->count, NR_COUNTERS))
			error = PMUKIT_ERESERVED;
	}
	for (unsigned int i = 0; i < plan->count; i++) {
		plan->requests[i].counter = answers[i];
		plan->requests[i].allowed = allowed(plan->events[i], plan->usable, &plan->limits);
	}
	return error;
}

/* Of the events that sit on a counter that the last one could use, the one with least choice. */
static const struct event *counter_rival(const struct plan *plan)
{
	const struct event *event = plan->events[plan->count - 1];
	uint64_t wanted = event->counters | (event->traits & TRAIT_PAIR ? event->counters << 1 : 0);
	const struct event *rival = NULL;

	for (unsigned int i = 0; i < plan->count - 1; i++) {
		const struct request *request = &plan->requests[i];
		const struct event *other = plan->events[i];

		if (!(wanted & (request->pair ? UINT64_C(3) : 1) << request->counter))
			continue;
		if (!rival || (other->counters != rival->counters &&
			       count_bits(other->counters) < count_bits(rival->counters)))
			rival = other;
	}
	return rival;
}

static bool add_event(struct plan *plan, struct event *event, struct obstacle *obstacle)
{
	const struct cpu *cpu = plan->cpu;
	const struct event *rival;

	if (event->cpu_type != cpu->type)
		return refuse(obstacle, PMUKIT_ECORETYPE, event, NULL);
	if ((event->traits & TRAIT_PEBS) && !cpu->config.pebs_memory)
		return refuse(obstacle, PMUKIT_ENOMEMORY, event, NULL);
	if (plan->reserved_kinds & BIT(event->claims[CLAIM_EXTRA].kind))
		return refuse(obstacle, PMUKIT_ERESERVED, event, NULL);
	if (fixes(cpu, PMUKIT_FIX_BRS_ALONE)) {
		rival = brs_rival(plan, event);
		if (rival || ((event->traits & TRAIT_BRS) && plan->reserved_may_sample))
			return refuse(obstacle, PMUKIT_EBRS, event, rival);
	}
	for (enum claim_slot slot = 0; slot < CLAIM_SLOTS; slot++) {
		rival = register_rival(plan, event, slot);
		if (rival) {
			refuse(obstacle, PMUKIT_EREGISTER, event, rival);
			obstacle->msr = cpu->shared[event->claims[slot].kind].msr;
			return false;
		}
	}

	/* No part has MAX_REQUESTS counters, so there is room for one request more than can fit. */
	plan->events[plan->count] = event;
	plan->requests[plan->count++] = (struct request){
		.allowed = allowed(event, plan->usable, &plan->limits),
		.previous = event->counter,
		.running = event->running,
		.pair = event->traits & TRAIT_PAIR,
	};
	if (pk_assign(plan->requests, plan->count, plan->limits.max_general))
		return true;
	return refuse(obstacle, shortage(plan), event, counter_rival(plan));
}

bool pk_plan_add(struct plan *plan, struct event *leader, struct obstacle *obstacle)
{
	bool flexible = !(leader->flags & PMUKIT_PINNED);
	bool exclusive = leader->flags & PMUKIT_EXCLUSIVE;
	unsigned int count = plan->count;

	if (flexible && plan->exclusive)
		return refuse(obstacle, PMUKIT_EEXCLUSIVE, leader, plan->exclusive);
	if (exclusive && plan->flexible)
		return refuse(obstacle, PMUKIT_EEXCLUSIVE, leader, plan->flexible);

	for_each_member(member, leader) {
		if (add_event(plan, member, obstacle))
			continue;
		plan->count = count;
		/* Earlier members may have pushed others aside. */
		if (member != leader)
			pk_assign(plan->requests, count, plan->limits.max_general);
		return false;
	}
	if (flexible)
		plan->flexible = leader;
	if (exclusive)
		plan->exclusive = leader;
	*obstacle = (struct obstacle){ 0 };
	return true;
}
