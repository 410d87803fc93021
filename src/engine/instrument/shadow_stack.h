/* SPDX-License-Identifier: MIT */
/* Each thread's shadow stack. */
#ifndef ENGINE_INSTRUMENT_SHADOW_STACK_H
#define ENGINE_INSTRUMENT_SHADOW_STACK_H

#include <stdbool.h>
#include <stdint.h>

struct thread;

struct call_frame {
	uint64_t sp; /* where the return address lies */
	uint64_t return_address;
};

struct shadow_stack {
	struct call_frame *bottom;	     /* no frame, but above every stack pointer */
	const struct call_frame *top_before; /* when the interval began */
};

#define SHADOW_STACK_FRAMES (1UL << 20)

/* Room for one interval's calls beyond that. */
#define SHADOW_STACK_BYTES (3 * SHADOW_STACK_FRAMES / 2 * sizeof(struct call_frame))

/* @parent is NULL unless the thread goes on in its parent's frames. */
void shadow_stack_start(struct thread *thread, struct thread *parent);

void shadow_stack_begin_interval(struct thread *thread);

/* A signal has interrupted @pc, and the stack pointer is now the handler's. */
void shadow_stack_enter_handler(struct thread *thread, uint64_t pc, uint64_t restorer);

#endif
