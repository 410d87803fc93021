/* SPDX-License-Identifier: MIT */
/* What `plan` is asked: the machine, and the options of perf stat that decide its events. */
#ifndef PLAN_SETTINGS_H
#define PLAN_SETTINGS_H

#include "plan/words.h"
#include "util/switch.h"

#include <pmukit/model.h>

/* It starts all zero. Its arrays grow by APPEND(), and its words are in a pool. */
struct plan_settings {
	const struct pmukit_model_part *part;
	const char *cpu;	    /* as it was typed; NULL for this machine's */
	unsigned int smt, watchdog; /* enum option_switch; if not given, as on this machine */
	const char **lists, **metrics, **others;
	size_t nr_lists, nr_metrics, nr_others;
	size_t detail;
	bool cpu_wide;
	bool pack;
	bool json;

	/* Only a pasted command sets these. */
	bool pasted;
	bool no_default_events;
	bool has_cgroups;
	bool one_group;
	const char *core_type; /* of a hybrid, as in atom; or NULL */
	bool metrics_ungrouped;
	bool metrics_unmerged;
	bool topdown;
	uint64_t topdown_level;	    /* 0 means 1 */
	struct words before_events; /* up to "stat" */
	struct words after_events;  /* the options that do not choose events, and the workload */
};

#endif
