/* SPDX-License-Identifier: MIT */
/*
 * Tries events on a modelled CPU that never runs: to fill a cpu_setup, so that no thread of the
 * program meets a refusal, or to ask the driver about one event on a part.
 */
#ifndef VPMU_CPU_TRIAL_H
#define VPMU_CPU_TRIAL_H

#include "vpmu/modelled_cpu.h"

/* It may not move once started, and needs no freeing. */
struct cpu_trial {
	struct cpu_setup *setup;
	struct pmukit_cpu_info info;
	struct modelled_cpu cpu;
};

/* @setup has its part and options, and no events yet. Return: NULL, or why the CPU cannot start. */
const char *cpu_trial_start(struct cpu_trial *trial, struct cpu_setup *setup);

/* As encode_event(), for @event's unit, config and extra. */
int cpu_trial_encode(const struct cpu_trial *trial, uint32_t type, uint64_t config,
		     uint64_t config1, struct setup_event *event);

/*
 * Appends @event to the setup, which must not be full. To take a whole group back, lower nr_events.
 * Return: why the driver refuses the event, or its group has no room for it; else error is 0.
 */
struct pmukit_refusal cpu_trial_add(struct cpu_trial *trial, const struct setup_event *event);

/* Return: the index in the setup of a refusal's event or rival; -1 for NULL. */
int cpu_trial_index(const struct cpu_trial *trial, const struct pmukit_event *event);

/* Sets @attr to enum pmukit_generic_event @generic. Return: false if @part lacks it. */
bool part_encode(const char *part, uint32_t generic, struct pmukit_event_attr *attr);

/* Return: the counters that a raw event may use, as by PMUKIT_COUNTER_FIXED(); 0 if refused. */
uint64_t part_counters(const char *part, bool smt, uint64_t config, uint64_t config1);

#endif
