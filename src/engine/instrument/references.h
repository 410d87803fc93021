/* SPDX-License-Identifier: MIT */
/*
 * Each thread's buffers of what it touched, on its way to the client. The caller is busy, or
 * holds the lock, wherever the sheet is written.
 */
#ifndef ENGINE_INSTRUMENT_REFERENCES_H
#define ENGINE_INSTRUMENT_REFERENCES_H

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

/* The first is the memory's, if that is one of them. */
static inline unsigned int references_streams(const struct instrument_set *mode)
{
	return (unsigned int)(mode->streams[STREAM_MEMORY] + mode->streams[STREAM_BRANCHES]);
}

/* The client gets the records of the finished fragments: at once, or with @interval. */
void references_hand_over(struct thread *thread);
void references_lend(struct thread *thread, struct interval *interval);

/* After either, these empty the buffers: between fragments, or in one that is at @mark. */
void references_start(struct thread *thread);
void references_restart_at(struct thread *thread, const struct mark *mark);

/* Between fragments: all that was touched is simulated, and counted in the thread's sheet. */
void references_settle(struct thread *thread);

/* The thread is stopped at @fragment's first counter, and will go on there. */
void references_make_room(struct thread *thread, const struct fragment *fragment);

/* The thread leaves its fragment at @place: gives back the held registers, and keeps the records.
 */
void references_leave_at(struct thread *thread, const struct place *place);

/* Adds the records of a repeated string instruction, if one has just run. */
void references_add_repeat(struct thread *thread);
void references_add_fetch(struct thread *thread, uint64_t pc, unsigned int length);

#endif
