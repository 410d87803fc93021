/* SPDX-License-Identifier: MIT */
/* What a measurement does besides counting. Plain data, copied into the shared memory. */
#ifndef SHM_RUNTIME_OPTIONS_H
#define SHM_RUNTIME_OPTIONS_H

#include <stdbool.h>

struct runtime_options {
	bool samples;		  /* the setup's events have periods */
	bool call_chains;	  /* of samples */
	bool data_mappings;	  /* that samples' data addresses lie in */
	bool profile;		  /* counts by instruction */
	bool profile_runs;	  /* of the exact kinds of work, it wants only instructions */
	bool regions;		  /* client requests are obeyed */
	bool toggles;		  /* and so are the functions that the supervisor names */
	bool starts_idle;	  /* nothing is counted until a region begins */
	bool starts_stopped;	  /* nor until a request starts instrumentation */
	bool emulates_part;	  /* the program is told that it runs on the modelled CPU */
	char emulated_files[128]; /* for that, the directory that stands in for some of /proc and
				   * /sys
				   */
};

#endif
