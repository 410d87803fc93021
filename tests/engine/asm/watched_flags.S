/* SPDX-License-Identifier: MIT */
/* A timer's handler checks flags that are dead but known. It crashes if they are not right. */
#include "common.inc"

#define SIGALRM	  14
#define ZERO_FLAG 0x40

	start
	catch SIGALRM, handler
	system __NR_setitimer, $0, $timer
1:	cmp %eax, %eax
	jmp *next
known:	add $1, %ebx
	cmpl $300, signals
	jb 1b
	system __NR_setitimer, $0, $no_timer
	finish

handler:
	incl signals
	cmpq $known, CONTEXT_RIP(%rdx)
	jne 1f
	testb $ZERO_FLAG, CONTEXT_FLAGS(%rdx)
	jnz 1f
	ud2
1:	ret

	.data
timer:	.quad 0, 500, 0, 500
next:	.quad known
	.lcomm no_timer, 32
	.lcomm signals, 4
