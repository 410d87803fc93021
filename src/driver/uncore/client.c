/* SPDX-License-Identifier: MIT */
/* The boxes of Intel's client parts: Nehalem and Sandy Bridge. */
#include "types.h"

#define GLOBAL_CONTROL 0x391
#define HOST_BRIDGE    0x0100

static const struct pmukit_uncore_field nehalem_fields[] = {
	EVENT_AND_UMASK,
	EDGE_AND_INVERT,
	FIELD("cmask", 31, 24),
	END,
};

static const struct pmukit_uncore_alias nehalem_aliases[] = {
	ALIAS("clockticks", FIXED_CONFIG),
	ALIAS("qmc_writes_full_any", EVENT(0x2F, 0x0F)),
	ALIAS("qmc_normal_reads_any", EVENT(0x2C, 0x0F)),
	ALIAS("qhl_request_ioh_reads", EVENT(0x20, 0x01)),
	ALIAS("qhl_request_ioh_writes", EVENT(0x20, 0x02)),
	ALIAS("qhl_request_remote_reads", EVENT(0x20, 0x04)),
	ALIAS("qhl_request_remote_writes", EVENT(0x20, 0x08)),
	ALIAS("qhl_request_local_reads", EVENT(0x20, 0x10)),
	ALIAS("qhl_request_local_writes", EVENT(0x20, 0x20)),
	END,
};

/* There is only one box, so the global control can freeze it. */
static const struct box_control nehalem_control = { .running = BIT(32) | BITS(7, 0) };

static const struct box_type nehalem_box = {
	.name = "uncore",
	.max_boxes = 1,
	.nr_counters = 8,
	.width = 48,
	.top_rate = TOP_RATE(8),
	.box_control = GLOBAL_CONTROL,
	.box_values = &nehalem_control,
	.control = 0x3C0,
	.counter = 0x3B0,
	.control_stride = 1,
	.counter_stride = 1,
	.enable = EVENT_ENABLE,
	.fixed_width = 48,
	.fixed_control = 0x395,
	.fixed_counter = 0x394,
	.fixed_enable = BIT(0),
	.fields = nehalem_fields,
	.aliases = nehalem_aliases,
};

const struct part pk_nehalem_uncore = {
	.name = "nehalem",
	.types = { &nehalem_box },
};

static const struct pmukit_uncore_field sandybridge_fields[] = {
	EVENT_AND_UMASK,
	EDGE_AND_INVERT,
	FIELD("cmask", 28, 24),
	END,
};

#define SANDYBRIDGE_BOX                                                              \
	.nr_counters = 2, .width = 44, .top_rate = TOP_RATE(5), .control_stride = 1, \
	.counter_stride = 1, .enable = EVENT_ENABLE, .fields = sandybridge_fields

static const struct pmukit_uncore_alias cbox_aliases[] = {
	ALIAS("clockticks", FIXED_CONFIG),
	END,
};

static const struct box_type cbox = {
	.name = "uncore_cbox",
	SANDYBRIDGE_BOX,
	.census = CENSUS_CORES,
	.max_boxes = 4,
	.box_stride = 0x10,
	.control = 0x700,
	.counter = 0x706,
	.quirks = QUIRK_ONE_FIXED,
	.fixed_width = 48,
	.fixed_control = 0x394, /* the reverse of Nehalem */
	.fixed_counter = 0x395,
	.fixed_enable = EVENT_ENABLE,
	.aliases = cbox_aliases,
};

static const struct constraint arb_constraints[] = {
	{ 0x80, 0x80, 0x1 },
	{ 0x83, 0x83, 0x1 },
	END,
};

static const struct box_type arb = {
	.name = "uncore_arb",
	SANDYBRIDGE_BOX,
	.max_boxes = 1,
	.control = 0x3B2,
	.counter = 0x3B0,
	.constraints = arb_constraints,
};

static const struct site imc_site[] = { { HOST_BRIDGE, ANY_SLOT, 0 }, END };

static const struct free_run imc_counters[] = {
	{ 1, 1, 0x5050, 0 }, { 2, 1, 0x5054, 0 }, { 3, 1, 0x5040, 0 },
	{ 4, 1, 0x5044, 0 }, { 5, 1, 0x5048, 0 }, END,
};

static const struct pmukit_uncore_field imc_fields[] = { FIELD("event", 7, 0), END };

static const struct pmukit_uncore_alias imc_aliases[] = {
	TRAFFIC("data_reads", 1, CACHE_LINE),  TRAFFIC("data_writes", 2, CACHE_LINE),
	TRAFFIC("gt_requests", 3, CACHE_LINE), TRAFFIC("ia_requests", 4, CACHE_LINE),
	TRAFFIC("io_requests", 5, CACHE_LINE), END,
};

static const struct box_type imc = {
	.name = "uncore_imc",
	.space = SPACE_MMIO,
	.census = CENSUS_CLIENT_BAR,
	.sites = imc_site,
	.max_boxes = 1,
	.window = 0x6000,
	.width = 32,
	.top_rate = 800, /* 51.2 GB/s, twice what two channels of DDR3-1600 carry */
	.free_runs = imc_counters,
	.fields = imc_fields,
	.aliases = imc_aliases,
};

const struct part pk_sandybridge_uncore = {
	.name = "sandybridge",
	.ubox = { .id = HOST_BRIDGE, .owns_buses_above = true },
	.global_control = GLOBAL_CONTROL,
	.global_enable = BIT(29) | BITS(3, 0),
	.types = { &cbox, &arb, &imc },
};
