/* SPDX-License-Identifier: MIT */
/* poll(), select() and epoll on events. These return false to leave the call to the engine. */
#ifndef RUNTIME_PERF_EVENT_WAITING_H
#define RUNTIME_PERF_EVENT_WAITING_H

#include "runtime/perf_event/store.h"

bool waiting_poll(struct runtime_thread *state, long number, const uint64_t *arguments,
		  long *result);
bool waiting_select(struct runtime_thread *state, long number, const uint64_t *arguments,
		    long *result);
bool waiting_epoll_control(struct runtime_thread *state, const uint64_t *arguments, long *result);

#endif
