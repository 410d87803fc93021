/* SPDX-License-Identifier: MIT */
/* Code to measure, whose length does not depend on a compiler. */

#define TRAP_FLAG 0x100

	.text
	.globl light_loop, heavy_loop, loops_end, call_stepping
light_loop:
	dec %rdi
	jnz light_loop
	ret
heavy_loop:
	dec %rdi
	jnz heavy_loop
	ret
loops_end:

/* Each instruction traps, from the one after the first POPF up to the second POPF. */
call_stepping:
	xchg %rdi, %rsi
	pushf
	pushf
	orl $TRAP_FLAG, (%rsp)
	popf
	call *%rsi
	popf
	ret

	.section .note.GNU-stack, "", @progbits
