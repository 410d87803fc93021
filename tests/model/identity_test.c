/* SPDX-License-Identifier: MIT */
/* Parts, options, CPUID, time, diagnostics and the APIC. */
#include "chip.h"

static struct chip chip, other, third;

static uint32_t cpuid(uint32_t leaf, uint32_t subleaf, char name)
{
	uint32_t registers[4];

	pmukit_model_cpuid(chip.model, leaf, subleaf, registers);
	return registers[name - 'a'];
}

TEST(parts_are_found_by_their_whole_name_in_any_case)
{
	size_t parts = 0;

	for (const struct pmukit_model_part *part; (part = pmukit_model_part_at(parts)); parts++)
		assert_ptr_equal(pmukit_model_part_named(part->name), part);
	assert_int_equal(parts, 29);
	assert_string_equal(pmukit_model_part_named("SkyLake-SP")->name, "skylake-sp");
	assert_null(pmukit_model_part_named("zen"));
	assert_null(pmukit_model_part_named("zen33"));
	assert_null(pmukit_model_part_named(""));
	assert_null(pmukit_model_part_named(NULL));
	assert_int_equal(pmukit_model_grade(NULL, 0xc0, 0), PMUKIT_GRADE_NOT_SUPPORTED);
}

TEST(cpuid_gives_each_parts_identity)
{
	const struct pmukit_model_part *part;

	for (size_t i = 0; (part = pmukit_model_part_at(i)); i++) {
		uint32_t text[13] = { 0 }, signature;

		power_on(&chip, part->name);
		signature = cpuid(1, 0, 'a');
		assert_int_equal((signature >> 8 & 15) + (signature >> 20), part->family);
		assert_int_equal((signature >> 4 & 15) | (signature >> 12 & 0xf0), part->model);
		text[0] = cpuid(0, 0, 'b');
		text[1] = cpuid(0, 0, 'd');
		text[2] = cpuid(0, 0, 'c');
		assert_string_equal((char *)text,
				    part->family == 6 ? "GenuineIntel" : "AuthenticAMD");
		for (uint32_t leaf = 0; leaf < 3; leaf++)
			pmukit_model_cpuid(chip.model, 0x80000002 + leaf, 0, &text[4 * leaf]);
		assert_string_equal((char *)text, part->title);
		assert_int_equal(cpuid(0x80000008, 0, 'a') >> 8, 48);
		assert_int_equal(cpuid(cpuid(0, 0, 'a') + 1, 0, 'a'), 0);
		assert_int_equal(cpuid(cpuid(0x80000000, 0, 'a') + 1, 0, 'a'), 0);
		assert_int_equal(cpuid(0xb, 0, 'b'),
				 part->facilities & PMUKIT_MODEL_HAS_SMT ? 2 : 1);
		assert_int_equal(cpuid(0xb, 2, 'c'), 2);
	}
	power_on_with(&chip, "zen5", OPTIONS(.signature = 0xc00f00));
	assert_int_equal(cpuid(0x80000001, 0, 'a'), 0xc00f00);
}

TEST(intel_pmu_leaf_matches_real_parts)
{
	static const struct {
		const char *part;
		uint32_t flags, eax, ecx, edx;
	} dumps[] = {
		{ "sandybridge", 0, 0x07300403, 0, 0x603 },
		{ "sandybridge-ep", PMUKIT_MODEL_SMT_OFF, 0x07300803, 0, 0x603 },
		{ "haswell", 0, 0x07300403, 0, 0x603 },
		{ "skylake", 0, 0x07300404, 0, 0x603 },
		{ "skylake-sp", PMUKIT_MODEL_SMT_OFF, 0x07300804, 0, 0x603 },
		{ "icelake", 0, 0x08300805, 0xf, 0x8604 },
		{ "graniterapids", 0, 0x08300805, 0xf, 0x8604 },
		{ "alderlake-p", 0, 0x07300605, 0x7, 0x8603 },
		{ "alderlake-e", 0, 0x07300605, 0x7, 0x8603 },
		{ "alderlake-p", PMUKIT_MODEL_E_CORES_OFF, 0x08300805, 0xf, 0x8604 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(dumps); i++) {
		power_on_with(&chip, dumps[i].part, OPTIONS(.flags = dumps[i].flags));
		assert_int_equal(cpuid(0xa, 0, 'a'), dumps[i].eax);
		assert_int_equal(cpuid(0xa, 0, 'c'), dumps[i].ecx);
		assert_int_equal(cpuid(0xa, 0, 'd'), dumps[i].edx);
	}
}

TEST(cpuid_announces_the_later_facilities)
{
	power_on(&chip, "graniterapids");
	assert_int_equal(cpuid(7, 1, 'a'), BIT(8));
	assert_int_equal(cpuid(0x23, 0, 'a'), 0xb);
	assert_int_equal(cpuid(0x23, 1, 'a'), 0xff);
	assert_int_equal(cpuid(0x23, 1, 'b'), 0xf);
	assert_int_equal(cpuid(0x23, 2, 'a'), 0);
	assert_int_equal(cpuid(0x23, 3, 'a'), 0xdff);
	assert_int_equal(cpuid(0x1a, 0, 'a'), 0x40000002);
	power_on(&chip, "alderlake-e");
	assert_int_equal(cpuid(7, 0, 'd'), BIT(15) | BIT(19));
	assert_int_equal(cpuid(0x1a, 0, 'a') >> 24, 0x20);
	assert_int_equal(cpuid(0x1c, 0, 'a'), 0xc000000b);
	power_on(&chip, "skylake");
	assert_int_equal(cpuid(7, 0, 'd'), BIT(13));
	power_on_with(&chip, "skylake", OPTIONS(.errata_off = UINT32_MAX));
	assert_int_equal(cpuid(7, 0, 'd'), 0);

	power_on(&chip, "zen3");
	assert_int_equal(cpuid(0x80000008, 0, 'b'), BIT(31));
	assert_int_equal(cpuid(0x80000022, 0, 'a'), 0);
	assert_int_equal(cpuid(0x8000001e, 0, 'b'), 0x100);
	assert_int_equal(cpuid(0xa, 0, 'a'), 0);
	power_on(&chip, "zen4");
	assert_int_equal(cpuid(0x80000008, 0, 'b'), 0);
	assert_int_equal(cpuid(0x80000022, 0, 'b'), 16 << 4 | 6);
	assert_true(cpuid(0x8000001b, 0, 'a') & BIT(11));
}

TEST(bad_storage_and_options_are_refused)
{
	struct pmukit_model_part foreign = *pmukit_model_part_at(0);
	struct pmukit_model *model = (struct pmukit_model *)chip.storage;
	struct {
		struct pmukit_model_options known;
		uint64_t later;
	} options = { { .size = sizeof(options), .part = pmukit_model_part_at(0) }, 0 };
	size_t size = pmukit_model_size();

	assert_in_range(size, 1, 4096);
	assert_int_equal(pmukit_model_init(model, size, &options.known), 0);
	assert_int_equal(pmukit_model_init(model, size - 1, &options.known),
			 -PMUKIT_MODEL_ESTORAGE);
	assert_int_equal(pmukit_model_init((void *)((char *)model + 4), size, &options.known),
			 -PMUKIT_MODEL_ESTORAGE);
	assert_int_equal(pmukit_model_init(model, size, NULL), -PMUKIT_MODEL_EOPTIONS);
	options.later = 1;
	assert_int_equal(pmukit_model_init(model, size, &options.known), -PMUKIT_MODEL_EOPTIONS);
	options.known.size = sizeof(options.known);
	options.known.flags = 1u << 31;
	assert_int_equal(pmukit_model_init(model, size, &options.known), -PMUKIT_MODEL_EOPTIONS);
	options.known.size = offsetof(struct pmukit_model_options, flags);
	assert_int_equal(pmukit_model_init(model, size, &options.known), 0);
	options.known.part = &foreign;
	assert_int_equal(pmukit_model_init(model, size, &options.known), -PMUKIT_MODEL_EOPTIONS);
}

TEST(only_two_threads_of_one_part_are_siblings)
{
	power_on(&chip, "haswell");
	assert_int_equal(pmukit_model_join(chip.model, chip.model), -PMUKIT_MODEL_EOPTIONS);
	power_on(&other, "skylake");
	assert_int_equal(pmukit_model_join(chip.model, other.model), -PMUKIT_MODEL_EOPTIONS);
	power_on_with(&other, "haswell", OPTIONS(.flags = PMUKIT_MODEL_SMT_OFF));
	assert_int_equal(pmukit_model_join(chip.model, other.model), -PMUKIT_MODEL_EOPTIONS);

	power_on(&other, "haswell");
	power_on(&third, "haswell");
	assert_int_equal(pmukit_model_join(chip.model, other.model), 0);
	assert_int_equal(pmukit_model_join(other.model, chip.model), 0);
	assert_int_equal(pmukit_model_join(chip.model, third.model), -PMUKIT_MODEL_EOPTIONS);
	assert_int_equal(pmukit_model_join(third.model, other.model), -PMUKIT_MODEL_EOPTIONS);
}

TEST(time_is_cycles_at_the_nominal_frequency_and_keeps_the_remainder)
{
	power_on(&chip, "zen3");
	wrmsr(&chip, CTL(0), USER | 0x76);
	for (int i = 0; i < 4001; i++)
		step(&chip, INSTRUCTION(.cost = 3));
	assert_int_equal(rdmsr(&chip, CTR(0)), 3000);
	assert_int_equal(pmukit_model_time(chip.model), 1000);

	pmukit_model_idle(chip.model, 500);
	assert_int_equal(pmukit_model_time(chip.model), 1500);
	assert_int_equal(rdmsr(&chip, 0x10), 4500);
	assert_int_equal(rdmsr(&chip, CTR(0)), 3000);

	run_instructions(&chip, 3 * BIT(56));
	assert_int_equal(pmukit_model_time(chip.model), 1500 + BIT(56));
	assert_int_equal(pmukit_model_statistic(chip.model, PMUKIT_MODEL_CYCLES),
			 3000 + 3 * BIT(56));
}

TEST(the_first_problem_is_kept_and_accesses_are_counted)
{
	const struct pmukit_model_diagnostic *diagnostic;
	uint64_t value = 1;

	power_on(&chip, "skylake");
	assert_null(pmukit_model_diagnostic(chip.model));
	assert_int_equal(pmukit_model_write_msr(chip.model, STATUS, 5), -PMUKIT_MODEL_EFAULT);
	assert_int_equal(pmukit_model_read_msr(chip.model, CTR(0), &value), -PMUKIT_MODEL_EFAULT);
	assert_int_equal(value, 0);
	diagnostic = pmukit_model_diagnostic(chip.model);
	assert_int_equal(diagnostic->address, STATUS);
	assert_int_equal(diagnostic->value, 5);
	assert_contains(diagnostic->text, "read-only");
	assert_int_equal(pmukit_model_statistic(chip.model, PMUKIT_MODEL_FAULTS), 2);
	assert_int_equal(pmukit_model_statistic(chip.model, PMUKIT_MODEL_READS), 1);
	assert_int_equal(pmukit_model_statistic(chip.model, PMUKIT_MODEL_WRITES), 2);
	assert_int_equal(pmukit_model_statistic(chip.model, (enum pmukit_model_statistic)99), 0);
}

static unsigned int vector_sent_through(uint32_t entry)
{
	power_on(&chip, "zen2");
	assert_int_equal(pmukit_model_write_apic(chip.model, 0x340, entry), 0);
	wrmsr(&chip, CTR(0), MINUS(1));
	wrmsr(&chip, CTL(0), USER | INTERRUPT | 0xc0);
	run_instructions(&chip, 1);
	return pmukit_model_pending_interrupt(chip.model);
}

TEST(the_apic_entry_decides_what_is_delivered)
{
	uint32_t entry;

	assert_int_equal(vector_sent_through(0x10400), 0);
	assert_int_equal(vector_sent_through(0x005), 0);
	assert_int_equal(problem(&chip), PMUKIT_MODEL_MISUSE);
	assert_int_equal(vector_sent_through(0x0f0), 0xf0);

	wrmsr(&chip, OP_CTL, BIT(17) | 0x10);
	run_instructions(&chip, 0x100);
	assert_int_equal(pmukit_model_take_interrupt(chip.model), PMUKIT_MODEL_NMI);
	assert_int_equal(pmukit_model_take_interrupt(chip.model), 0xf0);
	assert_int_equal(pmukit_model_take_interrupt(chip.model), 0);
	assert_int_equal(pmukit_model_statistic(chip.model, PMUKIT_MODEL_INTERRUPTS), 2);
	assert_int_equal(pmukit_model_read_apic(chip.model, 0x340, &entry), 0);
	assert_int_equal(entry, 0xf0);

	power_on(&chip, "skylake");
	assert_int_equal(pmukit_model_read_apic(chip.model, 0x500, &entry), -PMUKIT_MODEL_EFAULT);
}

TEST(the_tsc_goes_on_from_where_it_is_set)
{
	power_on(&chip, "skylake");
	run_instructions(&chip, 500);
	pmukit_model_set_tsc(chip.model, 7);
	run_instructions(&chip, 30);
	pmukit_model_idle(chip.model, 100);
	assert_int_equal(rdmsr(&chip, 0x10), 7 + 30 + 300);
	assert_int_equal(pmukit_model_statistic(chip.model, PMUKIT_MODEL_CYCLES), 530);
}

static void note_register(void *next, const struct pmukit_model_diagnostic *problem)
{
	*(*(uint32_t **)next)++ = problem->address;
}

TEST(a_log_hears_of_every_problem)
{
	uint32_t registers[4] = { 0 }, *next = registers;

	power_on(&chip, "fam15h");
	pmukit_model_set_log(chip.model, note_register, &next);
	wrmsr(&chip, CTL(3), USER | 0x76);
	wrmsr(&chip, CTL(4), USER | 0x76);
	run_instructions(&chip, 1);
	assert_int_equal(next - registers, 2);
	assert_int_equal(registers[0], CTL(3));
	assert_int_equal(registers[1], CTL(4));
	assert_int_equal(pmukit_model_diagnostic(chip.model)->address, CTL(3));
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(parts_are_found_by_their_whole_name_in_any_case),
		cmocka_unit_test(cpuid_gives_each_parts_identity),
		cmocka_unit_test(intel_pmu_leaf_matches_real_parts),
		cmocka_unit_test(cpuid_announces_the_later_facilities),
		cmocka_unit_test(bad_storage_and_options_are_refused),
		cmocka_unit_test(only_two_threads_of_one_part_are_siblings),
		cmocka_unit_test(time_is_cycles_at_the_nominal_frequency_and_keeps_the_remainder),
		cmocka_unit_test(the_first_problem_is_kept_and_accesses_are_counted),
		cmocka_unit_test(the_apic_entry_decides_what_is_delivered),
		cmocka_unit_test(the_tsc_goes_on_from_where_it_is_set),
		cmocka_unit_test(a_log_hears_of_every_problem),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
