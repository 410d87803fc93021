/* SPDX-License-Identifier: MIT */
/* Tries uncore events out on the driver, with the outcomes that the core's events have. */
#include "cli/stat/uncore_counters.h"

#include "cli/cli.h"

_Static_assert(UNCORE_SETUP_EVENTS >= EVENT_LIST_LIMIT, "every event may be the uncore's");

#define FILTERS (MODIFIER_PRIVILEGES | MODIFIER_GUEST | MODIFIER_HOST | MODIFIER_NOT_IDLE)

static const char *unavailable(const struct event *event)
{
	if (event->modifiers & FILTERS)
		return "an uncore box cannot tell which mode caused its traffic; "
		       "leave out the modifiers u, k, h, G, H and I";
	if (event->modifiers & MODIFIER_EXCLUSIVE)
		return "an uncore box cannot be had exclusively; leave out the modifier e";
	return NULL;
}

/* Every event starts in a group of its own. */
static void choose_source(struct counters *counters, struct counter *counter,
			  struct modelled_uncore *uncore)
{
	const struct event *event = counter->event;
	struct uncore_setup *setup = &counters->uncore;

	counter->reading = setup->nr_events;
	setup->events[counter->reading] = (struct uncore_event){
		.pmu = event->pmu,
		.config = event->code.config,
		.config1 = event->config1,
		.config2 = event->config2,
		.group = counter->reading,
	};
	counter->grade = modelled_uncore_grade(uncore, &setup->events[counter->reading]);
	counter->reason = unavailable(event);
	if (!counter->reason && counter->grade == PMUKIT_GRADE_NOT_SUPPORTED)
		counter->reason = counter_no_source;
	if (!counter->reason)
		counter->reason = modelled_uncore_open(uncore, counter->reading);
	if (counter->reason)
		return;
	counter->source = SOURCE_DRIVER;
	setup->nr_events++;
	if (counter->grade == PMUKIT_GRADE_SIMULATED)
		cpu_setup_simulate(&counters->setup, PMUKIT_SIMULATE_CACHES);
}

static bool is_member(const struct counter *counter)
{
	return event_is_uncore(counter->event) && counter->source != SOURCE_NONE;
}

static void add_group(struct uncore_setup *setup, struct counter *first, struct counter *end,
		      struct modelled_uncore *uncore)
{
	unsigned int modifiers = first->event->modifiers;
	const struct counter *leader = NULL;
	bool all_fit = true;

	for (struct counter *member = first; member < end; member++) {
		if (!is_member(member))
			continue;
		leader = leader ? leader : member;
		setup->events[member->reading].group = leader->reading;
		setup->events[member->reading].pinned = modifiers & MODIFIER_PINNED;
		if (modelled_uncore_open(uncore, member->reading))
			member->source = SOURCE_REFUSED;
		all_fit &= member->source == SOURCE_DRIVER;
	}
	for (struct counter *member = first; !all_fit && member < end; member++) {
		if (!is_member(member))
			continue;
		if (modifiers & MODIFIER_WEAK) {
			setup->events[member->reading].group = member->reading;
			member->source = SOURCE_DRIVER;
			continue;
		}
		setup->events[member->reading].truth_only = true;
		member->reason = counter_group_too_large;
		if (member->source == SOURCE_DRIVER)
			member->source = SOURCE_LEFT_OUT;
	}
}

int uncore_counters_open(struct counters *counters)
{
	struct counter *end = counters->list + counters->count;
	struct modelled_uncore *uncore = NULL;
	const char *problem;

	for (struct counter *counter = counters->list; counter < end; counter++) {
		if (!event_is_uncore(counter->event))
			continue;
		if (!uncore)
			uncore = modelled_uncore_new(&counters->uncore, NULL, NULL, &problem);
		if (!uncore) {
			cli_error("cannot start the uncore of %s: %s", counters->uncore.part,
				  problem);
			return STATUS_OUR_FAILURE;
		}
		choose_source(counters, counter, uncore);
	}
	for (struct counter *first = counters->list; uncore && first < end;) {
		struct counter *next = counters_group_end(counters, first);

		add_group(&counters->uncore, first, next, uncore);
		first = next;
	}
	modelled_uncore_free(uncore);
	return 0;
}
