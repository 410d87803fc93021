/* SPDX-License-Identifier: MIT */
/* The driver on the CPU's own registers. This file is a whole port, for counting on one CPU. */
#include "kernel.h"

#include <cpuid.h>
#include <pmukit/pmukit.h>

#define APIC_ADDRESS	     0xfee00000 /* where reset leaves it */
#define APIC_SPURIOUS	     0xf0
#define APIC_SOFTWARE_ENABLE 0x1ff

#define OPCODE_WRMSR 0x300f
#define OPCODE_RDMSR 0x320f

#define TURNS 100000

static struct pmukit_cpu cpu;
static volatile bool probed;
static volatile uint64_t faults;

static void host_cpuid(void *context, uint32_t leaf, uint32_t subleaf, uint32_t registers[4])
{
	(void)context;
	__cpuid_count(leaf, subleaf, registers[0], registers[1], registers[2], registers[3]);
}

/* One that faults gives 0. */
static uint64_t host_read_msr(void *context, uint32_t msr)
{
	uint32_t low = 0, high = 0;

	(void)context;
	__asm__ volatile("rdmsr" : "+a"(low), "+d"(high) : "c"(msr) : "memory");
	return (uint64_t)high << 32 | low;
}

static void host_write_msr(void *context, uint32_t msr, uint64_t value)
{
	(void)context;
	__asm__ volatile("wrmsr" : : "c"(msr), "a"((uint32_t)value), "d"(value >> 32) : "memory");
}

static void host_write_apic(void *context, uint32_t offset, uint32_t value)
{
	(void)context;
	*(volatile uint32_t *)((uintptr_t)APIC_ADDRESS + offset) = value;
}

/* Counting needs only ratios of times, so the TSC goes uncalibrated. A frequency needs better. */
static uint64_t host_now_ns(void *context)
{
	(void)context;
	return __builtin_ia32_rdtsc();
}

static const struct pmukit_host host = {
	.size = sizeof(host),
	.cpuid = host_cpuid,
	.read_msr = host_read_msr,
	.write_msr = host_write_msr,
	.write_apic = host_write_apic,
	.now_ns = host_now_ns,
};

bool real_pmu_nmi(uint64_t ip)
{
	return probed && pmukit_cpu_interrupt(&cpu, ip);
}

/* A hypervisor's CPUID can promise registers that it does not have. */
bool real_pmu_protection_fault(struct trap *trap)
{
	uint16_t opcode;

	memcpy(&opcode, (const void *)trap->ip, sizeof(opcode));
	if (opcode != OPCODE_RDMSR && opcode != OPCODE_WRMSR)
		return false;
	trap->ip += sizeof(opcode);
	faults++;
	return true;
}

static uint64_t counters_in(uint64_t mask, unsigned int first, unsigned int end)
{
	uint64_t counters = 0;

	for (unsigned int counter = first; counter < end; counter++)
		counters += mask >> counter & 1;
	return counters;
}

static void describe(void)
{
	struct pmukit_cpu_info info = { .size = sizeof(info) };

	pmukit_cpu_describe(&cpu, &info);
	print("real PMU: %s, %u general and %u fixed counters of %u bits\n", info.part,
	      counters_in(info.counters, 0, PMUKIT_COUNTER_FIXED(0)),
	      counters_in(info.counters, PMUKIT_COUNTER_FIXED(0), PMUKIT_COUNTER_METRIC(0)),
	      (uint64_t)info.counter_width);
}

/* Believes a counter only after it has counted a loop of known length. */
static int try_counting(void)
{
	static struct pmukit_event event;
	struct pmukit_event_attr attr = { .size = sizeof(attr) };
	struct pmukit_reading reading = { .size = sizeof(reading) };
	int error = pmukit_event_encode(&cpu, PMUKIT_INSTRUCTIONS, &attr);

	if (!error)
		error = pmukit_event_open(&cpu, &event, &attr, NULL, NULL);
	if (!error)
		error = pmukit_group_add(&cpu, NULL, &event, NULL);
	if (error)
		return error;
	light_loop(TURNS);
	pmukit_event_read(&cpu, &event, &reading);

	/* The driver's own instructions count too, but are far fewer. */
	print("real PMU: %s: it counted %u for a loop of %u instructions\n",
	      reading.count / TURNS == 2 ? "works" : "does not work", reading.count,
	      (uint64_t)2 * TURNS);
	return pmukit_cpu_release(&cpu);
}

static void name_cpu(void)
{
	uint32_t registers[4], name[4] = { 0 };

	__cpuid(0, registers[0], name[0], name[2], name[1]);
	host_cpuid(NULL, 1, 0, registers);
	print("CPU: %s, signature 0x%x%s\n", (const char *)name, (uint64_t)registers[0],
	      registers[2] >> 31 ? ", under a hypervisor" : "");
}

void report_real_pmu(void)
{
	int error;

	name_cpu();
	error = pmukit_cpu_probe(&cpu, &host, NULL, NULL);
	if (!error) {
		probed = true;
		host_write_apic(NULL, APIC_SPURIOUS, APIC_SOFTWARE_ENABLE);
		describe();
		error = try_counting();
	}
	if (error)
		print("real PMU: %s\n", pmukit_strerror(error));
	if (faults)
		print("real PMU: %u register accesses faulted\n", faults);
}
