/* SPDX-License-Identifier: MIT */
/* Tries events on a modelled CPU, and keeps those that its driver accepts. */
#include "vpmu/cpu_trial.h"

#include "vpmu/encode.h"

const char *cpu_trial_start(struct cpu_trial *trial, struct cpu_setup *setup)
{
	trial->setup = setup;
	trial->info = (struct pmukit_cpu_info){ .size = sizeof(trial->info) };
	modelled_cpu_start(&trial->cpu, setup, NULL, NULL);
	if (!trial->cpu.problem)
		pmukit_cpu_describe(&trial->cpu.driver, &trial->info);
	return modelled_cpu_problem(&trial->cpu);
}

int cpu_trial_encode(const struct cpu_trial *trial, uint32_t type, uint64_t config,
		     uint64_t config1, struct setup_event *event)
{
	struct pmukit_event_attr attr = setup_event_attr(event);
	int error = encode_event(&trial->cpu.driver, type, config, config1, &attr);

	event->unit = attr.unit;
	event->config = attr.config;
	event->extra = attr.config1;
	return error;
}

struct pmukit_refusal cpu_trial_add(struct cpu_trial *trial, const struct setup_event *event)
{
	struct pmukit_refusal why = { .size = sizeof(why) };
	struct cpu_setup *setup = trial->setup;

	setup->events[setup->nr_events] = *event;
	why.error = (uint32_t)-setup_events_open(&trial->cpu.driver, setup->events,
						 trial->cpu.events, setup->nr_events, &why);
	setup->nr_events += !why.error;
	return why;
}

int cpu_trial_index(const struct cpu_trial *trial, const struct pmukit_event *event)
{
	return event ? (int)(event - trial->cpu.events) : -1;
}
