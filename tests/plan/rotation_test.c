/* SPDX-License-Identifier: MIT */
/* Linux's rotation, against the closed form that holds while history does not matter. */
#include "plan/rotation.h"

#include "support/testing.h"

#define MAX_GROUPS 10
#define MAX_SEATS  (3 * MAX_GROUPS)

struct rig {
	struct event_constraint constraints[MAX_SEATS];
	struct hw_event hw_events[MAX_SEATS];
	struct rotating_group groups[MAX_GROUPS];
	struct rotation rotation;
};

static void start(struct rig *rig, uint64_t counters)
{
	rig->rotation = (struct rotation){ .counters = counters,
					   .hw_events = rig->hw_events,
					   .groups = rig->groups };
}

static void join(struct rig *rig, uint64_t mask)
{
	size_t id = rig->rotation.nr_hw_events++;

	rig->constraints[id] = (struct event_constraint){ .counters = mask };
	rig->hw_events[id] = hw_event_for(&rig->constraints[id], id);
	rig->groups[rig->rotation.nr_groups - 1].count++;
}

static void lead(struct rig *rig, uint64_t mask, enum group_list list)
{
	rig->groups[rig->rotation.nr_groups++] =
		(struct rotating_group){ .first = rig->rotation.nr_hw_events, .list = list };
	join(rig, mask);
}

static void play(struct rig *rig)
{
	struct pool pool = { 0 };

	rotation_play(&rig->rotation, true, &pool);
	pool_free(&pool);
}

static void assert_share(const struct rig *rig, size_t group, size_t turns, size_t of)
{
	assert_int_equal(rig->groups[group].turns_on * of, turns * rig->rotation.nr_turns);
}

/* Hall's condition, over every set of the four counters. */
static bool can_all_be_on(const uint64_t *masks, size_t count)
{
	for (uint64_t counters = 1; counters <= 0xF; counters++) {
		unsigned int confined = 0;

		for (size_t i = 0; i < count; i++)
			confined += !(masks[i] & ~counters);
		if (confined > count_counters(counters))
			return false;
	}
	return true;
}

static void count_prefixes(const struct rig *rig, size_t *prefixes)
{
	size_t count = rig->rotation.nr_groups;

	for (size_t shift = 0; shift < count; shift++) {
		uint64_t masks[MAX_SEATS];
		size_t nr_masks = 0;

		for (size_t place = 0; place < count; place++) {
			const struct rotating_group *group = &rig->groups[(shift + place) % count];

			for (size_t i = 0; i < group->count; i++)
				masks[nr_masks++] = rig->constraints[group->first + i].counters;
			if (!can_all_be_on(masks, nr_masks))
				break;
			prefixes[group - rig->groups]++;
		}
	}
}

TEST(a_share_is_the_shifts_whose_prefix_has_the_group)
{
	const uint64_t masks[] = { 0x1, 0x3, 0x4, 0xF, 0xF, 0xF };
	uint64_t seed = 3;

	for (int trial = 0; trial < 1500; trial++) {
		size_t count = 1 + draw(&seed, MAX_GROUPS), prefixes[MAX_GROUPS] = { 0 };
		struct rig rig;

		start(&rig, 0xF);
		for (size_t i = 0; i < count; i++) {
			lead(&rig, masks[draw(&seed, ARRAY_SIZE(masks))], TASK_FLEXIBLE);
			for (size_t more = draw(&seed, 5); more > 2; more--)
				join(&rig, masks[draw(&seed, ARRAY_SIZE(masks))]);
		}
		count_prefixes(&rig, prefixes);
		play(&rig);
		for (size_t i = 0; i < count; i++)
			assert_share(&rig, i, prefixes[i], count);
	}
}

TEST(rotation_ends_at_an_order_that_fits)
{
	struct rig rig;

	start(&rig, 0x7);
	lead(&rig, 0x3, TASK_FLEXIBLE);
	lead(&rig, 0x6, TASK_FLEXIBLE);
	lead(&rig, 0x3, TASK_FLEXIBLE);
	play(&rig);
	assert_int_equal(rig.rotation.nr_turns, 1);
	for (size_t i = 0; i < 3; i++)
		assert_share(&rig, i, 1, 1);
}

TEST(a_pinned_failure_reaches_those_behind_it_only_in_a_task)
{
	for (enum group_list list = CPU_PINNED; list <= TASK_PINNED; list++) {
		struct rig rig;

		start(&rig, 0xF);
		lead(&rig, 0x4, list);
		lead(&rig, 0x4, list);
		lead(&rig, 0xF, list);
		play(&rig);
		assert_share(&rig, 0, 1, 1);
		assert_share(&rig, 1, 0, 1);
		assert_share(&rig, 2, list == CPU_PINNED, 1);
	}
}

TEST(a_task_uses_the_counters_that_a_failed_cpu_group_left)
{
	struct rig rig;

	start(&rig, 0x3);
	lead(&rig, 0x3, TASK_FLEXIBLE);
	lead(&rig, 0x1, CPU_FLEXIBLE);
	lead(&rig, 0x1, CPU_FLEXIBLE);
	lead(&rig, 0x3, TASK_FLEXIBLE);
	play(&rig);
	for (size_t i = 0; i < 4; i++)
		assert_share(&rig, i, 1, 2);
}

TEST(an_exclusive_group_runs_alone_but_beside_pinned_ones)
{
	struct rig rig;

	start(&rig, 0xF);
	lead(&rig, 0xF, CPU_PINNED);
	for (int i = 0; i < 3; i++)
		lead(&rig, 0xF, TASK_FLEXIBLE);
	rig.groups[1].exclusive = true;
	play(&rig);
	assert_share(&rig, 1, 1, 3);
	assert_share(&rig, 2, 1, 3);
	assert_share(&rig, 3, 2, 3);
	assert_int_equal(rig.groups[2].obstacles[OBSTACLE_EXCLUSIVE].rival, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_share_is_the_shifts_whose_prefix_has_the_group),
		cmocka_unit_test(rotation_ends_at_an_order_that_fits),
		cmocka_unit_test(a_pinned_failure_reaches_those_behind_it_only_in_a_task),
		cmocka_unit_test(a_task_uses_the_counters_that_a_failed_cpu_group_left),
		cmocka_unit_test(an_exclusive_group_runs_alone_but_beside_pinned_ones),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
