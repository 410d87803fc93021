/* SPDX-License-Identifier: MIT */
/*
 * What a stretch of instructions did, in terms that belong to no vendor. Whatever executes
 * instructions produces it, and the model turns it into each part's events.
 */
#ifndef PMUKIT_WORK_H
#define PMUKIT_WORK_H

/* PMUKIT_WORK_COST is in these fractions of a cycle, so that costs add up without rounding. */
#define PMUKIT_COST_PER_CYCLE 4

enum pmukit_fp_operation {
	PMUKIT_FP_ADD, /* also subtraction, and the horizontal forms */
	PMUKIT_FP_MUL,
	PMUKIT_FP_DIV,	 /* also square root */
	PMUKIT_FP_FMA,	 /* every fused form, and the dot product; one instruction counts once */
	PMUKIT_FP_OTHER, /* minimum, maximum and the reciprocal estimates */
	PMUKIT_FP_OPERATIONS
};

enum pmukit_fp_shape {
	PMUKIT_FP_SCALAR_DOUBLE,
	PMUKIT_FP_SCALAR_SINGLE,
	PMUKIT_FP_128_DOUBLE,
	PMUKIT_FP_128_SINGLE,
	PMUKIT_FP_256_DOUBLE,
	PMUKIT_FP_256_SINGLE,
	PMUKIT_FP_512_DOUBLE,
	PMUKIT_FP_512_SINGLE,
	PMUKIT_FP_SHAPES
};

/*
 * Indexes into a work vector, which is an array of uint64_t. All but the cost count retired
 * instructions. Later releases only append, so a vector always travels with its length.
 */
enum pmukit_work_kind {
	PMUKIT_WORK_COST,	  /* estimated time; see PMUKIT_COST_PER_CYCLE */
	PMUKIT_WORK_INSTRUCTIONS, /* a repeated string instruction retires once */
	PMUKIT_WORK_COND_TAKEN,
	PMUKIT_WORK_COND_NOT_TAKEN,
	PMUKIT_WORK_JUMP,
	PMUKIT_WORK_INDIRECT_JUMP,
	PMUKIT_WORK_CALL,
	PMUKIT_WORK_INDIRECT_CALL,
	PMUKIT_WORK_RETURN,
	PMUKIT_WORK_FAR_BRANCH, /* syscall, int, iret, and far jumps, calls and returns */
	PMUKIT_WORK_LOADS,	/* instructions that read memory, the stack included */
	PMUKIT_WORK_STORES,	/* instructions that write memory */
	PMUKIT_WORK_FP_FIRST,	/* SSE and AVX arithmetic; see PMUKIT_WORK_FP() */
	PMUKIT_WORK_KINDS = PMUKIT_WORK_FP_FIRST + PMUKIT_FP_OPERATIONS * PMUKIT_FP_SHAPES
};

#define PMUKIT_WORK_FP(operation, shape) \
	(PMUKIT_WORK_FP_FIRST + PMUKIT_FP_SHAPES * (operation) + (shape))

#endif
