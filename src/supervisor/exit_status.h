/* SPDX-License-Identifier: MIT */
/* The exit status of a command that ran a program: the program's own, or else a shell's. */
#ifndef SUPERVISOR_EXIT_STATUS_H
#define SUPERVISOR_EXIT_STATUS_H

#include "supervisor/supervisor.h"

enum exit_status {
	STATUS_OUR_FAILURE = 125,
	STATUS_CANNOT_RUN = 126,
	STATUS_NOT_FOUND = 127,
	STATUS_SIGNAL_BASE = 128,
	STATUS_USAGE = 129, /* perf's */
};

/* For what supervisor_run() gave. @repeated says that more runs were to follow. */
int exit_status_of(enum run_status outcome, const struct measurement *run, bool repeated);

#endif
