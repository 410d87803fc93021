/* SPDX-License-Identifier: MIT */
/*
 * A hot loop whose fetches and accesses of every kind miss at random, in each level of small caches.
 * Some cross lines, and some share their hints with others.
 */
#include "common.inc"

#define FUNCTIONS 64
#define FAR	  (32 << 20)

/* Puts in RSI a place in the first 2, 4, 8 or 32 KiB of the area, or seldom as far again. */
.macro draw
	imul %r12, %rbp
	inc %rbp
	mov %rbp, %rsi
	shr $40, %rsi
	mov %rbp, %rax
	shr $60, %rax
	and masks(,%rax,4), %esi
	or far(,%rax,4), %esi
	add $area, %rsi
.endm

	start
	movabs $6364136223846793005, %r12
	mov $1, %ebp
	mov $500, %ebx
1:	draw
	mov (%rsi), %rdx
	draw
	mov %rdx, (%rsi)
	draw
	add %edx, (%rsi)
	/* In a line that has just been used, and on into the next. */
	or $60, %esi
	add (%rsi), %rdx
	mov %rdx, 64(%rsi)
	add %rdx, 128(%rsi)
	mov 192(%rsi), %rdx
	movb $0, 192(%rsi)
	draw
	prefetcht0 (%rsi)
	mov %esi, %eax
	and $64 * (FUNCTIONS - 1), %eax
	add $functions, %eax
	call *%rax
	/* Two pages share their hints and leave a small TLB. One comes back without the other. */
	.irp place, 0, FAR + 1024, 0, 0x1000, 0x2000, 0x3000, 0x4000, 0x5000, 0x6000, 0, FAR + 1024
	mov area + \place, %rdx
	.endr
	/* In the second half, the runtime must turn the direction flag off. */
	cmp $250, %ebx
	jne 2f
	std
2:	dec %ebx
	jnz 1b
	pushfq
	pop %rax
	and $ARITHMETIC_FLAGS, %eax
	fold %rax
	finish

	.balign 4096
functions:
	.rept FUNCTIONS
	ret
	.balign 64
	.endr

	.data
masks:	.rept 4
	.long 0x7ff, 0xfff, 0x1fff, 0x7fff
	.endr
far:	.long FAR, 0, FAR
	.fill 13, 4, 0

	.bss
	.balign 4096
area:	.skip FAR + 0x9000
