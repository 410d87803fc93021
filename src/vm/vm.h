/* SPDX-License-Identifier: MIT */
/* Boots Linux under QEMU with the plugin, runs one command in it, and brings the results back. */
#ifndef VM_VM_H
#define VM_VM_H

#include "qemu/channel.h"
#include "util/error.h"

#include <pmukit/model.h>
#include <stdio.h>

#define VM_QEMU "qemu-system-x86_64"

/* The machine that the guest sees. */
struct vm_machine {
	const struct pmukit_model_part *parts[MAX_KINDS_OF_CORE]; /* cores take them in turn */
	size_t nr_parts;
	uint64_t cpus, packages;
	bool smt_off, errata_off, simulator_off, legacy_writes;
	bool strict;	   /* a diagnostic fails the run */
	const char *trace; /* a file, or NULL */
};

struct vm_options {
	struct vm_machine machine;
	const char *qemu;
	const char *kernel;  /* NULL for the host's newest */
	const char *append;  /* to the kernel's command line, or NULL */
	const char *console; /* a file for all of the kernel's messages, or NULL */
	const char **added;
	size_t nr_added;
	uint64_t memory_mb;	  /* 0 to fit the files */
	uint64_t timeout_seconds; /* 0 for none */
	bool all_kallsyms;
	char **argv;
};

enum vm_outcome {
	VM_FINISHED,
	VM_DIAGNOSED, /* it finished, but with a diagnostic under `strict` */
	VM_INTERRUPTED,
	VM_TIMED_OUT,
	VM_FAILED,
};

struct vm_result {
	int status;	  /* the command's exit status, or the signal that interrupted us */
	bool input_waits; /* in a pipe, which the guest cannot read */
	struct error error;
	char *last_lines; /* of QEMU or of the console, which explain the error; or NULL */
};

/* The command's output goes straight to ours. The caller frees @result->last_lines. */
enum vm_outcome vm_run(const struct vm_options *options, struct vm_result *result);

/* Return: false unless the CPUs can be dealt evenly to the packages and the kinds of core. */
bool vm_check_machine(const struct vm_machine *machine, struct error *error);

/* Prints, for a shell, the flags that give somebody else's virtual machine this PMU. */
bool vm_print_qemu_flags(FILE *file, const struct vm_machine *machine, struct error *error);

#endif
