/* SPDX-License-Identifier: MIT */
/* Plays each PMU's lane, and sums an event's boxes as perf does. */
#include "plan/predict.h"

#include "plan/best.h"
#include "plan/reasons.h"

#include <string.h>

struct tally {
	size_t boxes; /* that it opened in */
	double shares;
	bool has_lane;
	bool unread;
	const char *refusal;
	const char *loss;
};

const char *event_state_name(enum event_state state)
{
	static const char *const names[] = { "counted", "not counted", "not supported" };

	return names[state];
}

static unsigned int end_of_pmus(const struct request *request)
{
	unsigned int end = 0;

	for (size_t i = 0; i < request->count; i++) {
		const struct needs *needs = request->entries[i].needs;

		for (size_t j = 0; j < needs->nr_targets; j++)
			if (needs->targets[j].encoding.pmu >= end)
				end = needs->targets[j].encoding.pmu + 1;
	}
	return end;
}

static uint64_t counters_of(const struct member *member)
{
	return member->target ? member->target->demand.counters : 0;
}

static bool are_alike(const struct lane *lane, const struct lane *other)
{
	if (lane->nr_members != other->nr_members || strcmp(lane->info.type, other->info.type) != 0)
		return false;
	for (size_t i = 0; i < lane->nr_members; i++)
		if (lane->members[i].entry != other->members[i].entry ||
		    counters_of(&lane->members[i]) != counters_of(&other->members[i]))
			return false;
	return true;
}

static void gather_lanes(struct prediction *prediction, struct pool *pool)
{
	unsigned int end = end_of_pmus(prediction->request);

	prediction->lanes = pool_array(pool, end, sizeof(*prediction->lanes));
	for (unsigned int pmu = 0; pmu < end; pmu++) {
		struct lane *lane = &prediction->lanes[prediction->nr_lanes];

		if (!lane_gather(lane, prediction->request, pmu, pool))
			continue;
		if (prediction->nr_lanes && are_alike(lane, lane - 1))
			lane[-1].nr_alike++;
		else
			prediction->nr_lanes++;
	}
}

static bool is_reported(const struct lane *lane, const struct member *member)
{
	return !member_is_watchdog(lane, member) &&
	       (lane->pmu != PMU_OTHER_CORE || member->entry->needs->nr_targets < 2);
}

static void tally_member(struct tally *tally, const struct lane *lane, const struct member *member,
			 const char *reason)
{
	const struct rotation *rotation = &lane->rotation;

	tally->has_lane = true;
	if (member->opening != OPENED) {
		tally->refusal = reason;
		return;
	}
	tally->boxes += lane->nr_alike;
	tally->unread |= member->spoiler != NULL;
	if (!tally->loss || !*tally->loss)
		tally->loss = reason;
	if (member->group == NO_GROUP)
		tally->shares += (double)lane->nr_alike;
	else
		tally->shares +=
			(double)(lane->nr_alike * rotation->groups[member->group].turns_on) /
			(double)rotation->nr_turns;
}

static struct outcome outcome_of(const struct tally *tally, const struct needs *needs)
{
	if (!tally->has_lane && (needs->nr_targets || event_is_uncore(needs->event)))
		return (struct outcome){ STATE_NOT_SUPPORTED, 0, "this part has no such PMU", 0 };
	if (!tally->has_lane)
		return (struct outcome){ STATE_COUNTED, ALL_THE_TIME, "", 0 };
	if (!tally->boxes)
		return (struct outcome){ STATE_NOT_SUPPORTED, 0, tally->refusal, 0 };
	if (tally->unread || tally->shares == 0)
		return (struct outcome){ STATE_NOT_COUNTED, 0, tally->loss, 0 };
	return (struct outcome){ STATE_COUNTED, ALL_THE_TIME * tally->shares / (double)tally->boxes,
				 tally->loss, 0 };
}

static void find_outcomes(struct prediction *prediction, bool with_causes, struct pool *pool)
{
	const struct request *request = prediction->request;
	struct tally *tallies = pool_array(pool, request->count, sizeof(*tallies));

	for (size_t i = 0; i < prediction->nr_lanes; i++) {
		const struct lane *lane = &prediction->lanes[i];

		for (size_t j = 0; j < lane->nr_members; j++) {
			const struct member *member = &lane->members[j];

			if (is_reported(lane, member))
				tally_member(&tallies[member->entry - request->entries], lane,
					     member, with_causes ? reason_for(lane, member) : "");
		}
		if (lane->fatal && is_reported(lane, lane->fatal) && !prediction->fatal)
			prediction->fatal = lane->fatal->entry;
	}
	prediction->outcomes = pool_array(pool, request->count, sizeof(*prediction->outcomes));
	for (size_t i = 0; i < request->count; i++)
		prediction->outcomes[i] = outcome_of(&tallies[i], request->entries[i].needs);
}

static void give_up(struct prediction *prediction, struct pool *pool)
{
	const char *reason = pool_printf(
		pool, "perf exits without counting, since Linux refuses %s, which leads a group",
		prediction->fatal->needs->event->spelling);

	for (size_t i = 0; i < prediction->request->count; i++)
		if (prediction->outcomes[i].state != STATE_NOT_SUPPORTED &&
		    !prediction->request->entries[i].of_others)
			prediction->outcomes[i] =
				(struct outcome){ STATE_NOT_COUNTED, 0, reason, 0 };
}

struct prediction predict(const struct request *request, bool with_causes, struct pool *pool)
{
	struct prediction prediction = { .request = request };

	gather_lanes(&prediction, pool);
	for (size_t i = 0; i < prediction.nr_lanes; i++) {
		lane_open(&prediction.lanes[i], linux_accepts);
		rotation_play(&prediction.lanes[i].rotation, with_causes, pool);
	}
	find_outcomes(&prediction, with_causes, pool);
	if (prediction.fatal)
		give_up(&prediction, pool);
	return prediction;
}

void predict_best(struct prediction *prediction, struct pool *pool)
{
	struct prediction best = { .request = prediction->request };

	gather_lanes(&best, pool);
	for (size_t i = 0; i < best.nr_lanes; i++)
		best_play(&best.lanes[i]);
	find_outcomes(&best, false, pool);
	for (size_t i = 0; i < best.request->count; i++)
		prediction->outcomes[i].best_percent = best.outcomes[i].percent;
}
