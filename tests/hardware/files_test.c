/* SPDX-License-Identifier: MIT */
/* The real file operations, on ordinary files in a directory that stands for the root. */
#include "hardware/topology.h"
#include "support/testing.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define CPU_DIRECTORY "/sys/devices/system/cpu"

static char root[] = "/tmp/pmukit-files-XXXXXX";
static struct system rooted;
static struct devices devices;

static int open_in_root(const char *path)
{
	char whole[256];

	snprintf(whole, sizeof(whole), "%s%s", root, path);
	for (char *slash = whole + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(whole, 0700);
	}
	return open(whole, O_RDWR | O_CREAT, 0600);
}

static void put(const char *path, off_t offset, const void *data, size_t size)
{
	int descriptor = open_in_root(path);

	assert_int_equal(pwrite(descriptor, data, size, offset), size);
	close(descriptor);
}

static void put_text(const char *path, const char *text)
{
	put(path, 0, text, strlen(text));
}

static uint64_t get(const char *path, off_t offset)
{
	int descriptor = open_in_root(path);
	uint64_t value = 0;

	assert_int_equal(pread(descriptor, &value, sizeof(value), offset), sizeof(value));
	close(descriptor);
	return value;
}

static uint64_t read_at(struct device_register reg)
{
	uint64_t value;

	assert_true(devices_read(&devices, &reg, &value));
	return value;
}

TEST(each_space_is_read_and_written_at_its_own_file_offset_and_width)
{
	static const struct {
		const char *path;
		struct device_register reg;
	} cases[] = {
		{ "/dev/cpu/12/msr", { IN_MSR, 12, 0xC0010200, 8, false } },
		{ "/sys/bus/pci/devices/0000:3f:1a.2/config",
		  { IN_PCI, PMUKIT_PCI_ADDRESS(0x3f, 0x1a, 2), 0xD8, 4, true } },
		{ "/dev/mem", { IN_MMIO, 0, 0xFBA22840, 4, true } },
		{ "/dev/mem", { IN_MMIO, 0, 0xFBA23008, 8, true } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct device_register *reg = &cases[i].reg;
		bool wide = reg->bytes == 8;

		put(cases[i].path, (off_t)reg->address, &(uint64_t){ 0x1111111122222222 }, 8);
		assert_int_equal(read_at(*reg), wide ? 0x1111111122222222 : 0x22222222);
		assert_true(devices_write(&devices, reg, 0x3333333344444444));
		assert_int_equal(get(cases[i].path, (off_t)reg->address),
				 wide ? 0x3333333344444444 : 0x1111111144444444);
	}
	devices_close(&devices);
}

TEST(an_absent_function_reads_as_ones_and_an_absent_device_fails)
{
	uint64_t value;

	put_text("/sys/class/pci_bus/0000:05/uevent", "\n");
	put("/sys/bus/pci/devices/0000:05:00.1/config", 0, &(uint32_t){ 0x12348086 }, 4);
	assert_int_equal(read_at((struct device_register){ IN_PCI, 0x501, 0, 4, true }),
			 0x12348086);
	assert_int_equal(read_at((struct device_register){ IN_PCI, 0x502, 0, 4, true }),
			 UINT32_MAX);
	assert_int_equal(read_at((struct device_register){ IN_PCI, 0x601, 0, 4, true }),
			 UINT32_MAX);
	assert_false(devices_read(&devices, &(struct device_register){ IN_MSR, 7, 0x38F, 8, false },
				  &value));
	assert_string_equal(
		devices.error.message,
		"cannot read register 0x38f in /dev/cpu/7/msr: No such file or directory");
	devices.error.message[0] = '\0';
}

TEST(more_cpus_than_descriptors_can_be_read)
{
	char path[32];
	int next;

	for (uint32_t cpu = 100; cpu < 700; cpu++) {
		snprintf(path, sizeof(path), "/dev/cpu/%u/msr", cpu);
		put(path, 0x10, &(uint64_t){ cpu }, 8);
		assert_int_equal(read_at((struct device_register){ IN_MSR, cpu, 0x10, 8, false }),
				 cpu);
	}
	next = dup(0);
	assert_in_range(next, 0, 520);
	close(next);
	devices_close(&devices);
}

TEST(the_topology_comes_from_sysfs_with_its_gaps)
{
	static struct topology topology;

	assert_false(topology_read(&topology, &devices));
	devices.error.message[0] = '\0';
	put_text(CPU_DIRECTORY "/online", "0-1,4-5\n");
	put_text(CPU_DIRECTORY "/cpu0/topology/physical_package_id", "-1\n");
	put_text(CPU_DIRECTORY "/cpu1/topology/thread_siblings_list", "0-1\n");
	put_text(CPU_DIRECTORY "/cpu4/topology/physical_package_id", "3\n");
	put_text(CPU_DIRECTORY "/cpu5/topology/physical_package_id", "3\n");
	put_text(CPU_DIRECTORY "/cpu5/cache/index3/shared_cpu_list", "5,69\n");
	assert_true(topology_read(&topology, &devices));
	assert_int_equal(topology.online.count, 4);
	assert_int_equal(topology.nr_packages, 2);
	assert_int_equal(topology.nr_cores, 1);
	assert_memory_equal(topology.package_of, ((uint32_t[]){ 0, 0, 0, 0, 3, 3 }), 24);
	assert_memory_equal(topology.l3_of, ((uint32_t[]){ 0, 0, 0, 0, 4, 5 }), 24);
	assert_memory_equal(topology.core_of, ((uint32_t[]){ 0, 0, 0, 0, 4, 5 }), 24);
}

TEST(a_list_as_people_type_it_reads_like_a_clean_one)
{
	static const char *const good[] = { "0,2-4", "\357\273\2770, 2 - 4\r\n", "4 3 2,,0,",
					    "00,2-3,3-4" };
	static const char *const bad[] = {
		"", ",", "-1", "1-", "1--2", "0x1", "1.5", "8192", "all"
	};
	struct cpu_list list;
	char text[32];

	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		assert_null(cpu_list_parse(&list, good[i]));
		assert_string_equal(cpu_list_text(&list, text, sizeof(text)), "0,2-4");
		assert_int_equal(list.count, 4);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_non_null(cpu_list_parse(&list, bad[i]));
	assert_null(cpu_list_parse(&list, "1000-1001,2000-2001,3000-3001,4000-4001"));
	assert_string_equal(cpu_list_text(&list, text, sizeof(text)), "1000-1001,2000-2001...");
}

TEST(cpuid_runs_on_its_cpu_and_comes_back)
{
	cpu_set_t before, after;
	uint32_t registers[4], last_id = UINT32_MAX, seen = 0;

	assert_int_equal(sched_getaffinity(0, sizeof(before), &before), 0);
	for (uint32_t cpu = 0; cpu < CPU_SETSIZE && seen < 2; cpu++) {
		if (!CPU_ISSET(cpu, &before))
			continue;
		assert_int_equal(linux_system.cpuid(cpu, 1, 0, registers), 0);
		assert_int_not_equal(registers[1] >> 24, last_id);
		last_id = registers[1] >> 24;
		seen++;
	}
	assert_int_equal(linux_system.cpuid(MAX_CPUS - 1, 1, 0, registers), -1);
	sched_getaffinity(0, sizeof(after), &after);
	assert_true(CPU_EQUAL(&before, &after));
}

static const char *in_root(const char *path)
{
	static char whole[PATH_MAX];

	snprintf(whole, sizeof(whole), "%s%s", root, path);
	return whole;
}

static int open_rooted(const char *path, int flags)
{
	return linux_system.open(in_root(path), flags);
}

static int access_rooted(const char *path, int mode)
{
	return linux_system.access(in_root(path), mode);
}

static int make_root(void **state)
{
	(void)state;
	rooted = linux_system;
	rooted.open = open_rooted;
	rooted.access = access_rooted;
	devices.system = &rooted;
	return !mkdtemp(root);
}

static int remove_entry(const char *path, const struct stat *file, int kind, struct FTW *reg)
{
	(void)file;
	(void)kind;
	(void)reg;
	return remove(path);
}

static int remove_root(void **state)
{
	(void)state;
	return nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_space_is_read_and_written_at_its_own_file_offset_and_width),
		cmocka_unit_test(an_absent_function_reads_as_ones_and_an_absent_device_fails),
		cmocka_unit_test(more_cpus_than_descriptors_can_be_read),
		cmocka_unit_test(the_topology_comes_from_sysfs_with_its_gaps),
		cmocka_unit_test(a_list_as_people_type_it_reads_like_a_clean_one),
		cmocka_unit_test(cpuid_runs_on_its_cpu_and_comes_back),
	};

	return cmocka_run_group_tests(tests, make_root, remove_root);
}
