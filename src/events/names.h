/* SPDX-License-Identifier: MIT */
/* Events by name, in any letter case: perf's own names, and the vendors' for a given part. */
#ifndef EVENTS_NAMES_H
#define EVENTS_NAMES_H

#include "events/event.h"

#include <stddef.h>

/*
 * Finds any name but an uncore event's, and may rewrite it in perf's letter case. @found gets
 * the encoding, and no label or modifiers.
 * Return: false also if the event files are unusable; see catalogue_problem().
 */
bool name_find(const char *part, char *name, struct event *found);

/* Whether @part has a core's event @name without any event file or libpfm4. */
bool name_is_built_in(const char *part, char *name);

enum name_source {
	NAME_PERF,
	NAME_FILE,
	NAME_BUILT_IN,
	NAME_PFM,
};

struct name_visitor {
	/* @name lasts only as long as the call. A name can come twice, and then the first holds. */
	void (*visit)(void *context, const char *name, const char *description,
		      enum name_source source);
	void *context;
};

/* All that an event list may say on @part. Event files take the place of libpfm4. */
void names_visit(const char *part, const struct name_visitor *visitor);

/* Return: the list that one more -d adds after @level of them, or NULL. */
const char *detailed_events(size_t level);

/* The sources that are built in. */

/* Generic, cache, software and tool events. */
bool generic_name_find(char *name, struct event_code *code);
void generic_names_visit(const struct name_visitor *visitor);

/* Such as mem-loads and slots. A NULL @part gives what struct event_list's is_lenient says. */
bool kernel_name_find(const char *part, char *name, struct event *found);
void kernel_names_visit(const char *part, const struct name_visitor *visitor);

struct vendor_name {
	const char *name;
	uint64_t config;
	uint64_t config1;
	unsigned int cores;
};

/* Those of the events that the model can count. */
extern const struct vendor_name vendor_names[];
extern const size_t nr_vendor_names;

/* Others, which libpfm4 lacks, or encodes otherwise than the vendor's lists. */
extern const struct vendor_name amended_names[];
extern const size_t nr_amended_names;

bool part_is_amd(const char *part);

#endif
