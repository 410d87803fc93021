/* SPDX-License-Identifier: MIT */
/* loop, jrcxz, ret with an operand, a jump into the middle of an instruction,
 * and calls and returns that do not pair up all do what the processor defines. */
#include <stdio.h>

long sum_by_loop(long n), stop_by_loopne(long n), zero_by_jrcxz(long n), zero_by_jecxz(long n);
long callee_pops(long n), overlapped(long n), own_address(long n), inline_data(long n);
long jump_by_ret(long n);
extern char popped_here[];

asm(".pushsection .text\n"
    "sum_by_loop: mov %rdi, %rcx; xor %eax, %eax; 1: add %rcx, %rax; loop 1b; ret\n"
    "stop_by_loopne: mov $100, %ecx; 1: cmp %rdi, %rcx; loopne 1b; mov %rcx, %rax; ret\n"
    "zero_by_jrcxz: mov %rdi, %rcx; mov $1, %eax; jrcxz 1f; dec %eax; 1: ret\n"
    "zero_by_jecxz: mov %rdi, %rcx; mov $1, %eax; jecxz 1f; dec %eax; 1: ret\n"
    "callee_pops: push %rdi; push $2; call 1f; ret\n"
    "1:	mov 8(%rsp), %rax; add 16(%rsp), %rax; ret $16\n"
    /* The operand of the mov is also push $7; pop %rax; ret. */
    "overlapped: test %edi, %edi; jnz 1f + 1; 1: mov $0xc358076a, %eax; ret\n"
    "own_address: call popped_here\n"
    "popped_here: pop %rax; ret\n"
    /* The callee reads the word after the call and returns past it. */
    "inline_data: call 1f; .long 0x0b0f0b0f; ret\n"
    "1:	mov (%rsp), %rdx; mov (%rdx), %eax; addq $4, (%rsp); ret\n"
    "jump_by_ret: lea 1f(%rip), %rax; push %rax; ret; ud2; 1: lea 1(%rdi), %rax; ret\n"
    ".popsection");

#define CASE(function, argument, want)              \
	{                                           \
#function, function, argument, want \
	}

static const struct {
	const char *name;
	long (*run)(long n);
	long argument, want;
} cases[] = {
	CASE(sum_by_loop, 100, 5050),	  CASE(stop_by_loopne, 40, 39),
	CASE(stop_by_loopne, 500, 0),	  CASE(zero_by_jrcxz, 0, 1),
	CASE(zero_by_jrcxz, 1L << 32, 0), CASE(zero_by_jecxz, 1L << 32, 1),
	CASE(callee_pops, 40, 42),	  CASE(overlapped, 0, 0xc358076a),
	CASE(overlapped, 1, 7),		  CASE(own_address, 0, (long)popped_here),
	CASE(inline_data, 0, 0x0b0f0b0f), CASE(jump_by_ret, 8, 9),
};

int main(void)
{
	for (int round = 0; round < 2000; round++) {
		for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
			long got = cases[i].run(cases[i].argument);

			if (got != cases[i].want) {
				printf("%s(%#lx) gave %#lx, not %#lx\n", cases[i].name,
				       cases[i].argument, got, cases[i].want);
				return 1;
			}
		}
	}
	return 0;
}
