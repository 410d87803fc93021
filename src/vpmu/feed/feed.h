/* SPDX-License-Identifier: MIT */
/* Brings what a thread has executed to its modelled CPU: late, but never after it matters. */
#ifndef VPMU_FEED_FEED_H
#define VPMU_FEED_FEED_H

#include "base/lock.h"
#include "vpmu/feed/history.h"
#include "vpmu/feed/plan.h"
#include "vpmu/feed/simulation.h"

#include <pmukit/pmukit.h>

struct runtime_thread;

/* Beside the engine's countdowns, one for the simulated kinds that are sampled. */
#define COUNTDOWN_OF_MISSES COUNTDOWNS

struct feed {
	struct simulation simulation; /* first, since it outlasts the thread */
	struct lock lock;
	struct feed_plan plan;
	uint64_t total[PMUKIT_WORK_KINDS]; /* the engine's, when it was last taken */

	/* In these, a kind with a countdown is filed under the first of its class. */
	uint64_t told[PMUKIT_WORK_KINDS];    /* by intervals, since then */
	uint64_t waiting[PMUKIT_WORK_KINDS]; /* known, and not yet in the model */
	uint64_t prepaid[COUNTDOWNS]; /* found in a total that another thread took, before its
					 interval */

	uint64_t left[COUNTDOWNS + 1]; /* what may follow that before a sample can be due */
	uint64_t room[COUNTDOWNS];     /* the engine's deadline */
	bool follows;
	struct history history;
	const struct retired *stepped; /* while an interval's last instruction is in the model */
};

/* The engine's calls, for the calling thread. */
void feed_start(struct runtime_thread *state);
void feed_mode_changed(void *opaque);
void feed_passed(void *opaque, const struct interval *interval);

/* Before a sample, which may read or stop a whole group: has its misses wait with the rest. */
void feed_take_misses(struct feed *feed);

/* Feeds all of @work, and publishes what the driver then reads. */
void feed_finish(struct runtime_thread *state, const uint64_t *work);

/* Has the supervisor leave out all that a thread, which stands still, has counted so far. */
void feed_zero(struct runtime_thread *state);

/* A thread that stands still can always be visited, and only then is it read exactly. */
enum urgency {
	VISIT_IF_STILL,
	VISIT_IF_STALLED,
	VISIT_NOW,
};

/*
 * Bracket every use of a thread's driver outside its sample callback. Entering brings the CPU up to
 * date and locks it; leaving takes note of what now rotates or samples. Brackets do not nest.
 *
 * A thread enters its own. A visit is to another of its address space, and may be refused. Either
 * way that thread is summoned, and must answer within a bracket of its own.
 */
void feed_enter(struct runtime_thread *state);
bool feed_try_visit(struct runtime_thread *state, enum urgency urgency);
void feed_leave(struct runtime_thread *state);

/* Within a bracket: while @on, the timer runs although nothing rotates. */
void feed_keep_ticking(struct runtime_thread *state, bool on);

/*
 * Makes ready, in all threads, whatever an event needs: simulation, and if it has a period, exact
 * samples. Call it for every event before it first runs, and outside any bracket.
 * Return: false if too many unlike events are sampled.
 */
bool feed_expect(const struct pmukit_event_attr *attr);

#endif
