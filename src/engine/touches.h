/* SPDX-License-Identifier: MIT */
/*
 * Each thread's buffers of what it touched, on its way to the client. The caller is busy, or
 * holds the lock.
 */
#ifndef ENGINE_TOUCHES_H
#define ENGINE_TOUCHES_H

#include "engine/translate/locate.h"

/*
 * A buffer is aligned to twice this, so one bit of the cursor says that it is full. The other
 * half takes the fragment that finds it so.
 */
#define TOUCHES_FULL (64U << 10)

struct thread;

static inline uint64_t touch_record(uint64_t address, uint64_t tag)
{
	return (address & ((1UL << PMUKIT_TOUCH_ADDRESS_BITS) - 1)) | tag;
}

/* How many are recorded. The first is the memory's, if that is one of them. */
unsigned int touches_streams(void);

void touches_start(struct thread *thread);
void touches_drain(struct thread *thread);

/* The thread is stopped at @fragment's quota, and will go on there. */
void touches_make_room(struct thread *thread, const struct fragment *fragment);

/* The thread leaves its fragment at @place: gives back the held registers, and keeps the records.
 */
void touches_leave_at(struct thread *thread, const struct place *place);

/* Adds the records of a repeated string instruction, if one has just run. */
void touches_add_repeat(struct thread *thread);
void touches_add_fetch(struct thread *thread, uint64_t pc, unsigned int length);

#endif
