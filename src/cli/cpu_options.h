/* SPDX-License-Identifier: MIT */
/* The options that describe the modelled CPU, for every command that runs a program. */
#ifndef CLI_CPU_OPTIONS_H
#define CLI_CPU_OPTIONS_H

#include "cli/cache_option.h"
#include "engine/isa.h"
#include "measure/cpu_setup.h"

/* As typed; NULL for the default. */
struct cpu_options {
	const char *part;
	const char *isa;
	const char *smt;
	const char *watchdog;
	const char *timing;
	struct cache_option cache;
	bool legacy_writes;
};

/* Gives a @setup without events. Return: false, having said what is wrong. */
bool cpu_options_apply(const struct cpu_options *options, struct cpu_setup *setup, enum isa *isa);

const char *cpu_options_isa_name(enum isa isa);

#endif
