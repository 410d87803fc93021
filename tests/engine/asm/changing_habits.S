/* SPDX-License-Identifier: MIT */
/* A loop that gets hot, and then takes the other way at each of its branches. */
#include "common.inc"

	start
	xor %ebx, %ebx
	mov $first, %ebp
round:	cmp $1500, %ebx
	jb 1f
	mov $second, %ebp
1:	call *%rbp
	adc %rbx, %r12
	call shared
	cmp $1800, %ebx
	jb 3f
	call shared		/* a second caller */
	mov %ebx, %ecx
	and $7, %ecx
2:	dec %ecx		/* leaves an unrolled loop at each of its copies */
	jns 2b
3:	inc %ebx
	cmp $2200, %ebx
	jne round
	fold %r12
	finish

first:	stc
	ret
second:	clc
	ret
shared:	add (%rsp), %r12
	ret
