/* SPDX-License-Identifier: MIT */
/* What the runtime does with a reference that misses, and how it tells the client. */
#ifndef ENGINE_INSTRUMENT_MISS_PATH_H
#define ENGINE_INSTRUMENT_MISS_PATH_H

#include "engine/instrument/simulation_abi.h"
#include "engine/thread.h"

/* Chooses which misses are reported in the thread's set, and whether they may wait. */
void miss_path_switch_set(struct thread *thread);

/* Tells the client of the misses that have waited to be reported in bulk, and asks how many may. */
void miss_path_report_in_bulk(struct thread *thread);

/* Makes a miss count in the counters that GS points to. None may be waiting. */
void miss_path_enter(struct thread *thread);

/* Takes @record, which is no hit, through the simulator. The second is for a flush. */
void miss_path_touch(struct pmukit_simulator *simulator, const struct reference *reference,
		     uint64_t record);
void miss_path_evict(struct pmukit_simulator *simulator, const struct reference *reference,
		     uint64_t address);

/* Hands on the simulator's causes, which are all @reference's. @detail is timing_note()'s. */
void miss_path_report(struct pmukit_simulator *simulator, const struct reference *reference,
		      uint64_t detail);

static inline struct simulation_area *area_of(struct pmukit_simulator *simulator)
{
	return (struct simulation_area *)simulator - 1;
}

/* pmodel_touch(), for a simulator that is mapped as it grows. */
static inline void touch_missed(struct pmukit_simulator *simulator, uint64_t record, uint64_t *work)
{
	struct thread *thread = area_of(simulator)->thread;

	if (__builtin_expect(pmodel_reach(simulator) > thread->simulation.mapped, 0))
		simulation_map_more(thread);
	pmodel_touch(simulator, record, work);
}

static inline bool simulates_memory(const struct thread *thread)
{
	return thread_set(thread)->streams[STREAM_MEMORY];
}

static inline const struct reference *first_in(uint32_t request)
{
	return (const struct reference *)((uint64_t *)cache.base +
					  request % (1U << REQUEST_COUNT_SHIFT));
}

static inline unsigned int count_in(uint32_t request)
{
	return request >> REQUEST_COUNT_SHIFT & REQUEST_MAX_COUNT;
}

static inline uint64_t tag_of(const struct reference *reference)
{
	return reference->record & ~RECORD_MASK;
}

static inline const struct reference *end_of_list(const struct reference *reference)
{
	while (reference->kind != REFERENCE_END)
		reference++;
	return reference;
}

static inline unsigned int branch_of(const struct reference *branch, bool off_path)
{
	return reference_branch(branch) ^ (branch->kind == REFERENCE_DIRECTION && off_path);
}

_Static_assert((PMUKIT_WORK_COND_TAKEN ^ 1) == PMUKIT_WORK_COND_NOT_TAKEN, "see branch_of()");

static inline void report_if_wanted(struct pmukit_simulator *simulator,
				    const struct reference *reference, uint64_t detail)
{
	if (simulator->nr_causes)
		miss_path_report(simulator, reference, detail);
}

static inline void count_miss(struct pmukit_simulator *simulator, const struct reference *reference,
			      unsigned int kind, uint64_t target)
{
	pmodel_count(simulator, area_of(simulator)->work, kind);
	report_if_wanted(simulator, reference, target);
}

static inline void touch_for(struct pmukit_simulator *simulator, const struct reference *reference,
			     uint64_t address, uint64_t tag)
{
	const uint64_t record = (address & RECORD_MASK) | tag;

	if (!pmodel_hits(simulator, record))
		miss_path_touch(simulator, reference, record);
}

#endif
