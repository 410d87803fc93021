/* SPDX-License-Identifier: MIT */
/* Instruction-based sampling: the fetch and op units, each of which holds one event. */
#include "amd.h"
#include "registers.h"

#define LEAF_IBS	 0x8000001B
#define APIC_EXTENDED(n) (0x500 + 0x10 * (n))
#define APIC_INDEX_VALID BIT(8)

/* Both units count in sixteens. */
#define STEP	      16
#define MAX_COUNT     LOW_BITS(16)
#define SHORT_MAX     (MAX_COUNT * STEP)
#define OP_MIN_PERIOD 0x90

#define FETCH_ENABLE	 BIT(48)
#define FETCH_VALID	 BIT(49)
#define FETCH_RANDOMISE	 BIT(57)
#define FETCH_L3_MISSES	 BIT(59)
#define OP_L3_MISSES	 BIT(16)
#define OP_ENABLE	 BIT(17)
#define OP_VALID	 BIT(18)
#define OP_DISPATCHED	 BIT(19)
#define OP_MAX_COUNT_TOP (UINT64_C(0x7F) << 20)
#define OP_RANDOM_COUNT	 (UINT64_C(0x7F) << 32)
#define OP_FILTER_ENABLE BIT(63)
#define OP_FILTER_SHIFT	 59
#define OP_FILTER_STEP	 128
#define OP_FILTER_MAX	 2048

#define EXCLUDE_LEVELS	   (PMUKIT_EXCLUDE_USER | PMUKIT_EXCLUDE_KERNEL)
#define EXCLUDE_SIDES	   (PMUKIT_EXCLUDE_GUEST | PMUKIT_EXCLUDE_HOST)
#define HAS_SECOND_CONTROL (IBS_HAS_DISABLE | IBS_HAS_ADDRESS_FILTER)

static uint64_t if_capable(const struct cpu *cpu, enum ibs_capability capability, uint64_t bits)
{
	return is_capable(cpu, capability) ? bits : 0;
}

static unsigned int counter_of(enum ibs_kind kind)
{
	return PMUKIT_COUNTER_IBS_FETCH + kind;
}

static enum ibs_kind kind_of(const struct event *event)
{
	return event->counter == PMUKIT_COUNTER_IBS_FETCH ? IBS_FETCH : IBS_OP;
}

void pk_amd_ibs_probe(struct cpu *cpu)
{
	uint64_t control = read_msr(cpu, MSR_IBS_CONTROL);
	uint32_t leaf[4];

	/* Without an APIC entry it cannot interrupt. */
	if (!(control & APIC_INDEX_VALID))
		return;
	amd(cpu)->ibs_apic_entry = APIC_EXTENDED(field(control, 3, 0));
	pk_cpuid(cpu, LEAF_IBS, 0, leaf);
	cpu->info.ibs_capabilities = leaf[EAX] & IBS_FLAGS_VALID
					     ? leaf[EAX]
					     : IBS_FLAGS_VALID | IBS_HAS_FETCH | IBS_HAS_OP;
	cpu->info.features |= PMUKIT_HAS_IBS;
	cpu->info.counters |= if_capable(cpu, IBS_HAS_FETCH, BIT(PMUKIT_COUNTER_IBS_FETCH)) |
			      if_capable(cpu, IBS_HAS_OP, BIT(PMUKIT_COUNTER_IBS_OP));
	amd(cpu)->ibs[IBS_FETCH] = (struct ibs_unit){
		.msr = MSR_IBS_FETCH,
		.second_msr = (uint32_t)if_capable(cpu, HAS_SECOND_CONTROL, MSR_IBS_FETCH_2),
		.no_user = BIT(6),
		.no_kernel = BIT(5),
		.max_period = SHORT_MAX,
		.min_period = STEP,
		.enable = FETCH_ENABLE,
		.valid = FETCH_VALID,
		.config_bits = MAX_COUNT | FETCH_RANDOMISE |
			       if_capable(cpu, IBS_HAS_ZEN4, FETCH_L3_MISSES),
	};
	amd(cpu)->ibs[IBS_OP] = (struct ibs_unit){
		.msr = MSR_IBS_OP,
		.second_msr = (uint32_t)if_capable(cpu, HAS_SECOND_CONTROL, MSR_IBS_OP_2),
		.no_user = BIT(1),
		.no_kernel = BIT(2),
		.max_period = (uint32_t)(SHORT_MAX |
					 if_capable(cpu, IBS_HAS_LONG_OP_COUNT, OP_MAX_COUNT_TOP)),
		.min_period = OP_MIN_PERIOD,
		.enable = OP_ENABLE,
		.valid = OP_VALID,
		.config_bits = MAX_COUNT | if_capable(cpu, IBS_HAS_DISPATCH_COUNT, OP_DISPATCHED) |
			       if_capable(cpu, IBS_HAS_LONG_OP_COUNT, OP_MAX_COUNT_TOP) |
			       if_capable(cpu, IBS_HAS_ZEN4, OP_L3_MISSES),
	};
}

static uint64_t max_count_of(enum ibs_kind kind, uint64_t control)
{
	return (control & MAX_COUNT) * STEP | (kind == IBS_OP ? control & OP_MAX_COUNT_TOP : 0);
}

static uint64_t max_count_bits(uint64_t period)
{
	return (period / STEP & MAX_COUNT) | (period & OP_MAX_COUNT_TOP);
}

/* The two core events that the op unit can sample without skid. */
static bool make_precise(const struct pmukit_event_attr *attr, uint64_t *config)
{
	*config = attr->config == EVENT_OPS ? OP_DISPATCHED : 0;
	return attr->precise <= 2 && (attr->config == EVENT_CYCLES || attr->config == EVENT_OPS);
}

static int add_latency_filter(const struct cpu *cpu, struct event *event, enum ibs_kind kind,
			      uint64_t cycles)
{
	if (!cycles)
		return 0;
	if (kind != IBS_OP || !is_capable(cpu, IBS_HAS_LATENCY_FILTER) || cycles % OP_FILTER_STEP ||
	    cycles > OP_FILTER_MAX)
		return -PMUKIT_EEXTRA;
	event->config |= OP_FILTER_ENABLE | (cycles / OP_FILTER_STEP - 1) << OP_FILTER_SHIFT;
	if (fixes(cpu, PMUKIT_FIX_IBS_LATENCY))
		event->config |= OP_L3_MISSES;
	return 0;
}

int pk_amd_ibs_prepare(const struct cpu *cpu, struct event *event,
		       const struct pmukit_event_attr *attr)
{
	enum ibs_kind kind = attr->unit == PMUKIT_UNIT_IBS_FETCH ? IBS_FETCH : IBS_OP;
	const struct ibs_unit *unit = &const_amd(cpu)->ibs[kind];
	uint64_t config = attr->config, period_in_config;

	event->counters = cpu->info.counters & BIT(counter_of(kind));
	if (attr->unit == PMUKIT_UNIT_CORE && (!make_precise(attr, &config) || !event->counters))
		return -PMUKIT_EPRECISE;
	if (!event->counters)
		return -PMUKIT_ENOEVENT;
	if ((event->flags & EXCLUDE_SIDES) ||
	    ((event->flags & EXCLUDE_LEVELS) && !is_capable(cpu, IBS_HAS_ADDRESS_FILTER)))
		return -PMUKIT_EFILTER;
	if (event->branches)
		return -PMUKIT_ENOBRANCHES;
	if (config & ~unit->config_bits)
		return -PMUKIT_ECONFIG;
	period_in_config = max_count_of(kind, config);
	if (!period_in_config == !event->period)
		return -PMUKIT_EPERIOD;

	event->traits = TRAIT_IBS;
	event->config = config & ~max_count_bits(period_in_config);
	event->min_period = unit->min_period;
	event->period_step = STEP;
	event->period = round_period(event, event->period | period_in_config);
	return add_latency_filter(cpu, event, kind, attr->config1);
}

void pk_amd_ibs_take(struct cpu *cpu)
{
	bool any = false;

	for (enum ibs_kind kind = 0; kind < IBS_UNITS; kind++) {
		if (cpu->info.counters & ~cpu->reserved & BIT(counter_of(kind))) {
			write_msr(cpu, amd(cpu)->ibs[kind].msr, 0);
			any = true;
		}
	}
	if (any)
		route_nmi(cpu, amd(cpu)->ibs_apic_entry);
}

/* A long period's short piece comes early, so that the last one is never too short to arm. */
static uint64_t distance(const struct ibs_unit *unit, const struct event *event)
{
	uint64_t left = event->left > 0 ? (uint64_t)event->left : 0;

	if (event->throttled)
		return unit->max_period;
	if (left > unit->max_period)
		left = min_u64(left - unit->max_period, unit->max_period);
	return max_u64(left, unit->min_period) / STEP * STEP;
}

static void arm(struct cpu *cpu, struct event *event, uint64_t carried)
{
	struct ibs_unit *unit = &amd(cpu)->ibs[kind_of(event)];
	uint64_t control = event->config | max_count_bits(distance(unit, event)) | carried;

	/* This also clears its disable bit, which Linux leaves set. */
	if (unit->second_msr && !unit->armed)
		write_msr(cpu, unit->second_msr,
			  (event->flags & PMUKIT_EXCLUDE_USER ? unit->no_user : 0U) |
				  (event->flags & PMUKIT_EXCLUDE_KERNEL ? unit->no_kernel : 0U));
	if (kind_of(event) == IBS_FETCH && fixes(cpu, PMUKIT_FIX_IBS_FETCH_RESET))
		write_msr(cpu, unit->msr, control);
	write_msr(cpu, unit->msr, control | unit->enable);
	event->previous = 0;
	unit->armed = true;
}

/* No global control covers IBS, so a pause stops the unit itself. */
void pk_amd_ibs_start(struct cpu *cpu, struct event *event)
{
	if (!cpu->pauses)
		arm(cpu, event, 0);
}

static void account(const struct cpu *cpu, struct event *event, uint64_t control)
{
	uint64_t progress;

	if (kind_of(event) == IBS_FETCH)
		progress = field(control, 31, 16) * STEP;
	else if (control & OP_VALID) /* the current count has restarted, from a random value */
		progress = max_count_of(IBS_OP, control);
	else
		progress = if_capable(cpu, IBS_HAS_OP_COUNT, field(control, 58, 32));
	/* A filter restarts the count at each sample that it rejects. */
	if (progress > event->previous)
		pk_advance(event, progress - event->previous);
	event->previous = progress;
}

void pk_amd_ibs_update(struct cpu *cpu, struct event *event)
{
	const struct ibs_unit *unit = &amd(cpu)->ibs[kind_of(event)];

	if (unit->armed)
		account(cpu, event, read_msr(cpu, unit->msr));
}

void pk_amd_ibs_stop(struct cpu *cpu, struct event *event)
{
	struct ibs_unit *unit = &amd(cpu)->ibs[kind_of(event)];

	if (!unit->armed)
		return;
	pk_amd_ibs_update(cpu, event);
	write_msr(cpu, unit->msr, 0);
	if (event->flags & EXCLUDE_LEVELS)
		write_msr(cpu, unit->second_msr, 0);
	unit->armed = false;
	/* An NMI can still follow, even if the unit shows no sample. */
	cpu->nmis_owed |= kind_of(event) == IBS_FETCH ? OWED_IBS_FETCH : OWED_IBS_OP;
}

void pk_amd_ibs_follow_pause(struct cpu *cpu)
{
	for (enum ibs_kind kind = 0; kind < IBS_UNITS; kind++) {
		struct event *event = cpu->on[counter_of(kind)];

		if (event && cpu->pauses)
			pk_amd_ibs_stop(cpu, event);
		else if (event && !amd(cpu)->ibs[kind].armed)
			arm(cpu, event, 0);
	}
}

static void take_sample(struct cpu *cpu, struct event *event, uint64_t control)
{
	uint64_t words[IBS_MAX_WORDS] = { control };
	struct pmukit_sample sample;
	bool good;

	pk_begin_sample(cpu, event, &sample);
	pk_next_period(event);
	sample.raw = words;
	good = kind_of(event) == IBS_FETCH ? pk_amd_ibs_fetch_sample(cpu, words, &sample)
					   : pk_amd_ibs_op_sample(cpu, words, &sample);
	sample.valid &= event->sample_fields;
	if (good)
		pk_deliver_paced(cpu, event, &sample);
	else
		event->lost_samples++;
}

static bool serve_unit(struct cpu *cpu, enum ibs_kind kind)
{
	const struct ibs_unit *unit = &amd(cpu)->ibs[kind];
	struct event *event = cpu->on[counter_of(kind)];
	uint64_t control;

	if (!unit->armed)
		return false;
	control = read_msr(cpu, unit->msr);
	if (!(control & unit->valid))
		return false;
	account(cpu, event, control);
	/* What is too short to arm counts as done. */
	if (event->left < STEP && !event->throttled)
		take_sample(cpu, event, control);
	/* The random start keeps op samples from falling in step with a loop. */
	arm(cpu, event,
	    kind == IBS_OP && (control & OP_DISPATCHED)
		    ? if_capable(cpu, IBS_HAS_OP_COUNT, control & OP_RANDOM_COUNT)
		    : 0);
	return true;
}

bool pk_amd_ibs_interrupt(struct cpu *cpu)
{
	bool fetch = serve_unit(cpu, IBS_FETCH);

	return serve_unit(cpu, IBS_OP) || fetch;
}
