/* SPDX-License-Identifier: MIT */
/*
 * What the dispatcher and the choice of traces need of the counters. A block's first counter also
 * counts down to the hot threshold, and fails the entry check when it gets there or is not armed.
 */
#ifndef ENGINE_INSTRUMENT_COUNTERS_H
#define ENGINE_INSTRUMENT_COUNTERS_H

#include "engine/instrument/instrument.h"

/* The thread is about to run @fragment, whose counters must be scanned from now on. */
void counters_activate(struct thread *thread, const struct fragment *fragment);

/* Arms a threshold that has run out, or with @always any. Return: whether the block is hot. */
bool counters_arm(struct thread *thread, const struct fragment *fragment, bool always);

/*
 * Arms every block of an image for a thread whose counters are all zero, which saves an exit for
 * each. Where page faults are counted, that is left to counters_arm_followers(), page by page.
 */
void counters_arm_all(struct thread *thread);

/* Arms the blocks that were translated just after @block, since they tend to run after it too. */
void counters_arm_followers(struct thread *thread, const struct fragment *block);

static inline bool counters_were_unarmed(const struct thread_counters *counters,
					 const struct fragment *block)
{
	return counters->values[block->first_counter] == UINT32_MAX;
}

/* How often a block's counter was raised: in this thread, and in all as far as accumulated. */
uint64_t counters_runs(const struct thread *thread, uint32_t counter);

/* The thread leaves its fragment at @position. Adds the counts' correction to its total and @work.
 */
void counters_correct(struct thread *thread, const struct code_position *position, uint64_t *work);

#endif
