/* SPDX-License-Identifier: MIT */
/* Lays a simulator out in its storage, and serves the library's calls. */
#include "simulator.h"

static struct first_level shape_of(uint32_t entries, uint32_t ways)
{
	return (struct first_level){ entries / ways - 1, ways };
}

static size_t entries_in(const struct pmukit_simulator_options *options)
{
	return (((size_t)options->l1i.bytes + options->l1d.bytes + options->l2.bytes +
		 options->llc.bytes) >>
		LINE_BITS) +
	       options->stlb.entries;
}

/* Return: the size of the whole simulator. */
static size_t lay_out(const struct pmukit_simulator_options *options, struct layout *layout)
{
	size_t size = pmodel_place_outer_level(&layout->l2, OUTER_LEVELS_AT,
					       options->l2.bytes >> LINE_BITS, options->l2.ways);

	layout->caches[SIDE_DATA] = shape_of(options->l1d.bytes >> LINE_BITS, options->l1d.ways);
	layout->caches[SIDE_CODE] = shape_of(options->l1i.bytes >> LINE_BITS, options->l1i.ways);
	layout->tlbs[SIDE_DATA] = shape_of(options->dtlb.entries, options->dtlb.ways);
	layout->tlbs[SIDE_CODE] = shape_of(options->itlb.entries, options->itlb.ways);
	layout->tlb_starts[SIDE_CODE] = (uint32_t)words_in_tlb(&layout->tlbs[SIDE_DATA]);
	size = pmodel_place_outer_level(&layout->stlb, size, options->stlb.entries,
					options->stlb.ways);
	layout->deferred = whole_pages(size);
	size = pmodel_place_outer_level(&layout->llc,
					layout->deferred + MAX_DEFERRED * sizeof(uint32_t),
					options->llc.bytes >> LINE_BITS, options->llc.ways);
	layout->written = whole_pages(size);
	return layout->size = pmodel_place_directory(layout, entries_in(options));
}

size_t pmukit_simulator_size(const struct pmukit_simulator_options *options)
{
	struct layout layout;

	return pmukit_simulator_check(options) ? 0 : lay_out(options, &layout);
}

size_t pmodel_size_before_pages(const struct pmukit_simulator_options *options)
{
	struct layout layout;

	lay_out(options, &layout);
	return layout.pages;
}

static void start(struct pmukit_simulator *simulator)
{
	simulator->no_line = (struct cached_line){ NO_ADDRESS, { NO_ADDRESS } };
	simulator->now = FIRST_STAMP;
	pmodel_start_predictor(simulator);
}

#define UP_TO(first, member, count)                                          \
	((struct extent){ offsetof(struct pmukit_simulator, first),          \
			  (size_t)((const char *)&simulator->member[count] - \
				   (const char *)&simulator->first) })

void pmodel_first_level_extents(const struct pmukit_simulator *simulator,
				struct extent extents[FIRST_LEVEL_EXTENTS])
{
	const struct layout *layout = &simulator->layout;

	extents[EXTENT_HEAD] = UP_TO(no_line, lines, 0);
	for (enum side side = 0; side < SIDES; side++) {
		const size_t first = side * (size_t)MAX_L1_LINES;
		const size_t count = entries_of(&layout->caches[side]);

		extents[EXTENT_LINES + side] =
			(struct extent){ offsetof(struct pmukit_simulator, lines) +
						 first * sizeof(struct cached_line),
					 count * sizeof(struct cached_line) };
		extents[EXTENT_PLACES + side] =
			(struct extent){ offsetof(struct pmukit_simulator, places) +
						 first * sizeof(uint32_t),
					 count * sizeof(uint32_t) };
	}
	extents[EXTENT_TLBS] = UP_TO(
		layout, tlbs, words_in_tlb(&layout->tlbs[0]) + words_in_tlb(&layout->tlbs[1]));
	extents[EXTENT_PREDICTOR] = UP_TO(directions, targets, TARGETS);
	extents[EXTENT_WRITTEN] =
		(struct extent){ layout->written, layout->buckets - layout->written };
}

void pmodel_make_cold(struct pmukit_simulator *simulator)
{
	const struct layout layout = simulator->layout;
	const uint32_t flags = simulator->flags, nr_written = simulator->nr_written;
	const uint64_t *written = (uint64_t *)((char *)simulator + layout.written);
	struct extent extents[FIRST_LEVEL_EXTENTS];

	pmodel_first_level_extents(simulator, extents);
	for (size_t i = 0; i < EXTENT_WRITTEN; i++)
		__builtin_memset((char *)simulator + extents[i].offset, 0, extents[i].size);
	for (size_t word = 0; word < (layout.size >> PAGE_BITS) / 64 + 1; word++)
		for (uint64_t bits = written[word]; bits; bits &= bits - 1)
			__builtin_memset(
				(char *)simulator +
					((word * 64 + (size_t)__builtin_ctzll(bits)) << PAGE_BITS),
				0, PMUKIT_SIMULATOR_PAGE);
	simulator->layout = layout;
	simulator->flags = flags;
	simulator->nr_written = nr_written;
	start(simulator);
}

int pmukit_simulator_init(struct pmukit_simulator *simulator, size_t size,
			  const struct pmukit_simulator_options *options)
{
	size_t needed = pmukit_simulator_size(options);

	if (!needed)
		return -PMUKIT_MODEL_EOPTIONS;
	if (!simulator || size < needed || (uintptr_t)simulator % 8)
		return -PMUKIT_MODEL_ESTORAGE;
	lay_out(options, &simulator->layout);
	start(simulator);
	simulator->flags = options->flags;
	return 0;
}

void pmukit_simulator_set_prefetcher(struct pmukit_simulator *simulator, bool on)
{
	simulator->flags &= ~(uint32_t)PMUKIT_SIMULATE_PREFETCHER;
	simulator->flags |= on ? PMUKIT_SIMULATE_PREFETCHER : 0;
}

static void hand_over(struct pmukit_simulator *simulator, uint64_t *work, size_t kinds)
{
	for (size_t kind = FIRST_SIMULATED; kind < PMUKIT_WORK_KINDS; kind++) {
		if (kind < kinds)
			work[kind] += simulator->work[kind];
		simulator->work[kind] = 0;
	}
}

void pmukit_simulator_feed(struct pmukit_simulator *simulator, const uint64_t *records,
			   size_t count, uint64_t *work, size_t kinds)
{
	pmukit_simulator_explain(simulator, records, count, work, kinds, NULL, NULL);
}

void pmukit_simulator_feed_branches(struct pmukit_simulator *simulator, const uint64_t *records,
				    size_t count, uint64_t *work, size_t kinds)
{
	if (!(simulator->flags & PMUKIT_SIMULATE_BRANCHES))
		return;
	/* What is no miss goes to kind 0, which is not handed over. */
	for (size_t i = 0; i < count; i++)
		simulator->work[pmodel_predict(simulator, records[i])]++;
	hand_over(simulator, work, kinds);
}

void pmukit_simulator_evict(struct pmukit_simulator *simulator, uint64_t address, uint64_t *work,
			    size_t kinds)
{
	if (!(simulator->flags & PMUKIT_SIMULATE_CACHES))
		return;
	pmodel_evict(simulator, address, simulator->work);
	hand_over(simulator, work, kinds);
}

/* scripts/stack-depth.awk knows a call to the host by its being through a member. */
struct listener {
	void (*caused)(void *context, size_t record, unsigned int kind);
	void *context;
};

void pmukit_simulator_explain(struct pmukit_simulator *simulator, const uint64_t *records,
			      size_t count, uint64_t *work, size_t kinds,
			      void (*caused)(void *context, size_t record, unsigned int kind),
			      void *context)
{
	const struct listener host = { caused, context };
	uint64_t loads = 0;
	bool missed = false;

	if (!(simulator->flags & PMUKIT_SIMULATE_CACHES))
		return;
	simulator->kept_causes = caused ? UINT32_MAX : 0;
	for (size_t i = 0; i < count; i++) {
		loads += !!(records[i] & PMUKIT_TOUCH_FIRST_LOAD);
		if (__builtin_expect(pmodel_hits(simulator, records[i]), 1))
			continue;
		missed = true;
		simulator->nr_causes = 0;
		pmodel_touch(simulator, records[i], simulator->work);
		for (uint32_t cause = 0; caused && cause < simulator->nr_causes; cause++)
			if (simulator->causes[cause] < kinds)
				host.caused(host.context, i, simulator->causes[cause]);
	}
	if (kinds > PMUKIT_WORK_LOADS_FROM_L1)
		work[PMUKIT_WORK_LOADS_FROM_L1] += loads;
	if (missed)
		hand_over(simulator, work, kinds);
}

/* Return: the record of the branch whose target is at @at, if this call has it. */
static size_t branch_before(const uint64_t *records, size_t at)
{
	for (size_t i = at; i--;)
		if (records[i] >= PMUKIT_TOUCH_BRANCH(PMUKIT_WORK_JUMP))
			return i;
	return at;
}

void pmukit_simulator_explain_branches(struct pmukit_simulator *simulator, const uint64_t *records,
				       size_t count, uint64_t *work, size_t kinds,
				       void (*caused)(void *context, size_t record,
						      unsigned int kind),
				       void *context)
{
	const struct listener host = { caused, context };
	bool missed = false;

	if (!(simulator->flags & PMUKIT_SIMULATE_BRANCHES))
		return;
	for (size_t i = 0; i < count; i++) {
		const unsigned int miss = pmodel_predict(simulator, records[i]);

		if (!miss)
			continue;
		missed = true;
		simulator->work[miss]++;
		if (miss < kinds)
			host.caused(host.context,
				    miss < PMUKIT_WORK_INDIRECT_JUMP_MISSES
					    ? i
					    : branch_before(records, i),
				    miss);
	}
	if (missed)
		hand_over(simulator, work, kinds);
}
