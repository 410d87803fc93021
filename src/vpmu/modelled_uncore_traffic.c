/* SPDX-License-Identifier: MIT */
/* Passes a program's traffic and time through the modelled uncore, and reads its events. */
#include "vpmu/modelled_uncore.h"

#include "base/minmax.h"

#include <string.h>

#define NS_PER_US 1000

/*
 * Modelled time has no limit on bandwidth, so traffic can outrun the top rate from which the driver
 * times its polls. A read after this many lines of each kind keeps even 32 bits from wrapping
 * twice.
 */
#define LINES_BETWEEN_READS (UINT64_C(1) << 28)

/* Return: the next deadline, which is after @now. */
static uint64_t serve_timers(struct pmukit_uncore_board *board, uint64_t now)
{
	uint64_t next;

	for (uint32_t cpu = 0; cpu < board->nr_cpus; cpu++)
		if (board->deadlines[cpu] <= now)
			pmukit_uncore_board_fire_timer(board, cpu);
	next = board->deadlines[pmukit_uncore_board_next_timer(board)];
	return MAX(next, now + 1);
}

/* Return: @value * @part / @whole, where @part is less. C would call libgcc to divide 128 bits. */
static uint64_t scale(uint64_t value, uint64_t part, uint64_t whole)
{
	__asm__("mulq %1; divq %2" : "+&a"(value) : "r"(part), "r"(whole) : "rdx", "cc");
	return value;
}

/* Retires the fraction @part / @whole of the work in @left, and takes it from there. */
static void retire_share(struct modelled_uncore *uncore, uint32_t package, uint64_t *left,
			 uint64_t part, uint64_t whole)
{
	uint64_t share[PMUKIT_WORK_KINDS];

	for (size_t kind = 0; kind < PMUKIT_WORK_KINDS; kind++) {
		share[kind] = part == whole ? left[kind] : scale(left[kind], part, whole);
		left[kind] -= share[kind];
	}
	pmukit_uncore_model_retire(uncore->board.model, package, share, PMUKIT_WORK_KINDS);
}

/* Uses up @work over @nanoseconds, and runs the driver's timers as they fall due. */
static void pass(struct modelled_uncore *uncore, uint64_t (*work)[PMUKIT_WORK_KINDS],
		 uint64_t nanoseconds)
{
	do {
		uint64_t now = pmukit_uncore_model_time(uncore->board.model);
		uint64_t until_timer = serve_timers(&uncore->board, now) - now;
		uint64_t stretch = MIN(until_timer, nanoseconds);

		for (uint32_t package = 0; package < uncore->setup->packages; package++)
			retire_share(uncore, package, work[package], stretch, nanoseconds);
		pmukit_uncore_model_elapse(uncore->board.model, stretch);
		nanoseconds -= stretch;
	} while (nanoseconds);
}

/* Threads are not placed in time, so they count as running one after another. */
static uint64_t time_of(const struct modelled_uncore *uncore,
			const uint64_t (*work)[PMUKIT_WORK_KINDS])
{
	uint64_t per_us =
		(uint64_t)pmukit_model_part_named(uncore->setup->part)->mhz * PMUKIT_COST_PER_CYCLE;
	uint64_t cost = 0;

	for (uint32_t package = 0; package < uncore->setup->packages; package++)
		cost += work[package][PMUKIT_WORK_COST];
	return cost / per_us * NS_PER_US + (cost % per_us * NS_PER_US + per_us - 1) / per_us;
}

/* A running thread's total can be read a little too high, so the next may be lower. */
static uint64_t growth(uint64_t start, uint64_t end)
{
	return end > start ? end - start : 0;
}

static uint64_t pieces_needed(const struct modelled_uncore *uncore,
			      const uint64_t (*work)[PMUKIT_WORK_KINDS])
{
	uint64_t most = 0;

	for (uint32_t package = 0; package < uncore->setup->packages; package++) {
		for (size_t kind = PMUKIT_WORK_L1_FETCH_MISSES; kind <= PMUKIT_WORK_LLC_WRITEBACKS;
		     kind++) {
			uint64_t lines =
				growth(uncore->retired[package][kind], work[package][kind]);

			most = MAX(most, lines);
		}
	}
	return most / LINES_BETWEEN_READS + 1;
}

/* Passes one of @pieces equal pieces of the work and time that are left. */
static void pass_piece(struct modelled_uncore *uncore, const uint64_t (*work)[PMUKIT_WORK_KINDS],
		       uint64_t pieces)
{
	uint64_t left_ns =
		growth(pmukit_uncore_model_time(uncore->board.model), time_of(uncore, work));
	uint64_t piece[PMUKIT_UNCORE_MODEL_MAX_PACKAGES][PMUKIT_WORK_KINDS] = { 0 };

	for (uint32_t package = 0; package < uncore->setup->packages; package++) {
		uint64_t *retired = uncore->retired[package];

		for (size_t kind = 0; kind < PMUKIT_WORK_KINDS; kind++) {
			piece[package][kind] = growth(retired[kind], work[package][kind]) / pieces;
			retired[kind] += piece[package][kind];
		}
	}
	pass(uncore, piece, left_ns / pieces);
}

void modelled_uncore_advance(struct modelled_uncore *uncore,
			     const uint64_t (*work)[PMUKIT_WORK_KINDS],
			     struct uncore_counts *counts)
{
	struct uncore_counts *reported = &uncore->reported;

	for (uint64_t pieces = pieces_needed(uncore, work); pieces; pieces--) {
		pass_piece(uncore, work, pieces);
		for (uint32_t i = 0; pieces > 1 && i < uncore->setup->nr_events; i++)
			uncore_sums_read(&uncore->sums, i);
	}
	for (uint32_t i = 0; i < uncore->setup->nr_events; i++) {
		struct event_reading now;
		uint64_t total;

		if (uncore->setup->events[i].copy != uncore->sums.copy)
			continue;
		now = uncore_sums_read(&uncore->sums, i);
		total = modelled_uncore_true_total(uncore, &uncore->setup->events[i]);
		counts->readings[i] = reading_minus(now, reported->readings[i]);
		counts->true_totals[i] = total - reported->true_totals[i];
		reported->readings[i] = now;
		reported->true_totals[i] = total;
	}
	/* After a problem the events read as never counted, which beats a wrong count. */
	if (modelled_uncore_problem(uncore))
		memset(counts, 0, sizeof(*counts));
}
