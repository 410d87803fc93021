/* SPDX-License-Identifier: MIT */
/* Last branch records of both vendors: one ring, seen through each style's registers. */
#ifndef MODEL_LBR_H
#define MODEL_LBR_H

#include "state.h"

#pragma GCC visibility push(hidden)

#define DEBUG_LBR	    BIT(0)
#define DEBUG_EXTENSION_LBR BIT(6)

bool pmodel_lbr_access(struct pmukit_model *model, struct access *access);
bool pmodel_lbr_is_on(const struct pmukit_model *model);
void pmodel_lbr_record(struct pmukit_model *model,
		       const struct pmukit_model_instruction *instruction);

void pmodel_lbr_record_abort(struct pmukit_model *model, uint64_t from, uint64_t to);
/* Branches went by unseen. Empty entries take their places, so that old ones do not look recent. */
void pmodel_lbr_pass(struct pmukit_model *model, struct work work);

/* Every depth is a power of two. */
static inline uint64_t lbr_index(const struct state *state, uint64_t position)
{
	return position & (state->lbr_depth - 1);
}

/* Age 0 is the newest. */
static inline struct branch_record *lbr_entry(struct state *state, uint64_t age)
{
	return &state->branches[lbr_index(state, state->lbr_top - age)];
}

#pragma GCC visibility pop

#endif
