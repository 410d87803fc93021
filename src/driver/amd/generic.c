/* SPDX-License-Identifier: MIT */
/* perf's generic events on AMD. */
#include "../core/generic.h"
#include "amd.h"
#include "registers.h"

#define ALL(config)                            \
	{                                      \
		config, config, config, config \
	}
#define BY_ZEN(before, since)               \
	{                                   \
		before, since, since, since \
	}

/* The columns are enum generation, and 0 is an event that the part lacks. */
static const struct {
	uint32_t generic;
	uint64_t config[GENERATIONS];
} encodings[] = {
	{ PMUKIT_CYCLES, ALL(EVENT_CYCLES) },
	{ PMUKIT_INSTRUCTIONS, ALL(0xC0) },
	{ PMUKIT_BRANCH_INSTRUCTIONS, ALL(0xC2) },
	{ PMUKIT_BRANCH_MISSES, ALL(0xC3) },
	{ PMUKIT_TAKEN_BRANCHES, ALL(EVENT_TAKEN_BRANCHES) },
	{ PMUKIT_CACHE_REFERENCES, BY_ZEN(0x077D, 0xFF60) },
	{ PMUKIT_CACHE_MISSES, BY_ZEN(0x077E, 0x0964) },
	{ PMUKIT_STALLED_CYCLES_FRONTEND, { 0xD0, 0x0287, 0xA9, 0xA9 } },
	{ PMUKIT_STALLED_CYCLES_BACKEND, { 0xD1, 0x0187 } },
	{ PMUKIT_REF_CYCLES, { [ZEN_4] = 0x100000120 } },
	{ ACCESS(L1D, LOAD), ALL(0x0040) },
	{ MISS(L1D, LOAD), BY_ZEN(0x0141, 0xC860) },
	{ ACCESS(L1D, PREFETCH), BY_ZEN(0x0267, 0xFF5A) },
	{ MISS(L1D, PREFETCH), BY_ZEN(0x0167, 0) },
	{ ACCESS(L1I, LOAD), ALL(0x0080) },
	{ MISS(L1I, LOAD), ALL(0x0081) },
	{ ACCESS(L1I, PREFETCH), BY_ZEN(0x014B, 0) },
	{ ACCESS(LAST_LEVEL, LOAD), BY_ZEN(0x037D, 0) },
	{ MISS(LAST_LEVEL, LOAD), BY_ZEN(0x037E, 0) },
	{ ACCESS(LAST_LEVEL, STORE), BY_ZEN(0x017F, 0) },
	{ ACCESS(DTLB, LOAD), BY_ZEN(0x0040, 0xFF45) },
	{ MISS(DTLB, LOAD), BY_ZEN(0x0746, 0xF045) },
	{ ACCESS(ITLB, LOAD), BY_ZEN(0x0080, 0x0084) },
	{ MISS(ITLB, LOAD), BY_ZEN(0x0385, 0xFF85) },
	{ ACCESS(BRANCH, LOAD), ALL(0xC2) },
	{ MISS(BRANCH, LOAD), ALL(0xC3) },
};

int pk_amd_encode(const struct cpu *cpu, uint32_t generic, struct pmukit_event_attr *attr)
{
	for (size_t i = 0; i < ARRAY_SIZE(encodings) && !attr->config; i++)
		if (encodings[i].generic == generic)
			attr->config = encodings[i].config[const_amd(cpu)->generation];
	return attr->config ? 0 : -PMUKIT_ENOEVENT;
}
