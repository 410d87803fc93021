/* SPDX-License-Identifier: MIT */
/*
 * The driver on a board, with a record of what passes between it and the model. Whatever goes
 * wrong in a rig call fails the cmocka test that made it.
 */
#ifndef TESTS_DRIVER_RIG_H
#define TESTS_DRIVER_RIG_H

#include "driver/bit.h"
#include "support/testing.h"

#include <pmukit/board.h>

#define RIG_DS_AREA	 512 /* the head of pebs_memory, before the records */
#define RIG_PEBS_BUFFER	 (64 * 1024)
#define RIG_MAX_BRANCHES 32
#define RIG_MAX_RAW	 16
#define RIG_CODE	 0x7000000

struct rig_options {
	struct pmukit_model_options model; /* the rig fills in size, part and memory */
	struct pmukit_cpu_config driver;   /* and here size and, if it is NULL, pebs_memory */
	bool no_pebs_memory;
	bool no_code; /* the host lacks read_code */
};

/* The pointers in @sample lead to the copies beside it. @raw is cut to RIG_MAX_RAW words. */
struct rig_sample {
	struct pmukit_sample sample;
	struct pmukit_branch branches[RIG_MAX_BRANCHES];
	uint64_t registers[PMUKIT_SAMPLE_NR_REGISTERS];
	uint64_t xmm[32];
	uint64_t raw[RIG_MAX_RAW];
};

enum rig_access_kind {
	RIG_READ,
	RIG_WRITE,
	RIG_APIC_WRITE,
};

struct rig_access {
	enum rig_access_kind kind;
	uint32_t address;
	uint64_t value;
};

struct rig {
	struct pmukit_cpu cpu;
	struct pmukit_board board;
	struct pmukit_model *model; /* the board's */
	const struct pmukit_model_part *part;
	struct pmukit_cpu_config config;
	int probe_error; /* set by rig_try_open() */

	/* For the test to set. */
	uint64_t ip;	      /* given to the handler; rig_step() moves it on */
	bool hold_interrupts; /* they wait for rig_deliver() */
	bool no_logs;	      /* for long runs: samples are counted, but nothing is kept */
	/* Before each of the driver's accesses. It may retire work, or call rig_nmi(). */
	void (*before_access)(struct rig *rig, const struct rig_access *access);
	/* After the model has answered a read. It may change the value that the driver gets. */
	void (*after_read)(struct rig *rig, uint32_t msr, uint64_t *value);
	void (*on_sample)(struct rig *rig, const struct pmukit_sample *sample);
	const uint8_t *code; /* what the driver finds at RIG_CODE */
	size_t code_size;
	void *user;

	/* For the test to read. */
	struct rig_sample **samples;
	size_t nr_samples;
	struct rig_access *accesses; /* the driver's, since the probe or rig_forget() */
	size_t nr_accesses;
	uint64_t nr_nmis;
	uint64_t nr_unclaimed;
	bool in_nmi;

	struct rig_allocation *allocations;
	size_t samples_kept;
};

/* Makes a model of @part, and probes it. @options may be NULL. */
struct rig *rig_open(const char *part, const struct rig_options *options);
struct rig *rig_try_open(const char *part, const struct rig_options *options);

/* For a driver that is to find what the test has put in the registers. */
void rig_probe_again(struct rig *rig);

/* With the driver's @workarounds off: enum pmukit_workaround. */
struct rig *rig_open_without(const char *part, uint64_t workarounds);

/* The two threads of one core, which share a struct pmukit_core. Close threads[0] last. */
void rig_open_siblings(struct rig *threads[2], const char *part, const struct rig_options *options);

/* Fails if the model has a diagnostic. Frees the rig, and all that it gave out. */
void rig_close(struct rig *rig);

/* Fails unless the model's diagnostic is @problem, and clears it. Stop the cause first. */
void rig_expect_problem(struct rig *rig, enum pmukit_model_problem problem);

/* Zeroed, aligned to 64, and freed with the rig. */
void *rig_allocate(struct rig *rig, size_t size);

/* Events. The rig sets attr.size. */

/* Opens an event, as the last of @leader's group or with NULL as a leader. */
struct pmukit_event *rig_event(struct rig *rig, struct pmukit_event_attr attr,
			       struct pmukit_event *leader);
/* The error with which that would be refused, as a positive number; 0 if the event was opened. */
int rig_refusal(struct rig *rig, struct pmukit_event_attr attr, struct pmukit_event *leader);
/* Opens a group of one, and adds it for the whole CPU. */
struct pmukit_event *rig_start(struct rig *rig, struct pmukit_event_attr attr);
struct pmukit_event_attr rig_generic(struct rig *rig, uint32_t generic);
struct pmukit_reading rig_read(struct rig *rig, struct pmukit_event *event);
struct pmukit_cpu_info rig_info(struct rig *rig);

#define ATTR(...) ((struct pmukit_event_attr){ __VA_ARGS__ })

/* Work. Each interrupt is delivered where it is raised, unless the rig holds them. */

void rig_retire(struct rig *rig, const uint64_t work[PMUKIT_WORK_KINDS]);
/* @count instructions of one cycle each, all of them also of @kind. */
void rig_run(struct rig *rig, enum pmukit_work_kind kind, uint64_t count);
/* One instruction. The rig sets its size. */
void rig_step(struct rig *rig, struct pmukit_model_instruction instruction);
/* A taken branch of one cycle. */
void rig_branch(struct rig *rig, enum pmukit_work_kind kind, uint64_t from, uint64_t to);
/* Jumps numbered from @first to @last, each from the address that is its number. */
void rig_jumps(struct rig *rig, uint64_t first, uint64_t last);
void rig_inject(struct rig *rig, uint64_t config, uint64_t extra, uint64_t count);

#define INSTRUCTION(...) ((struct pmukit_model_instruction){ __VA_ARGS__ })

/* Delivers interrupts until none waits, held or not. Return: how many. */
unsigned int rig_deliver(struct rig *rig);
/* An NMI that the model did not send, or one that was taken earlier. Return: whether claimed. */
bool rig_nmi(struct rig *rig);

/* Registers. The test's own accesses are not logged, and must not fault. */

uint64_t rig_msr(struct rig *rig, uint32_t msr);
void rig_set_msr(struct rig *rig, uint32_t msr, uint64_t value);

/* Empties the logs of samples and accesses. */
void rig_forget(struct rig *rig);
size_t rig_writes(const struct rig *rig, uint32_t msr);
/* The value of the driver's @nth write to @msr, from 0; -1 is the last. */
uint64_t rig_written(const struct rig *rig, uint32_t msr, int nth);
/* Where in the log the driver first wrote @value to @msr. */
size_t rig_write_position(const struct rig *rig, uint32_t msr, uint64_t value);
const struct pmukit_sample *rig_sample(const struct rig *rig, size_t index);
size_t rig_samples_of(const struct rig *rig, const struct pmukit_event *event);

/* Runs @test once for each part, which it finds in *state. Return: the exit status. */
int rig_test_each_part(const char *behaviour, void (*test)(void **state));

#endif
