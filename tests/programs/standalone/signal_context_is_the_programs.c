/* SPDX-License-Identifier: MIT */
/* A fault's context holds the program's own RIP, registers and flags,
 * and whatever the handler writes there is in force when it returns. */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#define REGS   "r8,r9,r10,r11,r12,r13,r14,r15,rdi,rsi,rbp,rbx,rdx,rax,rcx"
#define STATUS 0x8d5 /* OF SF ZF AF PF CF */

extern char fault[], resume[];
void probe(void);
gregset_t seen, after;

asm(".pushsection .text\n"
    "probe: .irp r,rbx,rbp,r12,r13,r14,r15\n push %\\r\n .endr\n"
    "	mov $0x7fffffff, %eax; add $1, %eax\n" /* OF SF AF PF */
    "	n = 0\n .irp r," REGS "\n mov $0x100 + n, %\\r\n n = n + 1\n .endr\n"
    "	jmp fault\n"
    "fault: mov (%rax), %rbx; xor %eax, %eax; ud2\n"
    "resume: n = 0\n"
    "	.irp r," REGS ",rsp\n mov %\\r, after + n(%rip)\n n = n + 8\n .endr\n"
    "	pushf; pop after + 8 * 17(%rip)\n"
    "	.irp r,r15,r14,r13,r12,rbp,rbx\n pop %\\r\n .endr\n"
    "	ret\n"
    ".popsection");

static void on_segv(int sig, siginfo_t *info, void *context)
{
	greg_t *regs = ((ucontext_t *)context)->uc_mcontext.gregs;

	(void)sig;
	(void)info;
	memcpy(seen, regs, sizeof(seen));
	for (int i = 0; i < REG_RSP; i++)
		regs[i] = -1000 - i;
	regs[REG_EFL] = (regs[REG_EFL] & ~STATUS) | 0x41;
	regs[REG_RIP] = (greg_t)resume;
}

static int differs(const char *when, int reg, long got, long want)
{
	if (got != want)
		printf("%s: gregs[%d] is %#lx, not %#lx\n", when, reg, got, want);
	return got != want;
}

int main(void)
{
	struct sigaction sa = { .sa_sigaction = on_segv, .sa_flags = SA_SIGINFO };
	int failed = 0;

	sigaction(SIGSEGV, &sa, NULL);
	probe();
	for (int i = 0; i < REG_RSP; i++) {
		failed |= differs("fault", i, seen[i], 0x100 + i);
		failed |= differs("return", i, after[i], -1000 - i);
	}
	failed |= differs("fault", REG_RIP, seen[REG_RIP], (long)fault);
	failed |= differs("fault", REG_RSP, seen[REG_RSP], after[REG_RSP]);
	failed |= differs("fault", REG_EFL, seen[REG_EFL] & STATUS, 0x894);
	failed |= differs("return", REG_EFL, after[REG_EFL] & STATUS, 0x41);
	return failed;
}
