/* SPDX-License-Identifier: MIT */
/* Simulates each PMU context's rotation, and sums an uncore event's boxes as perf does. */
#include "plan/predict.h"

#include <string.h>

struct event_total {
	size_t boxes; /* that it opened in */
	double shares;
	bool has_context;
	bool unread;
	const char *refusal;
	const char *loss;
};

const char *event_state_name(enum event_state state)
{
	static const char *const names[] = { "counted", "not counted", "not supported" };

	return names[state];
}

static unsigned int end_of_pmus(const struct plan_request *request)
{
	unsigned int end = 0;

	for (size_t i = 0; i < request->count; i++) {
		const struct constraints *constraints = request->evsels[i].constraints;

		for (size_t j = 0; j < constraints->nr_targets; j++)
			if (constraints->targets[j].encoding.pmu >= end)
				end = constraints->targets[j].encoding.pmu + 1;
	}
	return end;
}

static bool are_alike(const struct pmu_context *context, const struct pmu_context *other)
{
	if (context->nr_members != other->nr_members ||
	    strcmp(context->info.type, other->info.type) != 0)
		return false;
	for (size_t i = 0; i < context->nr_members; i++)
		if (context->members[i].evsel != other->members[i].evsel ||
		    target_constraint(context->members[i].target)->counters !=
			    target_constraint(other->members[i].target)->counters)
			return false;
	return true;
}

static void gather_contexts(struct prediction *prediction, struct pool *pool)
{
	unsigned int end = end_of_pmus(prediction->request);

	prediction->contexts = pool_array(pool, end, sizeof(*prediction->contexts));
	for (unsigned int pmu = 0; pmu < end; pmu++) {
		struct pmu_context *context = &prediction->contexts[prediction->nr_contexts];

		if (!pmu_context_gather(context, prediction->request, pmu, pool))
			continue;
		if (prediction->nr_contexts && are_alike(context, context - 1))
			context[-1].nr_alike++;
		else
			prediction->nr_contexts++;
	}
}

static bool is_reported(const struct pmu_context *context, const struct group_member *member)
{
	return !member_is_watchdog(context, member) &&
	       (context->pmu != PMU_OTHER_CORE || member->evsel->constraints->nr_targets < 2);
}

static void add_to_total(struct event_total *total, const struct pmu_context *context,
			 const struct group_member *member, const char *reason)
{
	const struct rotation *rotation = &context->rotation;

	total->has_context = true;
	if (member->opening != OPENED) {
		total->refusal = reason;
		return;
	}
	total->boxes += context->nr_alike;
	total->unread |= member->refused_sibling != NULL;
	if (!total->loss || !*total->loss)
		total->loss = reason;
	if (member->group == NO_GROUP)
		total->shares += (double)context->nr_alike;
	else
		total->shares +=
			(double)(context->nr_alike * rotation->groups[member->group].turns_on) /
			(double)rotation->nr_turns;
}

static struct outcome outcome_of(const struct event_total *total,
				 const struct constraints *constraints)
{
	if (!total->has_context && (constraints->nr_targets || event_is_uncore(constraints->event)))
		return (struct outcome){ STATE_NOT_SUPPORTED, 0, "this part has no such PMU", 0 };
	if (!total->has_context)
		return (struct outcome){ STATE_COUNTED, ALL_THE_TIME, "", 0 };
	if (!total->boxes)
		return (struct outcome){ STATE_NOT_SUPPORTED, 0, total->refusal, 0 };
	if (total->unread || total->shares == 0)
		return (struct outcome){ STATE_NOT_COUNTED, 0, total->loss, 0 };
	return (struct outcome){ STATE_COUNTED, ALL_THE_TIME * total->shares / (double)total->boxes,
				 total->loss, 0 };
}

static void find_outcomes(struct prediction *prediction, bool with_causes, struct pool *pool)
{
	const struct plan_request *request = prediction->request;
	struct event_total *totals = pool_array(pool, request->count, sizeof(*totals));

	for (size_t i = 0; i < prediction->nr_contexts; i++) {
		const struct pmu_context *context = &prediction->contexts[i];

		for (size_t j = 0; j < context->nr_members; j++) {
			const struct group_member *member = &context->members[j];

			if (is_reported(context, member))
				add_to_total(&totals[member->evsel - request->evsels], context,
					     member,
					     with_causes ? reason_for(context, member) : "");
		}
		if (context->fatal && is_reported(context, context->fatal) && !prediction->fatal)
			prediction->fatal = context->fatal->evsel;
	}
	prediction->outcomes = pool_array(pool, request->count, sizeof(*prediction->outcomes));
	for (size_t i = 0; i < request->count; i++)
		prediction->outcomes[i] = outcome_of(&totals[i], request->evsels[i].constraints);
}

static void give_up(struct prediction *prediction, struct pool *pool)
{
	const char *reason = pool_printf(
		pool, "perf exits without counting, since Linux refuses %s, which leads a group",
		prediction->fatal->constraints->event->spelling);

	for (size_t i = 0; i < prediction->request->count; i++)
		if (prediction->outcomes[i].state != STATE_NOT_SUPPORTED &&
		    !prediction->request->evsels[i].of_others)
			prediction->outcomes[i] =
				(struct outcome){ STATE_NOT_COUNTED, 0, reason, 0 };
}

struct prediction predict(const struct plan_request *request, bool with_causes, struct pool *pool)
{
	struct prediction prediction = { .request = request };

	gather_contexts(&prediction, pool);
	for (size_t i = 0; i < prediction.nr_contexts; i++) {
		pmu_context_open(&prediction.contexts[i], linux_accepts);
		rotation_play(&prediction.contexts[i].rotation, with_causes, pool);
	}
	find_outcomes(&prediction, with_causes, pool);
	if (prediction.fatal)
		give_up(&prediction, pool);
	return prediction;
}

void predict_best(struct prediction *prediction, struct pool *pool)
{
	struct prediction best = { .request = prediction->request };

	gather_contexts(&best, pool);
	for (size_t i = 0; i < best.nr_contexts; i++)
		best_play(&best.contexts[i]);
	find_outcomes(&best, false, pool);
	for (size_t i = 0; i < best.request->count; i++)
		prediction->outcomes[i].best_percent = best.outcomes[i].percent;
}
