/* SPDX-License-Identifier: MIT */
/* The cause of an event's loss, in plain words. */
#ifndef PLAN_REASONS_H
#define PLAN_REASONS_H

#include "plan/pmu_context.h"

/* @context was simulated with causes. Return: a phrase, empty if @member gets all that was asked.
 */
const char *reason_for(const struct pmu_context *context, const struct group_member *member);

/* Return: @mask as in 0-3,F1, where F is a fixed counter and M a topdown metric. */
const char *counters_text(uint64_t mask, struct pool *pool);

#endif
