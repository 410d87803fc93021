/* SPDX-License-Identifier: MIT */
/* Events by name, in any letter case: perf's own names, and the vendors' for a given part. */
#ifndef EVENTS_NAMES_H
#define EVENTS_NAMES_H

#include "events/event.h"
#include "events/nearest.h"

#include <stddef.h>

struct named_event {
	struct event_code code;
	uint64_t config1;
	uint64_t listed_counters[2];
};

/* Such as mem-loads and slots. Rewrites @name in Linux's letter case if @part has it. */
bool kernel_name_find(const char *part, char *name, struct named_event *found);

/* Generic, cache, software and tool events. Rewrites @name in perf's letter case if it is one. */
bool generic_name_find(char *name, struct event_code *code);
void generic_names_offer(struct nearest *nearest);

struct vendor_name {
	const char *name;
	uint64_t config;
	unsigned int cores;
};

extern const struct vendor_name vendor_names[];
extern const size_t nr_vendor_names;

bool part_has_name(const char *part, const struct vendor_name *name);
bool part_is_amd(const char *part);

/* Return: the row for @name on @part, or NULL. */
const struct vendor_name *vendor_name_find(const char *part, const char *name);

/* Return: the newest part that has an event called @name, or NULL. */
const char *vendor_name_part(const char *name);

void vendor_names_offer(const char *part, struct nearest *nearest);

#endif
