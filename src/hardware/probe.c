/* SPDX-License-Identifier: MIT */
/* Asks CPUID, the MSR device and the kernel's settings, and names each obstacle with its cure. */
#include "hardware/probe.h"

#include "base/array.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define HYPERVISOR_BIT	(UINT32_C(1) << 31)
#define LEAF_HYPERVISOR 0x40000000
#define LEAF_EXTENDED	0x80000000
#define LEAF_NAME	0x80000002
#define NAME_LEAVES	3

struct onlooker {
	struct devices *devices;
	uint32_t cpu;
};

void survey_add_obstacle(struct survey *survey, const char *kind, const char *format, ...)
{
	struct survey_obstacle *obstacle = &survey->obstacles[survey->nr_obstacles++];
	va_list arguments;

	obstacle->kind = kind;
	va_start(arguments, format);
	vsnprintf(obstacle->text, sizeof(obstacle->text), format, arguments);
	va_end(arguments);
}

static void host_cpuid(void *context, uint32_t leaf, uint32_t subleaf, uint32_t registers[4])
{
	const struct onlooker *onlooker = context;

	devices_cpuid(onlooker->devices, onlooker->cpu, leaf, subleaf, registers);
}

/* A register that cannot be read gives 0, which hides a facility and is no failure here. */
static uint64_t host_read_msr(void *context, uint32_t msr)
{
	const struct onlooker *onlooker = context;
	bool was_sound = !onlooker->devices->error[0];
	uint64_t value;

	devices_read(onlooker->devices, &(struct place){ IN_MSR, onlooker->cpu, msr, 8, false },
		     &value);
	if (was_sound)
		onlooker->devices->error[0] = '\0';
	return value;
}

static void host_write_msr(void *context, uint32_t msr, uint64_t value)
{
	(void)context;
	(void)msr;
	(void)value;
}

static uint64_t host_now_ns(void *context)
{
	(void)context;
	return 0;
}

static void name_hypervisor(struct survey *survey, struct onlooker *onlooker)
{
	static const char *const names[][2] = {
		{ "KVMKVMKVM", "KVM" },	      { "Microsoft Hv", "Hyper-V" },
		{ "VMwareVMware", "VMware" }, { "XenVMMXenVMM", "Xen" },
		{ "TCGTCGTCGTCG", "QEMU" },   { "VBoxVBoxVBox", "VirtualBox" },
		{ "bhyve bhyve ", "bhyve" },  { "", "unnamed" },
	};
	char signature[13] = "";
	const char *name = signature;
	uint32_t registers[4];

	host_cpuid(onlooker, LEAF_HYPERVISOR, 0, registers);
	memcpy(signature, &registers[1], sizeof(signature) - 1);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcmp(signature, names[i][0]) == 0)
			name = names[i][1];
	snprintf(survey->hypervisor, sizeof(survey->hypervisor), "%s", name);
}

static void identify(struct survey *survey, struct onlooker *onlooker)
{
	char name[sizeof(survey->name)] = "";
	uint32_t registers[4];

	host_cpuid(onlooker, 0, 0, registers);
	memcpy(survey->vendor, (uint32_t[]){ registers[1], registers[3], registers[2] },
	       sizeof(survey->vendor) - 1);
	host_cpuid(onlooker, 1, 0, registers);
	survey->family = registers[0] >> 8 & 0xF;
	if (survey->family == 0xF)
		survey->family += registers[0] >> 20 & 0xFF;
	survey->model = (registers[0] >> 4 & 0xF) | (registers[0] >> 12 & 0xF0);
	survey->stepping = registers[0] & 0xF;
	if (registers[2] & HYPERVISOR_BIT)
		name_hypervisor(survey, onlooker);
	host_cpuid(onlooker, LEAF_EXTENDED, 0, registers);
	if (registers[0] < LEAF_NAME + NAME_LEAVES - 1)
		return;
	for (uint32_t i = 0; i < NAME_LEAVES; i++) {
		host_cpuid(onlooker, LEAF_NAME + i, 0, registers);
		memcpy(name + i * sizeof(registers), registers, sizeof(registers));
	}
	for (size_t end = strlen(name); end && name[end - 1] == ' '; end--)
		name[end - 1] = '\0';
	snprintf(survey->name, sizeof(survey->name), "%s", name + strspn(name, " "));
}

static void find_pmu(struct survey *survey, struct onlooker *onlooker)
{
	static const struct pmukit_host host = {
		.size = sizeof(host),
		.cpuid = host_cpuid,
		.read_msr = host_read_msr,
		.write_msr = host_write_msr,
		.now_ns = host_now_ns,
	};
	struct pmukit_cpu driver;

	survey->pmu.size = sizeof(survey->pmu);
	survey->has_pmu = !pmukit_cpu_probe(&driver, &host, onlooker, NULL) &&
			  !pmukit_cpu_describe(&driver, &survey->pmu);
	if (!survey->has_pmu && survey->hypervisor[0])
		survey_add_obstacle(
			survey, "hypervisor",
			"the hypervisor (%s) hides the PMU; use a bare-metal machine, or a "
			"guest with a virtual PMU",
			survey->hypervisor);
	else if (!survey->has_pmu)
		survey_add_obstacle(survey, "cpu", "%s", pmukit_strerror(PMUKIT_ENOPMU));
}

static void try_device(struct survey *survey, const struct system *system, uint32_t cpu)
{
	char path[DEVICE_PATH_SIZE];
	int descriptor = system_open(
		system, devices_path(&(struct place){ .space = IN_MSR, .unit = cpu }, path),
		O_RDONLY);
	int error = descriptor < 0 ? errno : 0;

	survey->read_error = error;
	if (!error) {
		system->close(descriptor);
		error = system_access(system, path, W_OK) ? errno : 0;
	}
	if (error == ENOENT && !system_access(system, "/sys/class/msr", F_OK))
		survey_add_obstacle(
			survey, "module",
			"the msr module is loaded, but there is no %s; in a container, pass "
			"the devices of /dev/cpu in",
			path);
	else if (error == ENOENT || error == ENXIO || error == ENODEV)
		survey_add_obstacle(survey, "module",
				    "there is no %s; load its module with `modprobe msr`", path);
	else if (error)
		survey_add_obstacle(survey, "permission",
				    "cannot %s %s (%s); it takes root, with CAP_SYS_RAWIO",
				    survey->read_error ? "open" : "write to", path,
				    strerror(error));
}

static void read_settings(struct survey *survey, const struct system *system)
{
	char line[128];
	const char *chosen;

	system_read_line(system, "/sys/kernel/security/lockdown", line, sizeof(line));
	chosen = strchr(line, '[');
	if (chosen)
		snprintf(survey->lockdown, sizeof(survey->lockdown), "%.*s",
			 (int)strcspn(chosen + 1, "]"), chosen + 1);
	if (chosen && strcmp(survey->lockdown, "none") != 0)
		survey_add_obstacle(
			survey, "lockdown",
			"the kernel is locked down (%s), which forbids writing registers; "
			"boot without lockdown, which Secure Boot often turns on",
			survey->lockdown);

	system_read_line(system, "/sys/module/msr/parameters/allow_writes", line, sizeof(line));
	if (strcmp(line, "off") == 0)
		survey_add_obstacle(survey, "module",
				    "the msr module refuses writes; write `on` to "
				    "/sys/module/msr/parameters/allow_writes");

	system_read_line(system, "/proc/sys/kernel/nmi_watchdog", line, sizeof(line));
	survey->watchdog = strcmp(line, "1") == 0;
}

bool survey_take(struct survey *survey, struct devices *devices, uint32_t cpu)
{
	struct onlooker onlooker = { devices, cpu };

	memset(survey, 0, sizeof(*survey));
	identify(survey, &onlooker);
	find_pmu(survey, &onlooker);
	try_device(survey, devices->system, cpu);
	read_settings(survey, devices->system);
	return !devices->error[0];
}

bool survey_take_anywhere(struct survey *survey, struct devices *devices,
			  const struct cpu_list *cpus)
{
	uint32_t registers[4];

	for_each_listed_cpu(cpu, cpus)
		if (devices->system->cpuid(cpu, 0, 0, registers) == 0)
			return survey_take(survey, devices, cpu);
	return survey_take(survey, devices, cpu_list_next(cpus, 0));
}
