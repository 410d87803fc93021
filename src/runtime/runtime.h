/* SPDX-License-Identifier: MIT */
/* What the parts of pmukit-runtime share: the shared memory, and each thread's state. */
#ifndef RUNTIME_RUNTIME_H
#define RUNTIME_RUNTIME_H

#include "base/lock.h"
#include "runtime/attribution.h"
#include "runtime/feeder.h"
#include "runtime/perf_event/calls.h"
#include "runtime/sideband.h"
#include "shm/shm.h"

/* The memory may have been an earlier thread's. */
struct runtime_thread {
	struct thread_record *record;
	struct thread_record *child; /* that it is creating */
	struct process_record *child_process;
	int child_ticket;
	struct feeder feeder;
	struct recorder recorder;
	struct attribution attribution;
	struct perf_thread perf;
	struct modelled_cpu cpu;
};

extern struct shm *shm;

static inline struct modelled_cpu *cpu_of(struct runtime_thread *state)
{
	return &state->cpu;
}

/*
 * Sleeps briefly, for one who waits on the supervisor.
 * Return: false if nobody collects any more, so that waiting is of no use.
 */
bool runtime_wait(struct thread_record *thread);

#endif
