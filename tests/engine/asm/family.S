/* SPDX-License-Identifier: MIT */
/* A thread, a fork, a vfork that execs, and at last an exec of its own. */
#include "common.inc"

/* VM, FS, FILES, SIGHAND, THREAD, PARENT_SETTID and CHILD_CLEARTID */
#define THREAD_FLAGS 0x310f00

	start
	cmpq $1, (%r15)
	jne after_exec
	call work			/* so that the children inherit hot code and its counts */

	system __NR_clone, $THREAD_FLAGS, $thread_stack + 4096, $tid, $tid
	test %eax, %eax
	jz thread
	system __NR_futex, $tid, $0, %rax	/* the same instructions, whether it waits or not */

	system __NR_fork
	test %eax, %eax
	jz child
	system __NR_wait4, %rax

	system __NR_vfork
	test %eax, %eax
	jz exec
	system __NR_wait4, %rax
	system __NR_write, $1, $sum, $8

exec:	incq sum(%rip)
	mov 8(%r15), %rax
	push $0
	push %rax
	push %rax
	system __NR_execve, %rax, %rsp
	ud2

thread:	call work
	system __NR_exit

child:	call work
after_exec:
	call work
	finish

work:	spin 1200
	incq sum(%rip)
	ret

	.lcomm thread_stack, 4096
	.lcomm tid, 4
