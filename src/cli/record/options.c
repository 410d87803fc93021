/* SPDX-License-Identifier: MIT */
/* Reads perf record's flags and ours, and refuses those of perf's that cannot be honoured. */
#include "cli/record/options.h"

#include "cli/cli.h"
#include "record/branch_filter.h"

#include <limits.h>
#include <string.h>

/* All three are perf's. */
#define DEFAULT_FREQUENCY   4000
#define DEFAULT_CHAIN_DEPTH 127
#define DEFAULT_OUTPUT	    "perf.data"

const char record_help[] =
	"usage: pmukit record [OPTIONS] [--] COMMAND [ARGUMENTS]\n"
	"\n"
	"Runs COMMAND and samples it, its threads and its children on a modelled PMU. It writes a\n"
	"perf.data file for perf, BOLT and AutoFDO. Flags are those of perf record.\n"
	"\n"
	"When to sample:\n"
	"  -e, --event LIST           as for stat, with :p to :ppp or :P (default: cycles)\n"
	"  -F, --freq N|max           about N times a modelled second, with jitter (default: "
	"4000)\n"
	"  -c, --count N              at exactly every Nth event\n"
	"  -i, --no-inherit           sample the first thread only\n"
	"\n"
	"What a sample holds:\n"
	"  -b, --branch-any           the last taken branches\n"
	"  -j, --branch-filter LIST   only some: any, any_call, any_ret, call, cond, ind_call, "
	"ind_jmp\n"
	"      --mispredicts          which of them were mispredicted (simulated, so slower)\n"
	"  -g                         the call chain, which needs no frame pointers\n"
	"      --call-graph MODE      the same, for fp, dwarf and lbr alike; fp,N keeps N frames\n"
	"  -d, --data                 a precise event's data address and its source (simulated)\n"
	"  -W, --weight               a load's latency (simulated)\n"
	"\n" CPU_OPTIONS_HELP_WITHOUT_TIMING "\n"
	"Output:\n"
	"  -o, --output FILE          default: perf.data; an older one becomes FILE.old\n"
	"  -B, --no-buildid           leave build ids out\n"
	"  -q, --quiet                print only warnings and errors\n"
	"\n"
	"Examples:\n"
	"  pmukit record -e cycles:u -j any,u -o perf.data -- ./app\n"
	"  pmukit record -e br_inst_retired.near_taken:uppp -g -b -- ./app\n"
	"  pmukit record -e instructions -c 100000 -g -- make\n"
	"  pmukit record -e cpu/mem-loads,ldlat=30/P -d -W -- ./app\n"
	"  pmukit record --cpu zen3 -e branch-brs -b -- ./app\n"
	"  pmukit record --cpu zen4 -e ibs_op// -- ./app\n"
	"\n" CLI_EXIT_STATUS_HELP;

enum {
	OPTION_CALL_GRAPH = UCHAR_MAX + 1,
	OPTION_IGNORED,
	OPTION_KERNEL,
	OPTION_MISPREDICTS,
	OPTION_OTHER_FIELD,
	OPTION_PARTIAL_RUN,
};

static const char short_options[] = "+:e:F:c:ibj:gdWo:Bqhm:NPRTvr:z::aC:G:u:p:t:D:S::I::k:";

static const struct option long_options[] = {
	{ "event", required_argument, NULL, 'e' },
	{ "freq", required_argument, NULL, 'F' },
	{ "count", required_argument, NULL, 'c' },
	{ "no-inherit", no_argument, NULL, 'i' },
	{ "branch-any", no_argument, NULL, 'b' },
	{ "branch-filter", required_argument, NULL, 'j' },
	{ "mispredicts", no_argument, NULL, OPTION_MISPREDICTS },
	{ "call-graph", required_argument, NULL, OPTION_CALL_GRAPH },
	{ "data", no_argument, NULL, 'd' },
	{ "weight", no_argument, NULL, 'W' },
	{ "output", required_argument, NULL, 'o' },
	{ "no-buildid", no_argument, NULL, 'B' },
	{ "quiet", no_argument, NULL, 'q' },
	{ "help", no_argument, NULL, 'h' },
	CPU_LONG_OPTIONS,
	/* These tune perf's own machinery, or ask for what is always so. */
	{ "aio", optional_argument, NULL, OPTION_IGNORED },
	{ "all-user", no_argument, NULL, OPTION_IGNORED },
	{ "buildid-all", no_argument, NULL, OPTION_IGNORED },
	{ "compression-level", optional_argument, NULL, 'z' },
	{ "mmap-flush", required_argument, NULL, OPTION_IGNORED },
	{ "mmap-pages", required_argument, NULL, 'm' },
	{ "no-bpf-event", no_argument, NULL, OPTION_IGNORED },
	{ "no-buffering", no_argument, NULL, OPTION_IGNORED },
	{ "no-buildid-cache", no_argument, NULL, 'N' },
	{ "period", no_argument, NULL, 'P' },
	{ "proc-map-timeout", required_argument, NULL, OPTION_IGNORED },
	{ "raw-samples", no_argument, NULL, 'R' },
	{ "realtime", required_argument, NULL, 'r' },
	{ "sample-cpu", no_argument, NULL, OPTION_IGNORED },
	{ "sample-identifier", no_argument, NULL, OPTION_IGNORED },
	{ "strict-freq", no_argument, NULL, OPTION_IGNORED },
	{ "timestamp", no_argument, NULL, 'T' },
	{ "user-callchains", no_argument, NULL, OPTION_IGNORED },
	{ "verbose", no_argument, NULL, 'v' },
	/* Known only so that refusal_of() can say why not. */
	{ "all-cpus", no_argument, NULL, 'a' },
	{ "cgroup", required_argument, NULL, 'G' },
	{ "uid", required_argument, NULL, 'u' },
	{ "pid", required_argument, NULL, 'p' },
	{ "tid", required_argument, NULL, 't' },
	{ "all-kernel", no_argument, NULL, OPTION_KERNEL },
	{ "kernel-callchains", no_argument, NULL, OPTION_KERNEL },
	{ "delay", required_argument, NULL, 'D' },
	{ "snapshot", optional_argument, NULL, 'S' },
	{ "control", required_argument, NULL, OPTION_PARTIAL_RUN },
	{ "overwrite", no_argument, NULL, OPTION_PARTIAL_RUN },
	{ "switch-output", optional_argument, NULL, OPTION_PARTIAL_RUN },
	{ "intr-regs", optional_argument, NULL, 'I' },
	{ "user-regs", optional_argument, NULL, OPTION_OTHER_FIELD },
	{ "phys-data", no_argument, NULL, OPTION_OTHER_FIELD },
	{ "clockid", required_argument, NULL, 'k' },
	{ 0 },
};

static const char *refusal_of(int option)
{
	switch (option) {
	case 'a':
	case 'C':
	case 'G':
	case 'u':
		return "pmukit samples the command that it runs, not this machine's CPUs";
	case 'p':
	case 't':
		return "pmukit cannot attach to a running process; let it start the command";
	case CPU_OPTION_TIMING:
		return "misses are simulated too late to move a sample";
	case OPTION_KERNEL:
		return "only user-mode code is sampled";
	case 'D':
	case 'S':
	case OPTION_PARTIAL_RUN:
		return "the whole run goes into one file";
	case 'I':
	case OPTION_OTHER_FIELD:
		return "samples hold no registers or physical addresses";
	case 'k':
		return "a sample's time is modelled, and follows none of this machine's clocks";
	default:
		return NULL;
	}
}

static bool take_frequency(struct record_options *options, const char *text)
{
	if (strcasecmp(text, "max") != 0) {
		if (!cli_parse_number("-F", text, 1, INT_MAX, &options->settings.frequency))
			return false;
		if (options->settings.frequency <= HIGHEST_FREQUENCY)
			return true;
		cli_error("warning: -F is lowered to its maximum, %d; -c has no such limit.",
			  HIGHEST_FREQUENCY);
	}
	options->settings.frequency = HIGHEST_FREQUENCY;
	return true;
}

/* What follows dwarf is how much stack to copy, and none is needed. */
static bool take_call_graph(struct record_options *options, const char *text)
{
	size_t length = strcspn(text, ",");
	char mode[sizeof("dwarf") + 1];

	snprintf(mode, sizeof(mode), "%.*s", (int)length, text);
	options->settings.chain_depth = DEFAULT_CHAIN_DEPTH;
	if (!strcasecmp(mode, "fp"))
		return !text[length] ||
		       cli_parse_number("--call-graph fp,N", text + length + 1, 1, RING_MAX_CALLERS,
					&options->settings.chain_depth);
	return !strcasecmp(mode, "dwarf") || !strcasecmp(mode, "lbr") ||
	       cli_error("--call-graph takes fp, dwarf or lbr, not '%s'", text);
}

static bool take_branch_filter(struct record_options *options, const char *text)
{
	struct error error;

	return branch_filter_parse(text, &options->settings.branch_filter, &error) ||
	       cli_error("%s", error.message);
}

static bool take_option(struct record_options *options, int option)
{
	switch (option) {
	case 'e':
		if (options->nr_lists == EVENT_LIST_LIMIT)
			return cli_error("more than %d events", EVENT_LIST_LIMIT);
		options->lists[options->nr_lists++] = optarg;
		break;
	case 'F':
		return take_frequency(options, optarg);
	case 'c':
		return cli_parse_number("-c", optarg, 1, INT64_MAX, &options->settings.period);
	case 'i':
		options->settings.no_inherit = true;
		break;
	case 'b':
		return take_branch_filter(options, "u");
	case 'j':
		return take_branch_filter(options, optarg);
	case OPTION_MISPREDICTS:
		options->settings.mispredicts = true;
		break;
	case 'g':
		return options->settings.chain_depth || take_call_graph(options, "fp");
	case OPTION_CALL_GRAPH:
		return take_call_graph(options, optarg);
	case 'd':
		options->settings.data = true;
		break;
	case 'W':
		options->settings.weight = true;
		break;
	case 'o':
		options->output_path = optarg;
		break;
	case 'B':
		options->settings.no_build_ids = true;
		break;
	case 'q':
		options->quiet = true;
		break;
	case 'h':
		options->help = true;
		break;
	default:
		return !is_cpu_option(option) || cpu_options_take(&options->cpu, option, optarg);
	}
	return true;
}

static bool take_options(struct record_options *options, int argc, char **argv)
{
	int option;

	optind = 0;
	while (!options->help && (option = cli_next_option(argc, argv, short_options, long_options,
							   refusal_of)) != -1)
		if (option == CLI_BAD_OPTION || !take_option(options, option))
			return false;
	return true;
}

bool record_options_parse(struct record_options *options, int argc, char **argv)
{
	options->output_path = DEFAULT_OUTPUT;
	if (!take_options(options, argc, argv))
		return false;
	if (options->help)
		return true;
	if (options->settings.period && options->settings.frequency)
		return cli_error("-c and -F both say how often to sample; choose one");
	if (options->settings.mispredicts && !options->settings.branch_filter)
		return cli_error("--mispredicts is about branch stacks; add -b or -j");
	if (!strcmp(options->output_path, "-"))
		return cli_error(
			"-o - is not supported: perf's format for pipes is another; name a file");
	if (!options->settings.frequency)
		options->settings.frequency = DEFAULT_FREQUENCY;
	if (!options->nr_lists)
		options->lists[options->nr_lists++] = "cycles";
	options->command = argv + optind;
	return optind < argc || cli_error("no command to run; see pmukit record --help");
}
