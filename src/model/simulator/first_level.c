/* SPDX-License-Identifier: MIT */
/*
 * The first-level caches and TLBs, which every record goes through. A hint finds the slot without a
 * search and a time stamp keeps the order of use, so a hit in any way takes no branch. A line has a
 * hint only while its page is in the TLB, so one comparison stands for both.
 */
#include "simulator.h"

/* A record takes this long, for its two lines. A first load takes one more, which counts them. */
#define TICKS_PER_RECORD 2

/* Far short of what 32 bits hold, so that ordinary runs and tests reach it. */
#define LAST_TICK (1 << 22)

/* How many records have their hints read together: as many as the host has registers for. */
#define GROUP 6

/*
 * Only a search of the TLB reads a page's time. After this many records without one, a hit stamps
 * just its line, and pages take their times from their lines when a search comes.
 */
#define QUIET_RECORDS 8192

#define KEY_BITS(low_bits)    ((ADDRESS_MASK | PMUKIT_TOUCH_FETCH) & ~(BIT(low_bits) - 1))
#define KEY(record, low_bits) (((record)&KEY_BITS(low_bits)) | REQUEST_WRITEBACK)

#define WHEN_DIRTY KEY_BITS(LINE_BITS)
#define WHEN_CLEAN (KEY_BITS(LINE_BITS) | PMUKIT_TOUCH_STORE)

static inline struct slot *slot_at(struct pmukit_simulator *simulator, uint64_t hint)
{
	return (struct slot *)((uint64_t *)simulator->slots + hint);
}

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

/* Compilers would load the stamp first, and make one long chain of a tree of these. */
static inline uint64_t older(uint64_t word, const union stamp *stamp)
{
	__asm__("cmp %1, %0\n\tcmovg %1, %0" : "+r"(word) : "m"(stamp->word) : "cc");
	return word;
}

static ALWAYS_INLINE uint64_t oldest_among(const struct slot *set, uint32_t ways)
{
	uint64_t oldest = set->stamp.word;

#pragma GCC unroll 6
	for (uint32_t way = 1; way < ways; way++)
		oldest = older(oldest, &set[way].stamp);
	return oldest;
}

static ALWAYS_INLINE union stamp oldest_of_halves(const struct slot *set, uint32_t half)
{
	int64_t first = (int64_t)oldest_among(set, half);
	int64_t second = (int64_t)oldest_among(set + half, half);

	return (union stamp){ (uint64_t)(first < second ? first : second) };
}

/* The usual numbers of ways take no loop. */
static ALWAYS_INLINE union stamp oldest_stamp(const struct slot *set, uint32_t ways)
{
	if (ways == 12)
		return oldest_of_halves(set, 6);
	return ways == 8 ? oldest_of_halves(set, 4) : (union stamp){ oldest_among(set, ways) };
}

static inline const struct first_level *side_of(const struct first_level sides[2], uint64_t record)
{
	return &sides[access_of(record) % 2];
}

/* Return: the hint of the slot that holds @key, or else of the one that must make room for it. */
static uint32_t search(struct pmukit_simulator *simulator, const struct first_level *level,
		       uint64_t number, uint64_t key)
{
	uint32_t first = level->first_slot + ((uint32_t)number & level->set_mask) * level->ways;
	struct slot *set = &simulator->slots[first];

	for (uint32_t way = 0; way < level->ways; way++) {
		uint32_t hint = (first + way) * HINT_PER_SLOT;

		if (set[way].key == key)
			return hint;
		if (!set[way].key) {
			set[way].stamp.slot = (uint16_t)hint;
			set[way].set = first * HINT_PER_SLOT;
			set[way].ways = level->ways;
			return hint;
		}
	}
	return oldest_stamp(set, level->ways).slot;
}

static inline bool is_quiet(const struct pmukit_simulator *simulator)
{
	return simulator->since_page_search >= QUIET_RECORDS;
}

/* If another page has taken the slot, that came later than the line's last use. */
static inline void stamp_page(struct pmukit_simulator *simulator, union stamp line)
{
	union stamp *page = &slot_at(simulator, line.page)->stamp;

	if (__builtin_expect(page->time < line.time, 0))
		page->time = line.time;
}

static void bring_pages_up_to_date(struct pmukit_simulator *simulator)
{
	if (is_quiet(simulator))
		for (uint32_t i = 1; i < simulator->layout.tlbs[0].first_slot; i++)
			stamp_page(simulator, simulator->slots[i].stamp);
	simulator->since_page_search = 0;
}

static uint32_t find_page(struct pmukit_simulator *simulator, uint64_t record)
{
	uint64_t key = KEY(record, PAGE_BITS);
	struct slot *page;
	uint32_t hint;

	bring_pages_up_to_date(simulator);
	hint = search(simulator, side_of(simulator->layout.tlbs, record), record >> PAGE_BITS, key);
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

static ALWAYS_INLINE void hit(struct slot *line, uint64_t record, uint32_t time, uint32_t page)
{
	line->compared &= accesses.compared[access_of(record)];
	line->stamp.page = (uint16_t)page;
	line->stamp.time = time;
}

static ALWAYS_INLINE void replace(struct pmukit_simulator *simulator, union stamp victim,
				  uint64_t record, uint32_t time, uint32_t page)
{
	uint64_t *requests = &simulator->line_requests[simulator->nr_line_requests];
	struct slot *line = slot_at(simulator, victim.slot);

	simulator->line_hints[(uint16_t)(record >> LINE_BITS)] = victim.slot;
	stamp_page(simulator, victim);
	requests[0] = (record & KEY_BITS(LINE_BITS) & ADDRESS_MASK) |
		      accesses.requests[access_of(record)];
	requests[1] = line->key;
	simulator->nr_line_requests += line->compared == WHEN_DIRTY ? 2 : 1;
	line->key = KEY(record, LINE_BITS);
	line->compared = accesses.compared[access_of(record)];
	line->stamp.page = (uint16_t)page;
	line->stamp.time = time;
}

static NEVER_INLINE void search_for_line(struct pmukit_simulator *simulator, uint64_t record,
					 uint32_t time, uint32_t page)
{
	uint64_t key = KEY(record, LINE_BITS);
	uint32_t hint = search(simulator, side_of(simulator->layout.caches, record),
			       record >> LINE_BITS, key);
	struct slot *line = slot_at(simulator, hint);

	if (line->key != key) {
		replace(simulator, line->stamp, record, time, page);
		return;
	}
	simulator->line_hints[(uint16_t)(record >> LINE_BITS)] = (uint16_t)hint;
	hit(line, record, time, page);
}

/*
 * A hint into this side's cache leads into the right set. If the line there has another hint, then
 * the newest line with this hint has left the set. So have all older ones, and no search is needed.
 */
static ALWAYS_INLINE void touch_line(struct pmukit_simulator *simulator, uint64_t record,
				     uint32_t time, uint32_t page)
{
	struct slot *line =
		slot_at(simulator, simulator->line_hints[(uint16_t)(record >> LINE_BITS)]);
	uint64_t difference = line->key ^ KEY(record, LINE_BITS);

	slot_at(simulator, page)->stamp.time = time;
	if (!difference)
		hit(line, record, time, page);
	else if (difference > ADDRESS_MASK || !(difference & (HINTS - 1) << LINE_BITS))
		search_for_line(simulator, record, time, page);
	else
		replace(simulator, oldest_stamp(slot_at(simulator, line->set), line->ways), record,
			time, page);
}

static NEVER_INLINE void touch_pages(struct pmukit_simulator *simulator, uint64_t record,
				     uint32_t time)
{
	uint64_t end = end_of(record);

	for (;; record = end & ~PMUKIT_TOUCH_FIRST_LOAD, time++) {
		uint32_t page = simulator->page_hints[(uint16_t)(record >> PAGE_BITS)];

		if (slot_at(simulator, page)->key != KEY(record, PAGE_BITS))
			page = find_page(simulator, record);
		touch_line(simulator, record, time, page);
		if (!((record ^ end) & PMUKIT_SIMULATOR_LINE))
			return;
	}
}

static NEVER_INLINE void touch_slowly(struct pmukit_simulator *simulator, uint64_t record,
				      uint32_t time)
{
	uint32_t page = simulator->page_hints[(uint16_t)(record >> PAGE_BITS)];

	if ((record ^ quick_end_of(record)) & PMUKIT_SIMULATOR_LINE ||
	    slot_at(simulator, page)->key != KEY(record, PAGE_BITS))
		touch_pages(simulator, record, time);
	else
		touch_line(simulator, record, time, page);
}

/* Replaces each time by its rank in its set, plus @first. */
static void rewind_level(struct pmukit_simulator *simulator, const struct first_level *level,
			 uint32_t first)
{
	struct slot *set = &simulator->slots[level->first_slot];

	for (uint32_t index = 0; index <= level->set_mask; index++, set += level->ways) {
		uint8_t ranks[MAX_WAYS] = { 0 };

		for (uint32_t way = 0; way < level->ways; way++)
			for (uint32_t other = 0; other < level->ways; other++)
				ranks[way] = (uint8_t)(ranks[way] + (set[other].stamp.time <
								     set[way].stamp.time));
		for (uint32_t way = 0; way < level->ways && set[way].key; way++)
			set[way].stamp.time = first + ranks[way];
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
	simulator->now = 2 * MAX_WAYS;
}

/* Two instructions, where compilers take five. */
static inline uint32_t advance(uint32_t time, uint64_t record)
{
	__asm__("bt %3, %2\n\tadc %1, %0"
		: "+r"(time)
		: "i"(TICKS_PER_RECORD), "r"(record), "i"(__builtin_ctzll(PMUKIT_TOUCH_FIRST_LOAD))
		: "cc");
	return time;
}

/*
 * Return: how many of @count records changed only the order of use. All hints are read before any
 * time is written, or the host would learn to hold each read back until the write before it.
 */
static ALWAYS_INLINE size_t touch_quickly(struct pmukit_simulator *simulator,
					  const uint64_t *records, size_t count, uint32_t *time,
					  bool quiet)
{
	uint64_t hints[GROUP];

#pragma GCC unroll 6
	for (size_t i = 0; i < count; i++) {
		hints[i] = simulator->line_hints[(uint16_t)(records[i] >> LINE_BITS)];
		__asm__ volatile("" : "+r"(hints[i]));
	}
#pragma GCC unroll 6
	for (size_t i = 0; i < count; i++) {
		struct slot *line = slot_at(simulator, hints[i]);

		*time = advance(*time, records[i]);
		/* A split access never hits, with its start's hint and its end's address. */
		if (__builtin_expect(!!((quick_end_of(records[i]) ^ line->key) & line->compared),
				     0))
			return i;
		line->stamp.time = *time;
		if (!quiet)
			slot_at(simulator, line->stamp.page)->stamp.time = *time;
	}
	return count;
}

static ALWAYS_INLINE const uint64_t *touch_all(struct pmukit_simulator *simulator,
					       const uint64_t *next, const uint64_t *last,
					       uint32_t *time, bool quiet,
					       struct explanation *explanation)
{
	while (next != last) {
		if (__builtin_expect(last - next >= GROUP, 1)) {
			size_t hits = touch_quickly(simulator, next, GROUP, time, quiet);

			next += hits;
			if (hits == GROUP)
				continue;
		} else if (touch_quickly(simulator, next, 1, time, quiet)) {
			next++;
			continue;
		}
		touch_slowly(simulator, *next++, *time);
		if (explanation && (simulator->nr_line_requests | simulator->nr_page_requests)) {
			explanation->record = (size_t)(next - 1 - explanation->records);
			pmodel_explain_outer_levels(simulator, explanation);
		}
		if (quiet && !is_quiet(simulator))
			break;
	}
	return next;
}

/* Return: the first record that it left, because the quiet had ended. */
static ALWAYS_INLINE const uint64_t *take(struct pmukit_simulator *simulator, const uint64_t *first,
					  const uint64_t *last, bool quiet,
					  struct explanation *explanation)
{
	uint32_t time = simulator->now;
	const uint64_t *next = touch_all(simulator, first, last, &time, quiet, explanation);

	simulator->work[PMUKIT_WORK_LOADS_FROM_L1] +=
		time - simulator->now - TICKS_PER_RECORD * (uint32_t)(next - first);
	simulator->now = time;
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

static void match_nothing(struct slot *slot)
{
	/* No record's quick end is this: two bytes that end at 0 carry into their size. */
	slot->key = PMUKIT_TOUCH_SIZE(2);
	slot->compared = UINT64_MAX;
}

/* The slot keeps a key, since a search ends at the first that has none, and becomes the oldest. */
bool pmodel_evict_from_first_level(struct pmukit_simulator *simulator, uint64_t address)
{
	bool dirty = false;

	simulator->line_hints[(uint16_t)(address >> LINE_BITS)] = 0;
	for (int side = 0; side < 2; side++) {
		uint64_t key = KEY(address | (side ? PMUKIT_TOUCH_FETCH : 0), LINE_BITS);
		struct slot *line =
			slot_at(simulator, search(simulator, &simulator->layout.caches[side],
						  address >> LINE_BITS, key));

		if (line->key != key)
			continue;
		dirty |= line->compared == WHEN_DIRTY;
		stamp_page(simulator, line->stamp);
		match_nothing(line);
		line->stamp.time = line->stamp.page = 0;
	}
	return dirty;
}

void pmodel_start_first_level(struct pmukit_simulator *simulator)
{
	match_nothing(&simulator->slots[0]);
}
