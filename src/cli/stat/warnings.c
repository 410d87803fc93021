/* SPDX-License-Identifier: MIT */
/* The warnings of a report, each given once. */
#include "cli/stat/warnings.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

/* The rest of a report's room is for the warnings that come once. */
#define NAMED_PROCESSES (STAT_WARNINGS - 4)

static void __attribute__((format(printf, 3, 4)))
warn(struct stat_report *report, bool incomplete, const char *format, ...)
{
	struct stat_warning warning = { .incomplete = incomplete };
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(warning.text, sizeof(warning.text), format, arguments);
	va_end(arguments);
	for (size_t i = 0; i < report->nr_warnings; i++)
		if (strcmp(warning.text, report->warnings[i].text) == 0)
			return;
	if (report->nr_warnings < STAT_WARNINGS)
		report->warnings[report->nr_warnings++] = warning;
}

static void warn_of_process(struct stat_report *report, const struct measure_note *note)
{
	static const struct {
		const char *what, *consequence;
	} kinds[] = {
		[NOTE_KILLED] = { "did not finish: it was killed", "it is counted up to then" },
		[NOTE_STILL_RUNNING] = { "did not finish: it was still running",
					 "it is counted up to then" },
		[NOTE_NOT_COUNTED] = { "ran natively", "it and its children are not counted" },
	};
	bool has_reason = note->reason[0];

	warn(report, true, "%.*s (pid %d) %s%s%.*s%s; %s.", (int)sizeof(note->program),
	     note->program, note->pid, kinds[note->kind].what, has_reason ? " (" : "",
	     (int)sizeof(note->reason), note->reason, has_reason ? ")" : "",
	     kinds[note->kind].consequence);
}

void warnings_add(struct stat_report *report, const struct measurement *measurement)
{
	if (measurement->interrupted_by)
		warn(report, true, "the run was interrupted by signal %d (%s).",
		     measurement->interrupted_by, strsignal(measurement->interrupted_by));
	for (size_t i = 0; i < measurement->nr_notes; i++) {
		if (report->nr_warnings < NAMED_PROCESSES)
			warn_of_process(report, &measurement->notes[i]);
		else
			warn(report, true, "more processes did not finish, or ran natively.");
	}
	if (measurement->addresses_random)
		warn(report, false,
		     "address randomisation could not be turned off, so counts that depend on "
		     "alignment or on hashed pointers can differ a little from run to run.");
}

void warnings_add_text(struct stat_report *report, bool incomplete, const char *text)
{
	warn(report, incomplete, "%s", text);
}

void warnings_add_dropped_run(struct stat_report *report, uint64_t wanted)
{
	warn(report, true,
	     "interrupted after %" PRIu64 " of %" PRIu64 " runs; the mean is of those.",
	     report->runs, wanted);
}
