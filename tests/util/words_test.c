/* SPDX-License-Identifier: MIT */
/* Numbers as people read them, and the names that a misspelt word suggests. */
#include "support/testing.h"

#include "util/nearest.h"
#include "util/number.h"

#include <stdlib.h>

TEST(numbers_keep_their_digits)
{
	char text[NUMBER_SIZE];
	uint64_t seed = 1;

	assert_string_equal(number_grouped(text, UINT64_MAX, true), "+18,446,744,073,709,551,615");
	assert_string_equal(number_grouped(text, -1234.5L, false), "-1,234.50");
	assert_string_equal(number_plain(text, 0.125L), "0.125");
	assert_string_equal(number_plain(text, 0x1p64L), "18446744073709551616");
	for (int i = 0; i < 1000; i++) {
		uint64_t count = ((uint64_t)draw(&seed, 1 << 20) << 44) >> draw(&seed, 64);
		long double value = i % 2 ? (long double)count : -(long double)count;

		assert_true(strtold(number_plain(text, value), NULL) == value);
	}
}

TEST(the_nearest_names_come_first_and_far_ones_never)
{
	static const char *const names[] = { "ref-cycles", "branches", "cycles", "CYCLES" };
	struct nearest swapped = { .word = "cylces" }, fragment = { .word = "cycle" };

	assert_string_equal(nearest_suggestion(&swapped, ""), "");
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		nearest_offer(&swapped, names[i]);
		nearest_offer(&fragment, names[i]);
	}
	assert_string_equal(nearest_suggestion(&swapped, ""), "; did you mean cycles?");
	assert_string_equal(nearest_suggestion(&fragment, ""),
			    "; did you mean cycles or ref-cycles?");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_keep_their_digits),
		cmocka_unit_test(the_nearest_names_come_first_and_far_ones_never),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
