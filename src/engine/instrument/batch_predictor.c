/* SPDX-License-Identifier: MIT */
/* The machine code for the predictor's functions in model/simulator/state.h. */
#include "engine/instrument/batch_code.h"

#define PREFIX_16_BITS 0x66

_Static_assert(MAX_DIRECTIONS_AT_ONCE <= HISTORY_BITS, "a shift of the history fits its register");

/* HINT has the history from before the batch, shifted as far as it has come. */
static struct address counter_of(struct direction direction)
{
	return sum(STATE, HINT, 0, OFFSET(directions) + direction.known);
}

static bool is_taken(const struct reference *branch, bool off_path)
{
	return (reference_branch(branch) == PMUKIT_WORK_COND_TAKEN) != off_path;
}

/* Leaves 1 in the spare register for a miss, and else 0 and the zero flag set. */
static uint8_t *emit_counter_rule(uint8_t *code, struct direction direction)
{
	const int64_t rules = direction.taken ? OFFSET(rules[0]) : OFFSET(rules[1]);
	const enum gpr spare = direction.spare;

	code = on_memory(code, 0, LOAD_BYTE, spare, counter_of(direction));
	code = on_memory(code, 0, LOAD_WORD, spare, sum(STATE, spare, 1, rules));
	code = on_memory(code, 0, STORE_BYTE, spare, counter_of(direction));
	code = shift(code, 0, DO_SHIFT_RIGHT, spare, 8);
	if (batching.reports)
		return code;
	return emit_on_slot(code, REX_W, ADD_TO_MEMORY, spare,
			    count_slot(direction.taken ? PMUKIT_WORK_COND_TAKEN_MISSES
						       : PMUKIT_WORK_COND_NOT_TAKEN_MISSES));
}

static uint8_t *emit_shifted_history(uint8_t *code, unsigned int bits)
{
	if (!bits)
		return on_memory(code, 0, LOAD_WORD, HINT, FIELD(history));
	return on_register(load_shifted(code, HINT, FIELD(history), bits), 0, LOAD_WORD, HINT,
			   HINT);
}

static uint8_t *emit_is_firm(uint8_t *code, struct address counter, bool taken)
{
	return EMIT(on_memory(code, 0, GROUP_BYTE, DO_CMP, counter),
		    taken ? FIRMLY_TAKEN : FIRMLY_NOT_TAKEN);
}

/* A firm counter stays as it is. To test for that saves time only if the host can predict it. */
static uint8_t *emit_direction(uint8_t *code, const struct reference *branch,
			       struct direction direction, bool off_path)
{
	const bool is_steady = !off_path && batching.steps[branch->step].is_steady;

	if (is_steady)
		code = emit_is_firm(code, counter_of(direction), direction.taken);
	else
		code = emit_counter_rule(code, direction);
	if (!is_steady && !batching.reports)
		return code;
	code = emit_jump(code, CONDITION_NOT_EQUAL, 0);
	add_stub(is_steady ? STUB_UNSURE : STUB_DIRECTION, code, branch, 1, off_path)->direction =
		direction;
	return code;
}

/* With @leaves_path the last reference is a conditional branch that went the other way. */
static uint8_t *emit_each_direction(uint8_t *code, const struct reference *next,
				    const struct reference *end, bool leaves_path, enum gpr spare)
{
	struct direction direction = { .spare = (uint8_t)spare };
	uint32_t outcomes = 0;

	for (; next < end; next++) {
		const bool off_path = leaves_path && next + 1 == end;

		if (next->kind != REFERENCE_DIRECTION)
			continue;
		if (direction.nr_before)
			code = on_register(EMIT(code, PREFIX_16_BITS), 0, ADD, HINT, HINT);
		else
			code = emit_shifted_history(code, 0);
		direction.known = (uint32_t)next->record % DIRECTION_ADDRESSES + outcomes;
		direction.taken = is_taken(next, off_path);
		code = emit_direction(code, next, direction, off_path);
		outcomes = pmodel_history_after((uint16_t)outcomes, !direction.taken);
		direction.nr_before++;
	}
	if (!direction.nr_before)
		return code;
	code = on_memory(code, 0, LEA, HINT, sum(HINT, HINT, 0, outcomes));
	return on_memory(code, 0, STORE, HINT, FIELD(history));
}

/* Return: the history at @first, once the trace has gone round many times. */
static uint16_t settled_history(const struct reference *first)
{
	const struct reference *before = first;
	uint32_t history = 0;

	for (unsigned int age = 0; age < HISTORY_BITS;) {
		if (before == batching.references)
			before += batching.nr_references;
		if ((--before)->kind == REFERENCE_DIRECTION)
			history |= (uint32_t)!is_taken(before, false) << age++;
	}
	return (uint16_t)history;
}

/*
 * A long loop settles: the history repeats, and each turn finds the same firm counters. This only
 * compares, so if anything differs its stub can take the branches one by one.
 */
static uint8_t *emit_settled_directions(uint8_t *code, const struct reference *first,
					const struct reference *end)
{
	const uint16_t before = settled_history(first);
	uint32_t compared[MAX_DIRECTIONS_AT_ONCE];
	uint16_t history = before;
	size_t nr_compared = 0;
	struct stub *stub;

	code = with_number(emit_shifted_history(code, 0), 0, DO_CMP, HINT, before);
	code = emit_jump(code, CONDITION_NOT_EQUAL, 0);
	stub = add_stub(STUB_UNSETTLED, code, first, (size_t)(end - first), false);
	for (const struct reference *next = first; next < end; next++) {
		const uint32_t place = (uint32_t)next->record % DIRECTION_ADDRESSES + history;
		const bool taken = is_taken(next, false);
		size_t same = 0;

		if (next->kind != REFERENCE_DIRECTION)
			continue;
		history = pmodel_history_after(history, !taken);
		for (compared[nr_compared] = 2 * place + taken;
		     compared[same] != 2 * place + taken;)
			same++;
		if (same < nr_compared)
			continue;
		nr_compared++;
		code = emit_is_firm(code, sum(STATE, NO_INDEX, 0, OFFSET(directions) + place),
				    taken);
		code = emit_jump(code, CONDITION_NOT_EQUAL, 0);
		add_stub(STUB_ALSO, code, first, 0, false);
	}
	if (history != before)
		code = emit_32(on_memory(code, 0, SET, 0, FIELD(history)), history);
	stub->resume = cache_offset(code);
	return code;
}

uint8_t *emit_directions(uint8_t *code, struct batch_progress *progress, unsigned int end,
			 const struct batch *batch)
{
	const struct reference *first = &batching.references[progress->next_direction];
	const unsigned int count = end - progress->next_direction;
	const bool leaves_path = batch->leaves_path && end == batch->end;
	const bool may_have_settled = batching.is_long_loop && !leaves_path && !batch->has_target &&
				      count <= UINT8_MAX &&
				      batch_directions_between(progress->next_direction, end) > 1;

	progress->next_direction = end;
	if (may_have_settled)
		return emit_settled_directions(code, first, first + count);
	/* An indirect branch has borrowed RCX. */
	return emit_each_direction(code, first, first + count, leaves_path,
				   batch->has_target ? RCX : ADDRESS);
}

static struct address known_target(const struct reference *branch)
{
	return sum(STATE, HINT, 0,
		   OFFSET(targets) +
			   (int64_t)(branch->record % TARGET_ADDRESSES * sizeof(uint32_t)));
}

uint8_t *emit_predictor_stub(uint8_t *code, const struct stub *stub, uint32_t request)
{
	const struct reference *branch = &batching.references[stub->first];

	if (stub->kind == STUB_UNSETTLED)
		return emit_each_direction(code, branch, branch + stub->count, false, ADDRESS);
	if (stub->kind == STUB_UNSURE) {
		code = emit_counter_rule(code, stub->direction);
		if (!batching.reports)
			return code;
		code = emit_jump(code, CONDITION_EQUAL, stub->resume);
	} else if (stub->kind == STUB_TARGET && reference_branch(branch) != PMUKIT_WORK_RETURN) {
		code = on_memory(code, 0, STORE, ADDRESS, known_target(branch));
	}
	if (!batching.reports)
		return emit_on_slot(code, REX_W, INDIRECT, DO_INCREMENT,
				    count_slot(pmodel_branch_miss(reference_branch(branch))));
	code = batching.reports_only_time
		       ? emit_timed_misprediction(code, branch, stub->off_path)
		       : emit_runtime_call(set_register(code, HINT, request), CALL_MISPREDICTED);
	return stub->kind == STUB_TARGET ? code
					 : emit_shifted_history(code, stub->direction.nr_before);
}

static uint8_t *emit_if_mispredicted(uint8_t *code, const struct reference *branch)
{
	code = emit_jump(code, CONDITION_NOT_EQUAL, 0);
	add_stub(STUB_TARGET, code, branch, 1, false);
	return code;
}

static uint8_t *emit_move_top(uint8_t *code, enum extension operation)
{
	return EMIT(on_memory(code, 0, GROUP_BYTE, operation, FIELD(top)), sizeof(uint64_t));
}

uint8_t *emit_push_return_address(uint8_t *code, uint64_t address, bool keeps_flags)
{
	if (keeps_flags) {
		code = on_memory(code, 0, LOAD_BYTE, HINT, FIELD(top));
		code = on_memory(code, 0, LEA, HINT, sum(HINT, NO_INDEX, 0, sizeof(uint64_t)));
		code = on_memory(code, 0, STORE_BYTE, HINT, FIELD(top));
		code = on_register(code, 0, LOAD_BYTE, HINT, HINT);
	} else {
		code = on_memory(emit_move_top(code, DO_ADD), 0, LOAD_BYTE, HINT, FIELD(top));
	}
	return emit_32(on_memory(code, 0, SET, 0, sum(STATE, HINT, 0, OFFSET(returns))),
		       (uint32_t)address);
}

uint8_t *emit_push_return(uint8_t *code, const struct reference *call)
{
	return emit_push_return_address(code, reference_return_address(call), batching.keeps_flags);
}

/* Whether a return that stays on the path finds on top of the stack what the path pushed for it. */
static bool is_predicted(const struct reference *branch)
{
	unsigned int depth = 0;

	for (const struct reference *before = branch; before-- > batching.references;) {
		if (before->kind != REFERENCE_CALL && before->kind != REFERENCE_TARGET)
			continue;
		if (reference_branch(before) == PMUKIT_WORK_RETURN && ++depth == RETURN_DEPTH)
			break;
		if ((before->kind == REFERENCE_CALL ||
		     reference_branch(before) == PMUKIT_WORK_INDIRECT_CALL) &&
		    !depth--)
			return reference_return_address(before) == branch->target;
	}
	return false;
}

/* These two have the target in ADDRESS. */
static uint8_t *emit_return(uint8_t *code, const struct reference *branch)
{
	code = on_memory(code, 0, LOAD_BYTE, HINT, FIELD(top));
	code = emit_move_top(code, DO_SUB);
	code = on_memory(code, 0, CMP, ADDRESS, sum(STATE, HINT, 0, OFFSET(returns)));
	return emit_if_mispredicted(code, branch);
}

static uint8_t *emit_target(uint8_t *code, const struct reference *branch)
{
	_Static_assert(1 << TARGET_SHIFT == sizeof(uint32_t), "the path is an offset in bytes");

	code = on_memory(code, 0, LOAD, HINT, FIELD(path));
	code = emit_if_mispredicted(on_memory(code, 0, CMP, ADDRESS, known_target(branch)), branch);
	code = batching.reports ? load_shifted(code, HINT, FIELD(path), PATH_SHIFT)
				: shift(code, 0, DO_SHIFT_LEFT, HINT, PATH_SHIFT);
	code = on_register(code, 0, EXCLUSIVE_OR, HINT, ADDRESS);
	return on_memory(with_number(code, 0, DO_AND, HINT, PATH_MASK), 0, STORE, HINT,
			 FIELD(path));
}

uint8_t *emit_indirect_branch(uint8_t *code, const struct reference *branch, bool is_known,
			      bool has_target)
{
	if (is_known && reference_branch(branch) == PMUKIT_WORK_RETURN && is_predicted(branch))
		return emit_move_top(code, DO_SUB);
	if (reference_branch(branch) == PMUKIT_WORK_INDIRECT_CALL)
		code = emit_push_return(code, branch);
	if (is_known)
		code = set_register(code, ADDRESS, branch->target);
	else if (!has_target)
		code = on_memory(code, REX_W, LOAD, ADDRESS, AREA(target));
	return reference_branch(branch) == PMUKIT_WORK_RETURN ? emit_return(code, branch)
							      : emit_target(code, branch);
}
