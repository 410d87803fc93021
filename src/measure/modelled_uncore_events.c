/* SPDX-License-Identifier: MIT */
/* Plays perf's part: opens each uncore event in all of its boxes, and sums what they read. */
#include "measure/modelled_uncore_state.h"

#include <stdlib.h>
#include <string.h>

#define NS_PER_US 1000

/*
 * Modelled time has no limit on bandwidth, so traffic can outrun the top rate from which the driver
 * times its polls. A read after this many lines of each kind keeps even 32 bits from wrapping
 * twice.
 */
#define LINES_BETWEEN_READS (UINT64_C(1) << 28)

bool modelled_uncore_describe(const struct modelled_uncore *uncore, uint32_t index,
			      struct pmukit_uncore_info *info)
{
	*info = (struct pmukit_uncore_info){ .size = sizeof(*info) };
	return pmukit_uncore_describe(uncore->driver, index, info) == 0;
}

/* Moves @pmu on to the first box that @event names and has a source in, and gives it as @found. */
static bool find_box(const struct modelled_uncore *uncore, const struct uncore_event *event,
		     uint32_t *pmu, struct pmukit_uncore_model_event *found)
{
	struct pmukit_uncore_info info;

	for (; modelled_uncore_describe(uncore, *pmu, &info); ++*pmu) {
		if (strcmp(event->pmu, info.type) != 0 && strcmp(event->pmu, info.name) != 0)
			continue;
		*found = (struct pmukit_uncore_model_event){
			.size = sizeof(*found),
			.type = info.type,
			.config = event->config,
			.config1 = event->config1,
			.config2 = event->config2,
			.box = info.box,
		};
		if (pmukit_uncore_model_grade(uncore->model, found) != PMUKIT_GRADE_NOT_SUPPORTED)
			return true;
	}
	return false;
}

enum pmukit_grade modelled_uncore_grade(const struct modelled_uncore *uncore,
					const struct uncore_event *event)
{
	struct pmukit_uncore_model_event box;
	uint32_t pmu = 0;

	return find_box(uncore, event, &pmu, &box) ? pmukit_uncore_model_grade(uncore->model, &box)
						   : PMUKIT_GRADE_NOT_SUPPORTED;
}

static struct pmukit_uncore_event *find_leader(struct modelled_uncore *uncore, uint32_t index,
					       const struct placement *member)
{
	const struct uncore_event *events = uncore->setup->events;

	for (uint32_t i = index; i-- && events[i].group == events[index].group;) {
		for (size_t j = 0; j < uncore->placements[i].count; j++) {
			struct placement *other = &uncore->placements[i].list[j];

			if (other->leads && other->pmu == member->pmu &&
			    other->package == member->package)
				return &other->event;
		}
	}
	return NULL;
}

static int open_in_box(struct modelled_uncore *uncore, uint32_t index, struct placement *placement)
{
	const struct uncore_event *event = &uncore->setup->events[index];
	struct pmukit_uncore_event *leader = find_leader(uncore, index, placement);
	const struct pmukit_uncore_attr attr = {
		.size = sizeof(attr),
		.pmu = placement->pmu,
		.cpu = placement->package,
		.flags = event->pinned && !leader ? PMUKIT_PINNED : 0U,
		.config = event->config,
		.config1 = event->config1,
		.config2 = event->config2,
	};

	placement->leads = !leader;
	return pmukit_uncore_event_open(uncore->driver, &placement->event, &attr, leader, NULL);
}

const char *modelled_uncore_open(struct modelled_uncore *uncore, uint32_t index)
{
	const struct uncore_event *event = &uncore->setup->events[index];
	struct placements *placements = &uncore->placements[index];
	struct pmukit_uncore_model_event box;
	size_t boxes = 0;

	for (uint32_t pmu = 0; find_box(uncore, event, &pmu, &box); pmu++)
		boxes++;
	free(placements->list);
	*placements = (struct placements){ 0 };
	if (!boxes || event->truth_only)
		return NULL;
	placements->list = calloc(boxes, uncore->setup->packages * sizeof(*placements->list));
	if (!placements->list)
		return uncore->problem = "out of memory";
	for (uint32_t pmu = 0; find_box(uncore, event, &pmu, &box); pmu++) {
		for (uint32_t package = 0; package < uncore->setup->packages; package++) {
			struct placement *placement = &placements->list[placements->count];
			int status;

			*placement = (struct placement){ .pmu = pmu, .package = package };
			status = open_in_box(uncore, index, placement);
			if (status)
				return pmukit_strerror(status);
			placements->count++;
		}
	}
	return NULL;
}

static void add_groups(struct modelled_uncore *uncore, bool pinned)
{
	for (uint32_t i = 0; i < uncore->setup->nr_events; i++) {
		struct placements *placements = &uncore->placements[i];

		if (uncore->setup->events[i].pinned != pinned)
			continue;
		for (size_t j = 0; j < placements->count; j++) {
			struct placement *placement = &placements->list[j];
			int status = placement->leads
					     ? pmukit_uncore_group_add(&placement->event, NULL)
					     : 0;

			/* A pinned group without room is never enabled, which its reading shows. */
			if (!pinned)
				uncore_succeeded(uncore, status);
		}
	}
}

void modelled_uncore_start(struct modelled_uncore *uncore)
{
	for (uint32_t i = 0; i < uncore->setup->nr_events && !uncore->problem; i++)
		uncore->problem = modelled_uncore_open(uncore, i);
	add_groups(uncore, true);
	add_groups(uncore, false);
}

static struct event_reading read_event(struct modelled_uncore *uncore, uint32_t index)
{
	struct placements *placements = &uncore->placements[index];
	struct event_reading sum = { 0 };
	bool lacks_a_box = false;

	for (size_t i = 0; i < placements->count; i++) {
		struct pmukit_uncore_reading reading = { .size = sizeof(reading) };

		uncore_succeeded(uncore,
				 pmukit_uncore_event_read(&placements->list[i].event, &reading));
		if (reading.flags & PMUKIT_UNCORE_MAY_BE_SHORT)
			uncore->problem = "a counter may have wrapped unseen";
		lacks_a_box |= !reading.enabled_ns;
		sum.count += reading.count;
		sum.enabled += reading.enabled_ns;
		sum.running += reading.running_ns;
	}
	/* A pinned event that found room in only some boxes would pass for the sum of all. */
	return lacks_a_box ? (struct event_reading){ 0 } : sum;
}

static uint64_t true_total(const struct modelled_uncore *uncore, const struct uncore_event *event)
{
	uint64_t total = 0, now = pmukit_uncore_model_time(uncore->model);
	struct pmukit_uncore_model_event box;

	for (uint32_t pmu = 0; find_box(uncore, event, &pmu, &box); pmu++)
		for (uint32_t package = 0; package < uncore->setup->packages; package++)
			total += pmukit_uncore_model_total(uncore->model, &box,
							   uncore->retired[package],
							   PMUKIT_WORK_KINDS, now);
	return total;
}

/* Threads are not placed in time, so they count as running one after another. */
static uint64_t time_of(const struct modelled_uncore *uncore,
			const uint64_t (*work)[PMUKIT_WORK_KINDS])
{
	uint64_t per_us =
		(uint64_t)pmukit_model_part_named(uncore->setup->part)->mhz * PMUKIT_COST_PER_CYCLE;
	unsigned __int128 cost = 0;

	for (uint32_t package = 0; package < uncore->setup->packages; package++)
		cost += work[package][PMUKIT_WORK_COST];
	return (uint64_t)((cost * NS_PER_US + per_us - 1) / per_us);
}

/* A look at a running program can be a little ahead of the next, so a total may have fallen. */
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

			most = lines > most ? lines : most;
		}
	}
	return most / LINES_BETWEEN_READS + 1;
}

/* Passes one of @pieces equal pieces of the work and time that are left. */
static void pass_piece(struct modelled_uncore *uncore, const uint64_t (*work)[PMUKIT_WORK_KINDS],
		       uint64_t pieces)
{
	uint64_t left_ns = growth(pmukit_uncore_model_time(uncore->model), time_of(uncore, work));
	uint64_t piece[UNCORE_PACKAGES][PMUKIT_WORK_KINDS];

	for (uint32_t package = 0; package < uncore->setup->packages; package++) {
		uint64_t *retired = uncore->retired[package];

		for (size_t kind = 0; kind < PMUKIT_WORK_KINDS; kind++) {
			piece[package][kind] = growth(retired[kind], work[package][kind]) / pieces;
			retired[kind] += piece[package][kind];
		}
	}
	modelled_uncore_pass(uncore, piece, left_ns / pieces);
}

void modelled_uncore_advance(struct modelled_uncore *uncore,
			     const uint64_t (*work)[PMUKIT_WORK_KINDS],
			     struct uncore_counts *counts)
{
	struct uncore_counts *reported = &uncore->reported;

	for (uint64_t pieces = pieces_needed(uncore, work); pieces; pieces--) {
		pass_piece(uncore, work, pieces);
		for (uint32_t i = 0; pieces > 1 && i < uncore->setup->nr_events; i++)
			read_event(uncore, i);
	}
	for (uint32_t i = 0; i < uncore->setup->nr_events; i++) {
		struct event_reading now = read_event(uncore, i);
		uint64_t total = true_total(uncore, &uncore->setup->events[i]);

		counts->readings[i] = (struct event_reading){
			.count = now.count - reported->readings[i].count,
			.enabled = now.enabled - reported->readings[i].enabled,
			.running = now.running - reported->readings[i].running,
		};
		counts->true_totals[i] = total - reported->true_totals[i];
		reported->readings[i] = now;
		reported->true_totals[i] = total;
	}
	/* After a problem the events read as never counted, which beats a wrong count. */
	if (modelled_uncore_problem(uncore))
		memset(counts, 0, sizeof(*counts));
}
