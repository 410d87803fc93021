// SPDX-License-Identifier: MIT
/* Code that changes after it has run, in every way that it can. */
#include "case.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/shm.h>

#define RW  (PROT_READ | PROT_WRITE)
#define RX  (PROT_READ | PROT_EXEC)
#define RWX (RW | RX)

typedef int function(void);

/* Often enough that the callee is optimised, and perhaps folded into this loop. */
static bool answers(void *code, int value)
{
	for (int i = 0; i < HOT; i++)
		if (((function *)code)() != value)
			return false;
	return true;
}

static int file_with_answer(int value)
{
	int file = memfd_create("code", 0);
	uint8_t code[PAGE] = { 0 };

	CHECK(write(file, write_answer(code, value), PAGE) == PAGE);
	return file;
}

static void *map_file(int file, int protection, int flags)
{
	void *code = mmap(NULL, PAGE, protection, flags, file, 0);

	CHECK(code != MAP_FAILED);
	return code;
}

CASE(library_is_replaced_after_dlclose)
{
	for (int i = 0; i < 6; i++) {
		void *library = dlopen(i % 2 ? PLUGIN_2 : PLUGIN_1, RTLD_NOW);

		CHECK(library && answers(dlsym(library, "answer"), 1 + i % 2));
		CHECK(!dlclose(library));
	}
}

CASE(code_is_replaced_by_mapping_over_it)
{
	void *code = map_file(file_with_answer(0), RX, MAP_PRIVATE);

	for (int i = 0; i < 6; i++) {
		CHECK(answers(code, i));
		if (i % 2)
			CHECK(!munmap(code, PAGE));
		CHECK(mmap(code, PAGE, RX, MAP_PRIVATE | MAP_FIXED, file_with_answer(i + 1), 0) ==
		      code);
	}
}

CASE(code_moves_with_mremap)
{
	void *old = write_answer(map_pages(PAGE, RWX), 1),
	     *new = write_answer(map_pages(PAGE, RWX), 2);

	CHECK(answers(old, 1) && answers(new, 2));
	CHECK(mremap(new, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, old) == old);
	CHECK(answers(old, 2) && answers(write_answer(old, 3), 3));
}

CASE(code_changes_between_protection_flips)
{
	void *code = map_pages(PAGE, PROT_NONE);

	for (int i = 0; i < 40; i++) {
		CHECK(!mprotect(code, PAGE, RW) && !mprotect(write_answer(code, i), PAGE, RX));
		CHECK(answers(code, i));
	}
}

static void *victim;

static void call_victim(void)
{
	answers(victim, 1);
}

static void write_victim(void)
{
	write_answer(victim, 2);
}

CASE(code_obeys_its_protection_after_it_has_run)
{
	victim = write_answer(map_pages(PAGE, RWX), 1);
	CHECK(answers(victim, 1) && !mprotect(victim, PAGE, RX));
	CHECK(died_of(status_in_child(write_victim), SIGSEGV));
	CHECK(answers(victim, 1) && !mprotect(victim, PAGE, RW));
	CHECK(died_of(status_in_child(call_victim), SIGSEGV));
	CHECK(!mprotect(victim, PAGE, RX) && answers(victim, 1) && !munmap(victim, PAGE));
	CHECK(died_of(status_in_child(call_victim), SIGSEGV));
}

/* Where the CPU has protection keys, this page cannot be read. */
CASE(execute_only_code_runs)
{
	void *code = write_answer(map_pages(PAGE, RW), 1);

	CHECK(!mprotect(code, PAGE, PROT_EXEC) && answers(code, 1));
}

CASE(code_is_patched_in_place_and_across_pages)
{
	uint8_t *code = (uint8_t *)map_pages(2 * PAGE, RWX) + PAGE - 3;

	for (int i = 0; i < 20; i++)
		CHECK(answers(write_answer(code, i << 24), i << 24));
	code[4] = 0x55; /* in the second page alone */
	CHECK(answers(code, 0x55000000));
	for (int i = 0; i < 2000; i++)
		CHECK(((function *)write_answer(code, i))() == i);
}

CASE(code_is_patched_with_every_signal_blocked)
{
	void *code = map_pages(PAGE, RWX);
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	for (int i = 0; i < 3; i++)
		CHECK(answers(write_answer(code, i), i));
}

CASE(call_site_is_repointed_while_code_is_appended)
{
	uint8_t *code = map_pages(4 * PAGE, RWX);

	code[0] = 0xe8; /* call, then ret */
	code[5] = 0xc3;
	for (int i = 1; i < 100; i++) {
		int32_t distance = 100 * i - 5;

		write_answer(code + 100 * i, i);
		memcpy(code + 1, &distance, sizeof(distance));
		CHECK(answers(code, i));
	}
}

__attribute__((noinline, aligned(16))) static int patched_function(void)
{
	int value;

	__asm__ volatile("mov $1, %0; nop; nop" : "=r"(value));
	return value;
}

CASE(program_patches_its_own_text)
{
	void *page = (void *)((uintptr_t)patched_function & -PAGE);

	CHECK(answers(patched_function, 1) && !mprotect(page, PAGE, RWX));
	write_answer(patched_function, 2);
	CHECK(!mprotect(page, PAGE, RX) && answers(patched_function, 2));
}

CASE(code_runs_on_the_stack)
{
	uint8_t room[2 * PAGE], *code = (uint8_t *)((uintptr_t)(room + PAGE) & -PAGE);

	CHECK(!mprotect(code, PAGE, RWX));
	for (int i = 0; i < 3; i++)
		CHECK(answers(write_answer(code, i), i));
}

CASE(code_changes_through_a_second_mapping)
{
	int file = file_with_answer(0);
	void *code = map_file(file, RX, MAP_SHARED), *alias;

	CHECK(answers(code, 0));
	alias = map_file(file, RW, MAP_SHARED);
	close(file);
	for (int i = 1; i < 20; i++) {
		write_answer(alias, i);
		CHECK(answers(code, i));
	}
}

CASE(code_changes_through_a_second_attachment)
{
	int segment = shmget(IPC_PRIVATE, PAGE, 0700);
	void *alias = shmat(segment, NULL, 0), *code = shmat(segment, NULL, SHM_EXEC | SHM_RDONLY);

	shmctl(segment, IPC_RMID, NULL);
	if (code == MAP_FAILED)
		skip_case("no executable System V memory here");
	for (int i = 1; i < 4; i++) {
		write_answer(alias, i);
		CHECK(answers(code, i));
	}
}

CASE(code_changes_when_its_file_is_written)
{
	int file = file_with_answer(1);
	void *code = map_file(file, RX, MAP_SHARED);

	CHECK(answers(code, 1) && pwrite(file, "\2", 1, 1) == 1 && answers(code, 2));
}

CASE(kernel_can_write_into_code_that_has_run)
{
	uint8_t *code = write_answer(map_pages(PAGE, RWX), 1);
	int ends[2];

	CHECK(answers(code, 1) && !pipe((int *)(code + 64)));
	memcpy(ends, code + 64, sizeof(ends));
	CHECK(answers(code, 1) && write(ends[1], "\2", 1) == 1);
	CHECK(read(ends[0], code + 1, 1) == 1 && answers(code, 2));
}

CASE(discarded_private_code_reverts_to_its_file)
{
	void *code = write_answer(map_file(file_with_answer(1), RW, MAP_PRIVATE), 2);

	CHECK(!mprotect(code, PAGE, RX) && answers(code, 2));
	CHECK(!madvise(code, PAGE, MADV_DONTNEED) && answers(code, 1));
}

static void rewrite_and_call_victim(void)
{
	CHECK(answers(victim, 1) && answers(write_answer(victim, 2), 2));
}

CASE(child_changes_shared_code_but_not_private_code)
{
	victim = write_answer(map_pages(PAGE, RWX), 1);
	CHECK(answers(victim, 1) && !status_in_child(rewrite_and_call_victim));
	CHECK(answers(victim, 1));
	victim = map_file(file_with_answer(1), RWX, MAP_SHARED);
	CHECK(answers(victim, 1) && !status_in_child(rewrite_and_call_victim));
	CHECK(answers(victim, 2));
}

static atomic_int progress;

static void *run_each_version(void *code)
{
	for (int version = 0; version < 20; version++) {
		while (((function *)code)() != version)
			continue;
		CHECK(answers(code, version));
		progress++;
	}
	return NULL;
}

CASE(another_thread_patches_a_running_callee)
{
	volatile uint8_t *code = write_answer(map_pages(PAGE, RWX), 0);
	pthread_t thread = start_thread(run_each_version, (void *)code);

	for (uint8_t version = 1; version < 20; version++) {
		while (progress < version)
			usleep(100);
		code[1] = version;
	}
	join_thread(thread);
}

static void *call_once(void *code)
{
	progress++;
	return (void *)(long)((function *)code)();
}

CASE(another_thread_opens_a_jump_to_itself)
{
	volatile uint8_t *code = map_pages(PAGE, RWX);
	pthread_t thread;

	code[0] = 0xeb;
	code[1] = 0xfe;
	write_answer((void *)(code + 2), 7);
	thread = start_thread(call_once, (void *)code);
	while (!progress)
		sched_yield();
	usleep(10000);
	code[1] = 0;
	CHECK((long)join_thread(thread) == 7);
}

#define MANY_FUNCTIONS 20000

static void *call_them_all(void *code)
{
	for (int round = 0; round < 2; round++)
		for (int i = 0; i < MANY_FUNCTIONS; i++)
			CHECK(((function *)((char *)code + ANSWER_BYTES * i))() == i);
	return NULL;
}

static void *sleep_through_it(void *unused)
{
	while (!progress)
		usleep(20000);
	return unused;
}

/* The runner's small cache fills many times, while threads run, sleep and start. */
CASE(threads_run_more_code_than_the_cache_holds)
{
	char *code = map_pages(ANSWER_BYTES * MANY_FUNCTIONS, RW);
	pthread_t sleeper = start_thread(sleep_through_it, NULL), runner;

	for (int i = 0; i < MANY_FUNCTIONS; i++)
		write_answer(code + ANSWER_BYTES * i, i);
	CHECK(!mprotect(code, ANSWER_BYTES * MANY_FUNCTIONS, RX));
	runner = start_thread(call_them_all, code);
	call_them_all(code);
	join_thread(runner);
	progress = 1;
	join_thread(sleeper);
}
