/* SPDX-License-Identifier: MIT */
/* Intel's overflow interrupt. */
#include "intel.h"
#include "registers.h"

#define MAX_ROUNDS 100

/*
 * A PEBS counter's bit only says that it is armed. It stays set, since old formats tell by it whose
 * record they are.
 */
static uint64_t read_status(struct cpu *cpu)
{
	return read_msr(cpu, MSR_GLOBAL_STATUS) &
	       ~(cpu->reserved | intel(cpu)->pebs.recording | STATUS_TRACE_BUFFER);
}

static void serve_counter(struct cpu *cpu, struct event *event)
{
	cpu->vendor->update(cpu, event);
	/* A precise event gets here only at the end of a short stretch, which gives no sample. */
	if (!(event->traits & TRAIT_PEBS))
		pk_overflow(cpu, event);
	else if (!event->throttled)
		cpu->info.pebs_assists_saved++;
	pk_intel_rearm(cpu, event);
}

static bool wants_lbr_registers(struct cpu *cpu, uint64_t status)
{
	if ((status & intel(cpu)->pebs.status_bit) && !intel(cpu)->pebs.adaptive)
		status |= intel(cpu)->pebs.recording;
	for_each_bit(counter, status & cpu->active & ~METRICS)
		if (cpu->on[counter]->branches)
			return true;
	return false;
}

static void serve_round(struct cpu *cpu, uint64_t status, uint64_t suspects)
{
	uint64_t topdown = intel(cpu)->topdown ? BIT(SLOTS_COUNTER) | GLOBAL_METRICS : 0;

	/* Both come before the status is cleared: one reads it, and it freezes the other. */
	if (status & topdown)
		pk_intel_topdown_update(cpu);
	if (wants_lbr_registers(cpu, status | suspects))
		pk_intel_lbr_read(cpu);
	if (status)
		write_msr(cpu, MSR_STATUS_RESET, status);
	if (status & intel(cpu)->pebs.status_bit)
		pk_intel_pebs_drain(cpu);
	for_each_bit(counter, (status | suspects) & cpu->active & ~(topdown | METRICS))
		serve_counter(cpu, cpu->on[counter]);
}

static bool serve_overflows(struct cpu *cpu)
{
	const uint64_t causes = cpu->info.counters | intel(cpu)->pebs.status_bit;
	/* The interrupt aborts a transaction, and the rollback can erase the overflow bit. */
	uint64_t suspects = fixes(cpu, PMUKIT_FIX_TSX_CHECKPOINT) ? intel(cpu)->checkpointed : 0;
	uint64_t status = read_status(cpu);
	bool ours = suspects || (status & causes);

	for (unsigned int round = 0; status || suspects; round++) {
		if (round == MAX_ROUNDS) {
			cpu->info.stuck_interrupts++;
			cpu->stale = cpu->active & ~METRICS;
			break;
		}
		serve_round(cpu, status, suspects);
		suspects = 0;
		status = read_status(cpu);
	}
	return ours;
}

bool pk_intel_interrupt(struct cpu *cpu)
{
	bool early = !fixes(cpu, PMUKIT_FIX_LATE_UNMASK);
	bool before_enable = !early && has_quirk(cpu, QUIRK_UNMASK_BEFORE_ENABLE);
	bool ours;

	if (early)
		route_nmi(cpu, APIC_PERFORMANCE_ENTRY);
	pk_halt(cpu);
	/* Before version 4, freezing the LBR means switching it off. */
	if (intel(cpu)->version < 4)
		intel(cpu)->lbr.enabled = false;
	ours = serve_overflows(cpu);
	if (before_enable)
		route_nmi(cpu, APIC_PERFORMANCE_ENTRY);
	pk_settle(cpu);
	if (!early && !before_enable)
		route_nmi(cpu, APIC_PERFORMANCE_ENTRY);
	return ours;
}
