/* SPDX-License-Identifier: MIT */
/* Functions whose counts are known in advance. */
#ifndef TESTS_PROFILE_SPIN_H
#define TESTS_PROFILE_SPIN_H

#define QUOTED(text) #text

/* Defines void name(long turns), which takes 2 * turns + 1 instructions. */
/* clang-format off */
#define SPIN(name) \
	void name(long turns); \
	__asm__(".pushsection .text\n" \
		".globl " QUOTED(name) "\n" \
		".type " QUOTED(name) ", @function\n" \
		QUOTED(name) ":\n" \
		"1:	dec %rdi\n" \
		"	jnz 1b\n" \
		"	ret\n" \
		".size " QUOTED(name) ", . - " QUOTED(name) "\n" \
		".popsection")
/* clang-format on */

#endif
