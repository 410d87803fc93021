/* SPDX-License-Identifier: MIT */
/* The state of an Intel PMU, and what its facilities offer to each other. */
#ifndef DRIVER_INTEL_INTEL_H
#define DRIVER_INTEL_INTEL_H

#include "../core/core.h"
#include "parts.h"

struct intel_pebs {
	uint64_t counters;   /* those that can */
	uint64_t enabled;    /* the register */
	uint64_t recording;  /* counters that write a record when they overflow */
	uint64_t groups;     /* the register; with architectural PEBS, those that the part has */
	uint64_t status_bit; /* that says that the buffer has reached its threshold */
	const uint64_t *buffer;
	uint64_t buffer_size;
	uint64_t threshold;   /* in bytes */
	uint32_t record_size; /* with architectural PEBS, of the largest */
	bool adaptive;	      /* any event can be precise, and records have optional groups */
	bool architectural;
	bool old_microcode;
	bool installed;
	bool batching;
	struct pmukit_branch branches[MAX_BRANCHES];
	uint64_t registers[PMUKIT_SAMPLE_NR_REGISTERS];
};

struct intel_lbr {
	uint32_t format;
	uint32_t arch_fields; /* what CPUID says that its entries hold */
	uint32_t filter;      /* of the running events */
	uint64_t select;      /* the same, for the hardware */
	bool in_use;
	bool has_call_stack;
	bool enabled;
	bool outdated; /* its entries belong to another task or another filter */
};

struct intel_cpu {
	struct cpu cpu;
	const struct intel_part *part;
	uint32_t version;
	uint32_t absent_events; /* architectural ones, by their bit in CPUID */
	uint64_t select_bits;	/* those that an event may set */
	uint64_t reloadable;	/* counters that another's overflow can reload */
	bool has_wide_counters; /* their full-width registers, even if the host forbids them */
	bool has_force_abort;
	bool forcing_abort;
	bool topdown; /* the slots counter runs for metrics */
	uint64_t fixed_control;
	uint64_t checkpointed;
	struct {
		uint64_t value;
		uint64_t users; /* their counters */
	} offcore[2];
	struct intel_pebs pebs;
	struct intel_lbr lbr;
};

static inline struct intel_cpu *intel(struct cpu *cpu)
{
	return (struct intel_cpu *)cpu;
}

static inline const struct intel_cpu *const_intel(const struct cpu *cpu)
{
	return (const struct intel_cpu *)cpu;
}

static inline bool has_quirk(const struct cpu *cpu, enum intel_quirk quirk)
{
	return const_intel(cpu)->part->quirks & quirk;
}

/* probe.c */
int pk_intel_probe(struct cpu *cpu);

/* generic.c */
int pk_intel_encode(const struct cpu *cpu, uint32_t generic, struct pmukit_event_attr *attr);

/* event.c */
struct extra_use {
	enum shared_kind kind;
	uint64_t valid;
	uint64_t first_only; /* of the valid bits, those that the second offcore register lacks */
};

struct extra_use pk_intel_extra_register(const struct cpu *cpu, uint64_t select);
int pk_intel_prepare(const struct cpu *cpu, struct event *event,
		     const struct pmukit_event_attr *attr);

/* counters.c */
extern const struct vendor pk_intel_vendor;
uint64_t pk_intel_read_counter(const struct cpu *cpu, uint64_t counter);
/* Halted. Loads the counter for its next overflow, as a plain or as a PEBS counter. */
void pk_intel_rearm(struct cpu *cpu, struct event *event);

/* interrupt.c */
bool pk_intel_interrupt(struct cpu *cpu);

/* guest.c */
void pk_intel_swap(struct cpu *cpu, struct swap *swap, enum swap_phase phase);

/* smt.c */
void pk_intel_smt_limit(const struct cpu *cpu, struct limits *limits);
void pk_intel_smt_publish(const struct cpu *cpu);

/* topdown.c */
bool pk_intel_leads_metrics(const struct event *event);
void pk_intel_topdown_reset(const struct cpu *cpu);
void pk_intel_topdown_update(struct cpu *cpu);

/* pebs.c */
/*
 * Decides, as a counter is loaded with @distance, whether its overflow is to write a record.
 * Returns whether the counter must be enabled anew for that.
 */
bool pk_intel_pebs_arm(struct cpu *cpu, struct event *event, uint64_t distance);
void pk_intel_pebs_update(struct cpu *cpu, struct event *event);
void pk_intel_pebs_configure(struct cpu *cpu);
void pk_intel_pebs_drain(struct cpu *cpu);
void pk_intel_pebs_flush(struct cpu *cpu);

/* pebs_buffer.c */
void pk_intel_pebs_place_buffer(struct cpu *cpu);
void pk_intel_pebs_reset(struct cpu *cpu);
/* Gives the hardware the buffer, and @event's reload period. Returns as pk_intel_pebs_arm(). */
bool pk_intel_pebs_set_reload(struct cpu *cpu, struct event *event, uint64_t period);
/* Both follow the write to the counter's own control. */
void pk_intel_pebs_enable(struct cpu *cpu, const struct event *event);
void pk_intel_pebs_stop(struct cpu *cpu, const struct event *event);
/* Sets the size of the records, which have @groups, and when they raise the interrupt. */
void pk_intel_pebs_lay_out(struct cpu *cpu, uint64_t groups);
/* Returns the bytes that hold records. With @full, a further one may have been skipped. */
uint64_t pk_intel_pebs_used(const struct cpu *cpu, bool *full);
void pk_intel_pebs_rewind(struct cpu *cpu);

/* pebs_record.c */
struct pebs_record {
	const uint64_t *words;
	const uint64_t *end;
	uint64_t counters; /* those that it names */
};

/* In the bits of the part's own register. */
uint64_t pk_intel_record_groups(const struct cpu *cpu, const struct event *event);
uint32_t pk_intel_record_size(const struct cpu *cpu, uint64_t groups);
/* The record at @words. If no whole one lies before @limit, its words are NULL. */
struct pebs_record pk_intel_record_at(const struct cpu *cpu, const uint64_t *words,
				      const uint64_t *limit);
void pk_intel_record_decode(struct cpu *cpu, const struct event *event,
			    const struct pebs_record *record, struct pmukit_sample *sample);

/* data_source.c. Returns 0 for an event whose records have no source. */
uint64_t pk_intel_data_source(const struct cpu *cpu, const struct event *event, uint64_t word);
bool pk_intel_measures_latency(const struct cpu *cpu, const struct event *event);

/* lbr.c */
void pk_intel_lbr_probe(struct cpu *cpu, uint64_t capabilities);
int pk_intel_lbr_prepare(const struct cpu *cpu, struct event *event);
void pk_intel_lbr_scheduled(struct cpu *cpu);
void pk_intel_lbr_run(struct cpu *cpu);
void pk_intel_lbr_read(struct cpu *cpu);
/* Appends an entry of three words to @branches if the filter lets it be seen. */
void pk_intel_lbr_decode(const struct cpu *cpu, const uint64_t entry[3],
			 struct pmukit_branch *branches, uint32_t *count);
void pk_intel_lbr_task_out(struct cpu *cpu);
void pk_intel_lbr_task_in(struct cpu *cpu);
void pk_intel_lbr_swap(struct cpu *cpu, struct swap *swap, enum swap_phase phase);

#endif
