/* SPDX-License-Identifier: MIT */
/* The -j form: perf's keys in perf's order and spacing, and then ours. */
#include "output/stat_report.h"

#include "util/escape.h"

#include <inttypes.h>

static void print_member(FILE *file, const char *key, const char *value)
{
	fprintf(file, ", \"%s\" : ", key);
	print_json_string(file, value);
}

/* perf has only the first two keys. */
static void print_named_metric(FILE *file, const struct stat_row *row)
{
	char unit[STAT_METRIC_UNIT_SIZE];

	if (row->state == ROW_COUNTED)
		fprintf(file, "\"metric-value\" : %.*Lf", stat_value_decimals(row) + 3, row->value);
	else
		fputs("\"metric-value\" : null", file);
	print_member(file, "metric-unit", stat_metric_unit(row, unit));
	print_member(file, "metric", row->event);
}

static void print_perf_members(FILE *file, const struct stat_report *report,
			       const struct stat_row *row)
{
	char thread[STAT_THREAD_SIZE];

	if (report->interval) {
		fputs("\"interval\" : ", file);
		stat_print_time(file, 0, report->elapsed_ns);
		fputs(", ", file);
	}
	if (row->thread) {
		fputs("\"thread\" : ", file);
		print_json_string(file, stat_thread_label(row, thread));
		fputs(", ", file);
	}
	if (row->is_metric) {
		print_named_metric(file, row);
		return;
	}
	if (row->state == ROW_COUNTED)
		fprintf(file, "\"counter-value\" : \"%Lf\"", row->value);
	else
		fprintf(file, "\"counter-value\" : \"%s\"", stat_missing_value(row));
	print_member(file, "unit", row->unit);
	print_member(file, "event", row->event);
	if (report->runs)
		fprintf(file, ", \"variance\" : %.2f", row->spread);
	fprintf(file, ", \"event-runtime\" : %" PRIu64 ", \"pcnt-running\" : %u.00",
		row->running_ns, stat_whole_percent_running(row));
	fprintf(file, ", \"metric-value\" : %f", row->metric.value);
	print_member(file, "metric-unit", row->metric.unit ? row->metric.unit : "");
}

static void print_warnings(FILE *file, const struct stat_report *report)
{
	bool complete = true;

	for (size_t i = 0; i < report->nr_warnings; i++)
		complete &= !report->warnings[i].incomplete;
	fprintf(file, ", \"complete\" : %s", complete ? "true" : "false");
	for (size_t i = 0; i < report->nr_warnings; i++) {
		fputs(i ? ", " : ", \"warnings\" : [", file);
		print_json_string(file, report->warnings[i].text);
	}
	if (report->nr_warnings)
		fputc(']', file);
}

void stat_print_json(FILE *file, const struct stat_report *report)
{
	for (size_t i = 0; i < report->nr_rows; i++) {
		const struct stat_row *row = &report->rows[i];

		fputc('{', file);
		print_perf_members(file, report, row);
		print_member(file, "grade", row->grade);
		if (row->reason)
			print_member(file, "note", row->reason);
		else if (row->includes_overhead)
			print_member(file, "note", "includes pmukit's own overhead");
		print_member(file, "part", report->part);
		if (report->cpus)
			print_member(file, "cpus", report->cpus);
		else
			print_member(file, "isa", report->isa);
		if (report->regions)
			print_member(file, "regions", report->regions);
		if (report->packages > 1)
			fprintf(file, ", \"packages\" : %u", report->packages);
		if (report->cache)
			print_member(file, "cache", report->cache);
		if (report->timing)
			print_member(file, "timing", report->timing);
		print_warnings(file, report);
		/* Without it, a file that was cut at the end of a line would look whole. */
		if (i + 1 < report->nr_rows || report->more_follow)
			fputs(", \"more\" : true", file);
		fputs("}\n", file);
	}
}
