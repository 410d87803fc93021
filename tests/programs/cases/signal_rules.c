// SPDX-License-Identifier: MIT
/* When signals arrive, on which stack, and when they kill. */
#include "case.h"

#include <poll.h>
#include <setjmp.h>
#include <sys/signalfd.h>
#include <time.h>

#define STACK_SIZE	 (16 * PAGE)
#define STACK_AUTODISARM INT32_MIN

static volatile int seen, last_signal;
static int ends[2];

static void count_signal(int signal, siginfo_t *info, void *context)
{
	(void)info, (void)context;
	last_signal = signal;
	seen++;
}

static bool can_be_caught(int signal)
{
	return signal != SIGKILL && signal != SIGSTOP && (signal < 32 || signal >= SIGRTMIN);
}

CASE(every_signal_is_the_programs_to_catch_block_and_ignore)
{
	for (int number = 1; number <= SIGRTMAX; number++) {
		struct sigaction action;
		sigset_t pending;

		if (!can_be_caught(number))
			continue;
		seen = 0;
		catch_signal(number, count_signal, SA_RESTART);
		CHECK(!sigaction(number, NULL, &action) && action.sa_sigaction == count_signal);
		CHECK((action.sa_flags & (SA_RESTART | SA_ONSTACK | SA_NODEFER)) == SA_RESTART);
		change_mask(SIG_BLOCK, number);
		CHECK(!raise(number) && !seen && is_blocked(number));
		CHECK(!sigpending(&pending) && sigismember(&pending, number));
		change_mask(SIG_UNBLOCK, number);
		CHECK(seen == 1 && last_signal == number);
		signal(number, SIG_IGN);
		CHECK(!raise(number) && seen == 1);
	}
}

static void check_masks(int signal, siginfo_t *info, void *context)
{
	sigset_t *resumed = &((ucontext_t *)context)->uc_sigmask;

	CHECK(info->si_pid == getpid() && info->si_code == SI_TKILL);
	CHECK(!is_blocked(signal) && is_blocked(SIGUSR2) && is_blocked(SIGHUP));
	CHECK(sigismember(resumed, SIGHUP) && !sigismember(resumed, SIGUSR2));
	raise(SIGUSR2);
	CHECK(!seen);
	sigaddset(resumed, SIGTERM);
}

CASE(handler_has_its_mask_and_chooses_the_next)
{
	struct sigaction action = {
		.sa_sigaction = check_masks,
		.sa_flags = (int)(SA_SIGINFO | SA_NODEFER | SA_RESETHAND),
	};

	sigaddset(&action.sa_mask, SIGUSR2);
	CHECK(!sigaction(SIGUSR1, &action, NULL));
	catch_signal(SIGUSR2, count_signal, 0);
	change_mask(SIG_BLOCK, SIGHUP);
	raise(SIGUSR1);
	CHECK(seen == 1 && is_blocked(SIGTERM) && is_blocked(SIGHUP) && !is_blocked(SIGUSR2));
	CHECK(!sigaction(SIGUSR1, NULL, &action) && action.sa_handler == SIG_DFL);
}

static void print_value(int signal, siginfo_t *info, void *context)
{
	(void)context;
	dprintf(STDOUT_FILENO, "%d:%d ", signal, info->si_value.sival_int);
	seen++;
}

CASE(queued_signals_arrive_in_the_kernels_order)
{
	sigset_t all, before;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	for (int i = 0; i < 60; i++) {
		catch_signal(SIGRTMIN + i % 3, print_value, 0);
		CHECK(!sigqueue(getpid(), SIGRTMIN + i % 3, (union sigval){ .sival_int = i }));
	}
	sigprocmask(SIG_SETMASK, &before, NULL);
	CHECK(seen == 60);
}

CASE(blocked_signals_can_be_waited_for_or_read)
{
	struct signalfd_siginfo record;
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	sigaddset(&set, SIGSEGV);
	catch_signal(SIGUSR1, count_signal, 0);
	sigprocmask(SIG_BLOCK, &set, NULL);
	raise(SIGUSR1);
	CHECK(read(signalfd(-1, &set, 0), &record, sizeof(record)) == sizeof(record));
	CHECK(record.ssi_signo == SIGUSR1);
	raise(SIGSEGV);
	CHECK(sigtimedwait(&set, NULL, &(struct timespec){ .tv_sec = 1 }) == SIGSEGV && !seen);
}

static void feed_the_pipe(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info, (void)context;
	if (++seen == 3)
		CHECK(write(ends[1], "x", 1) == 1);
}

CASE(calls_restart_only_when_asked)
{
	struct timespec left, pause_for = { .tv_sec = 50 };
	char byte;

	CHECK(!pipe(ends));
	catch_signal(SIGALRM, count_signal, 0);
	start_timer(2000);
	FAILS_WITH(read(ends[0], &byte, 1), EINTR);
	catch_signal(SIGALRM, feed_the_pipe, SA_RESTART);
	seen = 0;
	CHECK(read(ends[0], &byte, 1) == 1 && seen >= 3);
	FAILS_WITH(nanosleep(&pause_for, &left), EINTR);
	CHECK(left.tv_sec > 20);
}

CASE(waiting_call_lends_its_mask)
{
	sigset_t none;

	sigemptyset(&none);
	catch_signal(SIGUSR1, count_signal, SA_RESTART);
	change_mask(SIG_BLOCK, SIGUSR1);
	raise(SIGUSR1);
	FAILS_WITH(ppoll(NULL, 0, NULL, &none), EINTR);
	CHECK(seen == 1 && is_blocked(SIGUSR1));
	raise(SIGUSR1);
	FAILS_WITH(sigsuspend(&none), EINTR);
	CHECK(seen == 2 && is_blocked(SIGUSR1));
}

static void wake_the_reader(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info, (void)context;
	CHECK(write(ends[1], "x", 1) == 1);
}

/* A signal that is held back until after the read has begun would leave it waiting for ever. */
CASE(signal_just_before_a_blocking_call_is_not_lost)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGALRM };
	timer_t timer;
	char byte;

	CHECK(!pipe(ends) && !timer_create(CLOCK_MONOTONIC, &event, &timer));
	catch_signal(SIGALRM, wake_the_reader, SA_RESTART);
	for (long i = 0; i < 4000; i++) {
		struct itimerspec soon = { .it_value.tv_nsec = 2000 + i * 5 };

		CHECK(!timer_settime(timer, 0, &soon, NULL));
		for (volatile long delay = i * 37 % 3000; delay; delay--)
			continue;
		CHECK(read(ends[0], &byte, 1) == 1);
	}
}

static _Thread_local volatile int received;

static void count_own(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info, (void)context;
	received++;
}

static void *take_a_signal(void *unused)
{
	change_mask(SIG_UNBLOCK, SIGUSR1);
	while (!received)
		usleep(100);
	return unused;
}

CASE(process_signal_goes_to_the_thread_that_allows_it)
{
	catch_signal(SIGUSR1, count_own, 0);
	change_mask(SIG_BLOCK, SIGUSR1);
	for (int i = 0; i < 50; i++) {
		pthread_t thread = start_thread(take_a_signal, NULL);

		CHECK(!kill(getpid(), SIGUSR1));
		join_thread(thread);
	}
	CHECK(!received);
}

static void *do_nothing(void *unused)
{
	return unused;
}

static void exit_at_once(void)
{
}

CASE(timer_may_fire_during_clone_fork_mmap_and_exit)
{
	catch_signal(SIGALRM, count_own, SA_RESTART);
	start_timer(300);
	/* Where rounds are slow each gets many signals, which make it slower still. */
	for (unsigned int i = 0; i < 200 && received < 4000; i++) {
		join_thread(start_thread(do_nothing, NULL));
		CHECK(!munmap(map_pages(PAGE, PROT_READ | PROT_EXEC), PAGE));
		run_fresh_code(i);
		if (i % 20 == 0)
			CHECK(status_in_child(exit_at_once) == 0);
	}
}

static char *use_alternate_stack(int flags)
{
	stack_t stack = { map_pages(STACK_SIZE, PROT_READ | PROT_WRITE), flags, STACK_SIZE };

	CHECK(!sigaltstack(&stack, NULL));
	return stack.ss_sp;
}

static char *alternate;
static int flags_inside;

static void check_stack(int signal, siginfo_t *info, void *context)
{
	stack_t now;

	(void)info;
	CHECK((size_t)((char *)&now - alternate) < STACK_SIZE);
	CHECK(!sigaltstack(NULL, &now) && now.ss_flags == flags_inside);
	if (signal == SIGUSR1) {
		CHECK(((ucontext_t *)context)->uc_stack.ss_sp == alternate);
		raise(SIGUSR2);
	}
	seen++;
}

CASE(alternate_stack_nests_and_disarms)
{
	stack_t now;

	catch_signal(SIGUSR1, check_stack, SA_ONSTACK);
	catch_signal(SIGUSR2, check_stack, SA_ONSTACK);
	alternate = use_alternate_stack(0);
	flags_inside = SS_ONSTACK;
	raise(SIGUSR1);
	alternate = use_alternate_stack(STACK_AUTODISARM);
	flags_inside = SS_DISABLE;
	raise(SIGUSR1);
	CHECK(seen == 4 && !sigaltstack(NULL, &now) && now.ss_sp == alternate);
	FAILS_WITH(sigaltstack(&(stack_t){ alternate, 0, 100 }, NULL), ENOMEM);
}

static void overflow_the_stack(void)
{
	__asm__ volatile("1: sub $200, %rsp; call 1b");
}

static sigjmp_buf escape;

static void leave_handler(int signal, siginfo_t *info, void *context)
{
	(void)signal;
	CHECK(labs((greg_t)info->si_addr - ((ucontext_t *)context)->uc_mcontext.gregs[REG_RSP]) ==
	      8);
	siglongjmp(escape, 1);
}

static void *survive_overflow(void *unused)
{
	use_alternate_stack(0);
	if (!sigsetjmp(escape, 1))
		overflow_the_stack();
	return unused;
}

CASE(stack_overflow_is_survived_in_any_thread)
{
	catch_signal(SIGSEGV, leave_handler, SA_ONSTACK);
	survive_overflow(NULL);
	join_thread(start_thread(survive_overflow, NULL));
}

static void fault(void)
{
	*(volatile char *)map_pages(PAGE, PROT_NONE) = 1;
}

static void fault_while_blocked(void)
{
	catch_signal(SIGSEGV, count_signal, 0);
	change_mask(SIG_BLOCK, SIGSEGV);
	fault();
}

static void fault_while_ignored(void)
{
	signal(SIGSEGV, SIG_IGN);
	fault();
}

static void overflow_with_no_stack_for_the_handler(void)
{
	catch_signal(SIGSEGV, count_signal, 0);
	overflow_the_stack();
}

static void return_from_no_handler(void)
{
	__asm__ volatile("mov $64, %%esp; syscall" : : "a"(SYS_rt_sigreturn));
}

static void illegal_instruction(void)
{
	__asm__ volatile("ud2");
}

static void breakpoint(void)
{
	__asm__ volatile("int3");
}

static void write_to_nobody(void)
{
	signal(SIGPIPE, SIG_DFL);
	CHECK(!pipe(ends) && !close(ends[0]) && write(ends[1], "x", 1) < 0);
}

static void spin_until_the_alarm(void)
{
	start_timer(5000);
	while (!seen)
		continue;
}

CASE(crash_is_the_same_crash)
{
	CHECK(died_of(status_in_child(fault), SIGSEGV));
	CHECK(died_of(status_in_child(fault_while_blocked), SIGSEGV));
	CHECK(died_of(status_in_child(fault_while_ignored), SIGSEGV));
	CHECK(died_of(status_in_child(overflow_with_no_stack_for_the_handler), SIGSEGV));
	CHECK(died_of(status_in_child(return_from_no_handler), SIGSEGV));
	CHECK(died_of(status_in_child(illegal_instruction), SIGILL));
	CHECK(died_of(status_in_child(breakpoint), SIGTRAP));
	CHECK(died_of(status_in_child(abort), SIGABRT));
	CHECK(died_of(status_in_child(write_to_nobody), SIGPIPE));
	CHECK(died_of(status_in_child(spin_until_the_alarm), SIGALRM));
}
