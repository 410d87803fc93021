/* SPDX-License-Identifier: MIT */
/* Sets the countdowns, reports intervals, and lists the instructions of a followed one. */
#include "engine/instrument/countdowns.h"

#include "engine/thread.h"

/* Bounds the calls that can pile up on the shadow stack between two reports. */
#define LONGEST_INTERVAL_WITH_CALLS (1 << 20)

static int64_t *countdowns_of(const struct thread_counters *sheet)
{
	return (int64_t *)&sheet->slots[SLOT_COUNTDOWNS / sizeof(uint64_t)];
}

static uint64_t *strayed(const struct thread *thread)
{
	return &thread->counted->slots[SLOT_STRAYED / sizeof(uint64_t)];
}

void countdowns_weigh(const uint64_t *work, int64_t weights[COUNTDOWNS])
{
	weights[0] += (int64_t)work[PMUKIT_WORK_COST];
	for (int kind = PMUKIT_WORK_INSTRUCTIONS; kind < EXACT_KINDS; kind++)
		if (engine.mode.countdown_of[kind])
			weights[engine.mode.countdown_of[kind]] += (int64_t)work[kind];
}

static void charge(struct thread *thread, const uint64_t *work)
{
	int64_t weights[COUNTDOWNS] = { 0 };

	countdowns_weigh(work, weights);
	for (int i = 0; i < COUNTDOWNS; i++)
		countdowns_of(thread->sheet)[i] -= weights[i];
}

void countdowns_start(struct thread *thread)
{
	thread->countdowns = (struct countdowns){ 0 };
	for (int i = 0; i < COUNTDOWNS; i++)
		thread->countdowns.start[i] = countdowns_of(thread->counted)[i] = ENGINE_NEVER;
}

void engine_set_deadline(const uint64_t room[COUNTDOWNS], bool follow)
{
	struct thread *thread = thread_current();
	struct countdowns *countdowns = &thread->countdowns;

	for (int i = 0; i < thread->mode.nr_countdowns; i++) {
		int64_t wanted = (int64_t)MIN(room[i], ENGINE_NEVER);

		if (!i && engine.options.call_chains)
			wanted = MIN(wanted, LONGEST_INTERVAL_WITH_CALLS);
		if (follow)
			wanted = i ? ENGINE_NEVER : -1;
		countdowns_of(thread->counted)[i] += wanted - countdowns->start[i];
		countdowns->start[i] = wanted;
	}
	countdowns->following = follow && thread->mode.nr_countdowns;
}

bool countdowns_are_due(const struct thread *thread)
{
	int64_t signs = 0;

	for (int i = 0; i < thread->mode.nr_countdowns; i++)
		signs |= countdowns_of(thread->sheet)[i];
	return signs < 0;
}

static void follow(struct countdowns *countdowns, const struct fragment *fragment)
{
	countdowns->first_mark = countdowns->following ? &cache.marks[fragment->first_mark] : NULL;
	countdowns->first_span = &cache.spans[fragment->first_span];
}

static void report(struct thread *thread, const struct fragment *entered, uint64_t next)
{
	struct countdowns *countdowns = &thread->countdowns;
	const int16_t *ahead = entered ? cache.charges[entered - cache.fragments] : NULL;
	struct interval interval = { .next = next, .simulated = thread->simulated };
	uint64_t any = 0;

	for (int i = 0; i < thread->mode.nr_countdowns; i++) {
		int64_t now = countdowns_of(thread->counted)[i] + (ahead ? ahead[i] : 0);

		interval.spent[i] = (uint64_t)(countdowns->start[i] - now);
		any |= interval.spent[i];
		countdowns->start[i] = now;
	}
	interval.traced = countdowns->first_mark && any;
	if (interval.traced)
		references_lend(thread, &interval);
	else
		references_hand_over(thread);
	countdowns->reporting = true;
	countdowns->entered = entered;
	countdowns->interval = &interval;
	countdowns->past_end = false;
	if (any)
		engine.client->interval_ended(thread->client_state, &interval);
	if (entered && thread_is_called_out(thread))
		engine.client->safepoint(thread->client_state);
	countdowns->reporting = false;
	countdowns->entered = NULL;
	countdowns->first_mark = NULL;
	*strayed(thread) = 0;
	if (engine.options.call_chains)
		calls_begin_interval(thread);
}

void countdowns_report_at(struct thread *thread, const struct fragment *fragment)
{
	report(thread, fragment, fragment->pc);
	references_restart_at(thread, first_counting_mark(fragment));
	follow(&thread->countdowns, fragment);
}

void countdowns_report(struct thread *thread)
{
	if (thread->countdowns.reporting)
		return;
	report(thread, NULL, thread->registers.pc);
	references_start(thread);
}

void countdowns_leave_at(struct thread *thread, const struct place *place,
			 const uint64_t *correction)
{
	struct countdowns *countdowns = &thread->countdowns;

	/* Short of its first counter, the fragment has not yet said that it was entered. */
	if (countdowns->following && thread->sheet == thread->counted && !place_is_counted(place)) {
		report(thread, NULL, place->fragment->pc);
		references_restart_at(thread, place->mark);
		follow(countdowns, place->fragment);
	}
	charge(thread, correction);
}

void countdowns_waive_call(struct thread *thread, const struct shape *call)
{
	uint64_t refund[PMUKIT_WORK_KINDS] = { 0 };

	shape_add_work(call, -1, refund);
	charge(thread, refund);
	if (!thread->countdowns.following)
		return;
	report(thread, NULL, thread->registers.pc - call->length);
	references_start(thread);
}

void countdowns_add_emulated(struct thread *thread, uint64_t pc, const struct shape *shape,
			     const uint64_t *work)
{
	static const struct mark mark;
	const struct span span = { .start = pc };

	charge(thread, work);
	if (!thread->countdowns.following || thread->sheet != thread->counted)
		return;
	thread->countdowns.first_mark = &mark;
	thread->countdowns.first_span = &span;
	thread->countdowns.emulated = shape;
	countdowns_report(thread);
	thread->countdowns.emulated = NULL;
}

static void find_records(const struct thread *thread, const struct mark *mark,
			 struct retired *retired)
{
	bool both = thread->mode.streams[STREAM_MEMORY] && thread->mode.streams[STREAM_BRANCHES];

	retired->first_record[STREAM_MEMORY] = mark->records;
	retired->first_record[STREAM_BRANCHES] = both && !thread->countdowns.emulated
							 ? holds_at(mark).second_records
							 : mark->records;
}

void engine_chain_past_end(bool past)
{
	thread_current()->countdowns.past_end = past;
}

size_t engine_interval(struct retired retired[INTERVAL_MAX_LENGTH], unsigned int branches)
{
	const struct thread *thread = thread_current();
	const struct countdowns *countdowns = &thread->countdowns;
	const struct span *span = countdowns->first_span;
	uint64_t pc = span->start, next, whole = countdowns->interval->spent[0], cost = 0;
	uint64_t listed_cost = 0;
	size_t count = 0;

	for (const struct mark *mark = countdowns->first_mark; cost < whole; mark++, pc = next) {
		const struct shape *shape =
			countdowns->emulated ? countdowns->emulated : &shapes[mark->shape];
		bool taken = mark->flags & MARK_TAKEN;
		uint8_t branch;

		next = pc + shape->length;
		cost += shape->cost;
		if (branches && shape->operation < OP_XBEGIN)
			continue;
		if (taken)
			next = (++span)->start;
		if (cost >= whole && (next != countdowns->interval->next || *strayed(thread))) {
			next = countdowns->interval->next;
			taken = !taken;
		}
		branch = shape_branch_kind(shape, taken);
		if (!shape->length || (branches && !(branches >> branch & 1)))
			continue;
		retired[count] = (struct retired){
			.pc = pc,
			.next = next,
			.cost = (uint16_t)(cost - listed_cost),
			.branch = branch,
			.fp_kind = shape->fp_kind,
			.loads = shape->work.kinds[PMUKIT_WORK_LOADS],
			.stores = shape->work.kinds[PMUKIT_WORK_STORES],
		};
		listed_cost = cost;
		find_records(thread, mark, &retired[count++]);
	}
	return count;
}
