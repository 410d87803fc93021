/* SPDX-License-Identifier: MIT */
/* The state of a modelled uncore, and what its files share. */
#ifndef MODEL_UNCORE_MACHINE_H
#define MODEL_UNCORE_MACHINE_H

#include "boxes.h"

#pragma GCC visibility push(hidden)

/* A box's counters are numbered: the general ones, then the fixed one; or the free-running ones. */
#define BOX_COUNTERS	      17
#define CHANNELS_A_CONTROLLER 3
#define NEHALEM_FIXED_ENABLE  BIT(32)
#define SANDY_BRIDGE_ENABLE   BIT(29)
#define MSR_GLOBAL_FREEZE     0x2ff0
#define GLOBAL_FREEZE	      BIT(0)
#define DIES		      3

struct box {
	const struct box_type *type;
	uint32_t package;
	uint32_t number;
	uint64_t base;
	uint64_t box_control;
	uint64_t filter[FILTER_WORDS];
	uint64_t control[BOX_COUNTERS];
	uint64_t count[BOX_COUNTERS];
};

/* All that has happened in a package since reset. */
struct totals {
	uint64_t lines[STREAMS];
	uint64_t requests[3]; /* for fetches, loads and stores, whether they hit or not */
	uint64_t nanoseconds;
};

struct package {
	struct totals totals;
	uint64_t global_control;
};

struct pmukit_uncore_model {
	const struct uncore_part *part;
	struct pmukit_uncore_model_options options; /* with the defaults filled in */
	struct pmukit_model_diagnostic diagnostic;
	uint64_t statistics[PMUKIT_UNCORE_MODEL_COUNTER_ACCESSES + 1];
	size_t boxes_a_package;
	struct package packages[PMUKIT_UNCORE_MODEL_MAX_PACKAGES];
	struct box boxes[]; /* package by package */
};

static inline unsigned int count_ones(uint64_t bits)
{
	unsigned int ones = 0;

	for (; bits; bits &= bits - 1)
		ones++;
	return ones;
}

static inline size_t all_boxes(const struct pmukit_uncore_model *model)
{
	return model->boxes_a_package * model->options.packages;
}

static inline bool has_tables(const struct pmukit_uncore_model *model)
{
	return model->part->types[0]->unit;
}

static inline uint32_t dies_of(const struct pmukit_uncore_model *model)
{
	return model->options.flags & PMUKIT_UNCORE_MODEL_TABLE_PER_DIE ? DIES : 1;
}

static inline bool has_segments(const struct pmukit_uncore_model *model)
{
	return model->options.flags & PMUKIT_UNCORE_MODEL_SEGMENT_PER_PACKAGE;
}

static inline bool has_fixed_counter(const struct box_type *type, uint32_t number)
{
	return type->public.fixed_width && !(number && type->traits & TRAIT_FIXED_IN_FIRST);
}

static inline bool is_fixed_counter(const struct box_type *type, unsigned int counter)
{
	return type->public.fixed_width && counter == type->public.counters;
}

static inline uint64_t counter_bits(const struct box_type *type, unsigned int counter)
{
	return BIT(is_fixed_counter(type, counter) ? type->public.fixed_width
						   : type->public.width) -
	       1;
}

/* catalogue.c */
const struct uncore_part *pmodel_uncore_part(const struct pmukit_uncore_model_part *public);
const struct box_type *pmodel_uncore_type(const struct uncore_part *part, const char *name);

/* machine.c */
uint32_t pmodel_uncore_population(const struct pmukit_uncore_model_options *options,
				  const struct box_type *type);
void pmodel_uncore_diagnose(struct pmukit_uncore_model *model, enum pmukit_model_problem problem,
			    uint64_t address, uint64_t value, const char *text);

/* discovery.c */
/* Where a server package's memory-mapped registers start. */
uint64_t pmodel_uncore_region(uint32_t package);
uint64_t pmodel_uncore_base(const struct pmukit_uncore_model *model, const struct box *box);
/* The PCI dwords that are no box's register. Return: false if the function is absent. */
bool pmodel_uncore_describe(const struct pmukit_uncore_model *model, struct access *access);

/* table.c */
bool pmodel_uncore_table_function(uint32_t package, uint32_t die, struct access *access);
/* Return: false if no table is at @address. */
bool pmodel_uncore_access_table(const struct pmukit_uncore_model *model, uint64_t address,
				uint32_t bytes, struct access *access);

/* selection.c */

/* What a counter is set to count, in a form in which equal events compare equal. */
struct selection {
	uint64_t config;
	uint64_t filter; /* only the fields that the event uses */
	uint64_t mask;
};

/* Which lines, or which clock, a selection counts in one box. */
struct feed {
	uint32_t streams;
	uint32_t mhz;
	uint32_t first_lane; /* lines are dealt to lanes, and the box has some of them */
	uint32_t own_lanes;
	uint32_t lanes;
};

struct selection pmodel_uncore_select(const struct box_type *type, uint64_t config, uint64_t filter,
				      uint64_t mask);
/* The same for a caller's event, which may leave things to the driver. */
struct selection pmodel_uncore_select_event(const struct box_type *type,
					    const struct pmukit_uncore_model_event *event);
uint64_t pmodel_uncore_free_config(const struct box_type *type, unsigned int counter);
/* Return: false if the event is not supported. */
bool pmodel_uncore_feed(const struct pmukit_uncore_model *model, const struct box_type *type,
			uint32_t number, const struct selection *selection, struct feed *feed);
uint64_t pmodel_uncore_amount(const struct feed *feed, const struct totals *totals);

#pragma GCC visibility pop

#endif
