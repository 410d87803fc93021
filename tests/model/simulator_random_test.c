/* SPDX-License-Identifier: MIT */
/* The fast simulator gives exactly the counts of the plain one, whatever it is fed. */
#include "reference_simulator.h"
#include "simulated.h"

#define RECORDS 20000
#define REGIONS 8

static uint64_t records[RECORDS], seed;

static uint64_t any_bits(void)
{
	return (uint64_t)draw(&seed, BIT(31)) << 42 ^ (uint64_t)draw(&seed, BIT(31)) << 21 ^
	       draw(&seed, BIT(31));
}

static uint32_t any_ways(void)
{
	static const uint32_t ways[] = { 1, 2, 3, 4, 6, 8, 8, 12, 12, 20, 128 };

	return ways[draw(&seed, ARRAY_SIZE(ways))];
}

static struct pmukit_simulator_cache cache_with(uint32_t sets)
{
	uint32_t ways = any_ways();

	return (struct pmukit_simulator_cache){ 64 * sets * ways, ways };
}

static struct pmukit_simulator_tlb tlb_with(uint32_t sets)
{
	uint32_t ways = any_ways();

	return (struct pmukit_simulator_tlb){ sets * ways, ways };
}

static struct pmukit_simulator_options small_geometry(void)
{
	struct pmukit_simulator_options options = { .size = sizeof(options) };

	options.flags = 1 + draw(&seed, 3);
	options.flags |= draw(&seed, 2) ? PMUKIT_SIMULATE_PREFETCHER : 0;
	options.flags |= draw(&seed, 3) ? 0 : PMUKIT_SIMULATE_LRU_LLC;
	options.l1i = cache_with(2u << draw(&seed, 4));
	options.l1d = cache_with(2u << draw(&seed, 4));
	options.l2 = cache_with(1 + draw(&seed, 32));
	options.llc = cache_with(1 + draw(&seed, 100));
	options.itlb = tlb_with(1u << draw(&seed, 3));
	options.dtlb = tlb_with(1u << draw(&seed, 3));
	options.stlb = tlb_with(1 + draw(&seed, 9));
	return options;
}

/* Mostly near or at earlier records, in regions whose low bits collide, or that end the space. */
static void draw_records(void)
{
	static const uint64_t bases[REGIONS] = {
		0,	 BIT(20),  BIT(28),	   BIT(28) + BIT(26),
		BIT(47), 0x400000, 0x7ffff7ff0000, BIT(48) - 300
	};
	static const uint8_t kinds[] = { PMUKIT_WORK_COND_TAKEN,     PMUKIT_WORK_COND_TAKEN,
					 PMUKIT_WORK_COND_TAKEN,     PMUKIT_WORK_COND_TAKEN,
					 PMUKIT_WORK_COND_NOT_TAKEN, PMUKIT_WORK_INDIRECT_JUMP,
					 PMUKIT_WORK_CALL,	     PMUKIT_WORK_INDIRECT_CALL,
					 PMUKIT_WORK_RETURN,	     PMUKIT_TOUCH_TARGET };
	uint32_t spread = 7 + draw(&seed, 14);

	for (uint32_t i = 0; i < RECORDS; i++) {
		uint64_t address =
			(bases[draw(&seed, REGIONS)] + draw(&seed, BIT(draw(&seed, spread)))) %
			BIT(48);
		uint64_t size = PMUKIT_TOUCH_SIZE(1 + draw(&seed, BIT(draw(&seed, 7))));
		uint32_t choice = draw(&seed, 20);

		if (choice < 10 && i > 100)
			records[i] = records[i - 1 - draw(&seed, 100)] ^
				     (choice < 2 ? PMUKIT_TOUCH_STORE : 0);
		else if (choice < 13)
			records[i] = FETCH(address, 1) | size |
				     PMUKIT_TOUCH_BRANCH(kinds[draw(&seed, sizeof(kinds))]);
		else if (choice < 17)
			records[i] = LOAD(address, 1) | size;
		else if (choice < 19)
			records[i] = STORE(address, 1) | size;
		else
			records[i] = draw(&seed, 2) ? any_bits() : UINT64_MAX >> draw(&seed, 5);
	}
}

/* The two simulators, and what each has counted. */
static struct pmukit_simulator *simulator;
static struct reference *reference;
static uint64_t work[KINDS], wanted[KINDS];

static int free_both(void **state)
{
	(void)state;
	free(simulator);
	if (reference)
		reference_free(reference);
	return 0;
}

static void start_both(struct pmukit_simulator_options options)
{
	free_both(NULL);
	simulator = cold_simulator(&options);
	reference = reference_create(&options);
	memset(work, 0, sizeof(work));
	memset(wanted, 0, sizeof(wanted));
}

static void assert_same_work(const uint64_t *counts, const uint64_t *expected)
{
	for (size_t kind = 0; kind < KINDS; kind++)
		if (counts[kind] != expected[kind])
			fail_msg("kind %zu: %lu, not %lu", kind, counts[kind], expected[kind]);
}

/* Feeds both simulators, the fast one in pieces of any length. */
static void compare(const uint64_t *from, size_t count)
{
	for (size_t i = 0; i < count; i++)
		reference_feed(reference, from[i], wanted);
	for (size_t done = 0, piece; done < count; done += piece) {
		piece = draw(&seed, BIT(draw(&seed, 13)) + 1) % (count - done + 1);
		feed_both(simulator, from + done, piece, work);
	}
	assert_same_work(work, wanted);
}

/* Adds the counts to @seen. Between rounds, @padding repeats of the last record pass the time. */
static void compare_rounds(struct pmukit_simulator_options options, int rounds, size_t padding,
			   uint64_t *seen)
{
	start_both(options);
	while (rounds--) {
		draw_records();
		records[RECORDS - 1] = FETCH(0x1000, 1);
		compare(records, RECORDS);

		for (size_t i = 0; padding && i < RECORDS; i++)
			records[i] = FETCH(0x1000, 1);
		for (size_t done = 0; done < padding; done += RECORDS)
			pmukit_simulator_feed(simulator, records, RECORDS, work, KINDS);
	}
	for (size_t kind = 0; kind < KINDS; kind++)
		seen[kind] += work[kind];
}

TEST(any_geometry_and_any_records_give_the_reference_counts)
{
	uint64_t seen[KINDS] = { 0 };

	for (uint64_t round = 0; round < 80; round++) {
		seed = round;
		compare_rounds(small_geometry(), 1, 0, seen);
	}
	for (size_t kind = PMUKIT_WORK_L1_FETCH_MISSES; kind < PMUKIT_WORK_SYSTEM_CALLS; kind++)
		assert_true(seen[kind] > 1000);
}

TEST(evicted_lines_give_the_reference_counts)
{
	for (uint64_t round = 0; round < 40; round++) {
		seed = 9000 + round;
		start_both(small_geometry());
		draw_records();
		for (uint32_t done = 16; done <= RECORDS; done += 8) {
			const uint64_t recent = records[done - 1 - draw(&seed, 16)];

			compare(records + done - 8, 8);
			reference_evict(reference, recent, wanted);
			pmukit_simulator_evict(simulator, recent, work, KINDS);
		}
		assert_same_work(work, wanted);
	}
}

/* What the records of one call caused. */
static uint8_t causes[RECORDS][KINDS];
static size_t last_cause;

static void note_cause(void *context, size_t record, unsigned int kind)
{
	size_t first = *(size_t *)context;

	assert_in_range(first + record, last_cause, RECORDS - 1);
	assert_in_range(kind, PMUKIT_WORK_L1_FETCH_MISSES, KINDS - 1);
	causes[first + record][kind]++;
	if (kind < PMUKIT_WORK_COND_TAKEN_MISSES)
		last_cause = first + record;
}

static bool is_transfer(uint64_t record)
{
	return record >> 60 > PMUKIT_WORK_COND_NOT_TAKEN;
}

/* Takes off @causes what the plain simulator says of each record from @first to before @last. */
static void assert_causes(size_t first, size_t last)
{
	size_t transfer = SIZE_MAX;

	for (size_t i = first; i < last; i++) {
		uint64_t one[KINDS] = { 0 };

		reference_feed(reference, records[i], one);
		for (size_t kind = 0; kind < KINDS; kind++) {
			bool at_branch = kind >= PMUKIT_WORK_INDIRECT_JUMP_MISSES && transfer < i;

			wanted[kind] += one[kind];
			if (kind != PMUKIT_WORK_COST && kind != PMUKIT_WORK_LOADS_FROM_L1)
				causes[at_branch ? transfer : i][kind] -= (uint8_t)one[kind];
		}
		if (is_transfer(records[i]))
			transfer = i;
	}
	for (size_t i = first; i < last; i++)
		assert_memory_equal(causes[i], (uint8_t[KINDS]){ 0 }, KINDS);
}

TEST(each_count_is_explained_by_the_record_that_caused_it)
{
	for (uint64_t round = 0; round < 16; round++) {
		seed = 5000 + round;
		start_both(round % 4 ? small_geometry() : options_of("icelake"));
		draw_records();
		for (size_t done = 0, piece; done < RECORDS; done += piece) {
			const uint64_t *from = records + done;

			piece = draw(&seed, BIT(draw(&seed, 13)) + 1) % (RECORDS - done + 1);
			if (!draw(&seed, 4)) {
				compare(from, piece);
				continue;
			}
			last_cause = done;
			pmukit_simulator_explain(simulator, from, piece, work, KINDS, note_cause,
						 &done);
			last_cause = done;
			pmukit_simulator_explain_branches(simulator, from, piece, work, KINDS,
							  note_cause, &done);
			assert_causes(done, done + piece);
			assert_same_work(work, wanted);
		}
	}
}

TEST(every_part_gives_the_reference_counts)
{
	const struct pmukit_model_part *part;
	uint64_t seen[KINDS] = { 0 };

	for (size_t i = 0; (part = pmukit_model_part_at(i)); i++) {
		seed = 1000 + i;
		compare_rounds(options_of(part->name), 2, 0, seen);
	}
	assert_true(seen[PMUKIT_WORK_L1_WRITEBACKS] > 1000);
}

TEST(the_order_of_use_outlives_what_a_time_stamp_can_hold)
{
	uint64_t seen[KINDS] = { 0 };

	seed = 2000;
	compare_rounds(options_of("icelake"), 5, BIT(22), seen);
}

/* Pages 32 MiB apart share their hints for data, and 16 MiB apart those for code. */
TEST(pages_that_share_hints_come_and_go_with_their_lines_cached)
{
	for (uint64_t round = 0; round < 24; round++) {
		struct pmukit_simulator_options options = options_of("skylake");

		seed = 4000 + round;
		options.l1i = options.l1d =
			(struct pmukit_simulator_cache){ 512u << round % 4 * 2, 1u << round % 4 };
		options.itlb = options.dtlb = (struct pmukit_simulator_tlb){ 4, 4 };
		start_both(options);
		for (size_t i = 0; i < RECORDS; i++) {
			const uint64_t address = BIT(25) * !draw(&seed, 2u << round / 4) +
						 4096 * draw(&seed, 5) + 64 * draw(&seed, 4);

			records[i] = draw(&seed, 2) ? FETCH(address, 1) : STORE(address, 8);
			if (!draw(&seed, 50))
				records[i] |= PMUKIT_TOUCH_NON_TEMPORAL;
		}
		compare(records, RECORDS);
		assert_true(work[PMUKIT_WORK_TLB_STORE_MISSES] > 1000);
	}
}

/* The LLC is first left behind, for as long as the L2 lets it be. */
TEST(an_llc_that_fills_late_gives_the_reference_counts)
{
	for (uint32_t l2_bytes = 64 << 10; l2_bytes <= 16 << 20; l2_bytes *= 16) {
		struct pmukit_simulator_options options = options_of("skylake");

		seed = 6000 + l2_bytes;
		options.l2 = (struct pmukit_simulator_cache){ l2_bytes, 8 };
		options.llc = (struct pmukit_simulator_cache){ 5 << 20, 4 };
		start_both(options);
		for (int round = 0; round < 20; round++) {
			for (size_t i = 0; i < RECORDS; i++)
				records[i] = STORE(
					BIT(22) * draw(&seed, 8) + 64 * draw(&seed, 16384), 8);
			compare(records, RECORDS);
		}
		assert_true(work[PMUKIT_WORK_LLC_STORE_MISSES] > 100000);
	}
}

/* Each line has a page to itself, and the first-level TLBs keep pages of which nothing else is
 * left. */
TEST(a_directory_that_grows_and_is_swept_gives_the_reference_counts)
{
	for (uint32_t round = 0; round < 8; round++) {
		struct pmukit_simulator_options options = options_of("skylake");

		seed = 7000 + round;
		options.flags |= round % 2 ? PMUKIT_SIMULATE_LRU_LLC : 0;
		options.l1i = options.l1d = (struct pmukit_simulator_cache){ 512, 4 };
		options.l2 = (struct pmukit_simulator_cache){ 1024, 2 };
		options.llc = (struct pmukit_simulator_cache){ 1024u << round / 2 * 3, 4 };
		options.itlb = options.dtlb = (struct pmukit_simulator_tlb){ 2048, 16 };
		options.stlb = (struct pmukit_simulator_tlb){ 4, 2 };
		start_both(options);
		for (int pass = 0; pass < 4; pass++) {
			for (size_t i = 0; i < RECORDS; i++) {
				const uint64_t page = draw(&seed, BIT(draw(&seed, 18)));
				const uint64_t address = page * 4096 + page / 3 % 64 * 64;

				records[i] = draw(&seed, 3) ? STORE(address, 8) : FETCH(address, 1);
			}
			compare(records, RECORDS);
		}
		assert_true(work[PMUKIT_WORK_LLC_WRITEBACKS] > 1000);
	}
}

TEST(leaving_out_or_splitting_fetches_changes_nothing)
{
	for (uint64_t round = 0; round < 20; round++) {
		uint64_t all[KINDS] = { 0 }, fewer[KINDS] = { 0 }, line = UINT64_MAX, address = 0;
		struct pmukit_simulator_options options;
		struct pmukit_simulator *full, *sparse;

		seed = 3000 + round;
		options = small_geometry();
		full = cold_simulator(&options);
		sparse = cold_simulator(&options);
		for (int i = 0; i < 5000; i++) {
			uint64_t size = 1 + draw(&seed, 15), last = address + size - 1;
			uint64_t kind =
				draw(&seed, 4) ? 0 : PMUKIT_WORK_COND_TAKEN + draw(&seed, 2);
			uint64_t load = LOAD(draw(&seed, 50000), 8), pieces[3];
			uint64_t whole[] = { FETCH(address, size) | PMUKIT_TOUCH_BRANCH(kind),
					     load };
			size_t count = 0;

			if (kind || address / 64 != line)
				pieces[count++] = FETCH(address, 1) | PMUKIT_TOUCH_BRANCH(kind);
			if (last / 64 != address / 64)
				pieces[count++] = FETCH(last, 1);
			pieces[count++] = load;
			feed_both(full, whole, 2, all);
			feed_both(sparse, pieces, count, fewer);
			line = last / 64;
			address = kind == PMUKIT_WORK_COND_TAKEN ? draw(&seed, 50000) : last + 1;
		}
		assert_same_work(fewer, all);
		free(full);
		free(sparse);
	}
}

/* Each store crosses a line, in caches that hold next to nothing. */
static void compare_split_stores(uint32_t flags, uint32_t l2_bytes, uint32_t llc_bytes,
				 uint64_t stride)
{
	start_both((struct pmukit_simulator_options){ sizeof(struct pmukit_simulator_options),
						      PMUKIT_SIMULATE_CACHES | flags,
						      { 128, 1 },
						      { 128, 1 },
						      { l2_bytes, 1 },
						      { llc_bytes, 1 },
						      { 1, 1 },
						      { 1, 1 },
						      { 1, 1 } });
	for (uint64_t i = 0; i < RECORDS; i++)
		records[i] = STORE(stride * i + stride / 2 - 1, 2);
	compare(records, RECORDS);
}

TEST(the_most_misses_and_write_backs_are_all_counted)
{
	compare_split_stores(0, 256, 512, 8192);
	assert_int_equal(work[PMUKIT_WORK_LLC_WRITEBACKS], 2 * RECORDS - 2);
}

TEST(the_most_prefetches_are_all_counted)
{
	compare_split_stores(PMUKIT_SIMULATE_PREFETCHER, 64, 64, 128);
	assert_true(work[PMUKIT_WORK_LLC_PREFETCH_MISSES] > 3UL * RECORDS);
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_geometry_and_any_records_give_the_reference_counts),
		cmocka_unit_test(evicted_lines_give_the_reference_counts),
		cmocka_unit_test(each_count_is_explained_by_the_record_that_caused_it),
		cmocka_unit_test(every_part_gives_the_reference_counts),
		cmocka_unit_test(the_order_of_use_outlives_what_a_time_stamp_can_hold),
		cmocka_unit_test(pages_that_share_hints_come_and_go_with_their_lines_cached),
		cmocka_unit_test(an_llc_that_fills_late_gives_the_reference_counts),
		cmocka_unit_test(a_directory_that_grows_and_is_swept_gives_the_reference_counts),
		cmocka_unit_test(leaving_out_or_splitting_fetches_changes_nothing),
		cmocka_unit_test(the_most_misses_and_write_backs_are_all_counted),
		cmocka_unit_test(the_most_prefetches_are_all_counted),
	};

	return cmocka_run_group_tests(tests, NULL, free_both);
}
