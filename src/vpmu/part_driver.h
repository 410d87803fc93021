/* SPDX-License-Identifier: MIT */
/* What the driver says of an event on a part, asked of a modelled CPU that never runs. */
#ifndef VPMU_PART_DRIVER_H
#define VPMU_PART_DRIVER_H

#include <pmukit/pmukit.h>

/* Sets @attr to enum pmukit_generic_event @generic. Return: false if @part lacks it. */
bool part_encode(const char *part, uint32_t generic, struct pmukit_event_attr *attr);

/* Return: the counters that a raw event may use, as by PMUKIT_COUNTER_FIXED(); 0 if refused. */
uint64_t part_counters(const char *part, bool smt, uint64_t config, uint64_t config1);

#endif
