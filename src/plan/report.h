/* SPDX-License-Identifier: MIT */
/* All that plan has worked out, and its two forms of output. */
#ifndef PLAN_REPORT_H
#define PLAN_REPORT_H

#include "plan/pack.h"
#include "plan/question.h"
#include "plan/remedies.h"

struct plan_report {
	const struct plan_settings *settings;
	const struct question *question;
	struct pool *pool;
	struct prediction prediction; /* of the events as given; with --pack, only for JSON */
	struct remedies remedies;     /* without --pack */

	/* With --pack. */
	struct packing packing;
	struct prediction packed;
	const char *command; /* NULL if nothing is left to count */
	struct words split;  /* the sets that were too big, by name or in braces */
	struct words left_out;
};

void plan_report_make(struct plan_report *report);

/* Return: the events of the packed group that starts at evsel @first. */
struct words plan_report_group(const struct plan_report *report, size_t first);

/* Return: the share of evsel @index under the packed groups. */
double plan_report_packed_percent(const struct plan_report *report, size_t index);

/* Return: the counters that @constraints may use, as in 0-3,F1; empty if it takes none. */
const char *plan_report_counters(const struct plan_report *report,
				 const struct constraints *constraints);

/* Return: a command for a shell that counts @list, and is otherwise the one that was pasted. */
const char *plan_report_command(const struct plan_report *report, const char *list);

void plan_print_text(FILE *file, const struct plan_report *report);
void plan_print_json(FILE *file, const struct plan_report *report);

#endif
