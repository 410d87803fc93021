/* SPDX-License-Identifier: MIT */
/* Placeholder. */
#include "measure/runtime.h"

void recorder_prepare(struct measured_state *state, struct measured_state *parent,
		      const struct thread_record *continued)
{
	(void)state;
	(void)parent;
	(void)continued;
}

void recorder_start(struct measured_state *state)
{
	(void)state;
}

void recorder_end(struct measured_state *state)
{
	(void)state;
}

void recorder_renamed(struct measured_state *state)
{
	(void)state;
}

void recorder_mapped(struct measured_state *state, uint64_t start, uint64_t end,
		     enum mapping_kind kind, uint32_t epoch)
{
	(void)state;
	(void)start;
	(void)end;
	(void)kind;
	(void)epoch;
}

void recorder_sample(struct measured_state *state, uint32_t index,
		     const struct pmukit_sample *sample)
{
	(void)state;
	(void)index;
	(void)sample;
}
