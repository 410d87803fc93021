/* SPDX-License-Identifier: MIT */
/* Runs a command, usually "pmukit stat -x,", and reads what it printed. For cmocka tests. */
#ifndef TESTS_PROGRAMS_STAT_RUN_H
#define TESTS_PROGRAMS_STAT_RUN_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

struct printed {
	int status; /* the exit status, or minus the signal that killed the command itself */
	char out[8192];
	char err[8192];
};

/* The command gets a process group of its own. @prepare, unless NULL, runs just before exec. */
void run_command(char *const *argv, void (*prepare)(void), struct printed *printed);

/* The count on the CSV line for @event that starts with @thread, which may be "". */
uint64_t count_of(const struct printed *printed, const char *thread, const char *event);

void assert_mentions(const char *text, const char *phrase);

#endif
