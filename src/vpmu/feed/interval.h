/* SPDX-License-Identifier: MIT */
/* Takes intervals to the model: in bulk while no sample can be due, and by steps where one is. */
#ifndef VPMU_FEED_INTERVAL_H
#define VPMU_FEED_INTERVAL_H

#include "vpmu/feed/feed.h"

/* Both need the feed's lock. The first needs that nothing is waiting. */
void feed_measure_room(struct feed *feed, struct modelled_cpu *cpu);
void feed_take_interval(struct feed *feed, struct modelled_cpu *cpu,
			const struct interval *interval);

#endif
