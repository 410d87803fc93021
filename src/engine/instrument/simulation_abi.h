/* SPDX-License-Identifier: MIT */
/*
 * What simulating code, simulation_calls.S and the runtime agree on. The code has four registers of
 * its own: R9 points to the thread's simulator, R10 is its clock, and R8 and R11 are temporaries.
 * It calls the runtime on a stack below the simulator, with a *request* in R8.
 */
#ifndef ENGINE_INSTRUMENT_SIMULATION_ABI_H
#define ENGINE_INSTRUMENT_SIMULATION_ABI_H

#define SIMULATOR_NOW 16

/* A request has the offset of a reference in the cache, in words; and how many are meant. */
#define REQUEST_COUNT_SHIFT 25
#define REQUEST_MAX_COUNT   63
#define REQUEST_OFF_PATH    (1U << 31) /* the last went the other way, or has its target in R11 */

#ifdef __ASSEMBLER__
/* clang-format off */
	/* The program's registers that C does not keep. */
	.macro	push_clobbered
	.irp	register, rax, rcx, rdx, rsi, rdi
	push	%\register
	.endr
	.endm

	.macro	pop_clobbered
	.irp	register, rdi, rsi, rdx, rcx, rax
	pop	%\register
	.endr
	.endm
/* clang-format on */
#else
#include "engine/instrument/backlog.h"
#include "model/simulator/state.h"
#include "model/timing/timing.h"

#include <string.h>

#define SIMULATION_STACK_BYTES (30 << 10)

enum simulation_call {
	/* These are CALL_MISSED where one record stands for the request: see plain_miss.h. */
	CALL_MISSED_OTHER,
	CALL_MISSED_PREFETCH, /* or a load that is not its instruction's first */
	CALL_MISSED_UPDATE,
	CALL_MISSED_STORE,
	CALL_MISSED_LOAD,
	CALL_MISSED_FETCH,
	CALL_MISSED,	   /* R11 has the first reference's address. Clobbers the flags */
	CALL_MISPREDICTED, /* and the predictor has been updated. Clobbers the flags */
	CALL_SIMULATE,	   /* all of the work, from the registers */
	CALL_BACKLOG,	   /* backlog_close(); it has no request. Clobbers the flags */
	CALL_TIME,	   /* its request is a struct timing_point. Clobbers the flags */
	/* Where nothing is watched, these two need no schedule. They clobber the flags. */
	CALL_END_EPOCH,
	CALL_RECOVER, /* from a misprediction; its request is pmodel_outcome_of() */
	SIMULATION_CALLS
};

/* A place in a timed fragment. */
struct timing_point {
	_Alignas(uint32_t) uint8_t end; /* of the ops before it */
	bool strays;			/* the last of them has gone the other way */
	bool leaves;
	uint8_t unused;
};

static inline uint32_t timing_point_word(struct timing_point point)
{
	uint32_t word;

	_Static_assert(sizeof(word) == sizeof(point), "it is passed as one");
	memcpy(&word, &point, sizeof(word));
	return word;
}

/* It ends where the simulator begins. */
struct simulation_area {
	uint8_t stack[SIMULATION_STACK_BYTES];
	uint64_t accesses[SIMULATED_STEPS]; /* if it logs: each step's first, by address */
	int64_t room;		  /* lines that may miss before the client must hear of them */
	uint64_t *miss_counts;	  /* where those are counted: the work, or among the waiting */
	uint32_t set_bits[SIDES]; /* of an address, that choose its set in the first level */
	uint64_t only_times;	  /* whether timing, and nothing else, must hear of misses */
	uint64_t waiting[PMUKIT_WORK_KINDS]; /* to be reported in bulk */
	uint64_t unused[(2 << 10) / 8 - SIMULATED_STEPS - PMUKIT_WORK_KINDS - 16 -
			SIMULATION_CALLS - TIMING_REGISTERS / 2];
	struct thread *thread;
	struct backlog *backlog;
	uint64_t unlogged; /* takes the other accesses */
	uint64_t *work;	   /* of the counters that GS points to */
	const void *calls[SIMULATION_CALLS];
	uint32_t schedule; /* of a timed fragment that calls the runtime: see timing.h */
	struct timing_point
		point; /* that a block's call is to time its ops up to, if it has an end */
	int32_t ready[TIMING_REGISTERS]; /* the model's; the last are within a byte's displacement
					  */
	struct backlog_head backlog_head;
	uint64_t hint_mask; /* the bits of an address that choose its hint */
	uint64_t rax, rsp, target;
};

_Static_assert(offsetof(struct pmukit_simulator, now) == SIMULATOR_NOW, "see above");
_Static_assert(sizeof(struct simulation_area) % PMUKIT_SIMULATOR_PAGE == 0, "it keeps alignment");
_Static_assert(CACHE_BYTES / sizeof(uint64_t) <= 1U << REQUEST_COUNT_SHIFT, "a request reaches");

/* simulation_calls.S, and the functions that it calls. */
extern const char simulation_call_missed[], simulation_call_mispredicted[],
	simulation_call_simulate[];
extern const char simulation_call_backlog[], simulation_call_time[], simulation_call_end_epoch[],
	simulation_call_recover[];
extern const char simulation_returns_start[], simulation_returns_end[];

void simulation_missed(struct pmukit_simulator *simulator, uint32_t request, uint64_t address);
void simulation_mispredicted_at(struct pmukit_simulator *simulator, uint32_t request,
				uint64_t target);
void simulation_simulate(struct pmukit_simulator *simulator, uint32_t request,
			 struct registers *registers);

/* Whether the runtime must hear of each miss, and not only count it. */
bool simulation_reports(const struct instrument_set *set);
#endif

#endif
