/* SPDX-License-Identifier: MIT */
/* Each thread's simulator, as the dispatcher sees it. */
#ifndef ENGINE_INSTRUMENT_MISSES_H
#define ENGINE_INSTRUMENT_MISSES_H

#include "engine/instrument/instrument.h"

struct thread_simulation {
	struct pmukit_simulator *simulator; /* or NULL; it is kept for the record's next thread */
	size_t mapped;			    /* bytes of it */
	bool started;			    /* for this thread */
	bool timing_started;
	bool reports_in_bulk;		   /* see missed_in_bulk() in engine.h */
	int64_t room_given;		   /* for misses in bulk, when the client was last told */
	bool in_gap;			   /* it has been simulated, and is not now */
	struct recent_pages *recent_pages; /* or NULL; kept like the simulator */
};

static inline bool set_simulates(const struct instrument_set *set)
{
	return set->streams[STREAM_MEMORY] || set->streams[STREAM_BRANCHES];
}

/* A set that needs each miss by the end of its fragment has none. */
bool set_has_backlog(const struct instrument_set *set);

/* The thread has a new set. The first that simulates finds cold caches. Needs the lock. */
void simulation_switch_set(struct thread *thread);

/*
 * For a set that simulates, these take its registers from the program's before a fragment is
 * entered, and give them back: after a way out of it, or at a restore point.
 */
void simulation_enter(struct thread *thread);
void simulation_leave(struct thread *thread);
void simulation_entry_check_failed(struct thread *thread, const struct fragment *fragment);
void simulation_abandon(struct thread *thread, const struct code_position *position,
			const uint64_t *correction);

/* Maps more of the simulator's directory, of which few programs need a tenth. */
void simulation_map_more(struct thread *thread);

/* Counts the misses that wait in the backlog or to be reported in bulk. The set must simulate. */
void simulation_settle(struct thread *thread);

/* The runtime is about to emulate an instruction, which comes after @step others; or has. */
void simulation_fetch(struct thread *thread, uint64_t pc, const struct shape *shape,
		      unsigned int step);
void simulation_add_emulated(struct thread *thread, uint64_t pc, const struct shape *shape);

/* Gives a traced interval its records: one for each instruction, which is its first access. */
void simulation_begin_report(struct thread *thread, struct interval *interval);
void simulation_list_accesses(const struct thread *thread, const struct fragment *fragment);

#endif
