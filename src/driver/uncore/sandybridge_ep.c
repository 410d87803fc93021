/* SPDX-License-Identifier: MIT */
/* Sandy Bridge-EP's boxes. Where Linux and Intel's lists differ, a mask is the narrower one. */
#include "server.h"

static const struct box_control control = {
	.reset = BOX_FREEZE_ENABLE | BOX_RESET,
	.frozen = BOX_FREEZE_ENABLE | BOX_FREEZE,
	.running = BOX_FREEZE_ENABLE,
};

static const struct box_type ubox = {
	.name = "uncore_ubox",
	MSR_BOX,
	.max_boxes = 1,
	.nr_counters = 2,
	.width = 44,
	.top_rate = TOP_RATE(5),
	.control = 0xC10,
	.counter = 0xC16,
	FIXED_COUNTER(0xC08, 0xC09),
	.fields = pk_ubox_fields,
};

static const struct constraint cbox_constraints[] = {
	{ 0x01, 0x01, 0x1 },
	{ 0x02, 0x07, 0x3 },
	{ 0x09, 0x09, 0x3 },
	{ 0x11, 0x11, 0x1 },
	{ 0x12, 0x14, 0x3 },
	{ 0x1B, 0x1E, 0xC },
	{ 0x1F, 0x1F, 0xE },
	{ 0x21, 0x21, 0x3 },
	{ 0x23, 0x23, 0x3 },
	{ 0x36, 0x36, 0x1 },
	{ 0x31, 0x39, 0x3 },
	{ 0x3B, 0x3B, 0x1 },
	END,
};

#define THREAD BITS(4, 0)
#define NODE   BITS(17, 10)
#define STATE  BITS(22, 18)
#define OPCODE BITS(31, 23)

static const struct filter_use cbox_filter_uses[] = {
	WITH_THREAD_FILTER(THREAD),
	WITH_EVENT(0x34, 0x03, STATE),
	WITH_EVENT(0x34, 0x05, STATE),
	WITH_EVENT(0x34, 0x09, STATE),
	WITH_EVENT(0x34, 0x41, STATE | NODE),
	WITH_EVENT(0x34, 0x43, STATE | NODE),
	WITH_EVENT(0x34, 0x45, STATE | NODE),
	WITH_EVENT(0x34, 0x49, STATE | NODE),
	WITH_EVENT(0x35, 0x01, OPCODE),
	WITH_EVENT(0x35, 0x03, OPCODE),
	WITH_EVENT(0x35, 0x41, OPCODE | NODE),
	WITH_EVENT(0x35, 0x43, OPCODE | NODE),
	WITH_EVENT(0x35, 0x44, NODE),
	WITH_EVENT(0x35, 0x48, NODE),
	WITH_EVENT(0x35, 0x4A, NODE),
	WITH_EVENT(0x35, 0x50, NODE),
	WITH_EVENT(0x36, 0x01, OPCODE),
	WITH_EVENT(0x36, 0x03, OPCODE),
	WITH_EVENT(0x36, 0x41, OPCODE | NODE),
	WITH_EVENT(0x36, 0x43, OPCODE | NODE),
	WITH_EVENT(0x36, 0x44, NODE),
	WITH_EVENT(0x36, 0x48, NODE),
	WITH_EVENT(0x36, 0x4A, NODE),
	{ EVENT(0xFF, 0x40), EVENT(0x37, 0x40), NODE },
	END,
};

static const struct filter cbox_filter = {
	.registers = { 0xD14 },
	.fields = { THREAD, NODE, STATE, OPCODE },
	.uses = cbox_filter_uses,
};

static const struct pmukit_uncore_field cbox_fields[] = {
	EVENT_AND_UMASK,
	EDGE_AND_INVERT,
	FIELD("tid_en", 19, 19),
	FIELD("thresh", 31, 24),
	FILTER("filter_tid", 4, 0),
	FILTER("filter_nid", 17, 10),
	FILTER("filter_state", 22, 18),
	FILTER("filter_opc", 31, 23),
	END,
};

static const struct box_type cbox = {
	.name = "uncore_cbox",
	MSR_BOX,
	.census = CENSUS_CORES,
	.max_boxes = 8,
	.nr_counters = 4,
	.width = 44,
	.top_rate = TOP_RATE(8),
	.box_stride = 0x20,
	.box_control = 0xD04,
	.box_values = &control,
	.control = 0xD10,
	.counter = 0xD16,
	.constraints = cbox_constraints,
	.filter = &cbox_filter,
	.fields = cbox_fields,
};

static const struct filter pcu_filter = BAND_FILTER(0xC34);

static const struct box_type pcu = {
	.name = "uncore_pcu",
	MSR_BOX,
	.max_boxes = 1,
	.nr_counters = 4,
	.width = 48,
	.top_rate = TOP_RATE(5),
	.box_control = 0xC24,
	.box_values = &control,
	.control = 0xC30,
	.counter = 0xC36,
	.filter = &pcu_filter,
	.fields = pk_pcu_fields,
};

#define USUAL_PCI_BOX PCI_BOX, USUAL_PCI_REGISTERS, .box_values = &control

static const struct site ha_sites[] = { { 0x3C46, ANY_SLOT, 0 }, END };

static const struct box_type ha = {
	.name = "uncore_ha",
	USUAL_PCI_BOX,
	.sites = ha_sites,
	.max_boxes = 1,
	.nr_counters = 4,
	.width = 48,
	.fields = pk_server_fields,
};

static const struct site imc_sites[] = {
	{ 0x3CB0, ANY_SLOT, 0 },
	{ 0x3CB1, ANY_SLOT, 0 },
	{ 0x3CB4, ANY_SLOT, 0 },
	{ 0x3CB5, ANY_SLOT, 0 },
	END,
};

static const struct pmukit_uncore_alias imc_aliases[] = {
	ALIAS("clockticks", FIXED_CONFIG),
	TRAFFIC("cas_count_read", EVENT(0x04, 0x03), CACHE_LINE),
	TRAFFIC("cas_count_write", EVENT(0x04, 0x0C), CACHE_LINE),
	END,
};

static const struct box_type imc = {
	.name = "uncore_imc",
	USUAL_PCI_BOX,
	.sites = imc_sites,
	.max_boxes = 4,
	.nr_counters = 4,
	.width = 48,
	FIXED_COUNTER(0xF0, 0xD0),
	.fields = pk_server_fields,
	.aliases = imc_aliases,
};

#define NINTH_CODE_BIT BIT(21)

static const struct site qpi_sites[] = {
	{ 0x3C41, ANY_SLOT, 0x3C86 },
	{ 0x3C42, ANY_SLOT, 0x3C96 },
	END,
};

static const struct filter_use qpi_filter_uses[] = { WITH_CODE(0x38, UINT64_MAX), END };

static const struct filter qpi_filter = {
	.registers = { 0x228, 0x22C, 0x238, 0x23C },
	.fields = { UINT64_MAX },
	.uses = qpi_filter_uses,
	.has_config2 = true,
};

static const struct pmukit_uncore_field qpi_fields[] = {
	{ .name = "event", .mask = EVENT_CODE | NINTH_CODE_BIT },
	FIELD("umask", 15, 8),
	EDGE_AND_INVERT,
	FIELD("thresh", 31, 24),
	FILTER("match0", 31, 0),
	FILTER("match1", 63, 32),
	{ .name = "mask0", .mask = BITS(31, 0), .word = 2 },
	{ .name = "mask1", .mask = BITS(63, 32), .word = 2 },
	END,
};

static const struct pmukit_uncore_alias qpi_aliases[] = {
	ALIAS("clockticks", EVENT(0x14, 0x00)),
	ALIAS("txl_flits_active", EVENT(0x00, 0x06)),
	ALIAS("drs_data", NINTH_CODE_BIT | EVENT(0x02, 0x08)),
	ALIAS("ncb_data", NINTH_CODE_BIT | EVENT(0x03, 0x04)),
	END,
};

static const struct box_type qpi = {
	.name = "uncore_qpi",
	USUAL_PCI_BOX,
	.sites = qpi_sites,
	.max_boxes = 2,
	.nr_counters = 4,
	.width = 48,
	.filter = &qpi_filter,
	.fields = qpi_fields,
	.aliases = qpi_aliases,
};

static const struct site r2pcie_sites[] = { { 0x3C43, ANY_SLOT, 0 }, END };

static const struct constraint r2pcie_constraints[] = {
	{ 0x10, 0x11, 0x3 },
	{ 0x12, 0x12, 0x1 },
	{ 0x23, 0x23, 0x1 },
	{ 0x25, 0x25, 0x1 },
	{ 0x24, 0x26, 0x3 },
	{ 0x32, 0x34, 0x3 },
	END,
};

static const struct box_type r2pcie = {
	.name = "uncore_r2pcie",
	USUAL_PCI_BOX,
	.sites = r2pcie_sites,
	.max_boxes = 1,
	.nr_counters = 4,
	.width = 44,
	.constraints = r2pcie_constraints,
	.fields = pk_server_fields,
};

static const struct site r3qpi_sites[] = { { 0x3C44, ANY_SLOT, 0 }, { 0x3C45, ANY_SLOT, 0 }, END };

static const struct constraint r3qpi_constraints[] = {
	{ 0x10, 0x12, 0x3 }, { 0x13, 0x13, 0x1 }, { 0x20, 0x26, 0x3 },
	{ 0x28, 0x34, 0x3 }, { 0x36, 0x39, 0x3 }, END,
};

static const struct box_type r3qpi = {
	.name = "uncore_r3qpi",
	USUAL_PCI_BOX,
	.sites = r3qpi_sites,
	.max_boxes = 2,
	.nr_counters = 3,
	.width = 44,
	.constraints = r3qpi_constraints,
	.fields = pk_server_fields,
};

const struct part pk_sandybridge_ep_uncore = {
	.name = "sandybridge-ep",
	.ubox = { .id = 0x3CE0, .node_id = 0x40, .node_map = 0x54 },
	.types = { &ubox, &cbox, &pcu, &ha, &imc, &qpi, &r2pcie, &r3qpi },
};
