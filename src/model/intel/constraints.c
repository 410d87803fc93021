/* SPDX-License-Identifier: MIT */
/*
 * Which general counters are wired to which events. Where Intel's event lists and Linux disagree,
 * a counter that either allows is taken to work.
 */
#include "intel.h"

#define ANY 0x3ff

/* The first row that matches decides. */
struct wiring {
	uint32_t cores;
	uint8_t first_code;
	uint8_t last_code;
	uint8_t umask;
	uint8_t umask_bits; /* those that must match */
	uint16_t counting;
	uint16_t precise;
};

#define EVENT(event)	   (event) & 0xff, (event)&0xff, (event) >> 8, 0xff
#define CODES(first, last) first, last, 0, 0
#define CODE(code)	   CODES(code, code)
#define ONLY(counters)	   counters, counters

#define BEFORE_ADAPTIVE CORES(SANDY_BRIDGE, SKYLAKE)
#define TEN_COUNTERS	BIG_SINCE(LION_COVE)

static const struct wiring wirings[] = {
	{ BROADWELL, EVENT(0x01c0), ANY, 0x02 },
	{ BEFORE_ADAPTIVE, EVENT(0x01c0), ONLY(0x02) },
	{ SANDY_BRIDGE, CODE(0xcd), ONLY(0x08) },
	{ IVY_BRIDGE, CODE(0xcd), ANY, 0x08 },
	{ CORES(HASWELL, SKYLAKE), CODE(0xcd), ONLY(0x0f) },
	{ SKYLAKE, CODE(0xc6), ONLY(0x0f) },
	{ BEFORE_ADAPTIVE, CODES(0xd0, 0xd2), ONLY(0x0f) },
	{ CORES(SANDY_BRIDGE, HASWELL), CODE(0xd3), ONLY(0x0f) },
	{ BEFORE_ADAPTIVE, CODES(0xc0, 0xd4), ANY, 0x0f },

	/* No other event is precise on these cores. */
	{ SANDY_BRIDGE, EVENT(0x0248), ANY, 0 },
	{ SANDY_BRIDGE, CODE(0x48), 0x04, 0 },
	{ SANDY_BRIDGE, EVENT(0x02a3), 0x04, 0 },
	{ SANDY_BRIDGE, EVENT(0x06a3), 0x04, 0 },
	{ CORES(IVY_BRIDGE, BROADWELL), EVENT(0x0148), 0x04, 0 },
	{ CORES(IVY_BRIDGE, HASWELL), EVENT(0x08a3), 0x04, 0 },
	{ CORES(IVY_BRIDGE, HASWELL), EVENT(0x0ca3), 0x04, 0 },
	{ BROADWELL, 0xa3, 0xa3, 0x08, 0x08, 0x04, 0 },
	{ CORES(SANDY_BRIDGE, HASWELL), EVENT(0x04a3), 0x0f, 0 },
	{ SANDY_BRIDGE | IVY_BRIDGE, EVENT(0x05a3), 0x0f, 0 },
	{ IVY_BRIDGE, EVENT(0x02a3), 0x0f, 0 },
	{ IVY_BRIDGE, EVENT(0x06a3), 0x0f, 0 },
	{ IVY_BRIDGE, EVENT(0x0279), 0x0f, 0 },
	{ IVY_BRIDGE, EVENT(0x019c), 0x0f, 0 },
	{ BEFORE_ADAPTIVE, CODES(0x00, 0xff), ANY, 0 },

	{ SUNNY_COVE, EVENT(0x04a3), ONLY(ANY) },
	{ SUNNY_COVE, EVENT(0x10a3), ONLY(ANY) },
	{ SUNNY_COVE, EVENT(0x14a3), ONLY(ANY) },
	{ SUNNY_COVE, CODES(0x03, 0x0a), ONLY(0x0f) },
	{ SUNNY_COVE, CODES(0x1f, 0x28), ONLY(0x0f) },
	{ SUNNY_COVE, CODE(0x32), ONLY(0x0f) },
	{ SUNNY_COVE, CODES(0x48, 0x56), ONLY(0x0f) },
	{ SUNNY_COVE, CODES(0x60, 0x8b), ONLY(0x0f) },
	{ SUNNY_COVE, CODE(0xa3), ONLY(0x0f) },
	{ SUNNY_COVE, CODES(0xa8, 0xb0), ONLY(0x0f) },
	{ SUNNY_COVE, CODES(0xb7, 0xbd), ONLY(0x0f) },
	{ SUNNY_COVE, CODES(0xd0, 0xe6), ONLY(0x0f) },
	{ SUNNY_COVE, CODES(0xef, 0xf4), ONLY(0x0f) },

	{ GOLDEN_COVE, CODE(0x2e), ONLY(ANY) },
	{ GOLDEN_COVE, CODE(0x3c), ONLY(ANY) },
	{ GOLDEN_COVE, CODES(0x01, 0x8f), ONLY(0x0f) },
	{ GOLDEN_COVE, EVENT(0x01a3), ONLY(0x0f) },
	{ GOLDEN_COVE, EVENT(0x02a3), ONLY(0x0f) },
	{ GOLDEN_COVE, EVENT(0x08a3), ONLY(0x0f) },
	{ GOLDEN_COVE, CODES(0xd0, 0xdf), ONLY(0x0f) },
	{ GOLDEN_COVE, EVENT(0x04a4), ONLY(0x01) },
	{ GOLDEN_COVE, EVENT(0x08a4), ONLY(0x01) },
	{ GOLDEN_COVE, EVENT(0x02cd), ONLY(0x01) },
	{ GOLDEN_COVE, CODE(0xce), ONLY(0x01) },
	{ GOLDEN_COVE, EVENT(0x01cd), ANY, 0xfe },
	{ GOLDEN_COVE, CODE(0xc0), ANY, 0xfe },

	{ TEN_COUNTERS, CODE(0x20), ONLY(0x0f) },
	{ TEN_COUNTERS, CODES(0x2a, 0x2b), ANY, 0x01 },
	{ TEN_COUNTERS, EVENT(0x0148), ONLY(0x04) },
	{ TEN_COUNTERS, EVENT(0x0175), ONLY(0x04) },
	{ TEN_COUNTERS, EVENT(0x08a3), ONLY(0x04) },
	{ TEN_COUNTERS, EVENT(0x0ca3), ONLY(0x04) },
	{ TEN_COUNTERS, EVENT(0x04a4), ONLY(0x01) },
	{ TEN_COUNTERS, EVENT(0x08a4), ONLY(0x01) },
	{ TEN_COUNTERS, EVENT(0x10a4), ONLY(0x08) },
	{ TEN_COUNTERS, EVENT(0x01b1), ONLY(0x08) },
	{ TEN_COUNTERS, EVENT(0x01cd), ONLY(0x3fc) },
	{ TEN_COUNTERS, EVENT(0x02cd), ONLY(0x03) },
	{ TEN_COUNTERS, EVENT(0x87d0), ONLY(ANY) },
	{ TEN_COUNTERS, CODES(0xd0, 0xdf), ONLY(0x0f) },

	{ CORES(GRACEMONT, SKYMONT), EVENT(0x05d0), ANY, 0x03 },
};

unsigned int pmodel_intel_counters_for(const struct part *part, uint64_t select, bool precise)
{
	uint64_t code = FIELD(select, 7, 0);
	uint64_t umask = FIELD(select, 15, 8);

	/* Intel lists this stand-in for cycles on counters 0, 2 and 3, and Linux puts it on 1. */
	if (part->core == SKYLAKE && FIELD(select, 15, 0) == EVENT_PRECISE_INSTRUCTIONS &&
	    select & SELECT_INVERT)
		return 0x0f;

	for (size_t i = 0; i < LENGTH(wirings); i++) {
		const struct wiring *row = &wirings[i];

		if (row->cores & part->core && code >= row->first_code && code <= row->last_code &&
		    (umask & row->umask_bits) == row->umask)
			return precise ? row->precise : row->counting;
	}
	return ANY;
}
