/* SPDX-License-Identifier: MIT */
/* What the model knows about a part, beyond what it tells callers. */
#ifndef MODEL_PARTS_H
#define MODEL_PARTS_H

#include "common.h"

/* Core designs, which share their events. Each is one bit, so that a table row can name several. */
enum core {
	SANDY_BRIDGE = 1 << 0,
	IVY_BRIDGE = 1 << 1,
	HASWELL = 1 << 2,
	BROADWELL = 1 << 3,
	SKYLAKE = 1 << 4,
	SUNNY_COVE = 1 << 5,
	GOLDEN_COVE = 1 << 6, /* and Redwood Cove */
	LION_COVE = 1 << 7,
	COUGAR_COVE = 1 << 8,
	GRACEMONT = 1 << 9,
	CRESTMONT = 1 << 10,
	SKYMONT = 1 << 11,
	DARKMONT = 1 << 12,
	BULLDOZER = 1 << 13,
	ZEN1 = 1 << 14,
	ZEN2 = 1 << 15,
	ZEN3 = 1 << 16,
	ZEN4 = 1 << 17,
	ZEN5 = 1 << 18,
	ZEN6 = 1 << 19,
};

/* The cores from @first to @last. */
#define CORES(first, last) (2 * (last) - (first))

#define BIG_CORES   CORES(SANDY_BRIDGE, COUGAR_COVE)
#define SMALL_CORES CORES(GRACEMONT, DARKMONT)
#define INTEL_CORES (BIG_CORES | SMALL_CORES)
#define AMD_CORES   CORES(BULLDOZER, ZEN6)

/* @first, and the later cores of its line. */
#define BIG_SINCE(first)   CORES(first, COUGAR_COVE)
#define SMALL_SINCE(first) CORES(first, DARKMONT)
#define AMD_SINCE(first)   CORES(first, ZEN6)

enum lbr_style {
	LBR_NONE,
	LBR_FLAG_IN_SOURCE,
	LBR_TSX_IN_SOURCE,
	LBR_WITH_INFO,
	LBR_ARCHITECTURAL,
	LBR_AMD,
};

struct part {
	struct pmukit_model_part public;
	uint32_t core;
	uint8_t general;       /* counters of a thread */
	uint8_t general_alone; /* the same with SMT off */
	uint8_t lbr_style;
	uint8_t lbr_depth;
	uint8_t last_leaf; /* of CPUID's basic range */
	/* Intel */
	uint8_t version;
	uint8_t fixed;	/* a mask of counters */
	uint8_t design; /* the native model of leaf 0x1a, or 0 */
	uint8_t metrics;
	uint8_t slots_per_cycle;
	uint8_t bus_mhz; /* the clock of event 0x013C, where that is not the nominal one */
	bool avx512;
	bool lacks_l3; /* a cache on the memory side takes its place in the simulator */
	uint8_t isolation_microcode;   /* the revision that keeps PEBS out of guests, or 0 */
	uint16_t architectural_events; /* as in leaf 0x23 */
	uint32_t capabilities;
	uint64_t offcore_bits;
	uint64_t first_offcore_bits; /* further ones, which the second register lacks */
	uint32_t frontend_bits;
	/* AMD */
	uint32_t ibs;
};

static inline const struct part *part_of(const struct pmukit_model_part *public)
{
	return (const struct part *)public;
}

static inline bool part_has(const struct part *part, enum pmukit_model_facility facility)
{
	return part->public.facilities & facility;
}

static inline bool part_is_intel(const struct part *part)
{
	return part->public.vendor == PMUKIT_MODEL_INTEL;
}

#endif
