/* SPDX-License-Identifier: MIT */
/*
 * Serves the calls that translated code makes for a miss, and tells the client if it needs to know.
 * A sampler needs only the counts of the misses that are far from its next sample, so those wait
 * to be reported *in bulk*, for as long as there is *room*.
 */
#include "engine/instrument/miss_path.h"

#include "engine/instrument/misses.h"
#include "engine/instrument/plain_miss.h"
#include "engine/instrument/timing.h"

#include <string.h>

/* In lines. Counts that wait are lost to a kill, and other threads do not see them. */
#define MAX_WAITING 1024

/* The reference that takes the last of the room may have two lines. */
#define BULK_MARGIN 2

static uint32_t attributed_causes;
static bool attributes_plain_misses;

void engine_attribute_misses(const bool wanted[PMUKIT_WORK_KINDS])
{
	for (unsigned int kind = EXACT_KINDS; kind <= PMUKIT_WORK_LLC_PREFETCH_MISSES; kind++)
		attributed_causes |= wanted[kind] ? pmodel_cause_bit(kind) : 0;
	for (enum simulation_call call = CALL_MISSED_PREFETCH; call < CALL_MISSED; call++)
		attributes_plain_misses |= (attributed_causes & plain_miss_causes(call)) != 0;
}

bool simulation_reports(const struct instrument_set *set)
{
	return engine.options.attributes || set->traceable || set->timed;
}

/* The kinds that a reference to memory can cause. Of those, LOADS_FROM_L1 is no miss. */
#define MEMORY_KINDS (PMUKIT_WORK_STORE_WALKS + 1 - PMUKIT_WORK_L1_FETCH_MISSES)

static uint32_t causes_of_misses(void)
{
	const uint64_t bits =
		((1UL << MEMORY_KINDS) - 1) * pmodel_cause_bit(PMUKIT_WORK_L1_FETCH_MISSES);

	return (uint32_t)(bits | bits >> 32) & ~pmodel_cause_bit(PMUKIT_WORK_LOADS_FROM_L1);
}

void miss_path_switch_set(struct thread *thread)
{
	struct pmukit_simulator *simulator = thread->simulation.simulator;
	const struct instrument_set *set = thread_set(thread);
	const bool in_bulk = set->traceable && set->streams[STREAM_MEMORY] &&
			     !engine.options.call_events && !engine.options.attributes &&
			     engine.client->missed_in_bulk;

	thread->simulation.reports_in_bulk = in_bulk;
	simulator->kept_causes = set->traceable || set->timed ? UINT32_MAX : attributed_causes;
	area_of(simulator)->only_times = set->timed && !timing_may_watch(set);
	area_of(simulator)->miss_counts = area_of(simulator)->work;
	area_of(simulator)->room = in_bulk ? 0 : INT64_MAX;
	plain_miss_choose_calls(thread,
				set->traceable && !in_bulk ? UINT32_MAX : attributed_causes);
}

static bool misses_wait(struct pmukit_simulator *simulator)
{
	return area_of(simulator)->miss_counts != area_of(simulator)->work;
}

/* @counts may be NULL. */
static void ask_for_room(struct thread *thread, const uint64_t *counts)
{
	struct pmukit_simulator *simulator = thread->simulation.simulator;
	struct simulation_area *area = area_of(simulator);
	const bool traced = thread->countdowns.tracing || thread->countdowns.first.point;
	const uint64_t room =
		counts || !traced
			? engine.client->missed_in_bulk(thread->client_state,
							thread_is_counting(thread) ? counts : NULL)
			: 0;
	const bool waits = !traced && room > BULK_MARGIN;

	area->room = waits ? (int64_t)MIN(room - BULK_MARGIN, MAX_WAITING) : 0;
	area->miss_counts = waits ? area->waiting : area->work;
	simulator->kept_causes =
		waits && !thread_set(thread)->timed ? ~causes_of_misses() : UINT32_MAX;
	thread->simulation.room_given = area->room;
}

void miss_path_report_in_bulk(struct thread *thread)
{
	struct simulation_area *area = area_of(thread->simulation.simulator);

	if (!misses_wait(thread->simulation.simulator) ||
	    area->room == thread->simulation.room_given)
		return;
	for (unsigned int kind = EXACT_KINDS; kind <= PMUKIT_WORK_STORE_WALKS; kind++)
		area->work[kind] += area->waiting[kind];
	ask_for_room(thread, area->waiting);
	memset(&area->waiting[EXACT_KINDS], 0,
	       (PMUKIT_WORK_STORE_WALKS + 1 - EXACT_KINDS) * sizeof(area->waiting[0]));
}

void miss_path_enter(struct thread *thread)
{
	struct simulation_area *area = area_of(thread->simulation.simulator);

	area->miss_counts = area->work = thread->counters->simulated;
	if (thread->simulation.reports_in_bulk)
		ask_for_room(thread, NULL);
}

/* So many @lines have been taken through the simulator, or something else has been reported. */
static inline void take_room(struct pmukit_simulator *simulator, int64_t lines)
{
	struct simulation_area *area = area_of(simulator);

	if ((area->room -= lines) <= 0 && misses_wait(simulator))
		miss_path_report_in_bulk(area->thread);
}

static void trace_fragment_of(struct thread *thread, const struct reference *reference)
{
	reference = end_of_list(reference);
	if (thread_set(thread)->timed)
		timing_trace_fragment(thread);
	if (reference->fragment)
		countdowns_trace_fragment(thread, &cache.fragments[reference->fragment]);
}

static __attribute__((noinline)) void report_to_all(struct pmukit_simulator *simulator,
						    const struct reference *reference,
						    uint64_t detail)
{
	struct thread *thread = area_of(simulator)->thread;
	const struct misses misses = {
		.pc = reference_pc(reference),
		.kinds = simulator->causes,
		.count = simulator->nr_causes,
		.epoch = engine.epoch,
		.instruction = reference->step,
		.traced = thread->countdowns.first.point,
	};
	const bool waits =
		misses_wait(simulator) && (causes_of_misses() & pmodel_cause_bit(misses.kinds[0]));

	if (thread_set(thread)->timed)
		timing_note(simulator, reference, detail);
	simulator->nr_causes = 0;
	if ((engine.options.attributes || thread_set(thread)->traceable) && !waits &&
	    thread_is_counting(thread) && engine.client->missed(thread->client_state, &misses))
		trace_fragment_of(thread, reference);
	take_room(simulator, 2);
}

void miss_path_report(struct pmukit_simulator *simulator, const struct reference *reference,
		      uint64_t detail)
{
	if (area_of(simulator)->only_times) {
		timing_note(simulator, reference, detail);
		simulator->nr_causes = 0;
	} else {
		report_to_all(simulator, reference, detail);
	}
}

static inline void finish(struct pmukit_simulator *simulator, const struct reference *reference,
			  uint64_t record, int64_t lines)
{
	if (simulator->nr_causes)
		miss_path_report(simulator, reference, record);
	else
		take_room(simulator, lines);
}

void miss_path_touch(struct pmukit_simulator *simulator, const struct reference *reference,
		     uint64_t record)
{
	touch_missed(simulator, record, area_of(simulator)->miss_counts);
	finish(simulator, reference, record, 2);
}

void miss_path_evict(struct pmukit_simulator *simulator, const struct reference *reference,
		     uint64_t address)
{
	pmodel_evict(simulator, address, area_of(simulator)->miss_counts);
	finish(simulator, reference, 0, 1);
}

void simulation_missed(struct pmukit_simulator *simulator, uint32_t request, uint64_t address)
{
	const struct reference *first = first_in(request);

	miss_path_touch(simulator, first, (address & RECORD_MASK) | tag_of(first));
	for (const struct reference *next = first + 1; next < first + count_in(request); next++)
		touch_for(simulator, next, address + (uint64_t)(next->offset - first->offset),
			  tag_of(next));
}

/* Machine code has counted it. */
static inline void keep_tlb_miss(struct pmukit_simulator *simulator, uint64_t plain_request)
{
	if (plain_request >> MISSED_TLB_BIT)
		pmodel_keep_cause(simulator, PMUKIT_WORK_TLB_FETCH_MISSES +
						     2 * pmodel_asker(record_in(plain_request, 0)));
}

void simulation_touch(struct pmukit_simulator *simulator, uint64_t plain_request, uint64_t address)
{
	const uint64_t record = record_in(plain_request, address);
	const uint32_t request = request_in(plain_request);

	/* The others of the request need not lie in both lines. */
	if (pmodel_crosses_lines(record)) {
		simulation_missed(simulator, request, address);
		return;
	}
	keep_tlb_miss(simulator, plain_request);
	touch_missed(simulator, record, area_of(simulator)->miss_counts);
	finish(simulator, first_in(request), record, 1);
}

/* Machine code has counted these. */
static inline void keep_plain_causes(struct pmukit_simulator *simulator, uint64_t record,
				     unsigned int levels)
{
	const unsigned int miss = pmodel_first_miss(record);

	for (unsigned int level = 0; level < levels; level++)
		pmodel_keep_cause(simulator, miss + level);
	if (record & PMUKIT_TOUCH_FIRST_LOAD)
		pmodel_keep_cause(simulator, PMUKIT_WORK_LOADS_FROM_L1 + levels);
}

void simulation_write_back(struct pmukit_simulator *simulator, uint64_t plain_request,
			   uint64_t address, uint64_t leaving)
{
	const uint64_t record = record_in(plain_request, address);

	if (leaving >> 32) {
		keep_tlb_miss(simulator, plain_request);
		keep_plain_causes(simulator, record, (unsigned int)(leaving >> 32));
	}
	pmodel_write_back(simulator, (uint32_t)leaving, area_of(simulator)->miss_counts);
	report_if_wanted(simulator, first_in(request_in(plain_request)), record);
}

void simulation_note_plain(struct pmukit_simulator *simulator, uint64_t plain_request,
			   uint64_t address, unsigned int levels)
{
	const uint64_t record = record_in(plain_request, address);

	if (!attributes_plain_misses) {
		timing_note_plain(simulator, plain_request, address, levels);
		return;
	}
	keep_plain_causes(simulator, record, levels);
	report_if_wanted(simulator, first_in(request_in(plain_request)), record);
}

void simulation_mispredicted_at(struct pmukit_simulator *simulator, uint32_t request,
				uint64_t target)
{
	const struct reference *branch = first_in(request);

	count_miss(simulator, branch,
		   pmodel_branch_miss(branch_of(branch, request & REQUEST_OFF_PATH)), target);
}
