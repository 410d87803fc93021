/* SPDX-License-Identifier: MIT */
/* What stands between this process and the machine's counters. Finding out writes nothing. */
#ifndef HARDWARE_PROBE_H
#define HARDWARE_PROBE_H

#include "hardware/topology.h"

#define SURVEY_OBSTACLES 5

struct survey_obstacle {
	const char *kind;	       /* hypervisor, cpu, module, permission or lockdown */
	char text[DEVICES_ERROR_SIZE]; /* the cause, and what to do about it */
};

struct survey {
	char vendor[13];
	uint32_t family;
	uint32_t model;
	uint32_t stepping;
	char name[49];
	char hypervisor[24]; /* empty on bare metal */
	char lockdown[24];   /* empty if the kernel does not say */
	bool has_pmu;
	struct pmukit_cpu_info pmu; /* its features are known only if the registers are readable */
	int read_error;		    /* the errno of opening the MSR device, or 0 */
	bool watchdog;
	size_t nr_obstacles;
	struct survey_obstacle obstacles[SURVEY_OBSTACLES];
};

/* Looks at the machine from @cpu. Return: false, with the reason in @devices. */
bool survey_take(struct survey *survey, struct devices *devices, uint32_t cpu);

/* Likewise, from the first of @cpus that this process may run on. */
bool survey_take_anywhere(struct survey *survey, struct devices *devices,
			  const struct cpu_list *cpus);

void survey_add_obstacle(struct survey *survey, const char *kind, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

#endif
