/* SPDX-License-Identifier: MIT */
/* The machine's uncore, in the supervisor: a model, and the driver that programs and reads it. */
#ifndef MEASURE_MODELLED_UNCORE_H
#define MEASURE_MODELLED_UNCORE_H

#include "measure/modelled_cpu.h"

#include <pmukit/model.h>
#include <pmukit/uncore.h>

#define UNCORE_SETUP_EVENTS 256
#define UNCORE_NAME_SIZE    sizeof(((struct pmukit_uncore_info *)0)->name)

/* It is counted in every package. */
struct uncore_event {
	const char *pmu; /* a box, such as uncore_imc_0, or a type for the sum of its boxes */
	uint64_t config;
	uint64_t config1;
	uint64_t config2;
	uint32_t group; /* events that share this and a box are on the counters together */
	bool pinned;
	bool truth_only; /* it takes no counter */
};

struct uncore_setup {
	const char *part;
	unsigned int packages;
	uint32_t nr_events;
	struct uncore_event events[UNCORE_SETUP_EVENTS];
};

/* Of each of the setup's events, summed over its boxes. */
struct uncore_counts {
	struct event_reading readings[UNCORE_SETUP_EVENTS];
	uint64_t true_totals[UNCORE_SETUP_EVENTS];
};

enum uncore_access_kind {
	UNCORE_READ_MSR,
	UNCORE_WRITE_MSR,
	UNCORE_READ_PCI,
	UNCORE_WRITE_PCI,
	UNCORE_READ_MMIO,
	UNCORE_WRITE_MMIO,
};

struct uncore_access {
	enum uncore_access_kind kind;
	unsigned int package; /* of the CPU that made it */
	uint64_t address;     /* for PCI, a PMUKIT_UNCORE_MODEL_PCI_ADDRESS() */
	uint64_t value;
};

typedef void uncore_observer(void *context, const struct uncore_access *access);

struct modelled_uncore;

/*
 * Probes the boxes. @setup outlives the result, and @observer may be NULL.
 * Return: an uncore that counts nothing yet, or NULL with the reason in @problem.
 */
struct modelled_uncore *modelled_uncore_new(const struct uncore_setup *setup,
					    uncore_observer *observer, void *context,
					    const char **problem);
void modelled_uncore_free(struct modelled_uncore *uncore);

/* Lists the boxes. Return: false past the last. What @info points to is constant. */
bool modelled_uncore_describe(const struct modelled_uncore *uncore, uint32_t index,
			      struct pmukit_uncore_info *info);

enum pmukit_grade modelled_uncore_grade(const struct modelled_uncore *uncore,
					const struct uncore_event *event);

/*
 * Tries the setup's event @index, after those of its group that come before it. To start a group
 * again, open its first event again. Return: NULL, or why the driver refuses it.
 */
const char *modelled_uncore_open(struct modelled_uncore *uncore, uint32_t index);

/* Opens and enables all of the setup's events. */
void modelled_uncore_start(struct modelled_uncore *uncore);

/*
 * Brings the uncore up to @work, which has each package's totals since the start, and gives what
 * was counted since the last call. The new work is spread evenly over its own modelled time.
 */
void modelled_uncore_advance(struct modelled_uncore *uncore,
			     const uint64_t (*work)[PMUKIT_WORK_KINDS],
			     struct uncore_counts *counts);

/* Return: why the counts cannot be trusted, as after a register access that faulted; or NULL. */
const char *modelled_uncore_problem(const struct modelled_uncore *uncore);

#endif
