/* SPDX-License-Identifier: MIT */
/* Placeholder. */
#include "measure/runtime.h"

void attribution_start(struct measured_state *state)
{
	(void)state;
}

void attribution_executed(struct measured_state *state, struct measured_state *owner,
			  const struct execution *executions, size_t count)
{
	(void)state;
	(void)owner;
	(void)executions;
	(void)count;
}

void attribution_touched(struct measured_state *state, struct pmukit_simulator *simulator,
			 enum stream stream, const uint64_t *records, size_t count, uint64_t *work)
{
	(void)state;
	(void)simulator;
	(void)stream;
	(void)records;
	(void)count;
	(void)work;
}

void attribution_zero(struct measured_state *state)
{
	(void)state;
}

void attribution_flush(struct measured_state *state)
{
	(void)state;
}

void toggles_mapped(struct measured_state *state, uint64_t start, uint64_t end)
{
	(void)state;
	(void)start;
	(void)end;
}

bool toggles_contain(uint64_t pc)
{
	(void)pc;
	return false;
}
