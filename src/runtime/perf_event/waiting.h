/* SPDX-License-Identifier: MIT */
/* poll(), select() and epoll on events. These return false to leave the call to the engine. */
#ifndef RUNTIME_PERF_EVENT_WAITING_H
#define RUNTIME_PERF_EVENT_WAITING_H

#include "runtime/perf_event/store.h"

bool waiting_poll(struct measured_state *state, long number, const uint64_t *arguments,
		  long *result);
bool waiting_select(struct measured_state *state, long number, const uint64_t *arguments,
		    long *result);
bool waiting_epoll_control(struct measured_state *state, const uint64_t *arguments, long *result);

#endif
