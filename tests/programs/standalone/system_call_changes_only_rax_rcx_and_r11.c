/* SPDX-License-Identifier: MIT */
/* After syscall, RCX is the next instruction's address and R11 the flags; the
 * flags (DF too), MXCSR, the x87 control word and an 80-bit value are kept. */
#include <stdio.h>
#include <sys/syscall.h>

#define FLAGS 0xcd5 /* OF DF SF ZF AF PF CF */

extern char after_syscall[];
void probe(long number);
long rcx, r11, rflags;
unsigned int mxcsr;
unsigned short x87_control;
long double x87_top;

asm(".pushsection .text\n"
    "probe: mov %rdi, %rax; xor %edi, %edi; xor %esi, %esi; xor %edx, %edx; mov $8, %r10d\n"
    "	ldmxcsr mxcsr(%rip); fldcw x87_control(%rip); fldt x87_top(%rip)\n"
    "	push $0xe93; popf\n" /* OF DF SF AF CF */
    "	syscall\n"
    "after_syscall: pushf; pop rflags(%rip); cld\n"
    "	mov %rcx, rcx(%rip); mov %r11, r11(%rip)\n"
    "	stmxcsr mxcsr(%rip); fnstcw x87_control(%rip); fstpt x87_top(%rip)\n"
    "	fninit; push $0x1f80; ldmxcsr (%rsp); pop %rax; ret\n"
    ".popsection");

static int differs(long number, const char *what, long got, long want)
{
	if (got != want)
		printf("system call %ld: %s is %#lx, not %#lx\n", number, what, got, want);
	return got != want;
}

int main(void)
{
	static const long numbers[] = {
		SYS_getppid, SYS_sched_yield, SYS_brk, SYS_rt_sigprocmask, SYS_munmap,
	};
	int failed = 0;

	for (int i = 0; i < 5 && !failed; i++) {
		long n = numbers[i];

		mxcsr = 0xdfc0;	     /* round up, denormals to zero */
		x87_control = 0xe7f; /* truncate, 53 bits */
		x87_top = 1 + 0x1p-63L;
		probe(n);
		failed |= differs(n, "rcx", rcx, (long)after_syscall);
		failed |= differs(n, "r11", r11 & FLAGS, 0xc91);
		failed |= differs(n, "rflags", rflags & FLAGS, 0xc91);
		failed |= differs(n, "mxcsr", mxcsr, 0xdfc0);
		failed |= differs(n, "the x87 control word", x87_control, 0xe7f);
		failed |= differs(n, "the last bit of st0", (long)((x87_top - 1) * 0x1p63L), 1);
	}
	return failed;
}
