/* SPDX-License-Identifier: MIT */
/* Arrays, pools and sets of names keep what they are given, and all run out of memory alike. */
#include "support/testing.h"

#include "util/error.h"
#include "util/memory.h"
#include "util/names.h"
#include "util/pool.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

TEST(an_array_grows_by_zeroed_items_and_keeps_the_rest)
{
	size_t *array = NULL, count = 0;

	for (size_t i = 0; i < 1000; i++) {
		size_t *item = APPEND(array, count);

		assert_int_equal(*item, 0);
		*item = i + 1;
	}
	for (size_t i = 0; i < 1000; i++)
		assert_int_equal(array[i], i + 1);
	free(array);
}

TEST(equal_names_get_equal_numbers_in_the_order_of_arrival)
{
	struct names names = { 0 };
	struct pool pool = { 0 };

	assert_int_equal(names_add(&names, ""), NAME_NONE);
	for (uint32_t i = 1; i < 3000; i++)
		assert_int_equal(names_format(&names, "name %u", i), i);
	for (uint32_t i = 1; i < 3000; i++) {
		const char *text = pool_printf(&pool, "name %u", i);

		assert_int_equal(names_add(&names, text), i);
		assert_string_equal(names_text(&names, i), text);
	}
	pool_free(&pool);
	names_free(&names);
}

TEST(a_pool_without_memory_exits_with_the_chosen_status)
{
	int status;

	fflush(NULL);
	if (!fork()) {
		static struct pool pool;

		memory_fail_with(42);
		pool_array(&pool, SIZE_MAX / 2, 4);
		_exit(0);
	}
	wait(&status);
	assert_true(WIFEXITED(status));
	assert_int_equal(WEXITSTATUS(status), 42);
}

TEST(an_error_takes_context_and_the_first_can_stand)
{
	struct error error = { 0 };

	assert_false(error_set_first(&error, "first"));
	assert_false(error_set_first(&error, "second"));
	assert_false(error_set(&error, "in %d: %s", 3, error.message));
	assert_string_equal(error.message, "in 3: first");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_array_grows_by_zeroed_items_and_keeps_the_rest),
		cmocka_unit_test(equal_names_get_equal_numbers_in_the_order_of_arrival),
		cmocka_unit_test(a_pool_without_memory_exits_with_the_chosen_status),
		cmocka_unit_test(an_error_takes_context_and_the_first_can_stand),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
