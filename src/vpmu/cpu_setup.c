/* SPDX-License-Identifier: MIT */
/* What the driver is told of a setup's events, and what the model knows of them. */
#include "vpmu/cpu_setup.h"

struct pmukit_event_attr setup_event_attr(const struct setup_event *event)
{
	return (struct pmukit_event_attr){
		.size = sizeof(struct pmukit_event_attr),
		.unit = event->unit,
		.config = event->config,
		.config1 = event->extra,
		.period = event->period,
		/* IBS has no privilege filter. Auto-reload would add PEBS's skid to each period. */
		.flags = (event->unit == PMUKIT_UNIT_CORE ? PMUKIT_EXCLUDE_KERNEL : 0U) |
			 (event->precise ? PMUKIT_NO_AUTO_RELOAD : 0U) |
			 (event->pinned ? PMUKIT_PINNED : 0U) |
			 (event->exclusive ? PMUKIT_EXCLUSIVE : 0U),
		.precise = event->precise,
		.sample = event->sample,
		.branches = event->branches,
	};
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
