/* SPDX-License-Identifier: MIT */
/* The probe, and the model's CPUID, against what real processors answer. */
#include "driver/real_chips.h"
#include "driver/support.h"

#include <stdlib.h>

#define EXTENDED   0x80000000
#define HYPERVISOR (UINT32_C(1) << 31)

/* Exactly one of the two is set. */
struct chip {
	const struct intel_chip *intel;
	const struct amd_chip *amd;
	uint32_t hypervisor;
	uint64_t capabilities;
};

static void answer(uint32_t registers[4], uint32_t eax, uint32_t ebx, uint32_t ecx, uint32_t edx)
{
	memcpy(registers, (uint32_t[]){ eax, ebx, ecx, edx }, 4 * sizeof(*registers));
}

static void name_vendor(uint32_t registers[4], uint32_t last_leaf, const char *name)
{
	uint32_t words[3];

	memcpy(words, name, sizeof(words));
	answer(registers, last_leaf, words[0], words[2], words[1]);
}

static void intel_cpuid(const struct chip *chip, uint32_t leaf, uint32_t subleaf,
			uint32_t registers[4])
{
	const struct intel_chip *intel = chip->intel;

	if (leaf == 0)
		name_vendor(registers, intel->last_leaf, "GenuineIntel");
	else if (leaf == 1) /* with the DS area and PERF_CAPABILITIES */
		answer(registers, intel->signature, 0, 0x8004 | chip->hypervisor, 0x200000);
	else if (leaf == 7)
		answer(registers, subleaf && intel->leaf_23[0] ? 0x100 : 0, 0, 0,
		       subleaf ? 0 : intel->leaf_7);
	else if (leaf == 0xA)
		memcpy(registers, intel->leaf_a, sizeof(intel->leaf_a));
	else if (leaf == 0x1A)
		registers[0] = intel->leaf_1a;
	else if (leaf == 0x23 && subleaf < 2)
		memcpy(registers, &intel->leaf_23[(size_t)2 * subleaf], 2 * sizeof(*registers));
}

static void amd_cpuid(const struct amd_chip *amd, uint32_t leaf, uint32_t registers[4])
{
	if (leaf == 0)
		name_vendor(registers, 0xD,
			    amd->signature >> 20 == 9 ? "HygonGenuine" : "AuthenticAMD");
	else if (leaf == 1)
		registers[0] = amd->signature;
	else if (leaf == EXTENDED)
		registers[0] = amd->last_leaf;
	else if (leaf == EXTENDED + 1)
		registers[2] = amd->leaf_1;
	else if (leaf == EXTENDED + 8)
		registers[1] = amd->leaf_8;
	else if (leaf == EXTENDED + 0x1B)
		registers[0] = amd->leaf_1b;
	else if (leaf == EXTENDED + 0x22)
		memcpy(registers, amd->leaf_22, sizeof(amd->leaf_22));
}

static void cpuid(void *context, uint32_t leaf, uint32_t subleaf, uint32_t registers[4])
{
	const struct chip *chip = context;

	answer(registers, 0, 0, 0, 0);
	if (chip->intel)
		intel_cpuid(chip, leaf, subleaf, registers);
	else
		amd_cpuid(chip->amd, leaf, registers);
}

/* The dumps have no MSRs. IBS gets an APIC entry, and the rest are zero. */
static uint64_t read_msr(void *context, uint32_t msr)
{
	const struct chip *chip = context;

	return msr == 0x345 ? chip->capabilities : msr == 0xC001103A ? 0x100 : 0;
}

static void write_msr(void *context, uint32_t msr, uint64_t value)
{
	(void)context;
	(void)value;
	fail_msg("the probe wrote to %#x", msr);
}

static uint64_t now_ns(void *context)
{
	(void)context;
	return 0;
}

static struct pmukit_cpu cpu;

static struct pmukit_cpu_info probe(struct chip chip)
{
	static const struct pmukit_host host = { .size = sizeof(host),
						 .cpuid = cpuid,
						 .read_msr = read_msr,
						 .write_msr = write_msr,
						 .now_ns = now_ns };
	struct pmukit_cpu_info info = { .size = sizeof(info) };

	assert_int_equal(pmukit_cpu_probe(&cpu, &host, &chip, NULL), 0);
	assert_int_equal(pmukit_cpu_describe(&cpu, &info), 0);
	return info;
}

static const struct intel_chip *intel_chip(uint32_t signature, uint32_t leaf_1a)
{
	for (size_t i = 0; i < ARRAY_SIZE(intel_chips); i++)
		if (intel_chips[i].signature == signature && intel_chips[i].leaf_1a == leaf_1a)
			return &intel_chips[i];
	abort();
}

TEST(each_intel_chip_is_probed_as_its_part_with_its_counters)
{
	for (const struct intel_chip *chip = intel_chips;
	     chip < intel_chips + ARRAY_SIZE(intel_chips); chip++) {
		struct pmukit_cpu_info info = probe((struct chip){ .intel = chip });
		bool denies_topdown =
			!strcmp(chip->part, "alderlake-p") || !strcmp(chip->part, "meteorlake-p");

		assert_string_equal(info.part, chip->part);
		assert_int_equal(info.counters & PMUKIT_GENERAL_COUNTERS, BIT(chip->general) - 1);
		assert_int_equal((info.counters & PMUKIT_FIXED_COUNTERS) >> 32, chip->fixed);
		assert_int_equal(info.counter_width, 48);
		assert_int_equal(!!(info.features & PMUKIT_HAS_TOPDOWN), denies_topdown);
	}
}

TEST(each_amd_chip_is_probed_as_its_part_with_its_counters)
{
	for (const struct amd_chip *chip = amd_chips; chip < amd_chips + ARRAY_SIZE(amd_chips);
	     chip++) {
		struct pmukit_cpu_info info = probe((struct chip){ .amd = chip });
		bool since_zen_4 = strcmp(chip->part, "zen4") >= 0;

		assert_string_equal(info.part, chip->part);
		assert_int_equal(info.counters & PMUKIT_GENERAL_COUNTERS, 0x3F);
		assert_int_equal(!!(info.features & PMUKIT_HAS_GLOBAL_CONTROL), since_zen_4);
		assert_int_equal(info.branch_depth,
				 since_zen_4 || chip->signature == 0xA00F11 ? 16 : 0);
	}
}

/* No dump of these was at hand. Linux and Intel's event lists say what they are. */
TEST(models_with_no_dump_are_probed_as_their_part)
{
	static const struct {
		uint32_t signature;
		const char *part;
	} models[] = {
		{ 0x706D0, "icelake" },	      { 0x606C1, "icelake-sp" },
		{ 0xA06E1, "graniterapids" }, { 0xA06C0, "meteorlake-p" },
		{ 0xA06F3, "sierraforest" },  { 0xB0664, "sierraforest" },
		{ 0xE0650, "pantherlake-p" }, { 0xBD0F00, "zen5" },
		{ 0xBD0F70, "zen5" },	      { 0xB50F00, "zen6" },
		{ 0xB80F00, "zen6" },	      { 0xBA0FF0, "zen6" },
		{ 0xBC0F00, "zen6" },	      { 0xBD0F80, "zen6" },
		{ 0xBE0FF0, "zen6" },	      { 0xB30F00, "amd" },
		{ 0xBB0F00, "amd" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(models); i++) {
		struct rig *rig = rig_open(models[i].signature >> 20 ? "zen5" : "graniterapids",
					   OPTIONS(.model.signature = models[i].signature));

		assert_string_equal(rig_info(rig).part, models[i].part);
		rig_close(rig);
	}
}

TEST(arrow_lake_hs_two_kinds_of_small_core_cannot_run_each_others_events)
{
	struct pmukit_event_attr attr = { .size = sizeof(attr), .config = BRANCHES };
	struct pmukit_event event;

	probe((struct chip){ .intel = intel_chip(0xC0652, 0x20000003) });
	assert_int_equal(pmukit_event_open(&cpu, &event, &attr, NULL, NULL), 0);
	probe((struct chip){ .intel = intel_chip(0xC0652, 0x20000002) });
	assert_int_equal(pmukit_group_add(&cpu, NULL, &event, NULL), -PMUKIT_ECORETYPE);
}

TEST(a_guest_whose_host_cannot_ask_about_registers_has_no_extra_ones)
{
	struct pmukit_event_attr attr = { .size = sizeof(attr), .config = 0x012A, .config1 = 1 };
	struct pmukit_event event;

	for (uint32_t guest = 0; guest < 2; guest++) {
		probe((struct chip){ .intel = intel_chip(0x806F8, 0),
				     .hypervisor = guest * HYPERVISOR });
		assert_int_equal(pmukit_event_open(&cpu, &event, &attr, NULL, NULL),
				 guest ? -PMUKIT_EHIDDEN : 0);
	}
}

TEST(pebs_formats_4_to_6_are_taken_and_an_unknown_one_is_not)
{
	for (uint64_t format = 4; format < 16; format++) {
		struct chip chip = { .intel = intel_chip(0xB06D1, 0x40000003),
				     .capabilities = 0x60FF | format << 8 };

		assert_int_equal(probe(chip).pebs_format, format <= 6 ? format : 0);
	}
}

/* Whether the model, with some setting of SMT and the E-cores, answers as @chip does. */
static bool model_can_pose_as(const char *part, const struct chip *chip, const uint32_t (*asked)[6],
			      size_t count)
{
	static const uint32_t settings[] = { 0, PMUKIT_MODEL_SMT_OFF, PMUKIT_MODEL_E_CORES_OFF };
	bool same = false;

	for (size_t i = 0; i < ARRAY_SIZE(settings) && !same; i++) {
		struct rig *rig = rig_open(part, OPTIONS(.model.flags = settings[i]));

		same = true;
		for (size_t n = 0; n < count; n++) {
			uint32_t real[4], modelled[4];

			cpuid((void *)chip, asked[n][0], asked[n][1], real);
			pmukit_model_cpuid(rig->model, asked[n][0], asked[n][1], modelled);
			for (size_t r = 0; r < 4; r++)
				same &= !((real[r] ^ modelled[r]) & asked[n][2 + r]);
		}
		rig_close(rig);
	}
	return same;
}

static bool has_same_model(const char *name, uint32_t signature)
{
	const struct pmukit_model_part *part = pmukit_model_part_named(name);
	uint32_t family = (signature >> 8 & 0xF) + (signature >> 20);

	return part && part->family == family &&
	       part->model == ((signature >> 4 & 0xF) | (signature >> 12 & 0xF0));
}

TEST(the_model_describes_its_pmu_as_the_real_chip_does)
{
	/* A leaf and sub-leaf, and the bits of each register to compare. */
	static const uint32_t intel[][6] = {
		{ 0, 0, ~0U, ~0U, ~0U, ~0U },	{ 7, 0, 0, 0, 0, 0x88000 },
		{ 0xA, 0, ~0U, ~0U, ~0U, ~0U }, { 0x1A, 0, ~0U },
		{ 0x23, 0, ~0U, ~0U },		{ 0x23, 1, ~0U, ~0U },
	};
	static const uint32_t amd[][6] = { { EXTENDED + 8, 0, 0, 1U << 31 },
					   { EXTENDED + 0x1B, 0, ~0U },
					   { EXTENDED + 0x22, 0, ~0U, 0x3FF } };

	for (const struct intel_chip *chip = intel_chips;
	     chip < intel_chips + ARRAY_SIZE(intel_chips); chip++) {
		/* The model is no Alder Lake that was made without E-cores. */
		bool is_hybrid = chip->leaf_7 & BIT(15) || strncmp(chip->part, "alderlake", 9) != 0;

		if (is_hybrid && has_same_model(chip->part, chip->signature) &&
		    !model_can_pose_as(chip->part, &(struct chip){ .intel = chip }, intel,
				       ARRAY_SIZE(intel)))
			fail_msg("%s differs from %#x", chip->part, chip->signature);
	}
	for (const struct amd_chip *chip = amd_chips; chip < amd_chips + ARRAY_SIZE(amd_chips);
	     chip++)
		if (has_same_model(chip->part, chip->signature) &&
		    !model_can_pose_as(chip->part, &(struct chip){ .amd = chip }, amd,
				       ARRAY_SIZE(amd)))
			fail_msg("%s differs from %#x", chip->part, chip->signature);
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_intel_chip_is_probed_as_its_part_with_its_counters),
		cmocka_unit_test(each_amd_chip_is_probed_as_its_part_with_its_counters),
		cmocka_unit_test(models_with_no_dump_are_probed_as_their_part),
		cmocka_unit_test(
			arrow_lake_hs_two_kinds_of_small_core_cannot_run_each_others_events),
		cmocka_unit_test(a_guest_whose_host_cannot_ask_about_registers_has_no_extra_ones),
		cmocka_unit_test(pebs_formats_4_to_6_are_taken_and_an_unknown_one_is_not),
		cmocka_unit_test(the_model_describes_its_pmu_as_the_real_chip_does),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
