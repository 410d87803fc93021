/* SPDX-License-Identifier: MIT */
/* Each thread's main loop: find or make a fragment, run it, and deal with why it left. */
#include "engine/dispatch.h"

#include "engine/instrument/attribution.h"
#include "engine/linux/syscall.h"
#include "engine/thread.h"
#include "engine/translate/path.h"

/* How the thread came to its pc, so that the next one to come that way need not ask. */
struct origin {
	uint32_t exit;
	uint32_t generation;
	bool indirect;
};

/* What remains to be done once the thread is no longer busy. */
struct errand {
	enum exit_reason reason;
	struct shape shape;
	struct fragment *stale;
};

static struct path path;

static struct fragment *make_trace(struct thread *thread, struct fragment *head, bool landing)
{
	path_start(&path, FRAGMENT_TRACE, thread);
	if (!path_select_trace(&path, thread, head))
		return NULL;
	return path_translate(&path, landing, head->profile);
}

void dispatch_promote(struct thread *thread, struct fragment *block)
{
	if (!block->live || !engine_try_lock())
		return;
	if (block->live && cache_has_room())
		make_trace(thread, block, fragment_has_landing(block));
	engine_unlock();
}

static struct fragment *find_or_translate(struct thread *thread, bool step, bool landing,
					  struct fetch_fault *fault)
{
	struct fragment *fragment = cache_find(thread->registers.pc, step);

	if (fragment && (!landing || fragment_has_landing(fragment)))
		return fragment;
	if (!cache_has_room()) {
		cache_flush();
	} else if (fragment && fragment->kind == FRAGMENT_TRACE) {
		fragment = make_trace(thread, fragment, landing);
		if (fragment)
			return fragment;
	}
	path_start(&path, step ? FRAGMENT_STEP : FRAGMENT_BLOCK, thread);
	if (!path_select_block(&path, thread->registers.pc, fault))
		return NULL;
	fragment = path_translate(&path, landing, 0);
	pace_welcome(thread, fragment);
	return fragment;
}

/* Return: the fragment for the thread's pc, with the thread busy; or NULL after a fault. */
static struct fragment *acquire(struct thread *thread, const struct origin *origin, bool step)
{
	struct fetch_fault fault;
	struct fragment *fragment;

	if (step || (!origin->exit && !origin->indirect)) {
		thread->busy = true;
		fragment = cache.flushing ? NULL : cache_find(thread->registers.pc, step);
		if (fragment)
			return fragment;
		thread->busy = false;
	}
	engine_lock();
	fragment = find_or_translate(thread, step, origin->indirect && !step, &fault);
	if (fragment && origin->exit && origin->generation == cache.generation && !step)
		cache_link(origin->exit, fragment);
	atomic_store_explicit(&thread->busy, fragment != NULL, memory_order_relaxed);
	engine_unlock();
	if (!fragment && !syscall_emulate_vsyscall(thread))
		signal_raise_fetch_fault(thread, fault.address, fault.mapped_executable);
	return fragment;
}

/* The thread abandons its fragment at @place: its counts and its pc are put right. */
static void leave_at(struct thread *thread, const struct place *place)
{
	uint64_t correction[PMUKIT_WORK_KINDS] = { 0 };

	place_correction(place, correction);
	counters_adjust(thread->sheet, correction);
	if (engine.options.attributes && thread->sheet == thread->counted)
		attribute_correction(thread, place);
	countdowns_leave_at(thread, place, correction);
	thread->registers.pc = place->pc;
	if (engine_records())
		references_leave_at(thread, place);
}

static void unspill(struct thread *thread, unsigned int registers)
{
	for (; registers; registers &= registers - 1)
		thread->registers.gpr[__builtin_ctz(registers)] =
			thread->sheet->slots[__builtin_ctz(registers)];
}

/* A check faulted, so the code has gone: what the fetch will now report is the true fault. */
static void undo_check(struct thread *thread)
{
	const uint64_t low_status = 0xd5, overflow = 0x800;
	uint64_t saved = *thread_slot(thread, SLOT_FLAGS);

	unspill(thread, 1U << RAX);
	thread->registers.flags &= ~(low_status | overflow);
	thread->registers.flags |= (saved >> 8 & low_status) | (saved & 1 ? overflow : 0);
}

static void leave_within(struct thread *thread, uint32_t offset, struct errand *errand)
{
	struct place place;

	if (!locate(offset, &place))
		engine_fail_at("translated code stopped outside any instruction", offset);
	errand->shape = shapes[place.mark->shape];
	if (errand->reason == EXIT_SIGNAL && !place.at_start) {
		unsigned int shifted = shape_implied_base(&errand->shape);

		unspill(thread, place.mark->spilled);
		if (shifted != NO_REGISTER)
			thread->registers.gpr[shifted] -= *thread_slot(thread, SLOT_GUEST_GS);
		if (place.mark->flags & MARK_CHECK) {
			undo_check(thread);
			errand->reason = EXIT_STALE;
		}
	}
	leave_at(thread, &place);
	if (engine.mode.streams[STREAM_MEMORY] && errand->reason == EXIT_EMULATE)
		references_add_fetch(thread, place.pc, errand->shape.length);
	errand->stale = place.fragment;
}

static void run(struct thread *thread, const struct fragment *first, struct origin *origin,
		struct errand *errand)
{
	uint32_t code = engine_enter(thread, cache.base + first->entry), number;

	for (;;) {
		struct fragment *fragment;

		errand->reason = code % (1U << EXIT_REASON_BITS);
		number = code >> EXIT_REASON_BITS;
		if (errand->reason != EXIT_QUOTA)
			break;
		fragment = &cache.fragments[number];
		pace_renew(thread, fragment);
		code = engine_enter(thread, cache.base + fragment->entry + fragment->after_quota);
	}
	*origin = (struct origin){ .generation = cache.generation };
	switch (errand->reason) {
	case EXIT_LINK:
		origin->exit = cache.exits[number].site ? number : 0;
		thread->registers.pc = cache.exits[number].target;
		break;
	case EXIT_LOOKUP:
		origin->indirect = true;
		thread->registers.pc = thread->registers.gpr[R11];
		unspill(thread, 1U << RCX | 1U << R11);
		break;
	case EXIT_SYSCALL:
		errand->shape = shapes[cache.exits[number].stub];
		thread->registers.pc = cache.exits[number].target;
		break;
	default:
		leave_within(thread, number, errand);
	}
	if (*thread_slot(thread, SLOT_REPEAT_SHAPE))
		references_add_repeat(thread);
	if (errand->reason == EXIT_SYSCALL && thread->calls_charged_ahead) {
		thread->calls_charged_ahead--;
		countdowns_waive_call(thread, &errand->shape);
	}
	if (thread->countdowns.following)
		countdowns_report(thread);
	/* Before the thread runs again, another may zero its counts or end the process. */
	if (errand->reason == EXIT_SYSCALL || cache.flushing)
		references_settle(thread);
	atomic_store_explicit(&thread->busy, false, memory_order_release);
}

static void charge(struct thread *thread, uint64_t pc, const struct shape *shape, int64_t sign)
{
	uint64_t work[PMUKIT_WORK_KINDS] = { 0 };

	shape_add_work(shape, sign, work);
	engine_lock();
	counters_adjust(thread->sheet, work);
	if (engine.options.attributes && thread->sheet == thread->counted)
		attribute_one(thread, pc, shape, sign);
	engine_unlock();
	/* What has been reported cannot be taken back, so it stands for the next system call. */
	if (sign > 0)
		countdowns_add_emulated(thread, pc, shape, work);
	else
		thread->calls_charged_ahead++;
}

/* Return: whether the last instruction that was entered has retired. */
static bool run_errand(struct thread *thread, const struct errand *errand, uint32_t generation)
{
	uint64_t pc = thread->registers.pc;
	enum syscall_outcome outcome;

	switch (errand->reason) {
	case EXIT_SYSCALL:
		atomic_store_explicit(&thread->in_call, true, memory_order_release);
		outcome = syscall_handle(thread);
		atomic_store_explicit(&thread->in_call, false, memory_order_relaxed);
		if (outcome != SYSCALL_DONE)
			thread->registers.pc -= errand->shape.length;
		if (outcome == SYSCALL_POSTPONED)
			charge(thread, thread->registers.pc, &errand->shape, -1);
		return false; /* the kernel returns without a single-step trap */
	case EXIT_EMULATE:
		if (!emulate(thread, &errand->shape))
			return false;
		charge(thread, pc, &errand->shape, 1);
		return true;
	case EXIT_TOGGLE:
		region_enter(thread);
		return false;
	case EXIT_STALE:
		engine_lock();
		if (generation == cache.generation)
			cache_discard(errand->stale);
		engine_unlock();
		return false;
	default:
		return errand->reason == EXIT_LINK || errand->reason == EXIT_LOOKUP;
	}
}

static enum operation operation_of(const struct fragment *step)
{
	const struct mark *mark = &cache.marks[step->first_mark];

	while (!mark->shape)
		mark++;
	return shapes[mark->shape].operation;
}

/* The program has set the trap flag. It runs one instruction without it, and gets its trap. */
static void run_trapping(struct thread *thread, const struct fragment *step, struct origin *origin)
{
	enum operation operation = operation_of(step);
	struct registers *registers = &thread->registers;
	uint64_t start = registers->pc;
	struct errand errand;
	bool moved;

	registers->flags &= ~(uint64_t)FLAG_TRAP;
	run(thread, step, origin, &errand);
	moved = registers->pc != start;
	if (operation != OP_POPF || !moved)
		registers->flags |= FLAG_TRAP;
	if (operation == OP_PUSHF && moved)
		((uint8_t *)registers->gpr[RSP])[1] |= FLAG_TRAP >> 8;
	if (run_errand(thread, &errand, origin->generation) ||
	    (moved && (operation == OP_POPF || errand.reason == EXIT_SIGNAL)))
		signal_raise_step_trap(thread);
}

static void watch_frames(struct thread *thread)
{
	if (engine.options.call_chains)
		calls_drop_left(thread);
	if (engine.options.regions)
		region_update(thread);
	signal_forget_left_stack(thread);
}

void dispatch(struct thread *thread)
{
	struct origin origin = { 0 };

	for (;;) {
		const struct fragment *fragment;
		struct errand errand;
		bool trapping;
		uint32_t generation = cache.generation;

		watch_frames(thread);
		if (thread->nr_pending) {
			signal_deliver(thread);
			origin = (struct origin){ 0 };
			continue;
		}

		trapping = thread->registers.flags & FLAG_TRAP;
		fragment = acquire(thread, &origin, trapping);
		if (!fragment) {
			origin = (struct origin){ 0 };
		} else if (generation != cache.generation ||
			   thread->mode_number != engine.mode_number) {
			/* Whoever flushed may have changed the mode, or stopped a region. */
			thread->busy = false;
			if (thread->mode_number != engine.mode_number)
				thread_adopt_mode(thread);
		} else if (*thread_safepoint_flag(thread)) {
			thread->busy = false;
			engine.client->safepoint(thread->client_state);
		} else if (trapping) {
			run_trapping(thread, fragment, &origin);
		} else {
			run(thread, fragment, &origin, &errand);
			run_errand(thread, &errand, origin.generation);
		}
	}
}
