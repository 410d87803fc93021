/* SPDX-License-Identifier: MIT */
/* What the commands share: their exit statuses, and how they complain. */
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include "events/event_list.h"

#include <getopt.h>
#include <stdbool.h>
#include <stdint.h>

/* Otherwise a command that runs a program exits as the program did. */
enum exit_status {
	STATUS_OUR_FAILURE = 125,
	STATUS_CANNOT_RUN = 126,
	STATUS_NOT_FOUND = 127,
	STATUS_SIGNAL_BASE = 128,
	STATUS_USAGE = 129, /* perf's */
};

/* Prints "pmukit: " and one line to standard error. Return: false. */
bool cli_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Return: the exit status of a command whose only job was to print @text. */
int cli_print(const char *text);

/* Handles @signal unless it is ignored. Unlike SIG_IGN, a handler does not reach the program. */
void cli_catch(int signal, void (*handler)(int), bool once);

/* Explains the ':' or '?' that getopt_long() has just returned. Return: false. */
bool cli_option_error(int result, char *const *argv, const struct option *options);

/* The functions below complain by themselves when they return false. */
bool cli_parse_number(const char *option, const char *text, uint64_t least, uint64_t most,
		      uint64_t *number);
bool cli_parse_events(struct event_list *list, const char *text, const char *part);

int stat_main(int argc, char **argv);
int record_main(int argc, char **argv);
int profile_main(int argc, char **argv);
int diff_main(int argc, char **argv);
int plan_main(int argc, char **argv);
int list_main(int argc, char **argv);
int run_main(int argc, char **argv);
int probe_main(int argc, char **argv);

#endif
