/* SPDX-License-Identifier: MIT */
/* The program can write to all of this memory, so nothing that is read from it is trusted. */
#include "runtime/perf_event/buffer.h"

#include "runtime/perf_event/descriptors.h"

#include <poll.h>
#include <string.h>
#include <sys/mman.h>

/* Far longer than a reader's loop takes. */
#define STALE_NS 20000

bool buffer_create(struct shared_event *event, uint64_t data_bytes, bool overwrites)
{
	uint64_t start = store_find_ring_space(PAGE_BYTES + data_bytes);
	uint64_t watermark = event->attr.watermark ? event->attr.wakeup_watermark : 0;
	struct perf_event_mmap_page *page;

	if (!start)
		return false;
	event->ring = (struct perf_buffer){
		.start = start,
		.data_bytes = data_bytes,
		.watermark = watermark ? MIN(watermark, data_bytes) : data_bytes / 2,
		.overwrites = overwrites,
	};
	event->output = event_slot(event);
	page = memset(buffer_page(&event->ring), 0, PAGE_BYTES);
	/* Modelled time has no relation to the time-stamp counter, so cap_user_time stays 0. */
	page->cap_bit0_is_deprecated = 1;
	page->cap_user_rdpmc = 1;
	page->pmc_width = COUNTER_WIDTH;
	page->size = offsetof(struct perf_event_mmap_page, __reserved);
	page->data_offset = PAGE_BYTES;
	page->data_size = data_bytes;
	buffer_update_page(event);
	return true;
}

void buffer_free(struct shared_event *event)
{
	if (!event->ring.start)
		return;
	for_each_event(other)
		if (other->output == event_slot(event))
			other->output = 0;
	sys(SYS_madvise, buffer_page(&event->ring), PAGE_BYTES + event->ring.data_bytes,
	    MADV_REMOVE);
	event->ring = (struct perf_buffer){ 0 };
}

static int64_t sign_extended(uint64_t raw)
{
	return (int64_t)(raw << (64 - COUNTER_WIDTH)) >> (64 - COUNTER_WIDTH);
}

/*
 * A reader takes the times before its rdpmc brings them up to date. Trying again runs more
 * instructions, so it is made to only if it would scale by times that are stale.
 */
void buffer_update_page(const struct shared_event *event)
{
	volatile struct perf_event_mmap_page *page = buffer_page(&event->ring);
	const struct instance *original;
	struct event_reading total;
	uint32_t index;
	int64_t offset;
	bool stale;

	if (!event->ring.start)
		return;
	original = original_of(event);
	total = event_total(event);
	index = original ? original->index : 0;
	offset = (int64_t)(total.count - (index ? (uint64_t)sign_extended(original->raw) : 0));
	stale = total.enabled != total.running && total.enabled - page->time_enabled > STALE_NS;
	/* Readers divide by the running time of an event that has a counter. */
	page->time_enabled = MAX(total.enabled, index ? 1UL : 0UL);
	page->time_running = MAX(total.running, index ? 1UL : 0UL);
	if (page->index == index && page->offset == offset && !stale)
		return;
	page->lock++;
	page->index = index;
	page->offset = offset;
	page->lock++;
}

short buffer_readiness(const struct shared_event *event)
{
	const struct perf_buffer *ring = buffer_of(event);

	if (!ring || !event->first_instance)
		return POLLHUP;
	return ring->ready ? POLLIN | POLLRDNORM : 0;
}

static void wake_pollers(struct shared_event *event)
{
	if (event->in_epoll || (event->polled && !event->wakeup_sent))
		descriptor_raise(event);
}

void buffer_note_departure(struct shared_event *event)
{
	buffer_update_page(event);
	if (!event->first_instance && !event->closed)
		wake_pollers(event);
}

static void wake(struct shared_event *owner)
{
	owner->ring.ready = true;
	for_each_event(event)
		if (event->output == event_slot(owner))
			wake_pollers(event);
}

static bool has_room(const struct perf_buffer *ring, uint64_t bytes, bool backward)
{
	uint64_t tail = *(volatile __u64 *)&buffer_page(ring)->data_tail;
	uint64_t used = (backward ? tail - ring->head : ring->head - tail) & (ring->data_bytes - 1);

	if (ring->paused || bytes >= ring->data_bytes)
		return false;
	return ring->overwrites || bytes < ring->data_bytes - used;
}

static uint64_t copy_in(const struct perf_buffer *ring, uint64_t at, const uint64_t *words,
			size_t count)
{
	uint64_t *data = (uint64_t *)((char *)buffer_page(ring) + PAGE_BYTES);

	for (size_t i = 0; i < count; i++, at += sizeof(*words))
		data[(at & (ring->data_bytes - 1)) / sizeof(*words)] = words[i];
	return at;
}

static bool wakeup_is_due(struct perf_buffer *ring, const struct perf_event_attr *attr,
			  uint64_t bytes)
{
	bool due = false;

	ring->bytes_since_wakeup += bytes;
	if (ring->bytes_since_wakeup > ring->watermark) {
		ring->bytes_since_wakeup -= ring->watermark;
		due = true;
	}
	if (!attr->watermark && attr->wakeup_events &&
	    ++ring->samples_since_wakeup >= attr->wakeup_events) {
		ring->samples_since_wakeup = 0;
		due = true;
	}
	return due;
}

void buffer_write(struct shared_event *event, const struct perf_origin *origin,
		  const uint64_t *record, size_t nr_words)
{
	struct perf_buffer *ring = buffer_of(event);
	bool backward = event->attr.write_backward;
	uint64_t lost[PERF_LOST_MAX_WORDS];
	size_t nr_lost_words = ring->lost ? perf_encode_lost(lost, origin, ring->lost) : 0;
	uint64_t bytes = (nr_lost_words + nr_words) * sizeof(*record);
	uint64_t at = backward ? ring->head - bytes : ring->head;

	if (!has_room(ring, bytes, backward)) {
		ring->lost++;
		event->lost++;
		return;
	}
	ring->head = backward ? at : at + bytes;
	ring->lost = 0;
	copy_in(ring, copy_in(ring, at, lost, nr_lost_words), record, nr_words);
	__atomic_store_n(&buffer_page(ring)->data_head, ring->head, __ATOMIC_RELEASE);
	if (wakeup_is_due(ring, &event->attr, bytes))
		wake(event_at(event->output));
}
