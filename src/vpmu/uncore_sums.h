/* SPDX-License-Identifier: MIT */
/* Uncore events as perf has them: each opened in all of its boxes, and read as their sum. */
#ifndef VPMU_UNCORE_SUMS_H
#define VPMU_UNCORE_SUMS_H

#include "base/allocator.h"
#include "vpmu/modelled_cpu.h"

#include <pmukit/uncore.h>

#define UNCORE_SETUP_EVENTS 256

/* An event, which is counted in every package. */
struct uncore_event {
	const char *pmu; /* a box, such as uncore_imc_0, or a type for the sum of its boxes */
	uint64_t config;
	uint64_t config1;
	uint64_t config2;
	uint64_t twin;	/* if not 0, config with these bits flipped is counted too, and added */
	uint32_t group; /* events that share this and a box are on the counters together */
	uint32_t copy;	/* of the modelled uncore that counts it, where one is not enough */
	bool pinned;
	bool truth_only; /* it takes no counter, and has only a true total */
};

struct uncore_setup {
	const char *part;
	unsigned int packages;
	uint32_t nr_events;
	struct uncore_event events[UNCORE_SETUP_EVENTS];
};

/* The owner fills in the first six fields, and starts the rest all zero. */
struct uncore_sums {
	struct allocator memory;
	struct pmukit_uncore *driver;
	uint32_t nr_cpus;
	const struct uncore_setup *setup;
	/* Whether to count @event in a box that it names. With NULL, in all. */
	bool (*wanted)(void *context, const struct uncore_event *event,
		       const struct pmukit_uncore_info *box);
	void *context;

	uint32_t copy;	     /* only the events that name it are opened */
	const char *problem; /* why the counts cannot be trusted */
	bool may_be_short;   /* a counter may have wrapped unseen */
	struct box_events {
		struct box_event *list;
		size_t count, capacity;
	} opened[UNCORE_SETUP_EVENTS];
};

/* Moves @pmu on to the first box that @event is counted in. Return: false if there is none. */
bool uncore_sums_find(const struct uncore_sums *sums, const struct uncore_event *event,
		      uint32_t *pmu, struct pmukit_uncore_info *box);

/*
 * Tries the setup's event @index, after those of its group that come before it. To start a group
 * again, open its first event again.
 * Return: why the driver refuses it; else error is 0. If no package that is counted has such a box,
 * the error is PMUKIT_ENOEVENT and names no event.
 */
struct pmukit_uncore_refusal uncore_sums_open(struct uncore_sums *sums, uint32_t index);

/* Return: the index in the setup of a refusal's rival; -1 for NULL. */
int uncore_sums_index(const struct uncore_sums *sums, const struct pmukit_uncore_event *event);

/* Opens and enables all of the setup's events. */
void uncore_sums_start(struct uncore_sums *sums);

/* Return: all zero if one of the event's boxes had no room for it. */
struct event_reading uncore_sums_read(struct uncore_sums *sums, uint32_t index);

/* Forgets the open events, before the driver is probed again. */
void uncore_sums_reset(struct uncore_sums *sums);

#endif
