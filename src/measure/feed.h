/* SPDX-License-Identifier: MIT */
/* Brings what a thread has executed to its modelled CPU: late, but never after it matters. */
#ifndef MEASURE_FEED_H
#define MEASURE_FEED_H

#include <pmukit/pmukit.h>
#include <pmukit/work.h>

struct measured_state;

struct feed {
	uint64_t fed[PMUKIT_WORK_KINDS];
};

/*
 * Bracket every use of a thread's driver outside its sample callback. The first brings the CPU up
 * to date and locks it; the second takes note of what now rotates or samples. The thread is the
 * caller, or another live one of its address space, which is then read as of a moment ago.
 */
void feed_enter(struct measured_state *state);
void feed_leave(struct measured_state *state);

/*
 * Makes ready, in all threads, whatever an event needs: simulation, and if it has a period, exact
 * samples. Call it before the event first runs, and outside any bracket.
 * Return: false if too many unlike events are sampled, or memory has run out.
 */
bool feed_expect(struct measured_state *state, const struct pmukit_event_attr *attr);

#endif
