/* SPDX-License-Identifier: MIT */
/* Ice Lake-SP's memory controllers. */
#include "server.h"

static const struct site address_site[] = { { 0x3451, ANY_SLOT, 0 }, END };

#define MEMORY_CONTROLLER                                                                     \
	.space = SPACE_MMIO, .census = CENSUS_SERVER_BAR, .sites = address_site, .width = 48, \
	.counter_stride = 8, .window = 0x4000

static const struct pmukit_uncore_alias imc_aliases[] = {
	ALIAS("clockticks", EVENT(0x00, 0x00)),
	TRAFFIC("cas_count_read", EVENT(0x04, 0x0F), CACHE_LINE),
	TRAFFIC("cas_count_write", EVENT(0x04, 0x30), CACHE_LINE),
	END,
};

static const struct box_type imc = {
	.name = "uncore_imc",
	MEMORY_CONTROLLER,
	.max_boxes = 12,
	.channels = 3,
	.first_block = 0x22800,
	.nr_counters = 4,
	.top_rate = TOP_RATE(8),
	.box_control = 0x00,
	.box_values = &pk_server_control,
	.control = 0x40,
	.control_stride = 4,
	.counter = 0x08,
	.enable = EVENT_ENABLE,
	FIXED_COUNTER(0x54, 0x38),
	.fields = pk_server_fields,
	.aliases = imc_aliases,
};

static const struct free_run free_counters[] = {
	{ EVENT(0xFF, 0x10), 1, 0x22B0, 0 },
	{ EVENT(0xFF, 0x20), 2, 0x2290, 0 },
	{ EVENT(0xFF, 0x30), 2, 0x22A0, 0 },
	END,
};

static const struct pmukit_uncore_field free_fields[] = { EVENT_AND_UMASK, END };

static const struct pmukit_uncore_alias free_aliases[] = {
	ALIAS("dclk", EVENT(0xFF, 0x10)),
	TRAFFIC("read", EVENT(0xFF, 0x20), CACHE_LINE),
	TRAFFIC("write", EVENT(0xFF, 0x21), CACHE_LINE),
	TRAFFIC("ddrt_read", EVENT(0xFF, 0x30), CACHE_LINE),
	TRAFFIC("ddrt_write", EVENT(0xFF, 0x31), CACHE_LINE),
	END,
};

static const struct box_type imc_free = {
	.name = "uncore_imc_free_running",
	MEMORY_CONTROLLER,
	.max_boxes = 4,
	.channels = 1,
	.top_rate = TOP_CLOCK,
	.free_runs = free_counters,
	.fields = free_fields,
	.aliases = free_aliases,
};

const struct part pk_icelake_sp_uncore = {
	.name = "icelake-sp",
	.ubox = { .id = 0x3450, .node_id = 0xC0, .node_map = 0xD4 },
	.types = { &imc, &imc_free },
};
