/* SPDX-License-Identifier: MIT */
/*
 * What every thread's modelled CPU is, and what it counts. Plain data without pointers, because
 * it is copied into the memory that the supervisor shares with the program.
 */
#ifndef VPMU_CPU_SETUP_H
#define VPMU_CPU_SETUP_H

#include <pmukit/simulator.h>
#include <stdbool.h>
#include <stdint.h>

#define CPU_SETUP_EVENTS    64
#define CPU_SETUP_PART_SIZE 32

struct setup_event {
	uint64_t config;  /* the part's own encoding, as in perf's raw events */
	uint64_t extra;	  /* for an extra register, as in perf's config1 */
	bool joins_group; /* on the counters exactly when the event before it is */
	bool pinned;	  /* of a leader: the group never rotates out */
	bool exclusive;	  /* of a leader: it runs beside no other flexible group */

	/* For sampling, as in struct pmukit_event_attr. */
	uint64_t period;
	uint32_t unit;
	uint32_t precise;
	uint32_t sample;
	uint32_t branches;
	bool jitters; /* the period is a mean */
};

struct cpu_setup {
	char part[CPU_SETUP_PART_SIZE];
	bool smt;
	bool watchdog;
	bool legacy_writes;
	bool simulate;
	struct pmukit_simulator_options simulator;
	uint32_t nr_events;
	struct setup_event events[CPU_SETUP_EVENTS];
};

#endif
