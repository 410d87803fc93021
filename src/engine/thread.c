/* SPDX-License-Identifier: MIT */
/* The engine's memory, and its records of threads, which are reused as they come and go. */
#include "engine/thread.h"

#include "base/text.h"
#include "engine/linux/process.h"
#include "engine/linux/syscall.h"
#include "engine/sparse_counters.h"

#include <string.h>
#include <sys/mman.h>

/* Not aligned further, it shares a page with the small variables, and a fork copies one. */
struct engine engine __attribute__((aligned(8)));

static long map_at(uint64_t address, size_t size)
{
	return sys(SYS_mmap, address, size, PROT_READ | PROT_WRITE,
		   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

static void *map_exactly(void *memory, size_t size)
{
	const long address = map_at((uint64_t)memory, size);

	if (address == (long)memory)
		return memory;
	if (!sys_failed(address))
		sys(SYS_munmap, address, size);
	return NULL;
}

void *engine_allocate_part(size_t size, size_t *mapped)
{
	uint64_t offset = atomic_fetch_add(&engine.reserved, page_up(size));
	uint64_t end = offset + page_up(size);
	long address;

	if (*mapped < size) {
		engine.unmapped += size;
		if (engine_map_part((void *)(ENGINE_MEMORY + offset), *mapped))
			return (void *)(ENGINE_MEMORY + offset);
		engine.unmapped -= size - *mapped;
	}
	*mapped = size;
	limits_make_room();
	address = map_at(ENGINE_MEMORY + offset, size);
	if (!sys_failed(address))
		return (void *)address;
	atomic_compare_exchange_strong(&engine.reserved, &end, offset);
	return NULL;
}

void *engine_map_part(void *memory, size_t size)
{
	engine.unmapped -= size;
	limits_make_room();
	return map_exactly(memory, size);
}

void *engine_allocate(size_t size)
{
	return engine_allocate_part(size, &(size_t){ size });
}

void engine_wipe(void *memory, size_t size)
{
	/* Locked pages cannot be dropped. */
	if (sys(SYS_madvise, memory, size, MADV_DONTNEED))
		memset(memory, 0, size);
}

void *engine_reserve(size_t size)
{
	char *memory = engine_allocate(size);

	if (!memory)
		engine_fail("not enough address space for the translator; is ulimit -v or -d set?");
	return memory;
}

static struct thread *map_thread(void)
{
	size_t stacks = THREAD_SIGNAL_STACK_BYTES + THREAD_STACK_BYTES;
	size_t own = page_up(sizeof(struct thread));
	size_t clients = page_up(engine.client->thread_state_size);
	size_t idle = engine.options.regions ? page_up(sizeof(struct thread_counters)) : 0;
	char *memory = engine_allocate(stacks + own + clients + idle);
	struct thread *thread;

	if (!memory)
		return NULL;
	thread = (struct thread *)(memory + stacks);
	thread->client_state = (char *)thread + own;
	thread->region.idle = (struct thread_counters *)((char *)thread + own + clients);
	thread->next_allocated = engine.allocated;
	engine.allocated = thread;
	return thread;
}

struct thread *thread_allocate(void)
{
	struct thread *thread = engine.allocated;

	while (thread && thread->in_use)
		thread = thread->next_allocated;
	if (!thread)
		thread = map_thread();
	if (!thread)
		return NULL;
	thread->counted = NULL;
	thread->in_use = 1;
	thread->busy = 0;
	thread->in_call = false;
	thread->trap = 0;
	thread->nr_pending = 0;
	thread->tid = 0;
	thread->exec_arguments = NULL;
	memset(&thread->signals, 0, sizeof(thread->signals));
	thread->in_overhead = true;
	thread->touched_page = thread->stretch_start = 0;
	if (engine.options.marks_overhead)
		memset(thread->fetched_pages, 0, sizeof(thread->fetched_pages));
	thread->unarmed_fragments = 0;
	thread->is_first = false;
	thread->started = false;
	return thread;
}

bool engine_uses_counters(const struct thread_counters *counters)
{
	for (const struct thread *thread = engine.allocated; thread;
	     thread = thread->next_allocated)
		if (thread->in_use && thread->counted == counters)
			return true;
	return false;
}

bool thread_take_counters(struct thread *thread, struct thread_counters *counters,
			  struct counter_table *table)
{
	/* The slots hold addresses that the thread jumps to, so no other process may write them. */
	if (counters == thread->last_counted && !engine.options.map_counters)
		memset(counters->slots, 0, sizeof(counters->slots));
	else if (sys_failed(sys(SYS_mmap, counters, COUNTERS_PRIVATE_BYTES, PROT_READ | PROT_WRITE,
				MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0)))
		return false;
	thread->counters = thread->counted = thread->last_counted = counters;
	return sparse_counters_map(counters, table);
}

void thread_equip(struct thread *thread, struct thread *parent, bool keeps_frames)
{
	thread->instrumentation = instrumentation_for(&engine.common_set);
	thread->has_own_set = thread->is_stepped = thread->nears_stop = false;
	thread->flags_clobbered = false;
	thread->wants_switch = true; /* so that the client hears of its first set */
	thread->simulation.started = thread->simulation.reports_in_bulk = false;
	thread->calls_charged_ahead = 0;
	countdowns_start(thread);
	if (engine_has_shadow_stacks())
		shadow_stack_start(thread, parent, keeps_frames);
	if (engine.options.regions)
		region_start(thread, parent, keeps_frames);
}

void *engine_client_state(void)
{
	return thread_current()->client_state;
}

/* A table serves one address space, and in that a record serves one thread. */
static uint64_t owner_mark(const struct thread *thread, const struct counter_table *table)
{
	return (uint64_t)thread / PAGE_BYTES << 32 ^ (uint64_t)table / PAGE_BYTES;
}

void thread_enlist(struct thread *thread, struct counter_table *table)
{
	*thread_slot(thread, SLOT_THREAD) = (uint64_t)thread;
	thread->counted->owner = owner_mark(thread, table);
	thread->counted->first_trace = cache.first_trace[thread->instrumentation->index];
	thread->previous = NULL;
	thread->next = engine.threads;
	if (engine.threads)
		engine.threads->previous = thread;
	engine.threads = thread;
}

void thread_delist(struct thread *thread)
{
	if (!thread->previous && engine.threads != thread)
		return;
	*(thread->previous ? &thread->previous->next : &engine.threads) = thread->next;
	if (thread->next)
		thread->next->previous = thread->previous;
	thread->previous = NULL;
}

void thread_forget_others(struct thread *survivor)
{
	for (struct thread *thread = engine.allocated; thread; thread = thread->next_allocated)
		if (thread != survivor && thread->in_use)
			thread->in_use = 0;
	engine.threads = NULL;
	thread_enlist(survivor, engine.shared_table);
}

bool thread_others_are_idle(void)
{
	for (const struct thread *thread = engine.threads; thread; thread = thread->next)
		if (thread->busy && thread != thread_current())
			return false;
	return true;
}

bool thread_owns_counters(struct thread *thread)
{
	return thread->counted->owner == owner_mark(thread, engine.shared_table);
}

void engine_fail(const char *message)
{
	engine.client->failed(message);
	for (;;)
		sys(SYS_exit_group, 125);
}

void engine_fail_at(const char *message, uint64_t address)
{
	char sentence[256];

	text_copy(sentence, sizeof(sentence), message);
	text_append(sentence, sizeof(sentence), " at 0x");
	text_append_number(sentence, sizeof(sentence), address, 16);
	engine_fail(sentence);
}
