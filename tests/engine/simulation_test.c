// SPDX-License-Identifier: MIT
/*
 * Simulated counts depend on the program alone, and not on how it was translated.
 * For a longer search: engine-simulation-test TIMES_AS_MANY
 */
#include "generated.h"
#include "simulation_records.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

static struct run first, run;
static uint64_t effort = 1;

static bool tunings_agree(char *program)
{
	return simulated_tunings_agree(program, &tiny_simulator, &first) &&
	       first.work[PMUKIT_WORK_L1_FETCH_MISSES] > 0;
}

static void tuning_changes_no_count_of_a_random_program(void **state)
{
	static const unsigned int shapes[][2] = {
		{ 400, 12 }, { 30, 5000 }, { 500, 500 }, { 20000, 4 }
	};

	(void)state;
	for (uint64_t seed = 0; seed < 12 * effort; seed++) {
		generate(seed, shapes[seed % LENGTH(shapes)][0], shapes[seed % LENGTH(shapes)][1]);
		if (!tunings_agree(generated))
			fail_msg("seed %lu", seed);
	}
}

static void tuning_changes_no_count_of_a_handwritten_program(void **state)
{
	static char *const programs[] = {
		PROGRAMS "/known_loop",	    PROGRAMS "/changing_habits", PROGRAMS "/strings",
		PROGRAMS "/far_transfers",  PROGRAMS "/page_edges",	 PROGRAMS "/self_modifying",
		PROGRAMS "/generated_code", PROGRAMS "/faults",		 PROGRAMS "/hot_fault",
		PROGRAMS "/signals",	    PROGRAMS "/crash",		 PROGRAMS "/near_accesses",
	};
	int failures = 0;

	(void)state;
	for (size_t i = 0; i < LENGTH(programs); i++)
		failures += !tunings_agree(programs[i]);
	assert_int_equal(failures, 0);
}

static bool equals_the_reference(char *program, const struct pmukit_simulator_options *options)
{
	static const char *const settings[] = { "hot=1000000000", "hot=3" };
	uint64_t wanted[PMUKIT_WORK_KINDS] = { 0 };
	char *argv[] = { program, NULL };

	simulate_stepped(argv, options, wanted, NULL);
	assert_true(wanted[PMUKIT_WORK_L1_LOAD_MISSES] > 0);
	for (size_t i = 0; i < LENGTH(settings); i++) {
		assert_true(run_translated(
			argv, &(struct tuning){ .settings = settings[i], .simulator = options },
			&run));
		first = run;
		first.kinds_from = PMUKIT_WORK_L1_FETCH_MISSES;
		first.kinds_to = PMUKIT_WORK_RETURN_MISSES + 1;
		memcpy(first.work, wanted, sizeof(wanted));
		if (!runs_agree(&first, &run)) {
			print_error("... in %s, with %s\n", program, settings[i]);
			return false;
		}
	}
	return true;
}

/* With 64 sets, translated code leaves out more of its fetches and its ticks. */
static struct pmukit_simulator_options with_many_sets(void)
{
	struct pmukit_simulator_options options = tiny_simulator;

	options.l1i = options.l1d = (struct pmukit_simulator_cache){ 4096, 1 };
	options.itlb = (struct pmukit_simulator_tlb){ 2, 2 };
	return options;
}

static void random_programs_equal_the_reference_fed_by_single_stepping(void **state)
{
	const struct pmukit_simulator_options wide = with_many_sets();

	(void)state;
	for (uint64_t seed = 100; seed < 100 + 10 * effort; seed++) {
		generate(seed, 400, 8);
		if (!equals_the_reference(generated, seed % 3 ? &tiny_simulator : &wide))
			fail_msg("seed %lu", seed);
	}
}

/* Lines that may share a set must not share a time. These few sets make many that do share one. */
static void lines_keep_their_order_where_the_clock_does_not_tick(void **state)
{
	struct pmukit_simulator_options options = tiny_simulator;

	(void)state;
	options.itlb = options.dtlb = (struct pmukit_simulator_tlb){ 64, 64 };
	for (uint32_t seed = 0; seed < 12 * effort; seed++) {
		const uint32_t sets = 2U << seed % 4, ways = 2 + seed % 3;

		options.l1i = options.l1d =
			(struct pmukit_simulator_cache){ sets * ways * PMUKIT_SIMULATOR_LINE,
							 ways };
		generate(200 + seed, 100U << seed % 3, 200);
		if (!simulated_tunings_agree(generated, &options, &first))
			fail_msg("seed %u", 200 + seed);
	}
}

/* Each half has code of its own, in blocks and in traces. */
static void caches_and_branches_count_the_same_alone(void **state)
{
	char *const programs[] = { generated, PROGRAMS "/faults", PROGRAMS "/hot_fault",
				   PROGRAMS "/indirect_branches" };
	struct pmukit_simulator_options half = tiny_simulator;

	(void)state;
	generate(300, 500, 300);
	for (size_t i = 0; i < 2 * LENGTH(programs); i++) {
		char *argv[] = { programs[i / 2], NULL };
		const bool predicts = i % 2;

		assert_true(run_translated(argv, &(struct tuning){ .simulator = &tiny_simulator },
					   &run));
		half.flags = predicts ? PMUKIT_SIMULATE_BRANCHES : PMUKIT_SIMULATE_CACHES;
		assert_true(simulated_tunings_agree(argv[0], &half, &first));
		assert_int_equal(first.work[PMUKIT_WORK_L1_FETCH_MISSES] == 0, predicts);
		first.kinds_from =
			predicts ? PMUKIT_WORK_COND_TAKEN_MISSES : PMUKIT_WORK_L1_FETCH_MISSES;
		first.kinds_to =
			predicts ? PMUKIT_WORK_RETURN_MISSES + 1 : PMUKIT_WORK_COND_TAKEN_MISSES;
		assert_true(runs_agree(&first, &run));
	}
}

static void unusual_accesses_and_faults_equal_the_reference(void **state)
{
	const struct pmukit_simulator_options wide = with_many_sets();

	(void)state;
	assert_true(equals_the_reference(PROGRAMS "/unusual_accesses", &tiny_simulator));
	assert_true(equals_the_reference(PROGRAMS "/unusual_accesses", &wide));
	assert_true(equals_the_reference(PROGRAMS "/hot_fault", &tiny_simulator));
}

static void accesses_that_share_a_check_equal_the_reference(void **state)
{
	struct pmukit_simulator_options options = tiny_simulator;

	(void)state;
	/* A fetch that misses among them would take them apart. */
	options.l1i = (struct pmukit_simulator_cache){ 8192, 2 };
	for (uint32_t ways = 1; ways <= 8; ways *= 2) {
		options.l1d =
			(struct pmukit_simulator_cache){ 2UL * PMUKIT_SIMULATOR_LINE * ways, ways };
		options.dtlb = (struct pmukit_simulator_tlb){ ways, ways };
		assert_true(equals_the_reference(PROGRAMS "/near_accesses", &options));
	}
}

static void misses_in_machine_code_equal_the_reference(void **state)
{
	(void)state;
	for (uint32_t ways = 4; ways <= 16; ways += 4) {
		const struct pmukit_simulator_options options = small_simulator(ways);

		assert_true(equals_the_reference(PROGRAMS "/missing", &options));
		for (unsigned int kind = PMUKIT_WORK_L1_FETCH_MISSES;
		     kind <= PMUKIT_WORK_STORE_WALKS; kind++)
			assert_true(run.work[kind] > 0);
	}
}

/* Lines stay cached while their pages come and go, and the STLB has room for only some of those. */
static void tlb_misses_in_machine_code_equal_the_reference(void **state)
{
	struct pmukit_simulator_options options = small_simulator(8);

	(void)state;
	options.l1i = options.l1d = (struct pmukit_simulator_cache){ 32768, 8 };
	options.itlb = (struct pmukit_simulator_tlb){ 1, 1 };
	options.stlb = (struct pmukit_simulator_tlb){ 12, 6 };
	for (uint32_t sets = 1; sets <= 2; sets++) {
		options.dtlb = (struct pmukit_simulator_tlb){ 4, 4 / sets };
		assert_true(equals_the_reference(PROGRAMS "/missing", &options));
	}
}

/* It is long enough for the simulator's clock to be wound back. */
static void blocks_and_traces_agree_on_a_real_part(void **state)
{
	struct pmukit_simulator_options options = { .size = sizeof(options) };
	char *argv[] = { generated, NULL };

	(void)state;
	pmukit_simulator_defaults(pmukit_model_part_named("icelake"), &options);
	options.itlb = options.dtlb = (struct pmukit_simulator_tlb){ 2, 2 };
	generate(7, 3000, 4000);
	assert_true(run_translated(
		argv, &(struct tuning){ .settings = "hot=1000000000", .simulator = &options },
		&first));
	assert_true(run_translated(argv, &(struct tuning){ .simulator = &options }, &run));
	assert_true(run.work[PMUKIT_WORK_LOADS] + run.work[PMUKIT_WORK_STORES] > 1 << 22);
	assert_true(runs_agree(&first, &run));
}

/* On Skylake, with 32 KiB in 8 ways, 256 KiB in 4 and 8 MiB in 16. */
static uint64_t walk_on(const char *part, char *kib, char *passes, char *bit, unsigned int kind)
{
	struct pmukit_simulator_options options = { .size = sizeof(options) };
	char program[] = PROGRAMS "/walk", *argv[] = { program, kib, passes, bit, NULL };

	pmukit_simulator_defaults(pmukit_model_part_named(part), &options);
	assert_true(run_translated(argv, &(struct tuning){ .simulator = &options }, &run));
	assert_int_equal(run.wait_status, 0);
	return run.work[kind];
}

static uint64_t walk(char *kib, char *passes, char *bit, unsigned int kind)
{
	return walk_on("skylake", kib, passes, bit, kind);
}

/* Its code and its arguments take a few lines more. */
static void assert_lines(uint64_t misses, uint64_t kib)
{
	assert_in_range(misses, kib * 16, kib * 16 + 5);
}

static void code_for_older_hosts_counts_the_same(void **state)
{
	static const char *const settings[] = { "hot=3", "hot=3,no-pext=1", "hot=3,no-bmi2=1" };
	struct pmukit_simulator_options options = small_simulator(8);
	char *argv[] = { generated, NULL };

	(void)state;
	generate(400, 500, 300);
	for (int timed = 0; timed < 2; timed++) {
		options.flags |= timed ? PMUKIT_SIMULATE_TIMING : 0;
		for (size_t i = 0; i < LENGTH(settings); i++) {
			const struct tuning tuning = { .settings = settings[i],
						       .simulator = &options };

			assert_true(run_translated(argv, &tuning, i ? &run : &first));
			assert_true(!i || runs_agree(&first, &run));
		}
		assert_true(first.work[PMUKIT_WORK_L1_LOAD_MISSES] > 0);
	}
}

static void a_working_set_misses_once_if_it_fits_and_always_if_not(void **state)
{
	(void)state;
	assert_lines(walk("32", "5", "0", PMUKIT_WORK_L1_LOAD_MISSES), 32);
	assert_lines(walk("36", "5", "0", PMUKIT_WORK_L1_LOAD_MISSES), 5 * 36);
	assert_lines(walk("256", "5", "0", PMUKIT_WORK_L2_LOAD_MISSES), 256);
	assert_lines(walk("320", "5", "0", PMUKIT_WORK_L2_LOAD_MISSES), 5 * 320);
	assert_lines(walk("8192", "3", "0", PMUKIT_WORK_LLC_LOAD_MISSES), 8192);
	assert_lines(walk("8704", "3", "0", PMUKIT_WORK_LLC_LOAD_MISSES), 3 * 8704);
	assert_lines(walk("262144", "1", "0", PMUKIT_WORK_LLC_LOAD_MISSES), 262144);
	/* These are more pages than the directory is mapped for at first. */
	assert_lines(walk_on("graniterapids", "262144", "2", "0", PMUKIT_WORK_LLC_LOAD_MISSES),
		     262144);
}

static void a_program_mispredicts_half_of_its_coin_tosses_and_none_of_a_pattern(void **state)
{
	uint64_t misses;

	(void)state;
	misses = walk("6250", "1", "0", PMUKIT_WORK_COND_TAKEN_MISSES);
	assert_in_range(misses + run.work[PMUKIT_WORK_COND_NOT_TAKEN_MISSES], 1, 40);
	misses = walk("6250", "1", "63", PMUKIT_WORK_COND_TAKEN_MISSES);
	assert_in_range(misses + run.work[PMUKIT_WORK_COND_NOT_TAKEN_MISSES], 49000, 51500);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(tuning_changes_no_count_of_a_random_program),
		cmocka_unit_test(tuning_changes_no_count_of_a_handwritten_program),
		cmocka_unit_test(random_programs_equal_the_reference_fed_by_single_stepping),
		cmocka_unit_test(lines_keep_their_order_where_the_clock_does_not_tick),
		cmocka_unit_test(caches_and_branches_count_the_same_alone),
		cmocka_unit_test(unusual_accesses_and_faults_equal_the_reference),
		cmocka_unit_test(accesses_that_share_a_check_equal_the_reference),
		cmocka_unit_test(misses_in_machine_code_equal_the_reference),
		cmocka_unit_test(tlb_misses_in_machine_code_equal_the_reference),
		cmocka_unit_test(blocks_and_traces_agree_on_a_real_part),
		cmocka_unit_test(code_for_older_hosts_counts_the_same),
		cmocka_unit_test(a_working_set_misses_once_if_it_fits_and_always_if_not),
		cmocka_unit_test(
			a_program_mispredicts_half_of_its_coin_tosses_and_none_of_a_pattern),
	};

	if (argc == 2)
		effort = strtoull(argv[1], NULL, 0);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
