/* SPDX-License-Identifier: MIT */
/*
 * The engine runs a Linux x86-64 program in the calling process, and tells a client what it
 * executed. The client's functions run between two of the program's instructions: they must not
 * use vector registers or thread-local storage, so they cannot call the C library.
 */
#ifndef ENGINE_ENGINE_H
#define ENGINE_ENGINE_H

#include "engine/call_graph.h"
#include "engine/counters.h"
#include "engine/cpuid_memo.h"
#include "engine/isa.h"
#include "engine/repeatable/run.h"
#include "engine/services.h"
#include "model/timing/core.h"

#include <pmukit/simulator.h>
#include <stddef.h>

#define ENGINE_TOKEN_SIZE (20U << 10)

/* 384 GiB from here are out of the way of programs, the kernel and the sanitizers. */
#define ENGINE_CLIENT_ADDRESS 0x562000000000UL

/* In the order of their encodings. */
enum gpr {
	RAX,
	RCX,
	RDX,
	RBX,
	RSP,
	RBP,
	RSI,
	RDI,
	R8,
	R9,
	R10,
	R11,
	R12,
	R13,
	R14,
	R15,
	GPRS
};

struct registers {
	uint64_t gpr[GPRS];
	uint64_t flags;
	uint64_t pc;
};

/* What a process has done to itself that bears on its next exec. */
enum confinement {
	CONFINED = 1, /* in any way: the runtime's files may be out of its reach */
	CONFINED_AS_OTHER_USER = 2,
	CONFINED_BY_LANDLOCK = 4,
};

#define FILE_WATCH_WORDS    128
#define FILE_WATCH_REWRITES 128
#define WRITE_WATCH_WORDS   256

/* What a measurement's processes tell each other of code that may change. It starts as zeros. */
struct file_watch {
	_Atomic uint32_t nr_rewrites; /* opens for writing of files that may be mapped as code */
	_Atomic uint64_t rewrites[FILE_WATCH_REWRITES]; /* the latest: a number, and a file's id */
	_Atomic uint64_t mapped[FILE_WATCH_WORDS];	/* a bit for each id, modulo their number */
	_Atomic uint64_t opened[FILE_WATCH_WORDS];

	/* A bit for each process, in the same way: see linux/write_protect.h. */
	_Atomic uint64_t protecting[WRITE_WATCH_WORDS];
	_Atomic uint64_t written_by_others[WRITE_WATCH_WORDS];
};

struct engine_options {
	enum isa isa;
	struct repeatable_options repeatable;
	struct instrument_set instruments;	   /* the common set at first */
	struct pmukit_simulator_options simulator; /* for the sets that simulate */
	struct timing_core timing; /* for those that are timed; without a width, none can be */
	bool only_instructions;	   /* no other kind of work is wanted, and each costs a cycle */
	bool mappings;		   /* mapped() is called */
	bool attributes;	   /* executed() is called */
	bool attributes_runs;	   /* executed() need give no kind of work but instructions */
	bool attributes_rounds;	   /* executed() gives the kinds of enum execution_kind too */
	bool call_chains;	   /* engine_call_chain() works; it needs a countdown */
	uint8_t call_events;	   /* with attributes: called() gives costs of so many events */
	bool system_calls;	   /* PMUKIT_WORK_SYSTEM_CALLS is counted */
	bool traces_calls;	   /* with system_calls: traced_call() is called */
	uint32_t system_time_ns;   /* with attributes: system calls are timed, in such units */
	bool dumps;		   /* with regions: dump() is called */
	bool as_valgrind; /* with regions: RUNNING_ON_VALGRIND is 1, and Callgrind's rules hold */
	bool watches_signals;	/* thread_end() is called for any fatal signal but SIGKILL */
	bool marks_overhead;	/* overhead() is called */
	bool regions;		/* Valgrind's client requests are served */
	bool toggles;		/* with regions: functions may toggle counting */
	bool starts_idle;	/* with regions: as if toggled */
	bool starts_stopped;	/* with regions: as if stopped */
	uint32_t hot_threshold; /* runs of a block before it heads a trace; 0: the default */
	uint32_t cache_kib;	/* 0: the default */
	bool no_pext, no_bmi2;	/* translate as for a host that lacks them */

	struct file_watch *file_watch; /* NULL if processes share none */
	struct cpuid_memo *cpuid_memo; /* likewise */
	struct repeatable_run *repeatable_run;
	struct id_table *trusted_ids; /* with it: no confined process can write these */

	/* Kept from the program's mappings, and not counted against its limits. */
	uint64_t client_memory;
	uint64_t client_memory_size;
	uint64_t client_memory_mapped;

	/* If set, counters and tables come unmapped, and this maps each part that is needed. */
	bool (*map_counters)(void *start, size_t size);
};

/*
 * @state is thread_state_size bytes for each thread, on whole pages. @work is its total since it
 * started. The functions that the options and the instrument sets do not ask for may be NULL.
 */
struct engine_client {
	size_t thread_state_size;

	/* Joins the measurement that @token names. If it fails, the program runs natively. */
	bool (*attach)(const char *token, const char *program, struct engine_options *options);

	/* Whether another process is measured. Then @path, of PATH_MAX or NULL, gets its
	 * executable. */
	bool (*program_of)(int pid, char *path);

	/*
	 * In the parent, if any. Return: counters, or NULL. If *@table is NULL, it sets one too,
	 * which with the option attributes has room for listings.
	 */
	struct thread_counters *(*thread_prepare)(void *state, void *parent, bool new_process,
						  struct counter_table **table);
	void (*thread_created)(void *parent, long tid); /* or a negated errno */
	void (*thread_start)(void *state);

	/* The thread is about to run with a new set, and no deadline. The engine's lock is held. */
	void (*instruments_changed)(void *state);

	/* A deadline was passed, a traced fragment has ended, or a total is about to be taken. */
	void (*interval_ended)(void *state, const struct interval *interval);

	/* See engine_request_safepoint(). */
	void (*safepoint)(void *state);

	/*
	 * Called while the thread counts, in a traceable set or with the option attributes. It may
	 * ask nothing of the engine. Return: true to trace the thread, from this fragment's start.
	 */
	bool (*missed)(void *state, const struct misses *misses);

	/*
	 * May be NULL. Takes the place of missed() for misses that need not be told apart. @counts
	 * is NULL, or a vector of work. Return: how many more lines may miss without a call for
	 * tracing.
	 */
	uint64_t (*missed_in_bulk)(void *state, const uint64_t *counts);

	/* Like missed(), in a timed set with the option attributes. */
	void (*timed)(void *state, const struct timed_instruction *instructions, size_t count,
		      uint32_t epoch);

	/* @owner ran these, which may be none. Over its life they add up to its total. */
	void (*executed)(void *state, void *owner, const struct execution *executions,
			 size_t count);

	/* Code gets a new @epoch, and nothing is translated until this returns. */
	void (*mapped)(void *state, uint64_t start, uint64_t end, enum mapping_kind kind,
		       uint32_t epoch);

	/*
	 * What the thread does next is the engine's own work, or not. It starts within such work.
	 * Unless the stretch since the last call @was_long, it had no fault and no context switch.
	 * Return: whether it had a fault.
	 */
	bool (*overhead)(void *state, bool follows, bool was_long);
	void (*faulted)(void *state, unsigned int faults); /* the engine's own, outside such work */

	/* With toggles or a call graph: what the symbols say of @pc. The engine's lock may be free.
	 */
	struct code_extent (*extent_at)(uint64_t pc);

	/* After thread_prepare(). Return: shared memory for that thread's calls, or NULL. */
	struct thread_calls *(*call_memory)(void *state);

	/* Some of @owner's report of calls, as struct call_report. A @count of 0 ends it. */
	void (*called)(void *state, void *owner, const void *calls, size_t count);

	/* The process has reported all, and wants it set apart. @name may be NULL. */
	void (*dump)(void *state, const char *name);

	/* The program wants all that @owner has counted so far to be dropped. */
	void (*zeroed)(void *state, void *owner);

	/* The thread enters or leaves a system call. With @times of -1, it did not enter after all.
	 */
	void (*traced_call)(void *state, uint32_t number, bool is_exit, int times);

	/* These three may be NULL. The first returns false to leave the call to the engine. */
	bool (*syscall)(void *state, long number, uint64_t arguments[6], long *result);
	void (*cpuid)(void *state, uint32_t leaf, uint32_t subleaf, struct cpuid *answer);
	bool (*read_counter)(void *state, uint32_t index, uint64_t *value); /* false faults */

	/* So may these. The first follows every system call that syscall() was shown. */
	void (*syscall_done)(void *state);
	void (*requested)(void *state); /* see engine_send_request() */
	void (*breakpoint)(void *state, uint64_t pc);
	bool (*denies_by_bus_error)(void *state, uint64_t address); /* a store that has faulted */

	/* Return: the bits of enum confinement. It may be NULL. */
	unsigned int (*confinement)(void *state);

	/* If the process ends too, by exit or by @signal, its other threads stop where they are. */
	void (*thread_end)(void *state, const uint64_t *work, bool process_ends, int signal);

	/*
	 * @obstacle says why @program cannot be translated, or is NULL.
	 * Return: true to follow the exec, with @token filled in; false to run it natively.
	 */
	bool (*exec_begin)(void *state, const uint64_t *work, const char *program,
			   const char *obstacle, char token[ENGINE_TOKEN_SIZE]);
	void (*exec_failed)(void *state);

	/* The engine cannot go on, and will kill the process. */
	void (*failed)(const char *message);
};

/* The runtime's main(). Its arguments are those that launch_arguments() made. */
_Noreturn void engine_main(int argc, char **argv, const struct engine_client *client);

#endif
