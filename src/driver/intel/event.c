/* SPDX-License-Identifier: MIT */
/* Checks an Intel event, and works out its counters, shared registers and period limits. */
#include "intel.h"
#include "registers.h"

/* Tools pass whole register values, in which these bits are the driver's to set. */
#define DRIVER_BITS (SELECT_USER | SELECT_KERNEL | SELECT_PIN | SELECT_INTERRUPT | SELECT_ENABLE)
#define TSX_FILTERS (SELECT_IN_TX | SELECT_CHECKPOINTED)

/* The interrupt aborts the transaction, which undoes the overflow: short periods never end. */
#define MIN_CHECKPOINTED_PERIOD LOW_BITS(31)

#define FIRST_RETIREMENT_CODE 0xC0
#define LAST_RETIREMENT_CODE  0xD4

#define EVERY_CYCLE_BITS (SELECT_INVERT | 16 << 24)

static uint32_t code_of(const struct event *event)
{
	return field(event->config, 7, 0);
}

static uint32_t unit_mask_of(const struct event *event)
{
	return field(event->config, 15, 8);
}

static bool is(const struct event *event, uint32_t encoding)
{
	return (event->config & SELECT_EVENT) == encoding;
}

/* Code 0 is no event: its unit masks are names for the fixed counters and the metrics. */
static bool is_pseudo(const struct event *event)
{
	return !code_of(event) && unit_mask_of(event);
}

static bool meets(const struct event *event, enum row_condition condition)
{
	if (condition == IF_THRESHOLD)
		return event->config & SELECT_THRESHOLD;
	return condition == ALWAYS || (event->traits & TRAIT_PEBS);
}

/* Returns @otherwise for an event that the list does not mention. */
static uint64_t look_up(const struct constraint *row, const struct event *event, uint64_t otherwise)
{
	for (; row && row->counters; row++)
		if (code_of(event) >= row->first_code && code_of(event) <= row->last_code &&
		    (unit_mask_of(event) & row->compared) == row->unit_mask &&
		    meets(event, row->condition))
			return row->counters;
	return otherwise;
}

static uint64_t equivalent_fixed_counter(const struct cpu *cpu, const struct event *event)
{
	/* Bad speculation, front-end bound and retiring. */
	static const uint16_t topdown[] = { 0x0073, 0x019C, 0x02C2 };

	for (size_t i = 0; i < ARRAY_SIZE(topdown) && has_quirk(cpu, QUIRK_FIXED_TOPDOWN); i++)
		if (event->config == topdown[i])
			return FIXED(4 + i);
	switch (event->config & ~SELECT_ANY_THREAD) {
	case EVENT_INSTRUCTIONS:
		return FIXED(0);
	case EVENT_PRECISE_INSTRUCTIONS:
		return has_quirk(cpu, QUIRK_FIXED_0_TAKES_01C0) ? FIXED(0) : 0;
	case EVENT_CYCLES:
		return FIXED(1);
	case EVENT_BUS_CYCLES:
		return has_quirk(cpu, QUIRK_FIXED_REFERENCE) ? FIXED(2) : 0;
	default:
		return 0;
	}
}

static uint64_t usual_counters(const struct cpu *cpu, const struct event *event)
{
	if (is_pseudo(event))
		return unit_mask_of(event) <= count_bits(FIXED_COUNTERS)
			       ? FIXED(unit_mask_of(event) - 1)
			       : 0;
	return look_up(const_intel(cpu)->part->constraints, event, GENERAL_COUNTERS) |
	       equivalent_fixed_counter(cpu, event);
}

/* Intel's lists name the first two fixed counters this way on every part. */
static void resolve_aliases(const struct cpu *cpu, struct event *event)
{
	uint64_t modifiers = event->config & ~(uint64_t)SELECT_EVENT;

	if (is(event, EVENT_FIXED(0)) && !has_quirk(cpu, QUIRK_FIXED_PRECISE))
		event->config = modifiers | EVENT_INSTRUCTIONS;
	else if (is(event, EVENT_FIXED(1)))
		event->config = modifiers | EVENT_CYCLES;
}

static int prepare_metric(const struct cpu *cpu, struct event *event)
{
	const struct event *leader = event->leader;

	event->counters = cpu->info.counters & BIT(FIRST_METRIC + field(event->config, 10, 8));
	event->traits = TRAIT_METRIC;
	if (!event->counters)
		return -PMUKIT_ENOEVENT;
	if (event->config & ~(uint64_t)SELECT_EVENT)
		return -PMUKIT_ECONFIG;
	if (leader->config != EVENT_FIXED(3) || leader->period || leader->traits || event->period)
		return -PMUKIT_ETOPDOWN;
	return 0;
}

struct extra_use pk_intel_extra_register(const struct cpu *cpu, uint64_t select)
{
	const struct intel_part *part = const_intel(cpu)->part;
	uint64_t code = select & SELECT_EVENT;

	/* With no table, there is no telling where a value should go. */
	if (!part->extra)
		return (struct extra_use){ SHARED_NONE, 0, 0 };
	if (code == part->offcore_events[0])
		return (struct extra_use){ SHARED_OFFCORE,
					   part->offcore_valid | part->offcore_first_only,
					   part->offcore_first_only };
	if (code == part->offcore_events[1])
		return (struct extra_use){ SHARED_OFFCORE, part->offcore_valid, 0 };
	for (const struct extra_register *extra = part->extra; extra->event; extra++)
		if (code == extra->event)
			return (struct extra_use){ extra->kind, extra->valid, 0 };
	return (struct extra_use){ SHARED_NONE, UINT64_MAX, 0 };
}

static int claim_extra_register(const struct cpu *cpu, struct event *event, uint64_t value)
{
	struct extra_use use = pk_intel_extra_register(cpu, event->config);

	if (value & ~use.valid)
		return -PMUKIT_EEXTRA;
	if (use.kind == SHARED_NONE)
		return 0;
	event->claims[CLAIM_EXTRA] = (struct claim){ value, use.kind, value & use.first_only };
	return cpu->shared[use.kind].count ? 0 : -PMUKIT_EHIDDEN;
}

static bool stands_in_for_cycles(const struct cpu *cpu, const struct event *event)
{
	return event->config == const_intel(cpu)->part->precise_cycles ||
	       (event->config == (EVERY_CYCLE_BITS | EVENT_PRECISE_INSTRUCTIONS) &&
		has_quirk(cpu, QUIRK_LEVEL_3));
}

/* Before adaptive PEBS, only unfiltered events that retire are precise. */
static bool make_precise_by_retirement(const struct cpu *cpu, struct event *event, uint32_t level)
{
	uint32_t stand_in = const_intel(cpu)->part->precise_cycles;

	if (event->config == EVENT_CYCLES) {
		event->config =
			level == 3 ? EVERY_CYCLE_BITS | EVENT_PRECISE_INSTRUCTIONS : stand_in;
		return stand_in;
	}
	if (code_of(event) < FIRST_RETIREMENT_CODE || code_of(event) > LAST_RETIREMENT_CODE)
		return false;
	return !(event->config & ~(uint64_t)SELECT_EVENT) || stands_in_for_cycles(cpu, event);
}

static uint64_t precise_counters(const struct cpu *cpu, const struct event *event, uint32_t level)
{
	const struct intel_cpu *state = const_intel(cpu);
	uint64_t counters = look_up(state->part->precise, event, usual_counters(cpu, event));
	uint64_t distributed = state->part->distributed;

	if (level < 3 || !state->pebs.adaptive || is(event, EVENT_FIXED(0)))
		return counters;
	if (event->config == EVENT_INSTRUCTIONS)
		return FIXED(0) | (has_quirk(cpu, QUIRK_SMALL_CORE) ? distributed : 0);
	return distributed ? counters & distributed : counters;
}

static int find_auxiliary(const struct cpu *cpu, struct event *event)
{
	if (!fixes(cpu, PMUKIT_FIX_LOAD_LATENCY_AUXILIARY) || !is(event, EVENT_LOAD_LATENCY) ||
	    !(event->sample_fields & PMUKIT_SAMPLE_DATA_SOURCE))
		return 0;
	for_each_member(member, event->leader)
		if (is(member, EVENT_LOAD_AUXILIARY))
			event->auxiliary = member;
	return event->auxiliary ? 0 : -PMUKIT_EAUXILIARY;
}

static int prepare_precise(const struct cpu *cpu, struct event *event, uint32_t level)
{
	const struct intel_pebs *pebs = &const_intel(cpu)->pebs;

	if (!has(cpu, PMUKIT_HAS_PEBS) || (level == 3 && !has_quirk(cpu, QUIRK_LEVEL_3)) ||
	    (event->config & TSX_FILTERS))
		return -PMUKIT_EPRECISE;
	if (pebs->old_microcode && fixes(cpu, PMUKIT_FIX_PEBS_MICROCODE))
		return -PMUKIT_EMICROCODE;
	/* In a guest, the buffer's addresses would be the guest's. */
	if (event->flags & PMUKIT_EXCLUDE_HOST)
		return -PMUKIT_EFILTER;
	if (!pebs->adaptive && !make_precise_by_retirement(cpu, event, level))
		return -PMUKIT_EPRECISE;
	event->traits |= TRAIT_PEBS;
	event->counters = precise_counters(cpu, event, level) & pebs->counters;
	return event->counters ? find_auxiliary(cpu, event) : -PMUKIT_EPRECISE;
}

static int apply_tsx_filters(struct event *event)
{
	if ((event->config & TSX_FILTERS) && (event->config & SELECT_ANY_THREAD))
		return -PMUKIT_ECONFIG;
	if (!(event->config & SELECT_CHECKPOINTED))
		return 0;
	event->counters &= BIT(2);
	event->min_period = MIN_CHECKPOINTED_PERIOD;
	return event->counters ? 0 : -PMUKIT_ECONFIG;
}

static void limit_period(const struct cpu *cpu, struct event *event, uint32_t level)
{
	const struct period_limits *limits = &const_intel(cpu)->part->limits;
	uint64_t least = max_u64(event->min_period, limits->any);

	if (!fixes(cpu, PMUKIT_FIX_PERIOD_LIMIT))
		return;
	if (is(event, EVENT_PRECISE_INSTRUCTIONS)) {
		least = max_u64(least, limits->precise_instructions);
		event->period_step = (uint32_t)max_u64(limits->precise_instructions_step, 1);
	}
	event->min_period = (uint32_t)max_u64(least, level == 3 ? limits->level_3 : 0);
}

int pk_intel_prepare(const struct cpu *cpu, struct event *event,
		     const struct pmukit_event_attr *attr)
{
	/* An event that takes no samples has none to make precise. */
	uint32_t level = event->period ? attr->precise : 0;
	int error = 0;

	if (attr->unit != PMUKIT_UNIT_CORE)
		return -PMUKIT_ENOEVENT;
	event->config = attr->config & ~DRIVER_BITS;
	if (event->config & ~const_intel(cpu)->select_bits)
		return -PMUKIT_ECONFIG;
	if ((event->config & 0xF8FF) == EVENT_METRIC(0))
		return prepare_metric(cpu, event);
	resolve_aliases(cpu, event);
	if (is_pseudo(event) && (event->config & ~(SELECT_EVENT | SELECT_ANY_THREAD)))
		return -PMUKIT_ECONFIG;
	event->counters = usual_counters(cpu, event) & cpu->info.counters;
	if (!event->counters)
		return -PMUKIT_ENOEVENT;

	if (level)
		error = prepare_precise(cpu, event, level);
	if (!error)
		error = apply_tsx_filters(event);
	if (!error)
		error = claim_extra_register(cpu, event, attr->config1);
	if (!error && event->branches)
		error = pk_intel_lbr_prepare(cpu, event);
	if (fixes(cpu, PMUKIT_FIX_LISTED_COUNTERS))
		event->counters &= look_up(const_intel(cpu)->part->listed, event, UINT64_MAX);
	if (code_of(event) >= 0xD0 && code_of(event) <= 0xD3 &&
	    fixes(cpu, PMUKIT_FIX_SMT_CORRUPTION))
		event->traits |= TRAIT_CORRUPTS_SIBLING;
	limit_period(cpu, event, level);
	return error;
}
