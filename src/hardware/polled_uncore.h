/* SPDX-License-Identifier: MIT */
/* The uncore driver on a real machine, from user space, beside other users. */
#ifndef HARDWARE_POLLED_UNCORE_H
#define HARDWARE_POLLED_UNCORE_H

#include "hardware/readings.h"
#include "hardware/topology.h"
#include "hardware/undo.h"
#include "util/pool.h"
#include "vpmu/uncore_sums.h"

#define UNCORE_MAX_BOXES 288

/* The owner sets the first four fields, and starts the rest all zero. */
struct polled_uncore {
	struct devices *devices;
	const struct topology *topology;
	const struct cpu_list *cpus; /* their packages and L3 caches are counted */
	uint32_t turn_ns;

	struct undo_log *log;
	struct pool pool;
	uint32_t node_of[MAX_CPUS]; /* the driver's packages */
	struct uncore_sums sums;
	bool without_mmio;
	struct error why_missing; /* set if some boxes could not be probed */
	uint32_t nr_boxes;
	struct pmukit_uncore_info boxes[UNCORE_MAX_BOXES];
	uint64_t deadlines[MAX_CPUS];
	struct kept_reading readings[UNCORE_SETUP_EVENTS];
	uint64_t started_ns; /* this driver */
	uint64_t read_ns;
	bool lost_counts;
};

/*
 * Finds the boxes, at the first call. That reads all of PCI space and maps memory, so it is left
 * until they are wanted. A failure only leaves them out, since the cores can count without them.
 */
void polled_uncore_probe(struct polled_uncore *uncore);
void polled_uncore_free(struct polled_uncore *uncore);

/* From here on, failures are left in the devices. */
void polled_uncore_start(struct polled_uncore *uncore, const struct uncore_setup *setup);

/* Brings the readings up to date, and serves the timers that are due. */
void polled_uncore_poll(struct polled_uncore *uncore);

uint64_t polled_uncore_deadline(const struct polled_uncore *uncore);

#endif
