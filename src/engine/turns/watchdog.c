/* SPDX-License-Identifier: MIT */
/*
 * The watchdog is what makes it safe to pass on calls that we do not know. A thread that has lost
 * the turn goes on unordered until it next comes by the runtime, so one that merely lacks a CPU, or
 * waits for a disk or for the supervisor, must not lose it.
 */
#include "engine/turns/watchdog.h"

#include "base/proc.h"
#include "engine/turns/tasks.h"

/* The interval halves this often when the turn is taken away, and grows back as nothing happens. */
#define INTERVAL_NS (10 * NS_PER_MS)
#define FULL_HASTE  6

#define CALL_INTERVALS	   50
#define BLIND_INTERVALS	   200 /* if /proc does not tell what the holder is doing */
#define DISK_PATIENCE_NS   (5 * NS_PER_SECOND)
#define OWN_PATIENCE_NS	   (20 * NS_PER_SECOND)
#define INSPECTION_WAIT_NS (50 * NS_PER_US)
#define INSPECTION_WAITS   20000

uint64_t watchdog_interval_ns(void)
{
	const uint32_t haste = turn_table()->haste;

	return INTERVAL_NS >> MIN(haste, FULL_HASTE);
}

/* The descriptor that this opens must not change which one a call of the holder gets. */
static char state_of(const struct turn_task *holder, const struct thread *thread, uint32_t progress)
{
	struct turn_table *table = turn_table();
	uint32_t nobody = 0;
	char state = 'R';

	if (table->has_namespaces || !holder->tid)
		return table->has_namespaces || table->has_tracers ? 0 : 'R';
	if (!atomic_compare_exchange_strong(&table->inspected_process, &nobody,
					    thread->process->turns.number))
		return 'D'; /* another is looking; in case it was killed at that, patience has an
			       end */
	if (table->progress == progress)
		state = proc_state_of((uint32_t)holder->tid);
	table->inspected_process = 0;
	return state;
}

void watchdog_keep_clear(const struct thread *thread)
{
	const struct timespec pause = timespec_of(INSPECTION_WAIT_NS);
	struct turn_table *table = turn_table();

	table->progress++;
	for (int waits = 0; table->inspected_process == thread->process->turns.number; waits++) {
		if (waits == INSPECTION_WAITS)
			table->inspected_process = 0;
		sys(SYS_nanosleep, &pause, NULL);
	}
}

static uint64_t patience_ns(const struct turn_task *holder, char state)
{
	const enum activity activity = holder->activity;

	switch (state) {
	case 'R':
		return holder->is_execing ? OWN_PATIENCE_NS : UINT64_MAX;
	case 'D':
		return activity == ACTIVITY_WAITING ? CALL_INTERVALS * watchdog_interval_ns()
						    : DISK_PATIENCE_NS;
	case 'S':
	case 0:
		if (activity == ACTIVITY_WAITING)
			return state ? 0 : INTERVAL_NS;
		if (activity == ACTIVITY_CALL)
			return CALL_INTERVALS * watchdog_interval_ns();
		return state ? OWN_PATIENCE_NS : BLIND_INTERVALS * watchdog_interval_ns();
	default: /* stopped, or dead */
		return 0;
	}
}

bool watchdog_barks(struct watch *watch, const struct thread *thread, uint32_t turn)
{
	struct turn_table *table = turn_table();
	const struct turn_task *holder = task_at(turn_holder(turn));
	const uint32_t progress = table->progress;
	const uint64_t now = real_time_ns();
	uint32_t haste = table->haste;

	if (task_has_died(holder))
		return true;
	if (watch->since_ns && watch->turn == turn && watch->progress == progress)
		return now - watch->since_ns >=
			       patience_ns(holder, state_of(holder, thread, progress)) &&
		       table->progress == progress;
	if (watch->since_ns && haste)
		atomic_compare_exchange_strong(&table->haste, &haste, haste - 1);
	*watch = (struct watch){ turn, progress, now };
	return false;
}

/* For one that was killed as it started a program, or before that, and so left no mark. */
static bool has_gone(const struct turn_task *task)
{
	if (turn_table()->has_namespaces || !task->tid || (task->life && !task->is_execing))
		return false;
	return sys(SYS_getpgid, task->pid) == -ESRCH || proc_state_of((uint32_t)task->pid) == 'Z';
}

void watchdog_set_aside(struct turn_task *task)
{
	struct turn_table *table = turn_table();

	table->due = table->now;
	if (has_gone(task)) {
		task->life = FUTEX_OWNER_DIED;
		task->is_execing = false;
	}
	if (task_has_died(task)) {
		tasks_reap();
		return;
	}
	table->haste = FULL_HASTE;
	task->is_away = true;
	task_ring(task);
	tasks_mark_all(); /* it may have been stopped, which its parent is told of */
}
