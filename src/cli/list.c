/* SPDX-License-Identifier: MIT */
/* `pmukit list`: shows the parts, and a part's events and metrics. */
#include "cli/cli.h"

#include "base/array.h"
#include "cli/cpu_options.h"
#include "events/catalogue.h"
#include "list/listing.h"
#include "util/escape.h"
#include "util/json.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define STATUS_NO_MATCH 1
#define ALL_KINDS	((1U << EVENT_KINDS) - 1)

static const char help[] =
	"usage: pmukit list [OPTIONS] [parts|events|metrics|metricgroups]... [PATTERN]...\n"
	"\n"
	"Shows the parts that can be modelled, and a part's events and metrics: what they mean,\n"
	"how they are encoded, which counters can count them, and how far a modelled count can be\n"
	"trusted. A PATTERN is a piece of a name, or a whole name with * and ?, in any letter "
	"case.\n"
	"perf's hw, sw, cache and pmu choose among the events.\n"
	"\n"
	"      --cpu PART             a part, code name, CPUID or host (default: "
	"sapphirerapids)\n" EVENT_DIR_HELP
	"      --smt on|off           default: on where the part has it\n"
	"      --supported            only what the model can count\n"
	"      --no-desc              one line for each\n"
	"      --raw-dump             only the names\n"
	"  -j, --json                 one JSON object\n"
	"\n"
	"Examples:\n"
	"  pmukit list parts\n"
	"  pmukit list --cpu kabylake 'br_*_retired.*'\n"
	"  pmukit list --cpu zen3 --supported --no-desc events\n"
	"  pmukit list --event-dir perfmon --cpu spr -j metrics TopdownL1\n"
	"\n"
	"Exits with 0, 1 if nothing matches, 129 for a bad option or event file, and 125 if "
	"pmukit\n"
	"itself failed.\n";

enum {
	OPTION_NO_DESC = UCHAR_MAX + 1,
	OPTION_RAW_DUMP,
	OPTION_SUPPORTED
};

static const struct option long_options[] = {
	PART_LONG_OPTIONS,
	{ "supported", no_argument, NULL, OPTION_SUPPORTED },
	{ "no-desc", no_argument, NULL, OPTION_NO_DESC },
	{ "raw-dump", no_argument, NULL, OPTION_RAW_DUMP },
	{ "json", no_argument, NULL, 'j' },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

enum {
	PARTS,
	EVENTS,
	METRICS,
	METRIC_GROUPS,
	SECTIONS
};

static const struct {
	const char *key;
	json_t *(*list)(const struct listing *listing);
} sections[SECTIONS] = {
	[PARTS] = { "parts", list_parts },
	[EVENTS] = { "events", list_events },
	[METRICS] = { "metrics", list_metrics },
	[METRIC_GROUPS] = { "metric_groups", list_metric_groups },
};

static const struct {
	const char *word;
	unsigned int section;
	unsigned int kinds;
} section_words[] = {
	{ "parts", PARTS, 0 },
	{ "events", EVENTS, ALL_KINDS },
	{ "metrics", METRICS, 0 },
	{ "metricgroups", METRIC_GROUPS, 0 },
	/* As perf has them. */
	{ "metric", METRICS, 0 },
	{ "metricgroup", METRIC_GROUPS, 0 },
	{ "hw", EVENTS, 1 << KIND_HARDWARE },
	{ "hardware", EVENTS, 1 << KIND_HARDWARE },
	{ "sw", EVENTS, 1 << KIND_SOFTWARE | 1 << KIND_TOOL },
	{ "software", EVENTS, 1 << KIND_SOFTWARE | 1 << KIND_TOOL },
	{ "cache", EVENTS, 1 << KIND_CACHE },
	{ "hwcache", EVENTS, 1 << KIND_CACHE },
	{ "pmu", EVENTS, 1 << KIND_CORE | 1 << KIND_UNCORE | 1 << KIND_IBS },
};

struct list_job {
	struct cpu_options cpu;
	struct cpu_id id;
	struct listing listing;
	unsigned int sections; /* a bit for each */
	bool help, json, names_only, terse;
};

bool listing_matches(const struct listing *listing, const char *name, size_t length)
{
	char whole[EVENT_LABEL_SIZE];

	snprintf(whole, sizeof(whole), "%.*s", (int)length, name);
	for (size_t i = 0; i < listing->nr_patterns; i++) {
		const char *pattern = listing->patterns[i];

		if (strpbrk(pattern, "*?[") ? fnmatch(pattern, whole, FNM_CASEFOLD) == 0
					    : strcasestr(whole, pattern) != NULL)
			return true;
	}
	return !listing->nr_patterns;
}

json_t *listing_append(json_t *array, json_t *entry)
{
	if (json_array_append_new(array, entry) == 0)
		return array;
	json_decref(array);
	cli_error("out of memory");
	return NULL;
}

static bool take_section(struct list_job *job, const char *word)
{
	for (size_t i = 0; i < ARRAY_SIZE(section_words); i++) {
		if (strcasecmp(word, section_words[i].word) != 0)
			continue;
		job->sections |= 1U << section_words[i].section;
		job->listing.kinds |= section_words[i].kinds;
		return true;
	}
	return false;
}

static bool take_options(struct list_job *job, int argc, char **argv)
{
	int option;

	optind = 0;
	while ((option = getopt_long(argc, argv, ":jh", long_options, NULL)) != -1) {
		if (option == ':' || option == '?')
			return cli_option_error(option, argv, long_options);
		if (is_cpu_option(option) && !cpu_options_take(&job->cpu, option, optarg))
			return false;
		job->help |= option == 'h';
		job->json |= option == 'j';
		job->names_only |= option == OPTION_RAW_DUMP;
		job->terse |= option == OPTION_NO_DESC;
		job->listing.supported_only |= option == OPTION_SUPPORTED;
	}
	job->listing.patterns = argv + optind;
	for (int i = optind; i < argc; i++)
		if (!take_section(job, argv[i]))
			argv[(size_t)optind + job->listing.nr_patterns++] = argv[i];
	if (!job->sections) {
		job->sections = 1U << EVENTS | 1U << METRICS | (job->cpu.part ? 0 : 1U << PARTS);
		job->listing.kinds = ALL_KINDS;
	}
	return !job->json || !job->names_only ||
	       cli_error("-j and --raw-dump are different formats; choose one");
}

/* A processor that has no model still has the events of its files. */
static bool choose_machine(struct list_job *job)
{
	struct metric_machine *machine = &job->listing.machine;
	const struct pmukit_model_part *part;

	if (!cpu_options_choose_names(&job->cpu, &job->id))
		return false;
	part = job->listing.part = part_of(&job->id);
	if (!part && !catalogue_directory())
		return cpu_options_choose_part(&job->cpu);
	machine->part = strcmp(job->id.vendor, "AuthenticAMD") == 0 ? "amd" : "intel";
	if (part)
		machine->part = part->name;
	machine->packages = 1;
	if (!cpu_options_smt(&job->cpu, part, &machine->smt))
		return false;
	return job->sections == 1 << PARTS || catalogue_files(machine->part) ||
	       cli_error("%s", catalogue_problem());
}

static void print_names(FILE *file, const json_t *result)
{
	for (size_t section = 0; section < SECTIONS; section++) {
		const json_t *entries = json_object_get(result, sections[section].key);

		for (size_t i = 0; i < json_array_size(entries); i++) {
			print_plain(file, json_string_value(json_object_get(
						  json_array_get(entries, i), "name")));
			fputc('\n', file);
		}
	}
}

static int print(const struct list_job *job, json_t *result)
{
	if (job->json) {
		json_print(stdout, json_incref(result), JSON_ITEM_BY_ITEM);
		fputc('\n', stdout);
	} else if (job->names_only) {
		print_names(stdout, result);
	} else {
		listing_print_text(stdout, result, !job->terse);
	}
	return cli_print("");
}

static int list(struct list_job *job)
{
	struct listing *listing = &job->listing;
	char id[CPU_ID_TEXT_SIZE];
	json_t *result = json_pack("{ss ss sb}", "cpu",
				   listing->part ? listing->part->name : cpu_id_text(&job->id, id),
				   "cpuid", cpu_id_text(&job->id, id), "smt", listing->machine.smt);
	int status = EXIT_SUCCESS;
	size_t count = 0;

	for (size_t i = 0; i < SECTIONS && !status; i++) {
		json_t *entries;

		if (!(job->sections & 1U << i))
			continue;
		entries = sections[i].list(listing);
		count += json_array_size(entries);
		if (json_object_set_new(result, sections[i].key, entries))
			status = STATUS_OUR_FAILURE;
	}
	if (!status)
		status = print(job, result);
	json_decref(result);
	if (status || count)
		return status;
	cli_error("nothing matches%s", catalogue_directory() || job->sections == 1 << PARTS
					       ? ""
					       : "; --event-dir may have more names");
	return STATUS_NO_MATCH;
}

int list_main(int argc, char **argv)
{
	struct list_job job = { 0 };

	if (!take_options(&job, argc, argv))
		return STATUS_USAGE;
	if (job.help)
		return cli_print(help);
	return choose_machine(&job) ? list(&job) : STATUS_USAGE;
}
