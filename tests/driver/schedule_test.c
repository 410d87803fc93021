/* SPDX-License-Identifier: MIT */
/* Groups, rotation and tasks. */
#include "support.h"

#define TICKS 420 /* a whole number of rounds in every case */

/* Events that need a general counter, and can use any, on every part of their vendor. */
#define ORDINARY     BRANCHES
#define ZEN_ORDINARY 0xC2
#define ZEN_PAIR     0x0F03

struct shared_group {
	uint64_t config;
	unsigned int size;
	unsigned int share; /* in hundredths of a percent */
};

static struct pmukit_event *open_group(struct rig *rig, uint64_t config, unsigned int size)
{
	struct pmukit_event *leader = rig_event(rig, ATTR(.config = config), NULL);

	while (--size)
		rig_event(rig, ATTR(.config = config), leader);
	return leader;
}

static struct pmukit_event *start_watchdog(struct rig *rig)
{
	struct pmukit_event_attr attr = rig_generic(rig, PMUKIT_CYCLES);

	attr.period = 30000000000;
	attr.flags = PMUKIT_PINNED | PMUKIT_TOLERATES_DELAY;
	return rig_start(rig, attr);
}

static void check_shares(const char *part, bool watchdog, const struct shared_group *groups,
			 size_t count)
{
	struct rig *rig = rig_open(part, NULL);
	struct pmukit_event *leaders[16];

	rig->no_logs = true;
	if (watchdog)
		start_watchdog(rig);
	for (size_t i = 0; i < count; i++) {
		leaders[i] = open_group(rig, groups[i].config, groups[i].size);
		add(rig, NULL, leaders[i]);
	}
	run_ticks(rig, TICKS);
	for (size_t i = 0; i < count; i++)
		assert_int_equal(share_of(rig, leaders[i]), groups[i].share);
	rig_close(rig);
}

#define SHARES(part, watchdog, ...)                                          \
	check_shares(part, watchdog, (struct shared_group[]){ __VA_ARGS__ }, \
		     sizeof((struct shared_group[]){ __VA_ARGS__ }) / sizeof(struct shared_group))
#define TWICE(...)          \
	{ __VA_ARGS__ },    \
	{                   \
		__VA_ARGS__ \
	}
#define FOUR(...) TWICE(__VA_ARGS__), TWICE(__VA_ARGS__)

TEST(rotation_goes_on_past_a_group_that_does_not_fit)
{
	SHARES("haswell", false, { 0x0148, 1, 5000 }, { 0x08A3, 1, 5000 }, { ORDINARY, 1, 10000 });
	SHARES("haswell", false, { 0x0148, 1, 5000 }, { 0x08A3, 1, 5000 },
	       TWICE(ORDINARY, 1, 10000));
	SHARES("zen3", false, TWICE(ZEN_ORDINARY, 4, 5000), { ZEN_ORDINARY, 1, 10000 });
}

TEST(fixed_counters_never_idle_behind_a_waiting_event)
{
	SHARES("skylake", false, { CYCLES, 1, 10000 }, { INSTRUCTIONS, 1, 10000 },
	       FOUR(ORDINARY, 1, 8000), { ORDINARY, 1, 8000 });
	SHARES("skylake", true, { CYCLES, 1, 8000 }, { INSTRUCTIONS, 1, 10000 },
	       FOUR(ORDINARY, 1, 8000));
}

TEST(a_group_that_can_never_run_takes_no_turns)
{
	SHARES("zen3", true, { ZEN_ORDINARY, 6, 0 }, TWICE(ZEN_ORDINARY, 1, 10000));
}

TEST(overlapping_masks_all_run_where_a_placement_exists)
{
	SHARES("fam15h", false, { 0x2E, 1, 10000 }, TWICE(0x76, 1, 10000), { 0x76, 1, 10000 },
	       TWICE(0xC0, 1, 10000));
}

TEST(like_events_share_evenly)
{
	SHARES("zen3", false, FOUR(ZEN_ORDINARY, 1, 8571), TWICE(ZEN_ORDINARY, 1, 8571),
	       { ZEN_ORDINARY, 1, 8571 });
	SHARES("zen3", true, FOUR(ZEN_ORDINARY, 1, 8333), TWICE(ZEN_ORDINARY, 1, 8333));
	SHARES("zen3", false, FOUR(ZEN_PAIR, 1, 7500));
	SHARES("zen3", true, TWICE(ZEN_PAIR, 1, 6667), { ZEN_PAIR, 1, 6667 });
}

TEST(uneven_ticks_still_give_even_shares)
{
	struct rig *rig = rig_open("haswell", NULL);
	struct pmukit_event *first = start_raw(rig, 0x0148), *second = start_raw(rig, 0x08A3);

	/* Strict turns would give one event every long slice. */
	for (unsigned int i = 0; i < 400; i++) {
		run_branches(rig, i % 2 ? 3000 : 27000);
		tick(rig);
	}
	assert_in_range(share_of(rig, first), 4950, 5050);
	assert_in_range(share_of(rig, second), 4950, 5050);
	rig_close(rig);
}

TEST(a_newcomer_gets_its_share_and_no_more)
{
	struct rig *rig = rig_open("haswell", NULL);
	struct pmukit_event *late;

	start_raw(rig, 0x0148);
	start_raw(rig, 0x08A3);
	run_ticks(rig, 100);
	late = start_raw(rig, 0x0CA3);
	run_ticks(rig, 30);
	assert_int_equal(share_of(rig, late), 3333);
	rig_close(rig);
}

TEST(a_group_that_was_blocked_does_not_hog_the_counters_afterwards)
{
	struct rig *threads[2], *rig;
	struct pmukit_event *blocker, *blocked, *other;
	uint64_t before;

	rig_open_siblings(threads, "haswell", NULL);
	rig = threads[0];
	blocker = start_raw(threads[1], LOADS);
	blocked = open_group(rig, ORDINARY, 4);
	add(rig, NULL, blocked);
	other = start_raw(rig, ORDINARY);
	run_ticks(rig, 100);
	before = rig_read(rig, other).running_ns;
	remove_group(threads[1], blocker);
	run_ticks(rig, 20);
	assert_in_range((rig_read(rig, other).running_ns - before) / 4000000, 9, 11);
	rig_close(threads[1]);
	rig_close(rig);
}

TEST(counts_are_exactly_what_happened_while_running)
{
	for_each_part(part, -1) {
		struct rig *rig = rig_open(part->name, NULL);
		struct pmukit_event *events[11];

		for (size_t i = 0; i < ARRAY_SIZE(events); i++)
			events[i] = rig_start(rig, rig_generic(rig, PMUKIT_BRANCH_INSTRUCTIONS));
		assert_true(pmukit_cpu_needs_tick(&rig->cpu));
		run_ticks(rig, 23);
		for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
			struct pmukit_reading reading = rig_read(rig, events[i]);

			assert_int_equal(reading.enabled_ns, 23 * 4000000);
			assert_in_range(reading.running_ns, 1, reading.enabled_ns - 1);
			assert_int_equal(reading.count, reading.running_ns * 3);
		}
		rig_close(rig);
	}
}

TEST(rescheduling_an_unchanged_set_touches_no_register)
{
	for_each_part(part, -1) {
		struct rig *rig = rig_open(part->name, NULL);
		unsigned int general =
			(unsigned int)__builtin_popcount((uint32_t)rig_info(rig).counters);
		uint64_t config = rig_generic(rig, PMUKIT_BRANCH_INSTRUCTIONS).config;
		struct pmukit_event *blocked;

		rig_start(rig, ATTR(.config = config, .flags = PMUKIT_PINNED));
		start_raw(rig, config);
		assert_false(pmukit_cpu_needs_tick(&rig->cpu));
		rig_forget(rig);
		blocked = open_group(rig, config, general);
		add(rig, NULL, blocked);
		run_ticks(rig, 3);
		switch_to(rig, rig_allocate(rig, sizeof(struct pmukit_task)));
		remove_group(rig, blocked);
		assert_int_equal(rig->nr_accesses, 0);
		rig_close(rig);
	}
}

TEST(rotation_reprograms_only_the_counter_that_changes_hands)
{
	struct rig *rig = rig_open("skylake", NULL);
	size_t touched = 0;

	for (unsigned int i = 0; i < 5; i++)
		start_raw(rig, ORDINARY);
	rig_forget(rig);
	run_ticks(rig, 1);
	for (uint32_t i = 0; i < 4; i++)
		touched += rig_writes(rig, PERFEVTSEL + i) || rig_writes(rig, A_PMC + i);
	assert_int_equal(touched, 1);
	assert_int_equal(rig_info(rig).moves, 0);
	rig_close(rig);
}

/* A tick that shortens a period enough calls for a restart, and may rotate that event out too. */
TEST(a_restart_is_not_left_to_the_counters_next_event)
{
	struct rig *rig = rig_open("skylake", NULL);

	for (unsigned int i = 0; i < 5; i++)
		rig_start(rig, ATTR(.config = rig_generic(rig, PMUKIT_BRANCH_INSTRUCTIONS).config,
				    .period = 1000000000, .frequency = 4000));
	for (unsigned int ticks = 0; ticks < 100; ticks++) {
		run_branches(rig, TICK_CYCLES);
		rig_forget(rig);
		tick(rig);
		for (uint32_t i = 0; i < 4; i++)
			assert_in_range(rig_writes(rig, A_PMC + i), 0, 1);
	}
	rig_close(rig);
}

TEST(events_taken_off_and_put_back_keep_their_counters)
{
	struct rig *rig = rig_open("zen3", NULL);
	struct pmukit_event *first = start_raw(rig, ZEN_ORDINARY),
			    *second = start_raw(rig, ZEN_ORDINARY);

	run_branches(rig, 30);
	remove_group(rig, first);
	remove_group(rig, second);
	run_branches(rig, 300);
	add(rig, NULL, second);
	run_branches(rig, 3000);
	assert_int_equal(counter_of(rig, second), 1);
	assert_int_equal(count_of(rig, second), 3030);
	assert_int_equal(rig_read(rig, second).enabled_ns, 1010);
	assert_int_equal(rig_read(rig, first).enabled_ns, 10);
	rig_close(rig);
}

TEST(a_pinned_group_displaces_flexible_ones_but_not_another_pinned)
{
	struct rig *rig = rig_open("haswell", NULL);
	struct pmukit_event *flexible = start_raw(rig, 0x0148);
	struct pmukit_event *pinned =
		rig_start(rig, ATTR(.config = 0x08A3, .flags = PMUKIT_PINNED));
	struct pmukit_event *leader =
		rig_event(rig, ATTR(.config = ORDINARY, .flags = PMUKIT_PINNED), NULL);
	struct pmukit_event *member = rig_event(rig, ATTR(.config = 0x0CA3), leader);
	struct pmukit_refusal why = REFUSAL;

	assert_ptr_equal(why_waiting(flexible).rival, pinned);
	rig_forget(rig);
	assert_int_equal(pmukit_group_add(&rig->cpu, NULL, leader, &why), -PMUKIT_ECOUNTERS);
	assert_ptr_equal(why.event, member);
	assert_ptr_equal(why.rival, pinned);
	assert_int_equal(why.counters, 0x4);
	assert_int_equal(rig->nr_accesses, 0);
	run_ticks(rig, 2);
	assert_int_equal(rig_read(rig, leader).enabled_ns, 0);
	assert_int_equal(share_of(rig, pinned), 10000);
	remove_group(rig, pinned);
	assert_true(runs(rig, flexible));
	assert_int_equal(why_waiting(flexible).error, 0);
	rig_close(rig);
}

TEST(a_group_that_does_not_fit_moves_nobody)
{
	struct rig *rig = rig_open("haswell", NULL);
	struct pmukit_event *events[3], *leader = rig_event(rig, ATTR(.config = 0x0148), NULL);

	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		events[i] = start_raw(rig, ORDINARY);
	rig_event(rig, ATTR(.config = ORDINARY), leader);
	rig_forget(rig);
	add(rig, NULL, leader);
	assert_int_equal(rig->nr_accesses, 0);
	assert_int_equal(counter_of(rig, events[2]), 2);
	rig_close(rig);
}

TEST(an_exclusive_group_takes_turns_with_all_others)
{
	struct rig *rig = rig_open("skylake", NULL);
	struct pmukit_event *watchdog = start_watchdog(rig), *plain = start_raw(rig, ORDINARY);
	struct pmukit_event *alone =
		rig_start(rig, ATTR(.config = ORDINARY, .flags = PMUKIT_EXCLUSIVE));

	assert_int_equal(why_waiting(alone).error, PMUKIT_EEXCLUSIVE);
	run_ticks(rig, 1);
	assert_ptr_equal(why_waiting(plain).rival, alone);
	run_ticks(rig, 9);
	assert_int_equal(share_of(rig, plain), 5000);
	assert_int_equal(share_of(rig, alone), 5000);
	assert_int_equal(share_of(rig, watchdog), 10000);
	rig_close(rig);
}

TEST(a_task_counts_only_its_own_work_on_whichever_cpu_it_runs)
{
	for_each_part(part, -1) {
		struct rig *one = rig_open(part->name, NULL), *two = rig_open(part->name, NULL);
		struct pmukit_task *task = rig_allocate(one, sizeof(*task));
		struct pmukit_event_attr attr = rig_generic(one, PMUKIT_INSTRUCTIONS);
		struct pmukit_event *own = rig_event(one, attr, NULL), *all = rig_start(one, attr);
		struct pmukit_reading reading = { .size = sizeof(reading) };

		add(one, task, own);
		run_instructions(one, 3);
		switch_to(one, task);
		run_instructions(one, 30);
		assert_int_equal(pmukit_task_switch(&two->cpu, task), -PMUKIT_ESTATE);
		assert_int_equal(pmukit_event_read(&two->cpu, own, &reading), -PMUKIT_ESTATE);
		assert_int_equal(pmukit_group_remove(&two->cpu, own), -PMUKIT_ESTATE);
		switch_to(one, NULL);
		run_instructions(one, 300);
		switch_to(two, task);
		run_instructions(two, 3000);
		reading = rig_read(two, own);
		assert_int_equal(reading.count, 3030);
		assert_int_equal(reading.enabled_ns, 1010);
		assert_int_equal(reading.running_ns, 1010);
		assert_int_equal(count_of(one, all), 333);
		rig_close(two);
		rig_close(one);
	}
}

TEST(cpu_groups_do_not_starve_a_task)
{
	struct rig *rig = rig_open("zen3", NULL);
	struct pmukit_task *task = rig_allocate(rig, sizeof(*task));
	struct pmukit_event *wide = open_group(rig, ZEN_ORDINARY, 6),
			    *own = open_group(rig, ZEN_ORDINARY, 1);

	add(rig, NULL, wide);
	switch_to(rig, task);
	add(rig, task, own);
	run_ticks(rig, 10);
	assert_int_equal(share_of(rig, wide), 5000);
	assert_int_equal(share_of(rig, own), 5000);
	rig_close(rig);
}

TEST(a_pinned_task_group_that_finds_its_counter_taken_waits_and_says_why)
{
	struct rig *rig = rig_open("haswell", NULL);
	struct pmukit_task *task = rig_allocate(rig, sizeof(*task));
	struct pmukit_event *own =
		rig_event(rig, ATTR(.config = 0x0148, .flags = PMUKIT_PINNED), NULL);
	struct pmukit_event *wide = rig_start(rig, ATTR(.config = 0x08A3, .flags = PMUKIT_PINNED));

	add(rig, task, own);
	switch_to(rig, task);
	assert_ptr_equal(why_waiting(own).rival, wide);
	assert_false(pmukit_cpu_needs_tick(&rig->cpu));
	remove_group(rig, wide);
	assert_true(runs(rig, own));
	rig_close(rig);
}

TEST(on_a_hybrid_part_an_event_runs_only_on_its_own_type_of_core)
{
	struct rig *big = rig_open("alderlake-p", NULL), *small = rig_open("alderlake-e", NULL);
	struct pmukit_task *task = rig_allocate(big, sizeof(*task));
	struct pmukit_event *on_big = rig_event(big, ATTR(.config = INSTRUCTIONS), NULL);
	struct pmukit_event *on_small = rig_event(small, ATTR(.config = INSTRUCTIONS), NULL);

	assert_int_equal(pmukit_group_add(&small->cpu, NULL, on_big, NULL), -PMUKIT_ECORETYPE);
	assert_int_equal(rig_refusal(small, ATTR(.config = BRANCHES), on_big), PMUKIT_ECORETYPE);
	add(big, task, on_big);
	add(big, task, on_small);
	switch_to(big, task);
	run_instructions(big, 900);
	assert_int_equal(why_waiting(on_small).error, PMUKIT_ECORETYPE);
	assert_false(pmukit_cpu_needs_tick(&big->cpu));
	switch_to(big, NULL);
	switch_to(small, task);
	run_instructions(small, 300);
	assert_int_equal(count_of(small, on_big), 900);
	assert_int_equal(count_of(small, on_small), 300);
	assert_int_equal(share_of(small, on_small), 2500);
	rig_close(small);
	rig_close(big);
}

TEST(pauses_nest_and_calls_still_work_within_them)
{
	for_each_part(part, -1) {
		struct rig *rig = rig_open(part->name, NULL);
		struct pmukit_event_attr attr = rig_generic(rig, PMUKIT_INSTRUCTIONS);
		struct pmukit_event *before = rig_start(rig, attr), *during;

		run_instructions(rig, 1);
		assert_int_equal(pmukit_cpu_pause(&rig->cpu), 0);
		assert_int_equal(pmukit_cpu_pause(&rig->cpu), 0);
		during = rig_start(rig, attr);
		assert_int_equal(pmukit_cpu_resume(&rig->cpu), 0);
		run_instructions(rig, 10);
		assert_int_equal(pmukit_cpu_resume(&rig->cpu), 0);
		assert_int_equal(pmukit_cpu_resume(&rig->cpu), -PMUKIT_ESTATE);
		run_instructions(rig, 100);
		assert_int_equal(count_of(rig, before), 101);
		assert_int_equal(count_of(rig, during), 100);
		rig_close(rig);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rotation_goes_on_past_a_group_that_does_not_fit),
		cmocka_unit_test(fixed_counters_never_idle_behind_a_waiting_event),
		cmocka_unit_test(a_group_that_can_never_run_takes_no_turns),
		cmocka_unit_test(overlapping_masks_all_run_where_a_placement_exists),
		cmocka_unit_test(like_events_share_evenly),
		cmocka_unit_test(uneven_ticks_still_give_even_shares),
		cmocka_unit_test(a_newcomer_gets_its_share_and_no_more),
		cmocka_unit_test(a_group_that_was_blocked_does_not_hog_the_counters_afterwards),
		cmocka_unit_test(counts_are_exactly_what_happened_while_running),
		cmocka_unit_test(rescheduling_an_unchanged_set_touches_no_register),
		cmocka_unit_test(rotation_reprograms_only_the_counter_that_changes_hands),
		cmocka_unit_test(a_restart_is_not_left_to_the_counters_next_event),
		cmocka_unit_test(events_taken_off_and_put_back_keep_their_counters),
		cmocka_unit_test(a_pinned_group_displaces_flexible_ones_but_not_another_pinned),
		cmocka_unit_test(a_group_that_does_not_fit_moves_nobody),
		cmocka_unit_test(an_exclusive_group_takes_turns_with_all_others),
		cmocka_unit_test(a_task_counts_only_its_own_work_on_whichever_cpu_it_runs),
		cmocka_unit_test(cpu_groups_do_not_starve_a_task),
		cmocka_unit_test(
			a_pinned_task_group_that_finds_its_counter_taken_waits_and_says_why),
		cmocka_unit_test(on_a_hybrid_part_an_event_runs_only_on_its_own_type_of_core),
		cmocka_unit_test(pauses_nest_and_calls_still_work_within_them),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
