/* SPDX-License-Identifier: MIT */
/* IBS: counting, what a sample latches, filters and errata. */
#include "chip.h"

#define FETCH_ENABLE BIT(48)
#define FETCH_VALID  BIT(49)
#define OP_ENABLE    BIT(17)
#define OP_VALID     BIT(18)
#define COUNT_OPS    BIT(19)
#define OP_RIP	     0xc0011034
#define OP_DATA	     0xc0011035
#define OP_DATA_2    0xc0011036
#define OP_DATA_3    0xc0011037

static struct chip chip;

/* Both units tag @instruction. */
static void tag(const char *part, uint64_t op_flags, struct pmukit_model_instruction instruction)
{
	power_on(&chip, part);
	wrmsr(&chip, FETCH_CTL, FETCH_ENABLE | 0x10);
	wrmsr(&chip, OP_CTL, OP_ENABLE | COUNT_OPS | op_flags | 0x10);
	run_instructions(&chip, 0xff);
	assert_false(took_nmi(&chip));
	step(&chip, instruction);
}

TEST(capabilities_decide_which_registers_and_bits_exist)
{
	power_on(&chip, "fam15h");
	assert_int_equal(rdmsr(&chip, 0xc001103a), 0x101);
	assert_true(read_faults(&chip, 0xc001103c));
	power_on(&chip, "zen3");
	assert_true(read_faults(&chip, 0xc001103d));
	assert_true(write_faults(&chip, FETCH_CTL, BIT(59)));
	assert_true(write_faults(&chip, OP_CTL, BIT(16)));
	power_on(&chip, "zen4");
	assert_true(write_faults(&chip, OP_CTL, BIT(27)));
	assert_true(write_faults(&chip, OP_CTL, BIT(63)));
}

TEST(op_unit_counts_cycles_to_a_long_maximum_and_then_holds_its_sample)
{
	uint64_t control;

	power_on(&chip, "zen3");
	wrmsr(&chip, OP_CTL, 0x1223456);
	assert_int_equal(pmukit_model_needs(chip.model), PMUKIT_MODEL_NEEDS_DATA);
	run_instructions(&chip, 0x1234550);
	assert_int_equal(rdmsr(&chip, OP_CTL), 0x0123455001223456);
	step(&chip, INSTRUCTION(.address = 0x400, .cost = 16 * PMUKIT_COST_PER_CYCLE));
	assert_true(took_nmi(&chip));
	control = rdmsr(&chip, OP_CTL);
	assert_int_equal(control & ~(UINT64_C(0x7f) << 32), 0x1223456 | OP_VALID);
	run_instructions(&chip, 0x3000000);
	assert_false(took_nmi(&chip));
	assert_int_equal(rdmsr(&chip, OP_CTL), control);
	assert_int_equal(rdmsr(&chip, OP_RIP), 0x400);
}

TEST(fetch_count_is_reset_by_a_write_or_only_by_a_rising_enable)
{
	static const char *const parts[] = { "fam15h", "zen2", "zen3" };

	for (size_t i = 0; i < 3; i++) {
		bool erratum = i == 1;

		tag(parts[i], 0, INSTRUCTION(.address = 0x400));
		assert_int_equal(rdmsr(&chip, FETCH_CTL) & (FETCH_VALID | 0xffffffff),
				 FETCH_VALID | 0x100010);
		wrmsr(&chip, FETCH_CTL, FETCH_ENABLE | 0x10);
		assert_int_equal(problem(&chip), erratum ? PMUKIT_MODEL_ERRATUM : 0);
		run_instructions(&chip, 1);
		assert_int_equal(!!(rdmsr(&chip, FETCH_CTL) & FETCH_VALID), erratum);

		wrmsr(&chip, FETCH_CTL, 0x10);
		wrmsr(&chip, FETCH_CTL, FETCH_ENABLE | 0x10);
		run_instructions(&chip, 0xff);
		assert_int_equal(rdmsr(&chip, FETCH_CTL), FETCH_ENABLE | 0xf0010);
		assert_int_equal(problem(&chip), 0);
	}
}

TEST(randomised_fetch_periods_are_up_to_15_shorter)
{
	uint64_t one[] = { 0, 1 };
	unsigned int seen = 0;

	power_on(&chip, "zen4");
	for (int i = 0; i < 200; i++) {
		wrmsr(&chip, FETCH_CTL, BIT(57) | FETCH_ENABLE | 0x10);
		seen |= 1u << (0xff - pmukit_model_room(chip.model, one, 2));
	}
	assert_int_equal(seen, 0xffff);
}

TEST(a_tagged_branch_gives_its_outcome_and_target)
{
	tag("zen4", 0,
	    INSTRUCTION(.address = 0x400, .next = 0x800, .branch = PMUKIT_WORK_RETURN, .cost = 8,
			.flags = PMUKIT_MODEL_MISPREDICTED));
	assert_int_equal(rdmsr(&chip, OP_DATA), 0x3c00020000);
	assert_int_equal(rdmsr(&chip, 0xc001103b), 0x800);
	assert_int_equal(rdmsr(&chip, OP_DATA_3), 0);
	tag("zen4", 0, INSTRUCTION(.branch = PMUKIT_WORK_COND_NOT_TAKEN));
	assert_int_equal(rdmsr(&chip, OP_DATA), BIT(37));
	tag("zen4", 0, INSTRUCTION(.address = 0x400, .flags = PMUKIT_MODEL_NO_ADDRESS));
	assert_int_equal(rdmsr(&chip, OP_DATA), BIT(38));
	assert_int_equal(rdmsr(&chip, 0xc0011031), 0x400);
}

TEST(a_tagged_load_gives_its_address_source_and_latency)
{
	struct pmukit_model_instruction load = { .data_address = 0x703c,
						 .data_size = 8,
						 .flags = PMUKIT_MODEL_LOAD |
							  PMUKIT_MODEL_STLB_MISS |
							  PMUKIT_MODEL_LOCKED,
						 .source = PMUKIT_MODEL_FROM_L3,
						 .latency = 0x2a };

	tag("zen4", 0, load);
	assert_int_equal(rdmsr(&chip, OP_DATA_3), 0x2a0112818d);
	assert_int_equal(rdmsr(&chip, OP_DATA_2), 0x21);
	assert_int_equal(rdmsr(&chip, 0xc0011038), 0x703c);
	tag("zen2", 0, load);
	assert_int_equal(rdmsr(&chip, OP_DATA_2), 0x22);
	tag("zen3", 0, load);
	assert_int_equal(rdmsr(&chip, OP_DATA_2), 0x02);
}

TEST(zen3_spoils_fetch_samples_and_some_loads)
{
	struct pmukit_model_instruction odd = { .address = 0x400,
						.flags = PMUKIT_MODEL_NO_ADDRESS |
							 PMUKIT_MODEL_HUGE_CODE_PAGE |
							 PMUKIT_MODEL_LOAD | PMUKIT_MODEL_PREFETCH,
						.source = PMUKIT_MODEL_FROM_FILL_BUFFER };

	tag("zen2", 0, odd);
	assert_int_equal(rdmsr(&chip, FETCH_CTL) >> 50, 0x0d);
	assert_int_equal(rdmsr(&chip, 0xc0011031), 0x400);
	assert_int_equal(rdmsr(&chip, OP_DATA_2), 0);
	assert_false(rdmsr(&chip, OP_DATA_3) & BIT(20));
	tag("zen3", 0, odd);
	assert_int_equal(rdmsr(&chip, FETCH_CTL) >> 50, 0x17);
	assert_int_equal(rdmsr(&chip, 0xc0011031), 0);
	assert_int_not_equal(rdmsr(&chip, OP_DATA_2), 0);
	assert_true(rdmsr(&chip, OP_DATA_3) & BIT(20));
}

TEST(filters_reject_a_sample_and_restart_the_count)
{
	struct pmukit_model_instruction load = { .flags = PMUKIT_MODEL_LOAD,
						 .source = PMUKIT_MODEL_FROM_L3,
						 .latency = 256 };

	tag("zen5", BIT(16), load);
	assert_false(rdmsr(&chip, OP_CTL) & OP_VALID);
	assert_in_range(rdmsr(&chip, OP_CTL) >> 32, 0, 0x7f);
	tag("zen5", BIT(63) | BIT(59), load); /* erratum 1606 */
	assert_true(rdmsr(&chip, OP_CTL) & OP_VALID);
	load.source = PMUKIT_MODEL_FROM_DRAM;
	tag("zen5", BIT(63) | BIT(59) | BIT(16), load);
	assert_false(rdmsr(&chip, OP_CTL) & OP_VALID);
	load.latency = 257;
	tag("zen5", BIT(63) | BIT(59) | BIT(16), load);
	assert_true(rdmsr(&chip, OP_CTL) & OP_VALID);

	wrmsr(&chip, FETCH_CTL, BIT(59) | FETCH_ENABLE | 0x10);
	run_instructions(&chip, 0x320);
	assert_int_equal(rdmsr(&chip, FETCH_CTL), BIT(59) | FETCH_ENABLE | 0x20010);
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(capabilities_decide_which_registers_and_bits_exist),
		cmocka_unit_test(op_unit_counts_cycles_to_a_long_maximum_and_then_holds_its_sample),
		cmocka_unit_test(fetch_count_is_reset_by_a_write_or_only_by_a_rising_enable),
		cmocka_unit_test(randomised_fetch_periods_are_up_to_15_shorter),
		cmocka_unit_test(a_tagged_branch_gives_its_outcome_and_target),
		cmocka_unit_test(a_tagged_load_gives_its_address_source_and_latency),
		cmocka_unit_test(zen3_spoils_fetch_samples_and_some_loads),
		cmocka_unit_test(filters_reject_a_sample_and_restart_the_count),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
