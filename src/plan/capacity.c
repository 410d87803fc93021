/* SPDX-License-Identifier: MIT */
/*
 * Describes a PMU as a bin. By Hall's theorem, events fit on the counters unless some set of
 * counters has more events confined to it than it holds. Each such set that could overflow is one
 * resource of a bin.
 */
#include "plan/capacity.h"

#include <string.h>

#define MAX_COUNTER_SETS 256
#define MAX_GROUP	 (2 * (size_t)NR_COUNTER_BITS)

static void pin(struct capacity *capacity, const struct constraints *event)
{
	struct hw_event hw =
		hw_event_for(target_constraint(constraints_target(event, capacity->pmu)), 0);

	assignment_add(&capacity->pinned, &hw, 1);
}

void capacity_start(struct capacity *capacity, const struct plan_request *request, unsigned int pmu,
		    struct pool *pool)
{
	struct pmu_info info = { 0 };
	bool pinned = false;

	machine_pmu(request->machine, pmu, &info);
	capacity->pmu = pmu;
	capacity->items = pool_array(pool, 2 * request->count + 1, sizeof(*capacity->items));
	capacity->nr_items = 0;
	assignment_start(&capacity->pinned, info.counters, true);
	if (request->watchdog)
		pin(capacity, request->watchdog);
	for (size_t i = 0; i < request->count; i++) {
		pinned = request->evsels[i].joins_group ? pinned : request->evsels[i].pinned;
		if (pinned)
			pin(capacity, request->evsels[i].constraints);
	}
}

/* Two spellings of one encoding stay two events, since each is looked for by its name. */
static bool is_same(const struct item *item, const struct item *other)
{
	const unsigned int of_group = MODIFIER_WEAK | MODIFIER_PINNED | MODIFIER_EXCLUSIVE;

	if (!item->constraints || !other->constraints)
		return item->constraints == other->constraints &&
		       item->constraint->msr == other->constraint->msr &&
		       item->constraint->value == other->constraint->value;
	return !((item->constraints->event->modifiers ^ other->constraints->event->modifiers) &
		 ~of_group) &&
	       strcasecmp(item->constraints->spelling, other->constraints->spelling) == 0;
}

static uint32_t add_item(struct capacity *capacity, struct item_set *set, const struct item *wanted)
{
	uint32_t item = 0;

	while (item < capacity->nr_items && !is_same(&capacity->items[item], wanted))
		item++;
	if (item == capacity->nr_items)
		capacity->items[capacity->nr_items++] = *wanted;
	item_set_add(set, item);
	return item;
}

uint32_t capacity_add(struct capacity *capacity, struct item_set *set,
		      const struct constraints *constraints)
{
	const struct event_constraint *constraint =
		target_constraint(constraints_target(constraints, capacity->pmu));

	if (constraint->msr)
		add_item(capacity, set, &(struct item){ NULL, constraint });
	return add_item(capacity, set, &(struct item){ constraints, constraint });
}

static uint64_t sort_key(const struct capacity *capacity, uint32_t item)
{
	const struct constraints *constraints = capacity->items[item].constraints;
	uint64_t rank = RANK_OTHER + 3;

	if (constraints && !constraints->nr_targets)
		rank = RANK_OTHER + 2;
	else if (constraints)
		rank = constraints->targets->is_slots ? 0 : 1 + (uint64_t)constraints->rank;
	return rank << 32 | item;
}

void capacity_sort(const struct capacity *capacity, struct item_set *set)
{
	for (size_t i = 1; i < set->count; i++) {
		uint32_t item = set->items[i];
		size_t position = i;

		for (; position &&
		       sort_key(capacity, set->items[position - 1]) > sort_key(capacity, item);
		     position--)
			set->items[position] = set->items[position - 1];
		set->items[position] = item;
	}
}

bool capacity_accepts(const struct capacity *capacity, const struct item_set *set)
{
	uint32_t items[MAX_GROUP];
	struct item_set sorted = { items, 0 };
	struct hw_event group[MAX_GROUP];
	struct assignment assignment;

	for (size_t i = 0; i < set->count; i++) {
		const struct item *item = &capacity->items[set->items[i]];

		if (!item->constraints || !item->constraint->counters)
			continue;
		if (sorted.count == MAX_GROUP)
			return false;
		items[sorted.count++] = set->items[i];
	}
	capacity_sort(capacity, &sorted);
	assignment_start(&assignment, capacity->pinned.counters, false);
	for (size_t i = 0; i < sorted.count; i++) {
		struct hw_event member = group[i] =
			hw_event_for(capacity->items[items[i]].constraint, i);

		if (!assignment_add(&assignment, &member, 1))
			return false;
	}
	assignment = capacity->pinned;
	return assignment_add(&assignment, group, sorted.count);
}

static bool accepts(void *capacity, const struct item_set *bin)
{
	return capacity_accepts(capacity, bin);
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

static void add_masks(struct counter_sets *sets, const struct event_constraint *constraint)
{
	add_mask(sets, constraint->counters);
	if (constraint->pair)
		add_mask(sets, constraint->counters | constraint->counters << 1);
}

static void find_counter_sets(const struct capacity *capacity, struct counter_sets *sets)
{
	for (size_t i = 0; i < capacity->nr_items; i++)
		add_masks(sets, capacity->items[i].constraint);
	for (size_t i = 0; i < capacity->pinned.count; i++)
		add_masks(sets, capacity->pinned.hw_events[i].constraint);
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

static int counters_taken(const struct event_constraint *constraint, uint64_t counters)
{
	if (!constraint->counters || (constraint->counters & ~counters))
		return 0;
	return 1 + (constraint->pair && !(constraint->counters << 1 & ~counters));
}

static int load_on(const struct resource *resource, const struct item *item)
{
	if (!item->constraints)
		return item->constraint->msr == resource->msr;
	return counters_taken(item->constraint, resource->counters);
}

/* Leaves out a resource that cannot overflow, and any too many: capacity_accepts() checks those. */
static void add_resource(const struct capacity *capacity, const struct resource *resource,
			 struct bin_problem *problem, struct load *loads, size_t *count)
{
	int total = 0;

	for (size_t i = 0; i < capacity->nr_items; i++)
		total += load_on(resource, &capacity->items[i]);
	if (total <= resource->capacity || *count == BIN_RESOURCES)
		return;
	for (size_t i = 0; i < capacity->nr_items; i++)
		loads[i].of[*count] = (int16_t)load_on(resource, &capacity->items[i]);
	problem->capacity.of[(*count)++] = (int16_t)resource->capacity;
}

static bool is_first_value(const struct capacity *capacity, size_t index)
{
	for (size_t i = 0; i < index; i++)
		if (!capacity->items[i].constraints &&
		    capacity->items[i].constraint->msr == capacity->items[index].constraint->msr)
			return false;
	return !capacity->items[index].constraints;
}

void capacity_describe(struct capacity *capacity, struct bin_problem *problem, struct pool *pool)
{
	struct load *loads = pool_array(pool, capacity->nr_items, sizeof(*loads));
	struct counter_sets sets = { 0 };
	size_t count = 0;

	*problem = (struct bin_problem){ .loads = loads,
					 .nr_items = capacity->nr_items,
					 .accepts = accepts,
					 .context = capacity };
	for (size_t i = 0; i < capacity->nr_items; i++) {
		const struct event_constraint *constraint = capacity->items[i].constraint;

		if (is_first_value(capacity, i))
			add_resource(
				capacity,
				&(struct resource){ 0, constraint->msr, constraint->nr_registers },
				problem, loads, &count);
	}
	find_counter_sets(capacity, &sets);
	for (size_t i = 0; i < sets.count; i++) {
		struct resource resource = { sets.masks[i], 0, (int)count_counters(sets.masks[i]) };

		for (size_t j = 0; j < capacity->pinned.count; j++)
			resource.capacity -= counters_taken(
				capacity->pinned.hw_events[j].constraint, sets.masks[i]);
		add_resource(capacity, &resource, problem, loads, &count);
	}
}
