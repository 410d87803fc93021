/* SPDX-License-Identifier: MIT */
/*
 * The first-level caches and TLBs, which every record goes through. A hint finds the slot without a
 * search and a time stamp keeps the order of use, so a hit in any way takes no branch. A line has a
 * hint only while its page is in the TLB, so one comparison stands for both.
 */
#include "../state.h"
#include "simulator.h"

/*
 * One addition for each record keeps four counts, in one word called the progress: conditional
 * branches, other branches, first loads and, in the high half, the time.
 */
#define TRANSFERS_SHIFT 8
#define LOADS_SHIFT	16
#define TIME_SHIFT	32
#define BLOCK		UINT8_MAX /* the records that those fields have room for */

#define TICK MAX_WAYS /* leaves room for a way below a time */
/* Far short of what 32 bits hold, so that ordinary runs and tests reach it. */
#define LAST_TICK (TICK << 22)

#define KIND_IS(top, kind) ((top) >> 4 == PMUKIT_WORK_##kind)
#define STEP(top)                                                       \
	((uint64_t)(2 * TICK) << TIME_SHIFT |                           \
	 ((top)&PMUKIT_TOUCH_FIRST_LOAD >> 56 ? 1 << LOADS_SHIFT : 0) | \
	 ((top) >> 4 > PMUKIT_WORK_COND_NOT_TAKEN) << TRANSFERS_SHIFT | \
	 (KIND_IS(top, COND_TAKEN) || KIND_IS(top, COND_NOT_TAKEN)))
/* Moves the size into the address. A carry then stops in the size's bits. */
#define TO_END(byte) \
	((uint64_t)((byte) % 64) - ((uint64_t)((byte) % 64) << PMUKIT_TOUCH_ADDRESS_BITS))

#define TIMES_4(f, n)  f(n), f((n) + 1), f((n) + 2), f((n) + 3)
#define TIMES_16(f, n) TIMES_4(f, n), TIMES_4(f, (n) + 4), TIMES_4(f, (n) + 8), TIMES_4(f, (n) + 12)
#define TIMES_64(f, n) \
	TIMES_16(f, n), TIMES_16(f, (n) + 16), TIMES_16(f, (n) + 32), TIMES_16(f, (n) + 48)
#define EVERY_BYTE(f)                                                               \
	{                                                                           \
		TIMES_64(f, 0), TIMES_64(f, 64), TIMES_64(f, 128), TIMES_64(f, 192) \
	}

static const struct {
	uint64_t to_end[256]; /* by a record's seventh byte */
	uint64_t step[256];   /* by its eighth */
} tables = { EVERY_BYTE(TO_END), EVERY_BYTE(STEP) };

#define KEY_BITS(low_bits)    ((ADDRESS_MASK | PMUKIT_TOUCH_FETCH) & ~(BIT(low_bits) - 1))
#define KEY(record, low_bits) (((record)&KEY_BITS(low_bits)) | 1)

#define ALWAYS_INLINE inline __attribute__((always_inline))

static inline uint64_t end_of(const uint64_t *record)
{
	return *record + tables.to_end[((const uint8_t *)record)[6]];
}

static inline uint64_t step_of(const uint64_t *record)
{
	return tables.step[((const uint8_t *)record)[7]];
}

static inline struct slot *slot_at(struct pmukit_simulator *simulator, uint64_t hint)
{
	return (struct slot *)((uint64_t *)simulator->slots + hint);
}

static inline uint16_t hint_of(const struct pmukit_simulator *simulator, const struct slot *slot)
{
	return (uint16_t)((size_t)(slot - simulator->slots) * HINT_PER_SLOT);
}

static inline uint32_t time_of(const struct slot *slot)
{
	return (uint32_t)(slot->used >> TIME_SHIFT);
}

static inline uint64_t request_for(uint64_t address, unsigned int low_bits, uint64_t record)
{
	bool only_stores =
		(record & (PMUKIT_TOUCH_LOAD | PMUKIT_TOUCH_STORE)) == PMUKIT_TOUCH_STORE;
	uint64_t asker = (uint64_t) !(record & PMUKIT_TOUCH_FETCH) << only_stores;

	return (address & ADDRESS_MASK) >> low_bits << REQUEST_SHIFT | asker;
}

static ALWAYS_INLINE struct slot *search_ways(struct slot *set, uint32_t ways, uint64_t key)
{
	uint32_t oldest = UINT32_MAX;

#pragma GCC unroll 12
	for (uint32_t way = 0; way < ways; way++) {
		uint32_t time = time_of(&set[way]) + way;

		if (__builtin_expect(set[way].key == key, 0))
			return &set[way];
		oldest = time < oldest ? time : oldest;
	}
	return &set[oldest % TICK];
}

/* Return: the slot that holds @key, or else the oldest of its set. */
static ALWAYS_INLINE struct slot *search(struct pmukit_simulator *simulator,
					 const struct first_level sides[2], uint64_t key,
					 unsigned int low_bits)
{
	const struct first_level *level = &sides[!!(key & PMUKIT_TOUCH_FETCH)];
	struct slot *set = &simulator->slots[level->first_slot +
					     (key >> low_bits & level->set_mask) * level->ways];

	if (level->ways == 8)
		return search_ways(set, 8, key);
	if (level->ways == 12)
		return search_ways(set, 12, key);
	return search_ways(set, level->ways, key);
}

static __attribute__((noinline)) struct slot *find_page(struct pmukit_simulator *simulator,
							uint64_t record)
{
	uint64_t key = KEY(record, PAGE_BITS);
	struct slot *page = search(simulator, simulator->layout.tlbs, key, PAGE_BITS);

	if (page->key != key) {
		uint16_t *hints = &simulator->line_hints[(uint16_t)(page->key >> LINE_BITS)];

#pragma GCC unroll 16
		for (size_t i = 0; i < BIT(PAGE_BITS - LINE_BITS); i += 4)
			__builtin_memset(&hints[i], 0, 4 * sizeof(*hints));
		simulator->page_requests[simulator->nr_page_requests++] =
			request_for(key, PAGE_BITS, record);
		page->key = key;
	}
	simulator->page_hints[(uint16_t)(record >> PAGE_BITS)] = hint_of(simulator, page);
	return page;
}

static ALWAYS_INLINE void replace_line(struct pmukit_simulator *simulator, struct slot *line,
				       uint64_t record)
{
	uint64_t *requests = &simulator->line_requests[simulator->nr_line_requests];

	requests[0] = request_for(record, LINE_BITS, record) |
		      (record & PMUKIT_TOUCH_FIRST_LOAD ? REQUEST_FIRST_LOAD : 0);
	requests[1] = request_for(line->key, LINE_BITS, PMUKIT_TOUCH_FETCH) | REQUEST_WRITEBACK;
	simulator->nr_line_requests += 1 + line->dirty;
	line->key = KEY(record, LINE_BITS);
	line->dirty = 0;
}

static ALWAYS_INLINE void touch(struct pmukit_simulator *simulator, uint64_t record,
				uint64_t progress)
{
	struct slot *page =
		slot_at(simulator, simulator->page_hints[(uint16_t)(record >> PAGE_BITS)]);
	uint16_t *hint = &simulator->line_hints[(uint16_t)(record >> LINE_BITS)];
	uint64_t key = KEY(record, LINE_BITS);
	struct slot *line;

	if (page->key != KEY(record, PAGE_BITS))
		page = find_page(simulator, record);
	page->used = progress;

	line = search(simulator, simulator->layout.caches, key, LINE_BITS);
	if (line->key != key)
		replace_line(simulator, line, record);
	*hint = hint_of(simulator, line);
	line->dirty |= (record & (PMUKIT_TOUCH_FETCH | PMUKIT_TOUCH_STORE)) == PMUKIT_TOUCH_STORE;
	line->compared = KEY_BITS(LINE_BITS) | (line->dirty ? 0 : PMUKIT_TOUCH_STORE);
	line->used = progress;
	line->page = hint_of(simulator, page);
}

static __attribute__((noinline)) void touch_second_line(struct pmukit_simulator *simulator,
							uint64_t end, uint64_t progress)
{
	touch(simulator, end & ~PMUKIT_TOUCH_FIRST_LOAD, progress + ((uint64_t)TICK << TIME_SHIFT));
}

static __attribute__((noinline)) void touch_slowly(struct pmukit_simulator *simulator,
						   const uint64_t *record, uint64_t progress)
{
	uint64_t end = end_of(record);
	bool split = (*record ^ end) & PMUKIT_SIMULATOR_LINE;

	touch(simulator, *record, progress);
	if (split)
		touch_second_line(simulator, end, progress);
}

/* Replaces each time by its rank in its set. */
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
			set[way].used = (uint64_t)ranks[way] * TICK << TIME_SHIFT;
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

static ALWAYS_INLINE void take_block(struct pmukit_simulator *simulator, const uint64_t *records,
				     size_t count, bool with_caches)
{
	uint64_t *conditionals = &simulator->conditionals[simulator->nr_conditionals];
	uint64_t *transfers = &simulator->transfers[simulator->nr_transfers];
	uint64_t progress = (uint64_t)simulator->now << TIME_SHIFT;

#pragma GCC unroll 4
	for (const uint64_t *record = records; record < records + count; record++) {
		uint16_t hint = simulator->line_hints[(uint16_t)(*record >> LINE_BITS)];
		struct slot *line = slot_at(simulator, hint);
		uint64_t end = end_of(record), step = step_of(record);

		conditionals[(uint8_t)progress] = end;
		transfers[(uint8_t)(progress >> TRANSFERS_SHIFT)] = end;
		progress += step;
		if (!with_caches)
			continue;
		/* With its first byte's hint and its last byte's address, a split access never
		 * hits. */
		if (__builtin_expect(!((end ^ line->key) & line->compared), 1)) {
			line->used = progress;
			slot_at(simulator, line->page)->used = progress;
		} else {
			touch_slowly(simulator, record, progress);
		}
	}
	simulator->nr_conditionals += (uint8_t)progress;
	simulator->nr_transfers += (uint8_t)(progress >> TRANSFERS_SHIFT);
	if (with_caches) {
		simulator->work[PMUKIT_WORK_LOADS_FROM_L1] += (uint8_t)(progress >> LOADS_SHIFT);
		simulator->now = (uint32_t)(progress >> TIME_SHIFT);
	}
}

static ALWAYS_INLINE void take_chunk(struct pmukit_simulator *simulator, const uint64_t *records,
				     size_t count, bool with_caches)
{
	simulator->nr_conditionals = 0;
	simulator->nr_transfers = 0;
	for (size_t done = 0; done < count; done += BLOCK)
		take_block(simulator, records + done, at_most(count - done, BLOCK), with_caches);
}

void pmodel_simulate_first_level(struct pmukit_simulator *simulator, const uint64_t *records,
				 size_t count)
{
	take_chunk(simulator, records, count, true);
	if (simulator->now > LAST_TICK)
		rewind_clock(simulator);
}

void pmodel_list_branches(struct pmukit_simulator *simulator, const uint64_t *records, size_t count)
{
	take_chunk(simulator, records, count, false);
}

void pmodel_start_first_level(struct pmukit_simulator *simulator)
{
	/* The end of a record never has the top bit of its size. */
	simulator->slots[0].key = PMUKIT_TOUCH_SIZE(33);
	simulator->slots[0].compared = PMUKIT_TOUCH_SIZE(33);
}
