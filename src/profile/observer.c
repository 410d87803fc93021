/* SPDX-License-Identifier: MIT */
/*
 * The supervisor's side of profiles and regions: turns the addresses that threads report in their
 * rings into counts by location, and answers their questions about symbols.
 */
#include "profile/observer.h"

#include "profile/generated.h"
#include "shm/ring_profile.h"
#include "shm/shm.h"
#include "symbols/code_history.h"
#include "util/memory.h"

#include <stdlib.h>

#define LINEAGE	   8
#define MAX_OWNERS (2 * SHM_MAX_THREADS)

/* Counts that are not yet in the profile, since the program may still ask to zero them. */
struct pending_counts {
	struct count_table located;
	struct generated_counts generated;
	uint64_t totals[EXECUTION_KINDS]; /* only of the kinds that the engine's totals lack */
};

/* A process is kept after its end only if it has generated code to name. */
struct profiled_process {
	struct code_history history;
	int pids[LINEAGE]; /* its own, then those that it may have inherited generated code from */
	struct generated_counts generated;
	struct pending_counts
		ended; /* of threads that ended early, since the last of its zeroings */
	uint64_t zeroings;
	struct profiled_process *older;
};

struct profiled_thread {
	struct profiled_process *process;
	uint64_t number; /* its index among the owners */
	struct pending_counts counts;
	bool ended_early;
	uint64_t zeroings; /* of its process by then */
};

/* The last look-up, which nearly always holds for the next instruction too. */
struct lookup_cache {
	struct profiled_thread *thread;
	struct spill_file *spill;
	struct code_span span;
	uint32_t epoch;
	uint64_t *counts; /* for generated code, the caller finds these */
	struct code_span mapped;
	const struct code_mapping *mapping;
};

struct observer {
	struct profile *profile;
	size_t width;		/* its events, or 0 */
	struct names own_names; /* without a profile */
	struct binaries binaries;
	struct profiled_process *newest; /* of those that have ended */
	struct profiled_thread **owners; /* by the number that a batch of reports carries */
	time_t started;
	struct spill_file spill;
	uint64_t weights[EXECUTION_KINDS][PROFILE_EVENTS];
	bool wanted[EXECUTION_KINDS];
};

/* Every load is reported as coming from the first level, so one from elsewhere takes that back. */
static void set_weights(struct observer *observer)
{
	for (size_t event = 0; event < observer->width; event++) {
		const uint64_t *weights = observer->profile->events[event].weights;

		for (size_t kind = 0; kind < EXECUTION_KINDS; kind++) {
			uint64_t weight = weights[kind];

			if (kind > PMUKIT_WORK_LOADS_FROM_L1 &&
			    kind <= PMUKIT_WORK_LOADS_FROM_MEMORY)
				weight -= weights[PMUKIT_WORK_LOADS_FROM_L1];
			observer->weights[kind][event] = weight;
			observer->wanted[kind] |= weight != 0;
		}
	}
}

struct observer *observer_new(struct profile *profile, struct globs toggles)
{
	struct observer *observer = memory_zeroed(1, sizeof(*observer));

	observer->profile = profile;
	observer->binaries = (struct binaries){
		.names = profile ? &profile->names : &observer->own_names,
		.toggles = toggles,
		.wants_lines = profile != NULL,
	};
	observer->owners = memory_zeroed(MAX_OWNERS, sizeof(struct profiled_thread *));
	observer->started = time(NULL);
	if (profile) {
		observer->width = profile->lines.width = profile->nr_events;
		set_weights(observer);
	}
	return observer;
}

bool observer_takes_runs(const struct observer *observer)
{
	for (size_t kind = PMUKIT_WORK_INSTRUCTIONS + 1; kind <= PMUKIT_WORK_FP_LAST; kind++)
		if (observer->wanted[kind])
			return false;
	return !observer->wanted[EXECUTION_READS] && !observer->wanted[EXECUTION_WRITES];
}

bool observer_takes_rounds(const struct observer *observer)
{
	return observer->wanted[EXECUTION_ROUNDS] || observer->wanted[EXECUTION_READS] ||
	       observer->wanted[EXECUTION_WRITES];
}

void observer_free(struct observer *observer)
{
	if (!observer)
		return;
	for (struct profiled_process *process = observer->newest, *older; process;
	     process = older) {
		older = process->older;
		generated_free(&process->generated);
		free(process);
	}
	if (observer->spill.file)
		fclose(observer->spill.file);
	binaries_free(&observer->binaries);
	names_free(&observer->own_names);
	free(observer->owners);
	free(observer);
}

static struct pending_counts no_counts(const struct observer *observer)
{
	return (struct pending_counts){ .located.width = observer->width,
					.generated.recent.width = observer->width };
}

static void forget(struct pending_counts *counts)
{
	count_table_free(&counts->located);
	generated_free(&counts->generated);
	memset(counts->totals, 0, sizeof(counts->totals));
}

static void move_counts(struct observer *observer, struct pending_counts *to,
			struct pending_counts *from)
{
	count_table_move(&to->located, &from->located);
	generated_move(&to->generated, &from->generated, &observer->spill);
	for (size_t kind = EXECUTION_ROUNDS; kind < EXECUTION_KINDS; kind++)
		to->totals[kind] += from->totals[kind];
	forget(from);
}

static void keep(struct observer *observer, struct profiled_process *process,
		 struct pending_counts *counts)
{
	if (!observer->profile)
		return;
	count_table_move(&observer->profile->lines, &counts->located);
	generated_move(&process->generated, &counts->generated, &observer->spill);
	for (size_t kind = EXECUTION_ROUNDS; kind < EXECUTION_KINDS; kind++)
		observer->profile->work[kind] += counts->totals[kind];
	forget(counts);
}

static void catch_up(struct profiled_process *process, uint64_t zeroings)
{
	if (zeroings <= process->zeroings)
		return;
	process->zeroings = zeroings;
	forget(&process->ended);
}

static void start_process(const struct observer *observer, const struct ring_entry *entry)
{
	const struct profiled_process *parent = entry->parent ? entry->parent->user : NULL;
	struct profiled_process *process = memory_zeroed(1, sizeof(*process));

	if (parent) {
		code_history_copy(&process->history, &parent->history);
		memcpy(process->pids + 1, parent->pids, (LINEAGE - 1) * sizeof(*parent->pids));
	}
	process->generated.recent.width = observer->width;
	process->ended = no_counts(observer);
	entry->process->user = process;
}

static void end_process(struct observer *observer, struct profiled_process *process)
{
	keep(observer, process, &process->ended);
	code_history_free(&process->history);
	if (!generated_retire(&process->generated, &observer->spill)) {
		free(process);
		return;
	}
	process->older = observer->newest;
	observer->newest = process;
}

static void start_thread(const struct observer *observer, const struct ring_entry *entry)
{
	struct profiled_thread *thread = memory_zeroed(1, sizeof(*thread));

	thread->process = entry->process->user;
	thread->process->pids[0] = entry->process->inside_pid;
	thread->counts = no_counts(observer);
	entry->thread->user = thread;
}

static void disown(struct observer *observer, const struct profiled_thread *thread)
{
	if (observer->owners[thread->number] == thread)
		observer->owners[thread->number] = NULL;
}

static void end_thread(struct observer *observer, struct profiled_thread *thread)
{
	struct profiled_process *process = thread->process;

	if (!thread->ended_early)
		keep(observer, process, &thread->counts);
	else if (thread->zeroings == process->zeroings)
		move_counts(observer, &process->ended, &thread->counts);
	forget(&thread->counts);
	disown(observer, thread);
	free(thread);
}

static void take_mapping(struct observer *observer, const struct ring_entry *entry)
{
	const struct mapping *mapping = entry->body;
	struct profiled_process *process = entry->process->user;

	if (!mapping->is_code)
		return;
	code_history_map(&process->history,
			 &(struct code_mapping){
				 .span = { mapping->start, mapping->end },
				 .bias = mapping_bias(mapping),
				 .epoch = mapping->epoch,
				 .binary = binaries_add(&observer->binaries,
							entry->process->outside_pid, mapping),
			 });
}

static void seek(struct lookup_cache *cache, uint64_t address, uint32_t epoch)
{
	struct profiled_thread *thread = cache->thread;
	struct code_span *span = &cache->span;
	struct location location;
	uint64_t bias;

	if (epoch != cache->epoch || !span_holds(cache->mapped, address))
		cache->mapping = code_history_find(&thread->process->history, address, epoch,
						   &cache->mapped);
	cache->epoch = epoch;
	if (!cache->mapping) {
		*span = cache->mapped;
		return;
	}
	bias = cache->mapping->bias;
	location = binary_locate(cache->mapping->binary, address - bias, span);
	span_narrow(span, cache->mapped.start - bias, cache->mapped.end - bias);
	*span = (struct code_span){ span->start + bias, span->end + bias };
	cache->counts = count_table_at(&thread->counts.located, location);
}

static inline void move_to(struct lookup_cache *cache, uint64_t address, uint32_t epoch)
{
	if (!span_holds(cache->span, address) || epoch != cache->epoch)
		seek(cache, address, epoch);
}

static bool is_wanted(const struct observer *observer, unsigned int kind)
{
	return kind < EXECUTION_KINDS && observer->wanted[kind];
}

static inline void count(const struct observer *observer, const struct lookup_cache *cache,
			 unsigned int kind, uint64_t times)
{
	for (size_t event = 0, width = observer->width; event < width; event++)
		cache->counts[event] += times * observer->weights[kind][event];
}

/* Return: those of @starts that lie in the same location as the first, where @cache is left. */
static uint64_t first_location(struct lookup_cache *cache, const struct execution *ran,
			       uint64_t starts)
{
	uint64_t reach;

	move_to(cache, ran->pc + (unsigned int)__builtin_ctzll(starts), ran->epoch);
	reach = cache->span.end - ran->pc;
	return reach < 64 ? starts & ((UINT64_C(1) << reach) - 1) : starts;
}

/* Adds one run of generated code to a single row, which holds for each of its instructions. */
static void move_to_run(struct lookup_cache *cache, uint64_t pc, uint64_t starts)
{
	cache->counts = generated_at(&cache->thread->counts.generated, cache->spill, pc, starts);
}

static void take_execution(const struct observer *observer, struct lookup_cache *cache,
			   struct execution ran)
{
	for (uint64_t rest = ran.starts; rest;) {
		uint64_t here = first_location(cache, &ran, rest) | (rest & -rest);
		uint64_t times = (uint64_t)ran.times;

		if (cache->mapping)
			times *= (uint64_t)__builtin_popcountll(here);
		else
			move_to_run(cache, ran.pc, here);
		for (unsigned int kinds = ran.kinds; kinds; kinds &= kinds - 1)
			count(observer, cache, (unsigned int)__builtin_ctz(kinds), times);
		if (ran.rare_kind)
			count(observer, cache, ran.rare_kind, times);
		rest -= here;
	}
	cache->thread->counts.totals[ran.rare_kind] += (uint64_t)ran.times;
}

static void take_executions(const struct observer *observer, struct lookup_cache *cache,
			    const struct execution *executions, size_t size)
{
	unsigned int wanted = 0;

	for (unsigned int kind = 0; kind < PMUKIT_WORK_FP_FIRST; kind++)
		wanted |= (unsigned int)observer->wanted[kind] << kind;
	for (size_t i = 0; i < size / sizeof(*executions); i++) {
		struct execution ran = executions[i];

		ran.kinds &= (uint16_t)wanted;
		if (!is_wanted(observer, ran.rare_kind))
			ran.rare_kind = 0;
		if (ran.kinds || ran.rare_kind)
			take_execution(observer, cache, ran);
	}
}

static void take_misses(const struct observer *observer, struct lookup_cache *cache,
			const struct ring_miss *misses, size_t size)
{
	for (size_t i = 0; i < size / sizeof(*misses); i++) {
		struct ring_miss miss = misses[i];
		unsigned int kind = miss.what % (1 << RING_MISS_KIND_BITS);

		if (!is_wanted(observer, kind))
			continue;
		move_to(cache, miss.what >> RING_MISS_KIND_BITS, miss.epoch);
		if (!cache->mapping)
			move_to_run(cache, miss.what >> RING_MISS_KIND_BITS, 1);
		count(observer, cache, kind, miss.times);
	}
}

static void take_zeroings(struct profiled_thread *thread, uint32_t kind, uint64_t zeroings)
{
	catch_up(thread->process, zeroings);
	thread->zeroings = zeroings;
	if (kind == RING_ZERO)
		forget(&thread->counts);
	else
		thread->ended_early = true;
}

static void take_batch(struct observer *observer, const struct ring_entry *entry)
{
	const struct ring_batch *batch = entry->body;
	struct lookup_cache cache = { .spill = &observer->spill };
	uint64_t owner;

	if (entry->size < sizeof(*batch))
		return;
	owner = batch->owner % MAX_OWNERS;
	cache.thread = observer->owners[owner];
	if (entry->kind == RING_OWNER) {
		disown(observer, entry->thread->user);
		observer->owners[owner] = entry->thread->user;
		observer->owners[owner]->number = owner;
	} else if (cache.thread && entry->kind == RING_EXECUTIONS) {
		take_executions(observer, &cache, (const struct execution *)batch->items,
				entry->size - sizeof(*batch));
	} else if (cache.thread && entry->kind == RING_MISSES) {
		take_misses(observer, &cache, (const struct ring_miss *)batch->items,
			    entry->size - sizeof(*batch));
	} else if (cache.thread && entry->size > sizeof(*batch)) {
		take_zeroings(cache.thread, entry->kind, batch->items[0]);
	}
}

static void answer_toggles(const struct ring_entry *entry)
{
	const struct profiled_process *process = entry->process->user;
	const struct ring_range *range = entry->body;
	size_t count;

	if (entry->size != sizeof(*range))
		return;
	count = code_history_toggles(&process->history,
				     (struct code_span){ range->start, range->end }, entry->reply,
				     RING_MAX_TOGGLES);
	*entry->reply_size = (uint32_t)(count * sizeof(uint64_t));
}

static void take_from_thread(struct observer *observer, const struct ring_entry *entry)
{
	struct profiled_thread *thread = entry->thread->user;

	switch (entry->kind) {
	case RING_THREAD_END:
		end_thread(observer, thread);
		break;
	case RING_MAPPING:
		take_mapping(observer, entry);
		break;
	case RING_OWNER:
	case RING_EXECUTIONS:
	case RING_MISSES:
	case RING_ZERO:
	case RING_ENDED_EARLY:
		take_batch(observer, entry);
		break;
	case RING_WANTED_KINDS:
		memcpy(entry->reply, observer->wanted, sizeof(bool[PMUKIT_WORK_KINDS]));
		*entry->reply_size = sizeof(bool[PMUKIT_WORK_KINDS]);
		break;
	case RING_TOGGLES:
		answer_toggles(entry);
		break;
	default:
		break;
	}
}

void observer_take(void *observer, const struct ring_entry *entry)
{
	if (entry->kind == RING_PROCESS_START)
		start_process(observer, entry);
	else if (entry->kind == RING_PROCESS_END)
		end_process(observer, entry->process->user);
	else if (entry->kind == RING_THREAD_START)
		start_thread(observer, entry);
	else if (entry->thread && entry->thread->user)
		take_from_thread(observer, entry);
}

void observer_name_generated_code(struct observer *observer)
{
	for (const struct profiled_process *process = observer->newest; process;
	     process = process->older)
		generated_name(&process->generated, &observer->spill, process->pids, LINEAGE,
			       observer->started, observer->profile);
}
