/* SPDX-License-Identifier: MIT */
/* Dies in the middle of a block of a hot loop. */
#include "common.inc"

	start
	push $0
	push $0
	system __NR_setrlimit, $4, %rsp	/* no core file */
	mov $1500, %ebx
1:	dec %ebx
	mov $1, %eax
	xor %edx, %edx
	div %ebx
	add %rax, sum(%rip)
	jmp 1b
