/* SPDX-License-Identifier: MIT */
/* Topdown metrics: byte-sized shares of the slots that fixed counter 3 has counted from zero. */
#include "addresses.h"

#define WHOLE_SHARE 255

bool pk_intel_leads_metrics(const struct event *event)
{
	if (event->leader != event || event->counter != SLOTS_COUNTER)
		return false;
	for_each_member(member, event->next_member)
		if (member->traits & TRAIT_METRIC)
			return true;
	return false;
}

void pk_intel_topdown_reset(const struct cpu *cpu)
{
	write_msr(cpu, count_msr(cpu, SLOTS_COUNTER, true), 0);
	write_msr(cpu, MSR_METRICS, 0);
}

/* Halted. Every reading starts the shares afresh, so that no metric's count can fall. */
void pk_intel_topdown_update(struct cpu *cpu)
{
	uint64_t slots = pk_intel_read_counter(cpu, SLOTS_COUNTER);
	uint64_t shares = read_msr(cpu, MSR_METRICS);

	/* A count from zero shows no trace of a wrap. */
	if (read_msr(cpu, MSR_GLOBAL_STATUS) & BIT(SLOTS_COUNTER)) {
		slots += BIT(cpu->info.counter_width);
		write_msr(cpu, MSR_STATUS_RESET, BIT(SLOTS_COUNTER));
		cpu->nmis_owed |= cpu->in_nmi ? 0 : OWED_COUNTER;
	}
	pk_intel_topdown_reset(cpu);

	pk_advance(cpu->on[SLOTS_COUNTER], slots);
	for_each_bit(metric, (cpu->active & METRICS) >> FIRST_METRIC) {
		struct event *event = cpu->on[FIRST_METRIC + metric];
		/* A metric has no counter to remember, so this holds the last remainder. */
		uint64_t scaled = event->previous + slots * (uint8_t)(shares >> 8 * metric);

		pk_advance(event, scaled / WHOLE_SHARE);
		event->previous = scaled % WHOLE_SHARE;
	}
}
