// SPDX-License-Identifier: MIT
/* A program that traces its own child, which is translated too until then. */
#include "case.h"

#include <sys/ptrace.h>
#include <sys/user.h>

#define BREAKPOINT 0xcc

static pid_t child;
static volatile int nr_caught;

static struct user_regs_struct registers(void)
{
	struct user_regs_struct now = { 0 };

	CHECK(!ptrace(PTRACE_GETREGS, child, NULL, &now));
	return now;
}

static int resume(enum __ptrace_request request, long signal)
{
	CHECK(!ptrace(request, child, NULL, signal));
	return wait_status(child);
}

static void start_tracee(int (*run)(void))
{
	child = fork();
	if (!child) {
		if (ptrace(PTRACE_TRACEME, 0, NULL, NULL))
			_exit(77);
		kill(getpid(), SIGSTOP);
		_exit(run());
	}
	if (!WIFSTOPPED(wait_status(child)))
		skip_case("ptrace is not allowed");
}

static int __attribute__((noinline)) spin(void)
{
	__asm__ volatile("mov $100, %%ecx; 1: dec %%ecx; jnz 1b" : : : "ecx", "cc");
	return 3;
}

/* The number of steps must be the same as natively. */
CASE(tracer_single_steps_to_the_end)
{
	int steps = 0, status;

	start_tracee(spin);
	while (WIFSTOPPED(status = resume(PTRACE_SINGLESTEP, 0)))
		steps += registers().rip - (uint64_t)spin < 16;
	CHECK(WEXITSTATUS(status) == 3 && steps > 200);
	printf("%d\n", steps);
}

static int ask_for_parent(void)
{
	return (int)syscall(SYS_getppid, 11);
}

CASE(tracer_emulates_a_system_call)
{
	struct user_regs_struct now;

	start_tracee(ask_for_parent);
	CHECK(WSTOPSIG(resume(PTRACE_SYSEMU, 0)) == SIGTRAP);
	now = registers();
	CHECK(now.orig_rax == SYS_getppid && now.rdi == 11);
	now.rax = 42;
	CHECK(!ptrace(PTRACE_SETREGS, child, NULL, &now));
	CHECK(WEXITSTATUS(resume(PTRACE_CONT, 0)) == 42);
}

CASE(tracer_changes_a_system_call_at_its_entry)
{
	struct user_regs_struct now;

	start_tracee(ask_for_parent);
	CHECK(WSTOPSIG(resume(PTRACE_SYSCALL, 0)) == SIGTRAP);
	now = registers();
	CHECK(now.orig_rax == SYS_getppid);
	CHECK((uint16_t)ptrace(PTRACE_PEEKTEXT, child, now.rip - 2, NULL) == 0x050f);
	now.orig_rax = SYS_exit_group;
	CHECK(!ptrace(PTRACE_SETREGS, child, NULL, &now));
	CHECK(WEXITSTATUS(resume(PTRACE_CONT, 0)) == 11);
}

CASE(tracer_sets_a_breakpoint_in_code_that_has_run)
{
	struct user_regs_struct now;
	long word;

	spin();
	start_tracee(spin);
	word = ptrace(PTRACE_PEEKTEXT, child, spin, NULL);
	CHECK(!ptrace(PTRACE_POKETEXT, child, spin, (word & ~0xffL) | BREAKPOINT));
	CHECK(WSTOPSIG(resume(PTRACE_CONT, 0)) == SIGTRAP);
	now = registers();
	CHECK(--now.rip == (uint64_t)spin);
	CHECK(!ptrace(PTRACE_POKETEXT, child, spin, word) &&
	      !ptrace(PTRACE_SETREGS, child, NULL, &now));
	CHECK(WEXITSTATUS(resume(PTRACE_CONT, 0)) == 3);
}

static void count(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info, (void)context;
	nr_caught++;
}

CASE(tracer_attaches_to_a_waiting_process)
{
	char state[256] = "", path[32];

	catch_signal(SIGUSR1, count, 0);
	change_mask(SIG_BLOCK, SIGSEGV);
	child = fork();
	if (!child)
		_exit(pause() != -1 || nr_caught != 1 || !is_blocked(SIGSEGV));
	snprintf(path, sizeof(path), "/proc/%d/syscall", child);
	while (read_file(path, state, sizeof(state)), strtol(state, NULL, 10) != SYS_pause)
		usleep(1000);
	if (ptrace(PTRACE_ATTACH, child, NULL, NULL))
		skip_case("ptrace is not allowed");
	CHECK(WSTOPSIG(wait_status(child)) == SIGSTOP && registers().orig_rax == SYS_pause);
	CHECK(!resume(PTRACE_CONT, SIGUSR1));
}

CASE(tracer_attaches_to_a_computing_process)
{
	atomic_int *turns =
		mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	child = fork();
	while (!child)
		if (spin() && ++*turns < 0)
			_exit(5);
	while (*turns < HOT)
		usleep(1000);
	if (ptrace(PTRACE_SEIZE, child, NULL, NULL))
		skip_case("ptrace is not allowed");
	CHECK(!ptrace(PTRACE_INTERRUPT, child, NULL, NULL) && WIFSTOPPED(wait_status(child)));
	while (registers().rip != (uint64_t)spin)
		CHECK(WSTOPSIG(resume(PTRACE_SINGLESTEP, 0)) == SIGTRAP);
	*turns = -10;
	CHECK(WEXITSTATUS(resume(PTRACE_CONT, 0)) == 5);
}
