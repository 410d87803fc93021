/* SPDX-License-Identifier: MIT */
/* The uncore PMUs that the driver finds on each part, and their events, in any letter case. */
#ifndef EVENTS_UNCORE_NAMES_H
#define EVENTS_UNCORE_NAMES_H

#include "events/event.h"

#include <pmukit/uncore.h>
#include <stddef.h>

/* Return: NULL past the last. */
typedef const struct pmukit_uncore_info *box_lister(void *context, size_t index);

/* Makes @part's boxes those of a real machine, which is asked only when they are needed. */
void uncore_boxes_declare(const char *part, box_lister *box_at, void *context);

/* Whether @name is plainly no core event's. Unlike the lookups below, it probes nothing. */
bool uncore_name_is_reserved(const char *part, const char *name);

/* Return: one package of @part's modelled uncore, which never runs; or NULL, with a @problem. */
struct modelled_uncore *uncore_to_try(const char *part, const char **problem);

/* Lists the boxes of @part. Return: NULL past the last. */
const struct pmukit_uncore_info *uncore_box_at(const char *part, size_t index);

/*
 * @name is a box or a type of box, with or without "uncore_".
 * Return: its first box, with the name in full in @pmu; or NULL.
 */
const struct pmukit_uncore_info *uncore_pmu_find(const char *part, const char *name,
						 const char **pmu);

struct uncore_name {
	const char *name;
	const char *type;
	uint64_t config;
	uint64_t twin; /* as in struct event */
	uint32_t bytes;
};

/* Lists the events of @box that have names: perf's, then the vendor's. Return: false at the end. */
bool uncore_name_at(const char *part, const struct pmukit_uncore_info *box, size_t index,
		    struct uncore_name *found);

/* Looks in @box, or with NULL in all, of which only one type may have the name. */
bool uncore_name_find(const char *part, const struct pmukit_uncore_info *box, const char *name,
		      struct uncore_name *found);

/* Copies @event to @halves: as it is, or if it has a twin as perf's two events. Return: 1 or 2. */
size_t event_split_twins(const struct event *event, struct event *halves);

#endif
