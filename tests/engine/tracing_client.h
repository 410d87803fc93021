/* SPDX-License-Identifier: MIT */
/* What the test of deadlines and its client of the engine tell each other. */
#ifndef TESTS_ENGINE_TRACING_CLIENT_H
#define TESTS_ENGINE_TRACING_CLIENT_H

#include "engine/engine.h"

#define STRETCHES 24

/* The program runs freely up to each start, and is then traced for so many instructions. */
struct tracing_plan {
	uint64_t starts[STRETCHES];
	uint64_t length;
	uint32_t hot_threshold;
	bool records;
};

struct traced_instruction {
	uint64_t number; /* of the instruction, from 1 */
	struct retired retired;
	uint64_t taken_branches; /* by their countdown, up to its interval's end; 0 within one */
};

#endif
