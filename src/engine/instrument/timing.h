/* SPDX-License-Identifier: MIT */
/*
 * Timing, for the sets in which cost is the timing model's. A fragment keeps a *schedule*: the ops
 * of its instructions. A trace follows them in line, between its checks, and calls the runtime only
 * for misses and stops. A block's are interpreted. The cost is *published* to the thread's counters
 * now and then. While a thread is *watched*, each op is also charged with its own cycles.
 */
#ifndef ENGINE_INSTRUMENT_TIMING_H
#define ENGINE_INSTRUMENT_TIMING_H

#include "engine/instrument/simulation_abi.h"

#define TIMING_AREA_SIZE (112 << 10)

/* Added to the offset of the running fragment's schedule, if the runtime must follow its ops. */
#define SCHEDULE_IS_INTERPRETED 1

/* The model's schedule follows it. */
struct schedule {
	uint32_t fragment;
	/* The offsets from here of two arrays, with an entry for each op. */
	uint16_t pcs;	  /* with the option attributes: its instruction's address */
	uint16_t done_at; /* in a trace: the end of its code, from the fragment's entry */
};

static inline struct timing_schedule *ops_of(const struct schedule *schedule)
{
	return (struct timing_schedule *)(uintptr_t)(schedule + 1);
}

#define PLACE_MASK ((WORD_PLACES - 1) * PLACE_BYTES)

#define MAX_UNATTRIBUTED 320

/* It ends where the simulation's begins. */
struct timing_area {
	bool may_watch; /* see timing_may_watch() */
	bool watches;
	bool only_lists;    /* the ops' cycles, for attribution: no fragment is traced */
	bool has_deadlines; /* or a call graph, for which each run is published */
	uint8_t followed;   /* of the running fragment's ops, if they are interpreted */
	uint8_t charged;    /* of its ops; those from before a watch began count too */
	uint8_t last_end;   /* of the last fragment that was watched to its end */
	uint32_t place_mask;
	int64_t publish_at;		   /* in the model's ticks, unless it may watch */
	struct recent_pages *recent_pages; /* NULL until the first gap */

	uint32_t cycles[SIMULATED_STEPS]; /* see timing_cycles() */

	/*
	 * A host stalls a load that follows a store with the same low 12 bits. So the usage and the
	 * stack's places lie at other offsets in their pages than the hot fields around R9.
	 */
	_Alignas(64) struct timing timing;

	/* With attributes: cycles wait here until they are published, or there are many. */
	uint32_t epoch; /* the engine's, when these ran */
	uint32_t nr_unattributed;
	struct timed_instruction unattributed[MAX_UNATTRIBUTED];
};

/* From the simulator, and so from R9. */
#define TIMING_AREA_OFFSET (-TIMING_AREA_SIZE - (int32_t)sizeof(struct simulation_area))

/* schedule.c. Appends the path's schedule to the cold code. Return: its offset. */
uint32_t schedule_path(struct builder *builder);

/* timing.c */
void timing_start(struct thread *thread);
void timing_resume(struct thread *thread); /* after a gap */

/*
 * The thread goes on elsewhere than its code leads, as in a signal's handler. A trace has left out
 * the flags' time if its own path overwrites them, so no way of timing may keep that.
 */
void timing_forget_flags(struct thread *thread);

/* A trace's call: at the end of a run, for a stop; or as it leaves, while it is watched. */
void timing_reach(struct pmukit_simulator *simulator, struct timing_point point);

/* A trace's calls where nothing may be watched. All that has run has been dispatched. */
void timing_end_epoch(struct pmukit_simulator *simulator);
void timing_recover(struct pmukit_simulator *simulator, uint32_t outcome);

/* Times a block's ops up to @point. */
void timing_interpret(struct pmukit_simulator *simulator, struct timing_point point);

/* @reference has caused what the simulator has noted. @detail is its record, or its target. */
void timing_note(struct pmukit_simulator *simulator, const struct reference *reference,
		 uint64_t detail);

/* The same for a plain miss (plain_miss.h) in so many @levels, short of the last. */
void timing_note_plain(struct pmukit_simulator *simulator, uint64_t plain_request, uint64_t address,
		       unsigned int levels);
void timing_note_repeat(struct pmukit_simulator *simulator, uint64_t bytes);

/*
 * The thread leaves the fragment whose schedule is at @offset. The first comes before its waiting
 * references are simulated, and the second after, with how many instructions have run.
 */
void timing_begin_abandon(struct thread *thread, uint32_t offset,
			  const struct code_position *position);
void timing_abandon(struct thread *thread, unsigned int steps);

/* The runtime has carried out an instruction, which waits for all before it. */
void timing_add_emulated(struct thread *thread, uint64_t pc, const struct shape *shape);

/* Fills in those that have been timed since the last call. */
void timing_take_long_repeats(const struct thread *thread, struct long_repeats *repeats);

/* timing_watch.c. Whether anything may want the cycles of each op, at least near a deadline. */
bool timing_may_watch(const struct instrument_set *set);

void timing_switch_set(struct thread *thread);

/* The running fragment has begun to be traced, by a miss that has just been noted. */
void timing_trace_fragment(struct thread *thread);

/* Between fragments, or at an entry check. The second first waits for all that is under way. */
void timing_publish(struct thread *thread);
void timing_drain(struct thread *thread);

/* A fragment has ended in a system call. Return: its cost if that is traced, and else 0. */
uint16_t timing_cost_of_call(const struct thread *thread);

/* Return: the cycles of each instruction of the fragment that was traced last. */
const uint32_t *timing_cycles(const struct thread *thread);

#endif
