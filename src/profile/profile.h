/* SPDX-License-Identifier: MIT */
/* A program's counts by file, function and line, written for Cachegrind's readers or for people. */
#ifndef PROFILE_PROFILE_H
#define PROFILE_PROFILE_H

#include "engine/services.h"
#include "profile/count_table.h"
#include "util/names.h"

#include <pmukit/work.h>
#include <stdbool.h>
#include <stdio.h>

#define PROFILE_EVENTS 64

struct profile_event {
	const char *name;
	const char *meaning; /* its first word is another name for it, if the name is Cachegrind's;
				or NULL */
	bool simulated;
	uint64_t weights[EXECUTION_KINDS]; /* what one of each kind of work adds to it */
};

struct profile_note {
	const char *key, *text;
};

/* It starts all zero. */
struct profile {
	struct profile_event events[PROFILE_EVENTS];
	size_t nr_events;
	uint64_t totals[PROFILE_EVENTS];
	uint64_t
		work[EXECUTION_KINDS]; /* the observer adds up the kinds that a run's total lacks */
	struct names names;
	struct count_table lines;
	char *const *command;
	struct profile_note *notes; /* the description lines */
	size_t nr_notes;
	bool incomplete;
};

void profile_note(struct profile *profile, const char *key, const char *text);

/*
 * Sets the totals to those of @work, and lists what no location accounts for as unattributed.
 * Return: whether there was any.
 */
bool profile_balance(struct profile *profile, const uint64_t work[PMUKIT_WORK_KINDS]);

/* Return: for each function's number, whether it has several homes, with its clones. Free it. */
bool *profile_shared_names(struct profile *profile);

void profile_write_cachegrind(FILE *file, struct profile *profile);

/* The @top functions by the first event, with bars; or with 0 all of them. */
void profile_print_top(FILE *file, struct profile *profile, size_t top);

void profile_free(struct profile *profile);

#endif
