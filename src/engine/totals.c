/* SPDX-License-Identifier: MIT */
/* Grants quotas, promotes hot blocks, and folds counters. */
#include "engine/totals.h"

#include "engine/dispatch.h"
#include "engine/instrument/attribution.h"
#include "engine/thread.h"
#include "engine/translate/path.h"

#include <string.h>

/* A block without a grant calls the runtime, and one with a grant is scanned by every fold. */
#define FOLDS_PER_GRANT 64

static uint64_t *quota_of(struct thread *thread, const struct fragment *fragment)
{
	return &thread->sheet->counters[fragment->first_counter];
}

static void activate(struct thread *thread, const struct fragment *fragment)
{
	if (fragment->first_counter >= COUNTERS_FIRST_BLOCK)
		counters_activate(thread->sheet, fragment->first_counter, fragment->nr_counters);
}

/* One store, which leaves the count as it is. */
static void grant(struct thread *thread, const struct fragment *fragment)
{
	uint64_t count = counters_count(engine.table, thread->sheet, fragment->first_counter);
	uint64_t runs = engine.options.hot_threshold;

	*(volatile uint64_t *)quota_of(thread, fragment) = (count + runs) << 32 | runs;
}

void pace_welcome(struct thread *thread, const struct fragment *fragment)
{
	activate(thread, fragment);
	grant(thread, fragment);
}

static void fold(struct thread *thread, uint32_t *heat, bool keep_grants)
{
	if (engine.options.attributes)
		attribute_counters(thread);
	counters_accumulate(engine.table, thread->counted, heat, keep_grants);
}

void pace_fold(struct thread *thread)
{
	fold(thread, cache.heat, ++thread->folds % FOLDS_PER_GRANT);
}

void pace_empty(struct thread *thread)
{
	fold(thread, NULL, false);
	if (engine.options.regions)
		counters_accumulate(engine.table, thread->region.idle, NULL, false);
}

static void add_unsettled(const struct thread *thread, uint64_t *work)
{
	if (thread->sheet != thread->counted)
		return;
	for (int kind = 0; kind < PMUKIT_WORK_KINDS; kind++)
		work[kind] += thread->simulated[kind];
}

void engine_total(uint64_t *work)
{
	struct thread *thread = thread_current();
	const struct fragment *entered = thread->countdowns.entered;
	bool busy = thread->busy;

	countdowns_report(thread);
	/* The client may hold a lock that the holder of ours is waiting for. */
	if (busy || engine_try_lock()) {
		pace_fold(thread);
		memcpy(work, counters_total(thread->counted), PMUKIT_WORK_KINDS * sizeof(*work));
		if (!busy)
			engine_unlock();
	} else {
		counters_read(engine.table, thread->counted, work);
	}
	add_unsettled(thread, work);
	if (entered)
		counters_multiply(engine.table, entered->first_counter, -1UL, work);
}

void engine_total_of(const void *client_state, uint64_t *work)
{
	counters_read(engine.table, thread_of_client(client_state)->counted, work);
}

/* A trace counts ahead, and a followed thread has yet to report the fragment before. */
void engine_rough_total_of(const void *client_state, uint64_t *work)
{
	const uint64_t steps = MAX(PATH_MAX_STEPS, 2 * INTERVAL_MAX_LENGTH);

	engine_total_of(client_state, work);
	for (int kind = 0; kind < EXACT_KINDS; kind++)
		work[kind] -= MIN(work[kind], kind == PMUKIT_WORK_COST ? PATH_MAX_COST : steps);
}

void pace_total(struct thread *thread, uint64_t *work)
{
	countdowns_report(thread);
	engine_lock();
	references_settle(thread);
	fold(thread, NULL, false);
	memcpy(work, counters_total(thread->counted), PMUKIT_WORK_KINDS * sizeof(*work));
	engine_unlock();
}

static void renew_quota(struct thread *thread, struct fragment *fragment)
{
	uint32_t counter = fragment->first_counter;
	uint64_t count = counters_count(engine.table, thread->sheet, counter);

	if (fragment->kind == FRAGMENT_BLOCK &&
	    cache.heat[counter] + count > engine.options.hot_threshold)
		dispatch_promote(thread, fragment);
	if (count > INT32_MAX) {
		pace_fold(thread);
		*quota_of(thread, fragment) = 0;
	}
	grant(thread, fragment);
}

void pace_renew(struct thread *thread, struct fragment *fragment)
{
	activate(thread, fragment);
	if (countdowns_are_due(thread) || thread_is_called_out(thread))
		countdowns_report_at(thread, fragment);
	else
		references_make_room(thread, fragment);
	if (fragment->kind != FRAGMENT_TRACE && (int32_t)*quota_of(thread, fragment) < 0)
		renew_quota(thread, fragment);
	activate(thread, fragment); /* there may have been a fold */
}
