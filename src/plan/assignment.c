/* SPDX-License-Identifier: MIT */
/* Linux 6.12's assignment of counters, shortcomings included. */
#include "plan/assignment.h"

#include <string.h>

#define REMEMBERED_PLACEMENTS 2

void seating_start(struct seating *seating, uint64_t counters, bool may_halve)
{
	seating->counters = counters;
	seating->may_halve = may_halve;
	seating->count = 0;
}

static uint64_t footprint(const struct demand *demand, unsigned int counter)
{
	return (demand->pair ? UINT64_C(3) : 1) << counter;
}

static const struct seat *register_holder(const struct seating *seating, const struct seat *seat,
					  unsigned int choice)
{
	for (const struct seat *on = seating->seats; on < seating->seats + seating->count; on++)
		if (on->demand->msr == seat->demand->msr && on->choice == choice &&
		    on->demand->value != seat->demand->value)
			return on;
	return NULL;
}

/* Return: NULL, or an event whose value is in the way. */
static const struct seat *take_register(const struct seating *seating, struct seat *seat)
{
	const struct seat *rival;

	if (!seat->demand->msr)
		return NULL;
	rival = register_holder(seating, seat, seat->choice);
	if (!rival || seat->demand->nr_registers == 1 ||
	    register_holder(seating, seat, !seat->choice))
		return rival;
	seat->choice = !seat->choice;
	return NULL;
}

static const struct seat *filter_rival(const struct seating *seating, const struct demand *demand)
{
	for (size_t i = 0; demand->filter && i < seating->count; i++) {
		const struct demand *other = seating->seats[i].demand;
		uint64_t differences = (demand->value ^ other->value) |
				       (demand->second_value ^ other->second_value);

		if (differences & demand->filter & other->filter)
			return &seating->seats[i];
	}
	return NULL;
}

/* Appends the members that need a counter and get their registers. Return: the first obstacle. */
static struct obstacle enrol(struct seating *seating, struct seat *group, size_t count)
{
	struct obstacle obstacle = { 0 };

	for (struct seat *seat = group; seat < group + count; seat++) {
		const struct seat *holder = take_register(seating, seat);
		const struct seat *rival = holder ? holder : filter_rival(seating, seat->demand);

		if (!seat->demand->counters)
			continue;
		if (!rival && seating->count < NR_COUNTER_BITS)
			seating->seats[seating->count++] = *seat;
		else if (!obstacle.kind && rival)
			obstacle = (struct obstacle){ holder ? OBSTACLE_REGISTER : OBSTACLE_FILTER,
						      seat->id, rival->id, 0 };
		else if (!obstacle.kind)
			obstacle = (struct obstacle){ OBSTACLE_COUNTERS, seat->id, seat->id,
						      seating->counters };
	}
	return obstacle;
}

/* The fast path, which no budget limits. */
static bool keep_counters(const struct seating *seating, uint8_t *answers)
{
	uint64_t used = 0;

	for (size_t i = 0; i < seating->count; i++) {
		const struct seat *seat = &seating->seats[i];

		if (seat->previous == NO_COUNTER ||
		    (used & footprint(seat->demand, seat->previous)))
			return false;
		used |= footprint(seat->demand, seat->previous);
		answers[i] = seat->previous;
	}
	return true;
}

static int budget_of(const struct seating *seating)
{
	int general = (int)count_counters(seating->counters & GENERAL_COUNTERS), pairs = 0;
	bool corrupts = false;

	for (size_t i = 0; i < seating->count; i++) {
		pairs += seating->seats[i].demand->pair;
		corrupts |= seating->seats[i].demand->corrupts;
	}
	return (corrupts && seating->may_halve ? general / 2 : general) - pairs;
}

/* Those with the fewest counters to choose from go first, and equals keep their order. */
static void sort_by_weight(const struct seating *seating, uint8_t *order)
{
	uint8_t weights[NR_COUNTER_BITS];

	for (size_t i = 0; i < seating->count; i++) {
		uint8_t weight = (uint8_t)count_counters(seating->seats[i].demand->counters);
		size_t place = i;

		for (; place && weights[place - 1] > weight; place--) {
			weights[place] = weights[place - 1];
			order[place] = order[place - 1];
		}
		weights[place] = weight;
		order[place] = (uint8_t)i;
	}
}

struct progress {
	size_t placed;
	uint64_t used;
	uint64_t tried; /* by the next event, before Linux came back to it */
	int budget;
};

static uint8_t choose_counter(const struct demand *demand, struct progress *progress)
{
	uint64_t taken = progress->used | (demand->pair ? progress->used >> 1 : 0);
	uint64_t open = demand->counters & ~taken & ~progress->tried;

	if (open & ~GENERAL_COUNTERS)
		return (uint8_t)lowest_counter(open & ~GENERAL_COUNTERS);
	return open && progress->budget-- > 0 ? (uint8_t)lowest_counter(open) : NO_COUNTER;
}

static bool assign_afresh(const struct seating *seating, uint8_t *answers)
{
	struct progress now = { .budget = budget_of(seating) }, remembered[REMEMBERED_PLACEMENTS];
	uint8_t order[NR_COUNTER_BITS] = { 0 };
	size_t nr_remembered = 0;

	sort_by_weight(seating, order);
	while (now.placed < seating->count) {
		const struct demand *demand = seating->seats[order[now.placed]].demand;
		uint8_t counter = choose_counter(demand, &now);

		if (counter == NO_COUNTER) {
			if (!nr_remembered)
				return false;
			now = remembered[--nr_remembered];
			continue;
		}
		/* What is remembered has paid for this placement, which is never refunded. */
		now.tried |= counter_bit(counter);
		if (demand->overlaps && nr_remembered < REMEMBERED_PLACEMENTS)
			remembered[nr_remembered++] = now;
		answers[order[now.placed++]] = counter;
		now.used |= footprint(demand, counter);
		now.tried = 0;
	}
	return true;
}

static bool assign(struct seating *seating)
{
	uint8_t answers[NR_COUNTER_BITS] = { 0 };

	if (!keep_counters(seating, answers) && !assign_afresh(seating, answers))
		return false;
	for (size_t i = 0; i < seating->count; i++)
		seating->seats[i].counter = answers[i];
	return true;
}

bool seating_add(struct seating *seating, struct seat *group, size_t count)
{
	size_t before = seating->count;

	if (!enrol(seating, group, count).kind && assign(seating))
		return true;
	seating->count = before;
	return false;
}

struct matching {
	uint64_t holders[NR_COUNTER_BITS]; /* the mask of the event on each counter, or 0 */
	uint64_t visited;
};

static bool augment(struct matching *matching, uint64_t mask)
{
	while (mask & ~matching->visited) {
		unsigned int counter = lowest_counter(mask & ~matching->visited);

		matching->visited |= counter_bit(counter);
		if (!matching->holders[counter] || augment(matching, matching->holders[counter])) {
			matching->holders[counter] = mask;
			return true;
		}
	}
	return false;
}

/* A search that fails has visited exactly the counters that are too few for their events. */
static struct obstacle find_shortage(const struct seating *seating)
{
	struct matching matching = { 0 };

	for (const struct seat *seat = seating->seats; seat < seating->seats + seating->count;
	     seat++) {
		for (unsigned int half = 0; half <= seat->demand->pair; half++) {
			matching.visited = 0;
			if (!augment(&matching, seat->demand->counters << half))
				return (struct obstacle){ OBSTACLE_COUNTERS, seat->id, seat->id,
							  matching.visited };
		}
	}
	return (struct obstacle){ 0 };
}

struct obstacle seating_obstacle(const struct seating *seating, const struct seat *group,
				 size_t count)
{
	struct obstacle obstacle = { 0 }, shortage;
	struct seating trial;

	seating_start(&trial, seating->counters, seating->may_halve);
	trial.count = seating->count;
	memcpy(trial.seats, seating->seats, seating->count * sizeof(*trial.seats));
	for (size_t i = 0; i < count && !obstacle.kind; i++) {
		struct seat copy = group[i];

		obstacle = enrol(&trial, &copy, 1);
	}
	if (obstacle.kind || assign(&trial))
		return obstacle;

	obstacle.event = obstacle.rival = group[count - 1].id;
	obstacle.kind = OBSTACLE_SEARCH;
	shortage = find_shortage(&trial);
	if (shortage.kind)
		return shortage;
	trial.may_halve = false;
	if (assign(&trial))
		obstacle.kind = OBSTACLE_HALF_BUDGET;
	return obstacle;
}
