/* SPDX-License-Identifier: MIT */
/*
 * The memory that the supervisor shares with every measured process. It keeps what a killed process
 * had counted. access.h has the ways to it.
 */
#ifndef SHM_SHM_H
#define SHM_SHM_H

#include "base/shared_flag.h"
#include "base/sys.h"
#include "engine/engine.h"
#include "shm/ring.h"
#include "shm/runtime_options.h"
#include "shm/traced_calls.h"
#include "shm/usage.h"
#include "shm/window_account.h"
#include "vpmu/modelled_cpu.h"

#include <linux/limits.h>

#define SHM_MAX_THREADS	 16384
#define SHM_NONE	 UINT32_MAX
#define SHM_MAX_ACCESSES 512

/* After struct shm come arrays of equal items, which are taken and given back by index. */
enum shm_pool {
	POOL_THREADS,	  /* struct thread_record */
	POOL_PROCESSES,	  /* struct process_record */
	POOL_PERF_EVENTS, /* one item: the events that programs open themselves */
	POOL_RINGS,	  /* never taken: each goes with the thread record of its index */
	POOL_MISSES,	  /* likewise: struct unsent_misses, for a profile */
	POOL_COUNTERS,	  /* the engine's struct thread_counters, for each live thread */
	POOL_TABLES,	  /* its struct counter_table, for each address space */
	POOL_CALLS,	  /* its struct thread_calls, for the first few threads of a call graph */
	POOLS
};

enum process_state {
	PROCESS_FREE,
	PROCESS_RUNNING,
	PROCESS_EXECING,  /* its record says into what, and whether natively */
	PROCESS_REPLACED, /* by the next program, which has a record of its own */
	PROCESS_ENDING,
};

/* One program in one process. */
struct process_record {
	_Atomic uint32_t state;
	_Atomic uint32_t nr_threads; /* records, not yet collected */
	_Atomic int pid; /* until it is known, a negative number that no other record has had */
	_Atomic uint32_t zeroings; /* how often it has asked to forget all counts so far */
	uint32_t table;		   /* in POOL_TABLES */
	int signal;		   /* that ended it, if it knew */
	_Atomic uint64_t
		signals_from_run; /* the SIGNAL_BIT()s that other measured processes sent it */
	_Atomic int kept;	  /* its descriptor of this memory, if any; only to query locks */
	_Atomic uint32_t locked_byte; /* see shm_introduce() */
	atomic_bool is_confined;
	uint32_t id;		     /* unique in the run, unlike a pid, and kept through an exec */
	uint32_t parent, init;	     /* their ids; 0 for those of the command */
	_Atomic int death_signal;    /* as PR_SET_PDEATHSIG */
	shared_flag counted;	     /* false for a child under --no-inherit */
	shared_flag other_namespace; /* so its pid means nothing to the supervisor */
	shared_flag native;	     /* the next program runs untranslated, */
	char reason[96];	     /* and why */
	char next_program[PATH_MAX];
	char program[PATH_MAX];
};

enum thread_state {
	THREAD_FREE,
	THREAD_LIVE,
	THREAD_DONE /* it has published its last counts, and waits to be collected */
};

/* What a thread's own driver last read, and the work that this covers. */
struct published_counts {
	uint64_t work[PMUKIT_WORK_KINDS];
	struct event_reading readings[CPU_SETUP_EVENTS];
};

struct thread_record {
	_Atomic uint32_t state;
	_Atomic uint32_t publications; /* the newest is published[publications % 2] */
	_Atomic int tid;
	uint32_t process;  /* in POOL_PROCESSES */
	uint32_t counters; /* in POOL_COUNTERS */
	uint32_t calls;	   /* 1 more than its index in POOL_CALLS, or 0 */
	uint32_t cpu;	   /* each counted thread has a modelled CPU of its own */
	shared_flag counted;
	shared_flag ended_early; /* by itself, before its process did */
	uint32_t zeroings;	 /* of its process by then; a later one voids its counts */
	shared_flag
		continued; /* after an exec: the kernel's accounting goes on in the next record */

	/* For processes that open events on it: see runtime/perf_event/tasks.h. */
	_Atomic uint32_t perf_task, perf_phase;
	atomic_bool perf_execing, perf_ended;
	shared_flag perf_had_descriptors;

	char name[16];
	struct kernel_usage usage;
	struct overhead_account overhead; /* with the option marks_overhead */
	uint32_t rank; /* with the option windows, like the next: see runtime/windows.c */
	struct window_accounts windows;
	shared_flag is_unfed; /* it never had a CPU, and so has published nothing but this total: */
	uint64_t unfed_work[PMUKIT_WORK_KINDS];
	struct published_counts zero; /* what the program has asked to have left out */
	struct published_counts published[2];
	/* The queue of register accesses for --trace. */
	_Atomic uint32_t accesses_written, accesses_read;
	struct pmukit_access accesses[SHM_MAX_ACCESSES];
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): its two halves are on pages apart */
struct shm {
	uint64_t cookie;       /* tells this memory from a later one that is reached the same way */
	uint64_t runtime_size; /* how much of it a runtime maps at first */
	uint64_t supervisor_size;
	uint64_t size;
	uint64_t inode;
	int descriptor; /* the supervisor's, of the memfd; without one it is the System V segment */
	int segment;
	int trusted_descriptor; /* also the supervisor's, if there is such a memory: see trusted.h
				 */
	uint64_t trusted_inode;
	int supervisor; /* its pid */
	uint64_t pid_namespace;
	bool is_sparse; /* see sparse.h */
	struct {
		uint64_t offset;
		uint64_t stride;
		uint32_t count;
	} pools[POOLS];

	/* What the supervisor sets before the command starts. */
	struct cpu_setup setup;
	struct runtime_options options;
	enum isa isa;
	uint32_t hot_threshold;
	uint32_t cache_kib;
	bool no_pext, no_bmi2;
	bool multiplexed; /* the events do not all fit, so a timer rotates them */
	bool no_inherit;
	bool traces_registers; /* each thread logs its driver's accesses */
	bool has_rings;
	bool thread_usage; /* each thread records the kernel's accounting */
	bool migrations;

	_Alignas(uint64_t) char end_of_settings; /* see settings.h */

	/* In a process that lacks the trusted memory, this is private. */
	_Alignas(PAGE_BYTES) struct {
		atomic_bool is_shared;
		atomic_bool has_confined; /* some process of the run */
		struct cpuid_memo cpuid_memo;
		struct id_table ids; /* see engine/repeatable/ids.c */
	} trusted;

	/*
	 * From here on any process may write anything, so nothing that is read may decide where its
	 * reader jumps or writes. Every ring entry writes the first, so it shares a cache line
	 * only with rarely read fields.
	 */
	_Alignas(PAGE_BYTES) _Atomic uint64_t ring_sequence; /* of the next entry in any ring */
	char error[256];
	shared_flag addresses_random;

	atomic_bool closed;   /* nobody collects any more */
	atomic_bool sweeping; /* then, a measured process is in shm_sweep() */
	atomic_bool failed;
	atomic_bool has_death_signals; /* some process has had one */
	atomic_bool has_own_events;    /* some program has opened one: see POOL_PERF_EVENTS */
	_Atomic uint32_t nr_cpus;
	_Atomic uint32_t nr_births; /* of process records */
	_Atomic int nr_done; /* threads that have ended by themselves, and are not yet collected */
	_Atomic uint32_t doorbell; /* a futex: 1 if the supervisor should not sleep */
	_Atomic uint32_t commands_written, commands_served; /* see runtime/commands.c */

	_Alignas(64) struct file_watch file_watch;

	struct {
		_Atomic uint32_t ever_used; /* one more than the highest index ever taken */
		_Atomic uint64_t taken[2 * SHM_MAX_THREADS / 64];
	} uses[POOLS];
	_Atomic uint32_t table_users[SHM_MAX_THREADS]; /* a vfork() child shares its table */
	_Atomic uint64_t traced_calls[TRACED_CALL_SLOTS];
	struct repeatable_run repeatable_run;
};

#define SHM_HEAD_BYTES offsetof(struct shm, ring_sequence)

/* Lays the pools out for so many live threads. Return: @shm->size, which they need. */
uint64_t shm_lay_out(struct shm *shm, uint32_t live_threads, bool has_rings, bool is_sparse);

/* Return: the lowest free index, whose pages are likely still there; or SHM_NONE. */
uint32_t shm_take(struct shm *shm, enum shm_pool pool);
void shm_give_back(struct shm *shm, enum shm_pool pool, uint32_t index);

/* The program can overwrite an index, so it is kept within the pool. */
static inline void *shm_item(struct shm *shm, enum shm_pool pool, uint32_t index)
{
	return (char *)shm + shm->pools[pool].offset +
	       /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): no pool is empty */
	       index % shm->pools[pool].count * shm->pools[pool].stride;
}

static inline uint64_t shm_pool_bytes(const struct shm *shm, enum shm_pool pool)
{
	return shm->pools[pool].stride * shm->pools[pool].count;
}

/* Return: a bound on the indices that are taken. */
static inline uint32_t shm_used(const struct shm *shm, enum shm_pool pool)
{
	uint32_t used = shm->uses[pool].ever_used;

	return MIN(used, shm->pools[pool].count);
}

static inline uint32_t shm_index(struct shm *shm, enum shm_pool pool, const void *item)
{
	return (uint32_t)(((uintptr_t)item - (uintptr_t)shm - shm->pools[pool].offset) /
			  shm->pools[pool].stride);
}

static inline struct process_record *shm_process_of(struct shm *shm,
						    const struct thread_record *thread)
{
	return shm_item(shm, POOL_PROCESSES, thread->process);
}

static inline struct counter_table *shm_table_of(struct shm *shm,
						 const struct thread_record *thread)
{
	return shm_item(shm, POOL_TABLES, shm_process_of(shm, thread)->table);
}

static inline struct ring *shm_ring_of(struct shm *shm, const struct thread_record *thread)
{
	return shm_item(shm, POOL_RINGS, shm_index(shm, POOL_THREADS, thread));
}

static inline struct unsent_misses *shm_misses_of(struct shm *shm,
						  const struct thread_record *thread)
{
	return shm_item(shm, POOL_MISSES, shm_index(shm, POOL_THREADS, thread));
}

void shm_wake_supervisor(struct shm *shm);

/* If the supervisor is gone, closes the shared memory and sweeps it. @self is the caller's. */
void shm_stand_in_for_supervisor(struct shm *shm, const struct process_record *self);

/*
 * Wakes the supervisor, and gives it a millisecond. @self is the calling thread's record.
 * Return: false if nobody collects any more, so that waiting is of no use.
 */
bool shm_wait_for_supervisor(struct shm *shm, const struct thread_record *self);

/* Fails the whole run. The first failure's message stands. */
void shm_fail(struct shm *shm, const char *message);

#define SHM_DAMAGED "the program has overwritten pmukit's memory"

/* The caller's own. */
void shm_release_counters(struct shm *shm, struct counter_table *table, uint32_t counters);
void shm_release_thread(struct shm *shm, struct thread_record *thread);
void shm_release_process(struct shm *shm, struct process_record *process);

struct shm_collector {
	void (*thread)(void *context, struct thread_record *thread);
	void (*process)(void *context, const struct process_record *process);
	void *context;
};

/* Releases the records of all that has ended, after showing them to @collector, if any. */
void shm_sweep(struct shm *shm, const struct shm_collector *collector);

/* Return: what identifies the caller's PID namespace, or 0. */
uint64_t pid_namespace(void);

#endif
