/* SPDX-License-Identifier: MIT */
/* What Intel's facilities share. An event is its unit mask and code in one number. */
#ifndef MODEL_INTEL_H
#define MODEL_INTEL_H

#include "../state.h"

#pragma GCC visibility push(hidden)

#define MSR_EVENT_SELECT 0x186

#define SELECT_ANY_THREAD     BIT(21)
#define SELECT_IN_TRANSACTION BIT(32)
#define SELECT_CHECKPOINTED   BIT(33)
#define SELECT_ADAPTIVE	      BIT(34)

#define GLOBAL_FIRST_FIXED     32
#define GLOBAL_METRICS	       BIT(48)
#define STATUS_COUNTERS_FROZEN BIT(59)
#define STATUS_PEBS_THRESHOLD  BIT(62)
#define DEBUG_FREEZE_COUNTERS  BIT(12)

#define CHECKPOINTED_COUNTER 2
#define SLOTS_COUNTER	     (UNIT_FIXED + 3)

#define EVENT_CYCLES		   0x003c
#define EVENT_INSTRUCTIONS	   0x00c0
#define EVENT_PRECISE_INSTRUCTIONS 0x01c0
#define EVENT_REFERENCE_CYCLES	   0x0300
#define EVENT_SLOTS		   0x0400
#define EVENT_OFFCORE		   0x01b7
#define EVENT_LOAD_LATENCY	   0x01cd
#define EVENT_STORE_SAMPLE	   0x02cd
#define EVENT_ATOM_LOAD_LATENCY	   0x05d0
#define EVENT_ATOM_STORE_LATENCY   0x06d0

/* A counter's bit in the global control, status and PEBS enable registers. */
static inline uint64_t global_bit(unsigned int counter)
{
	return BIT(counter < UNIT_FIXED ? counter : counter - UNIT_FIXED + GLOBAL_FIRST_FIXED);
}

static inline uint64_t all_counter_bits(const struct pmukit_model *model)
{
	return (BIT(model->general) - 1) | (BIT(model->part->fixed) - 1) << GLOBAL_FIRST_FIXED;
}

static inline unsigned int pebs_format(const struct part *part)
{
	return (unsigned int)FIELD(part->capabilities, 11, 8);
}

static inline bool has_adaptive_pebs(const struct part *part)
{
	return part->capabilities & BIT(14);
}

static inline bool is_load_latency(const struct part *part, uint64_t event)
{
	return event == (part->core == GRACEMONT ? EVENT_ATOM_LOAD_LATENCY : EVENT_LOAD_LATENCY);
}

/* events.c */
uint64_t pmodel_intel_event(const struct part *part, uint64_t select);
uint64_t pmodel_intel_extra(const struct pmukit_model *model, uint64_t select, uint64_t event);

/* constraints.c: the general counters on which an event counts, or writes PEBS records */
unsigned int pmodel_intel_counters_for(const struct part *part, uint64_t select, bool precise);

/* registers.c */
bool pmodel_intel_access(struct pmukit_model *model, struct access *access);
bool pmodel_intel_read_pmc(struct pmukit_model *model, struct access *access);

/* counters.c */
uint64_t pmodel_intel_select(const struct pmukit_model *model, unsigned int counter);
void pmodel_intel_load(struct pmukit_model *model, unsigned int counter, uint64_t value);
void pmodel_intel_watch(struct pmukit_model *model);
uint64_t pmodel_intel_room(const struct pmukit_model *model, unsigned int counter);
void pmodel_intel_advance(struct pmukit_model *model, uint64_t amounts[UNITS],
			  const struct pmukit_model_instruction *instruction);
void pmodel_intel_interrupt(struct pmukit_model *model);
bool pmodel_intel_wants_service(const struct pmukit_model *model);

/* pebs.c */
bool pmodel_pebs_access(struct pmukit_model *model, struct access *access);
bool pmodel_pebs_works_on(struct pmukit_model *model, unsigned int counter, uint64_t select);
/* Called as a guest is entered with some counter armed. */
void pmodel_pebs_enter_guest(struct pmukit_model *model);
uint32_t pmodel_pebs_needs(const struct pmukit_model *model);
void pmodel_pebs_assist(struct pmukit_model *model, uint64_t counters,
			const struct pmukit_model_instruction *instruction);

/* pebs_record.c */
struct pebs_sample {
	const struct pmukit_model_instruction *instruction;
	uint64_t counters;
	uint64_t groups; /* as in PEBS_DATA_CFG */
};

#define PEBS_GROUP_MEMORY    BIT(0)
#define PEBS_GROUP_REGISTERS BIT(1)
#define PEBS_GROUP_XMM	     BIT(2)
#define PEBS_GROUP_LBR	     BIT(3)

uint64_t pmodel_pebs_record_size(const struct part *part, uint64_t groups);
bool pmodel_pebs_write_record(struct pmukit_model *model, uint64_t address,
			      const struct pebs_sample *sample);

/* topdown.c */
bool pmodel_is_metric(const struct part *part, uint64_t event);
bool pmodel_topdown_access(struct pmukit_model *model, struct access *access);
/* Return: how many of @slots it took, at least one. */
uint64_t pmodel_topdown_inject(struct pmukit_model *model, uint64_t event, uint64_t slots);

#pragma GCC visibility pop

#endif
