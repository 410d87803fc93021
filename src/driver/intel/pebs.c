/* SPDX-License-Identifier: MIT */
/* PEBS: arming counters, draining the buffer, and keeping count while the hardware reloads them. */
#include "intel.h"

/* Architectural PEBS reloads 32 bits. Up to here it makes no difference how it extends them. */
#define ARCH_MAX_RELOAD BIT(31)

/* Above the maximum, or where a load must be rounded, a reload would end the period early. */
static bool can_reload(const struct cpu *cpu, const struct event *event)
{
	if (const_intel(cpu)->pebs.architectural && event->period > ARCH_MAX_RELOAD)
		return false;
	return !event->frequency && !(event->flags & PMUKIT_NO_AUTO_RELOAD) &&
	       event->period <= cpu->info.max_period && event->period % event->period_step == 0;
}

/*
 * A counter that holds less than the period that remains is short. A record of its overflow would
 * only be thrown away, so a plain interrupt re-arms it, and PEBS returns for the last stretch.
 */
bool pk_intel_pebs_arm(struct cpu *cpu, struct event *event, uint64_t distance)
{
	struct intel_pebs *pebs = &intel(cpu)->pebs;
	uint64_t counter = BIT(event->counter), before = pebs->recording;
	bool is_short = (int64_t)distance < event->left;
	bool reloads = !is_short && !event->throttled && can_reload(cpu, event);
	bool changed = pk_intel_pebs_set_reload(cpu, event, reloads ? event->period : 0);

	/* The hardware makes up for no overshoot, so from here on its period is the period. */
	if (reloads) {
		event->lost_samples += event->left < 0 ? (uint64_t)-event->left / event->period : 0;
		event->left = (int64_t)distance;
	}
	if (event->throttled || (is_short && fixes(cpu, PMUKIT_FIX_SHORT_PEBS)))
		pebs->recording &= ~counter;
	else
		pebs->recording |= counter;
	return changed || pebs->recording != before;
}

static bool can_batch(const struct cpu *cpu, const struct event *event)
{
	return (event->flags & PMUKIT_BATCH_SAMPLES) && can_reload(cpu, event) &&
	       event->period_step == 1 && (!event->branches || const_intel(cpu)->pebs.adaptive);
}

/* The buffer is empty if the running events have changed, and otherwise nothing here changes. */
void pk_intel_pebs_configure(struct cpu *cpu)
{
	struct intel_pebs *pebs = &intel(cpu)->pebs;
	uint64_t groups = 0;
	bool any = false;

	pebs->batching = true;
	for_each_bit(counter, pebs->installed ? cpu->active : 0) {
		const struct event *event = cpu->on[counter];

		if (event->traits & TRAIT_PEBS) {
			any = true;
			groups |= pk_intel_record_groups(cpu, event);
			pebs->batching &= can_batch(cpu, event);
		}
	}
	if (any)
		pk_intel_pebs_lay_out(cpu, groups);
}

/*
 * The counter is negative until it overflows, and each record sets it back by the reload period or
 * to zero. Both readings are therefore signed.
 */
static void account(struct cpu *cpu, struct event *event, uint64_t reading, uint64_t records)
{
	uint64_t reloaded = records * event->reload;
	int64_t events = sign_extend(reading, cpu->info.counter_width) -
			 sign_extend(event->previous, cpu->info.counter_width) + (int64_t)reloaded;

	/* The reload can wipe events that an earlier reading saw while the counter was armed. */
	event->count += events > 0 ? (uint64_t)events : 0;
	event->left += (int64_t)reloaded - events;
	event->previous = reading;
}

void pk_intel_pebs_update(struct cpu *cpu, struct event *event)
{
	account(cpu, event, pk_intel_read_counter(cpu, event->counter), 0);
}

/* The records that wait in the buffer, and the counters that were recording. */
struct batch {
	const uint64_t *first;
	const uint64_t *end;
	uint64_t recording;
};

/* Formats 1 and 2 only copy the global status, which may name several counters, or none. */
static struct pebs_record record_at(const struct cpu *cpu, const struct batch *batch,
				    const uint64_t *words)
{
	struct pebs_record record = pk_intel_record_at(cpu, words, batch->end);

	record.counters &= batch->recording;
	if (!record.counters && cpu->info.pebs_format < 3 && count_bits(batch->recording) == 1)
		record.counters = batch->recording;
	return record;
}

#define for_each_record(record, cpu, batch)                                             \
	for (struct pebs_record record =                                                \
		     record_at(cpu, batch, (batch)->first); /* NOLINT(*-parentheses) */ \
	     (record).words; (record) = record_at(cpu, batch, (record).end))

static bool is_ambiguous(const struct cpu *cpu, const struct pebs_record *record)
{
	return cpu->info.pebs_format < 3 && (record->counters & (record->counters - 1));
}

/*
 * An ambiguous record also names counters that were merely armed, and those were not reloaded. They
 * show by a record of their own straight afterwards, or by being armed still.
 */
static uint64_t count_reloads(const struct cpu *cpu, const struct batch *batch, uint64_t counter,
			      bool still_armed)
{
	uint64_t reloads = 0;

	for_each_record(record, cpu, batch)
	{
		struct pebs_record next;
		uint64_t after;

		if (!(record.counters & BIT(counter)))
			continue;
		reloads++;
		if (!is_ambiguous(cpu, &record))
			continue;
		next = record_at(cpu, batch, record.end);
		after = next.words ? next.counters : (uint64_t)still_armed << counter;
		reloads -= (after & BIT(counter)) && (record.counters & ~after);
	}
	return reloads;
}

static void deliver(struct cpu *cpu, struct event *event, const struct pebs_record *record)
{
	struct pmukit_sample sample;

	if (!event->reload && !period_is_due(event)) {
		cpu->info.pebs_records_dropped++;
		return;
	}
	pk_begin_sample(cpu, event, &sample);
	if (event->reload)
		sample.period = event->reload;
	else
		pk_next_period(event);
	if (is_ambiguous(cpu, record)) {
		event->lost_samples++;
		return;
	}
	pk_intel_record_decode(cpu, event, record, &sample);
	/* Throttling limits interrupts, and a batch has cost only one. */
	if (intel(cpu)->pebs.batching || event->throttled)
		pk_deliver(cpu, event, &sample);
	else
		pk_deliver_paced(cpu, event, &sample);
}

static void drain(struct cpu *cpu, uint64_t used, bool full)
{
	const struct intel_pebs *pebs = &intel(cpu)->pebs;
	const struct batch batch = { pebs->buffer, pebs->buffer + used / sizeof(uint64_t),
				     pebs->recording };
	uint64_t seen = 0, doubtful = 0;

	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	/* Counts come first, so that a callback that reads them sees all that has happened. */
	for_each_record(record, cpu, &batch) seen |= record.counters;
	for_each_bit(counter, seen) {
		uint64_t reading = pk_intel_read_counter(cpu, counter);
		bool armed = sign_extend(reading, cpu->info.counter_width) >= 0;

		account(cpu, cpu->on[counter], reading, count_reloads(cpu, &batch, counter, armed));
	}
	for_each_record(record, cpu, &batch)
	{
		cpu->info.pebs_records_dropped += !record.counters;
		doubtful |= is_ambiguous(cpu, &record) ? record.counters : 0;
		for_each_bit(counter, record.counters)
			deliver(cpu, cpu->on[counter], &record);
	}
	/* A record that did not fit has left its counter without a reload, and with no signal. */
	if (full)
		cpu->stale |= batch.recording;
	pk_intel_pebs_rewind(cpu);
	for_each_bit(counter, seen) {
		struct event *event = cpu->on[counter];

		/* Only a full stop is sure to disarm a counter that has not written its record. */
		if (event->reload ? event->throttled : (doubtful & BIT(counter)) != 0)
			cpu->stale |= BIT(counter);
		else if (!event->reload)
			pk_intel_rearm(cpu, event);
	}
}

/* Halted. */
void pk_intel_pebs_drain(struct cpu *cpu)
{
	uint64_t used;
	bool full;

	if (!intel(cpu)->pebs.recording)
		return;
	used = pk_intel_pebs_used(cpu, &full);
	drain(cpu, used, full);
}

void pk_intel_pebs_flush(struct cpu *cpu)
{
	uint64_t used;
	bool full;

	if (!intel(cpu)->pebs.recording)
		return;
	pk_halt(cpu);
	used = pk_intel_pebs_used(cpu, &full);
	if (!used)
		return;
	if (intel(cpu)->lbr.in_use && !intel(cpu)->pebs.adaptive)
		pk_intel_lbr_read(cpu);
	drain(cpu, used, full);
}
