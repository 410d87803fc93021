/* SPDX-License-Identifier: MIT */
/* Intel's general and fixed counters: when they run, and what an overflow does. */
#include "../lbr.h"
#include "intel.h"

#define TSX_COUNTER 3
#define LEAK_ONE_IN 4

/* A fixed counter's control, spelt as the event select that would do the same. */
static uint64_t fixed_select(const struct state *state, unsigned int index)
{
	static const uint16_t events[MAX_FIXED] = { EVENT_INSTRUCTIONS,	    EVENT_CYCLES,
						    EVENT_REFERENCE_CYCLES, EVENT_SLOTS,
						    EVENT_BAD_SPECULATION,  EVENT_FRONT_END_BOUND,
						    EVENT_RETIRING };
	uint64_t control = state->fixed_control >> 4 * index;

	return events[index] | (control & BIT(0) ? SELECT_KERNEL | SELECT_ENABLE : 0) |
	       (control & BIT(1) ? SELECT_USER | SELECT_ENABLE : 0) |
	       (control & BIT(2) ? SELECT_ANY_THREAD : 0) |
	       (control & BIT(3) ? SELECT_INTERRUPT : 0) |
	       (control & BIT(32) ? SELECT_ADAPTIVE : 0);
}

uint64_t pmodel_intel_select(const struct pmukit_model *model, unsigned int counter)
{
	uint64_t select = counter < UNIT_FIXED ? model->state.select[counter]
					       : fixed_select(&model->state, counter - UNIT_FIXED);

	/* Where CPUID calls AnyThread deprecated, the bit reads back and does nothing. */
	return model->part->version >= 5 ? select & ~SELECT_ANY_THREAD : select;
}

void pmodel_intel_load(struct pmukit_model *model, unsigned int counter, uint64_t value)
{
	model->state.count[counter] = value & COUNTER_MASK;
	model->state.pebs_armed &= ~global_bit(counter);
	if (counter < UNIT_FIXED)
		model->state.loaded[counter] = value & COUNTER_MASK;
}

static bool is_enabled(const struct pmukit_model *model, unsigned int counter)
{
	return model->state.global_control & global_bit(counter) &&
	       pmodel_intel_select(model, counter) & SELECT_ENABLE &&
	       !(model->state.global_status & STATUS_COUNTERS_FROZEN);
}

static bool general_counter_works(struct pmukit_model *model, unsigned int counter, uint64_t select)
{
	uint32_t msr = MSR_EVENT_SELECT + counter;

	if (!FIELD(select, 7, 0) && FIELD(select, 15, 8)) {
		diagnose(model, PMUKIT_MODEL_WRONG_COUNTER, msr, select,
			 "a pseudo-encoding means nothing to a general counter");
		return false;
	}
	if (!(model->decoded[counter].counting & BIT(counter))) {
		diagnose(model, PMUKIT_MODEL_WRONG_COUNTER, msr, select,
			 "this counter cannot count this event");
		return false;
	}
	if (counter == TSX_COUNTER && has_erratum(model, PMUKIT_MODEL_ERRATUM_TSX_COUNTER_3) &&
	    !model->state.force_abort) {
		diagnose(model, PMUKIT_MODEL_ERRATUM, msr, select,
			 "counter 3 runs while transactions are not forced to abort");
		return false;
	}
	return true;
}

static const struct decoded *decode(struct pmukit_model *model, unsigned int counter,
				    uint64_t select)
{
	struct decoded *decoded = &model->decoded[counter];
	const struct part *part = model->part;
	uint64_t extra;

	if (decoded->select != select)
		decoded->event = (uint32_t)pmodel_intel_event(part, select);
	extra = pmodel_intel_extra(model, select, decoded->event);
	if (decoded->select == select && decoded->extra == extra)
		return decoded;
	decoded->select = select;
	decoded->extra = extra;
	decoded->meter = pmodel_intel_meter(part, select, extra);
	decoded->counting = (uint16_t)pmodel_intel_counters_for(part, select, false);
	decoded->precise = (uint16_t)pmodel_intel_counters_for(part, select, true);
	return decoded;
}

static bool can_leak(const struct pmukit_model *model)
{
	return model->sibling && has_erratum(model, PMUKIT_MODEL_ERRATUM_SMT_CORRUPTION);
}

static void watch_counter(struct pmukit_model *model, unsigned int counter)
{
	uint64_t select = pmodel_intel_select(model, counter);
	const struct decoded *decoded;

	if (!counts_in_this_ring(model, select))
		return;
	if (select & SELECT_IN_TRANSACTION && !in_mode(model, PMUKIT_MODEL_IN_TRANSACTION))
		return;
	decoded = decode(model, counter, select);
	if (counter < UNIT_FIXED && !general_counter_works(model, counter, select))
		return;
	if (pmodel_pebs_works_on(model, counter, select))
		model->pebs_counters |= global_bit(counter);
	watch_add(model, counter, decoded->meter, decoded->event, decoded->extra)->plain =
		!can_leak(model);
}

void pmodel_intel_watch(struct pmukit_model *model)
{
	uint64_t control = model->state.global_control & all_counter_bits(model);

	model->pebs_counters = 0;
	for (; control; control &= control - 1) {
		unsigned int counter = counter_at((unsigned int)__builtin_ctzll(control));

		if (is_enabled(model, counter))
			watch_counter(model, counter);
	}
}

static bool is_armed(const struct pmukit_model *model, unsigned int counter)
{
	return model->state.pebs_armed & model->pebs_counters & global_bit(counter);
}

uint64_t pmodel_intel_room(const struct pmukit_model *model, unsigned int counter)
{
	return is_armed(model, counter) ? 0 : ~model->state.count[counter] & COUNTER_MASK;
}

void pmodel_intel_interrupt(struct pmukit_model *model)
{
	struct state *state = &model->state;
	bool streamlined = model->part->version >= 4;

	if (state->debug_control & DEBUG_FREEZE_LBR) {
		if (streamlined)
			state->global_status |= STATUS_LBR_FROZEN;
		else
			state->debug_control &= ~DEBUG_LBR;
	}
	if (state->debug_control & DEBUG_FREEZE_COUNTERS) {
		if (streamlined)
			state->global_status |= STATUS_COUNTERS_FROZEN;
		else
			state->global_control = 0;
		model->stale = true;
	}
	pmodel_interrupt(model, APIC_PERFORMANCE_ENTRY);
}

bool pmodel_intel_wants_service(const struct pmukit_model *model)
{
	uint64_t causes = STATUS_PEBS_THRESHOLD | STATUS_ARCH_PEBS;

	for (unsigned int counter = 0; counter < COUNTERS; counter++)
		if (pmodel_intel_select(model, counter) & SELECT_INTERRUPT)
			causes |= global_bit(counter);
	return model->state.global_status & causes;
}

/* These counters sample the occurrence that overflows them. Elsewhere it only arms PEBS. */
static bool is_precisely_distributed(const struct part *part, unsigned int counter)
{
	uint64_t general = distributed_counters(part);

	return general && (general & BIT(counter) || counter == UNIT_FIXED);
}

/* Auto counter reload: the overflow of @cause sets back each counter that asks for that. */
static void reload_others(struct pmukit_model *model, unsigned int cause)
{
	for (unsigned int counter = 0; counter < COUNTERS; counter++)
		if (model->state.reload_causes[counter] & global_bit(cause))
			pmodel_intel_load(model, counter, reload_value(&model->state, counter));
}

/* Counts from *@amount up to the next thing that happens. Return: true if that is a PEBS assist. */
static bool count_some(struct pmukit_model *model, unsigned int counter, uint64_t *amount)
{
	struct state *state = &model->state;
	uint64_t room = pmodel_intel_room(model, counter);
	uint64_t taken = at_most(*amount, room + 1);

	*amount -= taken;
	state->count[counter] = (state->count[counter] + taken) & COUNTER_MASK;
	if (taken <= room)
		return false;
	if (is_armed(model, counter))
		return true;

	state->global_status |= global_bit(counter);
	if (reloadable_counters(model->part))
		reload_others(model, counter);
	if (pmodel_intel_select(model, counter) & SELECT_INTERRUPT)
		pmodel_intel_interrupt(model);
	if (!(model->pebs_counters & global_bit(counter)))
		return false;
	state->pebs_armed |= global_bit(counter);
	return is_precisely_distributed(model->part, counter);
}

static void count_all(struct pmukit_model *model, uint64_t amounts[UNITS],
		      const struct pmukit_model_instruction *instruction)
{
	bool more = true;

	while (more) {
		uint64_t assisted = 0;

		more = false;
		for (unsigned int counter = 0; counter < COUNTERS; counter++) {
			if (amounts[counter] && count_some(model, counter, &amounts[counter]))
				assisted |= global_bit(counter);
			if (amounts[counter])
				more = true;
		}
		if (assisted)
			pmodel_pebs_assist(model, assisted, instruction);
	}
}

/* Memory events lose some of their counts to the same counter of the other thread, if it runs. */
static void leak_to_sibling(struct pmukit_model *model, uint64_t amounts[UNITS])
{
	uint64_t leaked[UNITS] = { 0 };

	for (unsigned int counter = 0; counter < model->general; counter++) {
		uint64_t select = model->state.select[counter];
		uint64_t *phase = &model->state.leak_phase[counter];

		if (!amounts[counter] || FIELD(select, 7, 2) != 0xd0 >> 2 ||
		    !is_enabled(model->sibling, counter))
			continue;
		leaked[counter] = (*phase % LEAK_ONE_IN + amounts[counter]) / LEAK_ONE_IN;
		*phase = (*phase + amounts[counter]) % LEAK_ONE_IN;
		amounts[counter] -= leaked[counter];
		diagnose(model, PMUKIT_MODEL_ERRATUM, MSR_EVENT_SELECT + counter, select,
			 "this event leaks into the sibling thread's counter");
	}
	refresh(model->sibling);
	count_all(model->sibling, leaked, &pmodel_no_instruction);
}

void pmodel_intel_advance(struct pmukit_model *model, uint64_t amounts[UNITS],
			  const struct pmukit_model_instruction *instruction)
{
	if (can_leak(model))
		leak_to_sibling(model, amounts);
	count_all(model, amounts, instruction);
}
