/* SPDX-License-Identifier: MIT */
/* The writing end of a thread's ring, and the thread's clock. */
#include "runtime/ring_writer.h"

#include "runtime/runtime.h"
#include "vpmu/modelled_cpu.h"

#include <string.h>

/* The supervisor is woken this often, so that it drains one part while another fills. */
#define DOORBELL_BYTES (RING_BYTES / 2)

/* A writer that has not been woken after this long checks that the supervisor is still there. */
#define PATIENCE_NS 50000000

static void raise_to(_Atomic uint64_t *time, uint64_t least)
{
	uint64_t old = *time;

	while (old < least && !atomic_compare_exchange_weak(time, &old, least))
		;
}

uint64_t ring_time(struct runtime_thread *state)
{
	struct recorder *recorder = &state->recorder;
	uint64_t own =
		recorder->has_clock ? pmukit_model_time(modelled_cpu_model(cpu_of(state))) : 0;
	uint64_t fence = shm->ring_fence_ns;
	uint64_t now = MAX(own + recorder->time_offset_ns, fence);

	recorder->time_offset_ns = now - own;
	raise_to(&shm->ring_latest_ns, now);
	return now;
}

void ring_fence_time(struct runtime_thread *state)
{
	ring_time(state);
	raise_to(&shm->ring_fence_ns, shm->ring_latest_ns + 1);
}

void ring_open(struct runtime_thread *state, uint64_t time_ns)
{
	state->recorder.ring = shm_ring_of(shm, state->record);
	state->recorder.has_clock = false;
	state->recorder.time_offset_ns = time_ns;
}

static bool wait_until_read(struct runtime_thread *state, uint64_t position)
{
	struct ring *ring = state->recorder.ring;

	while ((int64_t)(ring->read - position) < 0) {
		ring->waiting = 1;
		shm_wake_supervisor(shm);
		if ((int64_t)(ring->read - position) < 0 &&
		    sys(SYS_futex, &ring->waiting, FUTEX_WAIT, 1,
			&(struct timespec){ .tv_nsec = PATIENCE_NS }) == -ETIMEDOUT &&
		    !runtime_wait(state->record))
			return false;
	}
	return true;
}

static bool wait_for_room(struct runtime_thread *state, uint64_t span)
{
	return wait_until_read(state, state->recorder.ring->written + span - RING_BYTES);
}

void *ring_reserve(struct runtime_thread *state, size_t size)
{
	struct ring *ring = state->recorder.ring;
	uint64_t rest;

	if (!ring || shm->closed)
		return NULL;
	rest = ring_until_end(ring->written);
	if (ring_span(size) > rest) {
		if (!wait_for_room(state, rest))
			return NULL;
		ring_commit(state, RING_PADDING, rest - sizeof(struct ring_header));
	}
	return wait_for_room(state, ring_span(size)) ? ring_at(ring, ring->written) + 1 : NULL;
}

void ring_commit(struct runtime_thread *state, uint32_t kind, size_t size)
{
	struct ring *ring = state->recorder.ring;
	uint64_t start = ring->written, end = start + ring_span(size);
	struct ring_header *header = ring_at(ring, start);

	header->kind = kind;
	header->size = (uint32_t)size;
	header->time_ns = ring_time(state);
	header->sequence = shm->ring_sequence++;
	atomic_store_explicit(&ring->time_ns, header->time_ns, memory_order_relaxed);
	atomic_store_explicit(&ring->written, end, memory_order_release);
	if (start / DOORBELL_BYTES != end / DOORBELL_BYTES)
		shm_wake_supervisor(shm);
}

bool ring_write(struct runtime_thread *state, uint32_t kind, const void *body, size_t size)
{
	void *room = ring_reserve(state, size);

	if (!room)
		return false;
	if (size)
		memcpy(room, body, size);
	ring_commit(state, kind, size);
	return true;
}

const void *ring_ask(struct runtime_thread *state, uint32_t kind, const void *body, size_t size,
		     size_t *reply_size)
{
	struct ring *ring = state->recorder.ring;

	*reply_size = 0;
	if (!ring)
		return NULL;
	ring->reply_size = 0;
	if (ring_write(state, kind, body, size) && wait_until_read(state, ring->written))
		*reply_size = ring->reply_size;
	return ring->reply;
}
