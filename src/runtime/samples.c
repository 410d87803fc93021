/* SPDX-License-Identifier: MIT */
/* Copies a sample from the driver to the thread's ring, with its call chain. */
#include "runtime/runtime.h"

#include <string.h>

/* SplitMix64's output function, on element @n of the stream that @seed names. */
static uint64_t random_element(uint64_t seed, uint64_t n)
{
	uint64_t bits = seed + (n + 1) * 0x9e3779b97f4a7c15UL;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9UL;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111ebUL;
	return bits ^ bits >> 31;
}

/* Periods are spread evenly over the mean, give or take a quarter. */
static void vary_period(struct runtime_thread *state, uint32_t index)
{
	const struct setup_event *event = &shm->setup.events[index];
	struct period_jitter *jitter = &state->jitter;
	uint64_t reach = event->period / 4, stream = random_element(~jitter->seed, index), draw;

	if (!event->jitters)
		return;
	draw = random_element(stream, jitter->nr_periods[index]++) % (2 * reach + 1);
	/* A period that the part cannot have is refused, and the one before stays. */
	pmukit_event_set_period(&cpu_of(state)->driver, &cpu_of(state)->events[index],
				event->period - reach + draw);
}

void samples_prepare(struct runtime_thread *state, struct runtime_thread *parent,
		     const struct thread_record *execed_by)
{
	struct period_jitter *jitter = memset(&state->jitter, 0, sizeof(*jitter));

	if (parent)
		jitter->seed = random_element(parent->jitter.seed, parent->jitter.nr_children++);
	else if (execed_by)
		jitter->seed = random_element(shm_ring_of(shm, execed_by)->seed, UINT32_MAX);
	state->writer.ring->seed = jitter->seed;
}

void samples_start(struct runtime_thread *state)
{
	feeder_enter(state);
	for (uint32_t i = 0; i < shm->setup.nr_events; i++)
		vary_period(state, i);
	feeder_leave(state);
}

void samples_send(struct runtime_thread *state, uint32_t index, const struct pmukit_sample *sample)
{
	bool is_ibs = shm->setup.events[index].unit != PMUKIT_UNIT_CORE;
	struct ring_sample head = {
		.ip = sample->ip,
		.period = sample->period,
		.address = sample->address,
		.data_source = sample->data_source,
		.event = index,
		.flags = sample->flags,
		.valid = sample->valid,
		.latency = sample->latency,
		.nr_branches = (uint16_t)sample->nr_branches,
		.nr_callers = shm->options.call_chains ? RING_MAX_CALLERS : 0,
		.nr_raw = is_ibs ? (uint16_t)sample->nr_raw : 0,
	};
	struct ring_sample *entry;

	if (!state->writer.ring)
		return;
	vary_period(state, index);
	if (shm->options.data_mappings && (sample->valid & PMUKIT_SAMPLE_ADDRESS))
		sideband_data_address(state, sample->address);
	entry = ring_reserve(&state->writer, ring_sample_size(&head));
	if (!entry)
		return;
	*entry = head;
	if (head.nr_branches)
		memcpy(ring_sample_branches(entry), sample->branches,
		       head.nr_branches * sizeof(*sample->branches));
	if (head.nr_callers)
		entry->nr_callers =
			(uint16_t)engine_call_chain(ring_sample_callers(entry), head.nr_callers);
	if (head.nr_raw)
		memcpy(ring_sample_raw(entry), sample->raw, head.nr_raw * sizeof(*sample->raw));
	ring_commit(&state->writer, RING_SAMPLE, ring_sample_size(entry));
}
