/* SPDX-License-Identifier: MIT */
/* Opens the events of `record`. Any refusal is an error. */
#include "record/samplers.h"

#include "record/branch_filter.h"
#include "util/clock.h"

void samplers_begin(struct samplers *samplers, const struct record_settings *settings)
{
	samplers->part = pmukit_model_part_named(samplers->setup.part);
	samplers->target = (struct open_target){
		.purpose = OPEN_TO_SAMPLE,
		.setup = &samplers->setup,
		.sampling = settings->sampling,
	};
	samplers->target.sampling.branches = branch_filter_for_driver(settings->branch_filter);
	samplers->events.target = &samplers->target;
	if (settings->mispredicts)
		samplers->setup.simulator.flags |= PMUKIT_SIMULATE_BRANCHES;
}

bool samplers_open(struct samplers *samplers, struct error *error)
{
	struct event_list *events = &samplers->events;
	struct opened_event *opened = samplers->list;
	const struct opened_event *refused;

	if (!events_open(&samplers->target, events, opened, error))
		return false;
	refused = first_refused(opened, events->count);
	if (refused)
		return error_set(error, "%s cannot sample %s: %s", samplers->part->name,
				 refused->refusal.event->label,
				 refusal_explain(&samplers->target, events, refused, error));
	for (size_t i = 0; i < events->count; i++) {
		if (opened[i].source == SOURCE_DRIVER)
			samplers->list[samplers->count++] = opened[i];
		if (event_is_hardware(&events->events[i]))
			event_label_privileges(&events->events[i]);
	}
	return true;
}

uint64_t sampler_amount(const struct samplers *samplers, const struct opened_event *sampler,
			uint64_t events)
{
	uint64_t mhz = samplers->part->mhz;

	return event_code_is_clock(&sampler->event->code)
		       ? events / mhz * NS_PER_US + events % mhz * NS_PER_US / mhz
		       : events;
}
