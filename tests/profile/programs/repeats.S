/* SPDX-License-Identifier: MIT */
/* Every kind of repeated instruction and of write, on a line of its own, often enough for traces. */
	.text
	.globl _start
	.type _start, @function
_start:
	movb $1, second+100(%rip)
	mov $3000, %ebx
1:	call strings
	call operands
	dec %ebx
	jnz 1b
	mov $60, %eax
	xor %edi, %edi
	syscall
	.size _start, . - _start

/* The count goes from 0 to 127. */
#define AFRESH lea first(%rip), %rsi; lea second(%rip), %rdi; mov %ebx, %ecx; and $127, %ecx

	.type strings, @function
strings:
	xor %eax, %eax
	AFRESH
	repe cmpsb
	AFRESH
	repe scasb
	inc %eax
	AFRESH
	repne scasb
	AFRESH
	add $2048, %rdi
	rep movsq
	AFRESH
	add $2048, %rdi
	rep stosw
	AFRESH
	add $2048, %rdi
	std
	rep stosb
	cld
	ret
	.size strings, . - strings

	.type operands, @function
operands:
	AFRESH
	add $2048, %rdi
	movsb
	mov %rax, (%rdi)
	add %rax, (%rdi)
	incl (%rdi)
	push (%rdi)
	pop (%rdi)
	ret
	.size operands, . - operands

/* Valgrind reads lines only of a file that has data. */
	.data
first:	.zero 4096
second:	.zero 4096
	.section .note.GNU-stack, "", @progbits
