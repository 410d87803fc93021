/* SPDX-License-Identifier: MIT */
/* Compares the uncore model with Intel's event lists, where a copy lies beside the checkout. */
#include "board.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct list {
	const char *part, *file;
	uint64_t all_states;
	unsigned int supported; /* at least */
} lists[] = {
	{ "sandybridge", "SNB/events/sandybridge_uncore.json", 0, 8 },
	{ "sandybridge-ep", "JKT/events/Jaketown_uncore.json", 0x1f << 18, 23 },
	{ "skylake-sp", "SKX/events/skylakex_uncore.json", 0xf1 << 17, 33 },
	{ "icelake-sp", "ICX/events/icelakex_uncore.json", 0, 5 },
	{ "sapphirerapids", "SPR/events/sapphirerapids_uncore.json", 0, 38 },
	{ "graniterapids", "GNR/events/graniterapids_uncore.json", 0, 39 },
	{ "sierraforest", "SRF/events/sierraforest_uncore.json", 0, 37 },
};

static const char *const units[][2] = {
	{ "ARB", "uncore_arb" },     { "CBO", "uncore_cbox" },	    { "CHA", "uncore_cha" },
	{ "HA", "uncore_ha" },	     { "IIO", "uncore_iio" },	    { "IRP", "uncore_irp" },
	{ "iMC", "uncore_imc" },     { "M2M", "uncore_m2m" },	    { "M3UPI", "uncore_m3upi" },
	{ "PCU", "uncore_pcu" },     { "QPI LL", "uncore_qpi" },    { "R2PCIe", "uncore_r2pcie" },
	{ "R3QPI", "uncore_r3qpi" }, { "UBOX", "uncore_ubox" },	    { "UPI LL", "uncore_upi" },
	{ "IMC", "uncore_imc" },     { "M2PCIe", "uncore_m2pcie" }, { "B2CMI", "uncore_b2cmi" },
	{ "B2UPI", "uncore_b2upi" },
};

/* A channel's halves take lines in turn. */
#define FIRST_HALF(lines) (((lines) + 1) / 2)

/* What a name says that its event counts. The first match holds. */
static const struct {
	const char *pattern;
	uint64_t lines;
} meanings[] = {
	{ "*_INSERTS_IA", HITS + READS },
	{ "*_INSERTS_IA_HIT", HITS },
	{ "*_INSERTS_IA_MISS", READS },
	{ "*_IA_DRD?(_OPT)", LOAD_HITS + LOAD_MISSES },
	{ "*_IA_CRD", FETCH_HITS + FETCH_MISSES },
	{ "*_IA_RFO", STORE_HITS + STORE_MISSES },
	{ "*_IA_HIT_DRD?(_OPT)", LOAD_HITS },
	{ "*_IA_HIT_CRD", FETCH_HITS },
	{ "*_IA_HIT_RFO", STORE_HITS },
	{ "*_IA_MISS_DRD?(_OPT)?(_LOCAL)?(_DDR)", LOAD_MISSES },
	{ "*_IA_MISS_CRD?(_LOCAL)", FETCH_MISSES },
	{ "*_IA_MISS_RFO?(_LOCAL)", STORE_MISSES },
	{ "*_LOOKUP_DATA_READ", LOAD_HITS + LOAD_MISSES },
	{ "*_LOOKUP_READ_MESI", HITS + READS },
	{ "*_LOOKUP_ANY_MESI", HITS + READS + WRITEBACKS },
	{ "*_LOOKUP_WRITE*", WRITEBACKS },
	{ "*_LOOKUP_*_I", READS },
	{ "*_INSERTS_MISS_ALL", READS },
	{ "*_INSERTS_WB", WRITEBACKS },
	{ "*_VICTIMS_*M*", WRITES },
	{ "*@(_SCH0_RD?(_NON_UNDERFILL)|_RPQ_INSERTS_PCH0)", FIRST_HALF(READS) },
	{ "*@(_SCH1_RD?(_NON_UNDERFILL)|_RPQ_INSERTS_PCH1)", READS / 2 },
	{ "*@(_SCH0_WR|_WPQ_INSERTS_PCH0)", FIRST_HALF(WRITES) },
	{ "*@(_SCH1_WR|_WPQ_INSERTS_PCH1)", WRITES / 2 },
	{ "*_SCH0_ALL", FIRST_HALF(READS) + FIRST_HALF(WRITES) },
	{ "*_SCH1_ALL", READS / 2 + WRITES / 2 },
	{ "*_CAS_COUNT_ALL", READS + WRITES },
	{ "*_TRK_REQUESTS_ALL", READS + WRITES },
	{ "*_CAS_COUNT_RD*", READS },
	{ "*_CAS_COUNT_WR", WRITES },
	{ "*_RPQ_INSERTS", READS },
	{ "*_WPQ_INSERTS", WRITES },
	{ "*_READS*", READS },
	{ "*_WRITES*", WRITES },
	{ "*_EVICTIONS", WRITES },
};

struct listed {
	char name[128];
	struct pmukit_uncore_model_event event;
};

static void take_field(struct listed *listed, const char *key, const char *value)
{
	uint64_t number = strtoull(value, NULL, 0);

	if (!strcmp(key, "EventName"))
		snprintf(listed->name, sizeof(listed->name), "%s", value);
	else if (!strcmp(key, "EventCode"))
		listed->event.config |= number;
	else if (!strcmp(key, "UMask"))
		listed->event.config |= number << 8;
	else if (!strcmp(key, "UMaskExt"))
		listed->event.config |= number << 32;
	else if (!strcmp(key, "ExtSel"))
		listed->event.config |= number << 21;
	else if (!strcmp(key, "CounterMask"))
		listed->event.config |= number << 24;
	else if (!strcmp(key, "FILTER_VALUE"))
		listed->event.config1 |= number << 32;
	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (!strcmp(key, "Unit") && !strcmp(value, units[i][0]))
			listed->event.type = units[i][1];
}

/* The lists have one field on each line, and end each event with a brace on a line of its own. */
static bool next_event(FILE *file, const struct list *list, struct listed *listed)
{
	char line[8192], key[128], value[128];

	*listed = (struct listed){ .event = *EVENT(NULL, .config1 = list->all_states,
						   .box = ALL_BOXES) };
	while (fgets(line, sizeof(line), file)) {
		if (sscanf(line, " \"%127[^\"]\": \"%127[^\"]", key, value) == 2)
			take_field(listed, key, value);
		else if (line[strspn(line, " ")] == '}' && listed->name[0])
			return true;
	}
	return false;
}

static void check_meaning(struct listed *listed)
{
	uint64_t total =
		pmukit_uncore_model_total(board, &listed->event, board_work, PMUKIT_WORK_KINDS, 0);
	size_t i = 0;

	for (char *dot; (dot = strchr(listed->name, '.'));)
		*dot = '_';
	while (i < ARRAY_SIZE(meanings) && fnmatch(meanings[i].pattern, listed->name, FNM_EXTMATCH))
		i++;
	if (i == ARRAY_SIZE(meanings) || total != meanings[i].lines)
		fail_msg("%s counts %llu", listed->name, (unsigned long long)total);
}

TEST(every_supported_event_counts_what_its_name_says)
{
	for (const struct list *list = lists; list < lists + ARRAY_SIZE(lists); list++) {
		unsigned int supported = 0;
		struct listed listed;
		char path[4096];
		FILE *file;

		snprintf(path, sizeof(path), "%s/%s", INTEL_EVENT_LISTS, list->file);
		file = fopen(path, "r");
		assert_non_null(file);
		board_reset(list->part);
		while (next_event(file, list, &listed)) {
			enum pmukit_grade grade = pmukit_uncore_model_grade(board, &listed.event);

			if (grade == PMUKIT_GRADE_ESTIMATED && !strstr(listed.name, "CLOCKTICKS"))
				fail_msg("%s is taken for a clock", listed.name);
			if (grade == PMUKIT_GRADE_SIMULATED)
				check_meaning(&listed);
			supported += grade != PMUKIT_GRADE_NOT_SUPPORTED;
		}
		fclose(file);
		assert_true(supported >= list->supported);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_supported_event_counts_what_its_name_says),
	};

	if (access(INTEL_EVENT_LISTS, R_OK))
		return skip_without_intel_lists();
	return board_run_tests("uncore event lists", tests, ARRAY_SIZE(tests));
}
