/* SPDX-License-Identifier: MIT */
/* Times stretches of overhead, and moves faults to the right side of their bounds by touching. */
#include "engine/overhead.h"

#include "engine/share/cache_image.h"

#include <sys/mman.h>
#include <sys/prctl.h>

/* Of each range. For all of a large program's, every later thread would need megabytes. */
#define MAX_THREADS_COUNTERS (1U << 15)

/* What the dispatcher needs of its stack to pass a system call on. */
#define DISPATCH_STACK_BYTES (3 * PAGE_BYTES)

/* No fault or context switch takes fewer ticks of the TSC than the first, on any machine. */
#define MIN_FAULT_TICKS 500
#define MAX_FAULT_TICKS 4000

/* The shortest of so many stretches with a fault says how long one takes on this machine. */
#define CALIBRATING_FAULTS 24

/* Threads may race on this, which can only make it a little less exact. */
static struct {
	volatile enum {
		CLOCK_UNKNOWN,
		CLOCK_USABLE,
		CLOCK_FORBIDDEN
	} state;
	volatile uint32_t nr_faults, shortest;
} tsc = { .shortest = MAX_FAULT_TICKS };

void overhead_forgo_clock(void)
{
	tsc.state = CLOCK_FORBIDDEN;
}

static bool has_clock(void)
{
	int mode = 0;

	if (tsc.state == CLOCK_UNKNOWN) {
		sys(SYS_prctl, PR_GET_TSC, &mode);
		if (tsc.state == CLOCK_UNKNOWN)
			tsc.state = mode == PR_TSC_ENABLE ? CLOCK_USABLE : CLOCK_FORBIDDEN;
	}
	return tsc.state == CLOCK_USABLE;
}

/*
 * Asking the kernel for its counts costs as much as translating a block. So the client asks only
 * after a stretch that was long enough for a fault, and all that is new belongs to that stretch.
 */
void overhead_end_stretch(struct thread *thread, bool overhead_follows)
{
	const bool is_timed = has_clock();
	const uint64_t now = is_timed ? __builtin_ia32_rdtsc() : 0,
		       ticks = now - thread->stretch_start;
	const uint32_t limit =
		tsc.nr_faults < CALIBRATING_FAULTS ? MIN_FAULT_TICKS : tsc.shortest / 8 * 7;
	const bool was_long = !is_timed || ticks >= limit;

	thread->in_overhead = overhead_follows;
	if (engine.client->overhead(thread->client_state, overhead_follows, was_long) && is_timed &&
	    (tsc.nr_faults < CALIBRATING_FAULTS || ticks < tsc.shortest)) {
		tsc.shortest = (uint32_t)MIN(tsc.shortest, ticks);
		tsc.nr_faults++;
	}
	thread->stretch_start = is_timed && was_long ? __builtin_ia32_rdtsc() : now;
}

void overhead_touch_code(struct thread *thread, uint64_t pc)
{
	char byte;

	overhead_end(thread);
	thread->touched_page = page_down(pc);
	thread->fetched_pages[pc / PAGE_BYTES % FETCHED_PAGES] = (uint32_t)(pc / PAGE_BYTES);
	guest_read(&byte, pc, 1);
}

void overhead_touch(void *memory, size_t size)
{
	const uint64_t start = page_down((uint64_t)memory), end = (uint64_t)memory + size;

	if (!size || sys(SYS_madvise, start, end - start, MADV_POPULATE_WRITE) != -EINVAL)
		return;
	/* Linux has that advice since 5.14. Other threads may be writing to these pages. */
	for (uint64_t page = start; page < end; page += PAGE_BYTES)
		__asm__ volatile("lock orb $0, %0" : "+m"(*(char *)page));
}

void overhead_touch_own_memory(struct thread *thread)
{
	if (!engine.options.marks_overhead)
		return;
	overhead_touch((char *)__builtin_frame_address(0) - DISPATCH_STACK_BYTES,
		       DISPATCH_STACK_BYTES);
	cache_image_touch();
	(void)*(const volatile char *)&engine.options.file_watch->nr_rewrites;
	for (enum counter_range range = 0; range < COUNTERS_RANGES; range++) {
		uint32_t used = engine.table->used[range];

		overhead_touch(&thread->counters->values[counter_range_start(range)],
			       (thread->forked_table || thread->is_first
					? used
					: MIN(used, MAX_THREADS_COUNTERS)) *
				       sizeof(uint64_t));
	}
}
