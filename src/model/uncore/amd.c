/* SPDX-License-Identifier: MIT */
/* AMD's shared counters: northbridge, data fabric, L3 and memory controllers. */
#include "boxes.h"

#define PAIRS_FROM(control_) REGISTERS(control_, 2, (control_) + 1, 2)
#define FABRIC_REGISTERS     PAIRS_FROM(0xc0010240), .enable = SELECT_ENABLE, .first_pmc = 6
#define L3_REGISTERS	     PAIRS_FROM(0xc0010230), .enable = SELECT_ENABLE, .first_pmc = 10

#define L3_17H_WHOLE  (L3_17H_SLICES | L3_17H_THREADS)
#define DDR5_4800_MHZ 2400

static const struct box_type northbridge = {
	BOX("amd_nb", MSR, 1, 4, 48),
	FABRIC_REGISTERS,
	.fields = CONTROL_EVENT | BITS(35, 32),
	.events = LIST(box_event, TRAFFIC(0x40000f7e0, ALL_REQUESTS),
		       TRAFFIC(0x40000f7e1, ALL_MISSES)),
};

static const struct box_type fabric = {
	BOX("amd_df", MSR, 1, 4, 48),
	FABRIC_REGISTERS,
	.traits = TRAIT_CHANNEL_IN_CODE,
	.fields = CONTROL_EVENT | BITS(35, 32) | BITS(60, 59),
	.events = LIST(box_event, TRAFFIC(0x3807, MEMORY_ACCESSES)),
};

/* Unit masks 0x7FE and 0x7FF count for this package's cores, and 0xFFE and 0xFFF for any. */
static const struct box_event fabric_v2_events[] = {
	TRAFFIC(0x0700fe1f, LINES(READS)),
	TRAFFIC(0x0700ff1f, LINES(WRITES)),
	TRAFFIC(0x0f00fe1f, LINES(READS)),
	TRAFFIC(0x0f00ff1f, LINES(WRITES)),
	{ 0 },
};

static const struct box_type fabric_v2 = {
	BOX("amd_df", MSR, 1, 16, 48),	 FABRIC_REGISTERS,
	.traits = TRAIT_CHANNEL_IN_CODE, .fields = CONTROL_EVENT | BITS(27, 24) | BITS(37, 32),
	.events = fabric_v2_events,
};

static const struct box_type l3_17h = {
	BOX("amd_l3", MSR, 1, 6, 48),
	L3_REGISTERS,
	.traits = TRAIT_L3_MASKS,
	.fields = CONTROL_EVENT | L3_17H_WHOLE,
	.events = LIST(box_event, TRAFFIC(L3_17H_WHOLE | 0x8001, ALL_REQUESTS),
		       TRAFFIC(L3_17H_WHOLE | 0xff04, ALL_REQUESTS),
		       TRAFFIC(L3_17H_WHOLE | 0x0106, ALL_MISSES)),
};

static const struct box_type l3_19h = {
	BOX("amd_l3", MSR, 1, 6, 48),
	L3_REGISTERS,
	.traits = TRAIT_L3_NUMBERS,
	.fields = CONTROL_EVENT | L3_19H_WHOLE | L3_19H_CORE | L3_19H_SLICE,
	.events = LIST(box_event, TRAFFIC(L3_19H_WHOLE | 0xff04, ALL_REQUESTS),
		       TRAFFIC(L3_19H_WHOLE | 0xfe04, ALL_HITS),
		       TRAFFIC(L3_19H_WHOLE | 0x0104, ALL_MISSES)),
};

static const struct box_event memory_events[] = {
	CLOCK(0x000, DDR5_4800_MHZ),
	TRAFFIC(0x00a, MEMORY_ACCESSES),
	TRAFFIC(0x10a, LINES(READS)),
	TRAFFIC(0x20a, LINES(WRITES)),
	{ 0 },
};

static const struct box_type memory_controller = {
	BOX("amd_umc", MSR, 12, 4, 48),
	PAIRS_FROM(0xc0010800),
	.population = BOXES_PRESENT,
	.traits = TRAIT_SATURATES,
	.stride = 8,
	.fields = BITS(9, 0),
	.enable = BIT(31),
	.events = memory_events,
};

const struct box_type *const pmodel_bulldozer_boxes[] = { &northbridge, NULL };
const struct box_type *const pmodel_zen1_boxes[] = { &fabric, &l3_17h, NULL };
const struct box_type *const pmodel_zen3_boxes[] = { &fabric, &l3_19h, NULL };
const struct box_type *const pmodel_zen4_boxes[] = { &fabric_v2, &l3_19h, &memory_controller,
						     NULL };
