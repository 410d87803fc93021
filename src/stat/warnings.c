/* SPDX-License-Identifier: MIT */
/* The warnings of a report, each given once. */
#include "stat/warnings.h"

#include "supervisor/warnings.h"

#include <inttypes.h>
#include <string.h>

/* Repeated runs can name ever more processes, so the last places are kept for the others. */
#define KEPT_PLACES 4

void warnings_add_text(struct stat_report *report, bool incomplete, const char *text)
{
	struct stat_warning warning = { .incomplete = incomplete };

	snprintf(warning.text, sizeof(warning.text), "%s", text);
	for (size_t i = 0; i < report->nr_warnings; i++)
		if (strcmp(warning.text, report->warnings[i].text) == 0)
			return;
	if (report->nr_warnings < STAT_WARNINGS)
		report->warnings[report->nr_warnings++] = warning;
}

static void add_of_run(void *context, bool incomplete, const char *text)
{
	struct stat_report *report = context;
	bool is_full = report->nr_warnings >= STAT_WARNINGS - KEPT_PLACES;

	warnings_add_text(report, incomplete,
			  incomplete && is_full ? WARNING_MORE_PROCESSES : text);
}

void warnings_add(struct stat_report *report, const struct measurement *measurement)
{
	measurement_warnings(measurement, add_of_run, report);
}

void warnings_add_dropped_run(struct stat_report *report, uint64_t wanted)
{
	char text[STAT_WARNING_SIZE];

	snprintf(text, sizeof(text),
		 "interrupted after %" PRIu64 " of %" PRIu64 " runs; the mean is of those.",
		 report->runs, wanted);
	warnings_add_text(report, true, text);
}
