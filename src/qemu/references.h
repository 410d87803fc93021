/* SPDX-License-Identifier: MIT */
/* Collects the fetches, loads, stores and branches of a CPU, and takes them to its simulator. */
#ifndef QEMU_REFERENCES_H
#define QEMU_REFERENCES_H

#include "qemu/retire.h"

#define MAX_RECORDS 4096

/* The records that the simulator has not seen yet. Only their last are the running block's. */
struct references {
	uint64_t records[STREAMS][MAX_RECORDS];
	size_t count[STREAMS];
	size_t first_of_block;			 /* in the memory stream */
	uint16_t first_record[BLOCK_MAX_LENGTH]; /* by instruction, counted from there */
	unsigned int nr_fetched;		 /* of the block's instructions */
	uint64_t fetched_line;
	bool loaded;	/* the last of those has made its first load */
	bool repeating; /* the block's first instruction is past its first iteration */
};

/* Gives the CPU a cold simulator, unless it has one. */
void references_start(struct vcpu *vcpu);

/* QEMU's callback for a load or a store. Its data is the instruction's index in its block. */
qemu_memory_fn references_note_access;

/* The CPU is about to flush the cache line at @address. */
void references_evict(struct vcpu *vcpu, uint64_t address);

static inline bool references_are_many(const struct references *references)
{
	return references->count[STREAM_MEMORY] + references->count[STREAM_BRANCHES] >
	       MAX_RECORDS / 2;
}

static inline void references_begin_block(struct references *references)
{
	references->first_of_block = references->count[STREAM_MEMORY];
	references->nr_fetched = 0;
}

/* The running block has run whole, and gone to @next. Its records can wait with earlier ones. */
void references_end_block(struct progress *progress, uint64_t next);

/* Simulates all but the running block's. The feed gets their misses. Return: if there were any. */
bool references_simulate_earlier(struct vcpu *vcpu);

/*
 * After that, simulates the listed instructions, which end before the block's instruction @end,
 * and completes the list and @block.
 */
void references_simulate_block(struct vcpu *vcpu, unsigned int end, struct feed_block *block);

#endif
