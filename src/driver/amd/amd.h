/* SPDX-License-Identifier: MIT */
/* The state of an AMD PMU, and what its facilities offer to each other. */
#ifndef DRIVER_AMD_AMD_H
#define DRIVER_AMD_AMD_H

#include "../core/core.h"
#include "registers.h"

#define AMD_MAX_COUNTERS 15
#define IBS_MAX_WORDS	 9

/* Columns of the table of generic events. */
enum generation {
	BEFORE_ZEN,
	ZEN_1,
	ZEN_2,
	ZEN_4,
	GENERATIONS
};

enum ibs_kind {
	IBS_FETCH,
	IBS_OP,
	IBS_UNITS
};

struct ibs_unit {
	uint32_t msr;
	uint32_t second_msr; /* a further control, or 0 */
	uint8_t no_user;     /* its bits that exclude by bit 63 of the address */
	uint8_t no_kernel;
	uint32_t max_period;
	uint32_t min_period;
	bool armed;
	uint64_t enable;
	uint64_t valid;
	uint64_t config_bits;
};

struct amd_cpu {
	struct cpu cpu;
	enum generation generation;
	bool has_event_constraints;
	bool lbr_freezes;
	uint8_t address_width;
	uint8_t stride;
	uint32_t control_msr;
	uint32_t counter_msr;
	uint64_t controls[AMD_MAX_COUNTERS + 1]; /* as last written */

	bool brs_armed;
	bool brs_holds_capture; /* disarmed by a call, with entries that the NMI has yet to read */
	uint32_t lbr_filter;	/* 0 while the LBR is off */

	uint32_t ibs_apic_entry;
	struct ibs_unit ibs[IBS_UNITS];
};

static inline struct amd_cpu *amd(struct cpu *cpu)
{
	return (struct amd_cpu *)cpu;
}

static inline const struct amd_cpu *const_amd(const struct cpu *cpu)
{
	return (const struct amd_cpu *)cpu;
}

static inline uint64_t control_msr(const struct cpu *cpu, uint64_t counter)
{
	return const_amd(cpu)->control_msr + const_amd(cpu)->stride * counter;
}

static inline uint64_t counter_msr(const struct cpu *cpu, uint64_t counter)
{
	return const_amd(cpu)->counter_msr + const_amd(cpu)->stride * counter;
}

static inline bool is_capable(const struct cpu *cpu, enum ibs_capability capability)
{
	return cpu->info.ibs_capabilities & capability;
}

/* Branch registers have flags and reserved bits above the address. */
static inline uint64_t branch_address(const struct cpu *cpu, uint64_t word)
{
	return (uint64_t)sign_extend(word, const_amd(cpu)->address_width);
}

/* probe.c */
int pk_amd_probe(struct cpu *cpu);

/* generic.c */
int pk_amd_encode(const struct cpu *cpu, uint32_t generic, struct pmukit_event_attr *attr);

/* event.c */
int pk_amd_prepare(const struct cpu *cpu, struct event *event,
		   const struct pmukit_event_attr *attr);

/* counters.c */
extern const struct vendor pk_amd_vendor;

/* guest.c */
void pk_amd_swap(struct cpu *cpu, struct swap *swap, enum swap_phase phase);

/* brs.c */
int pk_amd_brs_prepare(struct event *event);
uint64_t pk_amd_brs_distance(const struct event *event, uint64_t distance);
void pk_amd_brs_reset(struct cpu *cpu);
void pk_amd_brs_arm(struct cpu *cpu);
void pk_amd_brs_disarm(struct cpu *cpu);
bool pk_amd_brs_is_capturing(const struct cpu *cpu);
void pk_amd_brs_drain(struct cpu *cpu);
void pk_amd_brs_task_in(struct cpu *cpu);
void pk_amd_brs_follow_idle(struct cpu *cpu);

/* lbr.c */
int pk_amd_lbr_prepare(struct event *event);
void pk_amd_lbr_scheduled(struct cpu *cpu);
void pk_amd_lbr_read(struct cpu *cpu);
void pk_amd_lbr_task_in(struct cpu *cpu);

/* fusion.c. The length of the instruction at @branch's source if the two were fused, or else 0. */
unsigned int pk_amd_fused_length(const struct cpu *cpu, const struct pmukit_branch *branch);

/* ibs.c */
void pk_amd_ibs_probe(struct cpu *cpu);
int pk_amd_ibs_prepare(const struct cpu *cpu, struct event *event,
		       const struct pmukit_event_attr *attr);
void pk_amd_ibs_take(struct cpu *cpu);
void pk_amd_ibs_start(struct cpu *cpu, struct event *event);
void pk_amd_ibs_stop(struct cpu *cpu, struct event *event);
void pk_amd_ibs_update(struct cpu *cpu, struct event *event);
void pk_amd_ibs_follow_pause(struct cpu *cpu);
bool pk_amd_ibs_interrupt(struct cpu *cpu);

/* ibs_sample.c. Each reads the registers after words[0], and returns false for a bad sample. */
bool pk_amd_ibs_fetch_sample(const struct cpu *cpu, uint64_t words[IBS_MAX_WORDS],
			     struct pmukit_sample *sample);
bool pk_amd_ibs_op_sample(const struct cpu *cpu, uint64_t words[IBS_MAX_WORDS],
			  struct pmukit_sample *sample);

#endif
