/* SPDX-License-Identifier: MIT */
/* The boxes of Skylake-SP, and the memory controllers of Ice Lake-SP. */
#include "boxes.h"

#define BOX_CONTROL(address)      \
	.box_control = (address), \
	.box_control_bits = BOX_RESET_CONTROLS | BOX_RESET_COUNTERS | BOX_FREEZE

#define FILTER_THREAD  BITS(8, 0)
#define FILTER_LINK    BITS(12, 9)
#define FILTER_STATE   BITS(26, 17)
#define FILTER_OPCODES (BITS(33, 32) | BITS(37, 35) | BITS(60, 41) | BITS(63, 62))

#define INVALID	     BIT(17)
#define VALID	     BITS(24, 21)
#define OTHER_STATES (FILTER_STATE & ~(INVALID | VALID)) /* chiefly the snoop filter's */

/* One opcode, whether the memory is local or remote, near or not. */
#define OPCODE(opcode) ((UINT64_C(opcode) << 9 | 0x33) << 32)
#define OWNERSHIP      OPCODE(0x200)
#define CODE_READ      OPCODE(0x201)
#define DATA_READ      OPCODE(0x202)

#define DDR4_2666_MHZ 1333
#define DDR4_3200_MHZ 1600
#define POWER_MHZ     1000
#define IO_MHZ	      1000
#define LINK_MHZ      1300

#define IN_ANY_STATE(config_, streams_)                                                \
	{                                                                              \
		.config = (config_), .streams = (streams_), .filter = INVALID | VALID, \
		.filter_idle = OTHER_STATES                                            \
	}

static const struct box_type ubox = {
	BOX("uncore_ubox", MSR, 1, 2, 48),
	REGISTERS(0x705, 1, 0x709, 1),
	FIXED(0x703, 0x704, SELECT_ENABLE),
	SERVER_FIELDS(CONTROL_EVENT | CONTROL_COMPARE(28)),
	.events = LIST(box_event, CLOCK(FIXED_CONFIG, UNCORE_MHZ)),
};

static const struct filter_use agent_filter_uses[] = {
	{ CONTROL_THREAD, CONTROL_THREAD, FILTER_THREAD },
	{ 0x0134, 0x01ff, FILTER_STATE },
	{ 0x35, 0xff, FILTER_OPCODES },
	{ 0x36, 0xff, FILTER_OPCODES },
	{ 0x38, 0xff, FILTER_THREAD | FILTER_LINK },
	{ 0 },
};

static const struct box_event agent_events[] = {
	CLOCK(0x00, UNCORE_MHZ),
	IN_ANY_STATE(0x0334, LOOKUPS(LOAD)),
	FILTERED(0x0334, VALID, LINES(LOAD_HITS)),
	FILTERED(0x0334, INVALID, LINES(LOAD_MISSES)),
	IN_ANY_STATE(0x0534, LINES(WRITEBACKS)),
	IN_ANY_STATE(0x1134, ALL_REQUESTS | LINES(WRITEBACKS)),
	IN_ANY_STATE(0x3134, ALL_REQUESTS | LINES(WRITEBACKS)),
	FILTERED(0x1135, OWNERSHIP, LINES(STORE_HITS)),
	FILTERED(0x1135, CODE_READ, LINES(FETCH_HITS)),
	FILTERED(0x1135, DATA_READ, LINES(LOAD_HITS)),
	FILTERED(0x2135, OWNERSHIP, LINES(STORE_MISSES)),
	FILTERED(0x2135, CODE_READ, LINES(FETCH_MISSES)),
	FILTERED(0x2135, DATA_READ, LINES(LOAD_MISSES)),
	FILTERED(0x3135, OWNERSHIP, LOOKUPS(STORE)),
	FILTERED(0x3135, CODE_READ, LOOKUPS(FETCH)),
	FILTERED(0x3135, DATA_READ, LOOKUPS(LOAD)),
	TRAFFIC(0x0137, LINES(WRITES)),
	TRAFFIC(0x0150, LINES(READS)),
	TRAFFIC(0x0350, LINES(READS)),
	TRAFFIC(0x0450, LINES(WRITES)),
	TRAFFIC(0x0c50, LINES(WRITES)),
	TRAFFIC(0x0159, LINES(READS)),
	TRAFFIC(0x015b, LINES(WRITES)),
	{ 0 },
};

static const struct box_type caching_agent = {
	BOX("uncore_cha", MSR, 28, 4, 48),
	BOX_CONTROL(0xe00),
	REGISTERS(0xe01, 1, 0xe08, 1),
	SERVER_FIELDS(CONTROL_USUAL | CONTROL_THREAD),
	.population = BOXES_PRESENT,
	.stride = 0x10,
	.filter = { 0xe05, 0xe06 },
	.filter_bits = { FILTER_THREAD | FILTER_LINK | FILTER_STATE, FILTER_OPCODES >> 32 },
	.filter_uses = agent_filter_uses,
	.constraints = LIST(box_constraint, { 0x11, 0x11, 0x1 }, { 0x36, 0x36, 0x1 }),
	.events = agent_events,
};

static const struct box_constraint io_constraints[] = {
	{ 0x83, 0x83, 0x3 },
	{ 0x88, 0x88, 0xc },
	{ 0x95, 0x95, 0xc },
	{ 0xc0, 0xc0, 0xc },
	{ 0xc5, 0xc5, 0xc },
	{ 0xd4, 0xd5, 0xc },
	{ 0 },
};

static const struct box_type io_stack = {
	BOX("uncore_iio", MSR, 6, 4, 48),
	BOX_CONTROL(0xa40),
	REGISTERS(0xa48, 1, 0xa41, 1),
	SERVER_FIELDS(CONTROL_EVENT | CONTROL_COMPARE(35) | BITS(46, 36)),
	.stride = 0x20,
	.constraints = io_constraints,
	.events = LIST(box_event, CLOCK(0x01, IO_MHZ)),
};

static const struct box_type io_free_running = {
	BOX("uncore_iio_free_running", MSR, 6, 0, 36),
	.public.free_running = 17,
	.free_runs = LIST(free_run, { 1, 0x10, 0xa45, 0x20 }, { 8, 0x20, 0xb00, 0x10 },
			  { 8, 0x30, 0xb08, 0x10 }),
	.events = LIST(box_event, CLOCK(FREE_CONFIG(0x10), IO_MHZ)),
};

static const struct box_type io_ring_port = {
	BOX("uncore_irp", MSR, 6, 2, 48), BOX_CONTROL(0xa58), REGISTERS(0xa5b, 1, 0xa59, 1),
	SERVER_FIELDS(CONTROL_USUAL),	  .stride = 0x20,
};

static const struct box_type power_controller = {
	BOX("uncore_pcu", MSR, 1, 4, 48),
	BOX_CONTROL(0x710),
	REGISTERS(0x711, 1, 0x717, 1),
	SERVER_FIELDS(CONTROL_POWER | BITS(31, 24)),
	.traits = TRAIT_BANDS,
	.filter = { 0x715 },
	.filter_bits = { UINT32_MAX },
	.events = LIST(box_event, CLOCK(0x00, POWER_MHZ)),
};

static const struct box_type memory_channel = {
	BOX("uncore_imc", PCI, 6, 4, 48),
	PCI_MEMORY_CHANNEL(DDR4_2666_MHZ),
	.functions = LIST(pci_function, { 0x2042, 10, 2 }, { 0x2046, 10, 6 }, { 0x204a, 11, 2 },
			  { 0x2042, 12, 2 }, { 0x2046, 12, 6 }, { 0x204a, 13, 2 }),
};

static const struct box_type mesh_to_memory = {
	BOX("uncore_m2m", PCI, 2, 4, 48),
	BOX_CONTROL(0x258),
	REGISTERS(0x228, 8, 0x200, 8),
	SERVER_FIELDS(CONTROL_USUAL),
	.channels = 3,
	.functions = LIST(pci_function, { 0x2066, 8, 0 }, { 0x2066, 9, 0 }),
	.events = LIST(box_event, TRAFFIC(0x0137, LINES(READS)), TRAFFIC(0x0437, LINES(READS)),
		       TRAFFIC(0x1038, LINES(WRITES))),
};

static const struct box_type link = {
	BOX("uncore_upi", PCI, 3, 4, 48),
	BOX_CONTROL(0x378),
	REGISTERS(0x350, 8, 0x318, 8),
	SERVER_FIELDS(CONTROL_USUAL | BITS(43, 32) | BITS(55, 45)),
	.functions = LIST(pci_function, { 0x2058, 14, 0 }, { 0x2058, 15, 0 }, { 0x2058, 16, 0 }),
	.events = LIST(box_event, CLOCK(0x01, LINK_MHZ)),
};

static const struct box_type mesh_to_pcie = {
	BOX("uncore_m2pcie", PCI, 4, 4, 48),
	PCI_REGISTERS,
	SERVER_FIELDS(CONTROL_USUAL),
	.functions = LIST(pci_function, { 0x2088, 21, 1 }, { 0x2088, 22, 1 }, { 0x2088, 23, 1 },
			  { 0x2088, 21, 5 }),
	.constraints = LIST(box_constraint, { 0x23, 0x23, 0x3 }),
};

static const struct box_type mesh_to_link = {
	BOX("uncore_m3upi", PCI, 3, 3, 48),
	PCI_REGISTERS,
	SERVER_FIELDS(CONTROL_USUAL),
	.functions = LIST(pci_function, { 0x204d, 18, 1 }, { 0x204e, 18, 2 }, { 0x204d, 18, 5 }),
	.constraints = LIST(box_constraint, { 0x1d, 0x1e, 0x1 }),
};

const struct box_type *const pmodel_skylake_sp_boxes[] = {
	&ubox,	       &caching_agent,	  &io_stack,	   &io_free_running,
	&io_ring_port, &power_controller, &memory_channel, &mesh_to_memory,
	&link,	       &mesh_to_pcie,	  &mesh_to_link,   NULL,
};

/* The fixed counter runs at half the rate. */
static const struct box_event ddr4_3200_events[] = {
	CLOCK(FIXED_CONFIG, DDR4_3200_MHZ / 2), CLOCK(0x00, DDR4_3200_MHZ),
	TRAFFIC(0x0f04, LINES(READS)),		TRAFFIC(0x3004, LINES(WRITES)),
	TRAFFIC(0x3f04, MEMORY_ACCESSES),	{ 0 },
};

static const struct box_type mapped_channel = {
	BOX("uncore_imc", MMIO, 12, 4, 48), BOX_CONTROL(0x22800),
	REGISTERS(0x22840, 4, 0x22808, 8),  FIXED(0x22854, 0x22838, SELECT_ENABLE),
	SERVER_FIELDS(CONTROL_USUAL),	    .stride = 0x4000,
	.events = ddr4_3200_events,
};

static const struct box_type mapped_free_running = {
	BOX("uncore_imc_free_running", MMIO, 4, 0, 48),
	.public.free_running = 5,
	.channels = 3,
	.free_runs = LIST(free_run, { 1, 0x10, 0x22b0, 0 }, { 2, 0x20, 0x2290, 0 },
			  { 2, 0x30, 0x22a0, 0 }),
	.events = LIST(box_event, CLOCK(FREE_CONFIG(0x10), DDR4_3200_MHZ),
		       TRAFFIC(FREE_CONFIG(0x20), LINES(READS)),
		       TRAFFIC(FREE_CONFIG(0x21), LINES(WRITES))),
};

const struct box_type *const pmodel_ice_lake_sp_boxes[] = { &mapped_channel, &mapped_free_running,
							    NULL };
