/* SPDX-License-Identifier: MIT */
/* Cuts measurements into the spans that a report shows. */
#include "stat/reporter.h"

#include "stat/warnings.h"
#include "util/memory.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

static const struct measured_counts nothing;

static void describe_model(struct reporter *reporter, const struct counters *counters)
{
	const struct stat_settings *settings = reporter->settings;

	reporter->report.isa = settings->isa;
	reporter->report.packages = counters->uncore.packages;
	reporter->report.cache = *settings->cache ? settings->cache : NULL;
	reporter->report.regions = *settings->regions ? settings->regions : NULL;
	if (counters->setup.simulator.flags & PMUKIT_SIMULATE_PENALTIES)
		reporter->report.timing = "misses";
}

void reporter_start(struct reporter *reporter, const struct stat_settings *settings,
		    const struct counters *counters, FILE *file)
{
	time_t now = time(NULL);

	reporter->settings = settings;
	reporter->rules = (struct tally_rules){ counters, settings->scale, settings->truth };
	reporter->file = file;
	reporter->report.command = settings->command;
	reporter->report.part = counters->setup.part;
	reporter->report.all_cpus = settings->all_cpus;
	if (counters->hardware)
		reporter->report.cpus = counters->hardware->chosen_text;
	else
		describe_model(reporter, counters);
	if (settings->big_numbers)
		reporter->numbers = newlocale(LC_NUMERIC_MASK, "", (locale_t)0);
	/* It stays in the buffer until there is a report to go with it. */
	if (settings->to_file)
		fprintf(file, "# started on %s\n", ctime(&now));
}

void reporter_free(struct reporter *reporter)
{
	if (reporter->numbers)
		freelocale(reporter->numbers);
	free(reporter->threads);
}

static void print_rows(struct reporter *reporter, const struct stat_row *rows, size_t nr_rows)
{
	const struct stat_settings *settings = reporter->settings;
	struct stat_report *report = &reporter->report;

	report->rows = rows;
	report->nr_rows = nr_rows;
	/* Readers of a file already skip perf's comment at its head; those of a pipe may not. */
	if (settings->separator)
		stat_print_csv(reporter->file, report, settings->separator, settings->to_file);
	else if (settings->json)
		stat_print_json(reporter->file, report);
	else
		stat_print_text(reporter->file, report, reporter->numbers);
	fflush(reporter->file);
	for (size_t i = 0; !settings->to_stderr && i < report->nr_warnings; i++)
		if (report->warnings[i].incomplete)
			stat_print_warning(stderr, "pmukit: ", &report->warnings[i]);
	report->rows = NULL;
}

static size_t rows_in_a_tally(const struct reporter *reporter)
{
	return reporter->rules.counters->count + reporter->settings->metrics->list.count;
}

static void fill_rows(struct reporter *reporter, struct stat_row *rows, size_t stride)
{
	tally_rows(&reporter->tally, &reporter->rules, rows, stride);
	named_metrics_rows(reporter->settings->metrics, reporter->settings->events, rows, stride);
}

static void print_tally(struct reporter *reporter)
{
	struct stat_row *rows = memory_zeroed(rows_in_a_tally(reporter) + 1, sizeof(*rows));

	fill_rows(reporter, rows, 1);
	print_rows(reporter, rows, rows_in_a_tally(reporter));
	free(rows);
}

static void tally_only(struct reporter *reporter, const struct span *span)
{
	memset(&reporter->tally, 0, sizeof(reporter->tally));
	tally_add(&reporter->tally, &reporter->rules, span);
}

static struct span thread_span(const struct reporter *reporter, const struct measurement *now,
			       size_t thread)
{
	return (struct span){
		.start = thread < reporter->nr_threads ? &reporter->threads[thread] : &nothing,
		.end = &now->threads[thread].counts,
		.elapsed_ns = now->elapsed_ns - reporter->elapsed_ns,
	};
}

/* Threads that have ended would otherwise fill every later interval with empty rows. */
static bool thread_is_shown(const struct reporter *reporter, const struct measurement *now,
			    size_t thread)
{
	struct span span = thread_span(reporter, now, thread);

	if (!now->threads[thread].tid)
		return false;
	return thread == 0 || thread >= reporter->nr_threads || !span_is_idle(&span);
}

/* As in perf, an event's rows stand together. */
static void print_threads(struct reporter *reporter, const struct measurement *now)
{
	size_t events = rows_in_a_tally(reporter), shown = 0, column = 0;
	struct stat_row *rows;

	for (size_t i = 0; i < now->nr_threads; i++)
		shown += thread_is_shown(reporter, now, i);
	rows = memory_zeroed(events * shown + 1, sizeof(*rows));
	for (size_t i = 0; i < now->nr_threads; i++) {
		struct span span = thread_span(reporter, now, i);

		if (!thread_is_shown(reporter, now, i))
			continue;
		tally_only(reporter, &span);
		fill_rows(reporter, rows + column, shown);
		for (size_t row = column++; row < events * shown; row += shown) {
			rows[row].thread = now->threads[i].name;
			rows[row].tid = now->threads[i].tid;
		}
	}
	print_rows(reporter, rows, events * shown);
	free(rows);
}

/* Prints what has happened since the last interval, or else since the start. */
static void print_span(struct reporter *reporter, const struct measurement *now)
{
	struct span span = { &reporter->total, &now->total, now->elapsed_ns - reporter->elapsed_ns,
			     &reporter->uncore };

	reporter->report.interval += reporter->settings->interval_ms != 0;
	reporter->report.elapsed_ns = now->elapsed_ns;
	reporter->report.user_ns = now->total.usage.user_ns;
	reporter->report.system_ns = now->total.usage.system_ns;
	if (reporter->settings->per_thread) {
		print_threads(reporter, now);
		return;
	}
	tally_only(reporter, &span);
	print_tally(reporter);
}

static void remember(struct reporter *reporter, const struct measurement *now)
{
	while (reporter->nr_threads < now->nr_threads)
		(void)APPEND(reporter->threads, reporter->nr_threads);
	for (size_t i = 0; i < now->nr_threads; i++)
		mark_reported(&reporter->threads[i], &now->threads[i].counts);
	mark_reported(&reporter->total, &now->total);
	reporter->elapsed_ns = now->elapsed_ns;
}

void reporter_interval(struct reporter *reporter, const struct measurement *so_far)
{
	reporter->report.more_follow = true;
	print_span(reporter, so_far);
	reporter->report.more_follow = false;
	remember(reporter, so_far);
}

void reporter_warn(struct reporter *reporter, bool incomplete, const char *text)
{
	struct stat_warning *warning = reporter->warnings;

	for (; warning < reporter->warnings + reporter->nr_warnings; warning++)
		if (strncmp(warning->text, text, sizeof(warning->text) - 1) == 0)
			return;
	if (reporter->nr_warnings == REPORTER_WARNINGS)
		return;
	reporter->nr_warnings++;
	warning->incomplete = incomplete;
	snprintf(warning->text, sizeof(warning->text), "%s", text);
}

static void add_warnings(struct reporter *reporter, const struct measurement *run)
{
	for (size_t i = 0; i < reporter->nr_warnings; i++)
		warnings_add_text(&reporter->report, reporter->warnings[i].incomplete,
				  reporter->warnings[i].text);
	warnings_add(&reporter->report, run);
}

static void take_into_mean(struct reporter *reporter, const struct measurement *run)
{
	struct span span = { &nothing, &run->total, run->elapsed_ns, &reporter->uncore };
	struct stat_report *report = &reporter->report;

	if (run->interrupted_by && report->runs) {
		warnings_add_dropped_run(report, reporter->settings->repeat);
		return;
	}
	add_warnings(reporter, run);
	tally_add(&reporter->tally, &reporter->rules, &span);
	report->runs++;
	report->elapsed_ns = (uint64_t)mean_value(&reporter->tally.elapsed_ns);
	report->elapsed_error_ns = mean_standard_error(&reporter->tally.elapsed_ns);
}

void reporter_run(struct reporter *reporter, const struct measurement *run, bool last)
{
	if (reporter->settings->repeat > 1) {
		take_into_mean(reporter, run);
		if (last)
			print_tally(reporter);
		return;
	}
	reporter->report.nr_warnings = 0;
	add_warnings(reporter, run);
	print_span(reporter, run);
}
