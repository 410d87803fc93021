/* SPDX-License-Identifier: MIT */
/*
 * Follows threads through clone, exec and exit. A thread of the same process has its requests
 * served at once. Those of other processes wait for a system call or a tick.
 */
#include "runtime/perf_event/tasks.h"

#include "engine/services.h"
#include "runtime/perf_event/descriptors.h"
#include "runtime/perf_event/mmap.h"
#include "runtime/perf_event/schedule.h"

#define NEWBORN_WAIT_NS 100000
#define NEWBORN_WAITS	50000
#define ANSWER_SPINS	200
#define ANSWER_WAIT_NS	20000
#define ANSWER_WAITS	200 /* before it may be taken for stalled */

static struct runtime_thread *_Atomic threads;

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

/* Return: false if it is running, and has yet to serve its requests. */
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

/* One that is on a processor answers within a few microseconds. Any other may need ours. */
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

/* All are summoned before any is waited for. */
static void update(struct runtime_thread *state, enum urgency urgency)
{
	bool all_served = true;

	tasks_update_self(state);
	for (struct runtime_thread *other = threads; other; other = other->perf.next)
		if (other != state && has_requests(other))
			all_served &= try_visit(state, other, urgency);
	for (struct runtime_thread *other = threads; other && !all_served; other = other->perf.next)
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
	for (struct runtime_thread *other = threads; other; other = other->perf.next)
		if (is_sibling(state, other) && other->perf.task)
			task_request(task_at(other->perf.task), TASK_READ);
	store_unlock();
	update(state, waits ? VISIT_IF_STILL : VISIT_NOW);
	/* One whose requests were gone may still have been publishing. */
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
	for (struct runtime_thread *other = threads; other; other = other->perf.next)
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

static struct shared_task *add_task(void)
{
	struct shared_task *task = store_add_task();

	if (task)
		return task;
	store_remove_dead_tasks();
	return store_add_task();
}

static void name_task(struct shared_task *task, int tid)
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
	task = add_task();
	if (task) {
		name_task(task, tid);
		thread->perf.task = task_slot(task);
	}
	return task;
}

static bool is_inherited(const struct instance *instance, bool new_process)
{
	const struct shared_event *event = event_at(instance->event);

	return event && leader_of(event)->attr.inherit &&
	       !(new_process && leader_of(event)->attr.inherit_thread);
}

/* Return: false if the store is full. */
static bool inherit(struct runtime_thread *state, struct shared_task *parent, bool new_process)
{
	for_each_in_task(original, parent) {
		struct instance *copy;

		if (!is_inherited(original, new_process))
			continue;
		if (!state->perf.task) {
			struct shared_task *task = add_task();

			if (!task)
				return false;
			state->perf.task = task_slot(task);
		}
		copy = store_add_instance(event_at(original->event), task_at(state->perf.task));
		if (!copy)
			return false;
		copy->inherited = true;
		copy->enabled = original->enabled;
		event_at(original->event)->exposed |= new_process;
	}
	return true;
}

void perf_thread_prepare(struct runtime_thread *state, struct runtime_thread *parent,
			 bool new_process, bool new_address_space)
{
	struct perf_thread *perf = &state->perf;

	if (!parent)
		store = shm_item(shm, POOL_PERF_EVENTS, 0);
	perf->running = false;
	perf->task = 0;
	perf->process = parent && !new_process ? parent->perf.process : ++store->nr_processes;
	perf->first = !parent;
	perf->forked = parent && new_address_space;
	perf->borrows = parent && !new_address_space && (new_process || parent->perf.borrows);
	perf->in_store = false;
	if (!perf->listed) {
		perf->listed = true;
		perf->next = threads;
		while (!atomic_compare_exchange_weak(&threads, &perf->next, state))
			;
	}
	if (!parent)
		return;
	parent->perf.child = state;
	if (!parent->perf.task)
		return;
	store_lock(parent);
	if (!inherit(state, task_at(parent->perf.task), new_process))
		shm_fail(shm, "too many threads have inherited events; is ulimit -v set?");
	store_unlock();
}

void perf_thread_created(struct runtime_thread *parent, long tid)
{
	struct perf_thread *child = &parent->perf.child->perf;

	if (tid >= 0 || !child->task)
		return;
	store_lock(parent);
	store_remove_task(task_at(atomic_exchange(&child->task, 0)));
	store_unlock();
}

/* The old program's driver is gone, so every instance starts again from what it published. */
static void cross_exec(struct shared_task *task)
{
	for_each_in_task(instance, task) {
		struct shared_event *event = event_at(instance->event);

		instance->head = 0;
		instance->idle = instance->frozen = false;
		if (!event)
			continue;
		if (event->attr.enable_on_exec && !instance->has_execed) {
			instance->enabled = true;
			event->enabled |= !instance->inherited;
		}
		instance->has_execed = true;
		if (event->attr.remove_on_exec)
			store_retire_instance(instance);
	}
	task->execing = false;
}

static void continue_after_exec(struct runtime_thread *state)
{
	uint64_t ours = pid_namespace();

	for (struct shared_task *task = store->tasks; task_slot(task) < store->nr_tasks; task++) {
		if (!task->used || task->pid != state->perf.tid || task->pid_namespace != ours)
			continue;
		if (task->execing && !state->perf.task) {
			cross_exec(task);
			state->perf.task = task_slot(task);
		} else {
			store_remove_task(task);
		}
	}
}

/* The lock is dropped for each, and only this thread frees its instances. */
static void expect_events(struct runtime_thread *state)
{
	for_each_in_task(instance, task_at(state->perf.task)) {
		const struct shared_event *event = event_at(instance->event);
		struct pmukit_event_attr attr;

		if (!event || event->in_kernel)
			continue;
		attr = event->encoded;
		store_unlock();
		if (!feeder_expect(&attr))
			shm_fail(shm, "no room for the events that a program has inherited");
		store_lock(state);
		if (instance->event && attr.period + attr.frequency)
			schedule_expect_group(state, event);
	}
}

void perf_thread_start(struct runtime_thread *state)
{
	struct perf_thread *perf = &state->perf;
	bool follows_events = perf->first && store->nr_events;

	perf->tid = state->record->tid;
	if (perf->forked) {
		mapping_forget_all();
		for (struct runtime_thread *other = threads; other; other = other->perf.next)
			other->perf.visitors = 0;
	}
	if (follows_events || perf->task) {
		store_lock(state);
		if (follows_events)
			continue_after_exec(state);
		if (perf->task) {
			name_task(task_at(perf->task), perf->tid);
			task_request(task_at(perf->task), TASK_CHANGED);
		}
		if (perf->task && (perf->first || perf->forked))
			expect_events(state);
		store_unlock();
	}
	if (follows_events)
		descriptors_discover(state);
	perf->running = true;
	tasks_update_self(state);
}

void perf_exec_begin(struct runtime_thread *state)
{
	if (!state->perf.task)
		return;
	tasks_update_self(state);
	store_lock(state);
	task_at(state->perf.task)->execing = true;
	store_unlock();
}

/* The thread's CPU runs on to its last reading, and must not point at a freed instance. */
static void end_task(struct runtime_thread *state)
{
	store_lock(state);
	for_each_in_task(instance, task_at(state->perf.task))
		instance->enabled = false;
	task_request(task_at(state->perf.task), TASK_CHANGED);
	store_unlock();
	tasks_update_self(state);

	store_lock(state);
	store_remove_task(task_at(atomic_exchange(&state->perf.task, 0)));
	store_unlock();
}

void perf_thread_end(struct runtime_thread *state, bool process_ends)
{
	/* From here on nobody waits for it, so what it has published must be all. */
	tasks_update_self(state);
	state->perf.running = false;
	if (!descriptors_in_use() && !state->perf.task)
		return;
	/* One who was giving it a task has finished by the time that we get the lock. */
	store_lock(state);
	store_unlock();
	while (state->perf.visitors && !process_ends)
		sys(SYS_sched_yield);
	if (state->perf.task)
		end_task(state);
	if (!process_ends)
		return;
	store_lock(state);
	if (!state->perf.borrows)
		mapping_drop_all();
	descriptors_abandon();
	store_unlock();
}

void perf_rotated(struct runtime_thread *state)
{
	if (state->perf.task)
		schedule_update(state);
}
