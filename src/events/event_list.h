/* SPDX-License-Identifier: MIT */
/* Reads the event lists of perf's -e option. */
#ifndef EVENTS_EVENT_LIST_H
#define EVENTS_EVENT_LIST_H

#include "events/event.h"

#include <stddef.h>

#define EVENT_LIST_LIMIT 256

struct event_list {
	size_t count;
	struct event events[EVENT_LIST_LIMIT];
};

struct event_error {
	size_t offset; /* into the text, in bytes */
	char message[640];
};

/*
 * Appends the events of @text to @list, with the names and terms that @part has.
 * Return: true, or false with @error filled in and @list as it was.
 */
bool event_list_parse(struct event_list *list, const char *text, const char *part,
		      struct event_error *error);

/* Gives each box of a summed uncore event its own. Return: false if that makes too many. */
bool event_list_split_boxes(struct event_list *list, const char *part);

/*
 * Makes @event's label show the privilege levels that it is counted at: those of its group, or
 * else the :u that perf adds for an unprivileged user.
 */
void event_label_privileges(struct event *event);

#endif
