/* SPDX-License-Identifier: MIT */
/* What a parsed event needs of a machine's PMUs, learnt from the driver. */
#ifndef PLAN_CONSTRAINTS_H
#define PLAN_CONSTRAINTS_H

#include "events/event.h"
#include "plan/assignment.h"
#include "plan/machine.h"

/* An event on one PMU. */
struct pmu_target {
	struct encoding encoding;
	struct event_constraint constraint;
	const char *refusal; /* why Linux opens it in no group at all; or NULL */
	bool absent;	     /* that is ENOENT, not the EINVAL that breaks up a weak group */
	bool is_slots;
	bool needs_slots; /* as its leader */
};

/* perf goes by their names in sorting topdown events, to the front of a group in this order. */
enum topdown_rank {
	RANK_SLOTS,
	RANK_TOPDOWN,
	RANK_OTHER,
};

struct constraints {
	const struct event *event;
	const char *spelling; /* for a new list: with its group's modifiers, but not D, e or W */
	bool software;	      /* it has no target, but runs only when its group does */
	bool may_sample;
	enum topdown_rank rank;
	/*
	 * One for each box that an uncore event sums. An event that names no type of core has one
	 * for each of a hybrid's, and its outcome is that of the first.
	 */
	struct pmu_target *targets;
	size_t nr_targets;
};

/*
 * With @may_sample, an event with a period or frequency samples, as does branch-brs; perf stat
 * makes them all count. @event must outlive the result, which is in the machine's pool.
 */
const struct constraints *constraints_of(struct machine *machine, const struct event *event,
					 bool may_sample);

const struct constraints *constraints_of_watchdog(struct machine *machine);
const struct constraints *constraints_of_slots(struct machine *machine, unsigned int pmu);
const struct constraints *constraints_of_dummy(struct machine *machine);

const char *spelling_with(const char *spelling, const char *modifiers, struct pool *pool);

/* Return: NULL if the event is not opened on @pmu. */
const struct pmu_target *constraints_target(const struct constraints *constraints,
					    unsigned int pmu);

/* Whether the event takes a counter, and Linux opens it in some group. */
static inline bool can_open(const struct constraints *constraints)
{
	return constraints->nr_targets && !constraints->targets->refusal;
}

/* @target may be NULL, for an event that takes nothing of the PMU. */
static inline const struct event_constraint *target_constraint(const struct pmu_target *target)
{
	static const struct event_constraint none;

	return target ? &target->constraint : &none;
}

#endif
