/* SPDX-License-Identifier: MIT */
/* The events that are beyond any model of a program in user mode. */
#include "events/event.h"

#include <stddef.h>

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
