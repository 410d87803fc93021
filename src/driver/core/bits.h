/* SPDX-License-Identifier: MIT */
/* Bit arithmetic that needs no help from a compiler's run-time library. */
#ifndef DRIVER_CORE_BITS_H
#define DRIVER_CORE_BITS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BIT(n)		  (UINT64_C(1) << (n))
#define LOW_BITS(n)	  (BIT(n) - 1)
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* Declares @bit, and visits the bits of @mask as it was on entry, lowest first. */
#define for_each_bit(bit, mask)                                                 \
	for (uint64_t rest_##bit = (mask), bit = 0; /* NOLINT(*-parentheses) */ \
	     rest_##bit && ((bit) = lowest_bit(rest_##bit), true); rest_##bit &= rest_##bit - 1)

static inline unsigned int lowest_bit(uint64_t mask)
{
	return (unsigned int)__builtin_ctzll(mask);
}

static inline unsigned int count_bits(uint64_t mask)
{
	unsigned int count = 0;

	for (; mask; mask &= mask - 1)
		count++;
	return count;
}

/* Bits @high to @low, at most 32 of them. */
static inline uint32_t field(uint64_t value, unsigned int high, unsigned int low)
{
	return (uint32_t)(value >> low & LOW_BITS(high - low + 1));
}

static inline int64_t sign_extend(uint64_t value, unsigned int width)
{
	return (int64_t)(value << (64 - width)) >> (64 - width);
}

/* Sets the adjacent @bits if the bit below them is set. */
static inline uint64_t copy_sign_into(uint64_t value, uint64_t bits)
{
	return value & ~bits & bits >> 1 ? value | bits : value;
}

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

#endif
