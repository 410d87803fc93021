/* SPDX-License-Identifier: MIT */
/* Turns perf's description of a core event into the driver's, for every back end. */
#ifndef VPMU_ENCODE_H
#define VPMU_ENCODE_H

#include <pmukit/pmukit.h>

/* Values of perf's `type`. Linux numbers these PMUs at boot; here they are fixed. */
#define EVENT_TYPE_IBS_FETCH (UINT32_MAX - 2)
#define EVENT_TYPE_IBS_OP    (UINT32_MAX - 3)

/* Return: the driver's generic event for a PERF_TYPE_HARDWARE or PERF_TYPE_HW_CACHE one. */
uint32_t encode_generic(uint32_t type, uint64_t config);

/*
 * Sets @attr's unit, config and config1 from perf's. @type is hardware, cache, raw or IBS.
 * Return: 0, or with @attr as it was, the error of pmukit_event_encode().
 */
int encode_event(const struct pmukit_cpu *driver, uint32_t type, uint64_t config, uint64_t config1,
		 struct pmukit_event_attr *attr);

/* Return: the enum pmukit_sample_field bits that perf's @sample_type asks of a precise event. */
uint32_t encode_sample_fields(uint64_t sample_type);

#endif
