/* SPDX-License-Identifier: MIT */
/* The boxes of Nehalem and of the Sandy Bridge client part. */
#include "boxes.h"

static const struct box_event nehalem_events[] = {
	CLOCK(FIXED_CONFIG, UNCORE_MHZ), TRAFFIC(0x1020, LINES(READS)),
	TRAFFIC(0x2020, LINES(WRITES)),	 TRAFFIC(0x0f2c, LINES(READS)),
	TRAFFIC(0x0f2f, LINES(WRITES)),	 { 0 },
};

static const struct box_type nehalem = {
	BOX("uncore", MSR, 1, 8, 48), REGISTERS(0x3c0, 1, 0x3b0, 1), FIXED(0x395, 0x394, BIT(0)),
	.fields = CONTROL_USUAL,      .enable = SELECT_ENABLE,	     .events = nehalem_events,
};

const struct box_type *const pmodel_nehalem_boxes[] = { &nehalem, NULL };

/* The cache is inclusive, so a write-back never finds its line invalid. */
static const struct box_event cbox_events[] = {
	CLOCK(FIXED_CONFIG, UNCORE_MHZ),
	TRAFFIC(0x1f34, ALL_REQUESTS),
	TRAFFIC(0x1734, ALL_HITS),
	TRAFFIC(0x1834, ALL_MISSES),
	TRAFFIC(0x2f34, LINES(WRITEBACKS)),
	TRAFFIC(0x8f34, ALL_REQUESTS | LINES(WRITEBACKS)),
	TRAFFIC(0x8734, ALL_HITS | LINES(WRITEBACKS)),
	TRAFFIC(0x8834, ALL_MISSES),
	{ 0 },
};

static const struct box_type cbox = {
	BOX("uncore_cbox", MSR, 4, 2, 44),
	REGISTERS(0x700, 1, 0x706, 1),
	FIXED(0x394, 0x395, SELECT_ENABLE),
	.population = BOXES_ONE_A_CORE,
	.traits = TRAIT_FIXED_IN_FIRST,
	.stride = 0x10,
	.fields = CONTROL_EVENT | CONTROL_COMPARE(28),
	.enable = SELECT_ENABLE,
	.events = cbox_events,
};

static const struct box_type arbiter = {
	BOX("uncore_arb", MSR, 1, 2, 44),
	REGISTERS(0x3b2, 1, 0x3b0, 1),
	.fields = CONTROL_EVENT | CONTROL_COMPARE(28),
	.enable = SELECT_ENABLE,
	.constraints = LIST(box_constraint, { 0x80, 0x80, 0x1 }, { 0x83, 0x83, 0x1 }),
	.events = LIST(box_event, TRAFFIC(0x0181, MEMORY_ACCESSES), TRAFFIC(0x2081, LINES(WRITES)),
		       TRAFFIC(0x8081, LINES(WRITES))),
};

/* Data reads and writes, then requests of the graphics, the cores and I/O. */
static const struct free_run memory_counters[] = {
	{ 1, 0x10, 0x5050, 0 }, { 1, 0x20, 0x5054, 0 }, { 1, 0x30, 0x5040, 0 },
	{ 1, 0x40, 0x5044, 0 }, { 1, 0x50, 0x5048, 0 }, { 0 },
};

static const struct box_type memory_controller = {
	BOX("uncore_imc", MMIO, 1, 0, 32),
	.public.free_running = 5,
	.traits = TRAIT_NUMBERED_COUNTERS,
	.free_runs = memory_counters,
	.events = LIST(box_event, TRAFFIC(FREE_CONFIG(0x10), LINES(READS)),
		       TRAFFIC(FREE_CONFIG(0x20), LINES(WRITES)),
		       TRAFFIC(FREE_CONFIG(0x40), MEMORY_ACCESSES)),
};

const struct box_type *const pmodel_sandy_bridge_boxes[] = { &cbox, &arbiter, &memory_controller,
							     NULL };
