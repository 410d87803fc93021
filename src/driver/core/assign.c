/* SPDX-License-Identifier: MIT */
/* Counter assignment: a fast path that moves nothing, then a matching of least cost. */
#include "assign.h"

/* One move outweighs the preferences of all requests together. */
#define COST_FIXED   1
#define COST_GENERAL 2
#define COST_MOVE    (COST_GENERAL * MAX_REQUESTS + 1)

struct matching {
	const struct request *requests;
	unsigned int count;
	uint64_t for_singles; /* the counters on offer */
	uint64_t for_pairs;
	uint64_t taken;
	int cost;
	uint8_t counter[MAX_REQUESTS];
	uint8_t owner[NR_COUNTERS]; /* valid where taken */
};

static uint64_t footprint(const struct request *request, unsigned int counter)
{
	return (request->pair ? UINT64_C(3) : 1) << counter;
}

static bool may_return(const struct request *request, uint64_t allowed)
{
	return request->previous != NO_COUNTER && (allowed & BIT(request->previous));
}

static uint64_t still_free(const struct request *request, uint64_t taken)
{
	return request->allowed & ~(request->pair ? taken | taken >> 1 : taken);
}

/* Running events stay. The others go back to where they were, or to any free counter. */
static bool place_without_moves(const struct request *requests, unsigned int count,
				unsigned int max_general, uint8_t *counter)
{
	uint64_t taken = 0;
	unsigned int general = 0;

	for (unsigned int i = 0; i < count; i++) {
		const struct request *request = &requests[i];

		if (!request->running)
			continue;
		if (!may_return(request, still_free(request, taken)))
			return false;
		counter[i] = request->previous;
		taken |= footprint(request, counter[i]);
	}
	for (unsigned int i = 0; i < count; i++) {
		const struct request *request = &requests[i];

		if (!request->running) {
			uint64_t vacant = still_free(request, taken);
			uint64_t fixed = vacant & ~GENERAL_COUNTERS;

			if (!vacant)
				return false;
			counter[i] = may_return(request, vacant)
					     ? request->previous
					     : (uint8_t)lowest_bit(fixed ? fixed : vacant);
			taken |= footprint(request, counter[i]);
		}
		general += (GENERAL_COUNTERS & BIT(counter[i])) != 0;
	}
	return general <= max_general;
}

static int cost(const struct request *request, uint64_t counter)
{
	if (counter == request->previous)
		return 0;
	return (request->running ? COST_MOVE : 0) +
	       (GENERAL_COUNTERS & BIT(counter) ? COST_GENERAL : COST_FIXED);
}

static uint64_t choices(const struct matching *matching, unsigned int index)
{
	const struct request *request = &matching->requests[index];

	return request->allowed & (request->pair ? matching->for_pairs : matching->for_singles);
}

static void put(struct matching *matching, unsigned int index, unsigned int counter)
{
	matching->counter[index] = (uint8_t)counter;
	matching->owner[counter] = (uint8_t)index;
	matching->taken |= BIT(counter);
}

/* The cheapest known way to empty each counter for the newcomer, and who would then take it. */
struct paths {
	uint64_t reached;
	int16_t cost[NR_COUNTERS];
	uint8_t taker[NR_COUNTERS];
};

/* Returns the counters that became cheaper by sending request @index there. */
static uint64_t relax(const struct matching *matching, struct paths *paths, unsigned int index,
		      int so_far)
{
	uint64_t improved = 0;

	for_each_bit(counter, choices(matching, index)) {
		int total = so_far + cost(&matching->requests[index], counter);

		if ((paths->reached & BIT(counter)) && total >= paths->cost[counter])
			continue;
		paths->cost[counter] = (int16_t)total;
		paths->taker[counter] = (uint8_t)index;
		improved |= BIT(counter);
	}
	paths->reached |= improved;
	return improved;
}

/*
 * Adds one request along the cheapest chain of displacements (Bellman-Ford). A matching of least
 * cost stays one, and so has no cycle of negative cost.
 */
static bool augment(struct matching *matching, unsigned int newcomer)
{
	struct paths paths = { 0 };
	unsigned int end = NO_COUNTER;
	uint64_t wave = relax(matching, &paths, newcomer, 0);

	while (wave) {
		uint64_t next = 0;

		for_each_bit(counter, wave & matching->taken) {
			unsigned int owner = matching->owner[counter];
			int refund = cost(&matching->requests[owner], counter);

			next |= relax(matching, &paths, owner, paths.cost[counter] - refund);
		}
		wave = next;
	}
	for_each_bit(counter, paths.reached & ~matching->taken)
		if (end == NO_COUNTER || paths.cost[counter] < paths.cost[end])
			end = (unsigned int)counter;
	if (end == NO_COUNTER)
		return false;

	matching->cost += paths.cost[end];
	while (end != NO_COUNTER) {
		unsigned int index = paths.taker[end];
		unsigned int vacated = matching->counter[index];

		put(matching, index, end);
		end = vacated;
	}
	return true;
}

static bool match(struct matching *matching)
{
	matching->taken = 0;
	matching->cost = 0;
	for (unsigned int i = 0; i < matching->count; i++) {
		const struct request *request = &matching->requests[i];

		matching->counter[i] = NO_COUNTER;
		if (may_return(request, choices(matching, i) & ~matching->taken))
			put(matching, i, request->previous);
	}
	for (unsigned int i = 0; i < matching->count; i++)
		if (matching->counter[i] == NO_COUNTER && !augment(matching, i))
			return false;
	return true;
}

/* The next larger subset of @set with @size bits, or 0 after the last. */
static uint64_t next_subset(uint64_t subset, uint64_t set, unsigned int size)
{
	do
		subset = (subset - set) & set;
	while (subset && count_bits(subset) != size);
	return subset;
}

/*
 * A matching can express neither pairs nor a limit on general counters. So this tries every
 * choice of the general counters to use, and of those among them that go to pairs. Real parts
 * have at most six such choices.
 */
static bool place_with_fewest_moves(const struct request *requests, unsigned int count,
				    unsigned int max_general, uint8_t *counter)
{
	struct matching matching = { .requests = requests, .count = count };
	uint64_t wanted = 0, pair_sites = 0, general, offered;
	unsigned int nr_pairs = 0;
	int best = -1;

	for (unsigned int i = 0; i < count; i++) {
		wanted |= requests[i].allowed;
		if (requests[i].pair) {
			pair_sites |= requests[i].allowed;
			nr_pairs++;
		}
	}
	if (count + nr_pairs > count_bits(wanted | pair_sites << 1))
		return false;

	general = wanted & GENERAL_COUNTERS;
	offered = general;
	if (count_bits(general) > max_general)
		offered = next_subset(0, general, max_general);
	do {
		uint64_t pairs = next_subset(0, pair_sites & offered, nr_pairs);

		do {
			matching.for_pairs = pairs;
			matching.for_singles =
				(offered | ~GENERAL_COUNTERS) & ~(pairs | pairs << 1);
			if (match(&matching) && (best < 0 || matching.cost < best)) {
				best = matching.cost;
				__builtin_memcpy(counter, matching.counter, MAX_REQUESTS);
			}
			pairs = next_subset(pairs, pair_sites & offered, nr_pairs);
		} while (pairs);
		offered = next_subset(offered, general, max_general);
	} while (offered);
	return best >= 0;
}

bool pk_assign(struct request *requests, unsigned int count, unsigned int max_general)
{
	uint8_t counter[MAX_REQUESTS] = { 0 };

	if (!place_without_moves(requests, count, max_general, counter) &&
	    !place_with_fewest_moves(requests, count, max_general, counter))
		return false;
	for (unsigned int i = 0; i < count; i++)
		requests[i].counter = counter[i];
	return true;
}
