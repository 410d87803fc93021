/* SPDX-License-Identifier: MIT */
/* Runs a command under the engine, and gathers what its threads' modelled CPUs counted. */
#ifndef SUPERVISOR_SUPERVISOR_H
#define SUPERVISOR_SUPERVISOR_H

#include "engine/isa.h"
#include "shm/runtime_options.h"
#include "supervisor/ring_reader.h"
#include "vpmu/modelled_cpu.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define USAGE_UNKNOWN	 UINT64_MAX
#define MEASURE_PACKAGES 8

/* The kernel's accounting, which includes the translator's own share. */
struct kernel_usage {
	uint64_t user_ns;
	uint64_t system_ns;
	uint64_t minor_faults;
	uint64_t major_faults;
	uint64_t context_switches;
	uint64_t migrations; /* USAGE_UNKNOWN if not asked for, or if the kernel does not tell */
};

struct measured {
	uint64_t work[PMUKIT_WORK_KINDS];		 /* the engine's own totals */
	struct event_reading readings[CPU_SETUP_EVENTS]; /* summed over threads, unscaled */
	struct kernel_usage usage;
};

struct measured_thread {
	pid_t tid;
	char name[16];
	struct measured counts;
};

enum measure_note_kind {
	NOTE_KILLED,	    /* died of a signal: counted up to that moment */
	NOTE_STILL_RUNNING, /* outlived the command: counted up to its end */
	NOTE_NOT_COUNTED,   /* ran natively, and so did its children; see the reason */
};

struct measure_note {
	enum measure_note_kind kind;
	pid_t pid;
	char program[256];
	char reason[96];
};

/* Everything is cumulative since the start. */
struct measurement {
	struct measured total;
	uint64_t package_work[MEASURE_PACKAGES][PMUKIT_WORK_KINDS]; /* the total, divided up */
	uint64_t elapsed_ns;
	struct measured_thread *threads; /* with per_thread only; by CPU, so some have tid 0 */
	size_t nr_threads;
	struct measure_note *notes;
	size_t nr_notes;
	int wait_status;       /* the command's, as from wait(); 0 if it is still running */
	int interrupted_by;    /* the signal that told us to stop, or 0 */
	bool addresses_random; /* address randomisation could not be turned off */
	char error[512];
};

struct measure_request {
	char *const *argv;
	const struct cpu_setup *setup;
	enum isa isa;
	struct measure_features features;
	bool no_inherit; /* count the first thread only */
	bool per_thread;
	bool migrations;
	unsigned int packages; /* CPUs are dealt to these in turn; 0 means 1 */
	unsigned int interval_ms;
	/* Either may be NULL. CPUs are numbered from 0, in the order that threads start. */
	void (*on_interval)(void *context, const struct measurement *so_far);
	void (*on_access)(void *context, unsigned int cpu, const struct register_access *access);
	void *context;
	/* Needed for samples, a profile or toggles. No entry comes before one that caused it. */
	ring_callback *on_entry;
	void *entry_context;
};

enum measure_status {
	MEASURE_OK,
	MEASURE_NOT_FOUND,  /* no such program */
	MEASURE_CANNOT_RUN, /* not executable, damaged, 32-bit or foreign */
	MEASURE_FAILED,	    /* our own failure; there are no counts to trust */
};

/* Anything but MEASURE_OK leaves a sentence in result->error. Free the result in every case. */
enum measure_status measure_run(const struct measure_request *request, struct measurement *result);
void measurement_free(struct measurement *result);

#endif
