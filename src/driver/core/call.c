/* SPDX-License-Identifier: MIT */
/*
 * The frame around every call, and the interrupt. An NMI cannot be masked, so one that cuts into
 * a call only leaves a note, and the call serves it on its way out. No other code has to cope
 * with half-changed state.
 */
#include "core.h"

/* An endless stream of other people's NMIs must not keep a call from returning. */
#define MAX_EMPTY_ROUNDS 8

static void set_busy(struct cpu *cpu, bool busy)
{
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	cpu->busy = busy;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
}

static void advance_clocks(struct cpu *cpu)
{
	uint64_t now = cpu->host.now_ns(cpu->host_context);

	cpu->context.clock += now - cpu->now;
	if (cpu->task)
		cpu->task->context.clock += now - cpu->now;
	cpu->now = now;
}

bool pk_enter(struct cpu *cpu)
{
	if (cpu->busy)
		return false;
	set_busy(cpu, true);
	advance_clocks(cpu);
	return true;
}

void pk_halt(struct cpu *cpu)
{
	if (cpu->halted)
		return;
	cpu->halted = true;
	cpu->vendor->halt(cpu);
}

void pk_flush(struct cpu *cpu)
{
	if (cpu->vendor->flush)
		cpu->vendor->flush(cpu);
}

void pk_settle(struct cpu *cpu)
{
	if (cpu->stale) {
		pk_halt(cpu);
		pk_flush(cpu);
		for_each_bit(counter, cpu->stale & cpu->active) {
			cpu->vendor->stop(cpu, cpu->on[counter]);
			cpu->vendor->start(cpu, cpu->on[counter]);
		}
		cpu->stale = 0;
	}
	if (cpu->halted && cpu->active && !cpu->pauses) {
		cpu->halted = false;
		cpu->vendor->run(cpu);
	}
}

static bool claim_latecomer(struct cpu *cpu)
{
	if (!fixes(cpu, PMUKIT_FIX_LATE_NMI))
		return false;
	if (cpu->nmis_owed)
		cpu->nmis_owed &= (uint8_t)(cpu->nmis_owed - 1);
	else if (cpu->now >= cpu->late_nmi_deadline)
		return false;
	/* It may have masked the entry that the PMU's next owner needs. */
	if (!cpu->taken)
		route_nmi(cpu, APIC_PERFORMANCE_ENTRY);
	cpu->info.empty_interrupts++;
	return true;
}

static bool serve(struct cpu *cpu, uint64_t ip)
{
	bool claimed;

	cpu->ip = ip;
	claimed = (cpu->taken && cpu->vendor->interrupt(cpu)) || claim_latecomer(cpu);
	cpu->info.interrupts += claimed;
	return claimed;
}

void pk_leave(struct cpu *cpu)
{
	unsigned int empty_rounds = 0;

	for (;;) {
		if (cpu->nmi_waiting) {
			uint64_t found = cpu->info.interrupts - cpu->info.empty_interrupts;

			cpu->nmi_waiting = false;
			serve(cpu, cpu->waiting_ip);
			empty_rounds += found == cpu->info.interrupts - cpu->info.empty_interrupts;
		}
		pk_settle(cpu);
		set_busy(cpu, false);
		if (!cpu->nmi_waiting || empty_rounds == MAX_EMPTY_ROUNDS)
			return;
		set_busy(cpu, true);
	}
}

bool pmukit_cpu_interrupt(struct pmukit_cpu *cpu_storage, uint64_t ip)
{
	struct cpu *cpu = (struct cpu *)cpu_storage;
	bool claimed;

	if (!cpu->takes_interrupts)
		return false;
	if (!pk_enter(cpu)) {
		cpu->waiting_ip = ip;
		cpu->nmi_waiting = true;
		return true;
	}
	cpu->in_nmi = true;
	claimed = serve(cpu, ip);
	cpu->in_nmi = false;
	pk_leave(cpu);
	return claimed;
}
