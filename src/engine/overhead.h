/* SPDX-License-Identifier: MIT */
/*
 * Overhead: the stretches in which a thread translates, simulates, starts or ends, and so takes
 * page faults and waits that the program alone would not. A client that asks is told where they
 * begin and end. Between them the engine touches only memory that it has touched before.
 */
#ifndef ENGINE_OVERHEAD_H
#define ENGINE_OVERHEAD_H

#include "engine/thread.h"

static inline void overhead_set(struct thread *thread, bool in_overhead)
{
	if (engine.options.marks_overhead && thread->in_overhead != in_overhead) {
		thread->in_overhead = in_overhead;
		engine.client->overhead(thread->client_state, in_overhead);
	}
}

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

/* In overhead, takes the faults that translated code would: at a start, and after a fork. */
void overhead_touch_own_memory(struct thread *thread);

#endif
