/* SPDX-License-Identifier: MIT */
/* AMD's core counters: their registers, pairs, guest and host filters, and PerfMonV2. */
#include "../lbr.h"
#include "amd.h"

#define MSR_GLOBAL_STATUS     0xc0000300
#define MSR_GLOBAL_CONTROL    0xc0000301
#define MSR_STATUS_CLEAR      0xc0000302
#define MSR_STATUS_SET	      0xc0000303
#define MSR_LEGACY_CONTROL    0xc0010000
#define MSR_LEGACY_COUNT      0xc0010004
#define MSR_CONTROL_AND_COUNT 0xc0010200

#define LEGACY_COUNTERS	  4
#define SELECT_GUEST_ONLY BIT(40)
#define SELECT_HOST_ONLY  BIT(41)
#define SELECT_BITS	  (BITS(18, 0) | BIT(20) | BITS(35, 22) | SELECT_GUEST_ONLY | SELECT_HOST_ONLY)
#define STATUS_STRAY_BIT  BIT(60)

static bool has_global_registers(const struct pmukit_model *model)
{
	return part_has(model->part, PMUKIT_MODEL_HAS_PERFMON_V2);
}

static bool is_merge(const struct pmukit_model *model, unsigned int counter)
{
	uint64_t select = model->state.select[counter];

	return part_has(model->part, PMUKIT_MODEL_HAS_PAIRS) && counter % 2 &&
	       select & SELECT_ENABLE && amd_code(select) == CODE_MERGE;
}

static bool leads_pair(const struct pmukit_model *model, unsigned int counter)
{
	return counter % 2 == 0 && is_merge(model, counter + 1);
}

/* A pair counts in 64 bits, of which the odd counter holds the top 16. */
static uint64_t value_of(const struct pmukit_model *model, unsigned int counter)
{
	const uint64_t *count = &model->state.count[counter];

	return leads_pair(model, counter) ? count[0] | count[1] << 48 : count[0];
}

static bool count_access(struct pmukit_model *model, struct access *access, unsigned int counter)
{
	if (access->write)
		model->state.count[counter] = access->value & COUNTER_MASK;
	else
		access->value = value_of(model, counter);
	return true;
}

static bool per_counter_access(struct pmukit_model *model, struct access *access)
{
	uint64_t *selects = model->state.select;
	unsigned int i;

	if (access_within(access, MSR_CONTROL_AND_COUNT, 2 * model->general, &i))
		return i % 2 ? count_access(model, access, i / 2)
			     : pmodel_access_plain(access, &selects[i / 2], SELECT_BITS);
	if (access_within(access, MSR_LEGACY_CONTROL, LEGACY_COUNTERS, &i))
		return pmodel_access_plain(access, &selects[i], SELECT_BITS);
	return access_within(access, MSR_LEGACY_COUNT, LEGACY_COUNTERS, &i) &&
	       count_access(model, access, i);
}

static bool global_access(struct pmukit_model *model, struct access *access)
{
	struct state *state = &model->state;
	uint64_t counters = BIT(model->general) - 1;

	switch (access->address) {
	case MSR_GLOBAL_STATUS:
		return pmodel_access_read_only(access, state->global_status);
	case MSR_GLOBAL_CONTROL:
		return pmodel_access_plain(access, &state->global_control, counters);
	case MSR_STATUS_CLEAR:
		state->global_status &= ~pmodel_access_command(access, UINT64_MAX);
		return true;
	case MSR_STATUS_SET:
		state->global_status |=
			pmodel_access_command(access, UINT64_MAX) & (counters | STATUS_LBR_FROZEN);
		return true;
	case MSR_DEBUG_EXTENSION:
		return pmodel_access_plain(access, &state->debug_extension, DEBUG_EXTENSION_LBR);
	default:
		return false;
	}
}

bool pmodel_amd_access(struct pmukit_model *model, struct access *access)
{
	bool version_2 = has_global_registers(model);

	if (access->address == MSR_DEBUG_CONTROL)
		return pmodel_access_plain(access, &model->state.debug_control,
					   BITS(1, 0) | (version_2 ? DEBUG_FREEZE_LBR : 0));
	return per_counter_access(model, access) || (version_2 && global_access(model, access)) ||
	       pmodel_brs_access(model, access) || pmodel_lbr_access(model, access) ||
	       pmodel_ibs_access(model, access);
}

bool pmodel_amd_read_pmc(struct pmukit_model *model, struct access *access)
{
	return access->address < model->general && count_access(model, access, access->address);
}

static bool counts_on_this_side(const struct pmukit_model *model, uint64_t select)
{
	switch (select & (SELECT_GUEST_ONLY | SELECT_HOST_ONLY)) {
	case SELECT_GUEST_ONLY:
		return in_mode(model, PMUKIT_MODEL_IN_GUEST);
	case SELECT_HOST_ONLY:
		return in_mode(model, PMUKIT_MODEL_SVM_ON) &&
		       !in_mode(model, PMUKIT_MODEL_IN_GUEST);
	default:
		return true;
	}
}

static void watch_counter(struct pmukit_model *model, unsigned int counter)
{
	uint32_t msr = MSR_CONTROL_AND_COUNT + 2 * counter;
	uint64_t select = model->state.select[counter];
	struct meter meter;

	if (!(select & SELECT_ENABLE) || !(model->state.global_control & BIT(counter)) ||
	    !counts_in_this_ring(model, select) || !counts_on_this_side(model, select) ||
	    is_merge(model, counter))
		return;
	if (!(pmodel_amd_counters_for(model->part, select) & BIT(counter))) {
		diagnose(model, PMUKIT_MODEL_WRONG_COUNTER, msr, select,
			 "this counter cannot count this event");
		return;
	}

	meter = pmodel_amd_meter(model->part, select);
	if (amd_code(select) == CODE_FP_OPERATIONS &&
	    part_has(model->part, PMUKIT_MODEL_HAS_PAIRS) && !leads_pair(model, counter)) {
		meter.fp_unit = FP_LANES_UP_TO_15;
		diagnose(model, PMUKIT_MODEL_MISUSE, msr, select,
			 "this event needs an even counter, with Merge on the next");
	}
	watch_add(model, counter, meter, select & AMD_EVENT_BITS, 0)->plain =
		!leads_pair(model, counter);
}

void pmodel_amd_watch(struct pmukit_model *model)
{
	for (unsigned int counter = 0; counter < model->general; counter++)
		watch_counter(model, counter);
	if (model->state.brs_capturing)
		watch_add(model, UNIT_BRS, meter_of_kinds(TAKEN_BRANCHES, PMUKIT_GRADE_EXACT), 0,
			  0);
	pmodel_ibs_watch(model);
}

uint64_t pmodel_amd_room(const struct pmukit_model *model, unsigned int unit)
{
	if (unit == UNIT_BRS)
		return 0;
	if (unit >= COUNTERS)
		return pmodel_ibs_room(model, unit);
	return ~value_of(model, unit) & (leads_pair(model, unit) ? UINT64_MAX : COUNTER_MASK);
}

uint32_t pmodel_amd_needs(const struct pmukit_model *model)
{
	uint32_t needs = model->state.brs_capturing ? PMUKIT_MODEL_NEEDS_BRANCHES : 0;

	for (unsigned int i = 0; i < model->nr_watches; i++)
		if (model->watches[i].unit == UNIT_IBS_OP)
			needs |= PMUKIT_MODEL_NEEDS_DATA;
	return needs;
}

/* Return: true if the counter wrapped. */
static bool add(struct pmukit_model *model, unsigned int counter, uint64_t amount)
{
	bool wraps = amount > pmodel_amd_room(model, counter);
	uint64_t value = value_of(model, counter) + amount;
	uint64_t *count = &model->state.count[counter];

	count[0] = value & COUNTER_MASK;
	if (leads_pair(model, counter))
		count[1] = (count[1] & BITS(47, 16)) | value >> 48;
	return wraps;
}

/* Return: true if the overflow interrupts now. */
static bool overflow(struct pmukit_model *model, unsigned int counter)
{
	struct state *state = &model->state;

	if (has_global_registers(model))
		state->global_status |= BIT(counter);
	if (has_erratum(model, PMUKIT_MODEL_ERRATUM_STATUS_RESERVED))
		state->global_status |= STATUS_STRAY_BIT;
	if (!(state->select[counter] & SELECT_INTERRUPT))
		return false;
	if (state->debug_control & DEBUG_FREEZE_LBR)
		state->global_status |= STATUS_LBR_FROZEN;
	return !pmodel_brs_holds_interrupt(model, counter);
}

void pmodel_amd_advance(struct pmukit_model *model, const uint64_t amounts[UNITS],
			const struct pmukit_model_instruction *instruction)
{
	/* First, so that the branch which starts a capture is not part of it. */
	pmodel_brs_capture(model, amounts[UNIT_BRS], instruction);
	for (unsigned int counter = 0; counter < model->general; counter++)
		if (amounts[counter] && add(model, counter, amounts[counter]) &&
		    overflow(model, counter))
			pmodel_interrupt(model, APIC_PERFORMANCE_ENTRY);
	pmodel_ibs_advance(model, amounts, instruction);
}
