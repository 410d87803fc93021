/* SPDX-License-Identifier: MIT */
/* Linux's encodings of perf's generic and cache events. */
#ifndef PLAN_GENERIC_H
#define PLAN_GENERIC_H

#include "events/event.h"
#include "plan/machine.h"

/* Fills in @encoding's config and config1. Return: 0, or Linux's ENOENT or EINVAL. */
int generic_encode(const struct machine *machine, const struct event_code *code,
		   struct encoding *encoding);

#endif
