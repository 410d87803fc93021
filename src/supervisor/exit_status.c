/* SPDX-License-Identifier: MIT */
/* What the commands that run a program share: its exit status, its warnings and its trace. */
#include "cli/cli.h"

#include "output/register_trace.h"

#include <errno.h>
#include <string.h>
#include <sys/wait.h>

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

static void print_warning(void *any_incomplete, bool incomplete, const char *text)
{
	*(bool *)any_incomplete |= incomplete;
	cli_error("warning: %s", text);
}

bool cli_print_run_warnings(const struct measurement *run)
{
	bool incomplete = false;

	measurement_warnings(run, print_warning, &incomplete);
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
