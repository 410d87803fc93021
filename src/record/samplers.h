/* SPDX-License-Identifier: MIT */
/* The events that are sampled: as they were asked for, and as the driver is given them. */
#ifndef RECORD_SAMPLERS_H
#define RECORD_SAMPLERS_H

#include "events/open.h"

/* What `record` is asked to sample, and what each sample is to hold. */
struct record_settings {
	uint64_t period;	/* 0 unless it is exact */
	uint64_t frequency;	/* if it is not */
	uint64_t branch_filter; /* PERF_SAMPLE_BRANCH_*; 0 for no branch stacks */
	uint64_t chain_depth;	/* 0 for no call chains */
	bool data, weight, mispredicts;
	bool no_inherit, no_build_ids;
};

struct sampler {
	const struct event *event;
	uint32_t index; /* in the setup */
	enum pmukit_grade grade;
	unsigned int precise;
	bool data, weight;
	uint64_t nr_samples;
};

struct samplers {
	struct cpu_setup setup;
	const struct pmukit_model_part *part;
	uint32_t ibs_capabilities;
	struct open_target target;
	struct event_list events;
	size_t count;
	struct sampler list[CPU_SETUP_EVENTS];
};

/* The caller sets the setup; the rest starts all zero. Then it parses the events, and opens them.
 */
void samplers_begin(struct samplers *samplers, const struct record_settings *settings);
bool samplers_open(struct samplers *samplers, struct error *error);
void samplers_free(struct samplers *samplers);

/* Return: the sampler of the setup's event @index, or NULL. */
struct sampler *samplers_find(struct samplers *samplers, uint32_t index);

/* Return: so many of the driver's events, in the user's unit: a clock counts cycles. */
uint64_t sampler_amount(const struct samplers *samplers, const struct sampler *sampler,
			uint64_t events);

#endif
