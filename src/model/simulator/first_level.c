/* SPDX-License-Identifier: MIT */
/*
 * The first-level caches, for what is not a hit on an enabled line: a miss, a line whose page has
 * left the TLB or whose hint another has taken, and an access across two lines.
 */
#include "simulator.h"

_Static_assert(FIRST_HINT % HINTS_PER_LINE == 0, "an odd hint is a disabled one");
_Static_assert(offsetof(struct pmukit_simulator, places) / sizeof(uint64_t) <= UINT16_MAX,
	       "a hint fits");

static ALWAYS_INLINE uint32_t *place_in_way(struct pmukit_simulator *simulator, size_t hint)
{
	return &simulator->places[(hint - FIRST_HINT) / HINTS_PER_LINE];
}

static struct cached_line empty_way(size_t hint)
{
	return (struct cached_line){ NO_ADDRESS,
				     { .hint = (uint16_t)hint, .stamp = OLDEST_STAMP } };
}

void pmodel_start_caches(struct pmukit_simulator *simulator)
{
	for (enum side side = 0; side < SIDES; side++) {
		const size_t first = FIRST_HINT + side * HINTS_PER_LINE * MAX_L1_LINES;
		const size_t end =
			first + entries_of(&simulator->layout.caches[side]) * HINTS_PER_LINE;

		for (size_t hint = first; hint < end; hint += HINTS_PER_LINE)
			*pmodel_line_at(simulator, hint) = empty_way(hint);
	}
	pmodel_start_directory(simulator);
}

static ALWAYS_INLINE struct cached_line *set_of(struct pmukit_simulator *simulator, enum side side,
						uint64_t address)
{
	const struct first_level *cache = &simulator->layout.caches[side];

	return simulator->lines[side] + ((address >> LINE_BITS) & cache->set_mask) * cache->ways;
}

/* The line at @address must be in the cache. */
static ALWAYS_INLINE struct cached_line *find(struct pmukit_simulator *simulator, enum side side,
					      uint64_t address)
{
	struct cached_line *line =
		pmodel_line_at(simulator, *hint_of(simulator, side, address) & ~1U);

	if (__builtin_expect(line->address == address, 1))
		return line;
	for (line = set_of(simulator, side, address); line->address != address;)
		line++;
	return line;
}

/* Compilers would rather branch, and which way is the older cannot be predicted. */
static ALWAYS_INLINE uint64_t older(uint64_t word, const struct cached_line *line)
{
	__asm__("cmp %1, %0\n\tcmovae %1, %0" : "+r"(word) : "m"(line->use.word) : "cc");
	return word;
}

static ALWAYS_INLINE uint64_t oldest_of_four(const struct cached_line *lines)
{
	return older(older(older(lines[0].use.word, &lines[1]), &lines[2]), &lines[3]);
}

static ALWAYS_INLINE union line_use oldest_use(const struct cached_line *set, size_t ways)
{
	uint64_t oldest;

	if (ways == 8 || ways == 12) {
		oldest = at_most(oldest_of_four(set), oldest_of_four(set + 4));
		return (union line_use){ ways == 8 ? oldest
						   : at_most(oldest, oldest_of_four(set + 8)) };
	}
	oldest = set->use.word;
	for (size_t way = 1; way < ways; way++)
		oldest = older(oldest, &set[way]);
	return (union line_use){ oldest };
}

static ALWAYS_INLINE bool stores(enum side side, uint64_t record)
{
	return side == SIDE_DATA && (record & PMUKIT_TOUCH_STORE);
}

/* Puts the line in its cache, once the outer levels have served it. */
static ALWAYS_INLINE void replace_line(struct pmukit_simulator *simulator, enum side side,
				       uint64_t record, uint32_t place, uint64_t *work)
{
	const union line_use oldest = oldest_use(set_of(simulator, side, line_of(record)),
						 simulator->layout.caches[side].ways);
	struct cached_line *line = pmodel_line_at(simulator, oldest.hint);
	const uint32_t leaving = *place_in_way(simulator, oldest.hint);

	/* A use is written as one word, so that the next search of the set can read it at once. */
	*line = (struct cached_line){
		line_of(record),
		{ (uint64_t)simulator->now << 32 | (uint64_t)oldest.hint << 16 |
		  stores(side, record) },
	};
	*place_in_way(simulator, oldest.hint) = place;
	*hint_of(simulator, side, record) = oldest.hint;
	*state_at(simulator, place) |= in_first_level(side);
	*state_at(simulator, leaving) &= (uint8_t)~in_first_level(side);
	if (side == SIDE_DATA && oldest.dirty)
		pmodel_write_back(simulator, leaving, work);
}

static ALWAYS_INLINE void serve_miss(struct pmukit_simulator *simulator, enum side side,
				     uint64_t record, uint32_t place, uint64_t *work)
{
	const unsigned int miss =
		side == SIDE_CODE ? PMUKIT_WORK_L1_FETCH_MISSES : pmodel_first_miss(record);
	unsigned int missed;

	pmodel_count(simulator, work, miss);
	missed = read_from_l2(simulator, line_of(record), place, work, miss + 1);
	if (record & PMUKIT_TOUCH_FIRST_LOAD) {
		work[PMUKIT_WORK_LOADS_FROM_L1]--;
		pmodel_count(simulator, work, PMUKIT_WORK_LOADS_FROM_L2 + missed);
	}
	if (__builtin_expect((simulator->flags & PMUKIT_SIMULATE_PREFETCHER) != 0, 0))
		pmodel_prefetch(simulator, line_of(record), place, work);
	replace_line(simulator, side, record, place, work);
}

static ALWAYS_INLINE void translate(struct pmukit_simulator *simulator, enum side side,
				    uint64_t record, uint64_t *work)
{
	if (page_hint_for(simulator, side, record)->key == page_key(record & RECORD_MASK))
		return;
	if (side == SIDE_CODE)
		pmodel_translate_code(simulator, record, work);
	else
		pmodel_translate_data(simulator, record, work);
}

static ALWAYS_INLINE void touch_line(struct pmukit_simulator *simulator, enum side side,
				     uint64_t record, uint64_t *work)
{
	struct cached_line *line;
	uint32_t place;

	simulator->now++;
	translate(simulator, side, record, work);
	place = place_of(page_hint_for(simulator, side, record), record);
	if (!(*state_at(simulator, place) & in_first_level(side))) {
		serve_miss(simulator, side, record, place, work);
		return;
	}
	line = find(simulator, side, line_of(record));
	line->use.stamp = simulator->now;
	line->use.dirty |= stores(side, record);
	*hint_of(simulator, side, record) = line->use.hint;
}

/* Return: whether the line was dirty. */
static bool evict_from(struct pmukit_simulator *simulator, enum side side, uint64_t address,
		       uint32_t place)
{
	struct cached_line *gone;
	bool dirty;

	if (!(*state_at(simulator, place) & in_first_level(side)))
		return false;
	gone = find(simulator, side, address);
	dirty = gone->use.dirty;
	*gone = empty_way(gone->use.hint);
	*place_in_way(simulator, gone->use.hint) = 0;
	return dirty;
}

static void evict(struct pmukit_simulator *simulator, uint64_t address, uint32_t place,
		  uint64_t *work)
{
	bool dirty;

	if (!*state_at(simulator, place))
		return;
	dirty = evict_from(simulator, SIDE_DATA, address, place);
	evict_from(simulator, SIDE_CODE, address, place);
	if (pmodel_evict_from_outer_levels(simulator, address, place) || dirty)
		pmodel_count(simulator, work, PMUKIT_WORK_LLC_WRITEBACKS);
	*state_at(simulator, place) = 0;
}

void pmodel_evict(struct pmukit_simulator *simulator, uint64_t address, uint64_t *work)
{
	const uint32_t page = pmodel_find_page(simulator, page_key(line_of(address)));

	if (page)
		evict(simulator, line_of(address), page + (address >> LINE_BITS) % LINES_PER_PAGE,
		      work);
}

/* Stores that follow each other into one line are combined, and written to memory once. */
static NEVER_INLINE void store_past_caches(struct pmukit_simulator *simulator, uint64_t record,
					   uint64_t *work)
{
	const uint64_t combining = line_of(record) + 1;

	translate(simulator, SIDE_DATA, line_of(record) | PMUKIT_TOUCH_STORE, work);
	evict(simulator, line_of(record),
	      place_of(page_hint_for(simulator, SIDE_DATA, record), record), work);
	if (simulator->combining != combining)
		pmodel_count(simulator, work, PMUKIT_WORK_LLC_WRITEBACKS);
	simulator->combining = combining;
}

static void restamp_set(struct cached_line *set, size_t ways)
{
	uint8_t ranks[MAX_WAYS] = { 0 };

	for (size_t way = 0; way < ways; way++)
		for (size_t other = 0; other < ways; other++)
			ranks[way] =
				(uint8_t)(ranks[way] + (set[other].use.word < set[way].use.word));
	for (size_t way = 0; way < ways; way++)
		set[way].use.stamp = OLDEST_STAMP + 1 + ranks[way];
}

void pmodel_wind_clock_back(struct pmukit_simulator *simulator)
{
	for (enum side side = 0; side < SIDES && simulator->directory.end; side++)
		for (uint64_t set = 0; set <= simulator->layout.caches[side].set_mask; set++)
			restamp_set(set_of(simulator, side, set << LINE_BITS),
				    simulator->layout.caches[side].ways);
	simulator->now = OLDEST_STAMP + 1 + MAX_WAYS;
}

static NEVER_INLINE void touch_data(struct pmukit_simulator *simulator, uint64_t record,
				    uint64_t *work)
{
	touch_line(simulator, SIDE_DATA, record, work);
}

static NEVER_INLINE void touch_code(struct pmukit_simulator *simulator, uint64_t record,
				    uint64_t *work)
{
	touch_line(simulator, SIDE_CODE, record, work);
}

static ALWAYS_INLINE void touch_one(struct pmukit_simulator *simulator, uint64_t record,
				    uint64_t *work)
{
	if (record & PMUKIT_TOUCH_FETCH)
		touch_code(simulator, record, work);
	else if (__builtin_expect(!(record & PMUKIT_TOUCH_NON_TEMPORAL), 1))
		touch_data(simulator, record, work);
	else
		store_past_caches(simulator, record, work);
}

static NEVER_INLINE void touch_rarely(struct pmukit_simulator *simulator, uint64_t record,
				      uint64_t *work)
{
	const uint64_t tag = record & ~(RECORD_MASK | PMUKIT_TOUCH_SIZE(PMUKIT_SIMULATOR_LINE));
	const uint64_t halves[] = {
		(record & RECORD_MASK) | tag,
		((record + PMUKIT_SIMULATOR_LINE) & RECORD_MASK) | (tag & ~PMUKIT_TOUCH_FIRST_LOAD),
	};

	if (simulator->now >= CLOCK_LIMIT)
		pmodel_wind_clock_back(simulator);
	for (size_t i = 0; i <= pmodel_crosses_lines(record); i++)
		if (!pmodel_hits(simulator, halves[i]))
			touch_one(simulator, halves[i], work);
}

void pmodel_touch(struct pmukit_simulator *simulator, uint64_t record, uint64_t *work)
{
	if (__builtin_expect(pmodel_crosses_lines(record) || simulator->now >= CLOCK_LIMIT, 0))
		touch_rarely(simulator, record, work);
	else
		touch_one(simulator, record, work);
}
