/* SPDX-License-Identifier: MIT */
/* Running out of stack, in any thread, enters the handler on that thread's
 * alternate stack, and siglongjmp() from there leaves it able to do so again. */
#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

static __thread char alt[1 << 16];
static __thread sigjmp_buf back;
static const char *volatile wrong;

static void on_segv(int sig)
{
	char *here = __builtin_frame_address(0);
	stack_t now;

	(void)sig;
	if (here < alt || here >= alt + sizeof(alt))
		wrong = "the handler is not on the alternate stack";
	else if (sigaltstack(NULL, &now) || now.ss_sp != alt || now.ss_flags != SS_ONSTACK)
		wrong = "sigaltstack() does not describe the stack in use";
	else if (!sigaltstack(&(stack_t){ .ss_flags = SS_DISABLE }, NULL) || errno != EPERM)
		wrong = "disabling the stack in use did not give EPERM";
	siglongjmp(back, 1);
}

static __attribute__((noipa)) long descend(volatile long *above)
{
	volatile long frame[32] = { *above + 1 };

	return frame[0] < 0 ? 0 : descend(frame) + frame[0];
}

static void *overflow_thrice(void *unused)
{
	stack_t now;

	(void)unused;
	if (sigaltstack(NULL, &now) || now.ss_flags != SS_DISABLE)
		wrong = "a new thread already has an alternate stack";
	sigaltstack(&(stack_t){ .ss_sp = alt, .ss_size = sizeof(alt) }, NULL);
	for (volatile int round = 0; round < 3; round++)
		if (!sigsetjmp(back, 1))
			descend(&(long){ 0 });
	if (sigaltstack(NULL, &now) || now.ss_flags)
		wrong = "still on the alternate stack after siglongjmp()";
	return NULL;
}

int main(void)
{
	struct sigaction sa = { .sa_handler = on_segv, .sa_flags = SA_ONSTACK };
	struct rlimit limit;
	pthread_t thread;

	if (!getrlimit(RLIMIT_STACK, &limit) && limit.rlim_cur > 8 << 20)
		setrlimit(RLIMIT_STACK, &(struct rlimit){ 8 << 20, limit.rlim_max });
	sigaction(SIGSEGV, &sa, NULL);
	overflow_thrice(NULL);
	if (pthread_create(&thread, NULL, overflow_thrice, NULL) || pthread_join(thread, NULL))
		wrong = "the second thread did not run";
	if (wrong)
		puts(wrong);
	return !!wrong;
}
