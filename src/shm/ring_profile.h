/* SPDX-License-Identifier: MIT */
/* The journal entries of profiles and regions. */
#ifndef SHM_RING_PROFILE_H
#define SHM_RING_PROFILE_H

#include "engine/services.h"
#include "shm/ring_entry.h"

/* A thread may report for another, so each has a number: that of its record in the shared memory.
 */
enum profile_entry {
	RING_OWNER = RING_FIRST_PRIVATE, /* struct batch, with no items: the sender's number */
	RING_EXECUTIONS,		 /* struct batch of struct execution */
	RING_MISSES,			 /* struct batch of struct miss */
	RING_ZERO,	  /* struct batch of the process's zeroings: the counts so far are void */
	RING_ENDED_EARLY, /* struct batch of the same: they will be if there is another */

	/* Questions. */
	RING_WANTED_KINDS, /* no body; the reply has a bool for each kind of work */
	RING_CATCH_UP,	   /* no body and no reply */
	RING_TOGGLES,	   /* struct code_range; the reply has its first toggles, ascending */
};

struct batch {
	uint64_t owner;
	uint64_t items[];
};

#define MISS_KIND_BITS 8

/* PMUKIT_WORK_LOADS_FROM_L1 stands here for every load, wherever its line was found. */
struct miss {
	uint64_t what; /* an address within the instruction, above the kind of work */
	uint32_t times;
	uint32_t epoch;
};

struct code_range {
	uint64_t start, end;
};

#define TOGGLES_IN_A_REPLY (RING_MAX_REPLY / sizeof(uint64_t))

#endif
