/* SPDX-License-Identifier: MIT */
/*
 * Kernel code that programs a counter with CPUID, RDMSR, WRMSR and RDPMC, as the vendors' manuals
 * describe. It knows nothing of pmukit. Compile it with -mgeneral-regs-only.
 */
#include "guest.h"

#include <cpuid.h>
#include <stdbool.h>

#define INTEL_COUNTER	   0xc1
#define INTEL_SELECT	   0x186
#define INTEL_STATUS_RESET 0x390
#define AMD_SELECT	   0xc0010200
#define AMD_COUNTER	   0xc0010201
#define AMD_CORE_EXTENSION (1 << 23)
#define X2APIC_PERFORMANCE 0x834
#define DELIVER_AS_NMI	   0x400

#define COUNT_INSTRUCTIONS 0x4300c0 /* enabled, in both rings */
#define INTERRUPT	   0x100000
#define RESERVED_BIT	   (UINT64_C(1) << 63)

#define TURNS  2000
#define PERIOD 500

/* What an interrupt handler calls must preserve every register. */
#define FOR_HANDLERS __attribute__((no_caller_saved_registers))

volatile struct guest_results guest_results;
static bool intel;

static FOR_HANDLERS void wrmsr(uint32_t msr, uint64_t value)
{
	__asm__ volatile("wrmsr" : : "c"(msr), "a"((uint32_t)value), "d"(value >> 32) : "memory");
}

static uint64_t rdmsr(uint32_t msr)
{
	uint32_t low, high;

	__asm__ volatile("rdmsr" : "=a"(low), "=d"(high) : "c"(msr));
	return (uint64_t)high << 32 | low;
}

static FOR_HANDLERS void arm(void)
{
	wrmsr(intel ? INTEL_COUNTER : AMD_COUNTER, (uint64_t)-PERIOD);
	if (intel)
		wrmsr(INTEL_STATUS_RESET, 1);
	wrmsr(X2APIC_PERFORMANCE, DELIVER_AS_NMI);
}

__attribute__((interrupt)) void guest_nmi(struct interrupt_frame *frame)
{
	(void)frame;
	guest_results.nmis++;
	arm();
}

/* Only RDMSR and WRMSR can fault here, and both are two bytes long. */
__attribute__((interrupt)) void guest_protection_fault(struct interrupt_frame *frame,
						       unsigned long error_code)
{
	(void)error_code;
	guest_results.faults++;
	((volatile struct interrupt_frame *)frame)->ip += 2;
}

static void identify(void)
{
	uint32_t eax, ebx, ecx, edx, name[3];

	__cpuid(0, eax, name[0], name[2], name[1]);
	for (unsigned int i = 0; i < sizeof(name); i++)
		guest_results.vendor[i] = (char)(name[i / 4] >> i % 4 * 8);
	intel = name[0] == signature_INTEL_ebx;

	__cpuid(intel ? 0xa : 0x80000001, eax, ebx, ecx, edx);
	if (intel)
		guest_results.counters = eax >> 8 & 0xff;
	else
		guest_results.counters = ecx & AMD_CORE_EXTENSION ? 6 : 4;
}

/* Return: how far counter 0 moved, which is 2 * TURNS + 2 if it ran freely. */
static uint32_t run_loop(void)
{
	uint32_t before, after, turns = TURNS;

	__asm__ volatile("rdpmc\n\t"
			 "mov %%eax, %0\n"
			 "1:\tdec %2\n\t"
			 "jnz 1b\n\t"
			 "rdpmc"
			 : "=&r"(before), "=&a"(after), "+r"(turns)
			 : "c"(0)
			 : "edx", "cc", "memory");
	return after - before;
}

void guest_main(void)
{
	uint32_t select;

	identify();
	select = intel ? INTEL_SELECT : AMD_SELECT;

	wrmsr(select, COUNT_INSTRUCTIONS);
	guest_results.loop_instructions = run_loop();

	arm();
	wrmsr(select, rdmsr(select) | INTERRUPT);
	run_loop();
	wrmsr(select, 0);

	wrmsr(select, RESERVED_BIT);
}
