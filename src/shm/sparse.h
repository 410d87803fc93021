/* SPDX-License-Identifier: MIT */
/*
 * Under a limit on address space the shared memory is sparse. Nobody maps its large pools whole: a
 * runtime maps what its own threads use, at the usual addresses, and anyone else takes a short
 * view. Without such a limit everything is mapped already, and these calls cost nothing.
 */
#ifndef SHM_SPARSE_H
#define SHM_SPARSE_H

#include "shm/shm.h"

/* For a runtime: maps the pages of this range in their place. It may be repeated at any time. */
bool shm_map_range(struct shm *shm, void *start, size_t size);

/* Return: the item, at any address; or NULL if there is no room for it. */
void *shm_view(struct shm *shm, enum shm_pool pool, uint32_t index);
void shm_close_view(struct shm *shm, enum shm_pool pool, void *item);

struct counters_view {
	struct counter_table *table;
	struct thread_counters *counters;
};

/* Return: false if there is no room for them. In the supervisor that fails the run. */
bool shm_view_counters(struct shm *shm, const struct thread_record *thread,
		       struct counters_view *view);
void shm_close_counters(struct shm *shm, const struct counters_view *view);

#endif
