/* SPDX-License-Identifier: MIT */
/*
 * The board that joins the uncore driver to the model, with CPUs that come and go and a log of
 * register accesses. Whatever goes wrong in a rig call fails the cmocka test that made it.
 *
 * So does a trespass. The rig knows which CPU is running, and keeps its own record of the owners.
 * Only a box's owner may write to it, and only a CPU of its package may read it, but for the probe.
 */
#ifndef TESTS_DRIVER_UNCORE_RIG_H
#define TESTS_DRIVER_UNCORE_RIG_H

#include "driver/bit.h"
#include "support/testing.h"
#include <pmukit/uncore_board.h>

#define RIG_CPUS_A_PACKAGE 4
#define RIG_NOBODY	   UINT32_MAX

/* CPUs 0 to 3 are in package 0, 4 to 7 in package 1, and so on. */
#define RIG_CPU(package, nth) ((package)*RIG_CPUS_A_PACKAGE + (nth))

struct rig_options {
	struct pmukit_uncore_model_options model; /* the rig fills in size and part */
	struct pmukit_uncore_config driver;	  /* and here size, the CPUs and the cores */
	bool all_offline;			  /* else they come online in order */
	void (*edit_host)(struct pmukit_uncore_host *host);
};

struct rig_access {
	enum pmukit_uncore_model_space space;
	bool write;
	uint32_t cpu;
	int package;	  /* of the box; -1 for discovery */
	uint64_t address; /* for PCI, a PMUKIT_UNCORE_MODEL_PCI_ADDRESS() */
	uint64_t value;
};

struct rig {
	struct pmukit_uncore_board
		board;			/* the test sets board.cpu, on which it calls the driver */
	struct pmukit_uncore_host host; /* its context is the rig */
	int probe_error;		/* set by rig_try_open() */

	/* For the test to set. */
	bool hold_timers;    /* they fire late, in the first rig_elapse() without this */
	bool no_log;	     /* for long runs */
	bool allow_trespass; /* it is only counted */
	/* Before each of the driver's accesses to a box. It may inject events. */
	void (*before_access)(struct rig *rig, const struct rig_access *access);
	/* After each stretch of time, before the timers that end it. It may inject events too. */
	void (*after_stretch)(struct rig *rig, uint64_t nanoseconds);
	void *user;

	/* For the test to read. */
	bool online[PMUKIT_UNCORE_BOARD_CPUS];
	uint32_t owner[PMUKIT_UNCORE_MODEL_MAX_PACKAGES]; /* or RIG_NOBODY */
	struct rig_access *accesses; /* the driver's to boxes, since the probe or rig_forget() */
	size_t nr_accesses;
	uint64_t nr_timers_fired;
	uint64_t nr_trespasses;

	bool probing;
	uint32_t leaving; /* an owner that is handing over */
	size_t log_room;
	struct rig_allocation *allocations;
};

/* Makes a model of @part, and probes it. @options may be NULL. */
struct rig *rig_open(const char *part, const struct rig_options *options);
struct rig *rig_try_open(const char *part, const struct rig_options *options);
struct rig *rig_open_packages(const char *part, uint32_t packages);

/* Releases the driver, and fails if the model has a diagnostic or a timer is left. Frees it all. */
void rig_close(struct rig *rig);

/* Fails unless the model's diagnostic is @problem, and clears it. */
void rig_expect_problem(struct rig *rig, enum pmukit_model_problem problem);

/* Zeroed, and freed with the rig. */
void *rig_allocate(struct rig *rig, size_t size);

/* CPUs and time. If the test's own CPU goes offline, the test moves to another. */

void rig_online(struct rig *rig, uint32_t cpu);
void rig_offline(struct rig *rig, uint32_t cpu);
/* Each timer fires on its CPU, at its deadline. */
void rig_elapse(struct rig *rig, uint64_t nanoseconds);

/* Events. @pmu is a name such as "uncore_imc_0". The rig sets attr.size and attr.pmu. */

#define ATTR(...) ((struct pmukit_uncore_attr){ __VA_ARGS__ })

uint32_t rig_pmu(struct rig *rig, const char *pmu);
struct pmukit_uncore_info rig_info(struct rig *rig, const char *pmu);
/* Opens an event, as the last of @leader's group or with NULL as a leader. */
struct pmukit_uncore_event *rig_event(struct rig *rig, const char *pmu,
				      struct pmukit_uncore_attr attr,
				      struct pmukit_uncore_event *leader);
/* The error with which that would be refused, as a positive number; 0 if the event was opened. */
int rig_refusal(struct rig *rig, const char *pmu, struct pmukit_uncore_attr attr,
		struct pmukit_uncore_event *leader);
/* Opens a group of one, and adds it. */
struct pmukit_uncore_event *rig_start(struct rig *rig, const char *pmu,
				      struct pmukit_uncore_attr attr);
struct pmukit_uncore_reading rig_read(struct pmukit_uncore_event *event);
/* Makes that event occur @count times in the package of attr.cpu. */
void rig_inject(struct rig *rig, const char *pmu, struct pmukit_uncore_attr attr, uint64_t count);

/* Registers. The test's own accesses are not logged, and must not fault. */

uint64_t rig_msr(struct rig *rig, uint32_t package, uint32_t msr);
void rig_set_msr(struct rig *rig, uint32_t package, uint32_t msr, uint64_t value);
/* The address of @offset in a function that holds one of @package's boxes. */
uint32_t rig_pci_address(struct rig *rig, uint32_t package, uint32_t device, uint32_t function,
			 uint32_t offset);
uint32_t rig_pci(struct rig *rig, uint32_t address);
void rig_set_pci(struct rig *rig, uint32_t address, uint32_t value);
uint64_t rig_mmio(struct rig *rig, uint64_t address, uint32_t bytes);

#define RIG_ANY_ADDRESS UINT64_MAX

void rig_forget(struct rig *rig);
/* How often the driver read or wrote @address, in any space and package. */
size_t rig_reads(const struct rig *rig, uint64_t address);
size_t rig_writes(const struct rig *rig, uint64_t address);
/* The value of its last write there. */
uint64_t rig_written(const struct rig *rig, uint64_t address);

#endif
