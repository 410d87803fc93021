/* SPDX-License-Identifier: MIT */
/* Intel's counters: registers, constraints, shared registers, topdown and the interrupt. */
#include "support.h"

#define SMT_OFF	 OPTIONS(.model.flags = PMUKIT_MODEL_SMT_OFF)
#define FIXED(i) ONE_AT(PMUKIT_COUNTER_FIXED(i))
#define SLOTS	 0x0400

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

	expect_fault(rig, A_PMC, ONE_AT(48));
	expect_fault(rig, GLOBAL_STATUS, 0);
	expect_fault(rig, GLOBAL_CTRL, ONE_AT(4));
	expect_fault(rig, PERFEVTSEL, ONE_AT(33) | CYCLES);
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
				try_running(rig, ATTR(.config = CYCLES | ONE_AT(bit)));
				try_running(rig, ATTR(.config = 0x0300 | ONE_AT(bit)));
				try_running(rig, ATTR(.config = BRANCHES | ONE_AT(bit),
						      .period = 150, .precise = 1));
			}
			for (unsigned int bit = 0; bit < 64; bit++)
				for (size_t i = 0; i < 6; i++)
					try_running(
						rig,
						ATTR(.config = (uint64_t[]){ 0x01B7, 0x012A, 0x01CD,
									     0x01C6, 0x03C6,
									     0x40AD }[i],
						     .config1 = ONE_AT(bit)));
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
	assert_int_equal(rig_refusal(rig, ATTR(.config = 0x01B7, .config1 = ONE_AT(40)), NULL),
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
	assert_int_equal(pmukit_cpu_needs_tick(&threads[1]->cpu), 0);
	loads = start_raw(threads[0], LOADS);
	for (unsigned int i = 0; i < 3; i++)
		start_raw(threads[0], BRANCHES);
	assert_int_equal(why_waiting(loads).error, PMUKIT_ESIBLING);
	assert_int_equal(pmukit_cpu_needs_tick(&threads[1]->cpu), PMUKIT_TICK_ROTATION);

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
		    rig_write_position(rig, A_PMC + 3, ONE_AT(47) + 1));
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
	const uint64_t checkpointed = BRANCHES | ONE_AT(33);
	struct rig *rig = rig_open("haswell", NULL);
	struct pmukit_event *event = start_raw(rig, checkpointed);

	assert_int_equal(rig_read(rig, event).counters, 0x4);
	assert_int_equal(rig_refusal(rig, ATTR(.config = checkpointed, .period = 0x7FFFFFFE), NULL),
			 PMUKIT_EPERIOD);
	assert_int_equal(rig_refusal(rig, ATTR(.config = checkpointed | ONE_AT(21)), NULL),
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

	assert_int_equal(rig_msr(rig, GLOBAL_CTRL), FIXED(3) | ONE_AT(48));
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

TEST(topdown_counts_follow_their_task_and_survive_a_wrap)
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
	rig_inject(rig, 0x8000, 0, ONE_AT(48) + 5);
	assert_int_equal(count_of(rig, slots), ONE_AT(48) + 10005);
	assert_int_equal(rig->nr_unclaimed, 0);
	rig_close(rig);
}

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

static void check_hybrid_counters(const char *part, uint32_t flags, unsigned int general,
				  unsigned int fixed)
{
	struct rig *rig = rig_open(part, OPTIONS(.model.flags = flags));

	for (uint64_t i = 1; i <= 5; i++)
		if (!rig_refusal(rig, ATTR(.config = i << 8), NULL))
			start_raw(rig, i << 8);
	for (unsigned int i = 0; i < 12; i++)
		start_raw(rig, BRANCHES);
	assert_int_equal(rig_msr(rig, GLOBAL_CTRL), (ONE_AT(general) - 1) | (ONE_AT(fixed) - 1)
										    << 32);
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
			topdown_metrics_are_shares_of_the_slots_and_reading_resets_both_registers),
		cmocka_unit_test(a_metric_needs_a_counting_slots_leader_and_has_one_user),
		cmocka_unit_test(topdown_counts_follow_their_task_and_survive_a_wrap),
		cmocka_unit_test(
			two_counters_that_overflow_together_give_one_interrupt_and_two_samples),
		cmocka_unit_test(without_unmasking_the_apic_there_is_no_second_interrupt),
		cmocka_unit_test(each_part_unmasks_the_apic_at_its_own_point_in_the_handler),
		cmocka_unit_test(a_status_bit_that_will_not_clear_ends_the_loop_after_100_rounds),
		cmocka_unit_test(
			an_interrupt_that_lands_while_the_pmu_is_disabled_leaves_it_disabled),
		cmocka_unit_test(
			alder_lake_big_cores_have_more_counters_than_cpuid_says_but_never_ten),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
