/* SPDX-License-Identifier: MIT */
/* Placeholder. */
#include "measure/runtime.h"

void perf_thread_prepare(struct measured_state *state, struct measured_state *parent,
			 bool new_process, bool new_address_space)
{
	(void)state;
	(void)parent;
	(void)new_process;
	(void)new_address_space;
}

void perf_thread_created(struct measured_state *parent, long tid)
{
	(void)parent;
	(void)tid;
}

void perf_thread_start(struct measured_state *state)
{
	(void)state;
}

void perf_thread_end(struct measured_state *state, bool process_ends)
{
	(void)state;
	(void)process_ends;
}

void perf_exec_begin(struct measured_state *state)
{
	(void)state;
}

bool perf_syscall(struct measured_state *state, long number, uint64_t arguments[6], long *result)
{
	(void)state;
	(void)number;
	(void)arguments;
	(void)result;
	return false;
}

void perf_cpuid(struct measured_state *state, uint32_t leaf, uint32_t subleaf, struct cpuid *answer)
{
	(void)state;
	(void)leaf;
	(void)subleaf;
	(void)answer;
}

bool perf_read_counter(struct measured_state *state, uint32_t index, uint64_t *value)
{
	(void)state;
	(void)index;
	(void)value;
	return false;
}

void perf_sample(struct measured_state *state, const struct pmukit_sample *sample)
{
	(void)state;
	(void)sample;
}

void perf_rotated(struct measured_state *state)
{
	(void)state;
}
