/* SPDX-License-Identifier: MIT */
/*
 * Hot loops whose time is that of their chains of dependent work, so that a mistake in any one
 * time shows in the total. They are drawn at random from what a timed trace takes short cuts through.
 */
#include "common.inc"

#define AREA_BYTES 0x20000
#define CODE_PAGES 8

.macro draw symbol, limit
	.set random, (random * 1103515245 + 12345) & 0x7fffffff
	.set \symbol, (random >> 8) % (\limit)
.endm

/* Turns a register into a pointer that waits for it. */
.macro point_with register
	imul $0x61c88647, \register, %rsi
	and $AREA_BYTES / 2 - 1, %esi
	add %rbx, %rsi
.endm

/* RBX points into the area, RDI to 8 bytes further, and RBP is 1. */
.macro operation a, a32, a8, b
	draw kind, 38
	draw near, 6
	.set near, near * 4 - 8
	.if kind < 3
	lea 1(\a, \a), \a
	.elseif kind < 5
	lea 3(\b), \a
	.elseif kind == 5
	mov \b, \a
	.elseif kind == 6
	add \b, \a
	.elseif kind == 7
	imul \b, \a
	.elseif kind == 8
	xchg \b, \a
	.elseif kind == 9
	cmp \b, \a
	setb \a8
	.elseif kind == 10
	adc $1, \a
	.elseif kind == 11
	mov \a, near(%rbx)
	.elseif kind == 12
	add near(%rdi), \a
	.elseif kind == 13
	mov \a8, near + 1(%rbx)
	.elseif kind == 14
	movzbl near(%rdi, %rbp), \a32
	.elseif kind == 15
	add \a, near(%rbx, %rbp, 8)
	.elseif kind == 16 /* on both sides of the most that is folded into a place */
	mov \a, 512 + near(%rbx)
	add 504 + near(%rdi), \b
	.elseif kind == 17
	mov \a, 8 + near(%rsp)
	.elseif kind == 18
	mov 8 + near(%rsp), \a
	.elseif kind == 19
	movq $0, 8 + near(%rsp)
	.elseif kind == 20
	add \a, area + 0x1000 + near(%rip)
	.elseif kind == 21
	push \a
	push \b
	pop \a
	pop \b
	.elseif kind < 24
	movnti \a, 0x800(%rbx)
	.elseif kind == 24
	movq \a, %xmm1
	paddq %xmm1, %xmm2
	movq %xmm2, \b
	.elseif kind == 25
	xor %edx, %edx
	div %rbp
	.elseif kind == 26
	point_with \a
	add (%rsi), \b
	.elseif kind == 27
	point_with \a
	mov \b, (%rsi)
	mov \b, 8(%rsi)
	mov %al, 70(%rsi)
	.elseif kind == 28
	prefetcht0 (%rbx, %rbp)
	.elseif kind < 32 /* it reads old flags, and goes on at the same place either way */
	jo 2f
2:
	.elseif kind == 32
	test %ebp, %ebp
	jz 9f
	.elseif kind == 33
	call back
	.elseif kind == 34
	fildl near(%rbx)
	fistpl near(%rdi)
	.elseif kind == 35 /* one address, with a place in each table */
	mov \b, near + 1(%rbx)
	mov \a8, near + 1(%rbx)
	movzbl near + 1(%rbx), \a32
	.elseif kind == 36 /* narrow places are the same 4 KiB apart, and no nearer */
	mov \a8, near + 1 + 0x1000(%rbx)
	movb $0, near + 1 + 0x800(%rbx)
	movzbl near + 1(%rbx), \a32
	.else
	mul \b
	.endif
.endm

.macro on_registers
	draw pair, 6
	.if pair == 0
	operation %rax, %eax, %al, %rcx
	.elseif pair == 1
	operation %rcx, %ecx, %cl, %rax
	.elseif pair == 2
	operation %rax, %eax, %al, %r9
	.elseif pair == 3
	operation %r9, %r9d, %r9b, %rcx
	.elseif pair == 4
	operation %rcx, %ecx, %cl, %rdx
	.else
	operation %rax, %eax, %al, %rax
	.endif
.endm

.macro repeat_turns
	dec %r14d
	jnz 1b
9:	lfence
	mov $200, %r14d
.endm

	start
	sub $64, %rsp
	mov $area + 0x1000, %ebx
	lea 8(%rbx), %rdi
	mov $1, %ebp
	mov $200, %r14d

	.set random, 1
	.rept 100
	draw length, 40
1:
	.rept length + 2
	on_registers
	.endr
	repeat_turns
	.endr

	/* A batch ends with a store that the runtime takes, while a time is deferred. */
1:	test %ebp, %ebp
	.rept 3
	.rept 16
	lea 1(%rax, %rax), %rax
	.endr
	movnti %rax, 0x800(%rbx)
	jz 9f
	.endr
	repeat_turns

	/* Traces with the most side exits, and so the most stubs. */
1:	test %ebp, %ebp
	.rept 130
	jz 9f
	.endr
	repeat_turns

	/* Fetches miss the first TLB, the first cache, or both. */
	mov $2000, %r14d
1:	imul $0x9e3779b1, %r14d, %esi
	shr $16, %esi
	and $(CODE_PAGES - 1) * 4096 + 7 * 64, %esi
	add $pages, %esi
	call *%rsi
	repeat_turns

	/* A handler's return resolves with the flags, whose time the trace has had no need of. */
	catch SIGSEGV, resume
1:	imul $0x9e3779b1, %r14d, %esi
	and $0x10000, %esi
	cmovnz %rbx, %rsi
	.rept 20
	imul %rax, %rax
	.endr
	add $1, %rax
	mov (%rsi), %rdx
resumed:
	add $1, %rcx
	repeat_turns

	/* The origin of times moves, and a chain then starts from a store at the new one. */
	mov $120000, %r14d
1:	pause
	lfence
	movq $0, 8(%rsp)
	mov 8(%rsp), %rax
	imul %rax, %rax
	imul %rax, %rax
	lfence
	movq $0, 8(%rsp)
	mov 8(%rsp), %rax
	.rept 60
	imul %rax, %rax
	.endr
	repeat_turns
	finish

resume:	movq $resumed, CONTEXT_RIP(%rdx)
back:	ret

	.balign 4096
pages:	.fill CODE_PAGES * 4096, 1, 0xc3 /* ret */

	.bss
	.balign 4096
area:	.skip AREA_BYTES
