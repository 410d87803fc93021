/* SPDX-License-Identifier: MIT */
/* What the commands that run a program share: its exit status, its warnings and its trace. */
#include "cli/cli.h"

#include "output/register_trace.h"

#include <errno.h>
#include <string.h>
#include <sys/wait.h>

#define NAMED_PROCESSES 12
#define WARNING_SIZE	512

int cli_status_of_failure(enum run_status failure)
{
	if (failure == RUN_NOT_FOUND)
		return STATUS_NOT_FOUND;
	return failure == RUN_CANNOT_EXECUTE ? STATUS_CANNOT_RUN : STATUS_OUR_FAILURE;
}

static bool left_running(const struct measurement *run)
{
	for (size_t i = 0; i < run->nr_notes; i++)
		if (run->notes[i].kind == NOTE_STILL_RUNNING)
			return true;
	return false;
}

int cli_status_of_run(const struct measurement *run, bool repeated)
{
	if (WIFSIGNALED(run->wait_status))
		return STATUS_SIGNAL_BASE + WTERMSIG(run->wait_status);
	if (run->interrupted_by && !run->wait_status && (repeated || left_running(run)))
		return STATUS_SIGNAL_BASE + run->interrupted_by;
	return WEXITSTATUS(run->wait_status);
}

static const char *describe(const struct process_note *note, char text[WARNING_SIZE])
{
	static const struct {
		const char *what, *consequence;
	} kinds[] = {
		[NOTE_KILLED] = { "did not finish: it was killed", "it is counted up to then" },
		[NOTE_STILL_RUNNING] = { "did not finish: it was still running",
					 "it is counted up to then" },
		[NOTE_NOT_COUNTED] = { "ran natively", "it and its children are not counted" },
	};
	bool has_reason = note->reason[0];

	snprintf(text, WARNING_SIZE, "%.*s (pid %d) %s%s%.*s%s; %s.", (int)sizeof(note->program),
		 note->program, note->pid, kinds[note->kind].what, has_reason ? " (" : "",
		 (int)sizeof(note->reason), note->reason, has_reason ? ")" : "",
		 kinds[note->kind].consequence);
	return text;
}

void cli_run_warnings(const struct measurement *run,
		      void (*warn)(void *context, bool incomplete, const char *text), void *context)
{
	char text[WARNING_SIZE];

	if (run->interrupted_by) {
		snprintf(text, sizeof(text), "the run was interrupted by signal %d (%s).",
			 run->interrupted_by, strsignal(run->interrupted_by));
		warn(context, true, text);
	}
	for (size_t i = 0; i < run->nr_notes && i < NAMED_PROCESSES; i++)
		warn(context, true, describe(&run->notes[i], text));
	if (run->nr_notes > NAMED_PROCESSES)
		warn(context, true, CLI_MORE_WARNINGS);
	if (run->addresses_random)
		warn(context, false,
		     "address randomisation could not be turned off, so counts that depend on "
		     "alignment or on hashed pointers can differ a little from run to run.");
}

static void print_warning(void *any_incomplete, bool incomplete, const char *text)
{
	*(bool *)any_incomplete |= incomplete;
	cli_error("warning: %s", text);
}

bool cli_print_run_warnings(const struct measurement *run)
{
	bool incomplete = false;

	cli_run_warnings(run, print_warning, &incomplete);
	return incomplete;
}

bool cli_open_trace(const char *path, bool append, struct sink **trace)
{
	*trace = path ? sink_open(path, append) : NULL;
	return !path || *trace || cli_error("cannot write to %s: %s", path, strerror(errno));
}

void cli_trace_access(void *trace, unsigned int cpu, const struct register_access *access)
{
	register_trace_print(sink_stream(trace), cpu, access);
}
