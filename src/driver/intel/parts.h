/* SPDX-License-Identifier: MIT */
/* What CPUID does not tell about an Intel part. */
#ifndef DRIVER_INTEL_PARTS_H
#define DRIVER_INTEL_PARTS_H

#include "../core/state.h"

/* Which of an encoding's events a row is for. */
enum row_condition {
	ALWAYS,
	IF_THRESHOLD,
	IF_PRECISE,
};

/* In a list, the first row that matches decides. A row with no counters ends it. */
struct constraint {
	uint8_t first_code;
	uint8_t last_code;
	uint8_t unit_mask;
	uint8_t compared;  /* the bits of the unit mask that must match */
	uint8_t condition; /* enum row_condition */
	uint64_t counters;
};

/* A row with no event ends a list. */
struct extra_register {
	uint16_t event;
	enum shared_kind kind;
	uint64_t valid;
};

/* Cores that encode perf's generic events alike. Each is a bit, so that a row can name several. */
enum event_names {
	NAMES_SANDY_BRIDGE = 1 << 0,
	NAMES_IVY_BRIDGE = 1 << 1,
	NAMES_HASWELL = 1 << 2,
	NAMES_SKYLAKE = 1 << 3,
	NAMES_ICE_LAKE = 1 << 4,
	NAMES_GOLDEN_COVE = 1 << 5,
	NAMES_REDWOOD_COVE = 1 << 6, /* in clients; and Lion Cove */
	NAMES_COUGAR_COVE = 1 << 7,
	NAMES_GRACEMONT = 1 << 8, /* up to Skymont */
	NAMES_DARKMONT = 1 << 9,
};

/* Offcore responses for perf's cache events: by operation, the accesses and the misses; or 0. */
struct responses {
	uint64_t last_level[PMUKIT_CACHE_PREFETCH + 1][2];
	uint64_t node[PMUKIT_CACHE_PREFETCH + 1][2];
};

enum source_codes {
	SOURCES_UNKNOWN,
	SOURCES_SANDY_BRIDGE,
	SOURCES_SKYLAKE,
	SOURCES_GOLDEN_COVE,
	SOURCES_LION_COVE,
	SOURCES_GRACEMONT,
	SOURCES_CRESTMONT,
};

enum intel_quirk {
	QUIRK_FIXED_REFERENCE = 1 << 0, /* 0x013C counts the clock of fixed counter 2 */
	QUIRK_FIXED_PRECISE = 1 << 1,	/* fixed counter 0 can be named as 0x0100 */
	QUIRK_FIXED_0_TAKES_01C0 = 1 << 2,
	QUIRK_LEVEL_3 = 1 << 3,		  /* precise distribution */
	QUIRK_FIXED_TOPDOWN = 1 << 4,	  /* fixed counters 4 to 6 count three topdown events */
	QUIRK_PRECISE_STORE = 1 << 5,	  /* 0x02CD has an enable bit and a format of its own */
	QUIRK_SPLIT_LATENCY = 1 << 6,	  /* also: load codes for stores */
	QUIRK_PERSISTENT_MEMORY = 1 << 7, /* where clients have an L4 cache */
	QUIRK_CALL_STACK = 1 << 8,	  /* in the legacy LBR */
	QUIRK_UNMASK_BEFORE_ENABLE = 1 << 9,
	QUIRK_HYBRID_UNDERCOUNTS = 1 << 10, /* CPUID lists only what the small cores have too */
	QUIRK_SMALL_CORE = 1 << 11,
};

/* Limits on the value that a counter is loaded with. */
struct period_limits {
	uint8_t any;
	uint8_t precise_instructions;
	uint8_t precise_instructions_step;
	uint8_t level_3;
};

struct intel_part {
	char name[16];
	uint8_t models[8];
	uint32_t quirks;
	uint32_t workarounds;
	enum event_names names; /* 0 for only the architectural events */
	enum source_codes sources;
	uint8_t legacy_lbr_depth;
	uint8_t nr_metrics;
	uint8_t distributed; /* the general counters that have level 3, if not all do */
	uint8_t design; /* if not 0, the row is only for cores with this native model in CPUID */
	struct period_limits limits;
	uint16_t offcore_events[2];
	uint32_t precise_cycles; /* what stands in for them, where 0x003C is not precise */
	uint64_t offcore_valid;
	uint64_t offcore_first_only; /* further bits, which only the first register has */
	const struct responses *responses;
	const struct constraint *constraints;
	const struct constraint *listed; /* where Intel's event lists allow less than Linux does */
	const struct constraint *precise;
	const struct extra_register *extra;
};

/* Never NULL: a part without a row gets one that claims nothing. */
const struct intel_part *pk_intel_find_part(uint32_t family, uint32_t model, bool small_core,
					    uint32_t design);

#endif
