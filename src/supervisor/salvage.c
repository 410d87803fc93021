/* SPDX-License-Identifier: MIT */
/* Reads a thread's counters, listings and unsent misses from the shared memory. */
#include "supervisor/salvage.h"

#include "base/array.h"
#include "engine/listing.h"
#include "shm/ring_profile.h"
#include "shm/sparse.h"
#include "util/memory.h"

#include <stdlib.h>
#include <string.h>

struct salvage {
	struct ring_entry entry;
	uint64_t owner;
	ring_callback *callback;
	void *context;
};

static void send(struct salvage *salvage, uint32_t kind, const void *items, size_t size)
{
	struct ring_batch *batch = memory_zeroed(1, sizeof(*batch) + size);

	batch->owner = salvage->owner;
	memcpy(batch->items, items, size);
	salvage->entry.kind = kind;
	salvage->entry.body = batch;
	salvage->entry.size = (uint32_t)(sizeof(*batch) + size);
	salvage->callback(salvage->context, &salvage->entry);
	free(batch);
}

static void send_executions(void *salvage, const struct execution *executions, size_t count)
{
	send(salvage, RING_EXECUTIONS, executions, count * sizeof(*executions));
}

static void salvage_counters(struct salvage *salvage, struct shm *shm,
			     const struct counter_table *table,
			     const struct thread_counters *counters)
{
	struct execution_batch batch = { .deliver = send_executions,
					 .context = salvage,
					 .by_runs = shm->options.profile_runs,
					 .rounds = shm->options.profile_rounds };
	uint32_t size = *(const volatile uint32_t *)&table->listed, *listings, *listing_of;

	if (counters->being_attributed || size > COUNTERS_LISTING_WORDS ||
	    counters_next_used(table, counters, 0) == MAX_SITE_COUNTERS)
		return;
	/* A copy cannot change once it has been checked. */
	listings = memcpy(memory_zeroed(size, sizeof(*listings)), table->listings,
			  size * sizeof(*listings));
	listing_of = memory_zeroed(MAX_SITE_COUNTERS, sizeof(*listing_of));
	if (listings_index(listings, size, listing_of))
		batch_add_counters(&batch, table, counters, listings, listing_of);
	batch_flush(&batch);
	free(listing_of);
	free(listings);
}

static void salvage_misses(struct salvage *salvage, struct unsent_misses *misses)
{
	uint32_t nr_waiting = *(volatile uint32_t *)&misses->nr_waiting;
	size_t count = 0;

	if (!misses->has_recent)
		return;
	/* A full queue is being sent, and may be in the ring already. */
	if (nr_waiting < WAITING_MISSES)
		send(salvage, RING_MISSES, misses->waiting, nr_waiting * sizeof(*misses->waiting));
	for (size_t i = 0; i < ARRAY_SIZE(misses->recent); i++)
		if (misses->recent[i].times)
			misses->recent[count++] = misses->recent[i];
	send(salvage, RING_MISSES, misses->recent, count * sizeof(*misses->recent));
	memset(misses, 0, sizeof(*misses));
}

void salvage_thread(struct shm *shm, const struct thread_record *thread, struct ring_entry entry,
		    ring_callback *callback, void *context)
{
	struct salvage salvage = { entry, shm_index(shm, POOL_THREADS, thread), callback, context };
	struct unsent_misses *misses;
	struct counters_view view;

	if (!shm->options.profile || thread->state != THREAD_LIVE || !thread->counted)
		return;
	if (!shm_view_counters(shm, thread, &view))
		return;
	salvage_counters(&salvage, shm, view.table, view.counters);
	shm_close_counters(shm, &view);
	if (!shm->setup.simulator.flags)
		return;
	misses = shm_view(shm, POOL_MISSES, shm_index(shm, POOL_THREADS, thread));
	if (misses)
		salvage_misses(&salvage, misses);
	shm_close_view(shm, POOL_MISSES, misses);
}
