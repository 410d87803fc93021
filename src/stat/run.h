/* SPDX-License-Identifier: MIT */
/* Runs `stat`'s command as often as it was asked to, and reports the counts. */
#ifndef STAT_RUN_H
#define STAT_RUN_H

#include "profile/regions.h"
#include "stat/reporter.h"
#include "util/pool.h"
#include "util/sink.h"

#include <signal.h>

/* It starts all zero. */
struct stat_run {
	/* The caller fills these in. */
	struct stat_settings settings;
	struct supervisor_options supervisor; /* its ISA, inheritance and packages */
	struct counters counters;
	struct regions regions;
	struct sink *output, *trace;
	volatile sig_atomic_t late_signal; /* one that came between two runs, and ends them */

	bool complete; /* the last report has been printed */
	struct error error;
	struct reporter reporter;
	struct modelled_uncore *uncores[UNCORE_SETUP_EVENTS]; /* as many as this run needs */
	size_t nr_uncores;
	struct pool uncore_memory;
};

/*
 * Return: the exit status of the first run that failed, so that a later success cannot hide it.
 * Unless the job is complete, its error says why.
 */
int stat_run_all(struct stat_run *job);

/*
 * hardware_run.c: as supervisor_run(), but the command runs natively. Without one, it counts until
 * a signal comes or the output fails. The uncore's counts and the warnings go to the reporter.
 */
enum run_status hardware_measure(struct stat_run *job, struct measurement *result);

#endif
