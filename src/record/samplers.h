/* SPDX-License-Identifier: MIT */
/* The events that are sampled: as they were asked for, and as the driver is given them. */
#ifndef RECORD_SAMPLERS_H
#define RECORD_SAMPLERS_H

#include "events/open.h"
#include "record/settings.h"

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
