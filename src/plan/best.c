/* SPDX-License-Identifier: MIT */
/* Runs the real driver tick by tick, and counts who is on. */
#include "plan/best.h"

/* A tick offers the counters to every group, so long lists get fewer ticks. */
#define OFFERS	  300000
#define MIN_TICKS 256
#define MAX_TICKS 16384

#define HASH_MULTIPLIER UINT64_C(0x9E3779B97F4A7C15)

struct run {
	struct lane *lane;
	union driver_event **leaders; /* NULL for a pinned group that found no room */
	size_t nr_ticks;
	uint64_t *hashes; /* of who was on, for each tick */
	uint32_t *on;	  /* those groups, tick after tick */
	size_t *starts;	  /* of each tick there */
};

/* Software events take no part. Return: false if the driver refuses one. */
static bool open_members(const struct lane *lane, struct member *const *group, size_t count,
			 union driver_event *events)
{
	size_t opened = 0;

	for (size_t i = 0; i < count; i++) {
		struct encoding encoding;

		if (!group[i]->target || (opened && !group[i]->target->demand.counters))
			continue;
		encoding = group[i]->target->encoding;
		if (!opened)
			encoding.attr.flags |= (group[0]->entry->pinned ? PMUKIT_PINNED : 0U) |
					       (group[0]->entry->exclusive ? PMUKIT_EXCLUSIVE : 0U);
		if (machine_open(lane->request->machine, &encoding, &events[opened],
				 opened ? events : NULL, NULL))
			return false;
		opened++;
	}
	return true;
}

static bool driver_accepts(const struct lane *lane, struct member *const *group, size_t count)
{
	union driver_event events[NR_COUNTER_BITS];

	return !group[count - 1]->target || open_members(lane, group, count, events);
}

static void add_groups(struct run *run)
{
	struct lane *lane = run->lane;
	struct rotation *rotation = &lane->rotation;
	union driver_event *events = pool_array(lane->pool, rotation->nr_seats, sizeof(*events));

	for (enum group_list list = 0; list < GROUP_LISTS; list++) {
		for (size_t i = 0; i < rotation->nr_groups; i++) {
			const struct rotating_group *group = &rotation->groups[i];
			union driver_event *leader = &events[group->first];

			if (group->list == list &&
			    open_members(lane, &lane->seated[group->first], group->count, leader) &&
			    machine_add(lane->request->machine, lane->pmu, leader,
					list == CPU_PINNED || list == CPU_FLEXIBLE))
				run->leaders[i] = leader;
		}
	}
}

static void tick(struct run *run)
{
	const struct lane *lane = run->lane;
	size_t now = run->nr_ticks++, start = run->starts[now], end = start;

	machine_tick(lane->request->machine, lane->pmu);
	for (uint32_t i = 0; i < lane->rotation.nr_groups && end - start < NR_COUNTER_BITS; i++) {
		bool on = false;

		if (run->leaders[i])
			machine_read(lane->request->machine, lane->pmu, run->leaders[i], &on);
		if (!on)
			continue;
		run->on[end++] = i;
		run->hashes[now] = (run->hashes[now] + i + 1) * HASH_MULTIPLIER;
	}
	run->starts[now + 1] = end;
}

/* Return: a period that holds over the later half of the ticks, at least three times; or 0. */
static size_t find_period(const struct run *run)
{
	size_t half = run->nr_ticks / 2;

	for (size_t period = 1; 3 * period <= half; period++) {
		size_t i = half + period;

		while (i < run->nr_ticks && run->hashes[i] == run->hashes[i - period])
			i++;
		if (i == run->nr_ticks)
			return period;
	}
	return 0;
}

/* Return: how many of the last ticks stand for all time. */
static size_t settle(struct run *run, size_t most_ticks)
{
	for (size_t goal = MIN_TICKS; run->nr_ticks < most_ticks; goal *= 2) {
		size_t period;

		while (run->nr_ticks < goal && run->nr_ticks < most_ticks)
			tick(run);
		period = find_period(run);
		if (period)
			return period;
	}
	return run->nr_ticks;
}

static void play_counters(struct lane *lane)
{
	struct rotation *rotation = &lane->rotation;
	size_t most_ticks = OFFERS / rotation->nr_groups, nr_added = 0;
	struct run run = { .lane = lane };

	if (most_ticks > MAX_TICKS)
		most_ticks = MAX_TICKS;
	if (most_ticks < rotation->nr_groups)
		most_ticks = rotation->nr_groups;
	run.leaders = pool_array(lane->pool, rotation->nr_groups, sizeof(union driver_event *));
	run.hashes = pool_array(lane->pool, most_ticks, sizeof(*run.hashes));
	run.starts = pool_array(lane->pool, most_ticks + 1, sizeof(*run.starts));
	run.on = pool_array(lane->pool, most_ticks, NR_COUNTER_BITS * sizeof(*run.on));
	add_groups(&run);
	rotation->nr_turns = settle(&run, most_ticks);
	for (size_t i = run.starts[run.nr_ticks - rotation->nr_turns]; i < run.starts[run.nr_ticks];
	     i++)
		rotation->groups[run.on[i]].turns_on++;

	for (size_t i = 0; i < rotation->nr_groups; i++)
		if (run.leaders[i])
			run.leaders[nr_added++] = run.leaders[i];
	machine_clear(lane->request->machine, lane->pmu, run.leaders, nr_added);
}

void best_play(struct lane *lane)
{
	struct rotation *rotation = &lane->rotation;

	lane_open(lane, driver_accepts);
	if (lane->info.counters && rotation->nr_groups) {
		play_counters(lane);
		return;
	}
	/* Free-running counters serve any number of events. */
	rotation->nr_turns = 1;
	for (size_t i = 0; i < rotation->nr_groups; i++)
		rotation->groups[i].turns_on = 1;
}
