/* SPDX-License-Identifier: MIT */
/* Opens an event list group by group, with perf's outcomes for what does not fit. */
#include "stat/counters.h"

#include "stat/uncore_counters.h"

#include <stdlib.h>

const char counter_no_source[] = "the model has no source for such events";
const char counter_group_too_large[] =
	"the group does not fit on the counters; split it, or end it with :W";

static const char *encode(struct counter *counter, const struct cpu_setup *setup,
			  const struct cpu_trial *trial)
{
	const struct event *event = counter->event;

	if (cpu_trial_encode(trial, event->code.type, event->code.config, event->config1,
			     &counter->encoding))
		return "this part has no such event";
	counter->grade = cpu_setup_grade(setup, &counter->encoding);
	return counter->grade == PMUKIT_GRADE_NOT_SUPPORTED ? counter_no_source : NULL;
}

/* Whether the driver takes it at all, so that a refusal in a group can only mean lack of room. */
static const char *try_alone(const struct counter *counter, struct cpu_setup *setup,
			     struct cpu_trial *trial)
{
	uint32_t error = cpu_trial_add(trial, &counter->encoding).error;

	setup->nr_events = 0;
	return error ? pmukit_strerror((int)error) : NULL;
}

static void choose_source(struct counter *counter, struct cpu_setup *setup, struct cpu_trial *trial)
{
	bool hardware = event_is_hardware(counter->event);

	/* The kernel's account includes the translator, so it only approximates the program's. */
	counter->grade = PMUKIT_GRADE_ESTIMATED;
	counter->reason = event_unavailable(counter->event);
	if (!counter->reason && hardware)
		counter->reason = encode(counter, setup, trial);
	if (!counter->reason && hardware)
		counter->reason = try_alone(counter, setup, trial);
	if (counter->reason)
		counter->source = SOURCE_NONE;
	else
		counter->source = hardware ? SOURCE_DRIVER : SOURCE_KERNEL;
	if (counter->source == SOURCE_DRIVER)
		cpu_setup_simulate(setup, cpu_setup_needs(setup, &counter->encoding));
}

/* The first member that needs a counter leads, with the modifiers of the group's own leader. */
static bool add_members(struct counter *first, struct counter *end, bool apart,
			struct cpu_setup *setup, struct cpu_trial *trial)
{
	unsigned int modifiers = first->event->modifiers;
	uint32_t before = setup->nr_events;
	bool all_fit = true;

	for (struct counter *member = first; member < end; member++) {
		struct setup_event event = member->encoding;

		if (member->source != SOURCE_DRIVER && member->source != SOURCE_REFUSED)
			continue;
		event.joins_group = !apart && setup->nr_events > before;
		event.pinned = !event.joins_group && (modifiers & MODIFIER_PINNED);
		event.exclusive = !event.joins_group && (modifiers & MODIFIER_EXCLUSIVE);
		member->reading = setup->nr_events;
		member->source =
			cpu_trial_add(trial, &event).error ? SOURCE_REFUSED : SOURCE_DRIVER;
		all_fit &= member->source == SOURCE_DRIVER;
	}
	if (!all_fit)
		setup->nr_events = before;
	return all_fit;
}

void counters_leave_out(struct counter *first, struct counter *end)
{
	for (struct counter *member = first; member < end; member++) {
		if (member->source == SOURCE_DRIVER)
			member->source = SOURCE_LEFT_OUT;
		if (member->source == SOURCE_LEFT_OUT || member->source == SOURCE_REFUSED)
			member->reason = counter_group_too_large;
	}
}

static void add_group(struct counter *first, struct counter *end, struct cpu_setup *setup,
		      struct cpu_trial *trial)
{
	bool weak = first->event->modifiers & MODIFIER_WEAK;

	if (!add_members(first, end, false, setup, trial) &&
	    !(weak && add_members(first, end, true, setup, trial)))
		counters_leave_out(first, end);
}

void counters_list(struct counters *counters, const struct event_list *events)
{
	counters->count = events->count;
	for (size_t i = 0; i < events->count; i++)
		counters->list[i] = (struct counter){ .event = &events->events[i] };
}

bool counters_within_limit(const struct counters *counters, struct error *error)
{
	size_t hardware = 0;

	for (size_t i = 0; i < counters->count; i++)
		hardware += counters->list[i].source == SOURCE_DRIVER;
	return hardware <= CPU_SETUP_EVENTS ||
	       error_set(error, "%zu events need hardware counters; the limit is %d", hardware,
			 CPU_SETUP_EVENTS);
}

struct counter *counters_group_end(struct counters *counters, struct counter *first)
{
	struct counter *next = first + 1;

	while (next < counters->list + counters->count && next->event->joins_group)
		next++;
	return next;
}

/* The uncore's events have no source yet, so they take no part. */
static bool open_all(struct counters *counters, struct cpu_trial *trial, struct error *error)
{
	struct counter *end = counters->list + counters->count;

	for (struct counter *counter = counters->list; counter < end; counter++)
		if (!event_is_uncore(counter->event))
			choose_source(counter, &counters->setup, trial);
	if (!counters_within_limit(counters, error))
		return false;
	for (struct counter *first = counters->list, *next; first < end; first = next) {
		next = counters_group_end(counters, first);
		add_group(first, next, &counters->setup, trial);
	}
	return true;
}

bool counters_open(struct counters *counters, const struct event_list *events,
		   unsigned int packages, struct error *error)
{
	struct cpu_trial trial;
	const char *problem;
	bool opened;

	if (counters->hardware)
		return hardware_counters_open(counters, events, error);
	problem = cpu_trial_start(&trial, &counters->setup);
	if (problem)
		return error_set(error, "cannot start a modelled %s: %s", counters->setup.part,
				 problem);
	counters_list(counters, events);
	opened = open_all(counters, &trial, error);
	counters->uncore =
		(struct uncore_setup){ .part = counters->setup.part, .packages = packages };
	return opened && uncore_counters_open(counters, error);
}

size_t counters_find(const struct counters *counters, uint32_t type, uint64_t config)
{
	size_t i;

	for (i = 0; i < counters->count; i++) {
		const struct counter *counter = &counters->list[i];

		if (counter->source != SOURCE_NONE && counter->event->code.type == type &&
		    counter->event->code.config == config)
			break;
	}
	return i;
}
