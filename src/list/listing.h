/* SPDX-License-Identifier: MIT */
/* What `list` shows. Each section is built as JSON, from which the text is made too. */
#ifndef LIST_LISTING_H
#define LIST_LISTING_H

#include "events/metric_list.h"

#include <jansson.h>
#include <pmukit/model.h>
#include <stdio.h>

enum event_kind {
	KIND_HARDWARE,
	KIND_CACHE,
	KIND_SOFTWARE,
	KIND_TOOL,
	KIND_CORE,
	KIND_UNCORE,
	KIND_IBS,
	EVENT_KINDS,
};

struct listing {
	struct metric_machine machine;
	const struct pmukit_model_part *part; /* NULL for a processor without a model */
	char *const *patterns;
	size_t nr_patterns;
	unsigned int kinds; /* a bit for each enum event_kind that is wanted */
	bool supported_only;
};

/* Whether @name, which is @length bytes long, fits a pattern. With no patterns, all do. */
bool listing_matches(const struct listing *listing, const char *name, size_t length);

/* Return: an array; or NULL, having said what is wrong. */
json_t *list_parts(const struct listing *listing);
json_t *list_events(const struct listing *listing);
json_t *list_metrics(const struct listing *listing);
json_t *list_metric_groups(const struct listing *listing);

/* Takes over @entry. Return: @array; or NULL, having freed it and said that memory ran out. */
json_t *listing_append(json_t *array, json_t *entry);

/* @sections is the object that -j prints. */
void listing_print_text(FILE *file, const json_t *sections, bool descriptions);

#endif
