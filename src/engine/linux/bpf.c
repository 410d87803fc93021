/* SPDX-License-Identifier: MIT */
/* Runs a seccomp filter on a system call. */
#include "engine/linux/bpf.h"

#include <stdbool.h>
#include <string.h>

static uint32_t load(const struct sock_filter *rule, const struct seccomp_data *call,
		     const uint32_t *memory)
{
	uint32_t word;

	switch (BPF_MODE(rule->code)) {
	case BPF_ABS:
		memcpy(&word, (const char *)call + rule->k, sizeof(word));
		return word;
	case BPF_MEM:
		return memory[rule->k];
	case BPF_LEN:
		return sizeof(*call);
	default:
		return rule->k;
	}
}

static uint32_t compute(unsigned int operation, uint32_t a, uint32_t operand)
{
	switch (operation) {
	case BPF_ADD:
		return a + operand;
	case BPF_SUB:
		return a - operand;
	case BPF_MUL:
		return a * operand;
	case BPF_DIV:
		return a / operand;
	case BPF_AND:
		return a & operand;
	case BPF_OR:
		return a | operand;
	case BPF_XOR:
		return a ^ operand;
	case BPF_LSH:
		return a << operand % 32;
	case BPF_RSH:
		return a >> operand % 32;
	default:
		return -a;
	}
}

/* Return: how many rules a jump skips. */
static uint32_t jump(const struct sock_filter *rule, uint32_t a, uint32_t operand)
{
	switch (BPF_OP(rule->code)) {
	case BPF_JEQ:
		return a == operand ? rule->jt : rule->jf;
	case BPF_JGT:
		return a > operand ? rule->jt : rule->jf;
	case BPF_JGE:
		return a >= operand ? rule->jt : rule->jf;
	case BPF_JSET:
		return a & operand ? rule->jt : rule->jf;
	default:
		return rule->k;
	}
}

uint32_t bpf_run(const struct sock_filter *rules, const struct seccomp_data *call)
{
	uint32_t a = 0, x = 0, memory[BPF_MEMWORDS] = { 0 };

	for (const struct sock_filter *rule = rules;; rule++) {
		uint32_t operand = BPF_SRC(rule->code) == BPF_X ? x : rule->k;

		switch (BPF_CLASS(rule->code)) {
		case BPF_LD:
			a = load(rule, call, memory);
			break;
		case BPF_LDX:
			x = load(rule, call, memory);
			break;
		case BPF_ST:
			memory[rule->k] = a;
			break;
		case BPF_STX:
			memory[rule->k] = x;
			break;
		case BPF_ALU:
			if (BPF_OP(rule->code) == BPF_DIV && !operand)
				return 0;
			a = compute(BPF_OP(rule->code), a, operand);
			break;
		case BPF_JMP:
			rule += jump(rule, a, operand);
			break;
		case BPF_RET:
			return BPF_RVAL(rule->code) == BPF_A ? a : rule->k;
		default:
			if (BPF_MISCOP(rule->code) == BPF_TAX)
				x = a;
			else
				a = x;
		}
	}
}
