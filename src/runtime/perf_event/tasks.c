/* SPDX-License-Identifier: MIT */
/*
 * Gets threads to serve their tasks' requests. Another thread of this process is asked for a
 * safepoint, or visited where it stands. One of another process waits for a system call or a tick.
 */
#include "runtime/perf_event/tasks.h"

#include "engine/services.h"
#include "runtime/perf_event/schedule.h"

#define NEWBORN_WAIT_NS 100000
#define NEWBORN_WAITS	50000
#define ANSWER_SPINS	200
#define ANSWER_WAIT_NS	20000
#define ANSWER_WAITS	200 /* before it may be taken for stalled */

struct runtime_thread *_Atomic all_threads;

static bool is_sibling(const struct runtime_thread *state, const struct runtime_thread *other)
{
	return other->perf.running && other->perf.process == state->perf.process;
}

void tasks_update_self(struct runtime_thread *state)
{
	if (!state->perf.task)
		return;
	feeder_enter(state);
	schedule_update(state);
	feeder_leave(state);
}

void perf_safepoint(void *opaque)
{
	struct runtime_thread *state = opaque;

	feeder_enter(state);
	engine_acknowledge_safepoint();
	schedule_update(state);
	feeder_leave(state);
}

static bool has_requests(const struct runtime_thread *state)
{
	uint32_t slot = state->perf.task;

	return slot && store->tasks[slot].requests;
}

/* Return: false if @other is running, and has yet to serve its requests. */
static bool try_visit(struct runtime_thread *state, struct runtime_thread *other,
		      enum urgency urgency)
{
	bool served = true;

	other->perf.visitors++;
	if (is_sibling(state, other) && has_requests(other)) {
		served = feeder_try_visit(other, urgency);
		if (served) {
			schedule_update(other);
			feeder_leave(other);
		}
	}
	other->perf.visitors--;
	return served;
}

/* A thread on a processor answers within microseconds. Any other may need ours, so we sleep. */
static void await_answer(struct runtime_thread *state, struct runtime_thread *other)
{
	const struct shared_task *task = &store->tasks[other->perf.task];
	uint32_t before = task->nr_answers;

	for (uint64_t waits = 0; task->nr_answers == before; waits++) {
		if (try_visit(state, other,
			      waits < ANSWER_WAITS ? VISIT_IF_STILL : VISIT_IF_STALLED))
			return;
		for (int spins = 0; spins < ANSWER_SPINS && task->nr_answers == before; spins++)
			__builtin_ia32_pause();
		if (task->nr_answers == before)
			sys(SYS_nanosleep, &(struct timespec){ .tv_nsec = ANSWER_WAIT_NS }, NULL);
	}
}

/* All threads are asked for a safepoint before any is waited for. */
static void update(struct runtime_thread *state, enum urgency urgency)
{
	bool all_served = true;

	tasks_update_self(state);
	for (struct runtime_thread *other = all_threads; other; other = other->perf.next)
		if (other != state && has_requests(other))
			all_served &= try_visit(state, other, urgency);
	for (struct runtime_thread *other = all_threads; other && !all_served;
	     other = other->perf.next)
		if (other != state && has_requests(other))
			await_answer(state, other);
}

void tasks_update(struct runtime_thread *state)
{
	update(state, VISIT_IF_STILL);
}

void tasks_update_all(struct runtime_thread *state, bool waits)
{
	store_lock(state);
	for (struct runtime_thread *other = all_threads; other; other = other->perf.next)
		if (is_sibling(state, other) && other->perf.task)
			task_at(other->perf.task)->requests |= TASK_READ;
	store_unlock();
	update(state, waits ? VISIT_IF_STILL : VISIT_NOW);
	/* A thread that had taken its requests may still be publishing, under the lock. */
	store_lock(state);
	store_unlock();
}

bool tasks_read_group(struct runtime_thread *state, const struct shared_event *event)
{
	const struct instance *only = instance_at(leader_of(event)->first_instance);
	bool own = only && !only->next_of_event && only->task == state->perf.task;
	uint64_t id = event->id;

	if (!own)
		event_request(leader_of(event), TASK_READ);
	store_unlock();
	if (own)
		tasks_update_self(state);
	else
		tasks_update(state);
	store_lock(state);
	return event->id == id;
}

static struct runtime_thread *thread_with(struct runtime_thread *state, int tid)
{
	if (tid == state->perf.tid)
		return state;
	for (struct runtime_thread *other = all_threads; other; other = other->perf.next)
		if (is_sibling(state, other) && other->perf.tid == tid)
			return other;
	return NULL;
}

/* The kernel knows a new thread before it has started its CPU. */
bool tasks_await(struct runtime_thread *state, int tid)
{
	long pid = sys(SYS_getpid);

	for (int waits = 0; waits < NEWBORN_WAITS; waits++) {
		if (thread_with(state, tid))
			return true;
		if (tid == pid || sys(SYS_tgkill, pid, tid, 0))
			break;
		sys(SYS_nanosleep, &(struct timespec){ .tv_nsec = NEWBORN_WAIT_NS }, NULL);
	}
	return false;
}

void task_identify(struct shared_task *task, int tid)
{
	task->pid_namespace = pid_namespace();
	task->pid = (int)sys(SYS_getpid);
	task->tid = tid;
}

struct shared_task *tasks_find(struct runtime_thread *state, int tid)
{
	struct runtime_thread *thread = thread_with(state, tid);
	struct shared_task *task;

	if (!thread || thread->perf.task)
		return thread ? task_at(thread->perf.task) : NULL;
	task = store_add_task();
	if (task) {
		task_identify(task, tid);
		thread->perf.task = task_slot(task);
	}
	return task;
}

void perf_rotated(struct runtime_thread *state)
{
	if (state->perf.task)
		schedule_update(state);
}
