/* SPDX-License-Identifier: MIT */
/* Inlined, so that a function has lines in two files. */
#ifndef TESTS_PROFILE_MIX_H
#define TESTS_PROFILE_MIX_H

static inline unsigned long mix(unsigned long value)
{
	value ^= value >> 31;
	value *= 0x9e3779b97f4a7c15;
	return value ^ value >> 29;
}

#endif
