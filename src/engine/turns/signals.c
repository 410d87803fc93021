/* SPDX-License-Identifier: MIT */
/*
 * Every thread but the one that has the turn blocks all signals, so the kernel keeps a signal until
 * a thread that accepts it is about to run. A sender only has to see that one gets the turn.
 */
#include "engine/turns/signals.h"

#include "base/hash.h"
#include "base/proc.h"
#include "engine/repeatable/outside.h"
#include "engine/turns/preemption.h"
#include "engine/turns/tasks.h"
#include "engine/turns/timers.h"
#include "engine/turns/wait.h"

#include <string.h>

/* The kernel raises these for what a thread of the run has done. */
#define RAISED_WITHIN \
	(SIGNAL_BIT(SIGPIPE) | SIGNAL_BIT(SIGSYS) | SIGNAL_BIT(SIGXFSZ) | SIGNAL_BIT(SIGIO))

#define SIGNAL_TICKS TICKS_PER_US

/* Up to this much more, or a periodic timer could always find a loop at the same instruction. */
#define SIGNAL_JITTER_TICKS 512

#define STOP_WAIT_NS (50 * NS_PER_US)
#define STOP_WAITS   20000

struct signal_wait {
	struct wait wait;
	const uint64_t *arguments;
};

void turns_signal_arrived(struct thread *thread, siginfo_t *info, bool was_raised)
{
	const uint64_t draw =
		hash_sequence(engine.options.repeatable.seed, thread->turn.nr_signals++);

	preemption_spend(thread, (int64_t)(SIGNAL_TICKS + draw % SIGNAL_JITTER_TICKS));
	if (!was_raised &&
	    !(SIGNAL_BIT(info->si_signo) & (turn_table()->signals_sent | RAISED_WITHIN)) &&
	    info->si_code != SI_MESGQ)
		outside_note(OUTSIDE_SIGNAL, NULL);
	if (info->si_code == SI_TIMER)
		timers_signal_taken(thread, info);
}

struct turn_task *signals_mark_process(int pid, int signal)
{
	struct turn_task *main_thread = task_with_tid(pid);

	turn_table()->signals_sent |= SIGNAL_BIT(signal);
	/* The kernel prefers the main thread too, and interpreters rely on that. */
	if (main_thread && !(main_thread->blocked & SIGNAL_BIT(signal)) && !main_thread->is_away) {
		main_thread->is_urgent = true;
		task_mark(main_thread);
		return main_thread;
	}
	for_each_task(task) if (task->state == TASK_WAITING && task->pid == pid &&
				(!(task->blocked & SIGNAL_BIT(signal)) ||
				 task->wait_kind == WAIT_KERNEL)) task_mark(task);
	return NULL;
}

void signals_tell_parent(void)
{
	const int parent = (int)sys(SYS_getppid);

	for_each_task(task) if (task->state == TASK_WAITING && task->wait_kind == WAIT_CHILD)
		task_mark(task);
	signals_mark_process(parent, SIGCHLD);
}

/* Whom a call sends what. With neither id it is any process. */
struct sending {
	int signal;
	int pid, tid;
	int group;
};

static struct sending sending_of(long number, const uint64_t *arguments)
{
	const int first = (int)arguments[0];

	switch (number) {
	case SYS_tkill:
		return (struct sending){ (int)arguments[1], .tid = first };
	case SYS_tgkill:
	case SYS_rt_tgsigqueueinfo:
		return (struct sending){ (int)arguments[2], .tid = (int)arguments[1] };
	case SYS_pidfd_send_signal:
		return (struct sending){ .signal = (int)arguments[1] };
	default:
		if (first > 0)
			return (struct sending){ (int)arguments[1], .pid = first };
		return (struct sending){ (int)arguments[1],
					 .group = first < -1 ? -first
						  : first    ? 0
							     : (int)sys(SYS_getpgrp) };
	}
}

static bool is_target(const struct turn_task *task, const struct sending *sending)
{
	if (sending->tid || sending->pid)
		return task->tid == (sending->tid ?: sending->pid) || task->pid == sending->pid;
	return sending->group && sys(SYS_getpgid, task->pid) == sending->group;
}

static void await_stop(const struct turn_task *task)
{
	const struct timespec pause = timespec_of(STOP_WAIT_NS);

	for (int waits = 0; waits < STOP_WAITS; waits++) {
		const char state = proc_state_of((uint32_t)task->tid);

		if (state != 'R' && state != 'S')
			return;
		sys(SYS_nanosleep, &pause, NULL);
	}
}

/* SIGKILL and SIGSTOP act at once, though their target does not run. */
static void await_effect(const struct thread *thread, const struct sending *sending, int pidfd)
{
	if (turn_table()->has_namespaces || turn_table()->has_tracers)
		return;
	if (pidfd >= 0 && sending->signal == SIGKILL)
		sys(SYS_poll, (&(struct pollfd){ pidfd, POLLIN, 0 }), 1, 1000);
	for_each_task(task)
	{
		if (!task_is_live(task) || task->process == task_of(thread)->process ||
		    !is_target(task, sending))
			continue;
		if (sending->signal == SIGSTOP) {
			await_stop(task);
			continue;
		}
		tasks_await_process(task->pid);
		/* One that had not yet started has told the kernel of no futex. */
		if (!task->life)
			task->life = FUTEX_OWNER_DIED;
	}
	tasks_reap();
}

/* Return: whether another thread of the sender's process is to have the signal first. */
static bool mark_targets(const struct thread *thread, const struct sending *sending)
{
	const struct turn_task *own = task_of(thread);
	struct turn_task *first = NULL;

	turn_table()->signals_sent |= SIGNAL_BIT(sending->signal);
	if (sending->signal == SIGSTOP || sending->signal == SIGCONT)
		turn_table()->signals_sent |= SIGNAL_BIT(SIGCHLD);
	if (turn_table()->has_namespaces || (!sending->tid && !sending->pid) ||
	    sending->signal == SIGSTOP || sending->signal == SIGCONT)
		tasks_mark_all();
	if (sending->tid) {
		first = task_with_tid(sending->tid);
		if (first && first->state == TASK_WAITING)
			task_mark(first);
		return false;
	}
	first = task_with_tid(sending->pid);
	if (sending->pid)
		first = signals_mark_process(first ? first->pid : sending->pid, sending->signal);
	else if (is_target(own, sending))
		first = signals_mark_process(own->pid, sending->signal);
	return first && first != own && first->process == own->process;
}

long signals_send(struct thread *thread, long number, const uint64_t *arguments)
{
	const struct sending sending = sending_of(number, arguments);
	long result;

	if (sending.signal <= 0 || sending.signal > SIGNALS)
		return turn_call(thread, ACTIVITY_CALL, number, arguments);
	if (!turn_begin_absence(thread))
		return SYSCALL_NOT_STARTED;
	result = turn_call(thread, ACTIVITY_CALL, number, arguments);
	if (!result && (sending.signal == SIGKILL || sending.signal == SIGSTOP))
		await_effect(thread, &sending,
			     number == SYS_pidfd_send_signal ? (int)arguments[0] : -1);
	if (!result && mark_targets(thread, &sending))
		turns_let_others_run(thread);
	turn_end_absence(thread, thread->signals.mask);
	return result;
}

void turns_request_sent(int tid)
{
	struct turn_task *task = task_with_tid(tid);

	if (!task)
		return;
	task->is_urgent = true;
	task_mark(task);
}

static long attempt_taking(struct thread *thread, struct wait *wait)
{
	const uint64_t *arguments = ((struct signal_wait *)wait)->arguments;
	siginfo_t info = { 0 };
	const long result = sys(SYS_rt_sigtimedwait, arguments[0], &info, &(struct timespec){ 0 },
				arguments[3]);

	if (result <= 0)
		return result == -EAGAIN ? WOULD_BLOCK : result;
	info.si_signo = (int)result;
	turns_signal_arrived(thread, &info, false);
	return arguments[1] && guest_write(arguments[1], &info, sizeof(info)) ? -EFAULT : result;
}

long signals_await(struct thread *thread, long number, const uint64_t *arguments)
{
	struct signal_wait signal = { { .deadline = TIME_NEVER, .source = OUTSIDE_SIGNAL },
				      arguments };
	struct wait *wait = &signal.wait;
	long result;

	if (number == SYS_pause)
		return wait_for(thread, wait);
	if (number == SYS_rt_sigsuspend)
		return (arguments[0] ? wait_read_mask(wait, arguments[0], arguments[1]) : -EFAULT)
			       ?: wait_for(thread, wait);
	wait->attempt = attempt_taking;
	wait->timeout_result = -EAGAIN;
	result = deadline_from_relative(&wait->deadline, arguments[2])
			 ?: attempt_taking(thread, wait);
	if (result != WOULD_BLOCK)
		return result;
	if (!ticks_until(wait->deadline))
		return -EAGAIN;
	guest_read(&wait->awaited, arguments[0], sizeof(wait->awaited));
	return wait_for(thread, wait);
}

/* A clock of CPU time runs no faster than the others, so the thread sleeps for what is left of it.
 */
static long sleep_on_cpu_clock(struct thread *thread, int clock, const uint64_t *arguments,
			       uint64_t *left)
{
	struct wait wait = { .source = OUTSIDE_SIGNAL };
	uint64_t end;
	long result = ticks_from_timespec(&end, arguments[2]);

	if (!(arguments[1] & TIMER_ABSTIME))
		end += timers_read_cpu_clock(thread, clock);
	while (!result && (*left = end - MIN(end, timers_read_cpu_clock(thread, clock)))) {
		wait.deadline = deadline_in(MAX(*left, 1000 * TICKS_PER_US));
		result = wait_for(thread, &wait);
	}
	return result;
}

long signals_sleep(struct thread *thread, long number, const uint64_t *given)
{
	const uint64_t as_general[] = { CLOCK_MONOTONIC, 0, given[0], given[1] };
	const uint64_t *arguments = number == SYS_nanosleep ? as_general : given;
	const int clock = (int)arguments[0];
	const bool is_absolute = arguments[1] & TIMER_ABSTIME;
	struct wait wait = { .source = OUTSIDE_SIGNAL };
	uint64_t left = 0;
	long result = arguments[2] ? 0 : -EFAULT;

	/* The kernel knows which clocks can be slept on. */
	if (clock != CLOCK_MONOTONIC && clock != CLOCK_REALTIME)
		result = sys(SYS_clock_nanosleep, clock, TIMER_ABSTIME, &(struct timespec){ 0 },
			     NULL)
				 ?: result;
	if (result)
		return result;
	if (timers_is_cpu_clock(clock)) {
		result = sleep_on_cpu_clock(thread, clock, arguments, &left);
	} else {
		result = (is_absolute ? deadline_from_absolute(&wait.deadline, arguments[2], clock)
				      : deadline_from_relative(&wait.deadline, arguments[2]))
				 ?: wait_for(thread, &wait);
		left = ticks_until(wait.deadline);
	}
	if (result == -EINTR && !is_absolute && arguments[3]) {
		const struct timespec time = timespec_of_ticks(left);

		return guest_write(arguments[3], &time, sizeof(time)) ?: -EINTR;
	}
	return result;
}
