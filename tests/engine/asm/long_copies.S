/* SPDX-License-Identifier: MIT */
/* Copies that miss thousands of times in one instruction: from memory, and then from the L2. */
#include <asm/unistd.h>

#define BYTES (256 << 10)

	.text
	.globl	_start
_start:
	mov	$200, %ebx
1:	mov	$__NR_getpid, %eax
	syscall
	dec	%ebx
	jnz	1b
	.rept	2
	mov	$from, %esi
	mov	$to, %edi
	mov	$BYTES, %ecx
	rep movsb
	.endr
	mov	$__NR_exit, %eax
	xor	%edi, %edi
	syscall

	.lcomm	from, BYTES
	.lcomm	to, BYTES
	.section .note.GNU-stack, "", @progbits
