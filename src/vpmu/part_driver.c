/* SPDX-License-Identifier: MIT */
/* Probes a modelled CPU, and keeps it for the next question about the same part. */
#include "vpmu/part_driver.h"

#include <pmukit/board.h>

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
