/* SPDX-License-Identifier: MIT */
/* Intel's counters: constraints, shared registers and the errata that take them away. */
#include "support.h"

#define SMT_OFF OPTIONS(.model.flags = PMUKIT_MODEL_SMT_OFF)

static void expect_fault(struct rig *rig, uint32_t msr, uint64_t value)
{
	assert_int_equal(pmukit_model_write_msr(rig->model, msr, value), -PMUKIT_MODEL_EFAULT);
	rig_expect_problem(rig, PMUKIT_MODEL_FAULT);
}

TEST(a_legacy_write_takes_32_bits_and_extends_their_sign)
{
	struct rig *rig = rig_open("skylake", NULL);

	rig_set_msr(rig, PMC, 0x80000000);
	assert_int_equal(rig_msr(rig, PMC), 0xFFFF80000000);
	rig_set_msr(rig, PMC, 0x12347FFFFFFF);
	assert_int_equal(rig_msr(rig, PMC), 0x7FFFFFFF);
	rig_set_msr(rig, A_PMC, 0x12347FFFFFFF);
	assert_int_equal(rig_msr(rig, PMC), 0x12347FFFFFFF);
	rig_close(rig);
}

TEST(illegal_writes_fault)
{
	struct rig *rig = rig_open("skylake", NULL);

	expect_fault(rig, A_PMC, BIT(48));
	expect_fault(rig, GLOBAL_STATUS, 0);
	expect_fault(rig, GLOBAL_CTRL, BIT(4));
	expect_fault(rig, PERFEVTSEL, BIT(33) | CYCLES);
	rig_close(rig);
	rig = rig_open("skylake", OPTIONS(.model.flags = PMUKIT_MODEL_LEGACY_WRITES));
	expect_fault(rig, A_PMC, 0);
	rig_close(rig);
}

static unsigned int try_running(struct rig *rig, struct pmukit_event_attr attr)
{
	struct pmukit_event event;

	attr.size = sizeof(attr);
	if (pmukit_event_open(&rig->cpu, &event, &attr, NULL, NULL))
		return 0;
	add(rig, NULL, &event);
	assert_true(runs(rig, &event));
	run_branches(rig, 200);
	remove_group(rig, &event);
	return 1;
}

/* The model would object to a fault, and to an event on a counter that cannot count it. */
TEST(the_driver_causes_no_fault_with_any_event_code_or_control_bit)
{
	static const uint8_t unit_masks[] = { 0x00, 0x01, 0x02, 0x04, 0x05, 0x08, 0x14, 0x81 };

	for_each_part(part, PMUKIT_MODEL_INTEL) {
		for (uint32_t flags = 0; flags <= PMUKIT_MODEL_SMT_OFF; flags++) {
			struct rig *rig = rig_open(part->name, OPTIONS(.model.flags = flags));
			unsigned int accepted = 0;

			rig->no_logs = true;
			for (uint64_t i = 0; i < 256 * ARRAY_SIZE(unit_masks); i++)
				accepted += try_running(
					rig, ATTR(.config = i % 256 | (uint64_t)unit_masks[i / 256]
									      << 8));
			assert_in_range(accepted, 2040, 2048);
			for (unsigned int bit = 16; bit < 64; bit++) {
				try_running(rig, ATTR(.config = CYCLES | BIT(bit)));
				try_running(rig, ATTR(.config = 0x0300 | BIT(bit)));
				try_running(rig, ATTR(.config = BRANCHES | BIT(bit), .period = 150,
						      .precise = 1));
			}
			for (unsigned int bit = 0; bit < 64; bit++)
				for (size_t i = 0; i < 6; i++)
					try_running(
						rig,
						ATTR(.config = (uint64_t[]){ 0x01B7, 0x012A, 0x01CD,
									     0x01C6, 0x03C6,
									     0x40AD }[i],
						     .config1 = BIT(bit)));
			rig_close(rig);
		}
	}
}

TEST(cycles_take_their_fixed_counter_unless_it_is_taken_or_they_are_filtered)
{
	struct rig *rig = rig_open("skylake", NULL);

	assert_int_equal(counter_of(rig, rig_start(rig, ATTR(.config = CYCLES,
							     .flags = PMUKIT_EXCLUDE_KERNEL))),
			 33);
	assert_int_equal(rig_msr(rig, FIXED_CTRL), 0xA0);
	assert_int_equal(counter_of(rig, rig_start(rig, ATTR(.config = 0x53003C,
							     .flags = PMUKIT_EXCLUDE_USER))),
			 0);
	assert_int_equal(rig_msr(rig, PERFEVTSEL), 0x52003C);
	assert_int_equal(mask_of(rig, ATTR(.config = 0x0100003C)), 0xF);
	assert_int_equal(mask_of(rig, ATTR(.config = 0x20003C)), 0xF | FIXED(1));
	rig_close(rig);
}

TEST(pseudo_encodings_name_fixed_counters)
{
	struct rig *rig = rig_open("skylake", NULL);

	assert_int_equal(mask_of(rig, ATTR(.config = 0x0100)), 0xF | FIXED(0));
	assert_int_equal(mask_of(rig, ATTR(.config = 0x0200)), 0xF | FIXED(1));
	assert_int_equal(mask_of(rig, ATTR(.config = 0x0300)), FIXED(2));
	assert_int_equal(mask_of(rig, ATTR(.config = 0x013C)), 0xF);
	assert_int_equal(rig_refusal(rig, ATTR(.config = SLOTS), NULL), PMUKIT_ENOEVENT);
	assert_int_equal(rig_refusal(rig, ATTR(.config = 0x040300), NULL), PMUKIT_ECONFIG);
	rig_close(rig);
	rig = rig_open("sapphirerapids", NULL);
	assert_int_equal(mask_of(rig, ATTR(.config = 0x0100)), FIXED(0));
	assert_int_equal(mask_of(rig, ATTR(.config = 0x013C)), 0xFF | FIXED(2));
	assert_int_equal(rig_refusal(rig, ATTR(.config = 0x20003C), NULL), PMUKIT_ECONFIG);
	assert_int_equal(rig_refusal(rig, ATTR(.unit = PMUKIT_UNIT_IBS_OP, .period = 4096), NULL),
			 PMUKIT_ENOEVENT);
	rig_close(rig);
}

TEST(intels_lists_narrow_linuxs_masks_unless_switched_off)
{
	struct rig *rig = rig_open("sapphirerapids", NULL);

	assert_int_equal(mask_of(rig, ATTR(.config = 0x05A3)), 0xF);
	rig_close(rig);
	rig = rig_open("sapphirerapids",
		       OPTIONS(.driver.workarounds_off = PMUKIT_FIX_LISTED_COUNTERS));
	assert_int_equal(mask_of(rig, ATTR(.config = 0x05A3)), 0xFF);
	rig_close(rig);
}

TEST(some_events_are_narrowed_only_when_they_have_a_threshold)
{
	struct rig *rig = rig_open("haswell", SMT_OFF);

	assert_int_equal(mask_of(rig, ATTR(.config = 0x010E)), 0xFF);
	assert_int_equal(mask_of(rig, ATTR(.config = 0x0180010E)), 0xF);
	rig_close(rig);
}

TEST(a_free_event_makes_way_for_a_constrained_one_and_keeps_its_count)
{
	struct rig *rig = rig_open("haswell", NULL);
	struct pmukit_event *events[3], *constrained,
		*leader = rig_event(rig, ATTR(.config = 0x0148), NULL);

	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		events[i] = start_raw(rig, BRANCHES);
	run_branches(rig, 123);
	assert_int_equal(counter_of(rig, events[2]), 2);
	constrained = start_raw(rig, 0x0148);
	run_branches(rig, 1000);
	assert_int_equal(counter_of(rig, constrained), 2);
	assert_int_equal(counter_of(rig, events[2]), 3);
	assert_int_equal(count_of(rig, events[2]), 1123);
	assert_int_equal(share_of(rig, events[2]), 10000);
	assert_int_equal(rig_info(rig).moves, 1);
	assert_int_equal(rig_refusal(rig, ATTR(.config = 0x08A3), leader), PMUKIT_ECOUNTERS);
	rig_close(rig);
}

TEST(skylake_without_smt_runs_eight_events_but_only_four_precise_ones)
{
	for (uint32_t precise = 0; precise <= 1; precise++) {
		struct rig *rig = rig_open("skylake", SMT_OFF);
		unsigned int running = 0;

		for (unsigned int i = 0; i < 9; i++)
			running += runs(rig, rig_start(rig, ATTR(.config = BRANCHES, .period = 1000,
								 .precise = precise)));
		assert_int_equal(running, precise ? 4 : 8);
		rig_close(rig);
	}
}

TEST(offcore_events_share_a_register_by_value_and_move_to_the_other_by_need)
{
	const uint64_t a = 0x10001, b = 0x10002, c = 0x10004;
	struct rig *rig = rig_open("skylake", NULL);
	struct pmukit_event *leader = rig_event(rig, ATTR(.config = 0x01B7, .config1 = c), NULL);
	struct pmukit_event *first, *second, *third, *waiting;

	rig_event(rig, ATTR(.config = 0x01B7, .config1 = b), leader);
	assert_int_equal(rig_refusal(rig, ATTR(.config = 0x01B7, .config1 = a), leader),
			 PMUKIT_EREGISTER);
	assert_int_equal(rig_refusal(rig, ATTR(.config = 0x01B7, .config1 = BIT(40)), NULL),
			 PMUKIT_EEXTRA);

	first = rig_start(rig, ATTR(.config = 0x01B7, .config1 = a));
	second = rig_start(rig, ATTR(.config = 0x01BB, .config1 = a));
	third = rig_start(rig, ATTR(.config = 0x01B7, .config1 = b));
	waiting = rig_start(rig, ATTR(.config = 0x01B7, .config1 = c));
	assert_int_equal(rig_msr(rig, 0x1A6), a);
	assert_int_equal(rig_msr(rig, 0x1A7), b);
	assert_int_equal(rig_msr(rig, PERFEVTSEL + 1) & 0xFFFF, 0x01B7);
	assert_true(rig_write_position(rig, 0x1A7, b) <
		    rig_write_position(rig, PERFEVTSEL + 2, 0x5301BB));
	assert_int_equal(why_waiting(waiting).error, PMUKIT_EREGISTER);
	assert_int_equal(why_waiting(waiting).msr, 0x1A6);

	rig_inject(rig, 0x01B7, a, 5);
	rig_inject(rig, 0x01B7, b, 7);
	remove_group(rig, first);
	assert_false(runs(rig, waiting));
	remove_group(rig, second);
	rig_inject(rig, 0x01B7, c, 11);
	assert_int_equal(count_of(rig, second), 5);
	assert_int_equal(count_of(rig, third), 7);
	assert_int_equal(count_of(rig, waiting), 11);
	rig_close(rig);
}

TEST(front_end_events_with_different_values_take_turns)
{
	struct rig *rig = rig_open("skylake", NULL);
	struct pmukit_event *first = rig_start(rig, ATTR(.config = 0x01C6, .config1 = 0x11));
	struct pmukit_event *second = rig_start(rig, ATTR(.config = 0x01C6, .config1 = 0x12));

	assert_int_equal(why_waiting(second).msr, 0x3F7);
	assert_ptr_equal(why_waiting(second).rival, first);
	assert_int_equal(rig_msr(rig, 0x3F7), 0x11);
	run_ticks(rig, 1);
	assert_int_equal(rig_msr(rig, 0x3F7), 0x12);
	rig_close(rig);
}

/* Returns what the sibling's events counted of this thread's loads. */
static uint64_t leak_to_sibling(uint64_t workarounds_off)
{
	struct pmukit_event *loads, *theirs[4];
	struct rig *threads[2];
	uint64_t leaked = 0;

	rig_open_siblings(threads, "haswell", OPTIONS(.driver.workarounds_off = workarounds_off));
	loads = start_raw(threads[0], LOADS);
	for (size_t i = 0; i < ARRAY_SIZE(theirs); i++)
		theirs[i] = start_raw(threads[1], BRANCHES);
	rig_run(threads[0], PMUKIT_WORK_LOADS, 1000);
	for (size_t i = 0; i < ARRAY_SIZE(theirs); i++)
		leaked += count_of(threads[1], theirs[i]);
	assert_int_equal(count_of(threads[0], loads) + leaked, 1000);
	if (leaked)
		rig_expect_problem(threads[0], PMUKIT_MODEL_ERRATUM);
	rig_close(threads[1]);
	rig_close(threads[0]);
	return leaked;
}

TEST(memory_events_leak_to_the_sibling_only_without_the_workaround)
{
	assert_int_not_equal(leak_to_sibling(PMUKIT_FIX_SMT_CORRUPTION), 0);
	assert_int_equal(leak_to_sibling(0), 0);
}

static uint64_t general_counters_in_use(struct rig *rig)
{
	return rig_msr(rig, GLOBAL_CTRL) & 0xF;
}

TEST(beside_a_corrupting_event_each_thread_keeps_to_two_counters)
{
	struct pmukit_event *loads;
	struct rig *threads[2];

	rig_open_siblings(threads, "haswell", NULL);
	for (unsigned int i = 0; i < 4; i++)
		start_raw(threads[1], BRANCHES);
	assert_false(pmukit_cpu_needs_tick(&threads[1]->cpu));
	loads = start_raw(threads[0], LOADS);
	for (unsigned int i = 0; i < 3; i++)
		start_raw(threads[0], BRANCHES);
	assert_int_equal(why_waiting(loads).error, PMUKIT_ESIBLING);
	assert_true(pmukit_cpu_needs_tick(&threads[1]->cpu));

	for (unsigned int round = 0; round < 40; round++) {
		run_ticks(threads[1], 1);
		run_ticks(threads[0], 1);
		assert_int_equal(__builtin_popcountll(general_counters_in_use(threads[0])), 2);
		assert_int_equal(__builtin_popcountll(general_counters_in_use(threads[1])), 2);
		if (runs(threads[0], loads))
			assert_false(general_counters_in_use(threads[1]) >>
					     counter_of(threads[0], loads) &
				     1);
	}
	assert_in_range(share_of(threads[0], loads), 4500, 5500);
	remove_group(threads[0], loads);
	run_ticks(threads[1], 1);
	assert_int_equal(general_counters_in_use(threads[1]), 0xF);
	rig_close(threads[1]);
	rig_close(threads[0]);
}

TEST(transactions_are_forced_to_abort_exactly_while_counter_3_is_in_use)
{
	struct rig *rig = rig_open("skylake", NULL);
	struct pmukit_event *last;

	for (unsigned int i = 0; i < 3; i++)
		start_raw(rig, BRANCHES);
	assert_int_equal(rig_writes(rig, 0x10F) + rig_writes(rig, PERFEVTSEL + 3), 0);
	last = start_raw(rig, BRANCHES);
	assert_true(rig_write_position(rig, 0x10F, 1) <
		    rig_write_position(rig, A_PMC + 3, BIT(47) + 1));
	run_branches(rig, 77);
	remove_group(rig, last);
	assert_true(rig_write_position(rig, 0x10F, 0) > rig_write_position(rig, PERFEVTSEL + 3, 0));
	assert_int_equal(count_of(rig, last), 77);
	rig_close(rig);
}

TEST(with_forcing_forbidden_skylake_has_three_general_counters)
{
	struct rig *rig = rig_open("skylake", OPTIONS(.driver.flags = PMUKIT_CPU_KEEP_RTM));

	for (unsigned int i = 0; i < 4; i++)
		start_raw(rig, BRANCHES);
	run_ticks(rig, 4);
	assert_int_equal(general_counters_in_use(rig), 0x7);
	assert_int_equal(rig_writes(rig, 0x10F) + rig_writes(rig, PERFEVTSEL + 3), 0);
	rig_close(rig);
}

TEST(a_checkpointed_event_has_counter_2_and_long_periods_only)
{
	const uint64_t checkpointed = BRANCHES | BIT(33);
	struct rig *rig = rig_open("haswell", NULL);
	struct pmukit_event *event = start_raw(rig, checkpointed);

	assert_int_equal(rig_read(rig, event).counters, 0x4);
	assert_int_equal(rig_refusal(rig, ATTR(.config = checkpointed, .period = 0x7FFFFFFE), NULL),
			 PMUKIT_EPERIOD);
	assert_int_equal(rig_refusal(rig, ATTR(.config = checkpointed | BIT(21)), NULL),
			 PMUKIT_ECONFIG);
	run_branches(rig, 10);
	pmukit_model_set_mode(rig->model, PMUKIT_MODEL_IN_TRANSACTION);
	run_branches(rig, 5);
	assert_int_equal(count_of(rig, event), 15);
	pmukit_model_abort_transaction(rig->model);
	assert_int_equal(count_of(rig, event), 15);
	run_branches(rig, 100);
	assert_int_equal(count_of(rig, event), 110);
	rig_close(rig);
}

TEST(beside_the_watchdog_a_full_group_opens_but_never_runs)
{
	struct rig *rig = rig_open("skylake", NULL);
	struct pmukit_event *watchdog = rig_start(
		rig, ATTR(.config = CYCLES, .period = 30000000000, .flags = PMUKIT_PINNED));
	struct pmukit_event *leader = rig_event(rig, ATTR(.config = CYCLES), NULL);

	for (unsigned int i = 0; i < 4; i++)
		rig_event(rig, ATTR(.config = BRANCHES), leader);
	add(rig, NULL, leader);
	run_ticks(rig, 5);
	assert_int_equal(share_of(rig, leader), 0);
	assert_int_equal(why_waiting(leader).error, PMUKIT_ECOUNTERS);
	remove_group(rig, watchdog);
	run_ticks(rig, 5);
	assert_int_equal(share_of(rig, leader), 5000);
	rig_close(rig);
}

static void check_hybrid_counters(const char *part, uint32_t flags, unsigned int general,
				  unsigned int fixed)
{
	struct rig *rig = rig_open(part, OPTIONS(.model.flags = flags));

	for (uint64_t i = 1; i <= 5; i++)
		if (!rig_refusal(rig, ATTR(.config = i << 8), NULL))
			start_raw(rig, i << 8);
	for (unsigned int i = 0; i < 12; i++)
		start_raw(rig, BRANCHES);
	assert_int_equal(rig_msr(rig, GLOBAL_CTRL), (BIT(general) - 1) | (BIT(fixed) - 1) << 32);
	rig_close(rig);
}

TEST(alder_lake_big_cores_have_more_counters_than_cpuid_says_but_never_ten)
{
	check_hybrid_counters("alderlake-p", 0, 8, 4);
	check_hybrid_counters("alderlake-e", 0, 6, 3);
	check_hybrid_counters("alderlake-p", PMUKIT_MODEL_E_CORES_OFF, 8, 4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_legacy_write_takes_32_bits_and_extends_their_sign),
		cmocka_unit_test(illegal_writes_fault),
		cmocka_unit_test(the_driver_causes_no_fault_with_any_event_code_or_control_bit),
		cmocka_unit_test(
			cycles_take_their_fixed_counter_unless_it_is_taken_or_they_are_filtered),
		cmocka_unit_test(pseudo_encodings_name_fixed_counters),
		cmocka_unit_test(intels_lists_narrow_linuxs_masks_unless_switched_off),
		cmocka_unit_test(some_events_are_narrowed_only_when_they_have_a_threshold),
		cmocka_unit_test(a_free_event_makes_way_for_a_constrained_one_and_keeps_its_count),
		cmocka_unit_test(skylake_without_smt_runs_eight_events_but_only_four_precise_ones),
		cmocka_unit_test(
			offcore_events_share_a_register_by_value_and_move_to_the_other_by_need),
		cmocka_unit_test(front_end_events_with_different_values_take_turns),
		cmocka_unit_test(memory_events_leak_to_the_sibling_only_without_the_workaround),
		cmocka_unit_test(beside_a_corrupting_event_each_thread_keeps_to_two_counters),
		cmocka_unit_test(
			transactions_are_forced_to_abort_exactly_while_counter_3_is_in_use),
		cmocka_unit_test(with_forcing_forbidden_skylake_has_three_general_counters),
		cmocka_unit_test(a_checkpointed_event_has_counter_2_and_long_periods_only),
		cmocka_unit_test(beside_the_watchdog_a_full_group_opens_but_never_runs),
		cmocka_unit_test(
			alder_lake_big_cores_have_more_counters_than_cpuid_says_but_never_ten),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
