/* SPDX-License-Identifier: MIT */
/* Asks CPUID, the MSR device and the kernel's settings, and names each obstacle with its cure. */
#include "hardware/probe.h"

#include "base/array.h"
#include "util/names.h"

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

/* The context of a host that only reads. */
struct probed_cpu {
	struct devices *devices;
	uint32_t cpu;
};

void probe_add_obstacle(struct machine_probe *probe, const char *kind, const char *format, ...)
{
	struct probe_obstacle *obstacle = &probe->obstacles[probe->nr_obstacles++];
	va_list arguments;

	obstacle->kind = kind;
	va_start(arguments, format);
	vsnprintf(obstacle->text, sizeof(obstacle->text), format, arguments);
	va_end(arguments);
}

static void host_cpuid(void *context, uint32_t leaf, uint32_t subleaf, uint32_t registers[4])
{
	const struct probed_cpu *probed = context;

	devices_cpuid(probed->devices, probed->cpu, leaf, subleaf, registers);
}

/* A register that cannot be read gives 0, which hides a facility and is no failure here. */
static uint64_t host_read_msr(void *context, uint32_t msr)
{
	const struct probed_cpu *probed = context;
	bool was_sound = !error_is_set(&probed->devices->error);
	uint64_t value;

	devices_read(probed->devices,
		     &(struct device_register){ IN_MSR, probed->cpu, msr, 8, false }, &value);
	if (was_sound)
		probed->devices->error.message[0] = '\0';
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

static void name_hypervisor(struct machine_probe *probe, struct probed_cpu *probed)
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

	host_cpuid(probed, LEAF_HYPERVISOR, 0, registers);
	memcpy(signature, &registers[1], sizeof(signature) - 1);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcmp(signature, names[i][0]) == 0)
			name = names[i][1];
	snprintf(probe->hypervisor, sizeof(probe->hypervisor), "%s", name);
}

static void identify(struct machine_probe *probe, struct probed_cpu *probed)
{
	char name[sizeof(probe->name)] = "";
	uint32_t leaf_0[4], registers[4];

	host_cpuid(probed, 0, 0, leaf_0);
	host_cpuid(probed, 1, 0, registers);
	cpu_id_decode(&probe->id, leaf_0, registers[0]);
	if (registers[2] & HYPERVISOR_BIT)
		name_hypervisor(probe, probed);
	host_cpuid(probed, LEAF_EXTENDED, 0, registers);
	if (registers[0] < LEAF_NAME + NAME_LEAVES - 1)
		return;
	for (uint32_t i = 0; i < NAME_LEAVES; i++) {
		host_cpuid(probed, LEAF_NAME + i, 0, registers);
		memcpy(name + i * sizeof(registers), registers, sizeof(registers));
	}
	snprintf(probe->name, sizeof(probe->name), "%s", name_trim(name));
}

static void find_pmu(struct machine_probe *probe, struct probed_cpu *probed)
{
	static const struct pmukit_host host = {
		.size = sizeof(host),
		.cpuid = host_cpuid,
		.read_msr = host_read_msr,
		.write_msr = host_write_msr,
		.now_ns = host_now_ns,
	};
	struct pmukit_cpu driver;

	probe->pmu.size = sizeof(probe->pmu);
	probe->has_pmu = !pmukit_cpu_probe(&driver, &host, probed, NULL) &&
			 !pmukit_cpu_describe(&driver, &probe->pmu);
	probe->id.e_core = probe->has_pmu && part_is_e_core(probe->pmu.part);
	if (!probe->has_pmu && probe->hypervisor[0])
		probe_add_obstacle(
			probe, "hypervisor",
			"the hypervisor (%s) hides the PMU; use a bare-metal machine, or a "
			"guest with a virtual PMU",
			probe->hypervisor);
	else if (!probe->has_pmu)
		probe_add_obstacle(probe, "cpu", "%s", pmukit_strerror(PMUKIT_ENOPMU));
}

static void try_device(struct machine_probe *probe, const struct system *system, uint32_t cpu)
{
	char path[DEVICE_PATH_SIZE];
	int descriptor = system->open(
		devices_path(&(struct device_register){ .space = IN_MSR, .unit = cpu }, path),
		O_RDONLY);
	int error = descriptor < 0 ? errno : 0;

	probe->read_error = error;
	if (!error) {
		system->close(descriptor);
		error = system->access(path, W_OK) ? errno : 0;
	}
	if (error == ENOENT && !system->access("/sys/class/msr", F_OK))
		probe_add_obstacle(
			probe, "module",
			"the msr module is loaded, but there is no %s; in a container, pass "
			"the devices of /dev/cpu in",
			path);
	else if (error == ENOENT || error == ENXIO || error == ENODEV)
		probe_add_obstacle(probe, "module",
				   "there is no %s; load its module with `modprobe msr`", path);
	else if (error)
		probe_add_obstacle(probe, "permission",
				   "cannot %s %s (%s); it takes root, with CAP_SYS_RAWIO",
				   probe->read_error ? "open" : "write to", path, strerror(error));
}

static void read_settings(struct machine_probe *probe, const struct system *system)
{
	char line[128];
	const char *chosen;

	system_read_line(system, "/sys/kernel/security/lockdown", line, sizeof(line));
	chosen = strchr(line, '[');
	if (chosen)
		snprintf(probe->lockdown, sizeof(probe->lockdown), "%.*s",
			 (int)strcspn(chosen + 1, "]"), chosen + 1);
	if (chosen && strcmp(probe->lockdown, "none") != 0)
		probe_add_obstacle(
			probe, "lockdown",
			"the kernel is locked down (%s), which forbids writing registers; "
			"boot without lockdown, which Secure Boot often turns on",
			probe->lockdown);

	system_read_line(system, "/sys/module/msr/parameters/allow_writes", line, sizeof(line));
	if (strcmp(line, "off") == 0)
		probe_add_obstacle(probe, "module",
				   "the msr module refuses writes; write `on` to "
				   "/sys/module/msr/parameters/allow_writes");

	system_read_line(system, "/proc/sys/kernel/nmi_watchdog", line, sizeof(line));
	probe->watchdog = strcmp(line, "1") == 0;
}

bool probe_machine(struct machine_probe *probe, struct devices *devices, uint32_t cpu)
{
	struct probed_cpu probed = { devices, cpu };

	memset(probe, 0, sizeof(*probe));
	identify(probe, &probed);
	find_pmu(probe, &probed);
	try_device(probe, devices->system, cpu);
	read_settings(probe, devices->system);
	return !error_is_set(&devices->error);
}

bool probe_machine_anywhere(struct machine_probe *probe, struct devices *devices,
			    const struct cpu_list *cpus)
{
	uint32_t registers[4];

	for_each_listed_cpu(cpu, cpus)
		if (devices->system->cpuid(cpu, 0, 0, registers) == 0)
			return probe_machine(probe, devices, cpu);
	return probe_machine(probe, devices, cpu_list_next(cpus, 0));
}
