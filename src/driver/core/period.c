/* SPDX-License-Identifier: MIT */
/* 64-bit counts over narrower counters, sampling periods, frequency mode and throttling. */
#include "core.h"

/* Some counters miss an overflow that is only one event away. */
#define MIN_DISTANCE 2

/* In frequency mode the period moves by this fraction of its error. */
#define PERIOD_FILTER 8

void pk_advance(struct event *event, uint64_t events)
{
	event->count += events;
	if (event->period && !event->throttled)
		event->left = (int64_t)((uint64_t)event->left - events);
}

void pk_accumulate(const struct cpu *cpu, struct event *event, uint64_t reading)
{
	pk_advance(event, (reading - event->previous) & counter_mask(cpu));
	event->previous = reading & counter_mask(cpu);
}

/*
 * A counting event overflows too, so that no wrap is missed, and a throttled event is one for the
 * time being. A period that ran out unreported, because its event was stopped before the interrupt
 * came, gets the shortest distance and is reported then.
 */
uint64_t pk_distance(const struct cpu *cpu, const struct event *event)
{
	int64_t least = fixes(cpu, PMUKIT_FIX_SHORTEST_DISTANCE) ? MIN_DISTANCE : 1;
	uint64_t distance = cpu->info.max_period;

	/* From zero, the status bit that nobody would clear is furthest away. */
	if (is_polled(cpu))
		return 0;
	if (event->period && !event->throttled)
		distance = event->left < least ? (uint64_t)least
					       : min_u64((uint64_t)event->left, distance);
	return max_u64(distance, event->min_period) & ~(uint64_t)(event->period_step - 1);
}

/* The overshoot comes off the next period, unless it is a whole period itself. */
void pk_next_period(struct event *event)
{
	int64_t period = (int64_t)event->period;

	event->this_period = event->period;
	if (event->left <= -period || event->left > INT64_MAX - period)
		event->left = period;
	else
		event->left += period;
}

/* events * 10^9 / (ns * frequency), dropping low bits where the products would overflow. */
static uint64_t ideal_period(uint64_t events, uint64_t ns, uint64_t frequency)
{
	uint64_t second = NS_PER_SECOND, dividend, divisor;

	while (__builtin_mul_overflow(events, second, &dividend) ||
	       __builtin_mul_overflow(ns, frequency, &divisor)) {
		*(events > second ? &events : &second) >>= 1;
		*(ns > frequency ? &ns : &frequency) >>= 1;
	}
	return divisor ? min_u64(dividend / divisor, INT64_MAX) : INT64_MAX;
}

/* Returns whether it also cut short the period that is under way. */
static bool adjust_period(struct event *event, uint64_t events, uint64_t ns)
{
	uint64_t target = ideal_period(events, ns, event->frequency), period = event->period;

	if (target > period)
		period += (target - period + PERIOD_FILTER - 1) / PERIOD_FILTER;
	else
		period -= (period - target + PERIOD_FILTER - 1) / PERIOD_FILTER;
	/* Rounding down must not undo a step up. */
	if (period > event->period)
		period = min_u64(period + event->period_step - 1, INT64_MAX);
	event->period = max_u64(round_period(event, period), event->min_period);
	if (event->left / PERIOD_FILTER <= (int64_t)event->period)
		return false;
	start_whole_period(event);
	return true;
}

/* Returns how far it has moved. */
static struct mark move_mark(const struct event *event, struct mark *mark)
{
	struct mark before = *mark;

	*mark = (struct mark){ event->count, running_time(event) };
	return (struct mark){ mark->count - before.count, mark->ns - before.ns };
}

void pk_begin_sample(const struct cpu *cpu, struct event *event, struct pmukit_sample *sample)
{
	*sample = (struct pmukit_sample){
		.size = sizeof(*sample),
		.flags = cpu->in_nmi ? 0 : PMUKIT_SAMPLE_DEFERRED,
		.event = (struct pmukit_event *)event,
		.period = event->this_period,
		.ip = cpu->ip,
		.time_ns = cpu->now,
	};
}

void pk_deliver(struct cpu *cpu, struct event *event, struct pmukit_sample *sample)
{
	event->samples++;
	if (!cpu->host.sample)
		return;
	cpu->sampling = event;
	cpu->host.sample(cpu->host_context, sample);
	cpu->sampling = NULL;
}

static bool reaches_rate_limit(const struct cpu *cpu, struct event *event)
{
	if (cpu->config.max_sample_rate == PMUKIT_NEVER_THROTTLE)
		return false;
	/* The host need not tick while nothing is throttled. */
	if (!event->window_samples || cpu->now - event->window_start >= cpu->config.tick_ns) {
		event->window_start = cpu->now;
		event->window_samples = 0;
	}
	return ++event->window_samples >= cpu->samples_per_tick;
}

void pk_deliver_paced(struct cpu *cpu, struct event *event, struct pmukit_sample *sample)
{
	if (event->frequency) {
		struct mark span = move_mark(event, &event->at_sample);

		if (span.ns && span.ns < 2 * (uint64_t)cpu->config.tick_ns)
			adjust_period(event, span.count, span.ns);
	}
	if (reaches_rate_limit(cpu, event)) {
		event->throttled = true;
		sample->flags |= PMUKIT_SAMPLE_THROTTLED;
	}
	pk_deliver(cpu, event, sample);
}

void pk_overflow(struct cpu *cpu, struct event *event)
{
	struct pmukit_sample sample;

	if (!period_is_due(event))
		return;
	pk_begin_sample(cpu, event, &sample);
	if (event->branches) {
		sample.branches = cpu->branches;
		sample.nr_branches = cpu->nr_branches;
	}
	pk_next_period(event);
	pk_deliver_paced(cpu, event, &sample);
}

void pk_unthrottle(struct event *event)
{
	if (!event->throttled)
		return;
	event->throttled = false;
	event->window_samples = 0;
	start_whole_period(event);
}

static void tick_frequency(struct cpu *cpu, struct event *event)
{
	struct mark span = move_mark(event, &event->at_tick);

	if (span.count && span.ns && adjust_period(event, span.count, span.ns))
		cpu->stale |= BIT(event->counter);
}

void pk_tick_periods(struct cpu *cpu)
{
	for_each_bit(counter, cpu->active) {
		struct event *event = cpu->on[counter];

		if (event->frequency || event->throttled)
			cpu->vendor->update(cpu, event);
		if (event->frequency)
			tick_frequency(cpu, event);
		if (event->throttled)
			cpu->stale |= BIT(counter);
		pk_unthrottle(event);
		event->window_samples = 0;
	}
}
