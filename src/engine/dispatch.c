/* SPDX-License-Identifier: MIT */
/* The dispatcher: each thread's loop that finds or makes a fragment, runs it, serves its exit. */
#include "engine/fork_hints.h"
#include "engine/instrument/attribution.h"
#include "engine/instrument/counters.h"
#include "engine/instrument/system_calls.h"
#include "engine/instrument/timing.h"
#include "engine/linux/file_watch.h"
#include "engine/linux/syscall.h"
#include "engine/linux/userfaultfd.h"
#include "engine/overhead.h"
#include "engine/share/late_links.h"
#include "engine/share/sources.h"
#include "engine/translate/check_site.h"
#include "engine/translate/path.h"
#include "engine/translate/tally.h"

#include <linux/sched.h>

/* How the thread came to its pc, so that this way can be linked. */
struct arrival {
	uint32_t exit;
	uint32_t generation;
	bool indirect;
};

/* What remains to be done once the thread is no longer busy. */
struct pending_action {
	struct shape shape;
	struct fragment *stale;
	enum exit_reason reason;
	uint32_t check_site;
};

#define MAX_BLOCKS_AHEAD 16

static struct path path;

/* Those that a fragment has, or none for NULL. One that replaces it gets them too. */
static unsigned int entrances_of(const struct fragment *fragment)
{
	if (!fragment)
		return 0;
	return (fragment->has_indirect_entry ? ENTERED_INDIRECTLY : 0U) |
	       (fragment->tallies && fragment->call_entry ? ENTERED_BY_CALL : 0U);
}

static unsigned int entrance_by(uint32_t exit)
{
	return exit && cache.exits[exit].form == EXIT_BY_CALL ? ENTERED_BY_CALL : 0;
}

static struct fragment *make_trace(struct thread *thread, struct fragment *head,
				   unsigned int entrances)
{
	path_start(&path, FRAGMENT_TRACE, thread);
	if (!path_select_trace(&path, thread, head))
		return NULL;
	return path_translate(&path, entrances, head->profile);
}

/* Replaces a hot block by a trace, unless that would mean waiting. The caller is busy. */
static void promote(struct thread *thread, struct fragment *block)
{
	overhead_begin(thread);
	if (!block->live || !engine_try_lock())
		return;
	if (block->live && cache_has_room())
		make_trace(thread, block, entrances_of(block));
	engine_unlock();
}

static struct fragment *find(const struct thread *thread, bool step)
{
	return cache_find(thread->registers.pc, thread->instrumentation->index, step);
}

static struct fragment *translate_path(struct thread *thread, unsigned int entrances)
{
	struct fragment *fragment = path_translate(&path, entrances, 0);

	if (!fragment->tallies)
		counters_arm(thread, fragment, true); /* or its first entry check would fail */
	return fragment;
}

/* Tallying blocks check no code. */
static bool must_end_tallying(void)
{
	return path_tallies(&path) && path.has_volatile;
}

/*
 * Translates the blocks that very likely follow the path's, on its page. Coming back for each would
 * cost as much again, above all since the CPU is slow to fetch code just after it was written.
 */
static void translate_successors(struct thread *thread)
{
	struct likely_successor pending[MAX_BLOCKS_AHEAD + 2];
	unsigned int nr_pending = path_likely_successors(&path, 0, pending);
	struct fetch_fault fault;

	for (int left = MAX_BLOCKS_AHEAD; nr_pending && left && cache_has_room();) {
		const struct likely_successor next = pending[--nr_pending];
		struct fragment *fragment;

		if (cache_find(next.pc, thread->instrumentation->index, false))
			continue;
		overhead_split(thread);
		path_start(&path, FRAGMENT_BLOCK, thread);
		if (!path_select_block(&path, next.pc, &fault) || must_end_tallying())
			continue;
		fragment = translate_path(thread,
					  next.exit ? entrance_by(next.exit) : ENTERED_INDIRECTLY);
		if (next.exit && cache.exits[next.exit].target == next.pc)
			cache_link(next.exit, fragment);
		nr_pending += path_likely_successors(&path, next.doubt, &pending[nr_pending]);
		left--;
	}
}

static struct fragment *find_or_translate(struct thread *thread, bool step, unsigned int entrances,
					  const struct code_copy *copy, struct fetch_fault *fault)
{
	struct fragment *fragment = find(thread, step);

	if (fragment && (!(entrances & ENTERED_INDIRECTLY) || fragment->has_indirect_entry))
		return fragment;
	entrances |= entrances_of(fragment);
	if (!cache_has_room()) {
		cache_flush();
	} else if (fragment && fragment->kind == FRAGMENT_TRACE) {
		fragment = make_trace(thread, fragment, entrances);
		if (fragment)
			return fragment;
	}
	for (;; cache_end_tallying()) {
		path_start(&path, step ? FRAGMENT_STEP : FRAGMENT_BLOCK, thread);
		path.copy = copy;
		if (!path_select_block(&path, thread->registers.pc, fault))
			return NULL;
		if (!must_end_tallying())
			break;
	}
	fragment = translate_path(thread, entrances);
	if (!step && !copy)
		translate_successors(thread);
	return fragment;
}

struct fragment *dispatch_translate_ahead(struct thread *thread, struct fork_hint hint)
{
	struct fragment *fragment;
	struct fetch_fault fault;

	sources_wake(hint.pc);
	fragment = cache_find(hint.pc, hint.set, false);
	if (fragment &&
	    (!hint.is_indirect || fragment->has_indirect_entry || fragment->kind == FRAGMENT_TRACE))
		return fragment;
	if (!cache_has_room())
		return NULL;
	path_start(&path, FRAGMENT_BLOCK, thread);
	path.instrumentation = instrumentation_at(hint.set);
	if (!path_select_block(&path, hint.pc, &fault) || must_end_tallying())
		return NULL;
	return path_translate(&path, hint.is_indirect ? ENTERED_INDIRECTLY : 0, 0);
}

/* Return: the fragment for the thread's pc, with the thread busy; or NULL after a fault. */
static struct fragment *acquire(struct thread *thread, const struct arrival *arrival, bool step)
{
	bool indirect_entry = arrival->indirect && !step;
	struct fetch_fault fault;
	struct fragment *fragment;
	unsigned int entrances = indirect_entry ? ENTERED_INDIRECTLY : 0;
	struct code_copy copy;

	if (step || (!arrival->exit && !arrival->indirect)) {
		thread->busy = true;
		fragment = cache.recalling ? NULL : find(thread, step);
		if (fragment)
			return fragment;
		thread->busy = false;
	}
	overhead_fetch(thread, thread->registers.pc);
	overhead_begin(thread);
	engine_lock();
	sources_wake(thread->registers.pc);
	if (!step && arrival->generation == cache.generation)
		entrances |= entrance_by(arrival->exit);
	fragment = find_or_translate(thread, step, entrances, NULL, &fault);
	while (!fragment && fault.needs_copy &&
	       userfaultfd_copy(&copy, thread->registers.pc, fault.address))
		fragment = find_or_translate(thread, step, entrances, &copy, &fault);
	if (fragment && arrival->exit && arrival->generation == cache.generation && !step &&
	    late_links_is_due(arrival->exit))
		cache_link(arrival->exit, fragment);
	if (fork_hints_left && !step)
		fork_hints_leave((struct fork_hint){ thread->registers.pc, arrival->exit,
						     indirect_entry,
						     thread->instrumentation->index });
	atomic_store_explicit(&thread->busy, fragment != NULL, memory_order_relaxed);
	engine_unlock();
	if (!fragment && !syscall_emulate_vsyscall(thread))
		signal_raise_fetch_fault(thread, fault.address, fault.mapped_executable);
	return fragment;
}

static void unspill(struct thread *thread, unsigned int registers)
{
	for (; registers; registers &= registers - 1)
		thread->registers.gpr[__builtin_ctz(registers)] =
			thread->counters->slots[__builtin_ctz(registers)];
}

/* A check of the program's code faulted, so the code is gone. Fetching it raises the true fault. */
static void undo_check(struct thread *thread)
{
	const uint64_t low_status = 0xd5, overflow = 0x800;
	uint64_t saved = *thread_slot(thread, SLOT_FLAGS);

	unspill(thread, 1U << RAX);
	thread->registers.flags &= ~(low_status | overflow);
	thread->registers.flags |= (saved >> 8 & low_status) | (saved & 1 ? overflow : 0);
}

/* The thread abandons its fragment at @offset: its registers, counts and pc are put right. */
static void leave_within(struct thread *thread, uint32_t offset, struct pending_action *action)
{
	uint64_t correction[PMUKIT_WORK_KINDS] = { 0 };
	struct code_position position;

	if (!locate(offset, &position))
		engine_fail_at("translated code stopped outside any instruction", offset);
	action->shape = *position.shape;
	if (position.fragment->tallies)
		tally_abandon(thread, &position, correction);
	else
		counters_correct(thread, &position, correction);
	unspill(thread, unloaded_registers(position.point->flags));
	if (action->reason == EXIT_SIGNAL && !position.at_start) {
		unsigned int shifted = shape_implied_base(&action->shape);

		unspill(thread, position.point->spilled);
		if (shifted != NO_REGISTER)
			thread->registers.gpr[shifted] -= *thread_slot(thread, SLOT_GUEST_GS);
		if (position.point->flags & POINT_CHECK) {
			undo_check(thread);
			action->reason = EXIT_STALE;
		}
	}
	CALL_HOOKS(thread->instrumentation, abandon, thread, &position, correction);
	thread->registers.pc = position.pc;
	if (action->reason == EXIT_EMULATE)
		simulation_fetch(thread, position.pc, &action->shape, position_steps(&position));
	action->stale = position.fragment;
}

/* Every thread comes here for code that is new to it, so this is not marked as overhead. */
static void serve_entry_check(struct thread *thread, struct fragment *fragment)
{
	overhead_fetch(thread, fragment->pc);
	if (fragment->kind == FRAGMENT_BLOCK && counters_were_unarmed(thread->counters, fragment))
		counters_arm_followers(thread, fragment);
	counters_activate(thread, fragment);
	CALL_HOOKS(thread->instrumentation, entry_check_failed, thread, fragment);
	if (counters_arm(thread, fragment, false) && fragment->kind == FRAGMENT_BLOCK)
		promote(thread, fragment);
}

static inline __attribute__((always_inline)) uint32_t enter(struct thread *thread, uint32_t offset)
{
	overhead_end(thread);
	return engine_enter(thread, cache.base + offset);
}

/* No call of ours may be pending while translated code runs: see engine_enter(). */
static inline __attribute__((always_inline)) void run(struct thread *thread,
						      const struct fragment *first,
						      struct arrival *arrival,
						      struct pending_action *action)
{
	const bool simulates = set_simulates(thread_set(thread));
	uint32_t code, number;

	thread->counters->slots[R11] = thread->registers.gpr[R11]; /* see translate/spill.c */
	if (first->tallies)
		tally_enter(thread);
	if (simulates)
		simulation_enter(thread);
	code = enter(thread, first->entry);
	for (;;) {
		struct fragment *fragment;

		action->reason = code % (1U << EXIT_REASON_BITS);
		number = code >> EXIT_REASON_BITS;
		if (action->reason == EXIT_FRAMES) {
			code = enter(thread, shadow_stack_serve(thread, number));
			continue;
		}
		if (action->reason != EXIT_ENTRY_CHECK)
			break;
		fragment = &cache.fragments[number];
		serve_entry_check(thread, fragment);
		number = fragment->entry + fragment->after_entry_check;
		/* Linked code might never leave, so a thread that changes sets does so here. */
		if ((thread->wants_switch || thread->is_stepped || thread->nears_stop) &&
		    fragment->kind != FRAGMENT_STEP)
			break;
		code = enter(thread, number);
	}
	thread->flags_clobbered = false;
	*arrival = (struct arrival){ .generation = cache.generation };
	switch (action->reason) {
	case EXIT_LINK:
		arrival->exit = cache.exits[number].site ? number : 0;
		thread->registers.pc = cache.exits[number].target;
		break;
	case EXIT_LOOKUP:
		arrival->indirect = true;
		thread->registers.pc = thread->registers.gpr[R11];
		if (thread->registers.pc == DIVERTED_TARGET)
			thread->registers.pc = shadow_stack_true_target(thread);
		unspill(thread, 1U << RCX | 1U << R11);
		break;
	case EXIT_SYSCALL:
		action->shape = shapes[cache.exits[number].stub];
		/* The countdowns may move the call, with its cost, to an interval of its own. */
		if (thread_set(thread)->timed)
			action->shape.cost = timing_cost_of_call(thread);
		thread->registers.pc = cache.exits[number].target;
		break;
	case EXIT_ENTRY_CHECK:
		leave_within(thread, number - 1, action);
		thread->flags_clobbered =
			action->shape.flags & (SHAPE_SETS_FLAGS | SHAPE_COMPARES_MEMORY);
		break;
	case EXIT_CHECK_SITE:
		action->check_site = number;
		leave_within(thread, check_site_offset(number), action);
		break;
	default:
		leave_within(thread, number, action);
	}
	if (first->tallies && action->reason <= EXIT_SYSCALL)
		tally_leave(thread);
	if (simulates && action->reason <= EXIT_SYSCALL)
		simulation_leave(thread);
	if (action->reason == EXIT_SYSCALL && thread_set(thread)->nr_countdowns)
		countdowns_reach_call(thread, &action->shape);
	else if (thread->countdowns.tracing)
		countdowns_report(thread);
	atomic_store_explicit(&thread->busy, false, memory_order_release);
}

/* Counts an instruction that no counter stands for, or with a negative @sign takes it back. */
static void charge(struct thread *thread, uint64_t pc, const struct shape *shape, int64_t sign)
{
	uint64_t work[PMUKIT_WORK_KINDS] = { 0 };

	shape_add_work(shape, sign, work);
	engine_lock();
	counters_adjust(thread->counters, work);
	if (engine.options.attributes && thread_is_counting(thread))
		attribute_one(thread, pc, shape, sign);
	engine_unlock();
	if (engine.options.repeatable.on)
		turns_add_instructions(thread, sign);
	if (sign > 0)
		countdowns_add_emulated(thread, pc, shape, work);
	else
		countdowns_postpone_call(thread);
}

static void hit_breakpoint(struct thread *thread)
{
	thread->registers.flags |= FLAG_RESUME;
	engine.client->breakpoint(thread->client_state, thread->registers.pc);
}

/* Return: whether the last instruction that was entered has retired. */
static bool run_action(struct thread *thread, const struct pending_action *action,
		       uint32_t generation)
{
	uint64_t pc = thread->registers.pc;
	const bool counts_calls = engine.options.system_calls || engine.options.system_time_ns;
	struct system_call_clocks clocks = { 0 };
	enum syscall_outcome outcome;

	switch (action->reason) {
	case EXIT_SYSCALL:
		if (counts_calls)
			clocks = system_call_begin(thread, pc - action->shape.length);
		overhead_end(thread);
		atomic_store_explicit(&thread->in_call, true, memory_order_release);
		outcome = action->shape.flags & SHAPE_CALLS_32 ? syscall_handle_32(thread)
							       : syscall_handle(thread);
		atomic_store_explicit(&thread->in_call, false, memory_order_relaxed);
		if (counts_calls)
			system_call_end(thread, pc - action->shape.length, clocks,
					outcome != SYSCALL_POSTPONED);
		if (outcome != SYSCALL_POSTPONED && thread->countdowns.withheld.shape)
			countdowns_release_call(thread);
		if (outcome != SYSCALL_DONE)
			thread->registers.pc -= action->shape.length;
		if (outcome == SYSCALL_POSTPONED)
			charge(thread, thread->registers.pc, &action->shape, -1);
		file_watch_poll();
		return false; /* the kernel returns without a single-step trap */
	case EXIT_EMULATE:
		if (!emulate(thread, &action->shape))
			return false;
		simulation_add_emulated(thread, pc, &action->shape);
		charge(thread, pc, &action->shape, 1);
		return true;
	case EXIT_TOGGLE:
		shadow_stack_enter_region(thread);
		return false;
	case EXIT_BREAKPOINT:
		hit_breakpoint(thread);
		return false;
	case EXIT_KEYS:
		thread->keys.stepping = true;
		return false;
	case EXIT_STALE:
	case EXIT_CHECK_SITE:
		overhead_begin(thread);
		engine_lock();
		keys_note_unreadable_code(thread);
		if (generation == cache.generation && action->reason == EXIT_STALE)
			cache_discard(action->stale);
		else if (generation == cache.generation)
			check_site_serve(thread, action->check_site);
		engine_unlock();
		return false;
	default:
		return action->reason == EXIT_LINK || action->reason == EXIT_LOOKUP;
	}
}

static const struct shape *shape_of(const struct fragment *step)
{
	const struct restore_point *point = &cache.points[step->first_point];

	while (!point->shape)
		point++;
	return &shapes[point->shape];
}

/* The program has set the trap flag. It runs one instruction without it, and gets its trap. */
static void run_trapping(struct thread *thread, const struct fragment *step,
			 struct arrival *arrival)
{
	enum operation operation = shape_of(step)->operation;
	struct registers *registers = &thread->registers;
	uint64_t start = registers->pc;
	struct pending_action action;
	bool moved;

	registers->flags &= ~(uint64_t)FLAG_TRAP;
	run(thread, step, arrival, &action);
	moved = registers->pc != start;
	if (operation != OP_POPF || !moved)
		registers->flags |= FLAG_TRAP;
	if (operation == OP_PUSHF && moved)
		((uint8_t *)registers->gpr[RSP])[1] |= FLAG_TRAP >> 8;
	if (run_action(thread, &action, arrival->generation) ||
	    (moved && (operation == OP_POPF || action.reason == EXIT_SIGNAL)))
		signal_raise_step_trap(thread);
}

/* The thread restricts protection key 0. Return: false if its step is to run as any other. */
static bool run_under_keys(struct thread *thread, const struct fragment *step)
{
	struct pending_action action = { .reason = EXIT_EMULATE, .shape = *shape_of(step) };
	enum operation operation = action.shape.operation;
	uint64_t address;
	bool denied, writing;

	if (operation == OP_READ_KEYS || operation == OP_WRITE_KEYS) {
		thread->busy = false;
		simulation_fetch(thread, thread->registers.pc, &action.shape, 0);
		if (run_action(thread, &action, 0) && (thread->registers.flags & FLAG_TRAP))
			signal_raise_step_trap(thread);
		return true;
	}
	if (!action.shape.accesses[0].size)
		return false;
	if (!engine_try_lock()) {
		thread->busy = false;
		return true;
	}
	denied = keys_deny(thread, &action.shape, &address, &writing);
	engine_unlock();
	if (denied) {
		thread->busy = thread->flags_clobbered = false;
		signal_raise_key_fault(thread, address, writing);
	}
	return denied;
}

/* A step has no check for a breakpoint, so that is made here. */
static void run_step_at_breakpoint(struct thread *thread, const struct fragment *step,
				   struct arrival *arrival)
{
	struct registers *registers = &thread->registers;
	const uint64_t start = registers->pc;
	struct pending_action action;

	if (!(registers->flags & FLAG_RESUME)) {
		thread->busy = false;
		hit_breakpoint(thread);
		return;
	}
	registers->flags &= ~(uint64_t)FLAG_RESUME;
	if (registers->flags & FLAG_TRAP) {
		run_trapping(thread, step, arrival);
		return;
	}
	run(thread, step, arrival, &action);
	if (registers->pc == start && action.reason != EXIT_LINK && action.reason != EXIT_LOOKUP &&
	    action.reason != EXIT_EMULATE)
		registers->flags |= FLAG_RESUME;
	run_action(thread, &action, arrival->generation);
}

static bool is_at_breakpoint(const struct thread *thread)
{
	return (thread->registers.flags & FLAG_RESUME) ||
	       breakpoint_is_at(thread_set(thread), thread->registers.pc);
}

void dispatch(struct thread *thread)
{
	struct arrival arrival = { 0 };

	for (;;) {
		const struct fragment *fragment;
		struct pending_action action;
		bool trapping;
		uint32_t generation = cache.generation;

		if (thread->is_stepped)
			countdowns_report(thread);
		CALL_HOOKS(thread->instrumentation, before_dispatch, thread);
		if (thread->nr_pending && !thread->flags_clobbered) {
			signal_deliver(thread);
			arrival = (struct arrival){ 0 };
			continue;
		}

		trapping = thread->registers.flags & (FLAG_TRAP | FLAG_RESUME);
		fragment = acquire(thread, &arrival,
				   trapping || thread->flags_clobbered || thread->keys.stepping ||
					   thread->is_stepped || thread->nears_stop);
		if (!fragment) {
			arrival = (struct arrival){ 0 };
			thread->flags_clobbered = false;
		} else if (thread_must_switch_set(thread)) {
			thread->busy = false;
			thread_switch_set(thread);
		} else if (generation != cache.generation) {
			thread->busy = false; /* whoever flushed may have stopped a region */
		} else if (*thread_safepoint_flag(thread)) {
			thread->busy = false;
			engine.client->safepoint(thread->client_state);
		} else if (thread->keys.stepping && run_under_keys(thread, fragment)) {
			arrival = (struct arrival){ 0 };
		} else if (fragment->kind == FRAGMENT_STEP && is_at_breakpoint(thread)) {
			run_step_at_breakpoint(thread, fragment, &arrival);
		} else if (trapping) {
			run_trapping(thread, fragment, &arrival);
		} else {
			run(thread, fragment, &arrival, &action);
			run_action(thread, &action, arrival.generation);
			if (cache.is_tallying)
				tally_poll(thread);
		}
	}
}
