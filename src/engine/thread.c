/* SPDX-License-Identifier: MIT */
/* The runtime's memory for threads, which is used again as they come and go. */
#include "engine/thread.h"

#include "engine/base/text.h"

#include <string.h>
#include <sys/mman.h>

#define HUGE_PAGE (2 * MIB)

struct engine engine;
static struct thread *allocated;

void *engine_try_reserve(size_t size)
{
	long address = sys(SYS_mmap, ENGINE_MEMORY + engine.reserved, size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (sys_failed(address))
		return NULL;
	engine.reserved += page_up(size);
	return (void *)address;
}

void *engine_reserve(size_t size)
{
	char *memory = engine_try_reserve(size);

	if (!memory)
		engine_fail("not enough address space for the translator; is ulimit -v or -d set?");
	/* Small programs keep to small pages; large ones would spend their time in page faults. */
	if (size > 2 * HUGE_PAGE)
		sys(SYS_madvise, memory + MIB / 2, size - MIB / 2, MADV_HUGEPAGE);
	return memory;
}

static struct thread *map_thread(void)
{
	size_t stacks = THREAD_SIGNAL_STACK_BYTES + THREAD_STACK_BYTES;
	size_t own = page_up(sizeof(struct thread));
	char *memory = engine_try_reserve(stacks + own + engine.client->thread_state_size());
	struct thread *thread;

	if (!memory)
		return NULL;
	thread = (struct thread *)(memory + stacks);
	thread->client_state = (char *)thread + own;
	thread->next_allocated = allocated;
	allocated = thread;
	return thread;
}

struct thread *thread_allocate(void)
{
	struct thread *thread = allocated;

	while (thread && thread->in_use)
		thread = thread->next_allocated;
	if (!thread)
		thread = map_thread();
	if (!thread)
		return NULL;
	thread->in_use = 1;
	thread->busy = 0;
	thread->trap = 0;
	thread->nr_pending = 0;
	thread->tid = 0;
	thread->exec_arguments = NULL;
	memset(&thread->signals, 0, sizeof(thread->signals));
	pace_forget(&thread->pace);
	return thread;
}

void thread_enlist(struct thread *thread, struct tally_table *table)
{
	*thread_slot(thread, SLOT_THREAD) = (uint64_t)thread;
	*thread_slot(thread, SLOT_TABLE) = (uint64_t)table;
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
	for (struct thread *thread = allocated; thread; thread = thread->next_allocated)
		if (thread != survivor && thread->in_use)
			thread->in_use = 0;
	engine.threads = NULL;
	thread_enlist(survivor, engine.table);
}

bool thread_owns_sheet(struct thread *thread)
{
	return *thread_slot(thread, SLOT_THREAD) == (uint64_t)thread &&
	       *thread_slot(thread, SLOT_TABLE) == (uint64_t)engine.table;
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
