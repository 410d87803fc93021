/* SPDX-License-Identifier: MIT */
/* The option table: however a command line is spelt, each value reaches its variable. */
#include "support/testing.h"

#include "cli/options.h"
#include "supervisor/exit_status.h"
#include "util/pool.h"

#include <stdlib.h>

#define ROUNDS	    5000
#define MAX_OPTIONS 8
#define MAX_COUNT   999

struct values {
	bool scale;
	size_t detail;
	uint64_t count;
	unsigned int colour;
	const char *output, *level;
	const char **lists;
	size_t nr_lists;
};

struct line {
	struct pool pool;
	uint64_t seed;
	int argc;
	char *argv[2 * MAX_OPTIONS + 4];
	bool ends_in_letter; /* so that another letter may join the last word */
};

static char **parse(struct values *values, int argc, char **argv, int *status)
{
	const struct option_row rows[] = {
		OPTION_HEADING("Some:"),
		{ "-s --scale", .set = &values->scale },
		{ "-S --no-scale", .clear = &values->scale },
		{ "-d --detailed", .count = &values->detail },
		{ "-c --count N", TO_NUMBER(values->count, 1, MAX_COUNT) },
		{ "-k --colour red|green|blue", .choice = &values->colour },
		{ "-o --output FILE", .text = &values->output },
		{ "-e --event LIST", TO_LIST(values->lists, values->nr_lists) },
		{ "-z --level [N]", .text = &values->level },
		{ "-p --pid PID", .refusal = "it is a test" },
		{ "-d --detailed --quiet", .clear = &values->scale },
		{ "--outputs --count-all", .hint = "is another tool's" },
	};
	const struct option_table table = { "", OPTION_ROWS(rows), "" };

	return options_parse(&table, argc, argv, status);
}

/* Spells one option in any way that getopt allows. @unique letters tell its name from all others.
 */
static void spell(struct line *line, char letter, const char *name, size_t unique,
		  const char *value, bool optional)
{
	bool attached = value && *value && (optional || draw(&line->seed, 2));
	const char *tail = attached ? value : "";

	if (draw(&line->seed, 2)) {
		int length = (int)(unique + draw(&line->seed, strlen(name) - unique + 1));

		line->argv[line->argc++] = pool_printf(&line->pool, "--%.*s%s%s", length, name,
						       attached ? "=" : "", tail);
		line->ends_in_letter = false;
	} else {
		const char *before = line->ends_in_letter ? line->argv[--line->argc] : "-";

		line->argv[line->argc++] = pool_printf(&line->pool, "%s%c%s", before, letter, tail);
		line->ends_in_letter = !value;
	}
	if (value && !attached)
		line->argv[line->argc++] = (char *)value;
}

static void add_any_option(struct line *line, struct values *meant, const char **lists)
{
	static const char *const texts[] = { "x", "=x", "--", "-d", "--help", "a b", "" };
	static const char *const colours[] = { "red", "GREEN", "Blue" };
	const char *text = texts[draw(&line->seed, ARRAY_SIZE(texts))];

	switch (draw(&line->seed, 7)) {
	case 0:
		meant->scale = draw(&line->seed, 2);
		spell(line, meant->scale ? 's' : 'S', meant->scale ? "scale" : "no-scale", 1, NULL,
		      false);
		break;
	case 1:
		meant->detail++;
		spell(line, 'd', "detailed", 1, NULL, false);
		break;
	case 2:
		meant->count = 1 + draw(&line->seed, MAX_COUNT);
		spell(line, 'c', "count", 3, pool_printf(&line->pool, "%d", (int)meant->count),
		      false);
		break;
	case 3:
		meant->colour = 1 + draw(&line->seed, ARRAY_SIZE(colours));
		spell(line, 'k', "colour", 3, colours[meant->colour - 1], false);
		break;
	case 4:
		spell(line, 'o', "output", 1, meant->output = text, false);
		break;
	case 5:
		spell(line, 'z', "level", 1, meant->level = *text ? text : "1", true);
		break;
	default:
		spell(line, 'e', "event", 1, lists[meant->nr_lists++] = text, false);
	}
}

TEST(every_spelling_gives_the_values_that_were_meant)
{
	for (uint64_t round = 0; round < ROUNDS; round++) {
		struct line line = { .seed = round, .argc = 1, .argv = { "test" } };
		struct values meant = { .output = "none", .level = "none" }, got = meant;
		const char *lists[MAX_OPTIONS] = { 0 };
		int status;

		for (uint32_t left = draw(&line.seed, MAX_OPTIONS + 1); left; left--)
			add_any_option(&line, &meant, lists);
		if (draw(&line.seed, 2))
			line.argv[line.argc++] = "--";
		line.argv[line.argc++] = "program";
		line.argv[line.argc++] = "-d";
		assert_ptr_equal(parse(&got, line.argc, line.argv, &status),
				 line.argv + line.argc - 2);
		assert_true(got.scale == meant.scale && got.detail == meant.detail &&
			    got.count == meant.count && got.colour == meant.colour);
		assert_string_equal(got.output, meant.output);
		assert_string_equal(got.level, meant.level);
		assert_int_equal(got.nr_lists, meant.nr_lists);
		for (size_t i = 0; i < got.nr_lists; i++)
			assert_string_equal(got.lists[i], lists[i]);
		free(got.lists);
		pool_free(&line.pool);
	}
}

TEST(a_bad_option_ends_the_command)
{
	static char *const words[] = {
		"--co=1",  "--count=0",	  "--count=1000", "--count=-1", "--count=1x",
		"--count", "-kgreenish",  "-kre",	  "--colour=",	"--scale=1",
		"-p1",	   "--outputs=x", "-y",		  "-\xff",	"-:",
	};

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		struct values values = { 0 };
		int status = 0;

		assert_null(parse(&values, 2, (char *[]){ "test", words[i], NULL }, &status));
		assert_int_equal(status, STATUS_USAGE);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_spelling_gives_the_values_that_were_meant),
		cmocka_unit_test(a_bad_option_ends_the_command),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
