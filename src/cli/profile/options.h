/* SPDX-License-Identifier: MIT */
/* The command line of `profile`. */
#ifndef CLI_PROFILE_OPTIONS_H
#define CLI_PROFILE_OPTIONS_H

#include "profile/profile.h"
#include "profile/regions.h"

struct profile_options {
	bool help; /* and then nothing else is filled in */
	char **command;
	struct cpu_setup setup;
	enum isa isa;
	struct region_options regions;
	bool no_inherit;
	bool quiet;
	uint64_t top;
	const char *output_path; /* NULL for standard output */
};

extern const char profile_help[];

/* Both start all zero; @profile gets its events. Return: false, having said what is wrong. */
bool profile_options_parse(struct profile_options *options, struct profile *profile, int argc,
			   char **argv);

#endif
