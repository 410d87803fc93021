/* SPDX-License-Identifier: MIT */
/* The CPUID leaves that name the part and describe its PMU. */
#include "intel/intel.h"

#define EXTENDED       0x80000000
#define BRAND_LEAF     (EXTENDED + 2)
#define ADDRESS_WIDTHS (48 << 8 | 46)
#define COUNTER_WIDTH  48
#define FAMILY_BITS    (BITS(27, 20) | BITS(11, 8))

struct leaf {
	uint64_t eax, ebx, ecx, edx;
};

static uint32_t signature(const struct pmukit_model *model)
{
	const struct pmukit_model_part *part = &model->part->public;

	if (model->options.signature)
		return model->options.signature;
	return pmodel_signature(part->family, part->model, part->stepping);
}

static uint64_t threads(const struct pmukit_model *model)
{
	return model->options.flags & PMUKIT_MODEL_SMT_OFF ? 1 : 2;
}

/* Four characters of @text, which ends after @size or at its first NUL. */
static uint64_t characters(const char *text, size_t size, size_t first)
{
	uint64_t word = 0;

	for (size_t i = 0; i < 4 && first + i < size; i++)
		word |= (uint64_t)(unsigned char)text[first + i] << 8 * i;
	return word;
}

static struct leaf vendor_leaf(const struct pmukit_model *model)
{
	const struct part *part = model->part;
	uint32_t name[4];

	pmodel_name_vendor(part->public.vendor, name);
	/* Family 18h is Hygon's: "HygonGenuine", with its middle last. */
	if (!part_is_intel(part) &&
	    (signature(model) & FAMILY_BITS) == pmodel_signature(0x18, 0, 0))
		__builtin_memcpy(&name[1], "HygouinenGen", 12);
	return (struct leaf){ part->last_leaf, name[1], name[2], name[3] };
}

static struct leaf brand_leaf(const struct part *part, size_t first)
{
	const char *title = part->public.title;
	size_t size = sizeof(part->public.title);

	return (struct leaf){ characters(title, size, first), characters(title, size, first + 4),
			      characters(title, size, first + 8),
			      characters(title, size, first + 12) };
}

static struct leaf feature_leaf(const struct pmukit_model *model)
{
	bool intel = part_is_intel(model->part);
	uint64_t tsc_msr_apic = BIT(4) | BIT(5) | BIT(9);

	return (struct leaf){
		.eax = signature(model),
		.ebx = threads(model) << 16,
		.ecx = bit_if(intel, 2) | bit_if(intel, 15) | /* 64-bit DS, PERF_CAPABILITIES */
		       bit_if(model->options.flags & PMUKIT_MODEL_UNDER_KVM, 31),
		.edx = tsc_msr_apic | bit_if(intel, 21) | bit_if(threads(model) > 1, 28),
	};
}

/* One core: level 0 is its threads, and level 1 the package. */
static struct leaf topology_leaf(const struct pmukit_model *model, uint32_t level)
{
	if (level > 1)
		return (struct leaf){ .ecx = level & 0xff };
	return (struct leaf){ 1, threads(model), (level + 1) << 8 | level, 0 };
}

static struct leaf intel_pmu_leaf(const struct pmukit_model *model)
{
	const uint64_t slots_and_bad_speculation = BIT(7) | BIT(9);
	const struct part *part = model->part;
	bool alder_lake = part->design == 1;
	/* Both kinds of core in a hybrid part report only what they have in common. */
	bool common = part_has(part, PMUKIT_MODEL_HAS_HYBRID) &&
		      !(alder_lake && model->options.flags & PMUKIT_MODEL_E_CORES_OFF);
	uint64_t general = common ? (alder_lake ? 6 : 8) : model->general;
	uint64_t fixed = !common && part->fixed & BIT(3) ? 4 : 3;
	uint64_t events = part->version >= 6 ? 13 : fixed > 3 ? 8 : 7;

	return (struct leaf){
		.eax = events << 24 | COUNTER_WIDTH << 16 | general << 8 | part->version,
		.ebx = part->version >= 6 ? slots_and_bad_speculation : 0,
		.ecx = part->version >= 5 ? BIT(fixed) - 1 : 0,
		.edx = bit_if(part->version >= 5, 15) | COUNTER_WIDTH << 5 | fixed,
	};
}

static struct leaf intel_extended_feature_leaf(const struct pmukit_model *model, uint32_t subleaf)
{
	const struct part *part = model->part;
	bool tsx = has_tsx(model);
	bool has_leaf_23 = part->last_leaf >= 0x23;

	if (subleaf)
		return (struct leaf){ .eax = bit_if(subleaf == 1 && has_leaf_23, 8) };
	return (struct leaf){
		.eax = has_leaf_23,
		.ebx = bit_if(tsx, 4) | bit_if(tsx, 11),
		.edx = bit_if(has_erratum(model, PMUKIT_MODEL_ERRATUM_TSX_COUNTER_3), 13) |
		       bit_if(part_has(part, PMUKIT_MODEL_HAS_HYBRID), 15) |
		       bit_if(part->lbr_style == LBR_ARCHITECTURAL, 19),
	};
}

static struct leaf intel_counter_map_leaf(const struct pmukit_model *model, uint32_t subleaf)
{
	const struct part *part = model->part;
	uint64_t general = BIT(model->general) - 1, reloadable = reloadable_counters(part);
	/* Without a slots counter, cycles times this are the slots. */
	uint64_t width = part->core == CRESTMONT ? 6 : part->core & SMALL_CORES ? 8 : 0;
	uint64_t subleaves = 0xb | bit_if(reloadable, 2) | (has_arch_pebs(part) ? BITS(5, 4) : 0);

	switch (subleaf < 8 && subleaves & BIT(subleaf) ? subleaf : UINT32_MAX) {
	case 0: /* EBX is for the second unit mask, and the test for equality */
		return (struct leaf){ subleaves, part->version >= 6 ? 3 : 0, width, 0 };
	case 1:
		return (struct leaf){ .eax = general, .ebx = part->fixed };
	case 2: /* those that can be reloaded, and those that can cause it */
		return (struct leaf){ reloadable, reloadable >> GLOBAL_FIRST_FIXED, reloadable,
				      reloadable >> GLOBAL_FIRST_FIXED };
	case 3:
		return (struct leaf){ .eax = part->architectural_events };
	case 4:
		return (struct leaf){ .ebx = arch_pebs_groups(part) >> 32 };
	case 5:
		return (struct leaf){ general, distributed_counters(part), part->fixed, 1 };
	default:
		return (struct leaf){ 0 };
	}
}

static struct leaf intel_leaf(const struct pmukit_model *model, uint32_t leaf, uint32_t subleaf)
{
	const struct part *part = model->part;
	bool e_core = part->core & SMALL_CORES;

	if (leaf == 7)
		return intel_extended_feature_leaf(model, subleaf);
	if (leaf == 0xa)
		return intel_pmu_leaf(model);
	if (leaf == 0x1a && part->design)
		return (struct leaf){ .eax = (e_core ? 0x20000000u : 0x40000000u) | part->design };
	if (leaf == 0x1c && part->lbr_style == LBR_ARCHITECTURAL)
		return (struct leaf){ 0x4000000b | bit_if(e_core, 31), 7, 7, 0 };
	if (leaf == 0x23)
		return intel_counter_map_leaf(model, subleaf);
	if (leaf == EXTENDED + 8)
		return (struct leaf){ .eax = ADDRESS_WIDTHS };
	return (struct leaf){ 0 };
}

static struct leaf amd_leaf(const struct pmukit_model *model, uint32_t leaf)
{
	const struct part *part = model->part;
	uint64_t svm_apic_ibs_topology_counters = BIT(2) | BIT(3) | BIT(10) | BIT(22) | BIT(23);

	switch (leaf) {
	case EXTENDED + 1:
		return (struct leaf){ .eax = signature(model),
				      .ecx = svm_apic_ibs_topology_counters };
	case EXTENDED + 8:
		return (struct leaf){ .eax = ADDRESS_WIDTHS,
				      .ebx = bit_if(part_has(part, PMUKIT_MODEL_HAS_BRS), 31) };
	case EXTENDED + 0x1b:
		return (struct leaf){ .eax = part->ibs };
	case EXTENDED + 0x1e:
		return (struct leaf){ .ebx = (threads(model) - 1) << 8 };
	case EXTENDED + 0x22: /* PerfMonV2, LbrExtV2 and its freeze */
		return (struct leaf){ .eax = 7,
				      .ebx = (uint64_t)part->lbr_depth << 4 | model->general };
	default:
		return (struct leaf){ 0 };
	}
}

static uint32_t last_extended_leaf(const struct part *part)
{
	if (part_is_intel(part))
		return EXTENDED + 8;
	return EXTENDED + (part_has(part, PMUKIT_MODEL_HAS_PERFMON_V2) ? 0x22 : 0x1e);
}

static struct leaf any_leaf(const struct pmukit_model *model, uint32_t leaf, uint32_t subleaf)
{
	const struct part *part = model->part;

	if (leaf > (leaf < EXTENDED ? part->last_leaf : last_extended_leaf(part)))
		return (struct leaf){ 0 };
	if (leaf == 0)
		return vendor_leaf(model);
	if (leaf == 1)
		return feature_leaf(model);
	if (leaf == 0xb)
		return topology_leaf(model, subleaf);
	if (leaf == EXTENDED)
		return (struct leaf){ .eax = last_extended_leaf(part) };
	if (leaf - BRAND_LEAF < 3)
		return brand_leaf(part, 16 * (leaf - BRAND_LEAF));
	return part_is_intel(part) ? intel_leaf(model, leaf, subleaf) : amd_leaf(model, leaf);
}

static void deny_simulated_events(struct leaf *answer, uint32_t leaf, uint32_t subleaf)
{
	const uint64_t llc_and_mispredictions = BIT(3) | BIT(4) | BIT(6);

	if (leaf == 0xa && answer->eax)
		answer->ebx |= llc_and_mispredictions;
	else if (leaf == 0x23 && subleaf == 3)
		answer->eax &= ~llc_and_mispredictions;
}

void pmukit_model_cpuid(const struct pmukit_model *model, uint32_t leaf, uint32_t subleaf,
			uint32_t registers[4])
{
	struct leaf answer = any_leaf(model, leaf, subleaf);

	if (model->options.flags & PMUKIT_MODEL_NO_SIMULATOR)
		deny_simulated_events(&answer, leaf, subleaf);
	registers[0] = (uint32_t)answer.eax;
	registers[1] = (uint32_t)answer.ebx;
	registers[2] = (uint32_t)answer.ecx;
	registers[3] = (uint32_t)answer.edx;
}
