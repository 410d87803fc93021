/* SPDX-License-Identifier: MIT */
/* Tries each event out on the real machine's drivers, with the outcomes that the model's have. */
#include "stat/counters.h"

#include "stat/uncore_counters.h"

#define PLACES (MODIFIER_GUEST | MODIFIER_HOST)

static const char no_turn[] = "it never had a turn on the counters: other software or pinned "
			      "events hold those that it needs, or the run was too short";

static const char *software_unavailable(const struct event_code *code)
{
	if (event_code_is_clock(code) ||
	    (code->type == EVENT_TYPE_TOOL && code->config == TOOL_DURATION_TIME))
		return NULL;
	return "--hardware has the counters of cores and boxes, and the clock, but no others";
}

static const char *core_unavailable(const struct event *event)
{
	unsigned int places = event->modifiers & PLACES;

	if ((event->modifiers & MODIFIER_PRIVILEGES) == MODIFIER_HYPERVISOR)
		return "these counters know only user and kernel mode";
	if ((places && places != PLACES) || (event->modifiers & MODIFIER_NOT_IDLE))
		return "only the kernel can tell when a guest or the idle task runs; leave out the "
		       "modifiers G, H and I";
	return NULL;
}

static struct core_event encode(const struct event *event)
{
	unsigned int levels = event->modifiers & MODIFIER_PRIVILEGES;
	struct core_event encoded = {
		.generic = event->code.type != PERF_TYPE_RAW,
		.config = event->code.config,
		.config1 = event->config1,
	};

	if (encoded.generic)
		encoded.config = encode_generic(event->code.type, event->code.config);
	if (levels && !(levels & MODIFIER_USER))
		encoded.flags |= PMUKIT_EXCLUDE_USER;
	if (levels && !(levels & MODIFIER_KERNEL))
		encoded.flags |= PMUKIT_EXCLUDE_KERNEL;
	return encoded;
}

static const char *add_core_event(struct counters *counters, struct counter *counter,
				  bool joins_group, unsigned int group_modifiers)
{
	struct core_setup *setup = &counters->real;
	struct core_event *event = &setup->events[setup->nr_events];
	const char *refusal;

	*event = encode(counter->event);
	event->joins_group = joins_group;
	if (!joins_group && (group_modifiers & MODIFIER_PINNED))
		event->flags |= PMUKIT_PINNED;
	if (!joins_group && (group_modifiers & MODIFIER_EXCLUSIVE))
		event->flags |= PMUKIT_EXCLUSIVE;
	counter->reading = setup->nr_events;
	refusal = hardware_try(counters->hardware, setup, counter->reading);
	setup->nr_events += !refusal;
	return refusal;
}

static bool lacks_room(const char *refusal)
{
	return refusal == pmukit_strerror(PMUKIT_ECOUNTERS) ||
	       refusal == pmukit_strerror(PMUKIT_EREGISTER);
}

/* Members are not tried alone first, since a topdown metric is refused without its leader. */
static bool add_members(struct counters *counters, struct counter *first, struct counter *end,
			bool apart)
{
	uint32_t before = counters->real.nr_events;
	bool all_fit = true;

	for (struct counter *member = first; member < end; member++) {
		const char *refusal;

		if (!event_is_hardware(member->event) || member->source == SOURCE_NONE)
			continue;
		refusal = add_core_event(counters, member,
					 !apart && counters->real.nr_events > before,
					 first->event->modifiers);
		member->reason = refusal ? refusal : no_turn;
		member->source = !refusal	       ? SOURCE_DRIVER
				 : lacks_room(refusal) ? SOURCE_REFUSED
						       : SOURCE_NONE;
		all_fit &= member->source != SOURCE_REFUSED;
	}
	if (!all_fit)
		counters->real.nr_events = before;
	return all_fit;
}

static void add_group(struct counters *counters, struct counter *first, struct counter *end)
{
	if (!add_members(counters, first, end, false) &&
	    !((first->event->modifiers & MODIFIER_WEAK) && add_members(counters, first, end, true)))
		counters_leave_out(first, end);
}

static bool open_core(struct counters *counters, struct error *error)
{
	struct counter *end = counters->list + counters->count;

	for (struct counter *counter = counters->list; counter < end; counter++) {
		const struct event *event = counter->event;

		if (event_is_uncore(event))
			continue;
		counter->reason = event_is_hardware(event) ? core_unavailable(event)
							   : software_unavailable(&event->code);
		if (!counter->reason)
			counter->source = event_is_hardware(event) ? SOURCE_DRIVER : SOURCE_KERNEL;
	}
	if (!counters_within_limit(counters, error))
		return false;
	for (struct counter *first = counters->list, *next; first < end; first = next) {
		next = counters_group_end(counters, first);
		add_group(counters, first, next);
	}
	return true;
}

bool hardware_counters_open(struct counters *counters, const struct event_list *events,
			    struct error *error)
{
	struct uncore_sums *sums = &counters->hardware->uncore.sums;

	counters_list(counters, events);
	if (!open_core(counters, error))
		return false;
	sums->setup = &counters->uncore;
	uncore_counters_place(counters, sums);
	for (struct counter *counter = counters->list; counter < counters->list + counters->count;
	     counter++)
		if (counter->source == SOURCE_DRIVER)
			counter->reason = no_turn;
	return true;
}
