/* SPDX-License-Identifier: MIT */
/* The shares that this project's driver gives the same events. */
#ifndef PLAN_BEST_H
#define PLAN_BEST_H

#include "plan/pmu_context.h"

/* Opens a gathered @context in the driver, and sets only its rotation's nr_turns and turns_on. */
void best_play(struct pmu_context *context);

#endif
