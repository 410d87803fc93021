/* SPDX-License-Identifier: MIT */
/* cmocka with the headers that it needs first, and seeded randomness. */
#ifndef TESTS_SUPPORT_TESTING_H
#define TESTS_SUPPORT_TESTING_H

#include "base/array.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

#define assert_contains(text, wanted)                                  \
	do {                                                           \
		if (!strstr(text, wanted))                             \
			fail_msg("no \"%s\" in \"%s\"", wanted, text); \
	} while (0)

/* Ends a test that cannot run here. tests/support/run-test reads the line. */
#define skip_because(reason)                                         \
	do {                                                         \
		print_message("SKIPPED %s: %s\n", __func__, reason); \
		skip();                                              \
	} while (0)

/* For main(), in a program whose tests all need Intel's lists. Return: its exit status. */
static inline int skip_without_intel_lists(void)
{
	print_message("SKIPPED all: Intel's event lists are absent\n");
	return 77;
}

/* A number below @limit, from a linear congruential generator's upper bits. */
static inline uint32_t draw(uint64_t *seed, uint64_t limit)
{
	*seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
	return (uint32_t)((*seed >> 32) % limit);
}

#endif
