// SPDX-License-Identifier: MIT
/* Segments from the program's own LDT, and 32-bit system calls from 64-bit code. */
#include "case.h"

#include <asm/ldt.h>
#include <asm/prctl.h>
#include <sys/auxv.h>

#define FIRST_LOCAL  0x07 /* selectors */
#define SECOND_LOCAL 0x0f
#define HAS_FSGSBASE 2

static void describe(unsigned int entry, const void *base, bool absent)
{
	struct user_desc segment = { .entry_number = entry,
				     .base_addr = (uint32_t)(uintptr_t)base,
				     .limit = 0xfffff,
				     .seg_32bit = 1,
				     .seg_not_present = absent };

	if (syscall(SYS_modify_ldt, 0x11, &segment, sizeof(segment)))
		skip_case("this kernel has no LDT");
}

static void load_gs(void *selector)
{
	__asm__ volatile("mov %k0, %%gs" : : "r"(selector) : "memory");
}

static void load_ss(void *selector)
{
	__asm__ volatile("mov %k0, %%ss" : : "r"(selector) : "memory");
}

static int through_gs(void)
{
	int value;

	__asm__ volatile("mov %%gs:(%1), %0" : "=r"(value) : "r"(0L) : "memory");
	return value;
}

static bool gs_is(uint16_t expected)
{
	uint16_t selector;

	__asm__ volatile("mov %%gs, %0" : "=r"(selector));
	return selector == expected || !(getauxval(AT_HWCAP2) & HAS_FSGSBASE);
}

static void check_first_segment(void)
{
	CHECK(through_gs() == 1 && gs_is(FIRST_LOCAL));
}

CASE(gs_takes_its_base_from_the_ldt)
{
	int *low = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT,
			-1, 0);
	static const uint16_t second = SECOND_LOCAL;

	low[0] = 1;
	low[1] = 2;
	describe(0, low, false);
	describe(1, low + 1, false);
	load_gs((void *)FIRST_LOCAL);
	run_fresh_code(1);
	check_first_segment();
	CHECK(!status_in_child(check_first_segment));
	__asm__ volatile("mov %0, %%gs" : : "m"(second) : "memory");
	CHECK(through_gs() == 2 && gs_is(SECOND_LOCAL));
	__asm__ volatile("sub $128, %%rsp; push $7; pop %%gs; add $128, %%rsp"
			 :
			 :
			 : "cc", "memory");
	check_first_segment();
	CHECK(!syscall(SYS_arch_prctl, ARCH_SET_GS, low + 1) && through_gs() == 2 && gs_is(0));
}

CASE(bad_selectors_fault)
{
	describe(0, NULL, true);
	CHECK(fault_of(load_gs, (void *)FIRST_LOCAL).si_signo == SIGBUS);
	CHECK(fault_of(load_gs, (void *)SECOND_LOCAL).si_signo == SIGSEGV);
	CHECK(fault_of(load_ss, (void *)SECOND_LOCAL).si_signo == SIGSEGV);
	CHECK(!fault_of(load_ss, (void *)0x2b).si_signo);
}

static void *keep_changing(void *stop)
{
	for (uintptr_t base = 0; !*(atomic_bool *)stop; base += PAGE)
		describe(0, (void *)base, false);
	return NULL;
}

CASE(ldt_changes_under_a_running_thread)
{
	atomic_bool stop = false;
	pthread_t thread;

	describe(0, NULL, false);
	thread = start_thread(keep_changing, &stop);
	for (unsigned int turn = 0; turn < 200; turn++) {
		__asm__ volatile("mov %0, %%ds; mov %0, %%es" : : "r"(FIRST_LOCAL));
		load_gs((void *)FIRST_LOCAL);
		run_fresh_code(turn);
	}
	stop = true;
	join_thread(thread);
}

static long call_32(long number, long first, long second, long third, long fourth)
{
	__asm__ volatile("int $0x80"
			 : "+a"(number)
			 : "b"(first), "c"(second), "d"(third), "S"(fourth), "D"(-1L)
			 : "r8", "r9", "r10", "r11", "memory");
	return number;
}

static void ask_for_pid_32(void *unused)
{
	(void)unused;
	CHECK(call_32(20, 0, 0, 0, 0) == getpid());
}

CASE(calls_of_32_bits_map_fork_and_exit)
{
	const long fork_32 = 2, mmap2_32 = 192, exit_group_32 = 252;
	void *code;
	pid_t pid;

	if (fault_of(ask_for_pid_32, NULL).si_signo)
		return;
	code = (void *)call_32(mmap2_32, 0, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
			       MAP_PRIVATE | MAP_ANONYMOUS);
	CHECK((uintptr_t)code <= UINT32_MAX);
	write_answer(code, 7);
	pid = (pid_t)call_32(fork_32, 0, 0, 0, 0);
	if (!pid)
		call_32(exit_group_32, call_code(code), 0, 0, 0);
	CHECK(WEXITSTATUS(wait_status(pid)) == 7);
}
