/* SPDX-License-Identifier: MIT */
/* The driver on BRS and LbrExtV2. */
#include "driver/amd.h"

#define LBR_SELECT	0xc000010e
#define POISON		0xfffffffffffffffe
#define ANY		PMUKIT_BRANCHES_ANY
#define BRS(event, ...) ATTR(.config = (event), .branches = ANY, __VA_ARGS__)

static void assert_branches(const struct pmukit_sample *sample, uint64_t newest, uint32_t count)
{
	assert_int_equal(sample->nr_branches, count);
	for (uint32_t age = 0; age < count; age++) {
		assert_int_equal(sample->branches[age].from, newest - age);
		assert_int_equal(sample->branches[age].to, newest - age + 1);
	}
}

static void enter_and_leave_idle(struct rig *rig)
{
	pmukit_cpu_idle(&rig->cpu, true);
	assert_int_equal(rig_deliver(rig), 1);
	pmukit_cpu_idle(&rig->cpu, false);
}

TEST(brs_needs_a_fixed_period_above_16_and_no_type_filter)
{
	struct rig *rig = rig_open("zen3", NULL);

	assert_int_equal(rig_refusal(rig, BRS(TAKEN, .period = 16), NULL), PMUKIT_EPERIOD);
	assert_int_equal(rig_refusal(rig, BRS(TAKEN, .frequency = 1000), NULL), PMUKIT_EPERIOD);
	assert_int_equal(rig_refusal(rig, BRS(TAKEN, .period = 0), NULL), PMUKIT_EPERIOD);
	assert_int_equal(rig_refusal(rig,
				     ATTR(.config = TAKEN, .period = 1000,
					  .branches = PMUKIT_BRANCHES_ANY_CALL),
				     NULL),
			 PMUKIT_EBRANCHTYPE);
	assert_int_equal(rig_refusal(rig, BRS(TAKEN, .period = 17), NULL), 0);
	rig_close(rig);

	rig = rig_open("zen2", NULL);
	assert_int_equal(rig_refusal(rig, BRS(TAKEN, .period = 1000), NULL), PMUKIT_ENOBRANCHES);
	rig_close(rig);
}

/* Linux refuses all of these. */
TEST(any_sampler_may_use_brs_and_only_taken_branches_are_shortened)
{
	static const uint64_t events[] = { BRANCHES, 0x0100 | TAKEN, INSTRUCTIONS };

	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		struct rig *rig = rig_open("zen3", NULL);

		rig_start(rig, BRS(events[i], .period = 1000));
		assert_int_equal(rig_written(rig, CTR(0), -1), MINUS(1000));
		rig_jumps(rig, 1, 1016);
		assert_branches(rig_sample(rig, 0), 1016, 16);
		rig_close(rig);
	}
}

TEST(a_pair_with_brs_takes_counters_0_and_1)
{
	struct rig *rig = rig_open("zen3", NULL);
	struct pmukit_event *first = rig_start(rig, ATTR(.config = INSTRUCTIONS));
	struct pmukit_event *second = rig_start(rig, ATTR(.config = INSTRUCTIONS));
	struct pmukit_event *pair = rig_start(rig, BRS(FLOPS, .period = 320));

	rig_run(rig, WIDEST_FMA, 10);
	rig_jumps(rig, 1, 16);
	assert_int_equal(rig_read(rig, pair).counter, 0);
	assert_branches(rig_sample(rig, 0), 16, 16);
	assert_int_equal(rig_read(rig, first).count, 26);
	assert_int_equal(rig_read(rig, second).count, 26);
	rig_close(rig);
}

TEST(brs_period_1000_arms_984_and_ends_on_branch_1000)
{
	struct rig *rig = rig_open("zen3", NULL);

	rig_start(rig, BRS(TAKEN, .period = 1000));
	assert_int_equal(rig_written(rig, CTR(0), -1), MINUS(984));
	rig->hold_interrupts = true;
	rig_jumps(rig, 1, 999);
	assert_int_equal(pmukit_model_pending_interrupt(rig->model), 0);
	rig_jumps(rig, 1000, 1000);
	assert_int_equal(rig_msr(rig, BRS_CONTROL), 0x38);
	assert_int_equal(rig_deliver(rig), 1);
	assert_branches(rig_sample(rig, 0), 1000, 16);
	assert_int_equal(rig_sample(rig, 0)->period, 1000);

	rig->hold_interrupts = false;
	rig_jumps(rig, 1001, 2000);
	assert_branches(rig_sample(rig, 1), 2000, 16);
	rig_close(rig);
}

static struct rig *capturing_after(uint64_t branches)
{
	struct rig *rig = rig_open("zen3", NULL);

	rig_start(rig, BRS(INSTRUCTIONS, .period = 1000));
	rig_run(rig, PMUKIT_WORK_INSTRUCTIONS, 1000);
	rig_jumps(rig, 1, branches);
	return rig;
}

TEST(every_brs_control_write_has_bits_4_and_3_set)
{
	struct rig *rig = capturing_after(20);

	pmukit_cpu_idle(&rig->cpu, true);
	pmukit_cpu_idle(&rig->cpu, false);
	pmukit_task_switch(&rig->cpu, NULL);
	pmukit_cpu_release(&rig->cpu);
	assert_true(rig_writes(rig, BRS_CONTROL) >= 4);
	for (int i = 0; i < (int)rig_writes(rig, BRS_CONTROL); i++)
		assert_int_equal(rig_written(rig, BRS_CONTROL, i) & 0x18, 0x18);
	rig_close(rig);
}

TEST(brs_drain_goes_by_index_poison_and_valid)
{
	struct rig *rig = capturing_after(5);

	enter_and_leave_idle(rig);
	assert_branches(rig_sample(rig, 0), 5, 5);
	rig_close(rig);

	rig = capturing_after(5);
	rig_set_msr(rig, BRANCH_TO(2), POISON);
	enter_and_leave_idle(rig);
	assert_branches(rig_sample(rig, 0), 5, 2);
	rig_close(rig);

	rig = capturing_after(0);
	enter_and_leave_idle(rig);
	assert_branches(rig_sample(rig, 0), 0, 0);
	rig_close(rig);
}

static void visit_the_kernel(struct rig *rig)
{
	rig_branch(rig, PMUKIT_WORK_FAR_BRANCH, 13, KERNEL_ADDRESS);
	rig_branch(rig, PMUKIT_WORK_JUMP, KERNEL_ADDRESS, KERNEL_ADDRESS + 1);
	rig_branch(rig, PMUKIT_WORK_FAR_BRANCH, KERNEL_ADDRESS + 1, 14);
}

TEST(brs_targets_are_sign_extended)
{
	struct rig *rig = capturing_after(13);

	visit_the_kernel(rig);
	assert_int_equal(rig_msr(rig, BRANCH_TO(13)), 0x1fffffff81000000);
	assert_int_equal(rig_sample(rig, 0)->nr_branches, 16);
	assert_int_equal(rig_sample(rig, 0)->branches[2].to, KERNEL_ADDRESS);
	rig_close(rig);
}

TEST(a_user_only_brs_stack_has_no_kernel_address)
{
	struct rig *rig = rig_open("zen3", NULL);

	rig_start(rig, BRS(INSTRUCTIONS, .period = 1000, .flags = PMUKIT_EXCLUDE_KERNEL));
	rig_run(rig, PMUKIT_WORK_INSTRUCTIONS, 1000);
	rig_jumps(rig, 1, 12);
	visit_the_kernel(rig);
	rig_jumps(rig, 13, 13);
	assert_branches(rig_sample(rig, 0), 13, 13);
	rig_close(rig);
}

/* The second task's branches are numbered from 100. */
static bool a_stack_mixes_two_tasks(uint64_t workarounds_off)
{
	struct rig *rig = rig_open_without("zen3", workarounds_off);
	bool mixed = false;

	rig_start(rig, BRS(INSTRUCTIONS, .period = 1000));
	rig_run(rig, PMUKIT_WORK_INSTRUCTIONS, 1000);
	rig_jumps(rig, 1, 5);
	pmukit_task_switch(&rig->cpu, NULL);
	rig_jumps(rig, 100, 130);
	assert_int_equal(rig->nr_samples, 1);
	for (uint32_t i = 1; i < rig_sample(rig, 0)->nr_branches; i++)
		mixed |= rig_sample(rig, 0)->branches[i].from < 100 &&
			 rig_sample(rig, 0)->branches[0].from >= 100;
	rig_close(rig);
	return mixed;
}

TEST(no_branch_crosses_a_task_switch)
{
	assert_true(a_stack_mixes_two_tasks(PMUKIT_FIX_BRS_POISON));
	assert_false(a_stack_mixes_two_tasks(0));
}

TEST(idle_releases_the_held_nmi_and_the_rest_of_the_period_is_armed)
{
	struct rig *rig = rig_open("zen3", NULL);
	struct pmukit_event *event = rig_start(rig, BRS(TAKEN, .period = 1000));

	rig_jumps(rig, 1, 990);
	enter_and_leave_idle(rig);
	assert_int_equal(rig->nr_samples + rig->nr_unclaimed, 0);
	assert_int_equal(rig_written(rig, CTR(0), -1), MINUS(10));
	rig_jumps(rig, 991, 1016);
	assert_branches(rig_sample(rig, 0), 1016, 16);
	assert_int_equal(rig_read(rig, event).count, 1016);
	rig_close(rig);

	rig = rig_open_without("zen3", PMUKIT_FIX_BRS_IDLE);
	rig_start(rig, BRS(TAKEN, .period = 1000));
	rig_jumps(rig, 1, 990);
	pmukit_cpu_idle(&rig->cpu, true);
	assert_int_equal(rig_deliver(rig), 0);
	rig_close(rig);
}

static void assert_they_take_turns(struct rig *rig, struct pmukit_event *one,
				   struct pmukit_event *other)
{
	for (int tick = 0; tick < 20; tick++) {
		assert_true((rig_read(rig, one).counter < 0) != (rig_read(rig, other).counter < 0));
		rig_run(rig, PMUKIT_WORK_JUMP, 3000);
		pmukit_cpu_tick(&rig->cpu);
	}
	assert_int_equal(rig_read(rig, one).running_ns, 10000);
	assert_int_equal(rig_read(rig, other).running_ns, 10000);
	assert_int_equal(rig_read(rig, other).count, 30000);
}

TEST(two_brs_events_never_run_together_and_each_gets_half)
{
	struct rig *rig = rig_open("zen3", NULL);
	struct pmukit_event *one = rig_start(rig, BRS(TAKEN, .period = 1700));

	assert_they_take_turns(rig, one, rig_start(rig, BRS(TAKEN, .period = 2300)));
	rig_close(rig);
}

TEST(brs_and_another_sampler_take_turns_and_cannot_share_a_group)
{
	struct rig *rig = rig_open("zen3", NULL);
	struct pmukit_event *brs = rig_event(rig, BRS(TAKEN, .period = 1700), NULL);
	struct pmukit_event_attr sampler = { .config = INSTRUCTIONS, .period = 2300 };

	assert_int_equal(rig_refusal(rig, sampler, brs), PMUKIT_EBRS);
	assert_int_equal(pmukit_group_add(&rig->cpu, NULL, brs, NULL), 0);
	assert_they_take_turns(rig, brs, rig_start(rig, sampler));
	rig_close(rig);
}

TEST(brs_runs_beside_counting_ibs_and_a_watchdog_but_waits_for_a_pinned_sampler)
{
	struct rig *rig = rig_open("zen3", NULL);
	struct pmukit_event *brs = rig_start(rig, BRS(TAKEN, .period = 100));
	struct pmukit_event *counting = rig_start(rig, ATTR(.config = INSTRUCTIONS)), *pinned;
	struct pmukit_refusal why = { .size = sizeof(why) };

	rig_start(rig, ATTR(.config = CYCLES, .period = 1000000,
			    .flags = PMUKIT_PINNED | PMUKIT_TOLERATES_DELAY));
	rig_start(rig, ATTR(.unit = PMUKIT_UNIT_IBS_OP, .period = 0x10000, .flags = PMUKIT_PINNED));
	rig_jumps(rig, 1, 1000);
	assert_int_equal(rig_samples_of(rig, brs), 10);
	assert_int_equal(rig_read(rig, counting).count, 1000);

	pinned = rig_start(rig, ATTR(.config = CYCLES, .period = 1000000, .flags = PMUKIT_PINNED));
	pmukit_cpu_tick(&rig->cpu);
	rig_jumps(rig, 1001, 2000);
	assert_int_equal(rig_samples_of(rig, brs), 10);
	assert_int_equal(pmukit_group_why(brs, &why), 0);
	assert_int_equal(why.error, PMUKIT_EBRS);
	assert_ptr_equal(why.rival, pinned);
	rig_close(rig);
}

TEST(an_ibs_sample_in_mid_capture_leaves_the_brs_sample_whole)
{
	struct rig *rig = rig_open("zen3", NULL);
	struct pmukit_event *brs = rig_start(rig, BRS(TAKEN, .period = 1000));

	rig_start(rig, ATTR(.unit = PMUKIT_UNIT_IBS_OP, .period = 992));
	rig_jumps(rig, 1, 1016);
	assert_int_equal(rig->nr_samples, 2);
	assert_int_equal(rig_sample(rig, 0)->ip, 992);
	assert_ptr_equal(rig_sample(rig, 1)->event, brs);
	assert_branches(rig_sample(rig, 1), rig_sample(rig, 1)->ip - 1, 16);
	assert_int_equal(rig->nr_unclaimed, 0);
	rig_close(rig);
}

/* The most instructions by which a sample of a second event came after the end of its period. */
static uint64_t worst_skid_beside_brs(uint64_t workarounds_off)
{
	struct rig *rig = rig_open_without("zen3", workarounds_off);
	struct pmukit_event *brs = rig_start(rig, BRS(TAKEN, .period = 50));
	struct pmukit_event *other = rig_start(rig, ATTR(.config = INSTRUCTIONS, .period = 97));
	struct pmukit_event *counting = rig_start(rig, ATTR(.config = INSTRUCTIONS));
	uint64_t worst = 0, seen = 0;

	for (uint64_t n = 1; n <= 10000; n++) {
		struct pmukit_reading reading;

		rig_jumps(rig, n, n);
		reading = rig_read(rig, other);
		if (reading.samples > seen && reading.count % 97 > worst)
			worst = reading.count % 97;
		seen = reading.samples;
		if (n % 1000 == 0)
			pmukit_cpu_tick(&rig->cpu);
	}
	assert_true(seen >= 50 && rig_samples_of(rig, brs) >= 90);
	assert_int_equal(rig_read(rig, counting).count, 10000);
	rig_close(rig);
	return worst;
}

TEST(brs_makes_another_sampler_skid_unless_they_take_turns)
{
	assert_int_equal(worst_skid_beside_brs(PMUKIT_FIX_BRS_ALONE), 16);
	assert_int_equal(worst_skid_beside_brs(0), 0);
}

static size_t arming_writes(const struct rig *rig)
{
	size_t writes = 0;

	for (int i = 0; i < (int)rig_writes(rig, BRS_CONTROL); i++)
		writes += !!(rig_written(rig, BRS_CONTROL, i) & BIT(2));
	return writes;
}

TEST(brs_is_armed_once_for_each_enabling_of_the_pmu_and_never_for_an_event)
{
	struct rig *rig = rig_open("zen3", NULL);

	pmukit_cpu_pause(&rig->cpu);
	rig_start(rig, BRS(TAKEN, .period = 1000));
	for (int i = 0; i < 4; i++)
		rig_start(rig, ATTR(.config = INSTRUCTIONS));
	assert_int_equal(arming_writes(rig), 0);
	pmukit_cpu_resume(&rig->cpu);
	assert_int_equal(arming_writes(rig), 1);
	rig_close(rig);
}

TEST(lbr_v2_filter_suppresses_all_but_what_was_asked)
{
	static const uint32_t asked[] = { ANY, PMUKIT_BRANCHES_ANY_CALL };
	static const uint64_t written[] = { 0x001, 0x0e5 };

	for (size_t i = 0; i < 2; i++) {
		struct rig *rig = rig_open("zen4", NULL);

		rig_start(rig, ATTR(.config = BRANCHES, .period = 100,
				    .branches = PMUKIT_BRANCHES_USER | asked[i]));
		assert_int_equal(rig_msr(rig, LBR_SELECT), written[i]);
		rig_branch(rig, PMUKIT_WORK_CALL, 7, 8);
		rig_jumps(rig, 2, 100);
		assert_branches(rig_sample(rig, 0), i ? 7 : 100, i ? 1 : 16);
		rig_close(rig);
	}
}

static uint32_t lbr_v2_entries_read(uint64_t workarounds_off)
{
	struct rig *rig = rig_open_without("zen4", workarounds_off);
	uint32_t entries;

	rig_start(rig, ATTR(.config = BRANCHES, .period = 6, .branches = ANY));
	rig_jumps(rig, 1, 2);
	rig_run(rig, PMUKIT_WORK_JUMP, 2);
	rig_step(rig, INSTRUCTION(.address = 3, .next = 4, .branch = PMUKIT_WORK_COND_TAKEN,
				  .flags = PMUKIT_MODEL_MISPREDICTED));
	rig_jumps(rig, 4, 4);
	entries = rig_sample(rig, 0)->nr_branches;
	if (!workarounds_off) {
		assert_branches(rig_sample(rig, 0), 4, 4);
		assert_true(rig_sample(rig, 0)->branches[1].flags & PMUKIT_BRANCH_MISPREDICTED);
	}
	rig_close(rig);
	return entries;
}

TEST(lbr_v2_skips_empty_and_reserved_entries_and_reads_on)
{
	assert_int_equal(lbr_v2_entries_read(PMUKIT_FIX_LBR_RESERVED), 5);
	assert_int_equal(lbr_v2_entries_read(0), 4);
}

static const struct pmukit_event_attr sampled_branches = { .config = TAKEN,
							   .period = 1000,
							   .branches = PMUKIT_BRANCHES_ANY };

TEST(brs_takes_counter_0_from_an_event_that_came_first)
{
	struct rig *rig = rig_open("zen3", NULL);
	struct pmukit_event *counting = rig_start(rig, ATTR(.config = INSTRUCTIONS));
	struct pmukit_event *brs = rig_start(rig, sampled_branches);

	assert_int_equal(rig_read(rig, brs).counter, 0);
	assert_int_equal(rig_read(rig, counting).counter, 1);
	rig_jumps(rig, 1, 1000);
	assert_int_equal(rig_sample(rig, 0)->nr_branches, 16);
	rig_close(rig);
}

TEST(a_capture_that_waits_for_its_nmi_outlasts_a_change_of_events)
{
	struct rig *rig = rig_open("zen3", NULL);

	rig_start(rig, sampled_branches);
	rig->hold_interrupts = true;
	rig_jumps(rig, 1, 1000);
	rig_start(rig, ATTR(.config = INSTRUCTIONS));
	assert_int_equal(rig_deliver(rig), 1);
	assert_int_equal(rig_sample(rig, 0)->nr_branches, 16);
	assert_int_equal(rig_sample(rig, 0)->branches[0].from, 1000);
	rig_close(rig);
}

/* Someone else's counter 5 overflows at the 990th jump, which is in the middle of a capture. */
static struct rig *open_beside_a_stranger(uint64_t control, uint64_t workarounds_off)
{
	struct rig *rig = rig_open(
		"zen3", &(struct rig_options){ .driver.flags = PMUKIT_CPU_RESERVE_BUSY,
					       .driver.workarounds_off = workarounds_off });

	rig_set_msr(rig, CTR(5), MINUS(990));
	rig_set_msr(rig, CTL(5), control | BRANCHES);
	rig_probe_again(rig);
	assert_int_equal(pmukit_model_write_apic(rig->model, 0x340, 0x400), 0);
	return rig;
}

TEST(brs_delays_a_reserved_sampler_unless_it_waits)
{
	for (int cured = 0; cured < 2; cured++) {
		struct rig *rig =
			open_beside_a_stranger(0x530000, cured ? 0 : PMUKIT_FIX_BRS_ALONE);
		struct pmukit_refusal why = { .size = sizeof(why) };

		assert_int_equal(pmukit_group_why(rig_start(rig, sampled_branches), &why), 0);
		assert_int_equal(why.error, cured ? PMUKIT_EBRS : 0);
		rig_jumps(rig, 1, 990);
		assert_int_equal(rig->nr_nmis, cured);
		rig_close(rig);
	}
}

TEST(brs_runs_beside_a_reserved_counter_only_if_that_is_known_not_to_interrupt)
{
	struct rig *rig = open_beside_a_stranger(0x430000, 0);
	struct pmukit_event *brs = rig_start(rig, sampled_branches);

	assert_int_equal(rig_read(rig, brs).counter, 0);
	assert_int_equal(pmukit_cpu_reserve(&rig->cpu, 0, NULL), 0);
	assert_int_equal(rig_read(rig, brs).counter, 0);
	assert_int_equal(pmukit_cpu_reserve(&rig->cpu, BIT(5), NULL), 0);
	assert_int_equal(rig_read(rig, brs).counter, PMUKIT_COUNTER_NONE);
	rig_close(rig);
}

TEST(lbr_v2_stops_recording_when_its_last_user_goes)
{
	struct rig *rig = rig_open("zen4", NULL);
	struct pmukit_event *event =
		rig_start(rig, ATTR(.config = BRANCHES, .period = 100, .branches = ANY));

	assert_int_equal(rig_msr(rig, 0xc000010f) & BIT(6), BIT(6));
	assert_int_equal(pmukit_group_remove(&rig->cpu, event), 0);
	assert_int_equal(rig_msr(rig, 0xc000010f) & BIT(6), 0);
	rig_close(rig);
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(brs_needs_a_fixed_period_above_16_and_no_type_filter),
		cmocka_unit_test(any_sampler_may_use_brs_and_only_taken_branches_are_shortened),
		cmocka_unit_test(a_pair_with_brs_takes_counters_0_and_1),
		cmocka_unit_test(brs_period_1000_arms_984_and_ends_on_branch_1000),
		cmocka_unit_test(every_brs_control_write_has_bits_4_and_3_set),
		cmocka_unit_test(brs_drain_goes_by_index_poison_and_valid),
		cmocka_unit_test(brs_targets_are_sign_extended),
		cmocka_unit_test(a_user_only_brs_stack_has_no_kernel_address),
		cmocka_unit_test(no_branch_crosses_a_task_switch),
		cmocka_unit_test(idle_releases_the_held_nmi_and_the_rest_of_the_period_is_armed),
		cmocka_unit_test(two_brs_events_never_run_together_and_each_gets_half),
		cmocka_unit_test(brs_and_another_sampler_take_turns_and_cannot_share_a_group),
		cmocka_unit_test(
			brs_runs_beside_counting_ibs_and_a_watchdog_but_waits_for_a_pinned_sampler),
		cmocka_unit_test(an_ibs_sample_in_mid_capture_leaves_the_brs_sample_whole),
		cmocka_unit_test(brs_makes_another_sampler_skid_unless_they_take_turns),
		cmocka_unit_test(
			brs_is_armed_once_for_each_enabling_of_the_pmu_and_never_for_an_event),
		cmocka_unit_test(lbr_v2_filter_suppresses_all_but_what_was_asked),
		cmocka_unit_test(lbr_v2_skips_empty_and_reserved_entries_and_reads_on),
		cmocka_unit_test(brs_takes_counter_0_from_an_event_that_came_first),
		cmocka_unit_test(a_capture_that_waits_for_its_nmi_outlasts_a_change_of_events),
		cmocka_unit_test(brs_delays_a_reserved_sampler_unless_it_waits),
		cmocka_unit_test(
			brs_runs_beside_a_reserved_counter_only_if_that_is_known_not_to_interrupt),
		cmocka_unit_test(lbr_v2_stops_recording_when_its_last_user_goes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
