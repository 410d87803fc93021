/* SPDX-License-Identifier: MIT */
/* `pmukit record`: runs a command, and writes its samples to a perf.data file. */
#include "cli/cli.h"

#include "cli/record_messages.h"
#include "util/sink.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

struct record_job {
	struct record_options options;
	enum isa isa;
	struct samplers samplers;
	struct sink *output;
	struct record_writer transcript;
	struct progress progress;
	bool has_complained;
};

/* The supervisor takes signals during the run. One that comes after it must not spoil the file. */
static void finish_regardless(int signal)
{
	(void)signal;
}

/* The program is left to finish, since its own work may be worth having. */
static void complain_of_output(struct record_job *job, int error)
{
	if (job->has_complained)
		return;
	job->has_complained = true;
	progress_erase(&job->progress);
	cli_error("cannot write to %s: %s", job->options.output_path, strerror(error));
}

static void on_entry(void *context, const struct ring_entry *entry)
{
	struct record_job *job = context;

	record_writer_take(&job->transcript, entry);
	if (job->transcript.data.error)
		complain_of_output(job, job->transcript.data.error);
	progress_update(&job->progress, &job->transcript);
}

static bool wants_data(const struct samplers *samplers)
{
	for (size_t i = 0; i < samplers->count; i++)
		if (samplers->list[i].data)
			return true;
	return false;
}

static enum run_status run_command(struct record_job *job, struct sink *trace,
				   struct measurement *run)
{
	const struct supervisor_options request = {
		.argv = job->options.command,
		.setup = &job->samplers.setup,
		.isa = job->isa,
		.runtime = { .samples = true,
			     .call_chains = job->options.settings.chain_depth,
			     .data_mappings = wants_data(&job->samplers) },
		.no_inherit = job->options.settings.no_inherit,
		.on_access = trace ? cli_trace_access : NULL,
		.context = trace,
		.on_entry = on_entry,
		.entry_context = job,
	};
	enum run_status outcome;

	progress_begin(&job->progress, job->options.quiet);
	outcome = supervisor_run(&request, run);
	progress_erase(&job->progress);
	cli_catch(SIGINT, finish_regardless, true);
	cli_catch(SIGTERM, finish_regardless, true);
	if (outcome != RUN_OK)
		cli_error("%s", run->error.message);
	return outcome;
}

static int record_to_file(struct record_job *job, struct sink *trace, char *const *command_line)
{
	enum run_status outcome;
	struct measurement run;
	struct error failure;
	int error, status = STATUS_OUR_FAILURE;

	record_writer_begin(&job->transcript, &job->options.settings, &job->samplers,
			    sink_stream(job->output));
	outcome = run_command(job, trace, &run);
	error = record_writer_end(&job->transcript, command_line);
	if (outcome != RUN_OK) {
		status = cli_status_of_failure(outcome);
		sink_close(job->output, false);
	} else if (error) {
		complain_of_output(job, error);
		sink_close(job->output, false);
	} else if (!sink_commit(job->output, true, &failure)) {
		cli_error("%s", failure.message);
	} else {
		warn_of_result(&job->transcript, &run);
		if (!job->options.quiet)
			print_summary(&job->transcript, job->options.output_path);
		status = cli_status_of_run(&run, false);
	}
	measurement_free(&run);
	return status;
}

/* Opening the trace empties it, so this has to be known first. */
static bool is_same_file(const char *path, const char *other_path)
{
	struct stat file, other;

	return !strcmp(path, other_path) ||
	       (!stat(path, &file) && !stat(other_path, &other) && S_ISREG(file.st_mode) &&
		file.st_dev == other.st_dev && file.st_ino == other.st_ino);
}

static int record(struct record_job *job, char *const *command_line)
{
	const char *trace_path = job->options.cpu.trace;
	int status = STATUS_OUR_FAILURE;
	struct sink *trace;

	if (trace_path && is_same_file(trace_path, job->options.output_path)) {
		cli_error("-o and --trace name the same file");
		return STATUS_USAGE;
	}
	warn_of_setup(&job->samplers, &job->options);
	if (!cli_open_trace(trace_path, false, &trace))
		return STATUS_OUR_FAILURE;
	job->output = sink_open_draft(job->options.output_path);
	if (job->output)
		status = record_to_file(job, trace, command_line);
	else
		cli_error("cannot write to %s: %s", job->options.output_path,
			  errno == ESPIPE ? "perf.data needs a file that can seek"
					  : strerror(errno));
	return cli_close_sink(trace, trace_path, true) ? status : STATUS_OUR_FAILURE;
}

static bool open_events(struct record_job *job)
{
	const struct record_options *options = &job->options;
	struct samplers *samplers = &job->samplers;
	struct error error;

	if (!cpu_options_apply(&options->cpu, &samplers->setup, &job->isa))
		return false;
	for (size_t i = 0; i < options->nr_lists; i++)
		if (!cli_parse_events(&samplers->events, options->lists[i], samplers->setup.part))
			return false;
	return samplers_open(samplers, &options->settings, &error) ||
	       cli_error("%s", error.message);
}

int record_main(int argc, char **argv)
{
	static struct record_job job;
	int status = STATUS_USAGE;

	if (!record_options_parse(&job.options, argc, argv))
		return STATUS_USAGE;
	if (job.options.help)
		return cli_print(record_help);
	if (open_events(&job))
		status = record(&job, argv);
	samplers_free(&job.samplers);
	return status;
}
