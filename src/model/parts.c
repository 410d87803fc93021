/* SPDX-License-Identifier: MIT */
/* The table of parts. It holds no pointer, so that it needs no relocation. */
#include "parts.h"

#define HAS(facility) PMUKIT_MODEL_HAS_##facility
#define ERRATUM(name) PMUKIT_MODEL_ERRATUM_##name

#define NOMINAL_MHZ 3000

#define INTEL(name_, title_, model_, stepping_, facilities_, errata_)                              \
	.public.name = { name_ }, .public.title = { title_ }, .public.vendor = PMUKIT_MODEL_INTEL, \
	.public.family = 6, .public.model = (model_), .public.stepping = (stepping_),              \
	.public.mhz = NOMINAL_MHZ, .public.facilities = HAS(PEBS) | HAS(LBR) | (facilities_),      \
	.public.errata = (errata_)

#define AMD(name_, title_, family_, model_, stepping_, facilities_, errata_)                     \
	.public.name = { name_ }, .public.title = { title_ }, .public.vendor = PMUKIT_MODEL_AMD, \
	.public.family = (family_), .public.model = (model_), .public.stepping = (stepping_),    \
	.public.mhz = NOMINAL_MHZ, .public.facilities = HAS(SMT) | HAS(IBS) | (facilities_),     \
	.public.errata = (errata_), .general = 6, .general_alone = 6, .last_leaf = 0xd

#define FOUR_A_THREAD  .general = 4, .general_alone = 8, .fixed = 0x7
#define EIGHT_A_THREAD .general = 8, .general_alone = 8, .fixed = 0xf, .version = 5

#define SANDY_BRIDGE_PMU                                                                      \
	.version = 3, FOUR_A_THREAD, .capabilities = 0x31c3, .lbr_style = LBR_FLAG_IN_SOURCE, \
	.lbr_depth = 16, .bus_mhz = 100, .last_leaf = 0xd

#define HASWELL_PMU                                                                          \
	.version = 3, FOUR_A_THREAD, .capabilities = 0x32c4, .lbr_style = LBR_TSX_IN_SOURCE, \
	.lbr_depth = 16, .bus_mhz = 100, .offcore_bits = 0x3fffff8fff

#define SKYLAKE_PMU                                                                    \
	.core = SKYLAKE, .version = 4, FOUR_A_THREAD, .capabilities = 0x33c5,          \
	.lbr_style = LBR_WITH_INFO, .lbr_depth = 32, .bus_mhz = 25, .last_leaf = 0x16, \
	.offcore_bits = 0x3fffff8fff, .frontend_bits = 0x7fff17

#define SUNNY_COVE_PMU                                                                          \
	.core = SUNNY_COVE, EIGHT_A_THREAD, .capabilities = 0xf4c5, .lbr_style = LBR_WITH_INFO, \
	.lbr_depth = 32, .bus_mhz = 25, .last_leaf = 0x1b, .offcore_bits = 0x3fffffbfff,        \
	.frontend_bits = 0x7fff17, .metrics = 4, .slots_per_cycle = 5, .avx512 = true

#define GOLDEN_COVE_PMU                                                                       \
	.core = GOLDEN_COVE, EIGHT_A_THREAD, .lbr_style = LBR_ARCHITECTURAL, .lbr_depth = 32, \
	.offcore_bits = 0x3fffffffff, .frontend_bits = 0x7fff1f, .metrics = 8,                \
	.slots_per_cycle = 6

#define REDWOOD_COVE_PMU \
	GOLDEN_COVE_PMU, .design = 2, .capabilities = 0x2f5ff, .architectural_events = 0xdff

/* And Cougar Cove's. */
#define LION_COVE_PMU                                                                   \
	.version = 6, .general = 10, .general_alone = 10, .fixed = 0xf,                 \
	.lbr_style = LBR_ARCHITECTURAL, .lbr_depth = 32, .offcore_bits = 0xfffffffffff, \
	.frontend_bits = 0x7fff1f, .metrics = 8, .slots_per_cycle = 8,                  \
	.architectural_events = 0x1dff

#define SMALL_CORE_PMU(counters)                                                            \
	.general = (counters), .general_alone = (counters), .lbr_style = LBR_ARCHITECTURAL, \
	.lbr_depth = 32, .first_offcore_bits = BIT(63)

#define CRESTMONT_PMU                                                                  \
	SMALL_CORE_PMU(8), .core = CRESTMONT, .design = 2, .version = 5, .fixed = 0x7, \
			   .capabilities = 0x275ff, .last_leaf = 0x23,                 \
			   .offcore_bits = 0xff3ffffffffff, .architectural_events = 0x7f

/* And Darkmont's. */
#define SKYMONT_PMU                                                                      \
	SMALL_CORE_PMU(8), .version = 6, .fixed = 0x77, .offcore_bits = 0xff3ffffffffff, \
			   .architectural_events = 0x1f7f

#define SECOND_CORE_ULTRA(core_, capabilities_) \
	.core = (core_), .design = 3, .capabilities = (capabilities_), .last_leaf = 0x23
#define THIRD_CORE_ULTRA(core_, capabilities_) \
	.core = (core_), .design = 4, .capabilities = (capabilities_), .last_leaf = 0x28

#define P_CORE (HAS(TOPDOWN) | HAS(HYBRID))

#define IVY_BRIDGE_ERRATA   (ERRATUM(SMT_CORRUPTION) | ERRATUM(PEBS_ISOLATION))
#define SANDY_BRIDGE_ERRATA (IVY_BRIDGE_ERRATA | ERRATUM(PEBS_MICROCODE))
#define HASWELL_ERRATA                                                       \
	(ERRATUM(SHORT_PERIOD) | ERRATUM(EARLY_UNMASK) | ERRATUM(LBR_SIGN) | \
	 ERRATUM(PEBS_ISOLATION))
#define ZEN3_ERRATA                                                                      \
	(ERRATUM(IBS_ZERO_ADDRESS) | ERRATUM(IBS_ICACHE_MISS) | ERRATUM(IBS_PAGE_SIZE) | \
	 ERRATUM(IBS_LOAD_DATA) | ERRATUM(IBS_HIT_STATE))
#define ZEN4_FACILITIES (HAS(PAIRS) | HAS(LBR) | HAS(PERFMON_V2))

static const struct part parts[] = {
	{ INTEL("sandybridge", "Intel Sandy Bridge", 0x2a, 7, HAS(SMT), SANDY_BRIDGE_ERRATA),
	  SANDY_BRIDGE_PMU, .core = SANDY_BRIDGE, .offcore_bits = 0x3f807f8fff },
	{ INTEL("sandybridge-ep", "Intel Sandy Bridge-EP", 0x2d, 7, HAS(SMT), SANDY_BRIDGE_ERRATA),
	  SANDY_BRIDGE_PMU, .core = SANDY_BRIDGE, .offcore_bits = 0x3fffff8fff },
	{ INTEL("ivybridge", "Intel Ivy Bridge", 0x3a, 9, HAS(SMT), IVY_BRIDGE_ERRATA),
	  SANDY_BRIDGE_PMU, .core = IVY_BRIDGE, .offcore_bits = 0x3f807f8fff },
	{ INTEL("haswell", "Intel Haswell", 0x3c, 3, HAS(SMT) | HAS(TSX),
		HASWELL_ERRATA | ERRATUM(SMT_CORRUPTION) | ERRATUM(LBR_DOUBLE_ABORT)),
	  HASWELL_PMU, .core = HASWELL, .last_leaf = 0xd, .isolation_microcode = 0x1f },
	{ INTEL("broadwell", "Intel Broadwell", 0x3d, 4, HAS(SMT) | HAS(TSX),
		HASWELL_ERRATA | ERRATUM(PERIOD_LOW_BITS)),
	  HASWELL_PMU, .core = BROADWELL, .last_leaf = 0x14, .isolation_microcode = 0x23 },
	{ INTEL("skylake", "Intel Skylake", 0x5e, 3, HAS(SMT) | HAS(TSX),
		ERRATUM(TSX_COUNTER_3) | ERRATUM(PEBS_ISOLATION)),
	  SKYLAKE_PMU, .isolation_microcode = 0x7c },
	{ INTEL("skylake-sp", "Intel Skylake-SP", 0x55, 4, HAS(SMT) | HAS(TSX),
		ERRATUM(TSX_COUNTER_3)),
	  SKYLAKE_PMU, .avx512 = true },
	{ INTEL("icelake", "Intel Ice Lake", 0x7e, 5, HAS(SMT) | HAS(TOPDOWN), 0), SUNNY_COVE_PMU },
	{ INTEL("icelake-sp", "Intel Ice Lake-SP", 0x6a, 6, HAS(SMT) | HAS(TOPDOWN) | HAS(TSX), 0),
	  SUNNY_COVE_PMU },
	{ INTEL("sapphirerapids", "Intel Sapphire Rapids", 0x8f, 8,
		HAS(SMT) | HAS(TOPDOWN) | HAS(TSX), ERRATUM(LOAD_SOURCE)),
	  GOLDEN_COVE_PMU, .capabilities = 0xf4ff, .last_leaf = 0x20, .avx512 = true },
	{ INTEL("graniterapids", "Intel Granite Rapids", 0xad, 1,
		HAS(SMT) | HAS(TOPDOWN) | HAS(TSX), 0),
	  REDWOOD_COVE_PMU, .last_leaf = 0x24, .avx512 = true },
	{ INTEL("alderlake-p", "Intel Alder Lake P-core", 0x97, 2, HAS(SMT) | P_CORE,
		ERRATUM(LOAD_SOURCE) | ERRATUM(HIDDEN_METRICS)),
	  GOLDEN_COVE_PMU, .design = 1, .capabilities = 0xf4ff, .last_leaf = 0x20 },
	{ INTEL("alderlake-e", "Intel Alder Lake E-core", 0x97, 2, HAS(HYBRID), 0),
	  SMALL_CORE_PMU(6), .core = GRACEMONT, .design = 1, .fixed = 0x7, .version = 5,
	  .capabilities = 0x74ff, .last_leaf = 0x20, .offcore_bits = 0x3f03fffffffff },
	{ INTEL("meteorlake-p", "Intel Meteor Lake P-core", 0xaa, 4, HAS(SMT) | P_CORE,
		ERRATUM(HIDDEN_METRICS)),
	  REDWOOD_COVE_PMU, .last_leaf = 0x23 },
	{ INTEL("meteorlake-e", "Intel Meteor Lake E-core", 0xaa, 4, HAS(HYBRID), 0),
	  CRESTMONT_PMU },
	{ INTEL("sierraforest", "Intel Sierra Forest", 0xaf, 3, 0, 0), CRESTMONT_PMU },
	{ INTEL("lunarlake-p", "Intel Lunar Lake P-core", 0xbd, 1, P_CORE, 0), LION_COVE_PMU,
	  SECOND_CORE_ULTRA(LION_COVE, 0x2f6ff) },
	{ INTEL("lunarlake-e", "Intel Lunar Lake E-core", 0xbd, 1, HAS(HYBRID), 0), SKYMONT_PMU,
	  SECOND_CORE_ULTRA(SKYMONT, 0x276ff), .lacks_l3 = true },
	{ INTEL("arrowlake-p", "Intel Arrow Lake P-core", 0xc6, 2, P_CORE, 0), LION_COVE_PMU,
	  SECOND_CORE_ULTRA(LION_COVE, 0x2f6ff) },
	{ INTEL("arrowlake-e", "Intel Arrow Lake E-core", 0xc6, 2, HAS(HYBRID), 0), SKYMONT_PMU,
	  SECOND_CORE_ULTRA(SKYMONT, 0x276ff) },
	{ INTEL("pantherlake-p", "Intel Panther Lake P-core", 0xcc, 3, P_CORE, 0), LION_COVE_PMU,
	  THIRD_CORE_ULTRA(COUGAR_COVE, 0x2ffff) },
	{ INTEL("pantherlake-e", "Intel Panther Lake E-core", 0xcc, 3, HAS(HYBRID), 0), SKYMONT_PMU,
	  THIRD_CORE_ULTRA(DARKMONT, 0x27fff) },
	{ AMD("fam15h", "AMD family 15h", 0x15, 0x02, 0, 0, 0), .core = BULLDOZER, .ibs = 0xff },
	{ AMD("zen1", "AMD Zen 1", 0x17, 0x01, 2, HAS(PAIRS), ERRATUM(IBS_FETCH_COUNT)),
	  .core = ZEN1, .ibs = 0x3ff },
	{ AMD("zen2", "AMD Zen 2", 0x17, 0x31, 0, HAS(PAIRS), ERRATUM(IBS_FETCH_COUNT)),
	  .core = ZEN2, .ibs = 0x3ff },
	{ AMD("zen3", "AMD Zen 3", 0x19, 0x01, 1, HAS(PAIRS) | HAS(BRS), ZEN3_ERRATA), .core = ZEN3,
	  .ibs = 0x3ff },
	{ AMD("zen4", "AMD Zen 4", 0x19, 0x11, 1, ZEN4_FACILITIES,
	      ERRATUM(LBR_RESERVED) | ERRATUM(STATUS_RESERVED)),
	  .core = ZEN4, .ibs = 0xbff, .lbr_style = LBR_AMD, .lbr_depth = 16 },
	{ AMD("zen5", "AMD Zen 5", 0x1a, 0x02, 1, ZEN4_FACILITIES, ERRATUM(IBS_LATENCY)),
	  .core = ZEN5, .ibs = 0x81bff, .lbr_style = LBR_AMD, .lbr_depth = 16 },
	{ AMD("zen6", "AMD Zen 6", 0x1a, 0x50, 0, ZEN4_FACILITIES, 0), .core = ZEN6, .ibs = 0x9fbff,
	  .lbr_style = LBR_AMD, .lbr_depth = 16 },
};

const struct pmukit_model_part *pmukit_model_part_at(size_t index)
{
	return index < LENGTH(parts) ? &parts[index].public : NULL;
}

const struct pmukit_model_part *pmukit_model_part_named(const char *name)
{
	for (size_t i = 0; i < LENGTH(parts); i++)
		if (pmodel_is_called(parts[i].public.name, name))
			return &parts[i].public;
	return NULL;
}
