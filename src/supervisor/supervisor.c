/* SPDX-License-Identifier: MIT */
/* Runs a command under the runtime: makes the shared memory, starts it, and has it collected. */
#include "supervisor/supervisor.h"

#include "base/sys.h"
#include "shm/access.h"
#include "supervisor/collector.h"
#include "supervisor/command.h"
#include "util/clock.h"

#include <stdlib.h>
#include <string.h>
#include <sys/personality.h>
#include <unistd.h>

#define POLL_NS	      (20 * NS_PER_MS)
#define TRACE_POLL_NS NS_PER_MS
#define MIN_THREADS   8

/* What exec_runtime() needs. */
struct runtime_exec {
	struct shm *shm;
	struct user_command command;
};

/* Only pages that are touched cost memory. Where address space is limited, it takes a quarter. */
static struct shm *create_shm(bool has_rings, struct error *error)
{
	static struct shm plan;
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };
	int cause = 0;

	getrlimit(RLIMIT_AS, &limit);
	for (uint32_t threads = SHM_MAX_THREADS; threads >= MIN_THREADS; threads /= 2) {
		struct shm *shm;

		if (shm_lay_out(&plan, threads, has_rings) > limit.rlim_cur / 4 &&
		    threads > MIN_THREADS)
			continue;
		shm = shm_create(threads, has_rings, &cause);
		if (shm)
			return shm;
	}
	error_set(error, "cannot make shared memory: %s", strerror(cause));
	return NULL;
}

/* For tests of the engine: PMUKIT_TUNE=hot=RUNS,cache=KIB. It changes no exact count. */
static uint32_t tuning(const char *key)
{
	const char *settings = getenv("PMUKIT_TUNE");
	const char *value = settings ? strstr(settings, key) : NULL;

	return value ? (uint32_t)strtoul(value + strlen(key), NULL, 10) : 0;
}

static void configure(struct shm *shm, const struct supervisor_options *options)
{
	shm->setup = *options->setup;
	shm->options = options->runtime;
	shm->isa = options->isa;
	shm->no_inherit = options->no_inherit;
	shm->traces_registers = options->on_access;
	shm->thread_usage = options->per_thread || options->no_inherit || options->migrations ||
			    options->interval_ms || options->runtime.marks_overhead;
	shm->migrations = options->migrations && usage_has_migrations();
	shm->hot_threshold = tuning("hot=");
	shm->cache_kib = tuning("cache=");
}

static void exec_runtime(void *context)
{
	const struct runtime_exec *exec = context;
	int persona = personality(0xffffffff);

	exec->shm->addresses_random =
		personality((unsigned int)MAX(persona, 0) | ADDR_NO_RANDOMIZE) < 0;
	execve(exec->shm->runtime, (char *const *)exec->command.runtime_arguments,
	       (char *const *)exec->command.runtime_variables);
}

static void collect_until_end(struct collector *collector, struct child *child)
{
	uint64_t poll_ns = collector->shm->traces_registers ? TRACE_POLL_NS : POLL_NS;
	enum child_event event;

	while ((event = child_wait(child, child->elapsed_ns + poll_ns)) != CHILD_ENDED) {
		collector_poll(collector);
		if (event == CHILD_INTERVAL)
			collector_report_interval(collector);
	}
	collector_finish(collector);
}

static bool supervise(struct runtime_exec *exec, const struct supervisor_options *options,
		      struct measurement *result)
{
	struct shm *shm = exec->shm;
	struct child child = {
		.interval_ns = options->on_interval ? options->interval_ms * NS_PER_MS : 0,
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
	if (!error)
		error = child_start(&child, exec_runtime, exec);
	if (!error)
		collect_until_end(&collector, &child);
	child_end(&child);
	collector_stop(&collector);
	result->elapsed_ns = child.elapsed_ns;
	result->wait_status = child.wait_status;
	result->interrupted_by = child.interrupted_by;
	result->addresses_random = shm->addresses_random;
	if (error)
		return error_set(&result->error, "cannot start %.400s: %s", shm->runtime,
				 strerror(error));
	if (!shm->nr_cpus && !child.interrupted_by)
		shm_fail(shm, "the runtime ended before it had started the program");
	return !shm->failed ||
	       error_set(&result->error, "%.*s", (int)sizeof(shm->error), shm->error);
}

enum run_status supervisor_run(const struct supervisor_options *options, struct measurement *result)
{
	enum run_status status = RUN_FAILED;
	char token[ENGINE_TOKEN_SIZE];
	struct runtime_exec exec;

	memset(result, 0, sizeof(*result));
	exec.shm = create_shm(options->on_entry, &result->error);
	if (!exec.shm)
		return RUN_FAILED;
	configure(exec.shm, options);
	shm_write_token(exec.shm, SHM_NO_DESCRIPTOR, SHM_NONE, token);
	if (runtime_find(exec.shm->runtime, &result->error))
		status = command_open(&exec.command, options->argv, token, &result->error);
	if (status == RUN_OK) {
		status = supervise(&exec, options, result) ? RUN_OK : RUN_FAILED;
		command_close(&exec.command);
	}
	shm_destroy(exec.shm);
	return status;
}

void measurement_free(struct measurement *result)
{
	free(result->threads);
	free(result->notes);
	result->threads = NULL;
	result->notes = NULL;
}
