/* SPDX-License-Identifier: MIT */
/* Pairs the events and the functions of two results, and applies the limit. */
#include "profile/comparison.h"

#include "profile/format.h"
#include "symbols/function_name.h"
#include "util/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define WARN(comparison, ...) \
	(*APPEND((comparison)->warnings, (comparison)->nr_warnings) = memory_format(__VA_ARGS__))

/*
 * The functions of both sides. A row has the old side's counts, then from first[NEW] the new
 * side's.
 */
struct paired_functions {
	struct count_table table;
	size_t first[SIDES];
};

static const char *const setting_titles[SETTINGS] = {
	[SETTING_PART] = "the part",
	[SETTING_ISA] = "the ISA",
	[SETTING_HOST] = "the ISA is the host's, and the host CPU",
	[SETTING_CACHE] = "--cache",
	[SETTING_TIMING] = "--timing",
	[SETTING_PACKAGES] = "--packages",
	[SETTING_REGIONS] = "the choice of regions",
	[SETTING_THREADS] = "the choice of threads",
	[SETTING_STATUS] = "the command's exit status",
	[SETTING_I1] = "the I1 cache",
	[SETTING_D1] = "the D1 cache",
	[SETTING_LL] = "the LL cache",
};

static const char *setting_of(const struct results *results, enum setting setting)
{
	return results->settings[setting] ? names_text(results->names, results->settings[setting])
					  : "the default";
}

static void compare_settings(struct comparison *comparison, const struct results *sides)
{
	const char *const *paths = comparison->paths;

	for (enum side side = OLD; side < SIDES; side++)
		for (size_t i = 0; i < sides[side].nr_warnings; i++)
			WARN(comparison, "%s: %s", paths[side],
			     names_text(sides->names, sides[side].warnings[i]));
	if (sides[OLD].ours != sides[NEW].ours) {
		WARN(comparison,
		     "%s is from another tool, so the part, the ISA and the rules of counting "
		     "differ.",
		     paths[sides[OLD].ours ? NEW : OLD]);
		return;
	}
	for (enum setting i = 0; i < SETTINGS; i++) {
		if (sides[OLD].settings[i] == sides[NEW].settings[i] ||
		    (i == SETTING_HOST && (!sides[OLD].settings[i] || !sides[NEW].settings[i])))
			continue;
		WARN(comparison, "%s differs: %s in %s, %s in %s.", setting_titles[i],
		     setting_of(&sides[OLD], i), paths[OLD], setting_of(&sides[NEW], i),
		     paths[NEW]);
	}
}

/* Return: the index of the counted event that is called just @name, or nr_events. */
static size_t event_called(const struct results *results, const char *name)
{
	size_t i = 0;

	while (i < results->nr_events &&
	       (!results->events[i].counted ||
		strcasecmp(names_text(results->names, results->events[i].name), name) != 0))
		i++;
	return i;
}

static bool is_spelling_of(const char *typed, const char *name)
{
	size_t length = strlen(typed);

	return *name && strncasecmp(typed, name, length) == 0 &&
	       (!name[length] || strcmp(name + length, ":u") == 0);
}

/* Return: whether @typed is the name or the alias of a pair of events, on either side. */
static bool goes_by(const struct results *sides, const size_t indexes[SIDES], const char *typed)
{
	for (enum side side = OLD; side < SIDES; side++) {
		const struct results_event *event = &sides[side].events[indexes[side]];

		if (is_spelling_of(typed, names_text(sides->names, event->name)) ||
		    is_spelling_of(typed, names_text(sides->names, event->alias)))
			return true;
	}
	return false;
}

static uint32_t label_of(struct names *names, struct location location)
{
	const char *name = names_text(names, location.function);

	if (location.home == NAME_NONE)
		return location.function;
	if (strcmp(name, UNKNOWN) == 0)
		return location.home;
	return names_format(names, "%s (%s)", name, names_text(names, location.home));
}

/*
 * Functions of one name are kept apart if both sides know their homes. The others of that name
 * are taken as one, so that a file or a program can be renamed.
 */
static void pair_functions(struct paired_functions *paired, const struct results *sides)
{
	struct count_table present = { .width = SIDES };

	paired->first[NEW] = sides[OLD].nr_events;
	paired->table.width = sides[OLD].nr_events + sides[NEW].nr_events;
	for (enum side side = OLD; side < SIDES; side++)
		for (size_t i = 0; i < sides[side].functions.nr_rows; i++)
			count_table_at(&present,
				       count_table_row(&sides[side].functions, i)->location)[side] =
				1;
	for (enum side side = OLD; side < SIDES; side++) {
		for (size_t i = 0; i < sides[side].functions.nr_rows; i++) {
			const struct count_row *row = count_table_row(&sides[side].functions, i);
			struct location location = row->location;
			uint64_t *counts;

			if (!count_table_at(&present, location)[side == OLD ? NEW : OLD])
				location.home = NAME_NONE;
			counts = count_table_at(&paired->table, location) + paired->first[side];
			for (size_t event = 0; event < sides[side].nr_events; event++)
				counts[event] += row->counts[event];
		}
	}
	count_table_free(&present);
}

static bool exceeds(const struct count_change *change, const struct comparison_rules *rules)
{
	return (change->counts[NEW] - change->counts[OLD]) * (100.0L * LIMIT_PER_PERCENT) >
	       change->counts[OLD] * rules->limit;
}

static bool is_ignored(const struct comparison_rules *rules, const char *name)
{
	for (size_t i = 0; i < rules->nr_ignored; i++)
		if (function_name_matches(rules->ignored[i], name))
			return true;
	return false;
}

static int largest_change_first(const void *first, const void *second)
{
	const struct count_change *a = first, *b = second;
	long double x = a->counts[NEW] - a->counts[OLD], y = b->counts[NEW] - b->counts[OLD];

	if (fabsl(x) != fabsl(y))
		return ORDER_OF(fabsl(y), fabsl(x));
	return x != y ? ORDER_OF(y, x) : strcmp(a->name, b->name);
}

static void compare_functions(struct comparison *comparison, struct event_change *event,
			      const struct count_table *table, const size_t columns[SIDES],
			      struct names *names)
{
	const struct comparison_rules *rules = comparison->rules;

	for (size_t i = 0; i < table->nr_rows; i++) {
		const struct count_row *row = count_table_row(table, i);
		struct count_change *change;

		if (row->counts[columns[OLD]] == row->counts[columns[NEW]])
			continue;
		change = APPEND(event->functions, event->nr_functions);
		change->name = names_text(names, label_of(names, row->location));
		change->counts[OLD] = row->counts[columns[OLD]];
		change->counts[NEW] = row->counts[columns[NEW]];
		change->above_limit = event->judged && change->counts[NEW] >= rules->min_count &&
				      exceeds(change, rules) && !is_ignored(rules, change->name) &&
				      !is_ignored(rules, names_text(names, row->location.function));
		comparison->nr_above_limit += change->above_limit;
	}
	memory_sort(event->functions, event->nr_functions, sizeof(*event->functions),
		    largest_change_first);
}

static void compare_event(struct comparison *comparison, const struct results *sides,
			  const struct paired_functions *paired, const size_t indexes[SIDES])
{
	const struct comparison_rules *rules = comparison->rules;
	const struct results_event *old = &sides[OLD].events[indexes[OLD]];
	const struct results_event *new = &sides[NEW].events[indexes[NEW]];
	const size_t columns[SIDES] = { indexes[OLD], paired->first[NEW] + indexes[NEW] };
	struct event_change *event = APPEND(comparison->events, comparison->nr_events);

	event->judged = rules->has_limit && (rules->nr_events || !new->includes_overhead);
	event->total.name = names_text(sides->names, new->name);
	event->total.counts[OLD] = old->total;
	event->total.counts[NEW] = new->total;
	event->total.above_limit = event->judged && exceeds(&event->total, rules);
	comparison->nr_above_limit += event->total.above_limit;
	compare_functions(comparison, event, &paired->table, columns, sides->names);
}

static void warn_of_lone_events(struct comparison *comparison, const struct results *sides,
				enum side side)
{
	const struct results *results = &sides[side], *other = &sides[side == OLD];
	char *list = NULL;

	for (size_t i = 0; i < results->nr_events; i++) {
		const char *name = names_text(results->names, results->events[i].name);
		char *before = list;

		if (!results->events[i].counted || event_called(other, name) < other->nr_events)
			continue;
		list = memory_format("%s%s%s", before ? before : "", before ? ", " : "", name);
		free(before);
	}
	if (list)
		WARN(comparison, "the events differ: only %s counts %s.", comparison->paths[side],
		     list);
	free(list);
}

/* Return: one of the rules' events that the sides do not both count, or NULL. */
static const char *pair_events(struct comparison *comparison, const struct results *sides,
			       const struct paired_functions *paired)
{
	const struct comparison_rules *rules = comparison->rules;
	bool *found = memory_zeroed(rules->nr_events, sizeof(*found));
	const char *missing = NULL;

	for (size_t i = 0; i < sides[NEW].nr_events; i++) {
		const char *name = names_text(sides->names, sides[NEW].events[i].name);
		const size_t indexes[SIDES] = { event_called(&sides[OLD], name), i };
		bool wanted = !rules->nr_events;

		if (!sides[NEW].events[i].counted || indexes[OLD] == sides[OLD].nr_events)
			continue;
		for (size_t j = 0; j < rules->nr_events; j++)
			if (goes_by(sides, indexes, rules->events[j]))
				wanted = found[j] = true;
		if (wanted)
			compare_event(comparison, sides, paired, indexes);
	}
	for (size_t j = 0; j < rules->nr_events && !missing; j++)
		missing = found[j] ? NULL : rules->events[j];
	free(found);
	return missing;
}

static long double share_of(const struct count_change *change)
{
	if (change->counts[OLD] == change->counts[NEW])
		return 0;
	return change->counts[OLD] > 0 ? fabsl(change->counts[NEW] / change->counts[OLD] - 1)
				       : HUGE_VALL;
}

static int largest_share_first(const void *first, const void *second)
{
	const struct count_change *a = &((const struct event_change *)first)->total;
	const struct count_change *b = &((const struct event_change *)second)->total;
	int order = ORDER_OF(share_of(b), share_of(a));

	return order ? order : strcmp(a->name, b->name);
}

/* A gate that judges nothing would pass for ever. */
static bool check_gate(struct comparison *comparison, const struct results *sides)
{
	bool judged = false, counted = false;

	if (!comparison->rules->has_limit)
		return true;
	for (size_t i = 0; i < comparison->nr_events; i++)
		judged |= comparison->events[i].judged;
	for (size_t i = 0; i < sides[NEW].nr_events; i++)
		counted |=
			sides[NEW].events[i].total > 0 && !sides[NEW].events[i].includes_overhead;
	if (!judged)
		return error_set(&comparison->error, "the files share only events that include "
						     "pmukit's overhead; to judge one anyway, "
						     "name it with -e");
	if (!counted && sides[NEW].settings[SETTING_REGIONS])
		return error_set(&comparison->error,
				 "%s counts nothing: its regions were never entered",
				 comparison->paths[NEW]);
	return true;
}

bool comparison_make(struct comparison *comparison, const struct results sides[SIDES])
{
	const char *const *paths = comparison->paths;
	struct paired_functions paired = { 0 };
	const char *missing;

	comparison->kind = sides[NEW].kind;
	if (sides[OLD].kind != sides[NEW].kind)
		return error_set(&comparison->error,
				 "%s is a profile, and %s is the output of stat; compare "
				 "two of a kind",
				 paths[sides[NEW].kind == RESULTS_PROFILE],
				 paths[sides[NEW].kind != RESULTS_PROFILE]);
	compare_settings(comparison, sides);
	warn_of_lone_events(comparison, sides, OLD);
	warn_of_lone_events(comparison, sides, NEW);
	pair_functions(&paired, sides);
	missing = pair_events(comparison, sides, &paired);
	count_table_free(&paired.table);
	if (missing)
		return error_set(&comparison->error, "the files do not both count '%s'", missing);
	if (!comparison->nr_events)
		return error_set(&comparison->error, "no event is counted in both files");
	/* Events have different units, so only their relative changes can be ranked. */
	if (comparison->kind == RESULTS_STAT)
		memory_sort(comparison->events, comparison->nr_events, sizeof(*comparison->events),
			    largest_share_first);
	return check_gate(comparison, sides);
}

void comparison_free(struct comparison *comparison)
{
	for (size_t i = 0; i < comparison->nr_events; i++)
		free(comparison->events[i].functions);
	for (size_t i = 0; i < comparison->nr_warnings; i++)
		free(comparison->warnings[i]);
	free(comparison->events);
	free(comparison->warnings);
}
