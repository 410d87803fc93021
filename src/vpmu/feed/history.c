/* SPDX-License-Identifier: MIT */
/* Keeps the last branches of a followed thread, and learns how early to start following. */
#include "vpmu/feed/feed.h"
#include "vpmu/modelled_cpu_state.h"

#include <string.h>

/* A stretch should hold this many branches, at the sparsest rate that was seen lately. */
#define BRANCHES_WANTED (3 * HISTORY_DEPTH)
#define FORGET_ONE_IN	16

#define FIRST_STRETCH	 16384
#define SHORTEST_STRETCH 1024
#define LONGEST_STRETCH	 (1UL << 40)

void history_start(struct feed *feed)
{
	struct history *history = &feed->history;

	history_break(history);
	for (int i = 0; i < COUNTDOWNS; i++)
		history->stretch[i] = feed->plan.branches ? FIRST_STRETCH : 0;
}

static void forget_rate(struct history *history)
{
	memset(history->followed, 0, sizeof(history->followed));
	history->nr_seen = 0;
}

void history_break(struct history *history)
{
	history->nr_waiting = 0;
	history->nr_true = 0;
	forget_rate(history);
}

void history_add(struct feed *feed)
{
	struct history *history = &feed->history;
	struct retired branches[INTERVAL_MAX_LENGTH];
	size_t count = engine_interval(branches, feed->plan.branches);

	for (const struct retired *branch = branches; branch < branches + count; branch++) {
		size_t at = history->nr_waiting++ % HISTORY_DEPTH;

		history->branches[at].from = branch->pc;
		history->branches[at].to = branch->next;
		history->branches[at].cost = feed->waiting[PMUKIT_WORK_COST] + branch->cost_so_far;
		history->branches[at].kind = branch->branch;
		history->branches[at].mispredicted =
			feed->simulation.nr_notes &&
			simulation_mispredicted(&feed->simulation, branch);
	}
	history->nr_seen += count;
}

static void step_branch(struct feed *feed, struct modelled_cpu *cpu, size_t at, uint64_t cost)
{
	const struct history *history = &feed->history;
	unsigned int kind = history->branches[at].kind;
	uint64_t work[PMUKIT_WORK_FP_FIRST] = { cost };

	work[feed_plan_file_under(&feed->plan, kind)] = feed->plan.mode.countdown_of[kind] != 0;
	modelled_cpu_step(
		cpu,
		&(struct pmukit_model_instruction){
			.size = sizeof(struct pmukit_model_instruction),
			.address = history->branches[at].from,
			.next = history->branches[at].to,
			.branch = (uint16_t)kind,
			.flags = history->branches[at].mispredicted ? PMUKIT_MODEL_MISPREDICTED : 0,
			.work = work,
			.kinds = ARRAY_SIZE(work),
		},
		history->branches[at].to);
}

/* Each of those leaves an empty record. */
static bool holds_recorded_branches(const struct feed *feed)
{
	for (unsigned int kinds = feed->plan.branches; kinds; kinds &= kinds - 1)
		if (feed->waiting[__builtin_ctz(kinds)])
			return true;
	return false;
}

void history_replay(struct feed *feed, struct modelled_cpu *cpu)
{
	struct history *history = &feed->history;
	uint64_t first = history->nr_waiting - MIN(history->nr_waiting, HISTORY_DEPTH);
	uint64_t *waiting = feed->waiting, whole = waiting[PMUKIT_WORK_COST], fed = whole;

	/* The steps carry their own kinds, and the time between them. */
	for (uint64_t i = history->nr_waiting; i-- > first;) {
		unsigned int kind = history->branches[i % HISTORY_DEPTH].kind;
		uint64_t *count = &waiting[feed_plan_file_under(&feed->plan, kind)];

		*count -= *count && feed->plan.mode.countdown_of[kind];
		fed = history->branches[i % HISTORY_DEPTH].cost - 1;
	}
	if (first || holds_recorded_branches(feed))
		history->nr_true = 0;
	waiting[PMUKIT_WORK_COST] = fed;
	modelled_cpu_feed(cpu, waiting);
	for (uint64_t i = first; i < history->nr_waiting; i++) {
		uint64_t cost = history->branches[i % HISTORY_DEPTH].cost;

		history->nr_true++;
		step_branch(feed, cpu, i % HISTORY_DEPTH, cost - fed);
		fed = cost;
	}
	history->nr_waiting = 0;
	memset(waiting, 0, sizeof(feed->waiting));
	if (fed == whole)
		return;
	waiting[PMUKIT_WORK_COST] = whole - fed;
	modelled_cpu_feed(cpu, waiting);
	waiting[PMUKIT_WORK_COST] = 0;
}

void history_adapt(struct feed *feed)
{
	struct history *history = &feed->history;

	for (int i = 0; feed->plan.branches && i < feed->plan.mode.nr_countdowns; i++) {
		bool steady = feed->plan.kind_of[i] <= PMUKIT_WORK_INSTRUCTIONS;
		uint64_t wanted = MIN(history->followed[i], LONGEST_STRETCH) * BRANCHES_WANTED /
				  MAX(history->nr_seen, 1);
		uint64_t *stretch = &history->stretch[i];

		*stretch -= *stretch / FORGET_ONE_IN;
		*stretch = MAX(MAX(*stretch, wanted), steady ? SHORTEST_STRETCH : 1);
	}
	forget_rate(history);
}
