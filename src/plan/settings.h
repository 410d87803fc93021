/* SPDX-License-Identifier: MIT */
/* The command line of pmukit plan, with that of a pasted perf stat. */
#ifndef PLAN_SETTINGS_H
#define PLAN_SETTINGS_H

#include "cli/cpu_options.h"
#include "plan/words.h"

struct plan_options {
	struct cpu_options cpu;
	struct words lists;
	struct words metrics;
	struct words others;
	unsigned int detail;
	bool cpu_wide;
	bool pack;
	bool json;
	bool help;

	/* Only a pasted command sets these. */
	bool pasted;
	bool no_default_events;
	bool has_cgroups;
	bool one_group;
	const char *core_type; /* of a hybrid, as in atom; or NULL */
	bool metrics_ungrouped;
	bool metrics_unmerged;
	unsigned int topdown_level; /* 0 without --topdown */
	struct words before_events; /* up to "stat" */
	struct words after_events;  /* the options that do not choose events, and the workload */
};

extern const char plan_help[];

/* These return false, having said what is wrong. */
bool plan_options_parse(struct plan_options *options, int argc, char **argv, struct pool *pool);
bool perf_command_parse(struct plan_options *options, int argc, char **argv, struct pool *pool);

/* Return: a command for a shell that counts @list, and is otherwise the one that was pasted. */
const char *perf_command_for(const struct plan_options *options, const char *list,
			     struct pool *pool);

#endif
