/* SPDX-License-Identifier: MIT */
/* A clone3() child resumes after the system call, on top of the stack it was
 * given and with its parent's registers; the arguments are left unchanged. */
#include <linux/sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static char stack[1 << 16] __attribute__((aligned(16)));
static volatile long child_rsp, child_rdx;
static int stored_tid;

static long start_child(struct clone_args *args)
{
	long result = SYS_clone3;

	asm volatile("syscall; test %%rax, %%rax; jnz 1f\n"
		     "mov %%rsp, %1; mov %%rdx, %2\n"
		     "mov %6, %%eax; mov $7, %%edi; syscall\n"
		     "1:"
		     : "+a"(result), "=m"(child_rsp), "=m"(child_rdx)
		     : "D"(args), "S"(sizeof(*args)), "d"(0x1234L), "i"(SYS_exit)
		     : "rcx", "r11", "memory");
	return result;
}

static int differs(const char *what, long got, long want)
{
	if (got != want)
		printf("%s: %#lx, not %#lx\n", what, got, want);
	return got != want;
}

int main(void)
{
	struct clone_args args = {
		.flags		= CLONE_VM | CLONE_PARENT_SETTID,
		.parent_tid	= (unsigned long)&stored_tid,
		.exit_signal	= SIGCHLD,
		.stack		= (unsigned long)stack,
		.stack_size	= sizeof(stack),
	}, copy = args;
	long pid = start_child(&args);
	int status = 0;

	if (pid < 0) {
		printf("clone3: %s\n", strerror((int)-pid));
		return 1;
	}
	waitpid((pid_t)pid, &status, 0);
	return differs("wait status", status, 7 << 8) |
	       differs("stored thread id", stored_tid, pid) |
	       differs("child's rsp", child_rsp, (long)(stack + sizeof(stack))) |
	       differs("child's rdx", child_rdx, 0x1234) |
	       differs("arguments compare", memcmp(&args, &copy, sizeof(args)), 0);
}
