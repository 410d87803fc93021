/* SPDX-License-Identifier: MIT */
/* The warnings that every command gives about a run. */
#ifndef SUPERVISOR_WARNINGS_H
#define SUPERVISOR_WARNINGS_H

#include "supervisor/supervisor.h"

#define WARNING_MORE_PROCESSES "more processes did not finish, or ran natively."

/* Puts what @run missed into sentences. @incomplete says that some of the work is uncounted. */
void measurement_warnings(const struct measurement *run,
			  void (*warn)(void *context, bool incomplete, const char *text),
			  void *context);

#endif
