/* SPDX-License-Identifier: MIT */
/* Puts into words what a measurement missed. */
#ifndef STAT_WARNINGS_H
#define STAT_WARNINGS_H

#include "output/stat_report.h"
#include "supervisor/supervisor.h"

void warnings_add(struct stat_report *report, const struct measurement *measurement);
void warnings_add_text(struct stat_report *report, bool incomplete, const char *text);

/* For repeated runs, of which the last was cut short and is not in the mean. */
void warnings_add_dropped_run(struct stat_report *report, uint64_t wanted);

#endif
