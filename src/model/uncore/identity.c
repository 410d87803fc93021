/* SPDX-License-Identifier: MIT */
/* The CPUID leaves from which a driver learns which uncore it has. */
#include "machine.h"

#define EXTENDED	0x80000000
#define LAST_BASIC_LEAF 0xb
#define THREADS_A_CORE	2
#define SHARED_L3	(3 << 5 | 3) /* level 3, unified */
#define L3_SUBLEAF	3

static uint32_t signature(const struct pmukit_uncore_model_part *part)
{
	return pmodel_signature(part->family, part->model, part->stepping);
}

static void describe_topology(uint32_t cores, uint32_t level, uint32_t registers[4])
{
	uint32_t threads = level ? cores * THREADS_A_CORE : THREADS_A_CORE;

	registers[2] = level & 0xff;
	if (level > 1)
		return;
	while (BIT(registers[0]) < threads)
		registers[0]++;
	registers[1] = threads;
	registers[2] |= (level + 1) << 8;
}

/* L1 data, L1 instruction, L2 and L3, with no geometry: only who shares them. */
static uint32_t describe_cache(uint32_t cores, uint32_t subleaf)
{
	static const uint8_t levels[] = { 1 << 5 | 1, 1 << 5 | 2, 2 << 5 | 3, SHARED_L3 };
	uint32_t sharers = subleaf == L3_SUBLEAF ? cores * THREADS_A_CORE : THREADS_A_CORE;

	return subleaf < LENGTH(levels) ? (sharers - 1) << 14 | levels[subleaf] : 0;
}

static void amd_leaf(const struct pmukit_uncore_model *model, uint32_t leaf, uint32_t subleaf,
		     uint32_t registers[4])
{
	const struct box_type *fabric = pmodel_uncore_type(model->part, "amd_df");
	const struct box_type *memory = pmodel_uncore_type(model->part, "amd_umc");
	uint32_t present = model->options.present;

	if (leaf == EXTENDED) {
		registers[0] = EXTENDED + (memory ? 0x22 : 0x1e);
		pmodel_name_vendor(PMUKIT_MODEL_AMD, registers);
	} else if (leaf == EXTENDED + 1) { /* topology; core, northbridge and L3 counters */
		registers[0] = signature(&model->part->public);
		registers[2] = (uint32_t)(BITS(24, 22) | bit_if(fabric, 28));
	} else if (leaf == EXTENDED + 0x1d) {
		registers[0] = describe_cache(model->options.cores, subleaf);
	} else if (leaf == EXTENDED + 0x22 && fabric && memory) {
		registers[0] = 1;
		registers[1] = count_ones(present) * memory->public.counters << 16 |
			       fabric->public.counters << 10 | 6;
		registers[2] = present;
	}
}

void pmukit_uncore_model_cpuid(const struct pmukit_uncore_model *model, uint32_t leaf,
			       uint32_t subleaf, uint32_t registers[4])
{
	bool amd = model->part->design == DESIGN_AMD;
	uint32_t cores = model->options.cores;

	__builtin_memset(registers, 0, 4 * sizeof(*registers));
	if (leaf == 0) {
		registers[0] = LAST_BASIC_LEAF;
		pmodel_name_vendor(model->part->public.vendor, registers);
	} else if (leaf == 1) {
		registers[0] = signature(&model->part->public);
		registers[1] = (uint32_t)at_most((uint64_t)cores * THREADS_A_CORE, 0xff) << 16;
		registers[3] = (uint32_t)(BIT(5) | BIT(28)); /* MSRs, and more than one thread */
	} else if (leaf == 0xb) {
		describe_topology(cores, subleaf, registers);
	} else if (amd) {
		amd_leaf(model, leaf, subleaf, registers);
	} else if (leaf == 4 && subleaf <= L3_SUBLEAF) {
		registers[0] =
			(uint32_t)(at_most(cores, 64) - 1) << 26 | describe_cache(cores, subleaf);
	}
}
