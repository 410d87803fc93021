/* SPDX-License-Identifier: MIT */
/* The arithmetic of metrics, in perf's syntax and Intel's. */
#ifndef EVENTS_FORMULA_H
#define EVENTS_FORMULA_H

#include "util/error.h"

#include <stddef.h>

#define FORMULA_DEPTH_LIMIT 200	   /* of brackets, signs and metrics within metrics */
#define FORMULA_STEP_LIMIT  100000 /* numbers, names and operators, its metrics' included */
#define FORMULA_INPUT_LIMIT 1024
#define FORMULA_NAME_SIZE   256
#define FORMULA_OPERANDS    3

/* The ways in which a formula can use a name. */
enum formula_word {
	WORD_NAME,
	WORD_CONSTANT,	   /* #NAME */
	WORD_HAS_EVENT,	   /* has_event(NAME) */
	WORD_SOURCE_COUNT, /* source_count(NAME) */
	WORD_IS_CPU,	   /* strcmp_cpuid_str(NAME) */
};

/* A value within a formula. */
typedef size_t formula_step;

enum formula_operation {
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

struct formula_node {
	enum formula_operation operation;
	bool needed;
	formula_step operands[FORMULA_OPERANDS];
	size_t input;
	double value;
};

/* An array of steps, each of which uses only earlier ones. */
struct formula {
	struct formula_node *steps;
	size_t nr_steps;
	formula_step result;
	struct formula_input {
		char *name;
		formula_step step;
	} inputs[FORMULA_INPUT_LIMIT];
	size_t nr_inputs; /* each is there once, in any letter case */
	/* Where the parser is, and so after a failure, where the error is. */
	size_t depth;
	const char *text; /* the innermost one */
	const char *word;
	struct error error;
};

struct formula_scope {
	/* Gives the meaning of @name with one of the three calls below, and returns as it did. */
	bool (*resolve)(void *context, struct formula *formula, enum formula_word word,
			const char *name, formula_step *step);
	void *context;
};

struct formula *formula_new(void);
void formula_free(struct formula *formula);

/* These return false after a failure, which the formula's error then describes. */
bool formula_number(struct formula *formula, double number, formula_step *step);
bool formula_input(struct formula *formula, const char *name, formula_step *step);
bool formula_parse(struct formula *formula, const char *text, const struct formula_scope *scope,
		   formula_step *step);

/* Only OP_CHOOSE uses @c. What is known already is worked out at once. */
bool formula_apply(struct formula *formula, enum formula_operation operation, formula_step a,
		   formula_step b, formula_step c, formula_step *step);

/* Fails at the word being resolved. Return: false. */
#define formula_fail(formula, ...) error_set(&(formula)->error, __VA_ARGS__)

/* Makes @result the formula's value. Inputs that only a branch not taken had are dropped. */
void formula_finish(struct formula *formula, formula_step result);

/* Takes a value for each input. Return: NaN if it depends on a division by zero, or on a NaN. */
double formula_evaluate(struct formula *formula, const double *inputs);

#endif
