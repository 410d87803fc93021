/* SPDX-License-Identifier: MIT */
/* Sends the supervisor counts by instruction, and learns from it where regions begin. */
#ifndef MEASURE_PROFILE_ATTRIBUTION_H
#define MEASURE_PROFILE_ATTRIBUTION_H

#include "engine/engine.h"
#include "engine/services.h"

#include <pmukit/simulator.h>

struct measured_state;

struct attribution {
	uint32_t nr_waiting;
};

/* These five are called for a profile only, on the calling thread's own state. */
void attribution_start(struct measured_state *state);

/* @owner's counts, which are the caller's or, in a flush or at the end, another thread's. */
void attribution_executed(struct measured_state *state, struct measured_state *owner,
			  const struct execution *executions, size_t count);

/* Simulates records inside a region. Each load and store follows a fetch within its instruction. */
void attribution_touched(struct measured_state *state, struct pmukit_simulator *simulator,
			 enum stream stream, const uint64_t *records, size_t count, uint64_t *work);

/* All that the thread has counted so far is void. */
void attribution_zero(struct measured_state *state);

/* Before an exec or the thread's end. */
void attribution_flush(struct measured_state *state);

/* These two are called if there are toggles, while no other thread translates. */
void toggles_mapped(struct measured_state *state, uint64_t start, uint64_t end);
bool toggles_contain(uint64_t pc);

#endif
