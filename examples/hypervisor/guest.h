/* SPDX-License-Identifier: MIT */
/* All that the hypervisor knows of its guest: where to enter it, and what it leaves behind. */
#ifndef EXAMPLES_HYPERVISOR_GUEST_H
#define EXAMPLES_HYPERVISOR_GUEST_H

#include <stdint.h>

struct guest_results {
	char vendor[13];
	uint32_t counters;
	uint64_t loop_instructions;
	uint32_t nmis;
	uint32_t faults;
};

/* What the CPU pushes for an interrupt, and IRET pops. */
struct interrupt_frame {
	uint64_t ip, cs, flags, sp, ss;
};

extern volatile struct guest_results guest_results;

void guest_main(void);
__attribute__((interrupt)) void guest_nmi(struct interrupt_frame *frame);
__attribute__((interrupt)) void guest_protection_fault(struct interrupt_frame *frame,
						       unsigned long error_code);

#endif
