/* SPDX-License-Identifier: MIT */
/* The events and metrics of one processor, from one source, by name. */
#ifndef EVENTS_EVENT_TABLE_H
#define EVENTS_EVENT_TABLE_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#define TABLE_LIMIT  100000 /* of events, and of metrics */
#define PROBLEM_SIZE 600

struct table_key {
	const char *name;
	size_t order; /* of two with one name, the earlier holds */
};

struct listed_event {
	struct table_key key;
	const char *description;
	uint64_t config;
	uint64_t config1;
	uint64_t counters[2]; /* with SMT off and on; 0 if the source does not say */
	/* Of an uncore event, whose encoding depends on the fields that the box has. */
	const char *pmu;
	const char *terms;
};

/* What it lacks is an empty string. */
struct listed_metric {
	struct table_key key;
	const char *description;
	const char *groups; /* with semicolons between */
	const char *formula;
	const char *unit;
	double scale;
	const char *constraint;
	const char *loose_groups; /* asked for by one of these, its events are not grouped */
	const char *place;	  /* FILE:LINE */
	bool is_built_in;
	bool is_tma; /* perf puts tma_ before its name */
	/* Or NULL. In Intel's layout, arrays that give the Name for each Alias in the formula. */
	const json_t *events;
	const json_t *constants;
};

/* It starts all zero. */
struct event_table {
	struct listed_event *events;
	size_t nr_events;
	struct listed_metric *metrics;
	size_t nr_metrics;
	json_t *kept; /* all that the entries point into */
	bool out_of_memory;
};

/* These copy the entry but not its strings. Return: false at the limit, or without memory. */
bool event_table_add_event(struct event_table *table, const struct listed_event *event);
bool event_table_add_metric(struct event_table *table, const struct listed_metric *metric);

/* Takes over @value, which may be NULL for lack of memory. Return: false if so. */
bool event_table_keep(struct event_table *table, json_t *value);

/* Return: a string that lasts as long as @table; an empty one without memory. */
const char *event_table_text(struct event_table *table, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Call it after the last entry, and before looking for one. */
void event_table_sort(struct event_table *table);

/* In any letter case. Return: NULL if there is none. */
const struct listed_event *event_table_event(const struct event_table *table, const char *name);
const struct listed_metric *event_table_metric(const struct event_table *table, const char *name);

void event_table_free(struct event_table *table);

#endif
