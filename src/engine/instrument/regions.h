/* SPDX-License-Identifier: MIT */
/* What decides whether a thread, and its process, are within a region. */
#ifndef ENGINE_INSTRUMENT_REGIONS_H
#define ENGINE_INSTRUMENT_REGIONS_H

#include "engine/counters.h"

struct thread;

struct thread_region {
	struct thread_counters *idle;
	uint64_t entry_sp; /* at the outermost toggle function's first instruction, or 0 */
	bool toggled;	   /* by requests, an odd number of times */
};

struct process_region {
	uint32_t starts;
	bool stopped;
	bool started_counting; /* a start has stood in for a toggle */
	bool uses_toggles;
};

/* @parent is NULL unless the thread goes on in its parent's frames. */
void region_start(struct thread *thread, const struct thread *parent);

/* The thread is at the first instruction of a toggle function. */
void region_enter(struct thread *thread);

/* The thread is at an `xchg %rbx, %rbx`, which may end one of Valgrind's client requests. */
void region_serve_request(struct thread *thread, uint64_t pc);

#endif
