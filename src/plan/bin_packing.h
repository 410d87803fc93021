/* SPDX-License-Identifier: MIT */
/*
 * Bin packing with overlap: each set of items goes into one bin, and an item that several of a
 * bin's sets have takes room once. It knows no hardware.
 */
#ifndef PLAN_BIN_PACKING_H
#define PLAN_BIN_PACKING_H

#include "util/pool.h"

#include <stdbool.h>
#include <stdint.h>

#define BIN_RESOURCES 16

struct load {
	int16_t of[BIN_RESOURCES];
};

struct item_set {
	uint32_t *items; /* each once */
	size_t count;
};

struct bin_problem {
	const struct load *loads; /* of each item */
	size_t nr_items;
	struct load capacity;
	const struct item_set *sets; /* each fits in a bin by itself */
	size_t nr_sets;
	/* The last word on a bin that is within its capacity. The items come in any order. */
	bool (*accepts)(void *context, const struct item_set *bin);
	void *context;
};

static inline void item_set_add(struct item_set *set, uint32_t item)
{
	for (size_t i = 0; i < set->count; i++)
		if (set->items[i] == item)
			return;
	set->items[set->count++] = item;
}

static inline void load_add(struct load *restrict sum, const struct load *restrict load)
{
	for (size_t i = 0; i < BIN_RESOURCES; i++)
		sum->of[i] = (int16_t)(sum->of[i] + load->of[i]);
}

static inline void load_subtract(struct load *restrict sum, const struct load *restrict load)
{
	for (size_t i = 0; i < BIN_RESOURCES; i++)
		sum->of[i] = (int16_t)(sum->of[i] - load->of[i]);
}

static inline int load_excess(const struct load *load, const struct load *capacity)
{
	int16_t excess = 0;

	for (size_t i = 0; i < BIN_RESOURCES; i++) {
		int16_t over = (int16_t)(load->of[i] - capacity->of[i]);

		excess = (int16_t)(excess + (over > 0 ? over : 0));
	}
	return excess;
}

/* Return: the sets, largest first. */
const struct item_set **bins_sets_by_size(const struct bin_problem *problem, struct pool *pool);

/* Return: a number of bins that no packing can go below. */
size_t bins_lower_bound(const struct bin_problem *problem, struct pool *pool);

/*
 * Looks for the fewest bins, but no fewer than @enough, with a fixed effort and a fixed seed.
 * Return: how many it used. @bin_of gets each set's, numbered by their first sets.
 */
size_t bins_pack(const struct bin_problem *problem, size_t enough, size_t *bin_of,
		 struct pool *pool);

#endif
