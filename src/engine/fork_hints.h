/* SPDX-License-Identifier: MIT */
/*
 * What a forked child translates dies with it, and a shell's next child runs the same code. So
 * children leave hints of what they lacked, and a parent translates and links that before it forks
 * again. A hint is only an address: the parent translates its own code there, and trusts nothing.
 */
#ifndef ENGINE_FORK_HINTS_H
#define ENGINE_FORK_HINTS_H

#include "engine/thread.h"

struct fork_hint {
	uint64_t pc;
	uint32_t exit; /* that led there, or 0 */
	uint16_t is_indirect;
	uint16_t set; /* the index of its instrumentation */
};

/* How many more this process may leave. It is 0 unless it was forked. */
extern uint32_t fork_hints_left;

/* These need the engine's lock. The first also needs faults not to be blocked. */
void fork_hints_before_fork(struct thread *thread);
void fork_hints_start_child(void);
void fork_hints_leave(struct fork_hint hint);

/* dispatch.c. Makes the block that @hint names, unless it is there or that would take a flush. */
struct fragment *dispatch_translate_ahead(struct thread *thread, struct fork_hint hint);

#endif
