/* SPDX-License-Identifier: MIT */
/* A whole program in a few hundred bytes, so that most changes to it land in its headers. */
	.globl _start
_start:
	mov $60, %eax
	xor %edi, %edi
	syscall

	.section .note.GNU-stack, "", @progbits
