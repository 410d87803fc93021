/* SPDX-License-Identifier: MIT */
/* Three functions in one cache line, of which two miss; and a branch that cannot be predicted. */
	.text
	.globl _start
	.balign 64
_start:
	lea	memory(%rip), %rsi
	mov	$4096, %ecx
	jmp	reader

	.balign 64
reader:
	mov	(%rsi), %rax
	add	$64, %rsi
	dec	%ecx
	jnz	reader
	mov	$1024, %ecx
writer:
	mov	%rax, (%rsi)
neighbour:
	mov	8(%rsi), %rax
	add	$64, %rsi
	dec	%ecx
	jnz	writer
	mov	$4096, %ecx
	mov	$1, %eax
coin:
	imul	$1103515245, %eax, %eax
	add	$12345, %eax
	js	1f
	nop
1:	dec	%ecx
	jnz	coin
	mov	$60, %eax
	xor	%edi, %edi
	syscall

	.bss
	.balign 4096
memory:
	.skip	(4096 + 1024) * 64

	.section .note.GNU-stack, "", @progbits
