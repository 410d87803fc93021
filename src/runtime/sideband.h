/* SPDX-License-Identifier: MIT */
/* Tells the supervisor of threads, names, mappings and samples, if it has asked. */
#ifndef RUNTIME_SIDEBAND_H
#define RUNTIME_SIDEBAND_H

#include "engine/services.h"
#include "runtime/proc_maps.h"
#include "vpmu/cpu_setup.h"

#include <pmukit/pmukit.h>

struct runtime_thread;

struct recorder {
	struct ring *ring; /* NULL if there is no journal */
	uint64_t time_offset_ns;
	bool has_clock;
	uint64_t seed; /* follows from the thread's place in the family tree */
	uint64_t nr_children;
	uint64_t nr_periods[CPU_SETUP_EVENTS];
	struct mappings mappings;
};

/* In the parent. @parent is NULL for a program's first thread; @continued, if not, execed it. */
struct thread_record;
void recorder_prepare(struct runtime_thread *state, struct runtime_thread *parent,
		      const struct thread_record *continued);

/* After the thread's CPU has started, and before any other call. */
void recorder_start(struct runtime_thread *state);
void recorder_end(struct runtime_thread *state);

/* The program has called prctl(PR_SET_NAME). */
void recorder_renamed(struct runtime_thread *state);

/* Code has a new @epoch, and no thread translates until this returns. */
void recorder_mapped(struct runtime_thread *state, uint64_t start, uint64_t end,
		     enum mapping_kind kind, uint32_t epoch);

/* From the driver's callback, for the setup's event @index. */
void samples_send(struct runtime_thread *state, uint32_t index, const struct pmukit_sample *sample);

#endif
