/* SPDX-License-Identifier: MIT */
/*
 * Deadlines. Each counting site also takes its work off the countdowns, and a fragment's first site
 * calls the runtime if one is below zero. To follow a thread, the first countdown is left there.
 * What a followed fragment cost then says where it was left, so that its marks give every
 * instruction.
 */
#ifndef ENGINE_INSTRUMENT_COUNTDOWNS_H
#define ENGINE_INSTRUMENT_COUNTDOWNS_H

#include "engine/translate/locate.h"

struct thread;

struct countdowns {
	int64_t start[COUNTDOWNS]; /* what they showed when the interval began */
	bool following;
	bool reporting;
	const struct fragment *entered; /* while reporting: its first counter has run already */

	/* The followed interval: */
	const struct mark *first_mark; /* NULL if there is none */
	const struct span *first_span;
	const struct shape *emulated; /* if that is all that it holds */
	const struct interval *interval;
	bool past_end; /* the client has been through its last instruction */
};

/* Adds what the countdowns make of @work to @weights. */
void countdowns_weigh(const uint64_t *work, int64_t weights[COUNTDOWNS]);

void countdowns_start(struct thread *thread);
bool countdowns_are_due(const struct thread *thread);

/* These end the interval: at @fragment's first counter, or between fragments. */
void countdowns_report_at(struct thread *thread, const struct fragment *fragment);
void countdowns_report(struct thread *thread);

/* The thread abandons its fragment at @place, and @correction puts its counts right. */
void countdowns_leave_at(struct thread *thread, const struct place *place,
			 const uint64_t *correction);

/* The fragment has ended in a system call, which is left out of its interval. */
void countdowns_waive_call(struct thread *thread, const struct shape *call);

/* The runtime has carried out an instruction at @pc, which did @work. */
void countdowns_add_emulated(struct thread *thread, uint64_t pc, const struct shape *shape,
			     const uint64_t *work);

#endif
