/* SPDX-License-Identifier: MIT */
/*
 * The branches before a sample. A thread is followed for a stretch before each, but only the last
 * few branches can be in the model's records, so only those are stepped, and late.
 */
#ifndef VPMU_FEED_HISTORY_H
#define VPMU_FEED_HISTORY_H

#include "engine/services.h"

#define HISTORY_DEPTH 32

struct feed;
struct modelled_cpu;

struct history {
	struct {
		uint64_t from, to;
		uint64_t cost; /* that was waiting, up to and with it */
		uint8_t kind;
		bool mispredicted;
	} branches[HISTORY_DEPTH];
	uint64_t nr_waiting;
	uint64_t nr_true; /* of the model's newest records, those with no gap between them */

	/* For choosing how long a stretch to follow: */
	uint64_t stretch[COUNTDOWNS];
	uint64_t followed[COUNTDOWNS]; /* since the last sample or gap */
	uint64_t nr_seen;	       /* in that */
};

void history_start(struct feed *feed);

/* Notes the followed interval's branches, before its work is added to what is waiting. */
void history_add(struct feed *feed);

/* Branches have gone by unseen, after those that are waiting. */
void history_break(struct history *history);

/* Puts all that is waiting into the model. */
void history_replay(struct feed *feed, struct modelled_cpu *cpu);

/* A sample has been taken. */
void history_adapt(struct feed *feed);

#endif
