/* SPDX-License-Identifier: MIT */
/* The options that describe the modelled CPU, for every command that runs a program. */
#ifndef CLI_CPU_OPTIONS_H
#define CLI_CPU_OPTIONS_H

#include "cli/options.h"
#include "engine/isa.h"
#include "events/cache_geometry.h"
#include "events/parts.h"
#include "vpmu/cpu_setup.h"

#include <getopt.h>
#include <pmukit/model.h>

/* A command's own long options stay below these. */
enum cpu_option {
	CPU_OPTION_PART = 0x1000,
	CPU_OPTION_EVENT_DIR,
	CPU_OPTION_SMT,
	CPU_OPTION_WATCHDOG,
	CPU_OPTION_ISA,
	CPU_OPTION_CACHE,
	CPU_OPTION_TIMING,
	CPU_OPTION_LEGACY_WRITES,
	CPU_OPTION_TRACE,
};

/* Rows for a getopt_long() table: those of a command that runs nothing, and all of them. */
/* clang-format off */
#define PART_LONG_OPTIONS \
	{ "cpu", required_argument, NULL, CPU_OPTION_PART }, \
	{ "event-dir", required_argument, NULL, CPU_OPTION_EVENT_DIR }, \
	{ "smt", required_argument, NULL, CPU_OPTION_SMT }

#define CPU_LONG_OPTIONS \
	PART_LONG_OPTIONS, \
	{ "watchdog", required_argument, NULL, CPU_OPTION_WATCHDOG }, \
	{ "isa", required_argument, NULL, CPU_OPTION_ISA }, \
	{ "cache", required_argument, NULL, CPU_OPTION_CACHE }, \
	{ "timing", required_argument, NULL, CPU_OPTION_TIMING }, \
	{ "legacy-writes", no_argument, NULL, CPU_OPTION_LEGACY_WRITES }, \
	{ "trace", required_argument, NULL, CPU_OPTION_TRACE }

#define EVENT_DIR_HELP \
	"      --event-dir DIR        read event and metric files (default: $PMUKIT_EVENT_DIR)\n"

#define CPU_OPTIONS_HELP_WITHOUT_TIMING \
	"The modelled CPU:\n" \
	"      --cpu PART             such as skylake or zen3 (default: sapphirerapids)\n" \
	EVENT_DIR_HELP \
	"      --isa LEVEL            show the program x86-64-v2, -v3 or -v4 (default: host)\n" \
	"      --smt on|off           default: on where the part has it\n" \
	"      --watchdog on|off      let an NMI watchdog take a counter (default: off)\n" \
	"      --cache LIST           sizes and ways, as in l1d=32K:8,llc=8M,dtlb=64:4\n" \
	"      --legacy-writes        do without Intel's full-width counter writes\n" \
	"      --trace FILE           log every register access\n"

#define CPU_OPTIONS_HELP \
	CPU_OPTIONS_HELP_WITHOUT_TIMING \
	"      --timing table|misses  whether misses add to cycles (default: table; they do not)\n"
/* clang-format on */

/* Rows for a table of options. @cpu is a struct cpu_options. */
/* clang-format off */
#define OPTION_CPU(cpu, help) { "--cpu PART", help, .text = &(cpu).part, .values = "parts" }
#define OPTION_SMT(cpu, help) { "--smt on|off", help, .text = &(cpu).smt }
#define OPTION_WATCHDOG(cpu, help) { "--watchdog on|off", help, .text = &(cpu).watchdog }
#define OPTION_TIMING(cpu, help) { "--timing table|misses", help, .text = &(cpu).timing }
#define OPTION_EVENT_DIR(cpu) \
	{ "--event-dir DIR", "read event and metric files (default: $PMUKIT_EVENT_DIR)", \
	  .text = &(cpu).event_dir }
#define OPTION_ISA(cpu) \
	{ "--isa LEVEL", "show the program x86-64-v2, -v3 or -v4 (default: host)", \
	  .text = &(cpu).isa, .values = "x86-64-v2|x86-64-v3|x86-64-v4|host" }
#define OPTION_CACHE(cpu) \
	{ "--cache LIST", "sizes and ways, as in l1d=32K:8,llc=8M,dtlb=64:4", \
	  .set = &(cpu).cache_given, TO_CALLBACK(cpu_options_take_cache, &(cpu)) }

#define SMT_HELP "default: on where the part has it"
#define TIMING_HELP "whether misses add to cycles (default: table; they do not)"

#define PART_OPTIONS(cpu) \
	OPTION_HEADING("The modelled CPU:"), \
	OPTION_CPU(cpu, "such as skylake or zen3 (default: " DEFAULT_PART ")"), \
	OPTION_EVENT_DIR(cpu)

/* For the commands that program the modelled counters. */
#define PMU_OPTIONS(cpu) \
	OPTION_ISA(cpu), \
	OPTION_SMT(cpu, SMT_HELP), \
	OPTION_WATCHDOG(cpu, "let an NMI watchdog take a counter (default: off)"), \
	OPTION_CACHE(cpu), \
	{ "--legacy-writes", "do without Intel's full-width counter writes", \
	  .set = &(cpu).legacy_writes }, \
	{ "--trace FILE", "log every register access", .text = &(cpu).trace }
/* clang-format on */

/* The same on every host, so that results travel. */
#define DEFAULT_PART "sapphirerapids"

bool cpu_options_take_cache(void *options, const struct option_use *use);

/* As typed; NULL for the default. */
struct cpu_options {
	const char *part;
	const char *event_dir;
	const char *trace;
	const char *isa;
	const char *smt;
	const char *watchdog;
	const char *timing;
	struct cache_option cache;
	bool cache_given;
	bool legacy_writes;
};

/* Whether getopt_long() has returned one of the options above. */
bool is_cpu_option(int option);

/* Return: false, having said what is wrong. */
bool cpu_options_take(struct cpu_options *options, int option, const char *value);

/*
 * Finds the part, and makes its event names and metrics those of --event-dir. It is the first
 * step of cpu_options_apply(). Return: NULL, having said what is wrong.
 */
const struct pmukit_model_part *cpu_options_choose_part(const struct cpu_options *options);

/* The same for a processor that need not have a model. Return: false, having said what is wrong. */
bool cpu_options_choose_names(const struct cpu_options *options, struct cpu_id *id);

/* @part may be NULL for such a processor. Return: false, having said what is wrong. */
bool cpu_options_smt(const struct cpu_options *options, const struct pmukit_model_part *part,
		     bool *smt);

/* Gives a @setup without events. Return: false, having said what is wrong. */
bool cpu_options_apply(const struct cpu_options *options, struct cpu_setup *setup, enum isa *isa);

const char *cpu_options_isa_name(enum isa isa);

#endif
