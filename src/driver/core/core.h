/* SPDX-License-Identifier: MIT */
/* What the core's files offer to each other and to the vendors' code. */
#ifndef DRIVER_CORE_CORE_H
#define DRIVER_CORE_CORE_H

#include "abi.h"
#include "cpuid.h"
#include "state.h"

#define APIC_PERFORMANCE_ENTRY 0x340
#define APIC_DELIVER_NMI       0x400

#define NS_PER_SECOND UINT64_C(1000000000)

#define for_each_member(member, leader) \
	for (struct event * (member) = (leader); (member); (member) = (member)->next_member)

#define for_each_group(leader, queue)                              \
	for (struct event * (leader) = leader_of(queue); (leader); \
	     (leader) = leader_of((leader)->group.turn.next))

static inline struct event *leader_of(struct turn *turn)
{
	return turn ? (struct event *)((char *)turn - offsetof(struct event, group.turn)) : NULL;
}

static inline uint64_t read_msr(const struct cpu *cpu, uint64_t msr)
{
	return cpu->host.read_msr(cpu->host_context, (uint32_t)msr);
}

static inline void write_msr(const struct cpu *cpu, uint64_t msr, uint64_t value)
{
	cpu->host.write_msr(cpu->host_context, (uint32_t)msr, value);
}

/* Reads first only if some bits are someone else's. */
static inline void write_msr_keeping(const struct cpu *cpu, uint64_t msr, uint64_t value,
				     uint64_t keep)
{
	write_msr(cpu, msr, keep ? (read_msr(cpu, msr) & keep) | (value & ~keep) : value);
}

static inline bool is_polled(const struct cpu *cpu)
{
	return cpu->config.flags & PMUKIT_CPU_POLLED;
}

static inline void route_nmi(const struct cpu *cpu, uint32_t apic_entry)
{
	if (cpu->host.write_apic && !is_polled(cpu))
		cpu->host.write_apic(cpu->host_context, apic_entry, APIC_DELIVER_NMI);
}

static inline bool has(const struct cpu *cpu, enum pmukit_feature feature)
{
	return cpu->info.features & feature;
}

static inline bool fixes(const struct cpu *cpu, enum pmukit_workaround workaround)
{
	return cpu->info.workarounds & workaround;
}

static inline uint64_t counter_mask(const struct cpu *cpu)
{
	return LOW_BITS(cpu->info.counter_width);
}

/* Counters are loaded with negative values, so the top bit is clear only after an overflow. */
static inline bool has_wrapped(const struct cpu *cpu, const struct event *event)
{
	return !is_polled(cpu) && !(event->previous & BIT(cpu->info.counter_width - 1));
}

static inline uint64_t running_time(const struct event *event)
{
	return event->running_ns + (event->running ? event->leader->group.context->clock : 0);
}

/* abi.c */
/* Returns the obstacle's error, negated. @why has passed pk_check_size(), or is NULL. */
int pk_report(struct pmukit_refusal *why, const struct obstacle *obstacle);

/* call.c */
/* Between these two an NMI waits. Entering fails inside a sample callback. */
bool pk_enter(struct cpu *cpu);
void pk_leave(struct cpu *cpu);
/* Stops the core counters until pk_settle(), which pk_leave() calls. */
void pk_halt(struct cpu *cpu);
void pk_settle(struct cpu *cpu);
void pk_flush(struct cpu *cpu);

/* cpu.c */
/* Gives zeros for a leaf that the CPU lacks. */
void pk_cpuid(const struct cpu *cpu, uint32_t leaf, uint32_t subleaf, uint32_t registers[4]);

/* plan.c */
struct plan {
	const struct cpu *cpu;
	uint64_t usable;
	uint32_t reserved_kinds;
	bool reserved_may_sample;
	struct limits limits;
	const struct event *exclusive;
	const struct event *flexible;
	unsigned int count;
	struct event *events[MAX_REQUESTS];
	struct request requests[MAX_REQUESTS];
};

/* An empty plan for the PMU as it is, or for one with no other user at all. */
void pk_plan_begin(struct plan *plan, const struct cpu *cpu, uint64_t reserved);
void pk_plan_begin_ideal(struct plan *plan, const struct cpu *cpu);
/* Adds the whole group, or leaves the plan as it was and says why. */
bool pk_plan_add(struct plan *plan, struct event *leader, struct obstacle *obstacle);

/* schedule.c */
/* With @newcomer, nothing has been freed, so that the groups that wait need not ask again. */
void pk_schedule(struct cpu *cpu, const struct event *newcomer);
/* Takes every event off its counter, and gives the hardware back. */
void pk_vacate(struct cpu *cpu);
/* Whether the running pinned groups, and @newcomer if not NULL, can do without @reserved. */
bool pk_pinned_fit(struct cpu *cpu, uint64_t reserved, struct event *newcomer,
		   struct obstacle *obstacle);

/* rotation.c */
void pk_forget_service(struct context *context);

/* group.c */
void pk_disable_group(struct event *leader);

/* period.c */
void pk_advance(struct event *event, uint64_t events);
/* Takes a new reading of a counter that only counts up. */
void pk_accumulate(const struct cpu *cpu, struct event *event, uint64_t reading);
/* How far away to put the next overflow. */
uint64_t pk_distance(const struct cpu *cpu, const struct event *event);
void pk_next_period(struct event *event);
void pk_begin_sample(const struct cpu *cpu, struct event *event, struct pmukit_sample *sample);
void pk_deliver(struct cpu *cpu, struct event *event, struct pmukit_sample *sample);
/* Delivers, and applies frequency mode and throttling. The caller then re-arms the counter. */
void pk_deliver_paced(struct cpu *cpu, struct event *event, struct pmukit_sample *sample);
/* After an overflow interrupt: delivers a sample with the CPU's branches, if one is due. */
void pk_overflow(struct cpu *cpu, struct event *event);
void pk_unthrottle(struct event *event);
void pk_tick_periods(struct cpu *cpu);

/* IBS cannot make up for a rounded load with a short one, so its periods themselves are rounded. */
static inline uint64_t round_period(const struct event *event, uint64_t period)
{
	if (!(event->traits & TRAIT_IBS))
		return period;
	return max_u64(period & ~(uint64_t)(event->period_step - 1), event->period_step);
}

static inline void start_whole_period(struct event *event)
{
	event->this_period = event->period;
	event->left = (int64_t)event->period;
}

static inline bool period_is_due(const struct event *event)
{
	return event->period && !event->throttled && event->left <= 0;
}

/* guest.c. Each saves or loads one register, and returns the guest's value. */
struct swapped_register {
	uint32_t msr;
	uint32_t load_msr; /* if it is loaded through another */
	uint64_t idle;	   /* stands in for 0, where that is no legal value */
	uint64_t keep;	   /* bits that are not the PMU's */
	uint64_t sign;	   /* bits that read as 0, but must be written as the sign below them */
	bool clear;	   /* once saved, it must not stay in force */
};

uint64_t pk_swap(struct swap *swap, const struct swapped_register *reg);
uint64_t pk_swap_data(struct swap *swap, uint64_t msr);
uint64_t pk_swap_control(struct swap *swap, uint64_t msr);
/* @set_msr is 0 on a part that cannot set status bits. */
void pk_swap_status(struct swap *swap, uint32_t msr, uint32_t clear_msr, uint32_t set_msr,
		    uint64_t valid);

#endif
