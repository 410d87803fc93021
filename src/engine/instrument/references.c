/* SPDX-License-Identifier: MIT */
/* Hands records to the client, and makes those that translated code cannot. */
#include "engine/instrument/references.h"

#include "engine/thread.h"

#include <string.h>

#define LINE_BYTES 64UL

static uint64_t *buffer_of(struct thread *thread, unsigned int which)
{
	const uint64_t alignment = 2 * TOUCHES_FULL;

	return (uint64_t *)((((uint64_t)thread->touches + alignment - 1) & -alignment) +
			    which * alignment);
}

static uint64_t *cursor_slot(struct thread *thread, unsigned int which)
{
	return thread_slot(thread, which ? SLOT_SECOND_CURSOR : SLOT_CURSOR);
}

void references_start(struct thread *thread)
{
	for (unsigned int which = 0; which < STREAMS; which++)
		*cursor_slot(thread, which) = (uint64_t)buffer_of(thread, which);
}

static enum stream stream_in(const struct thread *thread, unsigned int which)
{
	return which || !thread->mode.streams[STREAM_MEMORY] ? STREAM_BRANCHES : STREAM_MEMORY;
}

static size_t finished_in(struct thread *thread, unsigned int which)
{
	return (size_t)((uint64_t *)*cursor_slot(thread, which) - buffer_of(thread, which));
}

static void hand_over(struct thread *thread, unsigned int which)
{
	if (finished_in(thread, which))
		engine.client->references(thread->client_state, stream_in(thread, which),
					  buffer_of(thread, which), finished_in(thread, which),
					  thread->simulated);
}

void references_hand_over(struct thread *thread)
{
	for (unsigned int which = 0; which < references_streams(&thread->mode); which++)
		hand_over(thread, which);
}

void references_lend(struct thread *thread, struct interval *interval)
{
	for (unsigned int which = 0; which < references_streams(&thread->mode); which++) {
		interval->records[stream_in(thread, which)] = buffer_of(thread, which);
		interval->nr_records[stream_in(thread, which)] = finished_in(thread, which);
	}
}

/* The @unfinished records beyond the cursor move to the buffer's start. */
static void restart(struct thread *thread, unsigned int which, size_t unfinished)
{
	uint64_t *buffer = buffer_of(thread, which);
	const volatile uint64_t *from = (uint64_t *)*cursor_slot(thread, which);

	for (size_t i = 0; i < unfinished; i++)
		buffer[i] = from[i];
	*cursor_slot(thread, which) = (uint64_t)buffer;
}

void references_restart_at(struct thread *thread, const struct mark *mark)
{
	struct holds holds;

	if (!references_streams(&thread->mode))
		return;
	holds = holds_at(mark);
	restart(thread, 0, mark->records);
	restart(thread, 1, holds.second_records);
	if (holds_any(holds))
		thread->registers.gpr[holds.cursor] = *cursor_slot(thread, 0);
}

static void count_simulated(struct thread *thread)
{
	counters_adjust(thread->sheet, thread->simulated);
	memset(thread->simulated, 0, sizeof(thread->simulated));
}

void references_settle(struct thread *thread)
{
	if (!references_streams(&thread->mode))
		return;
	references_hand_over(thread);
	references_start(thread);
	count_simulated(thread);
}

static bool is_full(struct thread *thread, unsigned int which)
{
	return *cursor_slot(thread, which) & TOUCHES_FULL;
}

void references_make_room(struct thread *thread, const struct fragment *fragment)
{
	if (!is_full(thread, 0) && !is_full(thread, 1))
		return;
	references_hand_over(thread);
	references_restart_at(thread, first_counting_mark(fragment));
	count_simulated(thread);
}

/* A fragment may be left before it has looked, so whoever moves a cursor here must. */
static void advance(struct thread *thread, unsigned int which, size_t records)
{
	*cursor_slot(thread, which) += records * sizeof(uint64_t);
	if (!is_full(thread, which))
		return;
	hand_over(thread, which);
	restart(thread, which, 0);
	count_simulated(thread);
}

void references_leave_at(struct thread *thread, const struct place *place)
{
	struct holds holds = holds_at(place->mark);

	if (!holds_any(holds))
		return;
	thread->registers.gpr[holds.cursor] = *thread_slot(thread, SLOT_HELD_CURSOR);
	thread->registers.gpr[holds.temporary] = *thread_slot(thread, SLOT_HELD_TEMPORARY);
	advance(thread, 0, place->mark->records);
	advance(thread, 1, holds.second_records);
}

static void add(struct thread *thread, uint64_t address, uint64_t tag)
{
	*(uint64_t *)*cursor_slot(thread, 0) = touch_record(address, tag);
	advance(thread, 0, 1);
}

void references_add_fetch(struct thread *thread, uint64_t pc, unsigned int length)
{
	add(thread, pc, PMUKIT_TOUCH_FETCH | PMUKIT_TOUCH_SIZE(length));
}

/* What is left of one of the instruction's operands. */
struct string {
	uint64_t low, high;
	uint64_t tag;
	bool backwards;
};

static struct string string_of(struct thread *thread, const struct access *access, uint64_t tag)
{
	uint64_t first =
		*thread_slot(thread, access->base == RSI ? SLOT_REPEAT_RSI : SLOT_REPEAT_RDI);
	uint64_t last = thread->registers.gpr[access->base];

	tag |= access->loads ? PMUKIT_TOUCH_LOAD : PMUKIT_TOUCH_STORE;
	if (thread->registers.flags & FLAG_DIRECTION)
		return (struct string){ last + access->size, first + access->size, tag, true };
	return (struct string){ first, last, tag, false };
}

static void add_next_line(struct thread *thread, struct string *string)
{
	uint64_t low = string->low, high = string->high;

	if (low >= high)
		return;
	if (string->backwards)
		string->high = low = MAX(low, (high - 1) & -LINE_BYTES);
	else
		string->low = high = MIN(high, (low & -LINE_BYTES) + LINE_BYTES);
	add(thread, low, string->tag | PMUKIT_TOUCH_SIZE(high - low));
	string->tag &= ~PMUKIT_TOUCH_FIRST_LOAD;
}

void references_add_repeat(struct thread *thread)
{
	uint64_t *slot = thread_slot(thread, SLOT_REPEAT_SHAPE);
	const struct shape *shape = &shapes[*slot];
	const struct access *accesses = shape->accesses;
	struct string first, second = { 0 };

	*slot = 0;
	/* With 32-bit addresses the registers' upper halves would mislead us. */
	if (!accesses[0].size || (shape->flags & SHAPE_ADDRESS_32))
		return;
	first = string_of(thread, &accesses[0], accesses[0].loads ? PMUKIT_TOUCH_FIRST_LOAD : 0);
	if (accesses[1].size)
		second = string_of(thread, &accesses[1], 0);
	while (first.low < first.high || second.low < second.high) {
		add_next_line(thread, &first);
		add_next_line(thread, &second);
	}
}
