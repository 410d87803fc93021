/* SPDX-License-Identifier: MIT */
/* The files that describe the modelled part in place of the host. */
#ifndef MEASURE_PERF_EVENT_POSING_H
#define MEASURE_PERF_EVENT_POSING_H

#include "measure/runtime.h"

/* If the call names one of those files, changes its path to the stand-in's. */
void posing_redirect(struct measured_state *state, long number, uint64_t *arguments);

#endif
