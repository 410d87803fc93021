/* SPDX-License-Identifier: MIT */
/* Writes to the journal, inside a measured process. @state is the calling thread's own. */
#ifndef RUNTIME_RING_WRITER_H
#define RUNTIME_RING_WRITER_H

#include "shm/ring_entry.h"

#include <stddef.h>

struct runtime_thread;

/*
 * Waits until there is room for a body of @size bytes, RING_MAX_BODY at most. Nothing else
 * may write to this thread's journal until it is committed; it may also be abandoned.
 * Return: where to put it, aligned to 32; or NULL if nobody reads the journal.
 */
void *ring_reserve(struct runtime_thread *state, size_t size);

/* Sends the first @size bytes of what was reserved. */
void ring_commit(struct runtime_thread *state, uint32_t kind, size_t size);

/* Both at once. Return: false if nobody reads the journal. */
bool ring_write(struct runtime_thread *state, uint32_t kind, const void *body, size_t size);

/*
 * Writes an entry, and waits until the supervisor has dealt with it.
 * Return: its reply of *@reply_size bytes, maybe none, which lasts until the next question.
 */
const void *ring_ask(struct runtime_thread *state, uint32_t kind, const void *body, size_t size,
		     size_t *reply_size);

/*
 * Makes all that any thread writes from now on later than all so far. Readers of perf.data sort by
 * time, and must see each mapping, and each new user of a pid, in its true place.
 */
void ring_fence_time(struct runtime_thread *state);

/* The thread's modelled time, plus what keeps it after its parent's and after every fence. */
uint64_t ring_time(struct runtime_thread *state);

/* Attaches a thread that has not yet started to its ring. */
void ring_open(struct runtime_thread *state, uint64_t time_ns);

#endif
