/* SPDX-License-Identifier: MIT */
/* `pmukit stat`: runs a command, and reports what it counted. */
#include "cli/cli.h"

#include "cli/stat/options.h"
#include "output/register_trace.h"
#include "stat/hardware_run.h"
#include "stat/reporter.h"
#include "util/memory.h"
#include "util/sink.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

struct stat_job {
	struct stat_options options;
	struct counters counters;
	struct reporter reporter;
	struct sink *output;
	struct sink *trace;
	struct modelled_uncore *uncore; /* of this run, if an event needs it */
	bool complete;
};

/* The supervisor takes signals during a run; this is for one that comes between two. */
static volatile sig_atomic_t late_signal;

static void on_late_signal(int signal)
{
	late_signal = signal;
}

static void on_uncore_access(void *context, const struct uncore_access *access)
{
	struct stat_job *job = context;

	register_trace_print_uncore(sink_stream(job->trace), access);
}

static bool uncore_is_sound(const char *problem)
{
	return !problem || cli_error("the modelled uncore failed: %s", problem);
}

static bool start_uncore(struct stat_job *job)
{
	const char *problem;

	if (!job->counters.uncore.nr_events)
		return true;
	modelled_uncore_free(job->uncore);
	job->uncore = modelled_uncore_new(&job->counters.uncore,
					  job->trace ? on_uncore_access : NULL, job, &problem);
	if (job->uncore) {
		modelled_uncore_start(job->uncore);
		problem = modelled_uncore_problem(job->uncore);
	}
	return uncore_is_sound(problem);
}

/* Return: NULL, or why its counts cannot be trusted. */
static const char *read_uncore(struct stat_job *job, const struct measurement *so_far)
{
	if (!job->uncore)
		return NULL;
	modelled_uncore_advance(job->uncore, so_far->package_work, &job->reporter.uncore);
	return modelled_uncore_problem(job->uncore);
}

static void on_interval(void *context, const struct measurement *so_far)
{
	struct stat_job *job = context;

	/* A problem stays, and is told at the end. */
	if (!read_uncore(job, so_far))
		reporter_interval(&job->reporter, so_far);
}

static void on_access(void *context, unsigned int cpu, const struct register_access *access)
{
	struct stat_job *job = context;

	cli_trace_access(job->trace, cpu, access);
}

/* Says what is wrong, unless it returns RUN_OK. */
static enum run_status measure_with_uncore(struct stat_job *job,
					   const struct supervisor_options *request,
					   struct measurement *run)
{
	struct hardware *hardware = job->options.hardware;
	enum run_status outcome;

	if (!hardware && !start_uncore(job))
		return RUN_FAILED;
	outcome = hardware ? hardware_measure(hardware, request, &job->reporter, job->output,
					      job->trace, run)
			   : supervisor_run(request, run);
	if (outcome != RUN_OK)
		cli_error("%s", run->error.message);
	else if (!uncore_is_sound(read_uncore(job, run)))
		return RUN_FAILED;
	return outcome;
}

/* Return: the status of the first run that failed, so that a later success cannot hide it. */
static int run_repeatedly(struct stat_job *job)
{
	const struct stat_options *options = &job->options;
	struct supervisor_options request = {
		.argv = options->command,
		.setup = &job->counters.setup,
		.isa = options->isa,
		.no_inherit = options->no_inherit,
		.per_thread = options->per_thread,
		.migrations = counters_find(&job->counters, PERF_TYPE_SOFTWARE,
					    PERF_COUNT_SW_CPU_MIGRATIONS) < job->counters.count,
		.packages = (unsigned int)options->packages,
		.interval_ms = (unsigned int)options->interval_ms,
		.on_interval = options->interval_ms ? on_interval : NULL,
		.on_access = job->trace ? on_access : NULL,
		.context = job,
	};
	char warning[STAT_WARNING_SIZE];
	int status = 0;

	region_options_apply(&job->options.regions, &request);
	if (options->repeat != 1) {
		cli_catch(SIGINT, on_late_signal, true);
		cli_catch(SIGTERM, on_late_signal, true);
	}
	for (uint64_t runs = 1; !job->complete; runs++) {
		struct measurement run = { 0 };
		enum run_status outcome = measure_with_uncore(job, &request, &run);

		if (outcome != RUN_OK) {
			measurement_free(&run);
			return cli_status_of_failure(outcome);
		}
		if (!run.interrupted_by)
			run.interrupted_by = late_signal;
		job->complete =
			runs == options->repeat || run.interrupted_by || sink_failed(job->output);
		if (job->complete &&
		    region_options_warning(&options->regions, warning, sizeof(warning)))
			reporter_warn(&job->reporter, false, warning);
		reporter_run(&job->reporter, &run, job->complete);
		if (!status)
			status = cli_status_of_run(&run, options->repeat != 1);
		measurement_free(&run);
	}
	return status;
}

static const char *output_name(const struct stat_options *options)
{
	if (options->output_path)
		return options->output_path;
	return options->log_fd == fileno(stderr) ? "standard error" : "the descriptor of --log-fd";
}

static bool open_sinks(struct stat_job *job)
{
	const struct stat_options *options = &job->options;

	job->output = options->output_path ? sink_open(options->output_path, options->append)
					   : sink_borrow(options->log_fd);
	if (!job->output)
		return cli_error("cannot write to %s: %s", output_name(options), strerror(errno));
	if (!cli_open_trace(options->trace_path, options->append, &job->trace))
		return false;
	return !job->trace || !sinks_share_a_file(job->output, job->trace) ||
	       cli_error("-o and --trace name the same file");
}

static int run_and_report(struct stat_job *job)
{
	int status = STATUS_OUR_FAILURE;

	if (open_sinks(job)) {
		reporter_start(&job->reporter, &job->options.settings, &job->counters,
			       sink_stream(job->output));
		status = run_repeatedly(job);
		modelled_uncore_free(job->uncore);
		reporter_free(&job->reporter);
	}
	if (!cli_close_sink(job->trace, job->options.trace_path, job->complete))
		status = STATUS_OUR_FAILURE;
	if (!cli_close_sink(job->output, output_name(&job->options), job->complete))
		status = STATUS_OUR_FAILURE;
	return status;
}

static int run_job(struct stat_job *job)
{
	const struct stat_options *options = &job->options;
	struct error error;

	if (options->help)
		return cli_print(stat_help);
	job->counters.setup = options->setup;
	job->counters.hardware = options->hardware;
	if (counters_open(&job->counters, &options->events, (unsigned int)options->packages,
			  &error))
		return run_and_report(job);
	cli_error("%s", error.message);
	return STATUS_USAGE;
}

int stat_main(int argc, char **argv)
{
	static struct stat_job job;
	int status;

	memory_fail_with(STATUS_OUR_FAILURE);
	status = stat_options_parse(&job.options, argc, argv) ? run_job(&job) : job.options.failure;
	stat_options_free(&job.options);
	return status;
}
