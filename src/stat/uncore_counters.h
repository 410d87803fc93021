/* SPDX-License-Identifier: MIT */
/* The part of counters_open() that deals with uncore events. */
#ifndef STAT_UNCORE_COUNTERS_H
#define STAT_UNCORE_COUNTERS_H

#include "stat/counters.h"

/* Fills counters->uncore. */
bool uncore_counters_open(struct counters *counters, struct error *error);

/* The same for the real boxes of @sums, whose setup is counters->uncore. */
void uncore_counters_place(struct counters *counters, struct uncore_sums *sums);

#endif
