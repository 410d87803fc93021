/* SPDX-License-Identifier: MIT */
/* Runs the real driver tick by tick on a model, and counts how often each group is on. */
#include "plan/pmu_context.h"

#include "base/minmax.h"

/* A tick offers the counters to every group, so long lists get fewer ticks. */
#define OFFERS	  300000
#define MIN_TICKS 256
#define MAX_TICKS 16384

#define HASH_MULTIPLIER UINT64_C(0x9E3779B97F4A7C15)

struct driver_run {
	struct pmu_context *context;
	union driver_event **leaders; /* NULL for a pinned group that found no room */
	size_t nr_ticks;
	uint64_t *hashes; /* of who was on, for each tick */
	uint32_t *on;	  /* those groups, tick after tick */
	size_t *starts;	  /* of each tick there */
};

/* Software events take no part. Return: false if the driver refuses one. */
static bool open_members(const struct pmu_context *context, struct group_member *const *group,
			 size_t count, union driver_event *events)
{
	size_t opened = 0;

	for (size_t i = 0; i < count; i++) {
		struct encoding encoding;

		if (!group[i]->target || (opened && !group[i]->target->constraint.counters))
			continue;
		encoding = group[i]->target->encoding;
		if (!opened)
			encoding.attr.flags |= (group[0]->evsel->pinned ? PMUKIT_PINNED : 0U) |
					       (group[0]->evsel->exclusive ? PMUKIT_EXCLUSIVE : 0U);
		if (machine_open(context->request->machine, &encoding, &events[opened],
				 opened ? events : NULL, NULL))
			return false;
		opened++;
	}
	return true;
}

static bool driver_accepts(const struct pmu_context *context, struct group_member *const *group,
			   size_t count)
{
	union driver_event events[NR_COUNTER_BITS];

	return !group[count - 1]->target || open_members(context, group, count, events);
}

static void add_groups(struct driver_run *run)
{
	struct pmu_context *context = run->context;
	struct rotation *rotation = &context->rotation;
	union driver_event *events =
		pool_array(context->pool, rotation->nr_hw_events, sizeof(*events));

	for (enum group_list list = 0; list < GROUP_LISTS; list++) {
		for (size_t i = 0; i < rotation->nr_groups; i++) {
			const struct rotating_group *group = &rotation->groups[i];
			union driver_event *leader = &events[group->first];

			if (group->list == list &&
			    open_members(context, &context->member_of[group->first], group->count,
					 leader) &&
			    machine_add(context->request->machine, context->pmu, leader,
					list == CPU_PINNED || list == CPU_FLEXIBLE))
				run->leaders[i] = leader;
		}
	}
}

static void tick(struct driver_run *run)
{
	const struct pmu_context *context = run->context;
	size_t now = run->nr_ticks++, start = run->starts[now], end = start;

	machine_tick(context->request->machine, context->pmu);
	for (uint32_t i = 0; i < context->rotation.nr_groups && end - start < NR_COUNTER_BITS;
	     i++) {
		bool on = false;

		if (run->leaders[i])
			machine_read(context->request->machine, context->pmu, run->leaders[i], &on);
		if (!on)
			continue;
		run->on[end++] = i;
		run->hashes[now] = (run->hashes[now] + i + 1) * HASH_MULTIPLIER;
	}
	run->starts[now + 1] = end;
}

/* Return: a period that holds over the later half of the ticks, at least three times; or 0. */
static size_t find_period(const struct driver_run *run)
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
static size_t settle(struct driver_run *run, size_t most_ticks)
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

static void play_counters(struct pmu_context *context)
{
	struct rotation *rotation = &context->rotation;
	size_t most_ticks = OFFERS / rotation->nr_groups, nr_added = 0;
	struct driver_run run = { .context = context };

	most_ticks = MIN(most_ticks, MAX_TICKS);
	most_ticks = MAX(most_ticks, rotation->nr_groups);
	run.leaders = pool_array(context->pool, rotation->nr_groups, sizeof(union driver_event *));
	run.hashes = pool_array(context->pool, most_ticks, sizeof(*run.hashes));
	run.starts = pool_array(context->pool, most_ticks + 1, sizeof(*run.starts));
	run.on = pool_array(context->pool, most_ticks, NR_COUNTER_BITS * sizeof(*run.on));
	add_groups(&run);
	rotation->nr_turns = settle(&run, most_ticks);
	for (size_t i = run.starts[run.nr_ticks - rotation->nr_turns]; i < run.starts[run.nr_ticks];
	     i++)
		rotation->groups[run.on[i]].turns_on++;

	for (size_t i = 0; i < rotation->nr_groups; i++)
		if (run.leaders[i])
			run.leaders[nr_added++] = run.leaders[i];
	machine_clear(context->request->machine, context->pmu, run.leaders, nr_added);
}

void best_play(struct pmu_context *context)
{
	struct rotation *rotation = &context->rotation;

	pmu_context_open(context, driver_accepts);
	if (context->info.counters && rotation->nr_groups) {
		play_counters(context);
		return;
	}
	/* Free-running counters serve any number of events. */
	rotation->nr_turns = 1;
	for (size_t i = 0; i < rotation->nr_groups; i++)
		rotation->groups[i].turns_on = 1;
}
