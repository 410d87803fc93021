/* SPDX-License-Identifier: MIT */
/* Hands records to the client, and makes those that translated code cannot. */
#include "engine/touches.h"

#include "engine/thread.h"

#include <string.h>

#define LINE_BYTES 64UL

static uint64_t *buffer_of(struct thread *thread)
{
	const uint64_t alignment = 2 * TOUCHES_FULL;

	return (uint64_t *)(((uint64_t)thread->touches + alignment - 1) & -alignment);
}

static uint64_t *cursor_of(struct thread *thread)
{
	return (uint64_t *)*thread_slot(thread, SLOT_CURSOR);
}

void touches_start(struct thread *thread)
{
	*thread_slot(thread, SLOT_CURSOR) = (uint64_t)buffer_of(thread);
}

void touches_drain(struct thread *thread)
{
	uint64_t work[PMUKIT_WORK_KINDS] = { 0 };
	const uint64_t *buffer = buffer_of(thread);

	engine.client->touched(thread->client_state, buffer, (size_t)(cursor_of(thread) - buffer),
			       work);
	touches_start(thread);
	tally_adjust(thread->sheet, work);
	thread->pace.promised += work[thread->pace.deadline.kind];
}

static bool is_full(struct thread *thread)
{
	return (uint64_t)cursor_of(thread) & TOUCHES_FULL;
}

void touches_make_room(struct thread *thread, const struct fragment *fragment)
{
	const uint64_t *unfinished = cursor_of(thread);
	struct place place;

	if (!is_full(thread))
		return;
	touches_drain(thread);
	locate(fragment->entry + fragment->after_quota, &place);
	memcpy(buffer_of(thread), unfinished, place.mark->records * sizeof(*unfinished));
	thread->registers.gpr[holds_at(place.mark).cursor] = (uint64_t)buffer_of(thread);
}

/* A fragment may be left before it has looked, so whoever moves the cursor here must. */
static void advance(struct thread *thread, size_t records)
{
	*thread_slot(thread, SLOT_CURSOR) += records * sizeof(uint64_t);
	if (is_full(thread))
		touches_drain(thread);
}

void touches_leave_at(struct thread *thread, const struct place *place)
{
	struct holds holds = holds_at(place->mark);

	if (!holds_any(holds))
		return;
	thread->registers.gpr[holds.cursor] = *thread_slot(thread, SLOT_HELD_CURSOR);
	thread->registers.gpr[holds.temporary] = *thread_slot(thread, SLOT_HELD_TEMPORARY);
	advance(thread, place->mark->records);
}

static void add(struct thread *thread, uint64_t address, uint64_t tag)
{
	*cursor_of(thread) = (address & ((1UL << PMUKIT_TOUCH_ADDRESS_BITS) - 1)) | tag;
	advance(thread, 1);
}

void touches_add_fetch(struct thread *thread, uint64_t pc, unsigned int length)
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
		string->high = low = LARGER(low, (high - 1) & -LINE_BYTES);
	else
		string->low = high = SMALLER(high, (low & -LINE_BYTES) + LINE_BYTES);
	add(thread, low, string->tag | PMUKIT_TOUCH_SIZE(high - low));
	string->tag &= ~PMUKIT_TOUCH_FIRST_LOAD;
}

void touches_add_repeat(struct thread *thread)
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
