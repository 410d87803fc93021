/* SPDX-License-Identifier: MIT */
/* Formats counts and bit masks. */
#include "util/number.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

const char *number_grouped(char text[NUMBER_SIZE], long double value, bool with_plus)
{
	char digits[NUMBER_SIZE * 2 / 3], *to = text;
	size_t whole;

	snprintf(digits, sizeof(digits), "%.*Lf", value == truncl(value) ? 0 : 2, fabsl(value));
	whole = strcspn(digits, ".");
	if (value < 0 || (with_plus && value > 0))
		*to++ = value < 0 ? '-' : '+';
	for (size_t i = 0; digits[i]; i++) {
		if (i && i < whole && (whole - i) % 3 == 0)
			*to++ = ',';
		*to++ = digits[i];
	}
	*to = '\0';
	return text;
}

const char *number_plain(char text[NUMBER_SIZE], long double value)
{
	char *end;

	/* Formatting a long double is slow, and most values are whole counts. */
	if (value == truncl(value) && fabsl(value) < 0x1p64L) {
		snprintf(text, NUMBER_SIZE, "%s%llu", signbit(value) ? "-" : "",
			 (unsigned long long)fabsl(value));
		return text;
	}
	snprintf(text, NUMBER_SIZE, "%.9Lf", value);
	end = text + strlen(text);
	while (end[-1] == '0')
		end--;
	end[end[-1] == '.' ? -1 : 0] = '\0';
	return text;
}

const char *number_ranges(char text[NUMBER_SIZE], uint64_t mask)
{
	char *end = text;

	*end = '\0';
	for (uint64_t rest; mask; mask = rest) {
		int first = __builtin_ctzll(mask), last;

		/* Adding its lowest bit to a mask clears its lowest run of bits. */
		rest = mask & (mask + (mask & -mask));
		last = 63 - __builtin_clzll(mask ^ rest);
		end += sprintf(end, "%s%d", end > text ? "," : "", first);
		if (last > first)
			end += sprintf(end, "-%d", last);
	}
	return text;
}

uint64_t number_gather(uint64_t value, uint64_t mask)
{
	uint64_t bits = 0;

	for (uint64_t next = 1; mask; mask &= mask - 1, next <<= 1)
		if (value & mask & -mask)
			bits |= next;
	return bits;
}
