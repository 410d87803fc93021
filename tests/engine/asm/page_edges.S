/* SPDX-License-Identifier: MIT */
/* Code that ends with its mapping, runs off it, or is one very long block. */
#include "common.inc"

	start
	catch SIGSEGV, handler
	system __NR_munmap, $hole, $4096
	system __NR_mprotect, $not_code, $4096, $1
	mov $5, %ebx
1:	call to_the_last_byte
	call cut_in_two
	dec %ebx
	jnz 1b
	.rept 3000
	lea 1(%r12,%r12,2), %r12
	.endr
	.byte 0x66, 0x66, 0x66, 0x66, 0x66, 0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0
	fold %r12
	finish

/* Returns on behalf of the function that faulted. */
handler:
	mov 16(%rsi), %rax
	fold %rax
	mov CONTEXT_RIP(%rdx), %rax
	fold %rax
	movq $leave, CONTEXT_RIP(%rdx)
leave:	ret

	.balign 4096
	.skip 4096 - 4
to_the_last_byte:
	inc %r12
	ret
hole:	.skip 4096
	.skip 4096 - 5
cut_in_two:
	inc %r12
	mov $1, %eax
	ret
	.balign 4096
	.set not_code, cut_in_two + 5
