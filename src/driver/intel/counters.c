/* SPDX-License-Identifier: MIT */
/* Programs Intel's general and fixed counters. */
#include "addresses.h"

#define TSX_COUNTER 3

static bool is_fixed(uint64_t counter)
{
	return counter >= FIRST_FIXED;
}

uint64_t pk_intel_read_counter(const struct cpu *cpu, uint64_t counter)
{
	return read_msr(cpu, count_msr(cpu, counter, has_blocks(cpu)));
}

static void write_counter(struct cpu *cpu, uint64_t counter, uint64_t value)
{
	write_msr(cpu, count_msr(cpu, counter, has(cpu, PMUKIT_HAS_FULL_WIDTH_WRITES)), value);
}

static void write_fixed_control(struct cpu *cpu)
{
	uint64_t theirs = 0;

	for_each_bit(index, (cpu->reserved & FIXED_COUNTERS) >> FIRST_FIXED)
		theirs |= FIXED_FIELDS << 4 * index;
	write_msr_keeping(cpu, MSR_FIXED_CONTROL, intel(cpu)->fixed_control, theirs);
}

/* Takes the bits of a general counter's control, and moves them where a fixed counter has them. */
static void write_control(struct cpu *cpu, uint64_t counter, uint64_t select)
{
	uint64_t bits, shift;

	if (!is_fixed(counter)) {
		write_msr(cpu, select_msr(cpu, counter), select);
		return;
	}
	bits = (select & SELECT_KERNEL ? FIXED_KERNEL : 0) |
	       (select & SELECT_USER ? FIXED_USER : 0) |
	       (select & SELECT_ANY_THREAD ? FIXED_ANY_THREAD : 0) |
	       (select & SELECT_INTERRUPT ? FIXED_INTERRUPT : 0) |
	       (select & SELECT_ADAPTIVE ? FIXED_ADAPTIVE : 0);
	shift = 4 * (counter - FIRST_FIXED);
	intel(cpu)->fixed_control &= ~(FIXED_FIELDS << shift);
	intel(cpu)->fixed_control |= bits << shift;
	write_fixed_control(cpu);
}

static void enable_counter(struct cpu *cpu, const struct event *event)
{
	const struct intel_cpu *state = intel(cpu);
	uint64_t select = event->config | SELECT_ENABLE, counter = BIT(event->counter);

	/* The event's code says which offcore register it uses. */
	for (size_t i = 0; i < ARRAY_SIZE(state->offcore); i++)
		if (state->offcore[i].users & counter)
			select =
				(select & ~(uint64_t)SELECT_EVENT) | state->part->offcore_events[i];
	if (!(event->flags & PMUKIT_EXCLUDE_USER))
		select |= SELECT_USER;
	if (!(event->flags & PMUKIT_EXCLUDE_KERNEL))
		select |= SELECT_KERNEL;
	if (!(state->pebs.recording & counter) && !is_polled(cpu))
		select |= SELECT_INTERRUPT;
	if ((event->traits & TRAIT_PEBS) && state->pebs.adaptive && !state->pebs.architectural)
		select |= SELECT_ADAPTIVE;
	write_control(cpu, event->counter, select);
	if (event->traits & TRAIT_PEBS)
		pk_intel_pebs_enable(cpu, event);
}

/* Halted. Gives the first offcore register's value and users to the second, which is free. */
static void vacate_first_offcore_register(struct cpu *cpu)
{
	struct intel_cpu *state = intel(cpu);

	state->offcore[1] = state->offcore[0];
	state->offcore[0].users = 0;
	write_msr(cpu, MSR_OFFCORE_RESPONSE + 1, state->offcore[1].value);
	for_each_bit(counter, state->offcore[1].users)
		enable_counter(cpu, cpu->on[counter]);
}

/* The plan has made sure that one of the two is free, or holds this value. */
static void take_offcore_register(struct cpu *cpu, const struct event *event, uint64_t value)
{
	struct intel_cpu *state = intel(cpu);
	unsigned int index = (event->config & SELECT_EVENT) == state->part->offcore_events[1];
	bool other_has_it = state->offcore[!index].users && state->offcore[!index].value == value;

	if (other_has_it || (state->offcore[index].users && state->offcore[index].value != value))
		index = !index;
	if (index && event->claims[CLAIM_EXTRA].needs_first) {
		vacate_first_offcore_register(cpu);
		index = 0;
	}
	if (!state->offcore[index].users)
		write_msr(cpu, MSR_OFFCORE_RESPONSE + index, value);
	state->offcore[index].value = value;
	state->offcore[index].users |= BIT(event->counter);
}

static void force_abort(struct cpu *cpu, bool force)
{
	if (intel(cpu)->forcing_abort == force || !fixes(cpu, PMUKIT_FIX_TSX_FORCE_ABORT))
		return;
	intel(cpu)->forcing_abort = force;
	write_msr_keeping(cpu, MSR_TSX_FORCE_ABORT, force, ~BIT(0));
}

/* Returns whether the counter must be enabled anew, as between interrupting and recording. */
static bool load_counter(struct cpu *cpu, struct event *event)
{
	uint64_t distance = pk_distance(cpu, event);

	event->previous = -distance & counter_mask(cpu);
	write_counter(cpu, event->counter, event->previous);
	return (event->traits & TRAIT_PEBS) && pk_intel_pebs_arm(cpu, event, distance);
}

void pk_intel_rearm(struct cpu *cpu, struct event *event)
{
	if (load_counter(cpu, event))
		enable_counter(cpu, event);
}

static void start(struct cpu *cpu, struct event *event)
{
	const struct claim *extra = &event->claims[CLAIM_EXTRA];

	if (event->traits & TRAIT_METRIC)
		return;
	if (event->counter == TSX_COUNTER)
		force_abort(cpu, true);
	if (event->config & SELECT_CHECKPOINTED)
		intel(cpu)->checkpointed = BIT(event->counter);
	if (extra->kind == SHARED_OFFCORE)
		take_offcore_register(cpu, event, extra->value);
	else if (extra->kind != SHARED_NONE)
		write_msr(cpu, cpu->shared[extra->kind].msr, extra->value);

	if (pk_intel_leads_metrics(event)) {
		intel(cpu)->topdown = true;
		pk_intel_topdown_reset(cpu);
	} else {
		load_counter(cpu, event);
	}
	enable_counter(cpu, event);
}

static bool is_topdown(struct cpu *cpu, const struct event *event)
{
	return (event->traits & TRAIT_METRIC) ||
	       (event->counter == SLOTS_COUNTER && intel(cpu)->topdown);
}

/* An abort takes counts back, and what has been reported cannot be. */
static bool was_rolled_back(const struct cpu *cpu, const struct event *event, uint64_t reading)
{
	unsigned int width = cpu->info.counter_width;

	if (!(event->config & SELECT_CHECKPOINTED))
		return false;
	if (is_polled(cpu))
		return sign_extend(reading - event->previous, width) < 0;
	return sign_extend(reading, width) < sign_extend(event->previous, width);
}

static void read_plain(struct cpu *cpu, struct event *event)
{
	uint64_t reading = pk_intel_read_counter(cpu, event->counter);

	if (!was_rolled_back(cpu, event, reading))
		pk_accumulate(cpu, event, reading);
}

static void update(struct cpu *cpu, struct event *event)
{
	if (is_topdown(cpu, event)) {
		pk_halt(cpu);
		pk_intel_topdown_update(cpu);
	} else if (!(intel(cpu)->pebs.recording & BIT(event->counter))) {
		read_plain(cpu, event);
	} else if (!cpu->sampling) {
		/* The counter means nothing without the number of records that it has written. */
		pk_intel_pebs_flush(cpu);
		if (intel(cpu)->pebs.recording & BIT(event->counter))
			pk_intel_pebs_update(cpu, event);
	}
}

static void stop(struct cpu *cpu, struct event *event)
{
	struct intel_cpu *state = intel(cpu);
	uint64_t counter = BIT(event->counter);
	bool recording = state->pebs.recording & counter;

	/* Events stop in the order of their counters, so the slots have settled for the metrics. */
	if (event->traits & TRAIT_METRIC)
		return;
	write_control(cpu, event->counter, 0);
	if (is_topdown(cpu, event)) {
		pk_intel_topdown_update(cpu);
		state->topdown = false;
		return;
	}
	if (recording)
		pk_intel_pebs_update(cpu, event);
	else
		read_plain(cpu, event);
	if (event->traits & TRAIT_PEBS)
		pk_intel_pebs_stop(cpu, event);
	/* The counter's next event must not inherit the overflow. */
	if (has_wrapped(cpu, event)) {
		write_msr(cpu, MSR_STATUS_RESET, counter);
		cpu->nmis_owed |= recording ? 0 : OWED_COUNTER;
	}
	state->checkpointed &= ~counter;
	for (size_t i = 0; i < ARRAY_SIZE(state->offcore); i++)
		state->offcore[i].users &= ~counter;
}

static void write_global_control(struct cpu *cpu, uint64_t counters)
{
	write_msr_keeping(cpu, MSR_GLOBAL_CONTROL, counters,
			  (cpu->reserved & ~METRICS) |
				  (cpu->reserved & BIT(SLOTS_COUNTER) ? GLOBAL_METRICS : 0));
}

static void halt(struct cpu *cpu)
{
	write_global_control(cpu, 0);
}

static bool counts_here(const struct cpu *cpu, const struct event *event)
{
	if (cpu->in_guest)
		return !(event->flags & PMUKIT_EXCLUDE_GUEST) && !(event->traits & TRAIT_PEBS);
	return !(event->flags & PMUKIT_EXCLUDE_HOST);
}

static void run(struct cpu *cpu)
{
	uint64_t enabled = 0;

	for_each_bit(counter, cpu->active & ~METRICS)
		if (counts_here(cpu, cpu->on[counter]))
			enabled |= BIT(counter);
	if (intel(cpu)->topdown && (enabled & BIT(SLOTS_COUNTER)))
		enabled |= GLOBAL_METRICS;
	pk_intel_lbr_run(cpu);
	write_global_control(cpu, enabled);
}

/* Returns whether there was anything to clear. */
static bool clear_status(struct cpu *cpu)
{
	uint64_t ours = is_polled(cpu) ? cpu->info.counters & ~METRICS : ~STATUS_TRACE_BUFFER;
	uint64_t status = read_msr(cpu, MSR_GLOBAL_STATUS) & ours & ~cpu->reserved;

	if (status)
		write_msr(cpu, MSR_STATUS_RESET, status);
	return status;
}

static void reserve_busy(struct cpu *cpu)
{
	uint64_t fixed = (cpu->info.counters & FIXED_COUNTERS) >> FIRST_FIXED;
	uint64_t fixed_control = fixed ? read_msr(cpu, MSR_FIXED_CONTROL) : 0;

	for_each_bit(index, fixed)
		if (fixed_control >> 4 * index & (FIXED_KERNEL | FIXED_USER))
			cpu->reserved |= FIXED(index);
	for_each_bit(counter, cpu->info.counters & GENERAL_COUNTERS) {
		uint64_t select = read_msr(cpu, select_msr(cpu, counter));
		enum shared_kind kind = pk_intel_extra_register(cpu, select).kind;

		if (!(select & SELECT_ENABLE))
			continue;
		cpu->reserved |= BIT(counter);
		if (kind != SHARED_NONE)
			cpu->reserved_kinds |= 1U << kind;
	}
}

/* An event select that someone left enabled is harmless, since its global bit stays clear. */
static void take(struct cpu *cpu)
{
	halt(cpu);
	if (cpu->info.counters & FIXED_COUNTERS)
		write_fixed_control(cpu);
	/* Linux leaves these set on a counter that it has stopped. */
	for_each_bit(counter, intel(cpu)->reloadable & ~cpu->reserved)
		write_msr(cpu, block_msr(counter, BLOCK_RELOAD_CAUSES), 0);
	pk_intel_pebs_reset(cpu);
	clear_status(cpu);
}

static void give_back(struct cpu *cpu)
{
	pk_intel_pebs_reset(cpu);
	if (clear_status(cpu))
		cpu->nmis_owed |= OWED_COUNTER;
}

static void scheduled(struct cpu *cpu)
{
	force_abort(cpu, cpu->active & BIT(TSX_COUNTER));
	pk_intel_pebs_configure(cpu);
	pk_intel_lbr_scheduled(cpu);
	pk_intel_smt_publish(cpu);
}

const struct vendor pk_intel_vendor = {
	.encode = pk_intel_encode,
	.prepare = pk_intel_prepare,
	.reserve_busy = reserve_busy,
	.take = take,
	.give_back = give_back,
	.halt = halt,
	.run = run,
	.start = start,
	.stop = stop,
	.update = update,
	.interrupt = pk_intel_interrupt,
	.task_in = pk_intel_lbr_task_in,
	.swap = pk_intel_swap,
	.limit = pk_intel_smt_limit,
	.flush = pk_intel_pebs_flush,
	.scheduled = scheduled,
	.task_out = pk_intel_lbr_task_out,
};
