/* SPDX-License-Identifier: MIT */
/*
 * A lower bound for a bin packing. Sets of which no two can share a bin need a bin each. An item
 * that several of them have then takes room several times, and every other item at least once.
 */
#include "plan/bin_packing.h"

#include "base/minmax.h"
#include "util/memory.h"

#include <stdlib.h>
#include <string.h>

#define MAX_CANDIDATES 512
#define MAX_STARTS     128

struct bound {
	const struct bin_problem *problem;
	const struct item_set **candidates; /* the largest sets, largest first */
	size_t nr_candidates;
	bool *clashes; /* of each candidate with each */
	uint32_t *copies;
	struct item_set both;
};

static int by_falling_size(const void *left, const void *right)
{
	const struct item_set *a = *(const struct item_set *const *)left;
	const struct item_set *b = *(const struct item_set *const *)right;

	return a->count != b->count ? ORDER_OF(b->count, a->count) : ORDER_OF(a, b);
}

const struct item_set **bins_sets_by_size(const struct bin_problem *problem, struct pool *pool)
{
	const struct item_set **sorted =
		pool_array(pool, problem->nr_sets, sizeof(struct item_set *));

	for (size_t i = 0; i < problem->nr_sets; i++)
		sorted[i] = &problem->sets[i];
	qsort(sorted, problem->nr_sets, sizeof(struct item_set *), by_falling_size);
	return sorted;
}

static bool clash(struct bound *bound, const struct item_set *a, const struct item_set *b)
{
	const struct bin_problem *problem = bound->problem;
	struct item_set *both = &bound->both;
	struct load load = { 0 };

	memcpy(both->items, a->items, a->count * sizeof(*a->items));
	both->count = a->count;
	for (size_t i = 0; i < b->count; i++)
		item_set_add(both, b->items[i]);
	for (size_t i = 0; i < both->count; i++)
		load_add(&load, &problem->loads[both->items[i]]);
	return load_excess(&load, &problem->capacity) || !problem->accepts(problem->context, both);
}

static size_t bins_for_volume(const struct bound *bound)
{
	const struct bin_problem *problem = bound->problem;
	size_t most = 0;

	for (size_t resource = 0; resource < BIN_RESOURCES; resource++) {
		size_t volume = 0, capacity = (size_t)problem->capacity.of[resource];

		for (size_t item = 0; item < problem->nr_items; item++)
			volume += bound->copies[item] * (size_t)problem->loads[item].of[resource];
		if (capacity && (volume + capacity - 1) / capacity > most)
			most = (volume + capacity - 1) / capacity;
	}
	return most;
}

static void count_each_item_once(struct bound *bound)
{
	for (size_t i = 0; i < bound->problem->nr_sets; i++) {
		const struct item_set *set = &bound->problem->sets[i];

		for (size_t j = 0; j < set->count; j++)
			bound->copies[set->items[j]] += !bound->copies[set->items[j]];
	}
}

/* Grows a clique from @start, always by the candidate that leaves the most others open. */
static size_t bound_from(struct bound *bound, size_t start, size_t *open)
{
	size_t count = bound->nr_candidates, nr_open = count, clique = 0, volume;

	memset(bound->copies, 0, bound->problem->nr_items * sizeof(*bound->copies));
	for (size_t i = 0; i < count; i++)
		open[i] = i;
	for (size_t chosen = start; nr_open; clique++) {
		size_t left = 0, best_degree = 0;

		for (size_t i = 0; i < bound->candidates[chosen]->count; i++)
			bound->copies[bound->candidates[chosen]->items[i]]++;
		for (size_t i = 0; i < nr_open; i++)
			if (bound->clashes[chosen * count + open[i]])
				open[left++] = open[i];
		nr_open = left;
		for (size_t i = 0; i < nr_open; i++) {
			size_t degree = 1;

			for (size_t j = 0; j < nr_open; j++)
				degree += bound->clashes[open[i] * count + open[j]];
			if (degree > best_degree) {
				best_degree = degree;
				chosen = open[i];
			}
		}
	}
	count_each_item_once(bound);
	volume = bins_for_volume(bound);
	return MAX(volume, clique);
}

size_t bins_lower_bound(const struct bin_problem *problem, struct pool *pool)
{
	size_t count = MIN(problem->nr_sets, MAX_CANDIDATES);
	struct bound bound = {
		.problem = problem,
		.candidates = bins_sets_by_size(problem, pool),
		.nr_candidates = count,
		.clashes = pool_array(pool, count * count, sizeof(bool)),
		.copies = pool_array(pool, problem->nr_items, sizeof(uint32_t)),
		.both.items = pool_array(pool, problem->nr_items, sizeof(uint32_t)),
	};
	size_t *open = pool_array(pool, count, sizeof(*open)), best = 0, nr_clashes = 0, starts;

	for (size_t i = 0; i < count; i++) {
		for (size_t j = 0; j < i; j++) {
			bool clashes = clash(&bound, bound.candidates[i], bound.candidates[j]);

			bound.clashes[i * count + j] = bound.clashes[j * count + i] = clashes;
			nr_clashes += clashes;
		}
	}
	/* The denser the clashes, the longer each start takes. */
	starts = MAX_STARTS / (1 + nr_clashes / (MAX_CANDIDATES * 16)) + 1;
	for (size_t start = 0; start < count && start < starts; start++) {
		size_t found = bound_from(&bound, start, open);

		best = MAX(best, found);
	}
	return best;
}
