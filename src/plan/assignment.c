/* SPDX-License-Identifier: MIT */
/*
 * Predicts Linux 6.12's assignment of counters (x86_schedule_events), shortcomings included. The
 * driver has an assignment of its own, and they must stay apart.
 */
#include "plan/assignment.h"

#include <string.h>

#define REMEMBERED_PLACEMENTS 2

void assignment_start(struct assignment *assignment, uint64_t counters, bool may_halve)
{
	assignment->counters = counters;
	assignment->may_halve = may_halve;
	assignment->count = 0;
}

static uint64_t footprint(const struct event_constraint *constraint, unsigned int counter)
{
	return (constraint->pair ? UINT64_C(3) : 1) << counter;
}

static const struct hw_event *register_holder(const struct assignment *assignment,
					      const struct hw_event *hw, unsigned int choice)
{
	for (const struct hw_event *on = assignment->hw_events;
	     on < assignment->hw_events + assignment->count; on++)
		if (on->constraint->msr == hw->constraint->msr && on->choice == choice &&
		    on->constraint->value != hw->constraint->value)
			return on;
	return NULL;
}

/* Return: NULL, or an event whose value is in the way. */
static const struct hw_event *take_register(const struct assignment *assignment,
					    struct hw_event *hw)
{
	const struct hw_event *rival;

	if (!hw->constraint->msr)
		return NULL;
	rival = register_holder(assignment, hw, hw->choice);
	if (!rival || hw->constraint->nr_registers == 1 ||
	    register_holder(assignment, hw, !hw->choice))
		return rival;
	hw->choice = !hw->choice;
	return NULL;
}

static const struct hw_event *filter_rival(const struct assignment *assignment,
					   const struct event_constraint *constraint)
{
	for (size_t i = 0; constraint->filter && i < assignment->count; i++) {
		const struct event_constraint *other = assignment->hw_events[i].constraint;
		uint64_t differences = (constraint->value ^ other->value) |
				       (constraint->second_value ^ other->second_value);

		if (differences & constraint->filter & other->filter)
			return &assignment->hw_events[i];
	}
	return NULL;
}

/* Appends the members that need a counter and get their registers. Return: the first obstacle. */
static struct linux_obstacle collect_events(struct assignment *assignment, struct hw_event *group,
					    size_t count)
{
	struct linux_obstacle obstacle = { 0 };

	for (struct hw_event *hw = group; hw < group + count; hw++) {
		const struct hw_event *holder = take_register(assignment, hw);
		const struct hw_event *rival =
			holder ? holder : filter_rival(assignment, hw->constraint);

		if (!hw->constraint->counters)
			continue;
		if (!rival && assignment->count < NR_COUNTER_BITS)
			assignment->hw_events[assignment->count++] = *hw;
		else if (!obstacle.kind && rival)
			obstacle = (struct linux_obstacle){ holder ? OBSTACLE_REGISTER
								   : OBSTACLE_FILTER,
							    hw->id, rival->id, 0 };
		else if (!obstacle.kind)
			obstacle = (struct linux_obstacle){ OBSTACLE_COUNTERS, hw->id, hw->id,
							    assignment->counters };
	}
	return obstacle;
}

/* Linux's fast path: every event keeps the counter that it had, whatever the budget. */
static bool keep_counters(const struct assignment *assignment, uint8_t *answers)
{
	uint64_t used = 0;

	for (size_t i = 0; i < assignment->count; i++) {
		const struct hw_event *hw = &assignment->hw_events[i];

		if (hw->previous == NO_COUNTER || (used & footprint(hw->constraint, hw->previous)))
			return false;
		used |= footprint(hw->constraint, hw->previous);
		answers[i] = hw->previous;
	}
	return true;
}

/* Return: how many general counters Linux is willing to give out. */
static int budget_of(const struct assignment *assignment)
{
	int general = (int)count_counters(assignment->counters & GENERAL_COUNTERS), pairs = 0;
	bool corrupts = false;

	for (size_t i = 0; i < assignment->count; i++) {
		pairs += assignment->hw_events[i].constraint->pair;
		corrupts |= assignment->hw_events[i].constraint->corrupts;
	}
	return (corrupts && assignment->may_halve ? general / 2 : general) - pairs;
}

/* Those with the fewest counters to choose from go first, and equals keep their order. */
static void sort_by_weight(const struct assignment *assignment, uint8_t *order)
{
	uint8_t weights[NR_COUNTER_BITS];

	for (size_t i = 0; i < assignment->count; i++) {
		uint8_t weight =
			(uint8_t)count_counters(assignment->hw_events[i].constraint->counters);
		size_t position = i;

		for (; position && weights[position - 1] > weight; position--) {
			weights[position] = weights[position - 1];
			order[position] = order[position - 1];
		}
		weights[position] = weight;
		order[position] = (uint8_t)i;
	}
}

struct sched_state {
	size_t placed;
	uint64_t used;
	uint64_t tried; /* counters that the next event had before Linux backtracked */
	int budget;
};

static uint8_t choose_counter(const struct event_constraint *constraint, struct sched_state *state)
{
	uint64_t taken = state->used | (constraint->pair ? state->used >> 1 : 0);
	uint64_t open = constraint->counters & ~taken & ~state->tried;

	if (open & ~GENERAL_COUNTERS)
		return (uint8_t)lowest_counter(open & ~GENERAL_COUNTERS);
	return open && state->budget-- > 0 ? (uint8_t)lowest_counter(open) : NO_COUNTER;
}

static bool assign_afresh(const struct assignment *assignment, uint8_t *answers)
{
	struct sched_state now = { .budget = budget_of(assignment) },
			   remembered[REMEMBERED_PLACEMENTS];
	uint8_t order[NR_COUNTER_BITS] = { 0 };
	size_t nr_remembered = 0;

	sort_by_weight(assignment, order);
	while (now.placed < assignment->count) {
		const struct event_constraint *constraint =
			assignment->hw_events[order[now.placed]].constraint;
		uint8_t counter = choose_counter(constraint, &now);

		if (counter == NO_COUNTER) {
			if (!nr_remembered)
				return false;
			now = remembered[--nr_remembered];
			continue;
		}
		/* The saved budget is already charged, so backtracking never refunds it. */
		now.tried |= counter_bit(counter);
		if (constraint->overlaps && nr_remembered < REMEMBERED_PLACEMENTS)
			remembered[nr_remembered++] = now;
		answers[order[now.placed++]] = counter;
		now.used |= footprint(constraint, counter);
		now.tried = 0;
	}
	return true;
}

static bool assign(struct assignment *assignment)
{
	uint8_t answers[NR_COUNTER_BITS] = { 0 };

	if (!keep_counters(assignment, answers) && !assign_afresh(assignment, answers))
		return false;
	for (size_t i = 0; i < assignment->count; i++)
		assignment->hw_events[i].counter = answers[i];
	return true;
}

bool assignment_add(struct assignment *assignment, struct hw_event *group, size_t count)
{
	size_t before = assignment->count;

	if (!collect_events(assignment, group, count).kind && assign(assignment))
		return true;
	assignment->count = before;
	return false;
}

struct counter_matching {
	uint64_t holders[NR_COUNTER_BITS]; /* the mask of the event on each counter, or 0 */
	uint64_t visited;
};

static bool augment(struct counter_matching *matching, uint64_t mask)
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
static struct linux_obstacle find_shortage(const struct assignment *assignment)
{
	struct counter_matching matching = { 0 };

	for (const struct hw_event *hw = assignment->hw_events;
	     hw < assignment->hw_events + assignment->count; hw++) {
		for (unsigned int half = 0; half <= hw->constraint->pair; half++) {
			matching.visited = 0;
			if (!augment(&matching, hw->constraint->counters << half))
				return (struct linux_obstacle){ OBSTACLE_COUNTERS, hw->id, hw->id,
								matching.visited };
		}
	}
	return (struct linux_obstacle){ 0 };
}

struct linux_obstacle assignment_obstacle(const struct assignment *assignment,
					  const struct hw_event *group, size_t count)
{
	struct linux_obstacle obstacle = { 0 }, shortage;
	struct assignment trial;

	assignment_start(&trial, assignment->counters, assignment->may_halve);
	trial.count = assignment->count;
	memcpy(trial.hw_events, assignment->hw_events,
	       assignment->count * sizeof(*trial.hw_events));
	for (size_t i = 0; i < count && !obstacle.kind; i++) {
		struct hw_event copy = group[i];

		obstacle = collect_events(&trial, &copy, 1);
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
