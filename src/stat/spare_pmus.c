/* SPDX-License-Identifier: MIT */
/* Passes work that has been done through one more modelled PMU and its driver. */
#include "stat/spare_pmus.h"

#include "output/register_trace.h"

struct traced_pmu {
	FILE *file;
	uint32_t pmu;
};

static void print_access(void *context, const struct pmukit_access *access)
{
	const struct traced_pmu *traced = context;

	register_trace_print_spare(traced->file, traced->pmu, access);
}

static bool is_on(const struct opened_event *counter, uint32_t pmu)
{
	return counter_is_on_a_core(counter) && counter->pmu == pmu;
}

void spare_pmu_count(const struct counters *counters, uint32_t pmu,
		     const uint64_t work[PMUKIT_WORK_KINDS], struct event_reading *readings)
{
	struct event_reading read[CPU_SETUP_EVENTS];
	struct traced_pmu traced = { counters->trace, pmu };
	struct cpu_setup setup = counters->setup;
	struct modelled_cpu cpu;

	setup.nr_events = 0;
	for (size_t i = 0; i < counters->count; i++)
		if (is_on(&counters->list[i], pmu))
			setup.events[setup.nr_events++] = counters->list[i].encoding;
	modelled_cpu_start(&cpu, &setup, traced.file ? print_access : NULL, &traced);
	modelled_cpu_retire(&cpu, work);
	modelled_cpu_read(&cpu, read);
	for (size_t i = 0; i < counters->count; i++)
		if (is_on(&counters->list[i], pmu))
			readings[i] = read[counters->list[i].index];
}
