/* SPDX-License-Identifier: MIT */
/*
 * The list of all memory that describes translated code. Another process of the run may start from
 * a copy of exactly this memory, at the same addresses. So whatever translated code or its records
 * need must be listed here, or be rebuilt from what is; and nothing listed may depend on a thread,
 * a process, or an address from engine_allocate().
 *
 * Listed memory may be a private mapping of a file, so engine_wipe() would not zero it.
 *
 * Call these before the program starts, or from an instrument's join(), and in an order that
 * depends only on the engine's options and the instrument sets.
 */
#ifndef ENGINE_TRANSLATE_CACHE_STATE_H
#define ENGINE_TRANSLATE_CACHE_STATE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HUGE_PAGE	(2UL << 20)
#define MAX_STATE_PARTS 64

/* Consecutive items. Those in use are copied, and the others must not matter, or be zero. */
struct state_part {
	void *start;
	size_t item_bytes;
	const volatile void *nr_items; /* a uint32_t that is itself listed; NULL for one item */
};

struct cache_state {
	uint64_t reserved, mapped; /* bytes below ENGINE_ADDRESS */
	uint32_t nr_parts;
	struct state_part parts[MAX_STATE_PARTS];
};

extern struct cache_state cache_state;

/* Return: zeroed memory at the same address in every process. It is not copied unless listed. */
void *cache_state_reserve(size_t size);

/* What is reserved before cache_init() calls this is mapped only then, all at once. */
void cache_state_map(void);

bool cache_state_contains(uint64_t address);

void cache_state_list(void *start, size_t item_bytes, const volatile void *nr_items);

/* Lists a static variable, or a member of one. */
#define CACHE_STATE(variable) cache_state_list((void *)&(variable), sizeof(variable), NULL)

/* Reserves and lists an array. */
void *cache_state_array(size_t max_items, size_t item_bytes, const volatile void *nr_items);

/* The same for an array with an item for each counter. */
void *cache_state_by_counter(size_t item_bytes);

/* Return: how much of @part is in use. */
size_t cache_state_bytes(const struct state_part *part);

#endif
