/* SPDX-License-Identifier: MIT */
/* `pmukit profile`: runs a command, and gives its counts by file, function and line. */
#include "cli/cli.h"

#include "cli/cpu_options.h"
#include "cli/profile/options.h"
#include "profile/format.h"
#include "profile/observer.h"
#include "util/escape.h"
#include "util/memory.h"

#include <cpuid.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#define BRAND_LEAF 0x80000002
#define TEXT_SIZE  512

struct profile_job {
	struct profile_options options;
	struct profile profile;
};

static void warn(void *context, bool incomplete, const char *text)
{
	struct profile *profile = context;

	profile_note(profile, KEY_WARNING, text);
	profile->incomplete |= incomplete;
}

/* Libraries choose their code by the CPU, so "host" is not one ISA. */
static void note_host(struct profile *profile)
{
	unsigned int words[3][4] = { 0 };
	char brand[sizeof(words) + 1] = "";
	size_t length;

	for (unsigned int i = 0; i < 3; i++)
		__get_cpuid(BRAND_LEAF + i, &words[i][0], &words[i][1], &words[i][2], &words[i][3]);
	memcpy(brand, words, sizeof(words));
	for (length = strlen(brand); length && brand[length - 1] == ' ';)
		brand[--length] = '\0';
	if (length)
		profile_note(profile, KEY_HOST, brand + strspn(brand, " "));
}

static void describe(struct profile_job *job, const struct measurement *run)
{
	const struct profile_options *options = &job->options;
	struct profile *profile = &job->profile;
	char text[TEXT_SIZE];

	profile_note(profile, KEY_PART, options->setup.part);
	profile_note(profile, KEY_ISA, cpu_options_isa_name(options->isa));
	if (options->isa == ISA_HOST)
		note_host(profile);
	cache_option_describe(pmukit_model_part_named(options->setup.part),
			      &options->setup.simulator, text);
	if (*text)
		profile_note(profile, KEY_CACHE, text);
	if (*options->regions.text)
		profile_note(profile, KEY_REGIONS, options->regions.text);
	if (options->no_inherit)
		profile_note(profile, KEY_THREADS, "the first only");
	snprintf(text, sizeof(text), "%d", cli_status_of_run(run, false));
	profile_note(profile, KEY_STATUS, text);
	measurement_warnings(run, warn, profile);
	if (profile_balance(profile, run->total.work))
		warn(profile, true,
		     "a process could not say where it had been, because it was killed outright "
		     "or is still running; its counts are listed as <unattributed>.");
	if (region_options_warning(&options->regions, text, sizeof(text)))
		warn(profile, false, text);
	else if (*options->regions.text && !run->total.work[PMUKIT_WORK_INSTRUCTIONS])
		warn(profile, false, "nothing was counted, because no region was entered.");
}

static void print_foot(FILE *file, const struct profile_options *options)
{
	fprintf(file, " Modelled %s, ISA %s. ", options->setup.part,
		cpu_options_isa_name(options->isa));
	if (options->output_path) {
		fputs("All counts are in ", file);
		print_plain(file, options->output_path);
		fputc('.', file);
	}
	fputs("\n\n", file);
}

static void print_summary(struct profile_job *job, bool written)
{
	struct sink *errors = job->options.quiet || !written ? NULL : sink_borrow(STDERR_FILENO);

	if (errors) {
		profile_print_top(sink_stream(errors), &job->profile, job->options.top);
		print_foot(sink_stream(errors), &job->options);
		sink_close(errors, true);
	}
	for (size_t i = 0; i < job->profile.nr_notes; i++)
		if (strcmp(job->profile.notes[i].key, KEY_WARNING) == 0)
			cli_error("warning: %s", job->profile.notes[i].text);
}

/* Return: whether there is a profile. */
static bool measure(struct profile_job *job, int *status)
{
	struct profile_options *options = &job->options;
	struct observer *observer =
		observer_new(&job->profile, region_options_globs(&options->regions));
	struct supervisor_options request = {
		.argv = options->command,
		.setup = &options->setup,
		.isa = options->isa,
		.runtime = { .profile = true,
			     .profile_runs = observer_takes_runs(observer),
			     .regions = true },
		.no_inherit = options->no_inherit,
		.on_entry = observer_take,
		.entry_context = observer,
	};
	struct measurement run = { 0 };
	enum run_status outcome;

	region_options_apply(&options->regions, &request);
	outcome = supervisor_run(&request, &run);
	if (outcome == RUN_OK) {
		observer_name_generated_code(observer);
		describe(job, &run);
		*status = cli_status_of_run(&run, false);
	} else {
		cli_error("%s", run.error.message);
		*status = cli_status_of_failure(outcome);
	}
	measurement_free(&run);
	observer_free(observer);
	return outcome == RUN_OK;
}

static int run_and_write(struct profile_job *job)
{
	const char *path = job->options.output_path, *name = path ? path : "standard output";
	struct sink *output = path ? sink_open(path, false) : sink_borrow(STDOUT_FILENO);
	bool measured, closed;
	int status;

	if (!output) {
		cli_error("cannot write to %s: %s", name, strerror(errno));
		return STATUS_OUR_FAILURE;
	}
	job->profile.command = job->options.command;
	measured = measure(job, &status);
	if (measured)
		profile_write_cachegrind(sink_stream(output), &job->profile);
	closed = cli_close_sink(output, name, measured);
	print_summary(job, measured && closed);
	return closed ? status : STATUS_OUR_FAILURE;
}

int profile_main(int argc, char **argv)
{
	static struct profile_job job;
	int status = STATUS_USAGE;

	if (profile_options_parse(&job.options, &job.profile, argc, argv))
		status = job.options.help ? cli_print(profile_help) : run_and_write(&job);
	profile_free(&job.profile);
	return status;
}
