/* SPDX-License-Identifier: MIT */
/* Signals sent to itself: nested, held back by a mask, and cutting a wait short. */
#include "common.inc"

	start
	catch SIGUSR1, outer
	catch SIGUSR2, inner
	system __NR_getpid
	mov %rax, %r14
	mov $8, %ebx
1:	system __NR_kill, %r14, $SIGUSR1
	system __NR_rt_sigprocmask, $0, $second_signal, $0, $8
	system __NR_kill, %r14, $SIGUSR2
	system __NR_rt_sigsuspend, $no_signal, $8
	fold %rax
	system __NR_kill, %r14, $SIGUSR2
	fold %rbx
	system __NR_rt_sigprocmask, $1, $second_signal, $0, $8
	dec %ebx
	jnz 1b
	finish

outer:	mov CONTEXT_RIP(%rdx), %rax
	fold %rax
	system __NR_kill, %r14, $SIGUSR2
	ret

inner:	mov CONTEXT_RIP(%rdx), %rax
	fold %rax
	spin 10
	ret

	.data
second_signal:
	.quad 1 << (SIGUSR2 - 1)
no_signal:
	.quad 0
