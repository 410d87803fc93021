/* SPDX-License-Identifier: MIT */
/* The files that describe the modelled part in place of the host. */
#ifndef RUNTIME_PERF_EVENT_EMULATED_PATHS_H
#define RUNTIME_PERF_EVENT_EMULATED_PATHS_H

#include "runtime/runtime.h"

/* If the call names one of those files, changes its path to the stand-in's. */
void posing_redirect(struct runtime_thread *state, long number, uint64_t *arguments);

#endif
