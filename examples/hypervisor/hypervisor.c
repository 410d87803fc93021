/* SPDX-License-Identifier: MIT */
/*
 * A hypervisor that needs no privilege. The trap flag stands in for VMX or SVM: the guest runs on
 * the real CPU, and exits after each instruction as a SIGTRAP. Usage: hypervisor [PART]
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include "guest.h"
#include "virtual_pmu.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

#define TRAP_FLAG 0x100
#define RED_ZONE  128

/* Instructions of two bytes, as they lie in memory. */
#define OPCODE_WRMSR 0x300f
#define OPCODE_RDMSR 0x320f
#define OPCODE_RDPMC 0x330f
#define OPCODE_CPUID 0xa20f
#define OPCODE_IRETQ 0xcf48
#define OPCODE_HLT   0xf4

#define MIGRATE_EVERY 3000 /* instructions */

static struct {
	const struct pmukit_model_part *part;
	struct pmukit_model *pmu;
	uint64_t running; /* the instruction that the real CPU was left to run, or 0 */
	uint64_t instructions;
	unsigned int migrations;
	bool in_nmi;
} vcpu;

/* The guest is stopped in its own code, so the C library is free for a signal handler to use. */
static void retire(uint64_t address, uint64_t next)
{
	struct pmukit_model_instruction instruction = {
		.size = sizeof(instruction),
		.address = address,
		.next = next,
		.cost = PMUKIT_COST_PER_CYCLE,
	};

	pmukit_model_step(vcpu.pmu, &instruction);
	if (++vcpu.instructions % MIGRATE_EVERY)
		return;
	vcpu.pmu = virtual_pmu_migrate(vcpu.pmu, vcpu.part);
	if (!vcpu.pmu)
		abort();
	vcpu.migrations++;
}

static void inject(greg_t *guest, uintptr_t handler, bool with_error_code)
{
	uint64_t top = ((uint64_t)guest[REG_RSP] - RED_ZONE) & ~UINT64_C(15);
	struct interrupt_frame *frame = (struct interrupt_frame *)top - 1;
	uint64_t *stack = &frame->ip;

	*frame = (struct interrupt_frame){ .ip = (uint64_t)guest[REG_RIP],
					   .flags = (uint64_t)guest[REG_EFL],
					   .sp = (uint64_t)guest[REG_RSP] };
	__asm__("mov %%cs, %0\n\tmov %%ss, %1" : "=r"(frame->cs), "=r"(frame->ss));
	if (with_error_code)
		*--stack = 0;
	guest[REG_RSP] = (greg_t)stack;
	guest[REG_RIP] = (greg_t)handler;
}

static void return_from_interrupt(greg_t *guest)
{
	const struct interrupt_frame *frame = (const struct interrupt_frame *)guest[REG_RSP];

	retire((uint64_t)guest[REG_RIP], frame->ip);
	guest[REG_RIP] = (greg_t)frame->ip;
	guest[REG_EFL] = (greg_t)frame->flags;
	guest[REG_RSP] = (greg_t)frame->sp;
	vcpu.in_nmi = false;
}

static void exit_to_pmu(greg_t *guest, enum exit_reason reason)
{
	static const int places[] = { REG_RAX, REG_RBX, REG_RCX, REG_RDX };
	uint64_t address = (uint64_t)guest[REG_RIP];
	uint32_t registers[4];

	for (int i = EAX; i <= EDX; i++)
		registers[i] = (uint32_t)guest[places[i]];
	if (!virtual_pmu_exit(vcpu.pmu, reason, registers)) {
		inject(guest, (uintptr_t)guest_protection_fault, true);
		return;
	}
	for (int i = EAX; i <= EDX; i++)
		if (reason == EXIT_CPUID || (reason != EXIT_WRMSR && (i == EAX || i == EDX)))
			guest[places[i]] = registers[i];
	guest[REG_RIP] += 2;
	retire(address, address + 2);
}

/* Return: false if the next instruction is one for the real CPU. */
static bool emulate(greg_t *guest)
{
	const uint8_t *code = (const uint8_t *)guest[REG_RIP];

	switch (code[0] | code[1] << 8) {
	case OPCODE_CPUID:
		exit_to_pmu(guest, EXIT_CPUID);
		return true;
	case OPCODE_RDMSR:
		exit_to_pmu(guest, EXIT_RDMSR);
		return true;
	case OPCODE_WRMSR:
		exit_to_pmu(guest, EXIT_WRMSR);
		return true;
	case OPCODE_RDPMC:
		exit_to_pmu(guest, EXIT_RDPMC);
		return true;
	case OPCODE_IRETQ:
		return_from_interrupt(guest);
		return true;
	default:
		return false;
	}
}

static void handle_exit(int signal, siginfo_t *info, void *context)
{
	greg_t *guest = ((ucontext_t *)context)->uc_mcontext.gregs;

	(void)signal;
	(void)info;
	guest[REG_EFL] |= TRAP_FLAG;
	if (vcpu.running)
		retire(vcpu.running, (uint64_t)guest[REG_RIP]);
	do {
		/* As on a CPU, an NMI waits until the handler of the last one returns. */
		if (!vcpu.in_nmi && pmukit_model_take_interrupt(vcpu.pmu) == PMUKIT_MODEL_NMI) {
			vcpu.in_nmi = true;
			inject(guest, (uintptr_t)guest_nmi, false);
		}
	} while (emulate(guest));
	vcpu.running = (uint64_t)guest[REG_RIP];

	if (*(const uint8_t *)vcpu.running == OPCODE_HLT) {
		guest[REG_RIP]++;
		guest[REG_EFL] &= ~TRAP_FLAG;
	}
}

/* The handler has a stack of its own, since it writes to the guest's. */
static bool run_guest(void)
{
	static char stack[1 << 17];
	stack_t own_stack = { .ss_sp = stack, .ss_size = sizeof(stack) };
	struct sigaction action = { .sa_sigaction = handle_exit,
				    .sa_flags = SA_SIGINFO | SA_ONSTACK };

	if (sigaltstack(&own_stack, NULL) || sigaction(SIGTRAP, &action, NULL))
		return false;
	__asm__ volatile("int3" : : : "memory");
	guest_main();
	__asm__ volatile("hlt" : : : "memory");
	return true;
}

int main(int argc, char **argv)
{
	const char *name = argc > 1 ? argv[1] : "skylake";
	const struct pmukit_model_diagnostic *problem;
	struct guest_results results;

	vcpu.part = pmukit_model_part_named(name);
	vcpu.pmu = virtual_pmu_create(vcpu.part);
	if (!vcpu.pmu) {
		fprintf(stderr, "cannot make a PMU of the part '%s'\n", name);
		return 2;
	}
	if (!run_guest()) {
		perror("cannot catch SIGTRAP");
		return 1;
	}

	results = guest_results;
	printf("guest: %s with %" PRIu32 " counters\n", results.vendor, results.counters);
	printf("guest: %" PRIu64 " instructions in the loop\n", results.loop_instructions);
	printf("guest: %" PRIu32 " NMIs, %" PRIu32 " #GP\n", results.nmis, results.faults);
	printf("host: migrated the PMU %u times\n", vcpu.migrations);
	problem = pmukit_model_diagnostic(vcpu.pmu);
	if (problem)
		printf("host: register %#" PRIx32 ": %s\n", problem->address, problem->text);
	free(vcpu.pmu);
	return 0;
}
