/* SPDX-License-Identifier: MIT */
/* Far jumps, calls and returns, and iret, all within the one code segment. */
#include "common.inc"

	start
	mov $10, %ebx
1:	ljmp *to_jumped(%rip)
	ud2
jumped:	lcall *to_called(%rip)
	mov %cs, %eax
	push $0
	push %rax
	push $2f
	lretq $8
2:	mov %rsp, %rdx
	mov %ss, %ecx
	push %rcx
	push %rdx
	push $0x203		/* with the carry set */
	push %rax
	push $3f
	iretq
3:	adc %rsp, %r12
	dec %ebx
	jnz 1b
	fold %r12
	finish

called:	add (%rsp), %r12
	lretl

	.data
to_jumped:
	.long jumped
	.word 0x33
to_called:
	.long called
	.word 0x33
