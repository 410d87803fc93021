/* SPDX-License-Identifier: MIT */
/* Short enough to single-step, and with loops hot enough for traces that inline their callees. */
#include "mix.h"

#define APART __attribute__((noinline))

void _start(void);

static volatile unsigned long sink;
static char from[256], to[256];

static APART unsigned long fibonacci(unsigned long n)
{
	return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static APART unsigned long leaf(unsigned long value)
{
	return value % 16 ? mix(value) : value + sink;
}

static APART unsigned long other_leaf(unsigned long value)
{
	sink = value;
	return value + 1;
}

static APART void copy(unsigned long size)
{
	char *source = from, *target = to;

	__asm__ volatile("rep movsb" : "+S"(source), "+D"(target), "+c"(size) : : "memory");
}

static APART void hot_loop(void)
{
	static unsigned long (*volatile const leaves[])(unsigned long) = { leaf, other_leaf };
	unsigned long value = sink;

	for (unsigned long i = 0; i < 1300; i++) {
		value = leaf(value + i);
		if (value % 64 == 0)
			value = leaves[value >> 6 & 1](value);
	}
	sink = value;
}

__attribute__((force_align_arg_pointer)) void _start(void)
{
	sink = fibonacci(sink + 10);
	copy(sizeof(to));
	hot_loop();
	__asm__ volatile("syscall" : : "a"(60), "D"(0));
}
