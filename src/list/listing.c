/* SPDX-License-Identifier: MIT */
/* The sections of a listing, and the words and patterns that choose from them. */
#include "list/listing.h"

#include "base/array.h"
#include "util/json.h"
#include "util/memory.h"

#include <fnmatch.h>
#include <string.h>

const struct listing_section listing_sections[SECTIONS] = {
	[SECTION_PARTS] = { "parts", list_parts },
	[SECTION_EVENTS] = { "events", list_events },
	[SECTION_METRICS] = { "metrics", list_metrics },
	[SECTION_METRIC_GROUPS] = { "metric_groups", list_metric_groups },
};

static const struct {
	const char *word;
	unsigned int section;
	unsigned int kinds;
} section_words[] = {
	{ "parts", SECTION_PARTS, 0 },
	{ "events", SECTION_EVENTS, ALL_KINDS },
	{ "metrics", SECTION_METRICS, 0 },
	{ "metricgroups", SECTION_METRIC_GROUPS, 0 },
	/* As perf has them. */
	{ "metric", SECTION_METRICS, 0 },
	{ "metricgroup", SECTION_METRIC_GROUPS, 0 },
	{ "hw", SECTION_EVENTS, 1 << KIND_HARDWARE },
	{ "hardware", SECTION_EVENTS, 1 << KIND_HARDWARE },
	{ "sw", SECTION_EVENTS, 1 << KIND_SOFTWARE | 1 << KIND_TOOL },
	{ "software", SECTION_EVENTS, 1 << KIND_SOFTWARE | 1 << KIND_TOOL },
	{ "cache", SECTION_EVENTS, 1 << KIND_CACHE },
	{ "hwcache", SECTION_EVENTS, 1 << KIND_CACHE },
	{ "pmu", SECTION_EVENTS, 1 << KIND_CORE | 1 << KIND_UNCORE | 1 << KIND_IBS },
};

void listing_choose(struct listing *listing, const char *word)
{
	for (size_t i = 0; i < ARRAY_SIZE(section_words); i++) {
		if (strcasecmp(word, section_words[i].word) != 0)
			continue;
		listing->sections |= 1U << section_words[i].section;
		listing->kinds |= section_words[i].kinds;
		return;
	}
	*APPEND(listing->patterns, listing->nr_patterns) = word;
}

bool listing_matches(const struct listing *listing, const char *name, size_t length)
{
	char whole[EVENT_LABEL_SIZE];

	snprintf(whole, sizeof(whole), "%.*s", (int)length, name);
	for (size_t i = 0; i < listing->nr_patterns; i++) {
		const char *pattern = listing->patterns[i];

		if (strpbrk(pattern, "*?[") ? fnmatch(pattern, whole, FNM_CASEFOLD) == 0
					    : strcasestr(whole, pattern) != NULL)
			return true;
	}
	return !listing->nr_patterns;
}

json_t *listing_make(const struct listing *listing, size_t *count)
{
	char id[CPU_ID_TEXT_SIZE];
	json_t *all;

	cpu_id_text(&listing->id, id);
	all = json_pack("{ss ss sb}", "cpu", listing->part ? listing->part->name : id, "cpuid", id,
			"smt", listing->machine.smt);
	*count = 0;
	for (size_t i = 0; i < SECTIONS; i++) {
		json_t *entries;

		if (!(listing->sections & 1U << i))
			continue;
		entries = listing_sections[i].list(listing);
		*count += json_array_size(entries);
		json_put(all, listing_sections[i].key, entries);
	}
	return all;
}
