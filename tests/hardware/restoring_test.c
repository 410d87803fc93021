/* SPDX-License-Identifier: MIT */
/* However `stat --hardware` ends, the registers get their old values back. */
#include "machine.h"

#include <errno.h>
#include <stdio.h>

static const char *const runs[][2] = {
	{ "icelake", "stat --hardware -C 1 -x, -e {r400,r8000},cycles,r3,r4,r5,r6,r7" },
	{ "zen4", "stat --hardware -C 1 -x, -e r3,rc0,rc1,rc2,rc4,rc5,amd_umc_0/event=0xa/" },
	{ "sandybridge-ep", "stat --hardware -C 1 -x, -e uncore_imc_0/cas_count_read/" },
};

static uint64_t moment;

static void boot_briefly(size_t run)
{
	machine_boot(runs[run][0]);
	machine->ends_at = 15 * NS_PER_MS;
}

TEST(a_signal_that_asks_to_stop_gives_the_counts_so_far)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };

	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		machine_boot("skylake");
		machine->end_signal = signals[i];
		assert_int_equal(machine_run("stat --hardware -x, -e branches"), 0);
		assert_int_equal(count_of("branches"), ALL_BRANCHES);
		assert_restored();
	}
}

TEST(such_a_signal_is_passed_on_to_the_command)
{
	machine_boot("skylake");
	machine->end_signal = SIGTERM;
	assert_int_equal(machine_run("stat --hardware -x, -e branches sleep 100"), 128 + SIGTERM);
	assert_int_equal(count_of("branches"), ALL_BRANCHES);
	assert_says("# Incomplete: the run was interrupted by signal 15");
	assert_restored();
}

static void kill_the_job(void)
{
	kill(0, (int)machine->user);
}

TEST(a_signal_that_kills_the_whole_job_leaves_nothing_behind)
{
	static const int signals[] = { SIGKILL, SIGSEGV, SIGABRT, SIGUSR1, SIGALRM };

	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		machine_boot("icelake-sp");
		machine->user = (uint64_t)signals[i];
		machine->event = kill_the_job;
		machine->event_at = 300 * NS_PER_MS;
		assert_int_equal(
			machine_run("stat --hardware -e cycles,unc_m_cas_count.rd sleep 100"),
			128 + signals[i]);
		assert_true(machine->nr_written > 0);
		assert_restored();
	}
}

static void die_at_the_moment(uint64_t number)
{
	if (number == moment)
		raise(SIGKILL);
}

TEST(sigkill_may_come_after_any_write)
{
	for (size_t run = 0; run < ARRAY_SIZE(runs); run++) {
		int status = 128 + SIGKILL;

		for (moment = 1; status == 128 + SIGKILL; moment++) {
			boot_briefly(run);
			machine->after_write = die_at_the_moment;
			status = machine_run(runs[run][1]);
			assert_restored();
		}
		assert_int_equal(status, 0);
		assert_true(moment > 10);
	}
}

/* It counts from the first write: before that there is nothing to restore. */
static int fail_at_the_moment(uint64_t number, bool write)
{
	(void)number;
	if (!machine->user && !write)
		return 0;
	return ++machine->user == moment ? EIO : 0;
}

TEST(any_access_may_fail_and_then_no_count_is_shown)
{
	for (size_t run = 0; run < ARRAY_SIZE(runs); run++) {
		for (moment = 1;; moment += 3) {
			int status;

			boot_briefly(run);
			machine->before_access = fail_at_the_moment;
			status = machine_run(runs[run][1]);
			assert_restored();
			if (machine->user < moment)
				break;
			assert_int_equal(status, 125);
			assert_says("register 0x");
			assert_null(strstr(machine->output, ",,"));
		}
		assert_true(moment > 30);
	}
}

static int refuse_writes_later(uint64_t number, bool write)
{
	(void)number;
	return write && machine->now ? EPERM : 0;
}

TEST(a_register_that_cannot_be_restored_is_named)
{
	machine_boot("zen2");
	machine->before_access = refuse_writes_later;
	assert_int_equal(machine_run("stat --hardware -C 2 -e instructions"), 125);
	assert_says("not every register could be restored: cannot write register 0xc0010200 in "
		    "/dev/cpu/2/msr: Operation not permitted");
}

TEST(an_output_that_fails_ends_the_count)
{
	machine_boot("zen2");
	assert_int_equal(machine_run("stat --hardware -I 100 -o /dev/full -e instructions"), 125);
	assert_int_equal(machine->now, 100 * NS_PER_MS);
	assert_restored();
}

TEST(each_repeat_starts_from_restored_registers)
{
	machine_boot("zen2");
	machine->end_signal = 0;
	assert_int_equal(machine_run("stat --hardware -r 3 -e instructions true"), 0);
	assert_says("(3 runs)");
	assert_restored();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_signal_that_asks_to_stop_gives_the_counts_so_far),
		cmocka_unit_test(such_a_signal_is_passed_on_to_the_command),
		cmocka_unit_test(a_signal_that_kills_the_whole_job_leaves_nothing_behind),
		cmocka_unit_test(sigkill_may_come_after_any_write),
		cmocka_unit_test(any_access_may_fail_and_then_no_count_is_shown),
		cmocka_unit_test(a_register_that_cannot_be_restored_is_named),
		cmocka_unit_test(an_output_that_fails_ends_the_count),
		cmocka_unit_test(each_repeat_starts_from_restored_registers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
