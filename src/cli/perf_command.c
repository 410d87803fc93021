/* SPDX-License-Identifier: MIT */
/* Takes from a pasted perf stat what decides its events, and keeps the rest for a new command. */
#include "plan/settings.h"

#include "cli/cli.h"
#include "util/escape.h"

#include <limits.h>
#include <string.h>

#define DEEPEST_TOPDOWN 6

enum {
	OPTION_KEPT = UCHAR_MAX + 1,
	OPTION_DROPPED,
	OPTION_REFUSED,
	OPTION_CORE_TYPE,
	OPTION_EACH_CGROUP,
	OPTION_METRIC_NO_GROUP,
	OPTION_METRIC_NO_MERGE,
	OPTION_SMI_COST,
	OPTION_TOPDOWN,
	OPTION_TOPDOWN_LEVEL,
};

/* Older versions have -c and -g, and people paste their commands too. */
static const char short_options[] = "+:aAb:BcC:dD:e:gG:iI:jM:no:p:r:St:Tvx:";

/* clang-format off */
#define FLAG(name)   { name, no_argument, NULL, OPTION_KEPT }
#define VALUED(name) { name, required_argument, NULL, OPTION_KEPT }

/* Every one, since the value of an unknown option would be taken for the workload. */
static const struct option long_options[] = {
	{ "event", required_argument, NULL, 'e' },
	{ "metrics", required_argument, NULL, 'M' },
	{ "detailed", no_argument, NULL, 'd' },
	{ "null", no_argument, NULL, 'n' },
	{ "transaction", no_argument, NULL, 'T' },
	{ "all-cpus", no_argument, NULL, 'a' },
	{ "cpu", required_argument, NULL, 'C' },
	{ "cgroup", required_argument, NULL, 'G' },
	{ "for-each-cgroup", required_argument, NULL, OPTION_EACH_CGROUP },
	{ "metric-no-group", no_argument, NULL, OPTION_METRIC_NO_GROUP },
	{ "metric-no-merge", no_argument, NULL, OPTION_METRIC_NO_MERGE },
	{ "group", no_argument, NULL, 'g' },
	{ "cputype", required_argument, NULL, OPTION_CORE_TYPE },
	{ "pfm-events", required_argument, NULL, OPTION_REFUSED },
	{ "iostat", optional_argument, NULL, OPTION_REFUSED },
	{ "smi-cost", no_argument, NULL, OPTION_SMI_COST },
	{ "topdown", no_argument, NULL, OPTION_TOPDOWN },
	{ "td-level", required_argument, NULL, OPTION_TOPDOWN_LEVEL },
	{ "filter", required_argument, NULL, OPTION_DROPPED },
	{ "metric-only", no_argument, NULL, OPTION_DROPPED },
	{ "per-cache", optional_argument, NULL, OPTION_KEPT },
	VALUED("bpf-attr-map"), VALUED("bpf-prog"), VALUED("control"), VALUED("delay"),
	VALUED("field-separator"), VALUED("interval-count"), VALUED("interval-print"),
	VALUED("log-fd"), VALUED("output"), VALUED("pid"), VALUED("post"), VALUED("pre"),
	VALUED("repeat"), VALUED("tid"), VALUED("timeout"),
	FLAG("all-kernel"), FLAG("all-user"), FLAG("append"), FLAG("big-num"), FLAG("bpf-counters"),
	FLAG("hybrid-merge"), FLAG("interval-clear"), FLAG("json-output"),
	FLAG("metric-no-threshold"), FLAG("no-aggr"), FLAG("no-big-num"), FLAG("no-csv-summary"),
	FLAG("no-inherit"), FLAG("no-merge"), FLAG("no-scale"), FLAG("per-cluster"),
	FLAG("per-core"), FLAG("per-die"), FLAG("per-node"), FLAG("per-socket"), FLAG("per-thread"),
	FLAG("percore-show-thread"), FLAG("quiet"), FLAG("record-tpebs"), FLAG("scale"),
	FLAG("summary"), FLAG("sync"), FLAG("table"), FLAG("verbose"),
	{ 0 },
};
/* clang-format on */

/*
 * perf may have a path, a version as in perf_5.10, or options of its own, and stand behind sudo or
 * the like. Return: the index of "stat", or 0.
 */
static int find_stat(int argc, char *const *argv)
{
	for (int i = 0; i < argc; i++) {
		int next = i + 1;

		if (!strstr(basename(argv[i]), "perf"))
			continue;
		while (next < argc && *argv[next] == '-')
			next++;
		if (next < argc && strcmp(argv[next], "stat") == 0)
			return next;
	}
	return 0;
}

/* Replaces the one word in @argv with those of the perf stat in it, if it has one. */
static bool split_line(int *argc, char ***argv, struct pool *pool)
{
	const char *rest = **argv;

	while (*rest) {
		struct words words;

		rest = words_of_command(&words, rest, pool);
		if (!rest)
			return cli_error("a quote in the pasted command is not closed");
		if (find_stat((int)words.count, (char **)words.list)) {
			*argc = (int)words.count;
			*argv = (char **)words.list;
			break;
		}
	}
	return true;
}

static void keep_option(struct plan_options *options, int option, int index, struct pool *pool)
{
	const char *name = index < 0 ? pool_printf(pool, "-%c", option)
				     : pool_printf(pool, "--%s", long_options[index].name);
	bool attached = optarg && index >= 0 && long_options[index].has_arg == optional_argument;

	words_add(&options->after_events,
		  attached ? pool_printf(pool, "%s=%s", name, optarg) : name, pool);
	if (optarg && !attached)
		words_add(&options->after_events, optarg, pool);
}

/* A list with a space or a line break after a comma arrives as several words. */
static const char *whole_list(int argc, char **argv, struct pool *pool)
{
	const char *last = optarg;
	struct text text;

	fputs(last, text_begin(&text));
	while (*last && strchr(last, '\0')[-1] == ',' && optind < argc && *argv[optind] != '-') {
		last = argv[optind++];
		fputs(last, text.file);
	}
	return text_end(&text, pool);
}

/* Return: false if @option does not choose events. */
static bool take_events(struct plan_options *options, int option, struct pool *pool)
{
	if (option == 'T' || option == OPTION_SMI_COST)
		words_add(&options->metrics, option == 'T' ? "transaction" : "smi", pool);
	else if (option == 'd')
		options->detail++;
	else if (option == 'g')
		options->one_group = true;
	else if (option == 'n')
		options->no_default_events = true;
	else if (option == OPTION_METRIC_NO_GROUP)
		options->metrics_ungrouped = true;
	else if (option == OPTION_METRIC_NO_MERGE)
		options->metrics_unmerged = true;
	else if (option == OPTION_TOPDOWN)
		options->topdown_level = 1;
	else
		return option == OPTION_DROPPED || option == 'c';
	return true;
}

static bool take_options(struct plan_options *options, int argc, char **argv, struct pool *pool)
{
	uint64_t level = 0;

	optind = 0;
	for (;;) {
		int word = optind ? optind : 1, index = -1;
		int option = getopt_long(argc, argv, short_options, long_options, &index);

		if (option == -1)
			break;
		if (option == ':')
			return cli_error("perf stat's %s needs a value", argv[optind - 1]);
		if (option == '?')
			return cli_error("perf stat of Linux 6.12 has no option %s", argv[word]);
		if (option == OPTION_REFUSED)
			return cli_error("--%s cannot be planned; name the events with -e",
					 long_options[index].name);
		if (option == OPTION_CORE_TYPE)
			options->core_type = optarg;
		if (option == OPTION_TOPDOWN_LEVEL) {
			if (!cli_parse_number("--td-level", optarg, 0, DEEPEST_TOPDOWN, &level))
				return false;
		} else if (option == 'e' || option == 'M') {
			words_add(option == 'e' ? &options->lists : &options->metrics,
				  whole_list(argc, argv, pool), pool);
		} else if (!take_events(options, option, pool)) {
			keep_option(options, option, index, pool);
		}
		options->has_cgroups |= option == 'G' || option == OPTION_EACH_CGROUP;
		options->cpu_wide |= option == 'a' || option == 'C' || options->has_cgroups;
	}
	if (options->topdown_level && level)
		options->topdown_level = (unsigned int)level;
	return true;
}

bool perf_command_parse(struct plan_options *options, int argc, char **argv, struct pool *pool)
{
	int stat;

	if (argc == 1 && !split_line(&argc, &argv, pool))
		return false;
	stat = find_stat(argc, argv);
	if (!stat)
		return cli_error("plan runs nothing: it takes events with -e, or a command that "
				 "starts with perf stat, not '%s%s%s'",
				 *argv, argc > 1 ? " " : "", argc > 1 ? argv[1] : "");
	stat += stat + 1 < argc && strcmp(argv[stat + 1], "record") == 0;
	options->pasted = true;
	for (int i = 0; i <= stat; i++)
		if (i || (strcmp(*argv, "$") != 0 && strcmp(*argv, "#") != 0))
			words_add(&options->before_events, argv[i], pool);
	if (!take_options(options, argc - stat, argv + stat, pool))
		return false;
	if (stat + optind < argc)
		words_add(&options->after_events, "--", pool);
	for (int i = stat + optind; i < argc; i++)
		words_add(&options->after_events, argv[i], pool);
	return true;
}

const char *perf_command_for(const struct plan_options *options, const char *list,
			     struct pool *pool)
{
	struct text text;
	FILE *file = text_begin(&text);

	if (!options->pasted)
		fputs(options->cpu_wide ? "perf stat -a " : "perf stat ", file);
	for (size_t i = 0; i < options->before_events.count; i++) {
		const char *word = options->before_events.list[i];
		size_t name = strspn(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");

		/* Quoted whole, an assignment would become the name of a command. */
		if (name && word[name] == '=')
			word += fwrite(word, 1, name + 1, file);
		print_shell_word(file, word);
		fputc(' ', file);
	}
	fputs("-e ", file);
	print_shell_word(file, list);
	for (size_t i = 0; i < options->after_events.count; i++) {
		fputc(' ', file);
		print_shell_word(file, options->after_events.list[i]);
	}
	return text_end(&text, pool);
}
