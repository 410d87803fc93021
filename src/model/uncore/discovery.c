/* SPDX-License-Identifier: MIT */
/* Where the boxes are, and the PCI functions that tell a driver so. */
#include "machine.h"

#define INTEL_ID       0x8086
#define PLACEHOLDER_ID 0x0001
#define HEADER_SIZE    0x40
#define HEADER_CLASS   0x08
#define HEADER_TYPE    0x0c
#define CLASS_COUNTERS 0x11010000
#define MULTI_FUNCTION BIT(23)
#define CONTROLLERS    4

#define CLIENT_WINDOW	  UINT64_C(0xfed10000)
#define SERVER_REGION	  0x1f7
#define REGIONS_A_PACKAGE 0x4000

enum purpose {
	TELLS_NODE,
	TELLS_PACKAGE, /* a Ubox with no registers: only its bus tells */
	TELLS_CACHING_AGENTS,
	TELLS_CLIENT_WINDOW,
	TELLS_CONTROLLERS,
	TELLS_TABLE,
	TELLS_NOTHING,
};

/* The functions that have no counters. */
static const struct companion {
	uint8_t design;
	uint8_t purpose;
	struct pci_function place;
	uint8_t offset; /* of what it tells; for a table, its die */
} companions[] = {
	{ DESIGN_SANDY_BRIDGE, TELLS_CLIENT_WINDOW, { 0x0100, 0, 0 }, 0x48 },
	{ DESIGN_SANDY_BRIDGE_EP, TELLS_NODE, { 0x3ce0, 11, 0 }, 0x40 },
	{ DESIGN_SANDY_BRIDGE_EP, TELLS_NOTHING, { 0x3c86, 8, 6 }, 0 },
	{ DESIGN_SANDY_BRIDGE_EP, TELLS_NOTHING, { 0x3c96, 9, 6 }, 0 },
	{ DESIGN_SKYLAKE_SP, TELLS_NODE, { 0x2014, 8, 0 }, 0xc0 },
	{ DESIGN_SKYLAKE_SP, TELLS_CACHING_AGENTS, { 0x2083, 30, 3 }, 0x9c },
	{ DESIGN_ICE_LAKE_SP, TELLS_NODE, { 0x3450, 0, 0 }, 0xc0 },
	{ DESIGN_ICE_LAKE_SP, TELLS_CONTROLLERS, { 0x3451, 0, 1 }, 0xd0 },
	{ DESIGN_SAPPHIRE_RAPIDS, TELLS_NODE, { 0x3250, 0, 0 }, 0xc0 },
	{ DESIGN_SAPPHIRE_RAPIDS, TELLS_TABLE, { 0x09a7, 29, 1 }, 0 },
	{ DESIGN_SAPPHIRE_RAPIDS, TELLS_TABLE, { 0x09a7, 29, 2 }, 1 },
	{ DESIGN_SAPPHIRE_RAPIDS, TELLS_TABLE, { 0x09a7, 29, 3 }, 2 },
	{ DESIGN_GRANITE_RAPIDS, TELLS_TABLE, { 0x09a7, 29, 1 }, 0 },
	{ DESIGN_GRANITE_RAPIDS, TELLS_TABLE, { 0x09a7, 29, 2 }, 1 },
	{ DESIGN_GRANITE_RAPIDS, TELLS_TABLE, { 0x09a7, 29, 3 }, 2 },
	{ DESIGN_GRANITE_RAPIDS, TELLS_PACKAGE, { 0x3251, 0, 1 }, 0 },
};

#define NODE_MAP_AFTER_ID 0x14

/* Also the package of a node, since reversing is its own inverse. */
static uint32_t node_of(const struct pmukit_uncore_model *model, uint32_t package)
{
	if (model->options.flags & PMUKIT_UNCORE_MODEL_REVERSED_NODES)
		return model->options.packages - 1 - package;
	return package;
}

static uint32_t buses_a_package(const struct pmukit_uncore_model *model)
{
	return model->options.packages > 4 ? 0x20 : 0x40;
}

/* From a node's first bus to the next node's. */
static uint32_t bus_stride(const struct pmukit_uncore_model *model)
{
	return has_segments(model) ? 0x100 : buses_a_package(model);
}

/*
 * The Ubox is at one end of a package's buses and all else at the other, next to the neighbour's
 * Ubox. So a driver that looks for a bus's Ubox in the wrong direction finds the wrong package.
 */
static uint32_t bus_of(const struct pmukit_uncore_model *model, uint32_t package, bool ubox)
{
	bool last = ubox != (model->part->design == DESIGN_SKYLAKE_SP);

	return node_of(model, package) * bus_stride(model) + last * (buses_a_package(model) - 1);
}

static uint64_t client_window(uint32_t package)
{
	return (uint64_t)package << 32 | CLIENT_WINDOW;
}

static uint64_t server_region(uint32_t package)
{
	return SERVER_REGION + package * REGIONS_A_PACKAGE;
}

uint64_t pmodel_uncore_region(uint32_t package)
{
	return server_region(package) << 23;
}

static uint64_t controller_page(uint32_t controller)
{
	return 0x200 + 0x80 * controller;
}

uint64_t pmodel_uncore_base(const struct pmukit_uncore_model *model, const struct box *box)
{
	const struct box_type *type = box->type;
	uint32_t together = type->free_runs ? 1 : CHANNELS_A_CONTROLLER;

	if (type->public.space == PMUKIT_UNCORE_MODEL_MSR)
		return type->first + box->number * type->stride;
	if (type->public.space == PMUKIT_UNCORE_MODEL_PCI)
		return PMUKIT_UNCORE_MODEL_PCI_ADDRESS(
			bus_of(model, box->package, false), type->functions[box->number].device,
			type->functions[box->number].function, type->first);
	if (model->part->design == DESIGN_SANDY_BRIDGE)
		return client_window(box->package);
	if (type->unit)
		return pmodel_uncore_region(box->package) + type->first +
		       (uint64_t)box->number * type->stride;
	return (pmodel_uncore_region(box->package) | controller_page(box->number / together)
							     << 12) +
	       box->number % together * type->stride;
}

static uint64_t node_map(const struct pmukit_uncore_model *model)
{
	uint64_t map = 0;

	for (uint32_t package = 0; package < model->options.packages; package++)
		map |= (uint64_t)node_of(model, package) << 3 * package;
	return map;
}

/* Packages after the first set the bits around each field, which a driver must ignore. */
static bool tell(const struct pmukit_uncore_model *model, uint32_t package,
		 const struct companion *companion, uint32_t offset, uint64_t *value)
{
	uint32_t dword = (offset - companion->offset) / 4;
	uint64_t noise = package ? UINT32_MAX : 0;

	switch (companion->purpose) {
	case TELLS_NODE:
		*value = dword ? node_map(model) : node_of(model, package) | (noise & BITS(7, 5));
		return dword == 0 || dword == NODE_MAP_AFTER_ID / 4;
	case TELLS_CACHING_AGENTS:
		*value = model->options.present | (noise & BITS(31, 28));
		return dword == 0;
	case TELLS_CLIENT_WINDOW: /* bit 0 says that the window is open */
		*value = dword ? client_window(package) >> 32 : CLIENT_WINDOW | 1;
		return dword < 2;
	case TELLS_CONTROLLERS:
		*value = dword ? controller_page(dword - 2) | (noise & BITS(31, 11))
			       : server_region(package) | (noise & BITS(31, 29));
		return dword == 0 || dword - 2 < CONTROLLERS;
	default:
		return false;
	}
}

struct sighting {
	uint32_t id; /* 0 if the function is absent */
	const struct companion *companion;
};

/* A scan may skip a device whose function 0 is absent, so a placeholder stands in for it. */
static bool sight(const struct pci_function *place, uint32_t address, struct sighting *sighting)
{
	uint64_t function = FIELD(address, 14, 12);

	if (place->device != FIELD(address, 19, 15))
		return false;
	if (place->function == function)
		sighting->id = place->id;
	else if (!function && !sighting->id)
		sighting->id = PLACEHOLDER_ID;
	return place->function == function;
}

static struct sighting look(const struct pmukit_uncore_model *model, uint32_t package,
			    uint32_t address)
{
	struct sighting sighting = { 0 };
	uint32_t bus = address >> 20;

	for (const struct companion *row = companions; row < companions + LENGTH(companions); row++)
		if (row->design == model->part->design &&
		    (row->purpose != TELLS_TABLE || row->offset < dies_of(model)) &&
		    bus == bus_of(model, package, row->purpose <= TELLS_PACKAGE) &&
		    sight(&row->place, address, &sighting))
			sighting.companion = row;
	if (bus != bus_of(model, package, false))
		return sighting;
	for (const struct box_type *const *type = model->part->types; *type; type++)
		for (uint32_t i = 0; (*type)->functions && i < (*type)->boxes; i++)
			sight(&(*type)->functions[i], address, &sighting);
	return sighting;
}

bool pmodel_uncore_describe(const struct pmukit_uncore_model *model, struct access *access)
{
	uint32_t bus = access->address >> 20, node = bus / bus_stride(model);
	uint32_t offset = access->address & 0xfff;
	struct sighting sighting;
	uint64_t value = 0;

	/* A scan asks for every function, and only a package's first and last bus have any. */
	if (node >= model->options.packages || (bus + 1) % buses_a_package(model) > 1)
		return false;
	sighting = look(model, node_of(model, node), access->address);
	if (!sighting.id)
		return false;

	if (offset == 0)
		value = sighting.id << 16 | INTEL_ID;
	else if (offset == HEADER_CLASS)
		value = CLASS_COUNTERS;
	else if (offset == HEADER_TYPE)
		value = MULTI_FUNCTION;
	else if (sighting.companion && sighting.companion->purpose == TELLS_TABLE)
		return pmodel_uncore_table_function(node_of(model, node),
						    sighting.companion->offset, access);
	else if (offset >= HEADER_SIZE &&
		 !(sighting.companion &&
		   tell(model, node_of(model, node), sighting.companion, offset, &value)))
		return access_refuse(access, "the function has no such register");
	return pmodel_access_read_only(access, value);
}
