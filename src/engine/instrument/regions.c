/* SPDX-License-Identifier: MIT */
/*
 * Regions: toggle functions, and the requests of callgrind.h and cachegrind.h. Outside a region a
 * thread runs the same code, but GS points at idle counters that nobody reads. So entering and
 * leaving take no accumulating and no translation. The shadow stack says where a toggle function
 * ends.
 */
#include "engine/instrument/regions.h"

#include "engine/instrument/timing.h"
#include "engine/linux/process.h"
#include "engine/sparse_counters.h"
#include "engine/translate/builder.h"

#include <asm/prctl.h>

enum client_request {
	RUNNING_ON_VALGRIND = 0x1001,
	CACHEGRIND_START = 0x43470000,
	CACHEGRIND_STOP,
	CALLGRIND_DUMP = 0x43540000,
	CALLGRIND_ZERO,
	CALLGRIND_TOGGLE,
	CALLGRIND_DUMP_AT,
	CALLGRIND_START,
	CALLGRIND_STOP,
};

#define MAX_DUMP_NAME 4096

static bool must_come_first(const struct path *path, const struct step *step)
{
	struct code_extent extent;

	(void)path;
	if (!engine.options.toggles)
		return false;
	extent = engine.client->extent_at(step->pc);
	return extent.kind == BOUNDARY_TOGGLE && extent.start == step->pc;
}

/* A toggle function calls the dispatcher, unless the thread is already within one. */
static void begin_fragment(struct builder *builder)
{
	uint32_t enter = cache_offset(builder->cold);
	uint8_t *code;

	if (!must_come_first(builder->path, builder->path->steps))
		return;
	start_restore_point(builder, shapes, 0);
	code = emit_load(emit_spill(builder->code, RCX), RCX, SLOT_OUTSIDE);
	code = emit_32(EMIT(code, 0x8d, 0x89), /* lea n(%rcx), %ecx */
		       -shadow_stack_within(builder->path->steps->pc));
	builder->cold = emit_leave(emit_unspill(builder->cold, RCX),
				   exit_code(EXIT_TOGGLE, cache_offset(builder->code)));
	code = emit_jump(EMIT(code, 0xe3, JUMP_BYTES), CONDITION_ALWAYS, enter); /* jrcxz */
	builder->code = emit_unspill(code, RCX);
}

void region_start(struct thread *thread, const struct thread *parent, bool keeps_frames)
{
	sparse_counters_reset_idle(thread->region.idle);
	thread->region.toggled =
		parent && parent->region.toggled && (keeps_frames || !engine.options.as_valgrind);
}

static void switch_counters(struct thread *thread)
{
	struct thread_counters *counters =
		thread_is_counting(thread) ? thread->region.idle : thread->counted;
	const size_t turn_stripes = stripe_slot(TURN_COUNTDOWN, 0) / sizeof(uint64_t);

	memcpy(counters->slots, thread->counters->slots, SLOTS_SHARED);
	memcpy(&counters->slots[turn_stripes], &thread->counters->slots[turn_stripes],
	       STRIPES * sizeof(uint64_t));
	counters->top_frame = thread->counters->top_frame;
	thread->counters = counters;
	if (counters != thread->counted)
		stripes_disarm(counters);
	if (engine.has_fsgsbase)
		__asm__ volatile("wrgsbase %0" : : "r"(counters) : "memory");
	else
		sys(SYS_arch_prctl, ARCH_SET_GS, counters);
}

/* As in Valgrind, nothing is simulated while the process is stopped, and a start is cold. */
const struct instrument_set *region_set(struct thread *thread, const struct instrument_set *usual)
{
	static const struct instrument_set stopped = { .is_stopped = true };

	if (!engine.options.as_valgrind || !thread->process->region.stopped)
		return usual;
	thread->simulation.started = false;
	return &stopped;
}

static bool should_count(const struct thread *thread)
{
	const struct process_region *process = &thread->process->region;
	bool at_first = !engine.options.starts_idle || process->started_counting;
	bool in_function = engine.options.toggles && shadow_stack_in_region(&thread->shadow_stack);

	return !process->stopped && (at_first ^ thread->region.toggled ^ in_function);
}

/* The thread counts from here on, or does not. */
static void before_dispatch(struct thread *thread)
{
	if (should_count(thread) == thread_is_counting(thread))
		return;
	if (thread->started && thread_set(thread)->timed)
		timing_drain(thread);
	countdowns_report(thread);
	engine_lock();
	if (engine.options.call_events)
		shadow_stack_around(thread, switch_counters);
	else
		switch_counters(thread);
	engine_unlock();
}

static bool join(struct instrumentation *instrumentation)
{
	instrumentation->vets_ordinary_steps |= engine.options.toggles;
	return engine.options.regions;
}

const struct instrument regions_instrument = {
	.join = join,
	.must_come_first = must_come_first,
	.begin_fragment = begin_fragment,
	.before_dispatch = before_dispatch,
};

/*
 * Needs the lock. Until they are released, the other threads stand still. Taking up its set again
 * makes each look whether it still counts.
 */
static void hold_others(const struct thread *thread)
{
	if (thread->process->nr_threads == 1)
		return;
	cache_hold_threads();
	for (struct thread *other = engine.threads; other; other = other->next)
		if (other != thread && other->process == thread->process)
			other->wants_switch = true;
}

static void recall_others(const struct thread *thread)
{
	hold_others(thread);
	cache_release_threads();
}

/* Takes the lock, and holds the others. */
static void report_all(struct thread *thread)
{
	countdowns_report(thread);
	engine_lock();
	hold_others(thread);
	totals_report_process(thread->process);
}

static void zero(struct thread *thread)
{
	report_all(thread);
	for (struct thread *owner = engine.threads; owner; owner = owner->next)
		if (owner->process == thread->process && owner->started)
			engine.client->zeroed(thread->client_state, owner->client_state);
	cache_release_threads();
	engine_unlock();
}

/* A name that is too long is cut short, and one that cannot be read is left out. */
static void dump(struct thread *thread, uint64_t name_address)
{
	char name[MAX_DUMP_NAME] = "";

	for (size_t i = 0; name_address && i + 1 < sizeof(name); i++)
		if (guest_read(&name[i], name_address + i, 1) || !name[i])
			break;
	report_all(thread);
	engine.client->dump(thread->client_state, *name ? name : NULL);
	cache_release_threads();
	engine_unlock();
}

/* If the thread starts idle and nothing else could begin a region, a start request does. */
static void start_or_stop(struct thread *thread, bool stop)
{
	struct process_region *process = &thread->process->region;
	bool begins = !stop && engine.options.starts_idle && !engine.options.starts_stopped &&
		      !engine.options.toggles && !process->uses_toggles &&
		      !engine.options.as_valgrind;

	engine_lock();
	process->starts += !stop;
	if (process->stopped != stop || begins > process->started_counting) {
		process->stopped = stop;
		process->started_counting |= begins;
		thread->wants_switch |= engine.options.as_valgrind;
		recall_others(thread);
	}
	engine_unlock();
}

/* If a start request began the region, a toggle shows that it was only meant to warm up. */
static void toggle(struct thread *thread)
{
	struct process_region *process = &thread->process->region;

	thread->region.toggled = !thread->region.toggled;
	process->uses_toggles = true;
	if (!process->started_counting)
		return;
	process->started_counting = false;
	if (process->starts == 1) {
		zero(thread);
		return;
	}
	engine_lock();
	recall_others(thread);
	engine_unlock();
}

void region_serve_request(struct thread *thread, uint64_t pc)
{
	/* rol $3, $13, $61 and $51 of RDI */
	static const char preamble[16] =
		"\x48\xc1\xc7\x03\x48\xc1\xc7\x0d\x48\xc1\xc7\x3d\x48\xc1\xc7\x33";
	char before[sizeof(preamble)];
	uint64_t request, argument = 0;

	if (guest_read(before, pc - sizeof(before), sizeof(before)) ||
	    memcmp(before, preamble, sizeof(before)) != 0 ||
	    guest_read(&request, thread->registers.gpr[RAX], sizeof(request)))
		return;
	/* Each of Valgrind's tools hears only its own requests, and Callgrind is the one that
	 * dumps. */
	if (engine.options.as_valgrind &&
	    request >> 16 == (engine.options.dumps ? CACHEGRIND_START : CALLGRIND_DUMP) >> 16)
		return;
	if (request == CALLGRIND_START || request == CACHEGRIND_START)
		start_or_stop(thread, false);
	else if (request == CALLGRIND_STOP || request == CACHEGRIND_STOP)
		start_or_stop(thread, true);
	else if (request == CALLGRIND_TOGGLE)
		toggle(thread);
	else if (request == CALLGRIND_ZERO)
		zero(thread);
	else if (request == RUNNING_ON_VALGRIND && engine.options.as_valgrind)
		thread->registers.gpr[RDX] = 1;
	if (request == CALLGRIND_DUMP_AT)
		guest_read(&argument, thread->registers.gpr[RAX] + sizeof(request),
			   sizeof(argument));
	if ((request == CALLGRIND_DUMP || request == CALLGRIND_DUMP_AT) && engine.options.dumps)
		dump(thread, argument);
}
