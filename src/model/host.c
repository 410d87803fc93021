/* SPDX-License-Identifier: MIT */
/* What an emulator or hypervisor asks in order to put the model behind a CPU of its own. */
#include "amd/amd.h"
#include "intel/intel.h"
#include "lbr.h"

#include <pmukit/simulator.h>

#define EXTENDED 0x80000000
#define ALL	 UINT32_MAX
#define ANY	 UINT32_MAX /* subleaf */

/* The host's answer loses the bits in `replaced`, and then gains the model's in those and `added`.
 */
static const struct cpuid_share {
	uint32_t first, last, subleaf;
	uint32_t replaced[4], added[4];
} cpuid_shares[] = {
	{ 0, 0, ANY, .replaced = { ALL, ALL, ALL, ALL } },
	{ 1, 1, ANY, .replaced = { ALL, 0, BIT(2) | BIT(15), BIT(21) },
	  .added = { 0, 0, BIT(31) } },
	{ 7, 7, 0, .replaced = { 0, 0, 0, BIT(13) | BIT(15) | BIT(19) }, .added = { ALL, ALL } },
	{ 7, 7, 1, .replaced = { BIT(8) } },
	{ 0xa, 0xa, ANY, .replaced = { ALL, ALL, ALL, ALL } },
	{ 0x1a, 0x1a, ANY, .replaced = { ALL, ALL, ALL, ALL } },
	{ 0x1c, 0x1c, ANY, .replaced = { ALL, ALL, ALL, ALL } },
	{ 0x23, 0x23, ANY, .replaced = { ALL, ALL, ALL, ALL } },
	{ EXTENDED, EXTENDED, ANY, .replaced = { ALL } },
	/* The extended APIC, IBS, topology extensions, and core, northbridge and L3 counters */
	{ EXTENDED + 1, EXTENDED + 1, ANY,
	  .replaced = { ALL, 0, BIT(3) | BIT(10) | BITS(24, 22) | BIT(28) } },
	{ EXTENDED + 2, EXTENDED + 4, ANY, .replaced = { ALL, ALL, ALL, ALL } },
	{ EXTENDED + 8, EXTENDED + 8, ANY, .replaced = { 0, BIT(31) } },
	{ EXTENDED + 0x1b, EXTENDED + 0x1b, ANY, .replaced = { ALL, ALL, ALL, ALL } },
	{ EXTENDED + 0x22, EXTENDED + 0x22, ANY, .replaced = { ALL, ALL, ALL, ALL } },
};

void pmukit_model_merge_cpuid(const struct pmukit_model *model, uint32_t leaf, uint32_t subleaf,
			      uint32_t registers[4])
{
	uint32_t own[4];

	pmukit_model_cpuid(model, leaf, subleaf, own);
	for (size_t row = 0; row < LENGTH(cpuid_shares); row++) {
		const struct cpuid_share *share = &cpuid_shares[row];

		if (leaf < share->first || leaf > share->last ||
		    (share->subleaf != ANY && share->subleaf != subleaf))
			continue;
		for (size_t i = 0; i < 4; i++)
			registers[i] = (registers[i] & ~share->replaced[i]) |
				       (own[i] & (share->replaced[i] | share->added[i]));
	}
}

/* Where any part has a register of its core PMU, with room for more counters than it has. */
static const struct {
	uint32_t first, last;
} pmu_msrs[] = {
	{ 0x40, 0x47 }, /* the LBR of parts older than ours: sources */
	{ 0x60, 0x67 }, /* and targets */
	{ MSR_MICROCODE, MSR_MICROCODE },
	{ 0xc1, 0xcc },		    /* counters */
	{ 0x10f, 0x10f },	    /* TSX_FORCE_ABORT */
	{ 0x186, 0x193 },	    /* event selects */
	{ 0x1a6, 0x1a7 },	    /* offcore response */
	{ 0x1c8, 0x1c9 },	    /* LBR filter and top */
	{ 0x309, 0x318 },	    /* fixed counters */
	{ 0x329, 0x329 },	    /* PERF_METRICS */
	{ 0x345, 0x345 },	    /* PERF_CAPABILITIES */
	{ 0x38d, 0x392 },	    /* global control and status */
	{ 0x3f1, 0x3f5 },	    /* PEBS */
	{ 0x3f6, 0x3f7 },	    /* load latency and front end */
	{ 0x4c1, 0x4cf },	    /* full-width counters */
	{ 0x600, 0x600 },	    /* DS_AREA */
	{ 0x680, 0x69f },	    /* LBR sources, */
	{ 0x6c0, 0x6df },	    /* targets */
	{ 0xdc0, 0xddf },	    /* and information */
	{ 0x1200, 0x123f },	    /* architectural LBR */
	{ 0x14ce, 0x14cf },	    /* its control and depth */
	{ 0x1500, 0x153f },	    /* its sources */
	{ 0x1600, 0x163f },	    /* and targets */
	{ 0x1328, 0x1329 },	    /* snoop response */
	{ 0x1900, 0x19ff },	    /* version 6's aliases */
	{ 0xc000010e, 0xc000010f }, /* AMD's branch filter and control */
	{ 0xc0000300, 0xc0000303 }, /* PerfMonV2 */
	{ 0xc0010000, 0xc0010007 }, /* legacy counters */
	{ 0xc0010200, 0xc001021f }, /* core counters */
	{ 0xc0010300, 0xc001033f }, /* branch records */
	{ 0xc0011030, 0xc001103f }, /* IBS */
};

uint64_t pmukit_model_msr_bits(const struct pmukit_model *model, uint32_t msr)
{
	if (msr == MSR_DEBUG_CONTROL) /* all but stepping on branches, and bus lock detection */
		return ~BITS(2, 1);
	if (msr == MSR_MISC_ENABLE) /* whether there are counters, BTS and PEBS */
		return part_is_intel(model->part) ? BIT(7) | BITS(12, 11) : 0;
	for (size_t i = 0; i < LENGTH(pmu_msrs); i++)
		if (msr >= pmu_msrs[i].first && msr <= pmu_msrs[i].last)
			return UINT64_MAX;
	return 0;
}

static uint32_t inputs_of_event(const struct part *part, uint64_t select, uint64_t extra)
{
	struct meter meter = part_is_intel(part) ? pmodel_intel_meter(part, select, extra)
						 : pmodel_amd_meter(part, select);
	uint32_t simulated = pmukit_simulator_needed(&part->public, select, extra);

	return PMUKIT_MODEL_USES_WORK | (meter.fp_shapes ? PMUKIT_MODEL_USES_FP : 0u) |
	       (simulated & PMUKIT_SIMULATE_CACHES ? PMUKIT_MODEL_USES_CACHES : 0u) |
	       (simulated & PMUKIT_SIMULATE_BRANCHES ? PMUKIT_MODEL_USES_PREDICTOR : 0u);
}

static uint32_t intel_inputs(const struct pmukit_model *model)
{
	uint64_t groups = pmodel_pebs_groups(model, model->state.pebs_enable);
	uint32_t inputs = groups & PEBS_GROUP_MEMORY ? PMUKIT_MODEL_USES_CACHES : 0;

	for (unsigned int counter = 0; counter < COUNTERS; counter++) {
		uint64_t select = pmodel_intel_select(model, counter);

		if (select & SELECT_ENABLE)
			inputs |= inputs_of_event(
				model->part, select,
				pmodel_intel_extra(model, select,
						   pmodel_intel_event(model->part, select)));
	}
	return inputs;
}

static uint32_t amd_inputs(const struct pmukit_model *model)
{
	const struct state *state = &model->state;
	uint32_t inputs = pmodel_ibs_is_enabled(model) ? PMUKIT_MODEL_USES_CACHES : 0;

	for (unsigned int counter = 0; counter < model->general; counter++)
		if (state->select[counter] & SELECT_ENABLE)
			inputs |= inputs_of_event(model->part, state->select[counter], 0);
	return inputs;
}

uint32_t pmukit_model_inputs(const struct pmukit_model *model)
{
	uint32_t inputs = part_is_intel(model->part) ? intel_inputs(model) : amd_inputs(model);

	return inputs || pmodel_lbr_is_on(model) ? inputs | PMUKIT_MODEL_USES_WORK : 0;
}
