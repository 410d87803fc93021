/* SPDX-License-Identifier: MIT */
/* The ring of hints, which a process shares with all that it forks, and they with theirs. */
#include "engine/fork_hints.h"

#include "engine/translate/cache.h"
#include "engine/translate/code_map.h"

#include <sys/mman.h>

#define RING_HINTS	8192
#define HINTS_PER_CHILD 2048 /* one that lives on should not keep its parent busy */

/* By then, copying the cache's page tables has cost twice what translating all of it did. */
#define FORKS_BEFORE_SHRINKING 64

struct hint_ring {
	_Atomic uint32_t nr_left;
	volatile struct fork_hint hints[RING_HINTS];
};

_Static_assert(sizeof(struct hint_ring) <= MIB / 4, "see ENGINE_MEMORY");

uint32_t fork_hints_left;

static struct hint_ring *ring;
static uint32_t nr_followed;
static uint64_t nr_forks; /* with this set: */
static const struct instrumentation *forking_set;

/* Among the engine's allocations, it would cut them into several mappings. */
static void map_ring(void)
{
	long address = sys(SYS_mmap, ENGINE_HINTS, sizeof(*ring), PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	ring = sys_failed(address) ? NULL : (struct hint_ring *)address;
}

static bool is_plain_code(uint64_t pc)
{
	const struct vma *vma = code_map_next(pc);

	return vma && vma->start <= pc && (vma->flags & VMA_EXECUTABLE) &&
	       !(vma->flags & VMA_SERVED) && !code_map_is_volatile(vma->flags);
}

/* A child's own exits have other numbers here. The next child inherits ours, and names those. */
static void follow(struct thread *thread, struct fork_hint hint)
{
	struct fragment *fragment = is_plain_code(hint.pc) && hint.set < cache.nr_sets
					    ? dispatch_translate_ahead(thread, hint)
					    : NULL;

	if (fragment && hint.exit && hint.exit < cache.nr_exits &&
	    cache.exits[hint.exit].target == hint.pc)
		cache_link(hint.exit, fragment);
}

/*
 * Each fork pays for every page of the cache, though most hold code that only started the program,
 * or that of an earlier instrument set. So a lone thread that keeps forking flushes it, ever more
 * seldom. Tallying ends too, since each child and its parent would copy the table of landings.
 */
static void shed_old_code(const struct thread *thread)
{
	const bool is_alone = thread_is_alone(thread);

	nr_forks = thread->instrumentation == forking_set ? nr_forks + 1 : 1;
	forking_set = thread->instrumentation;
	for (uint64_t due = FORKS_BEFORE_SHRINKING; is_alone && due <= nr_forks; due *= 16)
		if (due == nr_forks) {
			cache_end_tallying();
			cache_shrink();
		}
}

void fork_hints_before_fork(struct thread *thread)
{
	uint32_t end;

	if (!ring) {
		map_ring();
		return;
	}
	shed_old_code(thread);
	end = ring->nr_left;
	for (uint32_t at = end - MIN(end - nr_followed, RING_HINTS); at != end; at++)
		follow(thread, ring->hints[at % RING_HINTS]);
	if (nr_followed != end)
		nr_followed = end;
}

void fork_hints_start_child(void)
{
	nr_forks = 0;
	fork_hints_left = ring ? HINTS_PER_CHILD : 0;
}

void fork_hints_leave(struct fork_hint hint)
{
	fork_hints_left--;
	ring->hints[ring->nr_left++ % RING_HINTS] = hint;
}
