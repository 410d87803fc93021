/* SPDX-License-Identifier: MIT */
/*
 * Overhead: the stretches in which a thread translates, starts or ends, and so takes
 * page faults and waits that the program alone would not. A client that asks is told where they
 * begin and end, and whether the stretch before took long enough for a fault. Between them the
 * engine touches only memory that it has touched before, or says how many faults it took.
 */
#ifndef ENGINE_OVERHEAD_H
#define ENGINE_OVERHEAD_H

#include "engine/thread.h"

#include <linux/sched.h>

/* Ends a stretch of overhead or of the program's own. The next one may be of the same kind. */
void overhead_end_stretch(struct thread *thread, bool overhead_follows);

static inline void overhead_set(struct thread *thread, bool in_overhead)
{
	if (engine.options.marks_overhead && thread->in_overhead != in_overhead)
		overhead_end_stretch(thread, in_overhead);
}

/* Between two parts of some overhead, each of which may be too short to hold a fault. */
static inline void overhead_split(struct thread *thread)
{
	if (engine.options.marks_overhead)
		overhead_end_stretch(thread, true);
}

/* A thread may be about to lose the use of rdtsc. */
void overhead_forgo_clock(void);

/* Either may be repeated. A thread starts in overhead. */
static inline void overhead_begin(struct thread *thread)
{
	overhead_set(thread, true);
}

static inline void overhead_end(struct thread *thread)
{
	overhead_set(thread, false);
}

void overhead_touch_code(struct thread *thread, uint64_t pc);

/* Takes the fault that fetching the code at @pc would have, as the program's own. */
static inline void overhead_fetch(struct thread *thread, uint64_t pc)
{
	if (engine.options.marks_overhead && page_down(pc) != thread->touched_page)
		overhead_touch_code(thread, pc);
}

/* Whether the code at @pc may run without overhead_fetch(). A thread's creator has fetched most. */
static inline bool overhead_has_fetched(const struct thread *thread, uint64_t pc)
{
	return !engine.options.marks_overhead || (thread->clone_flags & CLONE_VM) ||
	       thread->fetched_pages[pc / PAGE_BYTES % FETCHED_PAGES] ==
		       (uint32_t)(pc / PAGE_BYTES);
}

/* The engine has taken these faults, although it may not be in overhead. */
static inline void overhead_add_faults(struct thread *thread, unsigned int faults)
{
	if (engine.options.marks_overhead && !thread->in_overhead)
		engine.client->faulted(thread->client_state, faults);
}

/* In overhead, takes the faults for writing to @memory. */
void overhead_touch(void *memory, size_t size);

/* In overhead, takes the fault that raising a new @counter might. */
static inline void overhead_touch_counter(uint32_t counter)
{
	if (engine.options.marks_overhead)
		(void)*(const volatile uint64_t *)&thread_current()->counted->values[counter];
}

/* In overhead, takes the faults that translated code would: at a start, and after a fork. */
void overhead_touch_own_memory(struct thread *thread);

#endif
