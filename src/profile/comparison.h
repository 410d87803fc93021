/* SPDX-License-Identifier: MIT */
/* What changed between two results, and whether that is within a limit. */
#ifndef PROFILE_COMPARISON_H
#define PROFILE_COMPARISON_H

#include "profile/results.h"

/* A limit is in these fractions of a percent, so that a change of just the limit is within it. */
#define LIMIT_PER_PERCENT 1000000000

enum side {
	OLD,
	NEW,
	SIDES
};

struct comparison_rules {
	bool has_limit;
	uint64_t limit;
	uint64_t min_count;
	const char **events; /* to compare; if there are none, all that both sides have */
	size_t nr_events;
	const char **ignored; /* globs of functions that the limit does not hold for */
	size_t nr_ignored;
};

struct count_change {
	const char *name;
	long double counts[SIDES];
	bool above_limit;
};

struct event_change {
	struct count_change total;	/* named for the event */
	bool judged;			/* the limit holds for it */
	struct count_change *functions; /* those that changed, the largest change first */
	size_t nr_functions;
};

struct comparison {
	const struct comparison_rules *rules;
	const char *paths[SIDES];
	enum results_kind kind;
	struct event_change *events;
	size_t nr_events;
	char **warnings;
	size_t nr_warnings;
	size_t nr_above_limit; /* totals and functions */
	struct error error;
};

/*
 * @comparison has its rules and paths, and is otherwise zero. Both @sides share their names,
 * which must outlive it. Free it in every case.
 * Return: false, with the reason in comparison->error.
 */
bool comparison_make(struct comparison *comparison, const struct results sides[SIDES]);
void comparison_free(struct comparison *comparison);

/* These two show the @top functions of each event, or with 0 all, and any above the limit. */
void comparison_print_text(FILE *file, const struct comparison *comparison, size_t top);
void comparison_print_markdown(FILE *file, const struct comparison *comparison, size_t top);
void comparison_print_json(FILE *file, const struct comparison *comparison);

#endif
