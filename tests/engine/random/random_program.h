/* SPDX-License-Identifier: MIT */
/*
 * Seeded random programs, as static ELF files. Each ends by writing its registers and all of its
 * data to stdout, and what it writes is the same on every run, single-stepped or not.
 */
#ifndef TESTS_ENGINE_RANDOM_PROGRAM_H
#define TESTS_ENGINE_RANDOM_PROGRAM_H

#include <stdbool.h>
#include <stdint.h>

struct program_shape {
	uint64_t seed;
	unsigned int size;   /* roughly the instructions in one round; at most 200,000 */
	unsigned int rounds; /* some branches change their habits at a random round */
};

/* The program uses what this CPU has, so a seed gives other code on another machine. */
bool random_program_write(const struct program_shape *shape, const char *path);

#endif
