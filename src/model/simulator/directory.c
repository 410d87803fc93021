/* SPDX-License-Identifier: MIT */
/*
 * The directory: a hash table of the states of lines, a page at a time. Nothing tells it when a
 * page's last line leaves. It is swept for such pages whenever it has grown by a quarter.
 */
#include "simulator.h"

#define FIRST_BUCKETS (PMUKIT_SIMULATOR_PAGE / sizeof(uint32_t))

/* The least that it may grow between two sweeps, as far as there is room. */
#define FEW_PAGES 1024

#define PAGE_BYTES ((uint32_t)sizeof(struct page_states))

static size_t buckets_for(size_t pages)
{
	size_t buckets = FIRST_BUCKETS;

	while (buckets < pages)
		buckets *= 2;
	return buckets;
}

size_t pmodel_place_directory(struct layout *layout, size_t held)
{
	const size_t pages = held + held / 8 + 1;
	const size_t bucket_bytes = buckets_for(pages) * sizeof(uint32_t);
	const size_t others = layout->written + bucket_bytes + pages * PAGE_BYTES;
	/* The bits have pages of their own to cover, which are fewer than 1 in 1,024. */
	const size_t words_of_bits = ((others + others / 1024) >> PAGE_BITS) / 64 + 2;

	layout->buckets = (uint32_t)whole_pages(layout->written + words_of_bits * sizeof(uint64_t));
	layout->pages = (uint32_t)(layout->buckets + bucket_bytes);
	return layout->pages + pages * PAGE_BYTES;
}

static struct page_states *page_at(struct pmukit_simulator *simulator, uint32_t place)
{
	return place_at(simulator, place);
}

/* By the top bits of this product, the pages of an array seldom share a bucket. */
static uint32_t *bucket_for(struct pmukit_simulator *simulator, uint64_t key)
{
	const uint64_t hash = (key >> PAGE_BITS) * UINT64_C(0x9e3779b97f4a7c15) >> 32;

	return (uint32_t *)place_at(simulator, simulator->layout.buckets) +
	       (hash * simulator->directory.nr_buckets >> 32);
}

static void add_to_bucket(struct pmukit_simulator *simulator, uint32_t place)
{
	struct page_states *page = page_at(simulator, place);
	uint32_t *bucket = bucket_for(simulator, page->key);

	page->next = *bucket;
	*bucket = place;
}

static void rehash(struct pmukit_simulator *simulator, size_t count)
{
	uint32_t *buckets = place_at(simulator, simulator->layout.buckets);

	for (size_t i = 0; i < count; i += FIRST_BUCKETS)
		note_written(simulator, &buckets[i], 1);
	__builtin_memset(buckets, 0, count * sizeof(*buckets));
	simulator->directory.nr_buckets = (uint32_t)count;
	for (uint32_t place = simulator->layout.pages; place < simulator->directory.end;
	     place += PAGE_BYTES)
		if (page_at(simulator, place)->key)
			add_to_bucket(simulator, place);
}

static void plan_next_sweep(struct pmukit_simulator *simulator, size_t held)
{
	const struct layout *layout = &simulator->layout;
	const size_t pages =
		at_most(held + held / 4 + FEW_PAGES, (layout->size - layout->pages) / PAGE_BYTES);

	simulator->directory.sweep_at = (uint32_t)(layout->pages + pages * PAGE_BYTES);
	if (pages > simulator->directory.nr_buckets)
		rehash(simulator, buckets_for(pages));
}

void pmodel_start_directory(struct pmukit_simulator *simulator)
{
	simulator->directory.end = simulator->layout.pages;
	plan_next_sweep(simulator, 0);
}

static bool is_empty(const struct page_states *page)
{
	uint64_t any = page->stlb, word;

	for (size_t line = 0; line < LINES_PER_PAGE && !any; line += sizeof(word)) {
		__builtin_memcpy(&word, &page->lines[line], sizeof(word));
		any = word;
	}
	return !any;
}

/* It may still be in a first-level TLB, where it will be found by a search. */
static void make_spare(struct pmukit_simulator *simulator, uint32_t place)
{
	struct page_states *page = page_at(simulator, place);
	uint32_t *link = bucket_for(simulator, page->key);

	while (*link != place)
		link = &page_at(simulator, *link)->next;
	*link = page->next;
	for (enum side side = 0; side < SIDES; side++) {
		struct page_hint *hint = page_hint_for(simulator, side, page->key);

		/* To read a hint that has never been written could be a fault. */
		if (is_written(simulator, (size_t)((char *)hint - (char *)simulator)) &&
		    hint->key && page_key(hint->key) == page->key)
			hint->key = NO_KEY;
	}
	page->key = 0;
	page->next = simulator->directory.spare;
	simulator->directory.spare = place;
}

/* None is spare before this. */
static NEVER_INLINE void sweep(struct pmukit_simulator *simulator)
{
	size_t held = 0;

	for (uint32_t place = simulator->layout.pages; place < simulator->directory.end;
	     place += PAGE_BYTES)
		if (is_empty(page_at(simulator, place)))
			make_spare(simulator, place);
		else
			held++;
	plan_next_sweep(simulator, held);
}

static uint32_t new_page(struct pmukit_simulator *simulator)
{
	struct directory *directory = &simulator->directory;
	uint32_t place;

	if (!directory->spare && directory->end >= directory->sweep_at)
		sweep(simulator);
	if ((place = directory->spare)) {
		directory->spare = page_at(simulator, place)->next;
		return place;
	}
	place = directory->end;
	directory->end += PAGE_BYTES;
	note_written(simulator, &page_at(simulator, place)->key, 1);
	return place;
}

uint32_t pmodel_find_page(struct pmukit_simulator *simulator, uint64_t key)
{
	uint32_t place = simulator->directory.end ? *bucket_for(simulator, key) : 0;

	while (place && page_at(simulator, place)->key != key)
		place = page_at(simulator, place)->next;
	return place;
}

uint32_t pmodel_find_or_add_page(struct pmukit_simulator *simulator, uint64_t key)
{
	uint32_t place = pmodel_find_page(simulator, key);

	if (place)
		return place;
	place = new_page(simulator);
	page_at(simulator, place)->key = key;
	add_to_bucket(simulator, place);
	return place;
}

uint64_t pmodel_line_with(struct pmukit_simulator *simulator, uint32_t place)
{
	const uint32_t line = (place - simulator->layout.pages) % PAGE_BYTES;

	return page_at(simulator, place - line)->key + 1 - PMUKIT_SIMULATOR_PAGE +
	       (uint64_t)line * PMUKIT_SIMULATOR_LINE;
}
