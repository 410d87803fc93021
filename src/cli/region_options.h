/* SPDX-License-Identifier: MIT */
/* The options that limit counting to regions of a program, as rows that the commands share. */
#ifndef CLI_REGION_OPTIONS_H
#define CLI_REGION_OPTIONS_H

#include "cli/options.h"
#include "profile/regions.h"

/* clang-format off */
#define REGION_OPTIONS(regions) \
	{ "--toggle-collect GLOB", "count only inside these functions and what they call", \
	  TO_LIST((regions).toggles, (regions).nr_toggles) }, \
	{ "--collect-atstart yes|no", "with no, wait for a request to start or to toggle", \
	  .choice = &(regions).collect_atstart }, \
	{ "--instr-atstart --instr-at-start yes|no", \
	  "with no, count nothing before a request to start", .choice = &(regions).instr_atstart }
/* clang-format on */

#endif
