/* SPDX-License-Identifier: MIT */
/* The driver on AMD's core counters: encodings, constraints, late NMIs, PerfMonV2, pairs, guests.
 */
#include "driver/amd.h"

#define V2_STATUS  0xc0000300
#define V2_CONTROL 0xc0000301
#define MERGE	   0xf004000ff

static const char *const both_overflow_styles[] = { "zen2", "zen4" };

TEST(cycles_on_counter_2_are_programmed_bit_for_bit)
{
	struct rig *rig = rig_open("zen3", &(struct rig_options){ .driver.reserved_counters = 3 });

	rig_start(rig, ATTR(.config = CYCLES, .period = 1000));
	assert_int_equal(rig_msr(rig, 0xc0010204), 0x530076);
	assert_int_equal(rig_written(rig, 0xc0010205, -1), 0xfffffffffc18);
	rig_close(rig);
}

TEST(a_twelve_bit_event_code_puts_its_top_in_bits_35_to_32)
{
	struct rig *rig = rig_open("zen4", NULL);
	struct pmukit_event *event = rig_start(rig, rig_generic(rig, PMUKIT_REF_CYCLES));

	assert_int_equal(rig_msr(rig, CTL(0)), 0x100530120);
	rig_run(rig, PMUKIT_WORK_INSTRUCTIONS, 77);
	assert_int_equal(rig_read(rig, event).count, 77);
	rig_close(rig);
}

TEST(family_15h_moves_the_overlapping_event_out_of_the_way)
{
	struct rig *rig = rig_open("fam15h", NULL);
	struct pmukit_event *leader = rig_event(rig, ATTR(.config = 0x02e), NULL);

	for (int i = 0; i < 3; i++)
		rig_event(rig, ATTR(.config = CYCLES), leader);
	assert_int_equal(rig_refusal(rig, ATTR(.config = CYCLES), leader), PMUKIT_ECOUNTERS);
	assert_int_equal(pmukit_group_add(&rig->cpu, NULL, leader, NULL), 0);
	rig_inject(rig, 0x02e, 0, 5);
	assert_int_equal(rig_read(rig, leader).counter, 3);
	assert_int_equal(rig_read(rig, leader).count, 5);
	rig_close(rig);
}

TEST(family_15h_refuses_events_that_no_counter_takes)
{
	struct rig *rig = rig_open("fam15h", NULL);

	assert_int_not_equal(rig_refusal(rig, ATTR(.config = 0x0e0), NULL), 0);
	assert_int_not_equal(rig_refusal(rig, ATTR(.config = 0x0331), NULL), 0);
	assert_int_equal(rig_refusal(rig, ATTR(.config = 0x0231), NULL), 0);
	rig_close(rig);
}

TEST(one_nmi_serves_two_counters_and_empty_ones_are_claimed_for_100_ms)
{
	for (size_t i = 0; i < ARRAY_SIZE(both_overflow_styles); i++) {
		struct rig *rig = rig_open(both_overflow_styles[i], NULL);

		rig_start(rig, ATTR(.config = CYCLES, .period = 1000));
		rig_start(rig, ATTR(.config = INSTRUCTIONS, .period = 1000));
		rig_run(rig, PMUKIT_WORK_INSTRUCTIONS, 1000);
		assert_int_equal(rig->nr_nmis, 1);
		assert_int_equal(rig->nr_samples, 2);

		pmukit_model_idle(rig->model, 50 * MS);
		assert_true(rig_nmi(rig));
		pmukit_model_idle(rig->model, 100 * MS);
		assert_false(rig_nmi(rig));
		assert_int_equal(rig->nr_samples, 2);
		rig_close(rig);
	}
}

TEST(stopping_a_counter_with_its_nmi_in_flight_loses_nothing)
{
	for (size_t i = 0; i < ARRAY_SIZE(both_overflow_styles); i++) {
		struct rig *rig = rig_open(both_overflow_styles[i], NULL);
		struct pmukit_event *event =
			rig_start(rig, ATTR(.config = INSTRUCTIONS, .period = 1000));

		rig->hold_interrupts = true;
		rig_run(rig, PMUKIT_WORK_INSTRUCTIONS, 1007);
		assert_int_equal(pmukit_group_remove(&rig->cpu, event), 0);
		assert_int_equal(rig_deliver(rig), 1);
		assert_int_equal(rig->nr_unclaimed, 0);
		assert_int_equal(rig_read(rig, event).count, 1007);
		rig_close(rig);
	}
}

TEST(perfmon_v2_counter_stands_still_with_one_of_its_two_enables)
{
	struct rig *rig = rig_open("zen4", NULL);
	struct pmukit_event *event = rig_start(rig, ATTR(.config = INSTRUCTIONS));

	rig_run(rig, PMUKIT_WORK_INSTRUCTIONS, 1);
	pmukit_cpu_pause(&rig->cpu);
	assert_true(rig_msr(rig, CTL(0)) & BIT(22));
	rig_run(rig, PMUKIT_WORK_INSTRUCTIONS, 10);
	pmukit_cpu_resume(&rig->cpu);
	rig_set_msr(rig, CTL(0), rig_msr(rig, CTL(0)) & ~BIT(22));
	assert_true(rig_msr(rig, V2_CONTROL) & 1);
	rig_run(rig, PMUKIT_WORK_INSTRUCTIONS, 100);
	assert_int_equal(rig_read(rig, event).count, 1);
	rig_close(rig);
}

TEST(perfmon_v2_status_stays_until_cleared_and_reserved_bits_give_no_sample)
{
	struct rig *rig = rig_open("zen4", NULL);

	rig_start(rig, ATTR(.config = INSTRUCTIONS, .period = 1000));
	rig->hold_interrupts = true;
	rig_run(rig, PMUKIT_WORK_INSTRUCTIONS, 1500);
	assert_int_equal(rig_msr(rig, V2_STATUS), BIT(60) | 1);
	rig_deliver(rig);
	assert_false(rig_msr(rig, V2_STATUS) & 1);
	assert_int_equal(rig->nr_samples, 1);
	rig_close(rig);
}

TEST(an_nmi_taken_with_the_pmu_off_leaves_it_off)
{
	for (size_t i = 0; i < ARRAY_SIZE(both_overflow_styles); i++) {
		struct rig *rig = rig_open(both_overflow_styles[i], NULL);
		struct pmukit_event *event =
			rig_start(rig, ATTR(.config = INSTRUCTIONS, .period = 1000));

		rig->hold_interrupts = true;
		rig_run(rig, PMUKIT_WORK_INSTRUCTIONS, 1000);
		pmukit_cpu_pause(&rig->cpu);
		assert_int_equal(rig_deliver(rig), 1);
		rig_run(rig, PMUKIT_WORK_INSTRUCTIONS, 500);
		assert_int_equal(rig_read(rig, event).count, 1000);
		assert_int_equal(rig->nr_unclaimed, 0);
		rig_close(rig);
	}
}

TEST(a_pair_takes_an_even_counter_with_merge_written_first)
{
	struct rig *rig = rig_open("zen3", &(struct rig_options){ .driver.reserved_counters = 1 });
	struct pmukit_event *event = rig_start(rig, ATTR(.config = FLOPS, .period = 6400));
	uint64_t two_a_cycle[PMUKIT_WORK_KINDS] = { 250 * PMUKIT_COST_PER_CYCLE,
						    500, [WIDEST_FMA] = 500 };

	assert_int_equal(rig_read(rig, event).counter, 2);
	assert_true(rig_write_position(rig, CTL(3), MERGE) <
		    rig_write_position(rig, CTL(2), 0x530f03));
	assert_int_equal(rig_written(rig, CTR(3), -1), 0xffff);
	rig_retire(rig, two_a_cycle);
	assert_int_equal(rig_read(rig, event).count, 250 * 64);
	assert_int_equal(rig->nr_samples, 2);

	rig_forget(rig);
	assert_int_equal(pmukit_group_remove(&rig->cpu, event), 0);
	assert_true(rig_write_position(rig, CTL(2), rig_msr(rig, CTL(2))) <
		    rig_write_position(rig, CTL(3), 0));
	assert_false(rig_msr(rig, CTL(2)) & BIT(22));
	rig_close(rig);
}

TEST(three_pairs_fit_and_no_seventh_counter_is_touched)
{
	struct rig *rig = rig_open("zen5", NULL);
	struct pmukit_event *leader = rig_event(rig, ATTR(.config = FLOPS), NULL), *last = NULL;

	for (int i = 0; i < 2; i++)
		last = rig_event(rig, ATTR(.config = FLOPS), leader);
	assert_int_equal(rig_refusal(rig, ATTR(.config = CYCLES), leader), PMUKIT_ECOUNTERS);
	assert_int_equal(pmukit_group_add(&rig->cpu, NULL, leader, NULL), 0);
	rig_run(rig, WIDEST_FMA, BIT(46));
	assert_int_equal(rig_read(rig, leader).count, BIT(51));
	assert_int_equal(rig_read(rig, last).count, BIT(51));
	assert_int_equal(rig_writes(rig, CTL(6)) + rig_writes(rig, CTR(6)), 0);
	rig_close(rig);
}

TEST(guest_only_and_host_only_events_split_the_work)
{
	static const char *const parts[] = { "fam15h", "zen3", "zen5" };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		struct rig *rig = rig_open(parts[i], NULL);
		struct pmukit_event *guest =
			rig_start(rig, ATTR(.config = INSTRUCTIONS, .flags = PMUKIT_EXCLUDE_HOST));
		struct pmukit_event *host =
			rig_start(rig, ATTR(.config = INSTRUCTIONS, .flags = PMUKIT_EXCLUDE_GUEST));

		rig_run(rig, PMUKIT_WORK_INSTRUCTIONS, 1);
		pmukit_model_set_mode(rig->model, PMUKIT_MODEL_SVM_ON);
		assert_int_equal(pmukit_guest_enter(&rig->cpu, NULL), 0);
		rig_run(rig, PMUKIT_WORK_INSTRUCTIONS, 10);
		pmukit_model_set_mode(rig->model, PMUKIT_MODEL_SVM_ON | PMUKIT_MODEL_IN_GUEST);
		rig_run(rig, PMUKIT_WORK_INSTRUCTIONS, 100);
		pmukit_model_set_mode(rig->model, PMUKIT_MODEL_SVM_ON);
		assert_int_equal(pmukit_guest_exit(&rig->cpu), 0);
		pmukit_model_set_mode(rig->model, 0);
		rig_run(rig, PMUKIT_WORK_INSTRUCTIONS, 1000);
		assert_int_equal(rig_read(rig, guest).count, 100);
		assert_int_equal(rig_read(rig, host).count, 1011);
		rig_close(rig);
	}
}

TEST(a_guest_with_the_whole_pmu_keeps_its_own_registers)
{
	static const char *const parts[] = { "fam15h", "zen2", "zen3", "zen5" };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		struct rig *rig = rig_open(parts[i], NULL);
		struct pmukit_guest *guest = rig_allocate(rig, sizeof(*guest));
		struct pmukit_event *host =
			rig_start(rig, ATTR(.config = INSTRUCTIONS, .period = 50));

		for (uint64_t round = 1; round <= 3; round++) {
			rig_run(rig, PMUKIT_WORK_INSTRUCTIONS, 30);
			assert_int_equal(pmukit_guest_enter(&rig->cpu, guest), 0);
			if (round == 1) {
				rig_set_msr(rig, CTL(0), 0x4100c2);
				rig_set_msr(rig, OP_CTL, 0x2ffff);
				if (rig->part->facilities & PMUKIT_MODEL_HAS_PERFMON_V2)
					rig_set_msr(rig, V2_CONTROL, 1);
			}
			rig_run(rig, PMUKIT_WORK_JUMP, 1000);
			assert_int_equal(rig_msr(rig, CTR(0)), 1000 * round);
			assert_int_equal(rig_msr(rig, OP_CTL) >> 32, 1000 * round);
			assert_int_equal(pmukit_guest_exit(&rig->cpu), 0);
		}
		assert_int_equal(rig_read(rig, host).count, 90);
		assert_int_equal(rig->nr_samples, 1);
		rig_close(rig);
	}
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(cycles_on_counter_2_are_programmed_bit_for_bit),
		cmocka_unit_test(a_twelve_bit_event_code_puts_its_top_in_bits_35_to_32),
		cmocka_unit_test(family_15h_moves_the_overlapping_event_out_of_the_way),
		cmocka_unit_test(family_15h_refuses_events_that_no_counter_takes),
		cmocka_unit_test(one_nmi_serves_two_counters_and_empty_ones_are_claimed_for_100_ms),
		cmocka_unit_test(stopping_a_counter_with_its_nmi_in_flight_loses_nothing),
		cmocka_unit_test(perfmon_v2_counter_stands_still_with_one_of_its_two_enables),
		cmocka_unit_test(
			perfmon_v2_status_stays_until_cleared_and_reserved_bits_give_no_sample),
		cmocka_unit_test(an_nmi_taken_with_the_pmu_off_leaves_it_off),
		cmocka_unit_test(a_pair_takes_an_even_counter_with_merge_written_first),
		cmocka_unit_test(three_pairs_fit_and_no_seventh_counter_is_touched),
		cmocka_unit_test(guest_only_and_host_only_events_split_the_work),
		cmocka_unit_test(a_guest_with_the_whole_pmu_keeps_its_own_registers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
