/* SPDX-License-Identifier: MIT */
/* Formats counts. */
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
