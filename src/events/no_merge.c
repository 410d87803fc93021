/* SPDX-License-Identifier: MIT */
/* Turns an uncore event that sums a type's boxes into one event for each box. */
#include "events/event_list.h"

#include "events/uncore_names.h"

#include <stdio.h>
#include <string.h>

static bool sums(const struct event *event, const struct pmukit_uncore_info *box)
{
	return event_is_uncore(event) && strcmp(event->pmu, box->type) == 0 &&
	       strcmp(box->name, box->type) != 0;
}

/* As in perf, a label that shows its PMU shows the box there, and any other adds it. */
static void label_with_box(struct event *event, const char *label, const char *box)
{
	const char *terms = strchr(label, '/');

	if (!event->renamed && terms && strncmp(label, box, (size_t)(terms - label)) == 0)
		snprintf(event->label, sizeof(event->label), "%s%s", box, terms);
	else
		snprintf(event->label, sizeof(event->label), "%.*s [%.*s]", EVENT_LABEL_SIZE - 1,
			 label, EVENT_SUFFIX_SIZE - (int)sizeof(" []"), box);
}

bool event_list_split_boxes(struct event_list *list, const char *part)
{
	for (size_t i = 0; i < list->count; i++) {
		const struct event sum = list->events[i];
		const struct pmukit_uncore_info *box;
		bool first = true;

		for (size_t j = 0; event_is_uncore(&sum) && (box = uncore_box_at(part, j)); j++) {
			if (!sums(&sum, box))
				continue;
			if (!first && !event_list_add(list))
				return false;
			if (!first) {
				memmove(&list->events[i + 1], &list->events[i],
					(list->count - 1 - i) * sizeof(sum));
				/* Only events in the same box take each other's turns. */
				list->events[++i].joins_group = true;
			}
			list->events[i].pmu = box->name;
			label_with_box(&list->events[i], sum.label, box->name);
			first = false;
		}
	}
	return true;
}
