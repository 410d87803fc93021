/* SPDX-License-Identifier: MIT */
/* Remedies: other ways to ask for the events, each predicted and kept only if it does better. */
#ifndef PLAN_REMEDIES_H
#define PLAN_REMEDIES_H

#include "plan/predict.h"
#include "plan/words.h"

enum remedy_kind {
	REMEDY_ORDER,
	REMEDY_PIN,
	REMEDY_APART,
	REMEDY_GROUPS,
	REMEDY_WATCHDOG,
	REMEDY_SMT,
	REMEDY_RUNS,
	REMEDY_KINDS,
};

/* Of the events that the part can count at all. */
struct score {
	size_t uncounted;
	double least; /* percent, of those that are counted; 0 if none is */
	double mean;
};

struct remedy {
	enum remedy_kind kind;
	const char *advice;
	struct words lists; /* for -e, one for each run; none if the list stays as it is */
	struct score score;
};

struct remedies {
	struct score before;
	struct remedy list[REMEDY_KINDS]; /* the best first, and several runs last */
	size_t count;
};

/* @prediction has its best shares. The result is in its machine's pool. */
struct remedies remedies_for(const struct prediction *prediction);

const char *remedy_kind_name(enum remedy_kind kind);

#endif
