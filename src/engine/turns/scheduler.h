/* SPDX-License-Identifier: MIT */
/* Who has the turn, how it is handed on, and how a thread sleeps until it has it again. */
#ifndef ENGINE_TURNS_SCHEDULER_H
#define ENGINE_TURNS_SCHEDULER_H

#include "base/nanoseconds.h"
#include "engine/linux/process.h"
#include "engine/thread.h"

#include <poll.h>

/* The turn is one more than its holder's index, or 0, plus a count of its moves above that. */
#define TURN_MOVE 0x10000U
#define NO_TASK	  UINT32_MAX

static inline struct turn_table *turn_table(void)
{
	return &engine.options.repeatable_run->turns;
}

/* Any process can write the table, so an index is kept within it. */
static inline struct turn_task *task_at(uint32_t index)
{
	return &turn_table()->tasks[index % MAX_TASKS];
}

static inline uint32_t task_index(const struct turn_task *task)
{
	return (uint32_t)(task - turn_table()->tasks);
}

static inline struct turn_task *task_of(const struct thread *thread)
{
	return task_at(thread->turn.index);
}

static inline struct turn_task *tasks_end(void)
{
	const uint32_t count = atomic_load_explicit(&turn_table()->nr_tasks, memory_order_relaxed);

	return turn_table()->tasks + MIN(count, MAX_TASKS);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): @task is declared here */
#define for_each_task(task) \
	for (struct turn_task *task = turn_table()->tasks, *end = tasks_end(); task < end; task++)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline bool task_is_live(const struct turn_task *task)
{
	return task->state == TASK_READY || task->state == TASK_WAITING;
}

static inline bool task_has_died(const struct turn_task *task)
{
	return (task->life & FUTEX_OWNER_DIED) && (!task->is_execing || task->execs_natively);
}

static inline uint32_t turn_holder(uint32_t turn)
{
	return turn % TURN_MOVE - 1;
}

static inline bool turn_is_held(const struct thread *thread)
{
	return turn_holder(turn_table()->turn) == thread->turn.index;
}

/* Tells the watchdog that the thread which has the turn is not stuck. */
static inline void turn_note_progress(void)
{
	_Atomic uint32_t *progress = &turn_table()->progress;

	atomic_store_explicit(progress, *progress + 1, memory_order_relaxed);
}

/* Has a waiting task try again when its turn comes. */
static inline void task_mark(struct turn_task *task)
{
	atomic_store_explicit(&task->is_marked, true, memory_order_relaxed);
	turn_table()->is_contended = true;
}

uint64_t real_time_ns(void);
void task_ring(struct turn_task *task);

/* Marks the tasks that wait for the kernel: on @channel, or with 0 all. */
void tasks_mark_waiting(uint32_t channel);

/* Return: whether the turn was still @expected, and is now that of task @to, or nobody's. */
bool turn_move(uint32_t expected, uint32_t to);

/* Hands the turn to whichever task is next, which may be the caller's. */
void turn_pass(struct thread *thread);

/* What a waiting thread can sleep on instead, if nothing else can happen. */
struct watched_descriptors {
	struct pollfd *list;
	uint64_t count;
};

/* Sleeps, with signals blocked, until the thread has the turn. @watched may be NULL. */
void turn_await(struct thread *thread, const struct watched_descriptors *watched);

/*
 * Bracket the time in which a thread does not run. The kernel keeps its signals meanwhile, so that
 * they come when it next has the turn. The first returns false if one has come already.
 */
bool turn_begin_absence(struct thread *thread);
void turn_end_absence(struct thread *thread, uint64_t mask);

/* Goes to the back of the queue. Deadlines up to @due count as passed. Needs signals blocked. */
void turn_give_up(struct thread *thread, uint64_t due);

/* The thread is about to run its program again. Return: whether another has, since it last did. */
bool turn_take_up(struct thread *thread);

/* Gets the turn back if it was taken away. Signals that come meanwhile are left pending. */
void turn_recover(struct thread *thread);

/* Makes a call that the kernel may keep waiting, in which case the turn is taken away. */
long turn_call(struct thread *thread, enum activity activity, long number,
	       const uint64_t *arguments);

#endif
