/* SPDX-License-Identifier: MIT */
/* The supervisor: makes the shared memory, starts the command, and waits for it. */
#include "supervisor/supervisor.h"

#include "base/sys.h"
#include "base/text.h"
#include "shm/usage.h"
#include "supervisor/collector.h"
#include "supervisor/command.h"

#include <linux/futex.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MILLISECOND   1000000UL
#define POLL_NS	      (20 * MILLISECOND)
#define TRACE_POLL_NS MILLISECOND
#define NEVER	      UINT64_MAX
#define MIN_THREADS   8

/* A signal sent to us alone is passed on after the first time, and given up on after the second. */
#define FORWARD_AFTER_NS (100 * MILLISECOND)
#define GIVE_UP_AFTER_NS (3000 * MILLISECOND)

static const int awaited_signals[] = { SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT };

/* Signals are blocked except during sleep, and then they ring the doorbell too. */
static struct {
	struct shm *shm;
	volatile sig_atomic_t signal, code;
} caught;

struct supervisor {
	struct collector collector;
	sigset_t awaited, old_mask;
	struct sigaction old_actions[ARRAY_SIZE(awaited_signals)];
	uint64_t start_ns, next_interval_ns, forward_ns, give_up_ns, interrupted_ns;
};

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000 * MILLISECOND + (uint64_t)now.tv_nsec;
}

/* Only pages that are touched cost memory. Where address space is limited, it takes a quarter. */
static struct shm *create_shm(bool journal, char *error, size_t error_size)
{
	static struct shm plan;
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };

	getrlimit(RLIMIT_AS, &limit);
	for (uint32_t sheets = SHM_MAX_THREADS; sheets >= MIN_THREADS; sheets /= 2) {
		uint64_t size = shm_plan(&plan, sheets, journal);
		struct shm *shm;
		int segment;

		if (size > limit.rlim_cur / 4 && sheets > MIN_THREADS)
			continue;
		segment = shmget(IPC_PRIVATE, size, SHM_NORESERVE | 0600);
		if (segment < 0)
			continue;
		shm = shmat(segment, NULL, 0);
		shmctl(segment, IPC_RMID, NULL);
		if ((intptr_t)shm == -1)
			continue;
		madvise(shm, size, MADV_DONTDUMP);
		shm->size = shm_plan(shm, sheets, journal);
		shm->has_rings = journal;
		shm->segment = segment;
		shm->supervisor = getpid();
		shm->cookie = now_ns() << 20 ^ (uint64_t)shm->supervisor;
		shm->pid_namespace = pid_namespace();
		return shm;
	}
	snprintf(error, error_size, "cannot make a System V shared memory segment: %s",
		 strerror(errno));
	return NULL;
}

/* For tests of the engine: PMUKIT_TUNE=hot=RUNS,cache=KIB. It changes no exact count. */
static uint32_t tuning(const char *key)
{
	const char *settings = getenv("PMUKIT_TUNE");
	const char *value = settings ? strstr(settings, key) : NULL;

	return value ? (uint32_t)strtoul(value + strlen(key), NULL, 10) : 0;
}

static void configure(struct shm *shm, const struct supervisor_options *request)
{
	shm->setup = *request->setup;
	shm->options = request->runtime;
	shm->isa = request->isa;
	shm->no_inherit = request->no_inherit;
	shm->tracing = request->on_access;
	shm->thread_usage = request->per_thread || request->no_inherit || request->migrations ||
			    request->interval_ms;
	shm->hot_threshold = tuning("hot=");
	shm->cache_kib = tuning("cache=");
}

static void catch_signal(int signal, siginfo_t *info, void *context)
{
	(void)context;
	if (signal != SIGCHLD) {
		caught.signal = signal;
		caught.code = info->si_code;
	}
	caught.shm->doorbell = 1;
}

static void take_signals(struct supervisor *supervisor)
{
	const struct sigaction action = { .sa_sigaction = catch_signal, .sa_flags = SA_SIGINFO };

	caught.shm = supervisor->collector.shm;
	sigemptyset(&supervisor->awaited);
	for (size_t i = 0; i < ARRAY_SIZE(awaited_signals); i++) {
		sigaction(awaited_signals[i], NULL, &supervisor->old_actions[i]);
		if (awaited_signals[i] == SIGCHLD ||
		    supervisor->old_actions[i].sa_handler != SIG_IGN)
			sigaddset(&supervisor->awaited, awaited_signals[i]);
	}
	sigprocmask(SIG_BLOCK, &supervisor->awaited, &supervisor->old_mask);
	for (size_t i = 0; i < ARRAY_SIZE(awaited_signals); i++)
		if (sigismember(&supervisor->awaited, awaited_signals[i]))
			sigaction(awaited_signals[i], &action, NULL);
}

static void restore_signals(const struct supervisor *supervisor)
{
	for (size_t i = 0; i < ARRAY_SIZE(awaited_signals); i++)
		sigaction(awaited_signals[i], &supervisor->old_actions[i], NULL);
	sigprocmask(SIG_SETMASK, &supervisor->old_mask, NULL);
}

static _Noreturn void become_command(const struct supervisor *supervisor,
				     const struct command *command)
{
	struct shm *shm = supervisor->collector.shm;
	int persona = personality(0xffffffff);
	char message[sizeof(shm->error)];

	shm->addresses_random = personality((unsigned int)MAX(persona, 0) | ADDR_NO_RANDOMIZE) < 0;
	restore_signals(supervisor);
	execve(shm->runtime, (char *const *)command->runtime_arguments,
	       (char *const *)command->runtime_variables);
	snprintf(message, sizeof(message), "cannot start %.150s: %s", shm->runtime,
		 strerror(errno));
	shm_fail(shm, message);
	_exit(125);
}

/* We are a subreaper, so orphans come here too. Return: whether the command has ended. */
static bool reap(struct collector *collector)
{
	struct rusage rusage;
	bool ended = false;
	int status;
	pid_t pid;

	while ((pid = wait4(-1, &status, WNOHANG | __WALL, &rusage)) > 0) {
		struct kernel_usage usage = usage_from_rusage(&rusage);

		usage_add(&collector->reaped, &usage);
		if (pid == collector->command) {
			collector->result->wait_status = status;
			ended = true;
		}
	}
	return ended;
}

/*
 * Ctrl-C reaches the command too, which may have a use for it; so we wait on, unless it is typed
 * twice in quick succession.
 */
static void note_interruption(struct supervisor *supervisor, int signal, int code, uint64_t now)
{
	struct measurement *result = supervisor->collector.result;

	if (code != SI_KERNEL && supervisor->give_up_ns == NEVER) {
		supervisor->forward_ns = now + FORWARD_AFTER_NS;
		supervisor->give_up_ns = now + GIVE_UP_AFTER_NS;
	} else if (code == SI_KERNEL && result->interrupted_by &&
		   now - supervisor->interrupted_ns < GIVE_UP_AFTER_NS / 3) {
		supervisor->give_up_ns = now;
	}
	result->interrupted_by = signal;
	supervisor->interrupted_ns = now;
}

static void sleep_until_needed(struct supervisor *supervisor, uint64_t now)
{
	uint64_t until = now + (supervisor->collector.shm->tracing ? TRACE_POLL_NS : POLL_NS);
	uint64_t wait = MAX(MIN(until, supervisor->next_interval_ns), now) - now;
	_Atomic uint32_t *doorbell = &supervisor->collector.shm->doorbell;

	sigprocmask(SIG_UNBLOCK, &supervisor->awaited, NULL);
	sys(SYS_futex, doorbell, FUTEX_WAIT, 0, &(struct timespec){ .tv_nsec = (long)wait });
	sigprocmask(SIG_BLOCK, &supervisor->awaited, NULL);
	*doorbell = 0;
	if (caught.signal)
		note_interruption(supervisor, caught.signal, caught.code, now_ns());
	caught.signal = 0;
}

static void wait_for_command(struct supervisor *supervisor)
{
	struct collector *collector = &supervisor->collector;
	uint64_t interval =
		collector->request->on_interval ? collector->request->interval_ms * MILLISECOND : 0;

	supervisor->next_interval_ns = interval ? supervisor->start_ns + interval : NEVER;
	supervisor->forward_ns = supervisor->give_up_ns = NEVER;
	while (!reap(collector)) {
		uint64_t now = now_ns();

		if (now >= supervisor->give_up_ns)
			break;
		if (now >= supervisor->forward_ns) {
			kill(collector->command, collector->result->interrupted_by);
			supervisor->forward_ns = NEVER;
		}
		collector_poll(collector);
		if (interval && now >= supervisor->next_interval_ns) {
			collector_report_interval(collector, now - supervisor->start_ns);
			supervisor->next_interval_ns +=
				((now - supervisor->next_interval_ns) / interval + 1) * interval;
		}
		sleep_until_needed(supervisor, now_ns());
	}
	collector->result->elapsed_ns = now_ns() - supervisor->start_ns;
}

/* One that came with the command's end must not kill us before we have printed. */
static void absorb_signals(struct supervisor *supervisor)
{
	siginfo_t info;

	while (sigtimedwait(&supervisor->awaited, &info, &(struct timespec){ 0 }) > 0)
		if (info.si_signo != SIGCHLD)
			supervisor->collector.result->interrupted_by = info.si_signo;
}

static void supervise(struct supervisor *supervisor, struct command *command)
{
	struct collector *collector = &supervisor->collector;
	struct shm *shm = collector->shm;

	prctl(PR_SET_CHILD_SUBREAPER, 1);
	take_signals(supervisor);
	supervisor->start_ns = now_ns();
	collector->command = fork();
	if (!collector->command)
		become_command(supervisor, command);
	if (collector->command < 0) {
		shm_fail(shm, "cannot fork");
	} else {
		wait_for_command(supervisor);
		collector_finish(collector);
	}
	absorb_signals(supervisor);
	restore_signals(supervisor);
	prctl(PR_SET_CHILD_SUBREAPER, 0);
	if (!shm->nr_cpus && !collector->result->interrupted_by)
		shm_fail(shm, "the runtime ended before it had started the program");
	collector->result->addresses_random = shm->addresses_random;
}

static enum run_status run_in(struct shm *shm, const struct supervisor_options *request,
			      struct measurement *result)
{
	struct supervisor supervisor = {
		.collector = { .shm = shm, .request = request, .result = result }
	};
	char token[ENGINE_TOKEN_SIZE];
	enum run_status status;
	struct command command;

	configure(shm, request);
	shm_write_token(shm, SHM_NONE, token);
	if (!runtime_find(shm->runtime, result->error.message, sizeof(result->error.message)))
		return RUN_FAILED;
	status = command_open(&command, request->argv, token, result->error.message,
			      sizeof(result->error.message));
	if (status != RUN_OK)
		return status;
	if (collector_start(&supervisor.collector))
		supervise(&supervisor, &command);
	collector_stop(&supervisor.collector);
	command_close(&command);
	if (!shm->failed)
		return RUN_OK;
	text_copy(result->error.message, sizeof(shm->error), shm->error);
	return RUN_FAILED;
}

enum run_status supervisor_run(const struct supervisor_options *request, struct measurement *result)
{
	enum run_status status = RUN_FAILED;
	struct shm *shm;

	memset(result, 0, sizeof(*result));
	shm = create_shm(request->on_entry, result->error.message, sizeof(result->error.message));
	if (shm) {
		status = run_in(shm, request, result);
		shmdt(shm);
	}
	return status;
}

void measurement_free(struct measurement *result)
{
	free(result->threads);
	free(result->notes);
	result->threads = NULL;
	result->notes = NULL;
}
