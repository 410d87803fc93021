/* SPDX-License-Identifier: MIT */
/* Creation, time, modes and diagnostics. */
#include "intel/intel.h"
#include "lbr.h"

#define KNOWN_FLAGS                                                                     \
	(PMUKIT_MODEL_SMT_OFF | PMUKIT_MODEL_LEGACY_WRITES | PMUKIT_MODEL_E_CORES_OFF | \
	 PMUKIT_MODEL_NO_SIMULATOR | PMUKIT_MODEL_TSX_OFF | PMUKIT_MODEL_UNDER_KVM)
#define KNOWN_MODES                                                             \
	(PMUKIT_MODEL_IN_KERNEL | PMUKIT_MODEL_IN_GUEST | PMUKIT_MODEL_SVM_ON | \
	 PMUKIT_MODEL_IN_TRANSACTION)
#define MISC_FAST_STRINGS BIT(0)

_Static_assert(sizeof(struct pmukit_model) <= PMUKIT_MODEL_MAX_SIZE, "callers rely on this bound");

size_t pmukit_model_size(void)
{
	return sizeof(struct pmukit_model);
}

static bool part_is_ours(const struct pmukit_model_part *part)
{
	for (size_t i = 0; pmukit_model_part_at(i); i++)
		if (pmukit_model_part_at(i) == part)
			return true;
	return false;
}

static bool import_options(struct pmukit_model_options *to, const struct pmukit_model_options *from)
{
	return pmodel_import(to, sizeof(*to), from) && part_is_ours(to->part) &&
	       !(to->flags & ~(uint32_t)KNOWN_FLAGS);
}

void pmodel_reset(struct pmukit_model *model)
{
	struct state *state = &model->state;

	__builtin_memset(state, 0, sizeof(*state));
	state->global_control = BIT(model->general) - 1;
	state->lbr_depth = model->part->lbr_depth;
	state->misc_enable = MISC_FAST_STRINGS;
	for (unsigned int entry = 0; entry < APIC_ENTRIES; entry++)
		state->apic[entry] = APIC_MASKED;
	model->stale = true;
}

int pmukit_model_init(struct pmukit_model *model, size_t size,
		      const struct pmukit_model_options *options)
{
	struct pmukit_model_options known;
	const struct part *part;

	if (!model || size < sizeof(*model) || (uintptr_t)model % _Alignof(struct pmukit_model))
		return -PMUKIT_MODEL_ESTORAGE;
	if (!import_options(&known, options))
		return -PMUKIT_MODEL_EOPTIONS;

	part = part_of(known.part);
	if (!part_has(part, PMUKIT_MODEL_HAS_SMT))
		known.flags |= PMUKIT_MODEL_SMT_OFF;

	__builtin_memset(model, 0, sizeof(*model));
	model->options = known;
	model->part = part;
	model->errata = part->public.errata & ~known.errata_off;
	if (known.flags & PMUKIT_MODEL_TSX_OFF)
		model->errata &= ~(uint32_t)PMUKIT_MODEL_ERRATUM_TSX_COUNTER_3;
	model->general = known.flags & PMUKIT_MODEL_SMT_OFF ? part->general_alone : part->general;
	pmodel_reset(model);
	return 0;
}

static bool is_free_for(const struct pmukit_model *model, const struct pmukit_model *sibling)
{
	return !(model->options.flags & PMUKIT_MODEL_SMT_OFF) &&
	       (!model->sibling || model->sibling == sibling);
}

int pmukit_model_join(struct pmukit_model *model, struct pmukit_model *sibling)
{
	if (model == sibling || model->part != sibling->part || !is_free_for(model, sibling) ||
	    !is_free_for(sibling, model))
		return -PMUKIT_MODEL_EOPTIONS;
	model->sibling = sibling;
	sibling->sibling = model;
	model->stale = sibling->stale = true;
	return 0;
}

void pmukit_model_set_mode(struct pmukit_model *model, uint32_t mode)
{
	struct state *state = &model->state;

	if (!has_tsx(model) || state->force_abort)
		mode &= ~(uint32_t)PMUKIT_MODEL_IN_TRANSACTION;
	if (mode & ~state->mode & PMUKIT_MODEL_IN_TRANSACTION)
		state->checkpoint = state->count[CHECKPOINTED_COUNTER];
	if (mode & ~state->mode & PMUKIT_MODEL_IN_GUEST && state->pebs_armed)
		pmodel_pebs_enter_guest(model);
	state->mode = mode & KNOWN_MODES;
	model->stale = true;
}

void pmukit_model_abort_transaction(struct pmukit_model *model)
{
	struct state *state = &model->state;

	if (!in_mode(model, PMUKIT_MODEL_IN_TRANSACTION))
		return;
	if (state->select[CHECKPOINTED_COUNTER] & SELECT_CHECKPOINTED) {
		state->count[CHECKPOINTED_COUNTER] = state->checkpoint & COUNTER_MASK;
		state->global_status &= ~BIT(CHECKPOINTED_COUNTER);
	}
	pmukit_model_set_mode(model,
			      (uint32_t)state->mode & ~(uint32_t)PMUKIT_MODEL_IN_TRANSACTION);
}

void pmukit_model_abort_at(struct pmukit_model *model, uint64_t address, uint64_t fallback)
{
	if (in_mode(model, PMUKIT_MODEL_IN_TRANSACTION))
		pmodel_lbr_record_abort(model, address, fallback);
	pmukit_model_abort_transaction(model);
}

void pmukit_model_idle(struct pmukit_model *model, uint64_t nanoseconds)
{
	model->state.idle_ns += nanoseconds;
}

uint64_t pmukit_model_time(const struct pmukit_model *model)
{
	return rescale(cycles_now(model), 1000, model->part->public.mhz) + model->state.idle_ns;
}

uint64_t pmodel_timestamp(const struct pmukit_model *model)
{
	return cycles_now(model) + rescale(model->state.idle_ns, model->part->public.mhz, 1000) +
	       model->state.tsc_offset;
}

void pmukit_model_set_tsc(struct pmukit_model *model, uint64_t tsc)
{
	model->state.tsc_offset += tsc - pmodel_timestamp(model);
}

void pmukit_model_set_log(struct pmukit_model *model, pmukit_model_log_fn log, void *context)
{
	model->log = log;
	model->log_context = context;
	model->stale = true; /* so that the new log hears of a problem which lasts */
}

const struct pmukit_model_diagnostic *pmukit_model_diagnostic(const struct pmukit_model *model)
{
	return model->diagnostic.problem ? &model->diagnostic : NULL;
}

void pmukit_model_clear_diagnostic(struct pmukit_model *model)
{
	model->diagnostic.problem = 0;
	model->stale = true; /* so that a problem which lasts is reported again */
}

uint64_t pmukit_model_statistic(const struct pmukit_model *model,
				enum pmukit_model_statistic statistic)
{
	switch (statistic) {
	case PMUKIT_MODEL_CYCLES:
		return cycles_now(model);
	case PMUKIT_MODEL_READS:
		return model->reads;
	case PMUKIT_MODEL_WRITES:
		return model->writes;
	case PMUKIT_MODEL_FAULTS:
		return model->faults;
	case PMUKIT_MODEL_INTERRUPTS:
		return model->interrupts;
	case PMUKIT_MODEL_PEBS_ASSISTS:
		return model->state.pebs_assists;
	case PMUKIT_MODEL_PEBS_SKIPPED:
		return model->state.pebs_skipped;
	}
	return 0;
}
