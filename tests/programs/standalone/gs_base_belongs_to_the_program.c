/* SPDX-License-Identifier: MIT */
/* The GS base starts at zero, is set by arch_prctl() or wrgsbase, serves loads
 * and calls, holds inside a handler, and is copied to, not shared with, a thread. */
#include <asm/hwcap2.h>
#include <asm/prctl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXPECT(holds) ((holds) ? 0 : (printf("not so: %s\n", #holds), failed = 1))

long load_via_gs(void), call_via_gs(void), gs_base(void), answer(void);
void set_gs_base(void *base);

asm(".pushsection .text\n"
    "load_via_gs: mov %gs:0, %rax; ret\n"
    "call_via_gs: mov $8, %eax; call *%gs:(%rax); ret\n"
    "gs_base: rdgsbase %rax; ret\n"
    "set_gs_base: wrgsbase %rdi; ret\n"
    "answer: mov $42, %eax; ret\n"
    ".popsection");

static long first[] = { 111, (long)answer }, second[] = { 222, (long)answer };
static volatile long in_handler;
static int failed;

static void on_usr1(int sig)
{
	(void)sig;
	in_handler = load_via_gs();
}

static void *worker(void *unused)
{
	(void)unused;
	EXPECT(gs_base() == (long)first);
	set_gs_base(second);
	EXPECT(load_via_gs() == 222 && call_via_gs() == 42);
	return NULL;
}

int main(void)
{
	pthread_t thread;
	long base = -1;

	EXPECT(!syscall(SYS_arch_prctl, ARCH_GET_GS, &base) && base == 0);
	EXPECT(!syscall(SYS_arch_prctl, ARCH_SET_GS, first));
	EXPECT(load_via_gs() == 111 && call_via_gs() == 42);
	signal(SIGUSR1, on_usr1);
	EXPECT(!raise(SIGUSR1) && in_handler == 111);
	if (!(getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE)) {
		fputs("no FSGSBASE here\n", stderr);
		return failed ?: 77;
	}
	EXPECT(!pthread_create(&thread, NULL, worker, NULL) && !pthread_join(thread, NULL));
	EXPECT(gs_base() == (long)first && load_via_gs() == 111);
	set_gs_base(second);
	EXPECT(!syscall(SYS_arch_prctl, ARCH_GET_GS, &base) && base == (long)second);
	return failed;
}
