/* SPDX-License-Identifier: MIT */
/* Linux's multiplexing of groups on one PMU, simulated turn by turn until it repeats. */
#ifndef PLAN_ROTATION_H
#define PLAN_ROTATION_H

#include "plan/assignment.h"
#include "util/pool.h"

#define ROTATION_TURNS_KEPT 24
#define NO_GROUP	    SIZE_MAX

/* In the order in which Linux serves them. */
enum group_list {
	CPU_PINNED,
	TASK_PINNED,
	CPU_FLEXIBLE,
	TASK_FLEXIBLE,
	GROUP_LISTS,
};

struct rotating_group {
	size_t first; /* of the rotation's hw_events */
	size_t count;
	enum group_list list;
	bool exclusive;

	size_t turns_on;
	/* The rest is filled in only if causes are asked for. */
	struct linux_obstacle obstacles[OBSTACLE_KINDS]; /* the first of each kind that it met */
	bool ends_passes;    /* those stopped a pass, at this very group */
	size_t waits_behind; /* a group that ended a pass in which this one would have fitted */
};

struct rotation_turn {
	uint32_t holders[NR_COUNTER_BITS]; /* the id of the event on each counter */
	uint64_t used;
	size_t stopped_at; /* the flexible group that did not fit, or NO_GROUP */
};

struct rotation {
	uint64_t counters;
	struct hw_event *hw_events; /* each one's id is its index */
	size_t nr_hw_events;
	struct rotating_group *groups; /* in the order of opening */
	size_t nr_groups;

	size_t nr_turns; /* in the cycle that it settles into */
	struct rotation_turn turns[ROTATION_TURNS_KEPT];
};

void rotation_play(struct rotation *rotation, bool with_causes, struct pool *pool);

#endif
