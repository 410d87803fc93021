/* SPDX-License-Identifier: MIT */
/* The events and metrics of one processor, from one source, by name. */
#ifndef EVENTS_EVENT_TABLE_H
#define EVENTS_EVENT_TABLE_H

#include "util/pool.h"

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#define TABLE_LIMIT 100000 /* of events, and of metrics */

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

/* A string that the source does not give is empty. */
struct listed_metric {
	struct table_key key;
	const char *description;
	const char *groups; /* with semicolons between */
	const char *formula;
	const char *unit;
	double scale;
	const char *constraint;
	const char *loose_groups; /* asked for by one of these, its events are not grouped */
	const char *origin;	  /* FILE:LINE */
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
	/* What the entries point into. */
	json_t *files;
	struct pool strings;
	size_t bytes_read, values_read; /* of the files */
};

/* These copy the entry but not its strings. Return: false at the limit. */
bool event_table_add_event(struct event_table *table, struct listed_event event);
bool event_table_add_metric(struct event_table *table, struct listed_metric metric);

/* Call it after the last entry, and before looking for one. */
void event_table_sort(struct event_table *table);

/* In any letter case. Return: NULL if there is none. */
const struct listed_event *event_table_event(const struct event_table *table, const char *name);
const struct listed_metric *event_table_metric(const struct event_table *table, const char *name);

void event_table_free(struct event_table *table);

#endif
