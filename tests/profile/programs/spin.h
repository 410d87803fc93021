/* SPDX-License-Identifier: MIT */
/* Functions whose counts are known in advance. */
#ifndef TESTS_PROFILE_SPIN_H
#define TESTS_PROFILE_SPIN_H

#define QUOTED(text) #text

/* Defines void name(long turns), which takes 2 * turns + 1 instructions. */
#define SPIN(name)                                                                               \
	void name(long turns);                                                                   \
	__asm__(                                                                                 \
		".pushsection .text\n.globl " QUOTED(name) "\n.type " QUOTED(                    \
			name) ", @function\n" QUOTED(name) ":\n1: dec %rdi\njnz "                \
							   "1b\nret\n.size " QUOTED(name) ", . " \
											  "-"    \
											  " " QUOTED(name) "\n.popsection")

#endif
