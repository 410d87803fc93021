/* SPDX-License-Identifier: MIT */
/* Writes a thread's life and samples to the journal, and varies its sampling periods. */
#include "runtime/ring_writer.h"
#include "runtime/runtime.h"
#include "vpmu/modelled_cpu.h"

#include <string.h>
#include <sys/prctl.h>

/* Time 0 means "unknown" to perf. */
#define FIRST_TIME_NS 1000000000UL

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
	struct recorder *recorder = &state->recorder;
	uint64_t reach = event->period / 4, stream = random_element(~recorder->seed, index), draw;

	if (!event->jitters)
		return;
	draw = random_element(stream, recorder->nr_periods[index]++) % (2 * reach + 1);
	/* A period that the part cannot have is refused, and the one before stays. */
	pmukit_event_set_period(&cpu_of(state)->driver, &cpu_of(state)->events[index],
				event->period - reach + draw);
}

void recorder_prepare(struct runtime_thread *state, struct runtime_thread *parent,
		      const struct thread_record *continued)
{
	const struct thread_record *record = state->record;
	struct recorder *recorder = &state->recorder;
	struct ring_birth birth = {
		.process = record->process,
		.parent = parent ? shm_index(shm, POOL_THREADS, parent->record) : SHM_NONE,
		.cpu = record->cpu,
		.new_process = !parent || parent->record->process != record->process,
		.shares_memory =
			parent && shm_table_of(shm, parent->record) == shm_table_of(shm, record),
		.execed = !parent,
	};

	recorder->ring = NULL;
	if (!shm->has_rings)
		return;
	memset(recorder, 0, offsetof(struct recorder, mappings.known));
	if (parent) {
		recorder->seed =
			random_element(parent->recorder.seed, parent->recorder.nr_children++);
	} else if (continued) {
		recorder->seed = random_element(shm_ring_of(shm, continued)->seed, UINT32_MAX);
	}
	ring_open(state, parent ? ring_time(parent) + 1 : FIRST_TIME_NS);
	recorder->ring->seed = recorder->seed;
	if (birth.new_process)
		ring_fence_time(state);
	ring_write(state, RING_BIRTH, &birth, sizeof(birth));
}

void recorder_start(struct runtime_thread *state)
{
	struct ring_start start = { 0 };

	if (!state->recorder.ring)
		return;
	start.pid = (int32_t)sys(SYS_getpid);
	start.tid = (int32_t)sys(SYS_gettid);
	sys(SYS_prctl, PR_GET_NAME, start.name);
	state->recorder.has_clock = state->record->counted;
	ring_write(state, RING_THREAD_START, &start, sizeof(start));
	if (!shm->options.samples || !state->record->counted)
		return;
	feeder_enter(state);
	for (uint32_t i = 0; i < shm->setup.nr_events; i++)
		vary_period(state, i);
	feeder_leave(state);
}

/* The reader reports the end when the record is collected. This tells it when that was. */
void recorder_end(struct runtime_thread *state)
{
	if (state->recorder.ring)
		state->recorder.ring->time_ns = ring_time(state);
}

void recorder_renamed(struct runtime_thread *state)
{
	char name[RING_NAME_SIZE] = "";

	if (state->recorder.ring && !sys(SYS_prctl, PR_GET_NAME, name))
		ring_write(state, RING_NAME, name, sizeof(name));
}

void recorder_mapped(struct runtime_thread *state, uint64_t start, uint64_t end,
		     enum mapping_kind kind, uint32_t epoch)
{
	if (!state->recorder.ring)
		return;
	mappings_forget_data();
	if (kind != MAPPING_DATA)
		mappings_announce_code(state, start, end, kind == MAPPING_ANONYMOUS_CODE, epoch);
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

	if (!state->recorder.ring)
		return;
	vary_period(state, index);
	if (shm->options.data_mappings && (sample->valid & PMUKIT_SAMPLE_ADDRESS))
		mappings_announce_data(state, sample->address);
	entry = ring_reserve(state, ring_sample_size(&head));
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
	ring_commit(state, RING_SAMPLE, ring_sample_size(entry));
}
