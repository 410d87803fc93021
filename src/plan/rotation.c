/* SPDX-License-Identifier: MIT */
/*
 * Simulates Linux's rotation step by step. One round of cyclic shifts would not do, since the
 * counters and registers that events had before can decide whether they fit.
 */
#include "plan/rotation.h"

#include <string.h>

/* If nothing has repeated by then, the mean of this many turns is as good. */
#define LONGEST_CYCLE 65536

/* Of the groups behind the one that ends a pass, so many are asked whether they would fit. */
#define GROUPS_ASKED 64

struct queue {
	size_t *groups;
	size_t count;
	size_t head;
};

struct rotation_state {
	struct rotation *rotation;
	struct queue queues[GROUP_LISTS];
	struct assignment assignment;
	size_t nr_pinned_events;
	size_t pinned_exclusive; /* a group, or NO_GROUP */
	size_t exclusive;
	bool counting;
	bool with_causes;

	/* An earlier state, to notice its return. */
	struct hw_event *marked_events;
	size_t marked_heads[GROUP_LISTS];
};

static size_t group_at(const struct queue *queue, size_t position)
{
	return queue->groups[(queue->head + position) % queue->count];
}

/* @first_on is the first of the group's own list that is on, or NO_GROUP. */
static size_t excluder(const struct rotation_state *state, size_t index, size_t first_on)
{
	if (state->exclusive != NO_GROUP)
		return state->exclusive;
	return state->rotation->groups[index].exclusive ? first_on : NO_GROUP;
}

static bool admit(struct rotation_state *state, size_t index, size_t first_on)
{
	struct rotating_group *group = &state->rotation->groups[index];

	if (excluder(state, index, first_on) != NO_GROUP ||
	    !assignment_add(&state->assignment, &state->rotation->hw_events[group->first],
			    group->count))
		return false;
	if (group->exclusive)
		state->exclusive = index;
	return true;
}

static void note_cause(struct rotation_state *state, size_t index, size_t first_on, size_t stopper)
{
	struct rotating_group *groups = state->rotation->groups, *group = &groups[index];
	size_t rival = excluder(state, index, first_on);
	struct linux_obstacle obstacle = { OBSTACLE_EXCLUSIVE, (uint32_t)group->first, 0, 0 };

	if (rival != NO_GROUP)
		obstacle.rival = (uint32_t)groups[rival].first;
	else
		obstacle = assignment_obstacle(&state->assignment,
					       &state->rotation->hw_events[group->first],
					       group->count);
	if (!obstacle.kind) {
		if (group->waits_behind == NO_GROUP && index != stopper)
			group->waits_behind = stopper;
		return;
	}
	/* What a group meets in its own right says more than what it would have met. */
	if (index == stopper && !group->ends_passes) {
		memset(group->obstacles, 0, sizeof(group->obstacles));
		group->ends_passes = true;
	}
	if ((index == stopper) == group->ends_passes && !group->obstacles[obstacle.kind].kind)
		group->obstacles[obstacle.kind] = obstacle;
}

/* Return: how many groups got on, which are the first of the queue. */
static size_t pass(struct rotation_state *state, const struct queue *queue)
{
	size_t on = 0;

	while (on < queue->count &&
	       admit(state, group_at(queue, on), on ? group_at(queue, 0) : NO_GROUP))
		on++;
	return on;
}

static void note_causes(struct rotation_state *state, const struct queue *queue, size_t on,
			size_t asked)
{
	for (size_t i = on; state->with_causes && i < queue->count && i - on < asked; i++)
		note_cause(state, group_at(queue, i), on ? group_at(queue, 0) : NO_GROUP,
			   group_at(queue, on));
}

static void remember_counters(struct rotation_state *state)
{
	for (size_t i = 0; i < state->assignment.count; i++) {
		struct hw_event *hw = &state->assignment.hw_events[i];

		hw->previous = hw->counter;
		state->rotation->hw_events[hw->id].previous = hw->counter;
	}
}

/*
 * A pinned group that fails is out for good. A CPU's groups are enabled one by one, so there the
 * failure does not reach those behind it, as it does among a task's, which start together.
 */
static void schedule_pinned(struct rotation_state *state)
{
	const struct queue *cpu = &state->queues[CPU_PINNED], *task = &state->queues[TASK_PINNED];
	struct rotating_group *groups = state->rotation->groups;
	size_t first_on = NO_GROUP, on;

	for (size_t i = 0; i < cpu->count; i++) {
		size_t index = cpu->groups[i];

		groups[index].turns_on = admit(state, index, first_on);
		if (!groups[index].turns_on)
			note_cause(state, index, first_on, index);
		else if (first_on == NO_GROUP)
			first_on = index;
		remember_counters(state);
	}
	on = pass(state, task);
	for (size_t i = 0; i < on; i++)
		groups[task->groups[i]].turns_on = 1;
	note_causes(state, task, on, task->count);
	state->nr_pinned_events = state->assignment.count;
	state->pinned_exclusive = state->exclusive;
}

static void keep_turn(const struct rotation_state *state, size_t stopped_at)
{
	struct rotation *rotation = state->rotation;
	struct rotation_turn *turn;

	if (rotation->nr_turns++ >= ROTATION_TURNS_KEPT)
		return;
	turn = &rotation->turns[rotation->nr_turns - 1];
	*turn = (struct rotation_turn){ .stopped_at = stopped_at };
	for (size_t i = 0; i < state->assignment.count; i++) {
		const struct hw_event *hw = &state->assignment.hw_events[i];

		for (unsigned int half = 0; half <= hw->constraint->pair; half++) {
			turn->holders[hw->counter + half] = hw->id;
			turn->used |= counter_bit(hw->counter + half);
		}
	}
}

static void play_turn(struct rotation_state *state)
{
	size_t stopped_at = NO_GROUP;

	state->assignment.count = state->nr_pinned_events;
	state->exclusive = state->pinned_exclusive;
	for (struct queue *queue = &state->queues[CPU_FLEXIBLE];
	     queue <= &state->queues[TASK_FLEXIBLE]; queue++) {
		size_t on = pass(state, queue);

		for (size_t i = 0; state->counting && i < on; i++)
			state->rotation->groups[group_at(queue, i)].turns_on++;
		if (on == queue->count)
			continue;
		if (state->counting)
			note_causes(state, queue, on, GROUPS_ASKED);
		stopped_at = group_at(queue, on);
		queue->head = (queue->head + 1) % queue->count;
	}
	remember_counters(state);
	if (state->counting)
		keep_turn(state, stopped_at);
}

static void mark(struct rotation_state *state)
{
	memcpy(state->marked_events, state->rotation->hw_events,
	       state->rotation->nr_hw_events * sizeof(struct hw_event));
	for (size_t list = 0; list < GROUP_LISTS; list++)
		state->marked_heads[list] = state->queues[list].head;
}

static bool is_back_at_mark(const struct rotation_state *state)
{
	for (size_t list = 0; list < GROUP_LISTS; list++)
		if (state->marked_heads[list] != state->queues[list].head)
			return false;
	for (size_t i = 0; i < state->rotation->nr_hw_events; i++) {
		const struct hw_event *then = &state->marked_events[i],
				      *now = &state->rotation->hw_events[i];

		if (then->previous != now->previous || then->choice != now->choice)
			return false;
	}
	return true;
}

/* Brent's method. Marks are whole rounds apart, so that the cycle starts in the order given. */
static size_t play_into_cycle(struct rotation_state *state)
{
	size_t round = state->queues[TASK_FLEXIBLE].count;

	if (!round)
		round = state->queues[CPU_FLEXIBLE].count;
	for (size_t limit = round ? round : 1;; limit *= 2) {
		mark(state);
		for (size_t length = 1; length <= limit; length++) {
			play_turn(state);
			if (is_back_at_mark(state))
				return length;
		}
		if (limit >= LONGEST_CYCLE)
			return limit;
	}
}

static void fill_queues(struct rotation_state *state, size_t *storage)
{
	for (enum group_list list = 0; list < GROUP_LISTS; list++) {
		struct queue *queue = &state->queues[list];

		queue->groups = storage;
		for (size_t i = 0; i < state->rotation->nr_groups; i++)
			if (state->rotation->groups[i].list == list)
				queue->groups[queue->count++] = i;
		storage += queue->count;
	}
}

void rotation_play(struct rotation *rotation, bool with_causes, struct pool *pool)
{
	struct rotation_state state = {
		.rotation = rotation,
		.exclusive = NO_GROUP,
		.with_causes = with_causes,
		.marked_events = pool_array(pool, rotation->nr_hw_events, sizeof(struct hw_event)),
	};
	size_t length;

	fill_queues(&state, pool_array(pool, rotation->nr_groups, sizeof(size_t)));
	for (size_t i = 0; i < rotation->nr_groups; i++)
		rotation->groups[i].waits_behind = NO_GROUP;
	assignment_start(&state.assignment, rotation->counters, true);
	schedule_pinned(&state);
	length = play_into_cycle(&state);
	state.counting = true;
	rotation->nr_turns = 0;
	while (rotation->nr_turns < length)
		play_turn(&state);
	for (size_t i = 0; i < rotation->nr_groups; i++)
		if (rotation->groups[i].list < CPU_FLEXIBLE)
			rotation->groups[i].turns_on *= length;
}
