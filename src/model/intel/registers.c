/* SPDX-License-Identifier: MIT */
/* Intel's counter, control and status registers, and what faults on each. */
#include "../lbr.h"
#include "intel.h"

#define MSR_COUNTER	     0xc1
#define MSR_TSX_FORCE_ABORT  0x10f
#define MSR_OFFCORE_0	     0x1a6
#define MSR_OFFCORE_1	     0x1a7
#define MSR_FIXED_COUNTER    0x309
#define MSR_CAPABILITIES     0x345
#define MSR_FIXED_CONTROL    0x38d
#define MSR_GLOBAL_STATUS    0x38e
#define MSR_GLOBAL_CONTROL   0x38f
#define MSR_STATUS_RESET     0x390
#define MSR_STATUS_SET	     0x391
#define MSR_IN_USE	     0x392
#define MSR_LOAD_LATENCY     0x3f6
#define MSR_FRONTEND	     0x3f7
#define MSR_WIDE_COUNTER     0x4c1
#define MSR_SNOOP_RESPONSE_0 0x1328
#define MSR_SNOOP_RESPONSE_1 0x1329

/* Version 6 has four registers for each counter: the count, and configurations A, B and C. */
#define MSR_GENERAL_ALIASES 0x1900
#define MSR_FIXED_ALIASES   0x1980
#define ALIASES		    4

#define PMC_METRICS 0x20000000
#define PMC_FIXED   0x40000000

#define CAPABILITY_WIDE_WRITES	 BIT(13)
#define CAPABILITY_METRICS	 BIT(15)
#define MISC_PMU_AVAILABLE	 BIT(7)
#define MISC_NO_BTS		 BIT(11)
#define MISC_NO_PEBS		 BIT(12)
#define STATUS_CONDITION_CHANGED BIT(63)
#define DEBUG_STEP_ON_BRANCHES	 BIT(1)
#define DEBUG_FREEZE_IN_SMM	 BIT(14)

static uint64_t capabilities(const struct pmukit_model *model)
{
	bool legacy = model->options.flags & PMUKIT_MODEL_LEGACY_WRITES;
	bool hidden = has_erratum(model, PMUKIT_MODEL_ERRATUM_HIDDEN_METRICS);

	return model->part->capabilities & ~(legacy ? CAPABILITY_WIDE_WRITES : 0) &
	       ~(hidden ? CAPABILITY_METRICS : 0);
}

static uint64_t select_bits(const struct pmukit_model *model, unsigned int counter)
{
	uint64_t bits = BITS(31, 0);

	if (has_tsx(model))
		bits |= SELECT_IN_TRANSACTION |
			(counter == CHECKPOINTED_COUNTER ? SELECT_CHECKPOINTED : 0);
	if (model->part->version >= 6)
		bits |= SELECT_EQUAL | SELECT_UNIT_MASK_2;
	return bits | (has_adaptive_pebs(model->part) ? SELECT_ADAPTIVE : 0);
}

static uint64_t fixed_control_bits(const struct part *part)
{
	uint64_t each = 0xf | bit_if(has_adaptive_pebs(part), 32);
	uint64_t bits = 0;

	for (unsigned int i = 0; i < MAX_FIXED; i++)
		bits |= part->fixed & BIT(i) ? each << 4 * i : 0;
	return bits;
}

static uint64_t control_bits(const struct pmukit_model *model)
{
	return all_counter_bits(model) | (model->part->metrics ? GLOBAL_METRICS : 0);
}

static uint64_t status_bits(const struct pmukit_model *model)
{
	uint64_t trace_and_freeze = BIT(55) | BITS(60, 58);

	return control_bits(model) | BITS(63, 61) |
	       (has_arch_pebs(model->part) ? STATUS_ARCH_PEBS : 0) |
	       (model->part->version >= 4 ? trace_and_freeze : 0);
}

static uint64_t in_use(const struct pmukit_model *model)
{
	bool interrupts = model->state.pebs_enable;
	uint64_t used = 0;

	for (unsigned int counter = 0; counter < COUNTERS; counter++) {
		uint64_t select = pmodel_intel_select(model, counter);

		if (select & (counter < UNIT_FIXED ? BITS(7, 0) : SELECT_ENABLE))
			used |= global_bit(counter);
		if (select & SELECT_INTERRUPT)
			interrupts = true;
	}
	return used | bit_if(interrupts, 63);
}

static bool counter_access(struct pmukit_model *model, struct access *access, unsigned int counter)
{
	pmodel_access_plain(access, &model->state.count[counter], COUNTER_MASK);
	if (access_wrote(access))
		pmodel_intel_load(model, counter, access->value);
	return true;
}

static bool legacy_counter_access(struct pmukit_model *model, struct access *access,
				  unsigned int counter)
{
	access->value =
		(access->value & BITS(31, 0)) | (access->value & BIT(31) ? BITS(47, 32) : 0);
	return counter_access(model, access, counter);
}

static bool has_fixed_at(const struct part *part, const struct access *access, uint32_t first,
			 unsigned int *index)
{
	return access_within(access, first, MAX_FIXED, index) && part->fixed & BIT(*index);
}

static bool alias_access(struct pmukit_model *model, struct access *access, unsigned int counter)
{
	uint64_t reloadable = reloadable_counters(model->part);
	struct state *state = &model->state;

	if (model->part->version < 6 || !(all_counter_bits(model) & global_bit(counter)))
		return false;
	switch (access->address % ALIASES) {
	case 0:
		return counter_access(model, access, counter);
	case 1:
		return counter < UNIT_FIXED && pmodel_access_plain(access, &state->select[counter],
								   select_bits(model, counter));
	case 2:
		return reloadable & global_bit(counter) &&
		       pmodel_access_plain(access, &state->reload_causes[counter], reloadable);
	default:
		return pmodel_pebs_control_access(model, access, counter);
	}
}

static bool per_counter_access(struct pmukit_model *model, struct access *access)
{
	unsigned int i;

	if (access_within(access, MSR_EVENT_SELECT, model->general, &i))
		return pmodel_access_plain(access, &model->state.select[i], select_bits(model, i));
	if (access_within(access, MSR_COUNTER, model->general, &i))
		return legacy_counter_access(model, access, i);
	if (access_within(access, MSR_WIDE_COUNTER, model->general, &i))
		return capabilities(model) & CAPABILITY_WIDE_WRITES &&
		       counter_access(model, access, i);
	if (has_fixed_at(model->part, access, MSR_FIXED_COUNTER, &i))
		return counter_access(model, access, UNIT_FIXED + i);
	if (access->address < MSR_GENERAL_ALIASES)
		return false;
	if (access_within(access, MSR_GENERAL_ALIASES, (uint64_t)ALIASES * MAX_GENERAL, &i))
		return alias_access(model, access, i / ALIASES);
	return access_within(access, MSR_FIXED_ALIASES, (uint64_t)ALIASES * MAX_FIXED, &i) &&
	       alias_access(model, access, UNIT_FIXED + i / ALIASES);
}

/* The bit for PEBS is about the kind that uses the DS area. */
static bool misc_enable_access(struct pmukit_model *model, struct access *access)
{
	struct state *state = &model->state;

	if (access->write)
		state->misc_enable =
			access->value & ~(MISC_PMU_AVAILABLE | MISC_NO_BTS | MISC_NO_PEBS);
	else
		access->value = state->misc_enable | MISC_PMU_AVAILABLE | MISC_NO_BTS |
				(has_arch_pebs(model->part) ? MISC_NO_PEBS : 0);
	return true;
}

static bool global_access(struct pmukit_model *model, struct access *access)
{
	const struct part *part = model->part;
	struct state *state = &model->state;

	switch (access->address) {
	case MSR_GLOBAL_CONTROL:
		return pmodel_access_plain(access, &state->global_control, control_bits(model));
	case MSR_GLOBAL_STATUS:
		return pmodel_access_read_only(access, state->global_status);
	case MSR_STATUS_RESET:
		state->global_status &= ~pmodel_access_command(access, status_bits(model));
		return true;
	case MSR_STATUS_SET:
		if (part->version < 4)
			return false;
		state->global_status |= pmodel_access_command(
			access, status_bits(model) & ~STATUS_CONDITION_CHANGED);
		return true;
	case MSR_IN_USE:
		return part->version >= 4 && pmodel_access_read_only(access, in_use(model));
	case MSR_FIXED_CONTROL:
		return pmodel_access_plain(access, &state->fixed_control, fixed_control_bits(part));
	case MSR_CAPABILITIES:
		return pmodel_access_read_only(access, capabilities(model));
	case MSR_MISC_ENABLE:
		return misc_enable_access(model, access);
	case MSR_DEBUG_CONTROL:
		return pmodel_access_plain(access, &state->debug_control,
					   DEBUG_LBR | DEBUG_STEP_ON_BRANCHES | DEBUG_FREEZE_LBR |
						   DEBUG_FREEZE_COUNTERS | DEBUG_FREEZE_IN_SMM);
	case MSR_TSX_FORCE_ABORT:
		return has_erratum(model, PMUKIT_MODEL_ERRATUM_TSX_COUNTER_3) &&
		       pmodel_access_plain(access, &state->force_abort, BIT(0));
	default:
		return false;
	}
}

static bool extra_access(struct pmukit_model *model, struct access *access)
{
	const struct part *part = model->part;
	struct state *state = &model->state;

	if (model->options.flags & PMUKIT_MODEL_UNDER_KVM)
		return false;
	switch (access->address) {
	case MSR_OFFCORE_0:
		return pmodel_access_plain(access, &state->offcore[0],
					   part->offcore_bits | part->first_offcore_bits);
	case MSR_OFFCORE_1:
		return pmodel_access_plain(access, &state->offcore[1], part->offcore_bits);
	case MSR_LOAD_LATENCY:
		return pmodel_access_plain(access, &state->load_latency, BITS(15, 0));
	case MSR_FRONTEND:
		return part->frontend_bits &&
		       pmodel_access_plain(access, &state->frontend, part->frontend_bits);
	case MSR_SNOOP_RESPONSE_0:
	case MSR_SNOOP_RESPONSE_1:
		return part->core & SMALL_SINCE(CRESTMONT) &&
		       pmodel_access_plain(
			       access,
			       &state->snoop_response[access->address - MSR_SNOOP_RESPONSE_0],
			       UINT64_MAX);
	default:
		return false;
	}
}

bool pmodel_intel_access(struct pmukit_model *model, struct access *access)
{
	/* Branch records come first, as one sample reads up to 96 of them. */
	return pmodel_lbr_access(model, access) || per_counter_access(model, access) ||
	       global_access(model, access) || pmodel_pebs_access(model, access) ||
	       pmodel_topdown_access(model, access) || extra_access(model, access);
}

bool pmodel_intel_read_pmc(struct pmukit_model *model, struct access *access)
{
	unsigned int i;

	if (access_within(access, 0, model->general, &i))
		return pmodel_access_read_only(access, model->state.count[i]);
	if (has_fixed_at(model->part, access, PMC_FIXED, &i))
		return pmodel_access_read_only(access, model->state.count[UNIT_FIXED + i]);
	return access->address == PMC_METRICS && model->part->metrics &&
	       pmodel_access_read_only(access, model->state.metrics);
}
