/* SPDX-License-Identifier: MIT */
/* Keeps the shadow stack true, and reads call chains from it. */
#include "engine/instrument/shadow_stack.h"

#include "engine/thread.h"

#include <string.h>

static struct call_frame **top_of(struct thread *thread)
{
	return (struct call_frame **)thread_slot(thread, SLOT_CALLS);
}

void calls_start(struct thread *thread, struct thread *parent)
{
	struct call_frame *bottom = thread->calls.bottom;
	size_t depth = parent ? (size_t)(*top_of(parent) - parent->calls.bottom) : 0;

	bottom->sp = UINT64_MAX;
	if (depth)
		memcpy(bottom + 1, parent->calls.bottom + 1, depth * sizeof(*bottom));
	thread->calls.top_before = *top_of(thread) = bottom + depth;
}

static const struct call_frame *live_top(struct thread *thread)
{
	const struct call_frame *top = *top_of(thread);

	while (top > thread->calls.bottom &&
	       signal_frame_is_left(thread, top->sp, thread->registers.gpr[RSP]))
		top--;
	return top;
}

void calls_drop_left(struct thread *thread)
{
	*top_of(thread) = (struct call_frame *)live_top(thread);
}

/* Chains are read from the innermost end, so the outer half can go. */
static void forget_outermost(struct thread *thread)
{
	struct call_frame *first = thread->calls.bottom + 1;
	const size_t kept = CALLS_MAX_FRAMES / 2;

	memcpy(first, *top_of(thread) + 1 - kept, kept * sizeof(*first));
	*top_of(thread) = thread->calls.bottom + kept;
}

void calls_begin_interval(struct thread *thread)
{
	calls_drop_left(thread);
	if (*top_of(thread) > thread->calls.bottom + CALLS_MAX_FRAMES)
		forget_outermost(thread);
	thread->calls.top_before = *top_of(thread);
}

void calls_enter_handler(struct thread *thread, uint64_t pc, uint64_t restorer)
{
	uint64_t sp = thread->registers.gpr[RSP];

	*++*top_of(thread) = (struct call_frame){ sp + sizeof(restorer), pc };
	*++*top_of(thread) = (struct call_frame){ sp, restorer };
	calls_begin_interval(thread);
}

size_t engine_call_chain(uint64_t *addresses, size_t most)
{
	struct thread *thread = thread_current();
	const struct call_frame *frame, *inner = NULL;
	size_t count = 0;

	if (!engine.options.call_chains)
		return 0;
	/* Only an interval's last instruction can call or return, so its frames are still there. */
	frame = thread->countdowns.first_mark && !thread->countdowns.past_end
			? thread->calls.top_before
			: live_top(thread);
	for (; frame > thread->calls.bottom && count < most; frame--) {
		/* One that a later call has overlaid was left by other means than a return. */
		if (inner && signal_frame_is_left(thread, frame->sp, inner->sp + 1))
			continue;
		addresses[count++] = frame->return_address;
		inner = frame;
	}
	return count;
}
