/* SPDX-License-Identifier: MIT */
/* Counter masks, assignment, groups and rotation. */
#include "support.h"

#define TURN (4 * MILLISECOND)

static uint64_t percent_running(struct pmukit_uncore_event *event)
{
	struct pmukit_uncore_reading reading = rig_read(event);

	return (200 * reading.running_ns / reading.enabled_ns + 1) / 2;
}

TEST(the_default_mask_follows_from_the_number_of_counters)
{
	static const struct {
		const char *part, *pmu;
		uint64_t mask;
	} cases[] = {
		{ "sandybridge-ep", "uncore_ubox", 0x3 },
		{ "sandybridge-ep", "uncore_r3qpi_1", 0x7 },
		{ "sandybridge-ep", "uncore_ha", 0xF },
		{ "zen3", "amd_l3", 0x3F },
		{ "nehalem", "uncore", 0xFF },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct rig *rig = rig_open(cases[i].part, NULL);
		struct pmukit_uncore_attr attr = { .config = FREE_CODE };
		struct pmukit_uncore_event *leader = rig_event(rig, cases[i].pmu, attr, NULL);

		assert_int_equal(rig_read(leader).counters, cases[i].mask);
		for (int n = 1; n < __builtin_popcountll(cases[i].mask); n++)
			rig_event(rig, cases[i].pmu, attr, leader);
		assert_int_equal(rig_refusal(rig, cases[i].pmu, attr, leader), PMUKIT_ECOUNTERS);
		if (rig_info(rig, cases[i].pmu).fixed_width)
			rig_event(rig, cases[i].pmu, ATTR(.config = 0xFF), leader);
		add(leader);
		assert_int_equal(why_it_waits(leader).error, 0);
		rig_close(rig);
	}
}

TEST(identical_events_get_two_counters_and_equal_counts)
{
	struct rig *rig = rig_open("sandybridge-ep", NULL);
	struct pmukit_uncore_attr attr = { .config = 0x0334, .config1 = 0x7C0000 };
	struct pmukit_uncore_event *first = rig_start(rig, CBOX, attr);
	struct pmukit_uncore_event *second = rig_start(rig, CBOX, attr);

	rig_inject(rig, CBOX, attr, 4321);
	assert_int_equal(counter_of(first), 0);
	assert_int_equal(counter_of(second), 1);
	assert_int_equal(count_of(first), 4321);
	assert_int_equal(count_of(second), 4321);
	rig_close(rig);
}

TEST(the_fast_path_leaves_the_controls_of_events_that_stay_untouched)
{
	struct rig *rig = rig_open("sandybridge-ep", NULL);
	struct pmukit_uncore_event *first = rig_start(rig, CBOX, ATTR(.config = FREE_CODE));
	struct pmukit_uncore_event *third;

	rig_start(rig, CBOX, ATTR(.config = 0x11, .flags = PMUKIT_PINNED));
	assert_int_equal(counter_of(first), 1);
	rig_forget(rig);
	third = rig_start(rig, CBOX, ATTR(.config = FREE_CODE));
	take_away(third);
	assert_int_equal(rig_writes(rig, CBOX_CONTROL(0)) + rig_writes(rig, CBOX_CONTROL(1)), 0);
	assert_int_equal(rig_writes(rig, CBOX_CONTROL(2)), 2);

	/* One that can never run makes the timer assign the same set again and again. */
	rig_forget(rig);
	rig_start(rig, CBOX, ATTR(.config = 0x11));
	rig_elapse(rig, 10 * TURN);
	assert_int_equal(rig->nr_timers_fired, 10);
	assert_int_equal(rig->nr_accesses, 0);
	rig_close(rig);
}

TEST(a_free_event_makes_room_for_a_constrained_one_and_keeps_its_count)
{
	struct rig *rig = rig_open("sandybridge-ep", NULL);
	struct pmukit_uncore_attr attr = { .config = FREE_CODE };
	struct pmukit_uncore_event *free_event = rig_start(rig, CBOX, attr), *constrained;

	rig_inject(rig, CBOX, attr, 300);
	rig_elapse(rig, SECOND);
	assert_int_equal(counter_of(free_event), 0);
	rig_inject(rig, CBOX, attr, 20);
	constrained = rig_start(rig, CBOX, ATTR(.config = 0x11));
	rig_inject(rig, CBOX, attr, 1);
	assert_int_equal(counter_of(constrained), 0);
	assert_int_equal(counter_of(free_event), 1);
	assert_int_equal(count_of(free_event), 321);
	assert_int_equal(count_of(constrained), 0);
	assert_int_equal(percent_running(free_event), 100);
	rig_close(rig);
}

TEST(two_events_for_counter_0_are_refused_as_a_group_and_multiplexed_apart)
{
	struct rig *rig = rig_open("sandybridge-ep", NULL);
	struct pmukit_uncore_event *first = rig_event(rig, CBOX, ATTR(.config = 0x11), NULL),
				   *second;

	assert_int_equal(rig_refusal(rig, CBOX, ATTR(.config = 0x36), first), PMUKIT_ECOUNTERS);
	assert_int_equal(rig->nr_accesses, 0);
	add(first);
	second = rig_start(rig, CBOX, ATTR(.config = 0x36));
	for (int turn = 0; turn < 10; turn++) {
		rig_inject(rig, CBOX, ATTR(.config = 0x11), 7);
		rig_inject(rig, CBOX, ATTR(.config = 0x36), 100);
		rig_elapse(rig, TURN);
	}
	assert_int_equal(count_of(first), 35);
	assert_int_equal(count_of(second), 500);
	assert_int_equal(percent_running(first), 50);
	assert_int_equal(percent_running(second), 50);
	rig_close(rig);
}

TEST(overlapping_cbox_masks_fit_in_every_order)
{
	static const uint64_t codes[] = { 0x1F, 0x1B, 0x1C, 0x12 };
	struct rig *rig = rig_open("sandybridge-ep", NULL);

	for (unsigned int order = 0; order < 256; order++) {
		struct pmukit_uncore_event *events[4] = { 0 };
		unsigned int seen = 0;

		for (int i = 0; i < 4; i++)
			seen |= 1U << (order >> 2 * i & 3);
		if (seen != 0xF)
			continue;
		for (int i = 0; i < 4; i++) {
			unsigned int which = order >> 2 * i & 3;

			events[which] = rig_start(rig, CBOX, ATTR(.config = codes[which]));
		}
		assert_int_equal(counter_of(events[3]), 0);
		assert_int_equal(counter_of(events[0]), 1);
		assert_int_equal(counter_of(events[1]) * counter_of(events[2]), 2 * 3);
		for (int i = 0; i < 4; i++)
			take_away(events[i]);
	}
	rig_close(rig);
}

TEST(a_group_that_does_not_fit_moves_nothing)
{
	struct rig *rig = rig_open("sandybridge-ep", NULL);
	struct pmukit_uncore_event *group = rig_event(rig, CBOX, ATTR(.config = 0x11), NULL);
	struct pmukit_uncore_event *last;

	rig_event(rig, CBOX, ATTR(.config = FREE_CODE), group);
	last = rig_event(rig, CBOX, ATTR(.config = 0x1B), group);
	rig_start(rig, CBOX, ATTR(.config = FREE_CODE));
	rig_start(rig, CBOX, ATTR(.config = FREE_CODE));
	rig_forget(rig);
	add(group);
	assert_int_equal(rig->nr_accesses, 0);
	assert_ptr_equal(why_it_waits(group).event, last);
	assert_int_equal(why_it_waits(group).counters, 0xC);
	assert_int_equal(counter_of(group), PMUKIT_COUNTER_NONE);
	rig_close(rig);
}

TEST(rotation_goes_on_past_a_group_that_does_not_fit)
{
	static const struct {
		uint64_t codes[5];
		uint64_t percent[5];
	} cases[] = {
		{ { 0x11, 0x11, FREE_CODE }, { 50, 50, 100 } },
		{ { 0x12, 0x12, 0x12, 0x1B }, { 67, 67, 67, 100 } },
		{ { FREE_CODE, FREE_CODE, FREE_CODE, FREE_CODE, FREE_CODE },
		  { 80, 80, 80, 80, 80 } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct rig *rig = rig_open("sandybridge-ep", NULL);
		struct pmukit_uncore_event *events[5];
		size_t count = 0;

		for (; count < 5 && cases[i].codes[count]; count++)
			events[count] = rig_start(rig, CBOX, ATTR(.config = cases[i].codes[count]));
		rig_elapse(rig, 60 * TURN);
		for (size_t n = 0; n < count; n++)
			assert_int_equal(percent_running(events[n]), cases[i].percent[n]);
		rig_close(rig);
	}
}

TEST(a_groups_members_run_together_or_not_at_all)
{
	struct rig *rig =
		rig_open("sandybridge-ep", &(struct rig_options){ .driver.rotation_ns = 1000 });
	struct pmukit_uncore_attr attr = { .config = FREE_CODE };
	struct pmukit_uncore_event *events[6];

	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		events[i] = rig_event(rig, CBOX, attr, i % 3 ? events[i - i % 3] : NULL);
	add(events[0]);
	add(events[3]);
	/* On a tie the one that runs stays, so the turns go A B B A A B B. */
	for (int turn = 0; turn < 7; turn++) {
		rig_inject(rig, CBOX, attr, 10);
		rig_elapse(rig, 1000);
	}
	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		assert_int_equal(count_of(events[i]), i < 3 ? 30 : 40);
		assert_int_equal(rig_read(events[i]).running_ns, i < 3 ? 3000 : 4000);
		assert_int_equal(rig_read(events[i]).enabled_ns, 7000);
	}
	rig_close(rig);
}

TEST(a_pinned_group_displaces_flexible_ones_and_is_refused_by_pinned_ones)
{
	struct rig *rig = rig_open("sandybridge-ep", NULL);
	struct pmukit_uncore_attr attr = { .config = 0x11, .flags = PMUKIT_PINNED };
	struct pmukit_uncore_event *flexible = rig_start(rig, CBOX, ATTR(.config = 0x11));
	struct pmukit_uncore_event *pinned = rig_start(rig, CBOX, attr);
	struct pmukit_uncore_event *second = rig_event(rig, CBOX, attr, NULL);
	struct pmukit_uncore_refusal why = { .size = sizeof(why) };

	assert_int_equal(pmukit_uncore_group_add(second, &why), -PMUKIT_ECOUNTERS);
	assert_ptr_equal(why.event, second);
	assert_ptr_equal(why.rival, pinned);
	rig_elapse(rig, 10 * TURN);
	assert_int_equal(percent_running(pinned), 100);
	assert_int_equal(percent_running(flexible), 0);
	assert_int_equal(rig_read(second).enabled_ns, 0);

	take_away(pinned);
	assert_int_equal(counter_of(flexible), 0);
	assert_int_equal(rig->board.deadlines[0], rig_info(rig, CBOX).poll_ns);
	rig_close(rig);
}

TEST(a_removed_group_keeps_its_count_and_times_and_returns_to_its_counter)
{
	struct rig *rig = rig_open("sandybridge-ep", NULL);
	struct pmukit_uncore_attr attr = { .config = FREE_CODE };
	struct pmukit_uncore_event *first = rig_start(rig, CBOX, attr);
	struct pmukit_uncore_event *event = rig_start(rig, CBOX, attr);

	take_away(first);
	for (int round = 0; round < 2; round++) {
		rig_inject(rig, CBOX, attr, 5);
		rig_elapse(rig, SECOND);
		take_away(event);
		rig_inject(rig, CBOX, attr, 1000);
		rig_elapse(rig, SECOND);
		add(event);
	}
	assert_int_equal(counter_of(event), 1);
	assert_int_equal(count_of(event), 10);
	assert_int_equal(rig_read(event).enabled_ns, 2 * SECOND);
	assert_int_equal(rig_read(event).running_ns, 2 * SECOND);
	rig_close(rig);
}

TEST(a_set_that_changes_within_every_turn_still_takes_turns)
{
	struct rig *rig = rig_open("sandybridge-ep", NULL);
	struct pmukit_uncore_event *first = rig_start(rig, CBOX, ATTR(.config = 0x11));
	struct pmukit_uncore_event *second = rig_start(rig, CBOX, ATTR(.config = 0x11));

	for (int i = 0; i < 80; i++) {
		take_away(rig_start(rig, CBOX, ATTR(.config = 0x1B)));
		rig_elapse(rig, TURN / 4);
	}
	assert_int_equal(percent_running(first), 50);
	assert_int_equal(percent_running(second), 50);
	rig_close(rig);
}

TEST(a_newcomer_gets_its_share_from_then_on_and_does_not_catch_up)
{
	struct rig *rig = rig_open("sandybridge-ep", NULL);
	struct pmukit_uncore_event *newcomer;

	rig_start(rig, CBOX, ATTR(.config = 0x11));
	rig_start(rig, CBOX, ATTR(.config = 0x11));
	rig_elapse(rig, 100 * TURN);
	newcomer = rig_start(rig, CBOX, ATTR(.config = 0x11));
	rig_elapse(rig, 30 * TURN);
	assert_int_equal(percent_running(newcomer), 33);
	rig_close(rig);
}

TEST(a_turn_that_a_late_timer_made_long_is_paid_back)
{
	struct rig *rig = rig_open("sandybridge-ep", NULL);
	struct pmukit_uncore_event *lucky = rig_start(rig, CBOX, ATTR(.config = 0x11));

	rig_start(rig, CBOX, ATTR(.config = 0x11));
	rig->hold_timers = true;
	rig_elapse(rig, 10 * TURN);
	rig->hold_timers = false;
	rig_elapse(rig, 10 * TURN);
	assert_int_equal(percent_running(lucky), 50);
	rig_close(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_default_mask_follows_from_the_number_of_counters),
		cmocka_unit_test(identical_events_get_two_counters_and_equal_counts),
		cmocka_unit_test(the_fast_path_leaves_the_controls_of_events_that_stay_untouched),
		cmocka_unit_test(a_free_event_makes_room_for_a_constrained_one_and_keeps_its_count),
		cmocka_unit_test(
			two_events_for_counter_0_are_refused_as_a_group_and_multiplexed_apart),
		cmocka_unit_test(overlapping_cbox_masks_fit_in_every_order),
		cmocka_unit_test(a_group_that_does_not_fit_moves_nothing),
		cmocka_unit_test(rotation_goes_on_past_a_group_that_does_not_fit),
		cmocka_unit_test(a_groups_members_run_together_or_not_at_all),
		cmocka_unit_test(
			a_pinned_group_displaces_flexible_ones_and_is_refused_by_pinned_ones),
		cmocka_unit_test(
			a_removed_group_keeps_its_count_and_times_and_returns_to_its_counter),
		cmocka_unit_test(a_set_that_changes_within_every_turn_still_takes_turns),
		cmocka_unit_test(a_newcomer_gets_its_share_from_then_on_and_does_not_catch_up),
		cmocka_unit_test(a_turn_that_a_late_timer_made_long_is_paid_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
