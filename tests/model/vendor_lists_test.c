/* SPDX-License-Identifier: MIT */
/* Compares the model with Intel's event lists, where a copy lies beside the checkout. */
#include "chip.h"

#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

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
	uint64_t extra;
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
		if (!strcmp(key, "MSRValue"))
			event->extra = strtoull(value, NULL, 0);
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
	for_each_event(check_counters)
		;
}

#define SIM(name)   (UINT32_C(1) << (PMUKIT_WORK_##name - PMUKIT_WORK_L1_FETCH_MISSES))
#define DATA(level) (SIM(level##_LOAD_MISSES) | SIM(level##_STORE_MISSES))
#define ALL(level)  (SIM(level##_FETCH_MISSES) | DATA(level))
#define COND	    (SIM(COND_TAKEN_MISSES) | SIM(COND_NOT_TAKEN_MISSES))
#define INDIRECT    (SIM(INDIRECT_JUMP_MISSES) | SIM(INDIRECT_CALL_MISSES))
#define PAST_L2	    (SIM(LOADS_FROM_LLC) | SIM(LOADS_FROM_MEMORY))

#define MISPREDICTED(names) "BR_MISP_RETIRED.(" names ")"
#define LOADS(names)	    "MEM_LOAD_(UOPS_)?RETIRED.(" names ")"
#define L2(names)	    "L2_(RQSTS|REQUEST).(" names ")"
#define WALKS		    "_MISSES.(MISS_CAUSES_A_WALK|(DEMAND_LD_)?WALK_COMPLETED)"
#define OFFCORE(names)	    "(OCR|OFFCORE_RESPONSE).DEMAND_" names
#define IN_LLC(result)	    "L(3|LC)_" result "(.ANY_RESPONSE|.ANY_SNOOP)?"

/* What the names of the simulated events say that they count. */
static struct meaning {
	const char *names;
	uint32_t added, subtracted;
	regex_t pattern;
} meanings[] = {
#define MEANS(names_, added_, subtracted_)                                                \
	{                                                                                 \
		.names = "^(" names_ ")$", .added = (added_), .subtracted = (subtracted_) \
	}
	MEANS(MISPREDICTED("ALL_BRANCHES(_PEBS)?"), COND | INDIRECT | SIM(RETURN_MISSES), 0),
	MEANS(MISPREDICTED("COND|CONDITIONAL|JCC"), COND, 0),
	MEANS(MISPREDICTED("COND_TAKEN|TAKEN_JCC"), SIM(COND_TAKEN_MISSES), 0),
	MEANS(MISPREDICTED("COND_NTAKEN|NOT_TAKEN"), SIM(COND_NOT_TAKEN_MISSES), 0),
	MEANS(MISPREDICTED("(INDIRECT|IND|NEAR)_CALL"), SIM(INDIRECT_CALL_MISSES), 0),
	MEANS(MISPREDICTED("INDIRECT_JMP"), SIM(INDIRECT_JUMP_MISSES), 0),
	MEANS(MISPREDICTED("INDIRECT|NON_RETURN_IND"), INDIRECT, 0),
	MEANS(MISPREDICTED("RET|RETURN"), SIM(RETURN_MISSES), 0),
	MEANS(MISPREDICTED("(NEAR_)?TAKEN"), SIM(COND_TAKEN_MISSES) | INDIRECT | SIM(RETURN_MISSES),
	      0),
	MEANS(LOADS("L1_HIT"), SIM(LOADS_FROM_L1), 0),
	MEANS(LOADS("L2_HIT"), SIM(LOADS_FROM_L2), 0),
	MEANS(LOADS("L3_HIT|LLC_HIT"), SIM(LOADS_FROM_LLC), 0),
	MEANS(LOADS("L1_MISS"), SIM(LOADS_FROM_L2) | PAST_L2, 0),
	MEANS(LOADS("L2_MISS"), PAST_L2, 0),
	MEANS(LOADS("L3_MISS|LLC_MISS|DRAM_HIT"), SIM(LOADS_FROM_MEMORY), 0),
	MEANS("L1D.REPLACEMENT", DATA(L1), 0),
	MEANS("L1D.(EVICTION|ALL_M_REPLACEMENT)|L2_TRANS.L1D_WB", SIM(L1_WRITEBACKS), 0),
	MEANS("ICACHE.MISSES|ICACHE_64B.IFTAG_MISS|" L2("ALL_CODE_RD"), SIM(L1_FETCH_MISSES), 0),
	MEANS(L2("ALL_DEMAND_DATA_RD"), SIM(L1_LOAD_MISSES), 0),
	MEANS(L2("ALL_RFO"), SIM(L1_STORE_MISSES), 0),
	MEANS(L2("CODE_RD_HIT"), SIM(L1_FETCH_MISSES), SIM(L2_FETCH_MISSES)),
	MEANS(L2("DEMAND_DATA_RD_HIT"), SIM(L1_LOAD_MISSES), SIM(L2_LOAD_MISSES)),
	MEANS(L2("RFO_HIT"), SIM(L1_STORE_MISSES), SIM(L2_STORE_MISSES)),
	MEANS(L2("CODE_RD_MISS") "|" OFFCORE("CODE_RD.ANY_RESPONSE"), SIM(L2_FETCH_MISSES), 0),
	MEANS(L2("DEMAND_DATA_RD_MISS") "|" OFFCORE("DATA_RD.ANY_RESPONSE"), SIM(L2_LOAD_MISSES),
	      0),
	MEANS(L2("RFO_MISS") "|" OFFCORE("RFO.ANY_RESPONSE"), SIM(L2_STORE_MISSES), 0),
	MEANS(L2("ALL_DEMAND_REFERENCES|REFERENCES|ALL"), ALL(L1), 0),
	MEANS(L2("HIT"), ALL(L1), ALL(L2)),
	MEANS(L2("ALL_DEMAND_MISS|MISS") "|L2_LINES_IN.ALL|LONGEST_LAT_CACHE.REFERENCE", ALL(L2),
	      0),
	MEANS("L2_TRANS.L2_WB", SIM(L2_WRITEBACKS), 0),
	MEANS("LONGEST_LAT_CACHE.MISS", ALL(LLC), 0),
	MEANS(OFFCORE("DATA_RD." IN_LLC("HIT")), SIM(L2_LOAD_MISSES), SIM(LLC_LOAD_MISSES)),
	MEANS(OFFCORE("DATA_RD." IN_LLC("MISS")), SIM(LLC_LOAD_MISSES), 0),
	MEANS(OFFCORE("RFO." IN_LLC("MISS")), SIM(LLC_STORE_MISSES), 0),
	MEANS("DTLB_LOAD" WALKS "|MEM_.*.[DS]TLB_MISS_LOADS", SIM(LOAD_WALKS), 0),
	MEANS("DTLB_STORE" WALKS "|MEM_.*.[DS]TLB_MISS_STORES", SIM(STORE_WALKS), 0),
	MEANS("MEM_UOPS_RETIRED.[DS]TLB_MISS", SIM(LOAD_WALKS) | SIM(STORE_WALKS), 0),
	MEANS("ITLB" WALKS, SIM(FETCH_WALKS), 0),
	MEANS("DTLB_LOAD_MISSES.STLB_HIT", SIM(TLB_LOAD_MISSES), SIM(LOAD_WALKS)),
	MEANS("DTLB_STORE_MISSES.STLB_HIT", SIM(TLB_STORE_MISSES), SIM(STORE_WALKS)),
	MEANS("ITLB_MISSES.STLB_HIT", SIM(TLB_FETCH_MISSES), SIM(FETCH_WALKS)),
};

static const struct meaning *meaning_of(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(meanings); i++)
		if (!regexec(&meanings[i].pattern, name, 0, NULL, 0))
			return &meanings[i];
	return NULL;
}

static void check_meaning(const char *part, const struct listed *event)
{
	const struct meaning *meaning = meaning_of(event->name);
	uint64_t work[KINDS] = { 0 }, wanted = 0;

	if (!meaning)
		return;
	for (size_t i = 0; PMUKIT_WORK_L1_FETCH_MISSES + i < KINDS; i++) {
		uint64_t amount = BIT(40 - i);

		work[PMUKIT_WORK_L1_FETCH_MISSES + i] = amount;
		wanted += amount * (meaning->added >> i & 1) -
			  amount * (meaning->subtracted >> i & 1);
	}
	if (pmukit_model_total(pmukit_model_part_named(part), event->config, event->extra, work,
			       KINDS) != wanted)
		fail_msg("%s: %s does not count what its name says", part, event->name);
}

TEST(simulated_events_count_what_their_names_say)
{
	for_each_event(check_meaning)
		;
}

static enum pmukit_grade grade_by_name(const char *name)
{
	static const char *const exact[] = { "BR_INST_RETIRED.",   "FP_ARITH_INST_RETIRED.",
					     "INST_RETIRED.ANY",   "INST_RETIRED.PREC_DIST",
					     "_RETIRED.ALL_LOADS", "_RETIRED.ALL_STORES",
					     ".STORE_SAMPLE",	   ".STORE_LATENCY",
					     ".PRECISE_STORE" };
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
	enum pmukit_grade wanted = grade_by_name(event->name);

	/* Without its extra register, an offcore event selects nothing. */
	if ((meaning_of(event->name) && !event->extra) || strstr(event->name, ".LOAD_LATENCY"))
		wanted = PMUKIT_GRADE_SIMULATED;
	if (grade != wanted)
		fail_msg("%s: %s has grade %d", part, event->name, grade);
}

TEST(only_the_events_whose_names_say_so_are_supported)
{
	for_each_event(check_grade)
		;
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_listed_event_counts_on_its_listed_counters),
		cmocka_unit_test(simulated_events_count_what_their_names_say),
		cmocka_unit_test(only_the_events_whose_names_say_so_are_supported),
	};

	if (chdir(INTEL_EVENT_LISTS))
		return skip_without_intel_lists();
	for (size_t i = 0; i < ARRAY_SIZE(meanings); i++)
		if (regcomp(&meanings[i].pattern, meanings[i].names, REG_EXTENDED | REG_NOSUB))
			return 1;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
