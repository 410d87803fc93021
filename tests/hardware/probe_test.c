/* SPDX-License-Identifier: MIT */
/* What `probe` says of a machine, and that `stat --hardware` stops at the same obstacles. */
#include "machine.h"

#include <errno.h>

static void assert_obstacle(const char *kind, const char *text)
{
	assert_int_equal(machine_run("probe"), 0);
	assert_says("--hardware cannot run here:");
	assert_says(text);
	assert_int_equal(machine_run("probe -j"), 0);
	assert_says("{\"ready\" : false, \"obstacles\" : [{\"kind\" : ");
	assert_says(kind);
	assert_int_equal(machine_run("stat --hardware echo ran"), 125);
	assert_says(text);
	assert_null(strstr(machine->output, "ran\n"));
	assert_int_equal(machine->nr_opened_for_writing, 0);
}

TEST(a_ready_machine_is_described_without_a_write)
{
	machine_boot("skylake-sp");
	machine_start_watchdog();
	machine_set_msr(2, PERFEVTSEL + 1, 0x5300C0);
	machine_set_file("/sys/kernel/security/lockdown", "[none] integrity confidentiality");
	assert_int_equal(machine_run("probe"), 0);
	assert_says("GenuineIntel-6-55-4\nCPUs         0-3, in 2 packages\nHypervisor   none\n");
	assert_says("skylake-sp on CPUs 0-3: 4 general and 3 fixed counters of 48 bits\n"
		    "  Facilities PEBS, LBR\n  In use     general 1, fixed 1\n");
	assert_says(" 6 uncore_imc,");
	assert_says("Watchdog     on");
	assert_says("--hardware can run here.\n");
	machine_run("probe -j");
	assert_says("{\"ready\" : true, \"obstacles\" : [], ");
	assert_says(
		"\"facilities\" : [\"pebs\", \"lbr\"], \"in-use\" : [\"general 1\", \"fixed 1\"]");
	assert_int_equal(machine->nr_opened_for_writing, 0);
}

TEST(a_hybrid_shows_both_types_of_core)
{
	machine_boot("alderlake-p");
	machine_set_cpu(2, "alderlake-e", 0);
	machine_set_cpu(3, "alderlake-e", 0);
	machine_run("probe");
	assert_says("alderlake-p on CPUs 0-1: 8 general and 4 fixed");
	assert_says("alderlake-e on CPUs 2-3: 6 general and 3 fixed");

	for (uint32_t cpu = 0; cpu < CPUS; cpu++)
		machine_set_cpu(cpu, cpu ? "skylake" : "icelake", 0xF06F0);
	machine_run("probe");
	assert_says("intel on CPUs 0: 8 general");
	assert_says("intel on CPUs 1-3: 4 general");
}

TEST(arrow_lake_h_shows_three_types_of_core)
{
	machine_boot("arrowlake-p");
	for (uint32_t cpu = 0; cpu < CPUS; cpu++)
		machine_set_cpu(cpu,
				cpu % 2 ? "arrowlake-e"
				: cpu	? "meteorlake-e"
					: "arrowlake-p",
				0xC0652);
	machine_run("probe");
	assert_says("arrowlake-p on CPUs 0: 10 general and 4 fixed");
	assert_says("arrowlake-e on CPUs 1,3: 8 general and 6 fixed");
	assert_says("meteorlake-e on CPUs 2: 8 general and 3 fixed");
}

TEST(a_cpu_without_a_pmu_is_blamed_on_its_hypervisor_if_it_has_one)
{
	machine_boot("fam15h");
	machine_set_cpu(0, "fam15h", 0x100F00);
	assert_obstacle("\"cpu\"", "no PMU that the driver can program");
	machine->in_guest = true;
	assert_obstacle("\"hypervisor\"", "the hypervisor (KVM) hides the PMU");
}

TEST(a_missing_module_is_named)
{
	machine_boot("zen3");
	machine->msr_error = ENOENT;
	assert_obstacle("\"module\"",
			"there is no /dev/cpu/0/msr; load its module with `modprobe msr`");
	machine_set_file("/sys/class/msr", "");
	assert_obstacle("\"module\"", "in a container");

	machine_boot("zen3");
	machine_set_file("/sys/module/msr/parameters/allow_writes", "off");
	assert_obstacle("\"module\"", "the msr module refuses writes");
}

TEST(missing_permission_is_named_and_the_counters_still_described)
{
	machine_boot("zen3");
	machine->msr_write_error = EACCES;
	assert_obstacle("\"permission\"", "cannot write to /dev/cpu/0/msr (Permission denied)");
	machine->msr_error = EPERM;
	assert_obstacle("\"permission\"", "it takes root, with CAP_SYS_RAWIO");
	machine_run("probe");
	assert_says("6 general and 0 fixed counters of 48 bits\nUncore       unknown");
}

TEST(lockdown_is_named)
{
	machine_boot("icelake");
	machine_set_file("/sys/kernel/security/lockdown", "none [integrity] confidentiality");
	assert_obstacle("\"lockdown\"", "locked down (integrity)");
}

TEST(boxes_out_of_reach_are_left_out_and_the_rest_counts)
{
	machine_boot("sandybridge");
	machine->memory_error = EPERM;
	machine_run("probe");
	assert_says("2 uncore_cbox, 1 uncore_arb\n  Left out   cannot map 0x");
	assert_int_equal(machine_run("stat --hardware -e uncore_imc/data_reads/"), 129);
	assert_says("of /dev/mem: Operation not permitted");
	assert_int_equal(machine_run("stat --hardware -x, -e unc_arb_trk_requests.all"), 0);
	assert_int_equal(count_of("unc_arb_trk_requests.all"), MILLION * LINES_READ);

	machine_boot("skylake-sp");
	machine->pci_visible = 64;
	machine_run("probe");
	assert_says("none within reach");
	assert_says("only root sees that far");
}

TEST(a_guests_counters_must_prove_that_they_count)
{
	for (int dead = 0; dead < 2; dead++) {
		machine_boot("zen3");
		machine->in_guest = machine->access_costs_an_instruction = true;
		machine->counters_are_dead = dead;
		assert_int_equal(machine_run("stat --hardware -x, -e branches"), dead ? 125 : 0);
		assert_says(dead ? "shows counters, but they do not count" : "100000000,,branches");
		assert_restored();
	}
}

TEST(bad_usage_is_refused)
{
	machine_boot("zen3");
	assert_int_equal(machine_run("probe --jsno"), 129);
	assert_int_equal(machine_run("probe now"), 129);
	assert_says("takes no argument");
}

TEST(it_lists_the_boxes_of_a_discovery_table_or_says_why_there_is_none)
{
	machine_boot("graniterapids");
	assert_int_equal(machine_run("probe"), 0);
	assert_says("128 uncore_cha, 8 uncore_iio");
	assert_says("12 uncore_imc, 4 uncore_upi, 12 uncore_b2cmi, 4 uncore_b2upi\n");
	assert_int_equal(machine->nr_writes, 0);

	machine_boot("sapphirerapids");
	machine->memory_error = EPERM;
	machine_run("probe");
	assert_says("Left out   cannot map 0xfb800000 of /dev/mem");

	machine_boot("sapphirerapids");
	machine_set_file("/sys/devices/system/cpu/cpu3/topology/physical_package_id", "2");
	machine_run("probe");
	assert_says("Left out   a package has no discovery table");
	assert_int_not_equal(machine_run("stat --hardware -e uncore_imc/cas_count_read/"), 0);
	assert_says("uncore boxes are left out: a package has no discovery table");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_ready_machine_is_described_without_a_write),
		cmocka_unit_test(a_hybrid_shows_both_types_of_core),
		cmocka_unit_test(arrow_lake_h_shows_three_types_of_core),
		cmocka_unit_test(a_cpu_without_a_pmu_is_blamed_on_its_hypervisor_if_it_has_one),
		cmocka_unit_test(a_missing_module_is_named),
		cmocka_unit_test(missing_permission_is_named_and_the_counters_still_described),
		cmocka_unit_test(lockdown_is_named),
		cmocka_unit_test(boxes_out_of_reach_are_left_out_and_the_rest_counts),
		cmocka_unit_test(a_guests_counters_must_prove_that_they_count),
		cmocka_unit_test(bad_usage_is_refused),
		cmocka_unit_test(it_lists_the_boxes_of_a_discovery_table_or_says_why_there_is_none),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
