/* SPDX-License-Identifier: MIT */
/* How Linux assigns the counters and shared registers of one PMU to events, and what stops it. */
#ifndef PLAN_ASSIGNMENT_H
#define PLAN_ASSIGNMENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NR_COUNTER_BITS	 64
#define GENERAL_COUNTERS UINT64_C(0xFFFFFFFF)
#define NO_COUNTER	 UINT8_MAX

static inline uint64_t counter_bit(unsigned int counter)
{
	return UINT64_C(1) << counter;
}

static inline unsigned int count_counters(uint64_t mask)
{
	return (unsigned int)__builtin_popcountll(mask);
}

static inline unsigned int lowest_counter(uint64_t mask)
{
	return (unsigned int)__builtin_ctzll(mask);
}

/* What one event needs of its PMU. Counters have the driver's numbers. */
struct event_constraint {
	uint64_t counters; /* none for an event that takes none */
	uint64_t value;	   /* for its extra register, or for its box's filter */
	uint64_t second_value;
	uint64_t filter;      /* the bits of the filter that it obeys */
	uint32_t msr;	      /* the first of the extra registers that would do; or 0 */
	uint8_t nr_registers; /* one or two */
	uint8_t first_choice; /* the one of them that its encoding names */
	bool pair;	      /* it also takes the next counter */
	bool overlaps;	      /* Linux may backtrack over its counter */
	bool corrupts;	      /* it spoils the sibling thread's counts, and so halves the budget */
};

/* An event, with what Linux's hw_perf_event remembers of it from one pass to the next. */
struct hw_event {
	const struct event_constraint *constraint;
	uint32_t id;	  /* for the caller to know it by */
	uint8_t previous; /* its counter when it was last on, or NO_COUNTER */
	uint8_t choice;	  /* of extra register */
	uint8_t counter;
};

static inline struct hw_event hw_event_for(const struct event_constraint *constraint, size_t id)
{
	return (struct hw_event){ constraint, (uint32_t)id, NO_COUNTER, constraint->first_choice,
				  NO_COUNTER };
}

/* The events that are on, in the order in which they were accepted. */
struct assignment {
	uint64_t counters; /* all that the PMU has */
	bool may_halve;	   /* false when a group is checked at open */
	size_t count;
	struct hw_event hw_events[NR_COUNTER_BITS];
};

enum obstacle_kind {
	OBSTACLE_NONE,
	OBSTACLE_COUNTERS,
	OBSTACLE_REGISTER,
	OBSTACLE_FILTER,
	OBSTACLE_HALF_BUDGET,
	OBSTACLE_SEARCH, /* there is a placement, which Linux does not find */
	OBSTACLE_EXCLUSIVE,
	OBSTACLE_KINDS,
};

struct linux_obstacle {
	enum obstacle_kind kind;
	uint32_t event;	   /* a hw_event's id */
	uint32_t rival;	   /* with a register, a filter or an exclusive group */
	uint64_t counters; /* that more events are confined to than they can hold */
};

void assignment_start(struct assignment *assignment, uint64_t counters, bool may_halve);

/*
 * Accepts all of @group or none, and may move those that are on to other counters. As in Linux,
 * a member that turns to its other register keeps to it, even if the group is then refused.
 */
bool assignment_add(struct assignment *assignment, struct hw_event *group, size_t count);

/* Return: why assignment_add() would refuse @group, or OBSTACLE_NONE. It changes nothing. */
struct linux_obstacle assignment_obstacle(const struct assignment *assignment,
					  const struct hw_event *group, size_t count);

#endif
