/* SPDX-License-Identifier: MIT */
/* The driver on IBS, and each of its errata with the workaround off and on. */
#include "driver/amd.h"

#define FETCH(...)    ATTR(.unit = PMUKIT_UNIT_IBS_FETCH, __VA_ARGS__)
#define OP(...)	      ATTR(.unit = PMUKIT_UNIT_IBS_OP, __VA_ARGS__)
#define COUNT_OPS     BIT(19)
#define MEMORY_FIELDS (PMUKIT_SAMPLE_ADDRESS | PMUKIT_SAMPLE_DATA_SOURCE | PMUKIT_SAMPLE_LATENCY)

/* Fields of perf's perf_mem_data_src. */
#define LEVEL(source)	   ((source) >> 5 & 0x3fff)
#define SNOOP(source)	   ((source) >> 19 & 0x1f)
#define LEVEL_MISS	   0x04
#define SNOOP_HIT_MODIFIED 0x10

/* Runs @unit on @part so that it tags @instruction. */
static struct rig *tagging(const char *part, uint64_t workarounds_off, uint32_t unit,
			   struct pmukit_model_instruction instruction)
{
	struct rig *rig = rig_open_without(part, workarounds_off);
	bool op = unit == PMUKIT_UNIT_IBS_OP;

	rig_start(rig, ATTR(.unit = unit, .config = op ? COUNT_OPS : 0, .period = 0x100,
			    .sample = op ? MEMORY_FIELDS : PMUKIT_SAMPLE_DATA_SOURCE));
	rig_run(rig, PMUKIT_WORK_INSTRUCTIONS, 0xff);
	rig_step(rig, instruction);
	assert_int_equal(rig->nr_nmis, 1);
	assert_int_equal(rig->nr_unclaimed, 0);
	return rig;
}

static uint64_t data_source_of(const char *part, uint64_t workarounds_off,
			       enum pmukit_model_source source)
{
	struct rig *rig = tagging(part, workarounds_off, PMUKIT_UNIT_IBS_OP,
				  INSTRUCTION(.address = 0x400, .data_address = 0x7000,
					      .flags = PMUKIT_MODEL_LOAD, .source = (uint8_t)source,
					      .latency = 90));
	const struct pmukit_sample *sample = rig_sample(rig, 0);
	uint64_t data_source = sample->data_source;

	assert_int_equal(sample->address, 0x7000);
	assert_int_equal(sample->latency, source == PMUKIT_MODEL_FROM_L1 ? 0 : 90);
	rig_close(rig);
	return data_source;
}

static size_t writes_to_rearm(const char *part, uint32_t unit)
{
	struct rig *rig = rig_open(part, NULL);
	size_t writes;

	rig_start(rig, ATTR(.unit = unit, .period = 0x100));
	rig_forget(rig);
	rig_jumps(rig, 1, 0x100);
	assert_int_equal(rig->nr_samples, 1);
	writes = rig_writes(rig, unit == PMUKIT_UNIT_IBS_OP ? OP_CTL : FETCH_CTL);
	rig_close(rig);
	return writes;
}

TEST(only_family_17h_fetch_is_armed_with_two_writes)
{
	assert_int_equal(writes_to_rearm("zen1", PMUKIT_UNIT_IBS_FETCH), 2);
	assert_int_equal(writes_to_rearm("zen2", PMUKIT_UNIT_IBS_FETCH), 2);
	assert_int_equal(writes_to_rearm("zen2", PMUKIT_UNIT_IBS_OP), 1);
	assert_int_equal(writes_to_rearm("fam15h", PMUKIT_UNIT_IBS_FETCH), 1);
	assert_int_equal(writes_to_rearm("zen3", PMUKIT_UNIT_IBS_FETCH), 1);
}

TEST(the_two_writes_cover_families_16h_to_18h)
{
	for (uint32_t family = 0x15; family <= 0x19; family++) {
		struct rig_options options = { .model.signature = (family - 0xf) << 20 | 0xf00,
					       .model.errata_off = UINT32_MAX };
		struct rig *rig = rig_open("zen1", &options);

		assert_int_equal(!!(rig_info(rig).workarounds & PMUKIT_FIX_IBS_FETCH_RESET),
				 family >= 0x16 && family <= 0x18);
		rig_close(rig);
	}
}

TEST(a_single_write_leaves_the_fetch_count_unreset)
{
	struct rig *rig = rig_open_without("zen2", PMUKIT_FIX_IBS_FETCH_RESET);

	rig_start(rig, FETCH(.period = 0x100));
	rig_jumps(rig, 1, 0x200);
	assert_int_equal(rig->nr_samples, 0x101);
	rig_expect_problem(rig, PMUKIT_MODEL_ERRATUM);
	rig_close(rig);

	rig = rig_open("zen2", NULL);
	rig_start(rig, FETCH(.period = 0x100));
	rig_jumps(rig, 1, 0x200);
	assert_int_equal(rig->nr_samples, 2);
	assert_int_equal(rig_sample(rig, 1)->ip, 0x200);
	rig_close(rig);
}

TEST(op_period_is_rounded_to_16_and_its_top_bits_go_unshifted)
{
	static const uint64_t periods[] = { 100001, 0x1234560 },
			      controls[] = { 0x2186a, 0x1223456 };

	for (size_t i = 0; i < 2; i++) {
		struct rig *rig = rig_open("zen3", NULL);

		rig_start(rig, OP(.period = periods[i]));
		assert_int_equal(rig_written(rig, OP_CTL, -1), controls[i]);
		rig_run(rig, PMUKIT_WORK_INSTRUCTIONS, periods[i] & ~UINT64_C(15));
		assert_int_equal(rig_sample(rig, 0)->period, periods[i] & ~UINT64_C(15));
		rig_close(rig);
	}
}

TEST(a_long_fetch_period_arms_its_short_piece_first_and_samples_once)
{
	struct rig *rig = rig_open("zen4", NULL);
	struct pmukit_event *event = rig_start(rig, FETCH(.period = 1500000));

	assert_int_equal((rig_written(rig, FETCH_CTL, -1) & 0xffff) * 16, 451440);
	rig_run(rig, PMUKIT_WORK_INSTRUCTIONS, 451440);
	assert_int_equal((rig_written(rig, FETCH_CTL, -1) & 0xffff) * 16, 1048560);
	assert_int_equal(rig->nr_samples, 0);
	rig_run(rig, PMUKIT_WORK_INSTRUCTIONS, 1048560);
	assert_int_equal(rig->nr_nmis, 2);
	assert_int_equal(rig->nr_samples, 1);
	assert_int_equal(rig_read(rig, event).count, 1500000);
	rig_close(rig);
}

TEST(an_op_interrupt_adds_the_maximum_count_not_the_current_one)
{
	struct rig *rig = rig_open("zen3", NULL);
	struct pmukit_event *event = rig_start(rig, OP(.period = 4096));

	rig->hold_interrupts = true;
	rig_run(rig, PMUKIT_WORK_INSTRUCTIONS, 4096);
	assert_in_range(rig_msr(rig, OP_CTL) >> 32, 1, 127);
	rig_deliver(rig);
	assert_int_equal(rig_read(rig, event).count, 4096);
	rig_close(rig);
}

TEST(after_an_ibs_stop_one_stray_nmi_is_claimed)
{
	struct rig *rig = rig_open("zen3", NULL);
	struct pmukit_event *event = rig_start(rig, OP(.period = 4096));

	rig_run(rig, PMUKIT_WORK_INSTRUCTIONS, 1000);
	assert_int_equal(pmukit_group_remove(&rig->cpu, event), 0);
	assert_true(rig_nmi(rig));
	assert_false(rig_nmi(rig));
	assert_int_equal(rig_read(rig, event).count, 1000);
	rig_close(rig);
}

TEST(an_invalid_rip_gives_the_interrupted_ip_and_is_not_exact)
{
	for (uint32_t invalid = 0; invalid < 2; invalid++) {
		struct rig *rig =
			tagging("zen3", 0, PMUKIT_UNIT_IBS_OP,
				INSTRUCTION(.address = 0x400, .next = 0x404,
					    .flags = invalid ? PMUKIT_MODEL_NO_ADDRESS : 0));

		assert_int_equal(rig_sample(rig, 0)->ip, invalid ? 0x404 : 0x400);
		assert_int_equal(rig_sample(rig, 0)->flags & PMUKIT_SAMPLE_EXACT_IP, !invalid);
		rig_close(rig);
	}
}

static size_t fetch_samples(const char *part, uint64_t workarounds_off,
			    struct pmukit_model_instruction first)
{
	struct rig *rig = tagging(part, workarounds_off, PMUKIT_UNIT_IBS_FETCH, first);
	size_t samples = rig->nr_samples;

	if (samples)
		assert_int_equal(rig_sample(rig, 0)->ip, 0);
	rig_jumps(rig, 1, 0x100);
	assert_int_equal(rig->nr_samples, samples + 1);
	rig_close(rig);
	return samples;
}

TEST(a_zero_fetch_address_is_dropped_on_zen3_and_kept_on_zen4)
{
	struct pmukit_model_instruction lost = { .address = 0x400,
						 .flags = PMUKIT_MODEL_NO_ADDRESS };

	assert_int_equal(fetch_samples("zen3", PMUKIT_FIX_IBS_FETCH_ZERO, lost), 1);
	assert_int_equal(fetch_samples("zen3", 0, lost), 0);
	assert_int_equal(fetch_samples("zen4", 0, INSTRUCTION(.address = 0)), 1);
}

TEST(an_l1_hit_has_perfs_data_source)
{
	assert_int_equal(data_source_of("zen2", 0, PMUKIT_MODEL_FROM_L1), 0x229080142);
	assert_int_equal(data_source_of("zen4", 0, PMUKIT_MODEL_FROM_L1), 0x229080142);
}

TEST(source_2_decodes_differently_with_the_zen4_extensions)
{
	uint64_t before = data_source_of("zen2", 0, PMUKIT_MODEL_FROM_PEER_CACHE);
	uint64_t after = data_source_of("zen4", 0, PMUKIT_MODEL_FROM_PEER_CACHE);

	assert_int_equal(LEVEL(before), 0x0442);
	assert_int_equal(LEVEL(after), 0x0402);
	assert_false(before & BIT(37));
	assert_true(after & BIT(37));
	assert_int_equal(SNOOP(before), SNOOP_HIT_MODIFIED);
}

TEST(each_other_source_has_its_level)
{
	static const struct {
		enum pmukit_model_source source;
		uint64_t zen2, zen4;
	} rows[] = {
		{ PMUKIT_MODEL_FROM_L2, 0x0022, 0x0022 },
		{ PMUKIT_MODEL_FROM_L3, 0x0442, 0x0042 },
		{ PMUKIT_MODEL_FROM_DRAM, 0x0082, 0x0082 },
		{ PMUKIT_MODEL_FROM_REMOTE_CACHE, 0x0802, 0x0802 },
		{ PMUKIT_MODEL_FROM_REMOTE_DRAM, 0x0102, 0x0102 },
		{ PMUKIT_MODEL_FROM_IO, 0x1002, 0x1002 },
		{ PMUKIT_MODEL_FROM_UNCACHED, 0x2002, 0x2002 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		assert_int_equal(LEVEL(data_source_of("zen2", 0, rows[i].source)), rows[i].zen2);
		assert_int_equal(LEVEL(data_source_of("zen4", 0, rows[i].source)), rows[i].zen4);
	}
}

TEST(precise_cycles_and_ops_go_to_the_op_unit)
{
	static const struct pmukit_event_attr accepted[] = {
		{ .config = CYCLES, .period = 4096, .precise = 1 },
		{ .config = 0xc1, .period = 4096, .precise = 2 },
	};

	for (size_t i = 0; i < 2; i++) {
		struct rig *rig = rig_open("zen3", NULL);

		assert_int_equal(rig_read(rig, rig_start(rig, accepted[i])).counter,
				 PMUKIT_COUNTER_IBS_OP);
		assert_int_equal(rig_msr(rig, OP_CTL), (i ? COUNT_OPS : 0) | 0x20100);
		for (uint32_t counter = 0; counter < 6; counter++)
			assert_false(rig_msr(rig, CTL(counter)) & BIT(22));
		rig_close(rig);
	}
}

TEST(other_precise_requests_are_refused)
{
	struct rig *rig = rig_open("zen3", NULL);

	assert_int_equal(
		rig_refusal(rig, ATTR(.config = INSTRUCTIONS, .period = 4096, .precise = 1), NULL),
		PMUKIT_EPRECISE);
	assert_int_equal(
		rig_refusal(rig, ATTR(.config = CYCLES, .period = 4096, .precise = 3), NULL),
		PMUKIT_EPRECISE);
	assert_int_equal(rig_refusal(rig,
				     ATTR(.config = CYCLES, .period = 4096, .precise = 1,
					  .flags = PMUKIT_EXCLUDE_KERNEL),
				     NULL),
			 PMUKIT_EFILTER);
	rig_close(rig);
}

TEST(zen3_instruction_cache_miss_bit_is_ignored)
{
	for (int cured = 0; cured < 2; cured++) {
		struct rig *rig = tagging("zen3", cured ? 0 : PMUKIT_FIX_IBS_FETCH_MISS,
					  PMUKIT_UNIT_IBS_FETCH, INSTRUCTION(.address = 0x400));

		assert_int_equal(!(LEVEL(rig_sample(rig, 0)->data_source) & LEVEL_MISS), cured);
		rig_close(rig);
	}
}

TEST(zen3_page_size_codes_are_translated)
{
	for (int cured = 0; cured < 2; cured++) {
		struct rig *rig = tagging(
			"zen3", cured ? 0 : PMUKIT_FIX_IBS_PAGE_SIZE, PMUKIT_UNIT_IBS_FETCH,
			INSTRUCTION(.address = 0x400, .flags = PMUKIT_MODEL_HUGE_CODE_PAGE));

		assert_int_equal(rig_sample(rig, 0)->page_size, BIT(cured ? 21 : 30));
		rig_close(rig);
	}
}

TEST(zen3_source_of_a_load_without_a_miss_buffer_is_ignored)
{
	assert_int_equal(LEVEL(data_source_of("zen3", PMUKIT_FIX_IBS_OP_DATA,
					      PMUKIT_MODEL_FROM_FILL_BUFFER)),
			 0x0102);
	assert_int_equal(LEVEL(data_source_of("zen3", 0, PMUKIT_MODEL_FROM_FILL_BUFFER)), 0x0012);
}

TEST(zen3_hit_state_is_ignored)
{
	assert_int_equal(
		SNOOP(data_source_of("zen3", PMUKIT_FIX_IBS_HIT_STATE, PMUKIT_MODEL_FROM_L3)),
		SNOOP_HIT_MODIFIED);
	assert_int_not_equal(SNOOP(data_source_of("zen3", 0, PMUKIT_MODEL_FROM_L3)),
			     SNOOP_HIT_MODIFIED);
}

TEST(zen_6_filters_by_privilege_and_zen_5_cannot)
{
	static const uint32_t units[] = { PMUKIT_UNIT_IBS_FETCH, PMUKIT_UNIT_IBS_OP };

	for (size_t i = 0; i < 4; i++) {
		bool user = i % 2;
		struct pmukit_event_attr attr = { .unit = units[i / 2],
						  .period = 160,
						  .flags = user ? PMUKIT_EXCLUDE_KERNEL
								: PMUKIT_EXCLUDE_USER };
		struct rig *rig = rig_open("zen5", NULL);

		assert_int_equal(rig_refusal(rig, attr, NULL), PMUKIT_EFILTER);
		rig_close(rig);
		rig = rig_open("zen6", NULL);
		rig_start(rig, attr);
		for (uint64_t n = 0; n < 4000; n++)
			rig_step(rig, INSTRUCTION(.address = n / 1000 % 2 ? 0x1000 : KERNEL_ADDRESS,
						  .cost = PMUKIT_COST_PER_CYCLE));
		assert_true(rig->nr_samples >= 12);
		for (size_t n = 0; n < rig->nr_samples; n++)
			assert_int_equal(rig_sample(rig, n)->ip, user ? 0x1000 : KERNEL_ADDRESS);
		pmukit_cpu_release(&rig->cpu);
		assert_int_equal(rig_msr(rig, 0xc001103e) | rig_msr(rig, 0xc001103f), 0);
		rig_close(rig);
	}
}

TEST(zen_6_samples_although_the_last_owner_left_the_unit_disabled)
{
	struct rig *rig = rig_open("zen6", NULL);

	rig_set_msr(rig, 0xc001103e, 1);
	rig_start(rig, ATTR(.config = CYCLES, .period = 160, .precise = 1));
	rig_run(rig, PMUKIT_WORK_INSTRUCTIONS, 160);
	assert_int_equal(rig->nr_samples, 1);
	rig_close(rig);
}

TEST(a_remainder_too_short_to_arm_ends_the_period)
{
	struct rig *rig = rig_open("zen4", NULL);
	struct pmukit_event *event = rig_start(rig, OP(.config = COUNT_OPS, .period = 0x100));

	rig_jumps(rig, 1, 0x25);
	assert_int_equal(pmukit_group_remove(&rig->cpu, event), 0);
	assert_int_equal(pmukit_group_add(&rig->cpu, NULL, event, NULL), 0);
	rig_jumps(rig, 0x26, 0x100);
	assert_int_equal(rig->nr_nmis, 1);
	assert_int_equal(rig->nr_samples, 1);
	rig_close(rig);
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_family_17h_fetch_is_armed_with_two_writes),
		cmocka_unit_test(the_two_writes_cover_families_16h_to_18h),
		cmocka_unit_test(a_single_write_leaves_the_fetch_count_unreset),
		cmocka_unit_test(op_period_is_rounded_to_16_and_its_top_bits_go_unshifted),
		cmocka_unit_test(a_long_fetch_period_arms_its_short_piece_first_and_samples_once),
		cmocka_unit_test(an_op_interrupt_adds_the_maximum_count_not_the_current_one),
		cmocka_unit_test(after_an_ibs_stop_one_stray_nmi_is_claimed),
		cmocka_unit_test(an_invalid_rip_gives_the_interrupted_ip_and_is_not_exact),
		cmocka_unit_test(a_zero_fetch_address_is_dropped_on_zen3_and_kept_on_zen4),
		cmocka_unit_test(an_l1_hit_has_perfs_data_source),
		cmocka_unit_test(source_2_decodes_differently_with_the_zen4_extensions),
		cmocka_unit_test(each_other_source_has_its_level),
		cmocka_unit_test(precise_cycles_and_ops_go_to_the_op_unit),
		cmocka_unit_test(other_precise_requests_are_refused),
		cmocka_unit_test(zen3_instruction_cache_miss_bit_is_ignored),
		cmocka_unit_test(zen3_page_size_codes_are_translated),
		cmocka_unit_test(zen3_source_of_a_load_without_a_miss_buffer_is_ignored),
		cmocka_unit_test(zen3_hit_state_is_ignored),
		cmocka_unit_test(zen_6_filters_by_privilege_and_zen_5_cannot),
		cmocka_unit_test(zen_6_samples_although_the_last_owner_left_the_unit_disabled),
		cmocka_unit_test(a_remainder_too_short_to_arm_ends_the_period),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
