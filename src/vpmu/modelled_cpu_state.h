/* SPDX-License-Identifier: MIT */
/* The inside of a modelled CPU, for the builder that tries a setup out on one. */
#ifndef VPMU_MODELLED_CPU_STATE_H
#define VPMU_MODELLED_CPU_STATE_H

#include "vpmu/modelled_cpu.h"

#include <pmukit/model.h>
#include <pmukit/pmukit.h>

#define PEBS_MEMORY_BYTES 8192

struct modelled_cpu {
	const struct cpu_setup *setup;
	register_observer *observer;
	void *context;
	const char *problem;
	uint64_t rotation_cost;
	uint64_t until_timer;
	uint64_t last_tick_ns;
	uint64_t earliest_ns;
	bool keeps_ticking;
	void (*sampled)(struct modelled_cpu *cpu, const struct pmukit_sample *sample); /* or NULL */
	uint64_t model[PMUKIT_MODEL_MAX_SIZE / sizeof(uint64_t)];
	struct pmukit_cpu driver;
	struct pmukit_event watchdog;
	struct pmukit_event events[CPU_SETUP_EVENTS];
	_Alignas(64) uint8_t pebs_memory[PEBS_MEMORY_BYTES];
};

static inline struct pmukit_model *modelled_cpu_model(struct modelled_cpu *cpu)
{
	return (struct pmukit_model *)cpu->model;
}

struct pmukit_event_attr setup_event_attr(const struct setup_event *event);

/* Return: whether the timer fell due. */
bool modelled_cpu_pass_time(struct modelled_cpu *cpu, uint64_t cost);

/* Starts or stops the timer, after events have come or gone. */
void modelled_cpu_review_timer(struct modelled_cpu *cpu);

/* Opens the setup's event @index, after those before it. Return: 0 or the driver's error. */
int modelled_cpu_open(struct modelled_cpu *cpu, uint32_t index);

#endif
