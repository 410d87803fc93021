/* SPDX-License-Identifier: MIT */
/* Reads the flags of `profile`, and tells a user of Valgrind's what has taken their place. */
#include "cli/profile/options.h"

#include "base/array.h"
#include "cli/cli.h"
#include "cli/cpu_options.h"
#include "profile/events.h"

#include <limits.h>
#include <string.h>

#define DEFAULT_OUTPUT "pmukit.out"
#define DEFAULT_TOP    20

/* clang-format off */
const char profile_help[] =
	"usage: pmukit profile [OPTIONS] [--] COMMAND [ARGUMENTS]\n"
	"\n"
	"Runs COMMAND and gives every count of it, its threads and its children by file, function\n"
	"and line. It prints the top functions, and writes a file in Cachegrind's format for\n"
	"pmukit diff, cg_annotate or KCachegrind.\n"
	"\n"
	"What to count:\n"
	"  -e, --event LIST           exact or simulated events, by perf's names or Cachegrind's\n"
	"                             (default: instructions)\n"
	"  -i, --no-inherit           count the first thread only\n"
	REGION_HELP
	"\n"
	"The modelled CPU:\n"
	"      --cpu PART             such as skylake or zen3 (default: sapphirerapids)\n"
	EVENT_DIR_HELP
	"      --isa LEVEL            show the program x86-64-v2, -v3 or -v4 (default: host)\n"
	"      --cache LIST           sizes and ways, as in l1d=32K:8,llc=8M,dtlb=64:4\n"
	"\n"
	"Output:\n"
	"  -o, --output FILE          the profile (default: " DEFAULT_OUTPUT ")\n"
	"      --top N                print N functions (default: 20; 0 for all)\n"
	"  -q, --quiet                print only warnings\n"
	"\n"
	"Examples:\n"
	"  pmukit profile --isa x86-64-v3 -o new.out -- ./bench\n"
	"  pmukit profile --toggle-collect 'bench_*' -- ./bench\n"
	"  pmukit profile -e Ir,D1mr,branch-misses -- ./app && cg_annotate " DEFAULT_OUTPUT "\n"
	"\n"
	CLI_EXIT_STATUS_HELP;
/* clang-format on */

enum {
	OPTION_TOP = UCHAR_MAX + 1
};

static const struct option long_options[] = {
	{ "event", required_argument, NULL, 'e' },
	{ "no-inherit", no_argument, NULL, 'i' },
	{ "output", required_argument, NULL, 'o' },
	{ "top", required_argument, NULL, OPTION_TOP },
	{ "quiet", no_argument, NULL, 'q' },
	{ "help", no_argument, NULL, 'h' },
	REGION_LONG_OPTIONS,
	CPU_LONG_OPTIONS,
	{ 0 },
};

static const struct {
	const char *flag, *advice;
} valgrind_flags[] = {
	{ "--cachegrind-out-file", "use -o FILE" },
	{ "--callgrind-out-file", "use -o FILE" },
	{ "--cache-sim", "name the events, as in -e Ir,I1mr,D1mr,DLmr" },
	{ "--branch-sim", "name the events, as in -e Ir,Bc,Bcm,Bi,Bim" },
	{ "--trace-children", "children are counted unless -i is given" },
	{ "--I1", "use --cache l1i=SIZE:WAYS" },
	{ "--D1", "use --cache l1d=SIZE:WAYS" },
	{ "--LL", "use --cache llc=SIZE:WAYS" },
};

/* What can be understood only once every option is known. */
struct pending {
	struct cpu_options cpu;
	const char *lists[PROFILE_EVENTS];
	size_t nr_lists;
};

static bool refuse(int result, char **argv)
{
	const char *typed = argv[optind - 1];
	size_t length = strcspn(typed, "=");

	for (size_t i = 0; i < ARRAY_SIZE(valgrind_flags) && !optopt; i++)
		if (strlen(valgrind_flags[i].flag) == length &&
		    strncmp(typed, valgrind_flags[i].flag, length) == 0)
			return cli_error("%s is Valgrind's; here, %s", valgrind_flags[i].flag,
					 valgrind_flags[i].advice);
	return cli_option_error(result, argv, long_options);
}

static bool take_option(struct profile_options *options, struct pending *pending, int option,
			char **argv)
{
	switch (option) {
	case 'e':
		if (pending->nr_lists == PROFILE_EVENTS)
			return cli_error("a profile has at most %d events", PROFILE_EVENTS);
		pending->lists[pending->nr_lists++] = optarg;
		return true;
	case 'i':
		options->no_inherit = true;
		return true;
	case 'o':
		options->output_path = strcmp(optarg, "-") == 0 ? NULL : optarg;
		return true;
	case OPTION_TOP:
		return cli_parse_number("--top", optarg, 0, UINT32_MAX, &options->top);
	case 'q':
		options->quiet = true;
		return true;
	case 'h':
		options->help = true;
		return true;
	case OPTION_TOGGLE_COLLECT:
	case OPTION_COLLECT_ATSTART:
	case OPTION_INSTR_ATSTART:
		return region_options_take(&options->regions, option, optarg);
	case CPU_OPTION_TRACE:
		return cli_error("--trace has nothing to log: a profile programs no counters");
	default:
		return is_cpu_option(option) ? cpu_options_take(&pending->cpu, option, optarg)
					     : refuse(option, argv);
	}
}

bool profile_options_parse(struct profile_options *options, struct profile *profile, int argc,
			   char **argv)
{
	struct pending pending = { 0 };
	struct event_error error;
	int option;

	options->output_path = DEFAULT_OUTPUT;
	options->top = DEFAULT_TOP;
	optind = 0;
	while (!options->help &&
	       (option = getopt_long(argc, argv, "+:e:io:qh", long_options, NULL)) != -1)
		if (!take_option(options, &pending, option, argv))
			return false;
	if (options->help)
		return true;
	if (!cpu_options_apply(&pending.cpu, &options->setup, &options->isa))
		return false;
	if (!pending.nr_lists)
		pending.lists[pending.nr_lists++] = "Ir";
	for (size_t i = 0; i < pending.nr_lists; i++)
		if (!profile_events_add(profile, &options->setup, pending.lists[i], &error))
			return cli_list_error("event", pending.lists[i], &error);
	options->command = argv + optind;
	return optind < argc || cli_error("no command to run; see pmukit profile --help");
}
