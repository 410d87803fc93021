/* SPDX-License-Identifier: MIT */
/* Filters that the events of a box share. */
#include "support.h"

#define LOOKUPS(state)	ATTR(.config = 0x0334, .config1 = (uint64_t)(state) << 18)
#define INSERTS(opcode) ATTR(.config = 0x0135, .config1 = (uint64_t)(opcode) << 23)
#define BAND(n, value)	ATTR(.config = 0x0B + (n), .config1 = (uint64_t)(value) << 8 * (n))
#define TID_ENABLE	0x80000

TEST(events_that_use_different_fields_share_the_filter)
{
	struct rig *rig = rig_open("sandybridge-ep", NULL);
	struct pmukit_uncore_event *lookups = rig_start(rig, CBOX, LOOKUPS(0x1F));
	struct pmukit_uncore_event *inserts = rig_start(rig, CBOX, INSERTS(0x182));

	assert_int_equal(rig_msr(rig, 0, CBOX_FILTER), 0xC17C0000);
	rig_inject(rig, CBOX, LOOKUPS(0x1F), 10);
	rig_inject(rig, CBOX, INSERTS(0x182), 200);
	rig_inject(rig, CBOX, INSERTS(0x180), 3000);
	assert_int_equal(count_of(lookups), 10);
	assert_int_equal(count_of(inserts), 200);
	take_away(lookups);
	assert_int_equal(rig_msr(rig, 0, CBOX_FILTER), 0xC1000000);
	rig_close(rig);
}

TEST(another_value_for_a_field_waits_and_the_failed_attempt_claims_nothing)
{
	struct rig *rig = rig_open("sandybridge-ep", NULL);
	struct pmukit_uncore_event *lookups = rig_start(rig, CBOX, LOOKUPS(0x1F));
	struct pmukit_uncore_event *waiter =
		rig_start(rig, CBOX, ATTR(.config = 0x4334, .config1 = 0x01 << 18 | 0x1 << 10));
	struct pmukit_uncore_event *other_node =
		rig_start(rig, CBOX, ATTR(.config = 0x4037, .config1 = 0x2 << 10));
	struct pmukit_uncore_refusal why = why_it_waits(waiter);

	assert_int_equal(why.error, PMUKIT_EREGISTER);
	assert_ptr_equal(why.rival, lookups);
	assert_int_equal(why.bits, 0x1E << 18);
	assert_int_equal(counter_of(other_node), 1);
	assert_int_equal(rig_msr(rig, 0, CBOX_FILTER), 0x7C0800);

	rig_elapse(rig, 4 * MILLISECOND);
	assert_int_equal(why_it_waits(waiter).error, 0);
	assert_int_equal(rig_msr(rig, 0, CBOX_FILTER), 0x040400);
	rig_close(rig);
}

TEST(zero_is_a_value_too_for_an_event_that_obeys_the_field)
{
	const struct {
		const char *part, *pmu;
		struct pmukit_uncore_attr first, second;
		int error;
	} cases[] = {
		{ "sandybridge-ep", CBOX, LOOKUPS(1), LOOKUPS(0), PMUKIT_EREGISTER },
		{ "sandybridge-ep", CBOX, LOOKUPS(1), INSERTS(0), 0 },
		{ "sandybridge-ep",
		  CBOX,
		  { .config = TID_ENABLE, .config1 = 3 },
		  { .config = TID_ENABLE | FREE_CODE },
		  PMUKIT_EREGISTER },
		{ "sandybridge-ep",
		  CBOX,
		  { .config = TID_ENABLE, .config1 = 3 },
		  { .config = FREE_CODE },
		  0 },
		{ "skylake-sp",
		  "uncore_cha_0",
		  { .config = 0x3135, .config1 = BIT(33) },
		  { .config = 0x2136 },
		  PMUKIT_EREGISTER },
		{ "skylake-sp",
		  "uncore_cha_0",
		  { .config = 0x3135, .config1 = BIT(33) },
		  { .config = 0x3135, .config1 = BIT(41) },
		  PMUKIT_EREGISTER },
		{ "skylake-sp",
		  "uncore_cha_0",
		  { .config = 0x38, .config1 = BIT(9) },
		  { .config = 0x38 },
		  PMUKIT_EREGISTER },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct rig *rig = rig_open(cases[i].part, NULL);
		struct pmukit_uncore_event *leader =
			rig_event(rig, cases[i].pmu, cases[i].first, NULL);

		assert_int_equal(rig_refusal(rig, cases[i].pmu, cases[i].second, leader),
				 cases[i].error);
		rig_close(rig);
	}
}

TEST(the_filter_is_written_before_the_counter_is_enabled)
{
	struct rig *rig = rig_open("sandybridge-ep", NULL);
	uint64_t filter = 0;

	rig_start(rig, CBOX, LOOKUPS(0x1F));
	assert_int_equal(rig_writes(rig, CBOX_CONTROL(0)), 1);
	for (size_t i = 0; rig->accesses[i].address != CBOX_CONTROL(0); i++)
		if (rig->accesses[i].address == CBOX_FILTER)
			filter = rig->accesses[i].value;
	assert_int_equal(filter, 0x7C0000);
	rig_close(rig);
}

TEST(a_value_for_an_event_that_the_tables_do_not_know_reaches_the_filter)
{
	struct rig *rig = rig_open("sandybridge-ep", NULL);

	rig_start(rig, CBOX, ATTR(.config = 0x0F34, .config1 = 0x7C0000));
	assert_int_equal(rig_msr(rig, 0, CBOX_FILTER), 0x7C0000);
	assert_int_equal(why_it_waits(rig_start(rig, CBOX, LOOKUPS(1))).error, PMUKIT_EREGISTER);
	rig_close(rig);
}

TEST(the_cha_filter_is_split_over_two_registers)
{
	struct rig *rig = rig_open("skylake-sp", NULL);

	rig_start(rig, "uncore_cha_3", ATTR(.config = 0x0334, .config1 = 0xF1 << 17));
	rig_forget(rig);
	rig_start(rig, "uncore_cha_3", ATTR(.config = 0x2135, .config1 = UINT64_C(0x40433) << 32));
	assert_int_equal(rig_msr(rig, 0, 0xE35), 0xF1 << 17);
	assert_int_equal(rig_msr(rig, 0, 0xE36), 0x40433);
	assert_int_equal(rig_writes(rig, 0xE35), 0);
	rig_close(rig);
}

TEST(a_pcu_event_whose_band_is_taken_moves_to_the_next_and_changes_its_code)
{
	struct rig *rig = rig_open("sandybridge-ep", NULL);
	struct pmukit_uncore_event *slow = rig_start(rig, "uncore_pcu", BAND(0, 20));
	struct pmukit_uncore_event *fast = rig_start(rig, "uncore_pcu", BAND(0, 30));

	assert_int_equal(rig_msr(rig, 0, 0xC30), ENABLE | 0x0B);
	assert_int_equal(rig_msr(rig, 0, 0xC31), ENABLE | 0x0C);
	assert_int_equal(rig_msr(rig, 0, 0xC34), 0x1E14);
	rig_inject(rig, "uncore_pcu", BAND(0, 20), 9);
	rig_inject(rig, "uncore_pcu", BAND(1, 30), 4);
	assert_int_equal(count_of(slow), 9);
	assert_int_equal(count_of(fast), 4);

	/* The one that runs keeps its band, and an equal value shares it. */
	take_away(slow);
	rig_start(rig, "uncore_pcu", BAND(1, 30));
	assert_int_equal(rig_msr(rig, 0, 0xC34), 0x1E00);
	assert_int_equal(rig_msr(rig, 0, 0xC30), ENABLE | 0x0C);
	rig_close(rig);
}

TEST(skylakes_pcu_takes_bands_in_every_byte_and_wraps_round)
{
	struct rig *rig = rig_open("skylake-sp", NULL);

	for (uint64_t n = 1; n < 4; n++)
		rig_start(rig, "uncore_pcu", BAND(n, 0x20 + n));
	assert_int_equal(rig_msr(rig, 0, 0x715), 0x23222100);
	rig_start(rig, "uncore_pcu", BAND(2, 0x30));
	assert_int_equal(rig_msr(rig, 0, 0x715), 0x23222130);
	assert_int_equal(rig_msr(rig, 0, 0x714), ENABLE | 0x0B);
	rig_close(rig);
}

TEST(qpi_events_share_the_match_and_mask_only_if_both_are_equal)
{
	struct rig *rig = rig_open("sandybridge-ep", NULL);
	struct pmukit_uncore_attr attr = {
		.config = 0x200038,
		.config1 = 0x0001000000001C00,
		.config2 = 0x000F000000001FE0,
	};
	struct pmukit_uncore_event *event = rig_start(rig, "uncore_qpi_1", attr);
	uint64_t function = address_given(rig, 0x1C00) & ~UINT64_C(0xFFF);

	assert_int_equal(rig_pci(rig, (uint32_t)function) >> 16, 0x3C96);
	assert_int_equal(rig_written(rig, function + 0x228), 0x1C00);
	assert_int_equal(rig_written(rig, function + 0x22C), 0x10000);
	assert_int_equal(rig_written(rig, function + 0x238), 0x1FE0);
	assert_int_equal(rig_written(rig, function + 0x23C), 0xF0000);
	rig_inject(rig, "uncore_qpi_1", attr, 8);
	assert_int_equal(count_of(event), 8);
	assert_int_equal(counter_of(rig_start(rig, "uncore_qpi_1", attr)), 1);
	attr.config2 ^= 0x20;
	assert_int_equal(why_it_waits(rig_start(rig, "uncore_qpi_1", attr)).bits, 0x20);
	attr = ATTR(.config = FREE_CODE, .config2 = 1);
	assert_int_equal(why_it_waits(rig_start(rig, "uncore_qpi_1", attr)).error,
			 PMUKIT_EREGISTER);
	rig_close(rig);
}

TEST(a_running_event_keeps_its_band_against_one_that_comes_first_in_the_order)
{
	struct rig *rig = rig_open("sandybridge-ep", NULL);
	struct pmukit_uncore_attr pinned = BAND(0, 30);

	pinned.flags = PMUKIT_PINNED;
	rig_start(rig, "uncore_pcu", BAND(0, 20));
	rig_start(rig, "uncore_pcu", pinned);
	assert_int_equal(rig_msr(rig, 0, 0xC34), 0x1E14);
	assert_int_equal(rig_msr(rig, 0, 0xC31), ENABLE | 0x0C);
	rig_close(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(events_that_use_different_fields_share_the_filter),
		cmocka_unit_test(
			another_value_for_a_field_waits_and_the_failed_attempt_claims_nothing),
		cmocka_unit_test(zero_is_a_value_too_for_an_event_that_obeys_the_field),
		cmocka_unit_test(the_filter_is_written_before_the_counter_is_enabled),
		cmocka_unit_test(
			a_value_for_an_event_that_the_tables_do_not_know_reaches_the_filter),
		cmocka_unit_test(the_cha_filter_is_split_over_two_registers),
		cmocka_unit_test(
			a_pcu_event_whose_band_is_taken_moves_to_the_next_and_changes_its_code),
		cmocka_unit_test(skylakes_pcu_takes_bands_in_every_byte_and_wraps_round),
		cmocka_unit_test(qpi_events_share_the_match_and_mask_only_if_both_are_equal),
		cmocka_unit_test(
			a_running_event_keeps_its_band_against_one_that_comes_first_in_the_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
