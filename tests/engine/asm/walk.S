/* SPDX-License-Identifier: MIT */
/*
 * walk KIB PASSES BIT: reads each line of KIB KiB, PASSES times over. At each it branches on that
 * bit of a pseudo-random sequence, whose bit 0 alternates and whose bit 63 is a coin toss.
 */
	.intel_syntax noprefix
	.globl	_start
	.text
_start:
	mov	rsi, [rsp + 16]
	call	number
	mov	r12, rax
	shl	r12, 10
	mov	rsi, [rsp + 24]
	call	number
	mov	r13, rax
	mov	rsi, [rsp + 32]
	call	number
	mov	r14, rax
	mov	r15, 6364136223846793005
	lea	rbx, [rip + memory]
1:	xor	ecx, ecx
2:	mov	edx, [rbx + rcx]
	imul	rax, r15
	inc	rax
	bt	rax, r14
	jc	3f
	nop
3:	add	rcx, 64
	cmp	rcx, r12
	jb	2b
	dec	r13
	jnz	1b
	mov	eax, 60
	xor	edi, edi
	syscall

number:
	xor	eax, eax
1:	movzx	edx, byte ptr [rsi]
	sub	edx, '0'
	jb	2f
	imul	rax, rax, 10
	add	rax, rdx
	inc	rsi
	jmp	1b
2:	ret

	.bss
	.balign	4096
memory:	.skip	256 << 20

	.section .note.GNU-stack, "", @progbits
