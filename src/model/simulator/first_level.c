/* SPDX-License-Identifier: MIT */
/*
 * The first-level caches and TLBs, which every record goes through. A hint finds the slot without a
 * search and a time stamp keeps the order of use, so a hit in any way takes no branch. A line has a
 * hint only while its page is in the TLB, so one comparison stands for both.
 */
#include "../state.h"
#include "simulator.h"

/* The progress is one word: the time in its high half, and a count of first loads in the low. */
#define TIME_SHIFT 32

#define TICK MAX_WAYS /* leaves room for a way below a time */
/* Far short of what 32 bits hold, so that ordinary runs and tests reach it. */
#define LAST_TICK (TICK << 22)

/*
 * Only a search of the TLB reads a page's time. After this many records without one, a hit stamps
 * just its line, and pages take their times from their lines when a search comes.
 */
#define QUIET_RECORDS 8192

#define KEY_BITS(low_bits)    ((ADDRESS_MASK | PMUKIT_TOUCH_FETCH) & ~(BIT(low_bits) - 1))
#define KEY(record, low_bits) (((record)&KEY_BITS(low_bits)) | 1)

static inline struct slot *slot_at(struct pmukit_simulator *simulator, uint64_t hint)
{
	return (struct slot *)((uint64_t *)simulator->slots + hint);
}

static inline unsigned int request_kind(uint64_t record)
{
	/* By the record's bits for fetch, store and load. An update in place asks as a load. */
	static const uint8_t askers[] = { LOAD, FETCH, STORE, FETCH, LOAD, FETCH, LOAD, FETCH };

	return askers[record / PMUKIT_TOUCH_FETCH % LENGTH(askers)] |
	       (record & PMUKIT_TOUCH_FIRST_LOAD ? REQUEST_FIRST_LOAD : 0);
}

/* The time of last use, and the way. Signed, because x86 selects faster by that comparison. */
static inline int32_t order_of(const struct slot *set, uint32_t way)
{
	return (int32_t)((uint32_t)(set[way].used >> TIME_SHIFT) + way);
}

static inline int32_t older(int32_t first, int32_t second)
{
	int32_t result = first < second ? first : second;

	/* Keeps the compiler from turning a tree of these into a chain. */
	__asm__("" : "+r"(result));
	return result;
}

static ALWAYS_INLINE int32_t oldest_of_four(const struct slot *set, uint32_t way)
{
	return older(older(order_of(set, way), order_of(set, way + 1)),
		     older(order_of(set, way + 2), order_of(set, way + 3)));
}

static ALWAYS_INLINE uint32_t search_ways(const struct slot *set, uint32_t ways, uint64_t key,
					  bool *found)
{
	int32_t oldest = INT32_MAX;
	uint32_t way;

	*found = true;
#pragma GCC unroll 12
	for (way = 0; way < ways; way++)
		if (__builtin_expect(set[way].key == key, 0))
			return way;
	*found = false;
#pragma GCC unroll 3
	for (way = 0; way + 4 <= ways; way += 4)
		oldest = older(oldest, oldest_of_four(set, way));
	for (; way < ways; way++)
		oldest = older(oldest, order_of(set, way));
	return (uint32_t)oldest % TICK;
}

/* Return: a hint for the slot that holds @key, or else for the oldest of its set. */
static ALWAYS_INLINE uint32_t search(struct pmukit_simulator *simulator,
				     const struct first_level sides[2], uint64_t key,
				     unsigned int low_bits, bool *found)
{
	const struct first_level *level = &sides[key / PMUKIT_TOUCH_FETCH];
	uint32_t first =
		level->first_slot + ((uint32_t)(key >> low_bits) & level->set_mask) * level->ways;
	const struct slot *set = &simulator->slots[first];

	if (level->ways == 12)
		return (first + search_ways(set, 12, key, found)) * HINT_PER_SLOT;
	if (level->ways == 8)
		return (first + search_ways(set, 8, key, found)) * HINT_PER_SLOT;
	return (first + search_ways(set, level->ways, key, found)) * HINT_PER_SLOT;
}

static inline bool is_quiet(const struct pmukit_simulator *simulator)
{
	return simulator->since_page_search >= QUIET_RECORDS;
}

/* If another page has taken the slot, that came later than the line's last use. */
static inline void stamp_page(struct pmukit_simulator *simulator, const struct slot *line)
{
	struct slot *page = slot_at(simulator, line->page);

	if (__builtin_expect(page->used < line->used, 0))
		page->used = line->used;
}

static void bring_pages_up_to_date(struct pmukit_simulator *simulator)
{
	if (is_quiet(simulator))
		for (uint32_t i = 1; i < simulator->layout.tlbs[0].first_slot; i++)
			stamp_page(simulator, &simulator->slots[i]);
	simulator->since_page_search = 0;
}

static uint32_t find_page(struct pmukit_simulator *simulator, uint64_t record)
{
	uint64_t key = KEY(record, PAGE_BITS);
	bool found;
	struct slot *page;
	uint32_t hint;

	bring_pages_up_to_date(simulator);
	hint = search(simulator, simulator->layout.tlbs, key, PAGE_BITS, &found);
	page = slot_at(simulator, hint);
	if (!found) {
		uint16_t *lines = &simulator->line_hints[(uint16_t)(page->key >> LINE_BITS)];

#pragma GCC unroll 16
		for (size_t i = 0; i < BIT(PAGE_BITS - LINE_BITS); i += 4)
			__builtin_memset(&lines[i], 0, 4 * sizeof(*lines));
		simulator->page_requests[simulator->nr_page_requests++] =
			(record & ADDRESS_MASK) >> PAGE_BITS << REQUEST_SHIFT |
			request_kind(record);
		page->key = key;
	}
	simulator->page_hints[(uint16_t)(record >> PAGE_BITS)] = (uint16_t)hint;
	return hint;
}

static ALWAYS_INLINE void touch_line(struct pmukit_simulator *simulator, uint64_t record,
				     uint64_t progress, uint32_t page)
{
	uint64_t key = KEY(record, LINE_BITS);
	uint16_t *hint = &simulator->line_hints[(uint16_t)(record >> LINE_BITS)];
	struct slot *line = slot_at(simulator, *hint);
	bool found = true;

	slot_at(simulator, page)->used = progress;
	if (line->key != key) {
		uint32_t place =
			search(simulator, simulator->layout.caches, key, LINE_BITS, &found);

		*hint = (uint16_t)place;
		line = slot_at(simulator, place);
	}
	if (!found) {
		uint64_t *requests = &simulator->line_requests[simulator->nr_line_requests];

		stamp_page(simulator, line);
		requests[0] = ((key - 1) & ~PMUKIT_TOUCH_FETCH) | request_kind(record);
		requests[1] = line->key | REQUEST_WRITEBACK;
		simulator->nr_line_requests += line->compared == KEY_BITS(LINE_BITS) ? 2 : 1;
		line->key = key;
		line->compared = KEY_BITS(LINE_BITS) | PMUKIT_TOUCH_STORE;
	}
	/* A fetch dirties nothing, and its bit is the one below that of a store. */
	line->compared &= ~(record & ~(record << 1) & PMUKIT_TOUCH_STORE);
	line->used = progress;
	line->page = page;
}

static __attribute__((noinline)) void touch_pages(struct pmukit_simulator *simulator,
						  uint64_t record, uint64_t progress)
{
	uint64_t end = end_of(record);

	for (;; record = end & ~PMUKIT_TOUCH_FIRST_LOAD, progress += (uint64_t)TICK << TIME_SHIFT) {
		uint32_t page = simulator->page_hints[(uint16_t)(record >> PAGE_BITS)];

		if (slot_at(simulator, page)->key != KEY(record, PAGE_BITS))
			page = find_page(simulator, record);
		touch_line(simulator, record, progress, page);
		if (!((record ^ end) & PMUKIT_SIMULATOR_LINE))
			return;
	}
}

static __attribute__((noinline)) void touch_slowly(struct pmukit_simulator *simulator,
						   uint64_t record, uint64_t progress)
{
	uint64_t end = quick_end_of(record);
	uint32_t page = simulator->page_hints[(uint16_t)(record >> PAGE_BITS)];

	if ((record ^ end) & PMUKIT_SIMULATOR_LINE ||
	    slot_at(simulator, page)->key != KEY(record, PAGE_BITS))
		touch_pages(simulator, record, progress);
	else
		touch_line(simulator, record, progress, page);
}

/* Replaces each time by its rank in its set, plus @first. */
static void rewind_level(struct pmukit_simulator *simulator, const struct first_level *level,
			 uint64_t first)
{
	struct slot *set = &simulator->slots[level->first_slot];

	for (uint32_t index = 0; index <= level->set_mask; index++, set += level->ways) {
		uint8_t ranks[MAX_WAYS] = { 0 };

		for (uint32_t way = 0; way < level->ways; way++)
			for (uint32_t other = 0; other < level->ways; other++)
				ranks[way] =
					(uint8_t)(ranks[way] + (set[other].used < set[way].used));
		for (uint32_t way = 0; way < level->ways; way++)
			set[way].used = (first + ranks[way]) * TICK << TIME_SHIFT;
	}
}

static __attribute__((noinline)) void rewind_clock(struct pmukit_simulator *simulator)
{
	bring_pages_up_to_date(simulator);
	/* No line may look more recent than a page. */
	for (int side = 0; side < 2; side++) {
		rewind_level(simulator, &simulator->layout.caches[side], 0);
		rewind_level(simulator, &simulator->layout.tlbs[side], MAX_WAYS);
	}
	simulator->now = 2 * MAX_WAYS * TICK;
}

/* Two instructions, where compilers take five. */
static inline uint64_t advance(uint64_t progress, uint64_t record)
{
	__asm__("bt %3, %2\n\tadc %1, %0"
		: "+r"(progress)
		: "r"((uint64_t)(2 * TICK) << TIME_SHIFT), "r"(record),
		  "i"(__builtin_ctzll(PMUKIT_TOUCH_FIRST_LOAD))
		: "cc");
	return progress;
}

/* Return: the first record that it left, because the quiet had ended. */
static ALWAYS_INLINE const uint64_t *take(struct pmukit_simulator *simulator, const uint64_t *next,
					  const uint64_t *last, bool quiet)
{
	uint64_t progress = (uint64_t)simulator->now << TIME_SHIFT;

#pragma GCC unroll 4
	while (next != last) {
		uint64_t record = *next++;
		uint16_t hint = simulator->line_hints[(uint16_t)(record >> LINE_BITS)];
		struct slot *line = slot_at(simulator, hint);

		progress = advance(progress, record);
		/* A split access never hits, with its start's hint and its end's address. */
		if (__builtin_expect(!((quick_end_of(record) ^ line->key) & line->compared), 1)) {
			line->used = progress;
			if (!quiet)
				slot_at(simulator, line->page)->used = progress;
			continue;
		}
		touch_slowly(simulator, record, progress);
		if (quiet && !is_quiet(simulator))
			break;
	}
	simulator->work[PMUKIT_WORK_LOADS_FROM_L1] += (uint32_t)progress;
	simulator->now = (uint32_t)(progress >> TIME_SHIFT);
	return next;
}

void pmodel_simulate_first_level(struct pmukit_simulator *simulator, const uint64_t *records,
				 size_t count)
{
	const uint64_t *next = records, *last = records + count;

	if (is_quiet(simulator))
		next = take(simulator, next, last, true);
	if (next != last) {
		take(simulator, next, last, false);
		simulator->since_page_search += (uint32_t)(last - next);
	}
	if (simulator->now > LAST_TICK)
		rewind_clock(simulator);
}

void pmodel_start_first_level(struct pmukit_simulator *simulator)
{
	/* No record's quick end is this: two bytes that end at 0 carry into their size. */
	simulator->slots[0].key = PMUKIT_TOUCH_SIZE(2);
	simulator->slots[0].compared = UINT64_MAX;
}
