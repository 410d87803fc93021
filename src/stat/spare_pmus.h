/* SPDX-License-Identifier: MIT */
/*
 * Spare PMUs count the events that do not fit on the threads' own. They run in the supervisor, on
 * the threads' totals, so the program pays nothing for them.
 */
#ifndef STAT_SPARE_PMUS_H
#define STAT_SPARE_PMUS_H

#include "stat/counters.h"

/*
 * Has a model retire @work while a driver counts the events of @pmu, and fills in their @readings,
 * which are indexed as the counters are.
 */
void spare_pmu_count(const struct counters *counters, uint32_t pmu,
		     const uint64_t work[PMUKIT_WORK_KINDS], struct event_reading *readings);

#endif
