/* SPDX-License-Identifier: MIT */
/* Words each obstacle, with the events that have a part in it. */
#include "plan/reasons.h"

#include <string.h>

#define MAX_NAMED 3

/* The events among which an obstacle arose. Its ids are indexes here. */
struct scene {
	const struct lane *lane;
	struct member *const *members;
	size_t count;
	FILE *file;
};

static const char *name_of(const struct member *member)
{
	return member->entry->needs->event->spelling;
}

static void print_counter(FILE *file, unsigned int counter)
{
	if (counter >= PMUKIT_COUNTER_IBS_FETCH)
		fputs("IBS", file);
	else if (counter >= PMUKIT_COUNTER_METRIC(0))
		fprintf(file, "M%u", counter - PMUKIT_COUNTER_METRIC(0));
	else if (counter >= PMUKIT_COUNTER_FIXED(0))
		fprintf(file, "F%u", counter - PMUKIT_COUNTER_FIXED(0));
	else
		fprintf(file, "%u", counter);
}

const char *counters_text(uint64_t mask, struct pool *pool)
{
	struct text text;
	FILE *file = text_begin(&text);

	while (mask) {
		unsigned int first = lowest_counter(mask), last = first;

		while (mask & GENERAL_COUNTERS & counter_bit(last) << 1)
			last++;
		mask &= ~((counter_bit(last) << 1) - 1);
		print_counter(file, first);
		if (last > first)
			fprintf(file, "-%u", last);
		fputs(mask ? "," : "", file);
	}
	return text_end(&text, pool);
}

static bool is_confined(const struct member *member, uint64_t counters)
{
	return member->target && member->target->demand.counters &&
	       !(member->target->demand.counters & ~counters);
}

/* Names those that are confined to @counters, or if they are many, counts them. */
static void print_rivals(const struct scene *scene, uint64_t counters)
{
	size_t nr_events = 0, nr_others = 0, nr_words = 0;
	const char *words[MAX_NAMED + 2];
	bool watchdog = false;

	for (size_t i = 0; i < scene->count; i++) {
		const struct member *member = scene->members[i];

		if (!is_confined(member, counters))
			continue;
		if (member_is_watchdog(scene->lane, member))
			watchdog = true;
		else if (member->entry->of_others)
			nr_others++;
		else if (nr_events++ < MAX_NAMED)
			words[nr_words++] = name_of(member);
	}
	if (nr_events > MAX_NAMED) {
		words[0] = pool_printf(scene->lane->pool, "%zu events", nr_events);
		nr_words = 1;
	}
	if (nr_others)
		words[nr_words++] = pool_printf(scene->lane->pool, "%zu of other tools", nr_others);
	if (watchdog)
		words[nr_words++] = "the watchdog";
	for (size_t i = 0; i < nr_words; i++)
		fprintf(scene->file, "%s%s", !i ? "" : i + 1 < nr_words ? ", " : " and ", words[i]);
}

static void print_shortage(const struct scene *scene, uint64_t counters)
{
	uint64_t general = scene->lane->info.counters & GENERAL_COUNTERS;
	const char *text = counters_text(counters, scene->lane->pool);
	size_t pairs = 0;

	for (size_t i = 0; i < scene->count; i++)
		pairs += is_confined(scene->members[i], counters) &&
			 scene->members[i]->target->demand.pair;
	print_rivals(scene, counters);
	if (count_counters(counters) == 1)
		fprintf(scene->file, " can use only counter %s", text);
	else if (counters == general)
		fprintf(scene->file, " compete for the %u general counters",
			count_counters(general));
	else if (general & ~counters)
		fprintf(scene->file, " can use only counters %s", text);
	else
		fprintf(scene->file, " compete for the %u counters %s", count_counters(counters),
			text);
	if (pairs)
		fprintf(scene->file, ", and %zu of them %s the next counter too, as a pair", pairs,
			pairs == 1 ? "takes" : "take");
}

static const char *register_name(const struct demand *demand)
{
	if (demand->nr_registers > 1)
		return "the 2 offcore response registers";
	return demand->msr == 0x3F6 ? "the one load latency register"
				    : "the one front-end register";
}

static void print_register(const struct scene *scene, const struct demand *demand)
{
	size_t values = 0;

	for (size_t i = 0; i < scene->count; i++) {
		const struct target *target = scene->members[i]->target;
		bool is_new = target && target->demand.msr == demand->msr;

		for (size_t j = 0; is_new && j < i; j++) {
			const struct target *earlier = scene->members[j]->target;

			is_new = !earlier || earlier->demand.msr != demand->msr ||
				 earlier->demand.value != target->demand.value;
		}
		values += is_new;
	}
	fprintf(scene->file, "%zu different values are wanted in %s", values,
		register_name(demand));
}

static void print_obstacle(const struct scene *scene, const struct obstacle *obstacle)
{
	const struct member *member = scene->members[obstacle->event];
	const struct member *rival = scene->members[obstacle->rival];

	switch (obstacle->kind) {
	case OBSTACLE_COUNTERS:
		print_shortage(scene, obstacle->counters);
		break;
	case OBSTACLE_REGISTER:
		print_register(scene, &member->target->demand);
		break;
	case OBSTACLE_FILTER:
		fprintf(scene->file, "%s and %s want different values in the box's one filter",
			name_of(member), name_of(rival));
		break;
	case OBSTACLE_HALF_BUDGET:
		fprintf(scene->file,
			"with SMT on, Linux gives out only %u general counters while one counts a "
			"memory event (codes 0xD0 to 0xD3), to work around an erratum",
			count_counters(scene->lane->info.counters & GENERAL_COUNTERS) / 2);
		break;
	case OBSTACLE_SEARCH:
		fputs("the events would fit, but Linux's search for counters misses the way",
		      scene->file);
		break;
	case OBSTACLE_EXCLUSIVE:
		fprintf(scene->file, "%s is exclusive (:e), and runs beside no other group",
			name_of(rival->entry->exclusive ? rival : member));
		break;
	default:
		break;
	}
}

static void print_no_room(struct scene scene, const struct member *refused)
{
	const struct lane *lane = scene.lane;
	const struct member *leader = refused;
	struct obstacle obstacle;
	struct member **group;

	while (!leader->leads)
		leader--;
	group = pool_array(lane->pool, (size_t)(refused - leader) + 1, sizeof(struct member *));
	scene.members = group;
	scene.count = 0;
	for (const struct member *member = leader; member <= refused; member++)
		if (member->opening == OPENED || member == refused)
			group[scene.count++] = &lane->members[member - lane->members];
	obstacle = lane_obstacle(lane, group, 0, scene.count, true);
	fputs("Linux refuses it, as its group has no room: ", scene.file);
	print_obstacle(&scene, &obstacle);
}

static void print_refusal(const struct scene *scene, const struct member *member)
{
	if (member->opening == REFUSED_ALWAYS)
		fputs(member->target->refusal, scene->file);
	else if (member->opening == REFUSED_NO_SLOTS)
		fputs("a topdown metric must be in a group that slots leads", scene->file);
	else if (member->opening == REFUSED_NOT_LEADER)
		fputs("only a group's leader can be pinned (:D) or exclusive (:e)", scene->file);
	else
		print_no_room(*scene, member);
}

/* Return: false if the pinned groups are not what keeps @group off. */
static bool print_pinned_obstacle(struct scene scene, const struct rotating_group *group)
{
	const struct rotation *rotation = &scene.lane->rotation;
	struct member **members = pool_array(scene.lane->pool, NR_COUNTER_BITS + group->count,
					     sizeof(struct member *));
	struct obstacle obstacle;
	size_t nr_on = 0;

	for (size_t id = 0; id < rotation->nr_seats && nr_on < NR_COUNTER_BITS; id++) {
		const struct rotating_group *owner = &rotation->groups[scene.members[id]->group];

		if (owner->list < CPU_FLEXIBLE && owner->turns_on && scene.members[id]->target)
			members[nr_on++] = scene.members[id];
	}
	memcpy(members + nr_on, scene.members + group->first,
	       group->count * sizeof(struct member *));
	scene.members = members;
	scene.count = nr_on + group->count;
	obstacle = lane_obstacle(scene.lane, members, nr_on, scene.count, false);
	print_obstacle(&scene, &obstacle);
	return obstacle.kind;
}

static void print_waiting(const struct scene *scene, const struct rotating_group *group)
{
	const char *separator = "";

	for (size_t kind = 0; kind < OBSTACLE_KINDS; kind++) {
		if (!group->obstacles[kind].kind)
			continue;
		fputs(separator, scene->file);
		print_obstacle(scene, &group->obstacles[kind]);
		separator = "; ";
	}
	if (group->waits_behind == NO_GROUP)
		return;
	fprintf(scene->file, "%s%s fit, but Linux stops at the first group that does not, %s%s",
		separator, *separator ? "in other turns it would" : "it would",
		group->list < CPU_FLEXIBLE ? "" : "such as ",
		name_of(scene->members[scene->lane->rotation.groups[group->waits_behind].first]));
}

static void print_never_on(const struct scene *scene, const struct member *member)
{
	const struct rotating_group *group = &scene->lane->rotation.groups[member->group];

	if (group->list < CPU_FLEXIBLE)
		fputs("a pinned group that is left off once stays off: ", scene->file);
	else if (group->count > 1)
		fputs("its group opens but never gets on: ", scene->file);
	else
		fputs("it never gets on: ", scene->file);
	if (!print_pinned_obstacle(*scene, group))
		print_waiting(scene, group);
	if (member->entry->weak && group->count > 1 && !member->fell_apart)
		fputs("; :W breaks up only a group that is too big for an empty PMU", scene->file);
}

static void print_reason(const struct scene *scene, const struct member *member)
{
	const struct rotation *rotation = &scene->lane->rotation;
	size_t turns = member->group == NO_GROUP ? rotation->nr_turns
						 : rotation->groups[member->group].turns_on;

	if (member->opening != OPENED) {
		print_refusal(scene, member);
		return;
	}
	if (member->spoiler) {
		fprintf(scene->file, "perf cannot read its group, since Linux refuses %s",
			name_of(member->spoiler));
		return;
	}
	if (member->fell_apart)
		fprintf(scene->file,
			"Linux refuses its weak group, so perf opens the events apart%s",
			turns < rotation->nr_turns ? "; " : "");
	if (!turns)
		print_never_on(scene, member);
	else if (turns < rotation->nr_turns)
		print_waiting(scene, &rotation->groups[member->group]);
}

const char *reason_for(const struct lane *lane, const struct member *member)
{
	struct text text;
	const struct scene scene = { lane, lane->seated, lane->rotation.nr_seats,
				     text_begin(&text) };

	print_reason(&scene, member);
	return text_end(&text, lane->pool);
}
