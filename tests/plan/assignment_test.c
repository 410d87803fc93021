/* SPDX-License-Identifier: MIT */
/* Linux's assignment of counters, against brute force and its known shortcomings. */
#include "plan/assignment.h"

#include "support/testing.h"

#define FIXED(i)   (UINT64_C(1) << (32 + (i)))
#define MAX_EVENTS 12

struct rig {
	struct assignment assignment;
	struct event_constraint constraints[MAX_EVENTS];
	struct hw_event hw_events[MAX_EVENTS];
	size_t count;
};

static void start(struct rig *rig, uint64_t counters)
{
	assignment_start(&rig->assignment, counters, true);
	rig->count = 0;
}

static struct hw_event *enter(struct rig *rig, struct event_constraint constraint)
{
	rig->constraints[rig->count] = constraint;
	rig->hw_events[rig->count] = hw_event_for(&rig->constraints[rig->count], rig->count);
	return &rig->hw_events[rig->count++];
}

static struct event_constraint on_amd(uint64_t mask)
{
	return (struct event_constraint){ .counters = mask,
					  .pair = mask == 0x15,
					  .overlaps = mask == 0x09 };
}

static bool add(struct rig *rig, uint64_t mask)
{
	return assignment_add(&rig->assignment, enter(rig, on_amd(mask)), 1);
}

static void assert_counters(const struct rig *rig, const char *digits)
{
	assert_int_equal(rig->assignment.count, strlen(digits));
	for (size_t i = 0; digits[i]; i++)
		assert_int_equal(rig->assignment.hw_events[i].counter, digits[i] - '0');
}

static bool can_place(const struct event_constraint *constraints, size_t count, uint64_t used)
{
	for (unsigned int counter = 0; count && counter < NR_COUNTER_BITS - 1; counter++) {
		uint64_t taken = (constraints->pair ? UINT64_C(3) : 1) << counter;

		if ((constraints->counters >> counter & 1) && !(used & taken) &&
		    can_place(constraints + 1, count - 1, used | taken))
			return true;
	}
	return !count;
}

static void assert_legal(const struct assignment *assignment)
{
	uint64_t used = 0;

	for (const struct hw_event *hw = assignment->hw_events;
	     hw < assignment->hw_events + assignment->count; hw++) {
		uint64_t taken = (hw->constraint->pair ? UINT64_C(3) : 1) << hw->counter;

		assert_true(hw->constraint->counters >> hw->counter & 1);
		assert_false(used & taken);
		used |= taken;
	}
}

/* The counters that are blamed must really have more events confined to them than they hold. */
static void assert_overfull(const struct rig *rig, uint64_t counters)
{
	unsigned int wanted = 0;

	for (size_t i = 0; i < rig->count; i++)
		for (unsigned int half = 0; half <= rig->constraints[i].pair; half++)
			wanted += !(rig->constraints[i].counters << half & ~counters);
	assert_true(wanted > count_counters(counters));
}

/* Return: whether Linux refuses a random group that has a placement. */
static bool misses_placement(struct rig *rig, uint64_t counters, const uint64_t *masks,
			     size_t nr_masks, uint64_t *seed)
{
	size_t count = 1 + draw(seed, count_counters(counters) + 1);
	struct linux_obstacle obstacle;
	bool possible;

	start(rig, counters);
	while (rig->count < count)
		enter(rig, on_amd(masks[draw(seed, nr_masks)]));
	possible = can_place(rig->constraints, count, 0);
	obstacle = assignment_obstacle(&rig->assignment, rig->hw_events, count);
	if (assignment_add(&rig->assignment, rig->hw_events, count)) {
		assert_int_equal(obstacle.kind, OBSTACLE_NONE);
		assert_legal(&rig->assignment);
		return false;
	}
	assert_int_equal(rig->assignment.count, 0);
	assert_int_equal(obstacle.kind, possible ? OBSTACLE_SEARCH : OBSTACLE_COUNTERS);
	if (!possible)
		assert_overfull(rig, obstacle.counters);
	return possible;
}

TEST(nested_masks_are_placed_whenever_they_can_be)
{
	const uint64_t zen[] = { 0x01, 0x15, 0x3F, 0x3F };
	const uint64_t intel[] = { 0x2, 0x4, 0xF, 0xF, 0xF | FIXED(0), 0xF | FIXED(1), FIXED(2) };
	uint64_t seed = 1;
	struct rig rig;

	for (int i = 0; i < 3000; i++) {
		assert_false(misses_placement(&rig, 0x3F, zen, ARRAY_SIZE(zen), &seed));
		assert_false(misses_placement(&rig, 0xF | 7 * FIXED(0), intel, ARRAY_SIZE(intel),
					      &seed));
	}
}

TEST(family_15h_is_wrongly_refused_only_for_the_leaked_budget)
{
	const uint64_t masks[] = { 0x01, 0x08, 0x09, 0x07, 0x07, 0x07, 0x38, 0x3F };
	unsigned int misses = 0;
	uint64_t seed = 2;
	struct rig rig;

	for (int i = 0; i < 20000; i++) {
		size_t of[0x40] = { 0 };

		if (!misses_placement(&rig, 0x3F, masks, ARRAY_SIZE(masks), &seed))
			continue;
		misses++;
		for (size_t j = 0; j < rig.count; j++)
			of[rig.constraints[j].counters]++;
		assert_true(of[0x09] == 1 && of[0x07] == 3 && of[0x38] + of[0x3F] == 2);
	}
	assert_true(misses > 0);
}

TEST(an_overlapping_mask_moves_aside_once)
{
	struct rig rig;

	start(&rig, 0x3F);
	assert_true(add(&rig, 0x09) && add(&rig, 0x07) && add(&rig, 0x07) && add(&rig, 0x07));
	assert_counters(&rig, "3012");
	assert_true(add(&rig, 0x3F));
	assert_false(add(&rig, 0x3F));
	assert_counters(&rig, "30124");
}

TEST(other_masks_never_move_aside)
{
	struct rig rig;

	start(&rig, 0x7);
	assert_true(add(&rig, 0x3) && add(&rig, 0x6));
	assert_false(add(&rig, 0x3));
	start(&rig, 0x7);
	assert_true(add(&rig, 0x3) && add(&rig, 0x3) && add(&rig, 0x6));
}

TEST(a_pair_pushes_ordinary_events_up)
{
	struct rig rig;

	start(&rig, 0x3F);
	assert_true(add(&rig, 0x3F) && add(&rig, 0x15) && add(&rig, 0x3F));
	assert_counters(&rig, "203");
}

TEST(a_fixed_counter_is_taken_first)
{
	struct rig rig;

	start(&rig, 0xF | FIXED(1));
	assert_true(add(&rig, 0xF | FIXED(1)) && add(&rig, 0xF | FIXED(1)));
	assert_int_equal(rig.assignment.hw_events[0].counter, 33);
	assert_int_equal(rig.assignment.hw_events[1].counter, 0);
}

TEST(a_refused_group_leaves_no_trace)
{
	struct rig rig;

	start(&rig, 0xF);
	assert_true(add(&rig, 0xF) && add(&rig, 0xF));
	enter(&rig, on_amd(0x1));
	enter(&rig, on_amd(0x1));
	assert_false(assignment_add(&rig.assignment, &rig.hw_events[2], 2));
	assert_counters(&rig, "01");
}

TEST(returning_events_keep_their_counters_until_a_new_one_comes)
{
	struct rig rig;

	start(&rig, 0xF);
	enter(&rig, on_amd(0xF))->previous = 3;
	enter(&rig, on_amd(0xF))->previous = 1;
	assert_true(assignment_add(&rig.assignment, rig.hw_events, 2));
	assert_counters(&rig, "31");
	assert_true(add(&rig, 0x1));
	assert_counters(&rig, "120");
}

TEST(the_half_budget_binds_only_a_full_assignment)
{
	struct rig rig;

	start(&rig, 0xF);
	for (int i = 0; i < 3; i++)
		enter(&rig, (struct event_constraint){ .counters = 0xF, .corrupts = i == 0 });
	assert_int_equal(assignment_obstacle(&rig.assignment, rig.hw_events, 3).kind,
			 OBSTACLE_HALF_BUDGET);
	assert_false(assignment_add(&rig.assignment, rig.hw_events, 3));
	for (uint8_t i = 0; i < 3; i++)
		rig.hw_events[i].previous = i;
	assert_true(assignment_add(&rig.assignment, rig.hw_events, 3));
}

TEST(equal_values_share_a_register)
{
	const uint64_t values[] = { 7, 7, 8, 9 };
	struct rig rig;

	start(&rig, 0xFF);
	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		enter(&rig, (struct event_constraint){ 0xFF, values[i], .msr = 0x1A6,
						       .nr_registers = 2 });
	assert_true(assignment_add(&rig.assignment, rig.hw_events, 3));
	assert_int_equal(rig.hw_events[2].choice, 1);
	assert_int_equal(assignment_obstacle(&rig.assignment, &rig.hw_events[3], 1).kind,
			 OBSTACLE_REGISTER);
	assert_false(assignment_add(&rig.assignment, &rig.hw_events[3], 1));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(nested_masks_are_placed_whenever_they_can_be),
		cmocka_unit_test(family_15h_is_wrongly_refused_only_for_the_leaked_budget),
		cmocka_unit_test(an_overlapping_mask_moves_aside_once),
		cmocka_unit_test(other_masks_never_move_aside),
		cmocka_unit_test(a_pair_pushes_ordinary_events_up),
		cmocka_unit_test(a_fixed_counter_is_taken_first),
		cmocka_unit_test(a_refused_group_leaves_no_trace),
		cmocka_unit_test(returning_events_keep_their_counters_until_a_new_one_comes),
		cmocka_unit_test(the_half_budget_binds_only_a_full_assignment),
		cmocka_unit_test(equal_values_share_a_register),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
