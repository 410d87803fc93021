/* SPDX-License-Identifier: MIT */
/* The events of `stat`, opened: where each count will come from, or why there will be none. */
#ifndef STAT_COUNTERS_H
#define STAT_COUNTERS_H

#include "events/open.h"
#include "hardware/hardware.h"
#include "util/pool.h"

struct counters {
	struct cpu_setup setup;
	struct uncore_setup uncore;
	struct hardware *hardware; /* NULL on the model */
	bool describes_chip;	   /* the user does, so events must share its counters */
	struct open_target target;
	size_t count;
	struct opened_event list[EVENT_LIST_LIMIT];
	const char *reasons[EVENT_LIST_LIMIT]; /* of those that were refused */
	struct pool pool;
};

/* The caller sets the setup, the hardware and describes_chip; the rest starts all zero. Then it
 * parses @events. */
void counters_begin(struct counters *counters, struct event_list *events);

bool counters_open(struct counters *counters, const struct event_list *events,
		   unsigned int packages, struct error *error);
void counters_free(struct counters *counters);

static inline bool counter_is_on_a_core(const struct opened_event *counter)
{
	return counter->source == SOURCE_DRIVER && !event_is_uncore(counter->event);
}

/* Return: the index of the first counter that counts @code, or counters->count. */
size_t counters_find(const struct counters *counters, uint32_t type, uint64_t config);

#endif
