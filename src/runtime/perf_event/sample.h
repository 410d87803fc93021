/* SPDX-License-Identifier: MIT */
/* A sample in the layout of sample_type. */
#ifndef RUNTIME_PERF_EVENT_SAMPLE_H
#define RUNTIME_PERF_EVENT_SAMPLE_H

#include "runtime/perf_event/store.h"

/* With the store's lock, for an event that has a ring. */
void record_sample(struct shared_event *event, const struct instance *instance,
		   const struct pmukit_sample *sample, uint64_t period);

#endif
