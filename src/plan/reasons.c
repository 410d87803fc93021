/* SPDX-License-Identifier: MIT */
/* Puts into words why Linux refuses an event or keeps it off, and names its rivals. */
#include "plan/pmu_context.h"

#include "events/refusal.h"
#include "util/number.h"
#include <string.h>

#define MAX_NAMED 3

/* The events among which an obstacle arose. Its ids are indexes here. */
struct conflict {
	const struct pmu_context *context;
	struct group_member *const *members;
	size_t count;
	FILE *file;
};

static const char *name_of(const struct group_member *member)
{
	return member->evsel->constraints->event->spelling;
}

const char *counters_text(uint64_t mask, struct pool *pool)
{
	char general[NUMBER_SIZE];
	const char *text = pool_printf(pool, "%s", number_ranges(general, mask & GENERAL_COUNTERS));

	for (mask &= ~GENERAL_COUNTERS; mask; mask &= mask - 1) {
		unsigned int counter = lowest_counter(mask);
		const char *comma = *text ? "," : "";

		if (counter >= PMUKIT_COUNTER_IBS_FETCH)
			text = pool_printf(pool, "%s%sIBS", text, comma);
		else if (counter >= PMUKIT_COUNTER_METRIC(0))
			text = pool_printf(pool, "%s%sM%u", text, comma,
					   counter - PMUKIT_COUNTER_METRIC(0));
		else
			text = pool_printf(pool, "%s%sF%u", text, comma,
					   counter - PMUKIT_COUNTER_FIXED(0));
	}
	return text;
}

static bool is_confined(const struct group_member *member, uint64_t counters)
{
	uint64_t own = target_constraint(member->target)->counters;

	return own && !(own & ~counters);
}

/* Names those that are confined to @counters, or if they are many, counts them. */
static void print_rivals(const struct conflict *conflict, uint64_t counters)
{
	size_t nr_events = 0, nr_others = 0, nr_words = 0;
	const char *words[MAX_NAMED + 2];
	bool watchdog = false;

	for (size_t i = 0; i < conflict->count; i++) {
		const struct group_member *member = conflict->members[i];

		if (!is_confined(member, counters))
			continue;
		if (member_is_watchdog(conflict->context, member))
			watchdog = true;
		else if (member->evsel->of_others)
			nr_others++;
		else if (nr_events++ < MAX_NAMED)
			words[nr_words++] = name_of(member);
	}
	if (nr_events > MAX_NAMED) {
		words[0] = pool_printf(conflict->context->pool, "%zu events", nr_events);
		nr_words = 1;
	}
	if (nr_others)
		words[nr_words++] =
			pool_printf(conflict->context->pool, "%zu of other tools", nr_others);
	if (watchdog)
		words[nr_words++] = "the watchdog";
	for (size_t i = 0; i < nr_words; i++)
		fprintf(conflict->file, "%s%s",
			!i		   ? ""
			: i + 1 < nr_words ? ", "
					   : " and ",
			words[i]);
}

static void print_shortage(const struct conflict *conflict, uint64_t counters)
{
	uint64_t general = conflict->context->info.counters & GENERAL_COUNTERS;
	const char *text = counters_text(counters, conflict->context->pool);
	size_t pairs = 0;

	for (size_t i = 0; i < conflict->count; i++)
		pairs += is_confined(conflict->members[i], counters) &&
			 conflict->members[i]->target->constraint.pair;
	print_rivals(conflict, counters);
	if (count_counters(counters) == 1)
		fprintf(conflict->file, " can use only counter %s", text);
	else if (counters == general)
		fprintf(conflict->file, " compete for the %u general counters",
			count_counters(general));
	else if (general & ~counters)
		fprintf(conflict->file, " can use only counters %s", text);
	else
		fprintf(conflict->file, " compete for the %u counters %s", count_counters(counters),
			text);
	if (pairs)
		fprintf(conflict->file, ", and %zu of them %s the next counter too, as a pair",
			pairs, pairs == 1 ? "takes" : "take");
}

static void print_register(const struct conflict *conflict,
			   const struct event_constraint *constraint)
{
	size_t values = 0;

	for (size_t i = 0; i < conflict->count; i++) {
		const struct pmu_target *target = conflict->members[i]->target;
		bool is_new = target && target->constraint.msr == constraint->msr;

		for (size_t j = 0; is_new && j < i; j++) {
			const struct pmu_target *earlier = conflict->members[j]->target;

			is_new = !earlier || earlier->constraint.msr != constraint->msr ||
				 earlier->constraint.value != target->constraint.value;
		}
		values += is_new;
	}
	fprintf(conflict->file, "%zu different values are wanted in %s", values,
		shared_register_name(constraint->msr));
}

static void print_obstacle(const struct conflict *conflict, const struct linux_obstacle *obstacle)
{
	const struct group_member *member = conflict->members[obstacle->event];
	const struct group_member *rival = conflict->members[obstacle->rival];

	switch (obstacle->kind) {
	case OBSTACLE_COUNTERS:
		print_shortage(conflict, obstacle->counters);
		break;
	case OBSTACLE_REGISTER:
		print_register(conflict, &member->target->constraint);
		break;
	case OBSTACLE_FILTER:
		fprintf(conflict->file, "%s and %s want different values in the box's one filter",
			name_of(member), name_of(rival));
		break;
	case OBSTACLE_HALF_BUDGET:
		fprintf(conflict->file,
			"with SMT on, Linux gives out only %u general counters while one counts a "
			"memory event (codes 0xD0 to 0xD3), to work around an erratum",
			count_counters(conflict->context->info.counters & GENERAL_COUNTERS) / 2);
		break;
	case OBSTACLE_SEARCH:
		fputs("the events would fit, but Linux's search for counters misses the way",
		      conflict->file);
		break;
	case OBSTACLE_EXCLUSIVE:
		fprintf(conflict->file, "%s is exclusive (:e), and runs beside no other group",
			name_of(rival->evsel->exclusive ? rival : member));
		break;
	default:
		break;
	}
}

static void print_no_room(struct conflict conflict, const struct group_member *refused)
{
	const struct pmu_context *context = conflict.context;
	const struct group_member *leader = refused;
	struct linux_obstacle obstacle;
	struct group_member **group;

	while (!leader->leads)
		leader--;
	group = pool_array(context->pool, (size_t)(refused - leader) + 1,
			   sizeof(struct group_member *));
	conflict.members = group;
	conflict.count = 0;
	for (const struct group_member *member = leader; member <= refused; member++)
		if (member->opening == OPENED || member == refused)
			group[conflict.count++] = &context->members[member - context->members];
	obstacle = pmu_context_obstacle(context, group, 0, conflict.count, true);
	fputs("Linux refuses it, as its group has no room: ", conflict.file);
	print_obstacle(&conflict, &obstacle);
}

static void print_refusal(const struct conflict *conflict, const struct group_member *member)
{
	if (member->opening == REFUSED_ALWAYS)
		fputs(member->target->refusal, conflict->file);
	else if (member->opening == REFUSED_NO_SLOTS)
		fputs("a topdown metric must be in a group that slots leads", conflict->file);
	else if (member->opening == REFUSED_NOT_LEADER)
		fputs("only a group's leader can be pinned (:D) or exclusive (:e)", conflict->file);
	else
		print_no_room(*conflict, member);
}

/* Return: false if the pinned groups are not what keeps @group off. */
static bool print_pinned_obstacle(struct conflict conflict, const struct rotating_group *group)
{
	const struct rotation *rotation = &conflict.context->rotation;
	struct group_member **members =
		pool_array(conflict.context->pool, NR_COUNTER_BITS + group->count,
			   sizeof(struct group_member *));
	struct linux_obstacle obstacle;
	size_t nr_on = 0;

	for (size_t id = 0; id < rotation->nr_hw_events && nr_on < NR_COUNTER_BITS; id++) {
		const struct rotating_group *owner = &rotation->groups[conflict.members[id]->group];

		if (owner->list < CPU_FLEXIBLE && owner->turns_on && conflict.members[id]->target)
			members[nr_on++] = conflict.members[id];
	}
	memcpy(members + nr_on, conflict.members + group->first,
	       group->count * sizeof(struct group_member *));
	conflict.members = members;
	conflict.count = nr_on + group->count;
	obstacle = pmu_context_obstacle(conflict.context, members, nr_on, conflict.count, false);
	print_obstacle(&conflict, &obstacle);
	return obstacle.kind;
}

static void print_waiting(const struct conflict *conflict, const struct rotating_group *group)
{
	const char *separator = "";

	for (size_t kind = 0; kind < OBSTACLE_KINDS; kind++) {
		if (!group->obstacles[kind].kind)
			continue;
		fputs(separator, conflict->file);
		print_obstacle(conflict, &group->obstacles[kind]);
		separator = "; ";
	}
	if (group->waits_behind == NO_GROUP)
		return;
	fprintf(conflict->file, "%s%s fit, but Linux stops at the first group that does not, %s%s",
		separator, *separator ? "in other turns it would" : "it would",
		group->list < CPU_FLEXIBLE ? "" : "such as ",
		name_of(conflict->members[conflict->context->rotation.groups[group->waits_behind]
						  .first]));
}

static void print_never_on(const struct conflict *conflict, const struct group_member *member)
{
	const struct rotating_group *group = &conflict->context->rotation.groups[member->group];

	if (group->list < CPU_FLEXIBLE)
		fputs("a pinned group that is left off once stays off: ", conflict->file);
	else if (group->count > 1)
		fputs("its group opens but never gets on: ", conflict->file);
	else
		fputs("it never gets on: ", conflict->file);
	if (!print_pinned_obstacle(*conflict, group))
		print_waiting(conflict, group);
	if (member->evsel->weak && group->count > 1 && !member->fell_apart)
		fputs("; :W breaks up only a group that is too big for an empty PMU",
		      conflict->file);
}

static void print_reason(const struct conflict *conflict, const struct group_member *member)
{
	const struct rotation *rotation = &conflict->context->rotation;
	size_t turns = member->group == NO_GROUP ? rotation->nr_turns
						 : rotation->groups[member->group].turns_on;

	if (member->opening != OPENED) {
		print_refusal(conflict, member);
		return;
	}
	if (member->refused_sibling) {
		fprintf(conflict->file, "perf cannot read its group, since Linux refuses %s",
			name_of(member->refused_sibling));
		return;
	}
	if (member->fell_apart)
		fprintf(conflict->file,
			"Linux refuses its weak group, so perf opens the events apart%s",
			turns < rotation->nr_turns ? "; " : "");
	if (!turns)
		print_never_on(conflict, member);
	else if (turns < rotation->nr_turns)
		print_waiting(conflict, &rotation->groups[member->group]);
}

const char *reason_for(const struct pmu_context *context, const struct group_member *member)
{
	struct text text;
	const struct conflict conflict = { context, context->member_of,
					   context->rotation.nr_hw_events, text_begin(&text) };

	print_reason(&conflict, member);
	return text_end(&text, context->pool);
}
