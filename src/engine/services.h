/* SPDX-License-Identifier: MIT */
/* What a client may ask of the engine, from within one of its own functions. */
#ifndef ENGINE_SERVICES_H
#define ENGINE_SERVICES_H

#include "base/boundary.h"
#include "base/interval.h"
#include "base/mapping.h"

#include <signal.h>
#include <stddef.h>

struct registers;

/* The program's memory. These return 0 or a length; or -EFAULT. A string's @to may be NULL. */
long guest_read(void *to, uint64_t from, size_t size);
long guest_write(uint64_t to, const void *from, size_t size);
long guest_read_string(char *to, uint64_t from, size_t size);

/*
 * Makes a system call as the engine would for the program; it may block. Only for the client's
 * syscall().
 * Return: what syscall() must give as its result. If a signal came first, that is an error which
 * the program never sees: it makes the call again after its handler.
 */
long engine_syscall(long number, const uint64_t arguments[6]);

/* Zero-filled memory out of the program's way, committed as it is touched. Return: it, or NULL. */
void *engine_allocate(size_t size);

/*
 * The same, but it maps only the first *@mapped bytes, so that the rest counts against no limit
 * until the second maps it. Where addresses cannot be kept, it maps all and says so in *@mapped.
 */
void *engine_allocate_part(size_t size, size_t *mapped);
void *engine_map_part(void *memory, size_t size);

/* Whether @address is in the engine's or the client's memory, and not the program's. */
bool engine_owns_memory(uint64_t address);

/* Makes whole pages of it zero again, and gives them back if it can. */
void engine_wipe(void *memory, size_t size);

/* The calling thread's work so far. First, interval_ended() hears of what is new. */
void engine_total(uint64_t *work);

/* The calling thread's @state. */
void *engine_client_state(void);

#define ENGINE_PROCESS_STATE_BYTES 16

/* The client's private state of a thread's process. It starts as zeros, or as the parent's. */
void *engine_process_state(const void *client_state);

/* Repeated moves and stores of 64 KiB or more. Each is rounded down to a multiple of that. */
struct long_repeats {
	uint64_t bytes;
	uint64_t timed_bytes, cost; /* of those that were timed */
};

/* Return: the thread's since the last call. It is the caller, or has ended. */
struct long_repeats engine_take_long_repeats(const void *client_state);

/* Another thread's total. Unless it @stands_still, that is about a hundred instructions short. */
void engine_total_of(const void *client_state, bool stands_still, uint64_t *work);

/*
 * Has another thread call the client's safepoint() until it acknowledges: before it next enters
 * translated code, and before each fragment that counts if its set polls for safepoints.
 * Return: whether it is in a system call or outside regions, and so stands still until then.
 */
bool engine_request_safepoint(const void *client_state);
void engine_acknowledge_safepoint(void);

/* Whether it sleeps within a fragment, as in a page fault. A change of all sets would wait. */
bool engine_is_stalled(const void *client_state);

struct thread_counters;

/* For thread_prepare(): whether a thread of this address space has @counters. */
bool engine_uses_counters(const struct thread_counters *counters);

/* Has a thread of another measured process call its client's requested(). Return: whether it was
 * sent. */
#define ENGINE_REQUEST_SIGNAL SIGFPE
bool engine_send_request(int pid, int tid);

/* Outside translated code: gives other threads time to answer, or under --repeatable a turn. */
void engine_await_others(long ns);

/* Lets a signal with one of the kernel's own codes be sent to another thread, which gets it so. */
void engine_disguise_signal(siginfo_t *info);

/* Return: whether it was disguised. The engine does this itself for a handler. */
bool engine_reveal_signal(siginfo_t *info);

/* Whether a thread's program blocks @number, which is one of the signals for faults. */
bool engine_blocks_signal(const void *client_state, int number);

/* Return: false unless the calling thread is between two instructions, or in a system call. */
bool engine_registers(struct registers *registers);

/* Whether the kernel returns to @address from a call that the program made, and we passed on. */
bool engine_is_programs_call(uint64_t address);

/* Return: the instruction of the program that the code at @address stands for, or 0. */
uint64_t engine_program_address(uint64_t address);

/* The process is about to lose rights, so no other may run what it or a child translates. */
void engine_note_confinement(void);

#define ENGINE_NEVER (1L << 62)

#define ENGINE_BREAKPOINTS 16

/* What translated code keeps, besides its counters and what the options ask for. */
struct instrument_set {
	bool streams[STREAMS]; /* that are simulated */
	bool timed; /* cost is the timing model's. It needs both streams, and the option timing */
	uint8_t nr_countdowns; /* the first measures cost, and each other one a sum of kinds */
	uint8_t countdown_of[EXACT_KINDS]; /* 0 for none */
	bool ignores_cost; /* the first countdown means nothing, so there is no tracing or polling
			    */
	bool is_stopped;   /* the engine's own, for code that never counts: calls get no costs */
	bool is_settled;   /* likewise, for a process that does not tally for now */
	bool countdowns_only;	/* hot code keeps no counters, so totals mean nothing */
	bool sums_long_repeats; /* see engine_take_long_repeats(); it needs the option timing */
	bool polls_safepoints;	/* it needs a countdown */
	bool traceable;		/* engine_set_deadline() can trace; it needs a countdown */
	uint8_t nr_breakpoints; /* before whose instructions breakpoint() is called */
	uint8_t breakpoints[ENGINE_BREAKPOINTS][6]; /* addresses; a set may have no padding */
};

static inline uint64_t instrument_set_breakpoint(const struct instrument_set *set, unsigned int i)
{
	uint64_t address = 0;

	__builtin_memcpy(&address, set->breakpoints[i], sizeof(set->breakpoints[i]));
	return address;
}

bool breakpoint_is_at(const struct instrument_set *set, uint64_t pc);

/* Return: how many different sets this address space has had. */
unsigned int engine_nr_sets(void);

/*
 * Lets @change alter the common set, which threads use that have none of their own, while no other
 * thread does. If it returns true, every thread gets instruments_changed() before it runs on: the
 * caller before this returns. What was translated is kept, for up to 128 different sets.
 * Only from the client's syscall(), syscall_done(), requested(), breakpoint(), read_counter() and
 * thread_start(); and from safepoint(), unless
 * the thread's set polls for safepoints.
 */
void engine_change_instruments(bool (*change)(struct instrument_set *set, void *context),
			       void *context);

/*
 * Gives the calling thread a set of its own, or with NULL the common one again. No other thread is
 * disturbed. instruments_changed() follows when the thread next leaves translated code, which after
 * interval_ended() is within one fragment.
 */
void engine_use_instruments(const struct instrument_set *set);

/* From thread_prepare(): the child will use @set. Its parent then keeps that code for later ones.
 */
void engine_expect_instruments(const struct instrument_set *set);

/*
 * While @on, the calling thread runs one instruction at a time, and interval_ended() follows each.
 * After interval_ended() that begins within one instruction. Its set needs a countdown.
 */
void engine_set_stepping(bool on);

/*
 * Asks for interval_ended() once a countdown has measured more than its @room since the last one;
 * that may be as much as a fragment's limit late (base/interval.h). With @trace, asks for it after
 * every fragment. Begin to trace only in interval_ended() or after a total.
 */
void engine_set_deadline(const uint64_t room[COUNTDOWNS], bool trace);

/*
 * Lists a traced interval: all of it, or the branches whose kinds are bits of @branches.
 * Return: how many instructions.
 */
size_t engine_interval(struct retired retired[INTERVAL_MAX_LENGTH], unsigned int branches);

/* Says whether a call chain is wanted within the traced interval, as at first, or @past its end. */
void engine_chain_past_end(bool past);

/* The return addresses, innermost first. Return: how many. */
size_t engine_call_chain(uint64_t *addresses, size_t most);

/*
 * Cachegrind sees each round of a repeated instruction, and counts operands where the hardware
 * counts instructions. These kinds, which no total has, are what it counts more, or if negative
 * less.
 */
enum execution_kind {
	EXECUTION_ROUNDS = PMUKIT_WORK_KINDS, /* than instructions */
	EXECUTION_READS,		      /* than loads */
	EXECUTION_WRITES,		      /* than stores; an update in place is only a read */
	/* No total has Callgrind's times either. See the option system_time_ns. */
	EXECUTION_SYSTEM_TIME,
	EXECUTION_SYSTEM_CPU_TIME,
	EXECUTION_KINDS
};

#define MAX_CALL_EVENTS 64

/* What one of each kind adds to an event of a call graph. */
typedef int32_t event_weights[EXECUTION_KINDS];

/* With the option call_events, once, from the first thread's thread_start(). */
void engine_set_call_events(const void *weights);

/*
 * From syscall(): turns the range that call_memory() gives from into private memory, with only this
 * address space's calls. They are then lost at a kill.
 */
void engine_unshare_calls(void *start, size_t size);

/* From mapped(): functions have given way to others, so calls so far must be reported. */
void engine_report_calls(void);

enum call_flag {
	CALL_BY_JUMP = 1,
	CALL_TO_STUB = 2, /* in a procedure linkage table */
};

/*
 * The calls from one instruction to one address, in one calling context. A report numbers its
 * contexts in the order in which they first come as @to, from 1. A stack begins in context 0.
 * A context stands for the functions on the stack, in the order of their first calls there.
 */
struct call_report {
	uint64_t site; /* 0 if this is no call, but only changes the context */
	uint64_t callee;
	uint32_t from, to;
	uint32_t epoch;
	uint32_t flags;
	uint64_t calls;
	uint64_t costs[]; /* of each event, from each call to its end: so recursion counts again */
};

static inline size_t call_report_size(size_t nr_events)
{
	return sizeof(struct call_report) + nr_events * sizeof(uint64_t);
}

/* The code from one boundary up to the next. */
struct code_extent {
	uint64_t start, end;
	enum boundary_kind kind;
};

/* One instruction of the program, and how often it ran. With attributes_runs, several alike. */
struct execution {
	uint64_t pc;
	uint64_t starts; /* bit n is an instruction at pc + n */
	int64_t times;	 /* negative if it takes back part of an earlier or later report */
	uint32_t epoch; /* it lay in the newest code mapping there with this epoch or a lower one */
	uint16_t kinds; /* bit n is work kind n, from instructions to stores */
	uint8_t rare_kind; /* a floating-point kind or an execution_kind; or 0 */
};

/* With the option attributes, from thread_start(): the kinds that missed() is to hear of. */
void engine_attribute_misses(const bool wanted[PMUKIT_WORK_KINDS]);

/* The cycles that one execution of an instruction has taken. */
struct timed_instruction {
	uint64_t pc;
	uint64_t cycles; /* no more than INT32_MAX */
};

/* What one fetch, access or branch has added to the thread's total. */
struct misses {
	uint64_t pc;
	/* One for each count. PMUKIT_WORK_LOADS_FROM_L1 is a load that has no source at all. */
	const uint32_t *kinds;
	uint32_t count;
	uint32_t epoch;	     /* as of an execution */
	uint8_t instruction; /* its index in its fragment */
	bool traced;	     /* that fragment will be an interval of its own */
};

/*
 * The code that the engine has mapped itself: the program's, its loader's and the vDSO. A path may
 * be relative to where the program started. Return: that at @address, or NULL.
 */
const struct mapping *engine_loaded_code(uint64_t address);

enum mapping_kind {
	MAPPING_DATA,
	MAPPING_CODE, /* it may come from a file */
	MAPPING_ANONYMOUS_CODE,
};

#endif
