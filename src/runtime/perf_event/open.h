/* SPDX-License-Identifier: MIT */
/* Emulates perf_event_open(). */
#ifndef RUNTIME_PERF_EVENT_OPEN_H
#define RUNTIME_PERF_EVENT_OPEN_H

#include "runtime/perf_event/store.h"

long open_event(struct runtime_thread *state, const uint64_t *arguments);

#endif
