/* SPDX-License-Identifier: MIT */
/*
 * What a simulating trace takes short cuts through: accesses that may share a line, at every
 * alignment; R9 and R10 in each field; and flags that must outlast a return.
 */
#include "common.inc"

#define AREA_BYTES 0x4000

/* Sets the flags, and folds them once a return has been simulated. */
.macro flags_of instruction:vararg
	call .Lset\@
	pushfq
	pop %rax
	and $0x8c5, %eax
	fold %rax
	jmp .Lnext\@
.Lset\@:
	push %rbx
	\instruction
	mov (%rsi), %rdx
	pop %rbx
	jmp *%r13
.Lnext\@:
.endm

.macro end_batch
	test %ebx, %ebx
	js back
.endm

/* In a cache of two sets, these lines share that of RSI. */
.macro crowd_set lines
	.set place, 512
	.rept \lines
	mov place(%rsi), %rax
	.set place, place + 128
	.endr
.endm

/* Loads and stores of 1 or 8 bytes, in any order, within 68 bytes of RSI. */
.macro random_group count
	.rept \count
	.set random, (random * 1103515245 + 12345) & 0x7fffffff
	.set place, (random >> 8) % 61
	.if (random >> 20) % 8 == 0
	mov %rax, place(%rsi)
	.elseif (random >> 20) % 8 == 1
	mov %al, place(%rsi)
	.elseif (random >> 20) % 2
	mov place(%rsi), %rax
	.else
	movzbl place(%rsi), %eax
	.endif
	.endr
.endm

	start
	mov $back, %r13d
	mov $150, %ebx
1:	imul $0x9e3779b1, %ebx, %r9d
	mov %r9d, %esi
	shr $18, %esi
	add $area, %rsi
	lea area + 0xfb0(%rbx), %r10

	/* In turns, with the first line used last, and a store long after its line's load. */
	mov (%rsi), %rax
	mov %rax, (%r10)
	movzbl 8(%rsi), %edx
	mov %dl, 8(%r10)
	mov area + 128(%rip), %rcx
	mov 256(%rsi), %rdi
	mov area + 160(%rip), %r8
	mov %r9d, 12(%rsi)
	add %r9, %r8
	fold %r8

	/* Two lines of one set hit in one order and are last used in another. Which leaves first? */
	.irp others, 1, 3, 7
	mov (%rsi), %rax
	mov 128(%rsi), %rax
	end_batch
	mov (%rsi), %rax
	mov 128(%rsi), %rax
	mov (%rsi), %rax
	end_batch
	crowd_set \others
	end_batch
	mov (%rsi), %rax
	end_batch
	.endr

	/* A clean line hits, and is evicted before the store that comes back to it. */
	mov 4096(%rsi), %rax
	end_batch
	mov 4096(%rsi), %rax
	crowd_set 8
	mov %eax, 4096(%rsi)
	end_batch

	/* Groups that find both their lines clean, or one missing. Those then leave, dirty or not. */
	.set random, 1
	.irp count, 3, 3, 4, 4, 5, 5, 6, 6, 8, 12
	mov (%rsi), %al
	end_batch
	.if \count != 4
	mov 60(%rsi), %al
	.endif
	end_batch
	random_group \count
	end_batch
	add $0x7c1, %esi
	and $AREA_BYTES - 1, %esi
	add $area, %rsi
	.endr

	movzwl 2(%r10), %r9d
	and $63, %r9d
	mov (%r10, %r9, 8), %r10
	lea (%r9, %r10, 2), %r10
	push %r10
	pop %r9
	xchg %r9, %rax
	movq %r10, %xmm0
	paddq %xmm0, %xmm0
	movq %xmm0, %r9
	fold %r9
	fold %rax

	imul $0x61c88647, %rbx, %rdi
	flags_of add $0x7fffffff, %edi
	flags_of sub $-128, %rdi
	flags_of add %rdi, %r9
	flags_of sub %r9d, %edi
	flags_of and $0x81, %r9d
	flags_of or %rdi, %r10
	flags_of cmp %r9, %r10
	flags_of test %r9d, %r9d
	flags_of xor %ecx, %ecx
	flags_of cmp $75, %ebx
	flags_of add $0, %rsp
	dec %ebx
	jnz 1b
	finish

back:	ret

	.bss
	.balign 4096
area:	.space AREA_BYTES + 8192
