/* SPDX-License-Identifier: MIT */
/* A comparison as one JSON object. Counts keep all of their 64 bits. */
#include "profile/comparison.h"

#include "util/escape.h"
#include "util/number.h"

#define JSON_VERSION 1

static const char *boolean(bool value)
{
	return value ? "true" : "false";
}

static void print_number(FILE *file, const char *key, long double value)
{
	char text[NUMBER_SIZE];

	fprintf(file, ", \"%s\": %s", key, number_plain(text, value));
}

static void print_change(FILE *file, const char *key, const struct change *change)
{
	long double old = change->counts[OLD], growth = change->counts[NEW] - old;

	fprintf(file, "{\"%s\": ", key);
	print_json_string(file, change->name);
	print_number(file, "old", old);
	print_number(file, "new", change->counts[NEW]);
	print_number(file, "change", growth);
	if (old > 0 || growth == 0)
		print_number(file, "percent", old > 0 ? 100 * growth / old : 0);
	else
		fputs(", \"percent\": null", file);
	fprintf(file, ", \"above-limit\": %s", boolean(change->above_limit));
}

static void print_event(FILE *file, const struct event_change *event)
{
	print_change(file, "event", &event->total);
	fprintf(file, ", \"judged\": %s, \"functions\": [", boolean(event->judged));
	for (size_t i = 0; i < event->nr_functions; i++) {
		fputs(i ? ",\n    " : "\n    ", file);
		print_change(file, "function", &event->functions[i]);
		fputc('}', file);
	}
	fputs("]}", file);
}

void comparison_print_json(FILE *file, const struct comparison *comparison)
{
	const struct comparison_rules *rules = comparison->rules;

	fprintf(file, "{\"version\": %d, \"kind\": \"%s\", \"old\": ", JSON_VERSION,
		comparison->kind == RESULTS_STAT ? "stat" : "profile");
	print_json_string(file, comparison->paths[OLD]);
	fputs(", \"new\": ", file);
	print_json_string(file, comparison->paths[NEW]);
	if (rules->has_limit)
		print_number(file, "fail-above", (long double)rules->limit / LIMIT_PER_PERCENT);
	else
		fputs(", \"fail-above\": null", file);
	print_number(file, "min-count", rules->min_count);
	fprintf(file, ", \"passed\": %s,\n \"warnings\": [", boolean(!comparison->nr_above_limit));
	for (size_t i = 0; i < comparison->nr_warnings; i++) {
		fputs(i ? ", " : "", file);
		print_json_string(file, comparison->warnings[i]);
	}
	fputs("],\n \"events\": [", file);
	for (size_t i = 0; i < comparison->nr_events; i++) {
		fputs(i ? ",\n  " : "\n  ", file);
		print_event(file, &comparison->events[i]);
	}
	fputs("]}\n", file);
}
