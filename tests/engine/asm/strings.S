/* SPDX-License-Identifier: MIT */
/* Repeated string instructions retire once, however often they repeat. */
#include "common.inc"

.macro repeat count, instruction:vararg
	mov $\count, %ecx
	mov $buffer + 1024, %esi
	mov $buffer + 2048, %edi
	\instruction
	setz %al
	fold %rcx
	fold %rsi
	fold %rdi
	fold %rax
.endm

	start
	mov $5, %ebx
1:	mov $0x41, %eax
	repeat 0, rep movsb
	repeat 1, rep movsb
	repeat 40, rep stosb
	repeat 9, rep stosw
	repeat 7, rep movsq
	repeat 5, rep lodsl
	repeat 90, repe cmpsb
	repeat 90, repne scasb
	repeat 3, repne cmpsq
	repeat 6, addr32 rep movsl
	repeat 6, movsb
	std
	repeat 12, rep movsw
	cld
	pause			/* these three only look repeated */
	popcnt %rbx, %rax
	call 2f
	dec %ebx
	jnz 1b
	finish
2:	rep ret

	.lcomm buffer, 4096
