/* SPDX-License-Identifier: MIT */
/* What the simulator's own files share. */
#ifndef MODEL_SIMULATOR_SIMULATOR_H
#define MODEL_SIMULATOR_SIMULATOR_H

#include "../common.h"
#include "state.h"

#pragma GCC visibility push(hidden)

#define MAX_L1_BYTES	(MAX_L1_LINES << LINE_BITS)
#define MAX_CACHE_BYTES (1 << 30)
#define MAX_STLB_PAGES	(1 << 20)

#define HINTS_PER_LINE (sizeof(struct cached_line) / sizeof(uint64_t))

/*
 * A hint that is not set leads to the first, and a disabled one to a word with a stamp, which is
 * never below the second. Neither is near any address, nor what a program is likely to prefetch.
 */
#define NO_ADDRESS   UINT64_C(0x2d8f3b61c94a7e00)
#define OLDEST_STAMP UINT32_C(0x3a5c96e1)

/* The first winding comes early, so that ordinary runs and tests reach it. */
#define FIRST_STAMP (CLOCK_LIMIT - (1 << 22))

/* In lines: the longest step of a stream, and how far ahead it is read. */
#define PREFETCH_DISTANCE 2

static inline size_t whole_pages(size_t size)
{
	return (size + PMUKIT_SIMULATOR_PAGE - 1) / PMUKIT_SIMULATOR_PAGE * PMUKIT_SIMULATOR_PAGE;
}

static inline uint64_t *written_bits(struct pmukit_simulator *simulator, size_t offset)
{
	return (uint64_t *)((char *)simulator + simulator->layout.written) +
	       (offset >> PAGE_BITS) / 64;
}

static inline bool is_written(struct pmukit_simulator *simulator, size_t offset)
{
	return *written_bits(simulator, offset) & BIT((offset >> PAGE_BITS) % 64);
}

/* @place is written now, or soon. If its page is new, that costs a host so many @faults. */
static inline void note_written(struct pmukit_simulator *simulator, const void *place,
				uint32_t faults)
{
	const size_t offset = (size_t)((const char *)place - (char *)simulator);

	if (is_written(simulator, offset))
		return;
	*written_bits(simulator, offset) |= BIT((offset >> PAGE_BITS) % 64);
	simulator->nr_written++;
	simulator->page_faults += faults;
}

static inline void *place_at(struct pmukit_simulator *simulator, size_t offset)
{
	return (char *)simulator + offset;
}

static inline uint64_t line_of(uint64_t record)
{
	return record & RECORD_MASK & -(uint64_t)PMUKIT_SIMULATOR_LINE;
}

static inline uint64_t page_key(uint64_t address)
{
	return address | (PMUKIT_SIMULATOR_PAGE - 1);
}

static inline struct page_hint *page_hint_for(struct pmukit_simulator *simulator, enum side side,
					      uint64_t address)
{
	const uint64_t page = address >> PAGE_BITS;

	return side == SIDE_CODE ? &simulator->code_pages[page % CODE_PAGE_HINTS]
				 : &simulator->data_pages[page % DATA_PAGE_HINTS];
}

static inline uint16_t *hint_of(struct pmukit_simulator *simulator, enum side side,
				uint64_t address)
{
	return side == SIDE_CODE ? &simulator->code_hints[(address >> LINE_BITS) % CODE_HINTS]
				 : &simulator->data_hints[(address >> LINE_BITS) % DATA_HINTS];
}

/* Return: the place of the state of the line at @address, which is in @page. */
static inline uint32_t place_of(const struct page_hint *page, uint64_t address)
{
	return page->states + ((uint32_t)address >> LINE_BITS);
}

static inline uint8_t *state_at(struct pmukit_simulator *simulator, uint32_t place)
{
	return place_at(simulator, place);
}

static inline uint8_t in_first_level(enum side side)
{
	return side == SIDE_CODE ? IN_L1I : IN_L1D;
}

static inline size_t entries_of(const struct first_level *level)
{
	return (level->set_mask + (size_t)1) * level->ways;
}

/* A page hint's key that is no page's. */
#define NO_KEY 1

/*
 * directory.c. Lays out what follows layout->written, for as many pages as are ever @held. Return:
 * the end.
 */
size_t pmodel_place_directory(struct layout *layout, size_t held);
void pmodel_start_directory(struct pmukit_simulator *simulator);

/* Return: the place of the states of @key's page. If it has none the first gives 0. */
uint32_t pmodel_find_page(struct pmukit_simulator *simulator, uint64_t key);
uint32_t pmodel_find_or_add_page(struct pmukit_simulator *simulator, uint64_t key);

/* Return: the address of the line whose state is at @place. */
uint64_t pmodel_line_with(struct pmukit_simulator *simulator, uint32_t place);

/* first_level.c. This waits for the first reference, which a predictor alone never has. */
void pmodel_start_caches(struct pmukit_simulator *simulator);

/* tlb.c. The words of the simulator's tlbs[] that a first-level TLB takes. */
static inline size_t words_in_tlb(const struct first_level *tlb)
{
	return (tlb->set_mask + (size_t)1) * (1 + tlb->ways);
}

/* Takes a page through the TLBs, if its hint does not say that it is in the first. */
void pmodel_translate_data(struct pmukit_simulator *simulator, uint64_t record, uint64_t *work);
void pmodel_translate_code(struct pmukit_simulator *simulator, uint64_t record, uint64_t *work);

/* outer_levels.c. Return: the level's end. */
size_t pmodel_place_outer_level(struct outer_level *level, size_t offset, uint32_t entries,
				uint32_t ways);

/* In these, @place is that of the state of the line or the page at @address. */
void pmodel_fill_stlb(struct pmukit_simulator *simulator, uint64_t address, uint32_t place);

/* Has the host fetch what a miss will need, so that its own cache misses overlap. */
void pmodel_expect_miss(struct pmukit_simulator *simulator, uint64_t address);

/* The L2 has had a miss of kind @miss. Return: whether the LLC has one too. */
bool pmodel_read_from_llc(struct pmukit_simulator *simulator, uint64_t address, uint32_t place,
			  uint64_t *work, unsigned int miss);
void pmodel_prefetch(struct pmukit_simulator *simulator, uint64_t address, uint32_t place,
		     uint64_t *work);

/* Return: whether the line was dirty. */
bool pmodel_evict_from_outer_levels(struct pmukit_simulator *simulator, uint64_t address,
				    uint32_t place);

/* Return: how many of the L2 and the LLC miss. The first of those misses is of kind @miss. */
static ALWAYS_INLINE unsigned int read_from_l2(struct pmukit_simulator *simulator, uint64_t address,
					       uint32_t place, uint64_t *work, unsigned int miss)
{
	if (!(*state_at(simulator, place) & IN_L2))
		return 1U + pmodel_read_from_llc(simulator, address, place, work, miss);
	*state_at(simulator, place) |= L2_USED;
	return 0;
}

/* prefetcher.c. Notes a request for @line. Return: 1 or -1 if it steps up or down a stream, or 0.
 */
int pmodel_follow_stream(struct prefetcher *prefetcher, uint64_t line);

/* predictor.c. The second returns the kind of miss that a record of the branch stream is, or 0. */
void pmodel_start_predictor(struct pmukit_simulator *simulator);
unsigned int pmodel_predict(struct pmukit_simulator *simulator, uint64_t record);

#pragma GCC visibility pop

#endif
