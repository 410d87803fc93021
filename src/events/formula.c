/* SPDX-License-Identifier: MIT */
/* Builds a formula's steps, and works them out. */
#include "events/formula.h"

#include "util/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct formula *formula_new(void)
{
	return memory_zeroed(1, sizeof(struct formula));
}

void formula_free(struct formula *formula)
{
	if (!formula)
		return;
	for (size_t i = 0; i < formula->nr_inputs; i++)
		free(formula->inputs[i].name);
	free(formula->steps);
	free(formula);
}

static bool append(struct formula *formula, const struct formula_node *new, formula_step *step)
{
	if (formula->nr_steps == FORMULA_STEP_LIMIT)
		return formula_fail(formula, "more than %d terms", FORMULA_STEP_LIMIT);
	*step = formula->nr_steps;
	*APPEND(formula->steps, formula->nr_steps) = *new;
	return true;
}

bool formula_number(struct formula *formula, double number, formula_step *step)
{
	return append(formula, &(struct formula_node){ .operation = OP_NUMBER, .value = number },
		      step);
}

bool formula_input(struct formula *formula, const char *name, formula_step *step)
{
	struct formula_input *input = formula->inputs;

	for (; input < formula->inputs + formula->nr_inputs; input++) {
		*step = input->step;
		if (strcasecmp(input->name, name) == 0)
			return true;
	}
	if (formula->nr_inputs == FORMULA_INPUT_LIMIT)
		return formula_fail(formula, "more than %d events", FORMULA_INPUT_LIMIT);
	if (!append(formula, &(struct formula_node){ .operation = OP_INPUT }, step))
		return false;
	*input = (struct formula_input){ memory_copy(name, strlen(name)), *step };
	formula->nr_inputs++;
	return true;
}

static double compute(enum formula_operation operation, double a, double b)
{
	const double results[OP_CHOOSE] = {
		[OP_ADD] = a + b,
		[OP_SUBTRACT] = a - b,
		[OP_MULTIPLY] = a * b,
		[OP_DIVIDE] = b != 0 ? a / b : NAN,
		[OP_RATIO] = b != 0 ? a / b : 0,
		[OP_MIN] = fmin(a, b),
		[OP_MAX] = fmax(a, b),
		[OP_LESS] = a<b, [OP_LESS_OR_EQUAL] = a <= b, [OP_GREATER] = a> b,
		[OP_GREATER_OR_EQUAL] = a >= b,
		[OP_EQUAL] = a == b,
		[OP_AND] = a != 0 && b != 0,
		[OP_OR] = a != 0 || b != 0,
		[OP_XOR] = (a != 0) != (b != 0),
	};

	return operation == OP_REMAINDER ? fmod(trunc(a), trunc(b)) : results[operation];
}

/* What is unknown stays so, even through a comparison or a minimum. */
static double value_of(const struct formula *formula, const struct formula_node *step)
{
	double a = formula->steps[step->operands[0]].value;
	double b = formula->steps[step->operands[1]].value;
	double c = formula->steps[step->operands[2]].value;

	if (step->operation != OP_CHOOSE)
		return isnan(a) || isnan(b) ? NAN : compute(step->operation, a, b);
	if (isnan(c))
		return NAN;
	return c != 0 ? a : b;
}

bool formula_apply(struct formula *formula, enum formula_operation operation, formula_step a,
		   formula_step b, formula_step c, formula_step *step)
{
	const struct formula_node new = { .operation = operation,
					  .operands = { a, b, operation == OP_CHOOSE ? c : a } };
	const struct formula_node *steps = formula->steps;

	if (operation == OP_CHOOSE && steps[c].operation == OP_NUMBER && !isnan(steps[c].value)) {
		*step = steps[c].value != 0 ? a : b;
		return true;
	}
	for (size_t i = 0; i < FORMULA_OPERANDS; i++)
		if (steps[new.operands[i]].operation != OP_NUMBER)
			return append(formula, &new, step);
	return formula_number(formula, value_of(formula, &new), step);
}

void formula_finish(struct formula *formula, formula_step result)
{
	size_t kept = 0;

	formula->result = result;
	formula->steps[result].needed = true;
	for (size_t at = result + 1; at--;) {
		const struct formula_node *step = &formula->steps[at];

		for (size_t i = 0;
		     step->needed && step->operation > OP_INPUT && i < FORMULA_OPERANDS; i++)
			formula->steps[step->operands[i]].needed = true;
	}
	for (size_t i = 0; i < formula->nr_inputs; i++) {
		struct formula_node *step = &formula->steps[formula->inputs[i].step];

		step->input = kept;
		if (step->needed)
			formula->inputs[kept++] = formula->inputs[i];
		else
			free(formula->inputs[i].name);
	}
	formula->nr_inputs = kept;
}

double formula_evaluate(struct formula *formula, const double *inputs)
{
	struct formula_node *result = &formula->steps[formula->result];

	for (struct formula_node *step = formula->steps; step <= result; step++) {
		if (step->needed && step->operation == OP_INPUT)
			step->value = inputs[step->input];
		else if (step->needed && step->operation != OP_NUMBER)
			step->value = value_of(formula, step);
	}
	return result->value;
}
