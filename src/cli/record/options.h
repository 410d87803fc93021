/* SPDX-License-Identifier: MIT */
/* The command line of `pmukit record`. */
#ifndef CLI_RECORD_OPTIONS_H
#define CLI_RECORD_OPTIONS_H

#include "cli/cpu_options.h"
#include "events/event_list.h"

/* Linux's usual limit, and so what --freq=max means. */
#define HIGHEST_FREQUENCY 100000

struct record_options {
	char *const *command;
	struct cpu_options cpu;
	const char *lists[EVENT_LIST_LIMIT]; /* of events */
	size_t nr_lists;
	const char *output_path;
	uint64_t period;	/* 0 unless it is exact */
	uint64_t frequency;	/* if it is not */
	uint64_t branch_filter; /* PERF_SAMPLE_BRANCH_*; 0 for no branch stacks */
	uint64_t chain_depth;	/* 0 for no call chains */
	bool data, weight, mispredicts;
	bool no_inherit, no_build_ids;
	bool quiet, help;
};

extern const char record_help[];

/* @options starts all zero. Return: false, having said what is wrong. */
bool record_options_parse(struct record_options *options, int argc, char **argv);

#endif
