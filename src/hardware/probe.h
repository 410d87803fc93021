/* SPDX-License-Identifier: MIT */
/* Identifies the machine, and what keeps this process from its counters. It writes nothing. */
#ifndef HARDWARE_PROBE_H
#define HARDWARE_PROBE_H

#include "events/parts.h"
#include "hardware/topology.h"

#define PROBE_OBSTACLES 5

struct probe_obstacle {
	const char *kind; /* hypervisor, cpu, module, permission or lockdown */
	char text[480];	  /* the cause, and what to do about it */
};

struct machine_probe {
	struct cpu_id id;
	char name[49];
	char hypervisor[24]; /* empty on bare metal */
	char lockdown[24];   /* empty if the kernel does not say */
	bool has_pmu;
	struct pmukit_cpu_info pmu; /* its features are known only if the registers are readable */
	int read_error;		    /* the errno of opening the MSR device, or 0 */
	bool watchdog;
	size_t nr_obstacles;
	struct probe_obstacle obstacles[PROBE_OBSTACLES];
};

/* Looks at the machine from @cpu. Return: false, with the reason in @devices. */
bool probe_machine(struct machine_probe *probe, struct devices *devices, uint32_t cpu);

/* Likewise, from the first of @cpus that this process may run on. */
bool probe_machine_anywhere(struct machine_probe *probe, struct devices *devices,
			    const struct cpu_list *cpus);

void probe_add_obstacle(struct machine_probe *probe, const char *kind, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

#endif
