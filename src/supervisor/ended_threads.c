/* SPDX-License-Identifier: MIT */
/* A request to zero reaches live threads in their process, and those that have ended here. */
#include "supervisor/ended_threads.h"

#include <stdlib.h>

static void subtract_work(uint64_t *work, const uint64_t *less)
{
	for (int kind = 0; kind < PMUKIT_WORK_KINDS; kind++)
		work[kind] -= less[kind];
}

void ended_threads_catch_up(struct ended_threads *ended, uint32_t zeroings,
			    struct measurement *result)
{
	if (ended->zeroings == zeroings)
		return;
	subtract_work(result->total.work, ended->sum.work);
	for (int package = 0; package < MEASUREMENT_PACKAGES; package++)
		subtract_work(result->package_work[package], ended->package_work[package]);
	for (int i = 0; i < CPU_SETUP_EVENTS; i++) {
		result->total.readings[i].count -= ended->sum.readings[i].count;
		result->total.readings[i].enabled -= ended->sum.readings[i].enabled;
		result->total.readings[i].running -= ended->sum.readings[i].running;
	}
	for (size_t i = 0; i < ended->nr_cpus; i++) {
		struct measured_counts *counts = &result->threads[ended->cpus[i]].counts;

		*counts = (struct measured_counts){ .usage = counts->usage };
	}
	free(ended->cpus);
	*ended = (struct ended_threads){ .zeroings = zeroings };
}

void ended_threads_free(struct ended_threads *ended)
{
	if (ended)
		free(ended->cpus);
	free(ended);
}
