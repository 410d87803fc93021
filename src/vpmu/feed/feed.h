/* SPDX-License-Identifier: MIT */
/*
 * The feed takes the work of one hardware thread to its model. Stepping the model through every
 * instruction would be exact but slow, so the feed asks the model for its *room*: how much can
 * retire before a counter overflows or a sample is taken. A block of work that fits the room is
 * only added to the *pending* work, which retires later in bulk. A block that does not fit is
 * *stepped*, one instruction at a time, so that the interrupt comes after the right one.
 *
 * The feed needs a model and a source of work, and does not care who programs the model. An
 * emulator, whose guest does, uses it like this:
 *
 *	at reset:		feed_init(); feed_plan_for_any_event(&feed.plan);
 *	after each block:	simulation_run(), if it simulates; feed_block();
 *	for any other call on the model, such as a register access or a change of mode:
 *				feed_flush(); the call; feed_measure_room();
 *
 * A source that cannot afford a call for each block uses countdown_feed.h instead.
 * The feed takes no lock: calls on one feed must not overlap, nor calls on its model.
 */
#ifndef VPMU_FEED_FEED_H
#define VPMU_FEED_FEED_H

#include "vpmu/feed/branches.h"
#include "vpmu/feed/plan.h"
#include "vpmu/feed/simulation.h"

/* The room of a kind that nothing samples. */
#define FEED_UNLIMITED (INT64_C(1) << 62)

/* No run has so many misses, so a counter with this much room is only counting. */
#define FEED_OUT_OF_REACH (INT64_C(1) << 44)

/* What the feed asks of its source. None of these may call the feed's functions. */
struct feed_ops {
	/*
	 * Lists the instructions of the block that is being fed, in order. If @branches is not 0,
	 * only the branches whose kinds are its bits are needed, and the rest may be left out.
	 */
	const struct retired *(*list)(void *context, unsigned int branches, size_t *count);

	/*
	 * The model has raised an interrupt, and the feed has taken it. @pc is the instruction that
	 * it comes before. The handler may run at once and access the model's registers, or later.
	 */
	void (*interrupt)(void *context, unsigned int vector, uint64_t pc);

	/* Optional. Adds what only the source knows, such as registers, before a step. */
	void (*describe)(void *context, const struct retired *retired,
			 struct pmukit_model_instruction *instruction);

	/* Optional. A block has overrun the room: the last chance to add to the pending work. */
	void (*before_overrun)(void *context);
};

/* Instructions that have run one after another. */
struct feed_block {
	/* Its work is amounts[i] of each kinds[i]. These are exact kinds, and one may recur. */
	const uint8_t *kinds;
	const uint64_t *amounts;
	size_t nr_amounts;

	uint64_t next; /* the instruction that comes after it */
	bool traced;   /* list() can give its instructions; if not, it is never stepped */

	/* The records that simulation_run() was given for it, if any. */
	const uint64_t *records[STREAMS];
	size_t nr_records[STREAMS];
};

struct feed {
	struct pmukit_model *model;
	const struct feed_ops *ops;
	void *context;
	struct feed_plan plan; /* flush before changing it, and measure the room afterwards */

	uint64_t pending[PMUKIT_WORK_KINDS]; /* filed as by feed_plan_file_under() */
	int64_t room[EXACT_KINDS]; /* what may retire after that, for the kinds in the plan */
	int64_t room_for_misses;   /* of all the sampled simulated kinds together */

	uint64_t pc;			    /* where an interrupt finds work that retires in bulk */
	const struct retired *last_stepped; /* a block's last instruction, while it is stepped */
	struct branch_queue branches;
	struct simulation simulation; /* last: see feed_init() */
};

/* Starts with no room, an empty plan and no simulator. @model and @ops must outlive @feed. */
void feed_init(struct feed *feed, struct pmukit_model *model, const struct feed_ops *ops,
	       void *context);

/*
 * Takes a block that has run, with the misses that simulation_run() has found since the last one.
 * If the plan is for any event, a block may hold at most BRANCH_QUEUE_DEPTH / 2 taken branches.
 */
void feed_block(struct feed *feed, const struct feed_block *block);

/* Adds to @work all that feed_block() would take for @block. */
void feed_add_block_to(const struct feed *feed, const struct feed_block *block, uint64_t *work);

/* Retires the pending work, so that the model is up to date. */
void feed_flush(struct feed *feed);

/* Asks the model for its room. Call it whenever the model has changed, with no work pending. */
void feed_measure_room(struct feed *feed);

#endif
