/* SPDX-License-Identifier: MIT */
/* Any bytes at all stay one field of text. */
#include "support/testing.h"

#include "support/capture.h"
#include "util/escape.h"

#include <locale.h>
#include <stdlib.h>

static void print_csv(FILE *file, const char *text)
{
	print_csv_field(file, text, ",");
}

static const char *printed(void (*print)(FILE *, const char *), const char *text)
{
	FILE *file = capture();

	print(file, text);
	fclose(file);
	return captured;
}

TEST(plain_text_cannot_steer_a_terminal)
{
	assert_string_equal(printed(print_plain, "a\033[2J\n\xc2\x9b\xff\xc3\xa9"),
			    "a?[2J???\xc3\xa9");
}

TEST(json_escapes_quotes_controls_and_broken_characters)
{
	assert_string_equal(printed(print_json_string, "\"\\\n\xf0\x9f\x98\x80\xe2\x82"),
			    "\"\\\"\\\\\\u000a\xf0\x9f\x98\x80\\ufffd\\ufffd\"");
}

TEST(csv_quotes_only_what_would_shift_the_columns)
{
	assert_string_equal(printed(print_csv, "cycles:u"), "cycles:u");
	assert_string_equal(printed(print_csv, "cpu/r1,inv/u"), "\"cpu/r1,inv/u\"");
	assert_string_equal(printed(print_csv, "a\"b\n"), "\"a\"\"b?\"");
	assert_string_equal(printed(print_csv, "=1+1"), "'=1+1");
	assert_string_equal(printed(print_csv, "#1"), "'#1");
}

TEST(any_bytes_come_out_as_what_libc_calls_utf8)
{
	static const char bytes[] = "a\"\x80\x8f\x90\x9f\xa0\xbf\xc0\xc2\xe0\xed\xef\xf0\xf4\xf8";
	uint64_t seed = 1;

	if (!setlocale(LC_CTYPE, "C.UTF-8"))
		skip_because("there is no C.UTF-8 locale");
	for (int round = 0; round < 20000; round++) {
		char text[7] = "";

		for (uint32_t i = 0, length = draw(&seed, sizeof(text)); i < length; i++)
			text[i] = bytes[draw(&seed, sizeof(bytes) - 1)];
		assert_true(mbstowcs(NULL, printed(print_json_string, text), 0) != (size_t)-1);
		assert_true(mbstowcs(NULL, printed(print_plain, text), 0) != (size_t)-1);
	}
}

TEST(a_shell_reads_a_word_back_unchanged)
{
	static const char *const words[] = { "", "{a,b}:W", "it's", "$HOME *", "a\nb\\", "~", "#" };
	char command[64], echoed[64];

	assert_string_equal(printed(print_shell_word, "cycles:u,r1c4"), "cycles:u,r1c4");
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		FILE *shell;

		snprintf(command, sizeof(command), "printf %%s. %s",
			 printed(print_shell_word, words[i]));
		shell = popen(command, "r");
		assert_non_null(shell);
		assert_int_equal(fread(echoed, 1, sizeof(echoed), shell), strlen(words[i]) + 1);
		assert_memory_equal(echoed, words[i], strlen(words[i]));
		assert_int_equal(pclose(shell), 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(plain_text_cannot_steer_a_terminal),
		cmocka_unit_test(json_escapes_quotes_controls_and_broken_characters),
		cmocka_unit_test(csv_quotes_only_what_would_shift_the_columns),
		cmocka_unit_test(any_bytes_come_out_as_what_libc_calls_utf8),
		cmocka_unit_test(a_shell_reads_a_word_back_unchanged),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
