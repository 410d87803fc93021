/* SPDX-License-Identifier: MIT */
/* Intel's interrupt handler. */
#include "support.h"

TEST(two_counters_that_overflow_together_give_one_interrupt_and_two_samples)
{
	struct rig *rig = rig_open("skylake", NULL);

	rig_start(rig, ATTR(.config = BRANCHES, .period = 1000));
	rig_start(rig, ATTR(.config = INSTRUCTIONS, .period = 1000));
	run_branches(rig, 1000);
	assert_int_equal(rig->nr_nmis, 1);
	assert_int_equal(rig->nr_samples, 2);
	assert_false(rig_nmi(rig));
	rig_close(rig);
}

TEST(without_unmasking_the_apic_there_is_no_second_interrupt)
{
	struct rig *rig = rig_open("skylake", NULL);

	rig_start(rig, ATTR(.config = BRANCHES, .period = 1000));
	rig->hold_interrupts = true;
	run_branches(rig, 1000);
	assert_int_equal(pmukit_model_take_interrupt(rig->model), PMUKIT_MODEL_NMI);
	rig_set_msr(rig, STATUS_RESET, 1);
	rig_set_msr(rig, A_PMC, NEGATIVE(1000));
	run_branches(rig, 1000);
	assert_int_equal(pmukit_model_pending_interrupt(rig->model), 0);
	assert_true(rig_nmi(rig));
	run_branches(rig, 1000);
	assert_int_equal(pmukit_model_pending_interrupt(rig->model), PMUKIT_MODEL_NMI);
	rig_close(rig);
}

TEST(each_part_unmasks_the_apic_at_its_own_point_in_the_handler)
{
	static const struct {
		const char *part;
		int place; /* among the accesses; negative from the end */
	} cases[] = { { "sandybridge", 0 },
		      { "ivybridge", 0 },
		      { "haswell", -1 },
		      { "sapphirerapids", -1 },
		      { "alderlake-e", -2 } };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct rig *rig = rig_open(cases[i].part, NULL);
		int place = cases[i].place;

		rig_start(rig, ATTR(.config = BRANCHES, .period = 1000));
		rig_forget(rig);
		run_branches(rig, 1000);
		assert_int_equal(
			rig->accesses[place < 0 ? (int)rig->nr_accesses + place : place].kind,
			RIG_APIC_WRITE);
		rig_close(rig);
	}
}

static void stick_status(struct rig *rig __attribute__((unused)), uint32_t msr, uint64_t *value)
{
	if (msr == GLOBAL_STATUS)
		*value |= 1;
}

TEST(a_status_bit_that_will_not_clear_ends_the_loop_after_100_rounds)
{
	struct rig *rig = rig_open("skylake", NULL);
	struct pmukit_event *event = rig_start(rig, ATTR(.config = BRANCHES, .period = 1000));

	rig->after_read = stick_status;
	rig_forget(rig);
	run_branches(rig, 1000);
	assert_int_equal(rig_writes(rig, STATUS_RESET), 100);
	assert_int_equal(rig_info(rig).stuck_interrupts, 1);
	rig->after_read = NULL;
	run_branches(rig, 1000);
	assert_int_equal(rig->nr_samples, 2);
	assert_int_equal(count_of(rig, event), 2000);
	rig_close(rig);
}

TEST(an_interrupt_that_lands_while_the_pmu_is_disabled_leaves_it_disabled)
{
	struct rig *rig = rig_open("skylake", NULL);

	rig_start(rig, ATTR(.config = BRANCHES, .period = 1000));
	rig->hold_interrupts = true;
	run_branches(rig, 1000);
	pmukit_cpu_pause(&rig->cpu);
	rig_deliver(rig);
	assert_int_equal(rig->nr_samples, 1);
	assert_int_equal(rig_msr(rig, GLOBAL_CTRL), 0);
	pmukit_cpu_resume(&rig->cpu);
	assert_int_equal(rig_msr(rig, GLOBAL_CTRL), 1);
	rig_close(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			two_counters_that_overflow_together_give_one_interrupt_and_two_samples),
		cmocka_unit_test(without_unmasking_the_apic_there_is_no_second_interrupt),
		cmocka_unit_test(each_part_unmasks_the_apic_at_its_own_point_in_the_handler),
		cmocka_unit_test(a_status_bit_that_will_not_clear_ends_the_loop_after_100_rounds),
		cmocka_unit_test(
			an_interrupt_that_lands_while_the_pmu_is_disabled_leaves_it_disabled),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
