/* SPDX-License-Identifier: MIT */
/*
 * Gives each thread a task, carries it through an exec, and frees it. The kernel ends a process in
 * real time, so the next thread to run first waits until it has gone.
 */
#include "engine/turns/tasks.h"

#include "engine/repeatable/outside.h"
#include "engine/turns/descriptors.h"
#include "engine/turns/futex.h"
#include "engine/turns/futex_keys.h"
#include "engine/turns/preemption.h"
#include "engine/turns/signals.h"
#include "engine/turns/timers.h"

#include <linux/sched.h>
#include <sys/wait.h>

#define END_PATIENCE_NS (10 * NS_PER_SECOND) /* a tracer can hold a process up as it ends */

struct turn_task *task_with_tid(int tid)
{
	for_each_task(task) if (task_is_live(task) && task->tid == tid) return task;
	return NULL;
}

static uint64_t cpu_ticks_of(const struct turn_task *task)
{
	return task->cpu_ticks + task->others_cpu_ticks;
}

uint64_t tasks_cpu_ticks(uint32_t process)
{
	uint64_t ticks = 0;

	for_each_task(task) if (task_is_live(task) && task->process == process) ticks +=
		cpu_ticks_of(task);
	return ticks;
}

int64_t tasks_cpu_ticks_of_ended(int pid)
{
	const struct turn_table *table = turn_table();
	const uint32_t at = (uint32_t)pid % ENDED_PROCESSES;

	return table->ended[at].pid == pid ? (int64_t)table->ended[at].cpu_ticks : -1;
}

bool tasks_include(int pid)
{
	return task_with_tid(pid) || tasks_cpu_ticks_of_ended(pid) >= 0;
}

static void note_ended(const struct turn_task *task, uint64_t children_ticks)
{
	struct turn_table *table = turn_table();
	const uint32_t at = (uint32_t)task->pid % ENDED_PROCESSES;

	table->ended[at].pid = task->pid;
	table->ended[at].cpu_ticks = tasks_cpu_ticks(task->process) + children_ticks;
}

void tasks_mark_all(void)
{
	for_each_task(task) if (task->state == TASK_WAITING) task_mark(task);
}

/* Return: a ready task at the back of the queue. */
static struct turn_task *take_task(uint32_t process)
{
	struct turn_table *table = turn_table();
	struct turn_task *task = table->tasks, *end = tasks_end();

	while (task < end && task->state != TASK_FREE)
		task++;
	if (task == table->tasks + MAX_TASKS)
		engine_fail("too many threads and processes at once");
	*task = (struct turn_task){ .state = TASK_READY,
				    .ticket = ++table->tickets,
				    .deadline = TIME_NEVER,
				    .alarm = TIME_NEVER,
				    .process = process };
	if (task == end)
		table->nr_tasks = task_index(task) + 1;
	return task;
}

static void release_vfork_parent(struct turn_task *task)
{
	if (!task->vfork_parent)
		return;
	if (task_at(task->vfork_parent - 1)->state == TASK_WAITING)
		task_at(task->vfork_parent - 1)->state = TASK_READY;
	task->vfork_parent = 0;
	turn_table()->is_contended = true;
}

static void free_task(struct turn_task *task)
{
	struct turn_table *table = turn_table();

	task->state = TASK_FREE;
	if (table->last_to_run == task_index(task))
		table->last_to_run = NO_TASK;
	while (table->nr_tasks && tasks_end()[-1].state == TASK_FREE)
		table->nr_tasks = task_index(tasks_end() - 1);
}

static void free_siblings(struct turn_task *survivor)
{
	for_each_task(task)
	{
		if (task == survivor || !task_is_live(task) || task->process != survivor->process)
			continue;
		survivor->others_cpu_ticks += cpu_ticks_of(task);
		free_task(task);
	}
}

static void become_native(struct turn_task *task)
{
	free_siblings(task);
	release_vfork_parent(task);
	task->state = TASK_NATIVE;
	outside_note(OUTSIDE_PROCESS, "one that ran natively");
	tasks_mark_all();
}

static void become_ending(struct turn_task *task)
{
	release_vfork_parent(task);
	task->state = TASK_ENDING;
	turn_table()->has_ending = true;
}

bool tasks_reap(void)
{
	struct turn_table *table = turn_table();
	bool any = false;

	for_each_task(task)
	{
		if (!task_is_live(task) || !task_has_died(task))
			continue;
		any = true;
		if (task->is_execing) {
			become_native(task);
			continue;
		}
		table->killed[table->nr_killed++ % KILLED_THREADS] = task->shown_tid;
		if (tasks_cpu_ticks_of_ended(task->pid) < 0)
			note_ended(task, 0);
		become_ending(task);
	}
	if (any) {
		table->signals_sent |= SIGNAL_BIT(SIGCHLD);
		tasks_mark_all();
	}
	return any;
}

bool tasks_check_native(struct turn_task *task)
{
	if (!turn_table()->has_namespaces && sys(SYS_getpgid, task->pid) == -ESRCH)
		free_task(task);
	return task->state == TASK_NATIVE;
}

/* A pidfd is ready just before the parent is told, under a lock that waitid() then waits for. */
void tasks_await_process(int pid)
{
	struct timespec patience = timespec_of(END_PATIENCE_NS);
	struct pollfd process = { (int)sys(SYS_pidfd_open, pid, 0), POLLIN, 0 };
	siginfo_t info;

	if (process.fd >= 0) {
		while (sys(SYS_ppoll, &process, 1, &patience, NULL, sizeof(uint64_t)) == -EINTR)
			;
		sys(SYS_close, process.fd);
	}
	sys(SYS_waitid, P_PID, pid, &info,
	    WEXITED | WNOWAIT | __WALL | (process.fd >= 0 ? WNOHANG : 0), NULL);
}

void tasks_await_ending(struct thread *thread)
{
	struct turn_table *table = turn_table();
	const enum activity activity = task_of(thread)->activity;

	table->has_ending = false;
	task_of(thread)->activity = table->has_tracers ? ACTIVITY_WAITING : ACTIVITY_OWN;
	for_each_task(task)
	{
		siginfo_t info;

		if (task->state != TASK_ENDING)
			continue;
		/* Mostly it is the caller's own child, and one call will do. */
		if (!table->has_namespaces && task->pid != task_of(thread)->pid &&
		    sys(SYS_waitid, P_PID, task->pid, &info, WEXITED | WNOWAIT | __WALL, NULL))
			tasks_await_process(task->pid);
		free_task(task);
	}
	task_of(thread)->activity = (uint8_t)activity;
}

static bool is_vfork(uint64_t clone_flags)
{
	return clone_flags & CLONE_VFORK;
}

void turns_prepare_child(struct thread *parent, struct thread *child, uint64_t clone_flags)
{
	struct turn_table *table = turn_table();
	struct turn_task *own = task_of(parent);
	struct turn_task *task =
		take_task(clone_flags & CLONE_THREAD ? own->process : ++table->serial);

	child->turn = (struct thread_turn){ .index = task_index(task) };
	parent->turn.child = task_index(task);
	task->shown_tid = shown_tid(child);
	table->is_contended = true;
	table->has_namespaces |= (clone_flags & CLONE_NEWPID) != 0;
	own->blocked = task->blocked = parent->signals.mask;
	if (clone_flags & CLONE_THREAD)
		task->alarm = own->alarm;
	if (!is_vfork(clone_flags))
		return;
	task->vfork_parent = parent->turn.index + 1;
	turn_give_up(parent, table->now);
	own->wait_kind = WAIT_VFORK;
	own->state = TASK_WAITING;
	if (turn_is_held(parent))
		turn_move(table->turn, task_index(task));
}

void turns_child_made(struct thread *parent, uint64_t clone_flags, long result)
{
	struct turn_task *own = task_of(parent), *child = task_at(parent->turn.child);
	const uint32_t turn = turn_table()->turn;

	if (result < 0) {
		free_task(child);
		own->state = TASK_READY;
		if (turn_holder(turn) == parent->turn.child)
			turn_move(turn, parent->turn.index);
	}
	if (is_vfork(clone_flags)) {
		/* It was killed before it could start. */
		if (result > 0 && child->vfork_parent == parent->turn.index + 1 && !child->tid)
			child->life = FUTEX_OWNER_DIED;
		turn_await(parent, NULL);
		turn_take_up(parent);
	} else if (result > 0 && turn_is_held(parent)) {
		child->pid = clone_flags & CLONE_THREAD ? own->pid : (int)result;
		child->tid = (int)result;
	}
}

/* Return: the task of the thread that execed this program, or the run's first. */
static struct turn_task *adopt_task(struct thread *thread)
{
	struct turn_table *table = turn_table();
	struct process_turns *process = &thread->process->turns;
	struct turn_task *found = NULL;
	const int pid = (int)sys(SYS_getpid);

	for_each_task(task) if (task_is_live(task) && task->is_execing && task->pid == pid &&
				(!found || turn_holder(table->turn) == task_index(task))) found =
		task;
	if (!found) {
		found = take_task(++table->serial);
		thread->turn.index = task_index(found);
		table->has_pokes = true;
		if (found->process == 1)
			descriptors_start_run();
		return found;
	}
	thread->turn.index = task_index(found);
	free_siblings(found);
	release_vfork_parent(found);
	process->number = found->process;
	process->children_cpu_ticks = table->exec.children_cpu_ticks;
	timers_after_exec(thread);
	tasks_mark_waiting(0);
	return found;
}

/* The kernel gets this list in place of the program's. */
static void watch_life(struct thread *thread, struct turn_task *task)
{
	struct thread_turn *turn = &thread->turn;

	turn->life_entry.next = &turn->life_list.list;
	turn->life_list = (struct robust_list_head){
		.list.next = &turn->life_entry,
		.futex_offset = (long)&task->life - (long)&turn->life_entry,
	};
	task->life = (uint32_t)thread->tid;
	sys(SYS_set_robust_list, &turn->life_list, sizeof(turn->life_list));
}

static void start_process(struct thread *thread, const struct turn_task *task)
{
	struct process_turns *process = &thread->process->turns;

	process->number = task->process;
	process->children_cpu_ticks = 0;
	if (thread->clone_flags & CLONE_VM)
		descriptors_forget(thread, 0, UINT32_MAX);
	timers_after_fork(thread, !(thread->clone_flags & CLONE_VM));
}

void turns_start_thread(struct thread *thread)
{
	struct turn_task *task = thread->is_first ? adopt_task(thread) : task_of(thread);

	if (thread->is_first)
		thread->process->turns.number = task->process;
	else if (!(thread->clone_flags & CLONE_THREAD))
		start_process(thread, task);
	if (thread->clone_flags & CLONE_CHILD_CLEARTID)
		thread->turn.tid_word = thread->claims.tid_word;
	watch_life(thread, task);
	task->is_execing = false;
	task->pid = (int)sys(SYS_getpid);
	task->tid = thread->tid;
	task->shown_tid = shown_tid(thread);
	thread->in_call = true;
	turn_await(thread, NULL);
	thread->in_call = false;
	if (!(thread->clone_flags & CLONE_VM))
		futex_keys_start_space();
	preemption_start_thread(thread);
	turn_take_up(thread);
	task->is_urgent = false;
}

void turns_release_futexes(struct thread *thread, bool process_ends)
{
	const bool memory_lives_on = !process_ends || (thread->clone_flags & CLONE_VFORK);

	thread->signals.may_block_faults = true;
	preemption_spend(thread, 0);
	turn_recover(thread);
	futex_release_robust(thread);
	for (struct thread *other = engine.allocated; process_ends && other;
	     other = other->next_allocated)
		if (other != thread && other->in_use && other->process == thread->process)
			futex_release_robust(other);
	if (memory_lives_on && thread->turn.tid_word)
		futex_clear_tid(thread->turn.tid_word);
	sys(SYS_set_tid_address, NULL);
}

/* Nobody is left awake to see to an idle run, unless one is woken for it. */
static void pass_for_good(struct thread *thread)
{
	turn_table()->due = turn_table()->now;
	turn_table()->gave_up_spinning = false;
	sys(SYS_set_robust_list, NULL, sizeof(struct robust_list_head));
	turn_pass(thread);
	if (turn_holder(turn_table()->turn) != NO_TASK)
		return;
	for_each_task(task)
	{
		if (task_is_live(task) && !task->is_away && task->wait_kind != WAIT_VFORK) {
			task_ring(task);
			return;
		}
	}
}

void turns_end_thread(struct thread *thread, bool process_ends)
{
	struct turn_task *own = task_of(thread);

	turn_recover(thread);
	futex_owner_ended();
	if (process_ends) {
		note_ended(own, thread->process->turns.children_cpu_ticks);
		free_siblings(own);
		become_ending(own);
		signals_tell_parent();
		tasks_mark_waiting(0);
	} else {
		release_vfork_parent(own);
		free_task(own);
		for_each_task(task)
		{
			if (task_is_live(task) && task->process == own->process) {
				task->others_cpu_ticks += cpu_ticks_of(own);
				break;
			}
		}
	}
	pass_for_good(thread);
}

void turns_begin_exec(struct thread *thread, bool is_followed)
{
	struct turn_task *task = task_of(thread);

	turn_table()->exec.children_cpu_ticks = thread->process->turns.children_cpu_ticks;
	timers_before_exec(thread, is_followed);
	task->execs_natively = !is_followed;
	task->is_execing = true;
}

void turns_exec_failed(struct thread *thread)
{
	task_of(thread)->is_execing = false;
	if (task_of(thread)->execs_natively)
		timers_native_exec_failed();
}

void turns_leave_engine(struct thread *thread)
{
	turn_recover(thread);
	timers_before_exec(thread, false);
	become_native(task_of(thread));
	pass_for_good(thread);
	if (thread->turn.robust_list)
		sys(SYS_set_robust_list, thread->turn.robust_list, sizeof(struct robust_list_head));
}
