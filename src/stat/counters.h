/* SPDX-License-Identifier: MIT */
/* Decides where each event's count will come from, or why it will have none. */
#ifndef STAT_COUNTERS_H
#define STAT_COUNTERS_H

#include "events/event_list.h"
#include "hardware/hardware.h"
#include "vpmu/cpu_trial.h"
#include "vpmu/modelled_uncore.h"

enum counter_source {
	SOURCE_NONE,
	SOURCE_KERNEL,
	SOURCE_DRIVER,
	SOURCE_LEFT_OUT, /* its group is too large, so only --truth has a total for it */
	SOURCE_REFUSED,	 /* likewise, and it is a member that did not fit */
};

struct counter {
	const struct event *event;
	enum counter_source source;
	enum pmukit_grade grade;
	const char *reason;
	struct setup_event encoding;
	uint32_t reading; /* its index in the setup, or in the uncore's */
};

struct counters {
	struct cpu_setup setup;
	struct uncore_setup uncore;
	struct hardware *hardware; /* NULL on the model */
	struct core_setup real;
	size_t count;
	struct counter list[EVENT_LIST_LIMIT];
};

extern const char counter_no_source[], counter_group_too_large[];

/* The caller sets the setup, without events, and the hardware. The rest starts all zero. */
bool counters_open(struct counters *counters, const struct event_list *events,
		   unsigned int packages, struct error *error);

/* Steps of that. */
bool hardware_counters_open(struct counters *counters, const struct event_list *events,
			    struct error *error);
void counters_list(struct counters *counters, const struct event_list *events);
bool counters_within_limit(const struct counters *counters, struct error *error);
/* For a group whose members on the cores do not all fit. */
void counters_leave_out(struct counter *first, struct counter *end);

struct counter *counters_group_end(struct counters *counters, struct counter *first);

/* Return: the index of the first counter that counts @code, or counters->count. */
size_t counters_find(const struct counters *counters, uint32_t type, uint64_t config);

#endif
