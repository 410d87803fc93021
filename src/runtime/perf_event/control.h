/* SPDX-License-Identifier: MIT */
/* Enables, disables, resets and redirects the program's events. */
#ifndef RUNTIME_PERF_EVENT_CONTROL_H
#define RUNTIME_PERF_EVENT_CONTROL_H

#include "runtime/perf_event/store.h"

/* With the store's lock, which they release. Return: false to leave the call to the kernel. */
bool control_ioctl(struct runtime_thread *state, struct shared_event *event,
		   const uint64_t *arguments, long *result);
bool control_fcntl(struct shared_event *event, const uint64_t *arguments, long *result);

/* Without the lock. */
long control_all(struct runtime_thread *state, int option);

/* With the lock. Sends @event's records to the buffer of @to, or with NULL nowhere. */
long control_redirect(struct shared_event *event, const struct shared_event *to);

#endif
