/* SPDX-License-Identifier: MIT */
/*
 * The image store: one memfd for the whole run, which the supervisor holds and never looks into. It
 * has a catalogue, and a slot for each image. A runtime opens it through /proc for the moment that
 * it loads or saves, which the kernel allows only to a process with all the supervisor's rights.
 * None keeps a descriptor or a shared mapping, so one that confines itself keeps no way to write.
 *
 * A slot is locked for reading by each process that maps it, until its last mapping goes, and for
 * writing while it is filled or emptied. Nobody waits for a lock, and anybody may be killed.
 */
#ifndef ENGINE_SHARE_STORE_H
#define ENGINE_SHARE_STORE_H

#include "base/sys.h"
#include "engine/linux/launch.h"

#define STORE_SLOTS	127
#define MAX_IMAGE_BYTES (128 * MIB)
#define MAX_STORE_BYTES (512 * MIB)

enum slot_state {
	SLOT_EMPTY = 0,
	SLOT_SIGHTING = 1, /* no image, but a note that the program has run */
	SLOT_FILLING = 2,
	SLOT_READY = 4,
};

struct store_entry {
	uint64_t program; /* a hash of its executable's version */
	uint32_t setup;	  /* a hash of what its code was translated for */
	uint32_t state;
	uint32_t serial; /* higher in newer entries */
	uint32_t pages : 31;
	uint32_t has_ended_tallying : 1; /* so another program should not borrow it */
	uint32_t fragments;
	uint32_t shortfall; /* what processes that started from it have had to translate */
};

struct image_store {
	long fd;
	struct store_entry entries[STORE_SLOTS]; /* as they were at a recent moment */
};

static inline uint64_t store_offset(int slot)
{
	return (uint64_t)(slot + 1) * MAX_IMAGE_BYTES;
}

/* A writer first drops what has a successor and is no longer held. */
bool store_open(struct image_store *store, const struct store_access *access, bool for_writing);
void store_close(const struct image_store *store);

/* Return: the newest slot for the program that is in one of @states; or -1. */
int store_find(const struct image_store *store, uint64_t program, uint32_t setup,
	       unsigned int states);

/* Keeps the image in @slot as it is. Return: false if it is not the one in the entry any more. */
bool store_hold(const struct image_store *store, int slot);

/*
 * Takes a slot for @entry, and makes room by dropping the oldest images that nobody holds.
 * Return: the slot, or -1.
 */
int store_take(struct image_store *store, struct store_entry entry);

/* Before a taken slot is filled. An image in huge pages is three times as quick to map. */
void store_use_huge_pages(const struct image_store *store, int slot);

/* A taken slot is filled, or given up. */
void store_commit(struct image_store *store, int slot);
bool store_drop(struct image_store *store, int slot);

void store_add_shortfall(struct image_store *store, int slot, uint32_t fragments);

#endif
