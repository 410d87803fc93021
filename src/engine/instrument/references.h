/* SPDX-License-Identifier: MIT */
/*
 * A fragment's references: its fetches, loads, stores and branches, in the order in which the
 * simulator must see them. They are simulated some instructions late, in *batches*, where the flags
 * are free. A register that an address needs, and that will have changed by then, is *saved* first.
 * The list is kept with the fragment, for its misses and for a thread that leaves before a batch.
 */
#ifndef ENGINE_INSTRUMENT_REFERENCES_H
#define ENGINE_INSTRUMENT_REFERENCES_H

#include "engine/translate/path.h"

#define SIMULATED_STEPS INTERVAL_MAX_LENGTH

/* For each step two fetches, two accesses and a branch; and the end. */
#define MAX_REFERENCES (5 * SIMULATED_STEPS + 1)

enum reference_kind {
	REFERENCE_FETCH,
	REFERENCE_ACCESS,
	REFERENCE_PREFETCH,
	REFERENCE_DIRECTION, /* of a conditional branch */
	REFERENCE_CALL,
	REFERENCE_TARGET, /* of a return, or of an indirect jump or call */
	/* Translated code leaves the rest to the runtime. */
	REFERENCE_LARGE,
	REFERENCE_NON_TEMPORAL,
	REFERENCE_FLUSH,
	REFERENCE_REPEAT,
	REFERENCE_VECTOR,  /* a gather or a scatter */
	REFERENCE_NO_LOAD, /* an instruction that counts as a load, but whose data is not simulated
			    */
	REFERENCE_END,
};

/* Where a base or an index is found: in a register, in one of the saved ones, or nowhere. */
#define SOURCE_SAVED GPRS
#define SOURCE_NONE  NO_REGISTER

enum segment {
	SEGMENT_NONE,
	SEGMENT_FS,
	SEGMENT_GS,
};

struct reference {
	uint64_t record; /* as the simulator takes it, but with the instruction's address */
	union {
		int64_t offset;	 /* the constant part of the address */
		uint64_t target; /* on the path */
		struct {
			uint32_t shape;
			uint32_t starts_at; /* the copy of the instruction, from the entry */
		} repeat;		    /* its base and index are the saved RSI and RDI */
		struct {
			uint32_t fragment;
			uint32_t schedule; /* its offset, if it is timed */
		};			   /* at the end */
	};
	uint16_t done_at;     /* from the fragment's entry, on the path */
	uint16_t extent : 10; /* a large operand's bytes, or a vector's elements */
	uint16_t scale : 2;
	uint16_t segment : 2;
	uint16_t narrow : 1; /* the address has 32 bits */
	uint16_t wide_indices : 1;
	uint8_t kind : 6;
	uint8_t is_first_access : 1; /* of its instruction: the one that a sample shows */
	uint8_t masked_by_signs : 1; /* of a vector, and not by the bits of a mask register */
	uint8_t step;
	uint8_t base, index;
};

/* RSP is @moved more than the saved register @source, unless that is SOURCE_NONE. */
struct stack_relation {
	uint8_t source;
	int16_t moved;
};

struct listed_step {
	struct stack_relation stack; /* after it */
	uint16_t end;		     /* of its references */
	uint16_t written;	     /* registers */
	uint16_t saves;		     /* registers to be saved before it, lowest first, */
	uint8_t first_save;	     /* from this one on */
	bool has_batch;		     /* before it, which takes its own references too */
};

struct reference_list {
	struct listed_step steps[SIMULATED_STEPS];
	struct reference references[MAX_REFERENCES];
	unsigned int count; /* without the end */
};

/* Without @batches, all references wait until the fragment is left. */
void references_list(struct reference_list *list, const struct path *path, bool batches);

/* Return: the size and the use of the shape's access @number, as a record has them. */
uint64_t tag_of_access(const struct shape *shape, unsigned int number);

/* Return: that for the shape's access @number, with registers as its sources. */
struct reference reference_of_access(const struct step *step, unsigned int number);

/* The operands of a gather or a scatter. */
struct vector_operands {
	uint8_t index, mask; /* the registers' numbers */
	uint8_t length;	     /* as its prefix encodes it */
	bool has_mask_register;
};

struct vector_operands vector_operands_of(const struct step *step);

static inline unsigned int reference_branch(const struct reference *reference)
{
	return (unsigned int)(reference->record / PMUKIT_TOUCH_BRANCH(1));
}

static inline uint64_t reference_pc(const struct reference *reference)
{
	return reference->record % (1UL << PMUKIT_TOUCH_ADDRESS_BITS);
}

static inline uint64_t reference_return_address(const struct reference *call)
{
	return reference_pc(call) + (call->record >> PMUKIT_TOUCH_ADDRESS_BITS) % 16 + 1;
}

#endif
