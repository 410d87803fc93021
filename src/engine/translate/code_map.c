/* SPDX-License-Identifier: MIT */
/* The code map, as a sorted array of VMAs. */
#include "engine/translate/code_map.h"

#include "engine/thread.h"
#include "engine/translate/cache.h"

#include <string.h>

/* The kernel's default limit on mappings is a quarter of this. */
#define MAX_VMAS (1U << 18)

static struct vma *vmas;
static uint32_t nr_vmas;
static uint32_t served_changes;
static uint64_t tracked_flags;
static bool distrust_all;

void code_map_init(uint64_t tracked)
{
	tracked_flags = tracked;
	vmas = engine_reserve(MAX_VMAS * sizeof(*vmas));
}

static uint32_t index_after(uint64_t address)
{
	uint32_t low = 0, high = nr_vmas;

	while (low < high) {
		uint32_t middle = (low + high) / 2;

		if (vmas[middle].end > address)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

const struct vma *code_map_next(uint64_t address)
{
	uint32_t at = index_after(address);

	return at < nr_vmas ? &vmas[at] : NULL;
}

uint64_t code_map_flags_at(uint64_t address)
{
	const struct vma *vma = code_map_next(address);

	return vma && vma->start <= address ? vma->flags : 0;
}

bool code_map_has(uint64_t start, uint64_t end, uint64_t flags)
{
	for (uint32_t at = index_after(start); at < nr_vmas && vmas[at].start < end; at++)
		if (vmas[at].flags & flags)
			return true;
	return false;
}

uint32_t code_map_served_changes(void)
{
	return served_changes;
}

static void insert(uint32_t at, struct vma vma)
{
	if (nr_vmas == MAX_VMAS)
		engine_fail("the program has more than 262144 executable or shared mappings");
	memmove(&vmas[at + 1], &vmas[at], (nr_vmas++ - at) * sizeof(*vmas));
	vmas[at] = vma;
}

static void split(uint64_t address)
{
	uint32_t at = index_after(address);

	if (at == nr_vmas || vmas[at].start >= address)
		return;
	insert(at, vmas[at]);
	vmas[at].end = address;
	vmas[at + 1].start = address;
}

static bool worth_keeping(uint64_t flags)
{
	return flags & ~VMA_WRITABLE;
}

/* Drops the VMAs not worth keeping in [@first, @end), and joins equal neighbours. */
static void tidy(uint32_t first, uint32_t end)
{
	uint32_t kept = first;

	for (uint32_t at = first; at < end; at++) {
		if (!worth_keeping(vmas[at].flags))
			continue;
		if (kept && vmas[kept - 1].end == vmas[at].start &&
		    vmas[kept - 1].flags == vmas[at].flags)
			vmas[kept - 1].end = vmas[at].end;
		else
			vmas[kept++] = vmas[at];
	}
	if (kept != end)
		memmove(&vmas[kept], &vmas[end], (nr_vmas - end) * sizeof(*vmas));
	nr_vmas -= end - kept;
}

void code_map_change(uint64_t start, uint64_t end, uint64_t clear, uint64_t set)
{
	uint32_t first, at;

	if (start >= end)
		return;
	set &= tracked_flags;
	split(start);
	split(end);
	first = index_after(start);
	for (at = first; start < end; start = vmas[at++].end) {
		uint64_t next = at < nr_vmas ? MIN(vmas[at].start, end) : end;

		if (start < next) {
			if (worth_keeping(set)) {
				insert(at, (struct vma){ start, next, set });
				continue;
			}
			if (next == end)
				break;
		}
		if (vmas[at].flags & VMA_EXECUTABLE)
			cache_invalidate(vmas[at].start, vmas[at].end);
		served_changes += (vmas[at].flags & VMA_SERVED) != 0;
		vmas[at].flags = (vmas[at].flags & ~clear) | set;
	}
	tidy(first, MIN(at + 1, nr_vmas));
}

void code_map_distrust_all(void)
{
	if (!distrust_all)
		cache_invalidate(0, UINT64_MAX);
	distrust_all = true;
}

bool code_map_is_volatile(const struct vma *vma)
{
	return distrust_all || (vma->flags & (VMA_WRITABLE | VMA_ALIASED));
}
