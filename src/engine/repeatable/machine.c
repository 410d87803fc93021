/* SPDX-License-Identifier: MIT */
/* Answers the system calls and instructions by which a program asks about its machine. */
#include "engine/repeatable/machine.h"

#include "engine/repeatable/clocks.h"

#include <linux/sysinfo.h>

#define EXTENDED     0x80000000U
#define KIB	     1024UL
#define STATUS_FLAGS 0x8d5UL
#define CARRY_FLAG   1

static bool exists(int tid)
{
	return !tid || sys(SYS_sched_getscheduler, tid) != -ESRCH;
}

static long get_affinity(int tid, uint32_t size, uint64_t to)
{
	const uint64_t mask = 1;

	if (!size || size % sizeof(mask))
		return -EINVAL;
	if (!exists(tid))
		return -ESRCH;
	return guest_write(to, &mask, sizeof(mask)) ? -EFAULT : (long)sizeof(mask);
}

/* The host's first CPU may be busy or forbidden, so the kernel is not told. */
static long set_affinity(int tid, uint32_t size, uint64_t from)
{
	uint8_t mask = 0;

	if (size && guest_read(&mask, from, sizeof(mask)))
		return -EFAULT;
	if (!exists(tid))
		return -ESRCH;
	return mask & 1 ? 0 : -EINVAL;
}

static long get_cpu(const uint64_t *cpu_and_node)
{
	const uint32_t first = 0;

	for (int i = 0; i < 2; i++)
		if (cpu_and_node[i] && guest_write(cpu_and_node[i], &first, sizeof(first)))
			return -EFAULT;
	return 0;
}

static long describe_system(struct thread *thread, uint64_t to)
{
	const struct sysinfo system = {
		.uptime = (long)(clocks_uptime_ns(thread) / NS_PER_SECOND),
		.totalram = MACHINE_MEMORY_KIB * KIB,
		.freeram = MACHINE_FREE_KIB * KIB,
		.procs = MACHINE_TASKS,
		.mem_unit = 1,
	};

	return guest_write(to, &system, sizeof(system));
}

bool machine_syscall(struct thread *thread, uint32_t number, const uint64_t *arguments,
		     long *result)
{
	switch (number) {
	case SYS_sched_getaffinity:
		*result = get_affinity((int)arguments[0], (uint32_t)arguments[1], arguments[2]);
		return true;
	case SYS_sched_setaffinity:
		*result = set_affinity((int)arguments[0], (uint32_t)arguments[1], arguments[2]);
		return true;
	case SYS_getcpu:
		*result = get_cpu(arguments);
		return true;
	case SYS_sysinfo:
		*result = describe_system(thread, arguments[0]);
		return true;
	default:
		return false;
	}
}

void machine_cpuid(uint32_t leaf, uint32_t subleaf, struct cpuid *answer)
{
	const uint32_t has_siblings = 1U << 28, cache_kind = 0x3fff, one_in_package = 1U << 16;

	switch (leaf) {
	case 1:
		answer->ebx = (answer->ebx & 0xffff) | one_in_package;
		answer->edx &= ~has_siblings;
		break;
	case 4:
	case EXTENDED + 0x1d: /* nobody shares a cache */
		answer->eax &= cache_kind;
		break;
	case 0xb:
	case 0x1f:
		*answer = isa_cpuid(ISA_X86_64_V2, 0xb, subleaf);
		break;
	case 0xd: /* a process that a debugger takes out of the engine saves the host's registers */
		if (engine.options.isa == ISA_X86_64_V3 && !subleaf)
			answer->ebx = answer->ecx = isa_cpuid(ISA_X86_64_V4, leaf, 0).ebx;
		break;
	case EXTENDED + 8:
		answer->ecx &= ~0xf0ffU;
		break;
	case 0x1a: /* the kind of core */
	case EXTENDED + 0x1e:
	case EXTENDED + 0x26:
		*answer = (struct cpuid){ 0 };
		break;
	default:
		break;
	}
}

static void set_destination(struct thread *thread, const struct shape *shape, uint64_t value)
{
	uint64_t *gpr = &thread->registers.gpr[__builtin_ctz(shape->fixed_written)];

	if (shape->operand_bytes == sizeof(uint16_t))
		*gpr = (*gpr & ~0xffffUL) | (uint16_t)value;
	else
		*gpr = shape->operand_bytes == sizeof(uint32_t) ? (uint32_t)value : value;
}

bool machine_emulate(struct thread *thread, const struct shape *shape)
{
	struct registers *registers = &thread->registers;
	uint64_t ticks;

	if (shape->operation == OP_READ_CPU) {
		registers->gpr[__builtin_ctz(shape->fixed_written)] = 0;
		return true;
	}
	if (shape->operation == OP_READ_RANDOM) {
		set_destination(thread, shape, identity_random(thread));
		registers->flags = (registers->flags & ~STATUS_FLAGS) | CARRY_FLAG;
		return true;
	}
	if (thread->identity.tsc_traps) {
		signal_raise_protection_fault(thread);
		return false;
	}
	ticks = clocks_uptime_ns(thread) * CLOCKS_TSC_PER_NS;
	registers->gpr[RAX] = (uint32_t)ticks;
	registers->gpr[RDX] = ticks >> 32;
	if (shape->fixed_written & 1U << RCX) /* rdtscp */
		registers->gpr[RCX] = 0;
	return true;
}
