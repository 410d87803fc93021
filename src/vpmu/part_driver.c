/* SPDX-License-Identifier: MIT */
/* Probes a modelled CPU, and keeps it for the next question about the same part. */
#include "vpmu/part_driver.h"

#include <pmukit/model.h>

struct probed {
	const struct pmukit_model_part *part;
	bool smt;
	struct pmukit_cpu cpu;
	uint64_t model[PMUKIT_MODEL_MAX_SIZE / sizeof(uint64_t)];
};

static void cpuid(void *model, uint32_t leaf, uint32_t subleaf, uint32_t registers[4])
{
	pmukit_model_cpuid(model, leaf, subleaf, registers);
}

static uint64_t read_msr(void *model, uint32_t msr)
{
	uint64_t value;

	pmukit_model_read_msr(model, msr, &value);
	return value;
}

static void write_msr(void *model, uint32_t msr, uint64_t value)
{
	pmukit_model_write_msr(model, msr, value);
}

static uint64_t now_ns(void *model)
{
	(void)model;
	return 0;
}

static struct pmukit_cpu *probe(const char *name, bool smt)
{
	static const struct pmukit_host host = { .size = sizeof(host),
						 .cpuid = cpuid,
						 .read_msr = read_msr,
						 .write_msr = write_msr,
						 .now_ns = now_ns };
	static struct probed last;
	const struct pmukit_model_options options = { .size = sizeof(options),
						      .part = pmukit_model_part_named(name),
						      .flags = smt ? 0 : PMUKIT_MODEL_SMT_OFF };

	if (last.part && last.part == options.part && last.smt == smt)
		return &last.cpu;
	last.part = NULL;
	if (pmukit_model_init((struct pmukit_model *)last.model, sizeof(last.model), &options) ||
	    pmukit_cpu_probe(&last.cpu, &host, last.model, NULL))
		return NULL;
	last.part = options.part;
	last.smt = smt;
	return &last.cpu;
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

int part_counters(const char *part, bool smt, const struct pmukit_event_attr *attr,
		  uint64_t *counters)
{
	struct pmukit_reading reading = { .size = sizeof(reading) };
	struct pmukit_cpu *cpu = probe(part, smt);
	struct pmukit_event event, leader;
	int status = cpu ? open_event(cpu, attr, &event, &leader) : -PMUKIT_ENOPMU;

	if (!status)
		status = pmukit_event_read(cpu, &event, &reading);
	*counters = reading.counters;
	return status;
}
