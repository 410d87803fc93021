/* SPDX-License-Identifier: MIT */
/* Finds the records of the processes that a signal is about to reach. */
#include "runtime/kills.h"

#include "base/sys.h"
#include "base/text.h"
#include "runtime/runtime.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>

/* Runtimes send these all the time, and they end nothing. */
#define HARMLESS_SIGNALS                                                                        \
	(SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGSTOP) | SIGNAL_BIT(SIGURG) | \
	 SIGNAL_BIT(SIGWINCH))

static bool can_end_a_process(int signal)
{
	return signal > 0 && signal <= 64 && !(SIGNAL_BIT(signal) & HARMLESS_SIGNALS);
}

/* @target is as for kill(): a process, a negated group, 0 for the sender's group, or -1 for all. */
static void note_signal(const struct process_record *self, int target, int signal)
{
	if (!can_end_a_process(signal) || target == self->pid)
		return;
	if (!target)
		target = -(int)sys(SYS_getpgid, 0);
	for (uint32_t i = 0; i < shm_used(shm, POOL_PROCESSES); i++) {
		struct process_record *process = shm_item(shm, POOL_PROCESSES, i);
		int pid = process->pid;

		if (process->state == PROCESS_FREE || process == self || pid <= 0 ||
		    process->other_namespace != self->other_namespace)
			continue;
		if (target == pid || target == -1 ||
		    (target < 0 && -sys(SYS_getpgid, pid) == target))
			process->signals_from_run |= SIGNAL_BIT(signal);
	}
}

static void note_signal_by_pidfd(const struct process_record *self, uint32_t descriptor, int signal)
{
	char path[64] = "/proc/thread-self/fdinfo/", text[256];
	const char *pid = NULL;

	text_append_number(path, sizeof(path), descriptor, 10);
	if (!can_end_a_process(signal) || text_read_file(path, text, sizeof(text)) <= 0)
		return;
	for (const char *at = text; *at && !pid; at++)
		pid = text_after(at, "\nPid:\t");
	if (pid && *pid > '0')
		note_signal(self, (int)text_read_number(&pid), signal);
}

void kills_note(struct process_record *self, long number, const uint64_t arguments[6])
{
	int first = (int)arguments[0], second = (int)arguments[1];

	switch (number) {
	case SYS_kill:
		note_signal(self, first, second);
		break;
	case SYS_tkill:
	case SYS_rt_sigqueueinfo:
		if (first > 0)
			note_signal(self, first, second);
		break;
	case SYS_tgkill:
	case SYS_rt_tgsigqueueinfo:
		if (first > 0)
			note_signal(self, first, (int)arguments[2]);
		break;
	case SYS_pidfd_send_signal:
		note_signal_by_pidfd(self, (uint32_t)first, second);
		break;
	case SYS_ptrace:
		if (first == PTRACE_KILL && second > 0)
			note_signal(self, second, SIGKILL);
		break;
	case SYS_prctl:
		if (first == PR_SET_PDEATHSIG && can_end_a_process(second))
			self->signals_from_run |= SIGNAL_BIT(second);
		break;
	default:
		break;
	}
}
