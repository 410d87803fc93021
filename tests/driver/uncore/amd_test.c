/* SPDX-License-Identifier: MIT */
/* AMD's northbridge, data fabric, L3 and memory controllers. */
#include "support.h"

#define FABRIC_CONTROL(n) (0xC0010240 + 2 * (n))
#define L3_CONTROL(n)	  (0xC0010230 + 2 * (n))
#define UMC_CONTROL(n)	  (0xC0010800 + 2 * (n))
#define UMC_READS	  0x10A
#define PERFMON_LEAF	  0x80000022

static void (*real_cpuid)(void *context, uint32_t cpu, uint32_t leaf, uint32_t subleaf,
			  uint32_t registers[4]);

TEST(each_generation_has_its_own_wide_event_fields)
{
	static const struct {
		const char *part, *pmu;
		uint64_t config;
		int error;
	} cases[] = {
		{ "fam15h", "amd_nb", 0xF000007E0, 0 },
		{ "fam15h", "amd_nb", BIT(59), PMUKIT_ECONFIG },
		{ "zen2", "amd_df", 0x1800000F00003807, 0 },
		{ "zen3", "amd_df", BIT(24), PMUKIT_ECONFIG },
		{ "zen4", "amd_df", 0x3F0F00FE1F, 0 },
		{ "zen4", "amd_df", BIT(59), PMUKIT_ECONFIG },
		{ "zen4", "amd_df", 0xFF, 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct rig *rig = rig_open(cases[i].part, NULL);
		struct pmukit_uncore_attr attr = { .config = cases[i].config };

		assert_int_equal(rig_refusal(rig, cases[i].pmu, attr, NULL), cases[i].error);
		if (!cases[i].error) {
			rig_start(rig, cases[i].pmu, attr);
			assert_int_equal(rig_msr(rig, 0, FABRIC_CONTROL(0)), ENABLE | attr.config);
		}
		rig_close(rig);
	}
}

TEST(an_l3_event_that_names_no_slice_or_thread_counts_them_all)
{
	static const struct {
		const char *part;
		uint64_t config, control;
	} cases[] = {
		{ "zen2", 0x000000000000FF04, 0xFF0F00000040FF04 },
		{ "zen2", 0x000200000000FF04, 0xFF0200000040FF04 },
		{ "zen2", 0x030000000000FF04, 0x030F00000040FF04 },
		{ "zen3", 0x000000000000FF04, 0x0300C0000040FF04 },
		{ "zen3", 0x0102080000000104, 0x0102080000400104 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct rig *rig = rig_open(cases[i].part, NULL);

		rig_start(rig, "amd_l3", ATTR(.config = cases[i].config));
		assert_int_equal(rig_msr(rig, 0, L3_CONTROL(0)), cases[i].control);
		rig_close(rig);
	}
}

/* The model has one L3 in a package, so this follows the owners and timers, not the counts. */
TEST(each_l3_has_an_owner_of_its_own)
{
	static const uint32_t l3_of[] = { 0, 0, 1, 1 };
	struct rig *rig = rig_open("zen3", &(struct rig_options){ .driver.l3_of = l3_of });
	struct pmukit_uncore_event *fabric =
		rig_start(rig, "amd_df", ATTR(.cpu = 3, .config = 0x07));
	struct pmukit_uncore_event *near, *far;

	rig->allow_trespass = true;
	near = rig_start(rig, "amd_l3", ATTR(.cpu = 1, .config = 0xFF04));
	rig_forget(rig);
	far = rig_start(rig, "amd_l3", ATTR(.cpu = 3, .config = 0xFF04));
	assert_int_equal(rig->accesses[0].cpu, 2);
	assert_int_equal(counter_of(near), 0);
	assert_int_equal(counter_of(far), 0);
	assert_int_equal(rig_read(fabric).cpu, 0);

	rig_offline(rig, 1);
	rig_offline(rig, 0);
	assert_int_equal(rig_read(fabric).cpu, 2);
	assert_int_equal(why_it_waits(near).error, PMUKIT_EOFFLINE);
	rig_offline(rig, 2);
	assert_int_equal(rig_read(far).cpu, 3);
	rig_online(rig, 1);
	assert_int_equal(rig_read(near).cpu, 1);
	assert_int_equal(rig_read(fabric).cpu, 3);
	assert_int_not_equal(rig->board.deadlines[1], PMUKIT_UNCORE_NEVER);
	assert_int_not_equal(rig->board.deadlines[3], PMUKIT_UNCORE_NEVER);
	rig_close(rig);
}

TEST(the_active_memory_controllers_have_their_registers_in_sequence_and_enable_in_bit_31)
{
	struct rig *rig = rig_open("zen4", &(struct rig_options){ .model.present = 0x851 });
	uint32_t id[4], each;

	pmukit_uncore_model_cpuid(rig->board.model, PERFMON_LEAF, 0, id);
	each = (id[1] >> 16 & 0x3F) / 4;
	assert_int_equal(rig_info(rig, "amd_umc_3").counters, BIT(each) - 1);
	assert_int_equal(rig_info(rig, "amd_df").counters, BIT(id[1] >> 10 & 0x3F) - 1);
	assert_int_equal(pmukit_uncore_find(rig->board.driver, "amd_umc_4"), -PMUKIT_ENOEVENT);
	rig_start(rig, "amd_umc_3", ATTR(.config = UMC_READS));
	assert_int_equal(rig_msr(rig, 0, UMC_CONTROL(3 * each)), 0x8000010A);
	rig_close(rig);
}

TEST(a_memory_controllers_counter_is_set_back_before_it_can_saturate)
{
	const uint64_t late = BIT(47) + BIT(45);
	const uint64_t between_polls[] = { BIT(46) - 1, late, BIT(47) - 1, late };
	struct rig *rig = rig_open("zen4", NULL);
	struct pmukit_uncore_attr attr = { .config = UMC_READS };
	struct pmukit_uncore_event *event;

	rig_set_msr(rig, 0, UMC_CONTROL(0) + 1, BIT(48) - 5);
	event = rig_start(rig, "amd_umc_0", attr);
	for (int poll = 0; poll < 12; poll++) {
		rig_inject(rig, "amd_umc_0", attr, between_polls[poll % 4]);
		rig_elapse(rig, rig_info(rig, "amd_umc_0").poll_ns);
	}
	assert_int_equal(count_of(event), 3 * (BIT(47) + BIT(46) + 2 * late - 2));
	assert_int_equal(rig_read(event).flags, 0);
	rig_close(rig);
}

TEST(a_saturated_counter_is_reported_and_counts_again)
{
	struct rig *rig = rig_open("zen4", NULL);
	struct pmukit_uncore_attr attr = { .config = UMC_READS };
	struct pmukit_uncore_event *event = rig_start(rig, "amd_umc_0", attr);

	rig_inject(rig, "amd_umc_0", attr, BIT(48) + 1000);
	assert_int_equal(count_of(event), BIT(48) - 1);
	assert_int_equal(rig_read(event).flags, PMUKIT_UNCORE_MAY_BE_SHORT);
	rig_inject(rig, "amd_umc_0", attr, 6);
	assert_int_equal(count_of(event), BIT(48) + 5);
	pmukit_uncore_model_clear_diagnostic(rig->board.model);
	rig_close(rig);
}

static void cpuid_with_two_controllers_in_package_0(void *context, uint32_t cpu, uint32_t leaf,
						    uint32_t subleaf, uint32_t registers[4])
{
	real_cpuid(context, cpu, leaf, subleaf, registers);
	if (leaf == PERFMON_LEAF && cpu < RIG_CPUS_A_PACKAGE) {
		registers[1] = (registers[1] & 0xFFFF) | 8 << 16;
		registers[2] = 0x3;
	}
}

static void make_packages_differ(struct pmukit_uncore_host *host)
{
	real_cpuid = host->cpuid;
	host->cpuid = cpuid_with_two_controllers_in_package_0;
}

TEST(a_package_with_more_memory_controllers_adds_pmus_when_it_comes_online)
{
	struct rig_options options = {
		.model.packages = 2,
		.all_offline = true,
		.edit_host = make_packages_differ,
	};
	struct rig *rig = rig_open("zen4", &options);
	uint32_t last = rig_pmu(rig, "amd_umc_1");

	rig_online(rig, RIG_CPU(0, 0));
	assert_int_equal(pmukit_uncore_find(rig->board.driver, "amd_umc_2"), -PMUKIT_ENOEVENT);
	rig_online(rig, RIG_CPU(1, 0));
	assert_int_equal(rig_pmu(rig, "amd_umc_1"), last);
	assert_true(rig_pmu(rig, "amd_umc_2") > last);
	assert_int_equal(rig_refusal(rig, "amd_umc_2", ATTR(.cpu = RIG_CPU(0, 0)), NULL),
			 PMUKIT_ENOEVENT);
	assert_int_equal(rig_refusal(rig, "amd_umc_2", ATTR(.cpu = RIG_CPU(1, 0)), NULL), 0);
	rig_close(rig);
}

TEST(the_packages_heir_gets_the_timer_though_the_l3_goes_to_another_cpu)
{
	static const uint32_t l3_of[] = { 0, 1, 1, 0 };
	struct rig *rig = rig_open("zen3", &(struct rig_options){ .driver.l3_of = l3_of });
	struct pmukit_uncore_event *fabric = rig_start(rig, "amd_df", ATTR(.config = 0x07));
	uint64_t deadline = rig->board.deadlines[0];

	rig_offline(rig, 0);
	assert_int_equal(pmukit_uncore_owner(rig->board.driver, rig_pmu(rig, "amd_l3"), 3), 3);
	assert_int_equal(rig->board.deadlines[1], deadline);
	for (int round = 0; round < 5; round++) {
		rig_inject(rig, "amd_df", ATTR(.config = 0x07), BIT(47));
		rig_elapse(rig, rig_info(rig, "amd_df").poll_ns);
	}
	assert_int_equal(count_of(fabric), 5 * BIT(47));
	rig_close(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_generation_has_its_own_wide_event_fields),
		cmocka_unit_test(an_l3_event_that_names_no_slice_or_thread_counts_them_all),
		cmocka_unit_test(each_l3_has_an_owner_of_its_own),
		cmocka_unit_test(
			the_active_memory_controllers_have_their_registers_in_sequence_and_enable_in_bit_31),
		cmocka_unit_test(a_memory_controllers_counter_is_set_back_before_it_can_saturate),
		cmocka_unit_test(a_saturated_counter_is_reported_and_counts_again),
		cmocka_unit_test(
			a_package_with_more_memory_controllers_adds_pmus_when_it_comes_online),
		cmocka_unit_test(
			the_packages_heir_gets_the_timer_though_the_l3_goes_to_another_cpu),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
