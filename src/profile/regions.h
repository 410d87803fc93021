/* SPDX-License-Identifier: MIT */
/* The options that limit counting to regions of a program, for `stat` and `profile`. */
#ifndef PROFILE_REGIONS_H
#define PROFILE_REGIONS_H

#include "supervisor/supervisor.h"
#include "symbols/globs.h"

#include <getopt.h>

#define REGION_TOGGLES	 64
#define REGION_TEXT_SIZE 4096

/* Clear of every command's own values. */
enum {
	OPTION_TOGGLE_COLLECT = 0x2000,
	OPTION_COLLECT_ATSTART,
	OPTION_INSTR_ATSTART,
};

/* clang-format off */
#define REGION_LONG_OPTIONS \
	{ "toggle-collect", required_argument, NULL, OPTION_TOGGLE_COLLECT }, \
	{ "collect-atstart", required_argument, NULL, OPTION_COLLECT_ATSTART }, \
	{ "instr-atstart", required_argument, NULL, OPTION_INSTR_ATSTART }, \
	{ "instr-at-start", required_argument, NULL, OPTION_INSTR_ATSTART }
/* clang-format on */

#define REGION_HELP                                                                           \
	"      --toggle-collect GLOB  count only inside these functions and what they call\n" \
	"      --collect-atstart yes|no  with no, wait for a request to start or to toggle\n" \
	"      --instr-atstart yes|no    with no, count nothing before a request to start\n"

/* It starts all zero. */
struct region_options {
	const char *toggles[REGION_TOGGLES];
	size_t nr_toggles;
	bool matched[REGION_TOGGLES];
	bool atstart_given;
	bool atstart;
	bool starts_stopped;
	char text[REGION_TEXT_SIZE]; /* the options in one spelling; empty if none was given */
	struct observer *observer;
};

/* Takes any of them. Return: false, having said what is wrong. */
bool region_options_take(struct region_options *options, int option, const char *value);

/*
 * Changes nothing unless an option was given. @options must outlive the runs of @request. If that
 * has its own reader of the journal, it must be an observer with the globs below.
 */
void region_options_apply(struct region_options *options, struct supervisor_options *request);
struct globs region_options_globs(struct region_options *options);
void region_options_free(struct region_options *options);

/* After a run. Return: false, or true with a sentence if a glob has matched no function. */
bool region_options_warning(const struct region_options *options, char *text, size_t size);

#endif
