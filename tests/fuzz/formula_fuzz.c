/* SPDX-License-Identifier: MIT */
/* Formulas: one worked out while it is read has the value that it has when evaluated later. */
#include "fuzz/fuzz.h"

#include "events/formula.h"

#include <math.h>

static double value_of(const char *name)
{
	return (double)(strlen(name) % 4);
}

static bool resolve(void *at_once, struct formula *formula, enum formula_word word,
		    const char *name, formula_step *step)
{
	if (*(bool *)at_once || word != WORD_NAME)
		return formula_number(formula, value_of(name), step);
	return formula_input(formula, name, step);
}

static bool evaluate(const char *text, bool at_once, double *value)
{
	const struct formula_scope scope = { resolve, &at_once };
	struct formula *formula = formula_new();
	double inputs[FORMULA_INPUT_LIMIT];
	formula_step result;
	bool parsed;

	CHECK(formula);
	parsed = formula_parse(formula, text, &scope, &result);
	if (parsed) {
		formula_finish(formula, result);
		for (size_t i = 0; i < formula->nr_inputs; i++)
			inputs[i] = value_of(formula->inputs[i].name);
		*value = formula_evaluate(formula, inputs);
	} else {
		CHECK(error_is_set(&formula->error));
		CHECK(formula->text == text && (size_t)(formula->word - text) <= strlen(text));
	}
	formula_free(formula);
	return parsed;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = text_of(data, size);
	double later, at_once;

	if (evaluate(text, false, &later)) {
		count_accepted();
		CHECK(evaluate(text, true, &at_once));
		CHECK(later == at_once || (isnan(later) && isnan(at_once)));
	}
	free(text);
	return 0;
}
