/* SPDX-License-Identifier: MIT */
/*
 * A Linux machine whose device files lead to the model, for running the real commands on. It has
 * two packages of two CPUs, and time passes only while the command waits. In each microsecond,
 * CPU n retires (n + 1) times USER_INSTRUCTIONS and USER_BRANCHES in user mode, and
 * KERNEL_INSTRUCTIONS in the kernel; and each package reads LINES_READ lines from memory.
 */
#ifndef TESTS_HARDWARE_MACHINE_H
#define TESTS_HARDWARE_MACHINE_H

#include "hardware/system.h"
#include "support/testing.h"
#include <pmukit/uncore_board.h>

#define CPUS		    4
#define PACKAGES	    2
#define USER_INSTRUCTIONS   100
#define USER_BRANCHES	    10
#define KERNEL_INSTRUCTIONS 7
#define LINES_READ	    16

/* What all CPUs do in one second. */
#define MILLION		 UINT64_C(1000000)
#define ALL_INSTRUCTIONS (MILLION * 10 * USER_INSTRUCTIONS)
#define ALL_BRANCHES	 (MILLION * 10 * USER_BRANCHES)

#define PERFEVTSEL  0x186
#define FIXED_CTR   0x309
#define FIXED_CTRL  0x38D
#define GLOBAL_CTRL 0x38F
#define A_PMC	    0x4C1
#define PERF_CTL    0xC0010200
#define PERF_CTR    0xC0010201

struct machine {
	/* For the test to set. */
	uint64_t ends_at; /* then end_signal comes, or with 0 the command's end is awaited */
	int end_signal;
	uint64_t event_at;
	void (*event)(void);
	/* Before the access of that number, from 1. Return: 0, or an errno to fail it with. */
	int (*before_access)(uint64_t number, bool write);
	void (*after_write)(uint64_t number);
	bool in_guest;
	bool packages_are_nodes; /* of one AMD package */
	bool counters_are_dead;
	bool access_costs_an_instruction;
	int msr_error; /* of opening that device */
	int msr_write_error;
	int memory_error;
	size_t pci_visible; /* bytes of each function */
	uint64_t user;

	/* For the test to read. */
	uint64_t now;
	uint64_t nr_accesses;
	uint64_t nr_writes;
	uint64_t nr_uncore_accesses; /* in PCI space and memory */
	uint64_t nr_opened_for_writing;
	uint64_t nr_interrupts;
	char output[16384]; /* standard output and error */

	struct pmukit_model *cpus[CPUS];
	struct pmukit_uncore_model *uncore; /* NULL if the part has none */
	uint32_t nr_packages;
	uint32_t nr_segments;
	bool ended;
	char problem[160];
	size_t nr_files;
	struct machine_file {
		char path[96];
		char text[64];
	} files[32];
	size_t nr_written;
	struct pmukit_uncore_access
		written[4096]; /* reads, with the values from before the first write */
	uint64_t storage[(CPUS * PMUKIT_MODEL_MAX_SIZE + PMUKIT_UNCORE_MODEL_MAX_SIZE) / 8];
};

/* It is shared with the processes of the command. */
extern struct machine *machine;

/* Starts a machine that runs for a second. Its idle counters hold what an earlier user left. */
void machine_boot(const char *part);
/* The same, with enum pmukit_uncore_model_flag bits. */
void machine_boot_with(const char *part, uint32_t uncore_flags);
/* Replaces one CPU. @signature is 0, or a CPUID to pose as. */
void machine_set_cpu(uint32_t cpu, const char *part, uint32_t signature);
void machine_set_file(const char *path, const char *text);

/*
 * Runs `pmukit LINE`, whose words are parted by single spaces, until all of its processes have
 * ended. Fails if the model was misused. Return: the status as a shell gives it.
 */
int machine_run(const char *line);

/* The count, and the whole percent running, in the last CSV row of @event. */
uint64_t count_of(const char *event);
uint64_t percent_of(const char *event);

/* The test's own accesses, to the core or the uncore. */
uint64_t machine_msr(uint32_t cpu, uint32_t msr);
void machine_set_msr(uint32_t cpu, uint32_t msr, uint64_t value);
uint64_t machine_access(struct pmukit_uncore_access access);

/* A pinned sampler of cycles on each CPU, as Linux starts it: on fixed counter 1, or AMD's 0. */
void machine_start_watchdog(void);

bool machine_was_written(uint32_t cpu, uint32_t msr);
/* Return: how many of the registers that were written hold another value than before. */
size_t machine_left_changed(void);

#define assert_restored() assert_int_equal(machine_left_changed(), 0)
#define assert_says(text) assert_contains(machine->output, text)

#endif
