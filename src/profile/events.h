/* SPDX-License-Identifier: MIT */
/* The events of a profile, by perf's names or Cachegrind's. */
#ifndef PROFILE_EVENTS_H
#define PROFILE_EVENTS_H

#include "events/event_list.h"
#include "profile/profile.h"
#include "vpmu/cpu_setup.h"

/* Adds the events of @list to @profile, and makes @setup simulate what they need. */
bool profile_events_add(struct profile *profile, struct cpu_setup *setup, const char *list,
			struct event_error *error);

#endif
