/* SPDX-License-Identifier: MIT */
/* A comparison as one JSON object, built a function at a time. Counts keep all of their 64 bits. */
#include "profile/comparison.h"

#include "util/json.h"
#include "util/number.h"

#define JSON_VERSION 1

static json_t *number(long double value)
{
	char text[NUMBER_SIZE];

	return json_digits("%s", number_plain(text, value));
}

static json_t *limit_or_null(bool has_limit, uint64_t limit)
{
	return has_limit ? number((long double)limit / LIMIT_PER_PERCENT) : json_null();
}

/* Sets the members of @row, which one function after another can reuse. Return: @row. */
static json_t *describe_change(json_t *row, const char *key, const struct count_change *change)
{
	long double old = change->counts[OLD], growth = change->counts[NEW] - old;

	json_put(row, key, json_text(change->name));
	json_put(row, "old", number(old));
	json_put(row, "new", number(change->counts[NEW]));
	json_put(row, "change", number(growth));
	json_put(row, "percent",
		 old > 0       ? number(100 * growth / old)
		 : growth == 0 ? number(0)
			       : json_null());
	json_put(row, "above-limit", json_boolean(change->above_limit));
	return row;
}

static void print_event(FILE *file, const struct event_change *event)
{
	json_t *head = describe_change(json_object(), "event", &event->total), *row = json_object();

	json_put(head, "judged", json_boolean(event->judged));
	json_put(head, "fail-above", limit_or_null(event->judged, event->limit));
	json_print_head(file, head, "functions");
	for (size_t i = 0; i < event->nr_functions; i++) {
		fputs(i ? ",\n    " : "\n    ", file);
		json_print(file,
			   describe_change(json_incref(row), "function", &event->functions[i]),
			   JSON_ONE_LINE);
	}
	fputs("]}", file);
	json_decref(row);
}

void comparison_print_json(FILE *file, const struct comparison *comparison)
{
	const struct comparison_rules *rules = comparison->rules;
	json_t *head = json_object(), *warnings = json_array();

	for (size_t i = 0; i < comparison->nr_warnings; i++)
		json_array_append_new(warnings, json_text(comparison->warnings[i]));
	json_put(head, "version", json_integer(JSON_VERSION));
	json_put(head, "kind", json_text(comparison->kind == RESULTS_STAT ? "stat" : "profile"));
	json_put(head, "old", json_text(comparison->paths[OLD]));
	json_put(head, "new", json_text(comparison->paths[NEW]));
	json_put(head, "fail-above", limit_or_null(rules->has_limit, rules->limit));
	json_put(head, "min-count", number(rules->min_count));
	json_put(head, "functions-judged", json_boolean(rules->judges_functions));
	json_put(head, "passed", json_boolean(!comparison->nr_above_limit));
	json_put(head, "warnings", warnings);
	json_print_head(file, head, "events");
	for (size_t i = 0; i < comparison->nr_events; i++) {
		fputs(i ? ",\n  " : "\n  ", file);
		print_event(file, &comparison->events[i]);
	}
	fputs("]}\n", file);
}
