/* SPDX-License-Identifier: MIT */
/*
 * Each thread's buffers of references, on their way to the client. Where the thread's total may be
 * written, the caller is busy or holds the engine's lock.
 */
#ifndef ENGINE_INSTRUMENT_REFERENCES_H
#define ENGINE_INSTRUMENT_REFERENCES_H

#include "engine/instrument/instrument.h"

/*
 * A buffer is aligned to twice this, so one bit of the cursor says that it is full. The other
 * half takes the fragment that finds it so.
 */
#define REFERENCES_FULL (64U << 10)

unsigned int references_nr_buffers(const struct thread *thread);
uint64_t *references_buffer(struct thread *thread, unsigned int which);

/* The client gets the records of the finished fragments: with @interval, or at once if NULL. */
void references_hand_over(struct thread *thread, struct interval *interval);

/* After that, these empty the buffers: between fragments, or in one that is at @point. */
void references_start(struct thread *thread);
void references_restart_at(struct thread *thread, const struct restore_point *point);

/* Between fragments: all records are simulated, and the result is added to the thread's total. */
void references_settle(struct thread *thread);

/* Gives the index, among its fragment's, of the first record of the instruction at @point. */
void references_find(const struct thread *thread, const struct restore_point *point,
		     uint16_t first[STREAMS]);

/* These add the records of a repeated string instruction, and of an emulated one's fetch. */
void references_add_repeat(struct thread *thread);
void references_add_fetch(struct thread *thread, uint64_t pc, unsigned int length);

/* Return: whether the newest records were this instruction's fetches, which are now gone. */
bool references_take_back_fetch(struct thread *thread, uint64_t pc, unsigned int length);

#endif
