/* SPDX-License-Identifier: MIT */
/* Turns perf's description of a core event into the driver's. */
#include "vpmu/encode.h"

#include <linux/perf_event.h>

uint32_t encode_generic(uint32_t type, uint64_t config)
{
	const uint32_t of_cache = PMUKIT_CACHE_EVENT(0, 0, 0), low = (uint32_t)config;

	return type == PERF_TYPE_HW_CACHE ? of_cache | (low & (of_cache - 1)) : low;
}

int encode_event(const struct pmukit_cpu *driver, uint32_t type, uint64_t config, uint64_t config1,
		 struct pmukit_event_attr *attr)
{
	if (type == PERF_TYPE_RAW)
		attr->unit = PMUKIT_UNIT_CORE;
	else if (type == EVENT_TYPE_IBS_FETCH)
		attr->unit = PMUKIT_UNIT_IBS_FETCH;
	else if (type == EVENT_TYPE_IBS_OP)
		attr->unit = PMUKIT_UNIT_IBS_OP;
	else
		return pmukit_event_encode(driver, encode_generic(type, config), attr);
	attr->config = config;
	attr->config1 = config1;
	return 0;
}

uint32_t encode_sample_fields(uint64_t sample_type)
{
	const uint64_t weights = PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT;

	return (sample_type & PERF_SAMPLE_ADDR ? PMUKIT_SAMPLE_ADDRESS : 0U) |
	       (sample_type & PERF_SAMPLE_DATA_SRC ? PMUKIT_SAMPLE_DATA_SOURCE : 0U) |
	       (sample_type & weights ? PMUKIT_SAMPLE_LATENCY : 0U);
}
