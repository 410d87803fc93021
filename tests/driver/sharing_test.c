/* SPDX-License-Identifier: MIT */
/* A host that gets no interrupts, and one that finds counters in use. */
#include "support.h"

#define POLLED	    OPTIONS(.driver.flags = PMUKIT_CPU_POLLED)
#define AMD_CONTROL 0xC0010200

TEST(a_polled_counter_wraps_without_an_interrupt_and_loses_nothing)
{
	for_each_part(part, -1) {
		struct rig *rig = rig_open(part->name, POLLED);
		struct pmukit_event *fixed = rig_start(rig, rig_generic(rig, PMUKIT_INSTRUCTIONS));
		struct pmukit_event *general =
			rig_start(rig, rig_generic(rig, PMUKIT_BRANCH_INSTRUCTIONS));

		for (uint64_t polls = 1; polls <= 5; polls++) {
			run_branches(rig, BIT(47) - 1);
			assert_int_equal(count_of(rig, fixed), polls * (BIT(47) - 1));
			assert_int_equal(count_of(rig, general), polls * (BIT(47) - 1));
		}
		assert_int_equal(rig->nr_nmis, 0);
		assert_false(rig_nmi(rig));
		for (size_t i = 0; i < rig->nr_accesses; i++)
			assert_int_not_equal(rig->accesses[i].kind, RIG_APIC_WRITE);
		rig_close(rig);
	}
}

TEST(a_polled_cpu_sets_no_interrupt_bit_and_refuses_a_period)
{
	for (int amd = 0; amd < 2; amd++) {
		struct rig *rig = rig_open(amd ? "zen4" : "icelake", POLLED);

		start_raw(rig, BRANCHES);
		assert_int_equal(rig_msr(rig, amd ? AMD_CONTROL : PERFEVTSEL), 0x4300C4);
		assert_int_equal(rig_refusal(rig, ATTR(.config = BRANCHES, .period = 1000), NULL),
				 PMUKIT_EINVAL);
		assert_false(rig_info(rig).features & (PMUKIT_HAS_PEBS | PMUKIT_HAS_IBS));
		rig_close(rig);
	}
}

TEST(a_polled_checkpointed_count_goes_on_past_half_the_range)
{
	struct rig *rig = rig_open("haswell", POLLED);
	struct pmukit_event *event = start_raw(rig, BRANCHES | BIT(33));

	for (uint64_t polls = 1; polls <= 5; polls++) {
		run_branches(rig, BIT(46));
		assert_int_equal(count_of(rig, event), polls * BIT(46));
	}
	rig_close(rig);
}

static void use_some_counters(struct rig *rig)
{
	rig_set_msr(rig, PERFEVTSEL, 0x5301B7);
	rig_set_msr(rig, PERFEVTSEL + 1, 0x1300C4);
	rig_set_msr(rig, FIXED_CTRL, 0x8B0);
}

TEST(the_probe_reserves_what_is_enabled_and_the_extra_register_that_it_uses)
{
	struct rig *rig = rig_open("broadwell", OPTIONS(.driver.flags = PMUKIT_CPU_RESERVE_BUSY));
	struct pmukit_event *offcore;

	use_some_counters(rig);
	rig_probe_again(rig);
	assert_int_equal(rig_info(rig).reserved_counters, BIT(0) | FIXED(1));
	assert_int_equal(counter_of(rig, start_raw(rig, CYCLES)), 1);
	offcore = rig_start(rig, ATTR(.config = 0x01B7, .config1 = 1));
	assert_int_equal(why_waiting(offcore).error, PMUKIT_ERESERVED);
	assert_int_equal(pmukit_cpu_reserve(&rig->cpu, 0, NULL), 0);
	assert_true(runs(rig, offcore));
	rig_close(rig);
}

TEST(an_nmi_is_not_claimed_before_a_probe_has_succeeded)
{
	static struct pmukit_cpu untouched;
	struct rig *rig = rig_try_open("fam15h", OPTIONS(.model.signature = 0x100F00));

	assert_false(pmukit_cpu_interrupt(&untouched, 0));
	assert_int_equal(rig->probe_error, -PMUKIT_ENOPMU);
	assert_false(pmukit_cpu_interrupt(&rig->cpu, 0));
	rig_close(rig);
}

TEST(the_owner_of_the_slots_counter_keeps_its_metrics_enabled)
{
	struct rig_options options = { .driver.reserved_counters = BIT(PMUKIT_COUNTER_FIXED(3)) };
	struct rig *rig = rig_open("icelake", &options);
	const uint64_t theirs = BIT(48) | BIT(35);

	rig_set_msr(rig, 0x38f, theirs);
	rig_start(rig, ATTR(.config = BRANCHES));
	assert_int_equal(rig_msr(rig, 0x38f), theirs | 1);
	rig_close(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_polled_counter_wraps_without_an_interrupt_and_loses_nothing),
		cmocka_unit_test(a_polled_cpu_sets_no_interrupt_bit_and_refuses_a_period),
		cmocka_unit_test(a_polled_checkpointed_count_goes_on_past_half_the_range),
		cmocka_unit_test(
			the_probe_reserves_what_is_enabled_and_the_extra_register_that_it_uses),
		cmocka_unit_test(an_nmi_is_not_claimed_before_a_probe_has_succeeded),
		cmocka_unit_test(the_owner_of_the_slots_counter_keeps_its_metrics_enabled),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
