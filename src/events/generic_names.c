/* SPDX-License-Identifier: MIT */
/* The names that perf gives to the same events on every machine. */
#include "events/names.h"

#include "support/array.h"

#include <stdio.h>
#include <string.h>

#define SPELLINGS 4

static const struct {
	const char *name;
	struct event_code code;
} names[] = {
	{ "cycles", { PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES } },
	{ "cpu-cycles", { PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES } },
	{ "instructions", { PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS } },
	{ "cache-references", { PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES } },
	{ "cache-misses", { PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES } },
	{ "branches", { PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS } },
	{ "branch-instructions", { PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS } },
	{ "branch-misses", { PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES } },
	{ "bus-cycles", { PERF_TYPE_HARDWARE, PERF_COUNT_HW_BUS_CYCLES } },
	{ "stalled-cycles-frontend",
	  { PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND } },
	{ "idle-cycles-frontend", { PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND } },
	{ "stalled-cycles-backend", { PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND } },
	{ "idle-cycles-backend", { PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND } },
	{ "ref-cycles", { PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES } },

	{ "cpu-clock", { PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK } },
	{ "task-clock", { PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK } },
	{ "page-faults", { PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS } },
	{ "faults", { PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS } },
	{ "minor-faults", { PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN } },
	{ "major-faults", { PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ } },
	{ "context-switches", { PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES } },
	{ "cs", { PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES } },
	{ "cpu-migrations", { PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS } },
	{ "migrations", { PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS } },
	{ "alignment-faults", { PERF_TYPE_SOFTWARE, PERF_COUNT_SW_ALIGNMENT_FAULTS } },
	{ "emulation-faults", { PERF_TYPE_SOFTWARE, PERF_COUNT_SW_EMULATION_FAULTS } },
	{ "dummy", { PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY } },
	{ "bpf-output", { PERF_TYPE_SOFTWARE, PERF_COUNT_SW_BPF_OUTPUT } },
	{ "cgroup-switches", { PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CGROUP_SWITCHES } },

	{ "duration_time", { EVENT_TYPE_TOOL, TOOL_DURATION_TIME } },
	{ "user_time", { EVENT_TYPE_TOOL, TOOL_USER_TIME } },
	{ "system_time", { EVENT_TYPE_TOOL, TOOL_SYSTEM_TIME } },
};

/* A cache event is CACHE[-OPERATION][-RESULT]. The first spelling of each word is the usual one. */
typedef const char *const spellings[SPELLINGS];

static spellings caches[] = {
	[PERF_COUNT_HW_CACHE_L1D] = { "L1-dcache", "l1-d", "l1d", "L1-data" },
	[PERF_COUNT_HW_CACHE_L1I] = { "L1-icache", "l1-i", "l1i", "L1-instruction" },
	[PERF_COUNT_HW_CACHE_LL] = { "LLC", "L2" },
	[PERF_COUNT_HW_CACHE_DTLB] = { "dTLB", "d-tlb", "Data-TLB" },
	[PERF_COUNT_HW_CACHE_ITLB] = { "iTLB", "i-tlb", "Instruction-TLB" },
	[PERF_COUNT_HW_CACHE_BPU] = { "branch", "bpu", "btb", "bpc" },
	[PERF_COUNT_HW_CACHE_NODE] = { "node" },
};

static spellings operations[] = {
	[PERF_COUNT_HW_CACHE_OP_READ] = { "-load", "-loads", "-read" },
	[PERF_COUNT_HW_CACHE_OP_WRITE] = { "-store", "-stores", "-write" },
	[PERF_COUNT_HW_CACHE_OP_PREFETCH] = { "-prefetch", "-prefetches", "-speculative-read",
					      "-speculative-load" },
};

static spellings results[] = {
	[PERF_COUNT_HW_CACHE_RESULT_ACCESS] = { "-refs", "-Reference", "-ops", "-access" },
	[PERF_COUNT_HW_CACHE_RESULT_MISS] = { "-misses", "-miss" },
};

/* Return: the row of the word at *@cursor, which is respelt and passed; or 0, the default. */
static uint64_t take_word(char **cursor, spellings *rows, size_t nr_rows)
{
	for (size_t row = 0; row < nr_rows; row++) {
		for (size_t i = 0; i < SPELLINGS && rows[row][i]; i++) {
			size_t length = strlen(rows[row][i]);

			if (strncasecmp(*cursor, rows[row][i], length) != 0 ||
			    ((*cursor)[length] && (*cursor)[length] != '-'))
				continue;
			*cursor = mempcpy(*cursor, rows[row][i], length);
			return row;
		}
	}
	return 0;
}

static bool cache_name_find(char *name, struct event_code *code)
{
	char respelt[EVENT_LABEL_SIZE], *cursor = respelt;
	uint64_t config;

	snprintf(respelt, sizeof(respelt), "%s", name);
	config = take_word(&cursor, caches, ARRAY_SIZE(caches));
	if (cursor == respelt)
		return false;
	config |= take_word(&cursor, operations, ARRAY_SIZE(operations)) << 8;
	config |= take_word(&cursor, results, ARRAY_SIZE(results)) << 16;
	if (*cursor)
		return false;
	memcpy(name, respelt, (size_t)(cursor - respelt));
	*code = (struct event_code){ PERF_TYPE_HW_CACHE, config };
	return true;
}

bool generic_name_find(char *name, struct event_code *code)
{
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (strcasecmp(name, names[i].name) == 0) {
			memcpy(name, names[i].name, strlen(name) + 1);
			*code = names[i].code;
			return true;
		}
	}
	return cache_name_find(name, code);
}

void generic_names_offer(struct nearest *nearest)
{
	char name[NEAREST_NAME_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		nearest_offer(nearest, names[i].name);
	for (size_t cache = 0; cache < ARRAY_SIZE(caches); cache++) {
		for (size_t op = 0; op < ARRAY_SIZE(operations); op++) {
			snprintf(name, sizeof(name), "%s%s", caches[cache][0], operations[op][1]);
			nearest_offer(nearest, name);
			snprintf(name, sizeof(name), "%s%s-misses", caches[cache][0],
				 operations[op][0]);
			nearest_offer(nearest, name);
		}
	}
}
