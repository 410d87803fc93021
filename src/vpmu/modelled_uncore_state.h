/* SPDX-License-Identifier: MIT */
/* What the pieces of the modelled uncore share. Each package has one CPU, of the same number. */
#ifndef VPMU_MODELLED_UNCORE_STATE_H
#define VPMU_MODELLED_UNCORE_STATE_H

#include "vpmu/modelled_uncore.h"

#define UNCORE_PACKAGES PMUKIT_UNCORE_MODEL_MAX_PACKAGES

struct modelled_uncore {
	struct uncore_board board; /* first, so that a board is its uncore */
	struct uncore_sums sums;
	const struct uncore_setup *setup;
	uncore_observer *observer;
	void *context;
	uint64_t retired[UNCORE_PACKAGES][PMUKIT_WORK_KINDS];
	struct uncore_counts reported;
};

/* What @event would have counted so far, had it never left its counters. */
uint64_t modelled_uncore_true_total(const struct modelled_uncore *uncore,
				    const struct uncore_event *event);

#endif
