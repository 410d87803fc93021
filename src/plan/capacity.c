/* SPDX-License-Identifier: MIT */
/*
 * By Hall's theorem, events fit on the counters unless some set of counters has more events
 * confined to it than it holds. Each such set that could overflow is one resource of a bin.
 */
#include "plan/capacity.h"

#include <string.h>

#define MAX_COUNTER_SETS 256
#define LARGEST_GROUP	 (2 * (size_t)NR_COUNTER_BITS)

static const struct demand no_demand;

static const struct demand *demand_of(const struct room *room, const struct needs *needs)
{
	const struct target *target = needs_target(needs, room->pmu);

	return target ? &target->demand : &no_demand;
}

void room_start(struct room *room, const struct request *request, unsigned int pmu,
		struct pool *pool)
{
	struct pmu_info info = { 0 };
	bool pinned = false;
	struct seat seat;

	machine_pmu(request->machine, pmu, &info);
	room->pmu = pmu;
	room->items = pool_array(pool, 2 * request->count + 1, sizeof(*room->items));
	room->nr_items = 0;
	seating_start(&room->pinned, info.counters, true);
	seat = seat_for(request->watchdog ? demand_of(room, request->watchdog) : &no_demand, 0);
	seating_add(&room->pinned, &seat, 1);
	for (size_t i = 0; i < request->count; i++) {
		pinned = request->entries[i].joins_group ? pinned : request->entries[i].pinned;
		seat = seat_for(demand_of(room, request->entries[i].needs), 0);
		if (pinned)
			seating_add(&room->pinned, &seat, 1);
	}
}

/* Two spellings of one encoding stay two events, since each is looked for by its name. */
static bool is_same(const struct item *item, const struct item *other)
{
	const unsigned int of_group = MODIFIER_WEAK | MODIFIER_PINNED | MODIFIER_EXCLUSIVE;

	if (!item->needs || !other->needs)
		return item->needs == other->needs && item->demand->msr == other->demand->msr &&
		       item->demand->value == other->demand->value;
	return !((item->needs->event->modifiers ^ other->needs->event->modifiers) & ~of_group) &&
	       strcasecmp(item->needs->spelling, other->needs->spelling) == 0;
}

static uint32_t add_item(struct room *room, struct item_set *set, const struct item *wanted)
{
	uint32_t item = 0;

	while (item < room->nr_items && !is_same(&room->items[item], wanted))
		item++;
	if (item == room->nr_items)
		room->items[room->nr_items++] = *wanted;
	for (size_t i = 0; i < set->count; i++)
		if (set->items[i] == item)
			return item;
	set->items[set->count++] = item;
	return item;
}

uint32_t room_add(struct room *room, struct item_set *set, const struct needs *needs)
{
	const struct demand *demand = demand_of(room, needs);

	if (demand->msr)
		add_item(room, set, &(struct item){ NULL, demand });
	return add_item(room, set, &(struct item){ needs, demand });
}

static uint64_t sort_key(const struct room *room, uint32_t item)
{
	const struct needs *needs = room->items[item].needs;
	uint64_t rank = RANK_OTHER + 3;

	if (needs && !needs->nr_targets)
		rank = RANK_OTHER + 2;
	else if (needs)
		rank = needs->targets->is_slots ? 0 : 1 + (uint64_t)needs->rank;
	return rank << 32 | item;
}

void room_sort(const struct room *room, struct item_set *set)
{
	for (size_t i = 1; i < set->count; i++) {
		uint32_t item = set->items[i];
		size_t place = i;

		for (; place && sort_key(room, set->items[place - 1]) > sort_key(room, item);
		     place--)
			set->items[place] = set->items[place - 1];
		set->items[place] = item;
	}
}

bool room_accepts(const struct room *room, const struct item_set *set)
{
	uint32_t items[LARGEST_GROUP];
	struct item_set sorted = { items, 0 };
	struct seat group[LARGEST_GROUP];
	struct seating seating;

	for (size_t i = 0; i < set->count; i++) {
		const struct item *item = &room->items[set->items[i]];

		if (!item->needs || !item->demand->counters)
			continue;
		if (sorted.count == LARGEST_GROUP)
			return false;
		items[sorted.count++] = set->items[i];
	}
	room_sort(room, &sorted);
	seating_start(&seating, room->pinned.counters, false);
	for (size_t i = 0; i < sorted.count; i++) {
		struct seat member = group[i] = seat_for(room->items[items[i]].demand, i);

		if (!seating_add(&seating, &member, 1))
			return false;
	}
	seating = room->pinned;
	return seating_add(&seating, group, sorted.count);
}

static bool accepts(void *room, const struct item_set *bin)
{
	return room_accepts(room, bin);
}

struct counter_sets {
	uint64_t masks[MAX_COUNTER_SETS];
	size_t count;
};

static void add_mask(struct counter_sets *sets, uint64_t mask)
{
	for (size_t i = 0; i < sets->count; i++)
		if (sets->masks[i] == mask)
			return;
	if (mask && sets->count < MAX_COUNTER_SETS)
		sets->masks[sets->count++] = mask;
}

static void add_masks(struct counter_sets *sets, const struct demand *demand)
{
	add_mask(sets, demand->counters);
	if (demand->pair)
		add_mask(sets, demand->counters | demand->counters << 1);
}

static void find_counter_sets(const struct room *room, struct counter_sets *sets)
{
	for (size_t i = 0; i < room->nr_items; i++)
		add_masks(sets, room->items[i].demand);
	for (size_t i = 0; i < room->pinned.count; i++)
		add_masks(sets, room->pinned.seats[i].demand);
	for (size_t i = 0; i < sets->count; i++)
		for (size_t j = 0; j < i; j++)
			if (sets->masks[i] & sets->masks[j])
				add_mask(sets, sets->masks[i] | sets->masks[j]);
}

/* A resource is a set of counters, or else the extra registers that start at @msr. */
struct resource {
	uint64_t counters;
	uint32_t msr;
	int capacity;
};

static int counters_taken(const struct demand *demand, uint64_t counters)
{
	if (!demand->counters || (demand->counters & ~counters))
		return 0;
	return 1 + (demand->pair && !(demand->counters << 1 & ~counters));
}

static int load_on(const struct resource *resource, const struct item *item)
{
	if (!item->needs)
		return item->demand->msr == resource->msr;
	return counters_taken(item->demand, resource->counters);
}

/* One that cannot overflow is left out, as are any beyond the limit: room_accepts() has them. */
static void add_resource(const struct room *room, const struct resource *resource,
			 struct bin_problem *problem, struct load *loads, size_t *count)
{
	int total = 0;

	for (size_t i = 0; i < room->nr_items; i++)
		total += load_on(resource, &room->items[i]);
	if (total <= resource->capacity || *count == BIN_RESOURCES)
		return;
	for (size_t i = 0; i < room->nr_items; i++)
		loads[i].of[*count] = (int16_t)load_on(resource, &room->items[i]);
	problem->capacity.of[(*count)++] = (int16_t)resource->capacity;
}

static bool is_first_value(const struct room *room, size_t index)
{
	for (size_t i = 0; i < index; i++)
		if (!room->items[i].needs &&
		    room->items[i].demand->msr == room->items[index].demand->msr)
			return false;
	return !room->items[index].needs;
}

void room_describe(struct room *room, struct bin_problem *problem, struct pool *pool)
{
	struct load *loads = pool_array(pool, room->nr_items, sizeof(*loads));
	struct counter_sets sets = { 0 };
	size_t count = 0;

	*problem = (struct bin_problem){
		.loads = loads, .nr_items = room->nr_items, .accepts = accepts, .context = room
	};
	for (size_t i = 0; i < room->nr_items; i++) {
		const struct demand *demand = room->items[i].demand;

		if (!room->items[i].needs && is_first_value(room, i))
			add_resource(room,
				     &(struct resource){ 0, demand->msr, demand->nr_registers },
				     problem, loads, &count);
	}
	find_counter_sets(room, &sets);
	for (size_t i = 0; i < sets.count; i++) {
		struct resource resource = { sets.masks[i], 0, (int)count_counters(sets.masks[i]) };

		for (size_t j = 0; j < room->pinned.count; j++)
			resource.capacity -=
				counters_taken(room->pinned.seats[j].demand, sets.masks[i]);
		add_resource(room, &resource, problem, loads, &count);
	}
}
