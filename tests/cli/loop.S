/* SPDX-License-Identifier: MIT */
/*
 * A program whose counts are plain to see. It retires 6 * TURNS + 4 instructions; each turn has a
 * load, a store, two additions of doubles in one instruction, and a conditional branch.
 */
	.globl _start
_start:
	mov	$TURNS, %ecx
1:	mov	(%rsp), %rax
	mov	%rax, -8(%rsp)
	addpd	%xmm1, %xmm0
	nop
	dec	%ecx
	jnz	1b
	mov	$231, %eax
	xor	%edi, %edi
	syscall

	.section .note.GNU-stack, "", @progbits
