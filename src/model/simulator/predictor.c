/* SPDX-License-Identifier: MIT */
/* Predicts directions from the last outcomes, indirect targets from the last targets, and returns.
 */
#include "simulator.h"

/* The firm states equal the kinds of branch that they predict. */
enum direction {
	WEAKLY_NOT_TAKEN,
	WEAKLY_TAKEN,
	FIRMLY_TAKEN = PMUKIT_WORK_COND_TAKEN,
	FIRMLY_NOT_TAKEN = PMUKIT_WORK_COND_NOT_TAKEN,
};

/* Sets the other branches aside for predict_targets(). Return: how many. */
static size_t predict_directions(struct pmukit_simulator *simulator, const uint64_t *records,
				 size_t count)
{
	/* By the state, and then by whether the branch fell through. */
	static const struct {
		uint8_t next[4][2];
		uint8_t missed[4][2];
	} rules = {
		.next[WEAKLY_NOT_TAKEN] = { WEAKLY_TAKEN, FIRMLY_NOT_TAKEN },
		.next[WEAKLY_TAKEN] = { FIRMLY_TAKEN, WEAKLY_NOT_TAKEN },
		.next[FIRMLY_TAKEN] = { FIRMLY_TAKEN, WEAKLY_TAKEN },
		.next[FIRMLY_NOT_TAKEN] = { WEAKLY_NOT_TAKEN, FIRMLY_NOT_TAKEN },
		.missed[WEAKLY_NOT_TAKEN] = { 1, 0 },
		.missed[WEAKLY_TAKEN] = { 0, 1 },
		.missed[FIRMLY_TAKEN] = { 0, 1 },
		.missed[FIRMLY_NOT_TAKEN] = { 1, 0 },
	};
	uint64_t history = simulator->predictor.history;
	size_t transfers = 0;

#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++) {
		uint64_t end = quick_end_of(records[i]);
		uint64_t kind = records[i] >> KIND_SHIFT;
		uint64_t fell_through = kind - PMUKIT_WORK_COND_TAKEN;
		uint8_t *state =
			&simulator->predictor.directions[(end ^ history) % (1 << DIRECTION_BITS)];

		if (fell_through > 1) {
			simulator->transfers[transfers] = records[i];
			transfers += kind > PMUKIT_WORK_COND_NOT_TAKEN;
			continue;
		}
		if (__builtin_expect(*state != (uint8_t)kind, 0)) {
			simulator->work[PMUKIT_WORK_COND_TAKEN_MISSES + fell_through] +=
				rules.missed[*state][fell_through];
			*state = rules.next[*state][fell_through];
		}
		history = history * 2 + fell_through;
	}
	simulator->predictor.history = history;
	return transfers;
}

static void predict_targets(struct pmukit_simulator *simulator, size_t count)
{
	struct predictor *predictor = &simulator->predictor;
	uint64_t pending = predictor->pending, path = predictor->path, top = predictor->top;

	for (size_t i = 0; i < count; i++) {
		uint64_t end = end_of(simulator->transfers[i]), kind = end >> KIND_SHIFT;
		uint64_t source = pending >> KIND_SHIFT, address = end & ADDRESS_MASK;

		if (kind == PMUKIT_WORK_CALL || kind == PMUKIT_WORK_INDIRECT_CALL) {
			predictor->returns[++top % RETURN_DEPTH] = (end + 1) & ADDRESS_MASK;
		} else if (kind == PMUKIT_TOUCH_TARGET && source == PMUKIT_WORK_RETURN) {
			simulator->work[PMUKIT_WORK_RETURN_MISSES] +=
				predictor->returns[top-- % RETURN_DEPTH] != address;
		} else if (kind == PMUKIT_TOUCH_TARGET && (source == PMUKIT_WORK_INDIRECT_JUMP ||
							   source == PMUKIT_WORK_INDIRECT_CALL)) {
			uint64_t *known =
				&predictor->targets[(pending ^ path) % (1 << TARGET_BITS)];

			simulator->work[PMUKIT_WORK_INDIRECT_JUMP_MISSES +
					(source == PMUKIT_WORK_INDIRECT_CALL)] += *known != address;
			*known = address;
			path = path << 4 ^ address >> 2;
		}
		pending = end;
	}
	predictor->pending = pending;
	predictor->path = path;
	predictor->top = top;
}

void pmodel_simulate_branches(struct pmukit_simulator *simulator, const uint64_t *records,
			      size_t count)
{
	predict_targets(simulator, predict_directions(simulator, records, count));
}
