/* SPDX-License-Identifier: MIT */
/* Maps parts of a sparse shared memory, with no descriptor of it. */
#include "shm/sparse.h"

#include "base/sys.h"

#include <sys/mman.h>

/* A shared mapping can be duplicated at any length, and the duplicate then given another offset. */
static void *map_anywhere(struct shm *shm, uint64_t offset, size_t size)
{
	long address = sys(SYS_mremap, &shm->ring_sequence, 0, size, MREMAP_MAYMOVE);

	if (sys_failed(address))
		return NULL;
	if (sys(SYS_remap_file_pages, address, size, 0, offset / PAGE_BYTES, MAP_NONBLOCK)) {
		sys(SYS_munmap, address, size);
		return NULL;
	}
	sys(SYS_madvise, address, size, MADV_DONTDUMP);
	return (void *)address;
}

bool shm_map_range(struct shm *shm, void *start, size_t size)
{
	uint64_t first = page_down((uint64_t)start),
		 bytes = page_up((uint64_t)start + size) - first;
	void *part;

	if (!shm->is_sparse || !size)
		return true;
	/* It is moved in ready, since another thread may be using the range. */
	part = map_anywhere(shm, first - (uint64_t)shm, bytes);
	if (part &&
	    sys_failed(sys(SYS_mremap, part, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, first))) {
		sys(SYS_munmap, part, bytes);
		return false;
	}
	return part;
}

void *shm_view(struct shm *shm, enum shm_pool pool, uint32_t index)
{
	void *item = shm_item(shm, pool, index);

	return shm->is_sparse
		       ? map_anywhere(shm, (uint64_t)item - (uint64_t)shm, shm->pools[pool].stride)
		       : item;
}

void shm_close_view(struct shm *shm, enum shm_pool pool, void *item)
{
	if (shm->is_sparse && item)
		sys(SYS_munmap, item, shm->pools[pool].stride);
}

bool shm_view_counters(struct shm *shm, const struct thread_record *thread,
		       struct counters_view *view)
{
	view->table = shm_view(shm, POOL_TABLES, shm_process_of(shm, thread)->table);
	view->counters = shm_view(shm, POOL_COUNTERS, thread->counters);
	if (view->table && view->counters)
		return true;
	shm_close_counters(shm, view);
	/* A runtime only wipes them, and can do without. */
	if (sys(SYS_getpid) == shm->supervisor)
		shm_fail(shm, "not enough address space to read the counts; is ulimit -v set?");
	return false;
}

void shm_close_counters(struct shm *shm, const struct counters_view *view)
{
	shm_close_view(shm, POOL_TABLES, view->table);
	shm_close_view(shm, POOL_COUNTERS, view->counters);
}
