/* SPDX-License-Identifier: MIT */
/* A formula as an array of steps, each of which uses only earlier ones. */
#ifndef EVENTS_FORMULA_STEPS_H
#define EVENTS_FORMULA_STEPS_H

#include "events/formula.h"

#define FORMULA_OPERANDS 3

enum operation {
	OP_NUMBER,
	OP_INPUT,
	OP_ADD,
	OP_SUBTRACT,
	OP_MULTIPLY,
	OP_DIVIDE,
	OP_REMAINDER,
	OP_RATIO, /* a division that gives 0 for a divisor of 0 */
	OP_MIN,
	OP_MAX,
	OP_LESS,
	OP_LESS_OR_EQUAL,
	OP_GREATER,
	OP_GREATER_OR_EQUAL,
	OP_EQUAL,
	OP_AND,
	OP_OR,
	OP_XOR,
	OP_CHOOSE, /* the first if the third is not 0, or else the second */
};

struct step {
	enum operation operation;
	bool needed;
	formula_step operands[FORMULA_OPERANDS];
	size_t input;
	double value;
};

struct formula {
	struct step *steps;
	size_t nr_steps;
	formula_step result;
	struct formula_input {
		char *name;
		formula_step step;
	} inputs[FORMULA_INPUT_LIMIT];
	size_t nr_inputs;
	/* Where the parser is. */
	size_t depth;
	const char *text;
	const char *word;
	struct error error;
};

/* Only OP_CHOOSE uses @c. What is known already is worked out at once. */
bool formula_apply(struct formula *formula, enum operation operation, formula_step a,
		   formula_step b, formula_step c, formula_step *step);

#endif
