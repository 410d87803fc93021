/* SPDX-License-Identifier: MIT */
/* What the commands share: their exit statuses, and how they complain. */
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include "events/event_list.h"
#include "events/metric_list.h"
#include "supervisor/warnings.h"
#include "util/sink.h"

#include <getopt.h>
#include <pmukit/model.h>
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

#define CLI_BAD_OPTION '?'

/*
 * getopt_long() for a command that knows some of perf's options only to say why it lacks them.
 * Return: CLI_BAD_OPTION, having said what is wrong.
 */
int cli_next_option(int argc, char *const *argv, const char *letters, const struct option *options,
		    const char *(*refusal_of)(int option));

/* The functions below complain by themselves when they return false. */
bool cli_parse_number(const char *option, const char *text, uint64_t least, uint64_t most,
		      uint64_t *number);
/* "on" or "off". A NULL @text leaves @on as it is. */
bool cli_parse_switch(const char *option, const char *text, bool *on);
/* Shows @error, and where in the list @text it is. @kind is "event" or "metric". */
bool cli_list_error(const char *kind, const char *text, const struct event_error *error);
bool cli_parse_events(struct event_list *list, const char *text, const char *part);
bool cli_parse_metrics(struct metric_list *list, const char *names,
		       const struct metric_machine *machine);

/* Closes @sink, which may be NULL, as sink_close() does. @name is for the complaint. */
bool cli_close_sink(struct sink *sink, const char *name, bool complete);

/* For the commands that run a program. */

#define CLI_EXIT_STATUS_HELP                                                                   \
	"Exits as COMMAND did, or with 128+N if signal N killed it; 127 if it was not found, " \
	"126\n"                                                                                \
	"if it cannot be run, 129 for a bad option or event, and 125 if pmukit itself failed.\n"

/* Return: the exit status for anything but RUN_OK. The message is in the measurement. */
int cli_status_of_failure(enum run_status failure);

/* Return: the exit status after RUN_OK. @repeated says that more runs were to follow. */
int cli_status_of_run(const struct measurement *run, bool repeated);

/* Prints measurement_warnings() to standard error. Return: whether some work is uncounted. */
bool cli_print_run_warnings(const struct measurement *run);

/* Opens the file of --trace. A NULL @path gives a NULL @trace. It complains by itself. */
bool cli_open_trace(const char *path, bool append, struct sink **trace);

/* Writes one line there. It suits supervisor_options.on_access, if the context is the trace. */
void cli_trace_access(void *trace, unsigned int cpu, const struct register_access *access);

int stat_main(int argc, char **argv);
int record_main(int argc, char **argv);
int profile_main(int argc, char **argv);
int diff_main(int argc, char **argv);
int plan_main(int argc, char **argv);
int list_main(int argc, char **argv);
int run_main(int argc, char **argv);
int probe_main(int argc, char **argv);

#endif
