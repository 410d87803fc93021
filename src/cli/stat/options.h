/* SPDX-License-Identifier: MIT */
/* The command line of `stat`. */
#ifndef CLI_STAT_OPTIONS_H
#define CLI_STAT_OPTIONS_H

#include "engine/isa.h"
#include "events/cache_geometry.h"
#include "events/event_list.h"
#include "profile/regions.h"
#include "stat/reporter.h"
#include "vpmu/cpu_setup.h"

struct stat_options {
	bool help;   /* and then nothing else is filled in */
	int failure; /* the exit status, if parsing fails */
	char **command;
	struct hardware *hardware; /* NULL on the model */
	const char *cpu_list;
	struct region_options regions;
	struct event_list events;
	struct named_metrics metrics;
	struct cpu_setup setup; /* without its events */
	enum isa isa;
	uint64_t packages;
	uint64_t repeat; /* 0 for ever */
	uint64_t interval_ms;
	bool no_inherit;
	bool per_thread;
	bool scale;
	bool truth;
	const char *separator; /* NULL unless the output is CSV */
	bool json;
	bool big_numbers;
	const char *output_path; /* NULL to write to log_fd */
	bool append;
	int log_fd;
	const char *trace_path;
	char cache[CACHE_TEXT_SIZE];
	struct stat_settings settings;
};

extern const char stat_help[];

/* @options starts all zero. Return: false, having said what is wrong. */
bool stat_options_parse(struct stat_options *options, int argc, char **argv);
void stat_options_free(struct stat_options *options);

#endif
