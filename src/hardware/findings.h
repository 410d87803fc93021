/* SPDX-License-Identifier: MIT */
/* All that `probe` finds out about a machine, and its two forms of output. */
#ifndef HARDWARE_FINDINGS_H
#define HARDWARE_FINDINGS_H

#include "hardware/hardware.h"

#include <stdio.h>

/* The CPUs of one type. A hybrid has two, and Arrow Lake-H three. */
struct core_type {
	struct cpu_list cpus;
	struct machine_probe probe;
	uint64_t busy; /* the counters that are in use on any of them */
	const struct polled_cpu *first;
};

/* The caller sets the first two members, and the rest starts all zero. */
struct findings {
	struct hardware *hardware; /* from hardware_new() */
	const char *best_isa;	   /* the highest --isa that this machine can run */
	struct machine_probe probe;
	bool registers_read;
	int perf_error;
	size_t nr_types;
	struct core_type types[3];
};

/* It writes no register. Return: false, with the reason in the hardware's devices.error. */
bool findings_gather(struct findings *findings);

void findings_print_text(FILE *file, const struct findings *findings);
void findings_print_json(FILE *file, const struct findings *findings);

#endif
