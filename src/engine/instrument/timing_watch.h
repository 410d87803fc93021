/* SPDX-License-Identifier: MIT */
/* What timing.c, which drives the model, needs of timing_watch.c, which hands on its cycles. */
#ifndef ENGINE_INSTRUMENT_TIMING_WATCH_H
#define ENGINE_INSTRUMENT_TIMING_WATCH_H

#include "engine/instrument/timing.h"
#include "engine/translate/cache.h"

static inline struct simulation_area *simulation_area_of(const struct timing_area *area)
{
	return (struct simulation_area *)((uintptr_t)area + TIMING_AREA_SIZE);
}

static inline struct timing_area *timing_area_of(const struct pmukit_simulator *simulator)
{
	return (struct timing_area *)((uintptr_t)simulator + (uintptr_t)TIMING_AREA_OFFSET);
}

static inline const struct schedule *running_schedule(const struct timing_area *area)
{
	return (const struct schedule *)(cache.base + (simulation_area_of(area)->schedule &
						       ~(uint32_t)SCHEDULE_IS_INTERPRETED));
}

static inline const void *part_of(const struct schedule *schedule, uint16_t offset)
{
	return (const char *)schedule + offset;
}

/* Where nothing may be watched, once dispatch has reached the area's publish_at. */
void timing_publish_unwatched(struct timing_area *area);

/* Lists @cycles for the client, as those of the instruction at @pcs[@step]. */
void timing_attribute(struct timing_area *area, const uint64_t *pcs, unsigned int step,
		      uint32_t cycles);

/* The rest are for a thread that may be watched. All before @point is followed and dispatched. */
void timing_charge_until(struct timing_area *area, struct timing_point point);

/*
 * A miss or a stop may have moved the time, which is the last op's if it @has_stopped. One can
 * take any time, so the fragment that passes a deadline is traced in retrospect.
 */
void timing_look_at_deadline(struct timing_area *area, bool has_stopped);

/* The running fragment ends at @point, up to which it has been charged. */
void timing_watch_leaving(struct timing_area *area, struct timing_point point);

#endif
