/* SPDX-License-Identifier: MIT */
/*
 * Feeds work to the running units. Each unit says how much it can take before something happens.
 * Work within that room is added at once; work beyond it is cut just where the room ends.
 */
#include "amd/amd.h"
#include "intel/intel.h"
#include "lbr.h"
#include "misses.h"

#define KINDS PMUKIT_WORK_KINDS

/* Stands for the instruction at which something happens in the middle of a vector. */
static const struct pmukit_model_instruction unknown_instruction;

void pmodel_refresh(struct pmukit_model *model)
{
	if (!model->stale)
		return;
	model->stale = false;
	model->nr_watches = 0;
	if (part_is_intel(model->part))
		pmodel_intel_watch(model);
	else
		pmodel_amd_watch(model);
}

static uint64_t room_of(const struct pmukit_model *model, const struct watch *watch)
{
	if (part_is_intel(model->part))
		return pmodel_intel_room(model, watch->unit);
	return pmodel_amd_room(model, watch->unit);
}

static void advance(struct pmukit_model *model, uint64_t amounts[UNITS],
		    const struct pmukit_model_instruction *instruction)
{
	if (part_is_intel(model->part))
		pmodel_intel_advance(model, amounts, instruction);
	else
		pmodel_amd_advance(model, amounts, instruction);
}

/* @work either fits or is one instruction's worth. @instruction is NULL unless it was stepped. */
static void apply(struct pmukit_model *model, const uint64_t *work,
		  const struct pmukit_model_instruction *instruction)
{
	uint64_t amounts[UNITS] = { 0 };

	pmodel_refresh(model);
	for (unsigned int i = 0; i < model->nr_watches; i++) {
		const struct watch *watch = &model->watches[i];

		amounts[watch->unit] =
			(uint64_t)pmodel_meter_read(&watch->meter, model->state.cost, work);
		if (instruction && !instruction->work && part_is_intel(model->part) &&
		    is_load_latency(model->part, watch->event))
			amounts[watch->unit] = instruction->flags & PMUKIT_MODEL_LOAD &&
					       instruction->latency > watch->extra;
	}
	model->state.cost += work[PMUKIT_WORK_COST];

	/* The branch that overflows a counter is recorded before the interrupt freezes the records.
	 */
	if (instruction)
		pmodel_lbr_record(model, instruction);
	else
		pmodel_lbr_pass(model, work);
	advance(model, amounts, instruction ? instruction : &unknown_instruction);
}

/* Which of the watches in the mask @among have no room for @work. */
static unsigned int overrun(const struct pmukit_model *model, const uint64_t *work,
			    unsigned int among)
{
	unsigned int found = 0;

	for (; among; among &= among - 1) {
		int i = __builtin_ctz(among);
		const struct watch *watch = &model->watches[i];

		if (pmodel_meter_read(&watch->meter, model->state.cost, work) >
		    room_of(model, watch))
			found |= 1u << i;
	}
	return found;
}

/* @fraction is in units of 2^-64. */
static uint64_t share_of(uint64_t amount, uint64_t fraction)
{
	return (uint64_t)((amount_t)amount * fraction >> 64);
}

/* Whether the next kind is the part of this one that missed again. */
static bool contains_next(size_t kind)
{
	uint64_t outer = ALL_MISSES(L1) | ALL_MISSES(L2) | ALL_MISSES(TLB);

	return kind >= FIRST_SIMULATED && outer >> (kind - FIRST_SIMULATED) & 1;
}

/* Hits are a difference of misses. They are shared out too, so that no piece has fewer than none.
 */
static void take_share(uint64_t *share, const uint64_t *work, size_t used, uint64_t fraction)
{
	for (size_t kind = used; kind--;) {
		if (contains_next(kind) && work[kind] >= work[kind + 1])
			share[kind] =
				share[kind + 1] + share_of(work[kind] - work[kind + 1], fraction);
		else
			share[kind] = share_of(work[kind], fraction);
	}
}

/*
 * Retires the longest even share of @work that fits, then the sliver that does not, and takes both
 * off @work. The search stops when a sliver holds at most one of each kind.
 */
static void retire_through_limit(struct pmukit_model *model, uint64_t *work, unsigned int limits)
{
	uint64_t share[KINDS] = { 0 }, through[KINDS] = { 0 };
	uint64_t fraction = 0, sliver = 0, magnitude = 0;
	size_t used = 0;

	for (size_t kind = 0; kind < KINDS; kind++) {
		magnitude |= work[kind];
		if (work[kind])
			used = kind + 1;
	}
	for (uint64_t bit = BIT(63); magnitude; bit >>= 1, magnitude >>= 1) {
		take_share(share, work, used, fraction | bit);
		if (!overrun(model, share, limits))
			fraction |= bit;
		sliver = bit;
	}

	take_share(share, work, used, fraction);
	apply(model, share, NULL);

	take_share(through, work, used, fraction + sliver);
	for (size_t kind = 0; kind < used; kind++) {
		bool to_the_end = fraction + sliver == 0;
		uint64_t done = to_the_end ? work[kind] : through[kind];

		share[kind] = done - share[kind];
		work[kind] -= done;
	}
	apply(model, share, NULL);
}

/* Return: false when nothing is left. */
static bool retire_some(struct pmukit_model *model, uint64_t *work)
{
	unsigned int limits;

	pmodel_refresh(model);
	limits = overrun(model, work, (1u << model->nr_watches) - 1);
	if (limits)
		retire_through_limit(model, work, limits);
	else
		apply(model, work, NULL);
	return limits;
}

void pmukit_model_retire(struct pmukit_model *model, const uint64_t *work, size_t kinds)
{
	uint64_t left[KINDS];

	pmodel_work_import(left, work, kinds);
	while (retire_some(model, left))
		;
}

bool pmukit_model_retire_to_interrupt(struct pmukit_model *model, uint64_t *work, size_t kinds)
{
	uint64_t left[KINDS];
	bool more = true;

	pmodel_work_import(left, work, kinds);
	model->interrupted = false;
	while (more && !model->interrupted)
		more = retire_some(model, left);
	for (size_t kind = 0; kind < kinds; kind++)
		work[kind] = more && kind < KINDS ? left[kind] : 0;
	return model->interrupted;
}

uint64_t pmukit_model_room(struct pmukit_model *model, const uint64_t *work, size_t kinds)
{
	uint64_t repeats = PMUKIT_MODEL_UNLIMITED;
	uint64_t known[KINDS];

	pmodel_work_import(known, work, kinds);
	pmodel_refresh(model);
	for (unsigned int i = 0; i < model->nr_watches; i++) {
		const struct watch *watch = &model->watches[i];

		repeats = at_most(repeats, pmodel_meter_repeats(&watch->meter, model->state.cost,
								known, room_of(model, watch)));
	}
	return repeats;
}

static void imply_work(uint64_t *work, const struct pmukit_model_instruction *instruction)
{
	__builtin_memset(work, 0, KINDS * sizeof(*work));
	work[PMUKIT_WORK_COST] = instruction->cost;
	work[PMUKIT_WORK_INSTRUCTIONS] = 1;
	work[PMUKIT_WORK_LOADS] = !!(instruction->flags & PMUKIT_MODEL_LOAD);
	work[PMUKIT_WORK_STORES] = !!(instruction->flags & PMUKIT_MODEL_STORE);
	if (instruction->branch)
		work[instruction->branch] = 1;
	if (instruction->fp >= PMUKIT_WORK_FP_FIRST && instruction->fp <= PMUKIT_WORK_FP_LAST)
		work[instruction->fp] = 1;
	pmodel_add_misses(work, instruction);
}

void pmukit_model_step(struct pmukit_model *model,
		       const struct pmukit_model_instruction *instruction)
{
	struct pmukit_model_instruction known = { 0 };
	uint64_t work[KINDS];

	__builtin_memcpy(&known, instruction, at_most(instruction->size, sizeof(known)));
	if (known.branch < PMUKIT_WORK_COND_TAKEN || known.branch > PMUKIT_WORK_FAR_BRANCH)
		known.branch = 0;
	if (known.source > PMUKIT_MODEL_FROM_UNCACHED)
		known.source = PMUKIT_MODEL_FROM_UNCACHED;

	if (known.work)
		pmodel_work_import(work, known.work, known.kinds);
	else
		imply_work(work, &known);
	apply(model, work, &known);
}

uint32_t pmukit_model_needs(struct pmukit_model *model)
{
	uint32_t needs = pmodel_lbr_is_on(model) ? PMUKIT_MODEL_NEEDS_BRANCHES : 0;

	pmodel_refresh(model);
	return needs |
	       (part_is_intel(model->part) ? pmodel_pebs_needs(model) : pmodel_amd_needs(model));
}

static bool is_reached(const struct watch *watch, uint64_t event, uint64_t extra)
{
	return watch->unit < COUNTERS && watch->event == event && watch->extra == extra;
}

uint64_t pmukit_model_inject(struct pmukit_model *model, uint64_t config, uint64_t extra,
			     uint64_t count)
{
	bool intel = part_is_intel(model->part);
	uint64_t event = intel ? pmodel_intel_event(model->part, config) : config & AMD_EVENT_BITS;

	model->interrupted = false;
	while (count && !model->interrupted) {
		uint64_t amounts[UNITS] = { 0 };
		uint64_t now = count;

		pmodel_refresh(model);
		if (intel && pmodel_is_metric(model->part, event)) {
			count -= pmodel_topdown_inject(model, event, count);
			continue;
		}
		for (unsigned int i = 0; i < model->nr_watches; i++)
			if (is_reached(&model->watches[i], event, extra))
				now = at_most(now - 1, room_of(model, &model->watches[i])) + 1;
		for (unsigned int i = 0; i < model->nr_watches; i++)
			if (is_reached(&model->watches[i], event, extra))
				amounts[model->watches[i].unit] = now;
		advance(model, amounts, &unknown_instruction);
		count -= now;
	}
	return count;
}
