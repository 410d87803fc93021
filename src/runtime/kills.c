/* SPDX-License-Identifier: MIT */
/* Finds the records of the processes that a signal is about to reach. */
#include "runtime/kills.h"

#include "base/sys.h"
#include "base/text.h"
#include "runtime/runtime.h"
#include "shm/access.h"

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

/* Return: @self's pid for @process; 0 if it has none; negative if @process has yet to start. */
static int pid_seen_by(const struct process_record *self, const struct process_record *process)
{
	int pid = -1, kept = self->kept, descriptor;

	if (process->other_namespace) {
		descriptor = kept ? kept : shm_keep(shm);
		pid = shm_pid_by_lock(descriptor, process);
		if (descriptor && !kept)
			sys(SYS_close, descriptor);
	}
	if (pid >= 0)
		return pid;
	pid = process->pid;
	return process->init == self->init &&
			       (pid < 0 || process->other_namespace == self->other_namespace)
		       ? pid
		       : 0;
}

static bool is_init(const struct process_record *process)
{
	return process->other_namespace && process->pid == 1;
}

static void note_end_of_members(uint32_t init)
{
	for (uint32_t i = 0; i < shm_used(shm, POOL_PROCESSES); i++) {
		struct process_record *process = shm_item(shm, POOL_PROCESSES, i);

		if (process->state != PROCESS_FREE && process->init == init)
			process->signals_from_run |= SIGNAL_BIT(SIGKILL);
	}
}

/* @ending may be an init, or the parent of one that has asked to die with it, as bubblewrap's does.
 */
static void note_end_of_namespaces(const struct process_record *ending)
{
	if (is_init(ending))
		note_end_of_members(ending->init);
	if (!ending->confinement || ending->other_namespace)
		return;
	for (uint32_t i = 0; i < shm_used(shm, POOL_PROCESSES); i++) {
		const struct process_record *process = shm_item(shm, POOL_PROCESSES, i);

		if (process->state != PROCESS_FREE && is_init(process) &&
		    (process->signals_from_run & SIGNAL_BIT(SIGKILL)))
			note_end_of_members(process->init);
	}
}

/* @target is as for kill(): a process, a negated group, 0 for the sender's group, or -1 for all. */
static bool reaches(const struct process_record *self, int target, int pid)
{
	/* In another namespace, only a child itself can record its pid. */
	if (pid <= 0)
		return pid && self->other_namespace;
	if (target > 0 || target == -1)
		return target == pid || target == -1;
	return sys(SYS_getpgid, pid) == (target ? -(long)target : sys(SYS_getpgid, 0));
}

static void note_signal(struct process_record *self, int target, int signal)
{
	if (!can_end_a_process(signal) || target == self->pid)
		return;
	/* timeout -s KILL ends its own group, and so itself. */
	if (target <= 0 && target != -1 && reaches(self, target, self->pid))
		self->signals_from_run |= SIGNAL_BIT(signal);
	for (uint32_t i = 0; i < shm_used(shm, POOL_PROCESSES); i++) {
		struct process_record *process = shm_item(shm, POOL_PROCESSES, i);

		if (process->state == PROCESS_FREE || process == self ||
		    !reaches(self, target, pid_seen_by(self, process)))
			continue;
		process->signals_from_run |= SIGNAL_BIT(signal);
		if (signal == SIGKILL)
			note_end_of_namespaces(process);
	}
}

void kills_note_end(struct process_record *self)
{
	if (is_init(self))
		note_signal(self, -1, SIGKILL);
	else
		note_end_of_namespaces(self);
}

static void note_signal_by_pidfd(struct process_record *self, uint32_t descriptor, int signal)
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
