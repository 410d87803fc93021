/* SPDX-License-Identifier: MIT */
/* Reads perf stat's flags and ours, and refuses those of perf's that mean nothing here. */
#include "cli/stat/options.h"

#include "base/array.h"
#include "cli/cli.h"
#include "cli/cpu_options.h"
#include "events/names.h"
#include "stat/hardware_run.h"
#include "supervisor/supervisor.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#define MAX_REPEATS	   1000000
#define MAX_METRIC_OPTIONS 256
#define LONGEST_INTERVAL   86400000

#define DEFAULT_EVENTS                                            \
	"task-clock,context-switches,cpu-migrations,page-faults," \
	"cycles,instructions,branches,branch-misses"

const char stat_help[] =
	"usage: pmukit stat [OPTIONS] [--] COMMAND [ARGUMENTS]\n"
	"       pmukit stat --hardware [-a | -C LIST] [OPTIONS] [[--] COMMAND [ARGUMENTS]]\n"
	"\n"
	"Runs COMMAND and counts the user-mode events of it, its threads and its children on a\n"
	"modelled PMU. Flags and output are those of perf stat.\n"
	"\n"
	"Misses, which the default list includes, are simulated. That is many times slower than\n"
	"exact events alone, as in -e instructions,branches.\n"
	"\n"
	"What to count:\n"
	"  -e, --event LIST           names, rNNN, cpu/event=..,umask=../, :modifiers, {groups}\n"
	"  -M, --metrics LIST         metrics or groups of them; see pmukit list\n"
	"  -d, --detailed             add L1 and last-level cache events; -dd and -ddd add more\n"
	"  -i, --no-inherit           count the first thread only\n"
	"      --per-thread           give each thread's counts\n"
	"  -r, --repeat N             run N times and give the mean; 0 repeats until interrupted\n"
	"  -I, --interval-print MS    give the counts of every MS milliseconds\n"
	"      --no-scale             do not scale the counts of events that took turns\n"
	"      --no-merge             give each box of an uncore event, not their sum\n"
	"      --truth                give the true totals of events that took turns\n" REGION_HELP
	"\n"
	"Real counters, as root (pmukit probe says whether this machine allows it):\n"
	"      --hardware             count all that runs on this machine, not on the model\n"
	"  -a, --all-cpus             on every CPU (the default)\n"
	"  -C LIST                    on these CPUs, as in 0,2,8-11\n"
	"      --all-user             count only user mode, as the model does\n"
	"      --all-kernel           count only kernel mode\n"
	"\n" CPU_OPTIONS_HELP
	"      --packages N           deal threads to N packages, each with its own uncore\n"
	"\n"
	"Output, which goes to standard error:\n"
	"  -x, --field-separator SEP  CSV\n"
	"  -j, --json-output          one JSON object a line\n"
	"  -o, --output FILE          write to FILE\n"
	"      --append               add to FILE\n"
	"      --log-fd N             write to descriptor N\n"
	"  -B, --big-num              group digits as the locale does (default; --no-big-num)\n"
	"\n"
	"Examples:\n"
	"  pmukit stat -e instructions,branches -- gzip -k big.txt\n"
	"  pmukit stat --isa x86-64-v3 -j -o counts.json -e instructions -- make test\n"
	"  pmukit stat --cpu zen3 -e '{fp_ret_sse_avx_ops.all,cycles}' -- ./solver\n"
	"  pmukit stat --cpu skylake-sp -e cache-misses,uncore_imc/cas_count_read/ -- ./app\n"
	"  pmukit stat --event-dir perfmon --cpu spr -M ipc,Branches -- ./app\n"
	"  pmukit stat -x, -I 1000 -e cpu/event=0xc4,umask=0x20,name=taken/ -- ./server\n"
	"  sudo pmukit stat --hardware -C 0-3 -I 1000 -e cycles,instructions\n"
	"\n" CLI_EXIT_STATUS_HELP;

enum {
	OPTION_ALL_KERNEL = UCHAR_MAX + 1,
	OPTION_ALL_USER,
	OPTION_APPEND,
	OPTION_HARDWARE,
	OPTION_LOG_FD,
	OPTION_NO_BIG_NUM,
	OPTION_NO_MERGE,
	OPTION_NO_SCALE,
	OPTION_PACKAGES,
	OPTION_PER_PLACE,
	OPTION_PER_THREAD,
	OPTION_SCALE,
	OPTION_TRUTH,
};

static const char short_options[] = "+:e:ir:I:x:jo:BhaAC:G:p:t:dM:";

static const struct option long_options[] = {
	{ "event", required_argument, NULL, 'e' },
	{ "metrics", required_argument, NULL, 'M' },
	{ "detailed", no_argument, NULL, 'd' },
	{ "no-inherit", no_argument, NULL, 'i' },
	{ "per-thread", no_argument, NULL, OPTION_PER_THREAD },
	{ "repeat", required_argument, NULL, 'r' },
	{ "interval-print", required_argument, NULL, 'I' },
	{ "scale", no_argument, NULL, OPTION_SCALE },
	{ "no-scale", no_argument, NULL, OPTION_NO_SCALE },
	{ "truth", no_argument, NULL, OPTION_TRUTH },
	{ "no-merge", no_argument, NULL, OPTION_NO_MERGE },
	{ "all-user", no_argument, NULL, OPTION_ALL_USER },
	{ "packages", required_argument, NULL, OPTION_PACKAGES },
	CPU_LONG_OPTIONS,
	{ "field-separator", required_argument, NULL, 'x' },
	{ "json-output", no_argument, NULL, 'j' },
	{ "output", required_argument, NULL, 'o' },
	{ "append", no_argument, NULL, OPTION_APPEND },
	{ "log-fd", required_argument, NULL, OPTION_LOG_FD },
	{ "big-num", no_argument, NULL, 'B' },
	{ "no-big-num", no_argument, NULL, OPTION_NO_BIG_NUM },
	{ "hardware", no_argument, NULL, OPTION_HARDWARE },
	{ "all-cpus", no_argument, NULL, 'a' },
	{ "all-kernel", no_argument, NULL, OPTION_ALL_KERNEL },
	REGION_LONG_OPTIONS,
	{ "help", no_argument, NULL, 'h' },
	/* Known only so that refusal_of() can say why not. */
	{ "no-aggr", no_argument, NULL, 'A' },
	{ "per-core", no_argument, NULL, OPTION_PER_PLACE },
	{ "per-die", no_argument, NULL, OPTION_PER_PLACE },
	{ "per-node", no_argument, NULL, OPTION_PER_PLACE },
	{ "per-socket", no_argument, NULL, OPTION_PER_PLACE },
	{ "cgroup", required_argument, NULL, 'G' },
	{ "pid", required_argument, NULL, 'p' },
	{ "tid", required_argument, NULL, 't' },
	{ 0 },
};

/* What can be understood only once every option is known. */
struct pending {
	struct cpu_options cpu;
	const char *lists[EVENT_LIST_LIMIT];
	size_t nr_lists;
	const char *metric_lists[MAX_METRIC_OPTIONS];
	size_t nr_metric_lists;
	size_t detail;
	bool no_merge;
	bool cache_given;
	bool log_fd_given;
	bool hardware;
	bool all_cpus;
	unsigned int privileges; /* of --all-user or --all-kernel */
};

static const char *refusal_of(int option)
{
	switch (option) {
	case 'A':
	case 'G':
	case OPTION_PER_PLACE:
		return "pmukit counts the command that it runs, or with --hardware a sum of CPUs";
	case 'p':
	case 't':
		return "pmukit cannot attach to a running process; let it start the command";
	default:
		return NULL;
	}
}

static bool take_separator(struct stat_options *options, const char *text)
{
	if (!*text || strpbrk(text, "\"\r\n"))
		return cli_error("-x needs a separator without quotes or line breaks, as in -x,");
	options->separator = strcmp(text, "\\t") == 0 ? "\t" : text;
	return true;
}

static bool take_log_fd(struct stat_options *options, const char *text)
{
	uint64_t descriptor;

	if (!cli_parse_number("--log-fd", text, 0, INT_MAX, &descriptor))
		return false;
	options->log_fd = (int)descriptor;
	return true;
}

static bool take_option(struct stat_options *options, struct pending *pending, int option)
{
	switch (option) {
	case 'e':
		if (pending->nr_lists == EVENT_LIST_LIMIT)
			return cli_error("more than %d events", EVENT_LIST_LIMIT);
		pending->lists[pending->nr_lists++] = optarg;
		break;
	case 'M':
		if (pending->nr_metric_lists == MAX_METRIC_OPTIONS)
			return cli_error("-M comes more than %d times", MAX_METRIC_OPTIONS);
		pending->metric_lists[pending->nr_metric_lists++] = optarg;
		break;
	case 'd':
		pending->detail++;
		break;
	case 'i':
		options->no_inherit = true;
		break;
	case OPTION_PER_THREAD:
		options->per_thread = true;
		break;
	case 'r':
		return cli_parse_number("-r", optarg, 0, MAX_REPEATS, &options->repeat);
	case 'I':
		return cli_parse_number("-I", optarg, 1, LONGEST_INTERVAL, &options->interval_ms);
	case OPTION_SCALE:
	case OPTION_NO_SCALE:
		options->scale = option == OPTION_SCALE;
		break;
	case OPTION_TRUTH:
		options->truth = true;
		break;
	case OPTION_NO_MERGE:
		pending->no_merge = true;
		break;
	case OPTION_PACKAGES:
		return cli_parse_number("--packages", optarg, 1, MEASUREMENT_PACKAGES,
					&options->packages);
	case 'x':
		return take_separator(options, optarg);
	case 'j':
		options->json = true;
		break;
	case 'o':
		options->output_path = strcmp(optarg, "-") == 0 ? NULL : optarg;
		break;
	case OPTION_APPEND:
		options->append = true;
		break;
	case OPTION_LOG_FD:
		pending->log_fd_given = true;
		return take_log_fd(options, optarg);
	case 'B':
	case OPTION_NO_BIG_NUM:
		options->big_numbers = option == 'B';
		break;
	case 'h':
		options->help = true;
		break;
	case OPTION_HARDWARE:
		pending->hardware = true;
		break;
	case 'a':
		pending->all_cpus = true;
		break;
	case 'C':
		options->cpu_list = optarg;
		break;
	case OPTION_ALL_USER:
	case OPTION_ALL_KERNEL:
		pending->privileges |= option == OPTION_ALL_USER ? MODIFIER_USER : MODIFIER_KERNEL;
		break;
	default:
		pending->cache_given |= option == CPU_OPTION_CACHE;
		return is_cpu_option(option)
			       ? cpu_options_take(&pending->cpu, option, optarg)
			       : region_options_take(&options->regions, option, optarg);
	}
	return true;
}

static bool take_options(struct stat_options *options, struct pending *pending, int argc,
			 char **argv)
{
	int option;

	optind = 0;
	while (!options->help && (option = cli_next_option(argc, argv, short_options, long_options,
							   refusal_of)) != -1)
		if (option == CLI_BAD_OPTION || !take_option(options, pending, option))
			return false;
	return true;
}

static const char *option_for_the_model(const struct stat_options *options,
					const struct pending *pending)
{
	const struct cpu_options *cpu = &pending->cpu;
	const struct {
		bool given;
		const char *name;
	} those[] = {
		{ cpu->isa, "--isa" },
		{ cpu->smt, "--smt" },
		{ cpu->watchdog, "--watchdog" },
		{ cpu->timing, "--timing" },
		{ cpu->legacy_writes, "--legacy-writes" },
		{ pending->cache_given, "--cache" },
		{ options->packages != 1, "--packages" },
		{ options->truth, "--truth" },
		{ options->no_inherit, "-i" },
		{ options->per_thread, "--per-thread" },
		{ options->regions.nr_toggles, "--toggle-collect" },
		{ options->regions.atstart_given, "--collect-atstart" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(those); i++)
		if (those[i].given)
			return those[i].name;
	return NULL;
}

static bool options_suit_hardware(const struct stat_options *options, const struct pending *pending)
{
	const char *misfit = option_for_the_model(options, pending);

	if (pending->cpu.part)
		return cli_error("--cpu names a part to model, so it cannot go with --hardware; "
				 "choose CPUs with -C");
	if (misfit)
		return cli_error("%s needs the model, so it cannot go with --hardware", misfit);
	if (options->repeat != 1 && !options->command[0])
		return cli_error("-r needs a command to repeat");
	return true;
}

static bool options_suit_model(const struct stat_options *options, const struct pending *pending)
{
	if (pending->all_cpus || options->cpu_list)
		return cli_error("-%c is not supported: without --hardware, pmukit counts the "
				 "command that it runs, not this machine's CPUs",
				 options->cpu_list ? 'C' : 'a');
	if (pending->privileges & MODIFIER_KERNEL)
		return cli_error("--all-kernel is not supported: only user-mode code is counted");
	return true;
}

static bool options_agree(const struct stat_options *options, const struct pending *pending)
{
	if (options->separator && options->json)
		return cli_error("-x and -j are different formats; choose one");
	if (options->output_path && pending->log_fd_given)
		return cli_error("-o and --log-fd are different destinations; choose one");
	if (options->repeat != 1 && options->interval_ms)
		return cli_error("-r cannot go with -I: the intervals of two runs do not line up");
	if (options->repeat != 1 && options->per_thread)
		return cli_error("-r cannot go with --per-thread: each run has other threads");
	if (pending->nr_metric_lists && pending->no_merge)
		return cli_error(
			"-M cannot go with --no-merge: a metric needs the sum of the boxes");
	return (pending->hardware ? options_suit_hardware : options_suit_model)(options, pending);
}

static bool choose_cpu(struct stat_options *options, const struct pending *pending)
{
	struct cpu_options cpu = pending->cpu;
	char text[CPU_ID_TEXT_SIZE];
	enum hardware_status status;
	struct error error;
	struct cpu_id id;

	if (!pending->hardware)
		return cpu_options_apply(&cpu, &options->setup, &options->isa);
	options->hardware = hardware_new();
	status = hardware_open(options->hardware, options->cpu_list, &options->setup, &id, &error);
	if (status == HARDWARE_FAILED)
		options->failure = STATUS_OUR_FAILURE;
	for (size_t i = 0; i < options->hardware->probe.nr_obstacles; i++)
		cli_error("--hardware: %s", options->hardware->probe.obstacles[i].text);
	if (status)
		return cli_error("%s", error.message);
	cpu.part = id.e_core ? options->setup.part : cpu_id_text(&id, text);
	return cpu_options_choose_names(&cpu, &id);
}

/* Real counters count at both levels unless they are told otherwise, and the model's in user mode.
 */
static void settle_privileges(struct event *event, const struct pending *pending)
{
	if (pending->hardware && !(event->modifiers & MODIFIER_PRIVILEGES))
		event->modifiers |= pending->privileges;
	if (!pending->hardware || (event->modifiers & MODIFIER_PRIVILEGES))
		event_label_privileges(event);
}

static struct metric_machine describe_machine(const struct stat_options *options)
{
	struct metric_machine machine = { .part = options->setup.part,
					  .smt = options->setup.smt,
					  .watchdog = options->setup.watchdog,
					  .packages = (unsigned int)options->packages };
	struct real_machine real = { .system_wide = !options->cpu_list };
	const struct topology *topology;

	if (!options->hardware)
		return machine;
	topology = &options->hardware->topology;
	machine.packages = topology->nr_packages;
	real.cores = topology->nr_packages * topology->nr_cores;
	real.cpus = topology->online.count;
	machine.smt = real.cpus > real.cores;
	metric_declare_real_machine(&real);
	return machine;
}

static bool take_metrics(struct stat_options *options, const struct pending *pending)
{
	const struct metric_machine machine = describe_machine(options);
	struct error error;

	for (size_t i = 0; i < pending->nr_metric_lists; i++)
		if (!cli_parse_metrics(&options->metrics.list, pending->metric_lists[i], &machine))
			return false;
	return named_metrics_add_events(&options->metrics, &options->events, &machine,
					pending->hardware, &error) ||
	       cli_error("%s", error.message);
}

static bool take_events(struct stat_options *options, struct pending *pending)
{
	struct event_list *list = &options->events;
	const char *part = options->setup.part;

	if (!pending->nr_lists && !pending->nr_metric_lists)
		pending->lists[pending->nr_lists++] =
			pending->hardware ? HARDWARE_DEFAULT_EVENTS : DEFAULT_EVENTS;
	for (size_t i = 0; i < pending->nr_lists; i++)
		if (!cli_parse_events(list, pending->lists[i], part))
			return false;
	for (size_t i = 0; i < pending->detail && detailed_events(i); i++)
		if (!cli_parse_events(list, detailed_events(i), part))
			return false;
	if (!take_metrics(options, pending))
		return false;
	for (size_t i = 0; i < list->count; i++) {
		struct event *event = &list->events[i];

		if (event_is_hardware(event))
			settle_privileges(event, pending);
		if (event_is_uncore(event) && options->per_thread)
			return cli_error("%s cannot go with --per-thread: an uncore box counts for "
					 "its whole package",
					 event->label);
	}
	return !pending->no_merge || event_list_split_boxes(list, part) ||
	       cli_error("--no-merge makes more than %d events", EVENT_LIST_LIMIT);
}

static void fill_settings(struct stat_options *options)
{
	options->settings = (struct stat_settings){
		.command = options->command,
		.events = &options->events,
		.metrics = &options->metrics,
		.repeat = options->repeat,
		.interval_ms = options->interval_ms,
		.per_thread = options->per_thread,
		.scale = options->scale,
		.truth = options->truth,
		.isa = cpu_options_isa_name(options->isa),
		.cache = options->cache,
		.regions = options->regions.text,
		.all_cpus = !options->cpu_list,
		.separator = options->separator,
		.json = options->json,
		.big_numbers = options->big_numbers,
		.to_file = options->output_path,
		.to_stderr = !options->output_path && options->log_fd == STDERR_FILENO,
	};
	if (!options->hardware)
		cache_option_describe(pmukit_model_part_named(options->setup.part),
				      &options->setup.simulator, options->cache);
}

bool stat_options_parse(struct stat_options *options, int argc, char **argv)
{
	struct pending pending = { 0 };

	options->failure = STATUS_USAGE;
	options->packages = 1;
	options->repeat = 1;
	options->scale = true;
	options->big_numbers = true;
	options->log_fd = STDERR_FILENO;
	if (!take_options(options, &pending, argc, argv))
		return false;
	if (options->help)
		return true;
	options->command = argv + optind;
	options->trace_path = pending.cpu.trace;
	if (!options_agree(options, &pending) || !choose_cpu(options, &pending))
		return false;
	if (!take_events(options, &pending)) {
		if (options->hardware && error_is_set(&options->hardware->uncore.why_missing))
			cli_error("uncore boxes are left out: %s",
				  options->hardware->uncore.why_missing.message);
		return false;
	}
	fill_settings(options);
	return optind < argc || pending.hardware ||
	       cli_error("no command to run; see pmukit stat --help");
}

void stat_options_free(struct stat_options *options)
{
	named_metrics_free(&options->metrics);
	event_list_free(&options->events);
	hardware_free(options->hardware);
}
