/* SPDX-License-Identifier: MIT */
/* Tables from perf's generic events to a part's encodings. */
#ifndef DRIVER_CORE_GENERIC_H
#define DRIVER_CORE_GENERIC_H

#include "bits.h"

#include <pmukit/pmukit.h>

#define ACCESS(cache, operation) \
	PMUKIT_CACHE_EVENT(PMUKIT_CACHE_##cache, PMUKIT_CACHE_##operation, 0)
#define MISS(cache, operation) PMUKIT_CACHE_EVENT(PMUKIT_CACHE_##cache, PMUKIT_CACHE_##operation, 1)

static inline bool is_cache_event(uint32_t generic)
{
	return generic >> 24 == 1;
}

static inline uint32_t cache_of(uint32_t generic)
{
	return field(generic, 7, 0);
}

static inline uint32_t cache_operation_of(uint32_t generic)
{
	return field(generic, 15, 8);
}

static inline uint32_t cache_miss_of(uint32_t generic)
{
	return field(generic, 23, 16);
}

#endif
