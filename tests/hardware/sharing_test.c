/* SPDX-License-Identifier: MIT */
/* `stat --hardware` beside the watchdog and perf, which know nothing of it. */
#include "machine.h"

#define OFFCORE_RSP   0x1A6
#define PEBS_ENABLE   0x3F1
#define IBS_OP_CTL    0xC0011033
#define CHA_CONTROL   0xE01
#define CHA_COUNTER   0xE08
#define PERF_BRANCHES 0x5100C4

#define ROTATING_INTEL "stat --hardware -x, -e instructions:u,cycles,r1c4,r2c4,r4c4,r8c4,r20c4"

static uint64_t cycles_of(uint32_t cpu)
{
	return 2 * MILLION * ((cpu + 1) * USER_INSTRUCTIONS + KERNEL_INSTRUCTIONS);
}

TEST(the_watchdog_keeps_its_counter_and_misses_no_cycle)
{
	machine_boot("broadwell");
	machine_start_watchdog();
	machine_run(ROTATING_INTEL);
	assert_int_equal(count_of("instructions:u"), ALL_INSTRUCTIONS);
	assert_int_equal(count_of("r20c4"), ALL_BRANCHES);
	assert_in_range(percent_of("cycles"), 66, 67);
	for (uint32_t cpu = 0; cpu < CPUS; cpu++)
		assert_int_equal(machine_msr(cpu, FIXED_CTR + 1), cycles_of(cpu));
	assert_restored();

	for (int v2 = 0; v2 < 2; v2++) {
		machine_boot(v2 ? "zen4" : "zen3");
		machine_start_watchdog();
		machine_run("stat --hardware -x, -e rc0,rc1,rc2,rc3,rc4,rc5");
		assert_int_equal(count_of("rc4"), ALL_BRANCHES);
		assert_in_range(percent_of("rc4"), 83, 84);
		assert_int_equal(machine_msr(2, PERF_CTR), cycles_of(2));
		assert_false(machine_was_written(2, PERF_CTL));
		assert_restored();
	}
}

TEST(samplers_are_never_touched)
{
	machine_boot("icelake");
	machine_run("stat --hardware -e instructions,branches");
	assert_false(machine_was_written(0, PEBS_ENABLE));
	machine_boot("zen3");
	machine_run("stat --hardware -e instructions,branches");
	assert_false(machine_was_written(0, IBS_OP_CTL) || machine_was_written(0, 0xC000010F));
}

TEST(an_event_whose_only_counter_is_busy_is_not_counted)
{
	machine_boot("broadwell");
	for (uint32_t cpu = 0; cpu < CPUS; cpu++)
		machine_set_msr(cpu, FIXED_CTRL, 0x300);
	machine_run("stat --hardware -e ref-cycles,ref-cycles:D");
	assert_says("<not counted>      ref-cycles ");
	assert_says(
		"ref-cycles, ref-cycles:D: it never had a turn on the counters: other software");
	assert_int_equal(machine->nr_writes, 0);
}

TEST(an_extra_register_in_use_is_left_to_its_user)
{
	machine_boot("broadwell");
	machine_set_msr(0, OFFCORE_RSP, 0x10001);
	machine_set_msr(0, PERFEVTSEL, 0x5301B7);
	machine_run(
		"stat --hardware -C 0-1 -x, -e cpu/event=0xb7,umask=1,offcore_rsp=2,name=ours/");
	assert_int_equal(percent_of("ours"), 50);
	assert_false(machine_was_written(0, OFFCORE_RSP));
	assert_true(machine_was_written(1, OFFCORE_RSP));
	assert_restored();
}

/* As Linux does: it writes the counter, its control, and then every global bit. */
static void perf_takes(uint32_t counter)
{
	machine_set_msr(0, A_PMC + counter, 1ULL << 40);
	machine_set_msr(0, PERFEVTSEL + counter, PERF_BRANCHES);
	machine_set_msr(0, GLOBAL_CTRL, 0x70000000F);
}

static void perf_takes_the_first(void)
{
	perf_takes(0);
}

static void perf_takes_the_last(void)
{
	perf_takes(3);
}

static void assert_perf_runs_on(uint32_t counter, uint64_t us)
{
	assert_int_equal(machine_msr(0, PERFEVTSEL + counter), PERF_BRANCHES);
	assert_true(machine_msr(0, GLOBAL_CTRL) >> counter & 1);
	assert_int_equal(machine_msr(0, A_PMC + counter), (1ULL << 40) + us * USER_BRANCHES);
}

TEST(a_counter_that_perf_takes_is_given_up_and_the_gap_scaled_over)
{
	machine_boot("broadwell");
	machine->event = perf_takes_the_first;
	machine->event_at = 300 * NS_PER_MS;
	machine_run("stat --hardware -C 0 -o /dev/stdout -x, -e branches");
	assert_int_equal(count_of("branches"), MILLION * USER_BRANCHES);
	assert_int_equal(percent_of("branches"), 75);
	assert_says("other software took counters");
	assert_perf_runs_on(0, 700000);
}

TEST(a_newcomer_on_an_idle_counter_costs_nothing)
{
	machine_boot("broadwell");
	machine->event = perf_takes_the_last;
	machine->event_at = 300 * NS_PER_MS;
	machine_run("stat --hardware -C 0 -x, -e branches");
	assert_int_equal(count_of("branches"), MILLION * USER_BRANCHES);
	assert_int_equal(percent_of("branches"), 100);
	assert_perf_runs_on(3, 700000);
}

static uint64_t moment;

/* No look can see what happens between itself and the write that follows it. */
static int intrude_before_a_read(uint64_t number, bool write)
{
	if (number >= moment && !write && !machine->user) {
		machine->user = 1 + machine->now;
		perf_takes((uint32_t)(moment % 4));
	}
	return 0;
}

TEST(perf_may_arrive_at_any_moment_of_a_rotation)
{
	uint64_t accesses = UINT64_MAX;

	for (moment = 0; moment < accesses; moment += 3) {
		machine_boot("broadwell");
		machine->ends_at = 50 * NS_PER_MS;
		machine->before_access = moment ? intrude_before_a_read : NULL;
		assert_int_equal(machine_run(ROTATING_INTEL " -C 0"), 0);
		if (!moment) /* The last ones restore, and look at some registers no more. */
			accesses = machine->nr_accesses - 40;
		if (!machine->user)
			continue;
		assert_int_equal(machine_msr(0, PERFEVTSEL + moment % 4), PERF_BRANCHES);
		assert_true(machine_msr(0, GLOBAL_CTRL) >> moment % 4 & 1);
		assert_int_equal(machine_msr(0, FIXED_CTRL), 0);
		if (!strstr(machine->output, "<not counted>,,instructions"))
			assert_int_equal(count_of("instructions:u"), 50000 * USER_INSTRUCTIONS);
	}
	assert_true(accesses > 100);
}

static void perf_takes_a_cha(void)
{
	machine_set_msr(0, CHA_COUNTER, 0);
	machine_set_msr(0, CHA_CONTROL, 0x400000);
}

TEST(a_busy_box_is_left_whole_and_no_partial_sum_is_shown)
{
	machine_boot("skylake-sp");
	perf_takes_a_cha();
	machine_run("stat --hardware -x, -e unc_cha_requests.reads,unc_m_cas_count.rd");
	assert_says("<not counted>,,unc_cha_requests.reads");
	assert_int_equal(count_of("unc_m_cas_count.rd"), MILLION * PACKAGES * LINES_READ);
	assert_false(machine_was_written(0, CHA_CONTROL - 1) ||
		     machine_was_written(0, CHA_CONTROL + 1));
	assert_restored();
}

TEST(a_box_that_perf_takes_is_given_up)
{
	machine_boot("skylake-sp");
	machine->event = perf_takes_a_cha;
	machine->event_at = 600 * NS_PER_MS;
	machine_run("stat --hardware -x, -e unc_cha_requests.reads");
	assert_int_equal(count_of("unc_cha_requests.reads"), MILLION * PACKAGES * LINES_READ);
	assert_int_equal(percent_of("unc_cha_requests.reads"), 50);
	assert_int_equal(machine_msr(0, CHA_CONTROL), 0x400000);
	assert_int_equal(machine_msr(2, CHA_CONTROL), 0);
}

TEST(a_packages_enable_stays_on_for_its_other_boxes)
{
	machine_boot("sandybridge");
	machine_set_msr(0, 0x391, 0x2000000F);
	machine_set_msr(0, 0x3B2, 0x400181);
	machine_run("stat --hardware -x, -e uncore_cbox_1/event=0x34,umask=0x8f/");
	assert_int_equal(machine_msr(0, 0x3B0), MILLION * LINES_READ);
	assert_true(machine_was_written(0, 0x710));
	assert_restored();
}

#define PERF_STOPPED (PERF_BRANCHES & ~0x400000)

/* A task with an event has run on CPU 0 since the last look: Linux took counter 0, and stopped it.
 */
static int a_task_runs_between_looks(uint64_t number, bool write)
{
	(void)number;
	(void)write;
	if (machine->now > machine->user && machine->now <= machine->event_at) {
		machine->user = machine->now;
		machine_set_msr(0, A_PMC, 1ULL << 40);
		machine_set_msr(0, PERFEVTSEL, PERF_STOPPED);
	}
	return 0;
}

TEST(a_counter_that_a_task_keeps_taking_is_avoided_and_costs_no_other_event)
{
	machine_boot("broadwell");
	machine->before_access = a_task_runs_between_looks;
	machine->event_at = machine->ends_at;
	machine_run("stat --hardware -C 0 -x, -e branches,r20c4,instructions:u");
	assert_int_equal(count_of("branches"), MILLION * USER_BRANCHES);
	assert_int_equal(percent_of("branches"), 75);
	assert_int_equal(count_of("r20c4"), MILLION * USER_BRANCHES);
	assert_int_equal(percent_of("r20c4"), 100);
	assert_int_equal(count_of("instructions:u"), MILLION * USER_INSTRUCTIONS);
	assert_int_equal(percent_of("instructions:u"), 100);
	assert_int_equal(machine_msr(0, PERFEVTSEL), PERF_STOPPED);
}

TEST(a_group_loses_the_gap_as_a_whole_and_gets_a_quiet_counter_back)
{
	machine_boot("broadwell");
	machine->before_access = a_task_runs_between_looks;
	machine->event_at = 250 * NS_PER_MS;
	machine->ends_at = 41 * NS_PER_SECOND;
	machine_run("stat --hardware -C 0 -x, -e {branches,r1c4,r2c4,r20c4}");
	assert_int_equal(count_of("r20c4"), 41 * MILLION * USER_BRANCHES);
	assert_int_equal(percent_of("r20c4"), 75);
	assert_int_equal(percent_of("branches"), 75);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_watchdog_keeps_its_counter_and_misses_no_cycle),
		cmocka_unit_test(samplers_are_never_touched),
		cmocka_unit_test(an_event_whose_only_counter_is_busy_is_not_counted),
		cmocka_unit_test(an_extra_register_in_use_is_left_to_its_user),
		cmocka_unit_test(a_counter_that_perf_takes_is_given_up_and_the_gap_scaled_over),
		cmocka_unit_test(a_newcomer_on_an_idle_counter_costs_nothing),
		cmocka_unit_test(perf_may_arrive_at_any_moment_of_a_rotation),
		cmocka_unit_test(a_busy_box_is_left_whole_and_no_partial_sum_is_shown),
		cmocka_unit_test(a_box_that_perf_takes_is_given_up),
		cmocka_unit_test(a_packages_enable_stays_on_for_its_other_boxes),
		cmocka_unit_test(
			a_counter_that_a_task_keeps_taking_is_avoided_and_costs_no_other_event),
		cmocka_unit_test(a_group_loses_the_gap_as_a_whole_and_gets_a_quiet_counter_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
