/* SPDX-License-Identifier: MIT */
/*
 * The first-level caches and TLBs, which every record goes through. A hint finds the slot without a
 * search and a time stamp keeps the order of use, so a hit in any way takes no branch.
 */
#include "simulator.h"

#define TICK MAX_WAYS
/* Far short of what 32 bits hold, so that ordinary runs and tests reach it. */
#define LAST_TICK (TICK << 20)

#define ACCESS_SHIFT 54
#define DATA_STORE   (PMUKIT_TOUCH_STORE >> ACCESS_SHIFT)

/* A key is a record with every bit set but those of its line or page, and its side. It is never 0.
 */
#define NOT_KEY		       (~(ADDRESS_MASK | PMUKIT_TOUCH_FETCH))
#define KEY(address, low_bits) ((address) | NOT_KEY | ((UINT64_C(1) << (low_bits)) - 1))

static inline unsigned int access_of(uint64_t record)
{
	return record >> ACCESS_SHIFT & 3;
}

static enum asker asker_of(uint64_t record)
{
	bool only_stores =
		(record & (PMUKIT_TOUCH_LOAD | PMUKIT_TOUCH_STORE)) == PMUKIT_TOUCH_STORE;

	return (enum asker)(!(record & PMUKIT_TOUCH_FETCH) << only_stores);
}

static uint64_t request_for(uint64_t address, unsigned int low_bits, uint64_t kind)
{
	return (address & ADDRESS_MASK) >> low_bits << REQUEST_SHIFT | kind;
}

/* Return: the slot that holds @key, or else the oldest of its set. */
static inline struct slot *search(struct pmukit_simulator *simulator,
				  const struct first_level sides[2], uint64_t key,
				  unsigned int low_bits)
{
	const struct first_level *level = &sides[!!(key & PMUKIT_TOUCH_FETCH)];
	struct slot *set = &simulator->slots[level->first_slot +
					     (key >> low_bits & level->set_mask) * level->ways];
	uint32_t oldest = UINT32_MAX;

	for (uint32_t way = 0; way < level->ways; way++) {
		uint32_t used = set[way].used + way;

		if (set[way].key == key)
			return &set[way];
		oldest = used < oldest ? used : oldest;
	}
	return &set[oldest % TICK];
}

static inline void touch_line(struct pmukit_simulator *simulator, uint64_t record, uint32_t now)
{
	uint16_t *hint = &simulator->line_hints[(uint16_t)(record >> LINE_BITS)];
	struct slot *slot = &simulator->slots[*hint];
	uint64_t key = KEY(record, LINE_BITS);

	if (slot->key != key) {
		slot = search(simulator, simulator->layout.caches, key, LINE_BITS);
		*hint = (uint16_t)(slot - simulator->slots);
	}
	if (slot->key != key) {
		uint64_t *requests = &simulator->line_requests[simulator->nr_line_requests];
		uint64_t first_load = record & PMUKIT_TOUCH_FIRST_LOAD ? REQUEST_FIRST_LOAD : 0;

		requests[0] = request_for(key, LINE_BITS, asker_of(record) | first_load);
		requests[1] = request_for(slot->key, LINE_BITS, REQUEST_WRITEBACK);
		simulator->nr_line_requests += 1 + slot->accessed[DATA_STORE];
		slot->key = key;
		slot->accessed[DATA_STORE] = 0;
	}
	slot->used = now;
	slot->accessed[access_of(record)] = 1;
}

static inline void touch_page(struct pmukit_simulator *simulator, uint64_t record, uint32_t now)
{
	uint16_t *hint = &simulator->page_hints[(uint16_t)(record >> PAGE_BITS)];
	struct slot *slot = &simulator->slots[*hint];
	uint64_t key = KEY(record, PAGE_BITS);

	if (slot->key != key) {
		slot = search(simulator, simulator->layout.tlbs, key, PAGE_BITS);
		*hint = (uint16_t)(slot - simulator->slots);
		simulator->page_requests[simulator->nr_page_requests] =
			request_for(key, PAGE_BITS, asker_of(record));
		simulator->nr_page_requests += slot->key != key;
		slot->key = key;
	}
	slot->used = now;
}

static __attribute__((noinline)) void touch_slowly(struct pmukit_simulator *simulator,
						   uint64_t record, uint32_t now)
{
	uint64_t last = last_byte(record);

	touch_page(simulator, record, now);
	touch_line(simulator, record, now);
	if ((last ^ record) & PMUKIT_SIMULATOR_LINE) {
		record =
			(record & ~ADDRESS_MASK & ~PMUKIT_TOUCH_FIRST_LOAD) | (last & ADDRESS_MASK);
		touch_page(simulator, record, now + TICK);
		touch_line(simulator, record, now + TICK);
	}
}

/* Replaces each time stamp by its rank in its set. */
static void rewind_level(struct pmukit_simulator *simulator, const struct first_level *level)
{
	struct slot *set = &simulator->slots[level->first_slot];

	for (uint32_t index = 0; index <= level->set_mask; index++, set += level->ways) {
		uint8_t ranks[MAX_WAYS] = { 0 };

		for (uint32_t way = 0; way < level->ways; way++)
			for (uint32_t other = 0; other < level->ways; other++)
				ranks[way] =
					(uint8_t)(ranks[way] + (set[other].used < set[way].used));
		for (uint32_t way = 0; way < level->ways; way++)
			set[way].used = ranks[way] * TICK;
	}
}

static __attribute__((noinline)) void rewind_clock(struct pmukit_simulator *simulator)
{
	for (int side = 0; side < 2; side++) {
		rewind_level(simulator, &simulator->layout.caches[side]);
		rewind_level(simulator, &simulator->layout.tlbs[side]);
	}
	simulator->now = MAX_WAYS * TICK;
}

size_t pmodel_simulate_first_level(struct pmukit_simulator *simulator, const uint64_t *records,
				   size_t count)
{
	uint32_t now = simulator->now;
	uint64_t first_loads = 0;
	size_t nr_branches = 0;

	for (size_t i = 0; i < count; i++) {
		uint64_t record = records[i];
		/* With the first byte's hint and the last byte's key, a split access never matches.
		 */
		uint64_t key = KEY(last_byte(record), LINE_BITS);
		struct slot *line =
			&simulator->slots[simulator->line_hints[(uint16_t)(record >> LINE_BITS)]];
		struct slot *page =
			&simulator->slots[simulator->page_hints[(uint16_t)(record >> PAGE_BITS)]];

		simulator->branches[nr_branches] = record;
		nr_branches += is_branch(record);
		first_loads += !!(record & PMUKIT_TOUCH_FIRST_LOAD);
		now += 2 * TICK;
		if (__builtin_expect(line->key != key || page->key != KEY(key, PAGE_BITS), 0)) {
			touch_slowly(simulator, record, now);
			continue;
		}
		line->used = now;
		line->accessed[access_of(record)] = 1;
		page->used = now;
	}
	simulator->work[PMUKIT_WORK_LOADS_FROM_L1] += first_loads;
	simulator->now = now;
	if (now > LAST_TICK)
		rewind_clock(simulator);
	return nr_branches;
}
