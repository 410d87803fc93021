/* SPDX-License-Identifier: MIT */
/* Selects the path of a trace, from what the blocks' counters say that branches did. */
#include "base/minmax.h"
#include "engine/instrument/counters.h"
#include "engine/thread.h"
#include "engine/translate/code_map.h"
#include "engine/translate/operand.h"
#include "engine/translate/path.h"

#include <string.h>

/* An exit taken less often than one time in this many is cheaper to count out of line. */
#define RARE_EXIT_ONE_IN 6

/* And one taken less often than this seldom upsets a predictor. */
#define STEADY_ONE_IN 20

/* Another trace is copied rather than jumped to, if it or the path so far is this short. */
#define COPY_UP_TO_STEPS 20

#define MAX_CALL_DEPTH 4

struct trace_selection {
	struct path *path;
	const struct thread *thread;
	const struct fragment *block; /* whose counters describe where we are */
	uint64_t block_end;
	unsigned int branches_in_block;
	unsigned int calls[MAX_CALL_DEPTH]; /* the steps whose callees have not yet returned */
	unsigned int depth;
};

static const struct fragment *find(const struct trace_selection *selection, uint64_t pc)
{
	return cache_find(pc, selection->path->instrumentation->index, false);
}

static bool enter_block(struct trace_selection *selection, uint64_t pc)
{
	const struct fragment *fragment = find(selection, pc);
	const struct source_span *span;

	if (!fragment)
		return false;
	selection->block = &cache.fragments[fragment->profile];
	span = &cache.spans[selection->block->first_span];
	selection->block_end = span->start + span->length;
	selection->branches_in_block = 0;
	return true;
}

static uint64_t runs_of_segment(const struct trace_selection *selection, unsigned int segment)
{
	const struct fragment *block = selection->block;

	return segment < block->nr_counters
		       ? counters_runs(selection->thread, block->first_counter + segment)
		       : 0;
}

static void choose_direction(struct trace_selection *selection, struct step *step)
{
	uint64_t reached = runs_of_segment(selection, selection->branches_in_block);
	uint64_t passed = runs_of_segment(selection, ++selection->branches_in_block);
	uint64_t jumped = reached > passed ? reached - passed : 0;

	step->taken = jumped > passed;
	step->rare_exit = MIN(jumped, passed) * RARE_EXIT_ONE_IN < reached;
	step->is_steady = MIN(jumped, passed) * STEADY_ONE_IN < reached;
}

/* A branch through a fixed slot, as in a PLT, very likely goes where the slot points now. */
static void predict_from_slot(const struct trace_selection *selection, struct step *step)
{
	if ((step->shape->flags & (SHAPE_RIP_RELATIVE | SHAPE_USES_FS)) != SHAPE_RIP_RELATIVE ||
	    (engine.has_served_memory && (code_map_flags_at(operand_address(step)) & VMA_SERVED)))
		return;
	step->taken = !guest_read(&step->target, operand_address(step), sizeof(step->target)) &&
		      find(selection, step->target);
}

/* Decides where the path goes after @step. Return: false if it should end there. */
static bool choose_next(struct trace_selection *selection, struct step *step)
{
	enum operation operation = step->shape->operation;

	if (shape_is_conditional(step->shape))
		choose_direction(selection, step);
	if (operation == OP_INDIRECT_JUMP || operation == OP_INDIRECT_CALL)
		predict_from_slot(selection, step);
	if (operation == OP_RETURN && selection->depth) {
		step->target =
			step_end(&selection->path->steps[selection->calls[--selection->depth]]);
		step->taken = true;
	}
	if (step_ends_path(step))
		return false;
	if (operation == OP_CALL || operation == OP_INDIRECT_CALL) {
		if (selection->depth == MAX_CALL_DEPTH ||
		    !selection->path->instrumentation->inlines_calls)
			return false;
		selection->calls[selection->depth++] = selection->path->length - 1;
	}
	return true;
}

/* Whether @pc has come up already in the function that the path is now in. */
static bool visited(const struct trace_selection *selection, uint64_t pc)
{
	unsigned int first = selection->depth ? selection->calls[selection->depth - 1] + 1 : 0;

	for (unsigned int i = first; i < selection->path->length; i++)
		if (selection->path->steps[i].pc == pc)
			return true;
	return false;
}

static bool worth_entering(const struct trace_selection *selection, const struct step *from)
{
	uint64_t pc = step_next(from);
	const struct fragment *fragment = find(selection, pc);

	if (from->shape->operation == OP_RETURN)
		return true;
	if (visited(selection, pc))
		return false;
	if (!fragment || fragment->kind != FRAGMENT_TRACE)
		return true;
	return !fragment->loops && !selection->path->instrumentation->has_bulky_traces &&
	       (selection->depth ||
		MIN(fragment->instructions, selection->path->length) <= COPY_UP_TO_STEPS);
}

static void unroll(struct path *path)
{
	const struct instrumentation *limits = path->instrumentation;
	unsigned int length = path->length, cost = path->cost;

	while (path->length + length <= limits->unroll_steps &&
	       path->cost + cost <= limits->max_cost) {
		memcpy(&path->steps[path->length], path->steps, length * sizeof(path->steps[0]));
		if (!path_may_include(path, &path->steps[path->length]))
			return;
		path->length += length;
		path->cost += cost;
	}
}

/* A final branch should jump straight to its likely target, which makes that its exit. */
static void finish_path(struct path *path)
{
	struct step *last = &path->steps[path->length - 1];

	if (shape_is_conditional(last->shape) && !path->instrumentation->has_long_exits) {
		last->taken = !last->taken;
		last->rare_exit = false;
	}
}

bool path_select_trace(struct path *path, const struct thread *thread, const struct fragment *head)
{
	struct trace_selection selection = { .path = path, .thread = thread };
	struct fetch_fault fault;
	uint64_t pc = head->pc;

	while (pc < selection.block_end || enter_block(&selection, pc)) {
		uint64_t stop =
			pc < head->pc ? MIN(head->pc, selection.block_end) : selection.block_end;
		struct step *step = path_extend(path, pc, stop, &fault);

		if (!step || !choose_next(&selection, step))
			break;
		pc = step_next(step);
		path->loops = pc == head->pc && !selection.depth;
		if (path->loops)
			break;
		if (step->taken || pc >= selection.block_end) {
			if (!worth_entering(&selection, step))
				break;
			selection.block_end = 0;
		}
	}
	if (!path->length)
		return false;
	if (path->loops)
		unroll(path);
	finish_path(path);
	return true;
}
