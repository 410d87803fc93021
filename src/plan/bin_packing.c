/* SPDX-License-Identifier: MIT */
/*
 * Bin packing by simulated annealing: packs greedily, then takes one bin away at a time and anneals
 * the excess out of the others. All of it is whole numbers, so that every machine finds the same
 * packing.
 */
#include "plan/bin_packing.h"

#include <string.h>

/* Effort is counted in moves, and grows with the square of the sets up to a limit. */
#define EFFORT_A_PAIR	400
#define MAX_EFFORT	2500000
#define QUESTION_EFFORT 6 /* of asking accepts() */

/*
 * A packing costs the bulk of each copy of an item, which draws sets that share items together, and
 * this much for each unit of excess. Each unit of cost makes a move 8 times less likely to be
 * taken.
 */
#define EXCESS_COST	5
#define BITS_A_UNIT	3
#define LONGEST_CLIMB	10
#define SHARING_PERCENT 90 /* of the moves go to a bin that has one of the set's items */

/* Lest the search get stuck, that factor is 2 instead of 8 for a part of each period. */
#define HEAT_PERIOD 16384
#define HEAT_LENGTH 4096

#define SEED UINT64_C(0x9E3779B97F4A7C15)

struct bin {
	struct load load;
	int excess;
	int bulk;	/* of its items, which is less the more they are shared */
	uint16_t *uses; /* by its sets, of each item */
	uint32_t *sets;
	size_t nr_sets;
};

struct bin_search {
	const struct bin_problem *problem;
	const struct item_set **sets; /* those that are part of no other, largest first */
	size_t nr_sets;
	size_t *host_of; /* for each of the problem's sets, the one here that has all of it */
	int *bulks;	 /* of each item */
	struct bin *bins;
	size_t nr_bins;
	uint32_t *bin_of;
	int excess; /* of all bins */
	bool asks;  /* accepts() has refused a bin within capacity, so ask it at every move */
	struct item_set scratch;
	bool *marks; /* of each item, all false between uses */
	uint64_t random;
	uint64_t effort;
};

static uint32_t random_bits(struct bin_search *search)
{
	search->random = search->random * UINT64_C(6364136223846793005) + 1;
	return (uint32_t)(search->random >> 32);
}

static size_t random_below(struct bin_search *search, size_t limit)
{
	return (size_t)((uint64_t)random_bits(search) * limit >> 32);
}

static bool is_accepted(struct bin_search *search, const struct bin *bin)
{
	struct item_set *items = &search->scratch;

	items->count = 0;
	for (size_t i = 0; i < bin->nr_sets; i++) {
		const struct item_set *set = search->sets[bin->sets[i]];

		for (size_t j = 0; j < set->count; j++) {
			if (!search->marks[set->items[j]])
				items->items[items->count++] = set->items[j];
			search->marks[set->items[j]] = true;
		}
	}
	for (size_t i = 0; i < items->count; i++)
		search->marks[items->items[i]] = false;
	search->effort += QUESTION_EFFORT;
	return search->problem->accepts(search->problem->context, items);
}

static int excess_of(struct bin_search *search, const struct bin *bin)
{
	int excess = load_excess(&bin->load, &search->problem->capacity);

	return excess ? excess : search->asks && !is_accepted(search, bin);
}

static void put(struct bin_search *search, struct bin *bin, uint32_t index)
{
	const struct item_set *set = search->sets[index];

	for (size_t i = 0; i < set->count; i++) {
		if (bin->uses[set->items[i]]++)
			continue;
		load_add(&bin->load, &search->problem->loads[set->items[i]]);
		bin->bulk += search->bulks[set->items[i]];
	}
	bin->sets[bin->nr_sets++] = index;
	search->bin_of[index] = (uint32_t)(bin - search->bins);
}

static void take(struct bin_search *search, struct bin *bin, uint32_t index)
{
	const struct item_set *set = search->sets[index];
	size_t position = bin->nr_sets - 1;

	for (size_t i = 0; i < set->count; i++) {
		if (--bin->uses[set->items[i]])
			continue;
		load_subtract(&bin->load, &search->problem->loads[set->items[i]]);
		bin->bulk -= search->bulks[set->items[i]];
	}
	while (bin->sets[position] != index)
		position--;
	bin->sets[position] = bin->sets[--bin->nr_sets];
}

static void set_excess(struct bin_search *search, struct bin *bin, int excess)
{
	search->excess += excess - bin->excess;
	bin->excess = excess;
}

/* Return: the bin in which set @index costs least; with @must_fit, NULL if it fits in none. */
static struct bin *best_bin(struct bin_search *search, uint32_t index, bool must_fit)
{
	struct bin *best = NULL;
	int least = 0;

	for (struct bin *bin = search->bins; bin < search->bins + search->nr_bins; bin++) {
		int cost = -bin->bulk, excess;

		put(search, bin, index);
		excess = excess_of(search, bin);
		cost += bin->bulk + EXCESS_COST * (excess - bin->excess);
		if ((!best || cost < least) &&
		    !(must_fit && (excess || !is_accepted(search, bin)))) {
			best = bin;
			least = cost;
		}
		take(search, bin, index);
	}
	return best;
}

static void pack_greedily(struct bin_search *search, struct pool *pool)
{
	for (uint32_t index = 0; index < search->nr_sets; index++) {
		struct bin *bin = best_bin(search, index, true);

		if (!bin) {
			bin = &search->bins[search->nr_bins++];
			bin->uses = pool_array(pool, search->problem->nr_items, sizeof(*bin->uses));
			bin->sets = pool_array(pool, search->nr_sets, sizeof(*bin->sets));
		}
		put(search, bin, index);
	}
}

/* Deals the sets of the emptiest bin to the others, where they need not fit. */
static void remove_bin(struct bin_search *search)
{
	struct bin *emptiest = search->bins, removed;

	for (struct bin *bin = search->bins; bin < search->bins + search->nr_bins; bin++)
		if (bin->bulk < emptiest->bulk)
			emptiest = bin;
	removed = *emptiest;
	*emptiest = search->bins[--search->nr_bins];
	for (size_t i = 0; i < emptiest->nr_sets; i++)
		search->bin_of[emptiest->sets[i]] = (uint32_t)(emptiest - search->bins);
	for (size_t i = 0; i < removed.nr_sets; i++) {
		struct bin *bin = best_bin(search, removed.sets[i], false);

		put(search, bin, removed.sets[i]);
		set_excess(search, bin, excess_of(search, bin));
	}
}

static void exchange(struct bin_search *search, struct bin *from, struct bin *to, uint32_t going,
		     const uint32_t *coming)
{
	take(search, from, going);
	put(search, to, going);
	if (!coming)
		return;
	take(search, to, *coming);
	put(search, from, *coming);
}

static uint32_t any_set_in(struct bin_search *search, const struct bin *bin)
{
	return bin->sets[random_below(search, bin->nr_sets)];
}

/* Return: a set to move; half of the time, from a bin that overflows. */
static uint32_t choose_going(struct bin_search *search)
{
	size_t index = random_below(search, search->nr_bins);

	if (random_below(search, 2))
		return (uint32_t)random_below(search, search->nr_sets);
	while (!search->bins[index].excess)
		index = index + 1 < search->nr_bins ? index + 1 : 0;
	return any_set_in(search, &search->bins[index]);
}

static uint32_t choose_other(struct bin_search *search, uint32_t going)
{
	const struct item_set *set = search->sets[going];
	uint32_t item = set->items[random_below(search, set->count)];
	size_t index = random_below(search, search->nr_bins);

	if (!search->bulks[item] || random_below(search, 100) >= SHARING_PERCENT)
		return any_set_in(search, &search->bins[index]);
	for (size_t i = 0; i < search->nr_bins; i++) {
		if (search->bins[index].uses[item] && index != search->bin_of[going])
			break;
		index = index + 1 < search->nr_bins ? index + 1 : 0;
	}
	return any_set_in(search, &search->bins[index]);
}

/* Moves a set to another bin, or swaps two, and mostly takes that back if it is for the worse. */
static void try_move(struct bin_search *search)
{
	uint32_t going = choose_going(search), other = choose_other(search, going);
	struct bin *from = &search->bins[search->bin_of[going]];
	struct bin *to = &search->bins[search->bin_of[other]];
	const uint32_t *coming = random_below(search, 2) ? &other : NULL;
	int rise = -from->bulk - to->bulk, from_excess, to_excess;
	int bits = search->effort++ % HEAT_PERIOD < HEAT_LENGTH ? 1 : BITS_A_UNIT;

	if (from == to || (!coming && from->nr_sets == 1))
		return;
	exchange(search, from, to, going, coming);
	from_excess = excess_of(search, from);
	to_excess = excess_of(search, to);
	rise += from->bulk + to->bulk +
		EXCESS_COST * (from_excess - from->excess + to_excess - to->excess);
	if (rise > 0 && (rise > LONGEST_CLIMB || random_bits(search) >> (32 - bits * rise))) {
		exchange(search, to, from, going, coming);
		return;
	}
	set_excess(search, from, from_excess);
	set_excess(search, to, to_excess);
}

static bool all_are_accepted(struct bin_search *search)
{
	for (struct bin *bin = search->bins; bin < search->bins + search->nr_bins; bin++) {
		if (!is_accepted(search, bin)) {
			search->asks = true;
			set_excess(search, bin, 1);
		}
	}
	return !search->excess;
}

static bool anneal(struct bin_search *search, uint64_t most_effort)
{
	while (search->excess || !all_are_accepted(search)) {
		if (search->effort >= most_effort)
			return false;
		try_move(search);
	}
	return true;
}

static void keep_packing(const struct bin_search *search, size_t *bin_of, size_t *numbers)
{
	size_t next = 0;

	memset(numbers, 0, search->nr_bins * sizeof(*numbers));
	for (size_t i = 0; i < search->problem->nr_sets; i++) {
		size_t *number = &numbers[search->bin_of[search->host_of[i]]];

		if (!*number)
			*number = ++next;
		bin_of[i] = *number - 1;
	}
}

static size_t find_host(struct bin_search *search, const struct item_set *set)
{
	size_t host;

	for (size_t i = 0; i < set->count; i++)
		search->marks[set->items[i]] = true;
	for (host = 0; host < search->nr_sets; host++) {
		size_t shared = 0;

		for (size_t i = 0; i < search->sets[host]->count; i++)
			shared += search->marks[search->sets[host]->items[i]];
		if (shared == set->count)
			break;
	}
	for (size_t i = 0; i < set->count; i++)
		search->marks[set->items[i]] = false;
	return host;
}

static void choose_sets(struct bin_search *search, struct pool *pool)
{
	const struct bin_problem *problem = search->problem;
	const struct item_set **sorted = bins_sets_by_size(problem, pool);

	for (size_t i = 0; i < problem->nr_sets; i++) {
		size_t host = find_host(search, sorted[i]);

		search->host_of[sorted[i] - problem->sets] = host;
		if (host == search->nr_sets)
			search->sets[search->nr_sets++] = sorted[i];
	}
}

/* An item's bulk is its load on the scarcest resource. */
static void weigh_items(struct bin_search *search)
{
	const struct bin_problem *problem = search->problem;
	int scarcest_total = 0, scarcest_capacity = 1;

	for (size_t resource = 0; resource < BIN_RESOURCES; resource++) {
		int total = 0;

		for (size_t item = 0; item < problem->nr_items; item++)
			total += problem->loads[item].of[resource];
		if (!problem->capacity.of[resource] ||
		    total * scarcest_capacity <= scarcest_total * problem->capacity.of[resource])
			continue;
		scarcest_total = total;
		scarcest_capacity = problem->capacity.of[resource];
		for (size_t item = 0; item < problem->nr_items; item++)
			search->bulks[item] = problem->loads[item].of[resource];
	}
}

size_t bins_pack(const struct bin_problem *problem, size_t enough, size_t *bin_of,
		 struct pool *pool)
{
	struct bin_search search = {
		.problem = problem,
		.sets = pool_array(pool, problem->nr_sets, sizeof(struct item_set *)),
		.host_of = pool_array(pool, problem->nr_sets, sizeof(size_t)),
		.bulks = pool_array(pool, problem->nr_items, sizeof(int)),
		.bins = pool_array(pool, problem->nr_sets, sizeof(struct bin)),
		.bin_of = pool_array(pool, problem->nr_sets, sizeof(uint32_t)),
		.scratch.items = pool_array(pool, problem->nr_items, sizeof(uint32_t)),
		.marks = pool_array(pool, problem->nr_items, sizeof(bool)),
		.random = SEED,
	};
	size_t *numbers = pool_array(pool, problem->nr_sets, sizeof(*numbers)), fewest;
	uint64_t effort;

	choose_sets(&search, pool);
	weigh_items(&search);
	effort = EFFORT_A_PAIR * search.nr_sets * search.nr_sets;
	pack_greedily(&search, pool);
	search.effort = HEAT_LENGTH;
	do {
		fewest = search.nr_bins;
		keep_packing(&search, bin_of, numbers);
		if (fewest <= enough || fewest <= 1)
			break;
		remove_bin(&search);
	} while (anneal(&search, effort < MAX_EFFORT ? effort : MAX_EFFORT));
	return fewest;
}
