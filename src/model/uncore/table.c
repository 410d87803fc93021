/* SPDX-License-Identifier: MIT */
/* Intel's discovery tables, and the PCI Express function that points to each. */
#include "machine.h"

#define TABLE_SIZE  0x4000
#define ENTRY_SIZE  32
#define ENTRY_WORDS 3

/* The largest Sapphire Rapids has this many, and some firmware lists them on every part. */
#define AGENTS_OF_A_FULL_DIE 60

#define STATUS_HAS_CAPABILITIES BIT(20)
#define BAR_64_BITS		BIT(2)
#define EXPRESS_CAPABILITY	0x40
#define EXPRESS_CONTROL		(EXPRESS_CAPABILITY + 0x8)
#define EXPRESS_SIZE		0x3c
#define INTEGRATED_ENDPOINT	0x00920010 /* version 2, and the last capability */
#define TELEMETRY_CAPABILITY	0x100
#define TABLE_CAPABILITY	0x110
#define TABLE_BAR		2

#define DVSEC(next)	((next) << 20 | 1 << 16 | 0x23)
#define DVSEC_OF_INTEL	(0x10 << 20 | 1 << 16 | 0x8086)
#define DVSEC_COUNTERS	1
#define DVSEC_TELEMETRY 2

static uint64_t table_address(uint32_t package, uint32_t die)
{
	return pmodel_uncore_region(package) + (uint64_t)die * TABLE_SIZE;
}

bool pmodel_uncore_table_function(uint32_t package, uint32_t die, struct access *access)
{
	const uint32_t offset = access->address & 0xfff;
	const struct {
		uint32_t offset;
		uint64_t value;
	} dwords[] = {
		{ 0x04, STATUS_HAS_CAPABILITIES | BIT(1) }, /* and memory is decoded */
		{ 0x10 + 4 * TABLE_BAR, (table_address(package, die) & UINT32_MAX) | BAR_64_BITS },
		{ 0x14 + 4 * TABLE_BAR, table_address(package, die) >> 32 },
		{ 0x34, EXPRESS_CAPABILITY },
		{ EXPRESS_CAPABILITY, INTEGRATED_ENDPOINT },
		{ TELEMETRY_CAPABILITY, DVSEC(TABLE_CAPABILITY) },
		{ TELEMETRY_CAPABILITY + 0x4, DVSEC_OF_INTEL },
		{ TELEMETRY_CAPABILITY + 0x8, DVSEC_TELEMETRY },
		{ TELEMETRY_CAPABILITY + 0xc, 0 },
		{ TABLE_CAPABILITY, DVSEC(0) },
		{ TABLE_CAPABILITY + 0x4, DVSEC_OF_INTEL },
		{ TABLE_CAPABILITY + 0x8, DVSEC_COUNTERS },
		{ TABLE_CAPABILITY + 0xc, TABLE_BAR },
	};

	/* A kernel sets up any PCI Express function, to no effect here. */
	if (offset == EXPRESS_CONTROL && access->write)
		return true;
	for (size_t i = 0; i < LENGTH(dwords); i++)
		if (dwords[i].offset == offset)
			return pmodel_access_read_only(access, dwords[i].value);
	return offset < EXPRESS_CAPABILITY + EXPRESS_SIZE
		       ? pmodel_access_read_only(access, 0)
		       : access_refuse(access, "the function has no such register");
}

static void describe_unit(const struct box_type *type, uint32_t number, uint64_t address,
			  uint64_t words[ENTRY_WORDS])
{
	static const uint64_t access_types[] = {
		[PMUKIT_UNCORE_MODEL_MSR] = 0,
		[PMUKIT_UNCORE_MODEL_MMIO] = 1,
		[PMUKIT_UNCORE_MODEL_PCI] = 2,
	};

	words[0] = access_types[type->public.space] << 62 | type->public.width << 16 |
		   type->public.counters;
	if (!type->broken_entry)
		words[0] |= type->counter << 24 | type->control << 8;
	words[1] = address;
	words[2] = number << 16 | type->table_type;
}

static uint32_t missing_agents(const struct pmukit_uncore_model *model)
{
	uint32_t cores = model->options.cores;

	if (!(model->options.flags & PMUKIT_UNCORE_MODEL_LISTS_ABSENT_CHAS))
		return 0;
	return AGENTS_OF_A_FULL_DIE - (uint32_t)at_most(cores, AGENTS_OF_A_FULL_DIE);
}

/*
 * After the header, each box has an entry, which is zeros in the tables of the other dies. The
 * last entry is all ones, the other way of being empty.
 */
static void describe_entry(const struct pmukit_uncore_model *model, uint32_t package, uint32_t die,
			   uint64_t index, uint64_t words[ENTRY_WORDS])
{
	const struct box *boxes = &model->boxes[package * model->boxes_a_package];
	uint64_t last = model->boxes_a_package + missing_agents(model) + 1;

	if (index == 0) {
		words[0] = last << 16 | ENTRY_SIZE / 8 << 8;
		words[1] = MSR_GLOBAL_FREEZE;
	} else if (index <= model->boxes_a_package) {
		const struct box *box = &boxes[index - 1];
		uint32_t population = pmodel_uncore_population(&model->options, box->type);

		if (box->number * dies_of(model) / population == die)
			describe_unit(box->type, box->number, box->base, words);
	} else if (index < last && die == dies_of(model) - 1) {
		uint32_t number =
			model->options.cores + (uint32_t)(index - 1 - model->boxes_a_package);

		describe_unit(boxes->type, number,
			      boxes->base + (uint64_t)number * boxes->type->stride, words);
	} else if (index == last) {
		__builtin_memset(words, 0xff, ENTRY_WORDS * sizeof(*words));
	}
}

/* Software copies a table as it would memory, so any aligned read of up to 8 bytes will do. */
bool pmodel_uncore_access_table(const struct pmukit_uncore_model *model, uint64_t address,
				uint32_t bytes, struct access *access)
{
	for (uint32_t package = 0; has_tables(model) && package < model->options.packages;
	     package++) {
		uint64_t offset = address - table_address(package, 0),
			 words[ENTRY_SIZE / 8] = { 0 };

		if (offset >= (uint64_t)dies_of(model) * TABLE_SIZE)
			continue;
		if (!bytes || bytes > 8 || (bytes & (bytes - 1)) || offset % bytes)
			return access_refuse(access,
					     "the access is misaligned, or has no usual size");
		describe_entry(model, package, (uint32_t)(offset / TABLE_SIZE),
			       offset % TABLE_SIZE / ENTRY_SIZE, words);
		return pmodel_access_read_only(access,
					       words[offset % ENTRY_SIZE / 8] >> offset % 8 * 8 &
						       BITS(8 * bytes - 1, 0));
	}
	return false;
}
