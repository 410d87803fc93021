/* SPDX-License-Identifier: MIT */
/* Collects events and metrics, sorts them by name, and looks them up. */
#include "events/event_table.h"

#include "util/memory.h"

#include <stdlib.h>
#include <string.h>

bool event_table_add_event(struct event_table *table, struct listed_event event)
{
	event.key.order = table->nr_events;
	if (table->nr_events == TABLE_LIMIT)
		return false;
	*APPEND(table->events, table->nr_events) = event;
	return true;
}

bool event_table_add_metric(struct event_table *table, struct listed_metric metric)
{
	metric.key.order = table->nr_metrics;
	if (table->nr_metrics == TABLE_LIMIT)
		return false;
	*APPEND(table->metrics, table->nr_metrics) = metric;
	return true;
}

static int by_name(const void *a, const void *b)
{
	return strcasecmp(((const struct table_key *)a)->name, ((const struct table_key *)b)->name);
}

static int by_name_and_order(const void *a, const void *b)
{
	const struct table_key *first = a, *second = b;
	int names = by_name(a, b);

	return names ? names : ORDER_OF(first->order, second->order);
}

/* Return: how many are left. */
static size_t sort_uniquely(void *entries, size_t count, size_t size)
{
	char *first = entries, *last = first;

	if (!count)
		return 0;
	qsort(entries, count, size, by_name_and_order);
	for (size_t i = 1; i < count; i++)
		if (by_name(last, first + i * size) != 0)
			last = memmove(last + size, first + i * size, size);
	return (size_t)(last - first) / size + 1;
}

void event_table_sort(struct event_table *table)
{
	table->nr_events = sort_uniquely(table->events, table->nr_events, sizeof(*table->events));
	table->nr_metrics =
		sort_uniquely(table->metrics, table->nr_metrics, sizeof(*table->metrics));
}

static const void *find(const void *entries, size_t count, size_t size, const char *name)
{
	const struct table_key key = { .name = name };

	return count ? bsearch(&key, entries, count, size, by_name) : NULL;
}

const struct listed_event *event_table_event(const struct event_table *table, const char *name)
{
	return find(table->events, table->nr_events, sizeof(*table->events), name);
}

const struct listed_metric *event_table_metric(const struct event_table *table, const char *name)
{
	return find(table->metrics, table->nr_metrics, sizeof(*table->metrics), name);
}

void event_table_free(struct event_table *table)
{
	free(table->events);
	free(table->metrics);
	json_decref(table->files);
	pool_free(&table->strings);
	*table = (struct event_table){ 0 };
}
