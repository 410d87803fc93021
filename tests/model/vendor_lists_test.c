/* SPDX-License-Identifier: MIT */
/* Compares the model with Intel's event lists, where a copy lies beside the checkout. */
#include "chip.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define SKIPPED 77

static const struct {
	const char *part, *file;
} lists[] = {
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
};

struct listed {
	char name[128];
	char counters[128];
	uint64_t config;
};

static struct chip chip;

/* The lists have one field on each line, and end each event with a brace on a line of its own. */
static bool next_event(FILE *file, struct listed *event)
{
	static const struct {
		const char *key;
		unsigned int shift;
	} fields[] = {
		{ "EventCode", 0 },  { "UMask", 8 },   { "EdgeDetect", 18 },
		{ "AnyThread", 21 }, { "Invert", 23 }, { "CounterMask", 24 },
	};
	char line[4096], key[128], value[128];

	*event = (struct listed){ 0 };
	while (fgets(line, sizeof(line), file)) {
		if (event->name[0] && line[strspn(line, " ")] == '}')
			return true;
		if (sscanf(line, " \"%127[^\"]\": \"%127[^\"]", key, value) != 2)
			continue;
		if (!strcmp(key, "EventName"))
			memcpy(event->name, value, sizeof(value));
		if (!strcmp(key, "Counter") || !strcmp(key, "CounterHTOff"))
			memcpy(event->counters, value, sizeof(value));
		for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
			if (!strcmp(key, fields[i].key))
				event->config |= strtoull(value, NULL, 0) << fields[i].shift;
	}
	return false;
}

static void for_each_event(void (*check)(const char *part, const struct listed *event))
{
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		FILE *file = fopen(lists[i].file, "r");
		struct listed event;
		size_t events = 0;

		assert_non_null(file);
		for (; next_event(file, &event); events++)
			check(lists[i].part, &event);
		fclose(file);
		assert_true(events > 150);
	}
}

static void check_counters(const char *part, const struct listed *event)
{
	for (uint32_t counter = 0; counter < 8 && event->config & 0xff; counter++) {
		if (!strchr(event->counters, (int)('0' + counter)))
			continue;
		power_on_with(&chip, part,
			      OPTIONS(.flags = PMUKIT_MODEL_SMT_OFF, .errata_off = UINT32_MAX));
		wrmsr(&chip, SELECT(counter), USER | event->config);
		run_instructions(&chip, 1);
		if (problem(&chip))
			fail_msg("%s: %s does not count on counter %u", part, event->name, counter);
	}
}

TEST(every_listed_event_counts_on_its_listed_counters)
{
	for_each_event(check_counters);
}

static enum pmukit_grade grade_by_name(const char *name)
{
	static const char *const exact[] = { "BR_INST_RETIRED.",   "FP_ARITH_INST_RETIRED.",
					     "INST_RETIRED.ANY",   "INST_RETIRED.PREC_DIST",
					     "_RETIRED.ALL_LOADS", "_RETIRED.ALL_STORES",
					     ".STORE_SAMPLE",	   ".STORE_LATENCY" };
	static const char *const estimated[] = { "UNHALTED.THREAD", "UNHALTED.CORE", "UNHALTED.REF",
						 "_RETIRED.TOTAL_CYCLES", "TOPDOWN.SLOTS" };
	const char *end = name + strlen(name);

	/* These take in the sibling thread, or loads and stores in one. */
	if (!strcmp(end - 4, "_ANY") || strstr(name, "DISTRIBUTED") ||
	    !strcmp(name, "MEM_INST_RETIRED.ANY"))
		return PMUKIT_GRADE_NOT_SUPPORTED;
	for (size_t i = 0; i < ARRAY_SIZE(exact); i++)
		if (strstr(name, exact[i]))
			return PMUKIT_GRADE_EXACT;
	for (size_t i = 0; i < ARRAY_SIZE(estimated); i++)
		if (strstr(name, estimated[i]))
			return PMUKIT_GRADE_ESTIMATED;
	return PMUKIT_GRADE_NOT_SUPPORTED;
}

static void check_grade(const char *part, const struct listed *event)
{
	enum pmukit_grade grade =
		pmukit_model_grade(pmukit_model_part_named(part), event->config, 0);

	if (grade != grade_by_name(event->name))
		fail_msg("%s: %s has grade %d", part, event->name, grade);
}

TEST(only_the_events_whose_names_say_so_are_supported)
{
	for_each_event(check_grade);
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_listed_event_counts_on_its_listed_counters),
		cmocka_unit_test(only_the_events_whose_names_say_so_are_supported),
	};

	if (chdir(INTEL_EVENT_LISTS))
		return SKIPPED;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
