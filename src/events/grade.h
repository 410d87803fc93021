/* SPDX-License-Identifier: MIT */
/* What the model and the driver make of an event, known before anything runs. */
#ifndef EVENTS_GRADE_H
#define EVENTS_GRADE_H

#include "events/event.h"
#include "util/error.h"

#include <pmukit/model.h>

/* Turns a generic or cache event into @part's own. Return: false if it has none. */
bool event_make_raw(const char *part, struct event *event);

/* The grade that `stat` gives a count of it. If that is "not supported", @why says why. */
enum pmukit_grade event_grade(const char *part, bool smt, const struct event *event,
			      struct error *why);

const char *grade_name(enum pmukit_grade grade);

#endif
