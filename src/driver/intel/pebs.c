/* SPDX-License-Identifier: MIT */
/* PEBS: arming counters, the buffer, and keeping count while the hardware reloads them. */
#include "intel.h"
#include "registers.h"

#define DS_AREA_BYTES	      512
#define RESET_VALUES_FORMAT_4 8 /* of general counters, before those of the fixed ones */
#define RESET_VALUES_FORMAT_5 32

struct ds_area {
	uint64_t branch_trace[4];
	uint64_t base;
	uint64_t index;
	uint64_t end;
	uint64_t threshold;
	uint64_t reset[RESET_VALUES_FORMAT_5 + 16];
};

_Static_assert(sizeof(struct ds_area) <= DS_AREA_BYTES, "the buffer follows the DS area");

static volatile struct ds_area *ds_area(const struct cpu *cpu)
{
	return cpu->config.pebs_memory;
}

static const uint64_t *buffer(const struct cpu *cpu)
{
	return (const uint64_t *)cpu->config.pebs_memory + DS_AREA_BYTES / sizeof(uint64_t);
}

static volatile uint64_t *reset_value(const struct cpu *cpu, uint64_t counter)
{
	uint64_t first_fixed =
		cpu->info.pebs_format == 4 ? RESET_VALUES_FORMAT_4 : RESET_VALUES_FORMAT_5;

	return &ds_area(cpu)->reset[counter < FIRST_FIXED ? counter
							  : first_fixed + counter - FIRST_FIXED];
}

/* The period that the hardware loads after each record, or 0 if it leaves that to the driver. */
static uint64_t reload_period(const struct cpu *cpu, uint64_t counter)
{
	return -*reset_value(cpu, counter) & counter_mask(cpu);
}

static void install(struct cpu *cpu)
{
	if (intel(cpu)->pebs.installed)
		return;
	__builtin_memset(cpu->config.pebs_memory, 0, DS_AREA_BYTES);
	ds_area(cpu)->base = (uintptr_t)buffer(cpu);
	ds_area(cpu)->index = (uintptr_t)buffer(cpu);
	write_msr(cpu, MSR_DS_AREA, (uintptr_t)cpu->config.pebs_memory);
	intel(cpu)->pebs.installed = true;
}

static void write_enable(struct cpu *cpu, uint64_t enabled)
{
	uint64_t theirs = cpu->reserved & intel(cpu)->pebs.counters;

	intel(cpu)->pebs.enabled = enabled;
	/* Stopping the counter is not enough: a record that is due could follow the entry. */
	if (cpu->in_guest && fixes(cpu, PMUKIT_FIX_PEBS_ISOLATION))
		enabled = 0;
	write_msr_keeping(cpu, MSR_PEBS_ENABLE, enabled,
			  intel(cpu)->pebs.adaptive ? theirs : theirs | theirs << 32);
}

void pk_intel_pebs_reset(struct cpu *cpu)
{
	struct intel_pebs *pebs = &intel(cpu)->pebs;

	if (!has(cpu, PMUKIT_HAS_PEBS))
		return;
	write_enable(cpu, 0);
	if (pebs->installed)
		write_msr(cpu, MSR_DS_AREA, 0);
	pebs->installed = false;
	pebs->record_size = 0;
}

/* Above the maximum, or where a load must be rounded, a reload would end the period early. */
static bool can_reload(const struct cpu *cpu, const struct event *event)
{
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

	install(cpu);
	*reset_value(cpu, event->counter) = reloads ? -event->period & counter_mask(cpu) : 0;
	/* The hardware makes up for no overshoot, so from here on its period is the period. */
	if (reloads) {
		event->lost_samples += event->left < 0 ? (uint64_t)-event->left / event->period : 0;
		event->left = (int64_t)distance;
	}
	if (event->throttled || (is_short && fixes(cpu, PMUKIT_FIX_SHORT_PEBS)))
		pebs->recording &= ~counter;
	else
		pebs->recording |= counter;
	return pebs->recording != before;
}

/* Before adaptive PEBS, two memory events count only with a further enable bit. */
static uint64_t facility_bit(const struct cpu *cpu, const struct event *event)
{
	uint64_t encoding = event->config & SELECT_EVENT;

	if (encoding == EVENT_LOAD_LATENCY && !const_intel(cpu)->pebs.adaptive)
		return BIT(32 + event->counter);
	if (encoding == EVENT_PRECISE_STORE && has_quirk(cpu, QUIRK_PRECISE_STORE))
		return PEBS_PRECISE_STORE;
	return 0;
}

void pk_intel_pebs_enable(struct cpu *cpu, const struct event *event)
{
	const struct intel_pebs *pebs = &intel(cpu)->pebs;
	uint64_t counter = BIT(event->counter);

	write_enable(cpu, (pebs->enabled & ~counter) | (pebs->recording & counter) |
				  facility_bit(cpu, event));
}

void pk_intel_pebs_stop(struct cpu *cpu, struct event *event)
{
	struct intel_pebs *pebs = &intel(cpu)->pebs;

	pebs->recording &= ~BIT(event->counter);
	write_enable(cpu, pebs->enabled & ~(BIT(event->counter) | facility_bit(cpu, event)));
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
	uint64_t groups = 0, base = (uintptr_t)cpu->config.pebs_memory + DS_AREA_BYTES;
	uint64_t capacity, spare = count_bits(pebs->counters);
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
	if (!any)
		return;
	if (pebs->adaptive && (groups != pebs->groups || !pebs->record_size))
		write_msr(cpu, MSR_PEBS_GROUPS, groups);
	pebs->groups = groups;
	pebs->record_size = pk_intel_record_size(cpu, groups);
	capacity = (cpu->config.pebs_memory_size - DS_AREA_BYTES) / pebs->record_size;
	ds_area(cpu)->end = base + capacity * pebs->record_size;
	/* Each counter may write one more record before the interrupt arrives. */
	ds_area(cpu)->threshold =
		base +
		(pebs->batching && capacity > spare ? capacity - spare : 1) * pebs->record_size;
}

/*
 * The counter is negative until it overflows, and each record sets it back by the reload period or
 * to zero. Both readings are therefore signed.
 */
static void account(struct cpu *cpu, struct event *event, uint64_t reading, uint64_t records)
{
	uint64_t reloaded = records * reload_period(cpu, event->counter);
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

struct batch {
	const uint64_t *first;
	const uint64_t *end;
	size_t stride;
	uint64_t recording;
};

/* Formats 1 and 2 only copy the global status, which may name several counters, or none. */
static uint64_t named_counters(const struct cpu *cpu, const struct batch *batch,
			       const uint64_t *record)
{
	uint64_t named = pk_intel_record_counters(cpu, record) & batch->recording;

	if (!named && cpu->info.pebs_format < 3 && count_bits(batch->recording) == 1)
		return batch->recording;
	return named;
}

static bool is_ambiguous(const struct cpu *cpu, uint64_t named)
{
	return cpu->info.pebs_format < 3 && (named & (named - 1));
}

/*
 * An ambiguous record also names counters that were merely armed, and those were not reloaded. They
 * show by a record of their own straight afterwards, or by being armed still.
 */
static uint64_t count_reloads(const struct cpu *cpu, const struct batch *batch, uint64_t counter,
			      bool still_armed)
{
	uint64_t reloads = 0;

	for (const uint64_t *record = batch->first; record < batch->end; record += batch->stride) {
		const uint64_t *next = record + batch->stride;
		uint64_t named = named_counters(cpu, batch, record), after;

		if (!(named & BIT(counter)))
			continue;
		reloads++;
		if (!is_ambiguous(cpu, named))
			continue;
		after = next < batch->end ? named_counters(cpu, batch, next)
					  : (uint64_t)still_armed << counter;
		reloads -= (after & BIT(counter)) && (named & ~after);
	}
	return reloads;
}

static void deliver(struct cpu *cpu, struct event *event, const uint64_t *record, bool ambiguous)
{
	bool reloaded = reload_period(cpu, event->counter);
	struct pmukit_sample sample;

	if (!reloaded && !period_is_due(event)) {
		cpu->info.pebs_records_dropped++;
		return;
	}
	pk_begin_sample(cpu, event, &sample);
	if (reloaded)
		sample.period = reload_period(cpu, event->counter);
	else
		pk_next_period(event);
	if (ambiguous) {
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

/* Halted. */
void pk_intel_pebs_drain(struct cpu *cpu)
{
	struct intel_pebs *pebs = &intel(cpu)->pebs;
	uint64_t used, seen = 0, doubtful = 0;
	struct batch batch;

	if (!pebs->recording)
		return;
	used = min_u64(ds_area(cpu)->index, ds_area(cpu)->end) - (uintptr_t)buffer(cpu);
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	batch.first = buffer(cpu);
	batch.stride = pebs->record_size / sizeof(uint64_t);
	batch.end = batch.first + used / pebs->record_size * batch.stride;
	batch.recording = pebs->recording;

	/* Counts come first, so that a callback that reads them sees all that has happened. */
	for (const uint64_t *record = batch.first; record < batch.end; record += batch.stride)
		seen |= named_counters(cpu, &batch, record);
	for_each_bit(counter, seen) {
		uint64_t reading = pk_intel_read_counter(cpu, counter);
		bool armed = sign_extend(reading, cpu->info.counter_width) >= 0;

		account(cpu, cpu->on[counter], reading, count_reloads(cpu, &batch, counter, armed));
	}
	for (const uint64_t *record = batch.first; record < batch.end; record += batch.stride) {
		uint64_t named = named_counters(cpu, &batch, record);

		cpu->info.pebs_records_dropped += !named;
		doubtful |= is_ambiguous(cpu, named) ? named : 0;
		for_each_bit(counter, named)
			deliver(cpu, cpu->on[counter], record, is_ambiguous(cpu, named));
	}
	/* A record that did not fit has left its counter without a reload, and with no signal. */
	if (ds_area(cpu)->index >= ds_area(cpu)->end)
		cpu->stale |= batch.recording;
	ds_area(cpu)->index = (uintptr_t)buffer(cpu);

	for_each_bit(counter, seen) {
		struct event *event = cpu->on[counter];

		/* Only a full stop is sure to disarm a counter that has not written its record. */
		if (reload_period(cpu, counter) ? event->throttled : (doubtful & BIT(counter)) != 0)
			cpu->stale |= BIT(counter);
		else if (!reload_period(cpu, counter))
			pk_intel_rearm(cpu, event);
	}
}

void pk_intel_pebs_flush(struct cpu *cpu)
{
	if (!intel(cpu)->pebs.recording)
		return;
	pk_halt(cpu);
	if (ds_area(cpu)->index == (uintptr_t)buffer(cpu))
		return;
	if (intel(cpu)->lbr.in_use && !intel(cpu)->pebs.adaptive)
		pk_intel_lbr_read(cpu);
	pk_intel_pebs_drain(cpu);
}
