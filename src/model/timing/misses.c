/* SPDX-License-Identifier: MIT */
/*
 * Says what the simulator's misses cost. A real core hides many of them: its prefetchers follow
 * streams and strides, and its predictor has a far longer history than the simulator's.
 */
#include "misses.h"

#include "../common.h"

#define MAX_STRIDE 2048 /* bytes */

/* Walks overlap, but only this many at once. */
#define WALKERS 4

/* A misprediction is foreseen once it has followed the same two others so many times running. */
#define CONFIDENT 3U

/* Notes a miss that is no stream's. Return: whether it repeats its own instruction's stride. */
static ALWAYS_INLINE bool follow_stride(struct timing *timing, uint64_t pc, uint64_t address)
{
	struct stride *stride = &timing->strides[pmodel_hashed(pc, STREAM_BITS)];
	const uint64_t step = address - stride->last;
	const bool repeats = step == stride->step && pmodel_is_within(step, MAX_STRIDE);

	*stride = (struct stride){ address, step };
	return repeats;
}

struct miss {
	unsigned int levels;	  /* of caches that missed */
	unsigned int translation; /* in cycles */
	unsigned int walk;	  /* the part of that */
	uint64_t occupancy;
};

/* The fields of a kind of miss's weight. The last has a bit for each level, and is no sum. */
enum weight_field {
	WEIGHT_OCCUPANCY = 0,
	WEIGHT_TRANSLATION = 24,
	WEIGHT_WALK = 40,
	WEIGHT_LEVELS = 56,
};

void pmodel_timing_start_misses(struct timing *timing)
{
	const struct timing_core *core = &timing->core;
	uint64_t *weights = timing->weights;

	for (unsigned int i = 0; i <= PMUKIT_WORK_LLC_STORE_MISSES - PMUKIT_WORK_L1_FETCH_MISSES;
	     i++) {
		const unsigned int level = i % OUTER_LEVELS;
		const uint32_t latency = pmodel_beyond_l1(core, level + 1);

		weights[i] = BIT(WEIGHT_LEVELS + level) + core->line_ticks[level] -
			     (level ? core->line_ticks[level - 1] : 0U);
		timing->fetch_stalls[level][0] = pmodel_fetch_stall(latency, false);
		timing->fetch_stalls[level][1] = pmodel_fetch_stall(latency, true);
	}
	weights[PMUKIT_WORK_LLC_WRITEBACKS - PMUKIT_WORK_L1_FETCH_MISSES] =
		core->line_ticks[LEVEL_MEMORY] / 2U;
	for (unsigned int i = PMUKIT_WORK_TLB_FETCH_MISSES - PMUKIT_WORK_L1_FETCH_MISSES;
	     i < MISS_KINDS; i += 2) {
		weights[i] = (uint64_t)core->stlb << WEIGHT_TRANSLATION;
		weights[i + 1] = (uint64_t)core->walk << WEIGHT_WALK;
	}
}

static struct miss weigh(const struct timing *timing, const uint32_t *kinds, unsigned int count)
{
	const struct timing_core *core = &timing->core;
	uint64_t sum = 0, any = 0;
	struct miss miss;

	for (const uint32_t *kind = kinds; kind < kinds + count; kind++) {
		const uint32_t index = *kind - PMUKIT_WORK_L1_FETCH_MISSES;
		const uint64_t weight = index < MISS_KINDS ? timing->weights[index] : 0;

		sum += weight;
		any |= weight;
	}
	miss = (struct miss){
		.levels = 63 - (unsigned int)__builtin_clzll(any >> WEIGHT_LEVELS << 1 | 1),
		.translation = (unsigned int)USED(sum, WEIGHT_TRANSLATION, WEIGHT_WALK),
		.walk = (unsigned int)USED(sum, WEIGHT_WALK, WEIGHT_LEVELS),
		.occupancy = USED(sum, WEIGHT_OCCUPANCY, WEIGHT_TRANSLATION),
	};
	/* If the line has left all the caches, its page's entry has left the inner ones. */
	if (miss.walk && miss.levels == OUTER_LEVELS)
		miss.walk += core->latency[LEVEL_LLC];
	miss.translation += miss.walk;
	return miss;
}

static ALWAYS_INLINE uint32_t latency_of(const struct timing_core *core, struct miss miss)
{
	return pmodel_beyond_l1(core, miss.levels) + miss.translation;
}

static ALWAYS_INLINE void miss_data(struct timing *timing, const struct timing_op *op, uint64_t pc,
				    uint64_t record, struct miss miss)
{
	const uint64_t address = record % BIT(PMUKIT_TOUCH_ADDRESS_BITS);
	const uint32_t latency = latency_of(&timing->core, miss);
	uint64_t occupancy = miss.occupancy;

	if (miss.levels < 2 && !miss.walk) {
		if ((record & PMUKIT_TOUCH_FIRST_LOAD) && latency)
			await_line(timing, op, address, timing->ready[TIMING_FLOOR],
				   (int32_t)latency, miss.levels);
	} else if (!miss.levels || !follow_stride(timing, pc, address)) {
		occupancy += miss.walk * TICKS_PER_CYCLE / WALKERS;
		if (record & PMUKIT_TOUCH_FIRST_LOAD)
			pmodel_timing_await_far(timing, op, address, (int32_t)latency, miss.levels);
		else
			occupancy = (uint64_t)pmodel_later((int64_t)occupancy,
							   latency * TICKS_PER_CYCLE /
								   timing->core.fill_buffers);
	}
	timing->bus_owed += occupancy;
}

void pmodel_timing_miss(struct timing *timing, const struct timing_op *op, uint64_t pc,
			uint64_t record, const uint32_t *kinds, unsigned int count)
{
	const struct miss miss = weigh(timing, kinds, count);
	const uint64_t line = pmodel_line_number(record);

	if (record & PMUKIT_TOUCH_FETCH)
		pmodel_timing_stall_fetch(timing, line, latency_of(&timing->core, miss));
	else if (miss.levels && pmodel_timing_follow_stream(timing, line))
		timing->bus_owed += miss.occupancy;
	else
		miss_data(timing, op, pc, record, miss);
}

void pmodel_timing_miss_line(struct timing *timing, const struct timing_op *op, uint64_t pc,
			     uint64_t record, unsigned int levels, bool missed_tlb)
{
	const struct timing_core *core = &timing->core;

	if (levels < 2)
		pmodel_timing_miss_near(timing, op, record, levels, missed_tlb);
	else
		miss_data(timing, op, pc, record,
			  (struct miss){ levels, missed_tlb ? core->stlb : 0U, 0,
					 core->line_ticks[levels - 1] });
}

/* Whether a real predictor would have learnt this misprediction. @now is in instructions. */
static bool is_foreseen(struct timing *timing, uint32_t outcome, uint64_t now)
{
	const uint64_t distance = now - timing->last_mispredicted;
	const uint32_t signature = pmodel_hashed(distance << 32 | outcome, 32) & ~CONFIDENT;
	uint32_t *recent = timing->recent_mispredictions;
	uint32_t *pattern = &timing->patterns[pmodel_hashed((uint64_t)recent[1] << 32 | recent[0],
							    PATTERN_BITS)];
	const bool is_confident = *pattern == (signature | CONFIDENT);

	*pattern = (*pattern & ~CONFIDENT) == signature ? *pattern + !is_confident : signature;
	recent[1] = recent[0];
	recent[0] = signature;
	timing->last_mispredicted = now;
	return is_confident && distance <= timing->core.history;
}

void pmodel_timing_mispredict(struct timing *timing, uint32_t outcome)
{
	const uint64_t now = timing->instructions + (uint64_t)pmodel_instructions_in_epoch(timing);

	if (!is_foreseen(timing, outcome, now))
		pmodel_timing_recover(timing);
}
