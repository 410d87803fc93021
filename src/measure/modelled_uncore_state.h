/* SPDX-License-Identifier: MIT */
/* What the pieces of the modelled uncore share. Each package has one CPU, of the same number. */
#ifndef MEASURE_MODELLED_UNCORE_STATE_H
#define MEASURE_MODELLED_UNCORE_STATE_H

#include "measure/modelled_uncore.h"

#include <pmukit/uncore_model.h>

#define UNCORE_PACKAGES PMUKIT_UNCORE_MODEL_MAX_PACKAGES

/* One of the setup's events in one box of one package. */
struct placement {
	struct pmukit_uncore_event event;
	uint32_t pmu;
	uint32_t package;
	bool leads;
};

struct placements {
	struct placement *list;
	size_t count;
};

struct modelled_uncore {
	const struct uncore_setup *setup;
	struct pmukit_uncore_model *model;
	struct pmukit_uncore *driver;
	uncore_observer *observer;
	void *context;
	const char *problem;
	uint32_t current_cpu;
	uint64_t deadlines[UNCORE_PACKAGES];
	uint64_t retired[UNCORE_PACKAGES][PMUKIT_WORK_KINDS];
	struct placements placements[UNCORE_SETUP_EVENTS];
	struct uncore_counts reported;
};

/* Uses up @work over @nanoseconds, and runs the driver's timers as they fall due. */
void modelled_uncore_pass(struct modelled_uncore *uncore, uint64_t (*work)[PMUKIT_WORK_KINDS],
			  uint64_t nanoseconds);

static inline bool uncore_succeeded(struct modelled_uncore *uncore, int status)
{
	if (status && !uncore->problem)
		uncore->problem = pmukit_strerror(status);
	return !status;
}

#endif
