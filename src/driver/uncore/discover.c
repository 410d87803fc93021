/* SPDX-License-Identifier: MIT */
/* Finds the boxes that each package has, from CPUID and PCI space. */
#include "discover.h"

#define NR_BUSES     256
#define NR_SLOTS     256
#define INTEL	     0x8086
#define NO_PACKAGE   UINT8_MAX
#define NODE_ID_BITS 3
#define NR_NODE_IDS  8

#define CHA_BITMAP	   0x9C
#define CLIENT_BAR	   0x48
#define SERVER_BAR	   0xD0
#define CONTROLLER_OFFSETS 0xD8

void pk_box_found(struct row row, unsigned int number, uint64_t base, unsigned int nr_counters)
{
	const struct box_type *type = row.type;
	bool fixed = type->fixed_width && (!number || !(type->quirks & QUIRK_ONE_FIXED));
	struct box *box = &row.boxes[number];

	box->type = type;
	box->number = (uint8_t)number;
	box->base = base;
	box->counters = LOW_BITS(min_u64(nr_counters, MAX_GENERAL)) | (fixed ? BIT(FIXED) : 0);
}

static void found_in_msrs(struct row row, unsigned int count)
{
	for (unsigned int number = 0; number < count && number < row.type->max_boxes; number++)
		pk_box_found(row, number, number * row.type->box_stride, row.type->nr_counters);
}

/* Nothing answers at an empty channel's address, so it reads as all ones. */
void pk_box_found_in_mmio(const struct pmukit_uncore *uncore, struct row row, unsigned int number,
			  uint64_t base)
{
	const struct pmukit_uncore_host *host = &uncore->host;
	const struct box_type *type = row.type;

	if (!host->read_mmio)
		return;
	if (host->map_mmio && !host->map_mmio(uncore->context, base, type->window))
		return;
	if (type->box_values &&
	    (uint32_t)host->read_mmio(uncore->context, base + type->box_control, 4) == UINT32_MAX)
		return;
	pk_box_found(row, number, base, type->nr_counters);
}

static void follow_client_bar(const struct pmukit_uncore *uncore, struct row row, uint32_t address)
{
	uint64_t high = read_pci(uncore, address, CLIENT_BAR + 4);
	uint64_t base = (high << 32 | read_pci(uncore, address, CLIENT_BAR)) & BITS(63, 12);

	if (base)
		pk_box_found_in_mmio(uncore, row, 0, base);
}

static void follow_server_bar(const struct pmukit_uncore *uncore, struct row row, uint32_t address)
{
	const struct box_type *type = row.type;
	uint64_t base = (read_pci(uncore, address, SERVER_BAR) & BITS(28, 0)) << 23;

	for (unsigned int number = 0; base && number < type->max_boxes; number++) {
		unsigned int controller = number / type->channels;
		uint32_t offset = read_pci(uncore, address, CONTROLLER_OFFSETS + 4 * controller);
		uint32_t block = type->first_block + number % type->channels * type->window;

		pk_box_found_in_mmio(uncore, row, number,
				     (base | (offset & BITS(10, 0)) << 12) + block);
	}
}

static void adopt(const struct pmukit_uncore *uncore, struct row row, uint32_t address, uint32_t id)
{
	const struct box_type *type = row.type;

	for (unsigned int i = 0; type->sites && type->sites[i].id; i++) {
		const struct site *site = &type->sites[i];

		if (id == site->filter_id) {
			row.boxes[i].filter_site = address;
			row.boxes[i].has_filter_site = true;
		}
		if (id != site->id || (site->slot != ANY_SLOT && site->slot != address % NR_SLOTS))
			continue;
		if (type->census == CENSUS_SITES)
			pk_box_found(row, i, address, type->nr_counters);
		else if (type->census == CENSUS_BITMAP)
			found_in_msrs(row, count_bits(read_pci(uncore, address, CHA_BITMAP) &
						      LOW_BITS(type->max_boxes)));
		else if (type->census == CENSUS_CLIENT_BAR)
			follow_client_bar(uncore, row, address);
		else
			follow_server_bar(uncore, row, address);
	}
}

uint32_t pk_intel_device(const struct pmukit_uncore *uncore, uint32_t address)
{
	uint32_t ids = read_pci(uncore, address, 0);

	return field(ids, 15, 0) == INTEL ? field(ids, 31, 16) : NOT_INTEL;
}

static uint8_t package_of_ubox(const struct pmukit_uncore *uncore, uint32_t address)
{
	uint32_t node = read_pci(uncore, address, uncore->part.ubox.node_id) % NR_NODE_IDS;
	uint32_t map = read_pci(uncore, address, uncore->part.ubox.node_map);

	for (uint8_t package = 0; package < NR_NODE_IDS; package++, map >>= NODE_ID_BITS)
		if (map % NR_NODE_IDS == node)
			return package;
	return NO_PACKAGE;
}

struct bus {
	bool has_intel_devices;
	uint8_t package;
};

/*
 * Firmware hides single functions, function 0 among them, so none can be skipped. Where no node
 * map names the packages, they are numbered on from @first_package.
 * Return: how many Uboxes the segment has.
 */
static uint8_t map_buses(const struct pmukit_uncore *uncore, uint32_t segment,
			 uint8_t first_package, struct bus buses[NR_BUSES])
{
	const struct ubox *ubox = &uncore->part.ubox;
	uint8_t package = NO_PACKAGE, nr_seen = 0;

	for (uint32_t i = 0; i < NR_BUSES; i++) {
		uint32_t bus = ubox->owns_buses_above ? i : NR_BUSES - 1 - i;
		uint32_t first = PMUKIT_PCI_ADDRESS(segment * NR_BUSES + bus, 0, 0);

		buses[bus].has_intel_devices = false;
		for (uint32_t address = first; address < first + NR_SLOTS; address++) {
			uint32_t id = pk_intel_device(uncore, address);

			if (id == NOT_INTEL)
				continue;
			buses[bus].has_intel_devices = true;
			if (id != ubox->id)
				continue;
			package = ubox->node_map ? package_of_ubox(uncore, address) : nr_seen;
			nr_seen++;
		}
		buses[bus].package = package;
	}
	for (struct bus *bus = buses; bus < buses + NR_BUSES; bus++) {
		/* A table needs no Ubox above it where only one package can own it. */
		if (bus->package == NO_PACKAGE && uncore->part.table_function && nr_seen == 1)
			bus->package = package;
		if (bus->package == NO_PACKAGE && uncore->part.table_function &&
		    uncore->nr_packages == 1)
			bus->package = 0;
		else if (bus->package != NO_PACKAGE && !ubox->node_map)
			/* If the buses were visited from the top, the count ran backwards. */
			bus->package =
				(uint8_t)(first_package + (ubox->owns_buses_above
								   ? bus->package
								   : nr_seen - 1 - bus->package));
	}
	return nr_seen;
}

/* @package is NULL for a bus that no Ubox claims. */
static void scan_bus(struct pmukit_uncore *uncore, struct domain *package, uint32_t first)
{
	for (uint32_t address = first; address < first + NR_SLOTS; address++) {
		uint32_t id = pk_intel_device(uncore, address);

		if (id != NOT_INTEL && id == uncore->part.table_function)
			pk_tables_follow(uncore, package, address);
		if (id != NOT_INTEL && package)
			for_each_row(row, package)
				adopt(uncore, row, address, id);
	}
}

static void scan_pci(struct pmukit_uncore *uncore)
{
	struct bus buses[NR_BUSES];
	uint8_t nr_uboxes = 0;

	for_each_bit(segment, uncore->pci_segments) {
		nr_uboxes += map_buses(uncore, (uint32_t)segment, nr_uboxes, buses);
		for (uint32_t bus = 0; bus < NR_BUSES; bus++) {
			uint32_t first = PMUKIT_PCI_ADDRESS(segment * NR_BUSES + bus, 0, 0);

			if (!buses[bus].has_intel_devices)
				continue;
			if (buses[bus].package < uncore->nr_packages)
				scan_bus(uncore, &uncore->domains[buses[bus].package], first);
			else if (buses[bus].package == NO_PACKAGE && uncore->part.table_function)
				scan_bus(uncore, NULL, first);
		}
	}
}

void pk_uncore_discover(struct pmukit_uncore *uncore, uint32_t cpu)
{
	bool uses_tables = uncore->part.table_function, uses_pci = uses_tables;

	if (uses_tables)
		pk_tables_begin(uncore);
	for (uint32_t package = 0; package < uncore->nr_packages; package++) {
		for_each_row(row, &uncore->domains[package]) {
			/* Each timer walks the boxes, so leave out the places that no type has. */
			uncore->domains[package].end = row.boxes + row.type->max_boxes;
			uses_pci |= row.type->sites != NULL;
			if (row.type->census == CENSUS_ALL)
				found_in_msrs(row, row.type->max_boxes);
			else if (row.type->census == CENSUS_CORES)
				found_in_msrs(row, uncore->nr_cores);
		}
	}
	for_each_row(row, &uncore->domains[0]) {
		if (row.type->census != CENSUS_AMD_L3)
			continue;
		for (uint32_t i = uncore->nr_packages; i < uncore->nr_domains; i++)
			found_in_msrs((struct row){ row.type, uncore->domains[i].boxes }, 1);
	}
	if (uses_pci && uncore->host.read_pci)
		scan_pci(uncore);
	if (uses_tables)
		pk_tables_end(uncore, cpu);
}

/* The active controllers share the counters equally, and have their registers in sequence. */
static void found_controllers(struct row row, unsigned int nr_counters, unsigned int count)
{
	unsigned int each = count ? nr_counters / count : 0;

	for (unsigned int number = 0; each && number < count; number++)
		pk_box_found(row, number, number * each * row.type->control_stride, each);
}

/* Learns what only one of the package's own CPUs can tell. It runs on @cpu. */
void pk_uncore_survey(struct pmukit_uncore *uncore, uint32_t cpu)
{
	struct domain *package = uncore->cpus[cpu].domains[PACKAGE];
	uint32_t id[4];

	if (package->surveyed)
		return;
	package->surveyed = true;
	for_each_row(row, package) {
		if (row.type->census != CENSUS_AMD_FABRIC && row.type->census != CENSUS_AMD_UMC)
			continue;
		uncore->host.cpuid(uncore->context, cpu, AMD_PERFMON_LEAF, 0, id);
		if (row.type->census == CENSUS_AMD_UMC)
			found_controllers(row, field(id[EBX], 23, 16), count_bits(id[ECX]));
		else if (field(id[EBX], 15, 10))
			pk_box_found(row, 0, 0, field(id[EBX], 15, 10));
	}
	pk_uncore_publish(uncore);
}
