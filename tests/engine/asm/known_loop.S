/* SPDX-License-Identifier: MIT */
/* Small enough to count by hand, which checks the single-stepper itself. */
#include "common.inc"

	.globl _start
_start:
	mov $100, %ebx
	mov $leaf, %ebp
1:	call leaf
	call *%rbp
	mov $2f, %eax
	jmp *%rax
2:	jmp 3f
3:	mov $sum, %edi
	mov $5, %ecx
	rep stosb
	addq $1, sum(%rip)
	dec %ebx
	jnz 1b
	mov $__NR_exit_group, %eax
	mov $7, %edi
	syscall

leaf:	ret
