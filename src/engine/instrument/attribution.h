/* SPDX-License-Identifier: MIT */
/* Turns counts of fragments into counts of instructions, for a client that wants those. */
#ifndef ENGINE_INSTRUMENT_ATTRIBUTION_H
#define ENGINE_INSTRUMENT_ATTRIBUTION_H

#include "engine/translate/locate.h"

struct thread;

/* All that @owner's counters hold, just before they are folded. */
void attribute_counters(struct thread *owner);

/* What place_correction() adds. */
void attribute_correction(struct thread *thread, const struct place *place);

/* An instruction that no counter stands for. */
void attribute_one(struct thread *thread, uint64_t pc, const struct shape *shape, int64_t times);

#endif
