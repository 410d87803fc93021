/* SPDX-License-Identifier: MIT */
/* What `stat --hardware` does in place of running the command on the model. */
#ifndef STAT_HARDWARE_RUN_H
#define STAT_HARDWARE_RUN_H

#include "cli/cpu_options.h"
#include "hardware/hardware.h"
#include "hardware/probe.h"
#include "stat/reporter.h"
#include "util/sink.h"

#define HARDWARE_DEFAULT_EVENTS "cpu-clock,cycles,instructions,branches,branch-misses"

/* Linux, unless a test has put the model there. */
extern const struct system *hardware_system;

struct hardware_job {
	struct hardware *hardware;
	struct survey survey;
	struct core_setup core;
	char cpus[256];
	struct sink *trace;
	struct hardware_counts reported;
};

/*
 * Finds out what the machine is, and gives the part for its event names in @setup. With @cpu_list
 * NULL, all CPUs are counted. Return: 0 and a @job, or an exit status, having said what is wrong.
 */
int hardware_job_open(struct hardware_job **job, const char *cpu_list,
		      const struct cpu_options *options, struct cpu_setup *setup);
void hardware_job_free(struct hardware_job *job);

/* After a bad event, says why the machine lacks names that it might have. @job may be NULL. */
void hardware_explain_names(const struct hardware_job *job);

/* Return: the modelled part that has this machine's events, or NULL. */
const struct pmukit_model_part *hardware_modelled_part(const struct survey *survey);

/* As counters_open(). */
int hardware_counters_open(struct hardware_job *job, struct counters *counters,
			   const struct event_list *events);

/*
 * As supervisor_run(), but the command runs natively, and with none it counts until a signal comes
 * or
 * @output fails. The uncore's counts and the warnings go to @reporter.
 */
enum run_status hardware_measure(struct hardware_job *job, const struct supervisor_options *request,
				 struct reporter *reporter, const struct sink *output,
				 struct measurement *result);

#endif
