/* SPDX-License-Identifier: MIT */
/* The addresses at which --toggle-collect's functions begin, as the supervisor has found them. */
#include "runtime/runtime.h"

#include <string.h>

#define MAX_TOGGLES (1U << 20)

/* Ascending. */
static uint64_t *toggles;
static size_t nr_toggles;

static size_t first_from(uint64_t address)
{
	size_t low = 0, high = nr_toggles;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (toggles[middle] < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Return: false if there is no room for @count addresses in place of those in @range. */
static bool replace(struct ring_range range, const uint64_t *addresses, size_t count)
{
	size_t from = first_from(range.start), to = first_from(range.end);

	if (!count && from == to)
		return true;
	if (!toggles)
		toggles = engine_allocate(MAX_TOGGLES * sizeof(*toggles));
	if (!toggles || nr_toggles - (to - from) + count > MAX_TOGGLES)
		return false;
	memmove(toggles + from + count, toggles + to, (nr_toggles - to) * sizeof(*toggles));
	memcpy(toggles + from, addresses, count * sizeof(*toggles));
	nr_toggles = nr_toggles - (to - from) + count;
	return true;
}

void toggles_mapped(struct runtime_thread *state, uint64_t start, uint64_t end)
{
	for (struct ring_range range = { start, end };;) {
		size_t size;
		const uint64_t *found =
			ring_ask(&state->writer, RING_TOGGLES, &range, sizeof(range), &size);
		size_t count = size / sizeof(*found);

		if (!replace(range, found, count)) {
			shm_fail(shm, "--toggle-collect matches more than 1,048,576 functions "
				      "of one program, or memory has run out");
			return;
		}
		if (count < RING_MAX_TOGGLES)
			return;
		range.start = found[count - 1] + 1;
	}
}

bool toggles_contain(uint64_t pc)
{
	size_t index = first_from(pc);

	return index < nr_toggles && toggles[index] == pc;
}
