/* SPDX-License-Identifier: MIT */
/* Fills an event's user page and ring buffer. The program can write there, so none is trusted. */
#include "runtime/perf_event/buffer.h"

#include "runtime/perf_event/descriptors.h"

#include <poll.h>
#include <string.h>
#include <sys/mman.h>

/* Far longer than a reader's loop takes. */
#define STALE_NS 20000

bool buffer_create(struct shared_event *event, uint64_t data_bytes, bool overwrites)
{
	uint64_t start = store_find_buffer_space(PAGE_BYTES + data_bytes);
	uint64_t watermark = event->attr.watermark ? event->attr.wakeup_watermark : 0;
	struct perf_event_mmap_page *page;

	if (!start)
		return false;
	event->buffer = (struct perf_buffer){
		.start = start,
		.data_bytes = data_bytes,
		.watermark = watermark ? MIN(watermark, data_bytes) : data_bytes / 2,
		.overwrites = overwrites,
	};
	event->output = event_slot(event);
	page = memset(buffer_page(&event->buffer), 0, PAGE_BYTES);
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
	if (!event->buffer.start)
		return;
	for_each_event(other)
		if (other->output == event_slot(event))
			other->output = 0;
	sys(SYS_madvise, buffer_page(&event->buffer), PAGE_BYTES + event->buffer.data_bytes,
	    MADV_REMOVE);
	event->buffer = (struct perf_buffer){ 0 };
}

static int64_t sign_extended(uint64_t raw)
{
	return (int64_t)(raw << (64 - COUNTER_WIDTH)) >> (64 - COUNTER_WIDTH);
}

/*
 * The program reads the page's times before its rdpmc brings them up to date. Bumping page->lock
 * makes it retry, which adds instructions; so for the times alone, that is done only if they are
 * stale.
 */
void buffer_update_page(const struct shared_event *event)
{
	volatile struct perf_event_mmap_page *page = buffer_page(&event->buffer);
	const struct instance *original;
	struct event_reading total;
	uint32_t index;
	int64_t offset;
	bool stale;

	if (!event->buffer.start)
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
	const struct perf_buffer *buffer = buffer_of(event);

	if (!buffer || !event->first_instance)
		return POLLHUP;
	return buffer->ready ? POLLIN | POLLRDNORM : 0;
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
	owner->buffer.ready = true;
	for_each_event(event)
		if (event->output == event_slot(owner))
			wake_pollers(event);
}

static bool has_room(const struct perf_buffer *buffer, uint64_t bytes, bool backward)
{
	uint64_t tail = *(volatile __u64 *)&buffer_page(buffer)->data_tail;
	uint64_t used =
		(backward ? tail - buffer->head : buffer->head - tail) & (buffer->data_bytes - 1);

	if (buffer->paused || bytes >= buffer->data_bytes)
		return false;
	return buffer->overwrites || bytes < buffer->data_bytes - used;
}

static uint64_t copy_in(const struct perf_buffer *buffer, uint64_t at, const uint64_t *words,
			size_t count)
{
	uint64_t *data = (uint64_t *)((char *)buffer_page(buffer) + PAGE_BYTES);

	for (size_t i = 0; i < count; i++, at += sizeof(*words))
		data[(at & (buffer->data_bytes - 1)) / sizeof(*words)] = words[i];
	return at;
}

static bool wakeup_is_due(struct perf_buffer *buffer, const struct perf_event_attr *attr,
			  uint64_t bytes)
{
	bool due = false;

	buffer->bytes_since_wakeup += bytes;
	if (buffer->bytes_since_wakeup > buffer->watermark) {
		buffer->bytes_since_wakeup -= buffer->watermark;
		due = true;
	}
	if (!attr->watermark && attr->wakeup_events &&
	    ++buffer->samples_since_wakeup >= attr->wakeup_events) {
		buffer->samples_since_wakeup = 0;
		due = true;
	}
	return due;
}

void buffer_write(struct shared_event *event, const struct perf_origin *origin,
		  const uint64_t *record, size_t nr_words)
{
	struct perf_buffer *buffer = buffer_of(event);
	bool backward = event->attr.write_backward;
	uint64_t lost[PERF_LOST_MAX_WORDS];
	size_t nr_lost_words = buffer->lost ? perf_encode_lost(lost, origin, buffer->lost) : 0;
	uint64_t bytes = (nr_lost_words + nr_words) * sizeof(*record);
	uint64_t at = backward ? buffer->head - bytes : buffer->head;

	if (!has_room(buffer, bytes, backward)) {
		buffer->lost++;
		event->lost++;
		return;
	}
	buffer->head = backward ? at : at + bytes;
	buffer->lost = 0;
	copy_in(buffer, copy_in(buffer, at, lost, nr_lost_words), record, nr_words);
	__atomic_store_n(&buffer_page(buffer)->data_head, buffer->head, __ATOMIC_RELEASE);
	if (wakeup_is_due(buffer, &event->attr, bytes))
		wake(event_at(event->output));
}
