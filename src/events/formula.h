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

struct formula;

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

struct formula_scope {
	/* Gives the meaning of @name with one of the three calls below, and returns as it did. */
	bool (*resolve)(void *context, struct formula *formula, enum formula_word word,
			const char *name, formula_step *step);
	void *context;
};

struct formula *formula_new(void);
void formula_free(struct formula *formula);

/* These return false after a failure, which formula_error() then describes. */
bool formula_number(struct formula *formula, double number, formula_step *step);
bool formula_input(struct formula *formula, const char *name, formula_step *step);
bool formula_parse(struct formula *formula, const char *text, const struct formula_scope *scope,
		   formula_step *step);

/* Fails at the word being resolved. Return: false. */
#define formula_fail(formula, ...) error_set(formula_failure(formula), __VA_ARGS__)
struct error *formula_failure(struct formula *formula);

/* @text is the innermost one that was being parsed, and @offset is in bytes. */
const char *formula_error(const struct formula *formula, const char **text, size_t *offset);

/* Makes @result the formula's value. Inputs that only a branch not taken had are dropped. */
void formula_finish(struct formula *formula, formula_step result);

/* Lists the inputs, each once in any letter case. Return: NULL past the last. */
const char *formula_input_at(const struct formula *formula, size_t index);

/* @inputs are in that order. Return: NaN if it depends on a division by zero, or on a NaN. */
double formula_evaluate(struct formula *formula, const double *inputs);

#endif
