/* SPDX-License-Identifier: MIT */
/* What a miss does to the core, once misses.c has found that the core does not hide it. */
#ifndef MODEL_TIMING_STOPS_H
#define MODEL_TIMING_STOPS_H

#include "timing.h"

#include <pmukit/simulator.h>

#pragma GCC visibility push(hidden)

/* misses.c. Works out what follows from the core. */
void pmodel_timing_start_misses(struct timing *timing);

/* timing.c. A branch has been mispredicted. */
void pmodel_timing_recover(struct timing *timing);

/* As await_line(), for a load that waits for its own dispatch, and for a fill buffer. */
void pmodel_timing_await_far(struct timing *timing, const struct timing_op *op, uint64_t address,
			     int32_t latency, bool fills);

static inline int32_t later(int32_t one, int32_t other)
{
	return one > other ? one : other;
}

/* Return: when the op's load could start, if no store or fill held it up. */
static inline int32_t address_time(const struct timing *timing, const struct timing_op *op)
{
	return later(timing->ready[op->operands.address[0]],
		     timing->ready[op->operands.address[1]]);
}

/*
 * The load of @op starts no sooner than @earliest, and takes @latency more than a hit. Its place
 * holds it up, and if it @fills a line, so do all of that line's. Return: until when.
 */
static inline int32_t await_line(struct timing *timing, const struct timing_op *op,
				 uint64_t address, int32_t earliest, int32_t latency, bool fills)
{
	int32_t *place = pmodel_place_for(timing, op, address);
	int32_t *line =
		&timing->places[PLACE_MARGIN +
				pmodel_place_of(address & -(uint64_t)PMUKIT_SIMULATOR_LINE, false)];
	/* What a line that is absent has in its places is another line's. */
	const int32_t time =
		later(later(address_time(timing, op), earliest), fills ? 0 : *place) + latency;
	const uint64_t twice = (uint32_t)time * UINT64_C(0x100000001);

	timing->loaded =
		pmodel_later(timing->loaded, pmodel_in_ticks(timing, time + op->load_latency));
	*place = time;
	if (!fills)
		return time;
#pragma GCC unroll 8
	for (size_t i = 0; i < PMUKIT_SIMULATOR_LINE / sizeof(twice); i++)
		__builtin_memcpy(&line[2 * i], &twice, sizeof(twice));
	return time;
}

#pragma GCC visibility pop

#endif
