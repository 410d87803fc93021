// SPDX-License-Identifier: MIT
/* Protection keys: on code, on signal stacks, and key 0, which the engine's own memory is under. */
#include "case.h"

#include <sys/rseq.h>

#define DENY_ACCESS_TO_KEY_0 1U
#define DENY_WRITES_TO_KEY_0 2U

static int new_key(void)
{
	int key = pkey_alloc(0, 0);

	if (key < 0)
		skip_case("no protection keys here");
	return key;
}

static uint32_t read_rights(void)
{
	uint32_t rights;

	__asm__ volatile("rdpkru" : "=a"(rights) : "c"(0) : "edx");
	return rights;
}

/* The kernel kills a thread whose restartable sequences it cannot update. */
static void stop_sequences(void)
{
	if (__rseq_size)
		CHECK(!syscall(SYS_rseq, (char *)__builtin_thread_pointer() + __rseq_offset,
			       sizeof(struct rseq), RSEQ_FLAG_UNREGISTER, RSEQ_SIG));
}

/* Adds @turns to *@sum with key 0 restricted by @denied. Return: the rights meanwhile. */
static uint32_t count_while_denied(uint32_t denied, volatile long *sum, long turns)
{
	uint32_t rights = read_rights(), narrow = rights | denied, seen;

	__asm__ volatile("wrpkru; 1: incq (%4); dec %0; jnz 1b; rdpkru; mov %%eax, %2;"
			 "mov %3, %%eax; wrpkru"
			 : "+&r"(turns), "+&a"(narrow), "=&r"(seen)
			 : "r"(rights), "r"(sum), "c"(0), "d"(0)
			 : "cc", "memory");
	return seen;
}

CASE(key_0_can_be_restricted)
{
	int key = new_key();
	long *sum = map_pages(PAGE, PROT_NONE);

	stop_sequences();
	CHECK(!pkey_mprotect(sum, PAGE, PROT_READ | PROT_WRITE, key));
	for (uint32_t denied = 0; denied <= 3; denied++)
		CHECK(count_while_denied(denied, sum, HOT) == (read_rights() | denied));
	for (int i = 0; i < HOT; i++)
		count_while_denied(i % 100 ? 0 : DENY_ACCESS_TO_KEY_0, sum, 1);
	CHECK(*sum == 5L * HOT && !(read_rights() & 3));
}

static void write_under_key_0(void)
{
	volatile long sum = 0;

	stop_sequences();
	count_while_denied(DENY_WRITES_TO_KEY_0, &sum, 1);
}

CASE(key_0_denies_a_write)
{
	new_key();
	CHECK(died_of(status_in_child(write_under_key_0), SIGSEGV));
}

static void read_byte(void *address)
{
	(void)*(volatile char *)address;
}

CASE(code_runs_under_a_key_that_denies_reading)
{
	static const int protections[] = { PROT_READ | PROT_EXEC,
					   PROT_READ | PROT_WRITE | PROT_EXEC };
	int key = new_key();

	for (size_t i = 0; i < ARRAY_SIZE(protections); i++) {
		void *code = map_pages(PAGE, PROT_READ | PROT_WRITE);

		write_answer(code, 1);
		CHECK(!pkey_mprotect(code, PAGE, protections[i], key));
		CHECK(!pkey_set(key, PKEY_DISABLE_ACCESS));
		for (int turn = 0; turn < HOT; turn++)
			CHECK(call_code(code) == 1 && pkey_get(key) == PKEY_DISABLE_ACCESS);
		if (protections[i] & PROT_WRITE) {
			CHECK(!pkey_set(key, 0));
			write_answer(code, 2);
			CHECK(!pkey_set(key, PKEY_DISABLE_ACCESS));
			CHECK(call_code(code) == 2 && pkey_get(key) == PKEY_DISABLE_ACCESS);
		}
		CHECK(fault_of(read_byte, code).si_code == SEGV_PKUERR);
	}
}

CASE(execute_only_code_cannot_be_read)
{
	void *code = map_pages(PAGE, PROT_READ | PROT_WRITE);

	new_key();
	write_answer(code, 3);
	CHECK(!mprotect(code, PAGE, PROT_EXEC) && call_code(code) == 3);
	CHECK(fault_of(read_byte, code).si_code == SEGV_PKUERR);
}

static volatile uint32_t handlers_rights;

static void note_rights(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info, (void)context;
	handlers_rights = read_rights();
}

/* Before Linux 6.12 the frame cannot be written, and the program is killed. */
static void signal_with_key_0_denied(void)
{
	uint32_t rights = read_rights(), narrow = rights | DENY_WRITES_TO_KEY_0, seen;

	stop_sequences();
	catch_signal(SIGTRAP, note_rights, 0);
	__asm__ volatile("wrpkru; int3; rdpkru; mov %%eax, %1; mov %2, %%eax; wrpkru"
			 : "+&a"(narrow), "=&r"(seen)
			 : "r"(rights), "c"(0), "d"(0)
			 : "memory");
	CHECK(seen == (rights | DENY_WRITES_TO_KEY_0) && handlers_rights && !(handlers_rights & 3));
}

CASE(handler_opens_key_0_and_its_return_restricts_it_again)
{
	int status;

	new_key();
	status = status_in_child(signal_with_key_0_denied);
	CHECK(!status || died_of(status, SIGSEGV));
}
