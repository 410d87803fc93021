/* SPDX-License-Identifier: MIT */
/* Puts a batch's code together, keeps the flags across it, and writes the stubs for its misses. */
#include "engine/instrument/batch_code.h"

#include "engine/instrument/misses.h"
#include "engine/instrument/plain_miss.h"
#include "engine/instrument/timing.h"

/* Every side exit repeats the references that wait. Conditional branches take the least code. */
#define MAX_WAITING_AT_EXIT    4
#define MAX_WAITING_DIRECTIONS 6

/* With so many stubs nothing waits any more, so that a fragment keeps within its room. */
#define MANY_STUBS 160

struct batching batching;

/* For most calls from timed code, the runtime may need the schedule. */
static uint8_t *emit_name_schedule(uint8_t *code)
{
	if (!batching.schedule)
		return code;
	return emit_32(on_memory(code, 0, SET, 0, AREA(schedule)),
		       batching.schedule + (batching.in_line ? 0 : SCHEDULE_IS_INTERPRETED));
}

uint8_t *emit_runtime_call(uint8_t *code, enum simulation_call call)
{
	if (call < CALL_END_EPOCH)
		code = emit_name_schedule(code);
	code = on_memory(code, REX_W, STORE, RSP, AREA(rsp));
	code = on_memory(code, REX_W, LEA, RSP, AREA(accesses));
	code = on_memory(code, 0, INDIRECT, DO_CALL,
			 sum(STATE, NO_INDEX, 0, AREA_OFFSET(calls) + 8L * call));
	return on_memory(code, REX_W, LOAD, RSP, AREA(rsp));
}

/* Unless @point is 0, the runtime then times the ops up to that. */
static uint8_t *emit_simulate(uint8_t *code, const struct reference *first,
			      const struct reference *end, bool off_path, uint32_t point)
{
	while (first < end || point) {
		const size_t count = MIN((size_t)(end - first), REQUEST_MAX_COUNT);

		if (point && first + count == end) {
			code = emit_32(on_memory(code, 0, SET, 0, AREA(point)), point);
			point = 0;
		}
		code = set_register(code, HINT, 0);
		add_stub(STUB_REQUEST, code, first, count, off_path && first + count == end);
		code = emit_runtime_call(code, CALL_SIMULATE);
		first += count;
	}
	return code;
}

uint8_t *emit_backlog_check(uint8_t *code)
{
	if (batching.has_clock)
		code = emit_jump(on_memory(code, 0, CMP, CLOCK, AREA(backlog_head.clock_limit)),
				 CONDITION_NOT_BELOW, 0);
	else
		code = emit_jump(EMIT(on_memory(code, 0, GROUP_BYTE, DO_CMP, clock_limit_top()), 0),
				 CONDITION_EQUAL, 0);
	add_stub(STUB_BACKLOG, code, batching.references, 0, false);
	return code;
}

unsigned int batch_directions_between(unsigned int first, unsigned int end)
{
	unsigned int count = 0;

	for (unsigned int i = first; i < end; i++)
		count += batching.references[i].kind == REFERENCE_DIRECTION;
	return count;
}

static unsigned int waiting_directions(const struct batch_progress *progress, unsigned int end)
{
	return batch_directions_between(progress->next_direction, end);
}

static unsigned int waiting_others(const struct batch_progress *progress, unsigned int end)
{
	return end - progress->next -
	       (batching.keeps_order ? 0 : batch_directions_between(progress->next, end));
}

static bool directions_are_due(const struct batch_progress *progress, unsigned int end)
{
	return waiting_directions(progress, end) >=
	       (batching.nr_stubs < MANY_STUBS ? MAX_WAITING_DIRECTIONS : 1);
}

static bool times_in_line(void)
{
	return batching.schedule && batching.in_line;
}

static unsigned int waiting_ops(const struct batch_progress *progress, unsigned int steps)
{
	return times_in_line() ? timing_ops_between(progress->next_op, steps) : 0;
}

bool batch_is_overdue(const struct batch_progress *progress, unsigned int end, unsigned int steps)
{
	const unsigned int others =
		waiting_others(progress, end) + waiting_ops(progress, steps) / 3;
	const unsigned int directions = waiting_directions(progress, end);

	return batching.nr_stubs < MANY_STUBS
		       ? others > MAX_WAITING_AT_EXIT || directions + 1 >= MAX_DIRECTIONS_AT_ONCE
		       : others || directions;
}

bool batch_is_due(const struct batch_progress *progress, unsigned int end, unsigned int steps)
{
	return waiting_others(progress, end) || directions_are_due(progress, end) ||
	       waiting_ops(progress, steps);
}

/* A part of a batch, none of whose references is the runtime's. */
struct part {
	const struct reference *first, *end;
	unsigned int steps; /* it times the ops before this one */
	bool has_timing;
	bool takes_directions; /* all that are waiting */
	bool has_target;       /* R11 has an indirect branch's throughout */
};

static uint8_t *emit_in_line(uint8_t *code, struct batch_progress *progress,
			     const struct part *part, const struct batch *batch)
{
	const struct reference *last = &batching.references[batch->end - 1];

	if (progress->must_check)
		code = emit_backlog_check(code);
	progress->must_check = false;
	if (!batching.keeps_order)
		code = emit_memory(code, progress, part->first, part->end);
	for (const struct reference *next = part->first; next < part->end;) {
		const struct reference *reference = next;

		next++;
		if (is_memory(reference)) {
			while (next < part->end && is_memory(next) &&
			       (!times_in_line() || timing_lets_join(reference, next)))
				next++;
			if (times_in_line())
				code = emit_ops(code, progress,
						timing_ops_due(reference, next, progress->next_op));
			if (batching.keeps_order)
				code = emit_memory(code, progress, reference, next);
			continue;
		}
		if (times_in_line())
			code = emit_ops(code, progress, reference->step + 1U);
		if (reference->kind == REFERENCE_CALL)
			code = emit_push_return(code, reference);
		else if (reference->kind == REFERENCE_TARGET)
			code = emit_indirect_branch(code, reference,
						    !batch->has_target || reference != last,
						    part->has_target);
		else if (batching.keeps_order)
			code = emit_directions(code, progress,
					       (unsigned int)(next - batching.references), batch);
	}
	if (times_in_line())
		code = emit_ops(code, progress, part->steps);
	if (times_in_line() && part->end <= last)
		code = emit_deferred_times(code);
	else if (times_in_line() && batch->leaves)
		code = emit_timed_exit(code);
	return part->takes_directions ? emit_directions(code, progress, batch->end, batch) : code;
}

static bool needs_flags(const struct batch_progress *progress, const struct part *part)
{
	const struct reference *next = part->first;

	while (next < part->end && (next->kind == REFERENCE_CALL ||
				    (next->kind == REFERENCE_DIRECTION && !batching.keeps_order)))
		next++;
	return next < part->end || part->takes_directions || part->has_timing ||
	       progress->must_check;
}

static uint8_t *emit_keeping_flags(uint8_t *code, struct batch_progress *progress,
				   const struct part *part, const struct batch *batch)
{
	batching.keeps_flags = !batch->flags_are_free && !needs_flags(progress, part);
	if (batch->flags_are_free || batching.keeps_flags)
		return emit_in_line(code, progress, part, batch);
	if (batch->redo.length)
		return emit_bytes(emit_in_line(code, progress, part, batch), batch->redo.code,
				  batch->redo.length);
	code = emit_flags_to_rax(on_memory(code, REX_W, STORE, RAX, AREA(rax)));
	batching.rax_is_spilled = true;
	code = emit_in_line(code, progress, part, batch);
	batching.rax_is_spilled = false;
	return on_memory(emit_flags_from_rax(code), REX_W, LOAD, RAX, AREA(rax));
}

static bool can_be_in_line(const struct reference *reference)
{
	if (reference->kind != REFERENCE_ACCESS && reference->kind != REFERENCE_PREFETCH)
		return reference->kind < REFERENCE_LARGE;
	return fits_32((uint64_t)reference->offset) || !has_registers(reference);
}

/* Of the predictor's code, only that for an earlier indirect branch needs R11. */
static bool spares_target(const struct reference *next, const struct reference *end)
{
	for (; next < end; next++)
		if (next->kind != REFERENCE_DIRECTION && next->kind != REFERENCE_CALL &&
		    (next->kind != REFERENCE_TARGET || next + 1 < end))
			return false;
	return true;
}

static uint8_t *emit_batch_of_block(uint8_t *code, struct batch_progress *progress,
				    const struct batch *batch)
{
	const struct reference *first = &batching.references[progress->next];
	const struct reference *end = &batching.references[batch->end];
	const struct timing_point point = { (uint8_t)batch->steps, batch->leaves_path,
					    batch->leaves, 0 };

	progress->next = progress->next_direction = batch->end;
	return emit_simulate(code, first, end,
			     batch->has_target || (batch->leaves_path && first < end &&
						   end[-1].kind == REFERENCE_DIRECTION),
			     batching.schedule ? timing_point_word(point) : 0);
}

/* Takes the parts of a batch in line, and calls the runtime for each reference between them. */
static uint8_t *emit_parts(uint8_t *code, struct batch_progress *progress, struct part part,
			   const struct batch *batch)
{
	const struct reference *end = &batching.references[batch->end];
	const bool directions =
		!batching.keeps_order && waiting_directions(progress, batch->end) &&
		(!batch->directions_may_wait || directions_are_due(progress, batch->end));
	const bool has_exit_code = times_in_line() && batch->leaves &&
				   timing_has_exit_code(batch->steps, batch->leaves_path);

	for (;; part.first = ++part.end) {
		while (part.end < end && can_be_in_line(part.end))
			part.end++;
		part.steps = part.end < end ? part.end->step : batch->steps;
		part.takes_directions = directions && part.end == end;
		part.has_timing =
			waiting_ops(progress, part.steps) || (has_exit_code && part.end == end);
		if (part.first < part.end || part.takes_directions || part.has_timing)
			code = emit_keeping_flags(code, progress, &part, batch);
		progress->next_op = part.steps;
		if (part.end == end)
			return code;
		code = emit_simulate(code, part.end, part.end + 1, false, 0);
		progress->stamped = ANY_STAMPED;
	}
}

uint8_t *emit_batch(uint8_t *code, struct batch_progress *progress, const struct batch *batch)
{
	const struct reference *first = &batching.references[progress->next];
	const struct reference *end = &batching.references[batch->end];
	bool keeps_target, moves_target;

	if (!batching.in_line)
		return emit_batch_of_block(code, progress, batch);
	if (times_in_line())
		timing_begin_batch(progress->next_op, batch->steps, batch->leaves_path);
	batching.stack = batch->stack;
	keeps_target = batch->has_target && spares_target(first, end);
	moves_target = batch->has_target && !keeps_target;
	if (moves_target)
		code = on_memory(code, REX_W, STORE, ADDRESS, AREA(target));
	code = emit_parts(code, progress, (struct part){ first, first, .has_target = keeps_target },
			  batch);
	if (moves_target && end[-1].kind != REFERENCE_TARGET)
		code = on_memory(code, REX_W, LOAD, ADDRESS, AREA(target));
	progress->next = batch->end;
	progress->stamped.data = NULL; /* its registers may change */
	return code;
}

static bool is_long_loop(const struct path *path)
{
	for (unsigned int i = 0; path->loops && i < path->length; i++)
		if (shape_is_conditional(path->steps[i].shape) && !path->steps[i].is_steady)
			return false;
	return path->loops;
}

void batch_begin_fragment(const struct builder *builder, const struct reference_list *list,
			  bool in_line, struct batch_progress *progress)
{
	const struct instrument_set *set = &builder->instrumentation->set;

	batching.references = list->references;
	batching.nr_references = list->count + 1;
	batching.in_line = in_line;
	batching.nr_stubs = 0;
	batching.has_clock = set->streams[STREAM_MEMORY];
	batching.keeps_order = !in_line || set->traceable || set->timed;
	batching.is_long_loop = is_long_loop(builder->path);
	batching.reports = simulation_reports(set);
	batching.logged = set->traceable ? UINT64_MAX : 0;
	batching.schedule = list->references[list->count].schedule;
	batching.reports_only_time = set->timed && !timing_may_watch(set);
	if (times_in_line())
		timing_begin_trace(builder->path);
	batching.steps = builder->path->steps;
	*progress = (struct batch_progress){ .must_check = (batching.has_clock &&
							    !batching.reports_only_time) ||
							   set_has_backlog(set),
					     .stamped = ANY_STAMPED };
}

static uint8_t *emit_stub(uint8_t *code, const struct stub *stub, uint32_t request)
{
	const struct reference *first = &batching.references[stub->first];
	uint64_t tag;

	if (stub->kind == STUB_BACKLOG)
		return emit_runtime_call(code, CALL_BACKLOG);
	if (stub->kind == STUB_TIMING)
		return emit_timing_stub(code, stub->point);
	if (stub->kind == STUB_CONSTANT) {
		/* For a fetch, the line's address will do. */
		if (first->kind != REFERENCE_FETCH || fits_32((uint64_t)first->offset))
			code = set_register(code, ADDRESS, (uint64_t)first->offset);
	} else if (stub->kind == STUB_APART) {
		return emit_group_stub(code, first, stub->count);
	} else if (stub->kind == STUB_ACCESS) {
		/* Undoing the check would make this miss wait for the last one's stores. */
		code = emit_address(code, first);
	} else {
		return emit_predictor_stub(code, stub, request);
	}
	if (end_of_repeats(first, first + stub->count) < first + stub->count)
		return emit_runtime_call(set_register(code, HINT, request), CALL_MISSED);
	tag = joint_tag(first, stub->count);
	return emit_runtime_call(set_register(code, HINT, plain_request(request, tag)),
				 plain_miss_call(tag));
}

uint32_t batch_end_fragment(struct builder *builder)
{
	/* Blocks have no stubs. Their lists would spread the traces' exits over many pages. */
	uint8_t **cursor = batching.in_line ? &builder->cold : &builder->code;
	const uint32_t list = (cache_offset(*cursor) + 7) & ~7U;
	uint8_t *code = emit_bytes(cache.base + list, batching.references,
				   batching.nr_references * sizeof(struct reference));

	for (const struct stub *stub = batching.stubs; stub < batching.stubs + batching.nr_stubs;
	     stub++) {
		const uint32_t request =
			(uint32_t)((list + stub->first * sizeof(struct reference)) / 8) |
			(uint32_t)stub->count << REQUEST_COUNT_SHIFT |
			(stub->off_path ? REQUEST_OFF_PATH : 0);

		if (stub->kind == STUB_REQUEST) {
			emit_32(cache.base + stub->site, request);
			continue;
		}
		if (stub->kind == STUB_ALSO) {
			patch_jump(stub->site, jump_target(stub[-1].site));
			continue;
		}
		patch_jump(stub->site, cache_offset(code));
		batching.rax_is_spilled = stub->rax_is_spilled;
		batching.stack = stub->stack;
		code = emit_jump(emit_stub(code, stub, request), CONDITION_ALWAYS, stub->resume);
		batching.rax_is_spilled = false;
	}
	*cursor = code;
	return list;
}
