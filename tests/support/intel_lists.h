/* SPDX-License-Identifier: MIT */
/* Reads Intel's lists of core events. Change to their directory first. */
#ifndef TESTS_SUPPORT_INTEL_LISTS_H
#define TESTS_SUPPORT_INTEL_LISTS_H

#include "support/testing.h"

#include <stdio.h>
#include <stdlib.h>

static const struct {
	const char *part, *file;
} intel_lists[] = {
	{ "sandybridge", "SNB/events/sandybridge_core.json" },
	{ "sandybridge-ep", "JKT/events/Jaketown_core.json" },
	{ "ivybridge", "IVB/events/ivybridge_core.json" },
	{ "haswell", "HSW/events/haswell_core.json" },
	{ "broadwell", "BDW/events/broadwell_core.json" },
	{ "skylake", "SKL/events/skylake_core.json" },
	{ "skylake-sp", "SKX/events/skylakex_core.json" },
	{ "icelake", "ICL/events/icelake_core.json" },
	{ "icelake-sp", "ICX/events/icelakex_core.json" },
	{ "sapphirerapids", "SPR/events/sapphirerapids_core.json" },
	{ "graniterapids", "GNR/events/graniterapids_core.json" },
	{ "alderlake-p", "ADL/events/alderlake_goldencove_core.json" },
	{ "alderlake-e", "ADL/events/alderlake_gracemont_core.json" },
	{ "meteorlake-p", "MTL/events/meteorlake_redwoodcove_core.json" },
	{ "meteorlake-e", "MTL/events/meteorlake_crestmont_core.json" },
	{ "meteorlake-e", "ARL/events/arrowlake_crestmont_core.json" },
	{ "sierraforest", "SRF/events/sierraforest_core.json" },
	{ "lunarlake-p", "LNL/events/lunarlake_lioncove_core.json" },
	{ "lunarlake-e", "LNL/events/lunarlake_skymont_core.json" },
	{ "arrowlake-p", "ARL/events/arrowlake_lioncove_core.json" },
	{ "arrowlake-e", "ARL/events/arrowlake_skymont_core.json" },
	{ "pantherlake-p", "PTL/events/pantherlake_cougarcove_core.json" },
	{ "pantherlake-e", "PTL/events/pantherlake_darkmont_core.json" },
};

/* Masks have general counter n at bit n, and fixed counter i at bit 32 + i. */
struct listed_event {
	char name[128];
	uint64_t config; /* of an offcore event, the first encoding */
	uint64_t extra;
	uint64_t extra_msr;
	uint64_t counters; /* with SMT off */
	uint64_t precise;
	uint64_t distributed;
};

static inline uint64_t listed_counters(const char *text)
{
	static const char fixed[] = "Fixed counter ";
	uint64_t mask = 0;

	if (!strncmp(text, fixed, strlen(fixed)))
		return UINT64_C(1) << (32 + strtoul(text + strlen(fixed), NULL, 10));
	for (char *end; *text >= '0' && *text <= '9'; text = end + strspn(end, ", "))
		mask |= UINT64_C(1) << strtoul(text, &end, 10);
	return mask;
}

static inline void take_listed_field(struct listed_event *event, const char *key, const char *value)
{
	static const struct {
		const char *key;
		unsigned int shift;
	} fields[] = {
		{ "EventCode", 0 },  { "UMask", 8 },	 { "EdgeDetect", 18 },
		{ "AnyThread", 21 }, { "Invert", 23 },	 { "CounterMask", 24 },
		{ "Equal", 36 },     { "UMaskExt", 40 },
	};

	if (!strcmp(key, "EventName"))
		snprintf(event->name, sizeof(event->name), "%s", value);
	else if (!strcmp(key, "MSRValue"))
		event->extra = strtoull(value, NULL, 0);
	else if (!strcmp(key, "MSRIndex"))
		event->extra_msr = strtoull(value, NULL, 0);
	else if (!strcmp(key, "Counter") || !strcmp(key, "CounterHTOff"))
		event->counters = listed_counters(value);
	else if (!strcmp(key, "PEBScounters"))
		event->precise = listed_counters(value);
	else if (!strcmp(key, "PDISTCounter"))
		event->distributed = listed_counters(value);
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (!strcmp(key, fields[i].key))
			event->config |= strtoull(value, NULL, 0) << fields[i].shift;
}

/* The lists have one field on each line, and end each event with a brace on a line of its own. */
static inline bool next_listed_event(FILE *file, struct listed_event *event)
{
	char line[4096], key[128], value[128];

	*event = (struct listed_event){ 0 };
	while (fgets(line, sizeof(line), file)) {
		if (event->name[0] && line[strspn(line, " ")] == '}')
			return true;
		if (sscanf(line, " \"%127[^\"]\": \"%127[^\"]", key, value) == 2)
			take_listed_field(event, key, value);
	}
	return false;
}

/* Goes through the lists from that of the part @first on, or with NULL through all. */
static inline void for_each_listed_event(const char *first,
					 void (*check)(const char *part,
						       const struct listed_event *event))
{
	size_t i = 0;

	while (first && strcmp(intel_lists[i].part, first) != 0)
		i++;
	for (; i < ARRAY_SIZE(intel_lists); i++) {
		FILE *file = fopen(intel_lists[i].file, "r");
		struct listed_event event;
		size_t events = 0;

		assert_non_null(file);
		for (; next_listed_event(file, &event); events++)
			check(intel_lists[i].part, &event);
		fclose(file);
		assert_true(events > 150);
	}
}

#endif
