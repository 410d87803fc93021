/* SPDX-License-Identifier: MIT */
/* Learns an AMD PMU from CPUID. Facilities go by their bits; only errata and names go by model. */
#include "amd.h"
#include "registers.h"

#define LEAF_FEATURES 0x80000001
#define LEAF_SIZES    0x80000008
#define LEAF_PMU      0x80000022

#define COUNTER_WIDTH	  48
#define LEGACY_COUNTERS	  4
#define EXTENDED_COUNTERS 6
#define FAMILY_BULLDOZER  0x15
#define FAMILY_ZEN	  0x17
#define FAMILY_BRS	  0x19

#define ZEN_3_B0_ERRATA                                                                     \
	(PMUKIT_FIX_IBS_FETCH_ZERO | PMUKIT_FIX_IBS_FETCH_MISS | PMUKIT_FIX_IBS_PAGE_SIZE | \
	 PMUKIT_FIX_IBS_OP_DATA)

struct amd_part {
	char name[8];
	uint8_t family;
	uint8_t first_model;
	uint8_t last_model;
	enum generation generation;
	uint32_t ibs_workarounds;
};

/* The first row that matches decides. */
static const struct amd_part parts[] = {
	{ "fam15h", 0x15, 0x00, 0xFF, BEFORE_ZEN, 0 },
	{ "amd", 0x16, 0x00, 0xFF, BEFORE_ZEN, PMUKIT_FIX_IBS_FETCH_RESET },
	{ "zen1", 0x17, 0x00, 0x2F, ZEN_1, PMUKIT_FIX_IBS_FETCH_RESET },
	{ "zen1", 0x17, 0x50, 0x5F, ZEN_1, PMUKIT_FIX_IBS_FETCH_RESET },
	{ "zen2", 0x17, 0x00, 0xFF, ZEN_2, PMUKIT_FIX_IBS_FETCH_RESET },
	{ "zen1", 0x18, 0x00, 0xFF, ZEN_1, PMUKIT_FIX_IBS_FETCH_RESET },
	{ "zen3", 0x19, 0x00, 0x0F, ZEN_2, PMUKIT_FIX_IBS_HIT_STATE | ZEN_3_B0_ERRATA },
	{ "zen3", 0x19, 0x20, 0x5F, ZEN_2, PMUKIT_FIX_IBS_HIT_STATE },
	{ "zen4", 0x19, 0x10, 0xAF, ZEN_4, 0 },
	{ "zen5", 0x1A, 0x00, 0x2F, ZEN_4, PMUKIT_FIX_IBS_LATENCY },
	{ "zen5", 0x1A, 0x40, 0x4F, ZEN_4, PMUKIT_FIX_IBS_LATENCY },
	{ "zen5", 0x1A, 0x60, 0x7F, ZEN_4, PMUKIT_FIX_IBS_LATENCY },
	{ "zen5", 0x1A, 0xD0, 0xD7, ZEN_4, PMUKIT_FIX_IBS_LATENCY },
	{ "zen6", 0x1A, 0x50, 0xAF, ZEN_4, 0 },
	{ "zen6", 0x1A, 0xC0, 0xEF, ZEN_4, 0 },
};

static const struct amd_part later_part = { "amd", .generation = ZEN_4 };

static const struct amd_part *find_part(uint32_t family, uint32_t model)
{
	for (const struct amd_part *part = parts; part < parts + ARRAY_SIZE(parts); part++)
		if (part->family == family && model >= part->first_model &&
		    model <= part->last_model)
			return part;
	return &later_part;
}

static void probe_counters(struct cpu *cpu, bool extended, const uint32_t pmu[4])
{
	struct amd_cpu *state = amd(cpu);
	uint32_t count = extended ? EXTENDED_COUNTERS : LEGACY_COUNTERS;

	state->control_msr = extended ? MSR_CONTROL : MSR_LEGACY_CONTROL;
	state->counter_msr = extended ? MSR_COUNTER : MSR_LEGACY_COUNTER;
	state->stride = extended ? 2 : 1;
	state->has_event_constraints = extended && cpu->info.family == FAMILY_BULLDOZER;
	if (extended && (pmu[EAX] & BIT(0))) {
		count = field(pmu[EBX], 3, 0);
		cpu->info.features |= PMUKIT_HAS_GLOBAL_CONTROL;
		cpu->info.workarounds |= PMUKIT_FIX_RESERVED_STATUS;
	}
	if (extended && cpu->info.family >= FAMILY_ZEN) {
		cpu->info.features |= PMUKIT_HAS_PAIRS;
		cpu->info.workarounds |= PMUKIT_FIX_MERGE;
	}
	cpu->info.features |= PMUKIT_HAS_FULL_WIDTH_WRITES;
	cpu->info.counters = LOW_BITS(count);
	cpu->info.counter_width = COUNTER_WIDTH;
	/* An armed counter then has its top bit set, which is how an overflow is found. */
	cpu->info.max_period = LOW_BITS(COUNTER_WIDTH - 1);
}

static void probe_branches(struct cpu *cpu, const uint32_t pmu[4])
{
	uint32_t sizes[4], width;

	pk_cpuid(cpu, LEAF_SIZES, 0, sizes);
	width = field(sizes[EAX], 15, 8);
	amd(cpu)->address_width = (uint8_t)(width >= 48 && width <= 58 ? width : 48);
	if (has(cpu, PMUKIT_HAS_GLOBAL_CONTROL) && (pmu[EAX] & BIT(1)) && field(pmu[EBX], 9, 4)) {
		cpu->info.features |= PMUKIT_HAS_LBR_V2;
		cpu->info.workarounds |=
			PMUKIT_FIX_LBR_RESERVED | (cpu->host.read_code ? PMUKIT_FIX_LBR_FUSION : 0);
		cpu->info.branch_depth = (uint32_t)min_u64(field(pmu[EBX], 9, 4), MAX_BRANCHES);
		cpu->shared[SHARED_BRANCH_FILTER].msr = MSR_BRANCH_SELECT;
		cpu->shared[SHARED_BRANCH_FILTER].count = 1;
		amd(cpu)->lbr_freezes = pmu[EAX] & BIT(2);
	} else if ((sizes[EBX] & BIT(31)) && cpu->info.family == FAMILY_BRS) {
		cpu->info.features |= PMUKIT_HAS_BRS;
		cpu->info.workarounds |=
			PMUKIT_FIX_BRS_ALONE | PMUKIT_FIX_BRS_POISON | PMUKIT_FIX_BRS_IDLE;
		cpu->info.branch_depth = BRS_DEPTH;
	}
}

int pk_amd_probe(struct cpu *cpu)
{
	const struct amd_part *part = find_part(cpu->info.family, cpu->info.model);
	uint32_t features[4], pmu[4];
	bool extended;

	pk_cpuid(cpu, LEAF_FEATURES, 0, features);
	pk_cpuid(cpu, LEAF_PMU, 0, pmu);
	extended = features[ECX] & BIT(23);
	/* Every Zen has the extension, so one without it is a guest whose PMU is hidden. */
	if (cpu->info.family < FAMILY_BULLDOZER || (cpu->info.family >= FAMILY_ZEN && !extended))
		return -PMUKIT_ENOPMU;

	cpu->vendor = &pk_amd_vendor;
	cpu->info.vendor = PMUKIT_VENDOR_AMD;
	cpu->info.part = part->name;
	amd(cpu)->generation = part->generation;
	probe_counters(cpu, extended, pmu);
	if (!cpu->info.counters)
		return -PMUKIT_ENOPMU;
	if (is_polled(cpu))
		return 0;
	probe_branches(cpu, pmu);
	if (features[ECX] & BIT(10)) {
		cpu->info.workarounds |= part->ibs_workarounds;
		pk_amd_ibs_probe(cpu);
	}
	return 0;
}
