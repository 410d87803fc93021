/* SPDX-License-Identifier: MIT */
/* The command line of `pmukit record`. */
#ifndef CLI_RECORD_OPTIONS_H
#define CLI_RECORD_OPTIONS_H

#include "cli/cpu_options.h"
#include "events/event_list.h"
#include "record/settings.h"

struct record_options {
	char *const *command;
	struct cpu_options cpu;
	const char *lists[EVENT_LIST_LIMIT]; /* of events */
	size_t nr_lists;
	const char *output_path;
	struct record_settings settings;
	bool quiet, help;
};

extern const char record_help[];

/* @options starts all zero. Return: false, having said what is wrong. */
bool record_options_parse(struct record_options *options, int argc, char **argv);

#endif
