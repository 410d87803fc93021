/* SPDX-License-Identifier: MIT */
/* Predicts directions and indirect targets from the last ones, and returns from a stack. */
#include "simulator.h"

#define ERRATIC_ONE_IN 25

/* The firm states equal the kinds of branch that they predict. */
enum direction {
	WEAKLY_NOT_TAKEN,
	WEAKLY_TAKEN,
	FIRMLY_TAKEN = PMUKIT_WORK_COND_TAKEN,
	FIRMLY_NOT_TAKEN = PMUKIT_WORK_COND_NOT_TAKEN,
};

#define TAKEN_MISS     UINT64_C(1)
#define NOT_TAKEN_MISS (UINT64_C(1) << 32)

/* By a counter's state, and then by the direction. */
static const struct {
	uint64_t misses[4][2];
	uint8_t next[4][2];
} rules = {
	.misses[WEAKLY_NOT_TAKEN] = { TAKEN_MISS, 0 },
	.misses[WEAKLY_TAKEN] = { 0, NOT_TAKEN_MISS },
	.misses[FIRMLY_TAKEN] = { 0, NOT_TAKEN_MISS },
	.misses[FIRMLY_NOT_TAKEN] = { TAKEN_MISS, 0 },
	.next[WEAKLY_NOT_TAKEN] = { WEAKLY_TAKEN, FIRMLY_NOT_TAKEN },
	.next[WEAKLY_TAKEN] = { FIRMLY_TAKEN, WEAKLY_NOT_TAKEN },
	.next[FIRMLY_TAKEN] = { FIRMLY_TAKEN, WEAKLY_TAKEN },
	.next[FIRMLY_NOT_TAKEN] = { WEAKLY_NOT_TAKEN, FIRMLY_NOT_TAKEN },
};

static ALWAYS_INLINE void predict_target(struct pmukit_simulator *simulator, struct recent *recent,
					 uint64_t target)
{
	struct predictor *predictor = &simulator->predictor;
	uint64_t source = recent->transfer >> KIND_SHIFT;

	if (source == PMUKIT_WORK_RETURN) {
		simulator->work[PMUKIT_WORK_RETURN_MISSES] +=
			predictor->returns[recent->top-- % RETURN_DEPTH] != target;
	} else if (source == PMUKIT_WORK_INDIRECT_JUMP || source == PMUKIT_WORK_INDIRECT_CALL) {
		uint64_t index = recent->transfer ^ recent->targets;
		uint64_t *known = &predictor->targets[index % (1 << TARGET_BITS)];
		bool call = source == PMUKIT_WORK_INDIRECT_CALL;

		simulator->work[PMUKIT_WORK_INDIRECT_JUMP_MISSES + call] += *known != target;
		*known = target;
		recent->targets = recent->targets << 4 ^ target >> 2;
	}
}

static ALWAYS_INLINE void follow_transfer(struct pmukit_simulator *simulator, struct recent *recent,
					  uint64_t record)
{
	uint64_t kind = record >> KIND_SHIFT;

	if (kind == PMUKIT_TOUCH_TARGET)
		predict_target(simulator, recent, record & ADDRESS_MASK);
	else if (kind == PMUKIT_WORK_CALL || kind == PMUKIT_WORK_INDIRECT_CALL)
		simulator->predictor.returns[++recent->top % RETURN_DEPTH] =
			(quick_end_of(record) + 1) & ADDRESS_MASK;
	else if (kind < PMUKIT_WORK_COND_TAKEN)
		return;
	recent->transfer = record;
}

static ALWAYS_INLINE uint8_t *counter_for(struct pmukit_simulator *simulator,
					  const struct recent *recent, uint64_t record)
{
	uint64_t index = record ^ recent->directions;

	return &simulator->predictor.directions[index % (1 << DIRECTION_BITS)];
}

/* Return: how many directions it missed. */
static ALWAYS_INLINE uint64_t predict(struct pmukit_simulator *simulator, const uint64_t *records,
				      size_t count, bool erratic)
{
	struct recent recent = simulator->predictor.recent;
	uint64_t misses = 0;

#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++) {
		uint64_t record = records[i], kind = record >> KIND_SHIFT;
		uint64_t fell_through = kind - PMUKIT_WORK_COND_TAKEN;
		uint8_t *state = counter_for(simulator, &recent, record);

		if (fell_through > 1) {
			follow_transfer(simulator, &recent, record);
			continue;
		}
		if (erratic || __builtin_expect(*state != (uint8_t)kind, 0)) {
			misses += rules.misses[*state][fell_through];
			*state = rules.next[*state][fell_through];
		}
		recent.directions = recent.directions * 2 + fell_through;
	}
	simulator->predictor.recent = recent;
	simulator->work[PMUKIT_WORK_COND_TAKEN_MISSES] += misses % NOT_TAKEN_MISS;
	simulator->work[PMUKIT_WORK_COND_NOT_TAKEN_MISSES] += misses / NOT_TAKEN_MISS;
	return misses % NOT_TAKEN_MISS + misses / NOT_TAKEN_MISS;
}

/* To skip a counter that stays as it is saves time only while the host can predict that. */
void pmodel_simulate_branches(struct pmukit_simulator *simulator, const uint64_t *records,
			      size_t count)
{
	uint64_t misses = simulator->predictor.erratic ? predict(simulator, records, count, true)
						       : predict(simulator, records, count, false);

	simulator->predictor.erratic = misses > count / ERRATIC_ONE_IN;
}

/* Return: the record of the branch whose target is at @at, if this call has it. */
static size_t branch_before(const uint64_t *records, size_t at)
{
	for (size_t i = at; i--;) {
		uint64_t kind = records[i] >> KIND_SHIFT;

		if (kind > PMUKIT_WORK_COND_NOT_TAKEN)
			return i;
	}
	return at;
}

static NEVER_INLINE void explain_wrong_target(struct pmukit_simulator *simulator, size_t at,
					      struct explanation *explanation)
{
	explanation->record = branch_before(explanation->records, at);
	for (unsigned int kind = PMUKIT_WORK_INDIRECT_JUMP_MISSES;
	     kind <= PMUKIT_WORK_RETURN_MISSES; kind++)
		if (simulator->work[kind]) {
			simulator->work[kind] = 0;
			pmodel_explain(explanation, kind);
		}
}

static NEVER_INLINE void explain_wrong_direction(size_t at, uint64_t fell_through,
						 struct explanation *explanation)
{
	explanation->record = at;
	pmodel_explain(explanation, PMUKIT_WORK_COND_TAKEN_MISSES + (unsigned int)fell_through);
}

void pmodel_explain_branches(struct pmukit_simulator *simulator, const uint64_t *records,
			     size_t count, struct explanation *explanation)
{
	const uint64_t *wrong = &simulator->work[PMUKIT_WORK_INDIRECT_JUMP_MISSES];
	struct recent recent = simulator->predictor.recent;

#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++) {
		uint64_t record = records[i], kind = record >> KIND_SHIFT;
		uint64_t fell_through = kind - PMUKIT_WORK_COND_TAKEN;
		uint8_t *state = counter_for(simulator, &recent, record);

		if (fell_through > 1) {
			follow_transfer(simulator, &recent, record);
			if (kind == PMUKIT_TOUCH_TARGET && (wrong[0] | wrong[1] | wrong[2]))
				explain_wrong_target(simulator, i, explanation);
			continue;
		}
		if (__builtin_expect(*state != (uint8_t)kind, 0)) {
			if (rules.misses[*state][fell_through])
				explain_wrong_direction(i, fell_through, explanation);
			*state = rules.next[*state][fell_through];
		}
		recent.directions = recent.directions * 2 + fell_through;
	}
	simulator->predictor.recent = recent;
}
