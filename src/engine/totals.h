/* SPDX-License-Identifier: MIT */
/*
 * What happens when a fragment's first counter calls the runtime, and how counters become totals.
 * A block's first counter may run only as often as it was granted, which finds the hot ones.
 */
#ifndef ENGINE_TOTALS_H
#define ENGINE_TOTALS_H

#include "engine/engine.h"

struct fragment;
struct thread;

/* Saves the translating thread the first call for a new block. */
void pace_welcome(struct thread *thread, const struct fragment *fragment);

/* A quota or a countdown ran out, or the records must go. The thread will go on in @fragment. */
void pace_renew(struct thread *thread, struct fragment *fragment);

/* Moves the caller's counts into its total. It is busy, or holds the lock. */
void pace_fold(struct thread *thread);

/* The same for any thread that waits for a flush, which will give its counters new meanings. */
void pace_empty(struct thread *thread);

/* The caller is not busy, and will end or exec: all that it did is reported, and copied out. */
void pace_total(struct thread *thread, uint64_t *work);

#endif
