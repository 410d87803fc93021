/* SPDX-License-Identifier: MIT */
/* A kernel with two PMUs under one driver: that of the CPU it runs on, and a modelled one. */
#include "kernel.h"

#define EXCEPTIONS	 32
#define DEBUG		 1
#define NMI		 2
#define PROTECTION_FAULT 13

#define ENTRY_SIZE     16
#define CODE_SELECTOR  8
#define INTERRUPT_GATE 0x8e00

extern const char trap_entries[];

static struct gate {
	uint16_t low, selector, type, middle;
	uint64_t high;
} idt[EXCEPTIONS];

static void load_idt(void)
{
	struct __attribute__((packed)) {
		uint16_t limit;
		const struct gate *base;
	} pointer = { sizeof(idt) - 1, idt };

	for (size_t vector = 0; vector < EXCEPTIONS; vector++) {
		uintptr_t entry = (uintptr_t)&trap_entries[vector * ENTRY_SIZE];

		idt[vector] = (struct gate){ (uint16_t)entry, CODE_SELECTOR, INTERRUPT_GATE,
					     (uint16_t)(entry >> 16), entry >> 32 };
	}
	__asm__ volatile("lidt %0" : : "m"(pointer) : "memory");
}

void handle_trap(struct trap *trap)
{
	if (trap->vector == DEBUG) {
		modelled_pmu_single_step(trap->ip);
		return;
	}
	if (trap->vector == NMI && real_pmu_nmi(trap->ip))
		return;
	if (trap->vector == PROTECTION_FAULT && real_pmu_protection_fault(trap))
		return;
	print("exception %u at 0x%x\n", trap->vector, trap->ip);
	power_off(false);
}

void kernel_main(void)
{
	load_idt();
	report_real_pmu();
	power_off(profile_on_modelled_pmu("skylake") && profile_on_modelled_pmu("zen4"));
}
