/* SPDX-License-Identifier: MIT */
/* Fills a cpu_setup with events that the driver accepts, and says what the model knows of them. */
#ifndef VPMU_CPU_TRIAL_H
#define VPMU_CPU_TRIAL_H

#include "vpmu/cpu_setup.h"

#include <pmukit/model.h>

struct cpu_setup_builder;

/*
 * @setup has its part and options, and no events yet.
 * Return: a builder to free(), or NULL with the reason in @problem.
 */
struct cpu_setup_builder *cpu_setup_builder_new(struct cpu_setup *setup, const char **problem);

/*
 * Sets @event's encoding from perf's @type (hardware, cache or raw) and @config.
 * Return: false if the part has no such event.
 */
bool cpu_setup_encode(const struct cpu_setup_builder *builder, uint32_t type, uint64_t config,
		      struct setup_event *event);

/*
 * Appends @event to a setup that is not full. To take a whole group back, lower nr_events.
 * Return: NULL, or why the driver refuses it or its group has no room for it.
 */
const char *cpu_setup_add(struct cpu_setup_builder *builder, const struct setup_event *event);

/* The same. Return: 0, or the driver's error. */
int cpu_setup_open(struct cpu_setup_builder *builder, const struct setup_event *event);

uint32_t cpu_setup_ibs_capabilities(const struct cpu_setup_builder *builder);

enum pmukit_grade cpu_setup_grade(const struct cpu_setup *setup, const struct setup_event *event);

/* Return: the simulator's flags without which @event would stay at a false zero. */
uint32_t cpu_setup_needs(const struct cpu_setup *setup, const struct setup_event *event);
void cpu_setup_simulate(struct cpu_setup *setup, uint32_t flags);

/* What @event would have counted in @work, had it never left its counter. */
uint64_t cpu_setup_true_total(const struct cpu_setup *setup, const struct setup_event *event,
			      const uint64_t work[PMUKIT_WORK_KINDS]);

#endif
