/* SPDX-License-Identifier: MIT */
/* Chooses the image that a process starts from, and whether it pays to leave another. */
#include "engine/share/sharing.h"

#include "base/hash.h"
#include "engine/instrument/counters.h"
#include "engine/linux/layout.h"
#include "engine/linux/process.h"
#include "engine/share/cache_image.h"
#include "engine/share/sources.h"
#include "engine/share/store.h"
#include "engine/translate/lookup.h"

#include <sched.h>

/* An image this small is mostly the loader and the C library, and costs next to nothing. */
#define SMALL_FRAGMENTS 8192

/* A program that adds less than this to another's image gets none of its own. */
#define MIN_NEW_FRAGMENTS 32

/* Saving so many fragments costs as much as translating one. */
#define SAVED_FOR_ONE 6

#define MAX_HUGE_BYTES (2 * HUGE_PAGE)

static struct store_access store_access;
static uint64_t program;
static uint32_t setup;
static bool started_tallying;
static uint32_t loaded_serial; /* of the program's own image, if it started from one */

static bool is_vfork_child(const struct thread *thread)
{
	return (thread->clone_flags & (CLONE_VM | CLONE_THREAD)) == CLONE_VM;
}

/* Whether a large program is saved only at its second run: `gcc -c` runs its compiler once. */
static bool waits_for_second_run(void)
{
	return store_access.depth == 1;
}

/* Return: the slot of the smallest image of any program, if that is small; or -1. */
static int find_borrowed(const struct image_store *store)
{
	uint32_t least = SMALL_FRAGMENTS;
	int found = -1;

	for (int slot = 0; slot < STORE_SLOTS; slot++) {
		const struct store_entry *entry = &store->entries[slot];

		if (entry->state == SLOT_READY && entry->setup == setup &&
		    entry->fragments < least && !entry->has_ended_tallying) {
			least = entry->fragments;
			found = slot;
		}
	}
	return found;
}

static void load(struct thread *thread)
{
	struct image_store store;
	int own, slot;

	if (!store_open(&store, &store_access, false))
		return;
	own = store_find(&store, program, setup, SLOT_READY | SLOT_SIGHTING);
	if (own < 0 && waits_for_second_run())
		sources_limit(SMALL_FRAGMENTS);
	if (own >= 0 && store.entries[own].state != SLOT_READY)
		own = -1;
	slot = own >= 0 ? own : find_borrowed(&store);
	if (slot >= 0 && store_hold(&store, slot) &&
	    cache_image_map(store.fd, store_offset(slot))) {
		cache_adopt_image();
		sources_adopt();
		lookup_adopt();
		counters_arm_all(thread);
		loaded_serial = own >= 0 ? store.entries[own].serial : 0;
	}
	store_close(&store);
}

void sharing_start(struct thread *thread, const struct store_access *store)
{
	const struct file_version executable = file_version_of(&layout.file);

	/* Which functions toggle depends on more than the files that hold them. */
	if (!store->descriptor || engine.options.toggles || engine.options.call_events)
		return;
	store_access = *store;
	started_tallying = cache.is_tallying;
	program = hash_bytes(&executable, sizeof(executable));
	setup = cache_image_setup();
	/* The command's first program finds no image, and ends too late to leave one. */
	if (!store->follows)
		return;
	sources_start();
	load(thread);
	if (!store->depth || store->read_only)
		sources_limit(0);
}

void sharing_forked(void)
{
	store_access.depth++;
	sources_translated = 0;
}

void engine_note_confinement(void)
{
	store_access.read_only = true;
}

static bool may_save(void)
{
	return !store_access.read_only && !sys_key.last;
}

struct store_access sharing_pass_on(const struct thread *thread)
{
	struct store_access next = store_access;

	next.depth += is_vfork_child(thread);
	next.follows = true;
	next.read_only = !may_save();
	return next;
}

/* Whether the cache would make a better image than the one in @slot, by enough. */
static bool improves_on(struct image_store *store, int slot)
{
	const struct store_entry *entry = &store->entries[slot];

	/* Jobs that ran side by side have translated much the same. */
	if (entry->serial != loaded_serial)
		return cache.nr_fragments > entry->fragments + entry->fragments / 4;
	/* Even a few new fragments make a process copy many pages. */
	store_add_shortfall(store, slot, sources_translated + MIN_NEW_FRAGMENTS);
	return entry->shortfall >= cache.nr_fragments / SAVED_FOR_ONE;
}

/* Return: what the store should get: an image to fill, a sighting, or nothing. */
static enum slot_state choose(struct image_store *store)
{
	const struct source_census census = sources_count();
	int slot = store_find(store, program, setup, SLOT_SIGHTING | SLOT_FILLING | SLOT_READY);

	if (census.unshared > census.awake)
		return SLOT_EMPTY;
	if (slot < 0)
		return waits_for_second_run() && cache.nr_fragments > SMALL_FRAGMENTS
			       ? SLOT_SIGHTING
			       : SLOT_FILLING;
	if (store->entries[slot].state == SLOT_SIGHTING)
		return SLOT_FILLING;
	if (!improves_on(store, slot))
		return SLOT_EMPTY;
	/* Most of its libraries have been replaced or moved, so the next starts afresh. */
	if (census.asleep > SMALL_FRAGMENTS && census.asleep > 3 * census.awake)
		return SLOT_SIGHTING;
	return SLOT_FILLING;
}

/*
 * One can take as long to get as a hundred processes gain by it. So they are for a small program
 * that has shown that it is run again and again.
 */
static bool deserves_huge_pages(void)
{
	return loaded_serial && cache_image_bytes() <= MAX_HUGE_BYTES;
}

static uint64_t image_bytes(void)
{
	const uint64_t bytes = cache_image_bytes();

	return deserves_huge_pages() ? (bytes + HUGE_PAGE - 1) & -HUGE_PAGE : bytes;
}

static void save(struct thread *thread, struct image_store *store)
{
	struct store_entry entry = { .program = program, .setup = setup, .state = choose(store) };
	int slot;

	if (entry.state == SLOT_EMPTY)
		return;
	if (entry.state == SLOT_FILLING) {
		cache_prepare_image();
		if (!sources_are_sound())
			return;
		sources_list_targets();
		entry.pages = MIN(image_bytes() / PAGE_BYTES, INT32_MAX) & INT32_MAX;
		entry.has_ended_tallying = started_tallying && !cache.is_tallying;
		entry.fragments = cache.nr_fragments;
	}
	slot = store_take(store, entry);
	if (slot < 0 || entry.state == SLOT_SIGHTING)
		return;
	totals_accumulate(thread); /* for the choice of later traces */
	if (deserves_huge_pages())
		store_use_huge_pages(store, slot);
	if (cache_image_write(store->fd, store_offset(slot)))
		store_commit(store, slot);
	else
		store_drop(store, slot);
}

void sharing_finish(struct thread *thread, bool exits)
{
	bool alone = thread->process->nr_threads == 1;
	struct image_store store;

	if (sources_translated < (loaded_serial ? 1 : MIN_NEW_FRAGMENTS) || !may_save() ||
	    !store_access.depth || is_vfork_child(thread))
		return;
	/* Another thread could close the store's descriptor, and open a file in its place. */
	if (!alone && (!exits || sys(SYS_unshare, CLONE_FILES)))
		return;
	countdowns_report(thread);
	engine_lock();
	if (may_save() && store_open(&store, &store_access, true)) {
		save(thread, &store);
		store_close(&store);
	}
	sources_translated = 0;
	engine_unlock();
}
