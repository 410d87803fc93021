/* SPDX-License-Identifier: MIT */
/* What a --repeatable run's clocks read. Each is its own base plus the run's virtual time. */
#ifndef ENGINE_REPEATABLE_CLOCKS_H
#define ENGINE_REPEATABLE_CLOCKS_H

#include "base/nanoseconds.h"

#include <stdbool.h>
#include <stdint.h>

struct thread;

#define CLOCKS_NS_PER_TICK 10000000UL /* of times() and /proc */
#define CLOCKS_UPTIME	   100000UL   /* in seconds, as the run starts */
#define CLOCKS_TSC_PER_NS  2

/* Return: what @clock read as the run started. That is 0 for a clock of CPU time. */
uint64_t clocks_base_ns(int clock);

uint64_t clocks_uptime_ns(struct thread *thread);

/* Serves a call that reads a clock. Return: false if it is none, or the kernel must refuse it. */
bool clocks_syscall(struct thread *thread, uint32_t number, const uint64_t *arguments,
		    long *result);

/* Replaces what a wait that gave @result has written of the child's use of resources. */
void clocks_after_wait(struct thread *thread, uint32_t number, const uint64_t *arguments,
		       long result);

/* A negative clock names a thread or a process, by its id or by 0, or else a descriptor. */
#define CLOCKS_KIND_BITS  3
#define CLOCKS_DESCRIPTOR 3
#define CLOCKS_OF_THREAD  4

static inline bool clocks_is_of_task(int clock)
{
	return clock < 0 && (clock & CLOCKS_DESCRIPTOR) != CLOCKS_DESCRIPTOR;
}

static inline int clocks_task_of(int clock)
{
	return ~(clock >> CLOCKS_KIND_BITS);
}

static inline int clocks_of_other_task(int clock, int id)
{
	return (int)(~(uint32_t)id << CLOCKS_KIND_BITS) | (clock & ((1 << CLOCKS_KIND_BITS) - 1));
}

#endif
