/* SPDX-License-Identifier: MIT */
/* What `list` shows. Each section is built as JSON, from which the text is made too. */
#ifndef LIST_LISTING_H
#define LIST_LISTING_H

#include "events/metric_list.h"
#include "events/parts.h"
#include "util/json.h"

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

#define ALL_KINDS ((1U << EVENT_KINDS) - 1)

enum {
	SECTION_PARTS,
	SECTION_EVENTS,
	SECTION_METRICS,
	SECTION_METRIC_GROUPS,
	SECTIONS
};

struct listing {
	struct cpu_id id;
	struct metric_machine machine;
	const struct pmukit_model_part *part; /* NULL for a processor without a model */
	const char **patterns;		      /* the caller frees the array */
	size_t nr_patterns;
	unsigned int sections, kinds; /* a bit for each that is wanted */
	bool supported_only;
};

/* Takes a word of the command line: a section's name, one of perf's kinds, or else a pattern. */
void listing_choose(struct listing *listing, const char *word);

/* Return: the object that -j prints, and in @count how many entries it has. */
json_t *listing_make(const struct listing *listing, size_t *count);

/* These print that object. */
void listing_print_text(FILE *file, const json_t *sections, bool descriptions);
void listing_print_names(FILE *file, const json_t *sections);

/* The rest is for this directory. Each section is an array under its key. */
extern const struct listing_section {
	const char *key;
	json_t *(*list)(const struct listing *listing);
} listing_sections[SECTIONS];

json_t *list_parts(const struct listing *listing);
json_t *list_events(const struct listing *listing);
json_t *list_metrics(const struct listing *listing);
json_t *list_metric_groups(const struct listing *listing);

/* Whether @name, which is @length bytes long, fits a pattern. With no patterns, all do. */
bool listing_matches(const struct listing *listing, const char *name, size_t length);

#endif
