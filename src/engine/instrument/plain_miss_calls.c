/* SPDX-License-Identifier: MIT */
/* Chooses among the entries of plain_miss.S, and checks the numbers that it is built with. */
#include "engine/instrument/miss_path.h"
#include "engine/instrument/plain_miss.h"
#include "engine/instrument/timing.h"
#include "model/timing/misses.h"

#define SAME(one, other) _Static_assert((int64_t)(one) == (int64_t)(other), #one)
#define IN_AREA(member)	 (offsetof(struct simulation_area, member) - sizeof(struct simulation_area))
#define IN_STATE(member) offsetof(struct pmukit_simulator, member)
#define IN_TIMING(member) \
	(TIMING_AREA_OFFSET + (int64_t)offsetof(struct timing_area, timing.member))
#define IN_LEVEL(member) offsetof(struct outer_level, member)

SAME(AT_ROOM, IN_AREA(room));
SAME(AT_MISS_COUNTS, IN_AREA(miss_counts));
SAME(AT_DATA_HINTS, IN_STATE(data_hints));
SAME(AT_DATA_PAGES, IN_STATE(data_pages));
SAME(AT_CODE_PAGES, IN_STATE(code_pages));
SAME(AT_DATA_LINES, IN_STATE(lines[SIDE_DATA]));
SAME(AT_CODE_LINES, IN_STATE(lines[SIDE_CODE]));
SAME(AT_CODE_HINTS, IN_STATE(code_hints));
SAME(AT_DATA_SETS, IN_AREA(set_bits[SIDE_DATA]));
SAME(AT_CODE_SETS, IN_AREA(set_bits[SIDE_CODE]));
SAME(AT_KEPT_CAUSES, IN_STATE(kept_causes));
SAME(AT_PLACES_BY_HINT + 2 * FIRST_HINT, IN_STATE(places));
SAME(AT_DTLB, IN_STATE(layout.tlbs[SIDE_DATA]));
SAME(AT_ITLB, IN_STATE(layout.tlbs[SIDE_CODE]));
SAME(AT_ITLB_START, IN_STATE(layout.tlb_starts[SIDE_CODE]));
SAME(AT_TLBS, IN_STATE(tlbs));
SAME(AT_L2, IN_STATE(layout.l2));
SAME(AT_L2_HANDS, OUTER_LEVELS_AT);
SAME(AT_ONLY_TIMES, IN_AREA(only_times));
SAME(AT_DISPATCHED, IN_TIMING(dispatched));
SAME(AT_BUS_OWED, IN_TIMING(bus_owed));
SAME(AT_LAST_FETCHED, IN_TIMING(last_fetched));
SAME(AT_LOST_TO_FETCHES, IN_TIMING(lost[USE_FETCH_LATENCY]));
SAME(AT_FETCH_STALLS, IN_TIMING(fetch_stalls));
SAME(AT_LINE_TICKS, IN_TIMING(core.line_ticks));
SAME(AT_LAST_IN_PAGE, IN_TIMING(last_in_page));
SAME(PAGE_HASH_FACTOR, STREAM_FACTOR);
SAME(PAGE_HASH_BITS, STREAM_BITS);
SAME(STREAM_STEP, MAX_STREAM_STEP);
SAME(PAGE_STATES, offsetof(struct page_hint, states));
SAME(PAGE_SHARED, offsetof(struct page_hint, shared));
SAME(LEVEL_SET_MASK, IN_LEVEL(set_mask));
SAME(LEVEL_END, IN_LEVEL(end));
SAME(LEVEL_WAY_BYTES, IN_LEVEL(way_bytes));
SAME(LEVEL_BYTES, IN_LEVEL(bytes));
SAME(1 << DATA_HINT_BITS, DATA_HINTS);
SAME(1 << CODE_HINT_BITS, CODE_HINTS);
SAME(PLAIN_TAG_BITS, 64 - PMUKIT_TOUCH_ADDRESS_BITS);
SAME(TAG_FIRST_LOAD, PMUKIT_TOUCH_FIRST_LOAD >> PMUKIT_TOUCH_ADDRESS_BITS);
SAME(STATE_LLC_DIRTY, LLC_DIRTY);
SAME(STATE_LLC_USED, LLC_USED);
SAME(STATE_IN_LLC, IN_LLC);
SAME(STATE_IN_L1I, IN_L1I);
SAME(STATE_L2_DIRTY, L2_DIRTY);
SAME(STATE_L2_USED, L2_USED);
SAME(STATE_IN_L2, IN_L2);
SAME(STATE_IN_L1D, IN_L1D);
SAME(STATE_IN_STLB, IN_STLB);
SAME(STATE_STLB_USED, STLB_USED);
SAME(FOUR_DISABLED, HINTS_DISABLED);
SAME(FIRST_MISS_KIND + KIND_TLB_MISSES, PMUKIT_WORK_TLB_FETCH_MISSES);
SAME(FIRST_MISS_KIND + KIND_FETCH_MISSES, PMUKIT_WORK_L1_FETCH_MISSES);
SAME(FIRST_MISS_KIND + KIND_LOAD_MISSES, PMUKIT_WORK_L1_LOAD_MISSES);
SAME(FIRST_MISS_KIND + KIND_STORE_MISSES, PMUKIT_WORK_L1_STORE_MISSES);
SAME(FIRST_MISS_KIND + KIND_WRITEBACKS, PMUKIT_WORK_L1_WRITEBACKS);
SAME(FIRST_MISS_KIND + KIND_LOADS_FROM, PMUKIT_WORK_LOADS_FROM_L1);

#define PLAIN_CALLS (CALL_MISSED - CALL_MISSED_PREFETCH)

/* By whether a miss is noted, by ways, and in the order of the calls. The other leaves everything
 * to C. */
extern const char *const plain_miss_entries[2][MAX_PLAIN_WAYS / 4][PLAIN_CALLS];
extern const char plain_miss_refused[];

enum simulation_call plain_miss_call(uint64_t tag)
{
	const uint64_t first_load = PMUKIT_TOUCH_LOAD | PMUKIT_TOUCH_FIRST_LOAD;

	tag &= PMUKIT_TOUCH_FETCH | PMUKIT_TOUCH_STORE | first_load;
	if (tag == PMUKIT_TOUCH_FETCH)
		return CALL_MISSED_FETCH;
	if ((tag & first_load) == first_load)
		return tag == first_load ? CALL_MISSED_LOAD : CALL_MISSED_UPDATE;
	if (tag == PMUKIT_TOUCH_STORE)
		return CALL_MISSED_STORE;
	return tag == PMUKIT_TOUCH_LOAD ? CALL_MISSED_PREFETCH : CALL_MISSED_OTHER;
}

static unsigned int first_miss_of(enum simulation_call call)
{
	if (call == CALL_MISSED_FETCH)
		return PMUKIT_WORK_L1_FETCH_MISSES;
	return call == CALL_MISSED_STORE ? PMUKIT_WORK_L1_STORE_MISSES : PMUKIT_WORK_L1_LOAD_MISSES;
}

uint32_t plain_miss_causes(enum simulation_call call)
{
	const unsigned int miss = first_miss_of(call);
	uint32_t causes = pmodel_cause_bit(miss) | pmodel_cause_bit(miss + 1);

	if (call == CALL_MISSED_LOAD || call == CALL_MISSED_UPDATE)
		causes |= pmodel_cause_bit(PMUKIT_WORK_LOADS_FROM_L2) |
			  pmodel_cause_bit(PMUKIT_WORK_LOADS_FROM_LLC);
	return causes;
}

static const char *entry_for(const struct thread *thread, enum simulation_call call,
			     uint32_t causes)
{
	const struct pmukit_simulator *simulator = thread->simulation.simulator;
	const uint32_t ways =
		simulator->layout.caches[call == CALL_MISSED_FETCH ? SIDE_CODE : SIDE_DATA].ways;
	const bool is_noted = thread_set(thread)->timed || (causes & plain_miss_causes(call));
	const uint32_t write_backs = pmodel_cause_bit(PMUKIT_WORK_L1_WRITEBACKS) |
				     pmodel_cause_bit(PMUKIT_WORK_L2_WRITEBACKS) |
				     pmodel_cause_bit(PMUKIT_WORK_LLC_WRITEBACKS);

	if (call == CALL_MISSED_OTHER || ways % 4 || ways > MAX_PLAIN_WAYS ||
	    (causes & write_backs) || simulator->layout.l2.reciprocal ||
	    (simulator->flags & (PMUKIT_SIMULATE_PREFETCHER | PMUKIT_SIMULATE_LRU_LLC)))
		return plain_miss_refused;
	return plain_miss_entries[is_noted][ways / 4 - 1][call - CALL_MISSED_PREFETCH] -
	       (thread->simulation.reports_in_bulk ? TAKING_ROOM_BYTES : 0);
}

void plain_miss_choose_calls(struct thread *thread, uint32_t causes)
{
	struct pmukit_simulator *simulator = thread->simulation.simulator;
	struct simulation_area *area = area_of(simulator);

	for (enum side side = 0; side < SIDES; side++)
		area->set_bits[side] = simulator->layout.caches[side].set_mask << LINE_BITS;
	for (enum simulation_call call = CALL_MISSED_OTHER; call < CALL_MISSED; call++)
		area->calls[call] = entry_for(thread, call, causes);
}
