/* SPDX-License-Identifier: MIT */
/* The JSON writer, against jansson's own printer and parser. */
#include "support/testing.h"

#include "support/capture.h"
#include "util/json.h"

#include <inttypes.h>
#include <stdlib.h>

static const char *printed(json_t *value, enum json_layout layout)
{
	FILE *file = capture();

	json_print(file, value, layout);
	fclose(file);
	return captured;
}

static json_t *random_value(uint64_t *seed, unsigned int depth)
{
	json_t *scalars = json_pack("[n b i f s s]", 1, -7, 0.25, "", "a\"\\\xc3\xa9"), *value;
	unsigned int kind = draw(seed, depth ? 12 : 6);

	value = kind < 6   ? json_incref(json_array_get(scalars, kind))
		: kind < 9 ? json_array()
			   : json_object();
	json_decref(scalars);
	for (unsigned int i = kind < 6 ? 0 : draw(seed, 4); i; i--) {
		if (json_is_array(value))
			json_array_append_new(value, random_value(seed, depth - 1));
		else
			json_put(value, &"-k\"y"[i], random_value(seed, depth - 1));
	}
	return value;
}

TEST(random_values_print_as_jansson_prints_them)
{
	for (uint64_t i = 0, seed = 1; i < 500; i++) {
		json_t *value = random_value(&seed, 4), *read;
		char *flat = json_dumps(value, JSON_ENCODE_ANY);
		char *indented = json_dumps(value, JSON_ENCODE_ANY | JSON_INDENT(2));

		assert_string_equal(printed(json_incref(value), JSON_ONE_LINE), flat);
		assert_string_equal(printed(json_incref(value), JSON_ITEM_BY_ITEM), indented);
		read = json_loads(
			printed(json_incref(value), i % 2 ? JSON_PERF_LINE : JSON_ROW_BY_ROW),
			JSON_DECODE_ANY, NULL);
		assert_true(json_equal(read, value));
		json_decref(read);
		json_decref(value);
		free(flat);
		free(indented);
	}
}

TEST(digits_stay_exact_and_text_stays_text)
{
	json_t *array = json_pack("[oooo]", json_digits("%" PRIu64, UINT64_MAX), json_text("12"),
				  json_text("\xff\033"), json_text(NULL));

	assert_string_equal(printed(array, JSON_ONE_LINE),
			    "[18446744073709551615, \"12\", \"\\ufffd\\u001b\", null]");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_values_print_as_jansson_prints_them),
		cmocka_unit_test(digits_stay_exact_and_text_stays_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
