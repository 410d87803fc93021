/* SPDX-License-Identifier: MIT */
/* Threads' totals: accumulates their counters, and reads them for the client. */
#include "engine/instrument/attribution.h"
#include "engine/instrument/counters.h"
#include "engine/thread.h"
#include "engine/translate/path.h"

/* A block that is not armed calls the runtime, and one that is must be scanned every time. */
#define DISARM_ONE_IN 64

static void accumulate(struct thread *thread, uint32_t *past_runs, bool keep_armed)
{
	if (engine.options.attributes) {
		thread->counted->being_attributed = true;
		attribute_counters(thread);
	}
	counters_accumulate(engine.table, thread->counted, past_runs, keep_armed);
	if (!keep_armed)
		thread->unarmed_fragments = 0;
	atomic_store_explicit(&thread->counted->being_attributed, false, memory_order_release);
}

void totals_accumulate(struct thread *thread)
{
	accumulate(thread, cache.past_runs, ++thread->accumulations % DISARM_ONE_IN);
}

void totals_report_process(const struct process *process)
{
	for (struct thread *owner = engine.threads; owner; owner = owner->next) {
		if (owner->process != process || !owner->started || !thread_owns_counters(owner))
			continue;
		totals_accumulate(owner);
		shadow_stack_report(owner);
	}
}

void engine_report_calls(void)
{
	if (!engine.options.call_events)
		return;
	cache_hold_threads();
	for (struct thread *owner = engine.threads; owner; owner = owner->next)
		if (thread_owns_counters(owner))
			shadow_stack_report(owner);
	cache_release_threads();
}

void totals_empty_counters(struct thread *thread)
{
	accumulate(thread, NULL, false);
	thread->counted->first_trace = 0;
	if (engine.options.regions)
		counters_accumulate(engine.table, thread->region.idle, NULL, false);
}

void engine_total(uint64_t *work)
{
	struct thread *thread = thread_current();
	const struct fragment *entered = thread->countdowns.entered;
	bool busy = thread->busy;

	if (busy && set_simulates(thread_set(thread)))
		simulation_settle(thread);
	countdowns_report(thread);
	/* The client may hold a lock that the holder of the engine's is waiting for. */
	if (busy || engine_try_lock()) {
		totals_accumulate(thread);
		counters_total(thread->counted, work);
		if (!busy)
			engine_unlock();
	} else {
		counters_read(engine.table, thread->counted, work);
	}
	if (thread->countdowns.withheld.shape)
		shape_add_work(thread->countdowns.withheld.shape, -1, work);
	if (!entered)
		return;
	counters_multiply(engine.table, entered->first_counter, -1UL, work);
	if (thread->counted->simulates_loads)
		work[PMUKIT_WORK_LOADS_FROM_L1] -=
			(uint64_t)counter_vector_of(engine.table, entered->first_counter)
				->kinds[PMUKIT_WORK_LOADS];
}

void engine_total_of(const void *client_state, bool stands_still, uint64_t *work)
{
	/* A trace counts ahead, and a traced thread has yet to report the fragment before. */
	const uint64_t steps = MAX(PATH_MAX_STEPS, 2 * INTERVAL_MAX_LENGTH);

	counters_read(engine.table, thread_of_client(client_state)->counted, work);
	if (!stands_still)
		work[PMUKIT_WORK_LOADS_FROM_L1] -= MIN(work[PMUKIT_WORK_LOADS_FROM_L1], steps);
	for (int kind = 0; !stands_still && kind < EXACT_KINDS; kind++)
		work[kind] -= MIN(work[kind], kind == PMUKIT_WORK_COST ? PATH_MAX_COST : steps);
}

void totals_finish(struct thread *thread, uint64_t *work)
{
	countdowns_report(thread);
	engine_lock();
	accumulate(thread, NULL, false);
	shadow_stack_report(thread);
	counters_total(thread->counted, work);
	engine_unlock();
}
