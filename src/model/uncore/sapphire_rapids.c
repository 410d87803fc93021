/* SPDX-License-Identifier: MIT */
/* The boxes of Sapphire, Emerald and Granite Rapids and Sierra Forest. */
#include "boxes.h"

#define CONTROL_THREAD_ENABLE BIT(16)
#define CONTROL_EXTENDED      (CONTROL_USUAL | BITS(55, 32))
#define FILTER_THREAD	      BITS(9, 0)

#define EXTENDED(extension, config) (UINT64_C(extension) << 32 | (config))

#define DDR5_4800_MHZ 2400
#define DDR5_6400_MHZ 3200
#define POWER_MHZ     1000
#define IO_MHZ	      1000
#define LINK_MHZ      2000

/* A unit's registers count from its box control, and its event controls have no enable bit. */
#define UNIT(table_type_, first_, fields_)                                                 \
	.unit = true, .table_type = (table_type_), .first = (first_), .fields = (fields_), \
	.reset = CONTROL_RESET,                                                            \
	.box_control_bits = UNIT_FREEZE | UNIT_RESET_CONTROLS | UNIT_RESET_COUNTERS
#define MSR_UNIT(table_type_, first_, fields_) \
	UNIT(table_type_, first_, fields_), REGISTERS(2, 1, 8, 1), .stride = 0x10
#define ONLY_CLOCK(mhz_) .events = LIST(box_event, CLOCK(0x01, mhz_))

/* A core's request enters the table of requests, whose extended unit mask holds the opcode. */
#define REQUEST(extension, streams_) TRAFFIC(EXTENDED(extension, 0x0135), streams_)

#define AGENT_EVENTS(...)                                                                    \
	LIST(box_event, CLOCK(0x01, UNCORE_MHZ), REQUEST(0xc001ff, ALL_REQUESTS),            \
	     REQUEST(0xc001fd, ALL_HITS), REQUEST(0xc001fe, ALL_MISSES),                     \
	     REQUEST(0xc80fff, LOOKUPS(FETCH)), REQUEST(0xc80ffd, LINES(FETCH_HITS)),        \
	     REQUEST(0xc80ffe, LINES(FETCH_MISSES)), REQUEST(0xc80efe, LINES(FETCH_MISSES)), \
	     REQUEST(0xc807ff, LOOKUPS(STORE)), REQUEST(0xc807fd, LINES(STORE_HITS)),        \
	     REQUEST(0xc807fe, LINES(STORE_MISSES)), REQUEST(0xc806fe, LINES(STORE_MISSES)), \
	     TRAFFIC(0x0150, LINES(READS)), TRAFFIC(0x0350, LINES(READS)),                   \
	     TRAFFIC(0x0450, LINES(WRITES)), TRAFFIC(0x0c50, LINES(WRITES)), __VA_ARGS__)

/* Large cores read data with the opcode DRd, and small ones with DRd_Opt. */
#define DATA_READS                                                                            \
	REQUEST(0xc817ff, LOOKUPS(LOAD)), REQUEST(0xc817fd, LINES(LOAD_HITS)),                \
		REQUEST(0xc817fe, LINES(LOAD_MISSES)), REQUEST(0xc816fe, LINES(LOAD_MISSES)), \
		REQUEST(0xc81786, LINES(LOAD_MISSES)), REQUEST(0xc81686, LINES(LOAD_MISSES))
#define OPTIMISED_DATA_READS                                                   \
	REQUEST(0xc827ff, LOOKUPS(LOAD)), REQUEST(0xc827fd, LINES(LOAD_HITS)), \
		REQUEST(0xc827fe, LINES(LOAD_MISSES)), REQUEST(0xc826fe, LINES(LOAD_MISSES))

#define AGENT(boxes_, population_)                                                                \
	BOX("uncore_cha", MSR, boxes_, 4, 48),                                                    \
		MSR_UNIT(0, 0x2000, CONTROL_USUAL | CONTROL_THREAD_ENABLE | BITS(63, 32)),        \
		.population = (population_), .filter = { 0xe }, .filter_bits = { FILTER_THREAD }, \
		.filter_uses = agent_filter_uses, .constraints = agent_constraints

static const struct filter_use agent_filter_uses[] = {
	{ CONTROL_THREAD_ENABLE, CONTROL_THREAD_ENABLE, FILTER_THREAD },
	{ 0 },
};

static const struct box_constraint agent_constraints[] = { { 0x36, 0x36, 0x1 }, { 0 } };

static const struct box_type sapphire_agent = {
	AGENT(64, BOXES_ONE_A_CORE),
	.events = AGENT_EVENTS(DATA_READS, TRAFFIC(0x0159, LINES(READS)),
			       TRAFFIC(0x015b, LINES(WRITES))),
};

static const struct box_type granite_agent = {
	AGENT(128, BOXES_ONE_A_CORE),
	.events = AGENT_EVENTS(DATA_READS),
};

static const struct box_type sierra_agent = {
	AGENT(36, BOXES_ONE_A_MODULE),
	.events = AGENT_EVENTS(OPTIMISED_DATA_READS),
};

#define IO_STACK(boxes_, first_)                                                         \
	BOX("uncore_iio", MSR, boxes_, 4, 48),                                           \
		MSR_UNIT(1, first_, CONTROL_EVENT | CONTROL_COMPARE(35) | BITS(50, 36)), \
		ONLY_CLOCK(IO_MHZ)

static const struct box_type sapphire_io_stack = {
	IO_STACK(12, 0x3000),
	.constraints = LIST(box_constraint, { 0x83, 0x83, 0x3 }, { 0xc0, 0xc0, 0xc }),
};

static const struct box_type granite_io_stack = {
	IO_STACK(8, 0x2900),
	.constraints = LIST(box_constraint, { 0x83, 0x84, 0x3 }, { 0xc0, 0xc1, 0xc }),
};

static const struct box_type sapphire_ring_port = {
	BOX("uncore_irp", MSR, 12, 2, 48),
	MSR_UNIT(2, 0x3400, CONTROL_EXTENDED),
	ONLY_CLOCK(IO_MHZ),
};

static const struct box_type granite_ring_port = {
	BOX("uncore_irp", MSR, 8, 4, 48),
	MSR_UNIT(2, 0x2a00, CONTROL_EXTENDED),
	ONLY_CLOCK(IO_MHZ),
};

static const struct box_type mesh_to_pcie = {
	BOX("uncore_m2pcie", MSR, 12, 4, 48),
	MSR_UNIT(3, 0x3200, CONTROL_EXTENDED),
	ONLY_CLOCK(UNCORE_MHZ),
};

static const struct box_type sapphire_power = {
	BOX("uncore_pcu", MSR, 1, 4, 48),
	MSR_UNIT(4, 0x2fc0, CONTROL_USUAL),
	ONLY_CLOCK(POWER_MHZ),
};

static const struct box_type granite_power = {
	BOX("uncore_pcu", MSR, 5, 4, 48),
	MSR_UNIT(4, 0x3f00, CONTROL_USUAL),
	ONLY_CLOCK(POWER_MHZ),
};

static const struct box_type ubox = {
	BOX("uncore_ubox", MSR, 1, 2, 48),
	MSR_UNIT(5, 0x3ff0, CONTROL_USUAL),
};

/* A channel has two halves. The fixed counter, like unit mask 0, runs at half the clock's rate. */
#define CHANNEL(boxes_, mhz_, ...)                                                        \
	BOX("uncore_imc", MMIO, boxes_, 4, 48), UNIT(6, 0x222800, CONTROL_USUAL),         \
		REGISTERS(0x40, 4, 0x08, 8), FIXED(0x54, 0x38, SELECT_ENABLE),            \
		.stride = 0x8000, .channels = 2,                                          \
		.events = LIST(box_event, CLOCK(0x0101, mhz_), CLOCK(0x0001, (mhz_) / 2), \
			       CLOCK(FIXED_CONFIG, (mhz_) / 2), __VA_ARGS__)

#define IN_HALF(half_, config_, streams_)                                       \
	{                                                                       \
		.config = (config_), .streams = (streams_), .lane = (half_) + 1 \
	}

#define SUB_CHANNEL(half_, code)                                \
	IN_HALF(half_, 0xcf00 | (code), LINES(READS)),          \
		IN_HALF(half_, 0xc300 | (code), LINES(READS)),  \
		IN_HALF(half_, 0xf000 | (code), LINES(WRITES)), \
		IN_HALF(half_, 0xff00 | (code), MEMORY_ACCESSES)

static const struct box_type sapphire_channel = {
	CHANNEL(8, DDR5_4800_MHZ, TRAFFIC(0xcf05, LINES(READS)), TRAFFIC(0xf005, LINES(WRITES)),
		TRAFFIC(0xff05, MEMORY_ACCESSES), IN_HALF(0, 0x0110, LINES(READS)),
		IN_HALF(1, 0x0210, LINES(READS)), IN_HALF(0, 0x0120, LINES(WRITES)),
		IN_HALF(1, 0x0220, LINES(WRITES))),
};

static const struct box_type granite_channel = {
	CHANNEL(12, DDR5_6400_MHZ, SUB_CHANNEL(0, 0x05), SUB_CHANNEL(1, 0x06)),
};

static const struct box_type sierra_channel = {
	CHANNEL(8, DDR5_6400_MHZ, SUB_CHANNEL(0, 0x05), SUB_CHANNEL(1, 0x06)),
};

#define MEMORY_BRIDGE(table_type_) \
	UNIT(table_type_, 0x438, CONTROL_EXTENDED), REGISTERS(0x30, 8, 0x08, 8)

static const struct box_type mesh_to_memory = {
	BOX("uncore_m2m", PCI, 4, 4, 48),
	MEMORY_BRIDGE(7),
	.functions = LIST(pci_function, { 0x324a, 12, 0 }, { 0x324a, 13, 0 }, { 0x324a, 14, 0 },
			  { 0x324a, 15, 0 }),
	ONLY_CLOCK(UNCORE_MHZ),
};

static const struct box_event bridge_events[] = {
	CLOCK(0x01, UNCORE_MHZ),
	TRAFFIC(EXTENDED(1, 0x0124), LINES(READS)),
	TRAFFIC(EXTENDED(1, 0x0424), LINES(READS)),
	TRAFFIC(EXTENDED(1, 0x0125), LINES(WRITES)),
	TRAFFIC(EXTENDED(1, 0x1025), LINES(WRITES)),
	{ 0 },
};

static const struct pci_function bridge_functions[] = {
	{ 0x324a, 5, 1 },
	{ 0x324a, 5, 2 },
	{ 0x324a, 5, 3 },
	{ 0x324a, 5, 4 },
	{ 0x324a, 5, 5 },
	{ 0x324a, 5, 6 },
	{ 0x324a, 5, 7 },
	{ 0x324a, 6, 1 },
	{ 0x324a, 6, 2 },
	{ 0x324a, 6, 3 },
	{ 0x324a, 6, 4 },
	{ 0x324a, 6, 5 },
	{ 0 },
};

#define BRIDGE_TO_MEMORY(boxes_)                                    \
	BOX("uncore_b2cmi", PCI, boxes_, 4, 48), MEMORY_BRIDGE(16), \
		.channels = 2, .functions = bridge_functions, .events = bridge_events

static const struct box_type granite_bridge = { BRIDGE_TO_MEMORY(12) };
static const struct box_type sierra_bridge = { BRIDGE_TO_MEMORY(8) };

#define LINK(boxes_)                                                             \
	BOX("uncore_upi", PCI, boxes_, 4, 48), UNIT(8, 0x318, CONTROL_EXTENDED), \
		REGISTERS(0x38, 8, 0x08, 8), ONLY_CLOCK(LINK_MHZ)

static const struct box_type sapphire_link = {
	LINK(4),
	.broken_entry = true,
	.functions = LIST(pci_function, { 0x3241, 1, 1 }, { 0x3241, 2, 1 }, { 0x3241, 3, 1 },
			  { 0x3241, 4, 1 }),
};

static const struct box_type granite_link = {
	LINK(4),
	.functions = LIST(pci_function, { 0x3241, 16, 1 }, { 0x3241, 17, 1 }, { 0x3241, 18, 1 },
			  { 0x3241, 19, 1 }),
};

static const struct box_type bridge_to_link = {
	BOX("uncore_b2upi", PCI, 4, 4, 48),
	UNIT(18, 0x408, CONTROL_EXTENDED),
	REGISTERS(0x28, 8, 0x08, 8),
	.functions = LIST(pci_function, { 0x3246, 24, 0 }, { 0x3246, 25, 0 }, { 0x3246, 26, 0 },
			  { 0x3246, 27, 0 }),
	ONLY_CLOCK(UNCORE_MHZ),
};

const struct box_type *const pmodel_sapphire_rapids_boxes[] = {
	&sapphire_agent,   &sapphire_io_stack, &sapphire_ring_port, &mesh_to_pcie, &sapphire_power,
	&sapphire_channel, &mesh_to_memory,    &sapphire_link,	    NULL,
};

const struct box_type *const pmodel_granite_rapids_boxes[] = {
	&granite_agent,	  &granite_io_stack, &granite_ring_port, &granite_power,  &ubox,
	&granite_channel, &granite_link,     &granite_bridge,	 &bridge_to_link, NULL,
};

const struct box_type *const pmodel_sierra_forest_boxes[] = {
	&sierra_agent,	 &granite_io_stack, &granite_ring_port, &granite_power,	 &ubox,
	&sierra_channel, &granite_link,	    &sierra_bridge,	&bridge_to_link, NULL,
};
