/* SPDX-License-Identifier: MIT */
/*
 * The engine's lock, one for each address space. A vfork child shares it with another process, so
 * it must survive the end of either.
 */
#include "base/proc.h"
#include "engine/linux/process.h"
#include "engine/thread.h"

#include <time.h>

#define CHECK_OWNER_NS	50000000
#define MAX_FORK_CHECKS 100

/* This word is the lock, so that a holder that is killed at any instruction is known. */
static _Atomic(struct thread *) owner;
static atomic_uint has_waiters;

/* Neither a zombie nor a task that has gone has an executable. */
static bool was_killed(const struct thread *thread)
{
	char byte;

	return sys(SYS_readlink, PROC_PATH("%/exe", thread->tid), &byte, 1) == -ENOENT &&
	       sys(SYS_readlink, "/proc/self/exe", &byte, 1) > 0;
}

static bool try_to_take(struct thread *self)
{
	struct thread *nobody = NULL;

	return atomic_compare_exchange_strong(&owner, &nobody, self);
}

/* Return: false if it is time to look at the holder. */
static bool wait_to_take(struct thread *self)
{
	static const struct timespec patience = { .tv_nsec = CHECK_OWNER_NS };

	for (int spin = 0; spin < LOCK_SPINS; spin++) {
		if (!owner && try_to_take(self))
			return true;
		__builtin_ia32_pause();
	}
	do {
		has_waiters = true;
		if (try_to_take(self))
			return true;
	} while (sys(SYS_futex, &has_waiters, FUTEX_WAIT_PRIVATE, true, &patience) != -ETIMEDOUT);
	return false;
}

static void take(struct thread *self)
{
	for (int fork_checks = 0; !wait_to_take(self);) {
		struct thread *holder = owner;

		if (!holder || !holder->forks || !engine.has_served_memory)
			fork_checks = 0;
		else if (proc_state_of((uint32_t)holder->tid) != 'R' &&
			 ++fork_checks == MAX_FORK_CHECKS)
			engine_fail("a fork waits for its own process to read a userfaultfd event, "
				    "which is not supported");
		if (holder && holder->process != self->process && was_killed(holder) &&
		    atomic_compare_exchange_strong(&owner, &holder, self)) {
			/* It may have left a translation half done. */
			shapes_distrust();
			cache_flush();
			return;
		}
	}
}

static bool is_shut_out(const struct thread *thread)
{
	int allowed = thread->process->last_thread;

	return allowed && allowed != thread->tid;
}

void engine_lock(void)
{
	struct thread *self = thread_current();

	for (take(self); is_shut_out(self); take(self)) {
		int allowed = self->process->last_thread;

		engine_unlock();
		if (allowed)
			sys(SYS_futex, &self->process->last_thread, FUTEX_WAIT_PRIVATE, allowed);
	}
}

bool engine_try_lock(void)
{
	struct thread *self = thread_current();

	if (!try_to_take(self))
		return false;
	if (!is_shut_out(self))
		return true;
	engine_unlock();
	return false;
}

void engine_unlock(void)
{
	owner = NULL;
	if (has_waiters && atomic_exchange(&has_waiters, false))
		sys(SYS_futex, &has_waiters, FUTEX_WAKE_PRIVATE, 1);
}

void engine_shut_out_siblings(struct thread *thread, bool shut)
{
	thread->process->last_thread = shut ? thread->tid : 0;
	/* Only the counts of a thread that has left translated code can be attributed. */
	if (shut && engine.options.attributes && thread->process->nr_threads > 1) {
		cache_flush();
		totals_report_process(thread->process);
	}
	if (!shut)
		sys(SYS_futex, &thread->process->last_thread, FUTEX_WAKE_PRIVATE, INT32_MAX);
}
