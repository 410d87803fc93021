/* SPDX-License-Identifier: MIT */
/* Tries uncore events out on the driver, with the outcomes that the core's events have. */
#include "stat/uncore_counters.h"

#include "util/pool.h"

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

/* Every event starts in a group of its own. @model is NULL for real boxes. */
static void choose_source(struct counters *counters, struct counter *counter,
			  struct uncore_sums *sums, const struct modelled_uncore *model)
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
	if (model)
		counter->grade = modelled_uncore_grade(model, &setup->events[counter->reading]);
	counter->reason = unavailable(event);
	if (!counter->reason && model && counter->grade == PMUKIT_GRADE_NOT_SUPPORTED)
		counter->reason = counter_no_source;
	if (!counter->reason)
		counter->reason = uncore_sums_reason(uncore_sums_open(sums, counter->reading));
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
		      struct uncore_sums *sums)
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
		if (uncore_sums_open(sums, member->reading).error)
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

static void place(struct counters *counters, struct uncore_sums *sums,
		  const struct modelled_uncore *model)
{
	struct counter *end = counters->list + counters->count;

	for (struct counter *counter = counters->list; counter < end; counter++)
		if (event_is_uncore(counter->event))
			choose_source(counters, counter, sums, model);
	for (struct counter *first = counters->list, *next; first < end; first = next) {
		next = counters_group_end(counters, first);
		add_group(&counters->uncore, first, next, sums);
	}
}

void uncore_counters_place(struct counters *counters, struct uncore_sums *sums)
{
	place(counters, sums, NULL);
}

bool uncore_counters_open(struct counters *counters, struct error *error)
{
	struct pool pool = { 0 };
	struct modelled_uncore *model;
	const char *problem;
	bool needed = false;

	for (size_t i = 0; i < counters->count; i++)
		needed |= event_is_uncore(counters->list[i].event);
	if (!needed)
		return true;
	model = modelled_uncore_new(&counters->uncore, pool_allocator(&pool), NULL, NULL, &problem);
	if (model)
		place(counters, &model->sums, model);
	pool_free(&pool);
	return !problem || error_set(error, "cannot start the uncore of %s: %s",
				     counters->uncore.part, problem);
}
