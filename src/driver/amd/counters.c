/* SPDX-License-Identifier: MIT */
/* Programs AMD's core counters and serves their interrupt, with and without PerfMonV2. */
#include "amd.h"
#include "registers.h"

/* After serving a counter, take empty NMIs for its latecomers for this long. */
#define LATE_NMI_WINDOW_NS 100000000

/* The odd counter of a pair supplies bits 63:48 of the value, which is negative. */
#define PAIR_SIGN_EXTENSION 0xFFFF

static bool has_global_control(const struct cpu *cpu)
{
	return has(cpu, PMUKIT_HAS_GLOBAL_CONTROL);
}

static uint64_t ours(const struct cpu *cpu)
{
	return cpu->info.counters & GENERAL_COUNTERS & ~cpu->reserved;
}

static void write_control(struct cpu *cpu, uint64_t counter, uint64_t control)
{
	if (amd(cpu)->controls[counter] == control)
		return;
	amd(cpu)->controls[counter] = control;
	write_msr(cpu, control_msr(cpu, counter), control);
}

static void write_global_control(struct cpu *cpu, uint64_t counters)
{
	write_msr_keeping(cpu, MSR_GLOBAL_CONTROL, counters, cpu->reserved & GENERAL_COUNTERS);
}

static uint64_t control_of(const struct cpu *cpu, const struct event *event)
{
	uint64_t control =
		event->config | CONTROL_ENABLE | (is_polled(cpu) ? 0 : CONTROL_INTERRUPT);
	bool no_guest = event->flags & PMUKIT_EXCLUDE_GUEST;
	bool no_host = event->flags & PMUKIT_EXCLUDE_HOST;

	/* Both bits together would mean everywhere. */
	if (no_guest && no_host)
		return control;
	if (no_host)
		control |= CONTROL_GUEST_ONLY;
	/* With SVM off this bit stops the counter. Only a running guest proves that it is on. */
	if (no_guest && cpu->in_guest)
		control |= CONTROL_HOST_ONLY;
	return control | (event->flags & PMUKIT_EXCLUDE_USER ? 0 : CONTROL_USER) |
	       (event->flags & PMUKIT_EXCLUDE_KERNEL ? 0 : CONTROL_KERNEL);
}

static void halt(struct cpu *cpu)
{
	pk_amd_brs_disarm(cpu);
	if (has_global_control(cpu)) {
		write_global_control(cpu, 0);
		return;
	}
	for_each_bit(counter, cpu->active & GENERAL_COUNTERS)
		write_control(cpu, counter, amd(cpu)->controls[counter] & ~CONTROL_ENABLE);
}

/* The one place where an event's control is enabled, so that a pair's Merge is always first. */
static void run(struct cpu *cpu)
{
	uint64_t enabled = 0;

	pk_amd_brs_arm(cpu);
	for_each_bit(counter, cpu->active & GENERAL_COUNTERS) {
		const struct event *event = cpu->on[counter];

		write_control(cpu, counter, control_of(cpu, event));
		enabled |= (event->traits & TRAIT_PAIR ? UINT64_C(3) : 1) << counter;
	}
	if (has_global_control(cpu))
		write_global_control(cpu, enabled);
}

static void load_counter(struct cpu *cpu, struct event *event)
{
	event->previous = -pk_amd_brs_distance(event, pk_distance(cpu, event)) & counter_mask(cpu);
	write_msr(cpu, counter_msr(cpu, event->counter), event->previous);
	if (event->traits & TRAIT_PAIR)
		write_msr(cpu, counter_msr(cpu, event->counter + 1U), PAIR_SIGN_EXTENSION);
}

static void start(struct cpu *cpu, struct event *event)
{
	if (event->traits & TRAIT_IBS) {
		pk_amd_ibs_start(cpu, event);
		return;
	}
	if (event->traits & TRAIT_PAIR)
		write_control(cpu, event->counter + 1U, CONTROL_MERGE);
	load_counter(cpu, event);
}

static void update(struct cpu *cpu, struct event *event)
{
	if (event->traits & TRAIT_IBS)
		pk_amd_ibs_update(cpu, event);
	else
		pk_accumulate(cpu, event, read_msr(cpu, counter_msr(cpu, event->counter)));
}

static void stop(struct cpu *cpu, struct event *event)
{
	if (event->traits & TRAIT_IBS) {
		pk_amd_ibs_stop(cpu, event);
		return;
	}
	write_control(cpu, event->counter, amd(cpu)->controls[event->counter] & ~CONTROL_ENABLE);
	update(cpu, event);
	if (event->traits & TRAIT_PAIR)
		write_control(cpu, event->counter + 1U, 0);
	if (event->traits & TRAIT_BRS)
		amd(cpu)->brs_holds_capture = false;
	/* An NMI in flight need not be waited for: the count is in, and it will be claimed. */
	if (has_wrapped(cpu, event)) {
		if (has_global_control(cpu))
			write_msr(cpu, MSR_STATUS_CLEAR, BIT(event->counter));
		cpu->nmis_owed |= OWED_COUNTER;
	}
}

static void serve_counter(struct cpu *cpu, struct event *event)
{
	if ((event->traits & TRAIT_BRS) && period_is_due(event))
		pk_amd_brs_drain(cpu);
	pk_overflow(cpu, event);
	/* Without a global control, the counter has run on through the callback. */
	if (!cpu->halted && event->period)
		update(cpu, event);
	load_counter(cpu, event);
}

/* With no status register, every counter is a suspect. They all keep counting meanwhile. */
static bool serve_by_reading(struct cpu *cpu)
{
	bool served = false;

	for_each_bit(counter, cpu->active & GENERAL_COUNTERS) {
		struct event *event = cpu->on[counter];

		update(cpu, event);
		if (has_wrapped(cpu, event)) {
			serve_counter(cpu, event);
			served = true;
		}
	}
	return served;
}

static uint64_t read_status(const struct cpu *cpu)
{
	uint64_t meaningful = ours(cpu) | STATUS_LBR_FROZEN;

	return read_msr(cpu, MSR_GLOBAL_STATUS) &
	       (fixes(cpu, PMUKIT_FIX_RESERVED_STATUS) ? meaningful : ~cpu->reserved);
}

static bool serve_by_status(struct cpu *cpu)
{
	uint64_t status, overflowed;
	bool lbr_is_read = !amd(cpu)->lbr_filter;

	pk_halt(cpu);
	status = read_status(cpu);
	overflowed = status & cpu->active & GENERAL_COUNTERS;
	for_each_bit(counter, overflowed) {
		struct event *event = cpu->on[counter];

		if (event->branches && !lbr_is_read) {
			pk_amd_lbr_read(cpu);
			lbr_is_read = true;
		}
		update(cpu, event);
		serve_counter(cpu, event);
	}
	if (status)
		write_msr(cpu, MSR_STATUS_CLEAR, status);
	return status & ~STATUS_LBR_FROZEN;
}

static bool interrupt(struct cpu *cpu)
{
	bool ibs = pk_amd_ibs_interrupt(cpu), core;

	/* The counter's own NMI is still held, and serving it now would cut its branches short. */
	if (ibs && pk_amd_brs_is_capturing(cpu))
		return true;
	pk_amd_brs_disarm(cpu);
	core = has_global_control(cpu) ? serve_by_status(cpu) : serve_by_reading(cpu);
	amd(cpu)->brs_holds_capture = false;
	if (core)
		cpu->late_nmi_deadline = cpu->now + LATE_NMI_WINDOW_NS;
	if (!cpu->halted && !cpu->stale)
		pk_amd_brs_arm(cpu);
	return core || ibs;
}

static void reserve_busy(struct cpu *cpu)
{
	for_each_bit(counter, cpu->info.counters & GENERAL_COUNTERS) {
		uint64_t control = read_msr(cpu, control_msr(cpu, counter));

		if (!(control & CONTROL_ENABLE))
			continue;
		cpu->reserved |= BIT(counter);
		if (!(control & CONTROL_INTERRUPT))
			cpu->reserved_quiet |= BIT(counter);
	}
}

static void take(struct cpu *cpu)
{
	if (has_global_control(cpu)) {
		write_global_control(cpu, 0);
		write_msr(cpu, MSR_STATUS_CLEAR,
			  ours(cpu) | (is_polled(cpu) ? 0 : STATUS_LBR_FROZEN));
	}
	for_each_bit(counter, ours(cpu))
		write_msr(cpu, control_msr(cpu, counter), 0);
	__builtin_memset(amd(cpu)->controls, 0, sizeof(amd(cpu)->controls));
	pk_amd_brs_reset(cpu);
	pk_amd_ibs_take(cpu);
}

static void give_back(struct cpu *cpu)
{
	for_each_bit(counter, ours(cpu))
		write_control(cpu, counter, 0);
}

static void task_in(struct cpu *cpu)
{
	pk_amd_brs_task_in(cpu);
	pk_amd_lbr_task_in(cpu);
}

static void mode_changed(struct cpu *cpu)
{
	pk_amd_brs_follow_idle(cpu);
	pk_amd_ibs_follow_pause(cpu);
}

const struct vendor pk_amd_vendor = {
	.encode = pk_amd_encode,
	.prepare = pk_amd_prepare,
	.reserve_busy = reserve_busy,
	.take = take,
	.give_back = give_back,
	.halt = halt,
	.run = run,
	.start = start,
	.stop = stop,
	.update = update,
	.interrupt = interrupt,
	.task_in = task_in,
	.swap = pk_amd_swap,
	.scheduled = pk_amd_lbr_scheduled,
	.mode_changed = mode_changed,
};
