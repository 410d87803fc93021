/* SPDX-License-Identifier: MIT */
/* What open.c needs to open an event for sampling: its period, its precision and its unit. */
#ifndef EVENTS_SAMPLING_H
#define EVENTS_SAMPLING_H

#include "events/open.h"
#include "vpmu/cpu_trial.h"

/* As cpu_trial_add(). Return: the error, which is also in @why. */
static inline uint32_t core_add(struct cpu_trial *core, const struct setup_event *event,
				struct driver_refusal *why)
{
	struct pmukit_refusal refusal = cpu_trial_add(core, event);

	*why = driver_refusal_of(refusal, cpu_trial_index(core, refusal.rival));
	return why->error;
}

/* Return: @event's own code; for IBS or a clock, the core's event that counts as fast. */
struct event_code sampling_core_event(const struct event *event);

/* A mem-loads-aux before its event takes no samples, and is added wherever the driver needs it. */
bool sampling_skips(const struct event_list *events, size_t index);

/* Appends @opened, encoded as that core event. Return: 0, or the driver's error. */
uint32_t sampling_open(const struct open_target *target, struct cpu_trial *core,
		       struct opened_event *opened);

#endif
