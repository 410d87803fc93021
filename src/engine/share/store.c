/* SPDX-License-Identifier: MIT */
/* The image store's catalogue and locks. Only the holder of a slot's write lock sets its entry. */
#include "engine/share/store.h"

#include "base/proc.h"
#include "engine/translate/cache_state.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#define COLLAPSE 25 /* MADV_COLLAPSE */

static uint64_t entry_offset(int slot)
{
	return (uint64_t)slot * sizeof(struct store_entry);
}

static void read_catalogue(struct image_store *store)
{
	memset(store->entries, 0, sizeof(store->entries));
	sys(SYS_pread64, store->fd, store->entries, sizeof(store->entries), 0);
}

static bool write_entry(const struct image_store *store, int slot)
{
	return sys(SYS_pwrite64, store->fd, &store->entries[slot], sizeof(*store->entries),
		   entry_offset(slot)) == sizeof(*store->entries);
}

/* The lock belongs to the open file, which each mapping keeps open. */
static bool lock_slot(const struct image_store *store, int slot, short type)
{
	const struct flock lock = { .l_type = type, .l_start = slot, .l_len = 1 };

	return !sys(SYS_fcntl, store->fd, F_OFD_SETLK, &lock);
}

/* Whether the slot still has what our copy of its entry says. */
static bool is_current(const struct image_store *store, int slot)
{
	struct store_entry now = { 0 };

	sys(SYS_pread64, store->fd, &now, sizeof(now), entry_offset(slot));
	return !memcmp(&now, &store->entries[slot], offsetof(struct store_entry, shortfall));
}

int store_find(const struct image_store *store, uint64_t program, uint32_t setup,
	       unsigned int states)
{
	int found = -1;

	for (int slot = 0; slot < STORE_SLOTS; slot++) {
		const struct store_entry *entry = &store->entries[slot];

		if (entry->program == program && entry->setup == setup && (entry->state & states) &&
		    (found < 0 || entry->serial > store->entries[found].serial))
			found = slot;
	}
	return found;
}

bool store_hold(const struct image_store *store, int slot)
{
	return lock_slot(store, slot, F_RDLCK) && is_current(store, slot);
}

/* The slot stays locked if it has been emptied. */
bool store_drop(struct image_store *store, int slot)
{
	struct store_entry *entry = &store->entries[slot];
	const struct store_entry old = *entry;

	if (!lock_slot(store, slot, F_WRLCK))
		return false;
	/* In this order, a kill leaves neither an image with holes nor pages without an entry. */
	if (is_current(store, slot)) {
		entry->state = SLOT_FILLING;
		if (!entry->pages ||
		    (write_entry(store, slot) &&
		     !sys(SYS_fallocate, store->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
			  store_offset(slot), MAX_IMAGE_BYTES))) {
			*entry = (struct store_entry){ 0 };
			if (write_entry(store, slot))
				return true;
		}
	}
	*entry = old;
	lock_slot(store, slot, F_UNLCK);
	return false;
}

/* If a slot that is being filled can be locked, its writer was killed. */
static void drop_leftovers(struct image_store *store)
{
	for (int slot = 0; slot < STORE_SLOTS; slot++) {
		const struct store_entry *entry = &store->entries[slot];
		int newest = entry->state == SLOT_EMPTY
				     ? -1
				     : store_find(store, entry->program, entry->setup,
						  SLOT_READY | SLOT_SIGHTING);

		if ((entry->state == SLOT_FILLING || (newest >= 0 && newest != slot)) &&
		    store_drop(store, slot))
			lock_slot(store, slot, F_UNLCK);
	}
}

/* A write past the limit would bring the program a signal. */
static bool may_write_store(void)
{
	struct rlimit limit = { 0 };

	sys(SYS_getrlimit, RLIMIT_FSIZE, &limit);
	return limit.rlim_cur >= store_offset(STORE_SLOTS);
}

bool store_open(struct image_store *store, const struct store_access *access, bool for_writing)
{
	struct stat file = { 0 };

	if (for_writing && !may_write_store())
		return false;
	store->fd = sys(SYS_open, PROC_PATH("%/fd/%", access->holder, access->descriptor),
			(for_writing ? O_RDWR : O_RDONLY) | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	if (store->fd < 0)
		return false;
	/* The pid may be another process's by now. */
	if (sys(SYS_fstat, store->fd, &file) || file.st_dev != access->device ||
	    file.st_ino != access->inode) {
		store_close(store);
		return false;
	}
	read_catalogue(store);
	if (for_writing)
		drop_leftovers(store);
	return true;
}

void store_close(const struct image_store *store)
{
	sys(SYS_close, store->fd);
}

static uint64_t bytes_used(const struct image_store *store)
{
	uint64_t pages = 0;

	for (int slot = 0; slot < STORE_SLOTS; slot++)
		pages += store->entries[slot].pages;
	return pages * PAGE_BYTES;
}

/* Return: a locked slot, with @bytes to spare in the store; or -1. Empty ones count as oldest. */
static int make_room(struct image_store *store, uint64_t bytes)
{
	bool tried[STORE_SLOTS] = { false };

	for (int tries = 0; tries < STORE_SLOTS; tries++) {
		int oldest = -1;

		for (int slot = 0; slot < STORE_SLOTS; slot++)
			if (!tried[slot] && (oldest < 0 || store->entries[slot].serial <
								   store->entries[oldest].serial))
				oldest = slot;
		tried[oldest] = true;
		if (store_drop(store, oldest) && bytes_used(store) + bytes <= MAX_STORE_BYTES)
			return oldest;
	}
	return -1;
}

int store_take(struct image_store *store, struct store_entry entry)
{
	int slot;

	if (entry.pages > MAX_IMAGE_BYTES / PAGE_BYTES)
		return -1;
	for (slot = 0; slot < STORE_SLOTS; slot++)
		entry.serial = MAX(entry.serial, store->entries[slot].serial + 1);
	slot = make_room(store, entry.pages * PAGE_BYTES);
	if (slot < 0)
		return -1;
	store->entries[slot] = entry;
	if (!write_entry(store, slot))
		return -1;
	/* Of two that take room at once, one at least sees the other's entry now. */
	read_catalogue(store);
	if (bytes_used(store) <= MAX_STORE_BYTES)
		return slot;
	store_drop(store, slot);
	return -1;
}

/* Linux has this advice since 6.1, and heeds it for a memfd unless huge pages are denied. */
void store_use_huge_pages(const struct image_store *store, int slot)
{
	const uint64_t bytes = store->entries[slot].pages * PAGE_BYTES;
	const long room = sys(SYS_mmap, 0, 2 * HUGE_PAGE, PROT_NONE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	const uint64_t view = ((uint64_t)room + HUGE_PAGE - 1) & -HUGE_PAGE;

	if (sys_failed(room))
		return;
	/* The kernel leaves a range alone that has no page at all. */
	for (uint64_t at = store_offset(slot); at < store_offset(slot) + bytes; at += HUGE_PAGE)
		if (sys(SYS_pwrite64, store->fd, "", 1, at) != 1 ||
		    sys_failed(sys(SYS_mmap, view, HUGE_PAGE, PROT_READ, MAP_PRIVATE | MAP_FIXED,
				   store->fd, at)) ||
		    sys(SYS_madvise, view, HUGE_PAGE, COLLAPSE))
			break;
	sys(SYS_munmap, room, 2 * HUGE_PAGE);
}

void store_commit(struct image_store *store, int slot)
{
	store->entries[slot].state = SLOT_READY;
	write_entry(store, slot);
}

/* Without a lock: it is only advice. */
void store_add_shortfall(struct image_store *store, int slot, uint32_t fragments)
{
	uint32_t *shortfall = &store->entries[slot].shortfall;

	*shortfall += fragments;
	sys(SYS_pwrite64, store->fd, shortfall, sizeof(*shortfall),
	    entry_offset(slot) + offsetof(struct store_entry, shortfall));
}
