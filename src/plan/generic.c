/* SPDX-License-Identifier: MIT */
/* The driver knows most generic events. The rest are offcore responses that only Linux names. */
#include "plan/generic.h"

#include "support/array.h"

#include <errno.h>
#include <string.h>

#define CACHE_EVENT(cache, operation, miss) \
	PMUKIT_CACHE_EVENT(PMUKIT_CACHE_##cache, PMUKIT_CACHE_##operation, miss)

/* clang-format off */
#define SANDY_BRIDGE(part) \
	{ part, CACHE_EVENT(NODE, LOAD, 0), { 0x1FFFC00081, 0x1FFF800081 } }, \
	{ part, CACHE_EVENT(NODE, STORE, 0), { 0x1FFFC00102, 0x1FFF800102 } }, \
	{ part, CACHE_EVENT(NODE, PREFETCH, 0), { 0x1FFFC00030, 0x1FFF800030 } }, \
	{ part, CACHE_EVENT(LAST_LEVEL, LOAD, 0), { 0x10081, 0x3FFFC00081 } }, \
	{ part, CACHE_EVENT(LAST_LEVEL, STORE, 0), { 0x10102, 0x3FFFC00102 } }, \
	{ part, CACHE_EVENT(LAST_LEVEL, PREFETCH, 0), { 0x10030, 0x3FFFC00030 } }

/* Loads and stores differ only in the request, which is the lowest bit or the next. */
#define NODE_EVENTS(part, local, remote) \
	{ part, CACHE_EVENT(NODE, LOAD, 0), { (local) | 1, (remote) | 1 } }, \
	{ part, CACHE_EVENT(NODE, STORE, 0), { (local) | 2, (remote) | 2 } }

#define GOLDEN_COVE(part) { part, CACHE_EVENT(NODE, LOAD, 0), { 0x10C000001, 0x3FB3000001 } }

static const struct {
	const char *part; /* the start of its name */
	uint32_t access;
	uint64_t responses[2]; /* for accesses, and for misses */
} offcore_events[] = {
	SANDY_BRIDGE("sandybridge"),
	SANDY_BRIDGE("ivybridge"),
	NODE_EVENTS("haswell", 0x1F80400000, 0x1FB8000000),
	NODE_EVENTS("broadwell", 0x1F84000000, 0x1FB8000000),
	NODE_EVENTS("skylake", 0x1FC4000000, 0x1FF8000000),
	NODE_EVENTS("icelake", 0x1FC4000000, 0x1FF8000000),
	GOLDEN_COVE("sapphirerapids"),
	GOLDEN_COVE("graniterapids"),
	GOLDEN_COVE("alderlake-p"),
};
/* clang-format on */

static bool encode_offcore(const struct machine *machine, uint32_t generic,
			   struct encoding *encoding)
{
	const uint32_t miss_bit = CACHE_EVENT(L1D, LOAD, 1) ^ CACHE_EVENT(L1D, LOAD, 0);
	const char *part = machine_cpu(machine, encoding->pmu)->part;

	for (size_t i = 0; i < ARRAY_SIZE(offcore_events); i++) {
		if (offcore_events[i].access != (generic & ~miss_bit) ||
		    strncmp(part, offcore_events[i].part, strlen(offcore_events[i].part)) != 0 ||
		    pmukit_event_encode(machine_driver(machine, encoding->pmu),
					CACHE_EVENT(LAST_LEVEL, LOAD, 0), &encoding->attr))
			continue;
		encoding->attr.config1 = offcore_events[i].responses[(generic & miss_bit) != 0];
		return true;
	}
	return false;
}

int generic_encode(const struct machine *machine, const struct event_code *code,
		   struct encoding *encoding)
{
	uint32_t generic = (uint32_t)code->config;
	int status;

	if (code->type == PERF_TYPE_HW_CACHE)
		generic |= CACHE_EVENT(L1D, LOAD, 0);
	status = pmukit_event_encode(machine_driver(machine, encoding->pmu), generic,
				     &encoding->attr);
	if (!status || encode_offcore(machine, generic, encoding))
		return 0;
	return status == -PMUKIT_ENOEVENT && generic != CACHE_EVENT(ITLB, LOAD, 0) ? ENOENT
										   : EINVAL;
}
