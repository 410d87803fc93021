/* SPDX-License-Identifier: MIT */
/*
 * Reads Intel's discovery tables, in which a package from Sapphire Rapids on lists its boxes.
 *
 * A table says which registers the driver will write, so every entry is checked before it is
 * believed. And a sum over some of a type's boxes would pass for all, so a bad entry withdraws its
 * whole type, and a bad or missing table every box.
 */
#include "discover.h"

#define FIRST_CAPABILITY  0x100
#define CONFIG_SPACE	  0x1000
#define CONFIG_HEADER	  0x40
#define CAPABILITY_DVSEC  0x23
#define DVSEC_ID	  0x8
#define DVSEC_TABLE	  0xC
#define DVSEC_ID_COUNTERS 1
#define DVSEC_SIZE	  0x10

#define FIRST_BAR	0x10
#define NR_BARS		6
#define BAR_IS_IO	BIT(0)
#define BAR_IS_64_BITS	BIT(2)
#define BAR_ADDRESS	BITS(63, 4)
#define LOWEST_ADDRESS	BIT(20)
#define HIGHEST_ADDRESS BIT(52)

/* Below these are the cores' MSRs, which no table has a reason to name. */
#define LOWEST_MSR  0x2000
#define HIGHEST_MSR 0x10000

#define ENTRY_WORDS 3
#define MIN_WIDTH   36
#define MAX_WIDTH   52

/* The first entry describes the table and the global control; each of the others, one box. */
struct table_entry {
	uint64_t layout;
	uint64_t address;
	uint64_t identity;
};

enum access_type {
	ACCESS_MSR,
	ACCESS_MMIO,
	ACCESS_PCI
};

static char *append(char *to, const char *end, const char *text)
{
	while (*text && to < end)
		*to++ = *text++;
	return to;
}

/* The first problem stands, unless a later one is of the whole uncore. */
static void keep_problem(struct discovery *tables, const char *subject, const char *problem)
{
	const char *end = tables->problem + sizeof(tables->problem) - 1;

	*append(append(tables->problem, end, subject), end, problem) = '\0';
}

static void refuse_all(struct discovery *tables, const char *problem)
{
	if (!tables->refused)
		keep_problem(tables, "", problem);
	tables->refused = true;
}

static void refuse_type(struct discovery *tables, unsigned int index, const char *problem)
{
	if (!tables->problem[0])
		keep_problem(tables, tables->types[index].name, problem);
	tables->refused_types |= BIT(index);
}

const char *pmukit_uncore_problem(const struct pmukit_uncore *uncore)
{
	return uncore->tables.problem[0] ? uncore->tables.problem : NULL;
}

/* The part's types say what the events are, and copies of them take the tables' layouts. */
void pk_tables_begin(struct pmukit_uncore *uncore)
{
	for (unsigned int i = 0; uncore->part.types[i]; i++) {
		uncore->tables.types[i] = *uncore->part.types[i];
		uncore->part.types[i] = &uncore->tables.types[i];
	}
	if (!uncore->host.read_pci || !uncore->host.read_mmio)
		refuse_all(&uncore->tables,
			   "the discovery table needs PCI and memory-mapped access");
}

/* A run of registers, in the units of its space: MSRs, or bytes. */
struct register_span {
	uint32_t first;
	uint32_t size;
};

/* Return: the offset past the box's last register, or 0 if two of its registers overlap. */
static uint32_t extent_of(const struct box_type *type)
{
	uint32_t control_size = type->space == SPACE_MSR ? 1 : 4;
	const struct register_span spans[] = {
		{ 0, control_size },
		{ type->control, (uint32_t)type->nr_counters * type->control_stride },
		{ type->counter, (uint32_t)type->nr_counters * type->counter_stride },
		{ type->fixed_control, type->fixed_width ? control_size : 0 },
		{ type->fixed_counter, type->fixed_width ? type->counter_stride : 0 },
		{ type->filter ? type->filter->registers[0] : 0, type->filter ? control_size : 0 },
	};
	uint32_t extent = 0;

	for (const struct register_span *span = spans; span < spans + ARRAY_SIZE(spans); span++) {
		for (const struct register_span *other = spans; other < span; other++)
			if (span->first < other->first + other->size &&
			    other->first < span->first + span->size)
				return 0;
		extent = (uint32_t)max_u64(extent, span->first + span->size);
	}
	return extent;
}

/* The type's first entry sets its layout. Return: NULL, or what is wrong. */
static const char *take_layout(struct box_type *type, uint64_t layout)
{
	static const uint8_t access_of[] = {
		[SPACE_MSR] = ACCESS_MSR, [SPACE_PCI] = ACCESS_PCI, [SPACE_MMIO] = ACCESS_MMIO
	};
	uint32_t nr_counters = field(layout, 7, 0), control = field(layout, 15, 8);
	uint32_t width = field(layout, 23, 16), counter = field(layout, 31, 24);

	if (field(layout, 63, 62) != access_of[type->space])
		return ": the discovery table puts a box in the wrong kind of register";
	if (!nr_counters || nr_counters > MAX_GENERAL || width < MIN_WIDTH || width > MAX_WIDTH)
		return ": the discovery table gives an impossible number or width of counters";
	if (type->width && (type->width != width || type->nr_counters != nr_counters ||
			    type->control != control || type->counter != counter))
		return ": the discovery table's entries disagree on the layout";
	type->nr_counters = (uint8_t)nr_counters;
	type->width = (uint8_t)width;
	type->control = control;
	type->counter = counter;
	type->window = extent_of(type);
	if (!type->window ||
	    (type->space != SPACE_MSR && (control % 4 || counter % type->counter_stride)))
		return ": the discovery table's registers overlap or are misaligned";
	return NULL;
}

static bool is_mappable(uint64_t address)
{
	return address >= LOWEST_ADDRESS && address < HIGHEST_ADDRESS && address % 8 == 0;
}

static const char *check_address(const struct box_type *type, uint64_t address)
{
	uint64_t offset = address % CONFIG_SPACE;
	bool possible;

	if (type->space == SPACE_MSR)
		possible = address >= LOWEST_MSR && address <= HIGHEST_MSR - type->window;
	else if (type->space == SPACE_MMIO)
		possible = is_mappable(address);
	else
		possible = !(address >> 31) && offset % 4 == 0 && offset >= CONFIG_HEADER &&
			   offset + type->window <= CONFIG_SPACE;
	return possible ? NULL : ": the discovery table gives an impossible address";
}

/* The same box of another package. */
static struct box *peer_in(const struct domain *package, const struct box *box)
{
	return package->boxes + (box - box->domain->boxes);
}

#define for_each_package(package, uncore)                                            \
	for (struct domain *package = (uncore)->domains; /* NOLINT(*-parentheses) */ \
	     (package) < (uncore)->domains + (uncore)->nr_packages; (package)++)

/* Return: a box of the row's type that was listed with registers at @address, or NULL. */
static const struct box *find_overlap(struct row row, uint64_t address)
{
	const struct domain *own = row.boxes->domain;
	uint64_t size = row.type->window;

	for_each_package(package, own->uncore)
	{
		const struct box *box = peer_in(package, row.boxes);

		if (row.type->space == SPACE_MSR && package != own)
			continue;
		for (const struct box *end = box + row.type->max_boxes; box < end; box++)
			if (box->listed_at && address < box->listed_at + size &&
			    box->listed_at < address + size)
				return box;
	}
	return NULL;
}

/*
 * As in Linux, boxes are numbered as their ids first appear, and an id has the same number in
 * every package. Return: max_boxes if there is no room.
 */
static unsigned int number_for(struct row row, uint16_t id)
{
	unsigned int number = 0;

	for (; number < row.type->max_boxes; number++) {
		const struct box *box = &row.boxes[number], *peer = NULL;

		if (box->listed_at)
			continue;
		for_each_package(package, box->domain->uncore) if (peer_in(package, box)->listed_at)
			peer = peer_in(package, box);
		if (!peer || peer->id == id)
			break;
	}
	return number;
}

static void place_box(struct row row, unsigned int number, uint64_t address, uint16_t id)
{
	struct box *box = &row.boxes[number];
	const struct pmukit_uncore *uncore = box->domain->uncore;
	uint32_t function = field(address, 30, 12);

	box->listed_at = address;
	box->id = id;
	if (row.type->space == SPACE_MSR) {
		pk_box_found(row, number, address, row.type->nr_counters);
	} else if (row.type->space == SPACE_MMIO) {
		pk_box_found_in_mmio(uncore, row, number, address);
	} else if (pk_intel_device(uncore, function) != NOT_INTEL) {
		pk_box_found(row, number, function, row.type->nr_counters);
		box->pci_offset = (uint16_t)(address % CONFIG_SPACE);
	}
}

static const char *take_box(struct row row, struct box_type *type, const struct table_entry *entry)
{
	const char *problem = take_layout(type, entry->layout);
	uint16_t id = (uint16_t)field(entry->identity, 31, 16);
	const struct box *other;
	unsigned int number;

	if (!problem)
		problem = check_address(type, entry->address);
	if (problem)
		return problem;
	if (type->space == SPACE_PCI &&
	    !(row.boxes->domain->uncore->pci_segments & BIT(field(entry->address, 30, 28))))
		return ": the discovery table puts a box in a PCI segment that is out of reach";
	other = find_overlap(row, entry->address);
	if (other && other->domain == row.boxes->domain && other->listed_at == entry->address &&
	    other->id == id)
		return NULL; /* listed again */
	if (other)
		return ": the discovery table gives two boxes the same registers";
	number = number_for(row, id);
	if (number == type->max_boxes)
		return ": the discovery table lists more boxes than there is room for";
	place_box(row, number, entry->address, id);
	return NULL;
}

/* Types that the driver does not know are passed over. */
static void take_entry(struct domain *package, const struct table_entry *entry)
{
	struct discovery *tables = &package->uncore->tables;

	for_each_row(row, package) {
		unsigned int index = index_of(row, &package->uncore->part);
		const char *problem;

		if (row.type->census != CENSUS_TABLE || (tables->refused_types & BIT(index)) ||
		    row.type->table_type != field(entry->identity, 15, 0))
			continue;
		problem = take_box(row, &tables->types[index], entry);
		if (problem)
			refuse_type(tables, index, problem);
	}
}

static uint64_t read_word(const struct pmukit_uncore *uncore, uint64_t address)
{
	uint64_t low = (uint32_t)uncore->host.read_mmio(uncore->context, address, 4);

	return uncore->host.read_mmio(uncore->context, address + 4, 4) << 32 | low;
}

/* Return: false for an empty entry, which a box that is fused off leaves. */
static bool read_entry(const struct pmukit_uncore *uncore, uint64_t address,
		       struct table_entry *entry)
{
	entry->layout = read_word(uncore, address);
	entry->address = read_word(uncore, address + 8);
	entry->identity = read_word(uncore, address + 16);
	return entry->layout && entry->address && entry->layout != UINT64_MAX &&
	       entry->address != UINT64_MAX && entry->identity != UINT64_MAX;
}

static bool map(const struct pmukit_uncore *uncore, uint64_t address, uint32_t bytes)
{
	return !uncore->host.map_mmio || uncore->host.map_mmio(uncore->context, address, bytes);
}

static const char *read_table(struct domain *package, uint64_t address)
{
	static const char unmapped[] = "the discovery table cannot be mapped";
	const struct pmukit_uncore *uncore = package->uncore;
	uint32_t stride, nr_entries;
	struct table_entry entry;

	if (package->nr_tables == MAX_TABLES)
		return "a package has too many discovery tables";
	if (!map(uncore, address, sizeof(entry)))
		return unmapped;
	if (!read_entry(uncore, address, &entry))
		return "the discovery table is blank";
	stride = 8 * field(entry.layout, 15, 8);
	nr_entries = field(entry.layout, 25, 16);
	if (stride < 8 * ENTRY_WORDS || !nr_entries)
		return "the discovery table's header gives an impossible size";
	if (field(entry.layout, 63, 62) != ACCESS_MSR)
		entry.address = 0;
	else if (entry.address < LOWEST_MSR || entry.address >= HIGHEST_MSR)
		return "the discovery table's header gives an impossible global control";
	if (!map(uncore, address, (1 + nr_entries) * stride))
		return unmapped;
	package->global_freezes[package->nr_tables++] = (uint16_t)entry.address;
	for (uint64_t i = 1; i <= nr_entries; i++)
		if (read_entry(uncore, address + i * stride, &entry))
			take_entry(package, &entry);
	return NULL;
}

/* @bar is the capability's whole dword, whose bits above the BAR's number must be 0. */
static const char *follow_bar(const struct pmukit_uncore *uncore, struct domain *package,
			      uint32_t function, uint32_t bar)
{
	uint64_t value =
		bar < NR_BARS ? read_pci(uncore, function, FIRST_BAR + 4 * bar) : BAR_IS_IO;

	if ((value & BAR_IS_IO) || ((value & BAR_IS_64_BITS) && bar == NR_BARS - 1))
		return "the discovery capability names no memory BAR";
	if (value & BAR_IS_64_BITS)
		value |= (uint64_t)read_pci(uncore, function, FIRST_BAR + 4 * (bar + 1)) << 32;
	if (!is_mappable(value & BAR_ADDRESS))
		return "the firmware has given the discovery table no address";
	if (!package)
		return "no Ubox says which package a discovery table belongs to";
	return read_table(package, value & BAR_ADDRESS);
}

/* Functions with the same id also offer telemetry and the like, each in a capability. */
void pk_tables_follow(struct pmukit_uncore *uncore, struct domain *package, uint32_t address)
{
	uint32_t offset = FIRST_CAPABILITY, steps = 0;

	while (offset >= FIRST_CAPABILITY && !uncore->tables.refused) {
		uint32_t header = read_pci(uncore, address, offset);
		const char *problem = NULL;

		if (header == UINT32_MAX)
			return;
		if (++steps > CONFIG_SPACE / 4)
			problem = "the discovery function's capabilities form a loop";
		else if (field(header, 15, 0) == CAPABILITY_DVSEC &&
			 offset + DVSEC_SIZE <= CONFIG_SPACE &&
			 field(read_pci(uncore, address, offset + DVSEC_ID), 15, 0) ==
				 DVSEC_ID_COUNTERS)
			problem = follow_bar(uncore, package, address,
					     read_pci(uncore, address, offset + DVSEC_TABLE));
		if (problem)
			refuse_all(&uncore->tables, problem);
		offset = 4 * field(header, 31, 22);
	}
}

/*
 * Some Sapphire Rapids firmware lists the wrong number of CHAs. An MSR has the right one, except
 * on the largest Emerald Rapids, where it is 0 and the table is right.
 */
static void correct_count(struct row row, uint64_t count)
{
	uint64_t first = row.boxes[0].listed_at;

	for (unsigned int number = 0; first && count && number < row.type->max_boxes; number++) {
		uint64_t address = first + (uint64_t)number * row.type->box_stride;

		if (number >= count)
			row.boxes[number].type = NULL;
		else if (!row.boxes[number].listed_at && !check_address(row.type, address) &&
			 !find_overlap(row, address))
			place_box(row, number, address, (uint16_t)number);
	}
}

static void settle_type(struct pmukit_uncore *uncore, unsigned int index, struct row first,
			uint32_t cpu)
{
	struct discovery *tables = &uncore->tables;
	struct box_type *type = &tables->types[index];
	bool refused = tables->refused || (tables->refused_types & BIT(index)), several = false;
	uint64_t count = 0;

	if (!refused && type->count_msr)
		count = uncore->host.read_msr(uncore->context, cpu, type->count_msr);
	for_each_package(package, uncore)
	{
		struct row row = { type, peer_in(package, first.boxes) };

		correct_count(row, count <= type->max_boxes ? count : 0);
		for (unsigned int number = 0; number < type->max_boxes; number++) {
			if (refused)
				row.boxes[number].type = NULL;
			several |= number && row.boxes[number].listed_at;
		}
	}
	if (type->census == CENSUS_TABLE && !several)
		type->quirks |= QUIRK_UNNUMBERED;
}

void pk_tables_end(struct pmukit_uncore *uncore, uint32_t cpu)
{
	for (uint32_t i = 0; i < uncore->nr_cpus; i++)
		if (!uncore->cpus[i].domains[PACKAGE]->nr_tables)
			refuse_all(&uncore->tables,
				   "a package has no discovery table; the firmware may hide it");
	for_each_row(row, &uncore->domains[0])
		settle_type(uncore, index_of(row, &uncore->part), row, cpu);
}
