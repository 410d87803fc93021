/* SPDX-License-Identifier: MIT */
/* The arena's pools. Both the supervisor and the runtime run this, so it takes no lock. */
#include "shm/shm.h"

#include "base/sys.h"
#include "base/text.h"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/stat.h>

uint64_t arena_plan(struct arena *arena, uint32_t sheets, bool journal)
{
	const uint32_t threads = LARGER(2 * sheets, 512);
	const struct {
		uint64_t size;
		uint32_t count;
	} plan[POOLS] = {
		[POOL_THREADS] = { sizeof(struct thread_record), threads },
		[POOL_PROCESSES] = { sizeof(struct process_record), LARGER(sheets, 256) },
		[POOL_SHEETS] = { sizeof(struct tally_sheet), sheets },
		[POOL_TABLES] = { sizeof(struct tally_table), sheets / 2 },
		[POOL_PERF_EVENTS] = { 6 * MIB + sheets * (256UL << 10), 1 },
		[POOL_RINGS] = { journal ? sizeof(struct journal_ring) : 0, threads },
	};
	uint64_t size = page_up(sizeof(*arena));

	for (int pool = 0; pool < POOLS; pool++) {
		arena->pools[pool].offset = size;
		arena->pools[pool].stride = page_up(plan[pool].size);
		arena->pools[pool].count = plan[pool].count;
		size += arena->pools[pool].stride * plan[pool].count;
	}
	return size;
}

uint32_t arena_take(struct arena *arena, enum pool pool)
{
	for (uint32_t word = 0; word * 64 < arena->pools[pool].count; word++) {
		_Atomic uint64_t *taken = &arena->pools[pool].taken[word];

		for (uint64_t bits = *taken; ~bits;) {
			uint32_t index = word * 64 + (uint32_t)__builtin_ctzl(~bits);
			uint32_t used = arena->pools[pool].ever_used;

			if (index >= arena->pools[pool].count)
				break;
			if (!atomic_compare_exchange_weak(taken, &bits, bits | 1UL << index % 64))
				continue;
			while (used <= index &&
			       !atomic_compare_exchange_weak(&arena->pools[pool].ever_used, &used,
							     index + 1))
				;
			return index;
		}
	}
	return ARENA_NONE;
}

void arena_give_back(struct arena *arena, enum pool pool, uint32_t index)
{
	index %= arena->pools[pool].count;
	arena->pools[pool].taken[index / 64] &= ~(1UL << index % 64);
}

void arena_ring_doorbell(struct arena *arena)
{
	if (!atomic_exchange(&arena->doorbell, 1))
		sys(SYS_futex, &arena->doorbell, FUTEX_WAKE, 1);
}

void arena_fail(struct arena *arena, const char *message)
{
	if (!atomic_exchange(&arena->failed, true))
		text_copy(arena->error, sizeof(arena->error), message);
}

void arena_release_sheet(struct arena *arena, struct tally_table *table, uint32_t sheet)
{
	tally_wipe(table, arena_item(arena, POOL_SHEETS, sheet));
	arena_give_back(arena, POOL_SHEETS, sheet);
}

void arena_release_thread(struct arena *arena, struct thread_record *thread)
{
	struct process_record *process = arena_process_of(arena, thread);
	uint32_t state = atomic_exchange(&thread->state, THREAD_FREE);

	/* A thread that ended by itself has given its sheet back already. */
	if (state == THREAD_DONE)
		arena->nr_done--;
	if (state == THREAD_LIVE)
		arena_release_sheet(arena, arena_table_of(arena, thread), thread->sheet);
	arena_give_back(arena, POOL_THREADS, arena_index(arena, POOL_THREADS, thread));
	process->nr_threads--;
}

void arena_release_process(struct arena *arena, struct process_record *process)
{
	if (!--arena->table_users[process->table % ARENA_MOST_SHEETS])
		arena_give_back(arena, POOL_TABLES, process->table);
	process->state = PROCESS_FREE;
	arena_give_back(arena, POOL_PROCESSES, arena_index(arena, POOL_PROCESSES, process));
}

static void collect(struct arena *arena, const struct arena_collector *collector, const bool *gone)
{
	for (uint32_t i = 0; i < arena->pools[POOL_THREADS].ever_used; i++) {
		struct thread_record *thread = arena_item(arena, POOL_THREADS, i);
		uint32_t state = thread->state;

		if (state == THREAD_FREE ||
		    (state == THREAD_LIVE && !gone[thread->process % ARENA_MOST_SHEETS]))
			continue;
		if (collector)
			collector->thread(collector->context, thread);
		arena_release_thread(arena, thread);
	}
}

static bool is_gone(const struct process_record *process)
{
	uint32_t state = process->state;
	int pid = process->pid;

	if (state == PROCESS_REPLACED)
		return true;
	return state != PROCESS_FREE && pid > 0 && !process->other_namespace &&
	       sys(SYS_kill, pid, 0) == -ESRCH;
}

void arena_sweep(struct arena *arena, const struct arena_collector *collector)
{
	uint32_t count = SMALLER(arena->pools[POOL_PROCESSES].ever_used, ARENA_MOST_SHEETS);
	bool gone[ARENA_MOST_SHEETS] = { 0 };

	for (uint32_t i = 0; i < count; i++)
		gone[i] = is_gone(arena_item(arena, POOL_PROCESSES, i));
	collect(arena, collector, gone);
	for (uint32_t i = 0; i < count; i++) {
		struct process_record *process = arena_item(arena, POOL_PROCESSES, i);

		if (!gone[i] && (process->state != PROCESS_ENDING || process->nr_threads))
			continue;
		if (collector)
			collector->process(collector->context, process);
		arena_release_process(arena, process);
	}
}

uint64_t pid_namespace(void)
{
	struct stat link = { 0 };

	return sys(SYS_stat, "/proc/self/ns/pid", &link) ? 0 : link.st_ino;
}

void arena_write_token(const struct arena *arena, uint32_t thread, char token[ENGINE_TOKEN_SIZE])
{
	const uint64_t numbers[] = { (uint64_t)arena->segment, arena->cookie, thread };

	token[0] = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		text_append_number(token, ENGINE_TOKEN_SIZE, numbers[i], 10);
		text_append(token, ENGINE_TOKEN_SIZE, ",");
	}
}

struct arena *arena_attach(const char *token, uint32_t *thread)
{
	enum {
		SEGMENT,
		COOKIE,
		THREAD,
		NUMBERS
	};
	uint64_t numbers[NUMBERS];
	struct arena *arena;
	long address;

	for (int i = 0; i < NUMBERS; i++) {
		numbers[i] = text_read_number(&token);
		if (*token++ != ',')
			return NULL;
	}
	address = sys(SYS_shmat, numbers[SEGMENT], ENGINE_CLIENT_ADDRESS, 0);
	if (sys_failed(address))
		address = sys(SYS_shmat, numbers[SEGMENT], 0, 0);
	if (sys_failed(address))
		return NULL;
	arena = (struct arena *)address;
	if (arena->cookie != numbers[COOKIE]) {
		sys(SYS_shmdt, address);
		return NULL;
	}
	sys(SYS_madvise, arena, arena->size, MADV_DONTDUMP);
	*thread = (uint32_t)numbers[THREAD];
	return arena;
}
