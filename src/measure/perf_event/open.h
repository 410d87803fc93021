/* SPDX-License-Identifier: MIT */
/* perf_event_open(). */
#ifndef MEASURE_PERF_EVENT_OPEN_H
#define MEASURE_PERF_EVENT_OPEN_H

#include "measure/perf_event/store.h"

long open_event(struct measured_state *state, const uint64_t *arguments);

#endif
