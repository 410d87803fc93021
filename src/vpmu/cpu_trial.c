/* SPDX-License-Identifier: MIT */
/* Tries events on a modelled CPU, and says what its driver makes of them. */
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

/* Return: a modelled CPU's driver, which is kept for the next question about the same part. */
static struct pmukit_cpu *probe(const char *name, bool smt)
{
	static struct pmukit_model_options probed;
	static struct pmukit_board board;
	static struct pmukit_cpu driver;
	const struct pmukit_model_options options = { .part = pmukit_model_part_named(name),
						      .flags = smt ? 0 : PMUKIT_MODEL_SMT_OFF };

	if (probed.part && probed.part == options.part && probed.flags == options.flags)
		return &driver;
	probed.part = NULL;
	if (pmukit_board_init(&board, options) || pmukit_board_probe(&board, &driver, NULL))
		return NULL;
	probed = options;
	return &driver;
}

bool part_encode(const char *part, uint32_t generic, struct pmukit_event_attr *attr)
{
	const struct pmukit_cpu *cpu = probe(part, true);

	*attr = (struct pmukit_event_attr){ .size = sizeof(*attr) };
	return cpu && pmukit_event_encode(cpu, generic, attr) == 0;
}

/* A topdown metric opens only behind slots. */
static int open_event(struct pmukit_cpu *cpu, const struct pmukit_event_attr *attr,
		      struct pmukit_event *event, struct pmukit_event *leader)
{
	struct pmukit_event_attr slots = { .size = sizeof(slots) };
	int status = pmukit_event_open(cpu, event, attr, NULL, NULL);

	if (status != -PMUKIT_ETOPDOWN || pmukit_event_encode(cpu, PMUKIT_SLOTS, &slots) ||
	    pmukit_event_open(cpu, leader, &slots, NULL, NULL))
		return status;
	return pmukit_event_open(cpu, event, attr, leader, NULL);
}

uint64_t part_counters(const char *part, bool smt, uint64_t config, uint64_t config1)
{
	const struct pmukit_event_attr attr = { .size = sizeof(attr),
						.config = config,
						.config1 = config1 };
	struct pmukit_reading reading = { .size = sizeof(reading) };
	struct pmukit_cpu *cpu = probe(part, smt);
	struct pmukit_event event, leader;

	if (cpu && !open_event(cpu, &attr, &event, &leader))
		pmukit_event_read(cpu, &event, &reading);
	return reading.counters;
}
