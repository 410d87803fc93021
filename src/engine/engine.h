/* SPDX-License-Identifier: MIT */
/*
 * The engine runs a Linux x86-64 program in the calling process, and tells a client what it
 * executed. The client's functions run between two of the program's instructions: they must not
 * touch vector registers or thread-local storage, so they cannot call the C library.
 */
#ifndef ENGINE_ENGINE_H
#define ENGINE_ENGINE_H

#include "engine/isa.h"
#include "engine/tally.h"

#include <stddef.h>

#define ENGINE_TOKEN_SIZE 64
#define ENGINE_NEVER	  UINT64_MAX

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

enum stream {
	STREAM_MEMORY,
	STREAM_BRANCHES,
	STREAMS
};

struct engine_options {
	const char *runtime; /* this executable, which is started again at every exec */
	enum isa isa;
	bool paced;   /* deadlines will be set */
	bool touches; /* the client wants PMUKIT_TOUCH records, of these streams: */
	bool streams[STREAMS];
	bool fetch_once_a_page; /* it need not hear twice of a line while fetches stay in its page
				 */
	uint32_t hot_threshold; /* runs of a block before it heads a trace; 0: the default */
	uint32_t cache_kib;	/* 0: the default */

	/* Kept from the program's mappings, and not counted against its limits. */
	uint64_t client_memory;
	uint64_t client_memory_size;
};

/*
 * The client is called once the thread's total of @kind (instructions or cost) has reached @at,
 * and before it exceeds @at by more than @slack and three traces. With no slack the call comes at
 * the very instruction, which takes longer.
 */
struct deadline {
	enum pmukit_work_kind kind;
	uint64_t at;
	uint64_t slack;
};

/* @state is thread_state_size() bytes for each thread, on whole pages. @work is its total since it
 * started. */
struct engine_client {
	size_t (*thread_state_size)(void);

	/* Joins the measurement that @token names. If it fails, the program runs natively. */
	bool (*attach)(const char *token, const char *program, struct engine_options *options);

	/* Return: the executable of another measured process, or NULL. */
	const char *(*program_of)(int pid);

	/* Called in the parent, if any. The table of a new address space is given out as well. */
	struct tally_sheet *(*thread_prepare)(void *state, void *parent, bool new_process,
					      struct tally_table **table);
	void (*thread_created)(void *parent, long tid); /* or a negated errno */
	struct deadline (*thread_start)(void *state);

	/* @registers is NULL unless the deadline had no slack. */
	struct deadline (*deadline_reached)(void *state, const uint64_t *work,
					    const struct registers *registers);

	/* Takes PMUKIT_TOUCH records. What it adds to @work becomes part of the thread's total. */
	void (*touched)(void *state, enum stream stream, const uint64_t *records, size_t count,
			uint64_t *work);

	/* If the process ends too, by exit or by @signal, its other threads stop wherever they are.
	 */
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
