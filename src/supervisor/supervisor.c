/* SPDX-License-Identifier: MIT */
/* Runs a command under the runtime: makes the shared memory, starts it, and has it collected. */
#include "supervisor/supervisor.h"

#include "base/sys.h"
#include "shm/access.h"
#include "shm/settings.h"
#include "shm/sparse.h"
#include "shm/trusted.h"
#include "supervisor/collector.h"
#include "supervisor/command.h"
#include "supervisor/image_store.h"
#include "util/clock.h"

#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/stat.h>
#include <unistd.h>

#define POLL_NS	      (20 * NS_PER_MS)
#define TRACE_POLL_NS NS_PER_MS
#define MIN_THREADS   8

/* Of a limit on address space, each takes at most one part in so many. */
#define SUPERVISORS_SHARE  3  /* the shared memory, in the supervisor */
#define RUNTIMES_SHARE	   24 /* what each runtime maps of it at first, if it is sparse */
#define MIN_RUNTIMES_BYTES (48 * MIB)
#define CACHES_SHARE	   32

/* What exec_runtime() needs. */
struct runtime_exec {
	struct shm *shm;
	char runtime[PATH_MAX];
	char token[ENGINE_TOKEN_SIZE]; /* among the arguments; written once the settings are final
					*/
	struct user_command command;
};

/* Return: the largest that takes a fair share of @limit addresses, or NULL. */
static struct shm *create_within(uint64_t limit, bool has_rings, bool is_sparse, int *cause)
{
	static struct shm plan;

	for (uint32_t threads = SHM_MAX_THREADS; threads >= MIN_THREADS; threads /= 2) {
		struct shm *shm;

		shm_lay_out(&plan, threads, has_rings, is_sparse);
		if (threads > MIN_THREADS &&
		    (plan.supervisor_size > limit / SUPERVISORS_SHARE ||
		     (is_sparse &&
		      plan.runtime_size > MAX(limit / RUNTIMES_SHARE, MIN_RUNTIMES_BYTES))))
			continue;
		shm = shm_create(threads, has_rings, is_sparse, cause);
		if (shm)
			return shm;
	}
	return NULL;
}

/* Some kernels and sandboxes lack the calls that a sparse memory needs. */
static struct shm *create_sparse(uint64_t limit, bool has_rings, int *cause)
{
	struct shm *shm = create_within(limit, has_rings, true, cause);
	void *trial = shm ? shm_view(shm, POOL_COUNTERS, 0) : NULL;

	if (trial) {
		shm_close_view(shm, POOL_COUNTERS, trial);
		shm->cache_kib = (uint32_t)MIN(limit / CACHES_SHARE / 1024, UINT32_MAX);
		return shm;
	}
	if (shm)
		shm_destroy(shm);
	return NULL;
}

/* Only pages that are touched cost memory, but a limit on address space counts them all. */
static struct shm *create_shm(bool has_rings, struct error *error)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };
	struct shm *shm = NULL;
	int cause = 0;

	getrlimit(RLIMIT_AS, &limit);
	if (limit.rlim_cur != RLIM_INFINITY)
		shm = create_sparse(limit.rlim_cur, has_rings, &cause);
	if (!shm)
		shm = create_within(limit.rlim_cur, has_rings, false, &cause);
	if (!shm)
		error_set(error, "cannot make shared memory: %s", strerror(cause));
	return shm;
}

/* For tests of the engine: see PMUKIT_TUNE in docs/engine.md. It changes no count. */
static uint32_t tuning(const char *key)
{
	const char *settings = getenv("PMUKIT_TUNE");
	const char *value = settings ? strstr(settings, key) : NULL;

	return value ? (uint32_t)strtoul(value + strlen(key), NULL, 10) : 0;
}

static void configure(struct shm *shm, const struct supervisor_options *options)
{
	const struct control *control = options->control;
	struct stat commands;

	shm->setup = *options->setup;
	shm->options = options->runtime;
	shm->isa = options->isa;
	shm->no_inherit = options->no_inherit;
	shm->traces_registers = options->on_access;
	shm->thread_usage = options->per_thread || options->no_inherit || options->migrations ||
			    options->interval_ms || options->runtime.marks_overhead;
	shm->thread_usage |= control && control_can_disable(control) && !options->runtime.samples;
	if (control && control->listens && !fstat(control->commands, &commands)) {
		shm->options.control_device = commands.st_dev;
		shm->options.control_inode = commands.st_ino;
	}
	shm->migrations = options->migrations && usage_has_migrations();
	shm->hot_threshold = tuning("hot=");
	shm->no_pext = tuning("no-pext=");
	shm->no_bmi2 = tuning("no-bmi2=");
	if (tuning("cache="))
		shm->cache_kib = tuning("cache=");
}

static void exec_runtime(void *context)
{
	const struct runtime_exec *exec = context;
	int persona = personality(0xffffffff);

	exec->shm->addresses_random =
		personality((unsigned int)MAX(persona, 0) | ADDR_NO_RANDOMIZE) < 0;
	execve(exec->runtime, (char *const *)exec->command.runtime_arguments, environ);
}

/* A thread that has written a command waits for this: see runtime/commands.c. */
static void serve_control(struct collector *collector, struct child *child)
{
	struct shm *shm = collector->shm;
	const uint32_t written = shm->commands_written;

	control_serve(collector->options->control, child, collector_report_switch, collector);
	if (atomic_exchange(&shm->commands_served, written) != written)
		sys(SYS_futex, &shm->commands_served, FUTEX_WAKE, INT32_MAX);
}

static void collect_until_end(struct collector *collector, struct child *child)
{
	uint64_t poll_ns = collector->shm->traces_registers ? TRACE_POLL_NS : POLL_NS;
	const struct control *control = collector->options->control;

	for (;;) {
		const uint64_t deadline_ns = child->elapsed_ns + poll_ns;
		const enum child_event event =
			child_wait(child, control ? control_deadline(control, child, deadline_ns)
						  : deadline_ns);

		if (event == CHILD_ENDED)
			break;
		collector_poll(collector);
		if (event == CHILD_INTERVAL)
			collector_report_interval(collector);
		if (control)
			serve_control(collector, child);
	}
	collector_finish(collector);
}

static bool supervise(struct runtime_exec *exec, const struct supervisor_options *options,
		      struct measurement *result)
{
	struct shm *shm = exec->shm;
	struct child child = {
		.interval_ns = options->on_interval ? options->interval_ms * NS_PER_MS : 0,
		.delay_ns = options->control ? control_delay_ns(options->control) : 0,
		.reaps_orphans = true,
		.doorbell = &shm->doorbell,
		.shm = shm,
	};
	struct collector collector = {
		.shm = shm, .options = options, .child = &child, .result = result
	};
	int error;

	collector_start(&collector);
	child_begin(&child);
	error = shm_seal(shm);
	shm_write_token(shm, (struct shm_heritage){ SHM_NONE, .is_trusted = true }, exec->token);
	if (shm->options.call_events)
		shm_map_trusted(shm);
	if (!error)
		error = child_start(&child, exec_runtime, exec);
	if (!error)
		collect_until_end(&collector, &child);
	child_end(&child);
	collector_stop(&collector);
	result->elapsed_ns = child.elapsed_ns;
	result->wait_status = child.wait_status;
	result->interrupted_by = child.interrupted_by;
	result->was_stopped = child.was_stopped;
	result->was_steered =
		options->control &&
		control_came_from_outside(options->control, &child, shm->commands_written);
	result->addresses_random = shm->addresses_random && !options->runtime.repeatable.on;
	repeatability_judge(result, &shm->repeatable_run);
	if (error)
		return error_set(&result->error, "cannot start %.400s: %s", exec->runtime,
				 strerror(error));
	if (!shm->nr_cpus && !child.interrupted_by && !child.was_stopped)
		shm_fail(shm, "the runtime ended before it had started the program");
	return !shm->failed ||
	       error_set(&result->error, "%.*s", (int)sizeof(shm->error), shm->error);
}

enum run_status supervisor_run(const struct supervisor_options *options, struct measurement *result)
{
	enum run_status status = RUN_FAILED;
	struct store_access store = { 0 };
	struct runtime_exec exec;

	memset(result, 0, sizeof(*result));
	repeatability_describe(&result->repeatability, &options->runtime.repeatable);
	exec.shm = create_shm(options->on_entry, &result->error);
	if (!exec.shm)
		return RUN_FAILED;
	configure(exec.shm, options);
	if (!tuning("unshared="))
		store = image_store_create();
	if (runtime_find(exec.runtime, &result->error))
		status = command_open(&exec.command, options->argv, exec.runtime, exec.token,
				      &store, &result->error);
	if (status == RUN_OK) {
		status = supervise(&exec, options, result) ? RUN_OK : RUN_FAILED;
		command_close(&exec.command);
	}
	image_store_destroy(&store);
	shm_destroy(exec.shm);
	return status;
}

void measurement_free(struct measurement *result)
{
	free(result->threads);
	free(result->notes);
	free(result->traced_calls);
	result->traced_calls = NULL;
	result->threads = NULL;
	result->notes = NULL;
}
