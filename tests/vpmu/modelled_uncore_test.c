/* SPDX-License-Identifier: MIT */
/* The uncore's driver on its model, fed with made-up work far longer than a test could run. */
#include "support/testing.h"

#include "util/pool.h"
#include "vpmu/modelled_uncore.h"

#include <stdlib.h>

#define CAS_READ 0x0304
#define CHANNELS 6
#define PACKAGES 4

static struct pool pool;
static struct uncore_setup setup;
static struct uncore_counts counts;
static struct modelled_uncore *uncore;
static uint64_t work[PACKAGES][PMUKIT_WORK_KINDS];
static uint64_t accesses;

static void on_access(void *context, const struct pmukit_uncore_access *access)
{
	(void)context;
	assert_in_range(access->package, 0, setup.packages - 1);
	accesses++;
}

static void start(const char *part, unsigned int packages, const char *pmu, uint64_t config,
		  uint32_t copies)
{
	const char *problem;

	setup = (struct uncore_setup){ .part = part, .packages = packages, .nr_events = copies };
	for (uint32_t i = 0; i < copies; i++)
		setup.events[i] = (struct uncore_event){ .pmu = pmu, .config = config, .group = i };
	memset(work, 0, sizeof(work));
	pool_free(&pool);
	uncore = modelled_uncore_new(&setup, pool_allocator(&pool), on_access, NULL, &problem);
	assert_non_null(uncore);
	uncore_sums_start(&uncore->sums);
	accesses = 0;
}

static void read_lines(unsigned int package, uint64_t lines, uint64_t microseconds)
{
	work[package][PMUKIT_WORK_L2_LOAD_MISSES] += lines;
	work[package][PMUKIT_WORK_LLC_LOAD_MISSES] += lines;
	work[package][PMUKIT_WORK_COST] +=
		microseconds * pmukit_model_part_named(setup.part)->mhz * PMUKIT_COST_PER_CYCLE;
}

static void advance(void)
{
	modelled_uncore_advance(uncore, (const uint64_t(*)[PMUKIT_WORK_KINDS])work, &counts);
	assert_null(modelled_uncore_problem(uncore));
}

TEST(the_timer_polls_a_narrow_counter_through_a_quiet_hour)
{
	start("sandybridge", 1, "uncore_imc", 1, 1);
	read_lines(0, 1000, 3600000000);
	advance();
	assert_int_equal(counts.readings[0].count, 1000);
	assert_int_equal(counts.readings[0].running, 3600000000000);
	assert_in_range(accesses, 1000, 2000);
}

TEST(traffic_faster_than_any_memory_wraps_no_counter_unseen)
{
	start("sandybridge", 1, "uncore_imc", 1, 1);
	read_lines(0, (5ULL << 32) + 7, 1000);
	advance();
	assert_int_equal(counts.readings[0].count, (5ULL << 32) + 7);
}

TEST(eight_events_on_four_counters_take_equal_turns)
{
	start("skylake-sp", 1, "uncore_imc", CAS_READ, 8);
	read_lines(0, 48000000, 320000);
	advance();
	for (size_t i = 0; i < 8; i++) {
		assert_int_equal(counts.readings[i].enabled, CHANNELS * 320000000ULL);
		assert_int_equal(counts.readings[i].running, CHANNELS * 160000000ULL);
		assert_int_equal(counts.readings[i].count, 24000000);
		assert_int_equal(counts.true_totals[i], 48000000);
	}
}

TEST(each_interval_has_its_own_lines_on_any_package)
{
	unsigned short seed[3] = { 5 };

	start("skylake-sp", PACKAGES, "uncore_imc", CAS_READ, 1);
	for (int interval = 0; interval < 200; interval++) {
		uint64_t total = 0;

		for (unsigned int package = 0; package < PACKAGES; package++) {
			uint64_t lines = (uint64_t)nrand48(seed) >> nrand48(seed) % 32;

			read_lines(package, lines, 1 + (uint64_t)nrand48(seed) % 100000);
			total += lines;
		}
		advance();
		assert_int_equal(counts.readings[0].count, total);
		assert_int_equal(counts.true_totals[0], total);
	}
}

TEST(a_total_that_ran_ahead_is_not_counted_twice)
{
	start("icelake-sp", 1, "uncore_imc", 0x0f04, 1);
	read_lines(0, 1005, 10);
	advance();
	memset(work, 0, sizeof(work));
	read_lines(0, 1000, 9);
	advance();
	assert_int_equal(counts.readings[0].count, 0);
	read_lines(0, 1000, 9);
	advance();
	assert_int_equal(counts.readings[0].count, 995);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_timer_polls_a_narrow_counter_through_a_quiet_hour),
		cmocka_unit_test(traffic_faster_than_any_memory_wraps_no_counter_unseen),
		cmocka_unit_test(eight_events_on_four_counters_take_equal_turns),
		cmocka_unit_test(each_interval_has_its_own_lines_on_any_package),
		cmocka_unit_test(a_total_that_ran_ahead_is_not_counted_twice),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
