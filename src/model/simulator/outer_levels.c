/* SPDX-License-Identifier: MIT */
/*
 * The L2, the last-level cache and the second-level TLB, which see only what missed before them.
 * Whether they hold a line is in its state, so their sets only say what is to leave. An *entry* is
 * the place of a state, or 0. Each set has a *hand*: the offset of its entry that is next to leave,
 * or 0 for the first.
 */
#include "simulator.h"

#define ENTRY_BYTES ((uint32_t)sizeof(uint32_t))

#define L2_BITS	 (IN_L2 | L2_USED | L2_DIRTY)
#define LLC_BITS (IN_LLC | LLC_USED | LLC_DIRTY)

size_t pmodel_place_outer_level(struct outer_level *level, size_t offset, uint32_t entries,
				uint32_t ways)
{
	const uint32_t sets = entries / ways;

	level->set_mask = sets - 1;
	level->reciprocal = sets & (sets - 1) ? UINT64_MAX / sets : 0;
	/* Each way's entries lie together, so a small program needs few pages, and a sweep few
	 * lines. */
	level->way_bytes = sets * ENTRY_BYTES;
	level->bytes = ways * level->way_bytes;
	level->hands = (uint32_t)offset;
	level->entries = level->hands + level->way_bytes;
	return level->end = level->entries + level->bytes;
}

static ALWAYS_INLINE uint32_t *entry_at(struct pmukit_simulator *simulator, uint32_t offset)
{
	return place_at(simulator, offset);
}

/* @number is a line's or a page's. */
static ALWAYS_INLINE uint32_t set_of(const struct outer_level *level, uint64_t number)
{
	const uint64_t sets = level->set_mask + UINT64_C(1);
	uint64_t set;

	if (!level->reciprocal)
		return (uint32_t)number & level->set_mask;
	/* With 1 added, the quotient is seldom short, and never by more than 1. */
	set = number -
	      (uint64_t)(__extension__(unsigned __int128)(number + 1) * level->reciprocal >> 64) *
		      sets;
	return (uint32_t)(set < sets ? set : set - sets);
}

static ALWAYS_INLINE uint32_t next_way(const struct outer_level *level, uint32_t offset)
{
	offset += level->way_bytes;
	return offset < level->end ? offset : offset - level->bytes;
}

/* Puts @place in the first entry from the hand on that is not @used. Return: what was there. */
static ALWAYS_INLINE uint32_t fill(struct pmukit_simulator *simulator,
				   const struct outer_level *level, uint64_t number, uint32_t place,
				   uint8_t used)
{
	const uint32_t set = set_of(level, number);
	uint32_t *hand = entry_at(simulator, level->hands) + set;
	uint32_t offset = *hand, leaving;

	/* Hands and entries are read before they are written, which makes two faults. */
	if (__builtin_expect(!offset, 0)) {
		note_written(simulator, hand, 2);
		offset = level->entries + set * ENTRY_BYTES;
	}
	for (; *state_at(simulator, leaving = *entry_at(simulator, offset)) & used;
	     offset = next_way(level, offset))
		*state_at(simulator, leaving) &= (uint8_t)~used;
	if (__builtin_expect(!leaving, 0))
		note_written(simulator, entry_at(simulator, offset), 2);
	*hand = next_way(level, offset);
	*entry_at(simulator, offset) = place;
	return leaving;
}

/* Return: the state that it had. */
static ALWAYS_INLINE uint8_t take_from(struct pmukit_simulator *simulator, uint32_t place,
				       uint8_t bits)
{
	const uint8_t state = *state_at(simulator, place);

	*state_at(simulator, place) = state & (uint8_t)~bits;
	return state;
}

void pmodel_fill_stlb(struct pmukit_simulator *simulator, uint64_t address, uint32_t place)
{
	take_from(simulator,
		  fill(simulator, &simulator->layout.stlb, address >> PAGE_BITS, place, STLB_USED),
		  IN_STLB);
	*state_at(simulator, place) = IN_STLB;
}

static ALWAYS_INLINE void prefetch_leaving(struct pmukit_simulator *simulator,
					   const struct outer_level *level, uint64_t address)
{
	const uint32_t hand = level->hands + set_of(level, address >> LINE_BITS) * ENTRY_BYTES;
	const uint32_t entry = is_written(simulator, hand) ? *entry_at(simulator, hand) : 0;

	if (is_written(simulator, entry))
		__builtin_prefetch(state_at(simulator, *entry_at(simulator, entry)));
}

void pmodel_expect_miss(struct pmukit_simulator *simulator, uint64_t address)
{
	if (simulator->flags & PMUKIT_SIMULATE_LRU_LLC)
		return;
	prefetch_leaving(simulator, &simulator->layout.llc, address);
	prefetch_leaving(simulator, &simulator->layout.l2, address);
}

/* An LLC that is LRU has no hands. Each set's entries lie together, the newest first. */
static uint32_t *ordered_set(struct pmukit_simulator *simulator, uint64_t address, size_t *ways)
{
	const struct outer_level *llc = &simulator->layout.llc;
	uint32_t *set;

	*ways = llc->bytes / llc->way_bytes;
	set = entry_at(simulator, llc->entries) + set_of(llc, address >> LINE_BITS) * *ways;
	return set;
}

/* Return: what has left the set: the oldest, or @place if it was there. */
static NEVER_INLINE uint32_t put_first(struct pmukit_simulator *simulator, uint64_t address,
				       uint32_t place)
{
	size_t ways;
	uint32_t *entry = ordered_set(simulator, address, &ways), moving = place;

	do {
		const uint32_t there = *entry;

		if (!there)
			note_written(simulator, entry, 2);
		*entry++ = moving;
		moving = there;
	} while (--ways && moving && moving != place);
	return moving;
}

static bool llc_is_lru(const struct pmukit_simulator *simulator)
{
	return __builtin_expect((simulator->flags & PMUKIT_SIMULATE_LRU_LLC) != 0, 0);
}

/* Return: whether the line that has made room was dirty. */
static ALWAYS_INLINE bool fill_llc(struct pmukit_simulator *simulator, uint64_t address,
				   uint32_t place)
{
	const uint32_t leaving = llc_is_lru(simulator)
					 ? put_first(simulator, address, place)
					 : fill(simulator, &simulator->layout.llc,
						address >> LINE_BITS, place, LLC_USED);

	*state_at(simulator, place) |= IN_LLC;
	return take_from(simulator, leaving, LLC_BITS) & LLC_DIRTY;
}

/*
 * Until a line leaves the L2, all that reaches the LLC is new to it. So those lines are only
 * listed, and a brief thread is spared the LLC's pages.
 */
static NEVER_INLINE void start_using_llc(struct pmukit_simulator *simulator)
{
	const uint32_t *deferred = place_at(simulator, simulator->layout.deferred);

	simulator->llc_is_in_use = true;
	for (size_t i = 0; i < simulator->nr_deferred; i++)
		fill_llc(simulator, pmodel_line_with(simulator, deferred[i]), deferred[i]);
}

/* @leaving has made room for the line in the L2. Return: whether the LLC need not hear of it yet.
 */
static ALWAYS_INLINE bool defer(struct pmukit_simulator *simulator, uint32_t place,
				uint32_t leaving)
{
	uint32_t *next = (uint32_t *)place_at(simulator, simulator->layout.deferred) +
			 simulator->nr_deferred;

	if (leaving || simulator->nr_deferred == MAX_DEFERRED) {
		start_using_llc(simulator);
		return false;
	}
	note_written(simulator, next, 1);
	*next = place;
	simulator->nr_deferred++;
	return true;
}

static ALWAYS_INLINE void write_back_from_l2(struct pmukit_simulator *simulator, uint32_t place,
					     uint64_t *work)
{
	pmodel_count(simulator, work, PMUKIT_WORK_L2_WRITEBACKS);
	if (*state_at(simulator, place) & IN_LLC)
		*state_at(simulator, place) |= LLC_DIRTY;
	else
		pmodel_count(simulator, work, PMUKIT_WORK_LLC_WRITEBACKS);
}

bool pmodel_read_from_llc(struct pmukit_simulator *simulator, uint64_t address, uint32_t place,
			  uint64_t *work, unsigned int miss)
{
	const uint32_t leaving =
		fill(simulator, &simulator->layout.l2, address >> LINE_BITS, place, L2_USED);
	const bool hits = *state_at(simulator, place) & IN_LLC;

	*state_at(simulator, place) |= IN_L2;
	pmodel_count(simulator, work, miss);
	if (!hits) {
		pmodel_count(simulator, work, miss + 1);
		if ((simulator->llc_is_in_use || !defer(simulator, place, leaving)) &&
		    fill_llc(simulator, address, place))
			pmodel_count(simulator, work, PMUKIT_WORK_LLC_WRITEBACKS);
	} else if (llc_is_lru(simulator)) {
		put_first(simulator, address, place);
	} else {
		*state_at(simulator, place) |= LLC_USED;
	}
	if (take_from(simulator, leaving, L2_BITS) & L2_DIRTY)
		write_back_from_l2(simulator, leaving, work);
	return !hits;
}

void pmodel_prefetch(struct pmukit_simulator *simulator, uint64_t address, uint32_t place,
		     uint64_t *work)
{
	const int direction = pmodel_follow_stream(&simulator->prefetcher, address >> LINE_BITS);

	for (int64_t ahead = 1; direction && ahead <= PREFETCH_DISTANCE; ahead++) {
		const uint64_t wanted =
			address + (uint64_t)(ahead * direction * PMUKIT_SIMULATOR_LINE);

		if (page_key(wanted) == page_key(address))
			read_from_l2(simulator, wanted, place + (uint32_t)(ahead * direction), work,
				     PMUKIT_WORK_L2_PREFETCH_MISSES);
	}
}

void pmodel_write_back(struct pmukit_simulator *simulator, uint32_t place, uint64_t *work)
{
	pmodel_count(simulator, work, PMUKIT_WORK_L1_WRITEBACKS);
	if (__builtin_expect((*state_at(simulator, place) & IN_L2) != 0, 1))
		*state_at(simulator, place) |= L2_DIRTY;
	else
		write_back_from_l2(simulator, place, work);
}

/* The line must be in the level. Ways that have never been used come after it. */
static void empty_entry(struct pmukit_simulator *simulator, const struct outer_level *level,
			uint64_t address, uint32_t place)
{
	uint32_t offset = level->entries + set_of(level, address >> LINE_BITS) * ENTRY_BYTES;

	while (*entry_at(simulator, offset) != place)
		offset += level->way_bytes;
	*entry_at(simulator, offset) = 0;
}

static void remove_from_ordered_set(struct pmukit_simulator *simulator, uint64_t address,
				    uint32_t place)
{
	size_t ways, way = 0;
	uint32_t *set = ordered_set(simulator, address, &ways);

	while (set[way] != place)
		way++;
	for (; way + 1 < ways && set[way + 1]; way++)
		set[way] = set[way + 1];
	set[way] = 0;
}

bool pmodel_evict_from_outer_levels(struct pmukit_simulator *simulator, uint64_t address,
				    uint32_t place)
{
	uint8_t state;

	if (!simulator->llc_is_in_use)
		start_using_llc(simulator);
	state = take_from(simulator, place, L2_BITS | LLC_BITS);
	if (state & IN_L2)
		empty_entry(simulator, &simulator->layout.l2, address, place);
	if ((state & IN_LLC) && llc_is_lru(simulator))
		remove_from_ordered_set(simulator, address, place);
	else if (state & IN_LLC)
		empty_entry(simulator, &simulator->layout.llc, address, place);
	return state & (L2_DIRTY | LLC_DIRTY);
}
