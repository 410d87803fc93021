/* SPDX-License-Identifier: MIT */
/* perf's generic events on Intel. */
#include "../core/generic.h"
#include "intel.h"
#include "registers.h"

#define DEFAULT_LATENCY_THRESHOLD 3

#define BRIDGES	    (NAMES_SANDY_BRIDGE | NAMES_IVY_BRIDGE)
#define LAKES	    (NAMES_SKYLAKE | NAMES_ICE_LAKE)
#define COVES	    (NAMES_GOLDEN_COVE | NAMES_REDWOOD_COVE | NAMES_COUGAR_COVE)
#define SMALL_CORES (NAMES_GRACEMONT | NAMES_DARKMONT)
#define OTHERS	    UINT32_MAX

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

/* The first row for the part's cores decides, and 0 is an event that they lack. */
static const struct {
	uint32_t generic;
	uint32_t cores; /* enum event_names */
	uint32_t config;
} by_core[] = {
	{ ACCESS(L1D, LOAD), BRIDGES, 0xF1D0 },
	{ ACCESS(L1D, LOAD), OTHERS, 0x81D0 },
	{ MISS(L1D, LOAD), COVES, 0xE124 },
	{ MISS(L1D, LOAD), SMALL_CORES, 0 },
	{ MISS(L1D, LOAD), OTHERS, 0x0151 },
	{ ACCESS(L1D, STORE), BRIDGES, 0xF2D0 },
	{ ACCESS(L1D, STORE), OTHERS, 0x82D0 },
	{ MISS(L1D, STORE), BRIDGES, 0x0851 },
	{ MISS(L1D, PREFETCH), BRIDGES, 0x024E },
	{ ACCESS(L1I, LOAD), SMALL_CORES, 0x0380 },
	{ MISS(L1I, LOAD), LAKES, 0x0283 },
	{ MISS(L1I, LOAD), COVES, 0xE424 },
	{ MISS(L1I, LOAD), OTHERS, 0x0280 },
	{ ACCESS(DTLB, LOAD), OTHERS, 0x81D0 },
	{ MISS(DTLB, LOAD), NAMES_SANDY_BRIDGE | NAMES_HASWELL, 0x0108 },
	{ MISS(DTLB, LOAD), NAMES_IVY_BRIDGE, 0x8108 },
	{ MISS(DTLB, LOAD), COVES, 0x0E12 },
	{ MISS(DTLB, LOAD), OTHERS, 0x0E08 },
	{ ACCESS(DTLB, STORE), OTHERS, 0x82D0 },
	{ MISS(DTLB, STORE), BRIDGES | NAMES_HASWELL, 0x0149 },
	{ MISS(DTLB, STORE), COVES, 0x0E13 },
	{ MISS(DTLB, STORE), OTHERS, 0x0E49 },
	{ ACCESS(ITLB, LOAD), BRIDGES, 0x1085 },
	{ ACCESS(ITLB, LOAD), NAMES_HASWELL, 0x6085 },
	{ ACCESS(ITLB, LOAD), NAMES_SKYLAKE, 0x2085 },
	{ MISS(ITLB, LOAD), LAKES, 0x0E85 },
	{ MISS(ITLB, LOAD), COVES, 0x0E11 },
	{ MISS(ITLB, LOAD), SMALL_CORES, 0x0481 },
	{ MISS(ITLB, LOAD), OTHERS, 0x0185 },
	/* Linux 7.2 has these two on Cougar Cove too, where they are branches that were not taken.
	 */
	{ ACCESS(BRANCH, LOAD), NAMES_GOLDEN_COVE | NAMES_REDWOOD_COVE, 0x04C4 },
	{ ACCESS(BRANCH, LOAD), OTHERS, 0x00C4 },
	{ MISS(BRANCH, LOAD), NAMES_GOLDEN_COVE | NAMES_REDWOOD_COVE, 0x04C5 },
	{ MISS(BRANCH, LOAD), OTHERS, 0x00C5 },
	{ PMUKIT_STALLED_CYCLES_FRONTEND, BRIDGES, 0x0180010E },
	{ PMUKIT_STALLED_CYCLES_BACKEND, NAMES_SANDY_BRIDGE, 0x018001B1 },
	{ PMUKIT_MEM_LOADS, SMALL_CORES, 0x05D0 },
	{ PMUKIT_MEM_LOADS, OTHERS, EVENT_LOAD_LATENCY },
	{ PMUKIT_MEM_STORES, BRIDGES | COVES, EVENT_PRECISE_STORE },
	{ PMUKIT_MEM_STORES, SMALL_CORES, 0x06D0 },
	{ PMUKIT_MEM_STORES, OTHERS, 0x82D0 },
	{ PMUKIT_MEM_LOADS_AUX, NAMES_GOLDEN_COVE, EVENT_LOAD_AUXILIARY },
	{ PMUKIT_TAKEN_BRANCHES, NAMES_GRACEMONT, 0xC0C4 },
	{ PMUKIT_TAKEN_BRANCHES, NAMES_COUGAR_COVE | NAMES_DARKMONT, 0xFBC4 },
	{ PMUKIT_TAKEN_BRANCHES, OTHERS, 0x20C4 },
};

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

static uint64_t known_by_core(const struct intel_part *part, uint32_t generic)
{
	for (size_t i = 0; i < ARRAY_SIZE(by_core); i++)
		if (by_core[i].generic == generic && (by_core[i].cores & part->names))
			return by_core[i].config;
	return 0;
}

/* Returns 0 unless it is an offcore event, whose response the part's registers can hold. */
static uint64_t offcore_response(const struct intel_part *part, uint32_t generic)
{
	uint32_t operation = cache_operation_of(generic), miss = cache_miss_of(generic);
	uint64_t response = 0;

	if (!part->responses || !is_cache_event(generic))
		return 0;
	if (cache_of(generic) == PMUKIT_CACHE_LAST_LEVEL)
		response = part->responses->last_level[operation][miss];
	else if (cache_of(generic) == PMUKIT_CACHE_NODE)
		response = part->responses->node[operation][miss];
	return response & ~part->offcore_valid ? 0 : response;
}

int pk_intel_encode(const struct cpu *cpu, uint32_t generic, struct pmukit_event_attr *attr)
{
	const struct intel_part *part = const_intel(cpu)->part;

	attr->config1 = offcore_response(part, generic);
	attr->config = attr->config1 ? part->offcore_events[0] : described_by_cpuid(cpu, generic);
	if (!attr->config)
		attr->config = known_by_core(part, generic);
	if (generic == PMUKIT_MEM_LOADS)
		attr->config1 = DEFAULT_LATENCY_THRESHOLD;
	return attr->config ? 0 : -PMUKIT_ENOEVENT;
}
