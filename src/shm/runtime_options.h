/* SPDX-License-Identifier: MIT */
/* What the runtime does besides counting. Plain data, copied into the shared memory. */
#ifndef SHM_RUNTIME_OPTIONS_H
#define SHM_RUNTIME_OPTIONS_H

#include <stdbool.h>

struct runtime_options {
	bool samples;		  /* the setup's events have periods */
	bool call_chains;	  /* of samples */
	bool data_mappings;	  /* that samples' data addresses lie in */
	bool profile;		  /* counts by instruction */
	bool profile_runs;	  /* no exact kind of work but instructions is wanted */
	bool profile_rounds;	  /* a kind of enum execution_kind is wanted */
	bool regions;		  /* Valgrind's client requests are obeyed */
	bool toggles;		  /* and so are the functions that the supervisor names */
	bool starts_idle;	  /* nothing is counted until a region begins */
	bool starts_stopped;	  /* nor until a client request starts instrumentation */
	bool marks_overhead;	  /* page faults and context switches leave out the translator's */
	bool emulates_part;	  /* CPUID, /proc and /sys describe the modelled part */
	char emulated_files[128]; /* for that, the directory of stand-ins */
};

#endif
