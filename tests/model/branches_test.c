/* SPDX-License-Identifier: MIT */
/* Branch records: legacy and architectural LBR, LbrExtV2 and BRS. */
#include "chip.h"

#define KERNEL_ADDRESS 0xffffffff81000000
#define LBR_SELECT     0x1c8
#define LBR_TOS	       0x1c9
#define LBR_CTL	       0x14ce
#define LBR_DEPTH      0x14cf
#define AMD_SELECT     0xc000010e

static struct chip chip;

static void jumps(uint64_t first, uint64_t last)
{
	for (uint64_t n = first; n <= last; n++)
		branch(&chip, PMUKIT_WORK_JUMP, n, n + 0x1000);
}

TEST(legacy_records_are_a_ring_under_the_top_of_stack)
{
	power_on(&chip, "skylake");
	jumps(1, 5);
	wrmsr(&chip, DEBUGCTL, 1);
	assert_int_equal(pmukit_model_needs(chip.model), PMUKIT_MODEL_NEEDS_BRANCHES);
	jumps(1, 33);
	branch(&chip, PMUKIT_WORK_COND_NOT_TAKEN, 99, 100);
	assert_int_equal(rdmsr(&chip, LBR_TOS), 1);
	assert_int_equal(rdmsr(&chip, 0x681), 33);
	assert_int_equal(rdmsr(&chip, 0x6c0), 0x1020);
	assert_int_equal(rdmsr(&chip, 0x69f), 31);
}

TEST(architectural_records_put_the_newest_first)
{
	power_on(&chip, "sapphirerapids");
	wrmsr(&chip, LBR_CTL, 0x7f0005);
	jumps(1, 40);
	assert_int_equal(rdmsr(&chip, 0x1500), 40);
	assert_int_equal(rdmsr(&chip, 0x161f), 0x1009);
	assert_true(write_faults(&chip, LBR_DEPTH, 24));
	assert_int_equal(rdmsr(&chip, 0x1500), 40);
	wrmsr(&chip, LBR_DEPTH, 8);
	assert_int_equal(rdmsr(&chip, 0x1500), 0);
	assert_true(read_faults(&chip, 0x1508));
}

static void mispredicted_call_in_the_kernel(const char *part, uint32_t msr, uint64_t value)
{
	power_on(&chip, part);
	wrmsr(&chip, msr, value);
	pmukit_model_set_mode(chip.model, PMUKIT_MODEL_IN_KERNEL | PMUKIT_MODEL_IN_TRANSACTION);
	step(&chip,
	     INSTRUCTION(.address = 0x400, .next = KERNEL_ADDRESS, .branch = PMUKIT_WORK_CALL,
			 .cost = 28, .flags = PMUKIT_MODEL_MISPREDICTED));
}

TEST(each_format_keeps_its_flags_in_its_own_place)
{
	mispredicted_call_in_the_kernel("ivybridge", DEBUGCTL, 1);
	assert_int_equal(rdmsr(&chip, 0x681), 0x8000000000000400);
	mispredicted_call_in_the_kernel("haswell", DEBUGCTL, 1);
	assert_int_equal(rdmsr(&chip, 0x681), 0xc000000000000400);
	assert_int_equal(rdmsr(&chip, 0x6c1), KERNEL_ADDRESS);
	mispredicted_call_in_the_kernel("skylake", DEBUGCTL, 1);
	assert_int_equal(rdmsr(&chip, 0x681), 0x400);
	assert_int_equal(rdmsr(&chip, 0xdc1), 0xc000000000000007);
	mispredicted_call_in_the_kernel("alderlake-p", LBR_CTL, 0x7f0003);
	assert_int_equal(rdmsr(&chip, 0x1200), 0x9400000000000007);
	mispredicted_call_in_the_kernel("zen5", DEBUG_EXTN, 0x40);
	assert_int_equal(rdmsr(&chip, BRANCH_FROM(0)), 0x8000000000000400);
	assert_int_equal(rdmsr(&chip, BRANCH_TO(0)), 0x9fffffff81000000);
	assert_int_equal(rdmsr(&chip, BRANCH_TO(1)), 0);
	assert_true(read_faults(&chip, BRANCH_FROM(16)));
	mispredicted_call_in_the_kernel("zen4", DEBUG_EXTN, 0x40);
	assert_true(rdmsr(&chip, BRANCH_TO(1)) & BIT(61));
}

TEST(each_filter_bit_selects_one_kind)
{
	static const struct {
		unsigned int kind, select_bit, control_bit;
	} kinds[] = {
		{ PMUKIT_WORK_COND_TAKEN, 2, 16 },    { PMUKIT_WORK_CALL, 3, 19 },
		{ PMUKIT_WORK_INDIRECT_CALL, 4, 20 }, { PMUKIT_WORK_RETURN, 5, 21 },
		{ PMUKIT_WORK_INDIRECT_JUMP, 6, 18 }, { PMUKIT_WORK_JUMP, 7, 17 },
		{ PMUKIT_WORK_FAR_BRANCH, 8, 22 },
	};

	for (size_t i = 0; i < 2 * ARRAY_SIZE(kinds); i++) {
		bool amd = i % 2;

		power_on(&chip, amd ? "zen5" : "sapphirerapids");
		if (amd) {
			wrmsr(&chip, AMD_SELECT, 0x1fd & ~BIT(kinds[i / 2].select_bit));
			wrmsr(&chip, DEBUG_EXTN, 0x40);
		} else {
			wrmsr(&chip, LBR_CTL, 5 | BIT(kinds[i / 2].control_bit));
		}
		for (unsigned int kind = PMUKIT_WORK_COND_TAKEN; kind <= PMUKIT_WORK_FAR_BRANCH;
		     kind++)
			branch(&chip, kind, kind, 0x1000);
		branch(&chip, PMUKIT_WORK_FAR_BRANCH, 99, KERNEL_ADDRESS);
		pmukit_model_set_mode(chip.model, PMUKIT_MODEL_IN_KERNEL);
		branch(&chip, kinds[i / 2].kind, KERNEL_ADDRESS, KERNEL_ADDRESS);
		assert_int_equal(rdmsr(&chip, amd ? BRANCH_FROM(0) : 0x1500), kinds[i / 2].kind);
		assert_int_equal(rdmsr(&chip, amd ? BRANCH_FROM(1) : 0x1501), 0);
	}
}

TEST(call_stack_mode_keeps_the_open_calls)
{
	power_on(&chip, "haswell");
	wrmsr(&chip, LBR_SELECT, 0x3c5);
	wrmsr(&chip, DEBUGCTL, 1);
	branch(&chip, PMUKIT_WORK_CALL, 0x100, 0x200);
	branch(&chip, PMUKIT_WORK_CALL, 0x200, 0x300);
	branch(&chip, PMUKIT_WORK_RETURN, 0x300, 0x205);
	branch(&chip, PMUKIT_WORK_CALL, 0x205, 0x20a);
	branch(&chip, PMUKIT_WORK_INDIRECT_CALL, 0x210, 0x400);
	assert_int_equal(rdmsr(&chip, LBR_TOS), 2);
	assert_int_equal(rdmsr(&chip, 0x682), 0x210);
	run(&chip, PMUKIT_WORK_RETURN, 1);
	assert_int_equal(rdmsr(&chip, LBR_TOS), 1);
	assert_int_equal(rdmsr(&chip, 0x681), 0x100);
	assert_int_equal(rdmsr(&chip, 0x682), 0);
}

TEST(branches_retired_in_bulk_leave_empty_entries)
{
	power_on(&chip, "sapphirerapids");
	wrmsr(&chip, LBR_CTL, 0x7f0005);
	jumps(1, 2);
	run(&chip, PMUKIT_WORK_COND_NOT_TAKEN, 100);
	run(&chip, PMUKIT_WORK_FAR_BRANCH, 100);
	run(&chip, PMUKIT_WORK_CALL, 3);
	assert_int_equal(rdmsr(&chip, 0x1502), 0);
	assert_int_equal(rdmsr(&chip, 0x1503), 2);
	run(&chip, PMUKIT_WORK_CALL, 1000);
	for (uint32_t age = 0; age < 32; age++)
		assert_int_equal(rdmsr(&chip, 0x1500 + age), 0);
}

TEST(an_interrupt_freezes_the_records_after_its_own_branch)
{
	static const char *const parts[] = { "ivybridge", "skylake" };

	for (size_t i = 0; i < 2; i++) {
		power_on(&chip, parts[i]);
		wrmsr(&chip, DEBUGCTL, 0x801);
		wrmsr(&chip, WIDE_PMC(0), MINUS(3));
		wrmsr(&chip, SELECT(0), USER | INTERRUPT | 0x20c4);
		jumps(1, 9);
		assert_int_equal(rdmsr(&chip, LBR_TOS), 3);
		assert_int_equal(rdmsr(&chip, DEBUGCTL), i ? 0x801 : 0x800);
		assert_int_equal(rdmsr(&chip, STATUS), i ? BIT(58) | 1 : 1);
	}

	power_on(&chip, "zen5");
	wrmsr(&chip, DEBUGCTL, 0x800);
	wrmsr(&chip, DEBUG_EXTN, 0x40);
	wrmsr(&chip, CTR(4), MINUS(3));
	wrmsr(&chip, CTL(4), USER | INTERRUPT | 0xc4);
	jumps(1, 9);
	assert_int_equal(rdmsr(&chip, BRANCH_FROM(0)), 3);
	wrmsr(&chip, V2_CLEAR, BIT(58));
	jumps(10, 10);
	assert_int_equal(rdmsr(&chip, BRANCH_FROM(0)), 10);
}

static void arm_brs(uint32_t counter, uint64_t period)
{
	power_on(&chip, "zen3");
	wrmsr(&chip, CTR(counter), MINUS(period));
	wrmsr(&chip, CTL(counter), USER | INTERRUPT | 0xc4);
	wrmsr(&chip, DEBUG_EXTN, counter << 24 | 0x1c);
}

TEST(brs_holds_the_interrupt_for_16_branches)
{
	arm_brs(3, 10);
	jumps(1, 10);
	assert_int_equal(rdmsr(&chip, DEBUG_EXTN), 0x300001c);
	assert_int_equal(pmukit_model_needs(chip.model), PMUKIT_MODEL_NEEDS_BRANCHES);
	jumps(11, 25);
	assert_false(took_nmi(&chip));
	branch(&chip, PMUKIT_WORK_FAR_BRANCH, 26, KERNEL_ADDRESS);
	assert_true(took_nmi(&chip));
	jumps(27, 30);
	assert_int_equal(rdmsr(&chip, DEBUG_EXTN), 0x3000038);
	assert_int_equal(rdmsr(&chip, BRANCH_FROM(0)), 11);
	assert_int_equal(rdmsr(&chip, BRANCH_TO(15)), 0x1fffffff81000000);
	assert_int_equal(rdmsr(&chip, CTR(3)), 20);
}

TEST(brs_delays_other_counters_only_during_a_capture)
{
	arm_brs(0, 10);
	wrmsr(&chip, CTR(1), MINUS(5));
	wrmsr(&chip, CTL(1), USER | INTERRUPT | 0xc0);
	jumps(1, 5);
	assert_true(took_nmi(&chip));
	wrmsr(&chip, CTR(1), MINUS(7));
	jumps(6, 15);
	assert_false(took_nmi(&chip));
	wrmsr(&chip, DEBUG_EXTN, rdmsr(&chip, DEBUG_EXTN) & ~BIT(2));
	assert_true(took_nmi(&chip));
	assert_int_equal(rdmsr(&chip, DEBUG_EXTN), 0x50038);
}

TEST(brs_registers_are_strict_and_keep_a_poison)
{
	power_on(&chip, "zen3");
	assert_true(write_faults(&chip, DEBUG_EXTN, 0x04));
	assert_true(write_faults(&chip, DEBUG_EXTN, 0x58));
	wrmsr(&chip, BRANCH_TO(2), UINT64_MAX - 1);
	assert_int_equal(rdmsr(&chip, BRANCH_TO(2)), UINT64_MAX - 1);
	power_on(&chip, "zen2");
	assert_true(read_faults(&chip, DEBUG_EXTN));
	assert_true(read_faults(&chip, BRANCH_FROM(0)));
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(legacy_records_are_a_ring_under_the_top_of_stack),
		cmocka_unit_test(architectural_records_put_the_newest_first),
		cmocka_unit_test(each_format_keeps_its_flags_in_its_own_place),
		cmocka_unit_test(each_filter_bit_selects_one_kind),
		cmocka_unit_test(call_stack_mode_keeps_the_open_calls),
		cmocka_unit_test(branches_retired_in_bulk_leave_empty_entries),
		cmocka_unit_test(an_interrupt_freezes_the_records_after_its_own_branch),
		cmocka_unit_test(brs_holds_the_interrupt_for_16_branches),
		cmocka_unit_test(brs_delays_other_counters_only_during_a_capture),
		cmocka_unit_test(brs_registers_are_strict_and_keep_a_poison),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
