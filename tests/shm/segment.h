/* SPDX-License-Identifier: MIT */
/* A small shared memory, and records in it, for tests that play both runtime and supervisor. */
#ifndef TESTS_SHM_SEGMENT_H
#define TESTS_SHM_SEGMENT_H

#include "shm/access.h"
#include "support/testing.h"

#include <unistd.h>

/* Not a multiple of 64, so a pool ends within a word of its bitmap. */
#define LIVE_THREADS 70

static inline struct shm *segment_new(void)
{
	int error;
	struct shm *shm = shm_create(LIVE_THREADS, true, false, &error);

	assert_non_null(shm);
	return shm;
}

static inline struct process_record *segment_add_process(struct shm *shm, int pid)
{
	struct process_record *process =
		shm_item(shm, POOL_PROCESSES, shm_take(shm, POOL_PROCESSES));

	process->table = shm_take(shm, POOL_TABLES);
	shm->table_users[process->table]++;
	process->pid = pid;
	process->state = PROCESS_RUNNING;
	return process;
}

static inline struct thread_record *segment_add_thread(struct shm *shm,
						       struct process_record *process)
{
	struct thread_record *thread = shm_item(shm, POOL_THREADS, shm_take(shm, POOL_THREADS));

	thread->process = shm_index(shm, POOL_PROCESSES, process);
	thread->counters = shm_take(shm, POOL_COUNTERS);
	thread->state = THREAD_LIVE;
	process->nr_threads++;
	return thread;
}

#endif
