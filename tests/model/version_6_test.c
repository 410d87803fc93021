/* SPDX-License-Identifier: MIT */
/* Intel's version 6: aliases, auto counter reload, counter snapshots and architectural PEBS. */
#include "chip.h"

#define GP_CTR(n)   (0x1900 + 4 * (n))
#define GP_CFG_A(n) (0x1901 + 4 * (n))
#define GP_CFG_B(n) (0x1902 + 4 * (n))
#define GP_CFG_C(n) (0x1903 + 4 * (n))
#define FX_CTR(i)   (0x1980 + 4 * (i))
#define FX_CFG_C(i) (0x1983 + 4 * (i))
#define PEBS_BASE   0x3f4
#define PEBS_INDEX  0x3f5

#define ADAPTIVE BIT(34)

static struct chip chip;

TEST(an_alias_is_the_same_register_and_only_version_6_has_them)
{
	power_on(&chip, "lunarlake-p");
	wrmsr(&chip, GP_CTR(9), BIT(40));
	wrmsr(&chip, SELECT(9), BIT(47) | BIT(36) | 0xc4);
	wrmsr(&chip, FX_CTR(3), 5);
	assert_int_equal(rdmsr(&chip, PMC(9)), BIT(40));
	assert_int_equal(rdmsr(&chip, GP_CFG_A(9)), BIT(47) | BIT(36) | 0xc4);
	assert_int_equal(rdmsr(&chip, FIXED(3)), 5);
	assert_true(read_faults(&chip, GP_CTR(10)));
	assert_true(read_faults(&chip, FX_CTR(4)));
	assert_true(read_faults(&chip, FX_CTR(0) + 1));
	assert_true(read_faults(&chip, GP_CFG_B(2)));
	assert_true(read_faults(&chip, GP_CFG_C(2)));
	assert_true(read_faults(&chip, PEBS_BASE));

	power_on(&chip, "meteorlake-p");
	assert_true(read_faults(&chip, GP_CTR(0)));
	assert_true(write_faults(&chip, SELECT(0), BIT(40)));
}

TEST(skymont_has_fixed_counters_4_to_6_but_not_3)
{
	uint64_t value;

	power_on(&chip, "arrowlake-e");
	assert_true(read_faults(&chip, FIXED(3)));
	assert_true(read_faults(&chip, FX_CTR(3)));
	assert_true(write_faults(&chip, FIXED_CTRL, 0x2000));
	assert_true(write_faults(&chip, GLOBAL_CTRL, BIT(35)));
	wrmsr(&chip, FIXED_CTRL, 0x2220000);
	wrmsr(&chip, GLOBAL_CTRL, BIT(36) | BIT(37) | BIT(38));
	pmukit_model_inject(chip.model, 0x0073, 0, 4);
	pmukit_model_inject(chip.model, 0x0600, 0, 5);
	pmukit_model_inject(chip.model, 0x02c2, 0, 6);
	assert_int_equal(rdmsr(&chip, FIXED(4)), 4);
	assert_int_equal(rdmsr(&chip, FX_CTR(5)), 5);
	assert_int_equal(pmukit_model_read_pmc(chip.model, 0x40000006, &value), 0);
	assert_int_equal(value, 6);
}

TEST(an_overflow_reloads_the_counters_that_name_it)
{
	power_on(&chip, "lunarlake-e");
	assert_true(write_faults(&chip, GP_CFG_B(2), BIT(0)));
	assert_true(read_faults(&chip, GP_CFG_B(1)));
	for (uint32_t n = 2; n < 5; n++)
		wrmsr(&chip, GP_CFG_A(n), USER | 0xc0);
	wrmsr(&chip, GP_CTR(2), MINUS(10));
	wrmsr(&chip, GP_CFG_B(3), BIT(2));
	wrmsr(&chip, GP_CFG_C(3), (uint32_t)-500);
	run_instructions(&chip, 13);
	assert_int_equal(rdmsr(&chip, GP_CTR(3)), MINUS(497));
	assert_int_equal(rdmsr(&chip, GP_CTR(4)), 13);
}

/* Counter 0 is to record the fifth instruction, while counter 3 and fixed counter 1 count. */
static void count_to_a_record(void)
{
	wrmsr(&chip, GP_CTR(0), MINUS(5));
	wrmsr(&chip, GP_CFG_A(0), ADAPTIVE | USER | 0xc0);
	wrmsr(&chip, GP_CTR(3), 100);
	wrmsr(&chip, GP_CFG_A(3), USER | 0xc0);
	wrmsr(&chip, FX_CTR(3), 255);
	wrmsr(&chip, 0x329, 0xff);
	wrmsr(&chip, FIXED_CTRL, 0x20);
	wrmsr(&chip, GLOBAL_CTRL, BIT(33) | 0x9);
	run_instructions(&chip, 4);
	step(&chip, INSTRUCTION(.address = 0x400, .next = 0x404, .cost = PMUKIT_COST_PER_CYCLE,
				.flags = PMUKIT_MODEL_LOAD, .data_address = 0xd000));
}

TEST(format_6_adds_the_values_of_counters_to_a_record)
{
	const uint64_t groups = BIT(49) | BIT(35) | BIT(32) | 0x30;
	const uint64_t record[] = { UINT64_C(88) << 48 | BIT(32) | 0x30,
				    0x400,
				    1,
				    5,
				    BIT(33) | 0x9,
				    3,
				    0,
				    105,
				    5,
				    255,
				    0xff };

	power_on(&chip, "meteorlake-p");
	assert_true(write_faults(&chip, PEBS_DATA_CFG, 0x10));
	power_on(&chip, "lunarlake-p");
	give_buffer(&chip, 1000);
	wrmsr(&chip, PEBS_DATA_CFG, groups);
	wrmsr(&chip, PEBS_ENABLE, 1);
	count_to_a_record();
	assert_int_equal(chip.memory[DS_INDEX], BUFFER_ADDRESS + sizeof(record));
	assert_memory_equal(&chip.memory[BUFFER_WORD], record, sizeof(record));
}

TEST(architectural_pebs_writes_fragments_and_reloads_from_its_control)
{
	const uint64_t record[] = {
		BIT(63) | BIT(62) | BIT(31) | BIT(30) | 128,
		0,
		0x400,
		1,
		5,
		BIT(16) | 1,
		0,
		0,
		0xd000,
		0,
		0,
		0,
		0,
		0,
		0,
		0,
		BIT(37) | BIT(36) | BIT(30) | 48,
		0,
		0x8,
		0,
		105,
		0,
	};

	power_on(&chip, "pantherlake-p");
	assert_true(read_faults(&chip, PEBS_ENABLE));
	assert_true(read_faults(&chip, PEBS_DATA_CFG));
	assert_true(write_faults(&chip, FX_CFG_C(0), BIT(50)));
	assert_true(rdmsr(&chip, 0x1a0) & BIT(12));
	wrmsr(&chip, PEBS_BASE, MEMORY_ADDRESS);
	wrmsr(&chip, PEBS_INDEX, BIT(36) | BIT(32));
	wrmsr(&chip, GP_CFG_C(0), BIT(63) | BIT(62) | BIT(36) | (uint32_t)-77);
	wrmsr(&chip, GP_CFG_C(3), BIT(35));
	count_to_a_record();
	assert_memory_equal(chip.memory, record, sizeof(record));
	assert_int_equal(rdmsr(&chip, PEBS_INDEX), BIT(36) | BIT(32) | sizeof(record));
	assert_int_equal(rdmsr(&chip, GP_CTR(0)), MINUS(77));
	assert_int_equal(rdmsr(&chip, STATUS), BIT(54));
	assert_true(took_nmi(&chip));
}

static bool note_physical(void *context, uint64_t address, const void *data, size_t size)
{
	(void)data;
	((struct chip *)context)->memory[0] = address + size;
	return address < 0x6000;
}

TEST(architectural_pebs_writes_to_physical_memory_where_the_host_has_that)
{
	for (uint64_t base = 0x5000; base <= 0x6000; base += 0x1000) {
		power_on_with(&chip, "pantherlake-p", OPTIONS(.write_physical = note_physical));
		wrmsr(&chip, PEBS_BASE, base);
		wrmsr(&chip, GP_CFG_C(0), BIT(63));
		count_to_a_record();
		assert_int_equal(chip.memory[0], base == 0x5000 ? base + 64 : base + 8);
		assert_int_equal(problem(&chip), base == 0x5000 ? 0 : PMUKIT_MODEL_MISUSE);
		assert_false(took_nmi(&chip));
	}
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_alias_is_the_same_register_and_only_version_6_has_them),
		cmocka_unit_test(skymont_has_fixed_counters_4_to_6_but_not_3),
		cmocka_unit_test(an_overflow_reloads_the_counters_that_name_it),
		cmocka_unit_test(format_6_adds_the_values_of_counters_to_a_record),
		cmocka_unit_test(architectural_pebs_writes_fragments_and_reloads_from_its_control),
		cmocka_unit_test(
			architectural_pebs_writes_to_physical_memory_where_the_host_has_that),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
