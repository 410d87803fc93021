/* SPDX-License-Identifier: MIT */
/* Writes a thread's birth, name and mappings to its ring. */
#include "runtime/runtime.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

/* Time 0 means "unknown" to perf. */
#define FIRST_TIME_NS 1000000000UL

/* /proc/self/maps is empty once the process's first thread has gone. */
#define OWN_MAPS "/proc/thread-self/maps"

static _Atomic uint64_t mappings_generation;

void sideband_prepare(struct runtime_thread *state, struct runtime_thread *parent)
{
	const struct thread_record *record = state->record;
	struct ring_birth birth = {
		.process = record->process,
		.parent = parent ? shm_index(shm, POOL_THREADS, parent->record) : SHM_NONE,
		.cpu = record->cpu,
		.new_process = !parent || parent->record->process != record->process,
	};

	state->writer.ring = NULL;
	if (!shm->has_rings)
		return;
	state->sideband.nr_sent = 0;
	ring_open(&state->writer, shm, record,
		  parent ? ring_time(&parent->writer) + 1 : FIRST_TIME_NS);
	if (birth.new_process)
		ring_fence_time(&state->writer);
	ring_write(&state->writer, RING_BIRTH, &birth, sizeof(birth));
}

void sideband_start(struct runtime_thread *state)
{
	struct ring_start start = { .tid = state->record->tid };

	if (!state->writer.ring)
		return;
	start.pid = (int32_t)sys(SYS_getpid);
	sys(SYS_prctl, PR_GET_NAME, start.name);
	if (state->record->counted)
		state->writer.clock = modelled_cpu_model(cpu_of(state));
	ring_write(&state->writer, RING_THREAD_START, &start, sizeof(start));
}

/* The reader reports the end when the record is collected. This tells it when that was. */
void sideband_end(struct runtime_thread *state)
{
	if (state->writer.ring)
		state->writer.ring->time_ns = ring_time(&state->writer);
}

void sideband_renamed(struct runtime_thread *state)
{
	char name[RING_NAME_SIZE] = "";

	if (state->writer.ring && !sys(SYS_prctl, PR_GET_NAME, name))
		ring_write(&state->writer, RING_NAME, name, sizeof(name));
}

static void send_mapping(struct ring_writer *writer, const struct mapping *mapping)
{
	size_t length = strlen(mapping->path) + 1, size = sizeof(*mapping) + length;
	struct mapping *entry = ring_reserve(writer, size);

	if (!entry)
		return;
	*entry = *mapping;
	memcpy(entry + 1, mapping->path, length);
	ring_fence_time(writer);
	ring_commit(writer, RING_MAPPING, size);
}

/* Sends the part of each mapping that is in the range. Return: false if /proc knows of none. */
static bool send_code(struct runtime_thread *state, uint64_t start, uint64_t end, uint32_t epoch)
{
	struct mapping mapping = { .epoch = epoch, .is_code = true };
	struct proc_maps *maps = &state->sideband.maps;
	bool found = false;

	if (!proc_maps_open(maps, OWN_MAPS))
		return false;
	while (start < end && proc_maps_next(maps, start, &mapping) && mapping.start < end) {
		start = MAX(start, mapping.start);
		if (mapping.inode)
			mapping.offset += start - mapping.start;
		mapping.start = start;
		start = mapping.end = MIN(mapping.end, end);
		send_mapping(&state->writer, &mapping);
		found = true;
	}
	proc_maps_close(maps);
	return found;
}

void sideband_mapped(struct runtime_thread *state, uint64_t start, uint64_t end,
		     enum mapping_kind kind, uint32_t epoch)
{
	const struct mapping nameless = {
		.start = start,
		.end = end,
		.protection = PROT_READ | PROT_EXEC,
		.epoch = epoch,
		.is_code = true,
		.is_unknown = kind != MAPPING_ANONYMOUS_CODE,
		.path = "",
	};

	if (!state->writer.ring)
		return;
	mappings_generation++;
	if (kind == MAPPING_ANONYMOUS_CODE ||
	    (kind != MAPPING_DATA && !send_code(state, start, end, epoch)))
		send_mapping(&state->writer, &nameless);
}

static bool was_sent(struct sideband *sideband, uint64_t address)
{
	uint64_t generation = mappings_generation;

	if (sideband->generation != generation)
		sideband->nr_sent = 0;
	sideband->generation = generation;
	for (uint32_t i = 0; i < MIN(sideband->nr_sent, SIDEBAND_DATA_RANGES); i++)
		if (address >= sideband->sent[i].start && address < sideband->sent[i].end)
			return true;
	return false;
}

void sideband_data_address(struct runtime_thread *state, uint64_t address)
{
	struct sideband *sideband = &state->sideband;
	struct mapping mapping = { 0 };

	if (was_sent(sideband, address) || !proc_maps_open(&sideband->maps, OWN_MAPS))
		return;
	if (proc_maps_next(&sideband->maps, address, &mapping) && mapping.start <= address) {
		uint32_t slot = sideband->nr_sent++ % SIDEBAND_DATA_RANGES;

		sideband->sent[slot].start = mapping.start;
		sideband->sent[slot].end = mapping.end;
		if (!(mapping.protection & PROT_EXEC))
			send_mapping(&state->writer, &mapping);
	}
	proc_maps_close(&sideband->maps);
}
