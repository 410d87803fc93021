/* SPDX-License-Identifier: MIT */
/* Instrument sets: makes each one's table of hooks, and moves threads from one set to another. */
#include "engine/overhead.h"
#include "engine/translate/path.h"

#include <string.h>

/* A counter in memory can be raised only every few cycles, so short loops are unrolled. */
#define UNROLL_STEPS 32

/* In the order in which their hooks are called. */
static const struct instrument *const instruments[INSTRUMENTS] = {
	&counters_instrument,	  &attribution_instrument,    &timing_instrument,
	&long_repeats_instrument, &countdowns_instrument,     &simulation_instrument,
	&safepoints_instrument,	  &regions_instrument,	      &shadow_stack_instrument,
	&rounds_instrument,	  &running_totals_instrument, &breakpoints_instrument,
	&preemption_instrument,
};

static struct instrumentation known[MAX_INSTRUMENT_SETS];

/* Copies each of @instrument's hooks to the first of @tables that lacks that hook. */
static void add_hooks(struct instrument *tables, const struct instrument *instrument)
{
	typedef void (*__attribute__((may_alias)) hook)(void);
	const size_t nr_hooks = sizeof(*instrument) / sizeof(hook);

	for (size_t i = 0; i < nr_hooks; i++) {
		hook *vacant = (hook *)tables + i;

		while (*vacant)
			vacant += nr_hooks;
		*vacant = ((const hook *)instrument)[i];
	}
}

/* The one that ends turns looks at no restore point, though it has such hooks. */
static bool reads_points(const struct instrument *instrument)
{
	return instrument != &preemption_instrument &&
	       (instrument->abandon || instrument->end_fragment || instrument->entry_check_failed ||
		instrument->prepare_instruction || instrument->restore_point ||
		instrument->before_instruction);
}

const struct instrumentation *instrumentation_for(const struct instrument_set *set)
{
	struct instrumentation *made;
	bool only_counts = true;

	for (uint32_t i = 0; i < cache.nr_sets; i++)
		if (!memcmp(&known[i].set, set, sizeof(*set)))
			return &known[i];
	if (cache.nr_sets == MAX_INSTRUMENT_SETS)
		engine_fail("more than 128 different sets of instruments were asked for");
	made = &known[cache.nr_sets];
	*made = (struct instrumentation){
		.set = *set,
		.index = (uint8_t)cache.nr_sets,
		.max_steps = PATH_MAX_STEPS,
		.max_cost = PATH_MAX_COST,
		.unroll_steps = UNROLL_STEPS,
		.inlines_calls = true,
	};
	for (size_t i = 0; i < INSTRUMENTS; i++) {
		if (instruments[i]->join && !instruments[i]->join(made))
			continue;
		add_hooks(made->hooks, instruments[i]);
		only_counts &= instruments[i] == &counters_instrument;
		made->reads_points |= reads_points(instruments[i]);
	}
	/* The first side_exit() is the counters', which have none in a block. */
	made->adds_to_block_exits = made->hooks->leave || made->hooks[1].side_exit;
	if (made->hooks[1].prepare_instruction || made->hooks[1].restore_point ||
	    made->hooks[1].before_instruction || made->hooks[1].leave || made->hooks[2].side_exit)
		made->hooks->simple_steps = NULL;
	cache_add_set();
	if (!made->index && only_counts && engine.options.only_instructions &&
	    !engine.options.marks_overhead)
		cache_start_tallying();
	return made;
}

const struct instrumentation *instrumentation_at(uint32_t index)
{
	return &known[index];
}

void instrumentation_shorten(uint32_t index, uint16_t steps)
{
	known[index].max_steps = (uint16_t)MIN(known[index].max_steps, steps);
	known[index].unroll_steps = (uint16_t)MIN(known[index].unroll_steps, steps);
}

unsigned int engine_nr_sets(void)
{
	return cache.nr_sets;
}

/* Spares each later total the scan of traces that are older than the thread's set. */
static void skip_older_traces(struct thread *thread)
{
	uint32_t first = cache.first_trace[thread->instrumentation->index];

	if (first > thread->counted->first_trace)
		totals_accumulate(thread);
	thread->counted->first_trace = first;
}

void thread_switch_set(struct thread *thread)
{
	overhead_begin(thread);
	countdowns_report(thread);
	engine_lock();
	thread->started = true;
	thread->instrumentation = instrumentation_for(
		region_set(thread, thread->has_own_set ? &thread->own_set : &engine.common_set));
	skip_older_traces(thread);
	simulation_switch_set(thread);
	thread->common_set_changes = engine.common_set_changes;
	thread->wants_switch = false;
	countdowns_start(thread);
	engine.client->instruments_changed(thread->client_state);
	engine_unlock();
}

void engine_change_instruments(bool (*change)(struct instrument_set *set, void *context),
			       void *context)
{
	struct thread *thread = thread_current();
	struct instrument_set set;

	engine_lock();
	set = engine.common_set;
	if (change(&set, context)) {
		engine.common_set = set;
		engine.common_set_changes++;
		cache_recall_threads();
	}
	engine_unlock();
	while (thread_must_switch_set(thread))
		thread_switch_set(thread);
}

void engine_expect_instruments(const struct instrument_set *set)
{
	instrumentation_for(set);
}

void engine_use_instruments(const struct instrument_set *set)
{
	struct thread *thread = thread_current();

	if (set)
		thread->own_set = *set;
	thread->has_own_set = set;
	thread->wants_switch = true;
}
