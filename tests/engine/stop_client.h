/* SPDX-License-Identifier: MIT */
/* What the test of exact stops and its client of the engine tell each other. */
#ifndef TESTS_ENGINE_STOP_CLIENT_H
#define TESTS_ENGINE_STOP_CLIENT_H

#include "engine/engine.h"

#define STOPS 24

struct stop_plan {
	uint64_t at[STOPS]; /* instructions, rising */
	uint64_t slack;
	uint32_t hot_threshold;
};

struct stop {
	uint64_t work[PMUKIT_WORK_KINDS];
	struct registers registers;
};

#endif
