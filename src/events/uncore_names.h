/* SPDX-License-Identifier: MIT */
/* The uncore PMUs that the driver finds on each part, and their events, in any letter case. */
#ifndef EVENTS_UNCORE_NAMES_H
#define EVENTS_UNCORE_NAMES_H

#include "events/event.h"

#include <pmukit/uncore.h>
#include <stddef.h>

/* Makes @part's boxes those of a real machine. Both must last. */
void uncore_boxes_declare(const char *part, const struct pmukit_uncore_info *boxes, size_t count);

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
	uint32_t bytes;
};

/* Lists the events of @box that have names: perf's, then the vendor's. Return: false at the end. */
bool uncore_name_at(const char *part, const struct pmukit_uncore_info *box, size_t index,
		    struct uncore_name *found);

/* Looks in @box, or with NULL in all, of which only one type may have the name. */
bool uncore_name_find(const char *part, const struct pmukit_uncore_info *box, const char *name,
		      struct uncore_name *found);

#endif
