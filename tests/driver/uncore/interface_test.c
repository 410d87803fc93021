/* SPDX-License-Identifier: MIT */
/* Refusals, misuse, and structs from other releases. */
#include "support.h"

#include <stdlib.h>

#define CONFIG(...) \
	(&(struct pmukit_uncore_config){ .size = sizeof(struct pmukit_uncore_config), __VA_ARGS__ })

static void (*real_cpuid)(void *context, uint32_t cpu, uint32_t leaf, uint32_t subleaf,
			  uint32_t registers[4]);

static struct lie {
	uint32_t leaf, which, flip;
} lie;

TEST(each_refusal_names_its_cause_and_changes_nothing)
{
	static const struct {
		const char *pmu;
		struct pmukit_uncore_attr attr;
		uint32_t error;
		uint64_t bits;
	} cases[] = {
		{ CBOX, { .flags = PMUKIT_EXCLUDE_KERNEL }, PMUKIT_EFILTER, 0 },
		{ CBOX, { .flags = PMUKIT_EXCLUDE_GUEST }, PMUKIT_EFILTER, 0 },
		{ CBOX, { .flags = PMUKIT_BATCH_SAMPLES }, PMUKIT_EINVAL, 0 },
		{ CBOX, { .period = 1 }, PMUKIT_EPERIOD, 0 },
		{ CBOX, { .cpu = RIG_CPUS_A_PACKAGE }, PMUKIT_EINVAL, 0 },
		{ CBOX, { .config = 0x530000 }, PMUKIT_ECONFIG, 0x530000 },
		{ CBOX, { .config = 0xFF }, PMUKIT_ENOEVENT, 0 },
		{ CBOX, { .config1 = 0x1000003E0 }, PMUKIT_EEXTRA, 0x1000003E0 },
		{ CBOX, { .config2 = 4 }, PMUKIT_EEXTRA, 4 },
		{ "uncore_ubox", { .config = 0x3F000000 }, PMUKIT_ECONFIG, 0x20000000 },
		{ "uncore_pcu", { .config = 0xC180 }, PMUKIT_ECONFIG, 0x100 },
		{ "uncore_imc_0", { .config1 = 1 }, PMUKIT_EEXTRA, 1 },
	};
	struct rig *rig = rig_open("sandybridge-ep", NULL);
	struct pmukit_uncore_event event, before;

	memset(&event, 0xA5, sizeof(event));
	before = event;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct pmukit_uncore_refusal why = { .size = sizeof(why) };
		struct pmukit_uncore_attr attr = cases[i].attr;

		attr.size = sizeof(attr);
		attr.pmu = rig_pmu(rig, cases[i].pmu);
		assert_int_equal(
			-pmukit_uncore_event_open(rig->board.driver, &event, &attr, NULL, &why),
			cases[i].error);
		assert_int_equal(why.error, cases[i].error);
		assert_int_equal(why.bits, cases[i].bits);
		assert_ptr_equal(why.event, &event);
		assert_memory_equal(&event, &before, sizeof(event));
	}
	assert_int_equal(rig->nr_accesses, 0);
	rig_close(rig);
}

TEST(calls_in_the_wrong_state_are_refused)
{
	struct rig *rig = rig_open("sandybridge-ep", NULL);
	struct pmukit_uncore_attr attr = { sizeof(attr), rig_pmu(rig, CBOX), .config = FREE_CODE };
	struct pmukit_uncore_event *leader = rig_event(rig, CBOX, attr, NULL);
	struct pmukit_uncore_event *member = rig_event(rig, CBOX, attr, leader);

	assert_int_equal(rig_refusal(rig, CBOX, attr, member), PMUKIT_ESTATE);
	assert_int_equal(rig_refusal(rig, CBOX, ATTR(.flags = PMUKIT_PINNED), leader),
			 PMUKIT_EINVAL);
	assert_int_equal(rig_refusal(rig, "uncore_cbox_1", attr, leader), PMUKIT_EINVAL);
	assert_int_equal(pmukit_uncore_event_open(rig->board.driver, member, &attr, leader, NULL),
			 -PMUKIT_ESTATE);
	assert_int_equal(pmukit_uncore_event_open(rig->board.driver, leader, &attr, leader, NULL),
			 -PMUKIT_ESTATE);
	assert_int_equal(pmukit_uncore_group_add(member, NULL), -PMUKIT_ESTATE);
	assert_int_equal(pmukit_uncore_group_remove(leader), -PMUKIT_ESTATE);
	assert_int_equal(pmukit_uncore_event_close(leader), -PMUKIT_ESTATE);
	add(leader);
	assert_int_equal(pmukit_uncore_group_add(leader, NULL), -PMUKIT_ESTATE);
	assert_int_equal(pmukit_uncore_group_remove(member), -PMUKIT_ESTATE);
	assert_int_equal(pmukit_uncore_event_close(member), -PMUKIT_ESTATE);
	assert_int_equal(rig_refusal(rig, CBOX, attr, leader), PMUKIT_ESTATE);

	assert_int_equal(pmukit_uncore_cpu_online(rig->board.driver, 0), -PMUKIT_ESTATE);
	rig_offline(rig, 1);
	assert_int_equal(pmukit_uncore_cpu_offline(rig->board.driver, 1), -PMUKIT_ESTATE);
	rig_close(rig);
}

TEST(unknown_cpus_pmus_and_names_are_refused)
{
	static const char *const names[] = { "", "uncore_cbox", "uncore_cbox_00", "uncore_ha_0" };
	struct rig *rig = rig_open("sandybridge-ep", NULL);

	assert_int_equal(pmukit_uncore_cpu_online(rig->board.driver, rig->board.nr_cpus),
			 -PMUKIT_EINVAL);
	assert_int_equal(pmukit_uncore_cpu_offline(rig->board.driver, UINT32_MAX), -PMUKIT_EINVAL);
	assert_int_equal(pmukit_uncore_timer(rig->board.driver, rig->board.nr_cpus),
			 -PMUKIT_EINVAL);
	assert_int_equal(pmukit_uncore_owner(rig->board.driver, 0, rig->board.nr_cpus),
			 -PMUKIT_EINVAL);
	assert_int_equal(pmukit_uncore_owner(rig->board.driver, UINT32_MAX, 0), -PMUKIT_ENOEVENT);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		assert_int_equal(pmukit_uncore_find(rig->board.driver, names[i]), -PMUKIT_ENOEVENT);
	rig_close(rig);
}

TEST(a_closed_member_can_be_freed_and_its_counter_used_again)
{
	struct rig *rig = rig_open("sandybridge-ep", NULL);
	struct pmukit_uncore_attr attr = { sizeof(attr), rig_pmu(rig, CBOX), .config = 0x11 };
	struct pmukit_uncore_event *leader = rig_event(rig, CBOX, ATTR(.config = FREE_CODE), NULL);
	struct pmukit_uncore_event *member = malloc(sizeof(*member)), *last;

	assert_int_equal(pmukit_uncore_event_open(rig->board.driver, member, &attr, leader, NULL),
			 0);
	last = rig_event(rig, CBOX, ATTR(.config = 0x1B), leader);
	assert_int_equal(pmukit_uncore_event_close(member), 0);
	free(member);
	member = rig_event(rig, CBOX, attr, leader);
	add(leader);
	assert_int_equal(counter_of(member), 0);
	assert_int_equal(counter_of(last), 2);
	rig_close(rig);
}

TEST(structs_from_older_and_newer_callers_work)
{
	struct rig *rig = rig_open("sandybridge-ep", NULL);
	struct {
		struct pmukit_uncore_attr attr;
		uint64_t later;
	} newer = { { sizeof(newer), rig_pmu(rig, CBOX), .config = FREE_CODE, .period = 1 }, 0 };
	struct pmukit_uncore_reading reading = { .size = 16, .enabled_ns = 77 };
	struct pmukit_uncore_refusal bad_why = { .size = 3 };
	struct pmukit_uncore_info bad_info = { 0 };
	struct pmukit_uncore_event event;

	newer.attr.size = offsetof(struct pmukit_uncore_attr, config1);
	assert_int_equal(
		pmukit_uncore_event_open(rig->board.driver, &event, &newer.attr, NULL, NULL), 0);
	newer.attr.size = sizeof(newer);
	newer.attr.period = 0;
	assert_int_equal(
		pmukit_uncore_event_open(rig->board.driver, &event, &newer.attr, NULL, NULL), 0);
	assert_int_equal(
		pmukit_uncore_event_open(rig->board.driver, &event, &newer.attr, NULL, &bad_why),
		-PMUKIT_ESIZE);
	newer.later = 1;
	assert_int_equal(
		pmukit_uncore_event_open(rig->board.driver, &event, &newer.attr, NULL, NULL),
		-PMUKIT_ESIZE);
	assert_int_equal(pmukit_uncore_group_add(&event, &bad_why), -PMUKIT_ESIZE);
	assert_int_equal(pmukit_uncore_group_why(&event, &bad_why), -PMUKIT_ESIZE);
	assert_int_equal(pmukit_uncore_describe(rig->board.driver, 0, &bad_info), -PMUKIT_ESIZE);

	add(&event);
	rig_inject(rig, CBOX, newer.attr, 5);
	assert_int_equal(pmukit_uncore_event_read(&event, &reading), 0);
	assert_int_equal(reading.count, 5);
	assert_int_equal(reading.enabled_ns, 77);
	reading.size = 0;
	assert_int_equal(pmukit_uncore_event_read(&event, &reading), -PMUKIT_ESIZE);
	rig_close(rig);
}

TEST(the_probe_refuses_bad_storage_hosts_and_topologies)
{
	const struct pmukit_uncore_config *bad[] = {
		CONFIG(.flags = 1U << 31),
		CONFIG(.nr_cpus = PMUKIT_UNCORE_MAX_CPUS + 1),
		CONFIG(.nr_cpus = 2, .probe_cpu = 2),
		CONFIG(.pci_segments = 1 << PMUKIT_UNCORE_MAX_SEGMENTS),
		CONFIG(.package_of = (const uint32_t[]){ PMUKIT_UNCORE_MAX_PACKAGES }),
		CONFIG(.nr_cpus = 2, .l3_of = (const uint32_t[]){ 0, 2 }),
	};
	struct rig *rig = rig_open("nehalem", NULL);
	uint64_t size = pmukit_uncore_size(NULL);
	struct pmukit_uncore *uncore = rig_allocate(rig, size);
	struct pmukit_uncore_host host = rig->host;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		assert_int_equal(pmukit_uncore_size(bad[i]), 0);
		assert_int_equal(pmukit_uncore_probe(uncore, size, &host, rig, bad[i]),
				 -PMUKIT_EINVAL);
	}
	assert_int_equal(pmukit_uncore_size(&(struct pmukit_uncore_config){ 0 }), 0);
	assert_int_equal(pmukit_uncore_probe(uncore, size - 1, &host, rig, NULL), -PMUKIT_ESIZE);
	assert_int_equal(pmukit_uncore_probe((void *)((char *)uncore + 4), size, &host, rig, NULL),
			 -PMUKIT_EINVAL);
	assert_int_equal(pmukit_uncore_probe(uncore, size, &host, rig, NULL), 0);
	host.write_pci = NULL;
	assert_int_equal(pmukit_uncore_probe(uncore, size, &host, rig, NULL), -PMUKIT_EINVAL);
	host = rig->host;
	host.set_timer = NULL;
	assert_int_equal(pmukit_uncore_probe(uncore, size, &host, rig, NULL), -PMUKIT_EINVAL);
	rig_close(rig);
}

static void lying_cpuid(void *context, uint32_t cpu, uint32_t leaf, uint32_t subleaf,
			uint32_t registers[4])
{
	real_cpuid(context, cpu, leaf, subleaf, registers);
	if (leaf == lie.leaf)
		registers[lie.which] ^= lie.flip;
}

static void tell_the_lie(struct pmukit_uncore_host *host)
{
	real_cpuid = host->cpuid;
	host->cpuid = lying_cpuid;
}

TEST(unknown_parts_and_guests_have_no_uncore)
{
	static const struct {
		const char *part;
		struct lie lie;
		uint32_t flags;
		int error;
	} cases[] = {
		{ "skylake-sp", { 1, 2, 1U << 31 }, 0, -PMUKIT_ENOPMU },
		{ "skylake-sp", { 1, 2, 1U << 31 }, PMUKIT_UNCORE_IN_GUEST, 0 },
		{ "skylake-sp", { 1, 0, 0xB0 }, 0, -PMUKIT_ENOPMU },	      /* model 0x5E */
		{ "skylake-sp", { 0, 1, 1 }, 0, -PMUKIT_ENOPMU },	      /* another vendor */
		{ "fam15h", { 1, 0, 0x100000 }, 0, -PMUKIT_ENOPMU },	      /* family 16h */
		{ "fam15h", { 0x80000001, 2, 1U << 24 }, 0, -PMUKIT_ENOPMU }, /* no counters */
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct rig_options options = { .driver.flags = cases[i].flags,
					       .edit_host = tell_the_lie };
		struct rig *rig;

		lie = cases[i].lie;
		rig = rig_try_open(cases[i].part, &options);
		assert_int_equal(rig->probe_error, cases[i].error);
		rig_close(rig);
	}
}

TEST(packages_that_the_configuration_leaves_out_are_ignored)
{
	struct rig *rig = rig_open_packages("skylake-sp", 4);
	uint64_t size = pmukit_uncore_size(NULL);
	struct pmukit_uncore *uncore = rig_allocate(rig, size);

	assert_int_equal(pmukit_uncore_probe(uncore, size, &rig->host, rig, NULL), 0);
	assert_int_equal(pmukit_uncore_find(uncore, "uncore_m3upi_2"),
			 rig_pmu(rig, "uncore_m3upi_2"));
	rig_close(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_refusal_names_its_cause_and_changes_nothing),
		cmocka_unit_test(calls_in_the_wrong_state_are_refused),
		cmocka_unit_test(unknown_cpus_pmus_and_names_are_refused),
		cmocka_unit_test(a_closed_member_can_be_freed_and_its_counter_used_again),
		cmocka_unit_test(structs_from_older_and_newer_callers_work),
		cmocka_unit_test(the_probe_refuses_bad_storage_hosts_and_topologies),
		cmocka_unit_test(unknown_parts_and_guests_have_no_uncore),
		cmocka_unit_test(packages_that_the_configuration_leaves_out_are_ignored),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
