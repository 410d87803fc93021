/* SPDX-License-Identifier: MIT */
/*
 * Deadlines. Each counting site also takes its work off the gauges, and a fragment's first site
 * calls the runtime if one is below zero. To follow a thread, the first gauge is left there. What
 * a followed fragment cost then says where it was left, so that its marks give every instruction.
 */
#ifndef ENGINE_COUNTDOWNS_H
#define ENGINE_COUNTDOWNS_H

#include "engine/translate/locate.h"

struct thread;

struct gauges {
	int64_t start[GAUGES]; /* what they showed when the passage began */
	bool following;
	bool reporting;
	const struct fragment *entered; /* while reporting: its first counter has run already */

	/* The followed passage: */
	const struct mark *first_mark; /* NULL if there is none */
	const struct span *first_span;
	const struct shape *emulated; /* if that is all that it holds */
	const struct passage *passage;
	bool past_end; /* the client has been through its last instruction */
};

/* Adds what the gauges make of @work to @weights. */
void gauges_weigh(const uint64_t *work, int64_t weights[GAUGES]);

void gauges_start(struct thread *thread);
bool gauges_are_due(const struct thread *thread);

/* These end the passage: at @fragment's first counter, or between fragments. */
void gauges_report_at(struct thread *thread, const struct fragment *fragment);
void gauges_report(struct thread *thread);

/* The thread abandons its fragment at @place, and @correction puts its counts right. */
void gauges_leave_at(struct thread *thread, const struct place *place, const uint64_t *correction);

/* The fragment has ended in a system call, which is left out of its passage. */
void gauges_waive_call(struct thread *thread, const struct shape *call);

/* The runtime has carried out an instruction at @pc, which did @work. */
void gauges_add_emulated(struct thread *thread, uint64_t pc, const struct shape *shape,
			 const uint64_t *work);

#endif
