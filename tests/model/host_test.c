/* SPDX-License-Identifier: MIT */
/* What a host asks of the model: merged CPUID, whose an MSR is, and which inputs are in use. */
#include "chip.h"

#define WORK	  PMUKIT_MODEL_USES_WORK
#define CACHES	  PMUKIT_MODEL_USES_CACHES
#define PREDICTOR PMUKIT_MODEL_USES_PREDICTOR

static struct chip chip;

/* Of a host that answers @host in every register. */
static uint32_t merged(uint32_t leaf, uint32_t subleaf, char name, uint32_t host)
{
	uint32_t registers[4] = { host, host, host, host };

	pmukit_model_merge_cpuid(chip.model, leaf, subleaf, registers);
	return registers[name - 'a'];
}

TEST(merged_cpuid_has_the_parts_pmu_and_the_hosts_instruction_sets)
{
	power_on(&chip, "skylake");
	assert_int_equal(merged(1, 0, 'a', ~0u), 0x506e3);
	assert_int_equal(merged(1, 0, 'b', 0x12345678), 0x12345678);
	assert_int_equal(merged(1, 0, 'c', BIT(28)), BIT(28) | BIT(15) | BIT(2));
	assert_int_equal(merged(7, 0, 'b', BIT(5)), BIT(11) | BIT(5) | BIT(4));
	assert_int_equal(merged(7, 0, 'd', ~0u), (uint32_t) ~(BIT(15) | BIT(19)));
	assert_int_equal(merged(0xa, 0, 'a', ~0u), 0x07300404);
	assert_int_equal(merged(0xb, 1, 'b', 64), 64);
	assert_int_equal(merged(0x8000001b, 0, 'a', ~0u), 0);

	power_on(&chip, "zen3");
	assert_int_equal(merged(0xa, 0, 'a', ~0u), 0);
	assert_int_equal(merged(0x80000001, 0, 'c', 1), BIT(23) | BIT(22) | BIT(10) | BIT(3) | 1);
	assert_int_equal(merged(0x80000008, 0, 'a', 0x3028), 0x3028);
	assert_int_equal(merged(0x80000008, 0, 'b', 0), BIT(31));
}

TEST(without_a_simulator_cpuid_denies_its_events)
{
	power_on_with(&chip, "graniterapids", OPTIONS(.flags = PMUKIT_MODEL_NO_SIMULATOR));
	assert_int_equal(merged(0xa, 0, 'b', 0) & 0x7f, 0x58);
	assert_int_equal(merged(0x23, 3, 'a', 0) & 0x7f, 0x27);
}

TEST(every_register_of_every_part_is_claimed)
{
	static const uint32_t firsts[] = { 0x11, 0xc0000000, 0xc0010000 };
	const struct pmukit_model_part *part;

	for (size_t i = 0; (part = pmukit_model_part_at(i)); i++) {
		power_on(&chip, part->name);
		for (size_t range = 0; range < 3; range++)
			for (uint32_t msr = firsts[range]; msr < firsts[range] + 0x3000; msr++)
				if (!read_faults(&chip, msr) &&
				    !pmukit_model_msr_bits(chip.model, msr))
					fail_msg("%s has %#x, which host.c does not list",
						 part->name, msr);
	}
}

TEST(the_host_keeps_its_own_registers_and_bits)
{
	power_on(&chip, "haswell");
	assert_int_equal(pmukit_model_msr_bits(chip.model, 0x10), 0);
	assert_int_equal(pmukit_model_msr_bits(chip.model, 0xc0000100), 0);
	assert_int_equal(pmukit_model_msr_bits(chip.model, 0x1a0), 0x1880);
	assert_int_equal(pmukit_model_msr_bits(chip.model, DEBUGCTL) & 7, 1);
	assert_int_equal(pmukit_model_msr_bits(chip.model, FIXED(3)), UINT64_MAX);
	assert_int_equal(pmukit_model_msr_bits(chip.model, 0x40), UINT64_MAX);
}

static uint32_t inputs_after(uint32_t msr, uint64_t value)
{
	wrmsr(&chip, msr, value);
	return pmukit_model_inputs(chip.model);
}

TEST(inputs_follow_what_is_programmed_in_any_mode)
{
	power_on(&chip, "icelake");
	assert_int_equal(inputs_after(GLOBAL_CTRL, 0), 0);
	assert_int_equal(inputs_after(SELECT(0), 0x412e), 0);
	assert_int_equal(inputs_after(SELECT(0), KERNEL | 0x412e), WORK | CACHES);
	assert_int_equal(inputs_after(SELECT(0), USER | 0xc5), WORK | PREDICTOR);
	assert_int_equal(inputs_after(SELECT(0), USER | 0x01c7), WORK | PMUKIT_MODEL_USES_FP);
	assert_int_equal(inputs_after(SELECT(0), 0), 0);
	assert_int_equal(inputs_after(FIXED_CTRL, BIT(32) | 1), WORK);
	assert_int_equal(inputs_after(PEBS_ENABLE, BIT(32)), WORK);
	assert_int_equal(inputs_after(PEBS_DATA_CFG, 1), WORK | CACHES);

	power_on(&chip, "zen4");
	assert_int_equal(inputs_after(DEBUG_EXTN, BIT(6)), WORK);
	assert_int_equal(inputs_after(OP_CTL, BIT(17) | 1), WORK | CACHES);
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(merged_cpuid_has_the_parts_pmu_and_the_hosts_instruction_sets),
		cmocka_unit_test(without_a_simulator_cpuid_denies_its_events),
		cmocka_unit_test(every_register_of_every_part_is_claimed),
		cmocka_unit_test(the_host_keeps_its_own_registers_and_bits),
		cmocka_unit_test(inputs_follow_what_is_programmed_in_any_mode),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
