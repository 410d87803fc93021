/* SPDX-License-Identifier: MIT */
/* Takes totals, runs the timer, publishes readings, and tells the engine when to call next. */
#include "runtime/runtime.h"
#include "vpmu/feed/interval.h"
#include "vpmu/modelled_cpu_state.h"

#include <string.h>

/* No run has so many misses, so a counter with this much room is only counting. */
#define OUT_OF_REACH (1UL << 44)

static struct runtime_thread *state_of(struct modelled_cpu *cpu)
{
	return (struct runtime_thread *)((char *)cpu - offsetof(struct runtime_thread, cpu));
}

static void deliver(struct modelled_cpu *cpu, const struct pmukit_sample *taken)
{
	struct runtime_thread *state = state_of(cpu);
	const struct retired *last = state->feed.stepped;
	uintptr_t index =
		((uintptr_t)taken->event - (uintptr_t)cpu->events) / sizeof(cpu->events[0]);
	struct pmukit_sample sample = *taken;

	sample.nr_branches = (uint32_t)MIN(sample.nr_branches, state->feed.history.nr_true);
	history_adapt(&state->feed);
	/* A branch stack ends at the newest branch's target, and so must the chain beside it. */
	engine_chain_past_end(last && (sample.ip != last->pc || sample.nr_branches));
	if (index >= cpu->setup->nr_events)
		perf_sample(state, &sample);
	else if (state->record->counted)
		samples_send(state, (uint32_t)index, &sample);
}

void feed_start(struct runtime_thread *state)
{
	struct feed *feed = &state->feed;

	memset(&feed->lock, 0, sizeof(*feed) - offsetof(struct feed, lock));
	feed->simulation.started = false;
	simulation_end_interval(&feed->simulation);
	cpu_of(state)->sampled = deliver;
}

/* The other publication stays whole until this one is, in case we are killed. */
static void publish(struct runtime_thread *state)
{
	struct thread_record *record = state->record;
	struct published_counts *next = &record->published[(record->publications + 1) % 2];
	const char *problem;

	if (!record->counted)
		return;
	modelled_cpu_read(cpu_of(state), next->readings);
	problem = modelled_cpu_problem(cpu_of(state));
	if (problem)
		shm_fail(shm, problem);
	memcpy(next->work, state->feed.total, sizeof(next->work));
	record->publications++;
}

/* Adds to what is waiting whatever @work holds that no interval has told of. */
static void take_total(struct feed *feed, const uint64_t *work, bool own)
{
	uint64_t more[PMUKIT_WORK_KINDS] = { 0 };

	/* Such a total is good only as the start of later ones. */
	if (feed->plan.mode.countdowns_only) {
		memcpy(feed->total, work, sizeof(feed->total));
		memset(feed->told, 0, sizeof(feed->told));
		return;
	}

	for (unsigned int kind = 0; kind < PMUKIT_WORK_KINDS; kind++) {
		/* A system call that a signal postponed may have been in an earlier total. */
		if ((int64_t)(work[kind] - feed->total[kind]) <= 0)
			continue;
		more[feed_plan_file_under(&feed->plan, kind)] += work[kind] - feed->total[kind];
		feed->total[kind] = work[kind];
	}
	for (unsigned int kind = 0; kind < PMUKIT_WORK_KINDS; kind++) {
		uint64_t told = MIN(feed->told[kind], more[kind]);

		feed->told[kind] -= told;
		feed->waiting[kind] += more[kind] -= told;
	}
	for (int i = 0; i < feed->plan.mode.nr_countdowns; i++)
		feed->prepaid[i] = own ? 0 : feed->prepaid[i] + more[feed->plan.kind_of[i]];
}

void feed_take_misses(struct feed *feed)
{
	const struct instrument_set *mode = &feed->plan.mode;
	uint64_t work[PMUKIT_WORK_KINDS];

	/* While misses are sampled, intervals tell of them all. */
	if (mode->countdowns_only || feed->left[COUNTDOWN_OF_MISSES] < OUT_OF_REACH ||
	    !(mode->streams[STREAM_MEMORY] || mode->streams[STREAM_BRANCHES]))
		return;
	engine_total(work);
	memcpy(work, feed->total, EXACT_KINDS * sizeof(*work));
	take_total(feed, work, false);
}

static void catch_up(struct runtime_thread *state, const uint64_t *work, bool own)
{
	struct feed *feed = &state->feed;
	uint64_t cost = feed->total[PMUKIT_WORK_COST];

	take_total(feed, work, own);
	history_replay(feed, cpu_of(state));
	if (!modelled_cpu_pass_time(cpu_of(state), feed->total[PMUKIT_WORK_COST] - cost))
		return;
	perf_rotated(state);
	modelled_cpu_review_timer(cpu_of(state));
	publish(state);
}

static void catch_up_and_measure(struct runtime_thread *state, const uint64_t *work, bool own)
{
	catch_up(state, work, own);
	feed_measure_room(&state->feed, cpu_of(state));
}

static uint64_t until_timer(struct runtime_thread *state)
{
	uint64_t until = modelled_cpu_until_timer(cpu_of(state));

	return until - MIN(until, state->feed.told[PMUKIT_WORK_COST]);
}

/* Following starts early enough for the branch stack, and for a fragment that overruns. */
static void set_deadline(struct runtime_thread *state)
{
	struct feed *feed = &state->feed;
	bool followed = feed->follows;

	feed->follows = feed->left[COUNTDOWN_OF_MISSES] < OUT_OF_REACH;
	for (int i = 0; i < feed->plan.mode.nr_countdowns; i++) {
		uint64_t lead = feed->history.stretch[i] +
				(i ? 2 * INTERVAL_MAX_LENGTH : INTERVAL_MAX_COST);

		feed->follows |= feed->left[i] <= lead;
		feed->room[i] = feed->left[i] - lead + feed->prepaid[i];
	}
	feed->room[0] = MIN(feed->room[0], until_timer(state));
	if (!followed || !feed->follows)
		engine_set_deadline(feed->room, feed->follows);
}

void feed_passed(void *opaque, const struct interval *interval)
{
	struct runtime_thread *state = opaque;
	struct feed *feed = &state->feed;

	simulation_explain(state, interval);
	lock_take(&feed->lock);
	feed_take_interval(feed, cpu_of(state), interval);
	simulation_end_interval(&feed->simulation);
	if (!until_timer(state)) {
		uint64_t work[PMUKIT_WORK_KINDS];

		engine_total(work);
		catch_up_and_measure(state, work, true);
	}
	set_deadline(state);
	lock_release(&feed->lock);
}

static bool is_own(const struct runtime_thread *state)
{
	return state == engine_client_state();
}

static void enter_other_locked(struct runtime_thread *state, bool stands_still)
{
	uint64_t work[PMUKIT_WORK_KINDS];

	(stands_still ? engine_total_of : engine_rough_total_of)(state, work);
	catch_up_and_measure(state, work, false);
}

void feed_enter(struct runtime_thread *state)
{
	uint64_t work[PMUKIT_WORK_KINDS];

	engine_total(work);
	lock_take(&state->feed.lock);
	simulation_end_interval(&state->feed.simulation);
	catch_up_and_measure(state, work, true);
}

static void review(struct runtime_thread *state)
{
	modelled_cpu_review_timer(cpu_of(state));
	feed_measure_room(&state->feed, cpu_of(state));
}

struct change {
	const struct pmukit_event_attr *event; /* or NULL */
	bool ticks;
	bool summons;
	bool refused;
};

static bool change_plan(struct instrument_set *mode, void *context)
{
	struct change *change = context;
	struct feed_plan old = current_plan;

	if (change->event)
		change->refused = !feed_plan_add(&current_plan, &shm->setup, change->event);
	if (change->ticks || change->summons)
		feed_plan_add_timer(&current_plan);
	current_plan.mode.polls_safepoints |= change->summons;
	*mode = current_plan.mode;
	return feed_plan_matters(&old, &current_plan);
}

/* An answer needs the lock, so a thread that is found standing still stays so while we hold it. */
bool feed_try_visit(struct runtime_thread *state, enum urgency urgency)
{
	bool stands_still, heeds;

	lock_take(&state->feed.lock);
	stands_still = engine_request_safepoint(state);
	if (stands_still || urgency == VISIT_NOW ||
	    (urgency == VISIT_IF_STALLED && engine_is_stalled(state))) {
		enter_other_locked(state, stands_still);
		return true;
	}
	heeds = state->feed.plan.mode.polls_safepoints;
	lock_release(&state->feed.lock);
	if (!heeds && !engine_is_stalled(state))
		engine_change_instruments(change_plan, &(struct change){ .summons = true });
	return false;
}

void feed_leave(struct runtime_thread *state)
{
	struct change change = { 0 };

	review(state);
	change.ticks = !state->feed.plan.mode.nr_countdowns &&
		       modelled_cpu_until_timer(cpu_of(state)) != MODELLED_CPU_NO_TIMER;
	if (is_own(state))
		set_deadline(state);
	lock_release(&state->feed.lock);
	if (change.ticks)
		engine_change_instruments(change_plan, &change);
}

void feed_keep_ticking(struct runtime_thread *state, bool on)
{
	cpu_of(state)->keeps_ticking = on;
}

bool feed_expect(const struct pmukit_event_attr *attr)
{
	struct change change = { .event = attr };

	engine_change_instruments(change_plan, &change);
	return !change.refused;
}

void feed_mode_changed(void *opaque)
{
	struct runtime_thread *state = opaque;
	struct feed *feed = &state->feed;

	feed_enter(state);
	feed->plan = current_plan;
	feed->follows = false;
	if (feed->plan.mode.streams[STREAM_MEMORY] || feed->plan.mode.streams[STREAM_BRANCHES])
		simulation_start(&feed->simulation);
	history_start(feed);
	review(state);
	set_deadline(state);
	lock_release(&feed->lock);
}

void feed_finish(struct runtime_thread *state, const uint64_t *work)
{
	lock_take(&state->feed.lock);
	catch_up(state, work, true);
	publish(state);
	feed_measure_room(&state->feed, cpu_of(state));
	lock_release(&state->feed.lock);
}

void feed_zero(struct runtime_thread *state)
{
	struct thread_record *record = state->record;

	if (is_own(state)) {
		feed_enter(state);
	} else {
		lock_take(&state->feed.lock);
		enter_other_locked(state, true);
	}
	publish(state);
	record->zero = record->published[record->publications % 2];
	lock_release(&state->feed.lock);
}
