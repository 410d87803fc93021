/* SPDX-License-Identifier: MIT */
/* Places and lists the memory that describes translated code. */
#include "engine/translate/cache_state.h"

#include "engine/thread.h"

#include <sys/mman.h>

/* One part in so many of a large array comes before its first huge page. */
#define SMALL_PART 48

struct cache_state cache_state;

/* A part's nr_items may point here, for the count in engine.table, which moves at a fork. */
static const uint32_t counters_used[COUNTERS_RANGES];

void *cache_state_reserve(size_t size)
{
	uint64_t padded = page_up(size);

	/* When a process has grown enough for huge pages, each large array is about to start one.
	 */
	if (size >= 4 * HUGE_PAGE)
		padded += (ENGINE_ADDRESS - cache_state.reserved - padded +
			   page_up(size / SMALL_PART)) %
			  HUGE_PAGE;
	cache_state.reserved += padded;
	if (cache_state.mapped)
		cache_state_map();
	return (char *)ENGINE_ADDRESS - cache_state.reserved;
}

void cache_state_map(void)
{
	if (sys_failed(sys(SYS_mmap, ENGINE_ADDRESS - cache_state.reserved,
			   cache_state.reserved - cache_state.mapped, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1,
			   0)))
		engine_fail("not enough address space for the translator; is ulimit -v or -d set?");
	cache_state.mapped = cache_state.reserved;
}

bool cache_state_contains(uint64_t address)
{
	return address < ENGINE_ADDRESS && address >= ENGINE_ADDRESS - cache_state.reserved;
}

void cache_state_list(void *start, size_t item_bytes, const volatile void *nr_items)
{
	if (cache_state.nr_parts == MAX_STATE_PARTS)
		engine_fail("the translator's state has too many parts");
	cache_state.parts[cache_state.nr_parts++] =
		(struct state_part){ start, item_bytes, nr_items };
}

void *cache_state_array(size_t max_items, size_t item_bytes, const volatile void *nr_items)
{
	void *array = cache_state_reserve(max_items * item_bytes);

	cache_state_list(array, item_bytes, nr_items);
	return array;
}

void *cache_state_by_counter(size_t item_bytes)
{
	char *array = cache_state_reserve(MAX_SITE_COUNTERS * item_bytes);

	for (enum counter_range range = 0; range < COUNTERS_RANGES; range++)
		cache_state_list(array + counter_range_start(range) * item_bytes, item_bytes,
				 &counters_used[range]);
	return array;
}

size_t cache_state_bytes(const struct state_part *part)
{
	const volatile uint32_t *nr_items = part->nr_items;

	for (enum counter_range range = 0; range < COUNTERS_RANGES; range++)
		if (nr_items == &counters_used[range])
			nr_items = &engine.table->used[range];
	return part->item_bytes * (nr_items ? *nr_items : 1);
}
