/* SPDX-License-Identifier: MIT */
/* Emulates, under `run`, the files of /proc and /sys that describe the CPU. */
#ifndef RUNTIME_PERF_EVENT_EMULATED_PATHS_H
#define RUNTIME_PERF_EVENT_EMULATED_PATHS_H

#include "runtime/runtime.h"

/* If the call names one of those files, changes its path to the stand-in's. */
void emulate_path(struct runtime_thread *state, long number, uint64_t *arguments);

#endif
