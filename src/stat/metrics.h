/* SPDX-License-Identifier: MIT */
/* The figure that perf puts beside a count: a rate, or a ratio to another count. */
#ifndef STAT_METRICS_H
#define STAT_METRICS_H

#include "output/stat_report.h"
#include "stat/counters.h"

/* @rows has one row for each counter, @stride rows apart. On the model, rates are over
 * @modelled_ms. */
void metrics_add(const struct counters *counters, struct stat_row *rows, size_t stride,
		 double elapsed_ms, double modelled_ms);

#endif
