/* SPDX-License-Identifier: MIT */
/* Learns from the model what each event weighs, and gives out the countdowns. */
#include "vpmu/feed/plan.h"

#include "base/sys.h"
#include "vpmu/modelled_cpu_state.h"

#include <string.h>

#define KIND(name) (1U << PMUKIT_WORK_##name)
#define CALLS	   (KIND(CALL) | KIND(INDIRECT_CALL))

struct feed_plan current_plan;

static uint16_t kinds_of_branches(uint32_t filter)
{
	static const struct {
		uint32_t filter, kinds;
	} table[] = {
		{ PMUKIT_BRANCHES_ANY,
		  KIND(COND_TAKEN) | KIND(JUMP) | KIND(INDIRECT_JUMP) | CALLS | KIND(RETURN) },
		{ PMUKIT_BRANCHES_ANY_CALL, CALLS },
		{ PMUKIT_BRANCHES_ANY_RETURN, KIND(RETURN) },
		{ PMUKIT_BRANCHES_INDIRECT_CALL, KIND(INDIRECT_CALL) },
		{ PMUKIT_BRANCHES_CONDITIONAL, KIND(COND_TAKEN) },
		{ PMUKIT_BRANCHES_INDIRECT_JUMP, KIND(INDIRECT_JUMP) },
		{ PMUKIT_BRANCHES_CALL, KIND(CALL) },
	};
	uint32_t kinds = 0;

	for (size_t i = 0; i < ARRAY_SIZE(table); i++)
		kinds |= filter & table[i].filter ? table[i].kinds : 0;
	return (uint16_t)kinds;
}

/* IBS counts instructions or cycles, and every plan has a countdown for those. */
static void weigh(const struct pmukit_model_part *part, const struct pmukit_event_attr *attr,
		  int64_t weights[PMUKIT_WORK_KINDS])
{
	uint64_t work[PMUKIT_WORK_KINDS] = { 0 };

	weights[PMUKIT_WORK_INSTRUCTIONS] = 1;
	for (int kind = PMUKIT_WORK_INSTRUCTIONS;
	     attr->unit == PMUKIT_UNIT_CORE && kind < PMUKIT_WORK_KINDS; kind++) {
		work[kind] = 1;
		weights[kind] = (int64_t)pmukit_model_total(part, attr->config, attr->config1, work,
							    (size_t)kind + 1);
		work[kind] = 0;
	}
}

static bool is_difference(const struct pmukit_model_part *part,
			  const struct pmukit_event_attr *attr, const int64_t *weights)
{
	uint64_t work[PMUKIT_WORK_KINDS] = { 0 }, sum = 0;

	for (int kind = EXACT_KINDS; kind < PMUKIT_WORK_KINDS; kind++) {
		work[kind] = 1;
		sum += weights[kind] > 0 ? (uint64_t)weights[kind] : 0;
	}
	return sum && sum != pmukit_model_total(part, attr->config, attr->config1, work,
						PMUKIT_WORK_KINDS);
}

static void split_classes(struct feed_plan *plan, const int64_t *weights)
{
	uint8_t old[EXACT_KINDS];

	memcpy(old, plan->class_of, sizeof(old));
	for (unsigned int kind = PMUKIT_WORK_INSTRUCTIONS; kind < EXACT_KINDS; kind++) {
		unsigned int first = old[kind];

		while (old[first] != old[kind] || weights[first] != weights[kind])
			first++;
		plan->class_of[kind] = (uint8_t)first;
	}
}

static bool give_out_countdowns(struct feed_plan *plan)
{
	struct instrument_set *mode = &plan->mode;

	if (!plan->samples)
		return true;
	mode->nr_countdowns = 1;
	for (unsigned int kind = PMUKIT_WORK_INSTRUCTIONS; kind < EXACT_KINDS; kind++) {
		if (plan->class_of[kind] == kind && plan->sampled[kind]) {
			if (mode->nr_countdowns == COUNTDOWNS)
				return false;
			plan->kind_of[mode->nr_countdowns] = (uint8_t)kind;
			mode->countdown_of[kind] = mode->nr_countdowns++;
		}
		mode->countdown_of[kind] = mode->countdown_of[plan->class_of[kind]];
	}
	return true;
}

static void add_streams(struct feed_plan *plan, uint32_t flags)
{
	plan->mode.streams[STREAM_MEMORY] |=
		(flags & (PMUKIT_SIMULATE_CACHES | PMUKIT_SIMULATE_PENALTIES)) != 0;
	plan->mode.streams[STREAM_BRANCHES] |=
		(flags & (PMUKIT_SIMULATE_BRANCHES | PMUKIT_SIMULATE_PENALTIES)) != 0;
}

bool feed_plan_add(struct feed_plan *plan, const struct cpu_setup *setup,
		   const struct pmukit_event_attr *attr)
{
	const struct pmukit_model_part *part = pmukit_model_part_named(setup->part);
	int64_t weights[PMUKIT_WORK_KINDS] = { 0 };
	struct feed_plan next = *plan;

	next.mode.countdowns_only = false;
	weigh(part, attr, weights);
	split_classes(&next, weights);
	if (attr->unit == PMUKIT_UNIT_CORE)
		add_streams(&next, pmukit_simulator_needed(part, attr->config, attr->config1));
	if (attr->sample &
	    (PMUKIT_SAMPLE_ADDRESS | PMUKIT_SAMPLE_DATA_SOURCE | PMUKIT_SAMPLE_LATENCY))
		add_streams(&next, attr->precise ? PMUKIT_SIMULATE_CACHES : 0);
	if (attr->period || attr->frequency) {
		uint16_t branches = kinds_of_branches(attr->branches);

		next.subtracts |= is_difference(part, attr, weights);
		for (unsigned int kind = 0; kind < PMUKIT_WORK_KINDS; kind++) {
			next.sampled[kind] |= weights[kind] > 0;
			next.samples_misses |= weights[kind] > 0 && kind >= EXACT_KINDS;
			/* The branch records tell kinds apart too. */
			weights[kind] = kind < PMUKIT_WORK_FP_FIRST && (branches >> kind & 1);
			/* BRS holds the interrupt until it has counted 16 of them. */
			next.sampled[kind] |=
				weights[kind] && (part->facilities & PMUKIT_MODEL_HAS_BRS);
		}
		split_classes(&next, weights);
		next.samples = true;
		next.branches |= branches;
	}
	if (!give_out_countdowns(&next))
		return false;
	*plan = next;
	return true;
}

void feed_plan_add_timer(struct feed_plan *plan)
{
	plan->mode.nr_countdowns = MAX(plan->mode.nr_countdowns, 1);
	plan->mode.countdowns_only = false;
}

bool feed_plan_start(struct feed_plan *plan, const struct cpu_setup *setup, bool ticks)
{
	bool all_sample = setup->nr_events;

	memset(plan, 0, sizeof(*plan));
	memset(plan->class_of + 1, PMUKIT_WORK_INSTRUCTIONS, sizeof(plan->class_of) - 1);
	add_streams(plan, setup->simulate ? setup->simulator.flags : 0);
	if (ticks)
		feed_plan_add_timer(plan);
	for (uint32_t i = 0; i < setup->nr_events; i++) {
		struct pmukit_event_attr attr = setup_event_attr(&setup->events[i]);

		if (!feed_plan_add(plan, setup, &attr))
			return false;
		all_sample &= attr.period != 0;
	}
	plan->mode.countdowns_only = all_sample && !ticks;
	return true;
}

bool feed_plan_matters(const struct feed_plan *old, const struct feed_plan *new)
{
	return memcmp(&old->mode, &new->mode, sizeof(old->mode)) != 0 ||
	       memcmp(old->sampled, new->sampled, sizeof(old->sampled)) != 0 ||
	       old->samples != new->samples || old->subtracts != new->subtracts ||
	       old->branches != new->branches;
}
