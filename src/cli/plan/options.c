/* SPDX-License-Identifier: MIT */
/* Reads plan's own options. */
#include "plan/settings.h"

#include "cli/cli.h"

#include <limits.h>

/* clang-format off */
const char plan_help[] =
	"usage: pmukit plan [OPTIONS] [-- perf stat ARGUMENTS]\n"
	"\n"
	"Predicts what share of the time Linux perf gives each event, says why one loses time or\n"
	"is not counted, and what to ask for instead. It runs nothing, and needs no PMU.\n"
	"\n"
	"What perf is to count (default: perf's own list):\n"
	"  -e, --event LIST           names, rNNN, cpu/event=..,umask=../, :modifiers, {groups}\n"
	"  -M, --metrics LIST         metrics and groups of them, from --event-dir\n"
	"  -d, --detailed             add what perf's -d adds; -dd and -ddd add more\n"
	"  -a, --all-cpus             the events belong to the CPUs, not to a task\n"
	"      --pack                 give the fewest groups that keep each {set} or metric whole\n"
	"\n"
	"The machine (default: this one's part and settings):\n"
	"      --cpu PART             such as skylake, zen3, milan or GenuineIntel-6-55\n"
	"      --smt on|off           whether a core has two threads\n"
	"      --watchdog on|off      whether the NMI watchdog holds a counter\n"
	"      --others LIST          events that another tool already counts on every CPU\n"
	EVENT_DIR_HELP
	"\n"
	"Output:\n"
	"  -j, --json-output          one JSON object\n"
	"\n"
	"Examples:\n"
	"  pmukit plan -- perf stat -d ./app\n"
	"  pmukit plan --cpu zen3 --watchdog on -e '{cycles,instructions,r1,r2,r4,r5}'\n"
	"  pmukit plan --cpu skylake --smt on --pack -e '{cycles,branches},{cycles,cache-misses}'\n"
	"  pmukit plan --cpu icelake-sp --event-dir perfmon --pack -M TopdownL3\n"
	"\n"
	"Exits with 0 whatever it predicts, 129 for a bad option or event, and 125 if pmukit\n"
	"itself failed.\n";
/* clang-format on */

enum {
	OPTION_OTHERS = UCHAR_MAX + 1,
	OPTION_PACK,
};

static const struct option long_options[] = {
	{ "event", required_argument, NULL, 'e' },
	{ "metrics", required_argument, NULL, 'M' },
	{ "detailed", no_argument, NULL, 'd' },
	{ "all-cpus", no_argument, NULL, 'a' },
	{ "pack", no_argument, NULL, OPTION_PACK },
	PART_LONG_OPTIONS,
	{ "watchdog", required_argument, NULL, CPU_OPTION_WATCHDOG },
	{ "others", required_argument, NULL, OPTION_OTHERS },
	{ "json-output", no_argument, NULL, 'j' },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

static bool take_option(struct plan_options *options, int option, char **argv, struct pool *pool)
{
	switch (option) {
	case 'e':
		words_add(&options->lists, optarg, pool);
		return true;
	case 'M':
		words_add(&options->metrics, optarg, pool);
		return true;
	case OPTION_OTHERS:
		words_add(&options->others, optarg, pool);
		return true;
	case 'd':
		options->detail++;
		return true;
	case 'a':
		options->cpu_wide = true;
		return true;
	case OPTION_PACK:
		options->pack = true;
		return true;
	case 'j':
		options->json = true;
		return true;
	case 'h':
		options->help = true;
		return true;
	default:
		return is_cpu_option(option) ? cpu_options_take(&options->cpu, option, optarg)
					     : cli_option_error(option, argv, long_options);
	}
}

bool plan_options_parse(struct plan_options *options, int argc, char **argv, struct pool *pool)
{
	int option;

	opterr = 0;
	optind = 0;
	while (!options->help &&
	       (option = getopt_long(argc, argv, "+:e:M:dajh", long_options, NULL)) != -1)
		if (!take_option(options, option, argv, pool))
			return false;
	return options->help || optind == argc ||
	       perf_command_parse(options, argc - optind, argv + optind, pool);
}
