/* SPDX-License-Identifier: MIT */
/* The machine's uncore, in the supervisor: a model, and the driver that programs and reads it. */
#ifndef VPMU_MODELLED_UNCORE_H
#define VPMU_MODELLED_UNCORE_H

#include "vpmu/uncore/board.h"
#include "vpmu/uncore_sums.h"

/* Of each of the setup's events, summed over its boxes. */
struct uncore_counts {
	struct event_reading readings[UNCORE_SETUP_EVENTS];
	uint64_t true_totals[UNCORE_SETUP_EVENTS];
};

typedef void uncore_observer(void *context, const struct uncore_access *access);

struct modelled_uncore;

/*
 * Probes the boxes. @setup outlives the result, and @observer may be NULL.
 * Return: an uncore that counts nothing yet, or NULL with the reason in @problem.
 */
struct modelled_uncore *modelled_uncore_new(const struct uncore_setup *setup,
					    uncore_observer *observer, void *context,
					    const char **problem);
void modelled_uncore_free(struct modelled_uncore *uncore);

/* Lists the boxes. Return: false past the last. What @info points to is constant. */
bool modelled_uncore_describe(const struct modelled_uncore *uncore, uint32_t index,
			      struct pmukit_uncore_info *info);

enum pmukit_grade modelled_uncore_grade(const struct modelled_uncore *uncore,
					const struct uncore_event *event);

/* For trying events out before the start. */
struct uncore_sums *modelled_uncore_sums(struct modelled_uncore *uncore);

/* Opens and enables all of the setup's events. */
void modelled_uncore_start(struct modelled_uncore *uncore);

/*
 * Brings the uncore up to @work, which has each package's totals since the start, and gives what
 * was counted since the last call. The new work is spread evenly over its own modelled time.
 */
void modelled_uncore_advance(struct modelled_uncore *uncore,
			     const uint64_t (*work)[PMUKIT_WORK_KINDS],
			     struct uncore_counts *counts);

/* Return: why the counts cannot be trusted, as after a register access that faulted; or NULL. */
const char *modelled_uncore_problem(const struct modelled_uncore *uncore);

#endif
