/* SPDX-License-Identifier: MIT */
/*
 * The first-level caches and TLBs, which every record goes through. A hint finds the slot without a
 * search and a time stamp keeps the order of use, so a hit in any way takes no branch. A line has a
 * hint only while its page is in the TLB, so one comparison stands for both.
 */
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

#define WHEN_DIRTY KEY_BITS(LINE_BITS)
#define WHEN_CLEAN (KEY_BITS(LINE_BITS) | PMUKIT_TOUCH_STORE)

#define ASKING(first)                                                                      \
	(first) | LOAD, (first) | FETCH, (first) | STORE, (first) | FETCH, (first) | LOAD, \
		(first) | FETCH, (first) | LOAD, (first) | FETCH
#define LEAVING WHEN_CLEAN, WHEN_CLEAN, WHEN_DIRTY, WHEN_CLEAN

/* By a record's bits for fetch, store, load and first load. An update in place asks as a load. */
static const struct {
	uint8_t requests[16];
	uint64_t compared[16];
} accesses = {
	{ ASKING(0), ASKING(REQUEST_FIRST_LOAD) },
	{ LEAVING, LEAVING, LEAVING, LEAVING },
};

static inline size_t access_of(uint64_t record)
{
	return record / PMUKIT_TOUCH_FETCH % LENGTH(accesses.requests);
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

static ALWAYS_INLINE uint32_t oldest_way(const struct slot *set, uint32_t ways)
{
	int32_t oldest = INT32_MAX;
	uint32_t way;

#pragma GCC unroll 3
	for (way = 0; way + 4 <= ways; way += 4)
		oldest = way ? older(oldest, oldest_of_four(set, way)) : oldest_of_four(set, 0);
	for (; way < ways; way++)
		oldest = older(oldest, order_of(set, way));
	return (uint32_t)oldest % TICK;
}

static inline const struct first_level *side_of(const struct first_level sides[2], uint64_t record)
{
	return &sides[access_of(record) % 2];
}

/* Return: the index of the set's first slot. */
static inline uint32_t set_of(const struct first_level *level, uint64_t number)
{
	return level->first_slot + ((uint32_t)number & level->set_mask) * level->ways;
}

/* Return: the way that holds @key, or @ways. */
static ALWAYS_INLINE uint32_t way_with(const struct slot *set, uint32_t ways, uint64_t key)
{
	uint32_t way = 0;

	while (way < ways && set[way].key != key)
		way++;
	return way;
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
	const struct first_level *tlb = side_of(simulator->layout.tlbs, record);
	uint64_t key = KEY(record, PAGE_BITS);
	uint32_t first = set_of(tlb, record >> PAGE_BITS), hint;
	uint32_t way = way_with(&simulator->slots[first], tlb->ways, key);
	struct slot *page;

	bring_pages_up_to_date(simulator);
	if (way == tlb->ways)
		way = oldest_way(&simulator->slots[first], tlb->ways);
	hint = (first + way) * HINT_PER_SLOT;
	page = slot_at(simulator, hint);
	if (page->key != key) {
		uint16_t *lines = &simulator->line_hints[(uint16_t)(page->key >> LINE_BITS)];

#pragma GCC unroll 16
		for (size_t i = 0; i < BIT(PAGE_BITS - LINE_BITS); i += 4)
			__builtin_memset(&lines[i], 0, 4 * sizeof(*lines));
		simulator->page_requests[simulator->nr_page_requests++] =
			(record & ADDRESS_MASK) >> PAGE_BITS << REQUEST_SHIFT |
			accesses.requests[access_of(record)];
		page->key = key;
	}
	simulator->page_hints[(uint16_t)(record >> PAGE_BITS)] = (uint16_t)hint;
	return hint;
}

static ALWAYS_INLINE void replace_line(struct pmukit_simulator *simulator, uint64_t record,
				       uint64_t progress, uint32_t page, uint32_t first,
				       uint32_t ways)
{
	uint32_t hint = (first + oldest_way(&simulator->slots[first], ways)) * HINT_PER_SLOT;
	uint64_t *requests = &simulator->line_requests[simulator->nr_line_requests];
	struct slot *line = slot_at(simulator, hint);

	simulator->line_hints[(uint16_t)(record >> LINE_BITS)] = (uint16_t)hint;
	stamp_page(simulator, line);
	requests[0] = (record & KEY_BITS(LINE_BITS) & ADDRESS_MASK) |
		      accesses.requests[access_of(record)];
	requests[1] = line->key | REQUEST_WRITEBACK;
	simulator->nr_line_requests += line->compared == WHEN_DIRTY ? 2 : 1;
	*line = (struct slot){ KEY(record, LINE_BITS), accesses.compared[access_of(record)],
			       progress, page };
}

/* The usual numbers of ways have functions of their own, with no loop and few registers to save. */
static NEVER_INLINE void replace_among_8(struct pmukit_simulator *simulator, uint64_t record,
					 uint64_t progress, uint32_t page, uint32_t first)
{
	replace_line(simulator, record, progress, page, first, 8);
}

static NEVER_INLINE void replace_among_12(struct pmukit_simulator *simulator, uint64_t record,
					  uint64_t progress, uint32_t page, uint32_t first)
{
	replace_line(simulator, record, progress, page, first, 12);
}

static NEVER_INLINE void replace_among(struct pmukit_simulator *simulator, uint64_t record,
				       uint64_t progress, uint32_t page, uint32_t first,
				       uint32_t ways)
{
	replace_line(simulator, record, progress, page, first, ways);
}

static ALWAYS_INLINE void miss(struct pmukit_simulator *simulator, uint64_t record,
			       uint64_t progress, uint32_t page, uint32_t first, uint32_t ways)
{
	if (ways == 12)
		replace_among_12(simulator, record, progress, page, first);
	else if (ways == 8)
		replace_among_8(simulator, record, progress, page, first);
	else
		replace_among(simulator, record, progress, page, first, ways);
}

static inline void hit(struct slot *line, uint64_t record, uint64_t progress, uint32_t page)
{
	line->compared &= accesses.compared[access_of(record)];
	line->used = progress;
	line->page = page;
}

static NEVER_INLINE void search_for_line(struct pmukit_simulator *simulator, uint64_t record,
					 uint64_t progress, uint32_t page, uint32_t first,
					 uint32_t ways)
{
	uint32_t way = way_with(&simulator->slots[first], ways, KEY(record, LINE_BITS));

	if (way == ways) {
		miss(simulator, record, progress, page, first, ways);
		return;
	}
	simulator->line_hints[(uint16_t)(record >> LINE_BITS)] =
		(uint16_t)((first + way) * HINT_PER_SLOT);
	hit(&simulator->slots[first + way], record, progress, page);
}

/*
 * If the hint leads into the right set, but to a line with another hint, then the newest line with
 * this hint has left the set. So have all older ones, and no search is needed.
 */
static ALWAYS_INLINE void touch_line(struct pmukit_simulator *simulator, uint64_t record,
				     uint64_t progress, uint32_t page)
{
	const struct first_level *cache = side_of(simulator->layout.caches, record);
	uint32_t hint = simulator->line_hints[(uint16_t)(record >> LINE_BITS)];
	uint32_t first = set_of(cache, record >> LINE_BITS);
	struct slot *line = slot_at(simulator, hint);
	uint64_t difference = line->key ^ KEY(record, LINE_BITS);

	slot_at(simulator, page)->used = progress;
	if (!difference)
		hit(line, record, progress, page);
	else if (hint / HINT_PER_SLOT - first < cache->ways && (uint16_t)(difference >> LINE_BITS))
		miss(simulator, record, progress, page, first, cache->ways);
	else
		search_for_line(simulator, record, progress, page, first, cache->ways);
}

static NEVER_INLINE void touch_pages(struct pmukit_simulator *simulator, uint64_t record,
				     uint64_t progress)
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

static NEVER_INLINE void touch_slowly(struct pmukit_simulator *simulator, uint64_t record,
				      uint64_t progress)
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

static NEVER_INLINE void rewind_clock(struct pmukit_simulator *simulator)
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

/* Return: false unless the hint leads to the line, and only the order of use changes. */
static ALWAYS_INLINE bool touch_quickly(struct pmukit_simulator *simulator, uint64_t record,
					uint64_t progress, bool quiet)
{
	uint16_t hint = simulator->line_hints[(uint16_t)(record >> LINE_BITS)];
	struct slot *line = slot_at(simulator, hint);

	/* A split access never hits, with its start's hint and its end's address. */
	if (__builtin_expect(!!((quick_end_of(record) ^ line->key) & line->compared), 0))
		return false;
	line->used = progress;
	if (!quiet)
		slot_at(simulator, line->page)->used = progress;
	return true;
}

static inline void keep_progress(struct pmukit_simulator *simulator, uint64_t progress)
{
	simulator->work[PMUKIT_WORK_LOADS_FROM_L1] += (uint32_t)progress;
	simulator->now = (uint32_t)(progress >> TIME_SHIFT);
}

/* Return: the first record that it left, because the quiet had ended. @explanation may be NULL. */
static ALWAYS_INLINE const uint64_t *take(struct pmukit_simulator *simulator, const uint64_t *next,
					  const uint64_t *last, bool quiet,
					  struct explanation *explanation)
{
	uint64_t progress = (uint64_t)simulator->now << TIME_SHIFT;

#pragma GCC unroll 4
	while (next != last) {
		uint64_t record = *next++;

		progress = advance(progress, record);
		if (touch_quickly(simulator, record, progress, quiet))
			continue;
		touch_slowly(simulator, record, progress);
		if (explanation && (simulator->nr_line_requests | simulator->nr_page_requests)) {
			explanation->record = (size_t)(next - 1 - explanation->records);
			pmodel_explain_outer_levels(simulator, explanation);
		}
		if (quiet && !is_quiet(simulator))
			break;
	}
	keep_progress(simulator, progress);
	return next;
}

static ALWAYS_INLINE void take_chunk(struct pmukit_simulator *simulator, const uint64_t *next,
				     size_t count, struct explanation *explanation)
{
	const uint64_t *last = next + count;

	if (is_quiet(simulator))
		next = take(simulator, next, last, true, explanation);
	if (next != last) {
		take(simulator, next, last, false, explanation);
		simulator->since_page_search += (uint32_t)(last - next);
	}
	if (simulator->now > LAST_TICK)
		rewind_clock(simulator);
}

void pmodel_simulate_first_level(struct pmukit_simulator *simulator, const uint64_t *records,
				 size_t count)
{
	take_chunk(simulator, records, count, NULL);
}

void pmodel_explain_first_level(struct pmukit_simulator *simulator, const uint64_t *records,
				size_t count, struct explanation *explanation)
{
	take_chunk(simulator, records, count, explanation);
}

void pmodel_start_first_level(struct pmukit_simulator *simulator)
{
	/* No record's quick end is this: two bytes that end at 0 carry into their size. */
	simulator->slots[0].key = PMUKIT_TOUCH_SIZE(2);
	simulator->slots[0].compared = UINT64_MAX;
}
