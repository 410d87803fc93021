/* SPDX-License-Identifier: MIT */
/* Intel's last branch records, legacy and architectural. */
#include "support.h"

#define USER_ANY   (PMUKIT_BRANCHES_USER | PMUKIT_BRANCHES_ANY)
#define CALL_STACK (PMUKIT_BRANCHES_USER | PMUKIT_BRANCHES_CALL_STACK)
#define KERNEL	   UINT64_C(0xFFFFFFFF81000000)
#define PERIOD	   1000

/* Samples on loads, so that the test says when. */
static struct pmukit_event_attr sampler(uint32_t branches)
{
	return ATTR(.config = LOADS, .period = PERIOD, .branches = branches);
}

static const struct pmukit_sample *take_sample(struct rig *rig)
{
	rig_forget(rig);
	rig_run(rig, PMUKIT_WORK_LOADS, PERIOD + 1);
	assert_int_equal(rig->nr_samples, 1);
	return rig_sample(rig, 0);
}

static void jump(struct rig *rig, uint64_t first, uint64_t last)
{
	for (uint64_t from = first; from <= last; from++)
		rig_branch(rig, PMUKIT_WORK_JUMP, from, from + 0x1000);
}

TEST(the_legacy_ring_is_read_from_its_top_and_the_architectural_stack_from_zero)
{
	struct rig *rig = rig_open("skylake", NULL);
	const struct pmukit_sample *sample;

	rig_start(rig, sampler(USER_ANY));
	assert_int_equal(rig_msr(rig, 0x1C8), 0x1);
	jump(rig, 1, 33);
	assert_int_equal(rig_msr(rig, 0x1C9), 1);
	sample = take_sample(rig);
	assert_int_equal(sample->branches[0].from, rig_msr(rig, 0x680 + 1));
	assert_int_equal(sample->branches[1].from, rig_msr(rig, 0x680 + 0));
	assert_int_equal(sample->branches[2].from, rig_msr(rig, 0x680 + 31));
	rig_close(rig);

	rig = rig_open("sapphirerapids", NULL);
	rig_start(rig, sampler(USER_ANY));
	assert_int_equal(rig_msr(rig, 0x14CE), 0x7F0005);
	jump(rig, 1, 33);
	sample = take_sample(rig);
	for (uint32_t i = 0; i < 3; i++)
		assert_int_equal(sample->branches[i].from, rig_msr(rig, 0x1500 + i));
	rig_close(rig);
}

TEST(every_part_gives_the_last_branches_newest_first_sample_after_sample)
{
	for_each_part(part, PMUKIT_MODEL_INTEL) {
		for (uint32_t precise = 0; precise <= 1; precise++) {
			struct rig *rig = rig_open(part->name, NULL);
			struct pmukit_event_attr attr = sampler(USER_ANY);
			uint32_t depth = rig_info(rig).branch_depth;
			struct pmukit_event *event;

			attr.precise = precise;
			event = rig_start(rig, attr);
			jump(rig, 1, 3);
			assert_int_equal(take_sample(rig)->nr_branches, 3);
			jump(rig, 4, 100);
			assert_int_equal(take_sample(rig)->nr_branches, depth);
			for (uint32_t i = 0; i < depth; i++) {
				assert_int_equal(rig_sample(rig, 0)->branches[i].from, 100 - i);
				assert_int_equal(rig_sample(rig, 0)->branches[i].to,
						 0x1000 + 100 - i);
			}
			remove_group(rig, event);
			assert_int_equal(rig_msr(rig, DEBUGCTL), 0);
			assert_false(pmukit_model_needs(rig->model) & PMUKIT_MODEL_NEEDS_BRANCHES);
			rig_close(rig);
		}
	}
}

TEST(a_late_interrupt_finds_the_branches_frozen)
{
	for_each_part(part, PMUKIT_MODEL_INTEL) {
		struct rig *rig = rig_open(part->name, NULL);

		rig_start(rig, sampler(USER_ANY));
		jump(rig, 1, 5);
		rig->hold_interrupts = true;
		rig_run(rig, PMUKIT_WORK_LOADS, PERIOD);
		jump(rig, 6, 9);
		rig_deliver(rig);
		assert_int_equal(rig_sample(rig, 0)->branches[0].from, 5);
		rig_close(rig);
	}
}

TEST(flags_are_separated_from_addresses_in_every_format)
{
	for_each_part(part, PMUKIT_MODEL_INTEL) {
		struct rig *rig = rig_open(part->name, NULL);
		const struct pmukit_branch *branches;

		rig_start(rig, sampler(PMUKIT_BRANCHES_ANY));
		rig_step(rig, INSTRUCTION(.address = 0x10, .next = 0x20,
					  .branch = PMUKIT_WORK_COND_TAKEN,
					  .flags = PMUKIT_MODEL_MISPREDICTED));
		pmukit_model_set_mode(rig->model, PMUKIT_MODEL_IN_KERNEL);
		rig_branch(rig, PMUKIT_WORK_CALL, KERNEL, KERNEL + 1);
		branches = take_sample(rig)->branches;
		assert_int_equal(branches[0].from, KERNEL);
		assert_int_equal(branches[0].flags, PMUKIT_BRANCH_PREDICTED);
		assert_int_equal(branches[1].from, 0x10);
		assert_int_equal(branches[1].flags, PMUKIT_BRANCH_MISPREDICTED);
		assert_int_equal(branches[0].type,
				 rig_info(rig).features & PMUKIT_HAS_ARCH_LBR ? 4 : 0);
		rig_close(rig);
	}
}

TEST(a_user_only_stack_has_no_kernel_address)
{
	struct rig *rig = rig_open("skylake", NULL);
	struct pmukit_event_attr attr = sampler(PMUKIT_BRANCHES_ANY);

	attr.flags = PMUKIT_EXCLUDE_KERNEL;
	rig_start(rig, attr);
	jump(rig, 1, 1);
	rig_branch(rig, PMUKIT_WORK_FAR_BRANCH, KERNEL, 0x2000);
	assert_int_equal(take_sample(rig)->nr_branches, 1);
	assert_int_equal(rig_sample(rig, 0)->branches[0].from, 1);
	rig_close(rig);
}

TEST(each_filter_lets_through_its_own_kinds_of_branch)
{
	static const struct {
		uint32_t filter;
		uint32_t kinds;
	} cases[] = {
		{ PMUKIT_BRANCHES_CONDITIONAL, 1 << PMUKIT_WORK_COND_TAKEN },
		{ PMUKIT_BRANCHES_CALL, 1 << PMUKIT_WORK_CALL },
		{ PMUKIT_BRANCHES_INDIRECT_CALL, 1 << PMUKIT_WORK_INDIRECT_CALL },
		{ PMUKIT_BRANCHES_INDIRECT_JUMP, 1 << PMUKIT_WORK_INDIRECT_JUMP },
		{ PMUKIT_BRANCHES_ANY_RETURN,
		  1 << PMUKIT_WORK_RETURN | 1 << PMUKIT_WORK_FAR_BRANCH },
		{ PMUKIT_BRANCHES_ANY_CALL, 1 << PMUKIT_WORK_CALL | 1 << PMUKIT_WORK_INDIRECT_CALL |
						    1 << PMUKIT_WORK_FAR_BRANCH },
	};

	for (size_t i = 0; i < 2 * ARRAY_SIZE(cases); i++) {
		struct rig *rig = rig_open(i % 2 ? "haswell" : "graniterapids", NULL);
		const struct pmukit_sample *sample;
		uint32_t kinds = 0;

		rig_start(rig, sampler(cases[i / 2].filter));
		for (enum pmukit_work_kind kind = PMUKIT_WORK_COND_TAKEN;
		     kind <= PMUKIT_WORK_FAR_BRANCH; kind++)
			rig_branch(rig, kind, kind, 0x1000);
		sample = take_sample(rig);
		for (uint32_t j = 0; j < sample->nr_branches; j++)
			kinds |= 1U << sample->branches[j].from;
		assert_int_equal(kinds, cases[i / 2].kinds);
		rig_close(rig);
	}
}

TEST(events_with_different_filters_take_turns_and_never_see_each_others_branches)
{
	struct rig *rig = rig_open("skylake", NULL);
	struct pmukit_event *calls;

	rig_start(rig, sampler(USER_ANY));
	calls = rig_start(rig, sampler(PMUKIT_BRANCHES_CALL));
	assert_int_equal(why_waiting(calls).msr, 0x1C8);
	jump(rig, 1, 5);
	tick(rig);
	rig_branch(rig, PMUKIT_WORK_CALL, 0x77, 0x1000);
	assert_ptr_equal(take_sample(rig)->event, calls);
	assert_int_equal(rig_sample(rig, 0)->nr_branches, 1);
	rig_close(rig);
}

TEST(impossible_filters_are_refused)
{
	struct rig *rig = rig_open("ivybridge", NULL);

	assert_int_equal(rig_refusal(rig, sampler(CALL_STACK), NULL), PMUKIT_EBRANCHTYPE);
	assert_int_equal(rig_refusal(rig, sampler(PMUKIT_BRANCHES_USER), NULL), PMUKIT_EBRANCHTYPE);
	assert_int_equal(rig_refusal(rig, sampler(USER_ANY | 1 << 7), NULL), PMUKIT_EBRANCHTYPE);
	assert_int_equal(rig_refusal(rig, ATTR(.config = LOADS, .branches = USER_ANY), NULL),
			 PMUKIT_EPERIOD);
	rig_close(rig);
	rig = rig_open("haswell", NULL);
	assert_int_equal(rig_refusal(rig, sampler(CALL_STACK | USER_ANY), NULL),
			 PMUKIT_EBRANCHTYPE);
	rig_close(rig);
}

TEST(no_branch_crosses_a_task_switch)
{
	for_each_part(part, PMUKIT_MODEL_INTEL) {
		struct rig *rig = rig_open(part->name, NULL);

		rig_start(rig, sampler(USER_ANY));
		jump(rig, 1, 40);
		switch_to(rig, NULL);
		jump(rig, 41, 42);
		assert_int_equal(take_sample(rig)->nr_branches, 2);
		rig_close(rig);
	}
}

TEST(a_call_stack_travels_with_its_task)
{
	static const char *const parts[] = { "haswell", "icelake", "sapphirerapids" };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		struct rig *one = rig_open(parts[i], NULL), *two = rig_open(parts[i], NULL);
		struct pmukit_task *task = rig_allocate(one, sizeof(*task));
		const struct pmukit_sample *sample;

		add(one, task, rig_event(one, sampler(CALL_STACK), NULL));
		switch_to(one, task);
		for (uint64_t depth = 1; depth <= 3; depth++)
			rig_branch(one, PMUKIT_WORK_CALL, depth, 0x1000);
		switch_to(one, NULL);
		switch_to(two, task);
		rig_branch(two, PMUKIT_WORK_RETURN, 0x1000, 4);
		rig_branch(two, PMUKIT_WORK_INDIRECT_CALL, 9, 0x1000);
		sample = take_sample(two);
		assert_int_equal(sample->nr_branches, 3);
		assert_int_equal(sample->branches[0].from, 9);
		assert_int_equal(sample->branches[1].from, 2);
		assert_int_equal(sample->branches[2].from, 1);
		rig_close(two);
		rig_close(one);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			the_legacy_ring_is_read_from_its_top_and_the_architectural_stack_from_zero),
		cmocka_unit_test(
			every_part_gives_the_last_branches_newest_first_sample_after_sample),
		cmocka_unit_test(a_late_interrupt_finds_the_branches_frozen),
		cmocka_unit_test(flags_are_separated_from_addresses_in_every_format),
		cmocka_unit_test(a_user_only_stack_has_no_kernel_address),
		cmocka_unit_test(each_filter_lets_through_its_own_kinds_of_branch),
		cmocka_unit_test(
			events_with_different_filters_take_turns_and_never_see_each_others_branches),
		cmocka_unit_test(impossible_filters_are_refused),
		cmocka_unit_test(no_branch_crosses_a_task_switch),
		cmocka_unit_test(a_call_stack_travels_with_its_task),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
