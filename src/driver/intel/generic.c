/* SPDX-License-Identifier: MIT */
/* perf's generic events on Intel. */
#include "../core/generic.h"
#include "intel.h"
#include "registers.h"

#define DEFAULT_LATENCY_THRESHOLD 3

#define ALL(config)                                                            \
	{                                                                      \
		config, config, config, config, config, config, config, config \
	}

static const struct {
	uint8_t generic;
	uint8_t cpuid_bit;
	uint16_t config;
} architectural[] = {
	{ PMUKIT_CYCLES, 0, EVENT_CYCLES },	    { PMUKIT_INSTRUCTIONS, 1, EVENT_INSTRUCTIONS },
	{ PMUKIT_BUS_CYCLES, 2, EVENT_BUS_CYCLES }, { PMUKIT_CACHE_REFERENCES, 3, 0x4F2E },
	{ PMUKIT_CACHE_MISSES, 4, 0x412E },	    { PMUKIT_BRANCH_INSTRUCTIONS, 5, 0x00C4 },
	{ PMUKIT_BRANCH_MISSES, 6, 0x00C5 },
};

/* clang-format off */
/* The columns are enum event_names, and 0 is an event that the part lacks. */
static const struct {
	uint32_t generic;
	uint32_t config[NAMES_ARCHITECTURAL];
} by_part[] = {
	{ ACCESS(L1D, LOAD),	{ 0xF1D0, 0xF1D0, 0x81D0, 0x81D0, 0x81D0, 0x81D0, 0x81D0, 0x81D0 } },
	{ MISS(L1D, LOAD),	{ 0x0151, 0x0151, 0x0151, 0x0151, 0x0151, 0x0151, 0xE124, 0 } },
	{ ACCESS(L1D, STORE),	{ 0xF2D0, 0xF2D0, 0x82D0, 0x82D0, 0x82D0, 0x82D0, 0x82D0, 0x82D0 } },
	{ MISS(L1D, STORE),	{ 0x0851, 0x0851 } },
	{ MISS(L1D, PREFETCH),	{ 0x024E, 0x024E } },
	{ ACCESS(L1I, LOAD),	{ [NAMES_GRACEMONT] = 0x0380 } },
	{ MISS(L1I, LOAD),	{ 0x0280, 0x0280, 0x0280, 0x0280, 0x0283, 0x0283, 0xE424, 0x0280 } },
	{ ACCESS(DTLB, LOAD),	ALL(0x81D0) },
	{ MISS(DTLB, LOAD),	{ 0x0108, 0x8108, 0x0108, 0x0108, 0x0E08, 0x0E08, 0x0E12, 0x0E08 } },
	{ ACCESS(DTLB, STORE),	ALL(0x82D0) },
	{ MISS(DTLB, STORE),	{ 0x0149, 0x0149, 0x0149, 0x0149, 0x0E49, 0x0E49, 0x0E13, 0x0E49 } },
	{ ACCESS(ITLB, LOAD),	{ 0x1085, 0x1085, 0x6085, 0x6085, 0x2085 } },
	{ MISS(ITLB, LOAD),	{ 0x0185, 0x0185, 0x0185, 0x0185, 0x0E85, 0x0E85, 0x0E11, 0x0481 } },
	{ ACCESS(BRANCH, LOAD),	{ 0x00C4, 0x00C4, 0x00C4, 0x00C4, 0x00C4, 0x00C4, 0x04C4, 0x00C4 } },
	{ MISS(BRANCH, LOAD),	{ 0x00C5, 0x00C5, 0x00C5, 0x00C5, 0x00C5, 0x00C5, 0x04C5, 0x00C5 } },
	{ PMUKIT_STALLED_CYCLES_FRONTEND, { 0x0180010E, 0x0180010E } },
	{ PMUKIT_STALLED_CYCLES_BACKEND, { 0x018001B1 } },
	{ PMUKIT_MEM_LOADS,	{ 0x01CD, 0x01CD, 0x01CD, 0x01CD, 0x01CD, 0x01CD, 0x01CD, 0x05D0 } },
	{ PMUKIT_MEM_STORES,	{ 0x02CD, 0x02CD, 0x82D0, 0x82D0, 0x82D0, 0x82D0, 0x02CD, 0x06D0 } },
	{ PMUKIT_MEM_LOADS_AUX,	{ [NAMES_GOLDEN_COVE] = EVENT_LOAD_AUXILIARY } },
	{ PMUKIT_TAKEN_BRANCHES, { 0x20C4, 0x20C4, 0x20C4, 0x20C4, 0x20C4, 0x20C4, 0x20C4, 0xC0C4 } },
};

/* Values for an offcore response register, in the same columns. */
static const struct {
	uint32_t generic;
	uint64_t response[NAMES_ARCHITECTURAL];
} offcore[] = {
	{ ACCESS(LAST_LEVEL, LOAD),	{ 0x10081, 0x10081, 0x10001, 0x10001,
					  0x3FC0010001, 0x3FC0010001, 0x10001, 0x10001 } },
	{ MISS(LAST_LEVEL, LOAD),	{ 0x3FFFC00081, 0x3FFFC00081, 0x3FB8400001, 0x3FBC000001,
					  0x3FFC020001, 0x3FFC020001, 0x3FBFC00001, 0x3F04000001 } },
	{ ACCESS(LAST_LEVEL, STORE),	{ 0x10102, 0x10102, 0x10002, 0x10002,
					  0x3FC0010002, 0x3FC0010002, 0x3F3FFC0002, 0x10002 } },
	{ MISS(LAST_LEVEL, STORE),	{ 0x3FFFC00102, 0x3FFFC00102, 0x3FB8400002, 0x3FBC000002,
					  0x3FFC020002, 0x3FFC020002, 0x3F3FC00002, 0x3F04000002 } },
	{ ACCESS(LAST_LEVEL, PREFETCH),	{ 0x10030, 0x10030 } },
	{ MISS(LAST_LEVEL, PREFETCH),	{ 0x3FFFC00030, 0x3FFFC00030 } },
	{ ACCESS(NODE, LOAD),		{ 0x1FFFC00081, 0x1FFFC00081, 0x1F80400001, 0x1F84000001,
					  0x1FC4000001, 0x1FC4000001, 0x10C000001 } },
	{ MISS(NODE, LOAD),		{ 0x1FFF800081, 0x1FFF800081, 0x1FB8000001, 0x1FB8000001,
					  0x1FF8000001, 0x1FF8000001, 0x3FB3000001 } },
	{ ACCESS(NODE, STORE),		{ 0x1FFFC00102, 0x1FFFC00102, 0x1F80400002, 0x1F84000002,
					  0x1FC4000002, 0x1FC4000002 } },
	{ MISS(NODE, STORE),		{ 0x1FFF800102, 0x1FFF800102, 0x1FB8000002, 0x1FB8000002,
					  0x1FF8000002, 0x1FF8000002 } },
	{ ACCESS(NODE, PREFETCH),	{ 0x1FFFC00030, 0x1FFFC00030 } },
	{ MISS(NODE, PREFETCH),		{ 0x1FFF800030, 0x1FFF800030 } },
};
/* clang-format on */

static uint64_t if_present(const struct cpu *cpu, uint64_t counter, uint64_t config)
{
	return cpu->info.counters & counter ? config : 0;
}

static uint64_t described_by_cpuid(const struct cpu *cpu, uint32_t generic)
{
	uint32_t metric = generic - PMUKIT_TOPDOWN_RETIRING;

	for (size_t i = 0; i < ARRAY_SIZE(architectural); i++)
		if (architectural[i].generic == generic &&
		    !(const_intel(cpu)->absent_events & BIT(architectural[i].cpuid_bit)))
			return architectural[i].config;
	if (generic == PMUKIT_REF_CYCLES)
		return has_quirk(cpu, QUIRK_FIXED_REFERENCE)
			       ? EVENT_BUS_CYCLES
			       : if_present(cpu, FIXED(2), EVENT_FIXED(2));
	if (generic == PMUKIT_SLOTS)
		return if_present(cpu, FIXED(3), EVENT_FIXED(3));
	if (metric < count_bits(METRICS))
		return if_present(cpu, BIT(FIRST_METRIC + metric), EVENT_METRIC(metric));
	return 0;
}

static void from_tables(const struct intel_part *part, uint32_t generic,
			struct pmukit_event_attr *attr)
{
	for (size_t i = 0; i < ARRAY_SIZE(by_part); i++)
		if (by_part[i].generic == generic)
			attr->config = by_part[i].config[part->names];
	if (generic == PMUKIT_MEM_LOADS)
		attr->config1 = DEFAULT_LATENCY_THRESHOLD;
	for (size_t i = 0; i < ARRAY_SIZE(offcore); i++) {
		uint64_t response = offcore[i].response[part->names];

		if (offcore[i].generic != generic || !response || (response & ~part->offcore_valid))
			continue;
		attr->config = part->offcore_events[0];
		attr->config1 = response;
	}
}

int pk_intel_encode(const struct cpu *cpu, uint32_t generic, struct pmukit_event_attr *attr)
{
	const struct intel_part *part = const_intel(cpu)->part;

	attr->config = described_by_cpuid(cpu, generic);
	if (!attr->config && part->names != NAMES_ARCHITECTURAL)
		from_tables(part, generic, attr);
	return attr->config ? 0 : -PMUKIT_ENOEVENT;
}
