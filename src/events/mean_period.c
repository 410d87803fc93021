/* SPDX-License-Identifier: MIT */
/*
 * The period is fixed before the run. One that followed the program's own pace, as perf's does,
 * would weight the samples of every event by time, and BOLT and AutoFDO ignore a sample's period.
 */
#include "events/mean_period.h"

#include "base/array.h"
#include "vpmu/cpu_setup.h"

#define TYPICAL_CYCLES 500000

/* A quarter less is still more than BRS, IBS or any erratum needs. */
#define SHORTEST_MEAN 200

/* A million instructions of no program in particular. Only the orders of magnitude matter. */
static void fill_typical_work(uint64_t work[PMUKIT_WORK_KINDS])
{
	static const struct {
		enum pmukit_work_kind first, last;
		uint32_t each;
	} rates[] = {
		{ PMUKIT_WORK_COST, PMUKIT_WORK_COST, TYPICAL_CYCLES * PMUKIT_COST_PER_CYCLE },
		{ PMUKIT_WORK_INSTRUCTIONS, PMUKIT_WORK_INSTRUCTIONS, 1000000 },
		{ PMUKIT_WORK_COND_TAKEN, PMUKIT_WORK_COND_NOT_TAKEN, 70000 },
		{ PMUKIT_WORK_JUMP, PMUKIT_WORK_RETURN, 10000 },
		{ PMUKIT_WORK_LOADS, PMUKIT_WORK_LOADS, 250000 },
		{ PMUKIT_WORK_STORES, PMUKIT_WORK_STORES, 100000 },
		{ PMUKIT_WORK_FP_FIRST, PMUKIT_WORK_FP_LAST, 2000 },
		{ PMUKIT_WORK_L1_FETCH_MISSES, PMUKIT_WORK_RETURN_MISSES, 500 },
		/* These replace some of the row above. */
		{ PMUKIT_WORK_L1_LOAD_MISSES, PMUKIT_WORK_L1_LOAD_MISSES, 5000 },
		{ PMUKIT_WORK_LOADS_FROM_L1, PMUKIT_WORK_LOADS_FROM_L1, 245000 },
		{ PMUKIT_WORK_LOADS_FROM_L2, PMUKIT_WORK_LOADS_FROM_L2, 4000 },
		{ PMUKIT_WORK_COND_TAKEN_MISSES, PMUKIT_WORK_COND_NOT_TAKEN_MISSES, 2000 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rates); i++)
		for (enum pmukit_work_kind kind = rates[i].first; kind <= rates[i].last; kind++)
			work[kind] = rates[i].each;
}

uint64_t mean_period(const struct cpu_setup *setup, const struct setup_event *event,
		     uint64_t frequency)
{
	uint64_t hertz = pmukit_model_part_named(setup->part)->mhz * UINT64_C(1000000);
	uint64_t work[PMUKIT_WORK_KINDS] = { 0 }, period;

	fill_typical_work(work);
	period = cpu_setup_true_total(setup, event, work) * (hertz / TYPICAL_CYCLES) / frequency;
	return period > SHORTEST_MEAN ? period : SHORTEST_MEAN;
}
