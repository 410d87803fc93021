/* SPDX-License-Identifier: MIT */
/*
 * The first-level TLBs. Pages leave a set in the order in which they came, so a hit changes nothing
 * here. A page that leaves has its lines disabled, which sends their next use this way.
 */
#include "simulator.h"

/* A page's hints are changed a word at a time. */
typedef uint64_t __attribute__((may_alias)) hint_word;

#define WORDS_OF_HINTS (LINES_PER_PAGE * sizeof(uint16_t) / sizeof(hint_word))

static ALWAYS_INLINE hint_word *hints_of(struct pmukit_simulator *simulator, enum side side,
					 uint64_t key)
{
	return (hint_word *)(void *)hint_of(simulator, side,
					    key & -(uint64_t)PMUKIT_SIMULATOR_PAGE);
}

static ALWAYS_INLINE void set_enabled(struct pmukit_simulator *simulator, enum side side,
				      uint64_t key, bool enabled)
{
	hint_word *hints = hints_of(simulator, side, key);

#pragma GCC unroll 16
	for (size_t i = 0; i < WORDS_OF_HINTS; i++)
		hints[i] = enabled ? hints[i] & ~HINTS_DISABLED : hints[i] | HINTS_DISABLED;
}

/*
 * This may disable another page's lines too, which does no harm. A key that is 1 short says that
 * the page's hints can be enabled again as they are.
 */
static ALWAYS_INLINE void remove_page(struct pmukit_simulator *simulator, enum side side,
				      uint64_t key)
{
	struct page_hint *page = page_hint_for(simulator, side, key);

	page->key -= page->key == key ? 1 + page->shared : 0;
	set_enabled(simulator, side, key, false);
}

/* Its first word is the way that is next to leave, or 0 for the last. Then come the ways' keys. */
static ALWAYS_INLINE uint64_t *set_of(struct pmukit_simulator *simulator, enum side side,
				      uint64_t address)
{
	const struct first_level *tlbs = simulator->layout.tlbs;

	return simulator->tlbs + simulator->layout.tlb_starts[side] +
	       ((address >> PAGE_BITS) & tlbs[side].set_mask) * (1 + tlbs[side].ways);
}

static ALWAYS_INLINE bool is_in_tlb(struct pmukit_simulator *simulator, enum side side,
				    uint64_t key)
{
	const uint64_t *set = set_of(simulator, side, key);
	bool found = false;

	for (size_t way = 1; way <= simulator->layout.tlbs[side].ways; way++)
		found |= set[way] == key;
	return found;
}

/* Both are read before they are written, which makes two faults. */
static void commit(struct pmukit_simulator *simulator, const struct page_hint *page,
		   const volatile hint_word *hints)
{
	if (!simulator->directory.end)
		pmodel_start_caches(simulator);
	note_written(simulator, page, 2);
	note_written(simulator, (const hint_word *)hints, 2);
	(void)*hints;
}

/*
 * The hints are unused, or may be another page's. Return: whether the page is in the TLB all the
 * same. Two such pages share them: if each wiped them, neither would ever hit.
 */
static NEVER_INLINE bool take_hints(struct pmukit_simulator *simulator, enum side side,
				    uint64_t address)
{
	const uint64_t key = page_key(address);
	struct page_hint *page = page_hint_for(simulator, side, key);
	hint_word *hints = hints_of(simulator, side, key);
	const bool is_there = page->key && is_in_tlb(simulator, side, key);
	uint32_t states;

	if (!page->key)
		commit(simulator, page, hints);
	else if (!is_there)
		pmodel_expect_miss(simulator, address);
	states = pmodel_find_or_add_page(simulator, key);
	*page = (struct page_hint){ key, states + LINES_PER_PAGE - 1 - ((uint32_t)key >> LINE_BITS),
				    is_there };
	if (is_there)
		return true;
		/* As a plain loop this would be a string instruction, which is slow to start. */
#pragma GCC unroll 16
	for (size_t i = 0; i < WORDS_OF_HINTS; i++)
		((volatile hint_word *)hints)[i] = 0;
	return false;
}

static ALWAYS_INLINE void translate(struct pmukit_simulator *simulator, enum side side,
				    uint64_t record, uint64_t *work)
{
	const uint64_t key = page_key(record & RECORD_MASK);
	const unsigned int miss = PMUKIT_WORK_TLB_FETCH_MISSES + 2 * pmodel_asker(record);
	struct page_hint *page = page_hint_for(simulator, side, key);
	uint64_t *set, way, leaving;
	uint32_t place;

	if (__builtin_expect(page->key == key - 1, 1)) {
		page->key = key;
		set_enabled(simulator, side, key, true);
	} else if (take_hints(simulator, side, record & RECORD_MASK)) {
		return;
	}
	set = set_of(simulator, side, key);
	way = set[0] ? set[0] : simulator->layout.tlbs[side].ways;
	set[0] = way - 1;
	leaving = set[way];
	set[way] = key;
	if (leaving)
		remove_page(simulator, side, leaving);
	pmodel_count(simulator, work, miss);
	place = place_of(page, key) + 1;
	if (*state_at(simulator, place) & IN_STLB) {
		*state_at(simulator, place) |= STLB_USED;
		return;
	}
	pmodel_count(simulator, work, miss + 1);
	pmodel_fill_stlb(simulator, key, place);
}

_Static_assert(offsetof(struct page_states, stlb) == LINES_PER_PAGE, "it follows the last line's");

void pmodel_translate_data(struct pmukit_simulator *simulator, uint64_t record, uint64_t *work)
{
	translate(simulator, SIDE_DATA, record, work);
}

void pmodel_translate_code(struct pmukit_simulator *simulator, uint64_t record, uint64_t *work)
{
	translate(simulator, SIDE_CODE, record, work);
}
