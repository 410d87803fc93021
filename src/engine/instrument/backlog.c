/* SPDX-License-Identifier: MIT */
/* Takes the backlog through the simulator. Only a miss or a rare kind of entry costs a branch. */
#include "engine/instrument/backlog.h"

#include "engine/instrument/miss_path.h"

#include <string.h>

static __attribute__((noinline)) void report(struct pmukit_simulator *simulator, uint32_t origin)
{
	const uint64_t pc = cache.fragments[origin >> ORIGIN_OFFSET_BITS].pc +
			    origin % (1U << ORIGIN_OFFSET_BITS);
	const struct reference alone[] = { { .record = pc }, { .kind = REFERENCE_END } };

	miss_path_report(simulator, alone, 0);
}

static __attribute__((noinline)) void miss(struct pmukit_simulator *simulator,
					   const struct backlog_entry *entry, uint64_t address)
{
	touch_missed(simulator,
		     (address & RECORD_MASK) |
			     PMUKIT_TOUCH_SIZE(PMUKIT_SIMULATOR_LINE - entry->room) |
			     entry->use * PMUKIT_TOUCH_FETCH,
		     area_of(simulator)->work);
	if (simulator->nr_causes)
		report(simulator, entry->origin);
}

static void take_references(struct pmukit_simulator *simulator, const struct backlog_entry *next,
			    const struct backlog_entry *end)
{
	uint32_t now;

	if (simulator->now >= CLOCK_LIMIT)
		pmodel_wind_clock_back(simulator);
	for (now = simulator->now; next < end; next++) {
		const uint64_t address = next->value + (uint64_t)next->offset;

		if (pmodel_stamp(simulator, address, next->use, next->room, ++now))
			continue;
		simulator->now = now;
		miss(simulator, next, address);
		now = simulator->now;
	}
	simulator->now = now;
}

static inline void count(struct pmukit_simulator *simulator, const union backlog_branch *branch,
			 unsigned int kind)
{
	pmodel_count(simulator, area_of(simulator)->work, pmodel_branch_miss(kind));
	if (simulator->nr_causes)
		report(simulator, branch[1].origin);
}

/* Return: how many words its target takes. */
static __attribute__((noinline)) size_t
take_transfer(struct pmukit_simulator *simulator, const union backlog_branch *branch, size_t words)
{
	const bool is_return = branch->kind == PMUKIT_WORK_RETURN;

	if (is_return || pmodel_predict_target(simulator, branch->address, branch[words].target))
		count(simulator, branch, branch->kind);
	return !is_return;
}

static inline __attribute__((always_inline)) void take_branches(struct pmukit_simulator *simulator,
								const union backlog_branch *next,
								const union backlog_branch *end,
								bool has_origins)
{
	const size_t words = 1U + has_origins;
	uint64_t *work = area_of(simulator)->work;
	uint64_t misses = 0, not_taken_misses = 0;
	uint16_t history = (uint16_t)simulator->history;

	for (; next < end; next += words) {
		const unsigned int not_taken = next->not_taken;
		unsigned int missed;

		if (__builtin_expect(next->kind != PMUKIT_WORK_COND_TAKEN, 0)) {
			next += take_transfer(simulator, next, words);
			continue;
		}
		missed = pmodel_train_direction(simulator, next->address, history, not_taken);
		history = pmodel_history_after(history, not_taken);
		if (!has_origins) {
			misses += missed;
			not_taken_misses += missed & not_taken;
		} else if (missed) {
			count(simulator, next, PMUKIT_WORK_COND_TAKEN + not_taken);
		}
	}
	simulator->history = history;
	work[PMUKIT_WORK_COND_TAKEN_MISSES] += misses - not_taken_misses;
	work[PMUKIT_WORK_COND_NOT_TAKEN_MISSES] += not_taken_misses;
}

void backlog_take(struct pmukit_simulator *simulator)
{
	struct backlog *backlog = area_of(simulator)->backlog;
	const struct backlog_head *head = &area_of(simulator)->backlog_head;
	const struct backlog_entry *references = backlog->entries_taken;
	const union backlog_branch *branches = backlog->branches_taken;

	backlog->entries_taken = head->entries_end;
	backlog->branches_taken = head->branches_end;
	if (references < head->entries_end) {
		if (!backlog->has_clock)
			simulator->now = head->clock_limit;
		backlog->has_clock = true;
		take_references(simulator, references, head->entries_end);
	}
	if (engine.options.attributes)
		take_branches(simulator, branches, head->branches_end, true);
	else
		take_branches(simulator, branches, head->branches_end, false);
}

static void rewind_streams(struct simulation_area *area)
{
	struct backlog *backlog = area->backlog;

	backlog->entries_taken = area->backlog_head.entries_end = backlog->entries;
	backlog->branches_taken = area->backlog_head.branches_end = backlog->branches;
	area->backlog_head.room = BACKLOG_ROOM;
}

void backlog_make_room(struct pmukit_simulator *simulator)
{
	struct simulation_area *area = area_of(simulator);
	struct backlog_head *head = &area->backlog_head;
	const ptrdiff_t used = (head->entries_end - area->backlog->entries) +
			       (head->branches_end - area->backlog->branches) / BRANCH_MAX_WORDS;

	/* A check that fails for another reason skips its charge. */
	head->room = MIN(head->room, BACKLOG_ROOM - (int32_t)used);
	if (head->room >= 0)
		return;
	backlog_take(simulator);
	/* The block may have written some already. */
	memmove(area->backlog->entries, head->entries_end,
		BLOCK_MAX_ENTRIES * sizeof(struct backlog_entry));
	rewind_streams(area);
}

void backlog_start(struct pmukit_simulator *simulator)
{
	struct simulation_area *area = area_of(simulator);

	rewind_streams(area);
	area->backlog_head.clock_limit = CLOCK_LIMIT;
	area->backlog->has_clock = false;
}

uint32_t backlog_close(struct pmukit_simulator *simulator, uint32_t clock)
{
	backlog_take(simulator);
	if (area_of(simulator)->backlog->has_clock)
		clock = simulator->now;
	backlog_start(simulator);
	if (clock < CLOCK_LIMIT || !simulates_memory(area_of(simulator)->thread))
		return clock;
	pmodel_wind_clock_back(simulator);
	return simulator->now;
}

void backlog_abandon(struct pmukit_simulator *simulator, const struct code_position *position)
{
	const struct fragment *block = position->fragment;
	uint64_t pc = block->pc;
	size_t waiting = 0;

	for (const struct restore_point *point = &cache.points[block->first_point];
	     point < position->point; point++) {
		const struct shape *shape = &shapes[point->shape];

		if (!point->shape)
			continue;
		waiting += new_lines_of(shape, pc, pc == block->pc) + accesses_of(shape);
		if (shape->operation == OP_COND || shape->operation == OP_CALL)
			waiting = 0;
		pc += shape->length;
	}
	area_of(simulator)->backlog_head.entries_end += waiting;
}
