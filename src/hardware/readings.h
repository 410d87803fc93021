/* SPDX-License-Identifier: MIT */
/* Counts that outlast the driver that made them, which is started afresh after an intrusion. */
#ifndef HARDWARE_READINGS_H
#define HARDWARE_READINGS_H

#include "vpmu/modelled_cpu.h"

struct kept_reading {
	struct event_reading earlier; /* of all the drivers before this one */
	struct event_reading latest;  /* the last that can be trusted */
};

/* The @lost_ns since the latest reading count as time off the counters, so the count is scaled. */
static inline void reading_carry_over(struct kept_reading *kept, uint64_t lost_ns)
{
	kept->earlier = reading_plus(kept->earlier, kept->latest);
	kept->earlier.enabled += lost_ns;
	kept->latest = (struct event_reading){ 0 };
}

static inline void reading_add_kept(struct event_reading *sum, const struct kept_reading *kept)
{
	*sum = reading_plus(*sum, reading_plus(kept->earlier, kept->latest));
}

#endif
