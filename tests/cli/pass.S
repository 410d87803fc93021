/* SPDX-License-Identifier: MIT */
/* Touches each line of MIB mebibytes once: with a load, or with a store if it has an argument. */
#define BYTES (MIB << 20)

	.globl _start
_start:
	lea	memory(%rip), %rsi
	mov	$BYTES / 64, %ecx
	cmpq	$1, (%rsp)
	jne	2f
1:	mov	(%rsi), %rax
	add	$64, %rsi
	dec	%ecx
	jnz	1b
	jmp	3f
2:	mov	%rax, (%rsi)
	add	$64, %rsi
	dec	%ecx
	jnz	2b
3:	mov	$231, %eax
	xor	%edi, %edi
	syscall

	.bss
	.balign	4096
memory:
	.skip	BYTES

	.section .note.GNU-stack, "", @progbits
