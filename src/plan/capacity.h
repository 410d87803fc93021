/* SPDX-License-Identifier: MIT */
/* What one PMU can give a flexible group, as the items and capacities of a bin packing. */
#ifndef PLAN_CAPACITY_H
#define PLAN_CAPACITY_H

#include "plan/bin_packing.h"
#include "plan/request.h"

/* An event; or a value for an extra register, which events that want the same one share. */
struct item {
	const struct constraints *constraints; /* NULL for a value */
	const struct event_constraint *constraint;
};

struct capacity {
	unsigned int pmu;
	struct assignment pinned;
	struct item *items; /* numbered as they were first mentioned */
	size_t nr_items;
};

/* Starts with the watchdog and @request's pinned groups on their counters. */
void capacity_start(struct capacity *capacity, const struct plan_request *request, unsigned int pmu,
		    struct pool *pool);

/* Adds the event to @set, and the value of its extra register if any. Return: the event's item. */
uint32_t capacity_add(struct capacity *capacity, struct item_set *set,
		      const struct constraints *constraints);

/* Puts @set in the order of its group: the leader first, and the values last. */
void capacity_sort(const struct capacity *capacity, struct item_set *set);

/* Whether Linux opens @set as one group, and runs it beside the pinned ones. */
bool capacity_accepts(const struct capacity *capacity, const struct item_set *set);

/* Fills in all of @problem but its sets. */
void capacity_describe(struct capacity *capacity, struct bin_problem *problem, struct pool *pool);

#endif
