/* SPDX-License-Identifier: MIT */
/* The boxes of Sandy Bridge-EP. */
#include "boxes.h"

#define BOX_CONTROL(address)                                                                    \
	.box_control = (address), .box_control_bits = BOX_RESET_CONTROLS | BOX_RESET_COUNTERS | \
						      BOX_FREEZE | BOX_FREEZE_ENABLE

#define FILTER_THREAD BITS(4, 0)
#define FILTER_NODE   BITS(17, 10)
#define FILTER_STATE  BITS(22, 18)
#define FILTER_OPCODE BITS(31, 23)

#define INVALID	      BIT(18)
#define OWNERSHIP     (UINT64_C(0x180) << 23)
#define CODE_READ     (UINT64_C(0x181) << 23)
#define DATA_READ     (UINT64_C(0x182) << 23)
#define MEMORY_MHZ    800
#define POWER_MHZ     800
#define LINK_MHZ      1000
#define MATCH(offset) PMUKIT_UNCORE_MODEL_PCI_ADDRESS(0, 0, 4, offset) /* four functions on */

static const struct box_type ubox = {
	BOX("uncore_ubox", MSR, 1, 2, 44),
	REGISTERS(0xc10, 1, 0xc16, 1),
	FIXED(0xc08, 0xc09, SELECT_ENABLE),
	SERVER_FIELDS(CONTROL_EVENT | CONTROL_COMPARE(28)),
	.events = LIST(box_event, CLOCK(FIXED_CONFIG, UNCORE_MHZ), CLOCK(0x00, UNCORE_MHZ)),
};

static const struct box_constraint cbox_constraints[] = {
	{ 0x01, 0x01, 0x1 }, { 0x02, 0x02, 0x3 }, { 0x04, 0x05, 0x3 }, { 0x07, 0x07, 0x3 },
	{ 0x09, 0x09, 0x3 }, { 0x11, 0x11, 0x1 }, { 0x12, 0x13, 0x3 }, { 0x1b, 0x1e, 0xc },
	{ 0x1f, 0x1f, 0xe }, { 0x21, 0x21, 0x3 }, { 0x23, 0x23, 0x3 }, { 0x31, 0x35, 0x3 },
	{ 0x36, 0x36, 0x1 }, { 0x37, 0x39, 0x3 }, { 0x3b, 0x3b, 0x1 }, { 0 },
};

/* Unit mask bit 6 qualifies by node, and bit 0 by state or opcode. */
static const struct filter_use cbox_filter_uses[] = {
	{ CONTROL_THREAD, CONTROL_THREAD, FILTER_THREAD },
	{ 0x4034, 0x40fc, FILTER_NODE },
	{ 0x0134, 0x01ff, FILTER_STATE },
	{ 0x0135, 0xbdff, FILTER_OPCODE },
	{ 0x0136, 0xbdff, FILTER_OPCODE },
	{ 0 },
};

static const struct box_event cbox_events[] = {
	CLOCK(0x00, UNCORE_MHZ),
	FILTERED(0x0334, FILTER_STATE, LOOKUPS(LOAD)),
	FILTERED(0x0334, FILTER_STATE & ~INVALID, LINES(LOAD_HITS)),
	FILTERED(0x0334, INVALID, LINES(LOAD_MISSES)),
	FILTERED(0x0534, FILTER_STATE, LINES(WRITEBACKS)),
	FILTERED(0x0135, OWNERSHIP, LOOKUPS(STORE)),
	FILTERED(0x0135, CODE_READ, LOOKUPS(FETCH)),
	FILTERED(0x0135, DATA_READ, LOOKUPS(LOAD)),
	FILTERED(0x0335, OWNERSHIP, LINES(STORE_MISSES)),
	FILTERED(0x0335, CODE_READ, LINES(FETCH_MISSES)),
	FILTERED(0x0335, DATA_READ, LINES(LOAD_MISSES)),
	TRAFFIC(0x0a35, ALL_MISSES),
	TRAFFIC(0x1035, LINES(WRITEBACKS)),
	TRAFFIC(0x0137, LINES(WRITES)),
	{ 0 },
};

static const struct box_type cbox = {
	BOX("uncore_cbox", MSR, 8, 4, 44),
	BOX_CONTROL(0xd04),
	REGISTERS(0xd10, 1, 0xd16, 1),
	SERVER_FIELDS(CONTROL_USUAL | CONTROL_THREAD),
	.population = BOXES_ONE_A_CORE,
	.stride = 0x20,
	.filter = { 0xd14 },
	.filter_bits = { FILTER_THREAD | FILTER_NODE | FILTER_STATE | FILTER_OPCODE },
	.filter_uses = cbox_filter_uses,
	.constraints = cbox_constraints,
	.events = cbox_events,
};

static const struct box_type power_controller = {
	BOX("uncore_pcu", MSR, 1, 4, 48),
	BOX_CONTROL(0xc24),
	REGISTERS(0xc30, 1, 0xc36, 1),
	SERVER_FIELDS(CONTROL_POWER),
	.traits = TRAIT_BANDS,
	.filter = { 0xc34 },
	.filter_bits = { UINT32_MAX },
	.events = LIST(box_event, CLOCK(0x00, POWER_MHZ)),
};

static const struct box_event home_agent_events[] = {
	CLOCK(0x00, UNCORE_MHZ),	TRAFFIC(0x0301, LINES(READS)),
	TRAFFIC(0x0c01, LINES(WRITES)), TRAFFIC(0x011a, LINES(WRITES)),
	TRAFFIC(0x0f1a, LINES(WRITES)), { 0 },
};

static const struct box_type home_agent = {
	BOX("uncore_ha", PCI, 1, 4, 48),
	PCI_REGISTERS,
	SERVER_FIELDS(CONTROL_USUAL),
	.filter = { 0x40, 0x44, 0x48 },
	.filter_bits = { UINT32_MAX, UINT32_MAX, UINT32_MAX },
	.functions = LIST(pci_function, { 0x3c46, 14, 1 }),
	.events = home_agent_events,
};

static const struct box_type memory_channel = {
	BOX("uncore_imc", PCI, 4, 4, 48),
	PCI_MEMORY_CHANNEL(MEMORY_MHZ),
	.functions = LIST(pci_function, { 0x3cb0, 16, 0 }, { 0x3cb1, 16, 1 }, { 0x3cb4, 16, 4 },
			  { 0x3cb5, 16, 5 }),
};

static const struct box_type link = {
	BOX("uncore_qpi", PCI, 2, 4, 48),
	PCI_REGISTERS,
	SERVER_FIELDS(CONTROL_USUAL | BIT(21)),
	.traits = TRAIT_PACKET_MATCH,
	.filter = { MATCH(0x228), MATCH(0x22c), MATCH(0x238), MATCH(0x23c) },
	.filter_bits = { UINT32_MAX, UINT32_MAX, UINT32_MAX, UINT32_MAX },
	.functions = LIST(pci_function, { 0x3c41, 8, 2 }, { 0x3c42, 9, 2 }),
	.events = LIST(box_event, CLOCK(0x14, LINK_MHZ)),
};

static const struct box_type ring_to_pcie = {
	BOX("uncore_r2pcie", PCI, 1, 4, 44),
	PCI_REGISTERS,
	SERVER_FIELDS(CONTROL_USUAL),
	.functions = LIST(pci_function, { 0x3c43, 19, 1 }),
	.constraints = LIST(box_constraint, { 0x10, 0x11, 0x3 }, { 0x12, 0x12, 0x1 },
			    { 0x23, 0x26, 0x3 }, { 0x32, 0x34, 0x3 }),
	.events = LIST(box_event, CLOCK(0x01, UNCORE_MHZ)),
};

static const struct box_type ring_to_link = {
	BOX("uncore_r3qpi", PCI, 2, 3, 44),
	PCI_REGISTERS,
	SERVER_FIELDS(CONTROL_USUAL),
	.functions = LIST(pci_function, { 0x3c44, 19, 5 }, { 0x3c45, 19, 6 }),
	.constraints = LIST(box_constraint, { 0x10, 0x12, 0x3 }, { 0x13, 0x13, 0x1 },
			    { 0x20, 0x26, 0x3 }, { 0x28, 0x34, 0x3 }, { 0x36, 0x39, 0x3 }),
	.events = LIST(box_event, CLOCK(0x01, UNCORE_MHZ)),
};

const struct box_type *const pmodel_sandy_bridge_ep_boxes[] = {
	&ubox, &cbox,	      &power_controller, &home_agent, &memory_channel,
	&link, &ring_to_pcie, &ring_to_link,	 NULL,
};
