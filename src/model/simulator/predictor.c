/* SPDX-License-Identifier: MIT */
/* Predicts directions from the last outcomes, indirect targets from the last targets, and returns.
 */
#include "simulator.h"

static void predict_direction(struct predictor *predictor, uint64_t record, uint64_t *work)
{
	static const uint8_t next[4][2] = { { 1, 2 }, { 1, 0 }, { 0, 3 }, { 2, 3 } };
	bool taken = record >> KIND_SHIFT == PMUKIT_WORK_COND_TAKEN;
	uint8_t *state = &predictor->directions[(last_byte(record) ^ predictor->history) %
						(1 << DIRECTION_BITS)];

	work[PMUKIT_WORK_COND_NOT_TAKEN_MISSES - taken] += *state / 2 != taken;
	*state = next[*state][taken];
	predictor->history = predictor->history * 2 + taken;
}

static void predict_target(struct predictor *predictor, uint64_t target, uint64_t *work)
{
	uint64_t kind = predictor->pending >> KIND_SHIFT;

	if (kind == PMUKIT_WORK_RETURN) {
		work[PMUKIT_WORK_RETURN_MISSES] +=
			predictor->returns[predictor->top-- % RETURN_DEPTH] != target;
	} else if (kind == PMUKIT_WORK_INDIRECT_JUMP || kind == PMUKIT_WORK_INDIRECT_CALL) {
		uint64_t *known =
			&predictor->targets[(last_byte(predictor->pending) ^ predictor->path) %
					    (1 << TARGET_BITS)];

		work[PMUKIT_WORK_INDIRECT_JUMP_MISSES + (kind == PMUKIT_WORK_INDIRECT_CALL)] +=
			*known != target;
		*known = target;
		predictor->path = predictor->path << 4 ^ target >> 2;
	}
}

void pmodel_simulate_branches(struct pmukit_simulator *simulator, const uint64_t *records,
			      size_t count)
{
	struct predictor *predictor = &simulator->predictor;

	for (size_t i = 0; i < count; i++) {
		uint64_t record = records[i], kind = record >> KIND_SHIFT;

		if (kind < PMUKIT_WORK_COND_TAKEN)
			continue;
		if (kind <= PMUKIT_WORK_COND_NOT_TAKEN) {
			predict_direction(predictor, record, simulator->work);
			continue;
		}
		if (kind == PMUKIT_WORK_CALL || kind == PMUKIT_WORK_INDIRECT_CALL)
			predictor->returns[++predictor->top % RETURN_DEPTH] =
				(last_byte(record) + 1) & ADDRESS_MASK;
		if (kind == PMUKIT_TOUCH_TARGET)
			predict_target(predictor, record & ADDRESS_MASK, simulator->work);
		predictor->pending = record;
	}
}
