/* SPDX-License-Identifier: MIT */
/* The rig notices an access from a CPU that may not make it. The test plays a wayward driver. */
#include "rig.h"

#define CBOX_CONTROL 0xd10
#define IMC_CONTROL  0xd8

static struct rig *open_lenient(const char *part)
{
	struct rig *rig = rig_open_packages(part, 2);

	rig->allow_trespass = true;
	return rig;
}

TEST(only_the_owner_may_write_and_its_package_may_read)
{
	struct rig *rig = open_lenient("sandybridge-ep");

	rig->host.write_msr(rig, 0, CBOX_CONTROL, 0);
	rig->board.cpu = 1;
	rig->host.read_msr(rig, 1, CBOX_CONTROL);
	assert_int_equal(rig->nr_trespasses, 0);
	rig->host.write_msr(rig, 1, CBOX_CONTROL, 0);
	assert_int_equal(rig->nr_trespasses, 1);
	rig_offline(rig, 0);
	rig->host.write_msr(rig, 1, CBOX_CONTROL, 0);
	assert_int_equal(rig->nr_trespasses, 1);
	rig_close(rig);
}

TEST(no_cpu_may_reach_into_another_package)
{
	struct rig *rig = open_lenient("sandybridge-ep");

	rig->host.read_pci(rig, PMUKIT_PCI_ADDRESS(0, 16, 0), IMC_CONTROL);
	assert_int_equal(rig->nr_trespasses, 0);
	rig->host.read_pci(rig, PMUKIT_PCI_ADDRESS(0x40, 16, 0), IMC_CONTROL);
	assert_int_equal(rig->nr_trespasses, 1);
	rig->host.read_msr(rig, RIG_CPU(1, 0), CBOX_CONTROL);
	assert_int_equal(rig->nr_trespasses, 2);
	rig_close(rig);

	rig = open_lenient("icelake-sp");
	rig->board.cpu = RIG_CPU(1, 0);
	rig->host.read_mmio(rig, 0xfba22800, 4);
	assert_int_equal(rig->nr_trespasses, 1);
	rig_close(rig);
}

TEST(an_offline_cpu_may_do_nothing)
{
	struct rig *rig = open_lenient("sandybridge-ep");

	rig_offline(rig, 2);
	rig->host.run_on(rig, 2, NULL, NULL);
	assert_int_equal(rig->nr_trespasses, 1);
	rig->board.cpu = 2;
	rig->host.read_msr(rig, 2, CBOX_CONTROL);
	assert_int_equal(rig->nr_trespasses, 2);
	rig->board.cpu = 0;
	rig_close(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_the_owner_may_write_and_its_package_may_read),
		cmocka_unit_test(no_cpu_may_reach_into_another_package),
		cmocka_unit_test(an_offline_cpu_may_do_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
