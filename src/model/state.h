/* SPDX-License-Identifier: MIT */
/* The state of one modelled PMU, and what every facility may call. */
#ifndef MODEL_STATE_H
#define MODEL_STATE_H

#include "meter.h"

#pragma GCC visibility push(hidden)

#define COUNTER_MASK  BITS(47, 0)
#define MAX_GENERAL   10
#define MAX_FIXED     7
#define MAX_METRICS   8
#define MAX_BRANCHES  32
#define APIC_ENTRIES  5
#define IBS_REGISTERS 16

#define MSR_MICROCODE	  0x8b
#define MSR_MISC_ENABLE	  0x1a0
#define MSR_DEBUG_CONTROL 0x1d9
#define STATUS_LBR_FROZEN BIT(58)
#define DEBUG_FREEZE_LBR  BIT(11)

/* Everything that counts something. General counters come first. */
enum unit {
	UNIT_FIXED = MAX_GENERAL,
	UNIT_IBS_FETCH = UNIT_FIXED + MAX_FIXED,
	UNIT_IBS_OP,
	UNIT_BRS,
	UNITS
};

#define COUNTERS (MAX_GENERAL + MAX_FIXED)

struct branch_record {
	uint64_t from;
	uint64_t to;
	uint64_t info;
};

/* What a snapshot keeps. It holds only 64-bit words, and each member has a row in snapshot.c. */
struct state {
	uint64_t cost;
	uint64_t idle_ns;
	uint64_t tsc_offset;
	uint64_t mode;
	uint64_t apic[APIC_ENTRIES];
	uint64_t pending[APIC_ENTRIES]; /* the vector that each entry has sent, or 0 */

	uint64_t count[COUNTERS];
	uint64_t select[MAX_GENERAL];
	uint64_t global_control;
	uint64_t global_status;
	uint64_t debug_control;

	struct branch_record branches[MAX_BRANCHES]; /* LBR or BRS */
	uint64_t lbr_top;
	uint64_t lbr_depth;
	uint64_t lbr_filter;
	uint64_t lbr_cycle; /* of the newest record */

	/* Intel */
	uint64_t fixed_control;
	uint64_t offcore[2];
	uint64_t load_latency;
	uint64_t frontend;
	uint64_t snoop_response[2];
	uint64_t misc_enable;
	uint64_t force_abort;
	uint64_t checkpoint;
	uint64_t leak_phase[MAX_GENERAL];
	uint64_t loaded[MAX_GENERAL]; /* the value from which each counter last started */
	uint64_t metrics;
	uint64_t metric_slots[MAX_METRICS];
	uint64_t ds_area;
	uint64_t pebs_enable;
	uint64_t pebs_groups;
	uint64_t pebs_armed;
	uint64_t pebs_assists;
	uint64_t pebs_skipped;
	uint64_t reload_causes[COUNTERS];
	uint64_t pebs_control[COUNTERS]; /* with the reload value; pebs_enable follows it */
	uint64_t pebs_base;
	uint64_t pebs_index;

	/* AMD */
	uint64_t debug_extension;
	uint64_t brs_capturing;
	uint64_t ibs[IBS_REGISTERS];
	uint64_t ibs_fetches; /* the fetch count, with the four bits that its register lacks */
	uint64_t ibs_random;
};

/* A unit that is running, decoded from its registers. */
struct watch {
	uint64_t event; /* code and unit mask, under one name where there are several */
	uint64_t extra;
	struct meter meter;
	uint8_t unit;
	bool plain; /* a 48-bit counter, which only adds until it wraps or PEBS is armed */
};

/* What Intel's tables last said of a counter's event, which seldom changes between refreshes. */
struct decoded {
	uint64_t select;
	uint64_t extra;
	struct meter meter;
	uint32_t event;
	uint16_t counting; /* the general counters that can count it */
	uint16_t precise;  /* and those that can write its records */
};

struct pmukit_model {
	struct state state;
	struct pmukit_model_options options;
	const struct part *part;
	struct pmukit_model *sibling;
	uint32_t errata;
	unsigned int general;

	struct watch watches[UNITS];
	struct decoded decoded[COUNTERS];
	unsigned int nr_watches;
	bool needs_all_kinds;	/* some watch reads floating point, or a simulated kind */
	uint64_t pebs_counters; /* as in the status register: those that can write records */
	bool stale;		/* the watches must be decoded again */
	bool interrupted;	/* by the work in hand */

	struct pmukit_model_diagnostic diagnostic;
	pmukit_model_log_fn log;
	void *log_context;
	uint64_t reads;
	uint64_t writes;
	uint64_t faults;
	uint64_t interrupts;
};

static inline void diagnose(struct pmukit_model *model, enum pmukit_model_problem problem,
			    uint32_t address, uint64_t value, const char *text)
{
	pmodel_keep_problem(&model->diagnostic, problem, address, value, text);
	if (model->log)
		model->log(model->log_context,
			   &(struct pmukit_model_diagnostic){ text, value, address, problem });
}

/* By default, one that no table of minimum revisions will overtake. Revisions are signed. */
static inline uint32_t microcode_of(const struct pmukit_model *model)
{
	return model->options.microcode ? model->options.microcode : INT32_MAX;
}

static inline bool has_erratum(const struct pmukit_model *model, enum pmukit_model_erratum erratum)
{
	return model->errata & erratum;
}

static inline bool has_tsx(const struct pmukit_model *model)
{
	return part_has(model->part, PMUKIT_MODEL_HAS_TSX) &&
	       !(model->options.flags & PMUKIT_MODEL_TSX_OFF);
}

static inline bool in_mode(const struct pmukit_model *model, enum pmukit_model_mode mode)
{
	return model->state.mode & mode;
}

static inline bool counts_in_this_ring(const struct pmukit_model *model, uint64_t select)
{
	return select & (in_mode(model, PMUKIT_MODEL_IN_KERNEL) ? SELECT_KERNEL : SELECT_USER);
}

static inline uint64_t cycles_now(const struct pmukit_model *model)
{
	return model->state.cost / PMUKIT_COST_PER_CYCLE;
}

static inline struct watch *watch_add(struct pmukit_model *model, unsigned int unit,
				      struct meter meter, uint64_t event, uint64_t extra)
{
	struct watch *watch = &model->watches[model->nr_watches++];

	*watch = (struct watch){ event, extra, meter, (uint8_t)unit, false };
	model->needs_all_kinds |= meter.fp_shapes || meter.simulated;
	return watch;
}

/* Stands in where something happens with no instruction known, as in the middle of a vector. */
extern const struct pmukit_model_instruction pmodel_no_instruction;

void pmodel_reset(struct pmukit_model *model);
uint64_t pmodel_timestamp(const struct pmukit_model *model);
void pmodel_decode_watches(struct pmukit_model *model);

static inline void refresh(struct pmukit_model *model)
{
	if (model->stale)
		pmodel_decode_watches(model);
}

#define APIC_PERFORMANCE_ENTRY	  0
#define APIC_FIRST_EXTENDED_ENTRY 1
#define APIC_MASKED		  BIT(16)

bool pmodel_apic_access(struct pmukit_model *model, struct access *access);
void pmodel_interrupt(struct pmukit_model *model, unsigned int entry);

#pragma GCC visibility pop

#endif
