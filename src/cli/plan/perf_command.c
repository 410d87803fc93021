/* SPDX-License-Identifier: MIT */
/* Takes from a pasted perf stat what decides its events, and keeps the rest for a new command. */
#include "cli/plan/options.h"

#include "cli/cli.h"
#include "output/escape.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

#define DEEPEST_TOPDOWN 6

enum {
	OPTION_KEPT = UCHAR_MAX + 1,
	OPTION_DROPPED,
	OPTION_EACH_CGROUP,
	OPTION_METRIC_NO_GROUP,
	OPTION_METRIC_NO_MERGE,
	OPTION_PFM_EVENTS,
	OPTION_SMI_COST,
	OPTION_TOPDOWN,
	OPTION_TOPDOWN_LEVEL,
};

static const char short_options[] = "+:aAb:BC:dD:e:G:iI:jM:no:p:r:St:Tvx:";

/* Those that matter here or have a value. Any other is kept as it stands. */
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
	{ "pfm-events", required_argument, NULL, OPTION_PFM_EVENTS },
	{ "smi-cost", no_argument, NULL, OPTION_SMI_COST },
	{ "topdown", no_argument, NULL, OPTION_TOPDOWN },
	{ "td-level", required_argument, NULL, OPTION_TOPDOWN_LEVEL },
	{ "filter", required_argument, NULL, OPTION_DROPPED },
	{ "metric-only", no_argument, NULL, OPTION_DROPPED },
	{ "bpf-attr-map", required_argument, NULL, OPTION_KEPT },
	{ "bpf-prog", required_argument, NULL, OPTION_KEPT },
	{ "control", required_argument, NULL, OPTION_KEPT },
	{ "cputype", required_argument, NULL, OPTION_KEPT },
	{ "delay", required_argument, NULL, OPTION_KEPT },
	{ "field-separator", required_argument, NULL, OPTION_KEPT },
	{ "interval-count", required_argument, NULL, OPTION_KEPT },
	{ "interval-print", required_argument, NULL, OPTION_KEPT },
	{ "log-fd", required_argument, NULL, OPTION_KEPT },
	{ "output", required_argument, NULL, OPTION_KEPT },
	{ "pid", required_argument, NULL, OPTION_KEPT },
	{ "post", required_argument, NULL, OPTION_KEPT },
	{ "pre", required_argument, NULL, OPTION_KEPT },
	{ "repeat", required_argument, NULL, OPTION_KEPT },
	{ "tid", required_argument, NULL, OPTION_KEPT },
	{ "timeout", required_argument, NULL, OPTION_KEPT },
	{ 0 },
};

/* Copies one word as a shell would read it, but expands nothing. Return: where it ends. */
static const char *unquote_word(const char *text, char *word)
{
	char quote = 0;

	for (; *text && (quote || !isspace((unsigned char)*text)); text++) {
		if (*text == '\\' && quote != '\'' && text[1]) {
			text += text[1] == '\r' && text[2] ? 2 : 1;
			if (*text != '\n')
				*word++ = *text;
		} else if (quote ? *text == quote : *text == '\'' || *text == '"') {
			quote = (char)(quote ? 0 : *text);
		} else {
			*word++ = *text;
		}
	}
	*word = '\0';
	return text;
}

static struct words split_words(const char *text, struct pool *pool)
{
	char *room = pool_array(pool, strlen(text) + 1, 2);
	struct words words = { 0 };

	while (*(text += strspn(text, " \t\r\n\v\f"))) {
		text = unquote_word(text, room);
		if (*room)
			words_add(&words, room, pool);
		room += strlen(room) + 1;
	}
	return words;
}

/* perf may have a path, or a version as in perf_5.10, and stand behind sudo or the like. */
static int find_stat(int argc, char *const *argv)
{
	for (int i = 0; i + 1 < argc; i++)
		if (strstr(basename(argv[i]), "perf") && strcmp(argv[i + 1], "stat") == 0)
			return i + 1;
	return 0;
}

static void keep_option(struct plan_options *options, int option, int index, struct pool *pool)
{
	words_add(&options->after_events,
		  index < 0 ? pool_printf(pool, "-%c", option)
			    : pool_printf(pool, "--%s", long_options[index].name),
		  pool);
	if (optarg)
		words_add(&options->after_events, optarg, pool);
}

/* Return: false if @option does not choose events. */
static bool take_events(struct plan_options *options, int option, struct pool *pool)
{
	if (option == 'e')
		words_add(&options->lists, optarg, pool);
	else if (option == 'M')
		words_add(&options->metrics, optarg, pool);
	else if (option == 'T' || option == OPTION_SMI_COST)
		words_add(&options->metrics, option == 'T' ? "transaction" : "smi", pool);
	else if (option == 'd')
		options->detail++;
	else if (option == 'n')
		options->no_default_events = true;
	else if (option == OPTION_METRIC_NO_GROUP)
		options->metrics_ungrouped = true;
	else if (option == OPTION_METRIC_NO_MERGE)
		options->metrics_unmerged = true;
	else if (option == OPTION_TOPDOWN)
		options->topdown_level = 1;
	else
		return option == OPTION_DROPPED;
	return true;
}

static bool take_options(struct plan_options *options, int argc, char **argv, struct pool *pool)
{
	uint64_t level = 0;

	optind = 0;
	for (;;) {
		int index = -1,
		    option = getopt_long(argc, argv, short_options, long_options, &index);

		if (option == -1)
			break;
		if (option == ':')
			return cli_error("perf stat's %s needs a value", argv[optind - 1]);
		if (option == '?' && optopt)
			return cli_error("perf stat of Linux 6.12 has no option %s",
					 argv[optind - 1]);
		if (option == OPTION_PFM_EVENTS)
			return cli_error("--pfm-events cannot be planned; name the events with -e");
		if (option == OPTION_TOPDOWN_LEVEL) {
			if (!cli_parse_number("--td-level", optarg, 0, DEEPEST_TOPDOWN, &level))
				return false;
		} else if (option == '?') {
			words_add(&options->after_events, argv[optind - 1], pool);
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

	if (argc == 1) {
		struct words words = split_words(*argv, pool);

		argc = words.count ? (int)words.count : 1;
		argv = words.count ? (char **)words.list : argv;
	}
	stat = find_stat(argc, argv);
	if (!stat)
		return cli_error(
			"plan runs nothing: it takes events with -e, or a command that starts "
			"with perf stat, not '%s'",
			*argv);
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
