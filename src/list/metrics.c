/* SPDX-License-Identifier: MIT */
/* A part's metrics, with the events that each needs and that the model lacks, and their groups. */
#include "list/listing.h"

#include "events/grade.h"
#include "events/metric_names.h"

#include <string.h>

/* The words of a list with semicolons or commas. */
static json_t *split_groups(const char *at)
{
	json_t *groups = json_array();

	for (size_t length = 0; (length = metric_next_group(&at, length));)
		json_array_append_new(groups, json_stringn(at, length));
	return groups;
}

static bool is_wanted(const struct listing *listing, const struct listed_metric *listed)
{
	const char *at = listed->groups;

	for (size_t length = 0; (length = metric_next_group(&at, length));)
		if (listing_matches(listing, at, length))
			return true;
	for (size_t i = 0; i < listing->nr_patterns; i++)
		if (metric_named(listing->machine.part, listing->patterns[i]) == listed)
			return true;
	return listing_matches(listing, listed->key.name, strlen(listed->key.name));
}

/* Return: the worst of their grades. */
static enum pmukit_grade add_events(const struct listing *listing, json_t *entry,
				    const struct metric *metric)
{
	json_t *events = json_array(), *missing = json_array();
	enum pmukit_grade worst = PMUKIT_GRADE_EXACT;
	const char *name;

	for (size_t i = 0; (name = metric_unknown_at(metric, i)); i++) {
		json_array_append_new(missing, json_text(name));
		worst = PMUKIT_GRADE_NOT_SUPPORTED;
	}
	for (size_t i = 0; i < metric->events.count; i++) {
		const struct event *event = &metric->events.events[i];
		enum pmukit_grade grade = event_grade(listing->machine.part, listing->machine.smt,
						      event, &(struct error){ 0 });

		json_array_append_new(events, json_text(event->spelling));
		if (grade == PMUKIT_GRADE_NOT_SUPPORTED)
			json_array_append_new(missing, json_text(event->spelling));
		if (grade < worst)
			worst = grade;
	}
	json_put(entry, "events", events);
	json_put(entry, "missing", missing);
	return worst;
}

/* A damaged formula spoils only its own metric. */
static json_t *describe(const struct listing *listing, const struct listed_metric *listed,
			enum pmukit_grade *grade)
{
	json_t *entry =
		json_pack("{ss ss so ss sf ss}", "name", listed->key.name, "description",
			  listed->description, "groups", split_groups(listed->groups), "formula",
			  listed->formula, "scale", listed->scale, "unit", listed->unit);
	struct error problem;
	struct metric metric;

	*grade = PMUKIT_GRADE_NOT_SUPPORTED;
	if (metric_compile(&metric, listed, &listing->machine, &problem))
		*grade = add_events(listing, entry, &metric);
	else
		json_put(entry, "problem", json_text(problem.message));
	metric_free(&metric);
	json_put(entry, "grade", json_text(grade_name(*grade)));
	return entry;
}

json_t *list_metrics(const struct listing *listing)
{
	const struct listed_metric *listed;
	json_t *metrics = json_array();

	for (size_t i = 0; (listed = metric_at(listing->machine.part, i)); i++) {
		enum pmukit_grade grade;
		json_t *entry;

		if (!is_wanted(listing, listed))
			continue;
		entry = describe(listing, listed, &grade);
		if (listing->supported_only && grade == PMUKIT_GRADE_NOT_SUPPORTED)
			json_decref(entry);
		else
			json_array_append_new(metrics, entry);
	}
	return metrics;
}

json_t *list_metric_groups(const struct listing *listing)
{
	json_t *metrics = list_metrics(listing), *members = json_object();
	json_t *groups = json_array();

	for (size_t i = 0; i < json_array_size(metrics); i++) {
		const json_t *metric = json_array_get(metrics, i);
		const json_t *names = json_object_get(metric, "groups");

		for (size_t j = 0; j < json_array_size(names); j++) {
			const char *name = json_string_value(json_array_get(names, j));

			if (!listing_matches(listing, name, strlen(name)))
				continue;
			if (!json_object_get(members, name)) {
				json_put(members, name, json_array());
				json_array_append_new(groups,
						      json_pack("{ss sO}", "name", name, "metrics",
								json_object_get(members, name)));
			}
			json_array_append(json_object_get(members, name),
					  json_object_get(metric, "name"));
		}
	}
	json_decref(members);
	json_decref(metrics);
	return groups;
}
