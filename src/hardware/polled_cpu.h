/* SPDX-License-Identifier: MIT */
/* The driver on one real CPU, from user space: without interrupts, and beside other users. */
#ifndef HARDWARE_POLLED_CPU_H
#define HARDWARE_POLLED_CPU_H

#include "hardware/readings.h"
#include "hardware/undo.h"

struct core_setup {
	uint32_t nr_events;
	struct setup_event events[CPU_SETUP_EVENTS];
};

/* The owner sets the first five fields, and starts the rest all zero. */
struct polled_cpu {
	struct devices *devices;
	struct undo_log *log;
	uint32_t number;
	struct pmukit_core *core;
	uint32_t thread;

	struct pmukit_cpu driver;
	struct pmukit_cpu_info info;
	const struct core_setup *setup;
	struct pmukit_event events[CPU_SETUP_EVENTS];
	struct kept_reading readings[CPU_SETUP_EVENTS];
	uint64_t started_ns; /* this driver */
	uint64_t read_ns;
	uint64_t trusted_ns[CPU_SETUP_EVENTS]; /* when each latest reading was taken */
	uint64_t avoided;		       /* counters that someone else uses now and then */
	uint64_t avoided_until_ns;
	bool lost_counts;
	bool may_be_short;
};

/* Learns the part, and who else uses it. Return: the driver's error. */
int polled_cpu_probe(struct polled_cpu *cpu);

/* From here on, failures are left in the devices. */
void polled_cpu_start(struct polled_cpu *cpu, const struct core_setup *setup);

/* Brings the readings up to date. With @rotate, groups that wait get their turn. */
void polled_cpu_poll(struct polled_cpu *cpu, bool rotate);

/* The two types of an unknown hybrid have one name, but not the same counters. */
static inline bool polled_cpus_are_alike(const struct polled_cpu *a, const struct polled_cpu *b)
{
	return a->info.part == b->info.part && a->info.counters == b->info.counters;
}

#endif
