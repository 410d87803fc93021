/* SPDX-License-Identifier: MIT */
/* A push, call, return or indirect jump whose operand or stack faults is
 * reported at that instruction, with RSP and the other registers untouched. */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>

void enter(char *site, char *stack, char *hole);
extern char push_mem[], call_mem[], jump_mem[], push_reg[], call_rel[], call_reg[], ret_near[];

asm(".pushsection .text\n"
    "enter: mov %rsi, %rsp; mov $11, %eax; mov $22, %ecx; mov $33, %r11d; jmp *%rdi\n"
    "push_mem: push (%rdx); ud2\n"
    "call_mem: call *(%rdx); ud2\n"
    "jump_mem: jmp *(%rdx)\n"
    "push_reg: push %rax; ud2\n"
    "call_rel: call 1f; 1: ud2\n"
    "call_reg: call *%rdi; ud2\n"
    "ret_near: ret\n"
    ".popsection");

static char alt[1 << 16], good[1 << 16];
static sigjmp_buf back;
static mcontext_t seen;
static char *address;

static void on_segv(int sig, siginfo_t *info, void *context)
{
	(void)sig;
	seen = ((ucontext_t *)context)->uc_mcontext;
	address = info->si_addr;
	siglongjmp(back, 1);
}

static int differs(const char *name, char *site, char *stack, char *hole)
{
	greg_t *r = seen.gregs;

	if (!sigsetjmp(back, 1))
		enter(site, stack, hole);
	if (r[REG_RIP] == (greg_t)site && r[REG_RSP] == (greg_t)stack && address == hole &&
	    r[REG_RAX] == 11 && r[REG_RCX] == 22 && r[REG_R11] == 33)
		return 0;
	printf("%s: rip %+lld, rsp %+lld, si_addr %+td, rax %lld, rcx %lld, r11 %lld\n", name,
	       r[REG_RIP] - (greg_t)site, r[REG_RSP] - (greg_t)stack, address - hole, r[REG_RAX],
	       r[REG_RCX], r[REG_R11]);
	return 1;
}

int main(void)
{
	struct sigaction sa = { .sa_sigaction = on_segv, .sa_flags = SA_SIGINFO | SA_ONSTACK };
	char *page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *hole = page + 2048, *stack = good + sizeof(good) / 2;

	sigaltstack(&(stack_t){ .ss_sp = alt, .ss_size = sizeof(alt) }, NULL);
	sigaction(SIGSEGV, &sa, NULL);
	return differs("push from memory", push_mem, stack, hole) |
	       differs("call through memory", call_mem, stack, hole) |
	       differs("jump through memory", jump_mem, stack, hole) |
	       differs("push, no stack", push_reg, hole + 8, hole) |
	       differs("direct call, no stack", call_rel, hole + 8, hole) |
	       differs("indirect call, no stack", call_reg, hole + 8, hole) |
	       differs("return, no stack", ret_near, hole, hole);
}
