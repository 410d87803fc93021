/* SPDX-License-Identifier: MIT */
/* One thread loops with no system call. The other sees it go round, between calls of its own. */
#include "common.inc"

	start
	start_thread thread
	mov $60, %ebp
1:	mov turns, %rbx
	add $100, %rbx
2:	system __NR_nanosleep, $moment
	cmp turns, %rbx
	ja 2b
	dec %ebp
	jnz 1b
	incb stop
	join_thread
	finish

thread:	call turn
	cmpb $0, stop
	je thread
	system __NR_exit

turn:	incq turns
	ret

	.data
moment:	.quad 0, 100000
	.lcomm turns, 8
	.lcomm stop, 1
