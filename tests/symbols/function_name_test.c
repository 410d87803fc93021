/* SPDX-License-Identifier: MIT */
/* Symbols are demangled, and go by the names that programmers write. */
#include "support/testing.h"

#include "symbols/function_name.h"

#include <stdlib.h>

TEST(symbols_become_the_names_that_programmers_gave)
{
	static const char *const pairs[][2] = {
		{ "memcpy@@GLIBC_2.14", "memcpy" },
		{ "_ZNSt6vectorIiSaIiEE9push_backERKi",
		  "std::vector<int, std::allocator<int> >::push_back(int const&)" },
		{ "_Z1fi.cold", "f(int) [clone .cold]" },
		{ "_ZN4core3ptr13drop_in_place17h1a2b3c4d5e6f7a8bE", "core::ptr::drop_in_place" },
		{ "_ZN3app10$LT$T$GT$x3run17h1a2b3c4d5e6f7a8bE.llvm.123", "app::<T>x::run" },
		{ "_RNvCs15kBYyAo9fc_7mycrate7example", "mycrate::example" },
		{ "_Znot mangled", "_Znot mangled" },
		{ "", "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		char *name = function_name_of(pairs[i][0]);

		assert_string_equal(name, pairs[i][1]);
		free(name);
	}
}

TEST(a_function_goes_by_its_name_as_written)
{
	static const char *const pairs[][2] = {
		{ "_Z3sumIiET_S0_", "sum" },
		{ "_ZN12_GLOBAL__N_16helperEi.constprop.0", "helper" },
		{ "_Z4nameB5cxx11v", "name" },
		{ "_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector::push_back" },
		{ "_ZN3boxIiElsEi", "box::operator<<" },
		{ "_RINvCs15kBYyAo9fc_3app3summE", "app::sum" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		char *spellings[SPELLINGS];
		bool found = false;

		for (size_t count = function_name_spellings(pairs[i][0], spellings); count--;) {
			found |= strcmp(spellings[count], pairs[i][1]) == 0;
			free(spellings[count]);
		}
		if (!found)
			fail_msg("%s does not go by %s", pairs[i][0], pairs[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(symbols_become_the_names_that_programmers_gave),
		cmocka_unit_test(a_function_goes_by_its_name_as_written),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
