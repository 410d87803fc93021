/* SPDX-License-Identifier: MIT */
/* The engine's state: struct engine for the address space, and struct thread for each thread. */
#ifndef ENGINE_THREAD_H
#define ENGINE_THREAD_H

#include "base/lock.h"
#include "engine/engine.h"
#include "engine/instrument/countdowns.h"
#include "engine/instrument/misses.h"
#include "engine/instrument/regions.h"
#include "engine/instrument/shadow_stack.h"
#include "engine/keys.h"
#include "engine/linux/seccomp.h"
#include "engine/linux/signal.h"
#include "engine/linux/write_protect.h"
#include "engine/repeatable/identity.h"
#include "engine/switch.h"
#include "engine/turns/turns.h"

struct process;

#define FETCHED_PAGES 256

struct thread {
	struct registers registers;
	uint64_t host_sp;
	volatile uint64_t trap; /* FLAG_TRAP while a signal waits for an instruction boundary */
	volatile uint32_t nr_pending;

	/* Set while it runs translated code or uses the cache's records. A flush waits for that. */
	atomic_uint busy;
	atomic_bool in_call; /* to the system, on the program's behalf */
	_Atomic uint32_t in_use;
	int tid;
	struct thread_counters *counters;     /* where GS points */
	struct thread_counters *counted;      /* the same, except outside regions */
	struct thread_counters *last_counted; /* by any thread that had this record */
	struct process *process;
	struct thread *next, *previous; /* among the living */
	struct thread *next_allocated;
	void *client_state;
	void *exec_arguments; /* kept here so that a vfork parent can unmap them */
	size_t exec_arguments_size;
	uint64_t clone_flags;
	struct counter_table *forked_table;
	struct thread_signals signals;
	struct thread_seccomp seccomp;
	struct thread_keys keys;
	struct thread_claims claims;
	struct thread_identity identity; /* under --repeatable */
	uint16_t gs_selector;
	volatile bool forks; /* with the lock held */
	bool is_native;	     /* it has left the engine, and waits for its tracer */
	bool is_first;	     /* of its program */
	bool started;	     /* the client has been told of its first set; under the lock */

	const struct instrumentation *instrumentation; /* of the code that it runs */
	struct instrument_set own_set;
	bool has_own_set;
	bool is_stepped;	     /* see engine_set_stepping() */
	bool nears_stop;	     /* so it is stepped too: see turns/preemption.c */
	bool wants_switch;	     /* of sets, as soon as it can */
	uint32_t common_set_changes; /* that it knows of */

	/* By an entry check. Signals wait until the next instruction has set them anew. */
	volatile bool flags_clobbered;

	bool in_overhead;	/* see overhead.h */
	uint64_t stretch_start; /* by the TSC */
	uint64_t touched_page;	/* of the program's code, the last that it read for that */
	uint32_t fetched_pages[FETCHED_PAGES]; /* earlier ones' numbers, by their low bits */

	uint32_t unarmed_fragments; /* below this, those of an image: see counters_arm_all() */
	uint32_t accumulations;
	struct countdowns countdowns;
	uint32_t calls_charged_ahead; /* system calls: charged to the countdowns, then postponed */
	struct shadow_stack shadow_stack;
	struct thread_region region;
	struct thread_simulation simulation;
	struct thread_turn turn; /* under --repeatable */
};

_Static_assert(offsetof(struct thread, registers.flags) == THREAD_FLAGS, "see switch.h");
_Static_assert(offsetof(struct thread, host_sp) == THREAD_HOST_SP, "see switch.h");
_Static_assert(offsetof(struct thread, trap) == THREAD_TRAP, "see switch.h");
_Static_assert(offsetof(struct thread, nr_pending) == THREAD_PENDING, "see switch.h");

_Static_assert(SLOT_COUNTDOWNS / sizeof(uint64_t) + (TURN_COUNTDOWN + 1) * STRIPES ==
		       COUNTERS_SLOTS,
	       "see switch.h");

struct engine {
	const struct engine_client *client;
	struct engine_options options;
	struct instrument_set common_set; /* for threads that have none of their own */
	uint32_t common_set_changes;
	uint32_t epoch;
	struct counter_table *table;
	struct counter_table *shared_table; /* the client's copy, which nothing here trusts */
	struct table_extent published;
	struct thread *threads;
	struct thread *allocated;  /* all records, in use or not */
	_Atomic uint64_t reserved; /* bytes from ENGINE_MEMORY on */
	_Atomic uint64_t unmapped; /* of those: see engine_allocate_part() */
	uint64_t runtime_fs;
	uint32_t fragments_per_run; /* by which the hot threshold grows, or 0: see counters.c */
	bool has_fsgsbase;
	bool has_bmi2, has_quick_pext; /* known once a set simulates */
	bool has_keys;		       /* protection keys */
	bool has_served_memory;	       /* or has had: see linux/userfaultfd.h */
};

extern struct engine engine;

/* Callgrind takes an update in place for a write, where Cachegrind takes it for a read. */
static inline bool engine_updates_are_writes(void)
{
	return engine.options.as_valgrind && engine.options.dumps;
}

static inline bool engine_has_shadow_stacks(void)
{
	return engine.options.call_chains || engine.options.toggles || engine.options.call_events;
}

#define THREAD_STACK_BYTES	  (96UL << 10)
#define THREAD_SIGNAL_STACK_BYTES (64UL << 10)

/* Both stacks lie just below the struct. */
static inline void *thread_signal_stack(struct thread *thread)
{
	return (char *)thread - THREAD_STACK_BYTES - THREAD_SIGNAL_STACK_BYTES;
}

static inline uint64_t *thread_slot(struct thread *thread, unsigned int offset)
{
	return &thread->counters->slots[offset / sizeof(uint64_t)];
}

static inline const struct instrument_set *thread_set(const struct thread *thread)
{
	return &thread->instrumentation->set;
}

static inline bool thread_must_switch_set(const struct thread *thread)
{
	return thread->wants_switch || thread->common_set_changes != engine.common_set_changes;
}

/* In its address space. */
static inline bool thread_is_alone(const struct thread *thread)
{
	return engine.threads == thread && !thread->next;
}

static inline bool thread_is_counting(const struct thread *thread)
{
	return thread->counters == thread->counted;
}

static inline _Atomic uint64_t *thread_safepoint_flag(const struct thread *thread)
{
	return (_Atomic uint64_t *)&thread->counted->slots[SLOT_SAFEPOINT / sizeof(uint64_t)];
}

/* Whether an entry check would find the flag raised. Outside regions it reads another slot. */
static inline bool thread_sees_safepoint(const struct thread *thread)
{
	return thread_set(thread)->polls_safepoints && thread_is_counting(thread) &&
	       *thread_safepoint_flag(thread);
}

static inline unsigned int thread_confinement(const struct thread *thread)
{
	return engine.client->confinement ? engine.client->confinement(thread->client_state) : 0;
}

static inline const struct thread *thread_of_client(const void *client_state)
{
	return (const struct thread *)((const char *)client_state - page_up(sizeof(struct thread)));
}

static inline struct thread *thread_current(void)
{
	struct thread *thread;

	__asm__ volatile("mov %%gs:%c1, %0" : "=r"(thread) : "i"(SLOT_THREAD));
	return thread;
}

/*
 * The engine's lock guards translation, the code map and the list of threads. Clear thread->busy
 * before waiting for it, or a flush deadlocks.
 */
void engine_lock(void);
bool engine_try_lock(void);
void engine_unlock(void);

/* Under the lock, before an exit or exec kills the other threads: none may die holding it. */
void engine_shut_out_siblings(struct thread *thread, bool shut);

/*
 * These need the lock. A thread is in use from allocation until its last instruction. It is
 * enlisted with all its counters at zero.
 */
struct thread *thread_allocate(void);
void thread_enlist(struct thread *thread, struct counter_table *table);
bool thread_others_are_idle(void); /* none but the caller is busy */
void thread_delist(struct thread *thread);
void thread_forget_others(struct thread *survivor);

/* False once a killed process that shared our memory has lost its counters to another thread. */
bool thread_owns_counters(struct thread *thread);

/*
 * Needs the lock. Takes @counters from the client, and @table if that is new too.
 * Return: false if they cannot be mapped.
 */
bool thread_take_counters(struct thread *thread, struct thread_counters *counters,
			  struct counter_table *table);

/* Brings the client's table up to date. That must precede running any code that it describes. */
static inline void engine_publish_table(void)
{
	counter_table_extend(engine.shared_table, engine.table, &engine.published,
			     engine.table->listed);
}

/* After it has taken counters. It may have no @parent, or a stack of its own. */
void thread_equip(struct thread *thread, struct thread *parent, bool keeps_frames);

/* instrument/sets.c. The first needs the lock; the second's caller is not busy, nor holds it. */
const struct instrumentation *instrumentation_for(const struct instrument_set *set);
void thread_switch_set(struct thread *thread);
const struct instrumentation *instrumentation_at(uint32_t index);
void instrumentation_shorten(uint32_t index, uint16_t steps); /* the set's paths, to at most that */

/* totals.c. Moves the caller's counts into its total. It is busy, or holds the lock. */
void totals_accumulate(struct thread *thread);

/* Accumulates all of @process's threads, and reports their calls. They are held, under the lock. */
void totals_report_process(const struct process *process);

/* As totals_accumulate(), for any thread that waits for a flush, which will give its counters new
 * meanings. */
void totals_empty_counters(struct thread *thread);

/* The caller is not busy, and will end or exec: all that it did is reported, and copied out. */
void totals_finish(struct thread *thread, uint64_t *work);

/* As guest_read(), whatever the protection keys say. */
long guest_fetch_code(void *to, uint64_t from, size_t size);

/* Where the ModRM byte of the instruction at the thread's pc points. */
uint64_t emulate_address(struct thread *thread, const struct shape *shape);

/* Runs an instruction that translated code cannot. Return: false if it raised a fault. */
bool emulate(struct thread *thread, const struct shape *shape);

/* Where every thread starts, with its signals blocked. */
_Noreturn void thread_main(struct thread *thread);
_Noreturn void dispatch(struct thread *thread);

/*
 * Apart from the kernel's usual choice, so that the program's addresses do not depend on ours. The
 * cache's state lies below it; above come the runtime (link/runtime.ld), the hints of forked
 * children, and what is allocated. They lie close, since a fork pays for each page table.
 */
#define ENGINE_ADDRESS ((uint64_t)runtime_start - 2 * MIB)
#define ENGINE_HINTS   page_up((uint64_t)runtime_end)
#define ENGINE_MEMORY  (ENGINE_HINTS + MIB / 4)

extern char runtime_start[], runtime_end[];

/* As engine_allocate(), but it cannot fail. */
void *engine_reserve(size_t size);

_Noreturn void engine_fail(const char *message);
_Noreturn void engine_fail_at(const char *message, uint64_t address);

#endif
