/* SPDX-License-Identifier: MIT */
/* flags: -static */
/* A static program's break lies above its bss and can grow by 256 MiB;
 * pages given back and taken again are zero; a senseless request moves nothing. */
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MIB    (1L << 20)
#define GROWTH (256 * MIB)

extern char end[];

static char *move_break(char *to)
{
	return (char *)syscall(SYS_brk, to);
}

/* The C library's heap is left alone until the break is back where it was. */
static const char *exercise(char *start)
{
	volatile char *fresh = start + 4096;

	if (start < end)
		return "the break is below the end of the bss";
	for (int round = 0; round < 2; round++) {
		for (long size = MIB; size <= GROWTH; size += MIB) {
			if (move_break(start + size) != start + size)
				return "the break refused to grow";
			if (fresh[size - MIB])
				return "a new page is not zero";
			fresh[size - MIB] = 1;
		}
		if (move_break((char *)4096) != start + GROWTH)
			return "a request below the program moved the break";
		if (move_break(start) != start)
			return "the break refused to shrink";
	}
	return NULL;
}

int main(void)
{
	char *start = move_break(NULL);
	const char *wrong = exercise(start);

	move_break(start);
	if (wrong)
		puts(wrong);
	return !!wrong;
}
