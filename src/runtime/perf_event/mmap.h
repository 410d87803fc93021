/* SPDX-License-Identifier: MIT */
/* This address space's mappings of events. */
#ifndef RUNTIME_PERF_EVENT_MMAP_H
#define RUNTIME_PERF_EVENT_MMAP_H

#include "runtime/perf_event/store.h"

/* With the store's lock, which it releases. Return: what mmap() does. */
long mmap_create(struct runtime_thread *state, struct shared_event *event,
		 const uint64_t *arguments);

bool mmap_any(void);

/*
 * These two take the lock themselves, before and after a range is unmapped. Another thread may map
 * it again between them, so mappings are numbered. Return: that of the range's newest, or 0.
 */
uint64_t mmap_newest_in(struct runtime_thread *state, uint64_t start, uint64_t size);
void mmap_remove(struct runtime_thread *state, uint64_t start, uint64_t size, uint64_t newest);

/* With the lock, as the process ends. */
void mmap_drop_all(void);

/* In a forked child, which inherits none. */
void mmap_forget_all(void);

#endif
