/* SPDX-License-Identifier: MIT */
/* The loop that every waiting call goes through, and the arithmetic of its deadline. */
#include "engine/turns/wait.h"

#include "engine/repeatable/clocks.h"
#include "engine/repeatable/outside.h"
#include "engine/turns/idle.h"
#include "engine/turns/preemption.h"
#include "engine/turns/timers.h"

#include <sys/time.h>

#define UNBLOCKABLE (SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP))

int64_t ticks_of(int64_t seconds, int64_t nanoseconds)
{
	if (seconds < 0 || (uint64_t)nanoseconds >= NS_PER_SECOND)
		return -EINVAL;
	if ((uint64_t)seconds >= TIME_NEVER / TICKS_PER_NS / NS_PER_SECOND)
		return TIME_NEVER;
	return (seconds * (int64_t)NS_PER_SECOND + nanoseconds) * TICKS_PER_NS;
}

struct timespec timespec_of_ticks(uint64_t ticks)
{
	return timespec_of((ticks + TICKS_PER_NS - 1) / TICKS_PER_NS);
}

uint64_t deadline_in(uint64_t ticks)
{
	return MIN(turn_table()->now + ticks, TIME_NEVER);
}

uint64_t ticks_until(uint64_t deadline)
{
	const uint64_t now = turn_table()->now;

	return deadline - MIN(deadline, now);
}

uint64_t deadline_on(int clock, const struct timespec *time)
{
	const struct timespec base = timespec_of(clocks_base_ns(clock));
	const bool borrows = time->tv_nsec < base.tv_nsec;
	const int64_t ticks =
		ticks_of(time->tv_sec - base.tv_sec - borrows,
			 time->tv_nsec - base.tv_nsec + (borrows ? (long)NS_PER_SECOND : 0));

	return (uint64_t)MAX(ticks, 0);
}

long ticks_from_timespec(uint64_t *ticks, uint64_t address)
{
	struct timespec time;
	int64_t result;

	if (guest_read(&time, address, sizeof(time)))
		return -EFAULT;
	result = ticks_of(time.tv_sec, time.tv_nsec);
	*ticks = (uint64_t)result;
	return MIN(result, 0);
}

long ticks_from_timeval(uint64_t *ticks, uint64_t address)
{
	const long us_per_second = NS_PER_SECOND / NS_PER_US;
	struct timeval time;
	int64_t result;

	if (guest_read(&time, address, sizeof(time)))
		return -EFAULT;
	result = ticks_of(
		(int64_t)((uint64_t)time.tv_sec + (uint64_t)(time.tv_usec / us_per_second)),
		time.tv_usec % us_per_second * (long)NS_PER_US);
	*ticks = (uint64_t)result;
	return MIN(result, 0);
}

long deadline_from_relative(uint64_t *deadline, uint64_t address)
{
	uint64_t ticks = TIME_NEVER;
	const long error = address ? ticks_from_timespec(&ticks, address) : 0;

	*deadline = deadline_in(error ? 0 : ticks);
	return error;
}

long deadline_from_absolute(uint64_t *deadline, uint64_t address, int clock)
{
	struct timespec time;

	*deadline = TIME_NEVER;
	if (!address)
		return 0;
	if (guest_read(&time, address, sizeof(time)))
		return -EFAULT;
	if (ticks_of(time.tv_sec, time.tv_nsec) < 0)
		return -EINVAL;
	*deadline = deadline_on(clock, &time);
	return 0;
}

long wait_read_mask(struct wait *wait, uint64_t address, uint64_t size)
{
	wait->has_mask = address;
	if (address && size != sizeof(wait->mask))
		return -EINVAL;
	if (address && guest_read(&wait->mask, address, sizeof(wait->mask)))
		return -EFAULT;
	wait->mask &= ~UNBLOCKABLE;
	return 0;
}

static void enqueue(struct thread *thread, const struct wait *wait, uint64_t mask)
{
	struct turn_table *table = turn_table();
	struct turn_task *task = task_of(thread);

	task->wait_kind = (uint8_t)wait->kind;
	task->channel = wait->channel;
	task->deadline = wait->deadline;
	task->blocked = mask & ~wait->awaited;
	task->waits_outside = wait->is_outside ||
			      (wait->kind >= WAIT_CHILD &&
			       (table->has_namespaces || table->has_tracers || table->nr_natives));
	if (task->waits_outside && wait->deadline != TIME_NEVER)
		task->real_deadline_ns =
			real_time_ns() + ticks_until(wait->deadline) / TICKS_PER_NS;
	task->is_marked = task->is_poked = false;
	task->state = TASK_WAITING;
	thread->turn.looks = 0;
	turn_give_up(thread, table->now);
}

static long interruption(const struct thread *thread, enum on_signal on_signal)
{
	const int signal = thread->signals.pending[0].info.si_signo;

	if (on_signal == SIGNAL_MAY_RESTART)
		return thread->process->actions[signal].flags & SA_RESTART ? SYSCALL_RESTART
									   : -EINTR;
	return on_signal == SIGNAL_RESTARTS ? SYSCALL_RESTART : -EINTR;
}

/*
 * Lets in the signals that @mask does not block. The kernel drops those that are ignored.
 * Return: true if one is now pending, with the thread's absence ended.
 */
static bool is_interrupted(struct thread *thread, const struct wait *wait, uint64_t mask,
			   uint64_t requests)
{
	struct thread_signals *signals = &thread->signals;
	const uint64_t own_mask = signals->mask;
	uint64_t pending = 0;
	bool has_come;

	sys(SYS_rt_sigpending, &pending, sizeof(pending));
	if (!(pending & (~mask | requests)))
		return false;
	signal_resume(thread, mask);
	has_come = !signal_hold(thread);
	signals->may_block_faults = !has_come;
	signals->mask = has_come ? own_mask & ~FAULT_SIGNALS : own_mask;
	signals->hidden = own_mask & FAULT_SIGNALS;
	signals->has_wait_mask = has_come && wait->has_mask;
	signals->wait_mask = mask;
	return has_come;
}

long wait_for(struct thread *thread, struct wait *wait)
{
	struct turn_table *table = turn_table();
	struct turn_task *task = task_of(thread);
	/* A program that blocks the signal of requests may have one of its own waiting. */
	const uint64_t requests = thread->signals.is_revealed ? 0 : SIGNAL_BIT(REQUEST_SIGNAL);
	bool was_interrupted = false, is_expected = true;
	long result = WOULD_BLOCK;
	uint64_t mask;

	if (!turn_begin_absence(thread))
		return SYSCALL_NOT_STARTED;
	mask = wait->has_mask ? wait->mask : thread->signals.mask;
	enqueue(thread, wait, mask);
	was_interrupted = wait->has_mask && is_interrupted(thread, wait, mask, 0);
	wait->began_away = !turn_is_held(thread);
	if (wait->began_away)
		task->is_marked = true;
	while (!was_interrupted) {
		turn_pass(thread);
		turn_await(thread, &wait->watched);
		is_expected = task->is_marked || MIN(task->deadline, task->alarm) <= table->due;
		wait->was_poked = !is_expected;
		task->is_marked = task->is_poked = task->is_urgent = false;
		if (is_expected && timers_fire(thread, table->due)) {
			task->is_marked = true;
			continue;
		}
		result = wait->attempt ? wait->attempt(thread, wait) : WOULD_BLOCK;
		if (result != WOULD_BLOCK)
			break;
		task->state = TASK_WAITING;
		if (wait->deadline <= table->due) {
			result = wait->timeout_result;
			break;
		}
		was_interrupted = is_interrupted(thread, wait, mask, requests);
	}
	task->state = TASK_READY;
	task->deadline = TIME_NEVER;
	if (!is_expected) {
		idle_interrupted();
		if (!was_interrupted)
			outside_note(wait->source, NULL);
	}
	turn_take_up(thread);
	preemption_begin_turn(thread);
	if (was_interrupted)
		return interruption(thread, wait->on_signal);
	turn_end_absence(thread, thread->signals.mask);
	return result;
}
