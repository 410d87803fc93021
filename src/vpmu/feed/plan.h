/* SPDX-License-Identifier: MIT */
/*
 * What an address space's events need of the engine. Kinds of work that every event weighs alike
 * form a class, and a class that a sampled event weighs gets a countdown.
 */
#ifndef VPMU_FEED_PLAN_H
#define VPMU_FEED_PLAN_H

#include "engine/services.h"
#include "vpmu/cpu_setup.h"

#include <pmukit/pmukit.h>

struct feed_plan {
	struct instrument_set mode;
	uint8_t class_of[EXACT_KINDS]; /* its first kind */
	uint8_t kind_of[COUNTDOWNS];
	bool sampled[PMUKIT_WORK_KINDS];
	bool samples;
	bool samples_misses;
	bool subtracts; /* a sampled event is a difference of kinds, which must then come together
			 */
	uint16_t branches; /* a bit for each kind that samples' branch stacks hold */
};

/* These return false, and leave the plan as it was, if the countdowns would not suffice. */
bool feed_plan_start(struct feed_plan *plan, const struct cpu_setup *setup, bool ticks);
bool feed_plan_add(struct feed_plan *plan, const struct cpu_setup *setup,
		   const struct pmukit_event_attr *attr);

void feed_plan_add_timer(struct feed_plan *plan);

/* Whether threads that run under @old must learn of @new. */
bool feed_plan_matters(const struct feed_plan *old, const struct feed_plan *new);

static inline unsigned int feed_plan_file_under(const struct feed_plan *plan, unsigned int kind)
{
	return kind < EXACT_KINDS && plan->mode.countdown_of[kind] ? plan->class_of[kind] : kind;
}

/* The address space's own. Only engine_change_instruments() and instruments_changed() may use it.
 */
extern struct feed_plan current_plan;

#endif
