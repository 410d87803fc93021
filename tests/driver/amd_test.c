/* SPDX-License-Identifier: MIT */
/* What AMD's driver refuses, and register contents that the model never produces. */
#include "support.h"

#include <linux/perf_event.h>

#define IBS_OP(...)    ATTR(.unit = PMUKIT_UNIT_IBS_OP, __VA_ARGS__)
#define IBS_FETCH(...) ATTR(.unit = PMUKIT_UNIT_IBS_FETCH, __VA_ARGS__)

#define OP_CONTROL 0xC0011033
#define OP_DATA_2  0xC0011036
#define OP_DATA_3  0xC0011037

TEST(each_refusal_names_its_cause)
{
	const struct {
		const char *part;
		struct pmukit_event_attr attr;
		int error;
	} cases[] = {
		{ "zen3", { .config = 0xC0 | BIT(21) }, PMUKIT_ECONFIG },
		{ "zen3", { .config = 0xF000000FF }, PMUKIT_ENOEVENT },
		{ "zen2",
		  { .config = 0xC4, .period = 1000, .branches = PMUKIT_BRANCHES_ANY },
		  PMUKIT_ENOBRANCHES },
		{ "zen4",
		  { .config = 0xC4, .period = 1000, .branches = PMUKIT_BRANCHES_CALL_STACK },
		  PMUKIT_EBRANCHTYPE },
		{ "zen4", IBS_OP(.period = 4096, .branches = PMUKIT_BRANCHES_ANY),
		  PMUKIT_ENOBRANCHES },
		{ "zen3", IBS_OP(.period = 4096, .config = BIT(16)), PMUKIT_ECONFIG },
		{ "zen4", IBS_OP(.period = 4096, .config = BIT(16)), 0 },
		{ "zen3", IBS_OP(.period = 4096, .config = 0x100), PMUKIT_EPERIOD },
		{ "zen3", IBS_OP(.period = 0), PMUKIT_EPERIOD },
		{ "zen3", IBS_OP(.period = 0x8F), PMUKIT_EPERIOD },
		{ "zen3", IBS_FETCH(.period = 1), 0 },
		{ "zen4", IBS_OP(.period = 4096, .config1 = 128), PMUKIT_EEXTRA },
		{ "zen5", IBS_OP(.period = 4096, .config1 = 100), PMUKIT_EEXTRA },
		{ "zen5", IBS_OP(.period = 4096, .config1 = 2176), PMUKIT_EEXTRA },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct rig *rig = rig_open(cases[i].part, NULL);

		assert_int_equal(rig_refusal(rig, cases[i].attr, NULL), cases[i].error);
		rig_close(rig);
	}
}

TEST(on_family_15h_the_unit_mask_can_change_the_counters)
{
	struct rig *rig = rig_open("fam15h", NULL);

	assert_int_equal(mask_of(rig, ATTR(.config = 0x0F00)), 0x38);
	assert_int_equal(mask_of(rig, ATTR(.config = 0x1100)), 0x08);
	assert_int_equal(mask_of(rig, ATTR(.config = 0x0104)), 0x38);
	assert_int_equal(mask_of(rig, ATTR(.config = 0x0304)), 0x08);
	assert_int_equal(mask_of(rig, ATTR(.config = 0x100000087)), 0x01);
	rig_close(rig);
}

TEST(a_new_period_obeys_the_same_limits_as_the_first)
{
	struct rig *rig = rig_open("zen3", NULL);
	struct pmukit_event *brs = rig_start(
		rig, ATTR(.config = 0xC4, .period = 1000, .branches = PMUKIT_BRANCHES_ANY));
	struct pmukit_event *op = rig_start(rig, IBS_OP(.period = 4096));

	assert_int_equal(pmukit_event_set_period(&rig->cpu, brs, 16), -PMUKIT_EPERIOD);
	assert_int_equal(pmukit_event_set_period(&rig->cpu, op, 0x8F), -PMUKIT_EPERIOD);
	assert_int_equal(pmukit_event_set_period(&rig->cpu, op, 100001), 0);
	assert_int_equal(rig_msr(rig, OP_CONTROL), 0x2186A);
	rig_close(rig);
}

TEST(the_load_latency_filter_is_set_in_steps_of_128_cycles)
{
	struct rig *rig = rig_open("zen5", NULL);

	rig_start(rig, IBS_OP(.period = 4096, .config1 = 384));
	assert_int_equal(rig_msr(rig, OP_CONTROL) >> 59, 0x12);
	rig_close(rig);
}

TEST(ibs_follows_a_frequency_and_can_be_throttled)
{
	struct rig *rig = rig_open("zen4", NULL);
	struct pmukit_event *event = rig_start(rig, IBS_OP(.frequency = 4000));

	run_ticks(rig, 10);
	rig_forget(rig);
	run_ticks(rig, 25);
	assert_in_range(rig->nr_samples, 398, 402);
	remove_group(rig, event);

	rig_forget(rig);
	rig_start(rig, IBS_OP(.period = 1024));
	run_ticks(rig, 2);
	assert_int_equal(rig->nr_samples, 800);
	rig_close(rig);
}

static void work_in_callback(struct rig *rig,
			     const struct pmukit_sample *sample __attribute__((unused)))
{
	run_branches(rig, 30);
}

TEST(a_counter_that_runs_through_the_handler_loses_nothing_to_a_slow_callback)
{
	struct rig *rig = rig_open("zen2", NULL);
	struct pmukit_event *sampling = rig_start(rig, ATTR(.config = 0xC2, .period = 1000));
	struct pmukit_event *counting = start_raw(rig, 0xC2);

	rig->on_sample = work_in_callback;
	run_branches(rig, 2000);
	assert_int_equal(count_of(rig, counting), 2060);
	assert_int_equal(count_of(rig, sampling), 2060);
	rig_close(rig);
}

struct op_data {
	uint64_t data_2;
	uint64_t data_3;
};

static void fake_op_data(struct rig *rig, uint32_t msr, uint64_t *value)
{
	const struct op_data *data = rig->user;

	if (msr == OP_DATA_2)
		*value = data->data_2;
	if (msr == OP_DATA_3)
		*value = data->data_3;
}

static union perf_mem_data_src source_of(struct op_data data)
{
	struct rig *rig = rig_open("zen4", NULL);
	union perf_mem_data_src source;

	rig->user = &data;
	rig->after_read = fake_op_data;
	rig_start(rig, IBS_OP(.period = 1024, .sample = PMUKIT_SAMPLE_DATA_SOURCE |
							PMUKIT_SAMPLE_PHYSICAL_ADDRESS));
	run_instructions(rig, 1100);
	source.val = rig_sample(rig, 0)->data_source;
	assert_int_equal(!(rig_sample(rig, 0)->valid & PMUKIT_SAMPLE_PHYSICAL_ADDRESS),
			 !(data.data_3 & BIT(18)));
	rig_close(rig);
	return source;
}

TEST(rare_data_sources_are_decoded)
{
	const uint64_t missing_load = BIT(0) | BIT(7) | BIT(20);
	union perf_mem_data_src source = source_of((struct op_data){ 6 | BIT(4), missing_load });

	assert_int_equal(source.mem_lvl_num, PERF_MEM_LVLNUM_PMEM);
	assert_int_equal(source.mem_hops, 2);
	assert_int_equal(source.mem_dtlb, PERF_MEM_TLB_NA);
	source = source_of((struct op_data){ BIT(6), missing_load | BIT(17) | BIT(2) });
	assert_int_equal(source.mem_lvl_num, 9);
	assert_false(source.mem_remote);
	assert_int_equal(source.mem_dtlb, PERF_MEM_TLB_L2 | PERF_MEM_TLB_HIT);
	source = source_of((struct op_data){ BIT(6) | 4, missing_load | BIT(16) | BIT(18) });
	assert_int_equal(source.mem_lvl, PERF_MEM_LVL_LFB | PERF_MEM_LVL_HIT);
}

static void fake_wrong_path(struct rig *rig __attribute__((unused)), uint32_t msr, uint64_t *value)
{
	if (msr == 0xC0010301)
		*value = (*value & ~BIT(63)) | BIT(62);
}

TEST(a_branch_on_the_wrong_path_is_marked)
{
	struct rig *rig = rig_open("zen4", NULL);

	rig->after_read = fake_wrong_path;
	rig_start(rig, ATTR(.config = 0xC4, .period = 2, .branches = PMUKIT_BRANCHES_ANY));
	rig_branch(rig, PMUKIT_WORK_JUMP, 1, 2);
	rig_branch(rig, PMUKIT_WORK_JUMP, 3, 4);
	assert_true(rig_sample(rig, 0)->branches[0].flags & PMUKIT_BRANCH_WRONG_PATH);
	assert_false(rig_sample(rig, 0)->branches[1].flags & PMUKIT_BRANCH_WRONG_PATH);
	rig_close(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_refusal_names_its_cause),
		cmocka_unit_test(on_family_15h_the_unit_mask_can_change_the_counters),
		cmocka_unit_test(a_new_period_obeys_the_same_limits_as_the_first),
		cmocka_unit_test(the_load_latency_filter_is_set_in_steps_of_128_cycles),
		cmocka_unit_test(ibs_follows_a_frequency_and_can_be_throttled),
		cmocka_unit_test(
			a_counter_that_runs_through_the_handler_loses_nothing_to_a_slow_callback),
		cmocka_unit_test(rare_data_sources_are_decoded),
		cmocka_unit_test(a_branch_on_the_wrong_path_is_marked),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
