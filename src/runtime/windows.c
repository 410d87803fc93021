/* SPDX-License-Identifier: MIT */
/*
 * Takes each thread through its *stages*. It is simulated from its start for a while. Then come
 * *gaps*, in which it is only counted, each followed by a warm-up and a measured *window*. Every
 * stage ends at an exact count of the thread's instructions, which it reaches by single steps, so
 * that nothing depends on how the translator has cut the code.
 *
 * The start is the run's, and not each thread's. A thread's *rank* is its parent's, plus the
 * number of its birth there. The higher that is, the shorter is its start, and of a crowd only some
 * have even their heads simulated. Ranks depend on no race between processes.
 */
#include "runtime/windows.h"

#include "runtime/runtime.h"

#define MEGA (UINT64_C(1) << 20)

/* In instructions. The start is taken in pieces as long as the head. */
#define HEAD	   (2 * MEGA)
#define FULL_START (48 * MEGA)
#define WARM_UP	   (9 * MEGA / 16)

/* A program's phases differ far more than one phase varies, so windows are short and many. */
#define WINDOW (MEGA / 8)

/* Each gap is so much longer than the last, so the windows grow with the root of a run's length. */
#define FIRST_GAP	 (3 * MEGA / 2)
#define GAP_GROWTH	 (5 * MEGA / 128)
#define GAP_FOR_STANDING (3 * MEGA / 4)

/* Once the run is so many gaps long, more windows would add little, and gaps grow with it. */
#define ENOUGH_GAPS 200

/* What a window leaves in memory makes each later fork dearer. */
#define MANY_BIRTHS 128

#define CROWD 32 /* its first rank */

/* Of a crowd, one head in so many is simulated. That too grows with the rank. */
#define MIN_HEADS_ONE_IN 8
#define MAX_HEADS_ONE_IN 255
#define ENOUGH_HEADS	 20 /* as for gaps */

#define MEMBERS_WEIGHT 64

/* A countdown can be overrun by two fragments. */
#define LEAD (2 * INTERVAL_MAX_LENGTH + 1)

enum stage {
	STAGE_NONE,
	STAGE_HEAD,
	STAGE_START,
	STAGE_WINDOW,
	STAGE_GAP,
	STAGE_WARM_UP,
};

/* Under the engine's lock. */
static bool has_windows;

/* Varies with @number in no way that a loop could follow. */
static uint64_t scramble(uint64_t number)
{
	number *= 0x9e3779b97f4a7c15;
	return (number ^ number >> 29) * 0xbf58476d1ce4e5b9 >> 32;
}

static uint8_t heads_one_in(uint32_t rank)
{
	const uint32_t one_in = MAX(MIN_HEADS_ONE_IN + rank / CROWD, rank / ENOUGH_HEADS);

	return rank < CROWD ? 1 : (uint8_t)MIN(one_in, MAX_HEADS_ONE_IN);
}

static bool head_is_chosen(uint32_t rank)
{
	return scramble(rank) % heads_one_in(rank) == 0;
}

/* The first few threads, such as the shell that starts a crowd, are least like its members. */
static uint16_t weight_in_pool(uint32_t rank, uint8_t one_in)
{
	return rank < CROWD / 4 ? 1 : (uint16_t)(one_in * MEMBERS_WEIGHT);
}

static struct instrument_set instruments(bool simulates)
{
	return (struct instrument_set){ .streams = { simulates, simulates },
					.timed = simulates,
					.nr_countdowns = 2,
					.ignores_cost = true,
					.sums_long_repeats = true,
					.countdown_of[PMUKIT_WORK_INSTRUCTIONS] = 1 };
}

static const struct window_account *account_of(const struct runtime_thread *state)
{
	return &state->record->windows.accounts[state->record->windows.changes % 2];
}

static bool simulates(const struct runtime_thread *state)
{
	if (state->windows.stage == STAGE_HEAD)
		return account_of(state)->rule == WINDOW_MEASURED_HEAD;
	return state->windows.stage != STAGE_GAP;
}

struct instrument_set windows_attach(const struct thread_record *predecessor)
{
	has_windows = true;
	return instruments(head_is_chosen(predecessor ? predecessor->rank : 0));
}

bool windows_stop(void)
{
	const bool had_windows = has_windows;

	has_windows = false;
	return had_windows;
}

void windows_prepare(struct runtime_thread *state, struct runtime_thread *parent,
		     const struct thread_record *predecessor)
{
	struct thread_record *record = state->record;
	struct window_account *account = &record->windows.accounts[0];
	bool chosen;

	state->windows = (struct windows){ .stage = STAGE_NONE };
	if (!shm->options.windows)
		return;
	if (parent)
		record->rank = parent->record->rank + ++parent->windows.births;
	else if (predecessor)
		record->rank = predecessor->rank;
	account->origin = !parent ? ORIGIN_EXEC : state->leads ? ORIGIN_FORK : ORIGIN_THREAD;
	account->weight = weight_in_pool(record->rank, heads_one_in(record->rank));
	chosen = head_is_chosen(record->rank);
	/*
	 * A forked child has its parent's translations, and would make others again each time. Once
	 * the parent is past its start, it simulates too seldom for a further choice.
	 */
	if (account->origin == ORIGIN_FORK && record->rank >= CROWD) {
		chosen = simulates(parent) && (chosen || parent->windows.stage > STAGE_START);
		account->weight = weight_in_pool(record->rank, 1);
	}
	if (!has_windows)
		return;
	account->rule = chosen ? WINDOW_MEASURED_HEAD : WINDOW_SKIPPED_HEAD;
	state->windows = (struct windows){ .stage = STAGE_HEAD, .stage_end = HEAD };
	if (account->origin == ORIGIN_FORK) {
		const struct instrument_set set = instruments(chosen);

		engine_expect_instruments(&set);
	}
}

static void use_instruments(const struct runtime_thread *state)
{
	const struct instrument_set set = instruments(simulates(state));

	engine_use_instruments(&set);
}

void windows_start(struct runtime_thread *state)
{
	if (!state->windows.stage)
		return;
	engine_take_long_repeats(state); /* its parent's, or an earlier thread's */
	use_instruments(state);
}

/* Until some have been timed, they are taken to be copies from memory. */
static uint64_t cost_of_repeats(const struct long_repeats *timed, uint64_t bytes)
{
	struct timing_core core;

	if (!bytes)
		return 0;
	if (timed->timed_bytes)
		return timed->cost / (timed->timed_bytes / LONG_REPEAT) * (bytes / LONG_REPEAT);
	pmodel_timing_core(pmukit_model_part_named(shm->setup.part), &core);
	return bytes / PMUKIT_SIMULATOR_LINE * 2 * core.line_ticks[LEVEL_MEMORY] / TICKS_PER_CYCLE *
	       PMUKIT_COST_PER_CYCLE;
}

/* A long repeat counts once, whether it falls in a window or not. A skipped head has its own. */
static void account_for_repeats(struct runtime_thread *state, struct window_account *account,
				struct long_repeats repeats)
{
	struct long_repeats *timed = &state->windows.timed_repeats;
	uint64_t *scaled = &account->last.amounts[0];

	_Static_assert(!PMUKIT_WORK_COST, "see window_kind()");
	timed->timed_bytes += repeats.timed_bytes;
	timed->cost += repeats.cost;
	if (account->rule <= WINDOW_MEASURED_HEAD)
		*scaled -= MIN(*scaled, repeats.cost);
	else if (account->rule == WINDOW_SKIPPED)
		account->estimate.amounts[0] +=
			repeats.cost +
			cost_of_repeats(timed,
					repeats.bytes - MIN(repeats.bytes, repeats.timed_bytes));
}

static void close_account(struct runtime_thread *state, const uint64_t *work,
			  enum window_rule next_rule)
{
	struct window_accounts *accounts = &state->record->windows;
	struct window_account next = *account_of(state); /* others could change a divisor */

	window_account_advance(&next, work);
	account_for_repeats(state, &next, engine_take_long_repeats(state));
	next.rule = (uint8_t)next_rule;
	accounts->accounts[(accounts->changes + 1) % 2] = next;
	accounts->changes++;
}

static void change_rule(struct runtime_thread *state, enum window_rule rule)
{
	uint64_t work[PMUKIT_WORK_KINDS];

	engine_total(work);
	close_account(state, work, rule);
}

void windows_finish(struct runtime_thread *state, const uint64_t *work)
{
	if (state->windows.stage && account_of(state)->rule == WINDOW_SKIPPED)
		close_account(state, work, WINDOW_SKIPPED);
}

static void begin(struct runtime_thread *state, enum stage stage, enum window_rule rule,
		  uint64_t length)
{
	const bool was_simulating = simulates(state);

	if (rule != account_of(state)->rule || rule == WINDOW_MEASURED)
		change_rule(state, rule);
	state->windows.stage = (uint8_t)stage;
	state->windows.stage_end += length;
	if (simulates(state) != was_simulating)
		use_instruments(state);
}

/* A thread that starts many others is part of a crowd too. */
static uint64_t standing(const struct runtime_thread *state)
{
	return (uint64_t)state->record->rank + state->windows.births;
}

/* Between half of its mean and one and a half. */
static void begin_gap(struct runtime_thread *state)
{
	struct windows *windows = &state->windows;
	const uint64_t crowding =
		MAX(MIN(standing(state), CROWD), MIN(windows->births, MANY_BIRTHS));
	const uint64_t least =
		FIRST_GAP + GAP_GROWTH * windows->gaps++ + GAP_FOR_STANDING * crowding;
	const uint64_t mean = MAX(least, windows->stage_end / ENOUGH_GAPS);

	begin(state, STAGE_GAP, WINDOW_SKIPPED,
	      mean / 2 + scramble(windows->stage_end + standing(state)) % mean);
}

static void begin_next_stage(struct runtime_thread *state)
{
	const enum window_rule rule = account_of(state)->rule;
	const enum stage stage = state->windows.stage;

	/* The head of a thread that has started a crowd serves as a warm-up. */
	if (stage == STAGE_WARM_UP ||
	    (rule == WINDOW_MEASURED_HEAD && state->windows.births >= MANY_BIRTHS))
		begin(state, STAGE_WINDOW, WINDOW_MEASURED, WINDOW);
	else if (stage == STAGE_GAP || rule == WINDOW_SKIPPED_HEAD)
		begin(state, STAGE_WARM_UP, rule, WARM_UP);
	else if (stage == STAGE_HEAD ||
		 (stage == STAGE_START &&
		  state->windows.stage_end < FULL_START / (standing(state) + 1)))
		begin(state, STAGE_START, WINDOW_MEASURED, HEAD);
	else
		begin_gap(state);
}

static void set_deadline(const struct windows *windows)
{
	const uint64_t left = windows->stage_end - windows->position;
	const uint64_t room[COUNTDOWNS] = { ENGINE_NEVER,
					    left > LEAD ? left - LEAD : ENGINE_NEVER };

	engine_set_deadline(room, false);
	engine_set_stepping(left <= LEAD);
}

bool windows_interval_ended(struct runtime_thread *state, const struct interval *interval)
{
	struct windows *windows = &state->windows;

	if (!windows->stage)
		return false;
	windows->position += interval->spent[1];
	while (windows->position >= windows->stage_end)
		begin_next_stage(state);
	set_deadline(windows);
	return true;
}

bool windows_instruments_changed(struct runtime_thread *state)
{
	if (!state->windows.stage)
		return false;
	if (has_windows) {
		set_deadline(&state->windows);
		return true;
	}
	change_rule(state, WINDOW_MEASURED);
	state->windows.stage = STAGE_NONE;
	engine_set_stepping(false);
	engine_use_instruments(NULL);
	return true;
}
