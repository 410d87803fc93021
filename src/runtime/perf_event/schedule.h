/* SPDX-License-Identifier: MIT */
/* Brings a thread's driver in line with the store, and publishes there what it has counted. */
#ifndef RUNTIME_PERF_EVENT_SCHEDULE_H
#define RUNTIME_PERF_EVENT_SCHEDULE_H

#include "runtime/perf_event/store.h"

/* Between feeder_enter() and feeder_leave(), without the store's lock. */
void schedule_update(struct runtime_thread *state);

/* With the lock too. It may be called from the driver's callback. */
void schedule_publish(struct runtime_thread *state, struct instance *instance);

/* Likewise, after an update. Turns the model's answer to rdpmc into the program's. */
void schedule_show_register(struct runtime_thread *state, uint32_t index, uint64_t *value);

/* Has a sampling group's members counted exactly at each overflow. It drops the lock for that. */
void schedule_expect_group(struct runtime_thread *state, const struct shared_event *event);

/* The driver's event for a new member of @leader's group, or for a leader. */
struct pmukit_event_attr schedule_attr(const struct shared_event *event,
				       const struct shared_event *leader, bool heads_group);

#endif
