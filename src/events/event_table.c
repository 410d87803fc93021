/* SPDX-License-Identifier: MIT */
/* Two sorted arrays, and the strings behind them. */
#include "events/event_table.h"

#include <stdlib.h>
#include <string.h>

/* The room doubles whenever the count reaches a power of two. Return: NULL if there is none. */
static void *with_room(struct event_table *table, void *entries, size_t count, size_t size)
{
	if (count == TABLE_LIMIT)
		return NULL;
	if (!(count & (count - 1)))
		entries = reallocarray(entries, count ? 2 * count : 1, size);
	table->out_of_memory |= !entries;
	return entries;
}

bool event_table_add_event(struct event_table *table, const struct listed_event *event)
{
	struct listed_event *events =
		with_room(table, table->events, table->nr_events, sizeof(*events));

	if (!events)
		return false;
	table->events = events;
	events[table->nr_events] = *event;
	events[table->nr_events].key.order = table->nr_events;
	table->nr_events++;
	return true;
}

bool event_table_add_metric(struct event_table *table, const struct listed_metric *metric)
{
	struct listed_metric *metrics =
		with_room(table, table->metrics, table->nr_metrics, sizeof(*metrics));

	if (!metrics)
		return false;
	table->metrics = metrics;
	metrics[table->nr_metrics] = *metric;
	metrics[table->nr_metrics].key.order = table->nr_metrics;
	table->nr_metrics++;
	return true;
}

bool event_table_keep(struct event_table *table, json_t *value)
{
	if (!table->kept)
		table->kept = json_array();
	if (json_array_append_new(table->kept, value) == 0)
		return true;
	table->out_of_memory = true;
	return false;
}

const char *event_table_text(struct event_table *table, const char *format, ...)
{
	json_t *value = NULL;
	va_list arguments;
	char *text;

	/* json_vsprintf() would refuse a path that is not UTF-8. */
	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) >= 0) {
		value = json_string_nocheck(text);
		free(text);
	}
	va_end(arguments);
	return event_table_keep(table, value) ? json_string_value(value) : "";
}

static int by_name(const void *a, const void *b)
{
	return strcasecmp(((const struct table_key *)a)->name, ((const struct table_key *)b)->name);
}

static int by_name_and_order(const void *a, const void *b)
{
	const struct table_key *first = a, *second = b;
	int names = by_name(a, b);

	return names ? names : (first->order > second->order) - (first->order < second->order);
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
	json_decref(table->kept);
	*table = (struct event_table){ 0 };
}
