/* SPDX-License-Identifier: MIT */
/* The room that one PMU has for a flexible group, as the items and capacities of a bin packing. */
#ifndef PLAN_CAPACITY_H
#define PLAN_CAPACITY_H

#include "plan/bin_packing.h"
#include "plan/request.h"

/* An event; or a value for an extra register, which events that want the same one share. */
struct item {
	const struct needs *needs; /* NULL for a value */
	const struct demand *demand;
};

struct room {
	unsigned int pmu;
	struct seating pinned;
	struct item *items; /* numbered as they were first mentioned */
	size_t nr_items;
};

/* Seats the watchdog and @request's pinned groups. */
void room_start(struct room *room, const struct request *request, unsigned int pmu,
		struct pool *pool);

/* Adds what @set lacks of the items that @needs stands for: at most two. Return: the event's. */
uint32_t room_add(struct room *room, struct item_set *set, const struct needs *needs);

/* Puts @set in the order of its group: the leader first, and the values last. */
void room_sort(const struct room *room, struct item_set *set);

/* Whether Linux opens @set as one group, and runs it beside the pinned ones. */
bool room_accepts(const struct room *room, const struct item_set *set);

/* Fills in all of @problem but its sets. */
void room_describe(struct room *room, struct bin_problem *problem, struct pool *pool);

#endif
