/* SPDX-License-Identifier: MIT */
/* Turns work vectors into occurrences of an event. */
#include "meter.h"

static unsigned int fp_weight(const struct meter *meter, unsigned int operation, unsigned int shape)
{
	static const uint8_t lanes[PMUKIT_FP_SHAPES] = { 1, 1, 2, 4, 4, 8, 8, 16 };
	unsigned int weight = operation == PMUKIT_FP_FMA ? 2 : 1;

	if (meter->fp_unit != FP_INSTRUCTIONS)
		weight *= lanes[shape];
	return meter->fp_unit == FP_LANES_UP_TO_15 && weight > 15 ? 15 : weight;
}

static amount_t sum_of(const uint64_t *work, uint32_t kinds)
{
	amount_t sum = 0;

	for (; kinds; kinds &= kinds - 1)
		sum += work[__builtin_ctz(kinds)];
	return sum;
}

static amount_t sum_of_kinds(const struct meter *meter, const uint64_t *work)
{
	amount_t sum = sum_of(work, meter->kinds);

	if (meter->simulated) {
		amount_t added = sum_of(work + FIRST_SIMULATED, meter->simulated);
		amount_t subtracted = sum_of(work + FIRST_SIMULATED, meter->subtracted);

		return added > subtracted ? added - subtracted : 0;
	}
	for (unsigned int shapes = meter->fp_shapes; shapes; shapes &= shapes - 1) {
		unsigned int shape = (unsigned int)__builtin_ctz(shapes);
		unsigned int operations =
			shape % 2 ? meter->single_operations : meter->double_operations;

		for (; operations; operations &= operations - 1) {
			unsigned int operation = (unsigned int)__builtin_ctz(operations);

			sum += (amount_t)work[PMUKIT_WORK_FP(operation, shape)] *
			       fp_weight(meter, operation, shape);
		}
	}
	return sum;
}

amount_t pmodel_meter_read(const struct meter *meter, uint64_t cost, const uint64_t *work)
{
	uint64_t tick = meter->cost_per_tick;
	uint64_t added = work[PMUKIT_WORK_COST];

	if (!tick)
		return sum_of_kinds(meter, work);
	return (amount_t)(added / tick + (cost % tick + added % tick >= tick)) * meter->per_tick;
}

uint64_t pmodel_meter_repeats(const struct meter *meter, uint64_t cost, const uint64_t *work,
			      uint64_t room)
{
	uint64_t tick = meter->cost_per_tick;
	amount_t each = tick ? work[PMUKIT_WORK_COST] : sum_of_kinds(meter, work);
	amount_t allowed = room;

	if (!each)
		return PMUKIT_MODEL_UNLIMITED;
	if (tick)
		allowed = ((amount_t)(room / meter->per_tick) + 1) * tick - cost % tick - 1;
	if (allowed >= PMUKIT_MODEL_UNLIMITED)
		allowed = PMUKIT_MODEL_UNLIMITED - 1;
	return each > allowed ? 0 : (uint64_t)allowed / (uint64_t)each;
}

void pmodel_work_import(uint64_t work[PMUKIT_WORK_KINDS], const uint64_t *from, size_t kinds)
{
	for (size_t kind = 0; kind < PMUKIT_WORK_KINDS; kind++)
		work[kind] = kind < kinds ? from[kind] : 0;
}
