/* SPDX-License-Identifier: MIT */
/* Reconciles a source's intervals with its totals, and tells it when to report and to trace. */
#include "vpmu/feed/countdown_feed.h"

#include "base/minmax.h"

#include <string.h>

/* A lead should hold this many branches, at the sparsest rate that was seen lately. */
#define BRANCHES_IN_LEAD (3UL * BRANCH_QUEUE_DEPTH)
#define LEAD_DECAY	 16 /* it shrinks by one part in this at each sample */

#define FIRST_LEAD 16384
#define MIN_LEAD   1024
#define MAX_LEAD   (1UL << 40)

void countdown_feed_init(struct countdown_feed *feed, struct pmukit_model *model,
			 const struct feed_ops *ops, void *context)
{
	memset(feed, 0, offsetof(struct countdown_feed, core));
	feed_init(&feed->core, model, ops, context);
}

static void forget_branch_rate(struct countdown_feed *feed)
{
	memset(feed->traced, 0, sizeof(feed->traced));
	feed->core.branches.nr_seen = 0;
}

void countdown_feed_set_plan(struct countdown_feed *feed, const struct feed_plan *plan)
{
	feed->core.plan = *plan;
	feed->tracing = false;
	branch_queue_break(&feed->core.branches);
	forget_branch_rate(feed);
	for (int i = 0; i < COUNTDOWNS; i++)
		feed->lead[i] = plan->branches ? FIRST_LEAD : 0;
}

void countdown_feed_interval(struct countdown_feed *feed, const struct interval *interval)
{
	uint64_t amounts[COUNTDOWNS];
	struct feed_block block = {
		.kinds = feed->core.plan.kind_of,
		.amounts = amounts,
		.nr_amounts = feed->core.plan.nr_countdowns,
		.next = interval->next,
		.traced = interval->traced,
		.records = { interval->records[0], interval->records[1] },
		.nr_records = { interval->nr_records[0], interval->nr_records[1] },
	};

	for (size_t i = 0; i < block.nr_amounts; i++) {
		uint64_t prepaid = MIN(feed->prepaid[i], interval->spent[i]);

		amounts[i] = interval->spent[i] - prepaid;
		feed->prepaid[i] -= prepaid;
		feed->traced[i] += amounts[i];
		/* Some of its instructions have retired in bulk, so it cannot be stepped. */
		block.traced &= !prepaid;
	}
	if (!block.traced)
		forget_branch_rate(feed);
	feed_add_block_to(&feed->core, &block, feed->reported);
	feed_block(&feed->core, &block);
}

void countdown_feed_total(struct countdown_feed *feed, const uint64_t *total, bool all_reported)
{
	const struct feed_plan *plan = &feed->core.plan;
	uint64_t more[PMUKIT_WORK_KINDS] = { 0 };

	/* Hot code keeps no counters then, so the total is only a base for later ones. */
	if (plan->countdowns_only) {
		memcpy(feed->total, total, sizeof(feed->total));
		memset(feed->reported, 0, sizeof(feed->reported));
		return;
	}
	for (unsigned int kind = 0; kind < PMUKIT_WORK_KINDS; kind++) {
		/* A system call that a signal postponed may have been in an earlier total. */
		if ((int64_t)(total[kind] - feed->total[kind]) <= 0)
			continue;
		more[feed_plan_file_under(plan, kind)] += total[kind] - feed->total[kind];
		feed->total[kind] = total[kind];
	}
	for (unsigned int kind = 0; kind < PMUKIT_WORK_KINDS; kind++) {
		uint64_t reported = MIN(feed->reported[kind], more[kind]);

		feed->reported[kind] -= reported;
		feed->core.pending[kind] += more[kind] -= reported;
	}
	for (int i = 0; i < plan->nr_countdowns; i++)
		feed->prepaid[i] = all_reported ? 0 : feed->prepaid[i] + more[plan->kind_of[i]];
}

bool countdown_feed_set_deadline(struct countdown_feed *feed, uint64_t max_cost)
{
	const struct feed_plan *plan = &feed->core.plan;
	const bool was_tracing = feed->tracing;

	/* Misses cannot be foreseen, so a thread that samples them is traced throughout. */
	feed->tracing = feed->core.room_for_misses < FEED_OUT_OF_REACH;
	for (int i = 0; i < plan->nr_countdowns; i++) {
		/* The fragment that passes the deadline runs to its end, so allow for that too. */
		uint64_t lead = feed->lead[i] + (i ? 2 * INTERVAL_MAX_LENGTH : INTERVAL_MAX_COST);
		uint64_t room = (uint64_t)feed->core.room[plan->kind_of[i]];

		feed->tracing |= room <= lead;
		feed->deadline[i] = room - lead + feed->prepaid[i];
	}
	max_cost -= MIN(max_cost, feed->reported[PMUKIT_WORK_COST]);
	feed->deadline[0] = MIN(feed->deadline[0], max_cost);
	return !was_tracing || !feed->tracing;
}

void countdown_feed_adapt_lead(struct countdown_feed *feed)
{
	const struct feed_plan *plan = &feed->core.plan;

	for (int i = 0; plan->branches && i < plan->nr_countdowns; i++) {
		/* Cost and instructions pass all the time. Any other kind may be rare. */
		uint64_t least = plan->kind_of[i] <= PMUKIT_WORK_INSTRUCTIONS ? MIN_LEAD : 1;
		uint64_t wanted = MIN(feed->traced[i], MAX_LEAD) * BRANCHES_IN_LEAD /
				  MAX(feed->core.branches.nr_seen, 1);

		feed->lead[i] -= feed->lead[i] / LEAD_DECAY;
		feed->lead[i] = MAX(MAX(feed->lead[i], wanted), least);
	}
	forget_branch_rate(feed);
}
