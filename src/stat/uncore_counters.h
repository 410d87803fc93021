/* SPDX-License-Identifier: MIT */
/* The part of counters_open() that deals with uncore events. */
#ifndef STAT_UNCORE_COUNTERS_H
#define STAT_UNCORE_COUNTERS_H

#include "stat/counters.h"

/* Fills counters->uncore. Return: 0, or an exit status, having said what is wrong. */
int uncore_counters_open(struct counters *counters);

/* The same for the real boxes of @sums, whose setup is counters->uncore. */
void uncore_counters_place(struct counters *counters, struct uncore_sums *sums);

#endif
