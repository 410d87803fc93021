/* SPDX-License-Identifier: MIT */
/* Intel's parts, as tables. */
#include "parts.h"
#include "registers.h"

/* clang-format off */
#define ROW(event, condition, counters) \
	{ (event) & 0xFF, (event) & 0xFF, (event) >> 8, 0xFF, condition, counters }
#define EVENT(event, counters)	     ROW(event, ALWAYS, counters)
#define THRESHOLDED(event, counters) ROW(event, IF_THRESHOLD, counters)
#define PRECISE(event, counters)     ROW(event, IF_PRECISE, counters)
#define CODES(first, last, counters) { first, last, 0, 0, ALWAYS, counters }
#define CODE(code, counters)	     CODES(code, code, counters)
#define END			     { 0 }

/* Only events that retire can be precise. Fewer than 16 at once is true of every cycle. */
#define EVERY_CYCLE(event) (0x10800000 | (event))

static const struct constraint sandy_bridge[] = {
	EVENT(0x01C0, 0x2), CODE(0x48, 0x4), EVENT(0x02A3, 0x4), EVENT(0x06A3, 0x4),
	CODE(0xCD, 0x8), EVENT(0x04A3, 0xF), EVENT(0x05A3, 0xF), CODES(0xD0, 0xD3, 0xF), END
};

static const struct constraint ivy_bridge[] = {
	EVENT(0x01C0, 0x2), EVENT(0x0148, 0x4), EVENT(0x08A3, 0x4), EVENT(0x0CA3, 0x4),
	EVENT(0x0279, 0xF), EVENT(0x019C, 0xF), EVENT(0x02A3, 0xF), EVENT(0x04A3, 0xF),
	EVENT(0x05A3, 0xF), EVENT(0x06A3, 0xF), CODES(0xD0, 0xD3, 0xF), END
};

static const struct constraint haswell[] = {
	EVENT(0x01C0, 0x2), EVENT(0x0148, 0x4), EVENT(0x08A3, 0x4), EVENT(0x0CA3, 0x4),
	CODE(0xCD, 0x8), EVENT(0x04A3, 0xF), CODES(0xD0, 0xD3, 0xF), END
};

static const struct constraint broadwell[] = {
	EVENT(0x0148, 0x4), { 0xA3, 0xA3, 0x08, 0x08, ALWAYS, 0x4 }, CODE(0xCD, 0xF),
	CODES(0xD0, 0xD2, 0xF), END
};

static const struct constraint skylake[] = {
	EVENT(0x01C0, 0x2), CODE(0xC6, 0xF), CODE(0xCD, 0xF), CODES(0xD0, 0xD2, 0xF), END
};

static const struct constraint ice_lake[] = {
	EVENT(0x04A3, 0xFF), EVENT(0x10A3, 0xFF), EVENT(0x14A3, 0xFF),
	CODES(0x03, 0x0A, 0xF), CODES(0x1F, 0x28, 0xF), CODE(0x32, 0xF), CODES(0x48, 0x56, 0xF),
	CODES(0x60, 0x8B, 0xF), CODE(0xA3, 0xF), CODES(0xA8, 0xB0, 0xF), CODES(0xB7, 0xBD, 0xF),
	CODES(0xD0, 0xE6, 0xF), CODES(0xEF, 0xF4, 0xF), END
};

static const struct constraint golden_cove[] = {
	CODE(0x2E, 0xFF), CODE(0x3C, 0xFF), CODES(0x01, 0x8F, 0xF),
	EVENT(0x01A3, 0xF), EVENT(0x02A3, 0xF), EVENT(0x08A3, 0xF), CODES(0xD0, 0xDF, 0xF),
	EVENT(0x04A4, 0x1), EVENT(0x08A4, 0x1), EVENT(0x02CD, 0x1), CODE(0xCE, 0x1), END
};

/* And Cougar Cove. */
static const struct constraint lion_cove[] = {
	CODE(0x20, 0xF), EVENT(0x0148, 0x4), EVENT(0x0175, 0x4), EVENT(0x08A3, 0x4),
	EVENT(0x0CA3, 0x4), EVENT(0x04A4, 0x1), EVENT(0x08A4, 0x1), EVENT(0x10A4, 0x8),
	EVENT(0x01B1, 0x8), EVENT(0x01CD, 0x3FC), EVENT(0x02CD, 0x3), EVENT(0x87D0, 0x3FF),
	CODES(0xD0, 0xDF, 0xF), END
};

/* With SMT off, these stay on the four counters that a thread has with it on. */
#define LISTED_SINCE_SANDY_BRIDGE \
	EVENT(0x01B7, 0xF), EVENT(0x01BB, 0xF), EVENT(0x04C4, 0xF), EVENT(0x04C5, 0xF)
#define LISTED_BEFORE_SKYLAKE \
	EVENT(0x023C, 0xF), EVENT(0x0279, 0xF), EVENT(0x019C, 0xF), EVENT(0x1ECA, 0xF), \
	THRESHOLDED(0x010E, 0xF), THRESHOLDED(0x01C2, 0xF)
#define LISTED_SINCE_HASWELL \
	THRESHOLDED(0x01B1, 0xF), EVENT(0x02A3, 0xF), EVENT(0x05A3, 0xF), EVENT(0x06A3, 0xF), \
	CODE(0xBC, 0xF), CODE(0xC9, 0xF), EVENT(0x01CD, 0x8)

static const struct constraint sandy_bridge_listed[] = {
	LISTED_SINCE_SANDY_BRIDGE, LISTED_BEFORE_SKYLAKE, EVENT(0x02D4, 0xF), END
};

static const struct constraint ivy_bridge_listed[] = {
	LISTED_SINCE_SANDY_BRIDGE, LISTED_BEFORE_SKYLAKE, THRESHOLDED(0x01B1, 0xF), CODE(0xCD, 0x8),
	END
};

static const struct constraint haswell_listed[] = {
	LISTED_SINCE_SANDY_BRIDGE, LISTED_BEFORE_SKYLAKE, LISTED_SINCE_HASWELL, END
};

static const struct constraint broadwell_listed[] = {
	LISTED_SINCE_SANDY_BRIDGE, LISTED_BEFORE_SKYLAKE, LISTED_SINCE_HASWELL, EVENT(0x01C0, 0x2),
	EVENT(0x03A0, 0xF), EVENT(0x04A3, 0xF), CODE(0xC7, 0xF), CODE(0xD3, 0xF), END
};

static const struct constraint skylake_listed[] = {
	LISTED_SINCE_SANDY_BRIDGE, EVENT(0x14A3, 0xF), CODES(0xD3, 0xD4, 0xF), END
};

static const struct constraint golden_cove_listed[] = {
	EVENT(0x05A3, 0xF), EVENT(0x06A3, 0xF), EVENT(0x0CA3, 0xF), EVENT(0x01CD, 0xFE),
	PRECISE(0x012A, 0x1), PRECISE(0x012B, 0x1), END
};

/* Up to Skymont. */
static const struct constraint gracemont_listed[] = {
	EVENT(0x05D0, 0x3), PRECISE(0x01B7, 0x1), PRECISE(0x02B7, 0x1), END
};

static const struct constraint darkmont_listed[] = {
	PRECISE(0x01B7, 0x1), PRECISE(0x02B7, 0x1), END
};

/* For a precise event, a row here replaces the one above. */
static const struct constraint sandy_bridge_precise[] = {
	EVENT(0x01C0, 0x2), EVENT(0x01CD, 0x8), EVENT(0x02CD, 0x8), END
};

static const struct constraint haswell_precise[] = { EVENT(0x01C0, 0x2), EVENT(0x01CD, 0xF), END };
static const struct constraint ice_lake_precise[] = { EVENT(0x01C0, FIXED(0)), END };
static const struct constraint golden_cove_precise[] = {
	CODE(0xC0, 0xFE), EVENT(0x01CD, 0xFE), END
};

static const struct constraint lion_cove_precise[] = {
	EVENT(0x012A, 0x1), EVENT(0x012B, 0x1), END
};

static const struct constraint gracemont_precise[] = { EVENT(0x05D0, 0x3), END };

#define LOAD_LATENCY(event) { event, SHARED_LOAD_LATENCY, 0xFFFF }
#define FRONT_END(event, valid) { event, SHARED_FRONT_END, valid }

static const struct extra_register sandy_bridge_extra[] = { LOAD_LATENCY(0x01CD), END };

static const struct extra_register skylake_extra[] = {
	LOAD_LATENCY(0x01CD), FRONT_END(0x01C6, 0x7FFF17), END
};

static const struct extra_register golden_cove_extra[] = {
	LOAD_LATENCY(0x01CD), FRONT_END(0x01C6, 0x7FFF1F), FRONT_END(0x40AD, 0x7),
	FRONT_END(0x04C2, 0x8), END
};

static const struct extra_register redwood_cove_extra[] = {
	LOAD_LATENCY(0x01CD), FRONT_END(0x03C6, 0x7FFF1F), FRONT_END(0x02C6, 0x9),
	FRONT_END(0x40AD, 0x7), FRONT_END(0x04C2, 0x8), END
};

static const struct extra_register lion_cove_extra[] = {
	LOAD_LATENCY(0x01CD), FRONT_END(0x03C6, 0x7FFF1F), FRONT_END(0x02C6, 0x9),
	FRONT_END(0x40AD, 0xF), FRONT_END(0x04C2, 0x8), END
};

static const struct extra_register gracemont_extra[] = { LOAD_LATENCY(0x05D0), END };

static const struct extra_register crestmont_extra[] = {
	LOAD_LATENCY(0x05D0), { 0x0127, SHARED_SNOOP_0, UINT64_MAX },
	{ 0x0227, SHARED_SNOOP_1, UINT64_MAX }, END
};

/* A response's low bits are the requests: demand reads, reads for ownership, prefetches. */
#define DEMAND(access, miss) { { (access) | 1, (miss) | 1 }, { (access) | 2, (miss) | 2 } }
#define WITH_PREFETCH(access, miss) \
	{ { (access) | 0x81, (miss) | 0x81 }, { (access) | 0x102, (miss) | 0x102 }, \
	  { (access) | 0x30, (miss) | 0x30 } }
#define ANY_RESPONSE 0x10000
#define MESH_LAST_LEVEL { { 0x10001, 0x3FBFC00001 }, { 0x3F3FFC0002, 0x3F3FC00002 } }
/* For a part with no events for nodes. */
#define ONE_NODE(miss) &(const struct responses){ .last_level = DEMAND(ANY_RESPONSE, miss) }

static const struct responses sandy_bridge_responses = {
	WITH_PREFETCH(ANY_RESPONSE, 0x3FFFC00000), WITH_PREFETCH(0x1FFFC00000, 0x1FFF800000)
};
static const struct responses haswell_responses = {
	DEMAND(ANY_RESPONSE, 0x3FB8400000), DEMAND(0x1F80400000, 0x1FB8000000)
};
static const struct responses broadwell_responses = {
	DEMAND(ANY_RESPONSE, 0x1FBC000000), DEMAND(0x1F84000000, 0x1FB8000000)
};
static const struct responses skylake_responses = {
	DEMAND(0x3FC0010000, 0x3FFC020000), DEMAND(0x1FC4000000, 0x1FF8000000)
};
static const struct responses ice_lake_sp_responses = {
	MESH_LAST_LEVEL, DEMAND(0x104000000, 0x730000000)
};
static const struct responses rapids_responses = {
	MESH_LAST_LEVEL, { { 0x104000001, 0x730000001 } }
};

#define SANDY_BRIDGE_FAMILY \
	.sources = SOURCES_SANDY_BRIDGE, .legacy_lbr_depth = 16, \
	.offcore_events = { 0x01B7, 0x01BB }, .precise_cycles = EVERY_CYCLE(0x01C2), \
	.extra = sandy_bridge_extra

#define SANDY_BRIDGE \
	SANDY_BRIDGE_FAMILY, .names = NAMES_SANDY_BRIDGE, .quirks = QUIRK_PRECISE_STORE, \
	.responses = &sandy_bridge_responses, \
	.workarounds = PMUKIT_FIX_SMT_CORRUPTION | PMUKIT_FIX_PEBS_MICROCODE, \
	.constraints = sandy_bridge, .listed = sandy_bridge_listed, .precise = sandy_bridge_precise

#define IVY_BRIDGE \
	SANDY_BRIDGE_FAMILY, .names = NAMES_IVY_BRIDGE, .responses = &sandy_bridge_responses, \
	.quirks = QUIRK_PRECISE_STORE | QUIRK_LEVEL_3, .workarounds = PMUKIT_FIX_SMT_CORRUPTION, \
	.constraints = ivy_bridge, .listed = ivy_bridge_listed, .precise = sandy_bridge_precise

#define HASWELL_FAMILY \
	SANDY_BRIDGE_FAMILY, .names = NAMES_HASWELL, .quirks = QUIRK_LEVEL_3 | QUIRK_CALL_STACK, \
	.offcore_valid = 0x3FFFFF8FFF, .precise = haswell_precise

#define SKYLAKE(more_quirks) \
	.names = NAMES_SKYLAKE, .sources = SOURCES_SKYLAKE, .legacy_lbr_depth = 32, \
	.quirks = QUIRK_LEVEL_3 | QUIRK_CALL_STACK | (more_quirks), \
	.workarounds = PMUKIT_FIX_LATE_UNMASK | PMUKIT_FIX_TSX_FORCE_ABORT, \
	.offcore_events = { 0x01B7, 0x01BB }, .offcore_valid = 0x3FFFFF8FFF, \
	.precise_cycles = EVERY_CYCLE(0x00C0), .constraints = skylake, .listed = skylake_listed, \
	.precise = haswell_precise, .extra = skylake_extra, .responses = &skylake_responses

#define ICE_LAKE(more_quirks) \
	.names = NAMES_ICE_LAKE, .sources = SOURCES_SKYLAKE, .legacy_lbr_depth = 32, \
	.quirks = QUIRK_LEVEL_3 | QUIRK_CALL_STACK | QUIRK_FIXED_PRECISE | \
		  QUIRK_FIXED_0_TAKES_01C0 | (more_quirks), \
	.workarounds = PMUKIT_FIX_LATE_UNMASK, .nr_metrics = 4, \
	.offcore_events = { 0x01B7, 0x01BB }, .offcore_valid = 0x3FFFFFBFFF, \
	.constraints = ice_lake, .precise = ice_lake_precise, .extra = skylake_extra

#define SINCE_ALDER_LAKE(more_quirks, more_workarounds) \
	.quirks = QUIRK_FIXED_REFERENCE | QUIRK_FIXED_PRECISE | QUIRK_LEVEL_3 | \
		  QUIRK_SPLIT_LATENCY | (more_quirks), \
	.workarounds = PMUKIT_FIX_LATE_UNMASK | PMUKIT_FIX_PERIOD_LIMIT | (more_workarounds), \
	.limits.level_3 = 128

/* And Redwood Cove. */
#define GOLDEN_COVE(more_quirks, more_workarounds) \
	SINCE_ALDER_LAKE(more_quirks, more_workarounds), .sources = SOURCES_GOLDEN_COVE, \
	.nr_metrics = 8, .distributed = 0x1, \
	.offcore_events = { 0x012A, 0x012B }, .offcore_valid = 0x3FFFFFFFFF, \
	.constraints = golden_cove, .listed = golden_cove_listed, .precise = golden_cove_precise

/* And Cougar Cove. */
#define LION_COVE(misses) \
	SINCE_ALDER_LAKE(0, 0), .sources = SOURCES_LION_COVE, .nr_metrics = 8, .distributed = 0x3, \
	.offcore_events = { 0x012A, 0x012B }, .offcore_valid = 0xFFFFFFFFFFF, \
	.responses = ONE_NODE(misses), .constraints = lion_cove, .precise = lion_cove_precise, \
	.extra = lion_cove_extra

#define SMALL_CORE(more_quirks, misses) \
	SINCE_ALDER_LAKE(QUIRK_SMALL_CORE | QUIRK_UNMASK_BEFORE_ENABLE | (more_quirks), 0), \
	.offcore_events = { 0x01B7, 0x02B7 }, .offcore_first_only = BIT(63), \
	.responses = ONE_NODE(misses)

#define SINCE_CRESTMONT \
	.sources = SOURCES_CRESTMONT, .offcore_valid = 0xFF3FFFFFFFFFF, .extra = crestmont_extra

#define UP_TO_SKYMONT \
	.names = NAMES_GRACEMONT, .distributed = 0x1, .listed = gracemont_listed, \
	.precise = gracemont_precise

#define CRESTMONT SMALL_CORE(0, 0x3FBFC00000), SINCE_CRESTMONT, UP_TO_SKYMONT
#define SKYMONT	  SMALL_CORE(QUIRK_FIXED_TOPDOWN, 0x13FBFC00000), SINCE_CRESTMONT, UP_TO_SKYMONT

#define ALDER_LAKE_MODELS   0x97, 0x9A, 0xB7, 0xBA, 0xBF
#define METEOR_LAKE_MODELS  0xAA, 0xAC, 0xB5 /* the last is sold as Arrow Lake-U */
#define ARROW_LAKE_MODELS   0xC5, 0xC6
#define PANTHER_LAKE_MODELS 0xCC, 0xD5, 0xE5

static const struct intel_part parts[] = {
	{ "sandybridge", { 0x2A }, SANDY_BRIDGE, .offcore_valid = 0x3F807F8FFF },
	{ "sandybridge-ep", { 0x2D }, SANDY_BRIDGE, .offcore_valid = 0x3FFFFF8FFF },
	{ "ivybridge", { 0x3A }, IVY_BRIDGE, .offcore_valid = 0x3F807F8FFF },
	{ "ivybridge-ep", { 0x3E }, IVY_BRIDGE, .offcore_valid = 0x3FFFFF8FFF },
	{ "haswell", { 0x3C, 0x45, 0x46, 0x3F }, HASWELL_FAMILY, .responses = &haswell_responses,
	  .workarounds = PMUKIT_FIX_SMT_CORRUPTION | PMUKIT_FIX_PERIOD_LIMIT |
			 PMUKIT_FIX_LATE_UNMASK | PMUKIT_FIX_LBR_DOUBLE_ABORT,
	  .limits = { .any = 32, .precise_instructions = 128 }, .constraints = haswell,
	  .listed = haswell_listed },
	{ "broadwell", { 0x3D, 0x47, 0x4F, 0x56 }, HASWELL_FAMILY, .responses = &broadwell_responses,
	  .workarounds = PMUKIT_FIX_PERIOD_LIMIT | PMUKIT_FIX_LATE_UNMASK,
	  .limits = { .precise_instructions = 128, .precise_instructions_step = 64 },
	  .constraints = broadwell, .listed = broadwell_listed },
	{ "skylake", { 0x4E, 0x5E, 0x8E, 0x9E, 0xA5, 0xA6 }, SKYLAKE(0) },
	{ "skylake-sp", { 0x55 }, SKYLAKE(QUIRK_PERSISTENT_MEMORY) },
	{ "icelake", { 0x7D, 0x7E, 0x8C, 0x8D, 0xA7 }, ICE_LAKE(0), .responses = &skylake_responses },
	{ "icelake-sp", { 0x6A, 0x6C }, ICE_LAKE(QUIRK_PERSISTENT_MEMORY),
	  .responses = &ice_lake_sp_responses },
	{ "sapphirerapids", { 0x8F, 0xCF },
	  GOLDEN_COVE(QUIRK_PERSISTENT_MEMORY, PMUKIT_FIX_LOAD_LATENCY_AUXILIARY),
	  .names = NAMES_GOLDEN_COVE, .extra = golden_cove_extra, .responses = &rapids_responses },
	{ "graniterapids", { 0xAD, 0xAE }, GOLDEN_COVE(QUIRK_PERSISTENT_MEMORY, 0),
	  .names = NAMES_GOLDEN_COVE, .extra = redwood_cove_extra, .responses = &rapids_responses },
	{ "alderlake-p", { ALDER_LAKE_MODELS, 0xD7 },
	  GOLDEN_COVE(QUIRK_HYBRID_UNDERCOUNTS,
		      PMUKIT_FIX_LOAD_LATENCY_AUXILIARY | PMUKIT_FIX_HIDDEN_METRICS),
	  .names = NAMES_GOLDEN_COVE, .extra = golden_cove_extra,
	  .responses = ONE_NODE(0x3FBFC00000) },
	{ "alderlake-e", { ALDER_LAKE_MODELS, 0xBE }, SMALL_CORE(0, 0x3F84400000), UP_TO_SKYMONT,
	  .sources = SOURCES_GRACEMONT, .offcore_valid = 0x3F03FFFFFFFFF, .extra = gracemont_extra },
	{ "meteorlake-p", { METEOR_LAKE_MODELS }, GOLDEN_COVE(0, PMUKIT_FIX_HIDDEN_METRICS),
	  .names = NAMES_REDWOOD_COVE, .extra = redwood_cove_extra,
	  .responses = ONE_NODE(0x3FBFC00000) },
	{ "meteorlake-e", { METEOR_LAKE_MODELS }, CRESTMONT },
	{ "sierraforest", { 0xAF, 0xB6 }, CRESTMONT },
	{ "lunarlake-p", { 0xBD }, LION_COVE(0x9E7FA000000), .names = NAMES_REDWOOD_COVE },
	{ "lunarlake-e", { 0xBD }, SKYMONT },
	{ "arrowlake-p", { ARROW_LAKE_MODELS }, LION_COVE(0xFE7F8000000),
	  .names = NAMES_REDWOOD_COVE },
	/* Arrow Lake-H has two of Meteor Lake's low-power cores. */
	{ "meteorlake-e", { 0xC5 }, CRESTMONT, .design = 2 },
	{ "arrowlake-e", { ARROW_LAKE_MODELS }, SKYMONT },
	{ "pantherlake-p", { PANTHER_LAKE_MODELS }, LION_COVE(0x9E7FA000000),
	  .names = NAMES_COUGAR_COVE },
	{ "pantherlake-e", { PANTHER_LAKE_MODELS }, SMALL_CORE(QUIRK_FIXED_TOPDOWN, 0x13FBFC00000),
	  SINCE_CRESTMONT, .names = NAMES_DARKMONT, .distributed = 0x3, .listed = darkmont_listed },
};

static const struct intel_part unknown = {
	"intel", .workarounds = PMUKIT_FIX_LATE_UNMASK, .nr_metrics = 4
};
/* clang-format on */

/* Large cores come first, so a part that is no hybrid gets a small one's row only as its last. */
const struct intel_part *pk_intel_find_part(uint32_t family, uint32_t model, bool small_core,
					    uint32_t design)
{
	if (family != 6)
		return &unknown;
	for (const struct intel_part *part = parts; part < parts + ARRAY_SIZE(parts); part++) {
		if ((small_core && !(part->quirks & QUIRK_SMALL_CORE)) ||
		    (part->design && part->design != design))
			continue;
		for (const uint8_t *known = part->models; *known; known++)
			if (*known == model)
				return part;
	}
	return &unknown;
}
