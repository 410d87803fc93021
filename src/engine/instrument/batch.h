/* SPDX-License-Identifier: MIT */
/*
 * Writes the code that simulates a batch of references. A hit, and all of the predictor, is in
 * line. The rest is in stubs, which are written once the fragment is complete.
 */
#ifndef ENGINE_INSTRUMENT_BATCH_H
#define ENGINE_INSTRUMENT_BATCH_H

#include "engine/instrument/redo.h"
#include "engine/instrument/simulation_abi.h"
#include "engine/translate/builder.h"

/* No batch has more conditional branches than this. */
#define MAX_DIRECTIONS_AT_ONCE 10

/* The lines that may have the clock's present time. Others of their sets must get a later one. */
struct stamped {
	uint64_t code_sets; /* modulo 64 */
	bool has_data;
	const struct reference *data; /* or NULL for any; else only those with its registers, */
	int64_t low, high;	      /* and between these offsets */
};

#define ANY_STAMPED ((struct stamped){ .code_sets = UINT64_MAX, .has_data = true })

/* What is known at a place on the path. A side exit works on a copy. */
struct batch_progress {
	unsigned int next;	     /* the first reference that is still to be simulated, */
	unsigned int next_direction; /* but for conditional branches from this one on */
	unsigned int next_op;	     /* the first step that is still to be timed */
	bool must_check;	     /* the backlog and the clock's limit */
	struct stamped stamped;
};

struct batch {
	unsigned int end;   /* of its references */
	unsigned int steps; /* and of the steps that they belong to */
	bool leaves;	    /* the fragment */
	bool directions_may_wait;
	bool flags_are_free;
	struct redo redo; /* of the flags, if they are not */
	bool leaves_path; /* its last reference, a conditional branch, went the other way */
	struct stack_relation stack;
	bool has_target; /* R11 has an indirect branch's, and must keep it */
};

/* Without @in_line, the runtime is called for every reference: that is slower, and far shorter. */
void batch_begin_fragment(const struct builder *builder, const struct reference_list *list,
			  bool in_line, struct batch_progress *progress);

/* Whether too many of the references before @end are waiting for a side exit to repeat them. */
bool batch_is_overdue(const struct batch_progress *progress, unsigned int end, unsigned int steps);

/* Whether a batch that could leave conditional branches for a later one has anything to do. */
bool batch_is_due(const struct batch_progress *progress, unsigned int end, unsigned int steps);

/* The program's values of our registers must be in their slots. */
uint8_t *emit_batch(uint8_t *code, struct batch_progress *progress, const struct batch *batch);

/* R8 has the request. */
uint8_t *emit_runtime_call(uint8_t *code, enum simulation_call call);

/* Writes the list and the stubs. Return: the offset of the list. */
uint32_t batch_end_fragment(struct builder *builder);

/* The direction flag, or that for alignment checks. */
static inline bool may_set_odd_flags(const struct step *step)
{
	const uint8_t set_direction = 0xfd;

	return step->shape->operation == OP_POPF ||
	       step->bytes[step->shape->prefixes] == set_direction;
}

static inline uint32_t home_slot(unsigned int reg)
{
	return SLOT_HOMES + (reg - R8) * (uint32_t)sizeof(uint64_t);
}

static inline uint32_t saved_slot(unsigned int number)
{
	return (uint32_t)(offsetof(struct thread_counters, saved.registers) +
			  (SOURCE_SAVED + number) * sizeof(uint64_t));
}

#endif
