/* SPDX-License-Identifier: MIT */
/*
 * The boxes of Sapphire, Emerald and Granite Rapids and Sierra Forest. The discovery table gives
 * their addresses, counters and widths; here are their fields, constraints and named events.
 */
#include "server.h"

#define DISCOVERY_FUNCTION 0x09A7
#define CHA_COUNT_MSR	   0x2FFE
#define THREAD_ENABLE	   0x10000
#define THREAD		   BITS(9, 0)

static const struct box_control unit_control = { .reset = BITS(9, 8), .frozen = BIT(0) };

/* An event control has no enable bit: a counter runs whenever its control names an event. */
/* clang-format off */
#define LISTED(name_, number, boxes) .name = (name_), .census = CENSUS_TABLE, \
	.table_type = (number), .max_boxes = (boxes), .box_values = &unit_control

#define IN_MSRS .control_stride = 1, .counter_stride = 1

#define IN_PCI .space = SPACE_PCI, .control_stride = 8, .counter_stride = 8, \
	.quirks = QUIRK_WIDE_CONTROL, .top_rate = TOP_RATE(8), .fields = wide_fields

#define CHA LISTED("uncore_cha", 0, 160), IN_MSRS, .top_rate = TOP_RATE(8), \
	.constraints = cha_constraints, .filter = &cha_filter, .fields = cha_fields

#define IIO LISTED("uncore_iio", 1, 20), IN_MSRS, .top_rate = TOP_RATE(12), .fields = iio_fields

#define IMC LISTED("uncore_imc", 6, 24), .space = SPACE_MMIO, .control_stride = 4, \
	.counter_stride = 8, .top_rate = TOP_RATE(8), FIXED_COUNTER(0x54, 0x38), \
	.fields = pk_server_fields

#define UMASK_UP_TO(bit) FIELD("event", 7, 0), { .name = "umask", .mask = BITS(15, 8) | BITS(bit, 32) }
/* clang-format on */

static const struct pmukit_uncore_field wide_fields[] = {
	UMASK_UP_TO(55),
	EDGE_AND_INVERT,
	FIELD("thresh", 31, 24),
	END,
};

static const struct pmukit_uncore_field cha_fields[] = {
	UMASK_UP_TO(63),
	EDGE_AND_INVERT,
	FIELD("tid_en", 16, 16),
	FIELD("thresh", 31, 24),
	FILTER("filter_tid", 9, 0),
	END,
};

static const struct constraint cha_constraints[] = { { 0x11, 0x11, 0x1 },
						     { 0x36, 0x36, 0x1 },
						     END };

static const struct filter_use cha_filter_uses[] = { { THREAD_ENABLE, THREAD_ENABLE, THREAD },
						     END };

static const struct filter cha_filter = {
	.registers = { 0xE },
	.fields = { THREAD },
	.uses = cha_filter_uses,
};

static const struct box_type sapphire_cha = { CHA, .count_msr = CHA_COUNT_MSR, .box_stride = 0x10 };
static const struct box_type granite_cha = { CHA };

static const struct pmukit_uncore_field iio_fields[] = {
	EVENT_AND_UMASK,	  EDGE_AND_INVERT,	    FIELD("thresh", 35, 24),
	FIELD("ch_mask", 47, 36), FIELD("fc_mask", 50, 48), END,
};

static const struct constraint sapphire_iio_constraints[] = {
	{ 0x02, 0x03, 0x3 },
	{ 0x83, 0x83, 0x3 },
	{ 0x88, 0x88, 0xC },
	{ 0xC0, 0xC0, 0xC },
	{ 0xC5, 0xC5, 0xC },
	{ 0xD5, 0xD5, 0xC },
	END,
};

/* Intel's lists add codes 0x84 and 0xC1, which Linux leaves free. */
static const struct constraint granite_iio_constraints[] = {
	{ 0x02, 0x03, 0x3 },
	{ 0x83, 0x84, 0x3 },
	{ 0x88, 0x88, 0xC },
	{ 0xC0, 0xC1, 0xC },
	{ 0xC5, 0xC5, 0xC },
	{ 0xD5, 0xD5, 0xC },
	END,
};

static const struct box_type sapphire_iio = { IIO, .constraints = sapphire_iio_constraints };
static const struct box_type granite_iio = { IIO, .constraints = granite_iio_constraints };

static const struct box_type irp = {
	LISTED("uncore_irp", 2, 20),
	IN_MSRS,
	.top_rate = TOP_RATE(8),
	.fields = wide_fields,
};

static const struct constraint m2pcie_constraints[] = {
	{ 0x14, 0x14, 0x3 },
	{ 0x2D, 0x2D, 0x3 },
	END,
};

static const struct box_type m2pcie = {
	LISTED("uncore_m2pcie", 3, 20), IN_MSRS,
	.top_rate = TOP_RATE(8),	.constraints = m2pcie_constraints,
	.fields = wide_fields,
};

static const struct box_type pcu = {
	LISTED("uncore_pcu", 4, 8),
	IN_MSRS,
	.top_rate = TOP_RATE(8),
	.fields = pk_server_fields,
};

static const struct box_type ubox = {
	LISTED("uncore_ubox", 5, 4),
	IN_MSRS,
	.top_rate = TOP_RATE(8),
	.fields = pk_server_fields,
};

static const struct pmukit_uncore_alias sapphire_imc_aliases[] = {
	ALIAS("clockticks", EVENT(0x01, 0x00)),
	TRAFFIC("cas_count_read", EVENT(0x05, 0xCF), CACHE_LINE),
	TRAFFIC("cas_count_write", EVENT(0x05, 0xF0), CACHE_LINE),
	END,
};

/* Each of a channel's two sub-channels has its own events. */
static const struct pmukit_uncore_alias granite_imc_aliases[] = {
	ALIAS("clockticks", EVENT(0x01, 0x00)),
	TRAFFIC("cas_count_read_sch0", EVENT(0x05, 0xCF), CACHE_LINE),
	TRAFFIC("cas_count_read_sch1", EVENT(0x06, 0xCF), CACHE_LINE),
	TRAFFIC("cas_count_write_sch0", EVENT(0x05, 0xF0), CACHE_LINE),
	TRAFFIC("cas_count_write_sch1", EVENT(0x06, 0xF0), CACHE_LINE),
	END,
};

static const struct box_type sapphire_imc = { IMC, .aliases = sapphire_imc_aliases };
static const struct box_type granite_imc = { IMC, .aliases = granite_imc_aliases };

static const struct box_type m2m = { LISTED("uncore_m2m", 7, 20), IN_PCI };
static const struct box_type granite_upi = { LISTED("uncore_upi", 8, 8), IN_PCI };
static const struct box_type b2cmi = { LISTED("uncore_b2cmi", 16, 24), IN_PCI };
static const struct box_type b2upi = { LISTED("uncore_b2upi", 18, 8), IN_PCI };

static const struct site upi_sites[] = {
	{ 0x3241, SLOT(1, 1), 0 },
	{ 0x3241, SLOT(2, 1), 0 },
	{ 0x3241, SLOT(3, 1), 0 },
	{ 0x3241, SLOT(4, 1), 0 },
	END,
};

/* Some Sapphire Rapids tables have broken entries for the links, so they are found by id. */
static const struct box_type sapphire_upi = {
	.name = "uncore_upi",
	IN_PCI,
	.census = CENSUS_SITES,
	.sites = upi_sites,
	.max_boxes = 4,
	.nr_counters = 4,
	.width = 48,
	.box_values = &unit_control,
	.box_control = 0x318,
	.control = 0x350,
	.counter = 0x320,
};

const struct part pk_sapphire_rapids_uncore = {
	.name = "sapphirerapids",
	.ubox = { .id = 0x3250, .node_id = 0xC0, .node_map = 0xD4 },
	.table_function = DISCOVERY_FUNCTION,
	.types = { &sapphire_cha, &sapphire_iio, &irp, &m2pcie, &pcu, &sapphire_imc, &m2m,
		   &sapphire_upi },
};

/* No source gives a node map for these, so packages are in the order of their buses. */
#define GRANITE_RAPIDS                                                  \
	.ubox = { .id = 0x3251 }, .table_function = DISCOVERY_FUNCTION, \
	.types = { &granite_cha, &granite_iio, &irp,   &pcu,  &ubox,    \
		   &granite_imc, &granite_upi, &b2cmi, &b2upi }

const struct part pk_granite_rapids_uncore = { .name = "graniterapids", GRANITE_RAPIDS };
const struct part pk_sierra_forest_uncore = { .name = "sierraforest", GRANITE_RAPIDS };
