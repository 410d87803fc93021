/* SPDX-License-Identifier: MIT */
/* A sorted array of regions. */
#include "engine/translate/code_map.h"

#include "engine/thread.h"
#include "engine/translate/cache.h"

#include <string.h>

/* The kernel's default limit on mappings is a quarter of this. */
#define MAX_REGIONS (1U << 18)

static struct region *regions;
static uint32_t nr_regions;
static bool distrust_all;

void code_map_init(void)
{
	regions = engine_reserve(MAX_REGIONS * sizeof(*regions));
}

static uint32_t index_after(uint64_t address)
{
	uint32_t low = 0, high = nr_regions;

	while (low < high) {
		uint32_t middle = (low + high) / 2;

		if (regions[middle].end > address)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

const struct region *code_map_next(uint64_t address)
{
	uint32_t at = index_after(address);

	return at < nr_regions ? &regions[at] : NULL;
}

static void insert(uint32_t at, struct region region)
{
	if (nr_regions == MAX_REGIONS)
		engine_fail("the program has more than 262144 executable or shared mappings");
	memmove(&regions[at + 1], &regions[at], (nr_regions++ - at) * sizeof(*regions));
	regions[at] = region;
}

static void split(uint64_t address)
{
	uint32_t at = index_after(address);

	if (at == nr_regions || regions[at].start >= address)
		return;
	insert(at, regions[at]);
	regions[at].end = address;
	regions[at + 1].start = address;
}

static bool worth_keeping(uint32_t flags)
{
	return flags & ~(uint32_t)REGION_WRITABLE;
}

/* Drops the dull regions in [@first, @end), and joins equal neighbours. */
static void tidy(uint32_t first, uint32_t end)
{
	uint32_t kept = first;

	for (uint32_t at = first; at < end; at++) {
		if (!worth_keeping(regions[at].flags))
			continue;
		if (kept && regions[kept - 1].end == regions[at].start &&
		    regions[kept - 1].flags == regions[at].flags)
			regions[kept - 1].end = regions[at].end;
		else
			regions[kept++] = regions[at];
	}
	if (kept != end)
		memmove(&regions[kept], &regions[end], (nr_regions - end) * sizeof(*regions));
	nr_regions -= end - kept;
}

void code_map_change(uint64_t start, uint64_t end, uint32_t clear, uint32_t set)
{
	uint32_t first, at;

	if (start >= end)
		return;
	if (!engine.options.mappings)
		set &= ~(uint32_t)REGION_OF_FILE;
	split(start);
	split(end);
	first = index_after(start);
	for (at = first; start < end; start = regions[at++].end) {
		uint64_t next = at < nr_regions ? MIN(regions[at].start, end) : end;

		if (start < next) {
			if (worth_keeping(set)) {
				insert(at, (struct region){ start, next, set });
				continue;
			}
			if (next == end)
				break;
		}
		if (regions[at].flags & REGION_EXECUTABLE)
			cache_invalidate(regions[at].start, regions[at].end);
		regions[at].flags = (regions[at].flags & ~clear) | set;
	}
	tidy(first, MIN(at + 1, nr_regions));
}

void code_map_distrust_all(void)
{
	if (!distrust_all)
		cache_invalidate(0, UINT64_MAX);
	distrust_all = true;
}

bool code_map_is_volatile(const struct region *region)
{
	return distrust_all || (region->flags & (REGION_WRITABLE | REGION_ALIASED));
}
