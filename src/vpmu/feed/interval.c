/* SPDX-License-Identifier: MIT */
/* Asks the model how much may run before a sample, and steps it through the fragment that holds
 * one. */
#include "vpmu/feed/interval.h"

#include "vpmu/modelled_cpu_state.h"

#include <string.h>

/* Where a system call goes, as far as branch records are concerned. */
#define KERNEL_ENTRY 0xffffffff81000000

/* Of one kind: two accesses, each across two lines. */
#define MAX_MISSES_WITHOUT_REPEAT 4

static uint64_t room_for_one(struct modelled_cpu *cpu, uint64_t *work, unsigned int kind)
{
	uint64_t room;

	work[kind] = 1;
	room = pmukit_model_room(modelled_cpu_model(cpu), work, kind + 1);
	work[kind] = 0;
	return MIN(room, ENGINE_NEVER);
}

/* One event may weigh several countdowns, which then cannot all have their whole room. */
static void share_room(struct feed *feed, struct modelled_cpu *cpu, uint64_t *work)
{
	for (bool any = true; any;) {
		for (int i = 1; i < feed->plan.mode.nr_countdowns; i++)
			work[feed->plan.kind_of[i]] = feed->left[i];
		if (pmukit_model_room(modelled_cpu_model(cpu), work, EXACT_KINDS))
			return;
		any = false;
		for (int i = 1; i < feed->plan.mode.nr_countdowns; i++)
			any |= (feed->left[i] /= 2) != 0;
	}
}

void feed_measure_room(struct feed *feed, struct modelled_cpu *cpu)
{
	const struct feed_plan *plan = &feed->plan;
	uint64_t work[PMUKIT_WORK_KINDS] = { 0 }, *misses = &feed->left[COUNTDOWN_OF_MISSES];

	for (int i = 0; i <= COUNTDOWNS; i++)
		feed->left[i] = ENGINE_NEVER;
	if (!plan->samples || cpu->problem)
		return;
	for (int i = 0; i < plan->mode.nr_countdowns; i++)
		feed->left[i] = room_for_one(cpu, work, plan->kind_of[i]);
	for (unsigned int kind = EXACT_KINDS; plan->samples_misses && kind < PMUKIT_WORK_KINDS;
	     kind++)
		if (plan->sampled[kind]) {
			uint64_t room = room_for_one(cpu, work, kind);

			*misses = MIN(*misses, room);
		}
	if (plan->mode.nr_countdowns > 2)
		share_room(feed, cpu, work);
}

/* The simulated kinds that intervals bring lie from the return value to @end. */
static unsigned int simulated_kinds(const struct feed *feed, unsigned int *end)
{
	if (!feed->plan.samples_misses)
		return *end = 0;
	*end = feed->simulation.missed ? PMUKIT_WORK_KINDS : PMUKIT_WORK_LOADS_FROM_L1 + 1;
	return feed->simulation.missed ? EXACT_KINDS : PMUKIT_WORK_LOADS_FROM_L1;
}

static void add_interval(const struct feed *feed, const uint64_t *spent, uint64_t *work)
{
	unsigned int end;

	for (int i = 0; i < feed->plan.mode.nr_countdowns; i++)
		work[feed->plan.kind_of[i]] += spent[i];
	for (unsigned int kind = simulated_kinds(feed, &end); kind < end; kind++)
		work[kind] += feed->simulation.caused[kind];
}

static bool fits(const struct feed *feed, const uint64_t *spent)
{
	bool fits = spent[COUNTDOWN_OF_MISSES] <= feed->left[COUNTDOWN_OF_MISSES];

	for (int i = 0; i < feed->plan.mode.nr_countdowns; i++)
		fits &= spent[i] <= feed->left[i];
	return fits;
}

/* Moves from @rest to @work what the counters must see of the instruction now. */
static void take_own(const struct feed *feed, const struct retired *retired, uint64_t cost,
		     uint64_t *work, uint64_t *rest)
{
	const unsigned int kinds[] = { PMUKIT_WORK_INSTRUCTIONS, retired->branch, retired->fp_kind,
				       retired->loads ? PMUKIT_WORK_LOADS : 0,
				       retired->stores ? PMUKIT_WORK_STORES : 0 };
	unsigned int end;

	rest[PMUKIT_WORK_COST] -= work[PMUKIT_WORK_COST] = MIN(cost, rest[PMUKIT_WORK_COST]);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		unsigned int kind = feed->plan.class_of[kinds[i]];

		if (feed->plan.mode.countdown_of[kind] && rest[kind]) {
			work[kind]++;
			rest[kind]--;
		}
	}
	for (unsigned int kind = simulated_kinds(feed, &end); kind < end; kind++)
		rest[kind] -= work[kind] = MIN(work[kind], rest[kind]);
}

/* Feeds all of @work's @kind but @kept, in pieces that each end at most one period. */
static void feed_in_pieces(struct modelled_cpu *cpu, struct pmukit_model_instruction instruction,
			   uint64_t next, uint64_t *work, unsigned int kind, uint64_t kept)
{
	uint64_t piece[PMUKIT_WORK_KINDS] = { 0 };

	instruction.work = piece;
	instruction.branch = 0;
	while (work[kind] > kept && !cpu->problem) {
		uint64_t room = room_for_one(cpu, piece, kind);

		work[kind] -= piece[kind] = MIN(room + 1, work[kind] - kept);
		modelled_cpu_step(cpu, &instruction, next);
	}
}

static void feed_evenly_mixed(struct modelled_cpu *cpu, uint64_t next, uint64_t *work)
{
	const size_t size = (PMUKIT_WORK_KINDS - EXACT_KINDS) * sizeof(*work);
	uint64_t misses[PMUKIT_WORK_KINDS] = { 0 };

	memcpy(&misses[EXACT_KINDS], &work[EXACT_KINDS], size);
	memset(&work[EXACT_KINDS], 0, size);
	cpu->pc = next;
	modelled_cpu_feed(cpu, misses);
}

/* A long instruction can hold several periods, and a real one is interrupted for each. */
static void feed_excess(const struct feed *feed, struct modelled_cpu *cpu,
			const struct pmukit_model_instruction *instruction, uint64_t next,
			uint64_t *work)
{
	const struct feed_plan *plan = &feed->plan;
	uint64_t misses = 0;
	unsigned int end, first = simulated_kinds(feed, &end);

	if (work[PMUKIT_WORK_COST] > PMUKIT_COST_PER_CYCLE)
		feed_in_pieces(cpu, *instruction, next, work, PMUKIT_WORK_COST,
			       PMUKIT_COST_PER_CYCLE);
	for (unsigned int kind = first; kind < end; kind++)
		misses += plan->sampled[kind] ? work[kind] : 0;
	if (misses > 1 && !plan->subtracts) {
		for (unsigned int kind = first; kind < PMUKIT_WORK_COND_TAKEN_MISSES; kind++)
			if (kind < end && plan->sampled[kind])
				feed_in_pieces(cpu, *instruction, next, work, kind, 0);
	} else if (misses > MAX_MISSES_WITHOUT_REPEAT) {
		feed_evenly_mixed(cpu, next, work);
	}
}

/* The last instruction takes all that is left of @rest. */
static void step_through(struct feed *feed, struct modelled_cpu *cpu,
			 const struct interval *interval, uint64_t *rest)
{
	struct retired all[INTERVAL_MAX_LENGTH];
	size_t count = engine_interval(all, 0);
	size_t kinds = feed->plan.samples_misses
			       ? PMUKIT_WORK_KINDS
			       : feed->plan.kind_of[feed->plan.mode.nr_countdowns - 1] + 1UL;
	uint64_t work[PMUKIT_WORK_KINDS], cost = 0;

	for (const struct retired *retired = all; retired < all + count; retired++) {
		const struct retired *next = retired + 1 < all + count ? retired + 1 : NULL;
		struct pmukit_model_instruction instruction = {
			.size = sizeof(instruction),
			.address = retired->pc,
			.next = retired->branch == PMUKIT_WORK_FAR_BRANCH ? KERNEL_ENTRY
									  : retired->next,
			.cost = (uint32_t)(retired->cost_so_far - cost),
			.flags = (retired->loads ? PMUKIT_MODEL_LOAD : 0U) |
				 (retired->stores ? PMUKIT_MODEL_STORE : 0U),
			.branch = retired->branch,
			.fp = retired->fp_kind,
			.work = next ? work : rest,
			.kinds = kinds,
		};

		memset(work, 0, kinds * sizeof(*work));
		if (feed->simulation.started)
			simulation_describe(&feed->simulation, interval, retired, next,
					    &instruction, work);
		if (next)
			take_own(feed, retired, instruction.cost, work, rest);
		if (feed->plan.branches >> retired->branch & 1) {
			feed->history.nr_true++;
			feed->history.nr_seen++;
		}
		feed->stepped = next ? NULL : retired;
		feed_excess(feed, cpu, &instruction, retired->next, next ? work : rest);
		modelled_cpu_step(cpu, &instruction, retired->next);
		cost = retired->cost_so_far;
	}
	feed->stepped = NULL;
}

/* Return: whether another thread's total had already brought some of it. */
static bool find_spent(struct feed *feed, const struct interval *interval, uint64_t *spent)
{
	uint64_t any = 0;
	unsigned int end;

	for (int i = 0; i < feed->plan.mode.nr_countdowns; i++) {
		uint64_t prepaid = MIN(feed->prepaid[i], interval->spent[i]);

		spent[i] = interval->spent[i] - prepaid;
		feed->prepaid[i] -= prepaid;
		feed->history.followed[i] += spent[i];
		any |= prepaid;
	}
	spent[0] += feed->simulation.caused[PMUKIT_WORK_COST];
	for (unsigned int kind = simulated_kinds(feed, &end); kind < end; kind++)
		spent[COUNTDOWN_OF_MISSES] +=
			feed->plan.sampled[kind] ? feed->simulation.caused[kind] : 0;
	return any;
}

void feed_take_interval(struct feed *feed, struct modelled_cpu *cpu,
			const struct interval *interval)
{
	uint64_t spent[COUNTDOWNS + 1] = { 0 }, work[PMUKIT_WORK_KINDS];
	bool followed = !find_spent(feed, interval, spent) && interval->traced;

	add_interval(feed, spent, feed->told);
	if (!followed)
		history_break(&feed->history);
	if (fits(feed, spent)) {
		if (followed && feed->plan.branches)
			history_add(feed);
		add_interval(feed, spent, feed->waiting);
		for (int i = 0; i < feed->plan.mode.nr_countdowns; i++)
			feed->left[i] -= spent[i];
		feed->left[COUNTDOWN_OF_MISSES] -= spent[COUNTDOWN_OF_MISSES];
		return;
	}
	feed_take_misses(feed);
	history_replay(feed, cpu);
	add_interval(feed, spent, memset(work, 0, sizeof(work)));
	cpu->pc = interval->next;
	if (followed)
		step_through(feed, cpu, interval, work);
	else
		modelled_cpu_feed(cpu, work);
	feed_measure_room(feed, cpu);
}
