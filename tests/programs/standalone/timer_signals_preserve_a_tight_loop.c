/* SPDX-License-Identifier: MIT */
/* Timer signals reach a loop made only of direct branches, show an RIP inside
 * it, and leave its flags, vector registers and red zone as they were. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>

#define EACH  ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
#define TICKS 200

struct state {
	unsigned char ymm[16 * 32], red_zone[128];
};

int spin(const struct state *in, struct state *out);
extern char loop_start[], loop_end[];
volatile int remaining = TICKS, inside;

asm(".pushsection .text\n"
    "spin: " EACH "vmovdqu 32 * \\n(%rdi), %ymm\\n\n"
    "	mov 512 + 8 * \\n(%rdi), %rax; mov %rax, 8 * \\n - 128(%rsp)\n .endr\n"
    "	mov $1, %ecx; mov $0x80000000, %eax; add %eax, %eax\n" /* OF ZF PF CF */
    "loop_start: jnc loop_end; jno loop_end; jnz loop_end; jnp loop_end; js loop_end\n"
    "	mov remaining(%rip), %ecx; jrcxz loop_end; jmp loop_start\n"
    "loop_end: " EACH "vmovdqu %ymm\\n, 32 * \\n(%rsi)\n"
    "	mov 8 * \\n - 128(%rsp), %rax; mov %rax, 512 + 8 * \\n(%rsi)\n .endr\n"
    "	vzeroupper; mov %ecx, %eax; ret\n"
    ".popsection");

static void on_tick(int sig, siginfo_t *info, void *context)
{
	char *rip = (char *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];

	(void)sig;
	(void)info;
	inside += rip >= loop_start && rip < loop_end;
	remaining -= remaining > 0;
	asm volatile("vzeroall");
}

int main(void)
{
	struct sigaction sa = { .sa_sigaction = on_tick, .sa_flags = SA_SIGINFO };
	const char *wrong = NULL;
	struct state in, out;
	int left_early;

	if (!__builtin_cpu_supports("avx")) {
		fputs("no AVX here\n", stderr);
		return 77;
	}
	for (size_t i = 0; i < sizeof(in); i++)
		((unsigned char *)&in)[i] = i % 251 + 1;
	sigaction(SIGALRM, &sa, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 500 }, { 0, 500 } }, NULL);
	left_early = spin(&in, &out);
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
	if (left_early)
		wrong = "the flags changed";
	else if (memcmp(in.ymm, out.ymm, sizeof(in.ymm)) != 0)
		wrong = "a vector register changed";
	else if (memcmp(in.red_zone, out.red_zone, sizeof(in.red_zone)) != 0)
		wrong = "the red zone changed";
	else if (inside < TICKS / 2)
		wrong = "most signals showed an RIP outside the loop";
	if (wrong)
		puts(wrong);
	return !!wrong;
}
