// SPDX-License-Identifier: MIT
/* Moments at which the engine's own signals, lock or start-up could get in the program's way. */
#include "case.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <spawn.h>
#include <stddef.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/ucontext.h>

#define RETURN 0xc3

CASE(bad_pointers_are_errors_even_with_faults_blocked)
{
	void *hole = map_pages(PAGE, PROT_NONE), *read_only = map_pages(PAGE, PROT_READ);

	change_mask(SIG_BLOCK, SIGSEGV);
	FAILS_WITH(syscall(SYS_open, hole, O_RDONLY), EFAULT);
	FAILS_WITH(syscall(SYS_rt_sigaction, SIGUSR1, hole, NULL, 8), EFAULT);
	FAILS_WITH(syscall(SYS_rt_sigaction, SIGUSR1, NULL, read_only, 8), EFAULT);
	FAILS_WITH(syscall(SYS_readlink, "/proc/self/exe", read_only, 100), EFAULT);
	FAILS_WITH(syscall(SYS_execve, own_path, arguments, (char *[]){ hole, NULL }), EFAULT);
}

static greg_t traps[16];
static volatile size_t nr_traps;

static void note_trap(int signal, siginfo_t *info, void *context)
{
	greg_t pc = ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];

	CHECK(signal == SIGTRAP && (greg_t)info->si_addr == pc && nr_traps < ARRAY_SIZE(traps));
	traps[nr_traps++] = pc;
}

static void step_through_a_few(void)
{
	static const greg_t expected[] = { 1, 2, 5, 6, 14, 15 };
	greg_t start;

	nr_traps = 0;
	__asm__ volatile("lea 1f(%%rip), %0; sub $128, %%rsp; pushf; orq $0x100, (%%rsp); popf;"
			 "1: nop; nop; jmp 2f; nop;"
			 "2: pushf; andq $~0x100, (%%rsp); popf; add $128, %%rsp"
			 : "=r"(start)
			 :
			 : "cc", "memory");
	CHECK(nr_traps == ARRAY_SIZE(expected));
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++)
		CHECK(traps[i] - start == expected[i]);
}

CASE(trap_flag_traps_after_every_instruction)
{
	catch_signal(SIGTRAP, note_trap, 0);
	step_through_a_few();
}

static volatile int nr_alarms;

static void count_alarm(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info, (void)context;
	nr_alarms++;
}

CASE(trap_flag_loses_no_trap_to_a_timer)
{
	catch_signal(SIGTRAP, note_trap, 0);
	catch_signal(SIGALRM, count_alarm, 0);
	start_timer(300);
	while (nr_alarms < 700)
		step_through_a_few();
}

CASE(protection_changes_up_to_a_hole)
{
	uint8_t *pages = map_pages(3 * PAGE, PROT_READ | PROT_WRITE);

	pages[0] = RETURN;
	CHECK(!munmap(pages + PAGE, PAGE));
	FAILS_WITH(mprotect(pages, 3 * PAGE, PROT_READ | PROT_EXEC), ENOMEM);
	((void (*)(void))pages)();
}

CASE(personality_can_make_data_executable)
{
	uint8_t *page;

	if (personality(READ_IMPLIES_EXEC) < 0)
		skip_case("personality() is denied");
	page = map_pages(PAGE, PROT_READ | PROT_WRITE);
	page[0] = RETURN;
	((void (*)(void))page)();
}

CASE(environment_never_shows_in_a_command_line)
{
	for (int round = 0; round < 10; round++) {
		char path[64], line[4096];
		size_t size;
		pid_t pid;

		CHECK(!posix_spawn(&pid, "/bin/sleep", NULL, NULL, (char *[]){ "sleep", "9", NULL },
				   (char *[]){ "PRIVATE=hush", NULL }));
		snprintf(path, sizeof(path), "/proc/%d/cmdline", pid);
		size = read_file(path, line, sizeof(line));
		kill(pid, SIGKILL);
		wait_status(pid);
		CHECK(!memmem(line, size, "hush", 4));
	}
}

static void *keep_translating(void *unused)
{
	uint8_t *page = map_pages(PAGE, PROT_READ | PROT_WRITE | PROT_EXEC);

	page[0] = 0xb0; /* mov $n, %al */
	page[2] = RETURN;
	for (;; page[1]++)
		((void (*)(void))page)();
	return unused;
}

static void *keep_spawning(void *unused)
{
	pid_t pid;

	while (!posix_spawn(&pid, "/bin/true", NULL, NULL, (char *[]){ "true", NULL }, environ))
		wait_status(pid);
	return unused;
}

/* The pipe closes only when every child has got past its exec and ended. */
CASE(spawned_child_outlives_a_parent_that_ends_at_any_moment)
{
	for (unsigned int round = 0; round < 24; round++) {
		int ends[2];
		pid_t pid;
		char byte;

		CHECK(!pipe(ends));
		pid = fork();
		if (!pid) {
			start_thread(keep_translating, NULL);
			start_thread(keep_spawning, NULL);
			usleep(round * 200);
			if (round % 2)
				raise(SIGKILL);
			_exit(0);
		}
		close(ends[1]);
		wait_status(pid);
		CHECK(read(ends[0], &byte, 1) == 0);
		close(ends[0]);
	}
}

static int refuse_memory_map_calls(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_prctl, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PR_SET_MM, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EINVAL),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { ARRAY_SIZE(rules), rules };

	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	       prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

/* As on a kernel without checkpoint support, where the engine cannot describe the program to it. */
CASE(heap_and_command_line_need_no_help_from_the_kernel)
{
	char line[4096], *start;

	if (!is_second_life()) {
		if (refuse_memory_map_calls())
			skip_case("seccomp is not available");
		CHECK(!execv(own_path, arguments_again()));
	}
	read_file("/proc/self/cmdline", line, sizeof(line));
	CHECK(!strcmp(line, arguments[0]));
	start = sbrk(0);
	for (int round = 0; round < 2; round++) {
		CHECK(!brk(start + 4 * MB) && !start[2 * MB]);
		start[2 * MB] = 1;
		CHECK(!brk(start));
	}
}
