/* SPDX-License-Identifier: MIT */
/* `pmukit list`: shows the parts, and a part's events and metrics. */
#include "cli/cli.h"

#include "cli/cpu_options.h"
#include "events/catalogue.h"
#include "list/listing.h"

#include <stdlib.h>
#include <string.h>

#define STATUS_NO_MATCH 1
#define ONLY_PARTS	(1U << SECTION_PARTS)

static const char usage[] =
	"usage: pmukit list [OPTIONS] [parts|events|metrics|metricgroups]... [PATTERN]...\n"
	"\n"
	"Shows the parts that can be modelled, and a part's events and metrics: what they mean,\n"
	"how they are encoded, which counters can count them, and how far a modelled count can be\n"
	"trusted. A PATTERN is a piece of a name, or a whole name with * and ?, in any letter "
	"case.\n"
	"perf's hw, sw, cache and pmu choose among the events.\n";

static const char examples[] =
	"  pmukit list parts\n"
	"  pmukit list --cpu kabylake 'br_*_retired.*'\n"
	"  pmukit list --cpu zen3 --supported --no-desc events\n"
	"  pmukit list --event-dir perfmon --cpu spr -j metrics TopdownL1\n"
	"\n"
	"Exits with 0, 1 if nothing matches, 129 for a bad option or event file, and 125 if "
	"pmukit\n"
	"itself failed.\n";

struct list_job {
	struct cpu_options cpu;
	struct listing listing;
	bool json, names_only, terse;
};

static bool take_word(void *listing, const char *word)
{
	listing_choose(listing, word);
	return true;
}

static bool parse(struct list_job *job, int argc, char **argv, int *status)
{
	struct listing *listing = &job->listing;
	const struct option_row rows[] = {
		OPTION_CPU(job->cpu,
			   "a part, code name, CPUID or host (default: " DEFAULT_PART ")"),
		OPTION_EVENT_DIR(job->cpu),
		OPTION_SMT(job->cpu, SMT_HELP),
		{ "--supported", "only what the model can count", .set = &listing->supported_only },
		{ "--no-desc", "one line for each", .set = &job->terse },
		{ "--raw-dump", "only the names", .set = &job->names_only },
		{ "-j --json", "one JSON object", .set = &job->json },
	};
	const struct option_table table = { usage, OPTION_ROWS(rows), examples,
					    .take_operand = take_word, .context = listing };

	if (!options_parse(&table, argc, argv, status))
		return false;
	if (!listing->sections) {
		listing->sections = 1U << SECTION_EVENTS | 1U << SECTION_METRICS |
				    (job->cpu.part ? 0 : ONLY_PARTS);
		listing->kinds = ALL_KINDS;
	}
	return !job->json || !job->names_only ||
	       cli_error("-j and --raw-dump are different formats; choose one");
}

/* A processor that has no model still has the events of its files. */
static bool choose_machine(struct list_job *job)
{
	struct metric_machine *machine = &job->listing.machine;
	const struct pmukit_model_part *part;

	if (!cpu_options_choose_names(&job->cpu, &job->listing.id))
		return false;
	part = job->listing.part = part_of(&job->listing.id);
	if (!part && !catalogue_directory())
		return cpu_options_choose_part(&job->cpu);
	machine->part = strcmp(job->listing.id.vendor, "AuthenticAMD") == 0 ? "amd" : "intel";
	if (part)
		machine->part = part->name;
	machine->packages = 1;
	if (!cpu_options_smt(&job->cpu, part, &machine->smt))
		return false;
	return job->listing.sections == ONLY_PARTS || catalogue_files(machine->part) ||
	       cli_error("%s", catalogue_problem());
}

static int list(const struct list_job *job)
{
	size_t count;
	json_t *all = listing_make(&job->listing, &count);
	int status;

	if (job->json)
		json_print(stdout, json_incref(all), JSON_ITEM_BY_ITEM);
	else if (job->names_only)
		listing_print_names(stdout, all);
	else
		listing_print_text(stdout, all, !job->terse);
	json_decref(all);
	status = cli_print(job->json ? "\n" : "");
	if (status || count)
		return status;
	return cli_fail(STATUS_NO_MATCH, "nothing matches%s",
			catalogue_directory() || job->listing.sections == ONLY_PARTS
				? ""
				: "; --event-dir may have more names");
}

int list_main(int argc, char **argv)
{
	struct list_job job = { 0 };
	int status;

	if (parse(&job, argc, argv, &status) && choose_machine(&job))
		status = list(&job);
	free(job.listing.patterns);
	return status;
}
