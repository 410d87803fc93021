/* SPDX-License-Identifier: MIT */
/* The calls from simulating code into the runtime: see simulation_abi.h. */
#include "engine/instrument/simulation_abi.h"
#include "engine/switch.h"

	/* C needs the direction flag and alignment checks off. The flags are at \flags. */
	.macro	call_runtime function, flags
	mov	%r9, %rdi
	mov	%r8d, %esi
	testl	$FLAG_DIRECTION | FLAG_ALIGNMENT, \flags
	jnz	8f
7:	call	\function
	.subsection 1
8:	push	$FLAGS_CLEAN
	popfq
	jmp	7b
	.subsection 0
	.endm

	/*
	 * A signal that has come meanwhile wants the trap flag set. If it comes after this test,
	 * the handler sets that itself.
	 */
	.macro	if_flags_need_popping flags, target
	mov	%gs:SLOT_THREAD, %rcx
	mov	THREAD_TRAP(%rcx), %rcx
	or	\flags, %rcx
	test	$FLAG_TRAP | FLAG_DIRECTION | FLAG_ALIGNMENT, %ecx
	jnz	\target
	.endm

	/*
	 * The rest of a miss that plain_miss.S has begun, after push_clobbered. RCX is the
	 * function's last argument. This seldom reads the flags, which is slow.
	 */
	.macro	miss_in_runtime name, function
	.p2align 4
label \name
	mov	%r10d, SIMULATOR_NOW(%r9)
	mov	%r9, %rdi
	mov	%r8, %rsi
	mov	%r11, %rdx
	cmpb	$0, %gs:SLOT_ODD_FLAGS
	jne	1f
	call	\function
	jmp	.Lreturn_quickly
1:	push	%r9
	pushfq
	push	$FLAGS_CLEAN
	popfq
	call	\function
	jmp	.Lreturn_with_clock
	.endm

	.text
	miss_in_runtime simulation_miss_in_first_level, simulation_touch
	miss_in_runtime simulation_miss_in_write_back, simulation_write_back
	miss_in_runtime simulation_miss_in_note, simulation_note_plain
	miss_in_runtime simulation_miss_in_timing, timing_miss_line

	.p2align 4
label simulation_call_missed
	push_clobbered
	push	%r9
	pushfq
	mov	%r10d, SIMULATOR_NOW(%r9)
	mov	%r11, %rdx
	call_runtime simulation_missed, (%rsp)
.Lreturn_with_clock:
	mov	8(%rsp), %r9
	mov	SIMULATOR_NOW(%r9), %r10d
	jmp	.Lreturn

	/* It keeps R10 and R11. */
	.macro	call_with_target name, function
	.p2align 4
label \name
	push_clobbered
	cmpb	$0, %gs:SLOT_ODD_FLAGS
	jne	1f
	push	%r10
	push	%r11
	mov	%r9, %rdi
	mov	%r8d, %esi
	mov	%r11, %rdx
	call	\function
	pop	%r11
	pop	%r10
	mov	%gs:SLOT_SIMULATOR, %r9
	jmp	.Lreturn_without_flags
1:	push	%r9
	pushfq
	push	%r10
	push	%r11
	mov	%r11, %rdx
	call_runtime \function, 16(%rsp)
	pop	%r11
	pop	%r10
	mov	8(%rsp), %r9
	jmp	.Lreturn
	.endm

	call_with_target simulation_call_mispredicted, simulation_mispredicted_at
	call_with_target simulation_call_time, timing_reach
	call_with_target simulation_call_end_epoch, timing_end_epoch
	call_with_target simulation_call_recover, timing_recover

	/* R11 may have a branch's target, and without caches R10 is the program's. */
	.p2align 4
label simulation_call_backlog
	push_clobbered
	push	%r9
	pushfq
	push	%r10
	push	%r11
	mov	%r10d, %r8d
	call_runtime backlog_close, 16(%rsp)
	pop	%r11
	pop	%r10
	cmp	%eax, %r10d
	je	1f
	mov	%eax, %r10d
1:	mov	8(%rsp), %r9
	jmp	.Lreturn

	/* It makes a struct registers, without RSP and the pc. */
	.p2align 4
label simulation_call_simulate
	pushfq
	.irp	register, r15, r14, r13, r12, r11, r10, r9, r8, rdi, rsi, rbp, rsp, rbx, rdx, rcx, rax
	push	%\register
	.endr
	mov	%rsp, %rdx
	call_runtime simulation_simulate, THREAD_FLAGS(%rsp)
	.irp	number, 9, 10, 11
	mov	8 * \number(%rsp), %r\number
	.endr

label simulation_returns_start
	if_flags_need_popping THREAD_FLAGS(%rsp), 2f
	mov	%cl, %ah
	shl	$21, %ecx /* the overflow flag goes to the carry */
	setc	%al
	add	$0x7f, %al
	sahf
1:	mov	(%rsp), %rax
	mov	8(%rsp), %rcx
	mov	16(%rsp), %rdx
	mov	48(%rsp), %rsi
	mov	56(%rsp), %rdi
	lea	THREAD_FLAGS + 8(%rsp), %rsp
	ret
2:	push	%rcx
	popfq
	jmp	1b

	.p2align 4
.Lreturn_quickly:
	mov	%gs:SLOT_SIMULATOR, %r9
	mov	SIMULATOR_NOW(%r9), %r10d
.Lreturn_without_flags:
	mov	%gs:SLOT_THREAD, %rcx
	cmpq	$0, THREAD_TRAP(%rcx)
	jne	2f
1:	pop_clobbered
	ret
2:	push	$FLAGS_CLEAN | FLAG_TRAP
	popfq
	jmp	1b

	.p2align 4
.Lreturn:
	if_flags_need_popping (%rsp), 2f
1:	lea	16(%rsp), %rsp
	pop_clobbered
	ret
2:	push	%rcx
	popfq
	jmp	1b
label simulation_returns_end

	.section .note.GNU-stack, "", @progbits
