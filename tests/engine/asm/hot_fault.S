/* SPDX-License-Identifier: MIT */
/* A fault inside a call inside a hot loop. The handler mends it, and it runs again. */
#include "common.inc"

	start
	catch SIGSEGV, mend
	mov $2000, %ebx
1:	mov $sum, %ebp
	cmp $600, %ebx
	ja 2f
	imul $0x9e3779b1, %ebx, %eax
	cmp $0x08000000, %eax
	cmovb %r14, %rbp		/* null, once in 32 turns */
2:	call load
	dec %ebx
	jnz 1b
	fold %r12
	finish

load:	inc %r12
	adc (%rbp), %r12
	ret

mend:	movq $sum, CONTEXT_RBX - 8(%rdx)	/* RBP */
	mov CONTEXT_RIP(%rdx), %rax
	fold %rax
	mov CONTEXT_RIP - 8(%rdx), %rax		/* RSP */
	mov (%rax), %rax
	fold %rax
	ret
