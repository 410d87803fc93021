/* SPDX-License-Identifier: MIT */
/* Branch sampling on Zen 3: after an overflow, hold the interrupt and record 16 taken branches. */
#include "amd.h"

#define MSR_RECORDS 0xc0010300
#define DEPTH	    16

#define CONTROL_ENABLE	BIT(2)
#define CONTROL_ONES	BITS(4, 3)
#define CONTROL_VALID	BIT(5)
#define CONTROL_INDEX	BITS(19, 16)
#define CONTROL_COUNTER BITS(26, 24)

static void end_capture(struct pmukit_model *model)
{
	model->state.brs_capturing = false;
	model->stale = true;
	pmodel_interrupt(model, APIC_PERFORMANCE_ENTRY);
}

static bool control_access(struct pmukit_model *model, struct access *access)
{
	struct state *state = &model->state;

	if (!access->write)
		return pmodel_access_read_only(access, state->debug_extension | CONTROL_ONES);
	if (~access->value & CONTROL_ONES)
		return access_refuse(access, "bits 4:3 must be written as ones");
	pmodel_access_plain(access, &state->debug_extension,
			    CONTROL_ENABLE | CONTROL_ONES | CONTROL_VALID | CONTROL_INDEX |
				    CONTROL_COUNTER);
	if (state->brs_capturing && !(state->debug_extension & CONTROL_ENABLE))
		end_capture(model);
	return true;
}

bool pmodel_brs_access(struct pmukit_model *model, struct access *access)
{
	struct branch_record *records = model->state.branches;
	unsigned int i;

	if (!part_has(model->part, PMUKIT_MODEL_HAS_BRS))
		return false;
	if (access->address == MSR_DEBUG_EXTENSION)
		return control_access(model, access);
	return access_within(access, MSR_RECORDS, 2 * DEPTH, &i) &&
	       pmodel_access_plain(access, i % 2 ? &records[i / 2].to : &records[i / 2].from,
				   UINT64_MAX);
}

bool pmodel_brs_holds_interrupt(struct pmukit_model *model, unsigned int counter)
{
	struct state *state = &model->state;

	if (state->debug_extension & CONTROL_ENABLE &&
	    FIELD(state->debug_extension, 26, 24) == counter) {
		state->brs_capturing = true;
		model->stale = true;
	}
	return state->brs_capturing;
}

void pmodel_brs_capture(struct pmukit_model *model, uint64_t branches,
			const struct pmukit_model_instruction *instruction)
{
	struct state *state = &model->state;

	for (; branches && state->brs_capturing; branches--) {
		uint64_t index = FIELD(state->debug_extension, 19, 16);

		state->branches[index].from = instruction->address;
		state->branches[index].to = instruction->next & BITS(60, 0);
		index = (index + 1) % DEPTH;
		state->debug_extension =
			(state->debug_extension & ~CONTROL_INDEX) | index << 16 | CONTROL_VALID;
		if (!index) {
			state->debug_extension &= ~CONTROL_ENABLE;
			end_capture(model);
		}
	}
}
