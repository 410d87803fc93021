/* SPDX-License-Identifier: MIT */
/* What a process's ended threads have added to a measurement, for as long as it may be zeroed. */
#ifndef SUPERVISOR_ENDED_THREADS_H
#define SUPERVISOR_ENDED_THREADS_H

#include "shm/shm.h"
#include "supervisor/supervisor.h"

/* It starts all zero. */
struct ended_threads {
	uint32_t zeroings; /* that their process had made when they ended */
	struct measured_counts sum;
	uint64_t package_work[MEASUREMENT_PACKAGES][PMUKIT_WORK_KINDS];
	uint32_t *cpus; /* with per_thread only */
	size_t nr_cpus, cpus_room;
};

/* Takes them out of @result if their process has since been zeroed. */
void ended_threads_catch_up(struct ended_threads *ended, uint32_t zeroings,
			    struct measurement *result);

void ended_threads_free(struct ended_threads *ended);

#endif
