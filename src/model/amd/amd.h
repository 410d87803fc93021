/* SPDX-License-Identifier: MIT */
/* What AMD's facilities share. */
#ifndef MODEL_AMD_H
#define MODEL_AMD_H

#include "../state.h"

#pragma GCC visibility push(hidden)

#define MSR_DEBUG_EXTENSION 0xc000010f

/* The code and unit mask in a control register. */
#define AMD_EVENT_BITS (BITS(35, 32) | BITS(15, 0))

#define CODE_FP_OPERATIONS 0x003
#define CODE_MERGE	   0xfff

static inline unsigned int amd_code(uint64_t select)
{
	return (unsigned int)(FIELD(select, 35, 32) << 8 | FIELD(select, 7, 0));
}

/* events.c: the counters on which an event counts */
unsigned int pmodel_amd_counters_for(const struct part *part, uint64_t select);

/* counters.c */
bool pmodel_amd_access(struct pmukit_model *model, struct access *access);
bool pmodel_amd_read_pmc(struct pmukit_model *model, struct access *access);
void pmodel_amd_watch(struct pmukit_model *model);
uint64_t pmodel_amd_room(const struct pmukit_model *model, unsigned int unit);
uint32_t pmodel_amd_needs(const struct pmukit_model *model);
void pmodel_amd_advance(struct pmukit_model *model, const uint64_t amounts[UNITS],
			const struct pmukit_model_instruction *instruction);

/* brs.c */
bool pmodel_brs_access(struct pmukit_model *model, struct access *access);
/* Called as @counter is about to interrupt. Return: true if BRS will deliver that later. */
bool pmodel_brs_holds_interrupt(struct pmukit_model *model, unsigned int counter);
void pmodel_brs_capture(struct pmukit_model *model, uint64_t branches,
			const struct pmukit_model_instruction *instruction);

/* ibs.c */
bool pmodel_ibs_access(struct pmukit_model *model, struct access *access);
bool pmodel_ibs_is_enabled(const struct pmukit_model *model);
void pmodel_ibs_watch(struct pmukit_model *model);
uint64_t pmodel_ibs_room(const struct pmukit_model *model, unsigned int unit);
void pmodel_ibs_advance(struct pmukit_model *model, const uint64_t amounts[UNITS],
			const struct pmukit_model_instruction *instruction);

/* ibs_sample.c. Indexes into state.ibs, which follow the MSRs. */
enum ibs_register {
	IBS_FETCH_CONTROL,
	IBS_FETCH_LINEAR,
	IBS_FETCH_PHYSICAL,
	IBS_OP_CONTROL,
	IBS_OP_ADDRESS,
	IBS_OP_DATA,
	IBS_OP_DATA_2,
	IBS_OP_DATA_3,
	IBS_DATA_LINEAR,
	IBS_DATA_PHYSICAL,
	IBS_APIC_INDEX,
	IBS_BRANCH_TARGET,
	IBS_FETCH_EXTENDED,
	IBS_OP_DATA_4,
	IBS_OP_CONTROL_2,
	IBS_FETCH_CONTROL_2,
};

#define IBS_HAS_FETCH_EXTENDED	BIT(9)
#define IBS_HAS_ZEN4_EXTENSIONS BIT(11)
#define IBS_HAS_LATENCY_FILTER	BIT(12)
#define IBS_HAS_SECOND_CONTROLS BIT(13) /* no part has only some of their filters */

/* The bits of the fetch control register that describe the sample. */
#define IBS_FETCH_RESULTS (BITS(47, 32) | BITS(56, 50) | BIT(58) | BITS(61, 60))

void pmodel_ibs_describe_fetch(struct pmukit_model *model,
			       const struct pmukit_model_instruction *instruction);
void pmodel_ibs_describe_op(struct pmukit_model *model,
			    const struct pmukit_model_instruction *instruction);

#pragma GCC visibility pop

#endif
