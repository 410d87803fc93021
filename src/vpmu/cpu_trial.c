/* SPDX-License-Identifier: MIT */
/* Tries each event out on a modelled CPU, so that no thread of the program meets a refusal. */
#include "vpmu/cpu_trial.h"

#include "vpmu/modelled_cpu_state.h"

#include <linux/perf_event.h>
#include <stdlib.h>

struct cpu_setup_builder {
	struct modelled_cpu cpu;
	struct cpu_setup *setup;
};

struct cpu_setup_builder *cpu_setup_builder_new(struct cpu_setup *setup, const char **problem)
{
	struct cpu_setup_builder *builder =
		aligned_alloc(_Alignof(struct cpu_setup_builder), sizeof(*builder));

	*problem = "out of memory";
	if (!builder)
		return NULL;
	builder->setup = setup;
	modelled_cpu_start(&builder->cpu, setup, NULL, NULL);
	*problem = modelled_cpu_problem(&builder->cpu);
	if (!*problem)
		return builder;
	free(builder);
	return NULL;
}

bool cpu_setup_encode(const struct cpu_setup_builder *builder, uint32_t type, uint64_t config,
		      struct setup_event *event)
{
	struct pmukit_event_attr attr = { .size = sizeof(attr) };
	uint32_t generic = (uint32_t)config;

	if (type == PERF_TYPE_RAW) {
		event->config = config;
		return true;
	}
	if (type == PERF_TYPE_HW_CACHE)
		generic |= PMUKIT_CACHE_EVENT(0, 0, 0);
	if (pmukit_event_encode(&builder->cpu.driver, generic, &attr))
		return false;
	event->config = attr.config;
	event->extra = attr.config1;
	return true;
}

int cpu_setup_open(struct cpu_setup_builder *builder, const struct setup_event *event)
{
	struct cpu_setup *setup = builder->setup;
	int status;

	setup->events[setup->nr_events] = *event;
	status = modelled_cpu_open(&builder->cpu, setup->nr_events);
	if (!status)
		setup->nr_events++;
	return status;
}

const char *cpu_setup_add(struct cpu_setup_builder *builder, const struct setup_event *event)
{
	int status = cpu_setup_open(builder, event);

	return status ? pmukit_strerror(status) : NULL;
}

uint32_t cpu_setup_ibs_capabilities(const struct cpu_setup_builder *builder)
{
	struct pmukit_cpu_info info = { .size = sizeof(info) };

	pmukit_cpu_describe(&builder->cpu.driver, &info);
	return info.ibs_capabilities;
}

enum pmukit_grade cpu_setup_grade(const struct cpu_setup *setup, const struct setup_event *event)
{
	return pmukit_model_grade(pmukit_model_part_named(setup->part), event->config,
				  event->extra);
}

uint32_t cpu_setup_needs(const struct cpu_setup *setup, const struct setup_event *event)
{
	return pmukit_simulator_needed(pmukit_model_part_named(setup->part), event->config,
				       event->extra);
}

void cpu_setup_simulate(struct cpu_setup *setup, uint32_t flags)
{
	setup->simulator.flags |= flags;
	setup->simulate = setup->simulator.flags != 0;
}

uint64_t cpu_setup_true_total(const struct cpu_setup *setup, const struct setup_event *event,
			      const uint64_t work[PMUKIT_WORK_KINDS])
{
	return pmukit_model_total(pmukit_model_part_named(setup->part), event->config, event->extra,
				  work, PMUKIT_WORK_KINDS);
}
