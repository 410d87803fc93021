/* SPDX-License-Identifier: MIT */
/* Starts and stops a box's counters, and folds them into 64 bits. */
#include "state.h"

static uint32_t counter_register(const struct event *event)
{
	const struct box_type *type = event->box->type;

	if (event->counter == FREE_RUNNING)
		return event->free_running_offset;
	if (event->counter == FIXED)
		return type->fixed_counter;
	return type->counter + (uint32_t)event->counter * type->counter_stride;
}

static uint32_t control_register(const struct box_type *type, uint64_t counter)
{
	return counter == FIXED ? type->fixed_control
				: type->control + (uint32_t)counter * type->control_stride;
}

static void write_control(const struct event *event, bool on)
{
	const struct box *box = event->box;
	const struct box_type *type = box->type;
	uint32_t offset = control_register(type, event->counter);
	uint64_t value = on ? event->config | type->enable : 0;

	if (event->counter == FREE_RUNNING)
		return;
	if (event->counter == FIXED) {
		pk_box_write(box, offset, on ? type->fixed_enable : 0);
		return;
	}
	if (type->quirks & QUIRK_WIDE_CONTROL)
		pk_box_write(box, offset + sizeof(uint32_t), value >> 32);
	pk_box_write(box, offset, value);
}

/*
 * A counter that saturates must be set back, and what it counts between the read and that write is
 * lost. So this is left until a quarter of its range is gone; a polling interval takes half.
 */
static uint64_t rewind_if_high(struct event *event, uint64_t value)
{
	if (value < BIT(event->box->type->width - 2))
		return value;
	pk_box_write(event->box, counter_register(event), 0);
	return 0;
}

void pk_event_fold(struct event *event, uint64_t now)
{
	const struct box_type *type = event->box->type;
	uint64_t mask = LOW_BITS(event->counter == FIXED ? type->fixed_width : type->width);
	uint64_t value = pk_box_read_counter(event->box, counter_register(event));
	bool saturates = type->quirks & QUIRK_SATURATES;

	if (saturates && value > mask) {
		value = mask;
		event->may_be_short = true;
	}
	if (!saturates && now - event->folded_at >= 2 * poll_interval(type))
		event->may_be_short = true;
	event->count += (value - event->previous) & mask;
	event->previous = saturates ? rewind_if_high(event, value) : value;
	event->running_ns += now - event->folded_at;
	event->folded_at = now;
}

/* The baseline comes last, as whoever had the counter before may have left it running. */
static void start_event(struct event *event, uint64_t now)
{
	bool saturates = event->box->type->quirks & QUIRK_SATURATES;

	event->counter = event->target;
	event->running = true;
	event->folded_at = now;
	write_control(event, true);
	event->previous = saturates ? rewind_if_high(event, UINT64_MAX)
				    : pk_box_read_counter(event->box, counter_register(event));
}

static void stop_event(struct event *event, uint64_t now)
{
	write_control(event, false);
	pk_event_fold(event, now);
}

static bool is_in_place(const struct event *event)
{
	return event->target == (event->running ? event->counter : NO_COUNTER);
}

static bool all_in_place(const struct box *box)
{
	for_each_group(leader, box)
		for_each_member(event, leader)
			if (!is_in_place(event))
				return false;
	return true;
}

/* A freeze or a filter acts on all of a box's counters, so one that is busy reserves them all. */
bool pk_box_is_reserved(const struct box *box)
{
	const struct box_type *type = box->type;
	uint64_t enable = type->enable ? type->enable : UINT64_MAX;

	if (box->taken || !box->domain->uncore->reserves_busy)
		return false;
	for_each_bit(counter, box->counters)
		if (pk_box_read_control(box, control_register(type, counter)) &
		    (counter == FIXED ? type->fixed_enable : enable))
			return true;
	return false;
}

static void take_box(struct box *box)
{
	const struct box_type *type = box->type;

	/* Unlike a reset, these are writes that the host can see, and undo. */
	if (box->domain->uncore->reserves_busy)
		for_each_bit(counter, box->counters)
			pk_box_write(box, control_register(type, counter), 0);
	else if (type->box_values && type->box_values->reset)
		pk_box_write(box, type->box_control, type->box_values->reset);
	if (!type->free_runs)
		pk_domain_enable(box->domain, true);
	box->taken = true;
}

/* An event that keeps its counter is not touched, and if all do, no register is. */
void pk_box_commit(struct box *box, uint64_t now)
{
	const struct box_type *type = box->type;
	bool fresh = !box->taken;

	if (all_in_place(box))
		return;
	if (fresh)
		take_box(box);
	if (type->box_values)
		pk_box_write(box, type->box_control, type->box_values->frozen);
	for_each_group(leader, box)
		for_each_member(event, leader)
			if (event->running && !is_in_place(event))
				stop_event(event, now);
	pk_filter_commit(box, fresh);
	for_each_group(leader, box) {
		for_each_member(event, leader) {
			if (event->target == NO_COUNTER)
				event->running = false;
			else if (!is_in_place(event))
				start_event(event, now);
		}
	}
	if (type->box_values)
		pk_box_write(box, type->box_control, type->box_values->running);
}

void pk_box_give_back(struct box *box)
{
	if (box->taken && box->type->box_values)
		pk_box_write(box, box->type->box_control, 0);
	box->taken = false;
}
