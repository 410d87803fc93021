/* SPDX-License-Identifier: MIT */
/* Formulas: their values beside C's, the inputs that they need, their errors and their limits. */
#include "support/testing.h"

#include "events/formula.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const double a = 12, b = 5, c = 2, zero = 0;

static struct formula *formula;

static bool resolve(void *context, struct formula *within, enum formula_word word, const char *name,
		    formula_step *step)
{
	(void)context;
	if (word == WORD_NAME)
		return formula_input(within, name, step);
	return formula_number(within, strcmp(name, "yes") == 0, step);
}

static bool parse(const char *text)
{
	const struct formula_scope scope = { resolve, NULL };
	formula_step result;

	formula_free(formula);
	formula = formula_new();
	if (!formula_parse(formula, text, &scope, &result))
		return false;
	formula_finish(formula, result);
	return true;
}

static double evaluate(const char *text)
{
	double inputs[FORMULA_INPUT_LIMIT];

	if (!parse(text))
		fail_msg("cannot parse %s", text);
	for (size_t i = 0; i < formula->nr_inputs; i++) {
		char name = *formula->inputs[i].name;

		inputs[i] = name == 'a' ? a : name == 'b' ? b : name == 'c' ? c : zero;
	}
	return formula_evaluate(formula, inputs);
}

static void assert_value(const char *text, double wanted)
{
	double value = evaluate(text);

	if (value != wanted && !(isnan(value) && isnan(wanted)))
		fail_msg("%s is %g, not %g", text, value, wanted);
}

#define ASSERT_AS_IN_C(expression) assert_value(#expression, (expression))

TEST(arithmetic_binds_as_in_c)
{
	ASSERT_AS_IN_C(a - b - c);
	ASSERT_AS_IN_C(a / b / c);
	ASSERT_AS_IN_C(a - b * c + a / c);
	ASSERT_AS_IN_C((a - b) * (c + 1e3) / .5);
	ASSERT_AS_IN_C(-a * -b - -c);
	ASSERT_AS_IN_C(a + 1 > b * c);
	ASSERT_AS_IN_C(a < b + 7);
	ASSERT_AS_IN_C(a <= b + 7);
	ASSERT_AS_IN_C(a >= 12.5);
	ASSERT_AS_IN_C(a > b && c > b);
}

TEST(perfs_and_intels_other_forms_have_their_meaning)
{
	assert_value("a % b", 2);
	assert_value("min(a, b) + MAX(a, b, 20)", 25);
	assert_value("d_ratio(a, c) + d_ratio(a, zero)", 6);
	assert_value("a + 1 if b > c else a - 1", 13);
	assert_value("1 if zero else 2 if zero else 3", 3);
	assert_value("a > = 12", 1);
	assert_value("a > b | b > a & zero", 1);
	assert_value("a ^ b", 0);
	assert_value("!zero + !a", 1);
	assert_value("iffy + elsewhere + 1", 1);
}

TEST(a_division_by_zero_spoils_only_what_depends_on_it)
{
	assert_value("a / zero", NAN);
	assert_value("min(a / zero, 1)", NAN);
	assert_value("1 if zero / zero > 1 else 2", NAN);
	assert_value("a / zero if zero else b", b);
}

TEST(only_the_branch_that_is_taken_has_inputs)
{
	assert_true(parse("(a + B if #yes else c) / (d if has_event(no) * 2 > 1 else b)"));
	assert_string_equal(formula->inputs[0].name, "a");
	assert_string_equal(formula->inputs[1].name, "B");
	assert_int_equal(formula->nr_inputs, 2);
}

TEST(an_events_punctuation_is_unescaped)
{
	assert_true(parse("cpu@x.y\\,cmask\\=1@k-topdown\\-retiring:u/4k_walks"));
	assert_string_equal(formula->inputs[0].name, "cpu/x.y,cmask=1/k");
	assert_string_equal(formula->inputs[1].name, "topdown-retiring:u");
	assert_string_equal(formula->inputs[2].name, "4k_walks");
}

static const char *error_of(const char *text, const char **rest)
{
	assert_false(parse(text));
	*rest = formula->word;
	return formula->error.message;
}

TEST(an_error_points_at_its_cause)
{
	/* Each text, what is left of it from the error on, and some of the message. */
	static const char *const cases[][3] = {
		{ "", "", "expected a number" },
		{ "a + * b", "* b", "expected a number" },
		{ "(a + b", "", "expected ')'" },
		{ "a + b)", ")", "expected an operator" },
		{ "a  b", "b", "expected an operator" },
		{ "a if b", "", "expected 'else'" },
		{ "1 + sqrt(a)", "sqrt(a)", "unknown function" },
		{ "min(a)", ")", "expected ','" },
		{ "d_ratio(a, b, c)", ", c)", "expected ')'" },
	};
	const char *rest;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_contains(error_of(cases[i][0], &rest), cases[i][2]);
		assert_string_equal(rest, cases[i][1]);
	}
}

static const char *repeated(const char *before, size_t times, const char *after)
{
	static char text[8 * FORMULA_STEP_LIMIT];
	char *end = text;

	for (size_t i = 0; i < times; i++)
		end = stpcpy(end, before);
	end = stpcpy(end, "a");
	for (size_t i = 0; i < times; i++)
		end = stpcpy(end, after);
	return text;
}

TEST(a_formula_may_reach_its_limits_but_not_pass_them)
{
	const char *rest;

	assert_value(repeated("(", FORMULA_DEPTH_LIMIT - 1, ")"), a);
	assert_contains(error_of(repeated("(", FORMULA_DEPTH_LIMIT, ")"), &rest), "200 deep");
	assert_contains(error_of(repeated("-", 100000, ""), &rest), "200 deep");
	assert_contains(error_of(repeated("1 if b else ", 1000, ""), &rest), "200 deep");
	assert_value(repeated("a+", FORMULA_STEP_LIMIT - 1, ""), a * FORMULA_STEP_LIMIT);
	assert_contains(error_of(repeated("a+", FORMULA_STEP_LIMIT, ""), &rest), "100000 terms");
	assert_contains(error_of(repeated("a", FORMULA_NAME_SIZE, ""), &rest), "longer than 255");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(arithmetic_binds_as_in_c),
		cmocka_unit_test(perfs_and_intels_other_forms_have_their_meaning),
		cmocka_unit_test(a_division_by_zero_spoils_only_what_depends_on_it),
		cmocka_unit_test(only_the_branch_that_is_taken_has_inputs),
		cmocka_unit_test(an_events_punctuation_is_unescaped),
		cmocka_unit_test(an_error_points_at_its_cause),
		cmocka_unit_test(a_formula_may_reach_its_limits_but_not_pass_them),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
