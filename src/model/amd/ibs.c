/* SPDX-License-Identifier: MIT */
/* Instruction-based sampling: the two units' controls and counts. An instruction is one of each. */
#include "amd.h"

#define MSR_IBS 0xc0011030

/* Not the first extended entry, so that software which assumes that is found out. */
#define APIC_INDEX	 1
#define APIC_INDEX_VALID BIT(8)

#define FETCH_COUNT	     BITS(31, 16)
#define FETCH_ENABLE	     BIT(48)
#define FETCH_VALID	     BIT(49)
#define FETCH_RANDOMISE	     BIT(57)
#define FETCH_L3_MISSES_ONLY BIT(59)

#define OP_L3_MISSES_ONLY BIT(16)
#define OP_ENABLE	  BIT(17)
#define OP_VALID	  BIT(18)
#define OP_COUNT_OPS	  BIT(19)
#define OP_COUNT	  BITS(58, 32)
#define OP_LATENCY_FILTER BIT(63)

/* In the second controls. */
#define DISABLED		 BIT(0)
#define FETCH_LATENCY_FILTER	 BITS(4, 1)
#define FETCH_NOT_KERNEL	 BIT(5)
#define FETCH_NOT_USER		 BIT(6)
#define OP_NOT_USER		 BIT(1)
#define OP_NOT_KERNEL		 BIT(2)
#define OP_STREAMING_STORES_ONLY BIT(3)

static uint64_t random_bits(struct state *state, unsigned int bits)
{
	state->ibs_random = state->ibs_random * 6364136223846793005 + 1442695040888963407;
	return state->ibs_random >> (64 - bits);
}

static bool fetch_control_access(struct pmukit_model *model, struct access *access)
{
	bool zen4 = model->part->ibs & IBS_HAS_ZEN4_EXTENSIONS;
	struct state *state = &model->state;
	uint64_t *control = &state->ibs[IBS_FETCH_CONTROL];
	uint64_t before = *control, count = FIELD(access->value, 31, 16) << 4;

	if (!access->write)
		return pmodel_access_read_only(access, before | state->ibs_fetches >> 4 << 16);
	pmodel_access_plain(access, control, BITS(zen4 ? 61 : 58, 0));
	if (access->fault)
		return true;
	*control &= ~FETCH_COUNT;

	if (!has_erratum(model, PMUKIT_MODEL_ERRATUM_IBS_FETCH_COUNT) ||
	    *control & ~before & FETCH_ENABLE)
		state->ibs_fetches =
			count | (*control & FETCH_RANDOMISE ? random_bits(state, 4) : 0);
	else if (*control & FETCH_ENABLE && count >> 4 != state->ibs_fetches >> 4)
		diagnose(model, PMUKIT_MODEL_ERRATUM, access->address, access->value,
			 "the fetch count changes only when enable goes from 0 to 1");
	return true;
}

static uint64_t op_control_bits(const struct part *part)
{
	return BITS(15, 0) | BITS(26, 17) | OP_COUNT |
	       (part->ibs & IBS_HAS_ZEN4_EXTENSIONS ? OP_L3_MISSES_ONLY : 0) |
	       (part->ibs & IBS_HAS_LATENCY_FILTER ? BITS(63, 59) : 0);
}

bool pmodel_ibs_access(struct pmukit_model *model, struct access *access)
{
	unsigned int index;

	if (!access_within(access, MSR_IBS, IBS_REGISTERS, &index))
		return false;
	if (index == IBS_FETCH_CONTROL)
		return fetch_control_access(model, access);
	if (index == IBS_APIC_INDEX)
		return pmodel_access_read_only(access, APIC_INDEX_VALID | APIC_INDEX);
	if (index == IBS_OP_DATA_4 ||
	    (index == IBS_FETCH_EXTENDED && !(model->part->ibs & IBS_HAS_FETCH_EXTENDED)))
		return false;
	if (index >= IBS_OP_CONTROL_2)
		return model->part->ibs & IBS_HAS_SECOND_CONTROLS &&
		       pmodel_access_plain(access, &model->state.ibs[index],
					   BITS(index == IBS_OP_CONTROL_2 ? 3 : 6, 0));
	return pmodel_access_plain(access, &model->state.ibs[index],
				   index == IBS_OP_CONTROL ? op_control_bits(model->part)
							   : UINT64_MAX);
}

static uint64_t maximum_of(const struct state *state, unsigned int unit)
{
	uint64_t op = state->ibs[IBS_OP_CONTROL];

	if (unit == UNIT_IBS_FETCH)
		return FIELD(state->ibs[IBS_FETCH_CONTROL], 15, 0) << 4;
	return FIELD(op, 15, 0) << 4 | (op & BITS(26, 20));
}

static uint64_t count_of(const struct state *state, unsigned int unit)
{
	return unit == UNIT_IBS_FETCH ? state->ibs_fetches
				      : FIELD(state->ibs[IBS_OP_CONTROL], 58, 32);
}

static void set_count(struct state *state, unsigned int unit, uint64_t count)
{
	uint64_t *op = &state->ibs[IBS_OP_CONTROL];

	if (unit == UNIT_IBS_FETCH)
		state->ibs_fetches = count & BITS(19, 0);
	else
		*op = (*op & ~OP_COUNT) | (count << 32 & OP_COUNT);
}

bool pmodel_ibs_is_enabled(const struct pmukit_model *model)
{
	const uint64_t *ibs = model->state.ibs;

	return (ibs[IBS_FETCH_CONTROL] & FETCH_ENABLE && !(ibs[IBS_FETCH_CONTROL_2] & DISABLED)) ||
	       (ibs[IBS_OP_CONTROL] & OP_ENABLE && !(ibs[IBS_OP_CONTROL_2] & DISABLED));
}

/* A unit stands still while it holds a sample. */
void pmodel_ibs_watch(struct pmukit_model *model)
{
	struct meter instructions = meter_of_kinds(KIND(INSTRUCTIONS), PMUKIT_GRADE_ESTIMATED);
	const struct state *state = &model->state;
	uint64_t fetch = state->ibs[IBS_FETCH_CONTROL], op = state->ibs[IBS_OP_CONTROL];

	if ((fetch & (FETCH_ENABLE | FETCH_VALID)) == FETCH_ENABLE &&
	    !(state->ibs[IBS_FETCH_CONTROL_2] & DISABLED) && maximum_of(state, UNIT_IBS_FETCH))
		watch_add(model, UNIT_IBS_FETCH, instructions, 0, 0);
	if ((op & (OP_ENABLE | OP_VALID)) == OP_ENABLE &&
	    !(state->ibs[IBS_OP_CONTROL_2] & DISABLED) && maximum_of(state, UNIT_IBS_OP))
		watch_add(model, UNIT_IBS_OP, op & OP_COUNT_OPS ? instructions : METER_OF_CYCLES, 0,
			  0);
}

uint64_t pmodel_ibs_room(const struct pmukit_model *model, unsigned int unit)
{
	uint64_t maximum = maximum_of(&model->state, unit), count = count_of(&model->state, unit);

	return count < maximum ? maximum - count - 1 : 0;
}

/* The filters go by bit 63 of the address, for which the mode stands in if there is none. */
static bool looks_like_kernel(const struct pmukit_model *model,
			      const struct pmukit_model_instruction *instruction)
{
	return instruction->address ? instruction->address >> 63
				    : in_mode(model, PMUKIT_MODEL_IN_KERNEL);
}

static bool op_is_wanted(const struct pmukit_model *model,
			 const struct pmukit_model_instruction *op)
{
	uint64_t control = model->state.ibs[IBS_OP_CONTROL];
	bool accesses = op->flags & (PMUKIT_MODEL_LOAD | PMUKIT_MODEL_STORE);
	uint64_t threshold = (FIELD(control, 62, 59) + 1) * 128;

	/* Nothing tells the model that a store streams. */
	if (model->state.ibs[IBS_OP_CONTROL_2] &
	    (OP_STREAMING_STORES_ONLY |
	     (looks_like_kernel(model, op) ? OP_NOT_KERNEL : OP_NOT_USER)))
		return false;
	if (control & OP_L3_MISSES_ONLY && !(accesses && op->source > PMUKIT_MODEL_FROM_L3))
		return false;
	if (!(control & OP_L3_MISSES_ONLY) && has_erratum(model, PMUKIT_MODEL_ERRATUM_IBS_LATENCY))
		return true;
	return !(control & OP_LATENCY_FILTER) ||
	       (op->flags & PMUKIT_MODEL_LOAD && op->latency > threshold);
}

/* Return: false if a filter rejects the instruction, and the count starts again. */
static bool tag(struct pmukit_model *model, unsigned int unit,
		const struct pmukit_model_instruction *instruction)
{
	struct state *state = &model->state;

	if (unit == UNIT_IBS_OP) {
		set_count(state, unit, random_bits(state, 7));
		if (!op_is_wanted(model, instruction))
			return false;
		state->ibs[IBS_OP_CONTROL] |= OP_VALID;
		pmodel_ibs_describe_op(model, instruction);
		return true;
	}
	/* Nothing tells the model that a fetch missed the L3, or was slow. */
	if (state->ibs[IBS_FETCH_CONTROL] & FETCH_L3_MISSES_ONLY ||
	    state->ibs[IBS_FETCH_CONTROL_2] &
		    (FETCH_LATENCY_FILTER |
		     (looks_like_kernel(model, instruction) ? FETCH_NOT_KERNEL : FETCH_NOT_USER))) {
		set_count(state, unit, 0);
		return false;
	}
	set_count(state, unit, maximum_of(state, unit));
	state->ibs[IBS_FETCH_CONTROL] |= FETCH_VALID;
	pmodel_ibs_describe_fetch(model, instruction);
	return true;
}

static void advance_unit(struct pmukit_model *model, unsigned int unit, uint64_t amount,
			 const struct pmukit_model_instruction *instruction)
{
	while (amount) {
		uint64_t room = pmodel_ibs_room(model, unit);

		if (amount <= room) {
			set_count(&model->state, unit, count_of(&model->state, unit) + amount);
			return;
		}
		amount -= room + 1;
		if (tag(model, unit, instruction)) {
			model->stale = true;
			pmodel_interrupt(model, APIC_FIRST_EXTENDED_ENTRY + APIC_INDEX);
			return;
		}
	}
}

void pmodel_ibs_advance(struct pmukit_model *model, const uint64_t amounts[UNITS],
			const struct pmukit_model_instruction *instruction)
{
	advance_unit(model, UNIT_IBS_FETCH, amounts[UNIT_IBS_FETCH], instruction);
	advance_unit(model, UNIT_IBS_OP, amounts[UNIT_IBS_OP], instruction);
}
