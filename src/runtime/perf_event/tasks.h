/* SPDX-License-Identifier: MIT */
/* The threads that the program's events watch, and how their counts get published in the store. */
#ifndef RUNTIME_PERF_EVENT_TASKS_H
#define RUNTIME_PERF_EVENT_TASKS_H

#include "runtime/perf_event/store.h"

/* Every thread state that this address space has had, linked by perf.next. */
extern struct runtime_thread *_Atomic all_threads;

/* Without the store's lock. The thread serves its own requests, and publishes its counts. */
void tasks_update_self(struct runtime_thread *state);

/* The same, and then for the process's other threads that have requests. */
void tasks_update(struct runtime_thread *state);

/* The same for all of its threads. Unless it @waits, those that are running are read roughly. */
void tasks_update_all(struct runtime_thread *state, bool waits);

/*
 * Has the counts of @event's group published. It needs the lock, and drops it for a while.
 * Return: false if the event was closed meanwhile.
 */
bool tasks_read_group(struct runtime_thread *state, const struct shared_event *event);

/* Without the lock. Return: false unless @tid is a thread of this process. */
bool tasks_await(struct runtime_thread *state, int tid);

/* With the lock. Return: that thread's task, which may be new; or NULL. */
struct shared_task *tasks_find(struct runtime_thread *state, int tid);

/* With the lock. Says that @task is thread @tid of this process. */
void task_identify(struct shared_task *task, int tid);

#endif
