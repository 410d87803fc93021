/* SPDX-License-Identifier: MIT */
/* The machine's uncore, in the supervisor: a model, and the driver that programs and reads it. */
#ifndef VPMU_MODELLED_UNCORE_H
#define VPMU_MODELLED_UNCORE_H

#include "vpmu/uncore_sums.h"

#include <pmukit/uncore_board.h>

/* Of each of the setup's events, summed over its boxes. */
struct uncore_counts {
	struct event_reading readings[UNCORE_SETUP_EVENTS];
	uint64_t true_totals[UNCORE_SETUP_EVENTS];
};

typedef void uncore_observer(void *context, const struct pmukit_uncore_access *access);

/* Each package has one CPU, of the same number. */
struct modelled_uncore {
	struct pmukit_uncore_board board;
	struct uncore_sums sums; /* events can be tried on it before the start */
	const struct uncore_setup *setup;
	uncore_observer *observer;
	void *context;
	uint64_t retired[PMUKIT_UNCORE_MODEL_MAX_PACKAGES][PMUKIT_WORK_KINDS];
	struct uncore_counts reported;
};

/*
 * Probes the boxes. The result lives in @memory. @setup outlives it, and @observer may be NULL.
 * Return: an uncore that counts nothing yet, or NULL with the reason in @problem.
 */
struct modelled_uncore *modelled_uncore_new(const struct uncore_setup *setup,
					    struct allocator memory, uncore_observer *observer,
					    void *context, const char **problem);

/* Lists the boxes. Return: false past the last. What @info points to is constant. */
bool modelled_uncore_describe(const struct modelled_uncore *uncore, uint32_t index,
			      struct pmukit_uncore_info *info);

enum pmukit_grade modelled_uncore_grade(const struct modelled_uncore *uncore,
					const struct uncore_event *event);

/* What @event would have counted so far, had it never left its counters. */
uint64_t modelled_uncore_true_total(const struct modelled_uncore *uncore,
				    const struct uncore_event *event);

/*
 * Brings the uncore up to @work, which has each package's totals since the start, and gives what
 * was counted since the last call. The new work is spread evenly over its own modelled time.
 * Call uncore_sums_start() first.
 */
void modelled_uncore_advance(struct modelled_uncore *uncore,
			     const uint64_t (*work)[PMUKIT_WORK_KINDS],
			     struct uncore_counts *counts);

/* Return: why the counts cannot be trusted, as after a register access that faulted; or NULL. */
const char *modelled_uncore_problem(const struct modelled_uncore *uncore);

#endif
