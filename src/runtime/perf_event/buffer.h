/* SPDX-License-Identifier: MIT */
/* An event's user page and ring buffer. All of these need the store's lock. */
#ifndef RUNTIME_PERF_EVENT_BUFFER_H
#define RUNTIME_PERF_EVENT_BUFFER_H

#include "perf_abi/records.h"
#include "runtime/perf_event/store.h"

static inline struct perf_event_mmap_page *buffer_page(const struct perf_buffer *buffer)
{
	return (struct perf_event_mmap_page *)((char *)store + buffer->start);
}

/* Return: the buffer that takes @event's records, or NULL. */
static inline struct perf_buffer *buffer_of(const struct shared_event *event)
{
	return event->output ? &event_at(event->output)->buffer : NULL;
}

/* Return: false if there is no room. */
bool buffer_create(struct shared_event *event, uint64_t data_bytes, bool overwrites);
void buffer_free(struct shared_event *event);

void buffer_update_page(const struct shared_event *event);

/* Appends a sample, after a PERF_RECORD_LOST for any before it; or counts it as lost. */
void buffer_write(struct shared_event *event, const struct perf_origin *origin,
		  const uint64_t *record, size_t nr_words);

/* One of its threads has ended. */
void buffer_note_departure(struct shared_event *event);

/* Return: what poll() would say now. */
short buffer_readiness(const struct shared_event *event);

#endif
