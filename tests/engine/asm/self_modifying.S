/* SPDX-License-Identifier: MIT */
/* Stores that change the next instruction, their own block, and a hot callee. */
#include "common.inc"

	start
	jmp begin

	.section .writable_code, "awx", @progbits
begin:	mov $20, %ebx
1:	mov %ebx, 2f + 1(%rip)
2:	mov $0, %eax
	fold %rax
	xorb $0x90 ^ 0xeb, 3f(%rip)	/* two nops become a jump, and back */
	xorb $0x90 ^ 3, 3f + 1(%rip)
3:	nop
	nop
	inc %r12
4:	add $1, %r12			/* changed after it has run */
	incb 4b + 3(%rip)
	incq beside_code(%rip)
	dec %ebx
	jnz 1b

	mov $2600, %ebx
5:	call callee
	cmp $1300, %ebx
	jne 6f
	movb $0xc3, callee + 3(%rip)	/* now it returns sooner */
6:	dec %ebx
	jnz 5b
	add beside_code(%rip), %r12
	fold %r12
	finish

callee:	inc %r12
	add %rbx, %r12
	ret
beside_code:
	.quad 0
