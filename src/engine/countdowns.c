/* SPDX-License-Identifier: MIT */
/* Sets the gauges, reports passages, and lists the instructions of a followed one. */
#include "engine/countdowns.h"

#include "engine/thread.h"

/* Bounds the calls that can pile up on the shadow stack between two reports. */
#define LONGEST_PASSAGE_WITH_CALLS (1 << 20)

static int64_t *gauges_of(const struct tally_sheet *sheet)
{
	return (int64_t *)&sheet->slots[SLOT_GAUGES / sizeof(uint64_t)];
}

static uint64_t *strayed(const struct thread *thread)
{
	return &thread->counted->slots[SLOT_STRAYED / sizeof(uint64_t)];
}

void gauges_weigh(const uint64_t *work, int64_t weights[GAUGES])
{
	weights[0] += (int64_t)work[PMUKIT_WORK_COST];
	for (int kind = PMUKIT_WORK_INSTRUCTIONS; kind < EXACT_KINDS; kind++)
		if (engine.mode.gauge_of[kind])
			weights[engine.mode.gauge_of[kind]] += (int64_t)work[kind];
}

static void charge(struct thread *thread, const uint64_t *work)
{
	int64_t weights[GAUGES] = { 0 };

	gauges_weigh(work, weights);
	for (int i = 0; i < GAUGES; i++)
		gauges_of(thread->sheet)[i] -= weights[i];
}

void gauges_start(struct thread *thread)
{
	thread->gauges = (struct gauges){ 0 };
	for (int i = 0; i < GAUGES; i++)
		thread->gauges.start[i] = gauges_of(thread->counted)[i] = ENGINE_NEVER;
}

void engine_set_deadline(const uint64_t room[GAUGES], bool follow)
{
	struct thread *thread = thread_current();
	struct gauges *gauges = &thread->gauges;

	for (int i = 0; i < thread->mode.nr_gauges; i++) {
		int64_t wanted = (int64_t)SMALLER(room[i], ENGINE_NEVER);

		if (!i && engine.options.call_chains)
			wanted = SMALLER(wanted, LONGEST_PASSAGE_WITH_CALLS);
		if (follow)
			wanted = i ? ENGINE_NEVER : -1;
		gauges_of(thread->counted)[i] += wanted - gauges->start[i];
		gauges->start[i] = wanted;
	}
	gauges->following = follow && thread->mode.nr_gauges;
}

bool gauges_are_due(const struct thread *thread)
{
	int64_t signs = 0;

	for (int i = 0; i < thread->mode.nr_gauges; i++)
		signs |= gauges_of(thread->sheet)[i];
	return signs < 0;
}

static void follow(struct gauges *gauges, const struct fragment *fragment)
{
	gauges->first_mark = gauges->following ? &cache.marks[fragment->first_mark] : NULL;
	gauges->first_span = &cache.spans[fragment->first_span];
}

static void report(struct thread *thread, const struct fragment *entered, uint64_t next)
{
	struct gauges *gauges = &thread->gauges;
	const int16_t *ahead = entered ? cache.charges[entered - cache.fragments] : NULL;
	struct passage passage = { .next = next, .simulated = thread->simulated };
	uint64_t any = 0;

	for (int i = 0; i < thread->mode.nr_gauges; i++) {
		int64_t now = gauges_of(thread->counted)[i] + (ahead ? ahead[i] : 0);

		passage.spent[i] = (uint64_t)(gauges->start[i] - now);
		any |= passage.spent[i];
		gauges->start[i] = now;
	}
	passage.followed = gauges->first_mark && any;
	if (passage.followed)
		touches_lend(thread, &passage);
	else
		touches_hand_over(thread);
	gauges->reporting = true;
	gauges->entered = entered;
	gauges->passage = &passage;
	gauges->past_end = false;
	if (any)
		engine.client->passed(thread->client_state, &passage);
	if (entered && thread_is_called_out(thread))
		engine.client->summoned(thread->client_state);
	gauges->reporting = false;
	gauges->entered = NULL;
	gauges->first_mark = NULL;
	*strayed(thread) = 0;
	if (engine.options.call_chains)
		calls_begin_passage(thread);
}

void gauges_report_at(struct thread *thread, const struct fragment *fragment)
{
	report(thread, fragment, fragment->pc);
	touches_restart_at(thread, first_counting_mark(fragment));
	follow(&thread->gauges, fragment);
}

void gauges_report(struct thread *thread)
{
	if (thread->gauges.reporting)
		return;
	report(thread, NULL, thread->registers.pc);
	touches_start(thread);
}

void gauges_leave_at(struct thread *thread, const struct place *place, const uint64_t *correction)
{
	struct gauges *gauges = &thread->gauges;

	/* Short of its first counter, the fragment has not yet said that it was entered. */
	if (gauges->following && thread->sheet == thread->counted && !place_is_counted(place)) {
		report(thread, NULL, place->fragment->pc);
		touches_restart_at(thread, place->mark);
		follow(gauges, place->fragment);
	}
	charge(thread, correction);
}

void gauges_waive_call(struct thread *thread, const struct shape *call)
{
	uint64_t refund[PMUKIT_WORK_KINDS] = { 0 };

	shape_add_work(call, -1, refund);
	charge(thread, refund);
	if (!thread->gauges.following)
		return;
	report(thread, NULL, thread->registers.pc - call->length);
	touches_start(thread);
}

void gauges_add_emulated(struct thread *thread, uint64_t pc, const struct shape *shape,
			 const uint64_t *work)
{
	static const struct mark mark;
	const struct span span = { .start = pc };

	charge(thread, work);
	if (!thread->gauges.following || thread->sheet != thread->counted)
		return;
	thread->gauges.first_mark = &mark;
	thread->gauges.first_span = &span;
	thread->gauges.emulated = shape;
	gauges_report(thread);
	thread->gauges.emulated = NULL;
}

static void find_records(const struct thread *thread, const struct mark *mark,
			 struct retired *retired)
{
	bool both = thread->mode.streams[STREAM_MEMORY] && thread->mode.streams[STREAM_BRANCHES];

	retired->first_record[STREAM_MEMORY] = mark->records;
	retired->first_record[STREAM_BRANCHES] =
		both && !thread->gauges.emulated ? holds_at(mark).second_records : mark->records;
}

void engine_pass_end(bool past)
{
	thread_current()->gauges.past_end = past;
}

size_t engine_passage(struct retired retired[PASSAGE_MOST], unsigned int branches)
{
	const struct thread *thread = thread_current();
	const struct gauges *gauges = &thread->gauges;
	const struct span *span = gauges->first_span;
	uint64_t pc = span->start, next, whole = gauges->passage->spent[0], cost = 0;
	size_t count = 0;

	for (const struct mark *mark = gauges->first_mark; cost < whole; mark++, pc = next) {
		const struct shape *shape =
			gauges->emulated ? gauges->emulated : &shapes[mark->shape];
		bool taken = mark->flags & MARK_TAKEN;
		uint8_t branch;

		next = pc + shape->length;
		cost += shape->cost;
		if (branches && shape->operation < OP_XBEGIN)
			continue;
		if (taken)
			next = (++span)->start;
		if (cost >= whole && (next != gauges->passage->next || *strayed(thread))) {
			next = gauges->passage->next;
			taken = !taken;
		}
		branch = shape_branch_kind(shape, taken);
		if (!shape->length || (branches && !(branches >> branch & 1)))
			continue;
		retired[count] = (struct retired){
			.pc = pc,
			.next = next,
			.cost_so_far = (uint16_t)cost,
			.branch = branch,
			.fp_kind = shape->fp_kind,
			.loads = shape->work.kinds[PMUKIT_WORK_LOADS],
			.stores = shape->work.kinds[PMUKIT_WORK_STORES],
		};
		find_records(thread, mark, &retired[count++]);
	}
	return count;
}
