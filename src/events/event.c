/* SPDX-License-Identifier: MIT */
/* What can be said of an event without knowing the part. */
#include "events/event.h"

#include <string.h>

static bool same_pmu(const struct event *a, const struct event *b)
{
	if (a->code.type == EVENT_TYPE_FOREIGN)
		return strcasecmp(a->label, b->label) == 0;
	return !event_is_uncore(a) || strcmp(a->pmu, b->pmu) == 0;
}

bool events_count_alike(const struct event *a, const struct event *b)
{
	const unsigned int filters = MODIFIER_PRIVILEGES | MODIFIER_GUEST | MODIFIER_HOST;

	return a->code.type == b->code.type && a->code.config == b->code.config &&
	       a->config1 == b->config1 && a->config2 == b->config2 && same_pmu(a, b) &&
	       !((a->modifiers ^ b->modifiers) & filters);
}

const char *event_unavailable(const struct event *event)
{
	unsigned int privileges = event->modifiers & MODIFIER_PRIVILEGES;

	if ((privileges & MODIFIER_KERNEL) || privileges == MODIFIER_HYPERVISOR)
		return "only user-mode code is counted";
	if ((event->modifiers & (MODIFIER_GUEST | MODIFIER_HOST)) == MODIFIER_GUEST)
		return "the modelled CPU runs no guest";
	if (event->code.type == PERF_TYPE_SOFTWARE && event->code.config > PERF_COUNT_SW_DUMMY)
		return "the kernel keeps no account of such events";
	if (event_is_ibs(event))
		return "IBS only samples; use pmukit record";
	return event->code.type == EVENT_TYPE_FOREIGN ? "its PMU is not modelled" : NULL;
}
