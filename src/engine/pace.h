/* SPDX-License-Identifier: MIT */
/*
 * Quotas. A fragment's first counter may run only as often as it was granted, and then calls
 * here. That finds hot blocks; and in paced mode it meets deadlines with no shared countdown,
 * since the grants that are out bound what can run before we are called again.
 */
#ifndef ENGINE_PACE_H
#define ENGINE_PACE_H

#include "engine/engine.h"

#define PACE_ACTIVE 8192

struct fragment;
struct thread;

struct pace {
	struct deadline deadline;
	uint64_t promised; /* the total if every grant is used to the full */
	uint64_t limit;	   /* for that */
	uint64_t window;   /* the room that there was after the last fold */
	bool stepping;	   /* an exact deadline is too near for anything but single instructions */
	uint32_t nr_active;
	uint32_t active[PACE_ACTIVE]; /* the fragments with grants: no others have counts */
};

static inline void pace_forget(struct pace *pace)
{
	pace->nr_active = 0;
	pace->stepping = false;
}

void pace_set_deadline(struct thread *thread, struct deadline deadline, const uint64_t *work);

/* Saves the translating thread the first call for a new fragment. */
void pace_welcome(struct thread *thread, const struct fragment *fragment);

/* A quota ran out, or the records must go. Return: whether to resume; if not, the thread has left
 * the fragment. */
bool pace_renew(struct thread *thread, struct fragment *fragment);

/* Between two steps: calls the client if the deadline is here. */
void pace_step(struct thread *thread);

/* Moves all of a thread's counts into its total. It is the caller, or idle under the lock. */
void pace_fold(struct thread *thread);

/* Folds the caller's counts when it is not busy, and copies the total out. */
void pace_total(struct thread *thread, uint64_t *work);

#endif
