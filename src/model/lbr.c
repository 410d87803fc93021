/* SPDX-License-Identifier: MIT */
/* Last branch records: filters, formats, call-stack mode and registers. */
#include "lbr.h"
#include "misses.h"

#define MSR_LEGACY_SELECT 0x1c8
#define MSR_LEGACY_TOP	  0x1c9
#define MSR_LEGACY_FROM	  0x680
#define MSR_LEGACY_TO	  0x6c0
#define MSR_LEGACY_INFO	  0xdc0
#define MSR_ARCH_INFO	  0x1200
#define MSR_ARCH_CONTROL  0x14ce
#define MSR_ARCH_DEPTH	  0x14cf
#define MSR_ARCH_FROM	  0x1500
#define MSR_ARCH_TO	  0x1600
#define MSR_AMD_SELECT	  0xc000010e
#define MSR_AMD_RECORDS	  0xc0010300

#define SELECT_NOT_KERNEL  BIT(0)
#define SELECT_NOT_USER	   BIT(1)
#define SELECT_CALL_STACK  BIT(9)
#define CONTROL_ENABLE	   BIT(0)
#define CONTROL_KERNEL	   BIT(1)
#define CONTROL_USER	   BIT(2)
#define CONTROL_CALL_STACK BIT(3)
#define INFO_CYCLES_VALID  BIT(60)
#define FLAG_ABORT	   BIT(61)
#define AMD_RESERVED	   BIT(61)
#define AMD_VALID	   BIT(63)

#define DIRECT_CALL_LENGTH 5

static const struct {
	uint8_t select_bit;  /* excludes it, in a legacy or AMD filter */
	uint8_t control_bit; /* includes it, in an architectural one */
	uint8_t type;
} branch_kinds[] = {
	[PMUKIT_WORK_COND_TAKEN] = { 2, 16, 0 },    [PMUKIT_WORK_JUMP] = { 7, 17, 2 },
	[PMUKIT_WORK_INDIRECT_JUMP] = { 6, 18, 1 }, [PMUKIT_WORK_CALL] = { 3, 19, 4 },
	[PMUKIT_WORK_INDIRECT_CALL] = { 4, 20, 3 }, [PMUKIT_WORK_RETURN] = { 5, 21, 5 },
	[PMUKIT_WORK_FAR_BRANCH] = { 8, 22, 8 },
};

static bool is_architectural(const struct pmukit_model *model)
{
	return model->part->lbr_style == LBR_ARCHITECTURAL;
}

inline bool pmodel_lbr_is_on(const struct pmukit_model *model)
{
	const struct state *state = &model->state;

	if (model->part->lbr_style == LBR_NONE || state->global_status & STATUS_LBR_FROZEN)
		return false;
	if (model->part->lbr_style == LBR_AMD)
		return state->debug_extension & DEBUG_EXTENSION_LBR;
	if (is_architectural(model))
		return state->lbr_filter & CONTROL_ENABLE;
	return state->debug_control & DEBUG_LBR;
}

static inline bool passes_filter(const struct pmukit_model *model, unsigned int kind,
				 bool ends_in_kernel)
{
	uint64_t filter = model->state.lbr_filter;

	if (!(TAKEN_BRANCHES & 1u << kind))
		return false;
	if (is_architectural(model))
		return filter & (ends_in_kernel ? CONTROL_KERNEL : CONTROL_USER) &&
		       filter & BIT(branch_kinds[kind].control_bit);
	return !(filter & (ends_in_kernel ? SELECT_NOT_KERNEL : SELECT_NOT_USER)) &&
	       !(filter & BIT(branch_kinds[kind].select_bit));
}

static bool keeps_call_stack(const struct pmukit_model *model)
{
	return model->state.lbr_filter &
	       (is_architectural(model) ? CONTROL_CALL_STACK : SELECT_CALL_STACK);
}

static inline void push(struct state *state, struct branch_record record)
{
	state->lbr_top = lbr_index(state, state->lbr_top + 1);
	*lbr_entry(state, 0) = record;
}

static void clear_newest(struct state *state, uint64_t count)
{
	uint64_t top = state->lbr_top, mask = state->lbr_depth - 1;

	for (uint64_t age = at_most(count, state->lbr_depth); age--;)
		state->branches[(top - age) & mask] = (struct branch_record){ 0 };
}

static void push_empty(struct state *state, uint64_t count)
{
	state->lbr_top = lbr_index(state, state->lbr_top + count);
	clear_newest(state, count);
}

static void pop(struct state *state, uint64_t count)
{
	clear_newest(state, count);
	state->lbr_top = lbr_index(state, state->lbr_top - count);
}

static struct branch_record encode(const struct pmukit_model *model,
				   const struct pmukit_model_instruction *branch)
{
	uint64_t mispredicted = bit_if(branch->flags & PMUKIT_MODEL_MISPREDICTED, 63);
	uint64_t flags = mispredicted | bit_if(in_mode(model, PMUKIT_MODEL_IN_TRANSACTION), 62);
	uint64_t cycles = at_most(cycles_now(model) - model->state.lbr_cycle, UINT16_MAX);
	struct branch_record record = { branch->address, branch->next, 0 };

	switch (model->part->lbr_style) {
	case LBR_FLAG_IN_SOURCE:
		record.from = (record.from & BITS(62, 0)) | mispredicted;
		break;
	case LBR_TSX_IN_SOURCE:
		record.from = (record.from & BITS(60, 0)) | flags;
		break;
	case LBR_WITH_INFO:
		record.info = flags | cycles;
		break;
	case LBR_ARCHITECTURAL:
		record.info = flags | INFO_CYCLES_VALID |
			      (uint64_t)branch_kinds[branch->branch].type << 56 | cycles;
		break;
	default:
		if (branch->branch == PMUKIT_WORK_COND_TAKEN)
			record.from -= branch->flags / PMUKIT_MODEL_FUSED(1);
		record.from = (record.from & BITS(62, 0)) | mispredicted;
		record.to = (record.to & BITS(60, 0)) | AMD_VALID;
	}
	return record;
}

void pmodel_lbr_record(struct pmukit_model *model,
		       const struct pmukit_model_instruction *instruction)
{
	struct state *state = &model->state;
	unsigned int kind = instruction->branch;
	bool ends_in_kernel = kind == PMUKIT_WORK_FAR_BRANCH
				      ? instruction->next >> 63
				      : in_mode(model, PMUKIT_MODEL_IN_KERNEL);

	if (!pmodel_lbr_is_on(model) || !passes_filter(model, kind, ends_in_kernel))
		return;
	if (keeps_call_stack(model) && kind == PMUKIT_WORK_RETURN) {
		pop(state, 1);
		return;
	}
	/* A call to the next instruction only fetches its own address, and never returns. */
	if (keeps_call_stack(model) && kind == PMUKIT_WORK_CALL &&
	    instruction->next == instruction->address + DIRECT_CALL_LENGTH)
		return;

	if (has_erratum(model, PMUKIT_MODEL_ERRATUM_LBR_RESERVED) &&
	    instruction->flags & PMUKIT_MODEL_MISPREDICTED)
		push(state, (struct branch_record){ instruction->address & BITS(62, 0),
						    AMD_VALID | AMD_RESERVED, 0 });
	push(state, encode(model, instruction));
	state->lbr_cycle = cycles_now(model);
}

/* An abort is filtered as a far branch. */
void pmodel_lbr_record_abort(struct pmukit_model *model, uint64_t from, uint64_t to)
{
	const struct pmukit_model_instruction branch = { .address = from,
							 .next = to,
							 .branch = PMUKIT_WORK_FAR_BRANCH };
	struct branch_record plain = encode(model, &branch), flagged = plain;

	if (!pmodel_lbr_is_on(model) ||
	    !passes_filter(model, branch.branch, in_mode(model, PMUKIT_MODEL_IN_KERNEL)))
		return;
	*(model->part->lbr_style == LBR_TSX_IN_SOURCE ? &flagged.from : &flagged.info) |=
		FLAG_ABORT;
	push(&model->state, flagged);
	if (has_erratum(model, PMUKIT_MODEL_ERRATUM_LBR_DOUBLE_ABORT))
		push(&model->state, plain);
	model->state.lbr_cycle = cycles_now(model);
}

void pmodel_lbr_pass(struct pmukit_model *model, struct work work)
{
	bool in_kernel = in_mode(model, PMUKIT_MODEL_IN_KERNEL);
	uint64_t recorded = 0;

	if (!pmodel_lbr_is_on(model))
		return;
#pragma GCC unroll 8
	for (unsigned int kind = PMUKIT_WORK_COND_TAKEN; kind <= PMUKIT_WORK_FAR_BRANCH; kind++) {
		/* A far branch is taken to cross between user and kernel. */
		if (!count_in(work, kind) ||
		    !passes_filter(model, kind, in_kernel != (kind == PMUKIT_WORK_FAR_BRANCH)))
			continue;
		/* The order is unknown. With the returns first, no frame outlives its call. */
		if (kind == PMUKIT_WORK_RETURN && keeps_call_stack(model))
			pop(&model->state, count_in(work, kind));
		else
			recorded += count_in(work, kind);
		if (has_erratum(model, PMUKIT_MODEL_ERRATUM_LBR_RESERVED) &&
		    pmodel_miss_of_branch(kind))
			recorded += count_in(work, pmodel_miss_of_branch(kind));
	}
	push_empty(&model->state, recorded);
	if (recorded)
		model->state.lbr_cycle = cycles_now(model);
}

/* Without TSX, a write takes the two transaction flags as part of the address. */
static bool source_access(struct pmukit_model *model, struct access *access, uint64_t *source)
{
	uint64_t top = FIELD(access->value, 62, 60);

	if (access->write && has_erratum(model, PMUKIT_MODEL_ERRATUM_LBR_SIGN) && !has_tsx(model) &&
	    top != 0 && top != 7)
		return access_refuse(access, "without TSX, bits 62:61 must extend the sign");
	return pmodel_access_plain(access, source, UINT64_MAX);
}

static bool legacy_access(struct pmukit_model *model, struct access *access)
{
	struct state *state = &model->state;
	unsigned int style = model->part->lbr_style, i;

	if (access->address == MSR_LEGACY_SELECT)
		return pmodel_access_plain(
			access, &state->lbr_filter,
			BITS(8, 0) | (style == LBR_FLAG_IN_SOURCE ? 0 : SELECT_CALL_STACK));
	if (access->address == MSR_LEGACY_TOP)
		return pmodel_access_plain(access, &state->lbr_top, state->lbr_depth - 1);
	if (access_within(access, MSR_LEGACY_FROM, state->lbr_depth, &i))
		return source_access(model, access, &state->branches[i].from);
	if (access_within(access, MSR_LEGACY_TO, state->lbr_depth, &i))
		return pmodel_access_plain(access, &state->branches[i].to, UINT64_MAX);
	if (style == LBR_WITH_INFO && access_within(access, MSR_LEGACY_INFO, state->lbr_depth, &i))
		return pmodel_access_plain(access, &state->branches[i].info, UINT64_MAX);
	return false;
}

static bool depth_access(struct state *state, struct access *access)
{
	if (access->write) {
		if (access->value != 8 && access->value != 16 && access->value != 32)
			return access_refuse(access, "CPUID does not offer this depth");
		pop(state, MAX_BRANCHES);
		state->lbr_top = 0;
	}
	return pmodel_access_plain(access, &state->lbr_depth, UINT64_MAX);
}

static bool architectural_access(struct state *state, struct access *access)
{
	unsigned int age;

	if (access->address == MSR_ARCH_CONTROL)
		return pmodel_access_plain(access, &state->lbr_filter, BITS(22, 16) | BITS(3, 0));
	if (access->address == MSR_ARCH_DEPTH)
		return depth_access(state, access);
	if (access_within(access, MSR_ARCH_FROM, state->lbr_depth, &age))
		return pmodel_access_plain(access, &lbr_entry(state, age)->from, UINT64_MAX);
	if (access_within(access, MSR_ARCH_TO, state->lbr_depth, &age))
		return pmodel_access_plain(access, &lbr_entry(state, age)->to, UINT64_MAX);
	if (access_within(access, MSR_ARCH_INFO, state->lbr_depth, &age))
		return pmodel_access_plain(access, &lbr_entry(state, age)->info, UINT64_MAX);
	return false;
}

static bool amd_access(struct state *state, struct access *access)
{
	struct branch_record *record;
	unsigned int i;

	if (access->address == MSR_AMD_SELECT)
		return pmodel_access_plain(access, &state->lbr_filter, BITS(8, 0));
	if (!access_within(access, MSR_AMD_RECORDS, 2 * state->lbr_depth, &i))
		return false;
	record = lbr_entry(state, i / 2);
	return pmodel_access_plain(access, i % 2 ? &record->to : &record->from, UINT64_MAX);
}

bool pmodel_lbr_access(struct pmukit_model *model, struct access *access)
{
	switch (model->part->lbr_style) {
	case LBR_NONE:
		return false;
	case LBR_ARCHITECTURAL:
		return architectural_access(&model->state, access);
	case LBR_AMD:
		return amd_access(&model->state, access);
	default:
		return legacy_access(model, access);
	}
}
