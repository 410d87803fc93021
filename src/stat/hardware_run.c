/* SPDX-License-Identifier: MIT */
/* Keeps the real counters polled while the command runs, or until a signal comes. */
#include "stat/hardware_run.h"

#include "base/array.h"
#include "output/register_trace.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* A signal that was sent to us alone is passed on after the first, and given up on after both. */
#define FORWARD_AFTER_NS (100 * NS_PER_MS)
#define GIVE_UP_AFTER_NS (3 * NS_PER_SECOND)

struct run {
	struct hardware *hardware;
	struct sink *trace; /* or NULL */
	struct hardware_counts reported;
	const struct system *system;
	const struct supervisor_options *request;
	struct reporter *reporter;
	struct measurement *result;
	sigset_t awaited, old_mask;
	struct sigaction old_child_action;
	pid_t command; /* 0 if there is none, or it has ended */
	int signal;
	uint64_t start_ns;
};

static void trace(void *context, const struct device_register *place, bool write, uint64_t value)
{
	static const enum pmukit_uncore_model_space spaces[] = {
		[IN_MSR] = PMUKIT_UNCORE_MODEL_MSR,
		[IN_PCI] = PMUKIT_UNCORE_MODEL_PCI,
		[IN_MMIO] = PMUKIT_UNCORE_MODEL_MMIO,
	};
	const struct run *run = context;
	struct uncore_access access = {
		.space = spaces[place->space],
		.write = write,
		.address = place->address,
		.value = value,
	};

	if (place->space == IN_PCI)
		access.address = PMUKIT_UNCORE_MODEL_PCI_ADDRESS(0, 0, place->unit, place->address);
	if (place->space == IN_MSR)
		access.package = run->hardware->topology.package_of[place->unit];
	if (place->uncore)
		register_trace_print_uncore(sink_stream(run->trace), &access);
	else
		register_trace_print(
			sink_stream(run->trace), place->unit,
			&(struct register_access){ value, (uint32_t)place->address,
						   write ? ACCESS_WRITE_MSR : ACCESS_READ_MSR });
}

/* Any other signal ends this process, and then the restorer restores the registers. */
static void take_signals(struct run *run)
{
	static const int stopping[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };

	sigemptyset(&run->awaited);
	sigaddset(&run->awaited, SIGCHLD);
	for (size_t i = 0; i < ARRAY_SIZE(stopping); i++) {
		struct sigaction action;

		if (!sigaction(stopping[i], NULL, &action) && action.sa_handler != SIG_IGN)
			sigaddset(&run->awaited, stopping[i]);
	}
	sigprocmask(SIG_BLOCK, &run->awaited, &run->old_mask);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &run->old_child_action);
}

static void restore_signals(const struct run *run)
{
	sigaction(SIGCHLD, &run->old_child_action, NULL);
	sigprocmask(SIG_SETMASK, &run->old_mask, NULL);
}

static _Noreturn void become_command(const struct run *run, int complaints)
{
	int error;

	restore_signals(run);
	execvp(run->request->argv[0], run->request->argv);
	error = errno;
	_exit(write(complaints, &error, sizeof(error)) < 0);
}

static enum run_status start_command(struct run *run)
{
	const char *name = run->request->argv[0];
	struct measurement *result = run->result;
	int ends[2], error = 0;
	bool started = !pipe2(ends, O_CLOEXEC);

	if (started) {
		run->command = fork();
		if (!run->command)
			become_command(run, ends[1]);
		started = run->command > 0;
		error = started ? 0 : errno;
		close(ends[1]);
		if (started && read(ends[0], &error, sizeof(error)) > 0)
			waitpid(run->command, NULL, 0);
		close(ends[0]);
	} else {
		error = errno;
	}
	if (!error)
		return RUN_OK;
	run->command = 0;
	snprintf(result->error.message, sizeof(result->error.message), "%.400s: %s", name,
		 error == ENOENT && !strchr(name, '/') ? "command not found in PATH"
						       : strerror(error));
	return !started ? RUN_FAILED : error == ENOENT ? RUN_NOT_FOUND : RUN_CANNOT_EXECUTE;
}

/* Return: whether something other than the deadline has ended the wait for good. */
static bool await(struct run *run, uint64_t deadline_ns)
{
	siginfo_t info;

	if (!run->system->wait(&run->awaited, deadline_ns, &info))
		return false;
	if (info.si_signo != SIGCHLD) {
		run->signal = info.si_signo;
		return true;
	}
	if (!run->command || waitpid(run->command, &run->result->wait_status, WNOHANG) <= 0)
		return false;
	run->command = 0;
	return true;
}

static bool take_counts(struct run *run)
{
	struct measurement *result = run->result;
	struct hardware_counts now;

	if (!hardware_read(run->hardware, &now))
		return false;
	result->elapsed_ns = run->system->now_ns() - run->start_ns;
	/* As in perf, the clock events are then the time of all the CPUs. */
	result->total.usage.user_ns = result->elapsed_ns * run->hardware->chosen.count;
	memcpy(result->total.readings, now.core, sizeof(now.core));
	for (size_t i = 0; i < UNCORE_SETUP_EVENTS; i++)
		run->reporter->uncore.readings[i] = (struct event_reading){
			.count = now.uncore[i].count - run->reported.uncore[i].count,
			.enabled = now.uncore[i].enabled - run->reported.uncore[i].enabled,
			.running = now.uncore[i].running - run->reported.uncore[i].running,
		};
	run->reported = now;
	return true;
}

static void count(struct run *run, const struct sink *output)
{
	const struct supervisor_options *request = run->request;
	struct hardware *hardware = run->hardware;
	uint64_t interval_ns = request->interval_ms * NS_PER_MS;
	uint64_t print_at = interval_ns ? run->start_ns + interval_ns : UINT64_MAX;

	while (hardware_serve(hardware) && (run->command || !sink_failed(output))) {
		uint64_t deadline = hardware_deadline(hardware), now;

		if (await(run, deadline < print_at ? deadline : print_at))
			break;
		now = run->system->now_ns();
		if (!interval_ns || now < print_at)
			continue;
		if (take_counts(run))
			request->on_interval(request->context, run->result);
		print_at = now + interval_ns - (now - run->start_ns) % interval_ns;
	}
	take_counts(run);
}

static void await_command(struct run *run, uint64_t patience_ns)
{
	uint64_t deadline = run->system->now_ns() + patience_ns;

	while (run->command && run->system->now_ns() < deadline)
		await(run, deadline);
}

/* The registers are restored by now, so the command may take its time. */
static void finish_command(struct run *run)
{
	struct measurement *result = run->result;

	/* A failure of ours is no reason to end the user's work. */
	while (run->command && !run->signal)
		await(run, run->system->now_ns() + NS_PER_SECOND);
	await_command(run, FORWARD_AFTER_NS);
	if (run->command)
		kill(run->command, run->signal);
	await_command(run, GIVE_UP_AFTER_NS);
	result->notes = run->command ? calloc(1, sizeof(*result->notes)) : NULL;
	if (!result->notes)
		return;
	*result->notes = (struct process_note){ .kind = NOTE_STILL_RUNNING, .pid = run->command };
	snprintf(result->notes->program, sizeof(result->notes->program), "%s",
		 run->request->argv[0]);
	result->nr_notes = 1;
}

static void warn(const struct run *run, struct reporter *reporter)
{
	const char *part = run->hardware->cpus->info.part;

	if (run->reported.may_be_short)
		reporter_warn(
			reporter, true,
			"pmukit was held up for so long that a counter may have wrapped unseen.");
	if (run->reported.lost_counts)
		reporter_warn(reporter, false,
			      "other software took counters during the run; pmukit made way, and "
			      "scales over the time that it lost.");
	if (strcmp(part, "intel") == 0 || strcmp(part, "amd") == 0)
		reporter_warn(reporter, false,
			      "the driver has no table for this CPU, so an event that only some "
			      "counters can count may be put on another.");
}

static enum run_status run_on_counters(struct run *run, const struct sink *output)
{
	struct hardware *hardware = run->hardware;
	enum run_status status = RUN_OK;

	if ((!hardware->probe.hypervisor[0] || hardware_check_counting(hardware)) &&
	    hardware_start(hardware, &run->reporter->rules.counters->real,
			   &run->reporter->rules.counters->uncore)) {
		run->start_ns = run->system->now_ns();
		if (run->request->argv[0])
			status = start_command(run);
		if (status == RUN_OK)
			count(run, output);
	}
	if (hardware_stop(hardware))
		return status;
	error_set(&run->result->error, "--hardware: %s", hardware->devices.error.message);
	return RUN_FAILED;
}

enum run_status hardware_measure(struct hardware *hardware,
				 const struct supervisor_options *request,
				 struct reporter *reporter, const struct sink *output,
				 struct sink *trace_file, struct measurement *result)
{
	struct run run = {
		.hardware = hardware,
		.trace = trace_file,
		.system = hardware->devices.system,
		.request = request,
		.reporter = reporter,
		.result = result,
	};
	enum run_status status;
	siginfo_t info;

	hardware->devices.observer = trace_file ? trace : NULL;
	hardware->devices.context = &run;
	take_signals(&run);
	status = run_on_counters(&run, output);
	finish_command(&run);
	/* One that came with the end must not kill us before we have printed. */
	while (run.system->wait(&run.awaited, 0, &info))
		if (info.si_signo != SIGCHLD)
			run.signal = info.si_signo;
	restore_signals(&run);
	/* Without a command, a signal is how the count is meant to end. */
	if (request->argv[0])
		result->interrupted_by = run.signal;
	warn(&run, reporter);
	return status;
}
