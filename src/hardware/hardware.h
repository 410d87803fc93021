/* SPDX-License-Identifier: MIT */
/* Counts on some of a real machine's CPUs and their uncore, and leaves them as it found them. */
#ifndef HARDWARE_HARDWARE_H
#define HARDWARE_HARDWARE_H

#include "events/open.h"
#include "hardware/polled_cpu.h"
#include "hardware/polled_uncore.h"
#include "hardware/probe.h"
#include "util/restorer.h"

/* A call that returns false leaves its reason in devices.error. */
struct hardware {
	struct devices devices;
	struct topology topology;
	struct machine_probe probe; /* of the first chosen CPU */
	struct cpu_list chosen;
	char chosen_text[256];
	struct polled_cpu *cpus; /* one for each that is chosen */
	struct pmukit_core *cores;
	struct polled_uncore uncore;
	struct real_pmus pmus; /* for events_open() */
	struct core_setup core;
	struct restorer restorer;
	bool counts_cores;
	bool counts_uncore;
	uint32_t turn_ns;
	uint64_t poll_at;
	uint64_t rotate_at;
};

/* Everything is cumulative since the start, and summed over the CPUs or boxes. */
struct hardware_counts {
	struct event_reading core[CPU_SETUP_EVENTS];
	struct event_reading uncore[UNCORE_SETUP_EVENTS];
	bool lost_counts;  /* someone else took counters, and the time is scaled over */
	bool may_be_short; /* a poll was so late that a counter may have wrapped unseen */
};

/* Linux, unless a test has put the model there. */
extern const struct system *hardware_system;

/* Return: a machine of which nothing is known yet. */
struct hardware *hardware_new(void);
void hardware_free(struct hardware *hardware);

enum hardware_status {
	HARDWARE_OK,
	HARDWARE_BAD_CPUS, /* the list is malformed, or names a CPU that is not online */
	HARDWARE_FAILED,   /* show the probe's obstacles, if it has any, before the error */
};

/*
 * Gets ready to count on the CPUs of @cpu_list, or with NULL on all. It writes no register.
 * Then give @setup->part the names of @id, with catalogue_choose().
 */
enum hardware_status hardware_open(struct hardware *hardware, const char *cpu_list,
				   struct cpu_setup *setup, struct cpu_id *id, struct error *error);

/* After topology_read(). Probes the online @cpus, and their uncore. It writes no register. */
bool hardware_choose(struct hardware *hardware, const struct cpu_list *cpus);

/* Makes hardware->core the core events that events_open() has opened on hardware->pmus. */
void hardware_keep(struct hardware *hardware, const struct opened_event *opened, size_t count);

/* A hypervisor may show counters that keep what is written to them, and never count. */
bool hardware_check_counting(struct hardware *hardware);

/* Whether or not it succeeds, hardware_stop() must follow. The setups outlive that. */
bool hardware_start(struct hardware *hardware, const struct core_setup *core,
		    const struct uncore_setup *uncore);

/* Does what is due. Call it again by hardware_deadline(). */
bool hardware_serve(struct hardware *hardware);
uint64_t hardware_deadline(const struct hardware *hardware);

bool hardware_read(struct hardware *hardware, struct hardware_counts *counts);

/* Restores the registers. Return: false after any failure since the start, or in restoring. */
bool hardware_stop(struct hardware *hardware);

#endif
