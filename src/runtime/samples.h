/* SPDX-License-Identifier: MIT */
/* Sends the samples of `record` to the supervisor, and varies the periods between them. */
#ifndef RUNTIME_SAMPLES_H
#define RUNTIME_SAMPLES_H

#include "shm/shm.h"

struct runtime_thread;

/* The streams of random numbers before this one are the events'. */
#define ROTATION_STREAM CPU_SETUP_EVENTS

/* The state of a thread's random periods, which are the same in every run. */
struct period_jitter {
	uint64_t seed; /* follows from the thread's ancestry */
	uint64_t nr_children;
	uint64_t nr_draws[ROTATION_STREAM + 1];
	bool has_sampled[CPU_SETUP_EVENTS];
};

/*
 * In the parent, once the ring is open. A program's first thread has no @parent; @execed_by is then
 * the thread that execed it, or NULL.
 */
void samples_prepare(struct runtime_thread *state, struct runtime_thread *parent,
		     const struct thread_record *execed_by);

/* Sets the first periods, once the thread's CPU has started. */
void samples_start(struct runtime_thread *state);

/* From the driver's callback, for the setup's event @index. */
void samples_send(struct runtime_thread *state, uint32_t index, const struct pmukit_sample *sample);

#endif
