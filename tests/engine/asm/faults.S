/* SPDX-License-Identifier: MIT */
/* Faults in mid-block count only what retired, and show every register as it was. */
#include "common.inc"

/* The handler resumes at the address in R8. */
.macro provoke instruction:vararg
	mov $.Lresume\@, %r8d
	inc %r12
	\instruction
	add $100, %r12
.Lresume\@:
	adc %rbx, %r13
.endm

	start
	catch SIGSEGV, handler
	catch SIGILL, handler
	catch SIGFPE, handler
	catch SIGTRAP, handler
	system __NR_mprotect, $guard, $4096, $0
	mov $5, %r14d
1:	xor %ebp, %ebp
	provoke mov (%rbp), %rax
	provoke addq $1, guard(%rip)
	provoke pushq guard(%rip)
	provoke call *guard(%rip)
	provoke jmp *(%rbp)
	provoke jmp *%rbp		/* retires: it is the fetch that faults */
	provoke jmp sum			/* readable, but not executable */
	provoke movaps sum + 1(%rip), %xmm0
	provoke div %ebp
	provoke ud2
	provoke .byte 0x06		/* not an instruction in 64-bit mode */
	provoke hlt
	provoke int3			/* a trap, so it retires */
	mov $guard - 3, %edi
	mov $10, %ecx
	provoke rep stosb
	dec %r14d
	jnz 1b
	fold %r13
	finish

handler:
	fold %rdi
	mov 16(%rsi), %rax		/* si_addr */
	fold %rax
	mov CONTEXT_FLAGS(%rdx), %rax
	and $0xc1, %eax			/* CF, ZF and SF */
	cmp $SIGFPE, %edi		/* div leaves them undefined */
	cmove %edi, %eax
	fold %rax
	mov $CONTEXT_R8, %ecx
1:	mov (%rdx,%rcx), %rax
	cmp $CONTEXT_R8 + 3 * 8, %ecx	/* R11 has the stepper's trap flag */
	cmove %ecx, %eax
	cmp $CONTEXT_R8 + 7 * 8, %ecx	/* R15 is the initial stack pointer */
	cmove %ecx, %eax
	fold %rax
	add $8, %ecx
	cmp $CONTEXT_RIP, %ecx
	jbe 1b
	mov CONTEXT_R8(%rdx), %rax
	mov %rax, CONTEXT_RIP(%rdx)
	incq CONTEXT_RBX(%rdx)
	ret

	.bss
	.balign 4096
guard:	.skip 4096
