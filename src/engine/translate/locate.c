/* SPDX-License-Identifier: MIT */
/* Walks a fragment's marks. */
#include "engine/translate/locate.h"

#include "engine/thread.h"

bool locate(uint32_t offset, struct place *place)
{
	struct fragment *fragment = cache_fragment_at(offset);
	const struct mark *mark, *last;
	const struct span *span;

	if (!fragment || offset < fragment->entry)
		return false;
	offset -= fragment->entry;
	mark = &cache.marks[fragment->first_mark];
	last = mark + fragment->nr_marks - 1;
	span = &cache.spans[fragment->first_span];
	place->pc = span->start;
	for (; mark < last && mark[1].offset <= offset; mark++)
		place->pc = mark->flags & MARK_TAKEN ? (++span)->start
						     : place->pc + shapes[mark->shape].length;
	place->fragment = fragment;
	place->mark = mark;
	place->offset = offset;
	place->at_start = mark->offset == offset;
	return true;
}

bool place_is_clean(const struct place *place)
{
	const struct shape *shape = &shapes[place->mark->shape];
	enum operation operation = shape->operation;

	if (place->at_start)
		return true;
	/*
	 * So is a copied instruction behind a counter that clobbered nothing. That matters for
	 * those that must not be single-stepped: a repeated string instruction, pushf and popf.
	 */
	if (!shape->length || place->mark->spilled || shape->dead_register != NO_REGISTER ||
	    (shape->flags & (SHAPE_SETS_FLAGS | SHAPE_COMPARES_MEMORY)) ||
	    (operation != OP_PLAIN && operation != OP_STOP && operation != OP_PUSHF &&
	     operation != OP_POPF))
		return false;
	return place->offset + shape->length + (operation == OP_POPF) == place->mark[1].offset &&
	       !(shape->flags & SHAPE_RIP_RELATIVE);
}

void place_correction(const struct place *place, uint64_t *work)
{
	uint32_t counter = place->fragment->first_counter;
	const struct mark *mark = &cache.marks[place->fragment->first_mark];

	for (; mark < place->mark; mark++) {
		const struct shape *shape = &shapes[mark->shape];

		shape_add_work(shape, 1, work);
		if (shape_is_conditional(shape))
			work[mark->flags & MARK_TAKEN ? PMUKIT_WORK_COND_TAKEN
						      : PMUKIT_WORK_COND_NOT_TAKEN]++;
		if (mark->flags & MARK_COUNTS)
			counters_multiply(engine.table, counter++, -1UL, work);
		if (mark->flags & MARK_REFUNDS)
			counter++;
	}
	if ((mark->flags & MARK_COUNTS) && !place->at_start)
		counters_multiply(engine.table, counter, -1UL, work);
}
