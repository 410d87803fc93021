/* SPDX-License-Identifier: MIT */
/* Skylake-SP's boxes. Where Linux and Intel's lists differ, a mask is the narrower one. */
#include "server.h"

#define SKYLAKE_BOX .width = 48, .box_values = &pk_server_control

static const struct box_type ubox = {
	.name = "uncore_ubox",
	MSR_BOX,
	.max_boxes = 1,
	.nr_counters = 2,
	.width = 48,
	.top_rate = TOP_RATE(5),
	.control = 0x705,
	.counter = 0x709,
	FIXED_COUNTER(0x703, 0x704),
	.fields = pk_ubox_fields,
};

static const struct site cha_site[] = { { 0x2083, ANY_SLOT, 0 }, END };

static const struct constraint cha_constraints[] = {
	{ 0x11, 0x11, 0x1 },
	{ 0x36, 0x36, 0x1 },
	{ 0x3B, 0x3B, 0x1 },
	END,
};

#define THREAD BITS(8, 0)
#define LINK   BITS(12, 9)
#define STATE  BITS(26, 17)
#define OPCODE (BITS(33, 32) | BITS(37, 35) | BITS(63, 62) | BITS(60, 41))

static const struct filter_use cha_filter_uses[] = {
	WITH_THREAD_FILTER(THREAD),
	WITH_EVENT(0x34, 0x03, STATE),
	WITH_EVENT(0x34, 0x05, STATE),
	WITH_EVENT(0x34, 0x09, STATE),
	WITH_EVENT(0x34, 0x11, STATE),
	WITH_EVENT(0x34, 0x31, STATE),
	WITH_EVENT(0x34, 0x91, STATE),
	WITH_CODE(0x35, OPCODE),
	WITH_CODE(0x36, OPCODE),
	WITH_CODE(0x38, THREAD | LINK),
	END,
};

static const struct filter cha_filter = {
	.registers = { 0xE05, 0xE06 },
	.fields = { THREAD, LINK, STATE, OPCODE },
	.uses = cha_filter_uses,
};

static const struct pmukit_uncore_field cha_fields[] = {
	EVENT_AND_UMASK,
	EDGE_AND_INVERT,
	FIELD("tid_en", 19, 19),
	FIELD("thresh", 31, 24),
	FILTER("filter_tid", 8, 0),
	FILTER("filter_state", 26, 17),
	FILTER("filter_rem", 32, 32),
	FILTER("filter_loc", 33, 33),
	FILTER("filter_all_op", 35, 35),
	FILTER("filter_nm", 36, 36),
	FILTER("filter_not_nm", 37, 37),
	FILTER("filter_opc0", 50, 41),
	FILTER("filter_opc1", 60, 51),
	FILTER("filter_nc", 62, 62),
	FILTER("filter_isoc", 63, 63),
	END,
};

static const struct box_type cha = {
	.name = "uncore_cha",
	MSR_BOX,
	SKYLAKE_BOX,
	.census = CENSUS_BITMAP,
	.sites = cha_site,
	.max_boxes = 28,
	.nr_counters = 4,
	.top_rate = TOP_RATE(8),
	.box_stride = 0x10,
	.box_control = 0xE00,
	.control = 0xE01,
	.counter = 0xE08,
	.constraints = cha_constraints,
	.filter = &cha_filter,
	.fields = cha_fields,
};

static const struct constraint iio_constraints[] = {
	{ 0x83, 0x83, 0x3 },
	{ 0x88, 0x88, 0xC },
	{ 0x95, 0x95, 0xC },
	{ 0xC0, 0xC0, 0xC },
	{ 0xC5, 0xC5, 0xC },
	{ 0xD4, 0xD5, 0xC },
	END,
};

static const struct pmukit_uncore_field iio_fields[] = {
	EVENT_AND_UMASK,	  EDGE_AND_INVERT,	    FIELD("thresh", 35, 24),
	FIELD("ch_mask", 43, 36), FIELD("fc_mask", 46, 44), END,
};

static const struct box_type iio = {
	.name = "uncore_iio",
	MSR_BOX,
	SKYLAKE_BOX,
	.max_boxes = 6,
	.nr_counters = 4,
	.top_rate = TOP_RATE(12),
	.box_stride = 0x20,
	.box_control = 0xA40,
	.control = 0xA48,
	.counter = 0xA41,
	.constraints = iio_constraints,
	.fields = iio_fields,
};

static const struct free_run iio_free_counters[] = {
	{ EVENT(0xFF, 0x10), 1, 0xA45, 0x20 },
	{ EVENT(0xFF, 0x20), 8, 0xB00, 0x10 },
	{ EVENT(0xFF, 0x30), 8, 0xB08, 0x10 },
	END,
};

static const struct pmukit_uncore_field iio_free_fields[] = { EVENT_AND_UMASK, END };

static const struct pmukit_uncore_alias iio_free_aliases[] = {
	ALIAS("ioclk", EVENT(0xFF, 0x10)),
	TRAFFIC("bw_in_port0", EVENT(0xFF, 0x20), 4),
	TRAFFIC("bw_in_port1", EVENT(0xFF, 0x21), 4),
	TRAFFIC("bw_in_port2", EVENT(0xFF, 0x22), 4),
	TRAFFIC("bw_in_port3", EVENT(0xFF, 0x23), 4),
	TRAFFIC("bw_out_port0", EVENT(0xFF, 0x24), 4),
	TRAFFIC("bw_out_port1", EVENT(0xFF, 0x25), 4),
	TRAFFIC("bw_out_port2", EVENT(0xFF, 0x26), 4),
	TRAFFIC("bw_out_port3", EVENT(0xFF, 0x27), 4),
	ALIAS("util_in_port0", EVENT(0xFF, 0x30)),
	ALIAS("util_out_port0", EVENT(0xFF, 0x31)),
	ALIAS("util_in_port1", EVENT(0xFF, 0x32)),
	ALIAS("util_out_port1", EVENT(0xFF, 0x33)),
	ALIAS("util_in_port2", EVENT(0xFF, 0x34)),
	ALIAS("util_out_port2", EVENT(0xFF, 0x35)),
	ALIAS("util_in_port3", EVENT(0xFF, 0x36)),
	ALIAS("util_out_port3", EVENT(0xFF, 0x37)),
	END,
};

static const struct box_type iio_free = {
	.name = "uncore_iio_free_running",
	.max_boxes = 6,
	.width = 36,
	.top_rate = 5000, /* 20 GB/s; sixteen lanes of PCIe 3 carry 16 */
	.counter_stride = 1,
	.free_runs = iio_free_counters,
	.fields = iio_free_fields,
	.aliases = iio_free_aliases,
};

static const struct box_type irp = {
	.name = "uncore_irp",
	MSR_BOX,
	SKYLAKE_BOX,
	.max_boxes = 6,
	.nr_counters = 2,
	.top_rate = TOP_RATE(8),
	.box_stride = 0x20,
	.box_control = 0xA58,
	.control = 0xA5B,
	.counter = 0xA59,
	.fields = pk_server_fields,
};

static const struct filter pcu_filter = BAND_FILTER(0x715);

static const struct box_type pcu = {
	.name = "uncore_pcu",
	MSR_BOX,
	SKYLAKE_BOX,
	.max_boxes = 1,
	.nr_counters = 4,
	.top_rate = TOP_RATE(5),
	.box_control = 0x710,
	.control = 0x711,
	.counter = 0x717,
	.filter = &pcu_filter,
	.fields = pk_pcu_fields,
};

static const struct site imc_sites[] = {
	{ 0x2042, SLOT(10, 2), 0 },
	{ 0x2046, SLOT(10, 6), 0 },
	{ 0x204A, SLOT(11, 2), 0 },
	{ 0x2042, SLOT(12, 2), 0 },
	{ 0x2046, SLOT(12, 6), 0 },
	{ 0x204A, SLOT(13, 2), 0 },
	END,
};

static const struct pmukit_uncore_alias imc_aliases[] = {
	ALIAS("clockticks", EVENT(0x00, 0x00)),
	TRAFFIC("cas_count_read", EVENT(0x04, 0x03), CACHE_LINE),
	TRAFFIC("cas_count_write", EVENT(0x04, 0x0C), CACHE_LINE),
	END,
};

static const struct box_type imc = {
	.name = "uncore_imc",
	PCI_BOX,
	SKYLAKE_BOX,
	USUAL_PCI_REGISTERS,
	.sites = imc_sites,
	.max_boxes = 6,
	.nr_counters = 4,
	FIXED_COUNTER(0xF0, 0xD0),
	.fields = pk_server_fields,
	.aliases = imc_aliases,
};

static const struct site m2m_sites[] = {
	{ 0x2066, SLOT(8, 0), 0 },
	{ 0x2066, SLOT(9, 0), 0 },
	END,
};

static const struct box_type m2m = {
	.name = "uncore_m2m",
	PCI_BOX,
	SKYLAKE_BOX,
	.sites = m2m_sites,
	.max_boxes = 2,
	.nr_counters = 4,
	.box_control = 0x258,
	.control = 0x228,
	.control_stride = 8,
	.counter = 0x200,
	.fields = pk_server_fields,
};

static const struct site upi_sites[] = {
	{ 0x2058, SLOT(14, 0), 0 },
	{ 0x2058, SLOT(15, 0), 0 },
	{ 0x2058, SLOT(16, 0), 0 },
	END,
};

static const struct pmukit_uncore_field upi_fields[] = {
	FIELD("event", 7, 0),
	{ .name = "umask", .mask = BITS(15, 8) | BITS(43, 32) | BITS(55, 45) },
	EDGE_AND_INVERT,
	FIELD("thresh", 31, 24),
	END,
};

static const struct box_type upi = {
	.name = "uncore_upi",
	PCI_BOX,
	SKYLAKE_BOX,
	.sites = upi_sites,
	.max_boxes = 3,
	.nr_counters = 4,
	.quirks = QUIRK_WIDE_CONTROL,
	.box_control = 0x378,
	.control = 0x350,
	.control_stride = 8,
	.counter = 0x318,
	.fields = upi_fields,
};

static const struct site m2pcie_sites[] = {
	{ 0x2088, SLOT(21, 1), 0 },
	{ 0x2088, SLOT(22, 1), 0 },
	{ 0x2088, SLOT(23, 1), 0 },
	{ 0x2088, SLOT(21, 5), 0 },
	END,
};

static const struct constraint m2pcie_constraints[] = { { 0x23, 0x23, 0x3 }, END };

static const struct box_type m2pcie = {
	.name = "uncore_m2pcie",
	PCI_BOX,
	SKYLAKE_BOX,
	USUAL_PCI_REGISTERS,
	.sites = m2pcie_sites,
	.max_boxes = 4,
	.nr_counters = 4,
	.constraints = m2pcie_constraints,
	.fields = pk_server_fields,
};

static const struct site m3upi_sites[] = {
	{ 0x204D, SLOT(18, 1), 0 },
	{ 0x204E, SLOT(18, 2), 0 },
	{ 0x204D, SLOT(18, 5), 0 },
	END,
};

static const struct constraint m3upi_constraints[] = {
	{ 0x1C, 0x1E, 0x1 },
	{ 0x3C, 0x3C, 0x1 },
	{ 0x8E, 0x8E, 0x1 },
	END,
};

static const struct box_type m3upi = {
	.name = "uncore_m3upi",
	PCI_BOX,
	SKYLAKE_BOX,
	USUAL_PCI_REGISTERS,
	.sites = m3upi_sites,
	.max_boxes = 3,
	.nr_counters = 3,
	.constraints = m3upi_constraints,
	.fields = pk_server_fields,
};

const struct part pk_skylake_sp_uncore = {
	.name = "skylake-sp",
	.ubox = { .id = 0x2014, .node_id = 0xC0, .node_map = 0xD4, .owns_buses_above = true },
	.types = { &ubox, &cha, &iio, &iio_free, &irp, &pcu, &imc, &m2m, &upi, &m2pcie, &m3upi },
};
