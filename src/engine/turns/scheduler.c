/* SPDX-License-Identifier: MIT */
/*
 * The turn goes to the task that has gone longest without running, of those that are ready or whose
 * wait may be over. One that finds that it is not over passes the turn on and keeps its ticket, so
 * a needless attempt changes nothing. That lets a thread ask for one at any real moment.
 */
#include "engine/turns/scheduler.h"

#include "engine/linux/syscall.h"
#include "engine/repeatable/outside.h"
#include "engine/turns/descriptors.h"
#include "engine/turns/idle.h"
#include "engine/turns/preemption.h"
#include "engine/turns/tasks.h"
#include "engine/turns/watchdog.h"

#include <string.h>

/* How often a sleeping thread looks outside. A crowd looks less often. */
#define FIRST_LOOK_NS	   (100 * NS_PER_US)
#define OUTSIDE_LOOK_NS	   (10 * NS_PER_MS)
#define ANY_LOOK_NS	   (100 * NS_PER_MS)
#define TASKS_PER_SLOWDOWN 64

uint64_t real_time_ns(void)
{
	return sys_clock_ns(CLOCK_MONOTONIC);
}

void task_ring(struct turn_task *task)
{
	task->bell++;
	sys(SYS_futex, &task->bell, FUTEX_WAKE, 1);
}

void tasks_mark_waiting(uint32_t channel)
{
	for_each_task(task) if (task->state == TASK_WAITING && task->wait_kind == WAIT_KERNEL &&
				(!channel || !task->channel || task->channel == channel))
		task_mark(task);
}

bool turn_move(uint32_t expected, uint32_t to)
{
	return atomic_compare_exchange_strong(&turn_table()->turn, &expected,
					      (expected & -TURN_MOVE) + TURN_MOVE + to + 1);
}

static bool goes_before(const struct turn_task *task, const struct turn_task *other)
{
	if (!other)
		return true;
	return task->is_urgent != other->is_urgent ? task->is_urgent : task->ticket < other->ticket;
}

/* Return: the task to run, or NULL with @waits describing why there is none. */
static struct turn_task *look_for_next(struct idle_waits *waits)
{
	struct turn_table *table = turn_table();
	struct turn_task *next = NULL;
	uint32_t nr_eligible = 0;

	*waits = (struct idle_waits){ .earliest = TIME_NEVER };
	if (table->has_pokes)
		table->has_pokes = false;
	table->has_away = false;
	table->nr_natives = 0;
	for_each_task(task)
	{
		const uint64_t deadline = MIN(task->deadline, task->alarm);

		if (task->state == TASK_NATIVE)
			table->nr_natives += tasks_check_native(task);
		if (!task_is_live(task))
			continue;
		if (task->is_away) {
			table->has_away = true;
		} else if (task->state == TASK_READY ||
			   (task->wait_kind != WAIT_VFORK &&
			    (task->is_marked || task->is_poked || deadline <= table->due))) {
			nr_eligible++;
			next = goes_before(task, next) ? task : next;
		} else if (task->wait_kind != WAIT_VFORK) {
			idle_add_wait(waits, task, deadline);
		}
	}
	table->earliest = waits->earliest;
	table->is_contended = nr_eligible > 1;
	table->nr_outside_waits = waits->nr_outside + table->nr_natives + table->has_away;
	return next;
}

static struct turn_task *choose(void)
{
	struct idle_waits waits;

	idle_end();
	for (;;) {
		struct turn_task *next = look_for_next(&waits);

		/* Before time is let pass, the dead must have been cleared away. */
		if (next ? task_has_died(next) && tasks_reap() : tasks_reap())
			continue;
		if (next || !idle_jump(&waits))
			return next;
	}
}

void turn_pass(struct thread *thread)
{
	const uint32_t turn = turn_table()->turn;
	struct turn_task *next;

	if (turn_holder(turn) != thread->turn.index)
		return;
	next = choose();
	if (next != task_of(thread) && turn_move(turn, next ? task_index(next) : NO_TASK) && next)
		task_ring(next);
}

static void poke(struct turn_task *task)
{
	task->is_poked = true;
	turn_table()->has_pokes = true;
}

static bool has_signal(const struct turn_task *task)
{
	uint64_t pending = 0;

	sys(SYS_rt_sigpending, &pending, sizeof(pending));
	return pending & (~task->blocked | SIGNAL_BIT(REQUEST_SIGNAL));
}

/* Return: whether the time ran out, or a descriptor became ready. */
static bool doze(struct turn_task *task, uint32_t bell, uint64_t ns,
		 const struct watched_descriptors *watched)
{
	struct timespec limit = timespec_of(ns);

	if (!watched)
		return sys(SYS_futex, &task->bell, FUTEX_WAIT, bell, &limit) == -ETIMEDOUT;
	sys(SYS_ppoll, watched->list, watched->count, &limit, NULL, sizeof(uint64_t));
	return true;
}

static void sleep_until_turn(struct thread *thread, const struct watched_descriptors *watched)
{
	struct turn_table *table = turn_table();
	struct turn_task *task = task_of(thread);
	const bool is_waiting = task->state == TASK_WAITING;
	const bool looks_often = is_waiting && task->waits_outside;
	const uint64_t slowdown = 1 + table->nr_tasks / TASKS_PER_SLOWDOWN;
	struct watch watch = { 0 };
	bool has_slept = false;

	table->sentry = thread->turn.index;
	for (;;) {
		const uint32_t bell = task->bell, turn = table->turn;
		const bool is_idle = turn_holder(turn) == NO_TASK;
		const bool can_watch = is_idle && looks_often && watched && watched->count &&
				       table->nr_outside_waits == 1;
		uint64_t ns = ANY_LOOK_NS * slowdown;

		if (turn_holder(turn) == thread->turn.index)
			return;
		if (task->is_away) {
			task->is_away = false;
			poke(task);
		}
		if (is_idle ? table->has_pokes || has_slept
			    : has_slept && watchdog_barks(&watch, thread, turn)) {
			if (turn_move(turn, thread->turn.index)) {
				if (!is_idle)
					watchdog_set_aside(task_at(turn_holder(turn)));
				turn_pass(thread);
			}
			has_slept = false;
			continue;
		}
		if (looks_often)
			ns = can_watch ? OUTSIDE_LOOK_NS
				       : MIN(FIRST_LOOK_NS << MIN(thread->turn.looks / 2, 16),
					     OUTSIDE_LOOK_NS) *
						 slowdown;
		if (is_idle)
			ns = MIN(ns, idle_patience_ns());
		else if (table->sentry == thread->turn.index)
			ns = MIN(ns, watchdog_interval_ns());
		has_slept = doze(task, bell, ns, can_watch ? watched : NULL);
		if (!has_slept || !is_waiting)
			continue;
		thread->turn.looks++;
		if (task->waits_outside || task->wait_kind >= WAIT_CHILD || has_signal(task))
			poke(task);
	}
}

void turn_await(struct thread *thread, const struct watched_descriptors *watched)
{
	if (!turn_is_held(thread))
		sleep_until_turn(thread, watched);
	turn_note_progress();
	if (turn_table()->has_ending)
		tasks_await_ending(thread);
}

bool turn_begin_absence(struct thread *thread)
{
	if (!signal_hold(thread))
		return false;
	thread->signals.may_block_faults = true;
	task_of(thread)->blocked = thread->signals.mask;
	return true;
}

void turn_end_absence(struct thread *thread, uint64_t mask)
{
	task_of(thread)->is_urgent = false;
	signal_resume(thread, mask);
}

void turn_give_up(struct thread *thread, uint64_t due)
{
	struct turn_table *table = turn_table();

	task_of(thread)->ticket = ++table->tickets;
	table->due = MAX(table->due, due);
	table->gave_up_spinning = thread->turn.is_spinning;
}

bool turn_take_up(struct thread *thread)
{
	struct turn_table *table = turn_table();

	thread->turn.needs_plan = true;
	thread->turn.poke_stop = TIME_NEVER;
	if (table->last_to_run == thread->turn.index)
		return false;
	table->last_to_run = thread->turn.index;
	table->spins = table->gave_up_spinning ? table->spins + 1 : 0;
	if (table->has_away)
		outside_note(OUTSIDE_KERNEL, "a thread was stopped, or blocked in the kernel");
	preemption_begin_turn(thread);
	return true;
}

/* Passes the turn on, if the thread has it, and waits for it. Return: as turn_take_up(). */
static bool stand_aside(struct thread *thread)
{
	const bool was_in_call = thread->in_call;
	uint64_t all = ~0UL, mask = 0;
	bool another_ran;

	sys(SYS_rt_sigprocmask, SIG_SETMASK, &all, &mask, sizeof(all));
	thread->in_call = true;
	turn_pass(thread);
	turn_await(thread, NULL);
	thread->in_call = was_in_call;
	task_of(thread)->is_poked = false;
	another_ran = turn_take_up(thread);
	sys(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof(mask));
	return another_ran;
}

void turn_recover(struct thread *thread)
{
	if (turn_is_held(thread))
		return;
	task_of(thread)->state = TASK_READY;
	poke(task_of(thread));
	stand_aside(thread);
	tasks_mark_waiting(0);
}

bool turns_let_others_run(struct thread *thread)
{
	turn_give_up(thread, preemption_spend(thread, 0));
	return stand_aside(thread);
}

static void set_activity(struct thread *thread, enum activity activity)
{
	atomic_store_explicit(&task_of(thread)->activity, (uint8_t)activity, memory_order_relaxed);
}

long turn_call(struct thread *thread, enum activity activity, long number,
	       const uint64_t *arguments)
{
	uint64_t copy[6];
	long result;

	/* Any access to memory that the program serves itself may wait for the thread that does. */
	set_activity(thread, engine.has_served_memory ? ACTIVITY_WAITING : activity);
	result = syscall_route(thread, number, memcpy(copy, arguments, sizeof(copy)));
	set_activity(thread, ACTIVITY_OWN);
	turn_recover(thread);
	return result;
}

void turns_begin_unseen_call(struct thread *thread)
{
	turn_note_progress();
	set_activity(thread, ACTIVITY_WAITING);
}

void turns_end_unseen_call(struct thread *thread)
{
	set_activity(thread, ACTIVITY_OWN);
	turn_recover(thread);
	descriptors_forget(thread, 0, UINT32_MAX);
	tasks_mark_waiting(0);
	thread->turn.needs_plan = true;
}
