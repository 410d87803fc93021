/* SPDX-License-Identifier: MIT */
/* Grants quotas, promotes hot blocks, and meets deadlines. */
#include "engine/pace.h"

#include "engine/dispatch.h"
#include "engine/thread.h"
#include "engine/translate/locate.h"
#include "engine/translate/path.h"

#include <string.h>

/* A fragment's first grant is this share of the window, and doubles up to the second. */
#define FIRST_GRANT_SHARE 4096
#define LARGEST_SHARE	  16
#define LARGEST_GRANT	  (1U << 24)

/* What can run beyond the grants: the fragment that asks, and one run that it always gets. */
#define UNGRANTED_FRAGMENTS 3

static uint64_t *quota_of(struct thread *thread, const struct fragment *fragment)
{
	return &thread->sheet->counters[fragment->first_counter];
}

static uint32_t granted(struct thread *thread, const struct fragment *fragment)
{
	return (uint32_t)(*quota_of(thread, fragment) >> 32);
}

/* One store, which leaves the count as it is. */
static void grant(struct thread *thread, const struct fragment *fragment, uint32_t runs)
{
	uint64_t count = tally_count(engine.table, thread->sheet, fragment->first_counter);

	*(volatile uint64_t *)quota_of(thread, fragment) = (count + runs) << 32 | runs;
}

void pace_welcome(struct thread *thread, const struct fragment *fragment)
{
	if (!engine.options.paced && fragment->kind != FRAGMENT_TRACE)
		grant(thread, fragment, engine.options.hot_threshold);
}

static void fold_active(struct thread *thread)
{
	struct pace *pace = &thread->pace;
	struct tally_sheet *sheet = thread->sheet;
	uint64_t *total = tally_begin(sheet);

	for (uint32_t i = 0; i < pace->nr_active; i++) {
		const struct fragment *fragment = &cache.fragments[pace->active[i]];
		uint32_t end = fragment->first_counter + fragment->nr_counters;

		for (uint32_t counter = fragment->first_counter; counter < end; counter++) {
			uint64_t count;

			if (!sheet->counters[counter])
				continue;
			count = tally_count(engine.table, sheet, counter);
			tally_multiply(engine.table, counter, count, total);
			if (fragment->kind == FRAGMENT_BLOCK)
				cache.heat[counter] += (uint32_t)count;
		}
	}
	tally_commit(sheet);
	while (pace->nr_active) {
		const struct fragment *fragment = &cache.fragments[pace->active[--pace->nr_active]];

		for (uint32_t i = 0; i < fragment->nr_counters; i++)
			sheet->counters[fragment->first_counter + i] = 0;
	}
	tally_end(sheet);
}

void pace_fold(struct thread *thread)
{
	if (engine.options.paced)
		fold_active(thread);
	else
		tally_fold_all(engine.table, thread->sheet);
}

void pace_total(struct thread *thread, uint64_t *work)
{
	engine_lock();
	if (engine.options.touches)
		touches_drain(thread);
	pace_fold(thread);
	memcpy(work, tally_total(thread->sheet), PMUKIT_WORK_KINDS * sizeof(*work));
	engine_unlock();
}

void pace_set_deadline(struct thread *thread, struct deadline deadline, const uint64_t *work)
{
	struct pace *pace = &thread->pace;
	uint64_t longest = deadline.kind == PMUKIT_WORK_COST ? PATH_MAX_COST : PATH_MAX_STEPS;
	uint64_t margin = deadline.slack ? 0 : UNGRANTED_FRAGMENTS * longest;
	uint64_t now = work[deadline.kind];

	pace->deadline = deadline;
	pace->promised = now;
	pace->stepping = engine.options.paced && !deadline.slack && deadline.at <= now + 2 * margin;
	if (__builtin_add_overflow(deadline.at, deadline.slack, &pace->limit))
		pace->limit = ENGINE_NEVER;
	pace->limit = LARGER(pace->limit, now + margin) - margin;
	pace->window = pace->limit - now;
}

static void review_deadline(struct thread *thread, const uint64_t *work,
			    const struct registers *registers)
{
	struct deadline deadline = thread->pace.deadline;

	if (work[deadline.kind] >= deadline.at)
		deadline = engine.client->deadline_reached(thread->client_state, work, registers);
	pace_set_deadline(thread, deadline, work);
}

void pace_step(struct thread *thread)
{
	uint64_t work[PMUKIT_WORK_KINDS];

	pace_total(thread, work);
	review_deadline(thread, work, &thread->registers);
}

/* Takes back every grant. Return: false if the thread must go on by single steps. */
static bool checkpoint(struct thread *thread, const struct fragment *fragment)
{
	uint64_t work[PMUKIT_WORK_KINDS];
	struct place place;

	fold_active(thread);
	locate(fragment->entry + fragment->after_quota, &place);
	memcpy(work, tally_total(thread->sheet), sizeof(work));
	place_correction(&place, work);
	review_deadline(thread, work, NULL);
	if (!thread->pace.stepping || fragment->kind == FRAGMENT_STEP)
		return true;
	dispatch_leave_at(thread, &place);
	return false;
}

static uint64_t reach_of(const struct pace *pace, const struct fragment *fragment)
{
	return pace->deadline.kind == PMUKIT_WORK_COST ? fragment->cost : fragment->instructions;
}

static uint32_t next_grant(struct thread *thread, const struct fragment *fragment)
{
	const struct pace *pace = &thread->pace;
	uint64_t whole_window = pace->window / LARGER(reach_of(pace, fragment), 1);
	uint64_t runs = LARGER(whole_window / FIRST_GRANT_SHARE, granted(thread, fragment));

	runs = SMALLER(runs, whole_window / LARGEST_SHARE);
	runs = SMALLER(runs, fragment->kind == FRAGMENT_BLOCK ? engine.options.hot_threshold
							      : LARGEST_GRANT);
	return (uint32_t)LARGER(runs, 1);
}

static bool renew_paced(struct thread *thread, struct fragment *fragment)
{
	struct pace *pace = &thread->pace;
	uint32_t index = (uint32_t)(fragment - cache.fragments);
	uint32_t runs = next_grant(thread, fragment);

	if (!granted(thread, fragment))
		pace->active[pace->nr_active++] = index;
	if (!pace->stepping &&
	    (pace->promised + (runs + 1) * reach_of(pace, fragment) > pace->limit ||
	     pace->nr_active == PACE_ACTIVE || granted(thread, fragment) > INT32_MAX)) {
		if (!checkpoint(thread, fragment))
			return false;
		runs = next_grant(thread, fragment);
		pace->active[pace->nr_active++] = index;
	}
	pace->promised += (runs + 1) * reach_of(pace, fragment);
	grant(thread, fragment, runs);
	return true;
}

bool pace_renew(struct thread *thread, struct fragment *fragment)
{
	uint32_t threshold = engine.options.hot_threshold, counter = fragment->first_counter;

	if (engine.options.touches)
		touches_make_room(thread, fragment);
	if ((int32_t)*quota_of(thread, fragment) >= 0)
		return true;
	if (fragment->kind == FRAGMENT_BLOCK &&
	    cache.heat[counter] + tally_count(engine.table, thread->sheet, counter) > threshold)
		dispatch_promote(thread, fragment);
	if (engine.options.paced)
		return renew_paced(thread, fragment);
	if (granted(thread, fragment) > INT32_MAX)
		pace_fold(thread);
	grant(thread, fragment, fragment->kind == FRAGMENT_BLOCK ? threshold : LARGEST_GRANT);
	return true;
}
