/* SPDX-License-Identifier: MIT */
/* Topdown slots and metrics. */
#include "support.h"

static struct pmukit_event *start_topdown(struct rig *rig, struct pmukit_task *task,
					  struct pmukit_event *metrics[4])
{
	struct pmukit_event *slots = rig_event(rig, rig_generic(rig, PMUKIT_SLOTS), NULL);

	for (uint32_t i = 0; i < 4; i++)
		metrics[i] = rig_event(rig, rig_generic(rig, PMUKIT_TOPDOWN_RETIRING + i), slots);
	add(rig, task, slots);
	return slots;
}

TEST(topdown_metrics_are_shares_of_the_slots_and_reading_resets_both_registers)
{
	static const uint64_t expected[4] = { 204000, 68000, 272000, 476000 };
	struct rig *rig = rig_open("icelake", NULL);
	struct pmukit_event *metrics[4], *slots = start_topdown(rig, NULL, metrics);

	assert_int_equal(rig_msr(rig, GLOBAL_CTRL), FIXED(3) | BIT(48));
	assert_int_equal(rig_msr(rig, FIXED_CTR + 3), 0);
	rig_set_msr(rig, FIXED_CTR + 3, 1020000);
	rig_set_msr(rig, PERF_METRICS, 0x77441133);
	rig_forget(rig);
	assert_int_equal(count_of(rig, metrics[0]), expected[0]);
	assert_true(rig_write_position(rig, FIXED_CTR + 3, 0) <
		    rig_write_position(rig, PERF_METRICS, 0));
	assert_int_equal(rig_msr(rig, FIXED_CTR + 3) | rig_msr(rig, PERF_METRICS), 0);
	for (size_t i = 0; i < 4; i++)
		assert_int_equal(count_of(rig, metrics[i]), expected[i]);
	assert_int_equal(count_of(rig, slots), 1020000);
	rig_close(rig);
}

TEST(a_metric_needs_a_counting_slots_leader_and_has_one_user)
{
	struct rig *rig = rig_open("icelake", NULL);
	struct pmukit_event *metrics[4], *slots = start_topdown(rig, NULL, metrics);
	struct pmukit_event *sampling =
		rig_event(rig, ATTR(.config = SLOTS, .period = 100000), NULL);

	remove_group(rig, slots);
	assert_int_equal(rig_refusal(rig, ATTR(.config = 0x8000), NULL), PMUKIT_ETOPDOWN);
	assert_int_equal(rig_refusal(rig, ATTR(.config = 0x8000), sampling), PMUKIT_ETOPDOWN);
	assert_int_equal(rig_refusal(rig, ATTR(.config = 0x8000, .period = 1000), slots),
			 PMUKIT_ETOPDOWN);
	assert_int_equal(rig_refusal(rig, ATTR(.config = 0x8000), slots), PMUKIT_ECOUNTERS);
	assert_int_equal(rig_refusal(rig, ATTR(.config = 0x048000), slots), PMUKIT_ECONFIG);
	assert_int_equal(rig_refusal(rig, ATTR(.config = 0x8400), slots), PMUKIT_ENOEVENT);
	add(rig, NULL, sampling);
	rig_inject(rig, 0x8000, 0, 250000);
	assert_int_equal(rig->nr_samples, 2);
	rig_close(rig);
}

TEST(topdown_counts_follow_their_task_and_outgrow_the_counter)
{
	struct rig *rig = rig_open("sapphirerapids", NULL);
	struct pmukit_task *task = rig_allocate(rig, sizeof(*task));
	struct pmukit_event *metrics[4], *slots = start_topdown(rig, task, metrics);

	for (uint64_t i = 0; i < 4; i++) {
		switch_to(rig, task);
		rig_inject(rig, 0x8000 + 0x100 * i, 0, 1000 * (i + 1));
		switch_to(rig, NULL);
		rig_inject(rig, 0x8000, 0, 77);
	}
	for (size_t i = 0; i < 4; i++)
		assert_int_equal(count_of(rig, metrics[i]), 1000 * (i + 1));
	switch_to(rig, task);
	rig_inject(rig, 0x8000, 0, BIT(48) + 5);
	assert_int_equal(count_of(rig, slots), BIT(48) + 10005);
	assert_int_equal(rig->nr_unclaimed, 0);
	rig_close(rig);
}

TEST(a_wrap_of_the_slots_is_counted_whether_a_read_or_the_interrupt_finds_it)
{
	for (unsigned int read_first = 0; read_first <= 1; read_first++) {
		struct rig *rig = rig_open("icelake", NULL);
		struct pmukit_event *metrics[4], *slots = start_topdown(rig, NULL, metrics);

		rig_set_msr(rig, FIXED_CTR + 3, NEGATIVE(10));
		rig->hold_interrupts = true;
		rig_inject(rig, 0x8000, 0, 15);
		if (read_first)
			assert_int_equal(count_of(rig, slots), BIT(48) + 5);
		assert_int_equal(rig_deliver(rig), 1);
		assert_int_equal(rig->nr_unclaimed, 0);
		assert_int_equal(count_of(rig, slots), BIT(48) + 5);
		rig_close(rig);
	}
}

TEST(many_short_readings_lose_no_fraction_of_a_slot)
{
	struct rig *rig = rig_open("icelake", NULL);
	struct pmukit_event *metrics[4];

	start_topdown(rig, NULL, metrics);
	for (uint64_t i = 1; i <= 10; i++) {
		rig_set_msr(rig, FIXED_CTR + 3, 7);
		rig_set_msr(rig, PERF_METRICS, 0x77441133);
		assert_int_equal(count_of(rig, metrics[0]), 7 * i / 5);
	}
	rig_close(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			topdown_metrics_are_shares_of_the_slots_and_reading_resets_both_registers),
		cmocka_unit_test(a_metric_needs_a_counting_slots_leader_and_has_one_user),
		cmocka_unit_test(topdown_counts_follow_their_task_and_outgrow_the_counter),
		cmocka_unit_test(
			a_wrap_of_the_slots_is_counted_whether_a_read_or_the_interrupt_finds_it),
		cmocka_unit_test(many_short_readings_lose_no_fraction_of_a_slot),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
