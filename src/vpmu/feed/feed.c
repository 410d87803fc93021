/* SPDX-License-Identifier: MIT */
/* Measures the model's room, and decides for each block whether it can wait or must be stepped. */
#include "vpmu/feed/feed.h"

#include "base/minmax.h"
#include "vpmu/feed/step.h"

#include <string.h>

/* With this much room for all kinds at once, it is not worth asking about each. */
#define AMPLE_ROOM 1024

#define RECORDABLE_BRANCHES \
	((2U << PMUKIT_WORK_FAR_BRANCH) - (1U << PMUKIT_WORK_JUMP) + (1U << PMUKIT_WORK_COND_TAKEN))

void feed_init(struct feed *feed, struct pmukit_model *model, const struct feed_ops *ops,
	       void *context)
{
	/* The notes need no clearing, and would cost every new thread a page. */
	memset(feed, 0, offsetof(struct feed, simulation.notes));
	feed->model = model;
	feed->ops = ops;
	feed->context = context;
}

/* One event may count several kinds, which then cannot all have their whole room. */
static void share_room(struct feed *feed, uint64_t *work)
{
	const struct feed_plan *plan = &feed->plan;

	for (bool any = true; any;) {
		for (int i = 1; i < plan->nr_countdowns; i++)
			work[plan->kind_of[i]] = (uint64_t)feed->room[plan->kind_of[i]];
		if (pmukit_model_room(feed->model, work, EXACT_KINDS))
			return;
		any = false;
		for (int i = 1; i < plan->nr_countdowns; i++)
			any |= (feed->room[plan->kind_of[i]] /= 2) != 0;
	}
}

/* One question in place of one for each exact kind. Return: false if the answer is too small. */
static bool give_all_kinds_ample_room(struct feed *feed)
{
	uint64_t one_of_each[EXACT_KINDS], room;

	for (int kind = 0; kind < EXACT_KINDS; kind++)
		one_of_each[kind] = 1;
	room = pmukit_model_room(feed->model, one_of_each, EXACT_KINDS);
	for (int kind = 0; kind < EXACT_KINDS; kind++)
		feed->room[kind] = (int64_t)MIN(room, FEED_UNLIMITED);
	return room >= AMPLE_ROOM;
}

static void measure_room_for_misses(struct feed *feed, uint64_t *zeros)
{
	struct feed_plan *plan = &feed->plan;

	for (unsigned int kind = EXACT_KINDS; kind < PMUKIT_WORK_KINDS; kind++) {
		int64_t room;

		if (!plan->any_event && !plan->sampled[kind])
			continue;
		room = feed_room_for(feed, zeros, kind);
		feed->room_for_misses = MIN(feed->room_for_misses, room);
		if (plan->any_event)
			plan->sampled[kind] = room < FEED_UNLIMITED;
	}
}

void feed_measure_room(struct feed *feed)
{
	struct feed_plan *plan = &feed->plan;
	uint64_t zeros[PMUKIT_WORK_KINDS] = { 0 };

	if (plan->any_event) {
		bool records = pmukit_model_needs(feed->model) & PMUKIT_MODEL_NEEDS_BRANCHES;

		plan->branches = records ? RECORDABLE_BRANCHES : 0;
		plan->samples_misses = feed->simulation.simulator;
	}
	feed->room_for_misses = FEED_UNLIMITED;
	if (plan->samples_misses)
		measure_room_for_misses(feed, zeros);
	if (plan->any_event && give_all_kinds_ample_room(feed))
		return;
	for (int i = 0; i < plan->nr_countdowns; i++)
		feed->room[plan->kind_of[i]] =
			plan->samples ? feed_room_for(feed, zeros, plan->kind_of[i])
				      : FEED_UNLIMITED;
	if (plan->nr_countdowns > 2)
		share_room(feed, zeros);
}

void feed_add_block_to(const struct feed *feed, const struct feed_block *block, uint64_t *work)
{
	const struct kind_range simulated = feed_simulated_kinds(feed);

	for (size_t i = 0; i < block->nr_amounts; i++)
		work[block->kinds[i]] += block->amounts[i];
	work[PMUKIT_WORK_COST] += feed->simulation.caused[PMUKIT_WORK_COST];
	for (unsigned int kind = simulated.first; kind < simulated.end; kind++)
		work[kind] += feed->simulation.caused[kind];
}

/* Return: whether @block fitted. If not, the room must be measured again. */
static bool take_from_room(struct feed *feed, const struct feed_block *block)
{
	const struct kind_range simulated = feed_simulated_kinds(feed);
	const uint64_t *caused = feed->simulation.caused;
	int64_t signs = feed->room[PMUKIT_WORK_COST] -= (int64_t)caused[PMUKIT_WORK_COST];

	for (size_t i = 0; i < block->nr_amounts; i++)
		signs |= feed->room[block->kinds[i]] -= (int64_t)block->amounts[i];
	for (unsigned int kind = simulated.first; kind < simulated.end; kind++)
		feed->room_for_misses -= feed->plan.sampled[kind] ? (int64_t)caused[kind] : 0;
	return (signs | feed->room_for_misses) >= 0;
}

static void overrun(struct feed *feed, const struct feed_block *block)
{
	uint64_t work[PMUKIT_WORK_KINDS] = { 0 };

	if (feed->ops->before_overrun)
		feed->ops->before_overrun(feed->context);
	feed_flush(feed);
	feed_add_block_to(feed, block, work);
	feed->pc = block->next;
	if (block->traced)
		feed_step_block(feed, block, work);
	else
		feed_retire(feed, work);
	feed_measure_room(feed);
}

void feed_block(struct feed *feed, const struct feed_block *block)
{
	if (!block->traced)
		branch_queue_break(&feed->branches);
	if (take_from_room(feed, block)) {
		if (block->traced && feed->plan.branches)
			branch_queue_add_block(feed);
		feed_add_block_to(feed, block, feed->pending);
		/* Under an unknown filter any branch may be one that is kept, so drop none. */
		if (feed->plan.any_event && feed->branches.nr_queued >= BRANCH_QUEUE_DEPTH / 2)
			feed_flush(feed);
	} else {
		overrun(feed, block);
	}
	simulation_end_block(&feed->simulation);
}
