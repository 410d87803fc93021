/* SPDX-License-Identifier: MIT */
/* AMD's core counters: banks, constraints, pairs, guest and host, and PerfMonV2. */
#include "chip.h"

#define MERGE	   0xf004000ff
#define WIDEST_FMA PMUKIT_WORK_FP(PMUKIT_FP_FMA, PMUKIT_FP_512_SINGLE)

static struct chip chip;

TEST(six_counters_exist_and_the_legacy_bank_is_the_first_four)
{
	uint64_t value;

	power_on(&chip, "zen1");
	wrmsr(&chip, 0xc0010003, USER | 0xc0);
	wrmsr(&chip, 0xc0010007, UINT64_MAX - 9);
	run_instructions(&chip, 5);
	assert_int_equal(rdmsr(&chip, CTL(3)), USER | 0xc0);
	assert_int_equal(rdmsr(&chip, CTR(3)), MINUS(5));
	assert_true(read_faults(&chip, CTL(6)));
	assert_true(read_faults(&chip, V2_STATUS));
	assert_true(write_faults(&chip, CTL(0), BIT(21)));
	assert_true(write_faults(&chip, DEBUGCTL, BIT(11)));
	assert_int_equal(pmukit_model_read_pmc(chip.model, 6, &value), -PMUKIT_MODEL_EFAULT);
}

TEST(overflow_clears_bit_47_and_leaves_the_apic_entry_unmasked)
{
	power_on(&chip, "zen2");
	wrmsr(&chip, CTL(5), USER | INTERRUPT | 0x76);
	for (int round = 0; round < 2; round++) {
		wrmsr(&chip, CTR(5), MINUS(1000));
		run_instructions(&chip, 1007);
		assert_int_equal(pmukit_model_take_interrupt(chip.model), PMUKIT_MODEL_NMI);
		assert_int_equal(rdmsr(&chip, CTR(5)), 7);
	}
}

TEST(family_15h_wires_events_to_counters)
{
	static const struct {
		uint64_t event;
		unsigned int counters;
	} rows[] = {
		{ 0x008f, 0x01 }, { 0x100000087, 0x01 }, { 0x0003, 0x08 }, { 0x1100, 0x08 },
		{ 0x0f00, 0x38 }, { 0x0304, 0x08 },	 { 0x0204, 0x38 }, { 0x002e, 0x09 },
		{ 0x0131, 0x07 }, { 0x0331, 0 },	 { 0x0045, 0x07 }, { 0x1000000c0, 0x38 },
		{ 0x00db, 0x3f }, { 0x1000000d6, 0x3f }, { 0x00d1, 0x07 }, { 0x0076, 0x07 },
		{ 0x00c0, 0x3f }, { 0x00e0, 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		unsigned int counted = 0;

		power_on(&chip, "fam15h");
		for (uint32_t counter = 0; counter < 6; counter++)
			wrmsr(&chip, CTL(counter), USER | rows[i].event);
		pmukit_model_inject(chip.model, rows[i].event, 0, 1);
		for (uint32_t counter = 0; counter < 6; counter++)
			counted |= (unsigned int)rdmsr(&chip, CTR(counter)) << counter;
		assert_int_equal(counted, rows[i].counters);
		assert_int_equal(problem(&chip), counted == 0x3f ? 0 : PMUKIT_MODEL_WRONG_COUNTER);
	}
}

TEST(a_pair_counts_in_64_bits)
{
	power_on(&chip, "zen4");
	wrmsr(&chip, CTL(3), MERGE);
	wrmsr(&chip, CTL(2), USER | INTERRUPT | 0x0f03);
	wrmsr(&chip, CTR(2), MINUS(32));
	run(&chip, WIDEST_FMA, 2);
	assert_int_equal(rdmsr(&chip, CTR(2)), BIT(48) + 32);
	assert_int_equal(rdmsr(&chip, CTR(3)), 1);
	assert_false(took_nmi(&chip));

	wrmsr(&chip, CTR(2), MINUS(40));
	wrmsr(&chip, CTR(3), 0xffff);
	run(&chip, WIDEST_FMA, 2);
	assert_int_equal(rdmsr(&chip, CTR(2)), 24);
	assert_true(took_nmi(&chip));
	assert_int_equal(problem(&chip), 0);
}

TEST(without_merge_an_instruction_adds_at_most_15)
{
	power_on(&chip, "zen3");
	wrmsr(&chip, CTL(0), USER | 0x0f03);
	run(&chip, WIDEST_FMA, 10);
	run(&chip, PMUKIT_WORK_FP(PMUKIT_FP_ADD, PMUKIT_FP_128_DOUBLE), 1);
	assert_int_equal(rdmsr(&chip, CTR(0)), 152);
	assert_int_equal(problem(&chip), PMUKIT_MODEL_MISUSE);
}

TEST(guest_and_host_bits_select_a_side)
{
	power_on(&chip, "zen3");
	for (uint32_t bits = 0; bits < 4; bits++)
		wrmsr(&chip, CTL(bits), USER | (uint64_t)bits << 40 | 0xc0);
	run_instructions(&chip, 1);
	pmukit_model_set_mode(chip.model, PMUKIT_MODEL_SVM_ON);
	run_instructions(&chip, 10);
	pmukit_model_set_mode(chip.model, PMUKIT_MODEL_SVM_ON | PMUKIT_MODEL_IN_GUEST);
	run_instructions(&chip, 100);
	assert_int_equal(rdmsr(&chip, CTR(0)), 111);
	assert_int_equal(rdmsr(&chip, CTR(1)), 100);
	assert_int_equal(rdmsr(&chip, CTR(2)), 10);
	assert_int_equal(rdmsr(&chip, CTR(3)), 111);
}

TEST(perfmon_v2_needs_both_enables_and_keeps_status_until_cleared)
{
	power_on(&chip, "zen5");
	wrmsr(&chip, V2_CONTROL, 0x5);
	wrmsr(&chip, CTL(0), 0x100c0);
	wrmsr(&chip, CTL(1), USER | 0xc0);
	wrmsr(&chip, CTL(2), USER | 0xc0);
	wrmsr(&chip, CTR(2), MINUS(3));
	run_instructions(&chip, 5);
	assert_int_equal(rdmsr(&chip, CTR(0)) | rdmsr(&chip, CTR(1)), 0);
	assert_false(took_nmi(&chip));
	wrmsr(&chip, CTR(2), MINUS(3));
	wrmsr(&chip, 0xc0000303, 0x101);
	assert_int_equal(rdmsr(&chip, V2_STATUS), 5);
	wrmsr(&chip, V2_CLEAR, ~BIT(0));
	assert_int_equal(rdmsr(&chip, V2_STATUS), 1);
	assert_true(write_faults(&chip, V2_STATUS, 0));
	assert_true(write_faults(&chip, V2_CONTROL, BIT(6)));
}

TEST(zen4_sets_a_reserved_status_bit)
{
	power_on(&chip, "zen4");
	wrmsr(&chip, CTL(0), USER | 0xc0);
	wrmsr(&chip, CTR(0), MINUS(3));
	run_instructions(&chip, 5);
	assert_int_equal(rdmsr(&chip, V2_STATUS), BIT(60) | 1);
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(six_counters_exist_and_the_legacy_bank_is_the_first_four),
		cmocka_unit_test(overflow_clears_bit_47_and_leaves_the_apic_entry_unmasked),
		cmocka_unit_test(family_15h_wires_events_to_counters),
		cmocka_unit_test(a_pair_counts_in_64_bits),
		cmocka_unit_test(without_merge_an_instruction_adds_at_most_15),
		cmocka_unit_test(guest_and_host_bits_select_a_side),
		cmocka_unit_test(perfmon_v2_needs_both_enables_and_keeps_status_until_cleared),
		cmocka_unit_test(zen4_sets_a_reserved_status_bit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
