/* SPDX-License-Identifier: MIT */
/* Calls that concern the whole PMU. */
#include "core.h"

#define CPUID_RANGE 0xFFFF0000

void pk_cpuid(const struct cpu *cpu, uint32_t leaf, uint32_t subleaf, uint32_t registers[4])
{
	cpu->host.cpuid(cpu->host_context, leaf & CPUID_RANGE, 0, registers);
	if (leaf > registers[EAX])
		__builtin_memset(registers, 0, 4 * sizeof(*registers));
	else
		cpu->host.cpuid(cpu->host_context, leaf, subleaf, registers);
}

int pmukit_cpu_describe(const struct pmukit_cpu *cpu_storage, struct pmukit_cpu_info *info)
{
	const struct cpu *cpu = (const struct cpu *)cpu_storage;
	struct pmukit_cpu_info ours = cpu->info;

	ours.reserved_counters = cpu->reserved;
	return pk_copy_out(info, &ours, sizeof(ours));
}

static void disable_all(struct turn **queue)
{
	while (*queue) {
		struct event *leader = leader_of(*queue);

		*queue = leader->group.turn.next;
		pk_disable_group(leader);
	}
}

int pmukit_cpu_release(struct pmukit_cpu *cpu_storage)
{
	struct cpu *cpu = (struct cpu *)cpu_storage;

	if (cpu->in_guest || !pk_enter(cpu))
		return -PMUKIT_ESTATE;
	pk_vacate(cpu);
	if (cpu->task)
		cpu->task->context.cpu = NULL;
	cpu->task = NULL;
	disable_all(&cpu->context.pinned);
	disable_all(&cpu->context.flexible);
	pk_schedule(cpu, NULL);
	pk_leave(cpu);
	return 0;
}

static void change_mode(struct cpu *cpu)
{
	if (cpu->vendor->mode_changed)
		cpu->vendor->mode_changed(cpu);
}

int pmukit_cpu_pause(struct pmukit_cpu *cpu_storage)
{
	struct cpu *cpu = (struct cpu *)cpu_storage;

	if (!pk_enter(cpu))
		return -PMUKIT_ESTATE;
	cpu->pauses++;
	pk_halt(cpu);
	change_mode(cpu);
	pk_leave(cpu);
	return 0;
}

int pmukit_cpu_resume(struct pmukit_cpu *cpu_storage)
{
	struct cpu *cpu = (struct cpu *)cpu_storage;

	if (!cpu->pauses || !pk_enter(cpu))
		return -PMUKIT_ESTATE;
	cpu->pauses--;
	change_mode(cpu);
	pk_leave(cpu);
	return 0;
}

int pmukit_cpu_idle(struct pmukit_cpu *cpu_storage, bool idle)
{
	struct cpu *cpu = (struct cpu *)cpu_storage;

	if (!pk_enter(cpu))
		return -PMUKIT_ESTATE;
	cpu->idle = idle;
	change_mode(cpu);
	pk_leave(cpu);
	return 0;
}

/* Starting afresh hands counters over idle, and assumes nothing about those that come back. */
static void reserve(struct cpu *cpu, uint64_t counters)
{
	if (counters == cpu->reserved)
		return;
	pk_vacate(cpu);
	cpu->reserved = counters;
	cpu->reserved_quiet &= counters;
	pk_forget_service(&cpu->context);
	if (cpu->task)
		pk_forget_service(&cpu->task->context);
	pk_schedule(cpu, NULL);
}

int pmukit_cpu_reserve(struct pmukit_cpu *cpu_storage, uint64_t counters,
		       struct pmukit_refusal *why)
{
	struct cpu *cpu = (struct cpu *)cpu_storage;
	struct obstacle obstacle = { 0 };

	if (why && pk_check_size(why))
		return -PMUKIT_ESIZE;
	counters &= cpu->info.counters;
	if (cpu->guest || !pk_enter(cpu))
		return pk_report(why, &(struct obstacle){ .error = PMUKIT_ESTATE });
	if (pk_pinned_fit(cpu, counters, NULL, &obstacle))
		reserve(cpu, counters);
	else
		obstacle.error = PMUKIT_ERESERVED;
	pk_leave(cpu);
	return pk_report(why, &obstacle);
}
