/* SPDX-License-Identifier: MIT */
/*
 * Plays Linux's rotation step by step. One round of cyclic shifts would not do, since the counters
 * and registers that events had before can decide whether they fit.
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

struct player {
	struct rotation *rotation;
	struct queue queues[GROUP_LISTS];
	struct seating seating;
	size_t nr_pinned_seats;
	size_t pinned_exclusive; /* a group, or NO_GROUP */
	size_t exclusive;
	bool counting;
	bool with_causes;

	/* An earlier state, to notice its return. */
	struct seat *marked_seats;
	size_t marked_heads[GROUP_LISTS];
};

static size_t group_at(const struct queue *queue, size_t place)
{
	return queue->groups[(queue->head + place) % queue->count];
}

/* @first_on is the first of the group's own list that is on, or NO_GROUP. */
static size_t excluder(const struct player *player, size_t index, size_t first_on)
{
	if (player->exclusive != NO_GROUP)
		return player->exclusive;
	return player->rotation->groups[index].exclusive ? first_on : NO_GROUP;
}

static bool admit(struct player *player, size_t index, size_t first_on)
{
	struct rotating_group *group = &player->rotation->groups[index];

	if (excluder(player, index, first_on) != NO_GROUP ||
	    !seating_add(&player->seating, &player->rotation->seats[group->first], group->count))
		return false;
	if (group->exclusive)
		player->exclusive = index;
	return true;
}

static void note_cause(struct player *player, size_t index, size_t first_on, size_t stopper)
{
	struct rotating_group *groups = player->rotation->groups, *group = &groups[index];
	size_t rival = excluder(player, index, first_on);
	struct obstacle obstacle = { OBSTACLE_EXCLUSIVE, (uint32_t)group->first, 0, 0 };

	if (rival != NO_GROUP)
		obstacle.rival = (uint32_t)groups[rival].first;
	else
		obstacle = seating_obstacle(&player->seating,
					    &player->rotation->seats[group->first], group->count);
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
static size_t pass(struct player *player, const struct queue *queue)
{
	size_t on = 0;

	while (on < queue->count &&
	       admit(player, group_at(queue, on), on ? group_at(queue, 0) : NO_GROUP))
		on++;
	return on;
}

static void note_causes(struct player *player, const struct queue *queue, size_t on, size_t asked)
{
	for (size_t i = on; player->with_causes && i < queue->count && i - on < asked; i++)
		note_cause(player, group_at(queue, i), on ? group_at(queue, 0) : NO_GROUP,
			   group_at(queue, on));
}

static void remember_counters(struct player *player)
{
	for (size_t i = 0; i < player->seating.count; i++) {
		struct seat *seat = &player->seating.seats[i];

		seat->previous = seat->counter;
		player->rotation->seats[seat->id].previous = seat->counter;
	}
}

/*
 * A pinned group that fails is out for good. A CPU's groups are enabled one by one, so there the
 * failure does not reach those behind it, as it does among a task's, which start together.
 */
static void seat_pinned(struct player *player)
{
	const struct queue *cpu = &player->queues[CPU_PINNED], *task = &player->queues[TASK_PINNED];
	struct rotating_group *groups = player->rotation->groups;
	size_t first_on = NO_GROUP, on;

	for (size_t i = 0; i < cpu->count; i++) {
		size_t index = cpu->groups[i];

		groups[index].turns_on = admit(player, index, first_on);
		if (!groups[index].turns_on)
			note_cause(player, index, first_on, index);
		else if (first_on == NO_GROUP)
			first_on = index;
		remember_counters(player);
	}
	on = pass(player, task);
	for (size_t i = 0; i < on; i++)
		groups[task->groups[i]].turns_on = 1;
	note_causes(player, task, on, task->count);
	player->nr_pinned_seats = player->seating.count;
	player->pinned_exclusive = player->exclusive;
}

static void keep_turn(const struct player *player, size_t stopped_at)
{
	struct rotation *rotation = player->rotation;
	struct turn *turn;

	if (rotation->nr_turns++ >= ROTATION_TURNS_KEPT)
		return;
	turn = &rotation->turns[rotation->nr_turns - 1];
	*turn = (struct turn){ .stopped_at = stopped_at };
	for (size_t i = 0; i < player->seating.count; i++) {
		const struct seat *seat = &player->seating.seats[i];

		for (unsigned int half = 0; half <= seat->demand->pair; half++) {
			turn->holders[seat->counter + half] = seat->id;
			turn->used |= counter_bit(seat->counter + half);
		}
	}
}

static void play_turn(struct player *player)
{
	size_t stopped_at = NO_GROUP;

	player->seating.count = player->nr_pinned_seats;
	player->exclusive = player->pinned_exclusive;
	for (struct queue *queue = &player->queues[CPU_FLEXIBLE];
	     queue <= &player->queues[TASK_FLEXIBLE]; queue++) {
		size_t on = pass(player, queue);

		for (size_t i = 0; player->counting && i < on; i++)
			player->rotation->groups[group_at(queue, i)].turns_on++;
		if (on == queue->count)
			continue;
		if (player->counting)
			note_causes(player, queue, on, GROUPS_ASKED);
		stopped_at = group_at(queue, on);
		queue->head = (queue->head + 1) % queue->count;
	}
	remember_counters(player);
	if (player->counting)
		keep_turn(player, stopped_at);
}

static void mark(struct player *player)
{
	memcpy(player->marked_seats, player->rotation->seats,
	       player->rotation->nr_seats * sizeof(struct seat));
	for (size_t list = 0; list < GROUP_LISTS; list++)
		player->marked_heads[list] = player->queues[list].head;
}

static bool is_back_at_mark(const struct player *player)
{
	for (size_t list = 0; list < GROUP_LISTS; list++)
		if (player->marked_heads[list] != player->queues[list].head)
			return false;
	for (size_t i = 0; i < player->rotation->nr_seats; i++) {
		const struct seat *then = &player->marked_seats[i],
				  *now = &player->rotation->seats[i];

		if (then->previous != now->previous || then->choice != now->choice)
			return false;
	}
	return true;
}

/* Brent's method. Marks are whole rounds apart, so that the cycle starts in the order given. */
static size_t play_into_cycle(struct player *player)
{
	size_t round = player->queues[TASK_FLEXIBLE].count;

	if (!round)
		round = player->queues[CPU_FLEXIBLE].count;
	for (size_t limit = round ? round : 1;; limit *= 2) {
		mark(player);
		for (size_t length = 1; length <= limit; length++) {
			play_turn(player);
			if (is_back_at_mark(player))
				return length;
		}
		if (limit >= LONGEST_CYCLE)
			return limit;
	}
}

static void fill_queues(struct player *player, size_t *room)
{
	for (enum group_list list = 0; list < GROUP_LISTS; list++) {
		struct queue *queue = &player->queues[list];

		queue->groups = room;
		for (size_t i = 0; i < player->rotation->nr_groups; i++)
			if (player->rotation->groups[i].list == list)
				queue->groups[queue->count++] = i;
		room += queue->count;
	}
}

static void play(struct player *player)
{
	struct rotation *rotation = player->rotation;
	size_t length;

	for (size_t i = 0; i < rotation->nr_groups; i++)
		rotation->groups[i].waits_behind = NO_GROUP;
	seating_start(&player->seating, rotation->counters, true);
	seat_pinned(player);
	length = play_into_cycle(player);
	player->counting = true;
	rotation->nr_turns = 0;
	while (rotation->nr_turns < length)
		play_turn(player);
	for (size_t i = 0; i < rotation->nr_groups; i++)
		if (rotation->groups[i].list < CPU_FLEXIBLE)
			rotation->groups[i].turns_on *= length;
}

void rotation_play(struct rotation *rotation, bool with_causes, struct pool *pool)
{
	struct player player = {
		.rotation = rotation,
		.exclusive = NO_GROUP,
		.with_causes = with_causes,
		.marked_seats = pool_array(pool, rotation->nr_seats, sizeof(struct seat)),
	};

	fill_queues(&player, pool_array(pool, rotation->nr_groups, sizeof(size_t)));
	play(&player);
}
