/* SPDX-License-Identifier: MIT */
/*
 * The shadow stack. Translated calls push a frame, and a return pops it if the stack pointer
 * agrees. Whatever else leaves frames, such as longjmp or an exception, comes by the dispatcher,
 * which drops those that the stack pointer has passed.
 */
#ifndef ENGINE_INSTRUMENT_SHADOW_STACK_H
#define ENGINE_INSTRUMENT_SHADOW_STACK_H

#include <stdbool.h>
#include <stdint.h>

struct thread;

struct call_frame {
	uint64_t sp; /* where the return address lies */
	uint64_t return_address;
};

struct calls {
	struct call_frame *bottom;	     /* no frame, but above every stack pointer */
	const struct call_frame *top_before; /* when the interval began */
};

#define CALLS_MAX_FRAMES (1UL << 20)

/* Room for one interval's calls beyond that. */
#define CALLS_BYTES (3 * CALLS_MAX_FRAMES / 2 * sizeof(struct call_frame))

/* @parent is NULL unless the thread goes on in its parent's frames. */
void calls_start(struct thread *thread, struct thread *parent);

void calls_drop_left(struct thread *thread);
void calls_begin_interval(struct thread *thread);

/* A signal has interrupted @pc, and the stack pointer is now the handler's. */
void calls_enter_handler(struct thread *thread, uint64_t pc, uint64_t restorer);

#endif
