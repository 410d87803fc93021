/* SPDX-License-Identifier: MIT */
/* Two threads run the same code and meet after each round. Between meetings it is rewritten. */
#include "common.inc"

#define ROUNDS 30
#define CODE   0x10000000

/* Waits for the other thread: writes to descriptor R13, and reads from R14. */
.macro meet
	system __NR_write, %r13, $tid, $1
	system __NR_read, %r14, $byte, $1
.endm

	start
	system __NR_mmap, $CODE, $4096, $0, $0x32, $-1	/* private, fixed, anonymous */
	system __NR_pipe, $pipes
	system __NR_pipe, $pipes + 8
	start_thread thread
	mov pipes + 4, %r13d
	mov pipes + 8, %r14d
	mov $ROUNDS, %ebp
1:	system __NR_mprotect, $CODE, $4096, $3
	movb $0xb8, CODE				/* mov $round, %eax; ret */
	mov %ebp, CODE + 1
	movb $0xc3, CODE + 5
	system __NR_mprotect, $CODE, $4096, $5
	call round
	dec %ebp
	jnz 1b
	join_thread
	fold %r12
	finish

thread:	mov pipes + 12, %r13d
	mov pipes, %r14d
	mov $ROUNDS, %ebp
1:	call round
	dec %ebp
	jnz 1b
	fold %r12
	system __NR_exit

round:	meet
	mov $40, %ebx
1:	mov $CODE, %eax
	call *%rax
	call mix
	dec %ebx
	jnz 1b
	meet
	ret

mix:	test $3, %bl
	jz 1f
	rol %r12
1:	add %rax, %r12
	ret

	.lcomm pipes, 16
	.lcomm byte, 1
